"""A file of separated text, as a table."""

import codecs
import csv
import io
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

import pandas as pd

from ....core import limits
from ....core.errors import UserError
from ....core.methods.prepare.import_incidents.columns import Column, Table, blanks, coded, joined, unique_names
from ....core.methods.prepare.import_incidents.header import has_dated_lines, header_row, separator_of
from ....core.progress import Progress, check_cancel
from ....core.records.quotes import has_swallowed_a_row
from ....core.records.values import Coded
from .files import File

_HEAD_LINES, _CHUNK_ROWS = 1000, 100_000
_EXACT_LENGTH = 16  # pandas' quick way reads a longer decimal with its last digit wrong
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,8})\.\d+")


@dataclass(frozen=True, kw_only=True)
class _Head:
    """What the first lines show."""

    separator: str
    titles: list[list[str]]  # the rows above the header
    names: list[str]
    lines: int  # up to and with the header
    rows: list[list[str]]  # the first below it

    @property
    def width(self) -> int:
        """With a column to spare, which takes the last value of any row that is too long."""
        return max(map(len, [self.names, *self.rows])) + 1


def codec_of(encoding: str) -> str:
    try:
        codec = codecs.lookup(encoding or "utf-8").name
    except LookupError:
        raise UserError(f'The encoding (ENCODING) "{encoding}" is not known. Give one such as windows-1252.') from None
    # Excel's Shift JIS has letters that the standard lacks.
    return {"utf-8": "utf-8-sig", "shift_jis": "cp932"}.get(codec, codec)


@contextmanager
def opened_text(file: File, encoding: str) -> Iterator[IO[str]]:
    try:
        with file.unpacked() as raw:
            yield io.TextIOWrapper(raw, codec_of(encoding), newline="")
    except UnicodeError:
        raise UserError(
            f'"{file.name}" is not in the encoding {encoding or "UTF-8"}. Give its own as ENCODING, such as '
            "windows-1252, shift_jis or utf-16."
        ) from None


def is_prose(file: File) -> bool:
    """Whether a text is plainly no table of incidents, as a read-me is. Its encoding does not matter."""
    with file.unpacked() as raw:
        lines = raw.read(100_000).replace(b"\0", b"").decode("latin-1").splitlines()
    counts = [line.count(separator_of(lines)) for line in lines[:50] if line.strip()]
    is_a_table = len(counts) > 1 and len(set(counts)) == 1 and counts[0] > 1
    is_named_so = re.search(r"(?i)read.?me|licen[cs]e|terms|copying|changelog", file.name.rpartition("/")[2])
    return not is_a_table and (bool(is_named_so) or not has_dated_lines(lines))


def read_text(file: File, encoding: str, progress: Progress) -> tuple[Table, list[list[str]]]:
    """The table, and the rows of titles above it. A line that does not fit the header stops the run."""
    with opened_text(file, encoding) as text:
        head = _head(file, list(islice(text, _HEAD_LINES)))
    if head is None:
        return Table(file.name, {}), []
    try:
        with opened_text(file, encoding) as text:
            columns = _columns(text, head, progress)
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        _stop_at_bad_line(file, encoding, head)
        raise file.unreadable(f"cannot be read as a table ({str(error).strip()})", "Mend it") from None
    own, spare = columns[: len(head.names)], columns[len(head.names) :]
    if not all(blanks(column).all() for column in spare) or any(_may_hold_rows(column, head) for column in own):
        _stop_at_bad_line(file, encoding, head)
    if blanks(own[-1])[-1:].any():
        _stop_if_cut_off(file, encoding, head)
    named = zip(unique_names(head.names), head.names, own)
    return Table(
        file.name, {name: c for name, written, c in named if written.strip() or not blanks(c).all()}
    ), head.titles


