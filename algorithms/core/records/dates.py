"""What a column of dates means: the order of day and month, how exact it is, and which are strays."""

import contextlib
import re
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from ..errors import UserError, quoted
from ..time.periods import UNITS, coarser, day_label, first_days, period_numbers
from .date_layouts import DateParts, split_dates
from .time_zones import Local
from .values import Coded, as_text, distinct

NO_TIME = np.datetime64("NaT", "s")
_DIRECTIVES = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "m": "%m", "dd": "%d", "d": "%d"}
_SERIAL_OF_1970 = 25_569
_NUMBER = re.compile(rb" *\d+([.,]\d*)? *")
_FORMATS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}


@dataclass(frozen=True, eq=False)
class Dates:
    times: np.ndarray  # datetime64[s]; NaT where there is none
    written: str = "year"  # the coarsest unit that the values' own spelling allows
    offsets: np.ndarray | None = None  # seconds east of UTC, NaN for none; None where no time has a zone
    zone: str = ""  # once they are local: see `Local`
    doubt: str = ""

    @cached_property
    def read(self) -> np.ndarray:
        return ~np.isnat(self.times)

    @cached_property
    def stray(self) -> np.ndarray:
        stray = np.zeros(len(self.times), bool)
        stray[self.read] = stray_dates(self.times[self.read])
        return stray

    @cached_property
    def resolution(self) -> str:
        """Hour, day, month, quarter or year: how exact the column is."""
        found = _resolution(self.times[self.read & ~self.stray])
        return self.written if coarser(found, self.written) else found

    def take(self, rows: np.ndarray) -> "Dates":
        return replace(self, times=self.times[rows], offsets=None)

    def at(self, local: Local) -> "Dates":
        return Dates(local.times, self.written, None, local.zone, local.doubt)


def read_dates(
    column: np.ndarray | Coded,
    field: str,
    date_format: str = "",
    unit: str = "day",
    *,
    optional: bool = False,
    padding: int = 0,
) -> Dates:
    """Read a column for use at `unit`, as written. Unless it is `optional`, most of it must be readable.

    `padding` is how many of its rows are wholly empty in their file, and so no rows.
    """
    if isinstance(column, Coded):
        dates = _read_text(column.values, column.codes, field, _as_strptime(date_format), unit)
    elif column.dtype.kind == "M":
        dates = Dates(column.astype("datetime64[s]", copy=False))
    elif column.dtype.kind == "S":
        dates = _read_text(column, np.arange(len(column)), field, _as_strptime(date_format), unit)
    elif not date_format and 2 * (counted := _from_numbers(column.astype(float))).read.sum() > len(column):
        dates = counted
    else:
        values, codes = distinct(column)
        dates = _read_text(np.array(as_text(values), dtype="S"), codes, field, _as_strptime(date_format), unit)
    if 2 * dates.read.sum() < len(column) - padding and not optional:
        unread = np.flatnonzero(~dates.read)
        examples = list(dict.fromkeys(as_text(column[unread[:10_000]])))[:3]
        raise UserError(
            f'{len(unread) - padding:,} of the {len(column) - padding:,} values in "{field}" are blank or cannot be '
            f"read as dates, such as {quoted(examples)}. Choose another field, or give the date format (DATE_FORMAT), "
            "such as %d/%m/%Y."
        )
    return dates


