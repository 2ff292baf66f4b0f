"""What a column of dates means: the order of day and month, how exact it is, and which are strays."""

import contextlib
import re
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from ..errors import UserError, quoted
from ..time.periods import UNITS, coarser, day_label, first_days, period_numbers
from ..two_cores import mapped
from .date_layouts import DateParts, chunks_of, split_dates
from .time_zones import Local
from .values import Coded, as_text, distinct

NO_TIME = np.datetime64("NaT", "s")
_DAY_SECONDS = 86_400
_DIRECTIVES = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "m": "%m", "dd": "%d", "d": "%d"}
_FORMATS = {"dmy": "%d/%m/%Y", "mdy": "%m/%d/%Y", "ymd": "%y/%m/%d"}
_NUMBER = re.compile(rb" *\d+([.,]\d*)? *")
# The numbers that are read as dates. The ranges miss years, and dates whose digits run together, such as 20140315.
_SERIALS = (29_221, 54_789)  # a spreadsheet's day numbers, from 1980 to 2049
_SECONDS = (3.2e8, 1.9e9)  # since 1970, from 1980 to March 2030
_MILLISECONDS = (3.2e11, 2.6e12)  # from 1980 to 2052
_SERIAL_OF_1970 = 25_569
_DAYS_OF_PERIOD_DATES = {1, 15, 28, 29, 30, 31}  # tables of counts date a period by its start, middle or end
# Rules of thumb.
_MISTYPED_SHARE = 0.05  # so many rows may contradict the column's order of day and month
_GAP_YEARS, _GAP_WAITS = 2, 7  # a gap between dates is longer than both: among rare events, years go by without one
_STRAY_SHARE = 0.02  # of the rows, that may lie beyond such a gap and still be strays
_PLACEHOLDER_YEARS = 25  # one date so far from all others is a placeholder, even if it has many rows


@dataclass(frozen=True, eq=False)
class Dates:
    """A column read as dates, with what is known of their exactness and their zone."""

    times: np.ndarray  # datetime64[s]; NaT where there is none
    written: str = "year"  # the coarsest unit that the values' own spelling allows
    offsets: np.ndarray | None = None  # seconds east of UTC, NaN for none; None where no time has a zone
    zone: str = ""  # once they are local: see `Local`
    doubt: str = ""

    @cached_property
    def read(self) -> np.ndarray:
        """Which rows have a date."""
        return ~np.isnat(self.times)

    @cached_property
    def stray(self) -> np.ndarray:
        """Which rows lie years away from the rest."""
        stray = np.zeros(len(self.times), bool)
        stray[self.read] = stray_dates(self.times[self.read])
        return stray

    @cached_property
    def resolution(self) -> str:
        """Hour, day, month, quarter or year: how exact the column is."""
        found = _resolution(self.times[self.read & ~self.stray])
        return self.written if coarser(found, self.written) else found

    def take(self, rows: np.ndarray) -> "Dates":
        """Some rows, without their offsets from UTC."""
        return replace(self, times=self.times[rows], offsets=None)

    def at(self, local: Local) -> "Dates":
        """These dates once they have been made local."""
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
    dates = _read_column(column, field, date_format, unit)
    if 2 * dates.read.sum() < len(column) - padding and not optional:
        unread = np.flatnonzero(~dates.read)
        examples = list(dict.fromkeys(as_text(column[unread[:10_000]])))[:3]
        raise UserError(
            f'{len(unread) - padding:,} of the {len(column) - padding:,} values in "{field}" are blank or cannot be '
            f"read as dates, such as {quoted(examples)}. Choose another field, or give the date format (DATE_FORMAT), "
            "such as %d/%m/%Y."
        )
    return dates


def _read_column(column: np.ndarray | Coded, field: str, date_format: str, unit: str) -> Dates:
    if isinstance(column, Coded):
        return _read_text(column.values, column.codes, field, date_format, unit)
    if column.dtype.kind == "M":
        return Dates(column.astype("datetime64[s]", copy=False))
    if column.dtype.kind == "S":
        return _read_text(column, np.arange(len(column)), field, date_format, unit)
    if not date_format:
        counted = _from_numbers(column.astype(float))
        if 2 * counted.read.sum() > len(column):
            return counted
    # Other numbers spell their dates, as 2014 and 20140315 do.
    values, codes = distinct(column)
    return _read_text(np.array(as_text(values), dtype="S"), codes, field, date_format, unit)


