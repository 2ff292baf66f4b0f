"""The layers of `countincidents`."""

import numpy as np

from ....ui.styles import graduated
from ...core.methods.prepare.count_incidents import Counts
from ...layers.areas import Areas
from ...layers.incidents import IncidentRows
from ...layers.results import Layer


def totals(areas: Areas, counts: Counts) -> Layer:
    style = graduated("total", counts.by_area, "Incidents", "incidents")
    return areas.layer("Incidents by area", {"total": ("Incidents", counts.by_area)}, style)


def table(incidents: IncidentRows) -> Layer:
    periods = incidents.periods
    counts, unknown = incidents.by_area_and_period()
    column = counts if unknown is None else np.ma.masked_array(counts, unknown)
    return incidents.areas.by_period(f"Counts by area and {periods.unit}", periods, {"count": ("Incidents", column)})


def rejected(incidents: IncidentRows) -> Layer:
    account = incidents.account
    rows = np.flatnonzero(account.dropped)
    reasons = np.array(account.reasons, object)[account.reason_of_row[rows]]
    return Layer(
        "Rows left out", {"reason": ("Why it was left out", reasons)}, input_rows=incidents.table.carried(rows)
    )
