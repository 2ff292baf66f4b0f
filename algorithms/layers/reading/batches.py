"""Rows in batches, from QGIS's own features. This defines what a layer holds; the stream must equal it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import numpy as np
from qgis.core import QgsField
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, QTime

from ...core.records.values import Coded
from ..sources import Source

_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)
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
    kinds = [source.fields.at(position) for position in positions]
    features = source.features(fields, geometry=geometry, ids=ids)
    while True:
        found: list[int] = []
        values: list[list[Any]] = [[] for _ in fields]
        shapes: list[bytes | None] = []
        wanted = list(zip(positions, values, map(_holds_times, kinds)))
        for feature in islice(features, size):
            found.append(feature.id())
            for position, column, holds_times in wanted:
                value = feature[position]  # several times as fast as `attribute`
                # Qt's objects are converted at once, as keeping many alive is slow.
                column.append(_clock_seconds(value) if holds_times else value)
            if geometry:
                shapes.append(feature.geometry().asWkb().data() or None)
        if not found:
            return
        yield Batch(np.array(found), list(map(_column, values, kinds)), shapes)


def _holds_times(field: QgsField) -> bool:
    return field.type() in (QMetaType.Type.QDate, QMetaType.Type.QDateTime)


def _column(values: list[object], field: QgsField) -> np.ndarray | Coded:
    if field.isNumeric() or field.type() == QMetaType.Type.Bool:
        if field.type() != QMetaType.Type.Double and all(isinstance(value, int) for value in values):
            return np.array(values, np.int64)
        floats = np.array([value if isinstance(value, int | float) else np.nan for value in values], float)
        # 101.01 in single precision is 101.01000213 in double.
        single = field.typeName().lower() in ("float32", "float4")
        return floats.astype(np.float32).astype(str).astype(float) if single else floats
    if _holds_times(field):
        return np.array(values, np.int64).view("datetime64[s]")
    if set(map(type, values)) == {str}:
        return Coded.of(values)  # type: ignore[arg-type]
    texts = (value.toString("HH:mm:ss") if isinstance(value, QTime) else value for value in values)
    return Coded.of([text if isinstance(text, str) else None for text in texts])


def _clock_seconds(value: object) -> int:
    """The time as written, whatever its zone, in seconds since 1970."""
    try:
        if isinstance(value, QDateTime):
            return (value.toPyDateTime() - _EPOCH) // _SECOND
        if isinstance(value, QDate):
            return (value.toPyDate() - _EPOCH.date()) // _SECOND
    except ValueError:  # it is not valid
        pass
    return _NAT
