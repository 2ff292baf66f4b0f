"""The diameter of the network in which a link joins two neighbours."""

import itertools

import numpy as np
from scipy import sparse

from ...progress import Progress, silent
from ...space.neighbours import blocks


def diameter(matrix: sparse.csr_matrix, progress: Progress = silent) -> int:
    """The most links on a shortest path between two connected areas.

    A search from v, whose farthest area is e away, bounds the farthest from any w between max(d, e - d) and e + d,
    where d is their distance. A few searches then rule out all other starts (Takes and Kosters 2011).
    """
    from scipy.sparse.csgraph import dijkstra

    block = blocks(matrix)
    # Bounds on each area's eccentricity: its distance from the area that is farthest from it.
    lower = np.zeros(len(block))
    upper = np.bincount(block)[block] - 1.0
    unsearched = np.ones(len(block), bool)
    longest = 0
    for search in itertools.count():
        undecided = upper > longest
        if not undecided.any():
            break
        progress(1 - undecided.mean())
        # The searches start by turns from an outermost area and from a central one.
        start = int(upper.argmax())
        if search % 2:
            start = int(np.where(unsearched & (block == block[start]), lower, np.inf).argmin())
        distance = dijkstra(matrix, indices=start, unweighted=True)
        reached = np.isfinite(distance)
        distance = distance[reached]
        farthest = int(distance.max())
        lower[reached] = np.maximum(lower[reached], np.maximum(distance, farthest - distance))
        upper[reached] = np.minimum(upper[reached], farthest + distance)
        unsearched[start] = False
        longest = max(longest, farthest)
    return longest