def _from_numbers(values: np.ndarray) -> Dates:
    """A spreadsheet's day numbers from 1980 to 2049, or seconds or milliseconds since 1970 in UTC.

    The ranges are narrow enough to miss years, and dates whose digits run together, such as 20140315.
    """
    serial = (values >= 29_221) & (values < 54_789)
    seconds = np.select(
        [serial, (values >= 3.2e8) & (values < 1.9e9), (values >= 3.2e11) & (values < 2.6e12)],
        [np.round((values - _SERIAL_OF_1970) * 86_400), values, values // 1000],
        np.nan,
    )
    known = ~np.isnan(seconds)
    times = np.where(known, np.nan_to_num(seconds).astype(np.int64).astype("datetime64[s]"), NO_TIME)
    return Dates(times, offsets=np.where(serial, np.nan, np.float32(0)) if (known & ~serial).any() else None)


def _read_text(values: np.ndarray, codes: np.ndarray, field: str, date_format: str, unit: str) -> Dates:
    """Each row holds `values[codes]`. A value is read once, and weighs as many rows as hold it."""
    rows = np.bincount(codes % len(values), minlength=len(values))
    parts = split_dates(values)
    order = _stated_order(date_format) if date_format else _settled_order(parts, values, rows, field, unit)
    times, offsets = _assemble(parts, order or "dmy"), parts.offset
    read = ~np.isnat(times)
    usual = int(np.bincount(parts.precision[read], rows[read], minlength=1).argmax())
    # A bare year among full dates would otherwise pile up on 1 January.
    times[parts.precision > max(usual, UNITS.index(unit) if unit in UNITS else 0)] = NO_TIME
    if date_format:
        # Digits that run together mean only what the format says.
        run_together = re.match(r"(%\w){2}", date_format) is not None
        others, position = distinct(values[~read | run_together])
        by_format = np.array([_by_format(text, date_format) for text in as_text(others)], "datetime64[s]")
        times[~read | run_together] = by_format[position]
        usual = 0 if run_together else usual
    elif rows[~read].any():
        digits = [
            float(text.replace(b",", b".")) if _NUMBER.fullmatch(text) else np.nan for text in values[~read].tolist()
        ]
        counted = _from_numbers(np.array(digits))
        times[~read], offsets[~read] = counted.times, np.nan if counted.offsets is None else counted.offsets
    if order is None:
        read = ~np.isnat(times)
        times[read] = first_days(period_numbers(times[read], "year"), "year")
    zoned = (~np.isnan(offsets) & ~np.isnat(times)).any()
    return Dates(times[codes], UNITS[usual] if usual else "year", offsets[codes] if zoned else None)


def _as_strptime(date_format: str) -> str:
    """`dd/MM/yyyy`, as QGIS writes formats, becomes `%d/%m/%Y`."""
    if "%" in date_format:
        return date_format
    day, clock = re.split("(?=[hH])|$", date_format, maxsplit=1)
    day = re.sub("(?i)y{2,4}|m{1,4}|d{1,2}", lambda match: _DIRECTIVES.get(match[0].lower(), match[0]), day)
    return day + re.sub("(?i)hh?", "%H", clock).replace("mm", "%M").replace("ss", "%S")


def _by_format(text: str, date_format: str) -> datetime | None:
    text = text.strip()
    with contextlib.suppress(ValueError, re.error):
        # A number field has lost its leading zero.
        width = len(datetime(2000, 1, 1).strftime(date_format)) if text.isdigit() else 0
        return datetime.strptime(text.zfill(width), date_format).replace(tzinfo=None)
    return None


def _stated_order(date_format: str) -> str:
    letters = "".join(re.findall("%-?([dembBYy])", date_format)).lower().replace("b", "m").replace("e", "d")
    order = "".join(dict.fromkeys(letters))
    if "y" not in order:
        raise UserError("The date format (DATE_FORMAT) names no year. Write it as %d/%m/%Y or dd/MM/yyyy.")
    return order if order in _FORMATS else "ymd"


def refuse_swapped_years(times: np.ndarray, field: str) -> None:
    """GDAL reads `15/03/23` in a JSON file as 23 March 2015, which leaves many years and few days of the month."""
    days, _ = days_present(times[~np.isnat(times)])
    of_month = set(((days - days.astype("datetime64[M]")).astype(int) + 1).tolist())
    if len(np.unique(period_numbers(days, "year"))) > max(12, 2 * len(of_month)) and not of_month <= {
        1,
        15,
        28,
        29,
        30,
        31,
    }:
        raise UserError(
            f'The dates in "{field}", such as {day_label(days[0])}, look as if their day was read as a two-digit year. '
            "Write them with four-digit years."
        )


def _settled_order(parts: DateParts, column: np.ndarray, weights: np.ndarray, field: str, unit: str) -> str | None:
    """The order that the whole column supports, or None where only the years are sure and are enough."""
    rows = parts.unordered & (parts.precision >= 0) & (weights > 0)
    if not rows.any():
        return "dmy"
    orders = ["dmy", "mdy"]
    if parts.year[rows].max() < 100 and len(np.unique(parts.day[rows])) < len(np.unique(parts.year[rows])):
        orders.append("ymd")
    readings = {order: _assemble(parts, order) for order in orders}
    fits = {order: rows & ~np.isnat(times) for order, times in readings.items()}
    best, *others = sorted(orders, key=lambda order: -weights[fits[order]].sum())
    for other in others:
        only_best, only_other = fits[best] & ~fits[other], fits[other] & ~fits[best]
        if weights[only_other].sum() > 0.05 * weights[only_best].sum():
            examples = as_text(column[[only_best.argmax(), only_other.argmax()]])
            raise UserError(
                f'The field "{field}" mixes orders of day and month, as in {quoted(examples)}. '
                "Write all its dates one way, or give the date format (DATE_FORMAT) to reject the others."
            )
        differs = fits[best] & (readings[best] != readings[other])
        if only_best.any() or not differs.any():
            continue
        if unit == "year" and "ymd" not in orders:
            return None
        row = int(differs.argmax())
        raise UserError(
            f'The dates in "{field}" can be read two ways: "{as_text(column[[row]])[0]}" is '
            f"{day_label(readings[best][row])} or {day_label(readings[other][row])}. Set the date format "
            f"(DATE_FORMAT) to {_FORMATS[best]} for the first or {_FORMATS[other]} for the second."
        )
    return best


def _assemble(parts: DateParts, order: str) -> np.ndarray:
    year, month, day = parts.year, parts.month, parts.day
    if order == "mdy":
        month, day = np.where(parts.unordered, day, month), np.where(parts.unordered, month, day)
    elif order == "ymd":
        year, day = np.where(parts.unordered, day, year), np.where(parts.unordered, year, day)
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)  # the POSIX rule
    real = (parts.precision >= 0) & (month >= 1) & (month <= 12) & (day >= 1)
    # The calendar is slow, so it is consulted once for each month.
    months = np.where(real, year.astype(np.int32) * 12 + month - 1, 0)
    starts = first_days(np.arange(months.max(initial=0) + 2) - 1970 * 12, "month").astype(np.int64)
    real &= day <= np.diff(starts)[months]
    seconds = (starts[months] + day - 1) * 86_400 + parts.seconds
    seconds[~real] = NO_TIME.view(np.int64)
    return seconds.view("datetime64[s]")