def _from_numbers(values: np.ndarray) -> Dates:
    """A spreadsheet's day numbers, which have no zone, or seconds or milliseconds since 1970 in UTC."""
    is_serial, is_seconds, is_milliseconds = (
        (values >= least) & (values < beyond) for least, beyond in (_SERIALS, _SECONDS, _MILLISECONDS)
    )
    seconds = np.select(
        [is_serial, is_seconds, is_milliseconds],
        [np.round((values - _SERIAL_OF_1970) * _DAY_SECONDS), values, values // 1000],
        default=0,
    )
    in_utc = is_seconds | is_milliseconds
    times = np.where(is_serial | in_utc, seconds.astype(np.int64).astype("datetime64[s]"), NO_TIME)
    return Dates(times, offsets=np.where(is_serial, np.nan, np.float32(0)) if in_utc.any() else None)


def _read_text(values: np.ndarray, codes: np.ndarray, field: str, date_format: str, unit: str) -> Dates:
    """Each row holds `values[codes]`. A value is read once, and weighs as many rows as hold it."""
    date_format = _as_strptime(date_format)
    blanks, rows = np.split(np.bincount(codes + 1, minlength=len(values) + 1), [1])
    rows[-1:] += blanks  # a code of -1 is the last value
    parts = split_dates(values)
    order = _stated_order(date_format) if date_format else _settled_order(parts, values, rows, field, unit)
    times = _assemble(parts, order or "dmy")
    offsets = parts.offset
    read = ~np.isnat(times)

    # A bare year among full dates would otherwise pile up on 1 January.
    usual_precision = int(np.bincount(parts.precision[read], rows[read], minlength=1).argmax())
    needed_precision = UNITS.index(unit) if unit in UNITS else 0
    times[parts.precision > max(usual_precision, needed_precision)] = NO_TIME

    # What fits no layout may fit the stated format, or be a number that counts days or seconds.
    if date_format and re.match(r"(%\w){2}", date_format):  # digits that run together mean only what the format says
        times = _all_by_format(values, date_format)
        usual_precision = 0
    elif date_format:
        times[~read] = _all_by_format(values[~read], date_format)
    elif rows[~read].any():
        counted = _from_numbers(np.array([_as_number(text) for text in values[~read].tolist()]))
        times[~read] = counted.times
        offsets[~read] = np.nan if counted.offsets is None else counted.offsets

    read = ~np.isnat(times)
    only_years_are_sure = order is None
    if only_years_are_sure:
        times[read] = first_days(period_numbers(times[read], "year"), "year")
    written = UNITS[usual_precision] if usual_precision else "year"  # full dates may stand for any period
    has_zones = (read & ~np.isnan(offsets)).any()
    return Dates(times[codes], written, offsets[codes] if has_zones else None)


def _as_number(text: bytes) -> float:
    return float(text.replace(b",", b".")) if _NUMBER.fullmatch(text) else np.nan


def _all_by_format(values: np.ndarray, date_format: str) -> np.ndarray:
    texts, position = distinct(values)
    return np.array([_by_format(text, date_format) for text in as_text(texts)], "datetime64[s]")[position]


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
    """The order of day, month and year in a format, as one of `_FORMATS`."""
    directives = "".join(re.findall("%-?([dembBYy])", date_format))
    letters = directives.lower().replace("b", "m").replace("e", "d")
    order = "".join(dict.fromkeys(letters))
    if "y" not in order:
        raise UserError("The date format (DATE_FORMAT) names no year. Write it as %d/%m/%Y or dd/MM/yyyy.")
    return order if order in _FORMATS else "ymd"


def refuse_swapped_years(times: np.ndarray, field: str) -> None:
    """GDAL reads `15/03/23` in a JSON file as 23 March 2015, which leaves many years and few days of the month."""
    days, _ = days_present(times[~np.isnat(times)])
    days_of_month = set(((days - days.astype("datetime64[M]")).astype(int) + 1).tolist())
    years = len(np.unique(period_numbers(days, "year")))
    if years > max(12, 2 * len(days_of_month)) and not days_of_month <= _DAYS_OF_PERIOD_DATES:
        raise UserError(
            f'The dates in "{field}", such as {day_label(days[0])}, look as if their day was read as a two-digit year. '
            "Write them with four-digit years."
        )


def _settled_order(parts: DateParts, column: np.ndarray, weights: np.ndarray, field: str, unit: str) -> str | None:
    """The order that the whole column supports, or None where only the years are sure and are enough.

    Each order is tried, and the one that makes real dates of most rows wins. The run stops if a rival fits many rows
    that it does not, or fits as well and reads some differently.
    """
    rows = parts.unordered & (parts.precision >= 0) & (weights > 0)
    if not rows.any():
        return "dmy"
    orders = ["dmy", "mdy"]
    first_numbers, last_numbers = parts.day[rows], parts.year[rows]
    # Two-digit years may come first. They vary less than days do.
    if last_numbers.max() < 100 and len(np.unique(first_numbers)) < len(np.unique(last_numbers)):
        orders.append("ymd")
    readings = {order: _assemble(parts, order) for order in orders}
    fits = {order: rows & ~np.isnat(times) for order, times in readings.items()}
    best, *others = sorted(orders, key=lambda order: -weights[fits[order]].sum())
    for other in others:
        only_best, only_other = fits[best] & ~fits[other], fits[other] & ~fits[best]
        if weights[only_other].sum() > _MISTYPED_SHARE * weights[only_best].sum():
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
    """The times that the parts make in this order; NaT where there is no such day."""
    return np.concatenate(mapped(lambda rows: _assemble_chunk(parts.take(rows), order), chunks_of(len(parts.year))))


def _assemble_chunk(parts: DateParts, order: str) -> np.ndarray:
    year, month, day = parts.year, parts.month, parts.day
    if order == "mdy":
        month = np.where(parts.unordered, parts.day, parts.month)
        day = np.where(parts.unordered, parts.month, parts.day)
    elif order == "ymd":
        year = np.where(parts.unordered, parts.day, parts.year)
        day = np.where(parts.unordered, parts.year, parts.day)
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)  # the POSIX rule
    real = (parts.precision >= 0) & (month >= 1) & (month <= 12) & (day >= 1)

    # The calendar is slow, so it is consulted once for each month since the year 0.
    months = np.where(real, year.astype(np.int32) * 12 + month - 1, 0)
    month_starts = first_days(np.arange(months.max(initial=0) + 2) - 1970 * 12, "month").astype(np.int64)
    month_lengths = np.diff(month_starts)
    real &= day <= month_lengths[months]
    seconds = (month_starts[months] + day - 1) * _DAY_SECONDS + parts.seconds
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
    seconds = times.astype(np.int64) % _DAY_SECONDS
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
    if len(days) < 6 or (spacing % 7).any():  # six dates fall on one weekday by chance once in 17,000 times
        return False
    return bool(np.median(spacing) == 7 and incidents.mean() >= 2)


