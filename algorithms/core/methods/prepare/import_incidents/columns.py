"""The columns of exports: text stored as codes, or decimals that were read as such."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ....records.roles import SAMPLE_ROWS, Sample
from ....records.values import TEXT_BYTES, Coded, as_text, plain_key

Column: TypeAlias = Coded | np.ndarray

UNNAMED = "Unnamed: "  # and then its position
_WHOLE = rb"-?(?:0|[1-9]\d{0,14})"  # a code such as 0820 stays text, as does one too long for a number
_NOT_WHOLE = re.compile(rb"(?m)^(?!(?:%s)?$)" % _WHOLE)
_NOT_DECIMAL = re.compile(rb"(?m)^(?!(?:%s(?:\.\d+)?)?$)" % _WHOLE)
_SURE_DECIMAL = re.compile(rb"(?m)\.(?:\d\d?|\d{4,})$")  # 1.234 may be 1234


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of one file, sheet or layer."""

    name: str
    columns: Mapping[str, Column]
    points: np.ndarray | None = None  # of a layer's own shapes, as x and y

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), () if self.points is None else self.points))

    @cached_property
    def empty_rows(self) -> np.ndarray:
        """Spreadsheets pad a file with rows of nothing but separators."""
        empty = np.ones(len(self), bool) if self.points is None else np.isnan(self.points[:, 0])
        for column in self.columns.values():
            if empty.any():
                empty &= blanks(column)
        return empty

    @cached_property
    def sample(self) -> Sample:
        """Rows from all over the table."""
        rows = np.flatnonzero(~self.empty_rows)
        rows = rows[:: 1 + len(rows) // SAMPLE_ROWS]
        return {name: texts(column, rows) for name, column in self.columns.items()}


def column_key(name: str) -> str:
    """The form in which case, spaces, hyphens, underscores and dots do not count."""
    return re.sub(r"[\s_.-]+", "", plain_key(name))


def unique_names(header: Iterable[str]) -> list[str]:
    """A blank name is numbered by its position, and a repeated one by its turn."""
    names: list[str] = []
    for position, text in enumerate(header):
        stem = " ".join(text.split()) or f"{UNNAMED}{position}"
        name, turn = stem, 0
        while name in names:
            turn += 1
            name = f"{stem}.{turn}"
        names.append(name)
    return names


def coded(values: Iterable[str], codes: np.ndarray) -> Coded:
    """Text without the spaces around it. Unlike a layer's, it is never cut short, as it will be written again."""
    stripped = [text.strip().encode(errors="replace") for text in values] + [b""]
    width = max(map(len, stripped))
    # One runaway cell would widen every other in an array of fixed width.
    return Coded(np.array(stripped, object if width > TEXT_BYTES else f"S{max(width, 1)}"), codes.astype(np.int32))


def text_column(cells: Sequence[str]) -> Coded:
    """A column from each row's text."""
    position = {text: at for at, text in enumerate(dict.fromkeys(cells))}
    return coded(position, np.fromiter(map(position.__getitem__, cells), np.int32, len(cells)))


def as_coded(column: Column) -> Coded:
    """As the readers of dates and numbers take text."""
    if isinstance(column, Coded):
        return Coded(column.values.astype(f"S{TEXT_BYTES}"), column.codes) if column.values.dtype == object else column
    values, codes = np.unique(column, return_inverse=True)
    return coded(as_text(values), codes)


def texts(column: Column, rows: np.ndarray) -> list[str]:
    """The given rows as they were written."""
    if isinstance(column, Coded):
        return [value.decode(errors="replace") for value in column[rows].tolist()]
    return as_text(column[rows])


def blanks(column: Column) -> np.ndarray:
    """Which rows hold nothing."""
    return (column.values == b"")[column.codes] if isinstance(column, Coded) else np.isnan(column)


def joined(parts: Sequence[Column | int]) -> Column:
    """One part below another. A number stands for that many blank rows."""
    if len(parts) == 1 and not isinstance(parts[0], int):
        return parts[0]
    if not any(isinstance(part, Coded) for part in parts):
        return np.concatenate([np.full(part, np.nan) if isinstance(part, int) else part for part in parts])  # type: ignore[misc]
    pieces = [coded([], np.full(part, -1)) if isinstance(part, int) else part for part in parts]
    return Coded.joined([piece if isinstance(piece, Coded) else as_coded(piece) for piece in pieces])


def as_numbers(column: Coded) -> np.ndarray | None:
    """The column's `values` as numbers, with blanks masked, if all are plain ones."""
    if column.values.dtype == object or _NOT_DECIMAL.search(b"\n".join(column.values[:100].tolist())):
        return None
    lines, blank = b"\n".join(column.values.tolist()), column.values == b""
    if blank.all() or lines.count(b"\n") >= len(blank):  # a value of several lines is no number
        return None
    if not _NOT_WHOLE.search(lines):
        kind: type = np.int64
    elif not _NOT_DECIMAL.search(lines) and _SURE_DECIMAL.search(lines):
        kind = float
    else:
        return None
    numbers: np.ndarray = np.where(blank, b"0", column.values).astype(kind)
    if kind is np.int64 and np.abs(numbers).max() < 2**31:
        numbers = numbers.astype(np.int32)
    return np.ma.masked_array(numbers, blank)
