"""Tail probabilities of counts, which stay valid where the counts are too small for the normal curve.

Each is a regularised incomplete beta function I_p(a, b), which also takes counts that are not whole:

    binomial, n trials of chance p:                  P(X >= k) = I_p(k, n - k + 1)
    negative binomial, mean r p / (1 - p):           P(X >= k) = I_p(k, r)
"""

import numpy as np
from scipy import special

Values = np.ndarray | float
_NEARLY_POISSON = 1e-7  # a dispersion this close to 1 stands in for the Poisson, which is the limit of both


def binomial_at_least(hits: Values, trials: Values, chance: Values) -> np.ndarray:
    """P(X >= hits). Neither count need be whole. More hits than trials count as so many hits and no miss."""
    any_hit = np.asarray(hits) > 0
    misses = np.maximum(trials - hits, 0)
    tail = special.betainc(np.where(any_hit, hits, 1), misses + 1, chance)
    return np.where(any_hit, tail, 1.0)


def count_tails(observed: Values, mean: Values, variance: Values) -> tuple[np.ndarray, np.ndarray]:
    """P(X <= observed) and P(X >= observed) for a count with this mean and variance; 1 where it cannot vary.

    X is negative binomial if the variance is above the mean, and binomial if below (the family of Katz, 1965).
    With the dispersion D = variance / mean, its size (r or n) is mean / |D - 1|, and its chance p is (D - 1) / D or
    1 - D. Both tails include the tie.
    """
    varies = (np.asarray(mean) > 0) & (np.asarray(variance) > 0)
    mean = np.where(varies, mean, 1.0)
    dispersion = np.where(varies, variance, 1.0) / mean
    overdispersed = dispersion >= 1
    departure = np.maximum(np.abs(dispersion - 1), _NEARLY_POISSON)
    size = mean / departure
    chance = np.where(overdispersed, departure / (1 + departure), departure)
    misses = size - observed  # of the binomial

    has_upper_tail = varies & (np.asarray(observed) > 0)
    upper_shape = np.where(overdispersed, size, np.maximum(misses, 0) + 1)
    at_least = special.betainc(np.where(has_upper_tail, observed, 1.0), upper_shape, chance)

    # P(X <= k) = 1 - P(X >= k + 1), and 1 - I_p(a, b) = I_(1-p)(b, a).
    lower_shape = np.where(overdispersed, size, misses)
    has_lower_tail = varies & ~(lower_shape <= 0)  # a binomial count cannot pass its trials
    at_most = special.betainc(np.where(has_lower_tail, lower_shape, 1.0), observed + 1, 1 - chance)
    return np.where(has_lower_tail, at_most, 1.0), np.where(has_upper_tail, at_least, 1.0)


def two_sided(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """The two-sided p-value: twice the smaller tail, and at most 1."""
    return np.minimum(2 * np.minimum(below, above), 1)
