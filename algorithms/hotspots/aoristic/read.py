"""Each incident's window of time, from up to four columns, and its area."""

import numpy as np
from qgis.PyQt.QtCore import QMetaType

from ....ui.words import count
from ...core.errors import UserError
from ...core.methods.hotspots.time_windows import TimeWindows
from ...core.records.clock_times import clock_seconds
from ...core.records.dates import require_resolution
from ...core.records.values import Coded, as_text, distinct, taken
from ...core.time.hours import DAY
from ...layers.areas import Areas
from ...layers.incidents import IncidentRows
from ...layers.once import once
from ...layers.reading.incidents import describe, read_dated, read_incidents
from ...layers.reading.locations import has_locations
from ...layers.reading.placing import on_grid, place_incidents
from ...layers.reading.times import read_times, time_field
from ...layers.run import Run

_END_FIELDS = ("END_FIELD", "END_TIME_FIELD")
_WITH_AREAS = ("OUTPUT", "AREA_TABLE", "SHIFT_TABLE", "REPORT", "PDF", "STATISTICS")
_GRID_COARSENING = 12  # a cell needs some 60 incidents, not the usual 5, before its busiest hours can show
_FEW_ROWS = 20  # so few may all fall at one time of day by chance


def timed_incidents(run: Run) -> IncidentRows:
    """Without AREAS, also those that have no location or key."""
    if run.given("AREAS"):
        incidents = read_incidents(run, exact=True, places="areas", fields=[*map(run.field, _END_FIELDS)])
    else:
        # Where a map is wanted, one pass over the layer reads the locations too.
        mapped = any(map(run.given, _WITH_AREAS)) and not run.field("AREA_FIELD")
        try:
            incidents = _dated(run, run, mapped and has_locations(run.source("INCIDENTS")))
        except UserError:  # faulty locations cost only the map
            incidents = _dated(run, run, False)
        describe(run, incidents)
    incidents.require_local_time()
    if not incidents.counts.any():
        raise UserError("Every count is zero, so there are no incidents to place in time.")
    return incidents


@once
def _dated(run: Run, own_run: Run, located: bool) -> IncidentRows:
    """`own_run` tells the steps of a document apart, as each has its own filter."""
    return read_dated(run, exact=True, located=located, fields=[*map(run.field, _END_FIELDS)])


