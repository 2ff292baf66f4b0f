"""Aoristic analysis: when incidents happen, if each is known only to lie in a window of time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...progress import Progress, cancel_only, silent, stages
from ...records.values import Labels
from ...stats.dispersion import estimation_allowance
from ...stats.significance import LEVEL, Estimate, q_values, ratio, share_interval, share_of
from ...stats.tails import binomial_at_least
from ...time.hours import DAY, HEAP_HOURS, HOUR, PEAK_HOURS, STROKE_SECONDS, peak_p, peak_sums, usual_on_stroke
from ...time.periods import Periods
from .shifts import ByShift, Shifts, by_shift
from .time_windows import WEEK_HOURS, TimeWindows, relative_variance, spread_over_week

_HEAP_RATIO = 1.5  # half as many again as the hours around; by judgement
_HEAP_P = 0.001  # and well beyond chance
_HOURS_AROUND = 4  # that `usual_on_stroke` averages
_LEAST_VARIANCE = 0.05  # or windows of whole days, which have none, would make any ripple certain
_DAYS_FOR_WEEKDAYS = 28  # four of each weekday
_ROWS_AT_ONCE = 250_000  # bounds the memory


@dataclass(frozen=True, kw_only=True)
class Week:
    """Each group's table, and its busiest PEAK_HOURS hours of the day."""

    table: np.ndarray  # groups x weekdays x hours
    total: np.ndarray
    first_hour: np.ndarray
    share: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    q: np.ndarray  # against an even spread round the clock

    @property
    def has_peak(self) -> np.ndarray:
        """Which groups' busiest hours stand out beyond chance."""
        return self.q <= LEVEL

    def by_shift(self, shifts: Shifts) -> ByShift:
        """Each group's incidents in each shift."""
        return by_shift(self.table.sum(axis=1), shifts)


@dataclass(frozen=True)
class HourShares:
    """Each hour's share of the incidents, with its 95% interval."""

    share: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True)
class Heap:
    """Times that pile up on the stroke of an hour, which likely stands for an unknown time."""

    hour: int
    incidents: int
    usual: float  # on the stroke of the two hours either side


@dataclass(frozen=True)
class BusiestDay:
    """The leading day of the week."""

    weekday: int  # with most incidents for each time that it comes round; 0 is Monday
    share: Estimate
    p: float  # for standing out of the seven

    @property
    def stands_out(self) -> bool:
        """Whether it leads by more than chance."""
        return self.p <= LEVEL


