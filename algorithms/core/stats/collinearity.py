"""Which terms of a regression can be told from those before them."""

import numpy as np


def independent_columns(design: np.ndarray, tolerance: float = 1e-6) -> np.ndarray:
    """Which columns have more than `tolerance` of their length left, after those kept before them."""
    kept = np.zeros(design.shape[1], bool)
    basis: list[np.ndarray] = []
    for index, column in enumerate(design.T):
        rest = column.astype(float)
        for direction in basis:
            rest -= (rest @ direction) * direction
        if np.linalg.norm(rest) > tolerance * np.linalg.norm(column):
            kept[index] = True
            basis.append(rest / np.linalg.norm(rest))
    return kept
