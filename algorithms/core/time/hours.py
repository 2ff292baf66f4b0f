"""The busiest hours and days of a set of incidents, in words that claim no more than the incidents show.

Hours: the four hours running that hold most incidents, if a binomial test sets them apart from an even spread.
Records heap on the stroke of midnight and noon, which often stand for an unknown time, so those count for less.
Where the incidents are too few to tell, a background such as the whole city's hours has a say.

Days: the run of weekdays that stands furthest above an even spread, by a quasi-binomial test on the counts by date.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..house_style import clock
from ..stats.significance import LEVEL
from ..stats.tails import binomial_at_least
from .periods import WEEKDAYS, Periods

HOUR, DAY = 3600, 86_400
PEAK_HOURS = 4  # half a shift
HEAP_HOURS = (0, 12)
STROKE_SECONDS = 120  # many systems write 00:01 for an unknown time
_BACKGROUND_WEIGHT = 30  # incidents; from 10 to 100, Chicago's blocks have their next year's hours foretold alike
# Rules of thumb.
_FEWEST_DAYS = 21  # in a shorter span, a busy weekday cannot be told from a busy date
_LEAST_EXCESS = 1.25  # a smaller lead over an even spread is not worth a change of shifts
_NIGHT_ENDS = 6 * HOUR
# The sets of weekdays that are tried: one, two or three days running, and Monday to Friday.
_DAYS_RUNNING = [[(first + day) % 7 for day in range(size)] for size in (1, 2, 3) for first in range(7)]
_DAY_SETS = [*_DAYS_RUNNING, [0, 1, 2, 3, 4]]
_IN_DAY_SET = np.array([[day in chosen for day in range(7)] for chosen in _DAY_SETS])


@dataclass(frozen=True)
class Background:
    """The hours of many incidents, such as the city's of the same kind. Make it once for all places."""

    hours: np.ndarray  # incidents in each hour of the day, less the heaps
    trust: np.ndarray  # by hour: the share of the times on its stroke that are real

    @classmethod
    def of(cls, times: np.ndarray) -> "Background":
        """From local times. A heaped stroke is trusted for as many times as the strokes around it hold."""
        hour, on_stroke = _hour_and_stroke(times)
        strokes = np.bincount(hour[on_stroke], minlength=24)
        trust = np.ones(24)
        for heaped in HEAP_HOURS:
            trust[heaped] = min(usual_on_stroke(strokes, heaped) / max(strokes[heaped], 1), 1)
        heaps = strokes * (1 - trust)
        return cls(np.bincount(hour, minlength=24) - heaps, trust)


@dataclass(frozen=True)
class BusiestTimes:
    """The hours and the weekdays that stand out, if any do."""

    first_hour: int | None = None  # of the busiest PEAK_HOURS; None where no hours stand out
    share: float = np.nan  # of the incidents, in those hours
    borrowed: bool = False  # the incidents alone do not settle the hours, so the background had a say
    weekdays: tuple[int, ...] = ()  # 0 is Monday; empty where no days stand out
    weekday_share: float = np.nan

    @property
    def hours(self) -> str:
        """`18:00 to 22:00`, with `likely` before it where the background had a say; or nothing."""
        if self.first_hour is None:
            return ""
        return f"likely {hours_from(self.first_hour)}" if self.borrowed else hours_from(self.first_hour)

    @property
    def days(self) -> str:
        """`mostly Fri and Sat`, or `more on Fri and Sat` where those hold half at most; or nothing."""
        if not self.weekdays:
            return ""
        short = [WEEKDAYS[day][:3] for day in self.weekdays]
        names = " and ".join(short) if len(short) <= 2 else f"{short[0]} to {short[-1]}"
        return f"mostly {names}" if self.weekday_share > 0.5 else f"more on {names}"

    @property
    def words(self) -> str:
        """`18:00 to 22:00, mostly Fri and Sat`, either half alone, or nothing."""
        return ", ".join(filter(None, [self.hours, self.days]))


