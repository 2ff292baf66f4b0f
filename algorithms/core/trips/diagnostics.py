"""Where a trip model fits, and where it does not."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from .design import Term

_BANDS = 16


def deviance_residuals(trips: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """sign(y - m) sqrt(2 (y ln(y / m) - y + m)). Unlike Pearson's, it is not ruled by single far trips."""
    return np.sign(trips - fitted) * np.sqrt(2 * np.maximum(special.kl_div(trips, np.maximum(fitted, 1e-300)), 0))


def decay_curve(
    distance: Term, left_out: np.ndarray | None, flows: Sequence[np.ndarray]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The middle distance of each band that has pairs, and the mean of each matrix of `flows` in it."""
    usable = slice(None) if left_out is None else ~left_out.ravel()
    values = distance.values.ravel()[usable]
    band = np.minimum((values - values.min()) * (_BANDS / np.ptp(values)), _BANDS - 1).astype(np.intp)
    sizes = np.bincount(band)
    middles, *means = (
        np.bincount(band, column)[sizes > 0] / sizes[sizes > 0]
        for column in (values, *(matrix.ravel()[usable] for matrix in flows))
    )
    return np.exp(middles) if distance.logged else middles, means
