"""A briefing for each area, cut from the city's, so that the two never differ."""

from dataclasses import replace

import numpy as np

from .....ui.charts import close_ups
from .....ui.findings import Findings, Table
from .....ui.words import count, number
from ....change.compstat.report.tables import area_in_full
from ....core.errors import UserError
from ....layers.results import Pack
from ..layers import HEADINGS, Gathered
from .first_page import cadence, page_one

_MOST_PACKS, _ROWS = 500, 15
_COLUMNS = {
    "alerts": ("rank", "name", "sentence", "hours", "status"),
    "patrol plan": ("rank", "name", "expected", "hours", "reason", "status"),
    "hot places": ("rank", "name", "count", "usual", "status", "hours"),
}


def packs(gathered: Gathered) -> list[Pack]:
    areas = gathered.areas
    assert areas is not None
    if len(areas) > _MOST_PACKS:
        raise UserError(f"{len(areas):,} areas are over the limit of {_MOST_PACKS} for PACKS. Use larger areas.")
    assert gathered.placed is not None
    return [_pack(gathered, area, areas.names[area]) for area in np.unique(gathered.placed.area).tolist()]


def _pack(gathered: Gathered, area: int, name: str) -> Pack:
    first, parts = page_one(gathered, area), {}
    if compstat := gathered.parts.get("compstat"):
        parts[HEADINGS["compstat"][0]] = Findings([], tables=[area_in_full(compstat.result.found, area + 1)])
    for key, fields in _COLUMNS.items():
        if len(rows := gathered.ranked(key).within(area)):
            part = gathered.parts[key]
            columns = {part.layer.columns[field][0]: part.column(field)[rows] for field in fields}
            table = Table(
                "",
                columns,
                "Ranks are those in the whole city.",
                {"Expected incidents": lambda value: number(value, 2)},
                most_rows=_ROWS,
            )
            parts[HEADINGS[key][0]] = Findings([f"{count(len(rows), 'place')} in {name}."], tables=[table])
    if close := [chart for city in first.charts for chart in close_ups(city, "", most=3)]:  # type: ignore[arg-type]
        parts["The first places, close up"] = Findings([], close)
    return Pack(
        name, first, {heading: replace(part, chapter=f"This {cadence(gathered)}") for heading, part in parts.items()}
    )
