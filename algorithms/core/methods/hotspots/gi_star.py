"""The Getis-Ord Gi* statistic, its test on counts, and the Mann-Kendall test of its trend."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from ...progress import Progress, silent
from ...stats.significance import ratio
from ...stats.tails import count_tails, two_sided

FEWEST_FOR_TREND = 4  # periods: three have only six orders
_EXTREME = 0.99  # the quantile; in the City of London, the cells above it hold a quarter of all crime
_VALUES_AT_ONCE = 100_000  # few enough to stay in the processor's cache


@dataclass(frozen=True)
class LocalTest:
    """Each area's Gi* and its p-value."""

    z: np.ndarray
    p: np.ndarray


def gi_star(counts: np.ndarray, weights: sparse.csr_matrix) -> np.ndarray:
    """The z of Gi* (Ord and Getis, 1995) for areas x periods. `weights` links each area to itself too.

    For a neighbourhood of k of the n areas with sum S, z = (S - k m) / sqrt(k v (n - k) / (n - 1)), where m and v
    are the mean and variance of the period's counts.
    """
    n = len(counts)
    k = np.diff(weights.indptr)[:, None]
    expected = k * counts.mean(axis=0)
    variance = k * (n - k) / max(n - 1, 1) * counts.var(axis=0)
    return ratio(weights @ counts - expected, np.sqrt(variance))


def hot_spot_test(counts: np.ndarray, weights: sparse.csr_matrix) -> LocalTest:
    """Gi* of one set of counts, and p for the neighbourhood being high or low, or the area alone being high."""
    z = gi_star(counts[:, None], weights)[:, 0]
    neighbourhood_p = _count_p(z, weights @ counts, np.diff(weights.indptr), counts.mean())

    # A few extreme areas would swell the spread, and hide those that come next.
    capped_spread = np.minimum(counts, np.quantile(counts, _EXTREME)).std()
    alone_z = ratio(counts - counts.mean(), capped_spread or counts.std())
    alone_p = _count_p(alone_z, counts, 1, counts.mean())

    both_high = (z > 0) & (alone_z > 0)
    smallest_p = np.where(both_high, np.minimum(neighbourhood_p, alone_p), neighbourhood_p)
    # Three tails are tried, where each p allows for two.
    return LocalTest(z, np.minimum(3 / 2 * smallest_p, 1))


def _count_p(z: np.ndarray, sums: np.ndarray, sizes: np.ndarray | int, mean: float) -> np.ndarray:
    """The larger of the normal p and the Poisson p of sums over `sizes` areas, which keeps sparse noise quiet."""
    normal_p = 2 * special.ndtr(-np.abs(z))
    # The tails are slow, so each distinct pair of a sum and a size is worked out once.
    width = len(sums) + 1
    pairs, pair_of_area = np.unique(sums.astype(np.int64) * width + sizes, return_inverse=True)
    pair_sums, pair_sizes = np.divmod(pairs, width)
    expected = pair_sizes * mean
    poisson_p = two_sided(*count_tails(pair_sums, expected, expected))
    return np.maximum(normal_p, poisson_p[pair_of_area])


def mann_kendall(series: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """The Mann-Kendall z of each row. NaN counts as 0.

    S is the number of pairs of periods that rise, less those that fall. With n periods and groups of t equal values,
    its variance is (n (n - 1) (2 n + 5) - the sum of t (t - 1) (2 t + 5)) / 18, and z = (S - sign(S)) / sqrt(variance).
    """
    rows, n = series.shape
    z = np.full(rows, np.nan)
    if n < FEWEST_FOR_TREND:
        return z
    step = max(16, _VALUES_AT_ONCE // n)
    for start in range(0, rows, step):
        values = np.ascontiguousarray(np.nan_to_num(series[start : start + step]).T, np.float32)
        # For each value: how many earlier ones it exceeds, and how many it equals.
        exceeds = np.zeros(values.shape, np.int16 if n < 2**15 else np.int32)
        equals = np.zeros_like(exceeds)
        for lag in range(1, n):
            if lag % 256 == 1:
                progress(start / rows)
            exceeds[lag:] += values[lag:] > values[:-lag]
            equals[lag:] += values[lag:] == values[:-lag]
        rises = exceeds.sum(axis=0)
        falls = n * (n - 1) / 2 - rises - equals.sum(axis=0)
        score = rises - falls
        # Over a group of t ties, e runs from 0 to t - 1, and 6 e (e + 2) sums to t (t - 1) (2 t + 5).
        tie_term = (6.0 * equals * (equals + 2.0)).sum(axis=0)
        variance = (n * (n - 1) * (2 * n + 5) - tie_term) / 18
        z[start : start + step] = ratio(score - np.sign(score), np.sqrt(variance))
    return z
