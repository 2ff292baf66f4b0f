"""Times of day that have a column of their own."""

import re
from dataclasses import dataclass

import numpy as np

from ..errors import UserError, quoted
from .dates import Dates, read_dates
from .values import Coded, as_text, distinct

HOUR, DAY = 3600, 86_400  # not from time.hours, which would make every reader of dates wait for scipy
_PLAIN = r"\d*\.?\d+"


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


def _read_clock(column: np.ndarray | Coded, field: str) -> _Clock:
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        return _Clock((column - column.astype("datetime64[D]")) / np.timedelta64(1, "s"))
    values, codes = distinct(column)
    texts = [text.strip() for text in as_text(values)]
    plain = [float(text) for text in texts if re.fullmatch(_PLAIN, text) and not re.fullmatch("99+", text)]
    # Not the highest value: one code for an unknown time would make minutes of all the hours.
    typical = float(np.median(plain)) if plain else 0.0
    digits = 2 if typical <= 24 else 4 if typical <= 2400 else 6
    decimal_hours = any(round(value % 1, 6) >= 0.6 or round(100 * value, 6) % 1 for value in plain)
    fractions = typical < 1 and any(value % 1 for value in plain)

    def dated(text: str) -> str:
        if re.fullmatch(_PLAIN, text) and digits == 2 and (value := float(text)) < 24:
            hours = 24 * value if fractions else value if decimal_hours else value // 1 + value % 1 / 0.6
            moment = np.datetime64(min(round(hours * HOUR), DAY - 1), "s").item()
            return f"2000-01-01 {moment:%H:%M:%S}" if hours < 24 else ""
        if text.isdigit():
            text = text.zfill(digits)
        clock = re.sub(r"^\d+[-/.]\d+[-/.]\d+[ T]+(?=\d)", "", text)
        return f"2000-01-01 {clock}" if clock else ""

    read = read_dates(np.array([dated(text).encode() for text in texts], "S"), field, optional=True)
    times = read.times
    seconds = np.where(np.isnat(times), np.nan, (times - np.datetime64("2000-01-01", "s")).astype(np.int64))
    unread = np.isnan(seconds) & np.array([bool(text) for text in texts])
    rows = np.bincount(codes, minlength=len(texts))
    if rows[unread].sum() > rows[~np.isnan(seconds)].sum():
        raise UserError(
            f'Most values in "{field}" cannot be read as a time of day, such as {quoted(np.array(texts)[unread][:3])}. '
            "Write them as 14:30 or 1430."
        )
    return _Clock(seconds[codes], None if read.offsets is None else read.offsets[codes])
