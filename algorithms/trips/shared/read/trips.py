"""The one reader of trips. Offenders' ids and homes stop here: no message quotes them, and only zones go on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import shapely

from .....ui.words import count
from ....core.errors import UserError, quoted
from ....core.methods.trips.flows import Trips
from ....core.records.account import Account
from ....core.records.values import BLANKS, match_keys, numbers
from ....layers.reading.locations import Points
from ....layers.reading.projection import Crs, crs_name, require_crs
from ....layers.reading.rows import read_rows
from ....layers.rows import Rows
from ....layers.run import Run
from ..layers import Zones
from .zones import column_pair, columns_crs, read_zones, zone_holding

_ENDS = {"ORIGIN": "home", "DESTINATION": "offence"}
# What an address, a reference, a name and an id number look like.
_PERSONAL = (r"\d.*[\s,]|[\s,].*\d", r"\d.*[^\W\d]|[^\W\d].*\d", r"[^\W\d][\s,.]+[^\W\d]", r"\d{6}")
_LARGEST_PLOT_KM2 = 0.0025  # 50 m square, which is less than a town block
_REPEATS_DUE = 7  # single trips leave so many due repeats of a pair undone once in 1,000


@dataclass(frozen=True, eq=False, kw_only=True)
class TripRows:
    """Every row of the input. Those that `account` has not rejected are the trips."""

    title: str
    zones: Zones
    account: Account
    origin: np.ndarray
    destination: np.ndarray
    counts: np.ndarray
    offender: np.ndarray
    km: np.ndarray | None  # from home to offence, where both are located; NaN for a row that is not

    def leave_out(self, pairs: np.ndarray, reason: str) -> None:
        """Reject the rows on these pairs, of origins x destinations."""
        self.account.reject(pairs[self.origin, self.destination], reason)

    def trips(self) -> Trips:
        columns = (self.origin, self.destination, self.counts, self.offender)
        return Trips(len(self.zones), *(column[self.account.used] for column in columns))

    def settle(self, run: Run) -> Trips:
        """The trips, once no more rows will be rejected."""
        run.settle(self.account, self.title)
        trips = self.trips().merged()
        if not trips.total:
            raise UserError(f'Every count in "{self.title}" is zero, so there are no trips to analyse.')
        run.subject = f"{self.title}: {count(trips.total, 'trip')} in {count(len(self.zones), 'zone')}"
        return trips


def read_trips(run: Run) -> TripRows:
    """Each end is placed by its key field, else its coordinate columns, else the geometry."""
    zones, source = read_zones(run), run.source("TRIPS")
    # A point is taken for the offence, unless a field gives that zone: then it may as well be the home.
    offences = source.dimension == 0 and not (run.field("DESTINATION_FIELD") or source.field_called("destination"))
    drawn = {"ORIGIN": source.dimension == 1, "DESTINATION": source.dimension == 1 or offences}
    columns = {end: column_pair(run, end) for end in _ENDS}
    keys = {end: _key_field(run, end, bool(drawn[end] or columns[end])) for end in _ENDS}
    offender_field = run.field("OFFENDER_FIELD") or source.field_called("offender", "offender_id")
    count_field = run.field("COUNT_FIELD") or source.field_called("trips", "count")
    if offender_field and offender_field in (*keys.values(), count_field):
        raise UserError(f'The field "{offender_field}" names offenders, so it cannot also give zones or counts.')
    fields = [*keys.values(), *columns["ORIGIN"], *columns["DESTINATION"], offender_field, count_field]
    rows = read_rows(run, source, fields, "shapes" if drawn["DESTINATION"] else None)
    account = run.account = Account(len(rows))

    points = {end: _points(run, rows, end, columns[end]) for end in _ENDS if drawn[end] or columns[end]}
    origin, destination = (
        zone_by_key(run, rows, keys[end], zones, account, f"{place} zone")
        if keys[end]
        else zone_by_location(run, points[end], zones, account, place)
        for end, place in _ENDS.items()
    )
    offender = _offenders(run, rows, offender_field, account)
    trips = Trips(len(zones), origin, destination, 1 * account.used, offender)
    counts = _counts(run, rows, count_field, account, trips, totals=not points and not offender_field)
    km = None
    # Lines that are placed by their keys need have no CRS.
    if sum(ends.crs.isValid() and np.isfinite(ends.xy[account.used]).any() for ends in points.values()) == 2:
        with _discreet(points["ORIGIN"], zones):
            km = np.hypot(*(points["ORIGIN"].in_metres(run) - points["DESTINATION"].in_metres(run)).T) / 1000
    _require_more_than_plots(run, zones, origin[account.used])
    return TripRows(
        title=rows.title,
        zones=zones,
        account=account,
        origin=origin,
        destination=destination,
        counts=counts,
        offender=offender,
        km=km,
    )


def _require_more_than_plots(run: Run, zones: Zones, homes: np.ndarray) -> None:
    """Every result names or maps the home zones, so they must not be the homes themselves."""
    if len(homes) and np.mean(zones.km2[np.unique(homes)] < _LARGEST_PLOT_KM2) > 0.5:
        raise UserError(
            f"Most home zones in {run.label('ZONES')} are no larger than a house plot, so the results would point to "
            "offenders' homes. Use blocks, beats or neighbourhoods."
        )


def zone_by_key(run: Run, rows: Rows, field: str, zones: Zones, account: Account, what: str) -> np.ndarray:
    """Each row's zone, or -1. Unlike `area_by_key`, it quotes no value that could be an address or a person's id."""
    if not run.field("ZONE_ID") and not zones.areas.keyed:
        raise UserError(f'{run.label("ZONE_ID")} is needed, to match the keys in "{field}" to the zones.')
    keys = zones.areas.keys
    zone, unmatched = match_keys(rows.columns.stored[field], keys)
    if not (zone >= 0).any():
        raise UserError(
            f'0 of {len(rows):,} rows of "{rows.title}" match a zone by the field "{field}". The zones\' keys are '
            f"{quoted(keys, 3)}. Choose the field with the same keys, and check {run.label('ZONE_ID')}."
        )
    if unmatched:
        unlike_keys = [pattern for pattern in _PERSONAL if not any(re.search(pattern, key) for key in keys)]
        shown = [key for key in unmatched if not any(re.search(pattern, key) for pattern in unlike_keys)]
        # A field that mostly fails to match is probably not one of zones at all.
        shown = shown if (zone >= 0).mean() >= 0.5 or len(unmatched) <= 3 else []
        hidden = len(unmatched) - len(shown)
        parts = [quoted(shown, 10), f"{count(hidden, 'value')} not shown, for privacy" if hidden else ""]
        run.note(
            f'Keys in "{field}" of "{rows.title}" that match no zone: {"; ".join(filter(None, parts))}.', warning=True
        )
    account.reject(zone < 0, f"{what} is blank or matches no zone")
    return zone


def zone_by_location(run: Run, points: Points, zones: Zones, account: Account, what: str) -> np.ndarray:
    account.reject(~np.isfinite(points.xy).all(axis=1), f"{what} has no usable location")
    if not account.used.any():
        return np.full(len(points.xy), -1)
    if not (zones.polygons and points.crs == zones.areas.crs):
        require_crs(points.crs, points.rows.title)
    with _discreet(points, zones):
        zone = zone_holding(run, zones, points, account.used)
    account.reject(zone < 0, f"{what} is outside every zone")
    return zone


@contextmanager
def _discreet(points: Points, zones: Zones) -> Iterator[None]:
    """The shared messages about coordinates quote them, and these may be homes."""
    try:
        yield
    except UserError:
        raise UserError(
            f'0 of {len(points.xy):,} rows of "{points.rows.title}" ({crs_name(points.crs)}) can be placed in the '
            f"zones ({crs_name(zones.areas.crs)}). Check both CRSs, and that x and y are not swapped."
        ) from None


def _key_field(run: Run, end: str, located: bool) -> str:
    field = run.field(f"{end}_FIELD")
    if field or located:
        return field
    if field := run.source("TRIPS").field_called(end):
        run.note(f'The field "{field}" was read as the {_ENDS[end]} zone.')
        return field
    raise UserError(
        f'The layer "{run.source("TRIPS").title}" does not say where each {_ENDS[end]} is. Give lines from home '
        f"to offence, or {run.label(f'{end}_FIELD')}, or coordinates as {end}_X and {end}_Y."
    )


def _points(run: Run, rows: Rows, end: str, columns: list[str]) -> Points:
    crs: Crs = columns_crs(run, rows.source, columns) if columns else rows.crs
    if columns:
        with _without_values(columns):
            xy = np.column_stack([numbers(rows.columns[field], field, lenient=True) for field in columns])
    else:
        corners, row = shapely.get_coordinates(rows.geometry, return_index=True)
        wanted = np.diff(row, prepend=-1) != 0 if end == "ORIGIN" else np.diff(row, append=-1) != 0
        xy = np.full((len(rows), 2), np.nan)
        xy[row[wanted]] = corners[wanted]
    xy[(xy == 0).all(axis=1) | ~np.isfinite(xy).all(axis=1)] = np.nan
    impossible = (np.abs(xy) > [360, 90]).any(axis=1)
    if crs.isGeographic() and impossible.mean() < 0.5:
        xy[impossible] = np.nan
    return Points(rows, xy, crs, {})


@contextmanager
def _without_values(columns: list[str]) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise UserError(
            f"The columns {quoted(columns)} cannot be read as numbers. Write them all with a decimal point and no "
            "thousands separator."
        ) from None


def _counts(run: Run, rows: Rows, field: str, account: Account, trips: Trips, *, totals: bool) -> np.ndarray:
    """`trips` has one for each row that is used. `totals` says that nothing in the rows tells single trips apart."""
    used = account.used
    if not run.given("COUNT_FIELD"):
        single = trips.with_counts(trips.count)
        once_each = len(single.merged().count) == single.total
        if not field:
            if totals and once_each:
                _suspect_totals(run, rows, single)
        elif (totals or once_each or field.casefold() == "trips") and not _joined_on(rows, field, used, single):
            run.note(f'The field "{field}" was read as the number of trips in each row.')
        else:
            run.note(f'Each row is one trip. If "{field}" counts trips, choose it as COUNT_FIELD.', warning=True)
            field = ""
    counts = np.ones(len(rows))
    if field:
        counts[used] = numbers(rows.columns[field][used], field)
        if len(wrong := np.flatnonzero((counts < 0) | (counts > 2**40))):
            raise UserError(
                f'The count field "{field}" must hold numbers from 0 up, but row {wrong[0] + 1} holds '
                f"{counts[wrong[0]]:g} (rows like it: {len(wrong):,})."
            )
        account.reject(np.isnan(counts), "count is blank")
    counts = np.nan_to_num(counts)
    return counts if (np.abs(counts - counts.round()) > 1e-9).any() else counts.round().astype(np.int64)


def _joined_on(rows: Rows, field: str, used: np.ndarray, trips: Trips) -> bool:
    """Whether each row only repeats its offender's number of rows, as a joined total does."""
    _, offender, sizes = np.unique(trips.offender, return_inverse=True, return_counts=True)
    known = trips.offender >= 0
    totals = sizes[offender][known]
    return bool((totals > 1).any()) and np.array_equal(
        numbers(rows.columns[field][used], field, lenient=True)[known], totals
    )


