"""The table of `stackperiods`."""

import numpy as np

from ...core.methods.prepare.stack_periods import Stacked
from ...core.records.values import as_text
from ...layers.results import Layer, whole


def table(stacked: Stacked) -> Layer:
    days, rows = stacked.plan.days, len(stacked.ids)
    columns = {
        "area_id": ("Area", np.repeat(stacked.ids, len(days))),
        "period": ("First day of the period", np.tile(days, rows)),
    }
    kept = {name: np.repeat(np.array(as_text(column), object), len(days)) for name, column in stacked.kept.items()}
    measures = {name: (v if (v % 1 > 0).any() else whole(v)).ravel() for name, v in stacked.values.items()}
    for label, values in (*measures.items(), *kept.items()):
        name = label
        while name.lower() in (*map(str.lower, columns), "fid", "geom"):
            name += "_value"
        columns[name] = (label, values)
    return Layer("Stacked table", columns)
