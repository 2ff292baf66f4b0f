"""Put dated incidents in their places: at points, in areas, or on a grid."""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from ....ui.words import count
from ...core.errors import listed
from ...core.house_style import distance
from ...core.records.lapses import Lapses
from ...core.space.grid import CellShape, choose_cell_size, make_grid
from ...core.time.periods import day_label
from ..areas import Areas
from ..incidents import IncidentRows, constant, picked
from ..rows import Rows
from ..run import Run
from .areas import areas_of_keys, given_areas
from .gazetteer import read_gazetteer
from .locations import area_by_key, area_by_location, points_of

Places = Literal["points", "areas", "both"]


def place_incidents(run: Run, dated: IncidentRows, places: Places) -> IncidentRows:
    """Those that can be placed, with an account of their own. Unless they join by key, read them `located`."""
    table, account, key_field = dated.table, dated.account.copy(), run.field("AREA_FIELD")
    areas, area = given_areas(run), constant(-1, len(table))
    points = points_of(run, table) if places != "areas" or not key_field else None
    if key_field and areas is None:
        areas = areas_of_keys(table, key_field, account.used) if account.used.any() else None
    if points:
        points.reject_unlocated(account)
    # Keys with no polygons cannot bound a tool that works on points, so a row with no key stays in.
    only_names = places == "points" and not run.given("AREAS")
    unlocated = ~account.used | (table.blanks(key_field) if key_field and not only_names else False)
    if areas and key_field:
        area = area_by_key(run, table, key_field, areas, account.copy() if only_names else account)
    elif areas and points:
        area = area_by_location(run, points, areas, account)
    if points and (key_field or not areas):
        unlocated |= points.reject_far(account)
    if not account.used.any():
        run.settle(account, table.title)
    placed = replace(
        dated,
        account=account,
        area=picked(area, dated.rows),
        known_areas=areas,
        table_xy=partial(points.in_metres, run, account.used) if points else None,
        before_placing=dated,
        unlocated=unlocated[dated.rows],
    ).take(account.used[dated.rows])
    placed = replace(placed, known_gazetteer=read_gazetteer(run, placed))
    if areas and places != "points" and not run.on_grid and run.field("DATE_FIELD"):
        by_all_offences = run.offence and run.given("AREAS")
        placed = replace(placed, lapses=run.shared.lapses if by_all_offences else find_lapses(run, placed))
    if points and (run.on_grid or not areas) and places != "points":
        periods = len(placed.periods) if placed.calendar.coverage else 1
        placed = on_grid(run, placed, int(placed.counts.sum()), periods)
    return placed


def find_lapses(run: Run, incidents: IncidentRows) -> Lapses | None:
    """When each of their areas did not report, if any did not. The log and the report name them."""
    areas = incidents.areas
    counts = np.where(incidents.blank, np.nan, incidents.counts)
    lapses = Lapses.find(incidents.area, incidents.times, counts, len(areas), incidents.resolution)
    last_days = lapses.stop - np.timedelta64(1, "D")
    stopped = [
        f"{areas.names[lapses.area[at]]} ({day_label(lapses.first[at])} to {day_label(last_days[at])})"
        for at in np.flatnonzero(~lapses.joined)
    ]
    joined = [
        f"{areas.names[lapses.area[at]]} (from {day_label(lapses.stop[at])})" for at in np.flatnonzero(lapses.joined)
    ]
    if stopped:
        said = f"Areas that stopped reporting or were renumbered, whose counts are then unknown: {listed(stopped, 10)}."
        run.note(said, warning=True)
    if joined:
        said = f"Areas that are newly covered, whose earlier counts are unknown, not zero: {listed(joined, 10)}."
        run.note(said, warning=True)
    return lapses if len(lapses.area) else None


def placeable(run: Run, table: Rows, located: bool) -> np.ndarray:
    """Which rows have a location or a key at all, whether or not it is in an area."""
    if located:
        return np.isfinite(points_of(run, table).xy[:, 0])
    return ~table.blanks(field) if (field := run.field("AREA_FIELD")) else np.ones(len(table), bool)


def on_grid(run: Run, incidents: IncidentRows, total: int, periods: int = 1, *, size: float = 0) -> IncidentRows:
    """Points put on a grid of CELL_SIZE; or else of `size`; or else one that suits `total` incidents in `periods`."""
    shape: CellShape = run.choice("GRID", CellShape) if run.has("GRID") else "square"
    x, y = incidents.xy.T
    asked = run.number("CELL_SIZE") if run.has("CELL_SIZE") else 0
    size = asked or size or choose_cell_size(x, y, total, periods, shape)
    grid = make_grid(x, y, size, shape)
    origin = ", chosen from the data (CELL_SIZE changes it)" if run.has("CELL_SIZE") and not asked else ""
    run.note(
        f"The areas are a grid of {count(len(grid.cells), f'{shape} cell')} around the incidents. The cell size is "
        f"{distance(size)}{origin}."
    )
    cells = Areas(
        "grid",
        grid.ids,
        [],
        grid.cells,
        grid.cells,
        run.shared.crs,
        noun="cell",
        rim=grid.rim,
        gazetteer=incidents.gazetteer,
    )
    return replace(incidents, area=grid.cell_of_point, known_areas=cells)