def areas(run: Run, incidents: IncidentRows) -> tuple[Areas | None, np.ndarray]:
    """The areas or a grid, if there can be a map, and each incident's position among them or -1."""
    if incidents.has_areas:
        return incidents.areas, incidents.area
    if run.field("AREA_FIELD"):
        placed = place_incidents(run, incidents, "areas")
        if unplaced := len(incidents) - len(placed):
            run.note(f"The figures by area leave out {count(unplaced, 'row')} with no area.")
        return placed.areas, _area_of_each(incidents, placed)
    if not has_locations(run.source("INCIDENTS")):
        return None, incidents.area
    try:
        placed = place_incidents(run, _dated(run, run, True), "points")
        placed = on_grid(run, placed, int(placed.counts.sum()) // _GRID_COARSENING)
    except UserError as error:
        if run.number("CELL_SIZE"):
            raise
        run.note(f"There is no map. {error}", warning=True)
        return None, incidents.area
    if unplaced := len(placed.citywide) - len(placed):
        run.note(f"The map leaves out {count(unplaced, 'row')} with no usable location.")
    return placed.areas, _area_of_each(incidents, placed)


def _area_of_each(incidents: IncidentRows, placed: IncidentRows) -> np.ndarray:
    area = np.full(len(incidents.table), -1, np.int32)
    area[placed.rows] = placed.area
    return area[incidents.rows]


def windows(run: Run, incidents: IncidentRows) -> TimeWindows:
    end_field, end_time_field = map(run.field, _END_FIELDS)
    start = incidents.times.view(np.int64)
    zone_shift: np.ndarray | int = 0
    if clock_field := time_field(run):
        require_resolution(incidents.resolution, "day", run.field("DATE_FIELD"))
        written = clock_seconds(_column(incidents, clock_field), clock_field)
        untimed = np.isnan(written)
        if untimed.all():
            raise UserError(f'The field "{clock_field}" for {run.label("TIME_FIELD")} is blank in every row.')
        start = np.where(untimed, start // DAY * DAY, start)
        # Where TIME_ZONE has moved a start from its written time, the written end moves with it.
        zone_shift = np.nan_to_num((start - written + DAY / 2) % DAY - DAY / 2)
    else:
        untimed = _date_alone(incidents, run.field("DATE_FIELD"), start)
    if end_time_field:
        length = _ends_at_clock(run, incidents, start - zone_shift) - (start - zone_shift)
    else:
        length = _ends(run, incidents) - start
    _require_times(run, incidents, start, length)
    if untimed.any():
        run.note(f"Rows with a date but no time of day, whose windows begin with that day: {untimed.sum():,}.")
        length[untimed & ~(length > 0)] = DAY
    if (end_field or end_time_field) and (endless := np.isnan(length).sum()):
        run.note(f"Rows whose end is blank or unreadable, counted in their starting hour: {endless:,}.")
    if backwards := (length < 0).sum():
        run.note(f"Rows that end before they start, counted in their starting hour: {backwards:,}.", warning=True)
    whole = np.zeros(len(start), np.int64)  # takes no memory until it is written to
    np.copyto(whole, length, "unsafe", where=length > 0)
    return TimeWindows(start, whole, incidents.counts)


def _column(incidents: IncidentRows, field: str) -> np.ndarray | Coded:
    return taken(incidents.table.columns.stored[field], incidents.rows)


def _require_times(run: Run, incidents: IncidentRows, start: np.ndarray, length: np.ndarray) -> None:
    """Starts that all share one time of day are bare dates, perhaps in another time zone, unless two signs deny it."""
    if incidents.resolution == "hour":
        return
    signs = [len(incidents.table) < _FEW_ROWS, (start % DAY).any(), np.nansum(length % DAY) > 0]
    if np.count_nonzero(signs) < 2:
        require_resolution(incidents.resolution, "day", run.field("DATE_FIELD"))
        cure = f"If the time of day is in another column, give it as {run.label('TIME_FIELD')}."
        require_resolution(incidents.resolution, "hour", run.field("DATE_FIELD"), cure)


def _is_text(incidents: IncidentRows, field: str) -> bool:
    return incidents.table.columns.stored[field][:1].dtype.kind == "S"


def _date_alone(incidents: IncidentRows, field: str, seconds: np.ndarray) -> np.ndarray:
    """Which rows of a text column read as midnight only because they give no time."""
    alone = (seconds % DAY == 0) & _is_text(incidents, field)
    if alone.any():
        values, codes = distinct(taken(incidents.table.columns.stored[field], incidents.rows[alone]))
        clocked = (":00", "0000", "0.00", "0h00", "12am", "12 am")
        bare = np.array([not any(mark in text.lower()[6:] for mark in clocked) for text in as_text(values)])
        alone[alone] = bare[codes]
    return alone


def _end_dates(run: Run, incidents: IncidentRows) -> np.ndarray:
    """END_FIELD in seconds since 1970, with NaN for none."""
    table, end = incidents.table, np.full(len(incidents), np.nan)
    if field := run.field("END_FIELD"):
        dates = read_times(run, table, field, optional=True)
        if not dates.read.any() and not table.blanks(field)[incidents.rows].all():
            raise UserError(
                f'No value of "{field}" can be read as a date. If it holds times of day, give it as '
                f"{run.label('END_TIME_FIELD')}."
            )
        times = dates.times[incidents.rows]
        np.copyto(end, times.view(np.int64), where=~np.isnat(times))
    return end


def _ends_at_clock(run: Run, incidents: IncidentRows, start: np.ndarray) -> np.ndarray:
    """By END_TIME_FIELD: on the end's date, or with none, the first such time after the start."""
    field, end = run.field("END_TIME_FIELD"), _end_dates(run, incidents)
    clock = clock_seconds(_column(incidents, field), field)
    next_such_time = start + (clock - start) % DAY
    on_its_date = end // DAY * DAY + np.where(np.isnan(clock), DAY, clock)
    return np.where(np.isnan(end), next_such_time, on_its_date)


def _ends(run: Run, incidents: IncidentRows) -> np.ndarray:
    """By END_FIELD alone. An end with no time of day is the end of its day."""
    field, end, table = run.field("END_FIELD"), _end_dates(run, incidents), incidents.table
    if not field:
        return end
    clocked = _is_text(incidents, field) or table.source.fields.field(field).type() == QMetaType.Type.QDateTime
    if not np.nansum(end % DAY) and not (clocked and len(table) < _FEW_ROWS):
        return end + DAY
    end[_date_alone(incidents, field, end)] += DAY
    return end
