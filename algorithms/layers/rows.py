"""A layer's rows as arrays: exactly the rows and values that the user sees.

Plain files are streamed through GDAL, which is many times faster than asking QGIS for each feature.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from osgeo import gdal, ogr
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureIterator,
    QgsFeatureRequest,
    QgsField,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProviderRegistry,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, QTime

from ..core import limits
from ..core.errors import UserError
from . import wkb
from .run import Run

Geometry = Literal["points", "shapes"] | None
Batch = tuple[np.ndarray, list[np.ndarray], Sequence[bytes | None]]  # feature ids, columns, WKB
_STREAMED_ROWS, _ITERATED_ROWS = 32_768, 2048  # in a batch
TEXT_BYTES = 255  # no date, key or category is longer, and one runaway cell would widen the whole column
_JULIAN_EPOCH = 2_440_588
_STREAMED_TYPES = (ogr.OFTInteger, ogr.OFTInteger64, ogr.OFTReal, ogr.OFTString, ogr.OFTDate, ogr.OFTDateTime)


@dataclass(frozen=True, eq=False)
class Rows:
    title: str
    source: QgsProcessingFeatureSource
    ids: np.ndarray
    columns: dict[str, np.ndarray]  # numbers (NULL is NaN), datetime64 (NaT) or UTF-8 bytes (empty)
    # "points": x and y in two columns, NaN for none. "shapes": shapely geometries, None for none.
    geometry: np.ndarray
    crs: QgsCoordinateReferenceSystem

    def __len__(self) -> int:
        return len(self.ids)


def has_geometry(source: QgsProcessingFeatureSource) -> bool:
    return source.wkbType() != Qgis.WkbType.NoGeometry


def read_rows(run: Run, name: str, fields: Iterable[str] = (), geometry: Geometry = None) -> Rows:
    """The rows of the layer in parameter `name`. Empty names among `fields` are passed over."""
    source, wanted = run.source(name), list(dict.fromkeys(filter(None, fields)))
    earlier: list[tuple[Geometry, Rows]] = run.once(("rows", name), list)
    for kind, rows in earlier:
        if geometry in (None, kind) and set(wanted) <= set(rows.columns):
            return rows
    stream = _streamed(run, name, wanted, geometry is not None)
    parts, size = [], 0
    for ids, columns, shapes in stream or _iterated(source, wanted, geometry is not None):
        size += len(ids)
        if size > limits.INCIDENTS:
            raise UserError(
                f'"{source.sourceName()}" has over {limits.INCIDENTS:,} rows, which is the limit. Filter it first.'
            )
        places = {"points": wkb.points, "shapes": wkb.shapes}[geometry](shapes) if geometry else np.zeros(0)
        parts.append([ids, places, *columns])
        run.reading(0.6 * size / (size + 200_000))
    if not parts:
        raise UserError(
            f'The layer "{source.sourceName()}" in {run.label(name)} has no rows. Check its filter and selection.'
        )
    ids, places, *columns = map(np.concatenate, zip(*parts))
    rows = Rows(source.sourceName(), source, ids, dict(zip(wanted, columns)), places, source.sourceCrs())
    earlier.append((geometry, rows))
    return rows


def features(source: QgsProcessingFeatureSource, request: QgsFeatureRequest) -> QgsFeatureIterator:
    # Invalid polygons are repaired later, not refused here.
    return source.getFeatures(request, Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks)


def request_for(source: QgsProcessingFeatureSource, fields: Iterable[str], geometry: bool) -> QgsFeatureRequest:
    request = QgsFeatureRequest()
    if not geometry:
        request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    return request.setSubsetOfAttributes(list(fields), source.fields())


def _iterated(source: QgsProcessingFeatureSource, fields: list[str], geometry: bool) -> Iterator[Batch]:
    positions = [source.fields().indexOf(name) for name in fields]
    iterator = features(source, request_for(source, fields, geometry))
    feature = QgsFeature()
    while True:
        ids: list[int] = []
        values: list[object] = []
        shapes: list[bytes | None] = []
        # One feature is filled again and again: making and keeping one for each row takes twice as long.
        while len(ids) < _ITERATED_ROWS and iterator.nextFeature(feature):
            ids.append(feature.id())
            values += map(feature.attribute, positions)
            if geometry:
                shapes.append(feature.geometry().asWkb().data() or None)
        if not ids:
            return
        columns = [_column(values[k :: len(positions)], source.fields().at(at)) for k, at in enumerate(positions)]
        yield np.array(ids), columns, shapes


def _column(values: list[object], field: QgsField) -> np.ndarray:
    if field.isNumeric() or field.type() == QMetaType.Type.Bool:
        if field.type() != QMetaType.Type.Double and all(isinstance(value, int) for value in values):
            return np.array(values, np.int64)
        return np.array([value if isinstance(value, int | float) else np.nan for value in values], float)
    if field.type() in (QMetaType.Type.QDate, QMetaType.Type.QDateTime):
        return np.array([_clock_seconds(value) for value in values], np.int64).astype("datetime64[s]")
    texts = [value.toString("HH:mm:ss") if isinstance(value, QTime) else value for value in values]
    return np.array(
        [text.encode(errors="replace")[:TEXT_BYTES] if isinstance(text, str) else b"" for text in texts], "S"
    )


def _clock_seconds(value: object) -> int:
    """The time as written, whatever its zone, in seconds since 1970; the least integer is numpy's NaT."""
    day, clock = (value.date(), value.time().msecsSinceStartOfDay()) if isinstance(value, QDateTime) else (value, 0)
    if isinstance(day, QDate) and day.isValid():
        return (day.toJulianDay() - _JULIAN_EPOCH) * 86_400 + clock // 1000
    return -(2**63)


