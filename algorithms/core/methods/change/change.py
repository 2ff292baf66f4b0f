"""Whether counts changed between two stretches of time by more than chance."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import special

from ...stats.significance import LEVEL, q_values
from ...stats.tails import binomial_at_least, two_sided
from ...time.periods import Periods

# Why a change that passes the test is no finding.
Explanation = Literal["late reports", "few events", "rebound", "relabelled", "redrawn"]
_MATERIAL_SHIFT = 0.02  # in the located share; chosen by eye, as a smaller one moves no finding


@dataclass(frozen=True, kw_only=True)
class Change:
    """An entry for each series. With no incident in either window there is no test, and the results are NaN."""

    before: np.ndarray
    after: np.ndarray
    ratio: np.ndarray  # of the rates, after over before; infinite from zero
    lower: np.ndarray
    upper: np.ndarray
    p: np.ndarray
    q: np.ndarray
    dispersion: np.ndarray
    exposure: np.ndarray  # the later over the earlier
    explanation: np.ndarray  # an `Explanation`, or an empty string
    weight: np.ndarray | float = 1.0  # of a rise in the control of false discoveries
    share: "Change | None" = None  # for areas: against their own past and the rest of the city. It gives p and q.

    @property
    def deciding(self) -> "Change":
        """The test that gives p and q."""
        return self.share or self

    @property
    def expected(self) -> np.ndarray:
        """The later count if nothing had changed."""
        return self.deciding.before * self.deciding.exposure

    @property
    def direction(self) -> np.ndarray:
        """1 for a rise beyond chance that nothing else explains, -1 for such a fall, otherwise 0."""
        found = (self.q <= LEVEL) & (self.explanation == "")
        return np.where(found, np.where(self.ratio > 1, 1, -1), 0)

    @property
    def comparable(self) -> np.ndarray:
        """Whether each series stands for the same offence and the same ground in both periods."""
        return (self.explanation != "relabelled") & (self.explanation != "redrawn")

    def explained(self, rows: np.ndarray, explanation: Explanation) -> "Change":
        """The same tests, where these series are no longer findings."""
        explanations = self.explanation.copy()
        explanations[rows] = explanation
        return replace(self, explanation=explanations)

    def retested(self, rows: np.ndarray, *, after: np.ndarray | None = None, exposure_factor: float = 1.0) -> "Change":
        """The deciding test of some series again, with other later counts or a scaled exposure."""
        test = self.deciding
        later = test.after[rows] if after is None else after
        return rate_test(test.before[rows], later, test.exposure[rows] * exposure_factor, test.dispersion[rows])

    def bar(self, discoveries: int = 1) -> np.ndarray:
        """The largest p at which each series' rise is flagged, where the whole list has so many discoveries."""
        weights = np.broadcast_to(self.deciding.weight, len(self.p))
        return LEVEL * np.minimum(weights * discoveries / max(np.isfinite(self.p).sum(), 1), 1)

    def least_rise(self, row: int) -> float:
        """About the smallest later count that would be flagged in one series, were it the only one to change."""
        expected = self.expected[row]
        candidates = np.ceil(expected + np.geomspace(1, 1e3 + 20 * expected, 500))
        flagged = self.retested(np.full(len(candidates), row), after=candidates).p <= self.bar()[row]
        return float(candidates[flagged].min()) if flagged.any() else np.nan


class Tally:
    """Counts of several series in any stretch of periods, from each row's series, period number and count."""

    def __init__(self, series: np.ndarray, size: int, numbers: np.ndarray, counts: np.ndarray) -> None:
        self.order = np.argsort(numbers)
        self.size = size
        self.series = series[self.order]
        self.numbers = numbers[self.order]
        self.counts = counts[self.order]

    def within(self, window: Periods) -> np.ndarray:
        """Each series' count."""
        return self.weighted(window, np.ones(len(window))).astype(np.int64)

    def weighted(self, window: Periods, weights: np.ndarray) -> np.ndarray:
        """Each series' count, with a weight for each of the window's periods."""
        first, rows = window.numbers[0], self._spanning(window)
        weight_of_period = np.bincount(window.numbers - first, weights)  # 0 in a gap
        row_weights = weight_of_period[self.numbers[rows] - first]
        return np.bincount(self.series[rows], self.counts[rows] * row_weights, self.size)

    def rows_in(self, window: Periods) -> np.ndarray:
        """The positions, as they were given, of the rows in a window."""
        rows = self._spanning(window)
        return self.order[rows][np.isin(self.numbers[rows], window.numbers)]

    def _spanning(self, window: Periods) -> slice:
        return slice(*np.searchsorted(self.numbers, [window.numbers[0], window.numbers[-1] + 1]))


def rate_test(
    before: np.ndarray, after: np.ndarray, exposure: np.ndarray | float, dispersion: np.ndarray | float = 1.0
) -> Change:
    """The exact conditional test of two Poisson counts (Przyborowski and Wilenski, 1940).

    Given their sum, `after` is binomial with chance e / (1 + e), where e is the exposure. p is twice the smaller
    tail, and the interval is Clopper and Pearson's, so the two always agree.

    Parameters
    ----------
    before, after : numpy.ndarray
        The two counts of each series.
    exposure : numpy.ndarray or float
        The later exposure over the earlier, such as the ratio of the periods' lengths.
    dispersion : numpy.ndarray or float
        The variance as a multiple of Poisson's. Overdispersed counts carry less information, so both are first
        divided by it.

    Returns
    -------
    Change
    """
    earlier = before / dispersion
    later = after / dispersion
    later_chance = exposure / (1 + exposure)
    lower_tail = binomial_at_least(earlier, earlier + later, 1 - later_chance)
    upper_tail = binomial_at_least(later, earlier + later, later_chance)
    one_if_tested = np.where(before + after > 0, 1.0, np.nan)
    p = one_if_tested * two_sided(lower_tail, upper_tail)

    with np.errstate(divide="ignore", invalid="ignore"):
        odds = after / before
        lower_odds = _least_odds(later, earlier)
        upper_odds = 1 / _least_odds(earlier, later)
    odds_to_ratio = one_if_tested / exposure
    return Change(
        before=before,
        after=after,
        ratio=odds * odds_to_ratio,
        lower=lower_odds * odds_to_ratio,
        upper=upper_odds * odds_to_ratio,
        p=p,
        q=q_values(p),
        dispersion=dispersion * one_if_tested,
        exposure=exposure * np.ones_like(p),
        explanation=np.full(np.shape(p), "", object),
    )


def _least_odds(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """Clopper and Pearson's lower 95% limit for a share, as odds."""
    share = np.where(hits > 0, special.betaincinv(np.where(hits > 0, hits, 1), misses + 1, LEVEL / 2), 0)
    return share / (1 - share)


def shift_in_share(located: np.ndarray, unlocated: np.ndarray) -> float:
    """The later share of incidents with a location over the earlier; 1 unless it moved clearly and materially."""
    if not located.all():
        return 1.0
    earlier_share, later_share = located / (located + unlocated)
    shift = float(later_share / earlier_share)
    is_clear = rate_test(unlocated[:1], unlocated[1:], located[1] / located[0]).p[0] <= LEVEL
    return shift if is_clear and abs(shift - 1) > _MATERIAL_SHIFT else 1.0
