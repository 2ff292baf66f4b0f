"""Millions of points into a new table of a GeoPackage, many times faster than feature by feature.

GDAL makes the empty table and its spatial index, and SQLite fills both.
"""

import sqlite3
import struct
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, ogr, osr

from ...core.errors import known
from ...core.progress import Progress
from ...core.space.packed_tree import packed_levels
from ..results import Layer
from ..sql import delete, insert, quoted_name, select
from .files import create_package, has_content

_BATCH_ROWS = 20_000
_MOST_VALUES = 999  # that one statement takes in any SQLite
# A GeoPackage's header with no envelope, and then the point as well-known binary.
_BLOB = np.dtype([("magic", "S4"), ("srs", "<i4"), ("header", "S5"), ("xy", "<f8", 2)])
# A node of SQLite's R-tree: the tree's depth (in the root only) and the number of cells, and then the cells.
_NODE_HEADER, _CELL, _ROOT = struct.Struct(">HH"), np.dtype([("id", ">i8"), ("box", ">f4", 4)]), 1


def write_points(layer: Layer, path: Path, table: str, progress: Progress) -> int:
    """Of a layer with `points` and a `crs`. Returns the number of rows."""
    _create_table(layer, path, table)
    try:
        with closing(sqlite3.connect(path)) as package:
            package.execute("PRAGMA journal_mode = OFF")  # the file is a draft, and is thrown away if this fails
            _fill(package, layer, table, progress)
            _fill_index(package, f"rtree_{table}_geom", known(layer.points))
            package.commit()
    except sqlite3.Error as error:
        raise OSError(str(error)) from None
    return len(known(layer.points))


def _create_table(layer: Layer, path: Path, table: str) -> None:
    dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE) if has_content(path) else create_package(path)
    crs, reference = known(layer.crs), osr.SpatialReference()
    reference.SetFromUserInput(crs.authid() if crs.authid().startswith(("EPSG:", "ESRI:")) else crs.toWkt())
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    created = dataset.CreateLayer(table, reference, ogr.wkbPoint)
    for name, (alias, values) in layer.columns.items():
        field = ogr.FieldDefn(name, _field_type(np.asanyarray(values[:1]).dtype))
        field.SetAlternativeName(alias)
        created.CreateField(field)
    created.SetMetadata(dict(layer.metadata))
    created.SyncToDisk()
    dataset.FlushCache()


def _field_type(kind: np.dtype) -> int:
    if kind.kind == "M":
        return ogr.OFTDate if kind == "datetime64[D]" else ogr.OFTDateTime
    if kind.kind == "i":
        return ogr.OFTInteger64 if kind.itemsize > 4 else ogr.OFTInteger
    return ogr.OFTReal if kind.kind == "f" else ogr.OFTString


def _fill(package: sqlite3.Connection, layer: Layer, table: str, progress: Progress) -> None:
    xy = known(layer.points)
    (srs,) = package.execute("SELECT srs_id FROM gpkg_contents WHERE table_name = ?", [table]).fetchone()
    # GDAL's triggers would count and index the rows one by one.
    listing = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
    triggers = package.execute(listing, [table]).fetchall()
    for name, _ in triggers:
        package.execute(f"DROP TRIGGER {quoted_name(name)}")
    for start in range(0, len(xy), _BATCH_ROWS):
        rows = slice(start, start + _BATCH_ROWS)
        cells = [_cells(np.asanyarray(values[rows])) for _, values in layer.columns.values()]
        _insert(package, table, ["geom", *layer.columns], [_blobs(xy[rows], srs), *cells])
        progress(start / len(xy))
    for _, statement in triggers:
        package.execute(statement)
    package.execute("UPDATE gpkg_ogr_contents SET feature_count = ? WHERE table_name = ?", [len(xy), table])
    if not np.isnan(xy[:, 0]).all():
        extent = [float(edge(values)) for edge in (np.nanmin, np.nanmax) for values in xy.T]
        update = "UPDATE gpkg_contents SET min_x = ?, min_y = ?, max_x = ?, max_y = ? WHERE table_name = ?"
        package.execute(update, [*extent, table])


def _fill_index(package: sqlite3.Connection, tree: str, xy: np.ndarray) -> None:
    """Write the nodes of SQLite's R-tree themselves, as GDAL does too. GDAL's way of building it is far slower."""
    located = ~np.isnan(xy[:, 0])
    if not located.any():
        return
    nodes = f"{tree}_node"
    (node_bytes,) = package.execute(select("length(data)", quoted_name(nodes))).fetchone()
    node_size = (node_bytes - _NODE_HEADER.size) // _CELL.itemsize
    package.execute(delete(nodes))
    add_node = insert(nodes, ["nodeno", "data"])
    ids, next_number = np.flatnonzero(located) + 1, _ROOT + 1
    for depth, level in enumerate(packed_levels(xy.astype(np.float32)[located], node_size)):
        is_root = len(ids) <= node_size
        numbers = np.array([_ROOT]) if is_root else next_number + np.arange(-(-len(ids) // node_size))
        holder = np.empty(len(ids), np.int32)
        for number, start in zip(numbers.tolist(), range(0, len(ids), node_size)):
            entries = level.order[start : start + node_size]
            holder[entries] = number
            cells = np.empty(len(entries), _CELL)
            cells["id"], cells["box"] = ids[entries], level.boxes[entries]
            node = _NODE_HEADER.pack(depth if is_root else 0, len(cells)) + cells.tobytes()
            package.execute(add_node, [number, node.ljust(node_bytes, b"\0")])
        links, names = (f"{tree}_parent", ["nodeno", "parentnode"]) if depth else (f"{tree}_rowid", ["rowid", "nodeno"])
        for start in range(0, len(ids), _BATCH_ROWS):
            some = slice(start, start + _BATCH_ROWS)
            _insert(package, links, names, [ids[some].tolist(), holder[some].tolist()])
        ids, next_number = numbers, next_number + len(numbers)


def _insert(package: sqlite3.Connection, table: str, names: list[str], columns: list[list[Any]]) -> None:
    """Many rows to a statement, which halves the time."""
    width = len(names)
    values: list[Any] = [None] * (width * len(columns[0]))
    for at, column in enumerate(columns):
        values[at::width] = column
    step = width * max(_MOST_VALUES // width, 1)
    statements = {size: insert(table, names, rows=size // width) for size in (step, len(values) % step)}
    for start in range(0, len(values), step):
        some = values[start : start + step]
        package.execute(statements[len(some)], some)


def _blobs(xy: np.ndarray, srs: int) -> list[bytes | None]:
    records = np.empty(len(xy), _BLOB)
    records["magic"], records["srs"], records["header"], records["xy"] = b"GP\0\1", srs, b"\1\1\0\0\0", xy
    blobs = records.view(f"V{_BLOB.itemsize}").astype(object)
    blobs[np.isnan(xy[:, 0])] = None
    return blobs.tolist()


def _cells(values: np.ndarray) -> list[Any]:
    """SQLite stores NaN as NULL."""
    if values.dtype.kind == "f":
        return np.ma.filled(values, np.nan).tolist()
    if values.dtype.kind != "M":
        return values.tolist()
    texts = np.datetime_as_string(values).astype(object)
    texts[np.isnat(values)] = None
    return texts.tolist()