def _streamed(run: Run, name: str, fields: list[str], geometry: bool) -> Iterator[Batch] | None:
    """GDAL's stream of the layer's file, or None wherever that could differ from what QGIS shows."""
    value = run.parameters[name]
    if isinstance(value, QgsProcessingFeatureSourceDefinition) and (
        value.selectedFeaturesOnly or value.featureLimit >= 0 or value.filterExpression
    ):
        return None
    layer = source_layer(run, name)
    if layer is None or layer.providerType() != "ogr" or layer.isModified() or layer.subsetString():
        return None
    stored = layer.fields()
    if any(stored.fieldOrigin(stored.indexOf(field)) != Qgis.FieldOrigin.Provider for field in fields):
        return None
    same_text = layer.dataProvider().encoding() == "UTF-8" and layer.storageType() != "ESRI Shapefile"
    if not same_text and any(stored.field(field).type() == QMetaType.Type.QString for field in fields):
        return None
    uri = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
    # Before GDAL 3.8 the stream cannot be told to leave time zones alone.
    if (
        layer.storageType() not in ("GPKG", "CSV", "ESRI Shapefile")
        or uri.get("geometryType")
        or int(gdal.VersionInfo()) < 3_08_00_00
    ):
        return None
    path = (uri.get("vsiPrefix") or "") + uri["path"] + (uri.get("vsiSuffix") or "")
    with gdal.ExceptionMgr(useExceptions=False):
        dataset = gdal.OpenEx(path, gdal.OF_VECTOR, open_options=uri.get("openOptions") or [])
    table = dataset and (
        dataset.GetLayerByName(uri["layerName"]) if uri["layerName"] else dataset.GetLayer(uri["layerId"] or 0)
    )
    if table is None:
        return None
    types = {field.GetName(): field.GetType() for field in table.schema} | {table.GetFIDColumn(): ogr.OFTInteger64}
    if any(types.get(field) not in _STREAMED_TYPES for field in fields) or (
        geometry and table.GetGeomType() == ogr.wkbNone
    ):
        return None
    table.SetIgnoredFields(
        [field.GetName() for field in table.schema if field.GetName() not in fields] + ["OGR_GEOMETRY"] * (not geometry)
    )
    return _batches(dataset, table, fields, geometry)


def _batches(dataset: gdal.Dataset, table: ogr.Layer, fields: list[str], geometry: bool) -> Iterator[Batch]:
    """`dataset` is held only to keep `table` open."""
    with gdal.ExceptionMgr(useExceptions=True):
        try:
            for batch in table.GetArrowStreamAsNumPy(["TIMEZONE=unknown", f"MAX_FEATURES_IN_BATCH={_STREAMED_ROWS}"]):
                shapes = batch[table.GetGeometryColumn() or "wkb_geometry"].tolist() if geometry else []
                yield (
                    np.array(batch[table.GetFIDColumn() or "OGC_FID"]),
                    [_unmasked(batch[field]) for field in fields],
                    shapes,
                )
        except RuntimeError as error:
            raise UserError(f"The file of the layer {table.GetName()} is damaged: {error}") from None


def _unmasked(values: np.ndarray) -> np.ndarray:
    """A copy in our own types: the stream reuses its memory."""
    kind = values.dtype.kind
    if kind in "SO":
        text = np.ma.filled(values, b"")
        return text.astype("S" if kind == "S" and text.itemsize <= TEXT_BYTES else f"S{TEXT_BYTES}")
    if kind == "M":
        return np.ma.filled(values.astype("datetime64[s]"), np.datetime64("NaT", "s"))
    if kind == "f" or np.ma.is_masked(values):
        return np.ma.filled(values.astype(float), np.nan)
    return np.array(values, np.int64)


def source_layer(run: Run, name: str) -> QgsVectorLayer | None:
    value = run.parameters[name]
    value = value.source if isinstance(value, QgsProcessingFeatureSourceDefinition) else value
    return run.algorithm.parameterAsVectorLayer({name: value}, name, run.context)
