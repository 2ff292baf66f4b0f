"""Spatial weights between zones, and the lags of the flows."""

import numpy as np

from ...choices import checked
from ...progress import Progress, silent
from .design import Term, Weights

_BLOCK = 256


def distance_weights(km: np.ndarray, kind: Weights = "inverse") -> np.ndarray:
    """To every other zone. inverse: 1 / distance, with each row scaled to sum to one.

    negative: minus the distance, as the paper prints it. negative_scaled: the same with its rows scaled, which turns
    the sign, so that the farthest zone weighs most.
    """
    if checked(kind, Weights) != "inverse":
        between = km - np.diag(km.diagonal())
        return -between if kind == "negative" else between / np.maximum(between.sum(axis=1, keepdims=True), 1e-300)
    apart = km > 0
    np.fill_diagonal(apart, False)
    # Zones that share a centre count as the nearest pair does.
    weights = 1 / np.maximum(km, km.min(where=apart, initial=1e9))
    np.fill_diagonal(weights, 0)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    return weights


def spillover_terms(
    flows: np.ndarray, weights: np.ndarray, progress: Progress = silent, which: str = "nearby"
) -> list[Term]:
    """W Y and Y W', which are (W kron I) y and (I kron W) y of the paper's equations 12 and 13."""
    by_origin, by_destination = np.empty_like(weights), np.empty_like(weights)
    for start in range(0, len(flows), _BLOCK):
        progress(start / len(flows))
        rows = slice(start, start + _BLOCK)
        by_origin[rows], by_destination[rows] = weights[rows] @ flows, flows[rows] @ weights.T
    return [
        Term("origin_spillover", f"Trips from {which} origins", "spillover", by_origin),
        Term("destination_spillover", f"Trips to {which} destinations", "spillover", by_destination),
    ]
