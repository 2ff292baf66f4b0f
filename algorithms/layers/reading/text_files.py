"""QGIS drops the rows below a quote that is never closed, and says nothing. Here that stops the run."""

import gzip
import io
from functools import partial
from typing import IO

from ...core.errors import UserError
from ...core.records.quotes import line_of_unclosed_quote
from ..sources import Source

_CHUNK_BYTES = 2**22


def require_closed_quotes(source: Source, rows: int) -> None:
    """The file is parsed again only if it has quotes, and more lines than its `rows` account for."""
    file = source.file
    if source.storage not in ("CSV", "delimitedtext") or file is None or file.path.suffix.lower() == ".zip":
        return

    def opened() -> IO[bytes]:
        return gzip.open(file.path) if file.path.suffix.lower() == ".gz" else file.path.open("rb")  # type: ignore[return-value]

    lines, has_quotes = 0, False
    with opened() as content:
        for chunk in iter(partial(content.read, _CHUNK_BYTES), b""):
            lines += chunk.count(b"\n")
            has_quotes = has_quotes or b'"' in chunk
            ends_with_break = chunk.endswith(b"\n")
    if not has_quotes or lines - ends_with_break == rows:
        return
    with opened() as content:
        text = io.TextIOWrapper(content, "latin-1", newline="")  # only separators and quotes matter
        header = text.readline()
        line = line_of_unclosed_quote(text, max(",;\t|", key=header.count), len(source.names))
    if line:
        raise UserError(
            f'The file of "{source.title}" has a quote in line {line + 1:,} that is not closed, which would swallow '
            "the rows below. Mend that line."
        )
