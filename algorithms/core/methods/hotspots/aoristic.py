"""Aoristic analysis: when incidents happen, if each is known only to lie in a window of time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...progress import Progress, cancel_only, silent, stages
from ...records.values import Labels
from ...stats.significance import LEVEL, Z95, Estimate, q_values, ratio, share_interval, share_of, t_quantile
from ...stats.tails import binomial_at_least
from ...time.hours import DAY, HEAP_HOURS, HOUR, PEAK_HOURS, STROKE_SECONDS, peak_p, peak_sums, usual_on_stroke
from ...time.periods import Periods

WEEK_HOURS = 168
_WEEK = WEEK_HOURS * HOUR
_MONDAY = 4 * DAY  # 5 January 1970
_HEAP_RATIO, _HEAP_P = 1.5, 0.001  # half as many again as the hours around, and well beyond chance
_LEAST_VARIANCE = 0.05  # or windows of whole days, which have none, would make any ripple certain
_DAYS_FOR_WEEKDAYS = 28
_ROWS_AT_ONCE = 250_000
_QUANTUM = 2.0**-36  # sums of its multiples are exact, so row order cannot touch them


@dataclass(frozen=True)
class Spans:
    """Each incident's window, in seconds since 1970. An exact time has no length."""

    start: np.ndarray
    length: np.ndarray
    weight: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Spans":
        return Spans(self.start[rows], self.length[rows], self.weight[rows])


@dataclass(frozen=True)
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
        return self.q <= LEVEL


@dataclass(frozen=True)
class Heap:
    hour: int
    incidents: int
    usual: float  # on the stroke of the two hours either side


@dataclass(frozen=True)
class BusiestDay:
    weekday: int  # with most incidents for each time that it comes round; 0 is Monday
    share: Estimate
    p: float  # for standing out of the seven

    @property
    def stands_out(self) -> bool:
        return self.p <= LEVEL


