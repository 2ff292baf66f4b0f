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

_FEWEST_SIMULATIONS = 19


@dataclass(frozen=True)
class Spillover:
    """NaN for an island, and for an area whose own or neighbours' state never varied enough to test."""

    excess: np.ndarray  # in active periods
    p: np.ndarray
    q: np.ndarray

    @property
    def flagged(self) -> np.ndarray:
        return self.q <= LEVEL

    @property
    def tested(self) -> int:
        return int((~np.isnan(self.q)).sum())


class LocalNull:
    """Gathers each area's null distribution, batch by batch."""

    def __init__(self, observed: np.ndarray) -> None:
        self.observed = observed
        self.simulations = 0
        self.powers = np.zeros((3, len(observed)))
        self.as_large = np.zeros(len(observed))

    def add(self, simulated: np.ndarray) -> None:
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
        testable = (tables.sum(axis=1).all(axis=1) & tables.sum(axis=2).all(axis=1)).any(axis=0)
        testable &= linked & (self.simulations >= _FEWEST_SIMULATIONS)
        mean, second, third = self.powers / max(self.simulations, 1)
        variance = np.where(second - mean**2 > 1e-6, second - mean**2, 0)
        z = ratio(self.observed - mean, np.sqrt(variance))
        skew = np.fmax(ratio(third - 3 * mean * variance - mean**3, variance**1.5), 0.01)
        shape = 4 / skew**2
        gamma = special.gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0))
        p = np.fmax(gamma, np.maximum(_exact_tail(tables), self.as_large / max(self.simulations, 1)))
        p = np.where(testable, p, np.nan)
        return Spillover(np.where(testable, self.observed - mean, np.nan), p, q_values(p))


def _exact_tail(tables: np.ndarray) -> np.ndarray:
    """The chance of as many active periods after active neighbours, given the margins of an area's two tables."""
    size, exposed, active = tables.sum(axis=(1, 2)), tables[:, 1].sum(axis=1), tables[:, :, 1].sum(axis=1)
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
        first, second = np.exp(log_ways(k, hits) + log_ways(n - k, m - hits) - log_ways(n, m))
        at_least = np.pad(np.cumsum(second[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
        needed = np.clip(tables[:, 1, 1, areas].sum(axis=0)[:, None] - hits, 0, len(hits))
        tails.append((first * np.take_along_axis(at_least, needed, axis=1)).sum(axis=1))
    return np.minimum(np.concatenate(tails), 1)
