"""The busiest hours and days of a set of incidents, in words that claim no more than the incidents show."""

from dataclasses import dataclass

import numpy as np

from ..house_style import clock
from ..stats.significance import LEVEL
from ..stats.tails import binomial_at_least
from .periods import WEEKDAYS, Periods

HOUR, DAY = 3600, 86_400
PEAK_HOURS = 4
HEAP_HOURS = (0, 12)
STROKE_SECONDS = 120  # many systems write 00:01 for an unknown time
_BACKGROUND_WEIGHT = 30  # incidents; from 10 to 100, Chicago's blocks have their next year's hours foretold alike
_FEWEST_DAYS = 21  # in a shorter span, a busy weekday cannot be told from a busy date
_LEAST_EXCESS = 1.25  # a smaller lead over an even spread is not worth a change of shifts
_MORNING = 6 * HOUR
# One, two or three days running, and Monday to Friday.
_DAY_SETS = [*([(first + day) % 7 for day in range(size)] for size in (1, 2, 3) for first in range(7)), [0, 1, 2, 3, 4]]
_IN_DAY_SET = np.array([[day in chosen for day in range(7)] for chosen in _DAY_SETS])


@dataclass(frozen=True)
class Background:
    """The hours of many incidents, such as the city's of the same kind. Make it once for all places."""

    hours: np.ndarray  # incidents in each hour of the day, less the heaps
    trust: np.ndarray  # by hour: the share of the times on its stroke that are real

    @classmethod
    def of(cls, times: np.ndarray) -> "Background":
        hour, on_stroke = _clock(times)
        strokes, trust = np.bincount(hour[on_stroke], minlength=24), np.ones(24)
        for heaped in HEAP_HOURS:
            trust[heaped] = min(usual_on_stroke(strokes, heaped) / max(strokes[heaped], 1), 1)
        return cls(np.bincount(hour, minlength=24) - strokes * (1 - trust), trust)


@dataclass(frozen=True)
class BusiestTimes:
    first_hour: int | None = None  # of the busiest PEAK_HOURS; None where no hours stand out
    share: float = np.nan  # of the incidents, in those hours
    borrowed: bool = False  # the incidents alone do not settle the hours, so the background had a say
    weekdays: tuple[int, ...] = ()  # 0 is Monday; empty where no days stand out
    weekday_share: float = np.nan

    @property
    def hours(self) -> str:
        if self.first_hour is None:
            return ""
        return f"likely {hours_from(self.first_hour)}" if self.borrowed else hours_from(self.first_hour)

    @property
    def days(self) -> str:
        if not self.weekdays:
            return ""
        first, last = (WEEKDAYS[self.weekdays[end]][:3] for end in (0, -1))
        names = {1: first, 2: f"{first} and {last}"}.get(len(self.weekdays), f"{first} to {last}")
        return f"mostly {names}" if self.weekday_share > 0.5 else f"more on {names}"

    @property
    def words(self) -> str:
        """`18:00 to 22:00, mostly Fri and Sat`, either half alone, or nothing."""
        return ", ".join(filter(None, [self.hours, self.days]))


def busiest_times(times: np.ndarray, background: Background | None = None, *, hours: bool = True) -> BusiestTimes:
    """From local times known to the day at least. Without `hours`, their time of day is not looked at."""
    if not len(times):
        return BusiestTimes()
    seconds = times.astype("datetime64[s]").astype(np.int64)
    first, share, borrowed = _busiest_hours(times, background) if hours else (None, np.nan, False)
    if first is not None and first + PEAK_HOURS > 24:  # Friday night runs into Saturday
        seconds = seconds - _MORNING
    return BusiestTimes(first, share, borrowed, *_busiest_days(seconds // DAY))


def hours_from(first: int, length: int = PEAK_HOURS) -> str:
    return f"{clock(first)} to {clock((first + length - 1) % 24 + 1)}"


def peak_sums(hours: np.ndarray) -> np.ndarray:
    """Along the last axis: the total of the PEAK_HOURS that begin at each hour."""
    return hours[..., (np.arange(PEAK_HOURS)[:, None] + np.arange(24)) % 24].sum(axis=-2)


def peak_p(in_peak: np.ndarray | float, total: np.ndarray | float) -> np.ndarray:
    """Against an even spread: a binomial tail, times 24 for having picked the best start."""
    return np.minimum(24 * binomial_at_least(in_peak, total, PEAK_HOURS / 24), 1)


def usual_on_stroke(strokes: np.ndarray, hour: int) -> float:
    """The mean number of times on the stroke of the two hours either side."""
    return float(strokes[hour + np.array([-2, -1, 1, 2])].mean())


def _clock(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hour, seconds = np.divmod(times.astype("datetime64[s]").astype(np.int64) % DAY, HOUR)
    return hour, seconds < STROKE_SECONDS


def _busiest_hours(times: np.ndarray, background: Background | None) -> tuple[int | None, float, bool]:
    hour, on_stroke = _clock(times)
    hours = np.bincount(hour, np.where(on_stroke, (background or Background.of(times)).trust[hour], 1), 24)
    # Rows with the very same time are one piece of evidence.
    first = _clear_peak(hours * len(np.unique(times)) / len(times))
    borrowed = first is None
    if borrowed and background is not None and _clear_peak(background.hours) is not None:
        first = _peak(hours + _BACKGROUND_WEIGHT * background.hours / background.hours.sum())
    if first is None:
        return None, np.nan, False
    return first, float(peak_sums(hours)[first] / hours.sum()) if hours.any() else np.nan, borrowed


def _peak(hours: np.ndarray) -> int:
    """Of equal stretches, the one with most in its middle."""
    return int(np.lexsort((np.roll(hours, -1) + np.roll(hours, -2), peak_sums(hours).round(9)))[-1])


def _clear_peak(hours: np.ndarray) -> int | None:
    first, total = _peak(hours), hours.sum()
    held = peak_sums(hours)[first]
    return first if peak_p(held, total) <= LEVEL and held >= _LEAST_EXCESS * total * PEAK_HOURS / 24 else None


def _busiest_days(days: np.ndarray) -> tuple[tuple[int, ...], float]:
    by_date = np.bincount(days - days.min())
    if len(by_date) < _FEWEST_DAYS:
        return (), np.nan
    weekday = Periods("day", days.min() + np.arange(len(by_date))).seasons
    inside = _IN_DAY_SET[:, weekday]
    # A habit must show without its busiest date, and beyond the scatter among dates of the same weekday.
    capped = np.minimum(by_date, np.partition(by_date, -2)[-2])
    usual = (np.bincount(weekday, capped) / np.bincount(weekday))[weekday]
    dispersion = max(((capped - usual) ** 2).sum() / (len(capped) - 7) / capped.mean(), 1)
    held, total, chance = inside @ capped / dispersion, capped.sum() / dispersion, inside.mean(axis=1)
    p = len(_DAY_SETS) * binomial_at_least(held, total, chance)
    clear = (p <= LEVEL) & (held / chance >= _LEAST_EXCESS * (total - held) / (1 - chance))
    if not clear.any():
        return (), np.nan
    best = int(np.where(clear, (held / total - chance) / np.sqrt(chance * (1 - chance)), -np.inf).argmax())
    return tuple(_DAY_SETS[best]), float(inside[best] @ by_date / len(days))
