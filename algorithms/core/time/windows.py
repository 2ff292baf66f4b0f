"""The two stretches of time that are compared, and earlier pairs like them.

Throughout, `recorded` holds the periods that the data cover: days, or longer ones where the dates are no finer.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..choices import checked
from ..errors import UserError
from .periods import CYCLE, PER_YEAR, Periods, first_days, period_numbers

Preset = Literal[
    "last_28_days", "last_28_days_vs_average", "last_28_days_vs_last_year", "year_to_date", "last_12_months"
]
# Earlier pairs show how much counts vary. The most are two years of 28-day windows; the other two are rules of thumb.
_MOST_PAIRS, _ENOUGH_PAIRS, _FEWEST_PAIRS = 26, 8, 4
_MOST_YEARS = 3  # before the earlier window: those that `_MOST_PAIRS` windows of 28 days and their pasts reach over
_LEAST_HISTORY = 36  # periods before the earlier window, however long each is
_LEAST_COVERED = 0.8  # of a preset's window; a rule of thumb
_MOST_DUE = 3  # incidents in a stretch that chance still leaves empty once in 20, as exp(-3) is 0.05
_DAY, _MONTH, _YEAR = np.timedelta64(1, "D"), np.timedelta64(1, "M"), np.timedelta64(1, "Y")


@dataclass(frozen=True)
class Windows:
    """An earlier window and a later. Each holds only days (or months, or years) that the data cover."""

    before: Periods
    after: Periods

    @property
    def days(self) -> tuple[int, int]:
        """How many days the earlier window has, and how many the later."""
        return int(self.before.days.sum()), int(self.after.days.sum())


@dataclass(frozen=True)
class _Span:
    """The numbers of a window's first and last periods, whether or not the data cover them."""

    first: int
    last: int

    @property
    def length(self) -> int:
        return self.last - self.first + 1

    def earlier(self, periods: int) -> "_Span":
        return _Span(self.first - periods, self.last - periods)

    def missing_from(self, window: Periods) -> np.ndarray:
        return np.setdiff1d(np.arange(self.first, self.last + 1), window.numbers)


def between(recorded: Periods, first: int, last: int) -> Periods:
    """The recorded periods with numbers from `first` to `last`, both included."""
    return recorded[(recorded.numbers >= first) & (recorded.numbers <= last)]


def stretched(recorded: Periods, incidents: int, first: np.datetime64 | None, last: np.datetime64 | None) -> Periods:
    """Run the recorded days on to `first` and `last`, where so few incidents could leave those days empty."""
    if recorded.unit != "day" or not len(recorded):
        return recorded
    days = recorded.numbers
    longest_lull = _MOST_DUE * len(recorded) / incidents
    head = days[:0] if first is None else np.arange(first.astype(np.int64), days[0])
    tail = days[:0] if last is None else np.arange(days[-1], last.astype(np.int64)) + 1
    lulls = [end for end in (head, tail) if len(end) <= longest_lull]
    return Periods("day", np.sort(np.concatenate([days, *lulls])))


def require_recorded(recorded: Periods) -> None:
    """Stop unless there are two periods to compare."""
    if len(recorded) < 2:
        raise UserError(f"The data cover less than two whole {recorded.unit}s, so there is nothing to compare.")


def year_lag(unit: str) -> int:
    """How many periods ago it was this time last year, on the same weekday."""
    return 364 if unit == "day" else CYCLE[unit]


def latest_windows(recorded: Periods, length: int) -> Windows:
    """The last `length` periods recorded, against as many before."""
    return Windows(recorded[-2 * length : -length], recorded[-length:])


