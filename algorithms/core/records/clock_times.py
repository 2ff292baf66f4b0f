"""Times of day that have a column of their own."""

import re
from dataclasses import dataclass

import numpy as np

from ..errors import UserError, quoted
from .dates import Dates, read_dates
from .values import Coded, as_text, distinct

HOUR, DAY = 3600, 86_400  # not from time.hours, which would make every reader of dates wait for scipy
_NUMBER = re.compile(r"\d*\.?\d+")
_CODE_FOR_UNKNOWN = re.compile("99+")
_LEADING_DATE = re.compile(r"^\d+[-/.]\d+[-/.]\d+[ T]+(?=\d)")
_ANY_DAY = "2000-01-01"  # put before each time, so that the reader of dates can read it


def clock_seconds(column: np.ndarray | Coded, field: str) -> np.ndarray:
    """Times of day as seconds, with NaN for blanks: 14:30, 2:30 PM, 1430, 14.30, 14.75 or a day's fraction."""
    return _read_clock(column, field).seconds


def with_clock(dates: Dates, column: np.ndarray | Coded, field: str) -> Dates:
    """Dates at the times of day that another column holds. A row with no time there stays as it is.

    The result carries the zones of those times, and not the dates' own, so it is still to be made local.
    """
    clock = _read_clock(column, field)
    timed = ~np.isnan(clock.seconds)
    if not timed.any():
        return dates
    at_clock = dates.times.astype("datetime64[D]") + np.nan_to_num(clock.seconds).astype("timedelta64[s]")
    return Dates(np.where(timed, at_clock, dates.times), dates.written, clock.offsets)


@dataclass(frozen=True)
class _Clock:
    seconds: np.ndarray
    offsets: np.ndarray | None = None  # as those of `Dates`


@dataclass(frozen=True)
class _Notation:
    """What the bare numbers in a column of times stand for. The column as a whole says."""

    digits: int  # 2 for hours, 4 for such as 1430, and 6 for 143000
    day_fractions: bool  # 0.5 is noon, as in a spreadsheet
    decimal_hours: bool  # 14.5 is 14:30; otherwise it is 14:50

    @classmethod
    def of(cls, texts: list[str]) -> "_Notation":
        values = [float(text) for text in texts if _NUMBER.fullmatch(text) and not _CODE_FOR_UNKNOWN.fullmatch(text)]
        # Not the highest value: one code for an unknown time would make minutes of all the hours.
        typical = float(np.median(values)) if values else 0.0
        return cls(
            digits=2 if typical <= 24 else 4 if typical <= 2400 else 6,
            day_fractions=typical < 1 and any(value % 1 for value in values),
            decimal_hours=not all(map(_could_be_hours_and_minutes, values)),
        )

    def spelled(self, text: str) -> str:
        """One value as a time that the reader of dates knows, or nothing."""
        if self.digits == 2 and _NUMBER.fullmatch(text) and float(text) < 24:
            hours = self._hours(float(text))
            moment = np.datetime64(min(round(hours * HOUR), DAY - 1), "s").item()
            return f"{moment:%H:%M:%S}" if hours < 24 else ""
        if text.isdigit():  # a number field has lost its leading zeros
            return text.zfill(self.digits)
        return _LEADING_DATE.sub("", text)

    def _hours(self, value: float) -> float:
        if self.day_fractions:
            return 24 * value
        if self.decimal_hours:
            return value
        hours, hundredths = divmod(value, 1)
        return hours + hundredths / 0.6


def _could_be_hours_and_minutes(value: float) -> bool:
    """Whether it has two decimals at most, and those are below 60."""
    return round(value % 1, 6) < 0.6 and not round(100 * value, 6) % 1


def _read_clock(column: np.ndarray | Coded, field: str) -> _Clock:
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        return _Clock((column - column.astype("datetime64[D]")) / np.timedelta64(1, "s"))
    values, codes = distinct(column)
    texts = [text.strip() for text in as_text(values)]
    notation = _Notation.of(texts)
    dated = [f"{_ANY_DAY} {clock}".encode() if clock else b"" for clock in map(notation.spelled, texts)]
    dates = read_dates(np.array(dated, "S"), field, optional=True)
    seconds = np.where(dates.read, (dates.times - np.datetime64(_ANY_DAY, "s")).astype(np.int64), np.nan)

    unreadable = ~dates.read & np.array([bool(text) for text in texts], bool)
    rows = np.bincount(codes, minlength=len(texts))
    if rows[unreadable].sum() > rows[dates.read].sum():
        examples = quoted(np.array(texts)[unreadable][:3])
        raise UserError(
            f'Most values in "{field}" cannot be read as a time of day, such as {examples}. '
            "Write them as 14:30 or 1430."
        )
    return _Clock(seconds[codes], None if dates.offsets is None else dates.offsets[codes])
