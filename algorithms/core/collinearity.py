"""Which terms of a regression can be told from those before them."""

import numpy as np

LEAST_SHARE = 1e-10


def independent_columns(design: np.ndarray, least_share: float = LEAST_SHARE) -> np.ndarray:
    """Which columns have more than this share of their sum of squares left, after those kept before them."""
    products = np.matmul(design.T, design, dtype=float)
    return independent_terms(products, least_share * products.diagonal())


def independent_terms(products: np.ndarray, least: np.ndarray) -> np.ndarray:
    """The same from the terms' cross-products, and the least sum of squares that each must have left."""
    rest, kept = products.copy(), np.zeros(len(products), bool)
    for index in range(len(products)):
        if rest[index, index] > least[index]:
            kept[index] = True
            rest -= np.outer(rest[index], rest[index] / rest[index, index])
    return kept