def require_resolution(resolution: str, needed: str, field: str, cure: str = "") -> None:
    """Stop if the dates are less exact than the run needs."""
    if coarser(resolution, needed):
        raise UserError(
            f'The dates in "{field}" are known only to the {resolution}, and this run needs them to the {needed}. '
            + (cure or "Use a field with fuller dates.")
        )


def stray_dates(times: np.ndarray) -> np.ndarray:
    """Which times lie years away from the rest: placeholders such as 1900-01-01, and mistyped years.

    The days are split into stretches at long gaps. The record runs from the first solid stretch to the last.
    """
    days, rows = days_present(times)
    if len(days) < 2:
        return np.zeros(len(times), bool)
    years = days.astype(np.int64) / 365.25
    stretches = _split_at_gaps(years, rows)
    few_rows = max(_STRAY_SHARE * len(times), 1 if len(times) >= 10 else 0)
    solid = [stretch for stretch in stretches if rows[stretch].sum() > few_rows] or stretches

    def is_placeholder(stretch: np.ndarray, beside: np.ndarray) -> bool:
        day = stretch[0]
        is_remote = np.abs(years[day] - years[beside]).min() > _PLACEHOLDER_YEARS
        return len(stretch) == 1 and is_remote and 2 * rows[day] < len(times)

    while len(solid) > 1 and is_placeholder(solid[0], solid[1]):
        solid = solid[1:]
    while len(solid) > 1 and is_placeholder(solid[-1], solid[-2]):
        solid = solid[:-1]
    first_day, last_day = days[solid[0][0]], days[solid[-1][-1]]
    return (times < first_day) | (times >= last_day + np.timedelta64(1, "D"))


def _split_at_gaps(years: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """The positions of the days in each stretch, from each day's time in years and its number of rows."""
    total = rows.sum()
    lower_quartile, upper_quartile = np.interp([0.25, 0.75], np.cumsum(rows) / total, years)
    usual_wait = (upper_quartile - lower_quartile) / (total / 2)
    is_gap = np.diff(years) > max(_GAP_YEARS, _GAP_WAITS * usual_wait)
    return np.split(np.arange(len(years)), np.flatnonzero(is_gap) + 1)
