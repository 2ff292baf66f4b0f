"""Rows in batches, from QGIS's own features. This defines what a layer holds; the stream must equal it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from qgis.core import QgsField
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, QTime

from ...core.records.values import Coded
from ..sources import Source

_JULIAN_EPOCH = 2_440_588
_NAT = -(2**63)


@dataclass(frozen=True)
class Batch:
    ids: np.ndarray
    columns: list[np.ndarray | Coded]
    shapes: Sequence[bytes | None]  # WKB


def iterated(
    source: Source, fields: list[str], geometry: bool, size: int = 4096, *, ids: list[int] | None = None
) -> Iterator[Batch]:
    positions = [source.fields.indexOf(name) for name in fields]
    features = source.features(fields, geometry=geometry, ids=ids)
    while True:
        found: list[int] = []
        values: list[object] = []
        shapes: list[bytes | None] = []
        for feature in islice(features, size):
            found.append(feature.id())
            values += map(feature.__getitem__, positions)  # several times as fast as `attribute`
            if geometry:
                shapes.append(feature.geometry().asWkb().data() or None)
        if not found:
            return
        columns = [_column(values[k :: len(positions)], source.fields.at(at)) for k, at in enumerate(positions)]
        yield Batch(np.array(found), columns, shapes)


def _column(values: list[object], field: QgsField) -> np.ndarray | Coded:
    if field.isNumeric() or field.type() == QMetaType.Type.Bool:
        if field.type() != QMetaType.Type.Double and all(isinstance(value, int) for value in values):
            return np.array(values, np.int64)
        floats = np.array([value if isinstance(value, int | float) else np.nan for value in values], float)
        # 101.01 in single precision is 101.01000213 in double.
        single = field.typeName().lower() in ("float32", "float4")
        return floats.astype(np.float32).astype(str).astype(float) if single else floats
    if field.type() in (QMetaType.Type.QDate, QMetaType.Type.QDateTime):
        return _clock_times(values).astype("datetime64[s]")
    if set(map(type, values)) == {str}:
        return Coded.of(values)  # type: ignore[arg-type]
    texts = (value.toString("HH:mm:ss") if isinstance(value, QTime) else value for value in values)
    return Coded.of([text if isinstance(text, str) else None for text in texts])


def _clock_times(values: list[object]) -> np.ndarray:
    """A column with no NULL, as most are, is converted with no Python between the calls."""
    if set(map(type, values)) != {QDateTime}:
        return np.array([_clock_seconds(value) for value in values], np.int64)
    days = np.fromiter(map(QDate.toJulianDay, map(QDateTime.date, values)), np.int64, len(values))
    milliseconds = np.fromiter(map(QTime.msecsSinceStartOfDay, map(QDateTime.time, values)), np.int64, len(values))
    is_valid = days != QDate().toJulianDay()
    return np.where(is_valid, (np.where(is_valid, days, 0) - _JULIAN_EPOCH) * 86_400 + milliseconds // 1000, _NAT)


def _clock_seconds(value: object) -> int:
    """The time as written, whatever its zone, in seconds since 1970."""
    day, clock = (value.date(), value.time().msecsSinceStartOfDay()) if isinstance(value, QDateTime) else (value, 0)
    if isinstance(day, QDate) and day.isValid():
        return (day.toJulianDay() - _JULIAN_EPOCH) * 86_400 + clock // 1000
    return _NAT
