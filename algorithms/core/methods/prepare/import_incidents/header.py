"""Which row of a sheet or a text file is its header, where titles stand above it."""

import re
from collections.abc import Sequence

HEAD_ROWS = 50  # no title is longer
_VALUE = re.compile(r"(?i)(?=.{5})[-+(]?\d[\d\s.,:/tz+-]*([ap]m)?\)?")  # a date, a time or a coordinate
_DATE = re.compile(r"(?i)\d{1,4}[-/.](\d\d?|[a-z]{3})[-/.]\d{2,4}|\d{4}-\d\d|(19|20)\d\d[01]\d[0-3]\d")
FEWEST_DATED_LINES = 3  # a read-me may give a date or two


def header_row(rows: Sequence[Sequence[str]]) -> int | None:
    """The header's position among the first rows: the fullest one above the values. None if there is no header."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:HEAD_ROWS]]
    wide = [at for at, cells in enumerate(filled) if 2 * cells > max(filled)]
    with_values = [at for at in wide if any(_VALUE.fullmatch(cell.strip()) for cell in rows[at])]
    if not with_values:
        return next((at for at in wide if filled[at] >= 0.75 * max(filled)), None)
    # A title may hold a date too, so up to two such rows may stand above the header.
    for values_begin in with_values[:3]:
        if above := [at for at in wide if at < values_begin and at not in with_values]:
            return max(above, key=lambda at: (filled[at], at))
    return None


def has_dated_lines(lines: Sequence[str]) -> bool:
    """Whether text that is no table may hold incidents all the same: it has several dates, or one with coordinates."""
    dated = [line for line in lines if _DATE.search(line)]
    return len(dated) >= FEWEST_DATED_LINES or any(len(re.findall(r"\d\.\d{4}", line)) > 1 for line in dated)


def separator_of(lines: Sequence[str]) -> str:
    """The mark that most lines have several of. A semicolon goes before the commas in its file's decimals."""
    written = [re.sub(r'"[^"]*"', "", line) for line in lines[:HEAD_ROWS] if line.strip()]

    def evenness(mark: str) -> tuple[int, int]:
        counts = [line.count(mark) for line in written if mark in line]
        usual = max(counts, key=counts.count, default=0)
        return counts.count(usual) + len(counts), usual

    return max("\t;|,", key=evenness) if any(mark in line for line in written for mark in "\t;|,") else ","
