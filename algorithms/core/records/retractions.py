"""Rows with a negative count, by which some agencies take back a report that proved unfounded."""

from collections.abc import Sequence

import numpy as np


def net_counts(counts: np.ndarray, keys: Sequence[np.ndarray]) -> np.ndarray:
    """The counts after each negative row has taken back from the rows that it matches, the nearest earlier first.

    `keys` are tried in turn, the surest first. Each gives every row a number that alike rows share, or -1 for none.
    A row that stays negative matched nothing.
    """
    net = counts.copy()
    for key in keys:
        negative = np.flatnonzero((net < 0) & (key >= 0))
        candidates: dict[int, list[int]] = {}
        for row in np.flatnonzero((net > 0) & np.isin(key, key[negative])).tolist():
            candidates.setdefault(key[row], []).append(row)
        for retraction in negative.tolist():
            matches = candidates.get(key[retraction], [])
            for row in sorted(matches, key=lambda row: (row > retraction, abs(row - retraction))):
                taken = min(net[row], -net[retraction])
                net[row] -= taken
                net[retraction] += taken
    return net
