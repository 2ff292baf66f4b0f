"""Spatial autocorrelation: whether neighbouring areas have like values, by Moran's (1950) I."""

from typing import Any

import numpy as np

from .significance import simulated_p

_FEWEST_AREAS = 4  # three values have only six orders, so no p-value could be small
_ROUNDING = 1e-7  # values that differ by less are taken as equal, such as the residuals of an exact fit


def morans_i(values: np.ndarray, weights: Any) -> np.ndarray:
    """I = (n / sum W) z'Wz / z'z for each row of `values`, with z the row less its mean.

    `weights` is W, a dense or sparse matrix of n x n areas.
    """
    areas = values.shape[-1]
    centred = values - values.mean(axis=-1, keepdims=True)
    spatial_lag = (weights @ centred.T).T
    cross_products = (centred * spatial_lag).sum(axis=-1)
    squares = (centred**2).sum(axis=-1)
    return cross_products / squares * areas / weights.sum()


def moran_test(
    values: np.ndarray, weights: Any, rng: np.random.Generator, permutations: int = 999
) -> tuple[float, float]:
    """I over the known values, and its one-sided permutation p-value. Both are NaN where nothing can be tested."""
    known = np.isfinite(values)
    values = values[known]
    if len(values) < _FEWEST_AREAS or np.ptp(values) < _ROUNDING:
        return np.nan, np.nan
    if not known.all():
        weights = weights[known][:, known]
    permuted = rng.permuted(np.tile(values, (permutations, 1)), axis=1)
    statistics = morans_i(np.vstack([values, permuted]), weights)
    observed = statistics[0]
    return float(observed), float(simulated_p(observed, statistics[1:]))
