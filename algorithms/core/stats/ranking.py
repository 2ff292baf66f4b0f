"""Places in order of a score."""

import numpy as np

_GOLDEN = (5**0.5 - 1) / 2


def highest(values: np.ndarray, most: int = 10) -> np.ndarray:
    """The positions of the highest values, for a table. NaN is passed over, and ties keep their order."""
    return np.argsort(-values, kind="stable")[: min(most, int((~np.isnan(values)).sum()))]


def highest_first(scores: np.ndarray) -> np.ndarray:
    """Ties are scrambled, always in the same way: places come in order of position, which a map would show."""
    return np.lexsort((np.arange(len(scores)) * _GOLDEN % 1, -scores))


def ranks_of(order: np.ndarray) -> np.ndarray:
    rank = np.empty(len(order), int)
    rank[order] = np.arange(1, len(order) + 1)
    return rank
