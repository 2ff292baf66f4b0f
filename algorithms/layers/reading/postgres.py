"""A PostgreSQL table in batches, over QGIS's own connection. The server packs each column of a batch as one array."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from qgis.core import Qgis, QgsProviderConnectionException, QgsProviderRegistry

from ...core.errors import UserError
from ...core.records.values import Coded, taken
from ..sources import Source
from ..sql import quoted_name, select
from .batches import Batch
from .stream import CHECKED_ROWS, DIFFERS, Unstreamable, agrees_with_qgis

_BATCH_KEYS = 65_536
_WHOLE, _TEXT, _TIMES = ("int2", "int4", "int8"), ("text", "varchar"), ("date", "timestamp", "timestamptz")


def streamed_from_postgres(source: Source, fields: list[str], geometry: bool) -> Iterator[Batch]:
    """Its batches have the table's keys as their ids.

    Raises `Unstreamable`, unless the rows are as many as QGIS counts and the first are the same.
    """
    uri = source.in_database
    if uri is None or source.is_edited or source.chosen_ids is not None:
        raise Unstreamable("it has a selection or unsaved edits")
    if len(source.key_fields) != 1 or _type_of(source, source.key_fields[0]) not in _WHOLE:
        raise Unstreamable("its key is not one whole number")
    key, kinds = quoted_name(source.key_fields[0]), [_type_of(source, name) for name in fields]
    values = [key, *(_value(name, kind) for name, kind in zip(fields, kinds))]
    values += [f"encode(ST_AsBinary({quoted_name(uri.geometryColumn())}, 'NDR'), 'hex')"] if geometry else []
    table = f"{uri.table()} AS rows" if uri.table().startswith("(") else uri.quotedTablename()
    arrays = ", ".join(f"array_to_json(array_agg({value}))::text" for value in values)
    batch_number = f"{key} / {_BATCH_KEYS}"
    query = f"{select(arrays, table, uri.sql() and f'({uri.sql()})')} GROUP BY {batch_number} ORDER BY {batch_number}"
    try:
        connection = QgsProviderRegistry.instance().providerMetadata("postgres").createConnection(uri.uri(False), {})
        packed = connection.executeSql(query)
    except QgsProviderConnectionException:
        raise Unstreamable("its server refused to pack the columns") from None
    rows = 0
    for cells in packed:
        keys, *columns = map(json.loads, cells)
        batch = _batch(np.array(keys, np.int64), columns, kinds, geometry)
        if not rows and not _begins_as_in_qgis(batch, source, fields, geometry):
            raise Unstreamable(DIFFERS)
        rows += len(batch.ids)
        yield batch
    if rows != source.stated_rows:
        raise Unstreamable("QGIS shows only some of its table's rows, or counts them roughly")


def feature_ids(source: Source, keys: np.ndarray) -> np.ndarray:
    """A small key is its row's id, but QGIS numbers the rows of a bigint key as it meets them, which takes time."""
    key = source.key_fields[0]
    if _type_of(source, key) != "int8":
        return keys
    position = source.fields.indexOf(key)
    listed = f"{quoted_name(key)} IN ({', '.join(map(str, keys.tolist()))})" if len(keys) <= CHECKED_ROWS else ""
    id_of_key = {row[position]: row.id() for row in source.features([key], geometry=False, where=listed)}
    try:
        return np.array([id_of_key[each] for each in keys.tolist()], np.int64)
    except KeyError:
        raise UserError(f'Some rows of "{source.title}" were deleted during the run. Run it again.') from None


def _begins_as_in_qgis(batch: Batch, source: Source, fields: list[str], geometry: bool) -> bool:
    try:
        ids = feature_ids(source, batch.ids[:CHECKED_ROWS])
    except UserError:  # QGIS may show only one kind of shape
        return False
    order = np.argsort(ids)
    first = Batch(ids[order], [taken(column, order) for column in batch.columns], [])
    if geometry:
        first = replace(first, shapes=[batch.shapes[at] for at in order])
    return agrees_with_qgis(first, source, fields, geometry, by_id=True)


def _type_of(source: Source, name: str) -> str:
    position = source.fields.indexOf(name)
    is_stored = source.fields.fieldOrigin(position) == Qgis.FieldOrigin.Provider
    return source.fields.at(position).typeName() if is_stored else ""


def _value(name: str, kind: str) -> str:
    if kind in _TIMES:  # the clock time, as QGIS shows it
        return f"floor(date_part('epoch', {quoted_name(name)}::timestamp))::float8"
    if kind in (*_WHOLE, *_TEXT, "float8", "numeric"):
        return quoted_name(name)
    raise Unstreamable(f'its field "{name}" is joined or virtual, or has a type that only QGIS reads')


def _batch(ids: np.ndarray, arrays: list[list], kinds: list[str], geometry: bool) -> Batch:
    """In the order of the keys, whatever order the server found the rows in."""
    order = np.argsort(ids, kind="stable")
    shapes = [text and bytes.fromhex(text) for text in np.array(arrays[-1], object)[order]] if geometry else []
    columns = [_column(np.array(values, object)[order], kind) for values, kind in zip(arrays, kinds)]
    return Batch(ids[order], columns, shapes)


def _column(values: np.ndarray, kind: str) -> np.ndarray | Coded:
    if kind in _TEXT:
        return Coded.of(values.tolist())
    numbers = values.astype(float)  # NULL becomes NaN
    if kind in _TIMES:
        return np.where(np.isfinite(numbers), numbers, np.nan).astype("datetime64[s]")
    return values.astype(np.int64) if kind in _WHOLE and not np.isnan(numbers).any() else numbers
