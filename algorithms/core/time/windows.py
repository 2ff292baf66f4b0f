"""The two stretches of time that are compared, and earlier pairs like them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..choices import checked
from ..errors import UserError
from .periods import CYCLE, PER_YEAR, Periods, first_days, period_numbers

Preset = Literal[
    "last_28_days", "last_28_days_vs_average", "last_28_days_vs_last_year", "year_to_date", "last_12_months"
]
_MOST_PAIRS, _ENOUGH_PAIRS, _FEWEST_PAIRS = 26, 8, 4
_MOST_YEARS = 3  # before the earlier window: those that `_MOST_PAIRS` windows of 28 days and their pasts reach over
_LEAST_COVERED = 0.8
_MOST_DUE = 3  # incidents in a stretch that chance still leaves empty once in 20


@dataclass(frozen=True)
class Windows:
    """Each holds only days (or months, or years) that the data cover."""

    before: Periods
    after: Periods

    @property
    def days(self) -> tuple[int, int]:
        return int(self.before.days.sum()), int(self.after.days.sum())


def between(recorded: Periods, first: int, last: int) -> Periods:
    return recorded[(recorded.numbers >= first) & (recorded.numbers <= last)]


def stretched(recorded: Periods, incidents: int, first: np.datetime64 | None, last: np.datetime64 | None) -> Periods:
    """Run the recorded days on to `first` and `last`, where so few incidents could leave those days empty."""
    if recorded.unit != "day" or not len(recorded):
        return recorded
    days, slack = recorded.numbers, _MOST_DUE * len(recorded) / incidents
    head = days[:0] if first is None else np.arange(first.astype(np.int64), days[0])
    tail = days[:0] if last is None else np.arange(days[-1], last.astype(np.int64)) + 1
    return Periods("day", np.sort(np.concatenate([days, *(end for end in (head, tail) if len(end) <= slack)])))


def require_recorded(recorded: Periods) -> None:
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
    unit, last = recorded.unit, int(recorded.numbers[-1])
    year = 365 if unit == "day" else CYCLE[unit]
    length, lag = {"day": 28, "week": 4}.get(unit, 1), year_lag(unit)
    if checked(preset, Preset) == "last_28_days":
        length = min(length, len(recorded) // 2)
        length = length - length % 7 or length  # whole weeks, so that both hold the same weekdays
        return latest_windows(recorded, length)
    if preset == "last_28_days_vs_average":
        start = last - length + 1
        return Windows(_covered(recorded, start - lag, start - 1, least=0), _covered(recorded, start, last))
    if preset == "last_28_days_vs_last_year":
        before, after = (last - lag - length + 1, last - lag), (last - length + 1, last)
    elif preset == "last_12_months":
        before, after = (last - 2 * year + 1, last - year), (last - year + 1, last)
    else:
        day = recorded.starts[-1]
        month, new_year = day.astype("datetime64[M]"), day.astype("datetime64[Y]")
        month_ago = month - np.timedelta64(12, "M")
        # 29 February falls back to the 28th.
        year_ago = min(month_ago + (day - month), month_ago + np.timedelta64(1, "M") - np.timedelta64(1, "D"))
        days = np.array([new_year - np.timedelta64(1, "Y"), year_ago, new_year], "datetime64[D]")
        first, same_day, start = period_numbers(days, unit).tolist()
        before, after = (first, same_day), (start, last)
    # A day missing from one year is dropped from the other too, or the seasons would differ.
    earlier, later = _covered(recorded, *before), _covered(recorded, *after)
    lag = after[0] - before[0]
    lost_earlier = np.setdiff1d(np.arange(before[0], before[1] + 1), earlier.numbers)
    lost_later = np.setdiff1d(np.arange(after[0], after[1] + 1), later.numbers)
    return Windows(
        earlier[~np.isin(earlier.numbers + lag, lost_later)], later[~np.isin(later.numbers - lag, lost_earlier)]
    )


def dated_windows(recorded: Periods, before: list[np.datetime64] | None, after: list[np.datetime64]) -> Windows:
    """From first and last days. Without `before`, it is the equal stretch just before `after`."""
    require_recorded(recorded)
    first, last = _bounds(after, recorded.unit)
    earlier = _bounds(before, recorded.unit) if before else (2 * first - last - 1, first - 1)
    if earlier[1] >= first:
        raise UserError("The earlier period must end before the later one begins. Check the four dates.")
    return Windows(_covered(recorded, *earlier, least=0), _covered(recorded, first, last, least=0))


def _bounds(days: list[np.datetime64], unit: str) -> tuple[int, int]:
    if days[0] > days[1]:
        raise UserError(f"A period cannot begin on {days[0]} and end on {days[1]}. Swap the two dates.")
    first, last = period_numbers(np.array(days), unit).tolist()
    return first, last


def _covered(recorded: Periods, first: int, last: int, least: float = _LEAST_COVERED) -> Periods:
    window = between(recorded, first, last)
    if len(window) < max(least * (last - first + 1), 1):
        raise UserError(
            f"The comparison needs {Periods(recorded.unit, np.array([first, last])).span}, and the data cover "
            f"{len(window):,} of those {last - first + 1:,} {recorded.unit}s (they run from {recorded.span}). "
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
    unit, before, after = windows.after.unit, windows.before.numbers, windows.after.numbers
    return 4 * len(after) <= PER_YEAR[unit] and np.array_equal(before, after - year_lag(unit))


def _pairs_wanted(unit: str, length: int) -> int:
    """Two years' worth, within limits."""
    return min(_MOST_PAIRS, max(_ENOUGH_PAIRS, int(2 * PER_YEAR[unit] / length)))


