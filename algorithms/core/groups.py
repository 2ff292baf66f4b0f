"""Rows sorted into numbered groups."""

import numpy as np


def rows_by_group(group: np.ndarray) -> list[np.ndarray]:
    """The positions of the rows in group 0, in group 1 and so on, each in their own order. A group may be empty."""
    ends = np.cumsum(np.bincount(group))
    return np.split(np.argsort(group, kind="stable"), ends[:-1])
