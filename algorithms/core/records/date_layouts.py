"""Split written dates into their parts.

A value's layout is its text in lower case with every digit made 0, such as `00 mar 0000 00:00`. A million dates have
only a few layouts. Each is matched once against the patterns below, where 0 therefore stands for any digit, and its
rows are then read straight from a matrix of characters.
"""

import re
import unicodedata
from dataclasses import dataclass, fields

import numpy as np

from ..groups import rows_by_group
from ..time.periods import MONTHS, UNITS
from ..two_cores import mapped
from .values import as_text, distinct

_BEFORE_TIME = r"(?:t|,? +|_|:)"
_CLOCK = r"(?P<hour>00?)[:.h]?(?P<minute>00)?(?:[:.]?(?P<second>00)(?:[.,]0+)?)?"
_AM_OR_PM = r"(?:(?P<half>[ap])\.? ?m\.?)?"
_ZONE_NAME = r"(?:(?P<utc>z|utc|gmt)|[a-z]{2,3}t)?"  # one such as CST is passed over, and its time kept as written
_OFFSET = r"(?:(?P<sign>[+-])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?)?"
_TIME = rf"(?:{_BEFORE_TIME}{_CLOCK} *{_AM_OR_PM} *{_ZONE_NAME} *{_OFFSET})?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>00?)(?:st|nd|rd|th)?"
_MARK = r"(?:[-/ ]|\. ?)"
_PATTERNS = {
    "day": (
        rf"(?P<year>0000)[-/. ](?P<month>00?)[-/. ]{_DAY}{_TIME}",  # 2014-03-15
        rf"(?P<year>0000)(?P<month>00)(?P<day>00){_TIME}",  # 20140315
        r"(?P<year>0000)(?P<month>00)(?P<day>00)(?P<hour>00)(?P<minute>00)(?P<second>00)?",  # 201403151430
        rf"(?P<first>00?){_MARK}(?P<middle>00?){_MARK}(?P<year>0000|00)\.?{_TIME}",  # 15/03/2014 or 3/15/14
        rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?(?P<year>0000|00){_TIME}",  # 15 Mar 2014
        rf"{_NAME}[-/ ]+{_DAY},?[-/ ](?P<year>0000){_TIME}",  # March 15, 2014
        rf"(?P<year>0000)[-/ ]{_NAME}[-/ ]{_DAY}{_TIME}",  # 2014-Mar-15
    ),
    "month": (
        r"(?P<year>0000)[-/m](?P<month>00?)",  # 2014-03 or 2014M3
        r"(?P<year>0000)\.?(?P<month>00)",  # 201403
        r"(?P<month>00?)[-/.](?P<year>0000)",  # 03/2014
        rf"{_NAME},?[-/ ]?(?P<year>0000)",  # March 2014
        rf"(?P<year>0000)[-/ ]?{_NAME}",  # 2014 Mar
    ),
    "quarter": (r"(?P<year>0000)[-/ ]?q(?P<quarter>0)", r"q(?P<quarter>0)[-/ ](?P<year>0000)"),
    "year": (r"(?P<year>0000)(?:\.0)?",),
}
_LAYOUTS = [
    (re.compile(f" *{_WEEKDAY}{pattern} *"), UNITS.index(precision))
    for precision, patterns in _PATTERNS.items()
    for pattern in patterns
]
# By the first three letters, the first four (Sept) and the whole name.
_MONTH_NUMBERS = {name.lower()[:size]: number for number, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}
# What each of the 256 bytes becomes in a layout.
_LAYOUT_CHARACTER = np.frombuffer(re.sub(rb"\d", b"0", bytes(range(256)).lower().replace(b"\t", b" ")), np.uint8)
_WIDEST = 48  # characters that are looked at, which is room for a date with a weekday, a time and a zone
CHUNK_ROWS = 131_072  # so that the work stays in the processor's cache


@dataclass(frozen=True)
class DateParts:
    """Each row's parts. In an `unordered` row, `day`, `month` and `year` are its three numbers as written."""

    year: np.ndarray
    month: np.ndarray
    day: np.ndarray
    seconds: np.ndarray
    precision: np.ndarray  # a position in UNITS, or -1 where nothing was read
    unordered: np.ndarray
    offset: np.ndarray  # seconds east of UTC; NaN where no zone is given

    def take(self, rows: slice) -> "DateParts":
        """Some of them."""
        return DateParts(**{part.name: getattr(self, part.name)[rows] for part in fields(self)})


