"""Geometries from their well-known binary form, flat and straight."""

from collections.abc import Sequence

import numpy as np
import shapely
from qgis.core import QgsGeometry

_POINT = np.dtype([("header", "S5"), ("xy", "<f8", 2)])
_NO_POINT = b"\x01\x01\x00\x00\x00" + np.full(2, np.nan).tobytes()
_PLAIN_HEADERS = {bytes([1, kind, 0, 0, 0]) for kind in range(1, 7)}


def shapes(blobs: Sequence[bytes | None]) -> np.ndarray:
    """Shapely geometries, with None for an empty one."""
    plain = np.array([blob if not blob or blob[:5] in _PLAIN_HEADERS else _flattened(blob) for blob in blobs], object)
    read = shapely.from_wkb(plain, on_invalid="ignore")
    for index in np.flatnonzero(shapely.is_missing(read)):
        if plain[index]:  # such as a ring that does not close
            read[index] = shapely.from_wkb(
                _geometry(plain[index]).makeValid().asWkb().data() or None, on_invalid="ignore"
            )
    read[shapely.is_empty(read)] = None
    return read


def points(blobs: Sequence[bytes | None]) -> np.ndarray:
    """One x and y for each geometry: a multipoint is one incident, at one of its points."""
    joined = b"".join([blob or _NO_POINT for blob in blobs])
    if len(joined) == len(blobs) * _POINT.itemsize:
        records = np.frombuffer(joined, _POINT)
        if (records["header"] == _NO_POINT[:5]).all():
            return records["xy"].copy()
    places = shapely.point_on_surface(shapes(blobs))
    places[shapely.is_empty(places)] = None
    return np.column_stack([shapely.get_x(places), shapely.get_y(places)])


def _geometry(blob: bytes) -> QgsGeometry:
    geometry = QgsGeometry()
    geometry.fromWkb(blob)
    return geometry


def _flattened(blob: bytes) -> bytes | None:
    geometry = _geometry(blob)
    if geometry.isNull():
        return None
    straight = geometry.constGet().segmentize()
    straight.dropZValue()
    straight.dropMValue()
    return straight.asWkb().data()


def to_qgis(shapes: np.ndarray) -> list[QgsGeometry]:
    return [_geometry(blob) if blob else QgsGeometry() for blob in shapely.to_wkb(shapes).tolist()]
