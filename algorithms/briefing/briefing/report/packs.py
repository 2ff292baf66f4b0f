"""A briefing for each area, cut from the city's, so that the two never differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from .....ui.findings import Findings, Table
from ....change.compstat.report.tables import area_in_full
from ....core.errors import known
from ....core.methods.change.compstat import TOTAL
from ....layers.results import Pack
from ....patrol.patrol_plan.report import expected_in_words
from ..layers import SECTIONS, Gathered, Listed
from .chapters import case_lists, close_ups
from .first_page import page_one

_ROWS = 15
_IN_USE_DAYS = 182
_CORE_SHARE = 0.93  # of a beat's incidents outline it; the others may be wrongly coded
_MARGIN_METRES = 150


def packs(gathered: Gathered) -> list[Pack]:
    """One for each area with an incident in the last half year; for a polygon, any figure on the sheet will do.

    A beat column also holds old codes, which get none.
    """
    incidents = known(gathered.incidents, "areas")
    is_due = incidents.times >= incidents.times.max() - np.timedelta64(_IN_USE_DAYS, "D")
    if incidents.areas.has_shapes:
        is_due |= gathered.named.sheet.sizes[incidents.area + 1, TOTAL] > 0 if gathered.named else True
    areas = np.unique(incidents.area[is_due & (incidents.area >= 0)]).tolist()
    return [_pack(gathered, area, incidents.areas.names[area]) for area in areas]


def _pack(gathered: Gathered, area: int, name: str) -> Pack:
    """It runs past its first page only if it has an alert, or more places to patrol than that page holds."""
    first_page, parts = page_one(gathered, area, _ground(gathered, area)), {}
    if alerts := gathered.alerts.within(area):
        told = [f"{gathered.alerts.number(at)}. {gathered.alerts.items[at].sentence}" for at in alerts]
        parts[SECTIONS["alerts"].heading] = Findings(
            told, close_ups(gathered.alerts, alerts), case_lists(gathered.alerts, alerts)
        )
    if len(places := gathered.patrol.within(area)) > len(gathered.agenda(area).places):
        parts[SECTIONS["patrol plan"].heading] = Findings([], tables=[_patrol_table(gathered.patrol, places)])
    if parts and gathered.named:
        parts[SECTIONS["compstat"].heading] = Findings([], tables=[area_in_full(gathered.named, area + 1)])
    return Pack(name, first_page, parts)


def _ground(gathered: Gathered, area: int) -> Any:
    """Its polygon, or else the ground of its incidents. None if there is neither."""
    shape = known(gathered.areas).shapes[area]
    if shape is not None or gathered.placed is None:
        return shape
    xy = gathered.placed.xy[gathered.placed.area == area]
    if not len(xy):
        return None
    reach = np.hypot(*(xy - np.median(xy, axis=0)).T)
    core = xy[reach <= np.quantile(reach, _CORE_SHARE)]
    return shapely.multipoints(core).convex_hull.buffer(_MARGIN_METRES)


def _patrol_table(patrol: Listed, positions: Sequence[int]) -> Table:
    places = [patrol.items[at] for at in positions]
    columns: dict[str, list[Any]] = {
        "No.": [patrol.number(at) for at in positions],
        "Place": [place.place for place in places],
        "Expected incidents": [place.count for place in places],
        "When to be there": [place.hours for place in places],
        "New": ["new" if place.status == "new" else "" for place in places],
    }
    return Table(
        "",
        {heading: cells for heading, cells in columns.items() if any(cells)},
        "The numbers are ranks in the whole city.",
        {"Expected incidents": expected_in_words},
        most_rows=_ROWS,
    )
