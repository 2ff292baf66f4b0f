"""Log likelihood ratios of a cylinder that holds more cases than expected (Kulldorff 1997). Any other scores 0.

Each rises with the observed count and falls with the expected one, which the searches rely on to pass cylinders over.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

Statistic = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of observed and expected counts
FEWEST_CASES = 2  # in a cluster, as in SaTScan
TIE = 1e-7  # statistics this close, as a share, differ only by rounding
_TINY = 1e-100  # stands for 0 under a logarithm


def poisson(cases: int, fewest: int = FEWEST_CASES) -> Statistic:
    """For the Poisson and permutation models: c log(c / e) + (N - c) log((N - c) / (N - e)), of N `cases`."""

    def statistic(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        inside = observed.astype(float)
        outside = np.maximum(cases - inside, _TINY)
        ratio = inside * np.log(np.maximum(inside, 1) / np.maximum(expected, _TINY))
        ratio += outside * np.log(outside / np.maximum(cases - expected, _TINY))
        return np.where(_is_raised(inside, expected, fewest), ratio, 0.0)

    return statistic


def bernoulli(cases: int, people: int) -> Statistic:
    """For `cases` among so many cases and controls: one share inside and another outside, against one for all."""

    def log_likelihood(hits: np.ndarray | int, trials: np.ndarray | int) -> np.ndarray:
        misses = np.maximum(trials - hits, 0)
        return xlogy(hits, hits) + xlogy(misses, misses) - xlogy(trials, trials)

    def statistic(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        inside = observed.astype(float)
        # A bound pairs one circle's cases with a smaller circle's size.
        size = np.maximum(np.round(expected * people / cases), inside)
        two_shares = log_likelihood(inside, size) + log_likelihood(cases - inside, people - size)
        return np.where(_is_raised(inside, expected, FEWEST_CASES), two_shares - log_likelihood(cases, people), 0.0)

    return statistic


def _is_raised(observed: np.ndarray, expected: np.ndarray, fewest: int) -> np.ndarray:
    return (observed >= fewest) & (observed > expected * (1 + 1e-9))
