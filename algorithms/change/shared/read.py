"""The ledger of a city's incidents. Its totals hold every dated incident, whatever the areas."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ....ui.words import count
from ...core.errors import UserError, known, listed
from ...core.methods.change.ledger import OUTSIDE, UNLOCATED, Entries, Ledger
from ...core.records.privacy import is_mostly_one_home, nameable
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


@dataclass(frozen=True)
class City:
    """Every dated incident, wherever it lies."""

    incidents: IncidentRows
    table_xy: np.ndarray | None  # for all the table's rows, in the layer's own CRS


def read_city(run: Run, recent_days: int) -> City:
    """Older rows than `recent_days` are passed over, unless quarters or years need a longer history. 0 reads all."""
    by_key = bool(run.field("AREA_FIELD"))
    located = has_locations(run.source("INCIDENTS")) or (run.given("AREAS") and not by_key)
    if by_key and located and not run.given("COUNT_FIELD"):
        # Points only show here whether beats were redrawn, so points that cannot be read stop nothing.
        with suppress(UserError):
            return _read(run, recent_days, located=True)
    return _read(run, recent_days, located=located and not by_key)


def _read(run: Run, recent_days: int, *, located: bool) -> City:
    city = read_dated(run, exact=True, located=located, recent_days=0 if run.given("COUNT_FIELD") else recent_days)
    if coarser(city.resolution, "month"):
        city = read_dated(run, exact=True, located=located)
    xy = points_of(run, city.table).xy if located else None
    describe(run, city)
    return City(city, xy)


def needed_rows(whole: City, recorded: Periods, windows: Windows) -> City:
    """Those that a comparison can draw on."""
    needed = whole.incidents.times >= needed_from(recorded, windows)
    city = whole.incidents.take(needed) if needed.any() else whole.incidents
    if city.blank.any() and (unknown := _compared(city, windows) & city.blank).any():
        raise UserError(
            f"The count is blank in {count(unknown.sum(), 'row')} of the periods compared, which would read as a "
            "change. Fill them in, or leave those areas out with FILTER."
        )
    return replace(whole, incidents=city)


def rows_to_size_cells_by(city: IncidentRows, windows: Windows) -> int:
    """The incidents in the two periods."""
    return int(city.counts[_compared(city, windows)].sum())


def _compared(city: IncidentRows, windows: Windows) -> np.ndarray:
    return (windows.before.locate(city.times) >= 0) | (windows.after.locate(city.times) >= 0)


def read_ledger(
    run: Run,
    needed: City,
    recorded: Periods,
    kinds: Labels | None,
    *,
    relabelled_on: np.ndarray | None,
    grid_total: int = 0,
) -> tuple[Ledger, Names]:
    """Without areas, a grid's cells are sized for `grid_total` incidents; at 0 they are a few dozen."""
    city = needed.incidents
    xy = None if needed.table_xy is None else needed.table_xy[city.rows]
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
        spots=_spots(city, xy, area),
        keyed_xy=xy if run.field("AREA_FIELD") else None,
    )
    ledger = Ledger(
        recorded=recorded,
        entries=entries,
        areas=len(areas or ()),
        kinds=len(kinds.names) if kinds else 0,
        lapses=None if placed is None else placed.lapses,
        population=read_attributes(run, areas)[0] if areas else None,
        relabelled_on=relabelled_on,
        last_known=_last_known(run, city),
    )
    names = Names(
        areas=areas, kinds=kinds.names if kinds else [], filtered=run.given("FILTER"), nameable_in=nameable_in
    )
    return ledger.without_renumberings(), names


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


def _spots(city: IncidentRows, xy: np.ndarray | None, area: np.ndarray) -> np.ndarray | None:
    """What tells one event from another of the same minute: its point, or else its area."""
    if city.resolution != "hour":
        return None
    if xy is not None:
        return xy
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
            allowed[cell] = nameable(kind[own], sensitive, placed.whereabouts[own])
            # A cell is named by its busiest block, which would then be that home's.
            for offence in np.flatnonzero(allowed[cell] & sensitive):
                allowed[cell, offence] = not is_mostly_one_home(placed.xy[own[kind[own] == offence]])
        return allowed

    return nameable_in
