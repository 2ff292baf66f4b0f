"""Rows sorted into numbered groups."""

import numpy as np


def rows_by_group(group: np.ndarray, groups: int = 0) -> list[np.ndarray]:
    """The positions of the rows in group 0, in group 1 and so on, each in their own order.

    There are at least `groups` groups, and any may be empty.
    """
    sizes = np.bincount(group, minlength=groups)
    narrow = group.astype(np.min_scalar_type(len(sizes)), copy=False)  # numpy sorts small integers by radix
    return np.split(np.argsort(narrow, kind="stable"), np.cumsum(sizes)[:-1])
