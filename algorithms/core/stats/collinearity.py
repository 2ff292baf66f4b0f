"""Which terms of a regression can be told from those before them."""

import numpy as np


def independent_columns(design: np.ndarray, tolerance: float = 1e-6) -> np.ndarray:
    """Which columns are no blend of the columns kept before them, by modified Gram-Schmidt.

    A column is kept if its residual, after regression on those, has more than `tolerance` of its length.
    """
    kept = np.zeros(design.shape[1], bool)
    orthonormal_basis: list[np.ndarray] = []
    for index, column in enumerate(design.T):
        residual = column.astype(float)
        for direction in orthonormal_basis:
            residual -= (residual @ direction) * direction
        length = np.linalg.norm(residual)
        if length > tolerance * np.linalg.norm(column):
            kept[index] = True
            orthonormal_basis.append(residual / length)
    return kept
