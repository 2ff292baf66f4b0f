"""Places in order of a score."""

import numpy as np

# The fractional parts of its multiples fill 0 to 1 evenly and never repeat, so they scramble with no random seed.
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def highest(values: np.ndarray, most: int = 10) -> np.ndarray:
    """The positions of the highest values, for a table. NaN is passed over, and ties keep their order."""
    candidates = np.flatnonzero(~np.isnan(values))
    if most < len(candidates):  # only those that reach the cut need sorting
        cut = np.partition(values[candidates], -most)[-most]
        candidates = np.flatnonzero(values >= cut)
    descending = candidates[np.argsort(-values[candidates], kind="stable")]
    return descending[:most]


def highest_first(scores: np.ndarray) -> np.ndarray:
    """The positions of all the scores, from the highest down.

    Ties are scrambled, always in the same way. Places are stored from south to north, so ties left in their order
    would show on a map as a band.
    """
    tie_breaker = np.arange(len(scores)) * _GOLDEN_RATIO % 1
    return np.lexsort((tie_breaker, -scores))


def ranks_of(order: np.ndarray) -> np.ndarray:
    """Each place's rank, from 1, given the places' positions from the first to the last."""
    rank = np.empty(len(order), int)
    rank[order] = np.arange(1, len(order) + 1)
    return rank