@dataclass(frozen=True)
class Aoristic:
    """When the incidents happened, over the week."""

    windows: TimeWindows
    overall: Week
    categories: Labels | None = None
    progress: Progress = field(default=silent, repr=False)

    @cached_property
    def by_category(self) -> Week:
        """A group for each category, or the one group of all incidents."""
        kinds = self.categories
        return analyse_week(self.windows, kinds.codes, len(kinds.names), self.progress) if kinds else self.overall

    def by_area(self, area: np.ndarray, areas: int) -> Week:
        """From each incident's area, or -1."""
        return analyse_week(self.windows, area, areas, self.progress)

    @cached_property
    def occurrences(self) -> np.ndarray:
        """How often each weekday comes round in the data's span."""
        days = np.arange(self.windows.start.min() // DAY, self.windows.start.max() // DAY + 1)
        return np.bincount(Periods("day", days).seasons, minlength=7)

    @property
    def tells_weekdays(self) -> bool:
        """Whether the span is long enough to tell a busy weekday from a busy date."""
        return bool(self.occurrences.sum() >= _DAYS_FOR_WEEKDAYS)

    @property
    def per_weekday(self) -> np.ndarray:
        """The incidents of an average Monday, Tuesday and so on."""
        return ratio(self.overall.table[0].sum(axis=1), self.occurrences)

    @cached_property
    def busiest_day(self) -> BusiestDay:
        """The leading weekday. Its binomial tail is multiplied by seven, for having picked it."""
        weekday = int(np.nan_to_num(self.per_weekday).argmax())
        share = min(self.overall.table[0, weekday].sum() / self.overall.total[0], 1)
        even_share = self.occurrences[weekday] / self.occurrences.sum()
        effective_total = self.overall.total[0] / self._dispersion()
        p = 7 * float(binomial_at_least(share * effective_total, effective_total, even_share))
        return BusiestDay(weekday, share_of(share * effective_total, effective_total), min(p, 1.0))

    def _dispersion(self) -> float:
        """How far dates differ beyond chance and their weekday. Steps from one to the next leave the seasons out."""
        if not self.tells_weekdays:
            return 1.0
        days = self.windows.start // DAY
        by_date = np.bincount(days - days.min(), self.windows.weight)
        weekday = np.arange(len(by_date)) % 7
        weekday_means = np.bincount(weekday, by_date) / np.bincount(weekday)
        steps = np.diff(by_date - weekday_means[weekday])
        dof = len(by_date) - 7
        variance = (steps**2).sum() / (2 * dof)  # a step has twice a date's variance
        return max(float(variance / by_date.mean() * estimation_allowance(dof)), 1.0)

    @property
    def hour_shares(self) -> HourShares:
        """Each hour's share of all incidents."""
        hours = self.overall.table[0].sum(axis=0)
        total = self.overall.total[0]
        return HourShares(hours / total, *share_interval(np.minimum(hours, total), total))

    @cached_property
    def start_shares(self) -> np.ndarray | None:
        """The same by start time alone; None where no incident has a window."""
        windows = self.windows
        if not windows.length.any():
            return None
        return np.bincount(windows.start % DAY // HOUR, windows.weight, 24) / self.overall.total[0]

    def share_lasting(self, days: int) -> float:
        """The share of incidents whose window is at least so long."""
        return float(self.windows.weight[self.windows.length >= days * DAY].sum() / self.overall.total[0])

    @cached_property
    def heaps(self) -> list[Heap]:
        """Midnight and noon, where far more windows begin on their stroke than on that of the hours around."""
        on_stroke = self.windows.take((self.windows.start % HOUR < STROKE_SECONDS) & (self.windows.length != DAY))
        strokes = np.bincount(on_stroke.start % DAY // HOUR, on_stroke.weight, 24)
        heaps = []
        for hour in HEAP_HOURS:
            here = strokes[hour]
            usual = usual_on_stroke(strokes, hour)
            p = binomial_at_least(here, here + _HOURS_AROUND * usual, 1 / (1 + _HOURS_AROUND))
            if here >= _HEAP_RATIO * usual and p < _HEAP_P:
                heaps.append(Heap(hour, int(here), usual))
        return heaps

    def inflates_peak(self, heap: Heap) -> bool:
        """Whether a heap lies within the busiest hours."""
        return bool((heap.hour - self.overall.first_hour[0]) % 24 < PEAK_HOURS)


def aoristic(windows: TimeWindows, categories: Labels | None = None, progress: Progress = silent) -> Aoristic:
    """Find on which days and at what hours incidents happen, where each is known only to lie in a window of time.

    Each incident's weight of 1 is spread evenly over its window (Ratcliffe, 2000): an hour gets the time that the
    window spends in it, divided by the window's length. The busiest four hours are tested against an even spread.

    Parameters
    ----------
    windows : TimeWindows
        When each incident may have happened, as from `TimeWindows.between(starts, ends)`.
    categories : Labels, optional
        Each incident's offence.

    Returns
    -------
    Aoristic
        `overall` and `by_category` hold the table of weekdays by hours, and the busiest hours.
    """
    return Aoristic(windows, analyse_week(windows, progress=progress), categories, cancel_only(progress))


def analyse_week(
    windows: TimeWindows, group: np.ndarray | None = None, groups: int = 1, progress: Progress = silent
) -> Week:
    """Each group's table of weekdays by hours, and its peak. A `group` of -1 is left out."""
    table = np.zeros((groups, WEEK_HOURS))
    variance_sums = np.zeros(groups)
    for some, their_group in _batches(windows, group, progress):
        table += spread_over_week(some, their_group, groups)
        variance_sums += np.bincount(their_group, some.weight * relative_variance(some), groups)
    # Rounding keeps the last digits from deciding between equal hours, and adding 0 turns -0 into 0.
    table = np.round(np.maximum(table, 0), 8).reshape(groups, 7, 24) + 0.0
    hours = table.sum(axis=1)
    total = np.round(hours.sum(axis=1))
    runs = np.round(peak_sums(hours), 6)
    in_peak = np.minimum(runs.max(axis=1), total)

    # Long windows are smoother than exact times, so the same share of them is stronger evidence.
    variance = np.maximum(np.round(variance_sums / np.maximum(total, 1), 9), _LEAST_VARIANCE)
    p = np.where(total > 0, peak_p(in_peak / variance, total / variance), np.nan)
    lower, upper = share_interval(in_peak, total)
    return Week(
        table=table,
        total=total,
        first_hour=runs.argmax(axis=1),
        share=ratio(in_peak, total),
        lower=lower,
        upper=upper,
        q=q_values(p),
    )


def _batches(
    windows: TimeWindows, group: np.ndarray | None, progress: Progress
) -> Iterator[tuple[TimeWindows, np.ndarray]]:
    """The windows that are in a group, some at a time, with their groups."""
    for first, _ in stages(range(0, len(windows), _ROWS_AT_ONCE), progress):
        rows = slice(first, first + _ROWS_AT_ONCE)
        some = windows.take(rows)
        if group is None:
            yield some, np.zeros(len(some), np.int64)
        else:
            grouped = group[rows] >= 0
            yield some.take(grouped), group[rows][grouped].astype(np.int64)
