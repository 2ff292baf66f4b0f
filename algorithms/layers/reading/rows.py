"""Read exactly the rows and values that the user sees."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, Literal

import numpy as np
from qgis.core import QgsFeature

from ...core import limits
from ...core.errors import UserError
from ...core.records.values import Coded, as_text
from .. import wkb
from ..once import once
from ..rows import Fields, Rows
from ..run import Run
from ..sources import Source
from .batches import Batch, iterated
from .kept import keep, kept_rows
from .pieces import streamed_in_pieces
from .postgres import feature_ids, streamed_from_postgres
from .stream import Unstreamable, streamed
from .text_files import require_closed_quotes

Geometry = Literal["points", "shapes"] | None
_FINDS_BY_ID = ("GPKG", "ESRI Shapefile", "CSV", "postgres", "memory")
_FEW_SHARE = 0.1  # of the rows: fewer are found sooner by id than by reading all
_JOINED_ROWS = 1_300_000  # the system gets back the memory of large arrays, but not that of many small ones
_NOTICEABLE_ROWS = 10_000  # fewer are read in a moment either way
_GARBLED = "\N{REPLACEMENT CHARACTER}".encode()


def read_rows(
    run: Run,
    source: Source,
    fields: Iterable[str] = (),
    geometry: Geometry = None,
    *,
    most: int = 0,
    numeric: Sequence[str] = (),
) -> Rows:
    """Empty names among `fields` are passed over. More than `most` rows stop the run.

    Text in the `numeric` fields comes as floats if it is all plain numbers.
    """
    wanted, most = list(dict.fromkeys(filter(None, fields))), most or limits.INCIDENTS
    earlier = _read_so_far(run, source)
    for kind, rows in earlier:
        if geometry in (None, kind) and set(wanted) <= set(rows.columns):
            return rows
    if (found := kept_rows(source, wanted, geometry)) is None:
        found = _read_afresh(run, source, wanted, geometry, most, numeric)
    earlier.append((geometry, found))
    return found


@once
def _read_so_far(run: Run, source: Source) -> list[tuple[Geometry, Rows]]:
    return []


def _read_afresh(
    run: Run, source: Source, fields: list[str], geometry: Geometry, most: int, numeric: Sequence[str]
) -> Rows:
    """By the fastest way that gives what QGIS shows."""
    for stream in [streamed_from_postgres] if source.storage == "postgres" else [streamed_in_pieces, streamed]:
        try:
            batches = _with_floats(stream(source, fields, geometry is not None), [name in numeric for name in fields])
            rows = _gather(run, source, batches, fields, geometry, most)
        except Unstreamable as refusal:
            why = str(refusal)
            continue
        if stream is streamed_from_postgres:
            rows = replace(rows, ids_of_keys=partial(feature_ids, source))
        if stream is streamed:  # in pieces, each line has been held to be one row
            require_closed_quotes(source, len(rows))
        keep(source, geometry, rows)
        return rows
    rows = _gather(run, source, iterated(source, fields, geometry is not None), fields, geometry, most)
    if len(rows) >= _NOTICEABLE_ROWS:
        run.feedback.pushInfo(f'"{source.title}" was read row by row, which is slower, because {why}.')
    require_closed_quotes(source, len(rows))
    _require_all(source, len(rows))
    _warn_of_garbled_text(run, rows)
    return rows


def features_of(
    table: Rows, fields: Iterable[str] | None, *, geometry: bool, positions: np.ndarray | None = None
) -> Iterator[tuple[int, QgsFeature]]:
    """The features of the rows at `positions`, or of all, each with its place among those.

    A database need not give its rows in the same order twice, so they are found by id where they have one.
    """
    positions = np.arange(len(table)) if positions is None else positions
    if not len(positions):
        return
    wanted = {key: at for at, key in enumerate((table.ids[positions] if table.has_ids else positions).tolist())}
    if len(wanted) < len(positions):
        raise ValueError("A row can be carried over only once.")
    few = table.has_ids and table.source.storage in _FINDS_BY_ID and len(wanted) < _FEW_SHARE * len(table)
    features = table.source.features(fields, geometry=geometry, ids=list(wanted) if few else None)
    for index, feature in enumerate(features):
        if (at := wanted.pop(feature.id() if table.has_ids else index, None)) is not None:
            yield at, feature
            if not wanted:
                return
    if wanted:
        raise UserError(
            f'Some rows of "{table.title}" could not be read again. If it was edited during the run, run again. '
            "Otherwise mend the row that it fails at, which the log panel of QGIS names."
        )


@once
def empty_rows(run: Run, table: Rows) -> np.ndarray:
    """Spreadsheets pad a file with rows of nothing but separators."""
    empty = np.full(len(table), bool(table.columns) and not table.source.has_geometry)
    for name in table.columns:
        if empty.any():
            empty &= table.blanks(name)
    # The fields that were not read may hold something.
    rows = np.flatnonzero(empty)
    for at, feature in features_of(table, None, geometry=False, positions=rows):
        empty[rows[at]] = not any(value or value == 0 for value in map(_stripped, feature.attributes()))
    return empty


def _stripped(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def first_rows(run: Run, source: Source, fields: list[str], geometry: Geometry, size: int) -> Rows:
    batches = islice(iterated(source, fields, geometry is not None, size, ids=source.first_ids(size)), 1)
    return _gather(run, source, batches, fields, geometry, size)


def _with_floats(batches: Iterator[Batch], numeric: list[bool]) -> Iterator[Batch]:
    """Converted while the stream reads on, which takes no time of its own and half the memory."""
    for batch in batches:
        for at, column in enumerate(batch.columns):
            if numeric[at] and isinstance(column, Coded):
                with suppress(ValueError):
                    batch.columns[at] = np.where(column.blanks, b"nan", column.values).astype(float)[column.codes]
        yield batch


def _joined(pieces: Sequence[Any]) -> np.ndarray | Coded:
    if not any(isinstance(piece, Coded) for piece in pieces):
        return np.concatenate(pieces)
    return Coded.joined([piece if isinstance(piece, Coded) else Coded.of(as_text(piece)) for piece in pieces])


def _gather(
    run: Run, source: Source, batches: Iterator[Batch], fields: list[str], geometry: Geometry, most: int
) -> Rows:
    parts: list[list[Any]] = []
    size, joined_parts, joined_rows = 0, 0, 0
    for batch in batches:
        size += len(batch.ids)
        if size > most:
            raise UserError(
                f'The layer "{source.title}" in {source.label} has more rows than the limit of {most:,}. '
                "Select or filter a part of it."
            )
        places = {"points": wkb.points, "shapes": wkb.shapes}[geometry](batch.shapes) if geometry else np.zeros(0)
        keys = batch.ids.astype(np.int32) if np.abs(batch.ids).max(initial=0) < 2**31 else batch.ids
        parts.append([keys, places, *batch.columns])
        if size - joined_rows > _JOINED_ROWS:
            parts[joined_parts:] = [[*map(_joined, zip(*parts[joined_parts:]))]]
            joined_parts, joined_rows = len(parts), size
        run.reading(0.6 * size / (size + 200_000))
    if not parts:
        _require_all(source, 0)
        raise UserError(f'The layer "{source.title}" in {source.label} has no rows. Check its filter and selection.')
    pieces = list(zip(*parts))
    parts.clear()  # so that each column's pieces go as it is joined
    ids, geometries, *columns = (_joined(pieces.pop(0)) for _ in range(len(pieces)))
    return Rows(source.title, source, ids[:], Fields(dict(zip(fields, columns))), geometries[:], source.crs)


def _require_all(source: Source, size: int) -> None:
    """A provider that fails midway just stops giving rows. Its stated count may be an estimate, so we count again."""
    stated = source.stated_rows if source.chosen_ids is None else len(source.chosen_ids)
    if stated in (None, size):
        return
    if fault := source.database_fault():
        raise UserError(
            f'Only {size:,} rows of "{source.title}" could be read before its database failed ({fault}). Mend that '
            "row, and run again."
        )
    if (held := sum(1 for _ in source.features((), geometry=False))) > size:
        raise UserError(
            f'Only {size:,} of the {held:,} rows of "{source.title}" could be read: its file or database failed on the '
            "way. Mend the row that it stops at, which the log panel of QGIS names, and run again."
        )


def _warn_of_garbled_text(run: Run, rows: Rows) -> None:
    for name, column in rows.columns.stored.items():
        if isinstance(column, Coded) and _GARBLED in column.values.tobytes():
            run.note(
                f'Some text in "{name}" of "{rows.title}" is garbled, so different values may look alike. Set the '
                'layer\'s encoding, or read the file with "Import incidents" (importincidents) and its ENCODING.',
                warning=True,
            )
