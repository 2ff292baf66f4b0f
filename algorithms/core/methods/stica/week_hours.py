"""The week in sixteen slots, and the test of whether a zone keeps hours of its own."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ...stats.significance import t_test
from ...time.hours import HOUR, STROKE_SECONDS, Background

SLOT_HOURS = 3
DAY_STARTS = 4  # the hour, so that a night stays whole and 22:00 to 04:00 is two slots
SLOTS_A_DAY = 24 // SLOT_HOURS
SLOTS = 2 * SLOTS_A_DAY  # the weekdays' and then the weekend's
EVENING = 5  # the slot that begins at 19:00. The weekend runs from Friday's up to Sunday's.
NIGHT = 6  # the slot that begins at 22:00
WINDOW_SLOTS = 2
WINDOW_HOURS = WINDOW_SLOTS * SLOT_HOURS
SHIFT_HOURS = 8
FIRST_HOURS = (DAY_STARTS + SLOT_HOURS * np.arange(SLOTS_A_DAY)) % 24  # of each slot of a day
HOURS_A_WEEK = SLOT_HOURS * np.repeat([5, 2], SLOTS_A_DAY)  # in each slot
_WEEK = 7 * 24
_WEEKEND_STARTS = 4 * 24 + int(FIRST_HOURS[EVENING])  # hours since Monday began
_MONDAY_BEFORE_EPOCH = 3 * 24  # hours: 1 January 1970 was a Thursday


@dataclass(frozen=True, kw_only=True)
class WeekTimes:
    """Where in the week each row falls."""

    week: np.ndarray  # counted from the first row's
    hour: np.ndarray  # of the day
    slot: np.ndarray
    weights: np.ndarray  # the incidents, less the share of them whose time only stands for "unknown"

    @classmethod
    def of(cls, times: np.ndarray, counts: np.ndarray) -> "WeekTimes":
        """Where times heap on the stroke of midnight or noon, those count only as much as any other stroke."""
        hours, seconds = np.divmod(times.astype("datetime64[s]").astype(np.int64), HOUR)
        week, hour_of_week = np.divmod(hours + _MONDAY_BEFORE_EPOCH, _WEEK)
        hour = hour_of_week % 24
        weekend = (hour_of_week >= _WEEKEND_STARTS) & (hour_of_week < _WEEKEND_STARTS + 48)
        trust = np.where(seconds < STROKE_SECONDS, Background.of(times).trust[hour], 1.0)
        return cls(
            week=week - week.min(),
            hour=hour,
            slot=(hour - DAY_STARTS) % 24 // SLOT_HOURS + SLOTS_A_DAY * weekend,
            weights=counts * trust,
        )


def running_sums(values: np.ndarray, length: int) -> np.ndarray:
    """Along the last axis, which goes round the clock: the total of the `length` values that begin at each."""
    return np.sum([np.roll(values, -shift, axis=-1) for shift in range(length)], axis=0)


def window_sums(by_slot: np.ndarray) -> np.ndarray:
    """Along the last axis: from sixteen slots to the six hours that begin at each slot of a day, on all days."""
    return running_sums(by_slot[..., :SLOTS_A_DAY] + by_slot[..., SLOTS_A_DAY:], WINDOW_SLOTS)


def slots_of(window: int) -> np.ndarray:
    """Which of the sixteen slots lie in the six hours that begin at this slot of a day."""
    return (np.arange(SLOTS) - window) % SLOTS_A_DAY < WINDOW_SLOTS


def telling_window(own: np.ndarray, everywhere: np.ndarray) -> int:
    """The six hours in which a zone most exceeds the city's curve, by Pearson's residual. Both are counts by slot."""
    expected = own.sum() * window_sums(everywhere) / everywhere.sum()
    return int(np.argmax((window_sums(own) - expected) / np.sqrt(np.maximum(expected, 1))))


def excess_p(own: np.ndarray, everywhere: np.ndarray, window: int) -> float:
    """The one-sided p that a zone has no larger a share of its incidents in these hours than the rest of the city.

    Both arrays are counts as weeks x slots. This is the test of Mantel and Haenszel (1959), with a 2 x 2 table for each
    week. The excess must also pass a t test over the weeks, so that a few nights with many incidents prove nothing.
    """
    inside = slots_of(window)
    recorded = everywhere.sum(axis=1) > 0
    own, everywhere = own[recorded], everywhere[recorded]
    total = everywhere.sum(axis=1)
    zone_share = own.sum(axis=1) / total
    window_share = everywhere[:, inside].sum(axis=1) / total
    excess = own[:, inside].sum(axis=1) - total * zone_share * window_share
    small_sample = total / np.maximum(total - 1, 1)
    variance = (total * small_sample * zone_share * (1 - zone_share) * window_share * (1 - window_share)).sum()
    if len(excess) < 2 or excess.sum() <= 0 or variance <= 0:
        return 1.0
    against_chance = ndtr(-excess.sum() / np.sqrt(variance))
    standard_error = max(excess.std(ddof=1) / np.sqrt(len(excess)), 1e-12)
    against_weeks = t_test(excess.mean() / standard_error, len(excess) - 1) / 2
    return float(max(against_chance, against_weeks))
