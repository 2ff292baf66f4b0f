"""A large CSV, streamed on two cores: GDAL reads it in pieces, each under a copy of the header."""

import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

import numpy as np
from osgeo import gdal

from ..sources import Source
from .batches import Batch
from .stream import Unstreamable, agrees_with_qgis, open_table, own_types

_PIECE_BYTES, _FEWEST_PIECES, _THREADS = 2**22, 4, 2
_Piece = tuple[bytes, bytes]  # whole lines, in two parts, as joining them would copy all


def streamed_in_pieces(source: Source, fields: list[str], geometry: bool) -> Iterator[Batch]:
    """Raises `Unstreamable`, perhaps after some batches, unless each line is one row."""
    file = source.file
    if geometry or source.storage != "CSV" or file is None or file.gdal_path != str(file.path):
        raise Unstreamable
    if source.chosen_ids is not None or file.path.stat().st_size < _FEWEST_PIECES * _PIECE_BYTES:
        raise Unstreamable
    _dataset, table = open_table(source, fields, geometry)
    schema, done = [(field.GetName(), field.GetType(), field.IsIgnored()) for field in table.schema], 0
    with file.path.open("rb") as lines, ThreadPoolExecutor(_THREADS) as pool:
        header, pieces = lines.readline(_PIECE_BYTES), _pieces(lines)
        coming: deque[Future[list[np.ndarray]]] = deque()
        while True:
            while len(coming) <= _THREADS and (piece := next(pieces, None)):
                coming.append(pool.submit(_read, header, piece, schema, fields, list(file.options)))
            if not coming:
                return
            ids, *columns = coming.popleft().result()
            try:
                batch = Batch(ids + done, [*map(own_types, columns)], [])
            except UnicodeError:
                raise Unstreamable from None
            if not done and not agrees_with_qgis(batch, source, fields, geometry):
                raise Unstreamable
            done += len(batch.ids)
            yield batch


def _pieces(lines: BinaryIO) -> Iterator[_Piece]:
    while bulk := lines.read(_PIECE_BYTES):
        rest_of_line = lines.readline().rstrip(b"\r\n")
        yield bulk if rest_of_line else bulk.rstrip(b"\r\n"), rest_of_line + b"\n"


def _read(header: bytes, piece: _Piece, schema: list[tuple], fields: list[str], options: list[str]) -> list[np.ndarray]:
    path = f"/vsimem/{uuid.uuid4().hex}.csv"
    # Several times as fast as `count`.
    rows = sum(int(np.count_nonzero(np.frombuffer(part, np.uint8) == ord("\n"))) for part in piece)
    # The header comes again as a last row. A quote that is still open at the cut swallows it, and the count shows that.
    gdal.FileFromMemBuffer(path, b"".join([header, *piece, header]))
    try:
        with gdal.ExceptionMgr(useExceptions=True), gdal.quiet_errors():
            dataset = gdal.OpenEx(path, gdal.OF_VECTOR, ["CSV"], options)
            table = dataset.GetLayer(0)
            table.SetIgnoredFields([name for name, _, ignored in schema if ignored])
            if [(field.GetName(), field.GetType(), field.IsIgnored()) for field in table.schema] != schema:
                raise Unstreamable
            for arrays in table.GetArrowStreamAsNumPy([f"MAX_FEATURES_IN_BATCH={rows + 2}"]):
                if len(arrays["OGC_FID"]) == rows + 1:
                    return [arrays[name][:-1].copy() for name in ("OGC_FID", *fields)]
            raise Unstreamable
    except (RuntimeError, UnicodeError, SystemError):
        raise Unstreamable from None
    finally:
        gdal.Unlink(path)
