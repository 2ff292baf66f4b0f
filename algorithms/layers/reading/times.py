"""A date field of the incidents in local clock time, with its column of times if it has one."""

from itertools import islice

import numpy as np
from qgis.PyQt.QtCore import QDateTime, Qt

from ...core.errors import UserError
from ...core.records.clock_times import with_clock
from ...core.records.dates import Dates, read_dates, refuse_swapped_years
from ...core.records.time_zones import (
    AS_WRITTEN,
    Local,
    as_local,
    is_stamped,
    is_utc,
    lost_afternoons,
    without_stamp,
    zone_warning,
)
from ...core.time.periods import UNITS, coarser
from ..once import once
from ..rows import Rows
from ..run import Run
from ..sources import Source
from .locations import Points, coordinate_fields, has_locations, points_of
from .projection import WGS84, Crs, transform
from .rows import empty_rows, features_of, first_rows
from .workbooks import require_true_dates

_SAMPLE_ROWS = 500


def read_times(run: Run, table: Rows, field: str, finest: str = "day", *, optional: bool = False) -> Dates:
    """Any date field of the incidents, for all the table's rows. `finest` is the shortest period that is needed."""
    readings = _readings(run, table, field)
    if "day" in readings and readings["day"].read.all():  # nothing is left for a coarser reading to save
        return readings["day"]
    unit = finest if coarser(finest, "day") else "day"
    if unit not in readings:
        readings[unit] = _localised(run, table, field, _as_written(run, table, field, finest, optional))
    return readings[unit]


def share_times(run: Run, table: Rows, field: str, dates: Dates) -> None:
    """For a part of a table, whose dates were settled by the whole."""
    _readings(run, table, field).update(dict.fromkeys(UNITS, dates))


def time_field(run: Run) -> str:
    """TIME_FIELD, unless it names the date field itself, which says that there is none."""
    field = run.field("TIME_FIELD")
    return "" if field == run.field("DATE_FIELD") else field


@once
def _readings(run: Run, table: Rows, field: str) -> dict[str, Dates]:
    """By the period that each was read for."""
    return {}


def _as_written(run: Run, table: Rows, field: str, finest: str, optional: bool) -> Dates:
    column, padding = table.columns.stored[field], int(empty_rows(run, table).sum())
    require_true_dates(table, field)
    dates = read_dates(column, field, run.text("DATE_FORMAT"), finest, optional=optional, padding=padding)
    if column[:1].dtype.kind == "M":
        if "JSON" in table.source.storage:
            refuse_swapped_years(dates.times, field)
        named = run.text("TIME_ZONE").strip().casefold() not in ("", AS_WRITTEN)
        dates = Dates(dates.times, dates.written, _typed_offsets(table, field, every_row=named))
    clock_field = time_field(run) if field == run.field("DATE_FIELD") else ""
    if clock_field and clock_field in table.columns:
        return with_clock(dates, table.columns.stored[clock_field], clock_field)
    return dates


def _localised(run: Run, table: Rows, field: str, dates: Dates) -> Dates:
    zone, main = run.text("TIME_ZONE").strip(), run.field("DATE_FIELD")
    if dates.offsets is not None and not np.isnan(dates.offsets).all():
        if not zone and main not in ("", field):  # an end goes as its start does
            zone = read_times(run, table, main).zone
        if warning := zone_warning(zone):
            run.note(warning, warning=True)
        longitude = _longitude_of(run, table) if not zone and is_utc(dates.offsets, dates.times) else None
        local = as_local(dates.times, dates.offsets, field, zone, longitude)
    elif field == main and zone.casefold() != AS_WRITTEN and is_stamped(dates.times):
        local = without_stamp(dates.times, field, _longitude_of(run, table))
    else:
        local = Local(dates.times)
    if field == main and not local.doubt and (doubt := lost_afternoons(local.times, time_field(run) or field)):
        local = Local(local.times, local.zone, doubt=doubt)
    if local.note or local.doubt:
        run.note(local.doubt or local.note, warning=bool(local.doubt))
    return dates.at(local)


def _typed_offsets(table: Rows, field: str, *, every_row: bool) -> np.ndarray | None:
    """Of a date-time field, in seconds east of UTC with NaN for none. The first rows may stand for the rest."""
    features = table.source.features([field], geometry=False, ids=table.source.first_ids(_SAMPLE_ROWS))
    first = [feature[field] for feature in islice(features, _SAMPLE_ROWS)]
    sampled = np.array([offset_of(value) for value in first if value])
    if len(sampled) and (sampled == 0).all() and not every_row:
        return np.zeros(len(table))
    if not every_row or (np.isnan(sampled).all() and len(table) > _SAMPLE_ROWS and table.source.storage == "GPKG"):
        return None
    offsets = np.full(len(table), np.nan)
    for row, feature in features_of(table, [field], geometry=False):
        offsets[row] = offset_of(feature[field])
    return offsets


def offset_of(value: object) -> float:
    zoned = isinstance(value, QDateTime) and value.timeSpec() != Qt.TimeSpec.LocalTime
    return value.offsetFromUtc() if zoned else np.nan  # type: ignore[attr-defined]


def first_points(run: Run, source: Source) -> Points | None:
    """Those of a layer's first rows, if they can be read."""
    if not has_locations(source):
        return None
    axes = coordinate_fields(source)
    try:
        return points_of(run, first_rows(run, source, axes, None if axes else "points", _SAMPLE_ROWS))
    except UserError:
        return None


def _longitude_of(run: Run, table: Rows) -> float | None:
    points = first_points(run, table.source)
    return None if points is None else longitude_at(run, points.xy, points.crs)


def longitude_at(run: Run, xy: np.ndarray, crs: Crs) -> float | None:
    """Of the middle of these points, if it can be known."""
    xy = xy[np.isfinite(xy).all(axis=1)]
    if not len(xy) or not crs.isValid():
        return None
    longitude = transform(run, np.median(xy, axis=0)[None], crs, Crs(WGS84))[0, 0]
    return float(longitude) if np.isfinite(longitude) else None
