"""Split written dates into their parts.

Values that differ only in their digits share a layout. Each layout is matched once, and its rows are
then read straight from a matrix of characters.
"""

import re
import unicodedata
from dataclasses import dataclass, fields

import numpy as np

from ..time.periods import MONTHS, UNITS
from .values import as_text, distinct

_TIME = (
    r"(?:(?:t|,? +|_|:)(?P<hour>00?)[:.h]?(?P<minute>00)?(?:[:.]?(?P<second>00)(?:[.,]0+)?)?"
    r" *(?:(?P<half>[ap])\.? ?m\.?)? *"
    r"(?:(?P<utc>z|utc|gmt)|[a-z]{2,3}t)? *(?:(?P<sign>[+-])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>00?)(?:st|nd|rd|th)?"
_LAYOUTS = [
    (re.compile(f" *{_WEEKDAY}{pattern} *"), UNITS.index(precision))
    for pattern, precision in (
        (rf"(?P<year>0000)[-/. ](?P<month>00?)[-/. ]{_DAY}{_TIME}", "day"),
        (rf"(?P<year>0000)(?P<month>00)(?P<day>00){_TIME}", "day"),
        (r"(?P<year>0000)(?P<month>00)(?P<day>00)(?P<hour>00)(?P<minute>00)(?P<second>00)?", "day"),
        (rf"(?P<first>00?)(?:[-/ ]|\. ?)(?P<middle>00?)(?:[-/ ]|\. ?)(?P<year>0000|00)\.?{_TIME}", "day"),
        (rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?(?P<year>0000|00){_TIME}", "day"),
        (rf"{_NAME}[-/ ]+{_DAY},?[-/ ](?P<year>0000){_TIME}", "day"),
        (rf"(?P<year>0000)[-/ ]{_NAME}[-/ ]{_DAY}{_TIME}", "day"),
        (r"(?P<year>0000)[-/m](?P<month>00?)", "month"),
        (r"(?P<year>0000)\.?(?P<month>00)", "month"),
        (r"(?P<month>00?)[-/.](?P<year>0000)", "month"),
        (rf"{_NAME},?[-/ ]?(?P<year>0000)", "month"),
        (rf"(?P<year>0000)[-/ ]?{_NAME}", "month"),
        (r"(?P<year>0000)[-/ ]?q(?P<quarter>0)", "quarter"),
        (r"q(?P<quarter>0)[-/ ](?P<year>0000)", "quarter"),
        (r"(?P<year>0000)(?:\.0)?", "year"),
    )
]
_MONTH_NUMBERS = {name.lower()[:size]: number for number, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}
_LAYOUT_CHARACTER = np.frombuffer(re.sub(rb"\d", b"0", bytes(range(256)).lower().replace(b"\t", b" ")), np.uint8)
_WIDEST = 48
CHUNK_ROWS = 131_072  # so that the work stays in the processor's cache


@dataclass(frozen=True)
class DateParts:
    """In an `unordered` row, `day`, `month` and `year` are the three numbers as they were written."""

    year: np.ndarray
    month: np.ndarray
    day: np.ndarray
    seconds: np.ndarray
    precision: np.ndarray  # a position in UNITS, or -1 where nothing was read
    unordered: np.ndarray
    offset: np.ndarray  # seconds east of UTC; NaN where no zone is given


def split_dates(column: np.ndarray) -> DateParts:
    chunks = [_split(column[start : start + CHUNK_ROWS]) for start in range(0, max(len(column), 1), CHUNK_ROWS)]
    parts = DateParts(*(np.concatenate([getattr(chunk, part.name) for chunk in chunks]) for part in fields(DateParts)))
    _join_financial_years(parts)
    return parts


def _split(column: np.ndarray) -> DateParts:
    if not column.tobytes().isascii():  # such as no-break spaces and full-width digits
        values, codes = distinct(column)
        column = np.array([unicodedata.normalize("NFKC", text).encode() for text in as_text(values)], "S")[codes]
    size, width = len(column), min(column.dtype.itemsize, _WIDEST)
    characters = column.astype(f"S{width}", order="C").view(np.uint8).reshape(size, width)
    layouts, codes = distinct(_LAYOUT_CHARACTER[characters].view(f"S{width}").ravel())
    year, month, day, seconds = (np.ones(size, kind) for kind in (np.int16, np.int16, np.int16, np.int32))
    parts = DateParts(
        year, month, day, seconds, np.full(size, -1, np.int8), np.zeros(size, bool), np.full(size, np.nan, np.float32)
    )
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    for layout, rows in zip(layouts.tolist(), groups):
        for pattern, precision in _LAYOUTS:
            if match := pattern.fullmatch(layout.decode("latin-1")):
                _read_layout(parts, rows, characters[rows], match, precision)
                break
    return parts


def _join_financial_years(parts: DateParts) -> None:
    """`2008/09` is September, unless every such value names two years in a row."""
    rows = parts.precision == UNITS.index("month")
    if len(np.unique(parts.year[rows])) > 1 and ((parts.year[rows] + 1) % 100 == parts.month[rows]).all():
        parts.month[rows], parts.precision[rows] = 1, UNITS.index("year")


def _read_layout(
    parts: DateParts, rows: np.ndarray, characters: np.ndarray, match: re.Match[str], precision: int
) -> None:
    found = {name: text for name, text in match.groupdict().items() if text}

    def number(name: str, otherwise: int = 0) -> np.ndarray:
        value = np.full(len(rows), 0 if name in found else otherwise, np.int32)
        for position in range(*match.span(name)) if name in found else ():
            value = 10 * value + (characters[:, position] - ord("0"))
        return value

    parts.year[rows] = number("year")
    parts.unordered[rows] = "first" in found
    parts.day[rows] = number("first" if "first" in found else "day", 1)
    if "name" in found:
        parts.month[rows] = _MONTH_NUMBERS.get(found["name"], 0)
    elif "quarter" in found:
        parts.month[rows] = 3 * number("quarter") - 2
    else:
        parts.month[rows] = number("middle" if "middle" in found else "month", 1)
    hour, minute, second = number("hour"), number("minute"), number("second")
    sound = (60 * hour + minute <= 24 * 60) & (minute < 60) & (second <= 60)
    if len(found["year"]) == 4:
        sound &= parts.year[rows] >= 100
    if "half" in found:
        hour = np.where(hour > 12, hour, hour % 12 + 12 * (found["half"] == "p"))
    parts.seconds[rows] = 3600 * hour + 60 * minute + second
    if "sign" in found or "utc" in found:
        parts.offset[rows] = int(found.get("sign", "+") + "60") * (60 * number("zone_hour") + number("zone_minute"))
    parts.precision[rows] = np.where(sound, precision, -1)