def _suspect_totals(run: Run, rows: Rows, trips: Trips) -> None:
    """No pair has two rows, and no count is chosen: stop if single trips would hardly fall so."""
    size, zones = trips.total, trips.zones
    cure = f"the column with the number of trips as {run.label('COUNT_FIELD')}"
    further_columns = len(rows.source.names) > 2
    every_pair = zones > 3 and size >= zones * (zones - 1)
    if every_pair or (further_columns and size * (size - 1) / 2 / zones**2 > _REPEATS_DUE):
        raise UserError(f'No pair of zones has two rows in "{rows.title}", so it is a table of totals. Choose {cure}.')
    if further_columns:
        run.note(f"Each row is one trip. If the rows are totals, choose {cure}.", warning=True)


def _offenders(run: Run, rows: Rows, field: str, account: Account) -> np.ndarray:
    if not field:
        return np.full(len(rows), -1)
    if not run.given("OFFENDER_FIELD"):
        run.note(f'The field "{field}" was read as showing which trips one offender made.')
    found = rows.labels(field)
    nobody = np.array([name.casefold() in BLANKS | {"unknown"} for name in found.names] + [True])
    offender = np.where(nobody[found.codes], -1, found.codes)
    if unknown := int((offender[account.used] < 0).sum()):
        run.note(f'The offender is not known in {count(unknown, "row")} of "{rows.title}". They are still used.')
    return offender
