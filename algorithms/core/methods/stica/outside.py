"""An outside series, such as rainfall, set against the zones: figure 11 of Jiang and others, with a test."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ...stats.significance import LEVEL, Z95, Estimate, q_values, ratio, t_test
from ...time.periods import CYCLE, Periods
from .timeline import Timeline

# All three are by judgement.
_FEWEST_PERIODS = 8
_FEWEST_SPARE_PERIODS = 4  # beyond those that the trend and the seasons take
_MOST_LAGS = 60


@dataclass(frozen=True)
class OutsideSteps:
    """An outside series, for each step of a timeline."""

    then: np.ndarray
    before: np.ndarray  # in the period before
    usual: np.ndarray  # for its season, if that recurs; otherwise over all steps


@dataclass(frozen=True)
class Outside:
    """A series that may explain the zones' peaks."""

    name: str
    values: np.ndarray  # the mean in each period, or NaN

    @classmethod
    def of(cls, name: str, times: np.ndarray, values: np.ndarray, periods: Periods) -> "Outside":
        """From dated values, which are averaged over each period."""
        known = ~np.isnat(times) & np.isfinite(values)
        return cls(name, _means(periods.locate(times[known]), values[known], len(periods)))

    def before(self, periods: Periods) -> np.ndarray:
        """The value of the period before each."""
        earlier = np.full(len(periods), np.nan)
        earlier[periods.steps + 1] = self.values[periods.steps]
        return earlier

    def by_step(self, timeline: Timeline) -> OutsideSteps:
        """The values to show beside each step."""
        steps = len(timeline)
        then = _means(timeline.step_of_period, self.values, steps)
        before = _means(timeline.step_of_period, self.before(timeline.periods), steps)
        seasons = timeline.firsts.seasons
        seasons_recur = np.bincount(seasons)[seasons].min() > 1
        peers = seasons if seasons_recur else np.zeros(steps, int)
        return OutsideSteps(then, before, _means(peers, then, peers.max() + 1)[peers])


@dataclass(frozen=True, kw_only=True)
class Link:
    """The partial correlation of one series with one zone."""

    name: str
    zone: int
    lag: int  # 1 where the series is that of the period before
    correlation: float
    lower: float
    upper: float
    q: float

    @property
    def clear(self) -> bool:
        """Whether it is beyond chance, allowing for all the links tested."""
        return self.q <= LEVEL


@dataclass(frozen=True)
class _Correlation:
    estimate: Estimate
    p: float


_UNKNOWN = _Correlation(Estimate(np.nan, np.nan, np.nan), np.nan)


def allows_for_seasons(periods: Periods) -> bool:
    """Whether the periods are enough to take the seasons out."""
    return periods.years[-1] >= 1.5 and periods.unit != "year"


def links(series: list[Outside], incidents: np.ndarray, periods: Periods) -> list[Link]:
    """`incidents` is zones x periods. Correlations are partial, given the trend and, where they recur, the seasons."""
    controls = _trend_and_seasons(periods)
    rates = np.sqrt(incidents / periods.days)  # the root steadies the scatter of counts
    tried = list(product(series, range(len(incidents)), (0, 1)))
    tests = [
        _partial_correlation(rates[zone], outside.before(periods) if lag else outside.values, controls)
        for outside, zone, lag in tried
    ]
    adjusted = q_values(np.array([test.p for test in tests])).tolist()
    return [
        Link(
            name=outside.name,
            zone=zone,
            lag=lag,
            correlation=test.estimate.value,
            lower=test.estimate.lower,
            upper=test.estimate.upper,
            q=q,
        )
        for (outside, zone, lag), test, q in zip(tried, tests, adjusted)
    ]


def _trend_and_seasons(periods: Periods) -> np.ndarray:
    """Periods x terms: a line, a level for each weekday, month or quarter, and yearly waves for days or weeks."""
    terms = [np.ones(len(periods)), periods.years]
    if CYCLE[periods.unit] <= 12 and (periods.unit == "day" or allows_for_seasons(periods)):
        terms += list(np.eye(CYCLE[periods.unit])[periods.seasons].T)
    if periods.unit in ("day", "week") and allows_for_seasons(periods):
        terms += [wave(2 * np.pi * harmonic * periods.years) for wave in (np.sin, np.cos) for harmonic in (1, 2)]
    return np.transpose(terms)


def _partial_correlation(first: np.ndarray, second: np.ndarray, controls: np.ndarray) -> _Correlation:
    """The correlation of the two series' residuals, with Fisher's interval.

    Runs in both series leave fewer periods in effect, by Bartlett's (1935) formula.
    """
    known = np.isfinite(second)
    if known.sum() < _FEWEST_PERIODS:
        return _UNKNOWN
    both = np.column_stack([first, second])[known]
    coefficients, _, rank, _ = np.linalg.lstsq(controls[known], both, rcond=None)
    residuals = both - controls[known] @ coefficients
    lengths = np.linalg.norm(residuals, axis=0)
    spare_periods = len(residuals) - rank
    if (lengths <= 1e-9 * np.linalg.norm(both, axis=0)).any() or spare_periods < _FEWEST_SPARE_PERIODS:
        return _UNKNOWN
    residuals /= lengths
    correlation = float(np.clip(residuals[:, 0] @ residuals[:, 1], -1 + 1e-12, 1 - 1e-12))

    lags = range(1, min(len(residuals) // 4, _MOST_LAGS) + 1)
    autocorrelations = [(residuals[lag:] * residuals[:-lag]).sum(axis=0) for lag in lags]
    inflation = max(1 + 2 * sum(map(np.prod, autocorrelations)), 1)
    dof = max(spare_periods / inflation - 1, 2)
    lower, upper = np.tanh(np.arctanh(correlation) + np.array([-Z95, Z95]) / np.sqrt(dof - 1))
    p = t_test(correlation * np.sqrt(dof / (1 - correlation**2)), dof)
    return _Correlation(Estimate(correlation, lower, upper), float(p))


def _means(group: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    known = (group >= 0) & np.isfinite(values)
    return ratio(np.bincount(group[known], values[known], size), np.bincount(group[known], minlength=size))
