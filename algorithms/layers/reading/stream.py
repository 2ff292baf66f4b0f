"""Rows in batches from GDAL's stream, which is many times faster than asking QGIS for each feature.

It is used only for the kinds of file and field on which it is tested to equal QGIS. Each stream's first rows are also
held against QGIS's own, and a value that the two are known to read differently ends it.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from osgeo import gdal, ogr
from qgis.core import Qgis

from ...core.errors import UserError
from ...core.records.values import Coded
from .. import wkb
from ..sources import Source
from ..sql import quoted_name, rows_of, select
from .batches import Batch, iterated
from .text_files import require_closed_quotes

_BATCH_ROWS, CHECKED_ROWS = 65_536, 64
_FEWEST_CHOSEN = 5000  # fewer are found sooner one by one than by streaming all
_SAFE_WORKER = 3_11_04_00
DIFFERS = "the quick way read its first rows differently from QGIS"
_EQUAL_TYPES = {
    (ogr.OFTInteger, ogr.OFSTNone),
    (ogr.OFTInteger, ogr.OFSTInt16),
    (ogr.OFTInteger64, ogr.OFSTNone),
    (ogr.OFTReal, ogr.OFSTNone),
    (ogr.OFTString, ogr.OFSTNone),
    (ogr.OFTDate, ogr.OFSTNone),
    (ogr.OFTDateTime, ogr.OFSTNone),
}


class Unstreamable(Exception):
    """The stream could differ from what QGIS shows. Its text says why, and follows the word "because"."""


def streamed(source: Source, fields: list[str], geometry: bool) -> Iterator[Batch]:
    """Raises `Unstreamable`, perhaps after some batches."""
    dataset, table = open_table(source, fields, geometry)
    id_name, shape_name = _reserved_names(table)
    options = ["TIMEZONE=unknown", f"MAX_FEATURES_IN_BATCH={_BATCH_ROWS}"]
    chosen = source.chosen_ids
    checked = False
    plainly = source.storage == "GPKG" and _worker_is_unsafe(source, dataset, table)
    with gdal.ExceptionMgr(useExceptions=True):
        try:
            for arrays in _read_ahead(iter(table.GetArrowStreamAsNumPy(options)), plainly=plainly):
                rows = slice(None) if chosen is None else np.isin(arrays[id_name], chosen)
                shapes = arrays[shape_name][rows].tolist() if geometry else []
                ids = np.array(arrays[id_name][rows])
                if not len(ids):
                    continue
                batch = Batch(ids, [own_types(arrays[name][rows]) for name in fields], shapes)
                if not checked and not agrees_with_qgis(batch, source, fields, geometry, by_id=chosen is not None):
                    raise Unstreamable(DIFFERS)
                checked = True
                yield batch
        except (UnicodeError, SystemError):
            raise Unstreamable("some of its text is not UTF-8") from None
        except RuntimeError as error:
            require_closed_quotes(source, rows=0)
            raise UserError(f'The file of the layer "{source.title}" is damaged: {error}') from None
    del dataset  # held until here to keep the table open


def open_table(source: Source, fields: list[str], geometry: bool) -> tuple[gdal.Dataset, ogr.Layer]:
    """Set to give only what is asked for. The table is valid while its dataset is held."""
    with gdal.ExceptionMgr(useExceptions=False):
        dataset, table = _open(source)
        _require_equal_fields(source, table, fields)
        if geometry and table.GetGeomType() == ogr.wkbNone:
            raise Unstreamable("its shapes are not stored in its file")
        ignored = [field.GetName() for field in table.schema if field.GetName() not in fields]
        table.SetIgnoredFields(ignored if geometry else [*ignored, "OGR_GEOMETRY"])
        table.SetAttributeFilter(source.id_filter or None)
    return dataset, table


def _reserved_names(table: ogr.Layer) -> tuple[str, str]:
    return table.GetFIDColumn() or "OGC_FID", table.GetGeometryColumn() or "wkb_geometry"


def _worker_is_unsafe(source: Source, dataset: gdal.Dataset, table: ogr.Layer) -> bool:
    """GDAL reads a GeoPackage with a filter, or with gaps in its ids, on a worker thread.

    Before 3.11.4 it could hand over a batch that the worker was still filling, which crashes QGIS (GDAL's #12934).
    """
    if int(gdal.VersionInfo()) >= _SAFE_WORKER:
        return False
    if source.id_filter or not table.GetFIDColumn():
        return True

    key, name = quoted_name(table.GetFIDColumn()), quoted_name(table.GetName())
    # Asked together, the two would have SQLite read the whole table.
    first, last = (rows_of(dataset, select(f"CAST({end}({key}) AS TEXT)", name))[0][0] for end in ("min", "max"))
    return (first, last) != ("1", str(table.GetFeatureCount()))


def _read_ahead(batches: Iterator[Any], *, plainly: bool) -> Iterator[Any]:
    """GDAL reads the next batch on another core while this one is converted."""

    def read() -> Any:
        way = gdal.config_option("OGR_GPKG_STREAM_BASE_IMPL", "YES" if plainly else "NO")  # for this thread only
        with gdal.ExceptionMgr(useExceptions=True), way:
            return next(batches, None)

    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(read)
        while (batch := coming.result()) is not None:
            coming = reader.submit(read)
            yield batch


def _open(source: Source) -> tuple[gdal.Dataset, ogr.Layer]:
    file = source.file
    if file is None or source.storage not in ("GPKG", "CSV", "ESRI Shapefile"):
        raise Unstreamable("it is no GeoPackage, CSV file or shapefile")
    if not (file.whole and source.as_stored):
        raise Unstreamable("it has a filter or unsaved edits")
    if source.chosen_ids is not None and len(source.chosen_ids) < _FEWEST_CHOSEN:
        raise Unstreamable("few of its rows are chosen")
    if int(gdal.VersionInfo()) < 3_08_00_00:
        raise Unstreamable("GDAL before 3.8 would move its times into another zone")
    dataset = gdal.OpenEx(file.gdal_path, gdal.OF_VECTOR, open_options=list(file.options))
    table = dataset and dataset.GetLayer(file.table)
    # A view's stream has no ids.
    if table is None or (source.storage == "GPKG" and not _is_table(dataset, table.GetName())):
        raise Unstreamable("it is a view")
    return dataset, table


def _is_table(dataset: gdal.Dataset, name: str) -> bool:
    return [name] in rows_of(dataset, "SELECT name FROM sqlite_master WHERE type = 'table'")


def _require_equal_fields(source: Source, table: ogr.Layer, fields: list[str]) -> None:
    """The stream finds fields by name, in any case. So every name must be QGIS's own, and unlike the others."""
    types = {field.GetName(): (field.GetType(), field.GetSubType()) for field in table.schema}
    reserved = _reserved_names(table)
    folded = {str(name).casefold() for name in (*types, *reserved)}
    if len(folded) < len(table.schema) + len(reserved) or not set(types) <= set(source.names):
        raise Unstreamable("some of its fields have the same name")
    types[table.GetFIDColumn()] = (ogr.OFTInteger64, ogr.OFSTNone)
    same_text = source.encoding == "UTF-8" and source.storage != "ESRI Shapefile"
    for name in fields:
        if (
            types.get(name) not in _EQUAL_TYPES
            or source.fields.fieldOrigin(source.fields.indexOf(name)) != Qgis.FieldOrigin.Provider
            or (types[name][0] == ogr.OFTString and not same_text)
        ):
            raise Unstreamable(
                f'its field "{name}" is joined or virtual, or has a type or encoding that GDAL reads its own way'
            )


def own_types(values: np.ndarray) -> np.ndarray | Coded:
    """A copy in our own types."""
    kind = values.dtype.kind
    if kind in "SO":
        text = Coded.of_array(values)
        if not text.values.tobytes().isascii():
            b"\n".join(text.values.tolist()).decode()  # QGIS mends bad bytes in its own way
        return text
    if kind == "M":
        times = np.ma.filled(values.astype("datetime64[s]"), np.datetime64("NaT", "s"))
        if (times.view(np.int64) == 0).any():  # the stream's reading of a date that it cannot parse
            raise Unstreamable("some of its dates cannot be parsed")
        return times
    if kind == "f" or np.ma.is_masked(values):
        return np.ma.filled(values.astype(float), np.nan)
    return np.array(values, np.int64)


def agrees_with_qgis(batch: Batch, source: Source, fields: list[str], geometry: bool, *, by_id: bool = False) -> bool:
    """Whether the first rows are QGIS's own. A selection or a database has no set order, so those go `by_id`."""
    first = batch.ids[:CHECKED_ROWS].tolist() if by_id else None
    shown = next(iterated(source, fields, geometry, CHECKED_ROWS, ids=first), None)
    if shown is None:
        return False
    head = slice(len(shown.ids))
    order = slice(None) if first is None else np.argsort(shown.ids)
    pairs = [(shown.ids[order], batch.ids[head])]
    pairs += [(wkb.points(shown.shapes)[order], wkb.points(batch.shapes[head]))] if geometry else []
    pairs += [(theirs[order], ours[head]) for theirs, ours in zip(shown.columns, batch.columns)]
    return all(np.array_equal(theirs, ours, equal_nan=ours.dtype.kind in "fM") for theirs, ours in pairs)
