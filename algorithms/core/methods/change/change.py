"""Whether counts changed between two stretches of time by more than chance."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ...stats.significance import LEVEL, q_values
from ...stats.tails import binomial_at_least, two_sided
from ...time.periods import Periods

_MATERIAL_SHIFT = 0.02  # less moves no finding


@dataclass(frozen=True)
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
    weight: np.ndarray | float = 1.0  # of a rise in the control of false discoveries
    share: "Change | None" = None  # for areas: against their own past and the rest of the city. It gives p and q.

    @property
    def expected(self) -> np.ndarray:
        """The later count if nothing had changed."""
        return (self.share or self).before * (self.share or self).exposure

    def least_rise(self, row: int) -> float:
        """About the smallest later count that would be flagged in one series, were it the only one to change."""
        test = self.share or self
        counts = np.ceil(self.expected[row] + np.geomspace(1, 1e3 + 20 * self.expected[row], 500))
        p = rate_test(np.full(len(counts), test.before[row]), counts, test.exposure[row], test.dispersion[row]).p
        bar = LEVEL * min(np.broadcast_to(test.weight, len(self.p))[row] / np.isfinite(self.p).sum(), 1)
        return float(counts[p <= bar].min()) if (p <= bar).any() else np.nan

    @property
    def direction(self) -> np.ndarray:
        """1 for a rise beyond chance, -1 for such a fall, otherwise 0."""
        return np.where(self.q <= LEVEL, np.where(self.ratio > 1, 1, -1), 0)


class Tally:
    """Counts of several series in any stretch of periods."""

    def __init__(self, series: np.ndarray, size: int, numbers: np.ndarray, counts: np.ndarray) -> None:
        order = np.argsort(numbers)
        self.series, self.numbers, self.counts, self.size = series[order], numbers[order], counts[order], size

    def within(self, window: Periods) -> np.ndarray:
        return self.weighted(window, np.ones(len(window))).astype(np.int64)

    def weighted(self, window: Periods, weights: np.ndarray) -> np.ndarray:
        """With a weight for each of the window's periods."""
        first, stop = window.numbers[0], window.numbers[-1] + 1
        rows = slice(*np.searchsorted(self.numbers, [first, stop]))
        weight_of = np.bincount(window.numbers - first, weights)
        return np.bincount(self.series[rows], self.counts[rows] * weight_of[self.numbers[rows] - first], self.size)


def rate_test(
    before: np.ndarray, after: np.ndarray, exposure: np.ndarray | float, dispersion: np.ndarray | float = 1.0
) -> Change:
    """The exact conditional test of two Poisson counts (Przyborowski and Wilenski, 1940).

    Given their sum, `after` is binomial with chance e / (1 + e), where e is the later exposure over the earlier.
    p is twice the smaller tail, and the interval is Clopper and Pearson's, so the two always agree.
    Overdispersed counts carry less information: both are divided by `dispersion` first.
    """
    old, new = before / dispersion, after / dispersion
    tested = np.where(before + after > 0, 1.0, np.nan)
    chance = exposure / (1 + exposure)
    p = tested * two_sided(binomial_at_least(old, old + new, 1 - chance), binomial_at_least(new, old + new, chance))

    def least_odds(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        share = np.where(top > 0, special.betaincinv(np.where(top > 0, top, 1), bottom + 1, LEVEL / 2), 0)
        return share / (1 - share)

    with np.errstate(divide="ignore", invalid="ignore"):
        estimate, lower, upper = after / before, least_odds(new, old), 1 / least_odds(old, new)
    scale = tested / exposure
    ratios = estimate * scale, lower * scale, upper * scale
    return Change(before, after, *ratios, p, q_values(p), dispersion * tested, exposure * np.ones_like(p))


def shift_in_share(located: np.ndarray, unlocated: np.ndarray) -> float:
    """The later share of incidents with a location over the earlier; 1 unless it moved clearly and materially."""
    if not located.all():
        return 1.0
    earlier, later = located / (located + unlocated)
    moved = rate_test(unlocated[:1], unlocated[1:], located[1] / located[0]).p[0] <= LEVEL
    return float(later / earlier) if moved and abs(later / earlier - 1) > _MATERIAL_SHIFT else 1.0