def chunks_of(size: int) -> list[slice]:
    """Runs of rows that fit in the processor's cache. There is always one."""
    return [slice(start, start + CHUNK_ROWS) for start in range(0, max(size, 1), CHUNK_ROWS)]


def split_dates(column: np.ndarray) -> DateParts:
    """The parts of each value in a column of UTF-8 bytes. Whether such a day exists is not checked."""
    chunks = mapped(lambda rows: _split(column[rows]), chunks_of(len(column)))
    joined = {part.name: np.concatenate([getattr(chunk, part.name) for chunk in chunks]) for part in fields(DateParts)}
    parts = DateParts(**joined)
    _join_financial_years(parts)
    return parts


def _unread(rows: int) -> DateParts:
    return DateParts(
        year=np.ones(rows, np.int16),
        month=np.ones(rows, np.int16),
        day=np.ones(rows, np.int16),
        seconds=np.ones(rows, np.int32),
        precision=np.full(rows, -1, np.int8),
        unordered=np.zeros(rows, bool),
        offset=np.full(rows, np.nan, np.float32),
    )


def _split(column: np.ndarray) -> DateParts:
    if not column.tobytes().isascii():  # such as no-break spaces and full-width digits
        values, codes = distinct(column)
        column = np.array([unicodedata.normalize("NFKC", text).encode() for text in as_text(values)], "S")[codes]
    width = min(column.dtype.itemsize, _WIDEST)
    characters = column.astype(f"S{width}", order="C").view(np.uint8).reshape(len(column), width)
    layouts, layout_of_row = distinct(_LAYOUT_CHARACTER[characters].view(f"S{width}").ravel())
    parts = _unread(len(column))
    for layout, rows in zip(layouts.tolist(), rows_by_group(layout_of_row)):
        for pattern, precision in _LAYOUTS:
            if match := pattern.fullmatch(layout.decode("latin-1")):
                _read_layout(parts, rows, characters[rows], match, precision)
                break
    return parts


def _join_financial_years(parts: DateParts) -> None:
    """`2008/09` is September, unless every such value names two years in a row."""
    rows = parts.precision == UNITS.index("month")
    years = parts.year[rows]
    if len(np.unique(years)) > 1 and ((years + 1) % 100 == parts.month[rows]).all():
        parts.month[rows] = 1
        parts.precision[rows] = UNITS.index("year")


def _read_layout(
    parts: DateParts, rows: np.ndarray, characters: np.ndarray, match: re.Match[str], precision: int
) -> None:
    """Fill in the parts of the rows that share a layout. `match` says which of their characters hold each part."""
    found = {name: text for name, text in match.groupdict().items() if text}

    def number(name: str, otherwise: int = 0) -> np.ndarray:
        if name not in found:
            return np.full(len(rows), otherwise, np.int32)
        value = np.zeros(len(rows), np.int32)
        for position in range(*match.span(name)):
            value = 10 * value + (characters[:, position] - ord("0"))
        return value

    unordered = "first" in found
    parts.unordered[rows] = unordered
    parts.year[rows] = number("year")
    parts.day[rows] = number("first" if unordered else "day", otherwise=1)
    if "name" in found:
        parts.month[rows] = _MONTH_NUMBERS.get(found["name"], 0)
    elif "quarter" in found:
        parts.month[rows] = 3 * number("quarter") - 2
    else:
        parts.month[rows] = number("middle" if unordered else "month", otherwise=1)

    hour, minute, second = number("hour"), number("minute"), number("second")
    possible = (60 * hour + minute <= 24 * 60) & (minute < 60) & (second <= 60)  # 24:00 and leap seconds occur
    if len(found["year"]) == 4:
        possible &= parts.year[rows] >= 100  # or 0001 would later pass for the two-digit year 01
    parts.precision[rows] = np.where(possible, precision, -1)

    if "half" in found:
        afternoon = 12 if found["half"] == "p" else 0
        hour = np.where(hour > 12, hour, hour % 12 + afternoon)
    parts.seconds[rows] = 3600 * hour + 60 * minute + second
    if "sign" in found or "utc" in found:
        sign = -1 if found.get("sign") == "-" else 1
        parts.offset[rows] = sign * (3600 * number("zone_hour") + 60 * number("zone_minute"))
