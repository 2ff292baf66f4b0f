"""What the core needs to settle a time zone: each row's offset, and where on earth the incidents are."""

import re
import zoneinfo
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numpy as np
from qgis.PyQt.QtCore import QDateTime, Qt

from ...core.errors import UserError
from ...core.records.time_zones import Whereabouts, whereabouts
from ..rows import Rows
from ..run import Run
from .locations import coordinate_fields, has_locations, points_of
from .projection import WGS84, Crs, transform
from .rows import features_of, first_rows

_SAMPLE_ROWS = 500


def typed_offsets(table: Rows, field: str, *, every_row: bool) -> np.ndarray:
    """Of a date-time field, in seconds east of UTC with NaN for none. The first rows may stand for the rest."""
    offsets = np.full(len(table), np.nan)
    if every_row:
        for row, feature in features_of(table, [field], geometry=False):
            offsets[row] = offset_of(feature[field])
        return offsets
    first = [feature[field] for feature in islice(table.source.features([field], geometry=False), _SAMPLE_ROWS)]
    return np.zeros(len(table)) if {offset_of(value) for value in first if value} == {0} else offsets


def offset_of(value: object) -> float:
    zoned = isinstance(value, QDateTime) and value.timeSpec() != Qt.TimeSpec.LocalTime
    return value.offsetFromUtc() if zoned else np.nan  # type: ignore[attr-defined]


def whereabouts_of(run: Run, table: Rows) -> Whereabouts | None:
    source = table.source
    if not has_locations(source):
        return None
    axes = coordinate_fields(source)
    try:
        points = points_of(run, first_rows(run, source, axes, None if axes else "points", _SAMPLE_ROWS))
    except UserError:
        return None
    return whereabouts_at(run, points.xy, points.crs)


def whereabouts_at(run: Run, xy: np.ndarray, crs: Crs) -> Whereabouts | None:
    xy = xy[np.isfinite(xy).all(axis=1)]
    if not len(xy) or not crs.isValid():
        return None
    degrees = transform(run, np.median(xy, axis=0)[None], crs, Crs(WGS84))[0]
    return whereabouts(degrees, _zone_cities()) if np.isfinite(degrees).all() else None


@cache
def _zone_cities() -> dict[str, tuple[float, float]]:
    """From the time zone database: the system's, or on Windows the one that comes with pandas."""
    package = find_spec("tzdata")
    folders = [
        *zoneinfo.TZPATH,
        *([str(Path(package.origin).with_name("zoneinfo"))] if package and package.origin else []),
    ]
    table = next((path for folder in folders if (path := Path(folder) / "zone.tab").exists()), None)
    rows = re.findall(r"\t([+-]\d\d)(\d\d)\d*([+-]\d{3})(\d\d)\d*\t(\S+)", table.read_text("utf-8") if table else "")
    return {
        zone: (int(east) + int(east[0] + east_minutes) / 60, int(north) + int(north[0] + north_minutes) / 60)
        for north, north_minutes, east, east_minutes, zone in rows
    }
