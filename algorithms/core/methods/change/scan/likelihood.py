"""Log likelihood ratios of a cylinder that holds more cases than expected (Kulldorff 1997). Any other scores 0.

Each rises with the observed count and falls with the expected one, which the searches rely on to pass cylinders over.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

Statistic = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of observed and expected counts
FEWEST_CASES = 2
_TINY = 1e-300


def poisson(cases: int, fewest: int = FEWEST_CASES) -> Statistic:
    """For the Poisson and permutation models, given all `cases`."""

    def statistic(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        inside = observed.astype(float)
        outside = np.maximum(cases - inside, _TINY)
        ratio = inside * np.log(np.maximum(inside, 1) / np.maximum(expected, 1e-100))
        ratio += outside * np.log(outside / np.maximum(cases - expected, 1e-100))
        return np.where(_raised(inside, expected, fewest), ratio, 0.0)

    return statistic


def bernoulli(cases: int, people: int) -> Statistic:
    """For `cases` among so many cases and controls."""

    def fit(hits: np.ndarray | int, trials: np.ndarray | int) -> np.ndarray:
        misses = np.maximum(trials - hits, 0)
        return xlogy(hits, hits) + xlogy(misses, misses) - xlogy(trials, trials)

    def statistic(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        inside = observed.astype(float)
        # A bound pairs one circle's cases with a smaller circle's size.
        size = np.maximum(np.round(expected * people / cases), inside)
        ratio = fit(inside, size) + fit(cases - inside, people - size) - fit(cases, people)
        return np.where(_raised(inside, expected, FEWEST_CASES), ratio, 0.0)

    return statistic


def _raised(observed: np.ndarray, expected: np.ndarray, fewest: int) -> np.ndarray:
    return (observed >= fewest) & (observed > expected * (1 + 1e-9))