def _rows(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")


def _head(file: File, lines: list[str]) -> _Head | None:
    separator = separator_of(lines)
    reader = _rows(lines, separator)
    rows, ends = [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        raise _unclosed_quote(file, ends[-1] + 1 if ends else 1) from None
    if not any(cell.strip() for row in rows for cell in row):
        return None
    if (header := header_row(rows)) is None:
        raise file.unreadable("has no header", "Put the columns' names in its first line")
    return _Head(
        separator=separator, titles=rows[:header], names=rows[header], lines=ends[header], rows=rows[header + 1 :]
    )


def _columns(text: IO[str], head: _Head, progress: Progress) -> list[Column]:
    """Read in chunks, so that no more than one chunk's text is ever held as Python's strings."""
    for _ in range(head.lines):
        text.readline()
    samples = [[row[at] for row in head.rows if at < len(row)] for at in range(head.width)]
    decimals = [at for at, sample in enumerate(samples) if _are_fine_decimals(sample)]
    has_long_decimals = any(len(text) > _EXACT_LENGTH for at in decimals for text in samples[at])
    kinds = {
        at: "category" if 2 * len(set(sample)) <= len(sample) else object
        for at, sample in enumerate(samples)
        if at not in decimals
    }
    parts: list[list[Column]] = [[] for _ in samples]
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        chunks = pd.read_csv(
            text,
            sep=head.separator,
            header=None,
            names=range(head.width),
            index_col=False,
            dtype=kinds,
            keep_default_na=False,
            na_values={at: [""] for at in decimals},
            float_precision="round_trip" if has_long_decimals else None,
            skipinitialspace=head.separator != "\t",
            low_memory=False,
            chunksize=_CHUNK_ROWS,
            nrows=limits.INCIDENTS + 1,
        )
        for chunk in chunks:
            check_cancel(progress)
            for at, part in enumerate(parts):
                part.append(_column(chunk[at]))
    return [joined(parts.pop(0) or [0]) for _ in samples]


def _are_fine_decimals(sample: Sequence[str]) -> bool:
    """Such as coordinates. They are read as numbers at once, which is several times faster."""
    written = [text for text in sample if text]
    return all(map(_DECIMAL.fullmatch, written)) and any(len(text.partition(".")[2]) > 3 for text in written)


def _column(cells: pd.Series) -> Column:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return coded(cells.cat.categories.tolist(), cells.cat.codes.to_numpy())
    if cells.dtype.kind in "fi":
        return cells.to_numpy(float, copy=True)
    codes, values = pd.factorize(cells.to_numpy())
    return coded(map(str, values.tolist()), codes)


def _may_hold_rows(column: Column, head: _Head) -> bool:
    """Whether a value looks as if it had swallowed rows."""
    if not isinstance(column, Coded):
        return False
    whole = b"".join(column.values.tolist()) if column.values.dtype == object else column.values.tobytes()
    if b"\n" not in whole and b"\r" not in whole:
        return False
    marks, mark = len(head.names) - 1, head.separator.encode()
    return any(_has_swallowed_a_row(v.decode(), head) for v in column.values.tolist() if v.count(mark) >= marks)


def _stop_at_bad_line(file: File, encoding: str, head: _Head) -> None:
    """Go through the file slowly, and name the first line that does not fit the header, if there is one."""
    width, start, unfinished = len(head.names), head.lines + 1, 0
    with opened_text(file, encoding) as text:
        # Blank lines of our own come out as an empty row, unless a quote is still open when the file ends.
        reader = _rows(chain(islice(text, head.lines, None), ["\n", "\n"]), head.separator)
        try:
            for row in reader:
                end = head.lines + reader.line_num
                if end > start and any(_has_swallowed_a_row(cell, head) for cell in row):
                    raise _unclosed_quote(file, start)
                if len(row) > head.width or any(cell.strip() for cell in row[width:]):
                    cause = f"has {len(row)} values in line {start:,}, where its header has {width}"
                    raise file.unreadable(
                        cause, f"Mend that line, with quotes round any text that holds {head.separator!r}"
                    )
                unfinished = start if row else 0
                start = end + 1
        except csv.Error:
            raise _unclosed_quote(file, start) from None
    if unfinished:
        raise _unclosed_quote(file, unfinished)


def _has_swallowed_a_row(cell: str, head: _Head) -> bool:
    return has_swallowed_a_row(cell, head.separator, len(head.names))


def _unclosed_quote(file: File, line: int) -> UserError:
    return file.unreadable(
        f"has a quote in line {line:,} that is not closed, which would swallow the rows below", "Mend that line"
    )


def _stop_if_cut_off(file: File, encoding: str, head: _Head) -> None:
    """A download that stopped early ends in the middle of a line."""
    if any(0 < len(row) < len(head.names) for row in head.rows[:-1]):  # this file leaves off the blanks at the end
        return
    with opened_text(file, encoding) as text:
        number, line = deque(enumerate(text, 1), maxlen=1)[0]
    values = line.count(head.separator) + 1
    if not line.endswith(("\n", "\r", '"')) and values < len(head.names) and re.search(r"\d{4}", line):
        raise file.unreadable(f"is cut off in line {number:,}, which has {values} of its {len(head.names)} values")
