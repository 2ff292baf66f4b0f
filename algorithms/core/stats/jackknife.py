"""The cluster jackknife: how far an estimate moves when each group is left out in turn.

A few large groups then widen the interval, where the sandwich estimator is too narrow (MacKinnon, Nielsen and Webb
2023, "Fast and reliable jackknife and bootstrap methods for cluster-robust inference").
"""

import numpy as np

_SINGULAR = 1e-12  # an eigenvalue below this share of the largest is rounding error


def leave_one_out_changes(scores: np.ndarray, informations: np.ndarray) -> np.ndarray:
    """The estimate less the estimate without each group, as groups x terms, by one Newton step.

        b - b(g) = (H - H_g)^-1 s_g

    `scores` holds each group's score s_g at b, and `informations` its information matrix H_g. H is their sum.
    """
    total_information = informations.sum(axis=0)
    # Scaled to a unit diagonal, so that terms in very different units are not mistaken for collinear.
    scale = np.sqrt(np.diag(total_information))
    without_group = (total_information - informations) / np.outer(scale, scale)
    inverses = np.linalg.pinv(without_group, _SINGULAR, hermitian=True)
    return np.einsum("gkl,gl->gk", inverses, scores / scale) / scale


def jackknife_covariance(changes: np.ndarray, *, small_sample: bool = True) -> np.ndarray:
    """The sum over G groups of (b - b(g))(b - b(g))', from the changes as groups x terms.

    `small_sample` applies the factor (G - 1) / G.
    """
    groups = len(changes)
    factor = (groups - 1) / groups if small_sample else 1
    return changes.T @ changes * factor
