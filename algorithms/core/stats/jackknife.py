"""The cluster jackknife: how far an estimate moves when each group is left out in turn.

A few large groups then widen the interval, where the sandwich estimator is too narrow (MacKinnon, Nielsen and Webb
2023, "Fast and reliable jackknife and bootstrap methods for cluster-robust inference").
"""

import numpy as np


def leave_one_out_changes(scores: np.ndarray, informations: np.ndarray) -> np.ndarray:
    """Groups x terms, by one Newton step, from each group's score (groups x terms) and information matrix."""
    total = informations.sum(axis=0)
    scale = np.sqrt(np.diag(total))
    rest = (total - informations) / np.outer(scale, scale)
    return np.einsum("gkl,gl->gk", np.linalg.pinv(rest, 1e-12, hermitian=True), scores / scale) / scale


def jackknife_covariance(changes: np.ndarray, *, small_sample: bool = True) -> np.ndarray:
    """From the changes, as groups x terms. `small_sample` applies the factor (groups - 1) / groups."""
    return changes.T @ changes * ((len(changes) - 1) / len(changes) if small_sample else 1)
