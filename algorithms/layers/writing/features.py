"""Layers, written from arrays."""

import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import shapely
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsVariantUtils,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QTime

from ....ui.words import not_a_formula
from ...core.progress import Progress, check_cancel
from .. import wkb
from ..reading.rows import features_of
from ..results import Layer, LazyColumn

OpenSink = Callable[[QgsFields, Qgis.WkbType, QgsCoordinateReferenceSystem], QgsFeatureSink]
_BATCH_ROWS = 5000
# Few formats hold JSON objects and lists, so they are carried over as text.
_NESTED_TYPES = (QMetaType.Type.QVariantMap, QMetaType.Type.QVariantList, QMetaType.Type.QStringList)
_SINGLE_TYPES = (Qgis.WkbType.Point, Qgis.WkbType.LineString, Qgis.WkbType.Polygon)


def write_layer(
    layer: Layer,
    crs: QgsCoordinateReferenceSystem | None,
    open_sink: OpenSink,
    progress: Progress,
    *,
    for_spreadsheets: bool = False,
) -> int:
    """Returns the number of rows. `for_spreadsheets` marks text that one would run as a formula."""
    if layer.points is not None:
        points = shapely.points(np.nan_to_num(layer.points))
        layer = replace(layer, shapes=np.where(np.isnan(layer.points[:, 0]), np.array(None), points))
    columns = [
        np.asanyarray(values[:] if isinstance(values, LazyColumn) else values) for _, values in layer.columns.values()
    ]
    fields = _fields(layer, columns)
    carried = layer.input_rows.table.source if layer.input_rows else None
    own_geometry = carried is not None and carried.has_geometry
    joined = layer.input_rows.shapes if layer.input_rows else None
    if carried is not None and own_geometry:
        kind, crs = QgsWkbTypes.multiType(carried.wkb_type) if joined is not None else carried.wkb_type, carried.crs
        if joined is not None and (shapely.get_dimensions(joined) == 2).any():  # such as the ground around points
            kind = kind if carried.dimension == 2 else Qgis.WkbType.MultiPolygon
    else:
        kind, crs = _geometry_type(layer), crs if layer.crs is None else layer.crs
    for position in range(len(fields)) if for_spreadsheets else ():
        fields.rename(position, not_a_formula(fields.at(position).name()))
    sink = open_sink(fields, kind, crs or QgsCoordinateReferenceSystem())
    size, done, multi = len(columns[0]), 0, QgsWkbTypes.isMultiType(kind)
    nested = [at for at, field in enumerate(carried.fields) if field.type() in _NESTED_TYPES] if carried else []
    for rows, inputs in _batches(layer, size, progress):
        shapes: list[QgsGeometry] = []
        if joined is not None:
            shapes = wkb.to_qgis(joined[rows])
        elif own_geometry:
            shapes = [feature.geometry() for feature in inputs]
        elif layer.shapes is not None and kind != Qgis.WkbType.NoGeometry:
            shapes = wkb.to_qgis(layer.shapes[rows])
        batch = []
        for index, values in enumerate(zip(*(_python_values(column[rows]) for column in columns))):
            feature = QgsFeature(fields)
            cells = [*inputs[index].attributes(), *values] if inputs else list(values)
            for position in nested:
                cells[position] = _as_json(cells[position])
            if for_spreadsheets:
                cells = [not_a_formula(cell) if isinstance(cell, str) else cell for cell in cells]
            feature.setAttributes(cells)
            if shapes and not shapes[index].isNull():
                if multi:
                    shapes[index].convertToMultiType()
                feature.setGeometry(shapes[index])
            batch.append(feature)
        if not sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert):
            raise OSError(sink.lastError())
        done += len(rows)
        progress(done / size)
    if not sink.flushBuffer():
        raise OSError(sink.lastError())
    return size


def _batches(layer: Layer, size: int, progress: Progress) -> Iterator[tuple[np.ndarray, list[QgsFeature]]]:
    """Positions among the layer's rows, with their input features where those are carried over."""
    if layer.input_rows is None:
        for start in range(0, size, _BATCH_ROWS):
            yield np.arange(start, min(start + _BATCH_ROWS, size)), []
        return
    features = features_of(layer.input_rows.table, None, geometry=True, positions=layer.input_rows.positions)
    found = ((row, QgsFeature(feature)) for row, feature in features)
    while batch := list(itertools.islice(found, _BATCH_ROWS)):
        check_cancel(progress)
        yield np.array([row for row, _ in batch]), [feature for _, feature in batch]


