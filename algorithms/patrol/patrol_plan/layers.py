"""The layers of `patrolplan`."""

from dataclasses import replace

import numpy as np

from ....ui.styles import HOT, SERIES, categories, graduated
from ...core.methods.patrol.patrol_plan import Plan
from ...core.space.naming import Gazetteer
from ...layers.results import Columns, Layer, Raster
from ..shared.layers import accuracy_table

REASONS = {
    "chronic": ("Chronic", SERIES[0]),
    "recent": ("Recent incidents", SERIES[4]),
    "both": ("Chronic, and recent incidents", HOT),
}
_LABELLED, _LINE_WIDTH = 20, 1.2


def places(plan: Plan, gazetteer: Gazetteer) -> Layer:
    found, size = plan.places, len(plan.places.shapes)
    names = gazetteer.names(found.shapes)
    labels = [f"{rank}. {name}" if rank <= _LABELLED else str(rank) for rank, name in enumerate(names, 1)]
    columns: Columns = {
        "rank": ("Rank", np.arange(1, size + 1)),
        "name": ("Place", np.array(names, object)),
        "expected": ("Expected incidents", found.expected),
        **({} if found.harm is None else {"harm": ("Expected harm", found.harm)}),
        "hours": ("When to be there", np.array(plan.hours, object)),
        "status": ("New or continuing", np.where(found.new, "new", "continuing").astype(object)),
        "reason": ("Why it was picked", found.reason),
        "recent": (f"Incidents in {plan.recent.span}", found.recent),
        "last_year": ("Incidents in the last year", found.last_year),
        **({"km": ("Street (km)", found.ground)} if plan.on_streets else {"km2": ("Ground (km²)", found.ground)}),
        "first_day": ("First day", np.repeat(plan.ahead.starts[0], size)),
        "last_day": ("Last day", np.repeat(plan.ahead.stops[-1] - np.timedelta64(1, "D"), size)),
        "label": ("Label", np.array(labels, object)),
    }
    style = replace(categories("reason", "Why it was picked", REASONS), label="label")
    style = style.sized(_LINE_WIDTH, _LINE_WIDTH) if plan.on_streets else replace(style, opacity=0.8)
    return Layer(f"Places to patrol, {plan.ahead.span}", columns, found.shapes, style)


def surface(plan: Plan) -> Raster:
    grid = plan.surface.grid
    values = plan.surface.values
    style = graduated("expected", values, "Expected incidents", "per km²", missing="")
    title = f"Expected incidents, {plan.ahead.span}"
    bands = ["Expected incidents per km²"]
    return Raster(title, values[None], bands, west=grid.west, north=grid.north, cell_size=grid.cell_size, style=style)


def table(plan: Plan) -> Layer:
    return accuracy_table(plan.methods)