def busiest_times(times: np.ndarray, background: Background | None = None, *, hours: bool = True) -> BusiestTimes:
    """From local times known to the day at least. Without `hours`, their time of day is not looked at."""
    if not len(times):
        return BusiestTimes()
    found = _busiest_hours(times, background) if hours else BusiestTimes()
    seconds = times.astype("datetime64[s]").astype(np.int64)
    passes_midnight = found.first_hour is not None and found.first_hour + PEAK_HOURS > 24
    if passes_midnight:  # the small hours of Saturday then belong to Friday night
        seconds = seconds - _NIGHT_ENDS
    weekdays, weekday_share = _busiest_days(seconds // DAY)
    return replace(found, weekdays=weekdays, weekday_share=weekday_share)


def hours_from(first: int, length: int = PEAK_HOURS) -> str:
    """`22:00 to 02:00`. A stretch that ends at midnight ends at 24:00."""
    last = (first + length - 1) % 24
    return f"{clock(first)} to {clock(last + 1)}"


def peak_sums(hours: np.ndarray) -> np.ndarray:
    """Along the last axis: the total of the PEAK_HOURS that begin at each hour."""
    stretches = (np.arange(PEAK_HOURS)[:, None] + np.arange(24)) % 24  # a column of hours for each start
    return hours[..., stretches].sum(axis=-2)


def peak_p(in_peak: np.ndarray | float, total: np.ndarray | float) -> np.ndarray:
    """Against an even spread: a binomial tail, times 24 for having picked the best start."""
    return np.minimum(24 * binomial_at_least(in_peak, total, PEAK_HOURS / 24), 1)


def usual_on_stroke(strokes: np.ndarray, hour: int) -> float:
    """The mean number of times on the stroke of the two hours either side."""
    return float(strokes[hour + np.array([-2, -1, 1, 2])].mean())


def _hour_and_stroke(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each time's hour of the day, and whether it lies on the stroke of that hour."""
    hour, seconds = np.divmod(times.astype("datetime64[s]").astype(np.int64) % DAY, HOUR)
    return hour, seconds < STROKE_SECONDS


def _busiest_hours(times: np.ndarray, background: Background | None) -> BusiestTimes:
    """The incidents' own peak if it is clear. Failing that, their peak with a clear background added as a prior."""
    hour, on_stroke = _hour_and_stroke(times)
    trust = (background or Background.of(times)).trust
    by_hour = np.bincount(hour, weights=np.where(on_stroke, trust[hour], 1), minlength=24)
    # Rows with the very same time are one piece of evidence.
    evidence = by_hour * len(np.unique(times)) / len(times)

    first = _clear_peak(evidence)
    borrowed = first is None
    if borrowed and background is not None and _clear_peak(background.hours) is not None:
        prior = _BACKGROUND_WEIGHT * background.hours / background.hours.sum()
        first = _peak(by_hour + prior)
    if first is None:
        return BusiestTimes()
    share = float(peak_sums(by_hour)[first] / by_hour.sum()) if by_hour.any() else np.nan
    return BusiestTimes(first_hour=first, share=share, borrowed=borrowed)


def _peak(by_hour: np.ndarray) -> int:
    """The first hour of the busiest stretch. Of equal stretches, it is the one with most in its two middle hours."""
    in_middle = np.roll(by_hour, -1) + np.roll(by_hour, -2)
    in_stretch = peak_sums(by_hour).round(9)
    return int(np.lexsort((in_middle, in_stretch))[-1])


def _clear_peak(by_hour: np.ndarray) -> int | None:
    """The `_peak`, if it is both beyond chance and large enough to matter."""
    first = _peak(by_hour)
    in_peak, total = peak_sums(by_hour)[first], by_hour.sum()
    significant = peak_p(in_peak, total) <= LEVEL
    large = in_peak >= _LEAST_EXCESS * total * PEAK_HOURS / 24
    return first if significant and large else None


def _busiest_days(days: np.ndarray) -> tuple[tuple[int, ...], float]:
    """The weekdays that stand out and their share of the incidents, from each incident's day number."""
    by_date = np.bincount(days - days.min())
    if len(by_date) < _FEWEST_DAYS:
        return (), np.nan
    weekday = Periods("day", days.min() + np.arange(len(by_date))).seasons
    in_set = _IN_DAY_SET[:, weekday]  # sets x dates
    chance = in_set.mean(axis=1)

    # A habit must show without its busiest date, and beyond the scatter among dates of the same weekday.
    second_highest = np.partition(by_date, -2)[-2]
    capped = np.minimum(by_date, second_highest)
    dispersion = _dispersion_within_weekdays(capped, weekday)
    hits = in_set @ capped / dispersion
    trials = capped.sum() / dispersion

    bonferroni_p = len(_DAY_SETS) * binomial_at_least(hits, trials, chance)
    large = hits / chance >= _LEAST_EXCESS * (trials - hits) / (1 - chance)  # the daily rate, against the other days'
    clear = (bonferroni_p <= LEVEL) & large
    if not clear.any():
        return (), np.nan
    standardised_excess = (hits / trials - chance) / np.sqrt(chance * (1 - chance))
    best = int(np.where(clear, standardised_excess, -np.inf).argmax())
    return tuple(_DAY_SETS[best]), float(in_set[best] @ by_date / len(days))


def _dispersion_within_weekdays(by_date: np.ndarray, weekday: np.ndarray) -> float:
    """The variance of the dates' counts about their weekday's mean, over the mean of all; at least 1."""
    weekday_means = np.bincount(weekday, by_date) / np.bincount(weekday)
    variance = ((by_date - weekday_means[weekday]) ** 2).sum() / (len(by_date) - 7)
    return max(variance / by_date.mean(), 1)
