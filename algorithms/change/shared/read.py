"""The ledger of a city's incidents. Its totals hold every dated incident, whatever the areas."""

from collections.abc import Callable

import numpy as np

from ....ui.words import count
from ...core.errors import UserError, known, listed
from ...core.methods.change.ledger import OUTSIDE, UNLOCATED, Entries, Ledger
from ...core.records.privacy import nameable
from ...core.records.values import Labels
from ...core.time.periods import Periods, coarser
from ...core.time.windows import Windows, needed_from
from ...layers.incidents import IncidentRows
from ...layers.reading.attributes import read_attributes
from ...layers.reading.categories import sensitive_names
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.locations import has_locations, points_of
from ...layers.reading.placing import on_grid, place_incidents
from ...layers.run import Run
from .layers import Names

MONTH_HISTORY_DAYS, YEAR_HISTORY_DAYS = 1190, 1461  # that the tests of a month's and of a year's change draw on
_LONGEST_PAUSE_DAYS = 7  # a report date that follows all others by more is a typing error


def read_city(run: Run, recent_days: int) -> IncidentRows:
    """Older rows than `recent_days` are passed over, unless quarters or years need a longer history. 0 reads all."""
    located = _by_location(run)
    city = read_dated(run, exact=True, located=located, recent_days=0 if run.given("COUNT_FIELD") else recent_days)
    if coarser(city.resolution, "month"):
        city = read_dated(run, exact=True, located=located)
    describe(run, city)
    return city


def _by_location(run: Run) -> bool:
    return not run.field("AREA_FIELD") and (run.given("AREAS") or has_locations(run.source("INCIDENTS")))


def needed_rows(city: IncidentRows, recorded: Periods, windows: Windows) -> IncidentRows:
    """Those that a comparison can draw on."""
    needed = city.times >= needed_from(recorded, windows)
    city = city.take(needed) if needed.any() else city
    if city.blank.any() and (unknown := _compared(city, windows) & city.blank).any():
        raise UserError(
            f"The count is blank in {count(unknown.sum(), 'row')} of the periods compared, which would read as a "
            "change. Fill them in, or leave those areas out with FILTER."
        )
    return city


def rows_to_size_cells_by(city: IncidentRows, windows: Windows) -> int:
    """The incidents in the two periods."""
    return int(city.counts[_compared(city, windows)].sum())


def _compared(city: IncidentRows, windows: Windows) -> np.ndarray:
    return (windows.before.locate(city.times) >= 0) | (windows.after.locate(city.times) >= 0)


def read_ledger(
    run: Run, city: IncidentRows, recorded: Periods, kinds: Labels | None, *, grid_total: int = 0
) -> tuple[Ledger, Names]:
    """Without areas, a grid's cells are sized for `grid_total` incidents; at 0 they are a few dozen."""
    placed = _placed(run, city, grid_total)
    area = np.full(len(city), OUTSIDE, np.int32)
    areas, nameable_in = None, None
    if placed is not None:
        areas, positions = placed.areas, np.searchsorted(city.rows, placed.rows)
        area[known(placed.unlocated)] = UNLOCATED
        area[positions] = placed.area
        if kinds and areas.cells is not None:
            nameable_in = _privacy_on_a_grid(placed, kinds.codes[positions], sensitive_names(run, kinds.names))
    entries = Entries(
        times=city.times,
        counts=city.counts,
        area=area,
        kind=kinds.codes if kinds else np.zeros(len(city), np.int8),
        reported=city.reported,
        spots=_spots(run, city, area),
    )
    ledger = Ledger(
        recorded=recorded,
        entries=entries,
        areas=len(areas or ()),
        kinds=len(kinds.names) if kinds else 0,
        lapses=None if placed is None else placed.lapses,
        population=read_attributes(run, areas)[0] if areas else None,
        last_known=_last_known(run, city),
    )
    names = Names(
        areas=areas, kinds=kinds.names if kinds else [], filtered=run.given("FILTER"), nameable_in=nameable_in
    )
    return ledger, names


def _placed(run: Run, city: IncidentRows, grid_total: int) -> IncidentRows | None:
    if run.given("AREAS") or run.field("AREA_FIELD"):
        placed = place_incidents(run, city, "areas")
    elif has_locations(run.source("INCIDENTS")):
        placed = on_grid(run, place_incidents(run, city, "points"), grid_total)
    else:
        return None
    before = city.account.totals()
    if lost := [f"{reason} ({size:,})" for reason, size in placed.account.totals().items() if reason not in before]:
        run.note(f"Rows that count in the totals, but in no {placed.areas.noun}: {listed(lost)}.")
    return placed


def _spots(run: Run, city: IncidentRows, area: np.ndarray) -> np.ndarray | None:
    """What tells one event from another of the same minute: its point, or else its area."""
    if city.resolution != "hour":
        return None
    if _by_location(run):
        return points_of(run, city.table).xy[city.rows]
    # A count by hour and area is many events, and not one with many victims.
    return None if city.counted else np.where(area >= 0, area, np.nan)[:, None]


def _last_known(run: Run, city: IncidentRows) -> np.datetime64 | None:
    """The last day whose reports are in. It is later than the last incident where an export was made afterwards."""
    recorded = city.recorded()
    last_day = recorded.stops[-1] - np.timedelta64(1, "D")
    if city.reported is not None:
        for day in np.unique(city.reported[city.reported > last_day]):
            if day - last_day <= np.timedelta64(_LONGEST_PAUSE_DAYS, "D"):
                last_day = day
    return last_day


def _privacy_on_a_grid(
    placed: IncidentRows, kind: np.ndarray, sensitive: np.ndarray
) -> Callable[[Periods], np.ndarray] | None:
    if not sensitive.any():
        return None
    rows = np.flatnonzero(sensitive[kind])

    def nameable_in(window: Periods) -> np.ndarray:
        allowed = np.tile(~sensitive, (len(placed.areas), 1))
        inside = rows[window.locate(placed.times[rows]) >= 0]
        inside = inside[np.argsort(placed.area[inside], kind="stable")]
        cells, starts = np.unique(placed.area[inside], return_index=True)
        for cell, own in zip(cells, np.split(inside, starts[1:])):
            allowed[cell] = nameable(kind[own], sensitive, placed.xy[own])
        return allowed

    return nameable_in