def days_present(times: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The days that occur, in order, and the number or weight of rows on each."""
    days = period_numbers(times, "day")
    first = days.min() if len(days) else 0
    rows = np.bincount(days - first, weights)
    present = np.flatnonzero(rows)
    return (present + first).astype("datetime64[D]"), rows[present]


def _resolution(times: np.ndarray) -> str:
    days, _ = days_present(times)
    seconds = times.astype(np.int64) % 86_400
    if len(times) and seconds.min() != seconds.max():
        return "hour"
    # A date or two can fall on the first of a quarter by chance.
    for unit, fewest in (("year", 1), ("quarter", 3), ("month", 1)):
        if len(days) >= fewest and (first_days(period_numbers(days, unit), unit) == days).all():
            return unit
    return "day"


def is_weekly(days: np.ndarray, incidents: np.ndarray) -> bool:
    """Whether the days that occur each stand for a week: all are one weekday, and they hold several incidents each."""
    spacing = np.diff(days).astype(np.int64)
    return bool(len(days) >= 6 and not (spacing % 7).any() and np.median(spacing) == 7 and incidents.mean() >= 2)


def require_resolution(resolution: str, needed: str, field: str, cure: str = "") -> None:
    if coarser(resolution, needed):
        raise UserError(
            f'The dates in "{field}" are known only to the {resolution}, and this run needs them to the {needed}. '
            + (cure or "Use a field with fuller dates.")
        )


def stray_dates(times: np.ndarray) -> np.ndarray:
    """Which times lie years away from the rest: placeholders such as 1900-01-01, and mistyped years."""
    days, rows = days_present(times)
    if len(days) < 2:
        return np.zeros(len(times), bool)
    years = days.astype(np.int64) / 365.25
    # Among rare events, years go by without one. A gap must be seven times the usual wait.
    first, last = np.interp([0.25, 0.75], np.cumsum(rows) / len(times), years)
    groups = np.split(
        np.arange(len(days)), np.flatnonzero(np.diff(years) > max(2, 14 * (last - first) / len(times))) + 1
    )
    sizes = [rows[group].sum() for group in groups]
    few = max(0.02 * len(times), len(times) >= 10)
    solid = [group for group, size in zip(groups, sizes) if size > few] or groups

    def placeholder(group: np.ndarray, beside: np.ndarray) -> bool:
        return len(group) == 1 and abs(years[group[0]] - years[beside]).min() > 25 and 2 * rows[group[0]] < len(times)

    while len(solid) > 1 and placeholder(solid[0], solid[1]):
        solid = solid[1:]
    while len(solid) > 1 and placeholder(solid[-1], solid[-2]):
        solid = solid[:-1]
    return (times < days[solid[0][0]]) | (times >= days[solid[-1][-1]] + np.timedelta64(1, "D"))
