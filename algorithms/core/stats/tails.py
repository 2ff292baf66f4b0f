"""Tail probabilities of counts, which stay valid where the counts are too small for the normal curve."""

import numpy as np
from scipy import special

Values = np.ndarray | float


def binomial_at_least(hits: Values, trials: Values, chance: Values) -> np.ndarray:
    """P(X >= hits). Neither count need be whole."""
    some = np.asarray(hits) > 0
    return np.where(some, special.betainc(np.where(some, hits, 1), np.maximum(trials - hits, 0) + 1, chance), 1.0)


def count_tails(observed: Values, mean: Values, variance: Values) -> tuple[np.ndarray, np.ndarray]:
    """P(X <= observed) and P(X >= observed) for a count with this mean and variance; 1 where it cannot vary.

    X is negative binomial if the variance is above the mean, and binomial if below (the family of Katz, 1965).
    Both tails include the tie.
    """
    varies = (np.asarray(mean) > 0) & (np.asarray(variance) > 0)
    mean = np.where(varies, mean, 1.0)
    dispersion = np.where(varies, variance, 1.0) / mean
    wide = dispersion >= 1
    gap = np.maximum(np.abs(dispersion - 1), 1e-7)
    size, chance = mean / gap, np.where(wide, gap / (1 + gap), gap)

    def shape(least: Values) -> np.ndarray:
        return np.where(wide, size, np.maximum(size - least, 0) + 1)

    above = special.betainc(np.maximum(observed, 1e-300), shape(observed), chance)
    below = special.betainc(shape(observed + 1), observed + 1, 1 - chance)
    return np.where(varies, below, 1.0), np.where(varies & (np.asarray(observed) > 0), above, 1.0)


def two_sided(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    return np.minimum(2 * np.minimum(below, above), 1)
