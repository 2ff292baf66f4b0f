"""Spatial weights between zones, the lags of the flows, and Moran's I."""

import numpy as np

from ..progress import Progress, silent
from ..significance import simulated_p
from .design import Term

_BLOCK = 256
_PERMUTATIONS = 999


def distance_weights(km: np.ndarray) -> np.ndarray:
    """1 / distance to every other zone, with each row scaled to sum to one."""
    apart = km > 0
    np.fill_diagonal(apart, False)
    # Zones that share a centre count as the nearest pair does.
    weights = 1 / np.maximum(km, km.min(where=apart, initial=1e9))
    np.fill_diagonal(weights, 0)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    return weights


def spillover_terms(flows: np.ndarray, weights: np.ndarray, progress: Progress = silent) -> list[Term]:
    """W Y and Y W', which are (W kron I) y and (I kron W) y of the paper's equations 12 and 13."""
    by_origin, by_destination = np.empty_like(weights), np.empty_like(weights)
    for start in range(0, len(flows), _BLOCK):
        progress(start / len(flows))
        rows = slice(start, start + _BLOCK)
        by_origin[rows], by_destination[rows] = weights[rows] @ flows, flows[rows] @ weights.T
    return [
        Term("origin_spillover", "Trips from nearby origins", "spillover", by_origin),
        Term("destination_spillover", "Trips to nearby destinations", "spillover", by_destination),
    ]


def moran(values: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
    """Moran's I = (n / sum W) z'Wz / z'z over the known values, and its one-sided permutation p-value."""
    known = np.isfinite(values)
    if known.sum() < 4 or np.ptp(values[known]) < 1e-7:
        return np.nan, np.nan
    centred = values[known] - values[known].mean()
    weights = weights if known.all() else weights[np.ix_(known, known)]
    rows = np.vstack([centred, rng.permuted(np.tile(centred, (_PERMUTATIONS, 1)), axis=1)])
    statistics = np.einsum("ij,ij->i", rows @ weights, rows) * len(centred) / weights.sum() / (centred @ centred)
    return float(statistics[0]), float(simulated_p(statistics[0], statistics[1:]))
