"""Windows of time, and how their weight is spread over the hours of the week."""

from dataclasses import dataclass

import numpy as np

from ...time.hours import DAY, HOUR, PEAK_HOURS

WEEK_HOURS = 168
_WEEK = WEEK_HOURS * HOUR
_MONDAY = 4 * DAY  # 5 January 1970
_QUANTUM = 2.0**-36  # sums of its multiples are exact, so row order cannot touch them


@dataclass(frozen=True)
class TimeWindows:
    """When each incident may have happened, in seconds since 1970 by the local clock. An exact time has no length."""

    start: np.ndarray
    length: np.ndarray
    weight: np.ndarray  # how many incidents the row stands for

    @classmethod
    def between(cls, starts: np.ndarray, ends: np.ndarray | None = None) -> "TimeWindows":
        """From date-times. An end that is missing, or before its start, leaves an exact time."""
        starts = np.asarray(starts, "datetime64[s]")
        ends = starts if ends is None else np.fmax(np.asarray(ends, "datetime64[s]"), starts)
        return cls(starts.astype(np.int64), (ends - starts).astype(np.int64), np.ones(len(starts), np.int64))

    def __len__(self) -> int:
        return len(self.start)

    def take(self, rows: np.ndarray | slice) -> "TimeWindows":
        """Some rows, by a mask, positions or a slice."""
        return TimeWindows(self.start[rows], self.length[rows], self.weight[rows])


def spread_over_week(windows: TimeWindows, group: np.ndarray, groups: int) -> np.ndarray:
    """Groups x hours of the week, from Monday: each weight, shared among the hours by the time that it spends in each.

    A window is a step up in weight per hour at its start and a step down at its end. The running sum of all steps
    gives each hour's weight, so a long window costs no more than a short one.
    """
    start = (windows.start - _MONDAY) % _WEEK

    def by_hour(their_group: np.ndarray, hour: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(their_group * WEEK_HOURS + hour, values, groups * WEEK_HOURS).reshape(groups, WEEK_HOURS)

    # A window inside one clock hour is that hour, which also spares the steps from huge rates.
    brief = start % HOUR + windows.length <= HOUR
    table = by_hour(group[brief], start[brief] // HOUR, windows.weight[brief])
    if brief.all():
        return table

    windows, start, group = windows.take(~brief), start[~brief], group[~brief]
    rate = _quantised(windows.weight * HOUR / windows.length)
    steps = np.zeros((groups, WEEK_HOURS))
    whole_weeks = np.zeros(groups)
    for edge, sign in ((start, 1), (start + windows.length, -1)):
        hour, seconds = np.divmod(edge, HOUR)
        # An edge within an hour makes part of its step in that hour, and the rest in the next.
        deferred = _quantised(rate * seconds / HOUR)
        for step_hour, step in ((hour, rate - deferred), (hour + 1, deferred)):
            weeks_later, hour_of_week = np.divmod(step_hour, WEEK_HOURS)
            steps += sign * by_hour(group, hour_of_week, step)
            whole_weeks -= sign * np.bincount(group, step * weeks_later, groups)  # each week gone by covers every hour
    return table + steps.cumsum(axis=1) + whole_weeks[:, None]


def relative_variance(windows: TimeWindows) -> np.ndarray:
    """Of each window's share in the peak hours, if it began at a random time, against that of an exact time.

    Whole days add the same to any hours, so only the rest of a window varies: an arc on the clock. As an arc of a hours
    slides past one of b (a <= b), their overlap is a trapezium, whose mean square is a^2 (b - a / 3) / 24.
    """
    relative = np.ones(len(windows))
    lasting = windows.length > 0
    hours = windows.length[lasting] / HOUR
    rest = hours % 24
    arc = np.where(rest > 24 - PEAK_HOURS, 24 - rest, rest)  # a near-whole day varies as its gap does
    shorter = np.minimum(arc, PEAK_HOURS)
    longer = np.maximum(arc, PEAK_HOURS)
    chance = PEAK_HOURS / 24
    overlap_variance = shorter**2 * (longer - shorter / 3) / 24 - (arc * chance) ** 2
    relative[lasting] = _quantised(overlap_variance / hours**2 / (chance * (1 - chance)))
    return relative


def _quantised(values: np.ndarray) -> np.ndarray:
    return np.round(values / _QUANTUM) * _QUANTUM
