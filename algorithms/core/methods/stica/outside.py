"""An outside series, such as rainfall, set against the zones: figure 11 of Jiang and others, with a test."""

from dataclasses import dataclass

import numpy as np

from ...stats.significance import LEVEL, Z95, q_values, ratio, t_test
from ...time.periods import CYCLE, Periods
from .study import Timeline

_FEWEST_PERIODS = 8


@dataclass(frozen=True)
class Outside:
    name: str
    values: np.ndarray  # the mean in each period, or NaN

    @classmethod
    def of(cls, name: str, times: np.ndarray, values: np.ndarray, periods: Periods) -> "Outside":
        known = ~np.isnat(times) & np.isfinite(values)
        return cls(name, _means(periods.locate(times[known]), values[known], len(periods)))

    def before(self, periods: Periods) -> np.ndarray:
        """The value of the period before each."""
        earlier = np.full(len(periods), np.nan)
        earlier[periods.steps + 1] = self.values[periods.steps]
        return earlier

    def by_step(self, timeline: Timeline) -> np.ndarray:
        """Rows for each step's value, that of the step before, and what is usual: for its season, if that recurs."""
        seasons, steps = timeline.firsts.seasons, len(timeline)
        then, before = (
            _means(timeline.step_of_period, values, steps) for values in (self.values, self.before(timeline.periods))
        )
        like = seasons if np.bincount(seasons)[seasons].min() > 1 else np.zeros(steps, int)
        return np.array([then, before, _means(like, then, like.max() + 1)[like]])


@dataclass(frozen=True)
class Link:
    name: str
    zone: int
    lag: int  # 1 where the series is that of the period before
    correlation: float
    lower: float
    upper: float
    q: float

    @property
    def clear(self) -> bool:
        return self.q <= LEVEL


def allows_for_seasons(periods: Periods) -> bool:
    return periods.years[-1] >= 1.5 and periods.unit != "year"


def links(series: list[Outside], incidents: np.ndarray, periods: Periods) -> list[Link]:
    """`incidents` is zones x periods. Correlations are partial, given the trend and, where they recur, the seasons.

    Runs in both series leave fewer periods in effect, by Bartlett's (1935) formula.
    """
    terms = [np.ones(len(periods)), periods.years]
    if CYCLE[periods.unit] <= 12 and (periods.unit == "day" or allows_for_seasons(periods)):
        terms += list(np.eye(CYCLE[periods.unit])[periods.seasons].T)
    if periods.unit in ("day", "week") and allows_for_seasons(periods):
        terms += [wave(2 * np.pi * times * periods.years) for wave in (np.sin, np.cos) for times in (1, 2)]
    rates = np.sqrt(incidents / periods.days)  # the root steadies the scatter of counts
    tests = [
        (outside.name, zone, lag, *_partial_correlation(rates[zone], values, np.transpose(terms)))
        for outside in series
        for zone in range(len(incidents))
        for lag, values in enumerate((outside.values, outside.before(periods)))
    ]
    q = q_values(np.array([test[-1] for test in tests]))
    return [Link(*test[:-1], adjusted) for test, adjusted in zip(tests, q.tolist())]


def _partial_correlation(first: np.ndarray, second: np.ndarray, terms: np.ndarray) -> tuple[float, float, float, float]:
    """With its interval and p."""
    known = np.isfinite(second)
    if known.sum() < _FEWEST_PERIODS:
        return np.nan, np.nan, np.nan, np.nan
    both = np.column_stack([first, second])[known]
    fitted, _, rank, _ = np.linalg.lstsq(terms[known], both, rcond=None)
    rest = both - terms[known] @ fitted
    sizes = np.linalg.norm(rest, axis=0)
    if (sizes <= 1e-9 * np.linalg.norm(both, axis=0)).any() or len(rest) - rank < 4:
        return np.nan, np.nan, np.nan, np.nan
    rest /= sizes
    lasting = sum(np.prod((rest[lag:] * rest[:-lag]).sum(axis=0)) for lag in range(1, min(len(rest) // 4, 60) + 1))
    dof = max((len(rest) - rank) / max(1 + 2 * lasting, 1) - 1, 2)
    correlation = float(np.clip(rest[:, 0] @ rest[:, 1], -1 + 1e-12, 1 - 1e-12))
    lower, upper = np.tanh(np.arctanh(correlation) + np.array([-Z95, Z95]) / np.sqrt(dof - 1))
    return correlation, lower, upper, float(t_test(correlation * np.sqrt(dof / (1 - correlation**2)), dof))


def _means(group: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    known = (group >= 0) & np.isfinite(values)
    return ratio(np.bincount(group[known], values[known], size), np.bincount(group[known], minlength=size))
