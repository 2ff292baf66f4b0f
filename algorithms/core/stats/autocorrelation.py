"""Moran's (1950) I = (n / sum W) z'Wz / z'z, with z the values less their mean."""

from typing import Any

import numpy as np

from .significance import simulated_p


def morans_i(values: np.ndarray, weights: Any) -> np.ndarray:
    """For each row of `values`. `weights` is a dense or sparse matrix."""
    centred = values - values.mean(axis=-1, keepdims=True)
    lagged = (weights @ centred.T).T
    return (centred * lagged).sum(axis=-1) / (centred**2).sum(axis=-1) * values.shape[-1] / weights.sum()


def moran_test(
    values: np.ndarray, weights: Any, rng: np.random.Generator, permutations: int = 999
) -> tuple[float, float]:
    """I over the known values, and its one-sided permutation p-value."""
    known = np.isfinite(values)
    if known.sum() < 4 or np.ptp(values[known]) < 1e-7:
        return np.nan, np.nan
    values, weights = values[known], weights if known.all() else weights[known][:, known]
    statistics = morans_i(np.vstack([values, rng.permuted(np.tile(values, (permutations, 1)), axis=1)]), weights)
    return float(statistics[0]), float(simulated_p(statistics[0], statistics[1:]))