def rolling_pairs(recorded: Periods, window: Periods) -> list[Windows]:
    """Earlier windows of the same length, each with its own past year, of which the data cover enough."""
    earlier, length = recorded[recorded.numbers < window.numbers[0]], len(window)
    laters = [
        earlier[stop - length : stop]
        for stop in range(len(earlier), 2 * length - 1, -length)[: _pairs_wanted(recorded.unit, length)]
    ]
    pairs = [Windows(past, later) for later in laters if len(past := past_year(recorded, later)) >= length]
    return pairs if len(pairs) >= _FEWEST_PAIRS else []


def needed_from(recorded: Periods, windows: Windows) -> np.datetime64:
    """The first day that a comparison can draw on, for its history or its chart. Older rows need not be placed."""
    first, last = int(windows.before.numbers[0]), int(windows.after.numbers[-1])
    pairs = [*similar_pairs(recorded, windows), *rolling_pairs(recorded, windows.after)]
    periods = max(last - first + 1, 36, int(_MOST_YEARS * PER_YEAR[recorded.unit]) + 1)
    back = recorded.numbers[max(int(np.searchsorted(recorded.numbers, first)) - periods, 0)]
    return first_days(np.array([min([back, *(pair.before.numbers[0] for pair in pairs)])]), recorded.unit)[0]


def similar_pairs(recorded: Periods, windows: Windows) -> list[Windows]:
    """Pairs of stretches as far apart as the two windows, from which to learn how much counts vary.

    They come from the two years before the later window, or failing that are pieces of the two windows
    themselves. None is longer than a quarter, or each real change of past years would pass for noise.
    """
    start, last = windows.after.numbers[[0, -1]].tolist()
    lag = start - int(windows.before.numbers[0])
    longest = min(len(windows.before), len(windows.after))
    year = PER_YEAR[recorded.unit]
    capped = min(longest, max(int(year / 4), 1))
    halves = [capped >> halving for halving in range(capped.bit_length())]
    lengths = [length - length % 7 or length for length in halves] if recorded.unit == "day" else halves
    known = np.zeros(last - recorded.numbers[0] + 1, bool)
    known[recorded.numbers[recorded.numbers <= last] - recorded.numbers[0]] = True

    def pairs(first: int, stop: int, length: int) -> list[Windows]:
        found = []
        for end in range(stop, max(first, int(recorded.numbers[0]) + lag) + length - 1, -length):
            later = np.arange(end - length, end)
            if known[np.concatenate([later - lag, later]) - recorded.numbers[0]].all():
                found.append(Windows(Periods(recorded.unit, later - lag), Periods(recorded.unit, later)))
                if len(found) == _pairs_wanted(recorded.unit, length):
                    break
        return found

    for fewest in (_ENOUGH_PAIRS, _FEWEST_PAIRS):
        for first, stop in ((int(recorded.numbers[0]), start), (start, start + longest)):
            for length in lengths:
                if len(found := pairs(first, stop, length)) >= fewest:
                    return found
    return []