def _fields(layer: Layer, columns: list[np.ndarray]) -> QgsFields:
    fields = QgsFields()
    if layer.input_rows:
        source = layer.input_rows.table.source
        taken = {name.lower() for name in (*layer.columns, "geom")}
        if not _sound_feature_ids(layer):
            taken.add("fid")
        others = {name.lower() for name in source.names}
        for original in source.fields:
            field = QgsField(
                original.name(), original.type(), "", original.length(), original.precision(), "", original.subType()
            )
            if original.type() in _NESTED_TYPES:
                field = QgsField(original.name(), QMetaType.Type.QString)
            field.setAlias(original.alias())
            name = field.name()
            while name.lower() in taken or (name != field.name() and name.lower() in others):
                name += "_input"
            taken.add(name.lower())
            field.setName(name)
            fields.append(field)
    for (name, (alias, _)), column in zip(layer.columns.items(), columns):
        field = QgsField(name, _field_type(column))
        field.setAlias(alias)
        fields.append(field)
    return fields


def _as_json(value: object) -> str | None:
    return None if QgsVariantUtils.isNull(value) else json.dumps(value, ensure_ascii=False, default=str)


def without_aliases(fields: QgsFields) -> QgsFields:
    """QGIS warns of each alias that a format cannot hold. The layer's style carries them instead."""
    plain = QgsFields()
    for field in fields:
        field.setAlias("")
        plain.append(field)
    return plain


def _sound_feature_ids(layer: Layer) -> bool:
    """A GeoPackage takes a field called fid for its key, which the fid of merged files cannot be."""
    source = layer.input_rows.table.source if layer.input_rows else None
    if source is None or not (name := source.field_called("fid")):
        return True
    if source.storage == "GPKG" and source.as_stored and source.key_fields == [name] and layer.input_rows:
        ids = layer.input_rows.table.ids[layer.input_rows.positions]
        return bool((ids >= 0).all()) and len(np.unique(ids)) == len(ids)
    values = [feature[name] for feature in source.features([name], geometry=False)]
    return all(type(value) is int and value >= 0 for value in values) and len(set(values)) == len(values)


def _field_type(column: np.ndarray) -> QMetaType.Type:
    if column.dtype.kind == "M":
        return QMetaType.Type.QDate if column.dtype == "datetime64[D]" else QMetaType.Type.QDateTime
    if column.dtype.kind in "biu":
        return (
            QMetaType.Type.LongLong
            if np.abs(np.asarray(column, np.int64)).max(initial=0) >= 2**31
            else QMetaType.Type.Int
        )
    return QMetaType.Type.Double if column.dtype.kind == "f" else QMetaType.Type.QString


def _python_values(column: np.ndarray) -> list[Any]:
    """QGIS drops a row that holds a numpy scalar."""
    if column.dtype.kind == "f":
        return np.ma.masked_invalid(column).tolist()
    if column.dtype.kind == "b":
        return column.astype(int).tolist()
    if column.dtype.kind == "M":
        make, unit = (QDate, "D") if column.dtype == "datetime64[D]" else (_date_time, "s")
        times = column.astype(f"datetime64[{unit}]").tolist()
        made = {time: None if time is None else make(time) for time in set(times)}
        return [made[time] for time in times]
    return column.tolist()


def _date_time(time: datetime) -> QDateTime:
    """Qt 6 moves a time that summer time skips in this computer's zone. Marked as UTC, it stays as it is."""
    day, clock = QDate(time.year, time.month, time.day), QTime(time.hour, time.minute, time.second)
    local = QDateTime(day, clock)
    return local if local.isValid() and local.time() == clock else QDateTime(day, clock, Qt.TimeSpec.UTC)


def _geometry_type(layer: Layer) -> Qgis.WkbType:
    if not layer.has_shapes:
        return Qgis.WkbType.NoGeometry
    dimension = int(shapely.get_dimensions(layer.shapes).max(initial=-1))
    single = _SINGLE_TYPES[dimension if dimension >= 0 else layer.dimension]
    return QgsWkbTypes.multiType(single) if (shapely.get_type_id(layer.shapes) > 3).any() else single