def preset_windows(recorded: Periods, preset: Preset) -> Windows:
    """A preset, counted back from the last day recorded. A month or longer period stands for 28 days."""
    require_recorded(recorded)
    checked(preset, Preset)
    unit, last = recorded.unit, int(recorded.numbers[-1])
    four_weeks = {"day": 28, "week": 4}.get(unit, 1)
    latest = _Span(last - four_weeks + 1, last)
    if preset == "last_28_days":
        return latest_windows(recorded, _in_whole_weeks(min(four_weeks, len(recorded) // 2)))
    if preset == "last_28_days_vs_average":
        year_before = _Span(latest.first - year_lag(unit), latest.first - 1)
        return Windows(_covered(recorded, year_before, least=0), _covered(recorded, latest))
    if preset == "last_28_days_vs_last_year":
        return _matched_windows(recorded, latest.earlier(year_lag(unit)), latest)
    if preset == "last_12_months":
        year = 365 if unit == "day" else CYCLE[unit]
        last_year = _Span(last - year + 1, last)
        return _matched_windows(recorded, last_year.earlier(year), last_year)
    return _year_to_date(recorded)


def _in_whole_weeks(days: int) -> int:
    """Cut down so that two windows hold the same weekdays. Less than a week stays as it is."""
    return days if days < 7 else days - days % 7


def _year_to_date(recorded: Periods) -> Windows:
    """From New Year to the last day recorded, against last year to the same date."""
    today = recorded.starts[-1]
    month = today.astype("datetime64[M]")
    month_last_year = month - 12 * _MONTH
    end_of_that_month = month_last_year + _MONTH - _DAY
    same_date = min(month_last_year + (today - month), end_of_that_month)  # 29 February falls back to the 28th
    new_year = today.astype("datetime64[Y]").astype("datetime64[D]")
    last_new_year = (today.astype("datetime64[Y]") - _YEAR).astype("datetime64[D]")
    before = _span_of([last_new_year, same_date], recorded.unit)
    after = _span_of([new_year, today], recorded.unit)
    return _matched_windows(recorded, before, after)


def _matched_windows(recorded: Periods, before: _Span, after: _Span) -> Windows:
    """A day missing from one year is dropped from the other too, or the seasons would differ."""
    earlier, later = _covered(recorded, before), _covered(recorded, after)
    lag = after.first - before.first
    earlier_is_matched = ~np.isin(earlier.numbers + lag, after.missing_from(later))
    later_is_matched = ~np.isin(later.numbers - lag, before.missing_from(earlier))
    return Windows(earlier[earlier_is_matched], later[later_is_matched])


def dated_windows(recorded: Periods, before: list[np.datetime64] | None, after: list[np.datetime64]) -> Windows:
    """From first and last days. Without `before`, it is the equal stretch just before `after`."""
    require_recorded(recorded)
    later = _span_of(after, recorded.unit)
    earlier = _span_of(before, recorded.unit) if before else later.earlier(later.length)
    if earlier.last >= later.first:
        raise UserError("The earlier period must end before the later one begins. Check the four dates.")
    return Windows(_covered(recorded, earlier, least=0), _covered(recorded, later, least=0))


def _span_of(days: list[np.datetime64], unit: str) -> _Span:
    if days[0] > days[1]:
        raise UserError(f"A period cannot begin on {days[0]} and end on {days[1]}. Swap the two dates.")
    first, last = period_numbers(np.array(days), unit).tolist()
    return _Span(first, last)


def _covered(recorded: Periods, span: _Span, least: float = _LEAST_COVERED) -> Periods:
    """The recorded part of a span, which must be one period at least, and the share `least` of it."""
    window = between(recorded, span.first, span.last)
    if len(window) < max(least * span.length, 1):
        needed = Periods(recorded.unit, np.array([span.first, span.last]))
        raise UserError(
            f"The comparison needs {needed.span}, and the data cover "
            f"{len(window):,} of those {span.length:,} {recorded.unit}s (they run from {recorded.span}). "
            "Choose another comparison (COMPARE), or other dates."
        )
    return window


def past_year(recorded: Periods, window: Periods) -> Periods:
    """What the data cover of the year before a window."""
    return between(recorded, window.numbers[0] - year_lag(recorded.unit), window.numbers[0] - 1)


def leads_up(recorded: Periods, windows: Windows) -> bool:
    """Whether a window of under half a year is set against the stretch just before it."""
    past = past_year(recorded, windows.after)
    short = 2 * len(windows.after) < PER_YEAR[recorded.unit]
    return short and np.array_equal(past.numbers[-len(windows.before) :], windows.before.numbers)


def is_same_season(windows: Windows) -> bool:
    """Whether a window of a quarter at most is set against the same days of last year."""
    unit = windows.after.unit
    short = 4 * len(windows.after) <= PER_YEAR[unit]
    return short and np.array_equal(windows.before.numbers, windows.after.numbers - year_lag(unit))


def _pairs_wanted(unit: str, length: int) -> int:
    """Two years' worth, within limits."""
    return min(_MOST_PAIRS, max(_ENOUGH_PAIRS, int(2 * PER_YEAR[unit] / length)))


def rolling_pairs(recorded: Periods, window: Periods) -> list[Windows]:
    """Earlier windows of the same length, each with its own past year, of which the data cover enough."""
    history = recorded[recorded.numbers < window.numbers[0]]
    length = len(window)
    stops = range(len(history), 2 * length - 1, -length)  # the latest first, while a window's length lies before it
    pairs = []
    for stop in stops[: _pairs_wanted(recorded.unit, length)]:
        later = history[stop - length : stop]
        past = past_year(recorded, later)
        if len(past) >= length:
            pairs.append(Windows(past, later))
    return pairs if len(pairs) >= _FEWEST_PAIRS else []


def needed_from(recorded: Periods, windows: Windows) -> np.datetime64:
    """The first day that a comparison can draw on, for its history or its chart. Older rows need not be placed."""
    compared = _Span(int(windows.before.numbers[0]), int(windows.after.numbers[-1]))
    history = max(compared.length, _LEAST_HISTORY, int(_MOST_YEARS * PER_YEAR[recorded.unit]) + 1)
    position = int(np.searchsorted(recorded.numbers, compared.first))
    history_begins = recorded.numbers[max(position - history, 0)]
    pairs = [*similar_pairs(recorded, windows), *rolling_pairs(recorded, windows.after)]
    earliest = min([history_begins, *(pair.before.numbers[0] for pair in pairs)])
    return first_days(np.array([earliest]), recorded.unit)[0]


def similar_pairs(recorded: Periods, windows: Windows) -> list[Windows]:
    """Pairs of stretches as far apart as the two windows, from which to learn how much counts vary.

    They are the latest before the later window, or failing that are pieces of the two windows themselves. Where too
    few fit, ever shorter stretches are tried.
    """
    start = int(windows.after.numbers[0])
    lag = start - int(windows.before.numbers[0])
    shorter_window = min(len(windows.before), len(windows.after))
    history = _Span(int(recorded.numbers[0]), start - 1)
    own_pieces = _Span(start, start + shorter_window - 1)
    for fewest in (_ENOUGH_PAIRS, _FEWEST_PAIRS):
        for source in (history, own_pieces):
            for length in _stretch_lengths(recorded.unit, shorter_window):
                pairs = _lagged_pairs(recorded, source, length, lag)
                if len(pairs) >= fewest:
                    return pairs
    return []


def _stretch_lengths(unit: str, longest: int) -> list[int]:
    """`longest`, its half and so on. None is over a quarter, or each real change of past years would pass for noise."""
    quarter = max(int(PER_YEAR[unit] / 4), 1)
    length = min(longest, quarter)
    lengths = []
    while length:
        lengths.append(_in_whole_weeks(length) if unit == "day" else length)
        length //= 2
    return lengths


def _lagged_pairs(recorded: Periods, source: _Span, length: int, lag: int) -> list[Windows]:
    """Stretches of `source` from its end back, each with the one `lag` before it, where both are wholly recorded."""
    unit, origin = recorded.unit, int(recorded.numbers[0])
    is_recorded = np.zeros(max(recorded.numbers[-1], source.last) - origin + 1, bool)
    is_recorded[recorded.numbers - origin] = True
    earliest_start = max(source.first, origin + lag)
    pairs = []
    for start in range(source.last - length + 1, earliest_start - 1, -length):
        later = np.arange(start, start + length)
        earlier = later - lag
        if is_recorded[earlier - origin].all() and is_recorded[later - origin].all():
            pairs.append(Windows(Periods(unit, earlier), Periods(unit, later)))
            if len(pairs) == _pairs_wanted(unit, length):
                break
    return pairs