@dataclass(frozen=True)
class Aoristic:
    spans: Spans
    overall: Week
    categories: Labels | None = None
    progress: Progress = field(default=silent, repr=False)

    @cached_property
    def by_category(self) -> Week:
        kinds = self.categories
        return analyse_week(self.spans, kinds.codes, len(kinds.names), self.progress) if kinds else self.overall

    def by_area(self, area: np.ndarray, areas: int) -> Week:
        """From each incident's area, or -1."""
        return analyse_week(self.spans, area, areas, self.progress)

    @cached_property
    def occurrences(self) -> np.ndarray:
        """How often each weekday comes round in the data's span."""
        days = np.arange(self.spans.start.min() // DAY, self.spans.start.max() // DAY + 1)
        return np.bincount(Periods("day", days).seasons, minlength=7)

    @property
    def tells_weekdays(self) -> bool:
        """Whether the span is long enough to tell a busy weekday from a busy date."""
        return bool(self.occurrences.sum() >= _DAYS_FOR_WEEKDAYS)

    @property
    def per_weekday(self) -> np.ndarray:
        return ratio(self.overall.table[0].sum(axis=1), self.occurrences)

    @cached_property
    def busiest_day(self) -> BusiestDay:
        total, day = self.overall.total[0] / self._dispersion(), int(np.nan_to_num(self.per_weekday).argmax())
        share = min(self.overall.table[0, day].sum() / self.overall.total[0], 1)
        p = min(7 * float(binomial_at_least(share * total, total, self.occurrences[day] / self.occurrences.sum())), 1.0)
        return BusiestDay(day, share_of(share * total, total), p)

    def _dispersion(self) -> float:
        """How far dates differ beyond chance and their weekday. Steps from one to the next leave the seasons out."""
        if not self.tells_weekdays:
            return 1.0
        days = self.spans.start // DAY
        days -= days.min()
        by_date = np.bincount(days, self.spans.weight)
        weekday, dof = np.arange(len(by_date)) % 7, len(by_date) - 7
        residuals = by_date - (np.bincount(weekday, by_date) / np.bincount(weekday))[weekday]
        variance = (np.diff(residuals) ** 2).sum() / (2 * dof) * (t_quantile(dof) / Z95) ** 2
        return max(float(variance / by_date.mean()), 1.0)

    @property
    def hour_shares(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each hour's share of all incidents, with its lower and upper limit."""
        hours, total = self.overall.table[0].sum(axis=0), self.overall.total[0]
        return hours / total, *share_interval(np.minimum(hours, total), total)

    @cached_property
    def start_shares(self) -> np.ndarray | None:
        """The same by start time alone; None where no incident has a window."""
        spans = self.spans
        if not spans.length.any():
            return None
        return np.bincount(spans.start % DAY // HOUR, spans.weight, 24) / self.overall.total[0]

    def share_lasting(self, days: int) -> float:
        return float(self.spans.weight[self.spans.length >= days * DAY].sum() / self.overall.total[0])

    @cached_property
    def heaps(self) -> list[Heap]:
        """Midnight and noon, where far more windows begin on their stroke than on that of the hours around."""
        on_stroke = self.spans.take((self.spans.start % HOUR < STROKE_SECONDS) & (self.spans.length != DAY))
        strokes = np.bincount(on_stroke.start % DAY // HOUR, on_stroke.weight, 24)
        return [
            Heap(hour, int(here), usual)
            for hour, here, usual in ((hour, strokes[hour], usual_on_stroke(strokes, hour)) for hour in HEAP_HOURS)
            if here >= _HEAP_RATIO * usual and binomial_at_least(here, here + 4 * usual, 1 / 5) < _HEAP_P
        ]

    def inflates_peak(self, heap: Heap) -> bool:
        return bool((heap.hour - self.overall.first_hour[0]) % 24 < PEAK_HOURS)


def aoristic(spans: Spans, categories: Labels | None = None, progress: Progress = silent) -> Aoristic:
    return Aoristic(spans, analyse_week(spans, progress=progress), categories, cancel_only(progress))


def analyse_week(spans: Spans, group: np.ndarray | None = None, groups: int = 1, progress: Progress = silent) -> Week:
    """Each weight is spread evenly over its window (Ratcliffe, 2000). A `group` of -1 is left out."""
    table, variance = np.zeros((groups, WEEK_HOURS)), np.zeros(groups)
    for some, their_group in _batches(spans, group, progress):
        table += _spread(some, their_group, groups)
        relative = np.ones(len(their_group))
        relative[some.length > 0] = _quantised(_relative_variance(some.length[some.length > 0] / HOUR))
        variance += np.bincount(their_group, some.weight * relative, groups)
    table = np.round(np.maximum(table, 0), 8).reshape(groups, 7, 24) + 0.0
    hours = table.sum(axis=1)
    total, runs = np.round(hours.sum(axis=1)), np.round(peak_sums(hours), 6)
    best = np.minimum(runs.max(axis=1), total)
    variance = np.maximum(np.round(variance / np.maximum(total, 1), 9), _LEAST_VARIANCE)
    p = np.where(total > 0, peak_p(best / variance, total / variance), np.nan)
    return Week(table, total, runs.argmax(axis=1), ratio(best, total), *share_interval(best, total), q_values(p))


def _batches(spans: Spans, group: np.ndarray | None, progress: Progress) -> Iterator[tuple[Spans, np.ndarray]]:
    for first, _ in stages(range(0, len(spans.start), _ROWS_AT_ONCE), progress):
        some = spans.take(rows := slice(first, first + _ROWS_AT_ONCE))
        if group is None:
            yield some, np.zeros(len(some.start), np.int64)
        else:
            yield some.take(known := group[rows] >= 0), group[rows][known].astype(np.int64)


def _quantised(values: np.ndarray) -> np.ndarray:
    return np.round(values / _QUANTUM) * _QUANTUM


def _spread(spans: Spans, group: np.ndarray, groups: int) -> np.ndarray:
    """A window is a step up in density at its start and a step down at its end, so its length costs nothing."""
    start, size = (spans.start - _MONDAY) % _WEEK, groups * WEEK_HOURS
    # A window inside one clock hour is that hour, which also spares the steps from huge densities.
    brief = start % HOUR + spans.length <= HOUR
    table = np.bincount((group * WEEK_HOURS + start // HOUR)[brief], spans.weight[brief], size).reshape(groups, -1)
    if brief.all():
        return table
    start, length, group = start[~brief], spans.length[~brief], group[~brief]
    density, steps, level = _quantised(spans.weight[~brief] * HOUR / length), np.zeros(size), np.zeros(groups)
    for edge, sign in ((start, 1), (start + length, -1)):
        hour, seconds = np.divmod(edge, HOUR)
        late = _quantised(density * seconds / HOUR)
        for at, step in ((hour, density - late), (hour + 1, late)):
            weeks, hour_of_week = np.divmod(at, WEEK_HOURS)
            steps += sign * np.bincount(group * WEEK_HOURS + hour_of_week, step, size)
            level -= sign * np.bincount(group, step * weeks, groups)  # each week gone by covers every hour
    return table + steps.reshape(groups, -1).cumsum(axis=1) + level[:, None]


def _relative_variance(hours: np.ndarray) -> np.ndarray:
    """Of a window's share in the peak hours, if it began at a random time, against that of an exact time."""
    chance = PEAK_HOURS / 24
    arc = np.where(hours % 24 > 24 - PEAK_HOURS, 24 - hours % 24, hours % 24)
    short, long = np.minimum(arc, PEAK_HOURS), np.maximum(arc, PEAK_HOURS)
    mean_square = short**2 * (long - short / 3) / 24
    return (mean_square - (arc * chance) ** 2) / hours**2 / (chance * (1 - chance))
