"""A quote that is never closed, which makes one value of all the lines below it."""

import csv
import re
from collections.abc import Iterable
from itertools import chain

_VALUE = re.compile(  # a date or a coordinate
    r"(?i)(\d+[-/.]\w+[-/.]\d+|\d{4}-\d\d|\d{8})([ t][\d:. apmz+-]+)?|-?\d+[.,]\d{4,}"
)


def has_swallowed_a_row(cell: str, separator: str, width: int) -> bool:
    """Between two stray quotes lie the end of one row and the start of another: a row's separators in all."""
    pieces = re.split(rf"[\r\n]+|{re.escape(separator)}", cell)
    is_long = len(cell.splitlines()) > 1 and cell.count(separator) >= width - 1
    return is_long and any(_VALUE.fullmatch(piece.strip()) for piece in pieces)


def line_of_unclosed_quote(lines: Iterable[str], separator: str, width: int) -> int:
    """The number of the first line whose quote swallows other rows, or 0. `width` is the number of columns."""
    # Blank lines of our own come out as an empty row, unless a quote is still open when the file ends.
    reader = csv.reader(chain(lines, ["\n", "\n"]), delimiter=separator, skipinitialspace=separator != "\t")
    start, unfinished = 1, 0
    try:
        for row in reader:
            if reader.line_num > start and any(has_swallowed_a_row(cell, separator, width) for cell in row):
                return start
            unfinished = start if row else 0
            start = reader.line_num + 1
    except csv.Error:  # the value has outgrown any real one
        return start
    return unfinished
