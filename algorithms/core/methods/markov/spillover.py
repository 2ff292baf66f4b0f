"""Each area's excess of activity after active neighbours, over the stable-risk null.

The statistic is the number of periods in which the area was active after its neighbours were, less the number
due if their state had not mattered: the numerator of the Cochran-Mantel-Haenszel test, for one area.

A simulated p-value stops at 0.001, which cannot survive false discovery control over thousands of areas. So the
p-value is the largest of three: a gamma tail with the null's mean, variance and skew, which allows for seasons
and drift; the exact hypergeometric tail, which allows for sparse counts; and the share of simulations as large.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ...stats.significance import LEVEL, q_values, ratio

_FEWEST_SIMULATIONS = 19  # with fewer, no simulated p-value reaches 0.05


@dataclass(frozen=True)
class Spillover:
    """NaN for an island, and for an area whose own or neighbours' state never varied enough to test."""

    excess: np.ndarray  # in active periods
    p: np.ndarray
    q: np.ndarray

    @property
    def flagged(self) -> np.ndarray:
        """The areas that pass false discovery control at 5%."""
        return self.q <= LEVEL

    @property
    def tested(self) -> int:
        """How many areas have a p-value."""
        return int((~np.isnan(self.q)).sum())


class LocalNull:
    """Gathers each area's null distribution, batch by batch."""

    def __init__(self, observed: np.ndarray) -> None:
        self.observed = observed
        self.simulations = 0
        self.powers = np.zeros((3, len(observed)))
        self.as_large = np.zeros(len(observed))

    def add(self, simulated: np.ndarray) -> None:
        """Take in the statistic as areas x simulations."""
        self.simulations += simulated.shape[1]
        self.as_large += (simulated >= self.observed[:, None] - 1e-4).sum(axis=1)
        squares = simulated * simulated
        self.powers += [
            np.einsum("as->a", simulated),
            np.einsum("as->a", squares),
            np.einsum("as,as->a", squares, simulated),
        ]

    def spillover(self, tables: np.ndarray, linked: np.ndarray) -> Spillover:
        """`tables` holds the observed counts of [own, neighbours, own next, area]."""
        both_exposures = tables.sum(axis=2).all(axis=1)
        both_outcomes = tables.sum(axis=1).all(axis=1)
        testable = (both_exposures & both_outcomes).any(axis=0) & linked & (self.simulations >= _FEWEST_SIMULATIONS)

        simulated_tail = self.as_large / max(self.simulations, 1)
        p = np.fmax(self._gamma_tail(), np.maximum(_exact_tail(tables), simulated_tail))
        p = np.where(testable, p, np.nan)
        mean = self.powers[0] / max(self.simulations, 1)
        return Spillover(np.where(testable, self.observed - mean, np.nan), p, q_values(p))

    def _gamma_tail(self) -> np.ndarray:
        """Of the shifted gamma distribution that has the simulations' mean, variance and skewness."""
        mean, mean_square, mean_cube = self.powers / max(self.simulations, 1)
        variance = mean_square - mean**2
        variance[variance <= 1e-6] = 0  # rounding
        third_moment = mean_cube - 3 * mean * variance - mean**3
        skewness = np.fmax(ratio(third_moment, variance**1.5), 0.01)
        shape = 4 / skewness**2
        z = ratio(self.observed - mean, np.sqrt(variance))
        return special.gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0))


def _exact_tail(tables: np.ndarray) -> np.ndarray:
    """The chance of as many active periods after active neighbours, given the margins of an area's two tables."""
    size = tables.sum(axis=(1, 2))
    exposed = tables[:, 1].sum(axis=1)
    active = tables[:, :, 1].sum(axis=1)
    log_factorial = special.gammaln(np.arange(size.max() + 1) + 1)
    hits = np.arange(np.minimum(exposed, active).max() + 1)

    def log_ways(among: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        ways = (
            log_factorial[among]
            - log_factorial.take(chosen, mode="clip")
            - log_factorial.take(among - chosen, mode="clip")
        )
        return np.where((chosen >= 0) & (chosen <= among), ways, -np.inf)

    tails = []
    for areas in np.array_split(np.arange(tables.shape[-1]), 1 + tables.shape[-1] * len(hits) // 500_000):
        n, m, k = (margin[:, areas, None] for margin in (size, exposed, active))
        # Hypergeometric chances of each number of hits, in the tables for a quiet and for an active start.
        from_quiet, from_active = np.exp(log_ways(k, hits) + log_ways(n - k, m - hits) - log_ways(n, m))
        at_least = np.pad(np.cumsum(from_active[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
        observed = tables[:, 1, 1, areas].sum(axis=0)
        still_needed = np.clip(observed[:, None] - hits, 0, len(hits))
        tails.append((from_quiet * np.take_along_axis(at_least, still_needed, axis=1)).sum(axis=1))
    return np.minimum(np.concatenate(tails), 1)
