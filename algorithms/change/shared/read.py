"""The ledger of a city's incidents. Its totals hold every dated incident, whatever the areas."""

import numpy as np

from ....ui.words import count
from ...core.errors import UserError, listed
from ...core.methods.change.ledger import OUTSIDE, UNLOCATED, Ledger
from ...core.time.periods import Periods, coarser, period_numbers
from ...core.time.windows import Windows, needed_from
from ...layers.incidents import IncidentRows
from ...layers.reading.attributes import read_attributes
from ...layers.reading.categories import read_categories
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.locations import has_locations
from ...layers.reading.placing import on_grid, place_incidents
from ...layers.run import Run
from .layers import Names

MONTH_HISTORY_DAYS, YEAR_HISTORY_DAYS = 1190, 1461  # that the tests of a month's and of a year's change draw on


def read_city(run: Run, recent_days: int) -> IncidentRows:
    """Older rows than `recent_days` are passed over, unless quarters or years need a longer history. 0 reads all."""
    located = not run.field("AREA_FIELD") and (run.given("AREAS") or has_locations(run.source("INCIDENTS")))
    city = read_dated(run, exact=True, located=located, recent_days=0 if run.given("COUNT_FIELD") else recent_days)
    if coarser(city.resolution, "month"):
        city = read_dated(run, exact=True, located=located)
    describe(run, city)
    return city


def read_ledger(
    run: Run, city: IncidentRows, recorded: Periods, windows: Windows, cell_share: float = 0
) -> tuple[Ledger, Names]:
    """Without areas, a grid's cells are sized for `cell_share` of the windows' incidents; at 0 they are a few dozen."""
    needed = city.times >= needed_from(recorded, windows)
    city = city.take(needed) if needed.any() and not needed.all() else city
    compared = (windows.before.locate(city.times) >= 0) | (windows.after.locate(city.times) >= 0)
    if (unknown := compared & city.blank).any():
        raise UserError(
            f"The count is blank in {count(unknown.sum(), 'row')} of the periods compared, which would read as a "
            "change. Fill them in, or leave those areas out with FILTER."
        )
    kinds, area = read_categories(run, city), np.full(len(city), OUTSIDE, np.int32)
    placed = _placed(run, city, round(cell_share * city.counts[compared].sum()))
    if placed is not None and placed.unlocated is not None:
        area[placed.unlocated] = UNLOCATED
        area[np.searchsorted(city.rows, placed.rows)] = placed.area
    areas = None if placed is None else placed.areas
    ledger = Ledger(
        recorded,
        period_numbers(city.times, recorded.unit),
        city.counts,
        area,
        len(areas or ()),
        kinds.codes if kinds else None,
        None if placed is None else placed.lapses,
        read_attributes(run, areas)[0] if areas else None,
    )
    return ledger, Names(areas, kinds.names if kinds else [])


def _placed(run: Run, city: IncidentRows, grid_total: int) -> IncidentRows | None:
    if run.given("AREAS") or run.field("AREA_FIELD"):
        placed = place_incidents(run, city, "areas")
    elif has_locations(run.source("INCIDENTS")):
        placed = on_grid(run, place_incidents(run, city, "points"), grid_total)
    else:
        return None
    known = city.account.totals()
    if lost := [f"{reason} ({size:,})" for reason, size in placed.account.totals().items() if reason not in known]:
        run.note(f"Rows that count in the totals, but in no {placed.areas.noun}: {listed(lost)}.")
    return placed
