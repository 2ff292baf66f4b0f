"""A tool that needs only the last days of a long record works on those alone."""

from dataclasses import replace

import numpy as np
from osgeo import gdal

from ...core.records.values import taken
from ..once import once
from ..rows import Fields, Rows
from ..run import Run
from ..sources import Source, StoredIn
from ..sql import quoted_name, rows_of, select
from .times import read_times, share_times

_STRAY_SHARE = 0.02  # so many of the latest dates may be mistyped


def _first_day(last: np.datetime64, days: int) -> np.datetime64:
    """A New Year's Day, so that no period is cut short."""
    return (last.astype("datetime64[D]") - np.timedelta64(days, "D")).astype("datetime64[Y]").astype("datetime64[D]")


def recent_source(run: Run, source: Source, days: int) -> Source:
    """Where a GeoPackage has an index on its dates, as `importincidents` makes: from the first row that is needed."""
    field, file = run.field("DATE_FIELD"), source.file
    if source.storage != "GPKG" or file is None or not source.as_stored or source.chosen_ids is not None:
        return source
    if source.fields.field(field).typeName() not in ("Date", "DateTime"):
        return source

    with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():  # without the index, the queries fail
        return _from_first_needed(run, source, days, file=file)


@once
def _from_first_needed(run: Run, source: Source, days: int, *, file: StoredIn) -> Source:
    field = run.field("DATE_FIELD")
    package = gdal.OpenEx(file.gdal_path, gdal.OF_VECTOR)
    layer = package.GetLayer(file.table)
    index, table, column, key = map(
        quoted_name, (f"{layer.GetName()}_{field}", layer.GetName(), field, layer.GetFIDColumn())
    )

    def value(selected: str, condition: str) -> str:
        rows = rows_of(package, select(f"CAST({selected} AS TEXT)", f"{table} INDEXED BY {index}", condition))
        return (rows[0][0] if rows else None) or ""

    skipped = int(_STRAY_SHARE * (source.stated_rows or 0))
    latest = value(column, f"{column} < '9999-' ORDER BY {column} DESC LIMIT 1 OFFSET {skipped}")
    if not latest[:4].isdigit():
        return source
    last = min(day for day in (np.datetime64(latest[:4], "D"), run.date("END")) if day is not None)
    first = value(f"min({key})", f"{column} >= '{_first_day(last, days) - np.timedelta64(2, 'D')}'")
    return source.from_id(layer.GetFIDColumn(), int(first)) if first else source


@once
def recent_rows(run: Run, table: Rows, days: int) -> Rows:
    """Rows with no readable date stay, to be counted as such."""
    if not table.has_ids:  # a view's rows could not be found again
        return table
    field = run.field("DATE_FIELD")
    dates, end = read_times(run, table, field), run.date("END")
    sound = dates.times[dates.read & ~dates.stray]
    last = min(day for day in (sound.max(), end) if day is not None)
    older = dates.times < _first_day(last, days)
    unread = table.source.rows_passed_over(len(table))
    if not older.any() and not unread:
        return table
    rows = np.flatnonzero(~older)
    columns = Fields({name: taken(column, rows) for name, column in table.columns.stored.items()})
    geometry = table.geometry[rows] if table.geometry.size else table.geometry
    recent = replace(table, keys=table.keys[rows], columns=columns, geometry=geometry, older=unread + int(older.sum()))
    share_times(run, recent, field, dates.take(rows))
    return recent
