"""Which areas are neighbours, as a sparse matrix of ones: row i lists the neighbours of area i."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import shapely
from scipy import sparse

from ..choices import checked
from ..errors import UserError
from ..progress import Progress, silent
from .places import centres

Contiguity = Literal["queen", "rook"]
SNAP_METRES = 0.05
_MOST_LINKS = 20_000_000


def from_pairs(first: np.ndarray, second: np.ndarray, size: int) -> sparse.csr_matrix:
    apart = first != second
    # Built directly, a CSR matrix keeps a repeated pair twice in scipy 1.13.0.
    matrix = sparse.coo_matrix((np.ones(apart.sum()), (first[apart], second[apart])), shape=(size, size)).tocsr()
    matrix.data[:] = 1
    return matrix


def from_lists(lists: Mapping[int, Sequence[int]], size: int) -> sparse.csr_matrix:
    pairs = np.array([(area, other) for area, others in lists.items() for other in others], dtype=int)
    first, second = pairs.reshape(-1, 2).T
    return from_pairs(first, second, size)


def mutual(neighbours: sparse.csr_matrix) -> sparse.csr_matrix:
    """The same links made two-way, for methods that need an undirected graph."""
    return neighbours.maximum(neighbours.T).tocsr()


def degrees(neighbours: sparse.csr_matrix) -> np.ndarray:
    return np.diff(neighbours.indptr)


def blocks(neighbours: sparse.csr_matrix) -> np.ndarray:
    """The connected block of each area. An island is a block of one."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(neighbours, directed=False)[1]


def contiguity(
    polygons: np.ndarray, rule: Contiguity, snap: float = SNAP_METRES, progress: Progress = silent
) -> sparse.csr_matrix:
    """`queen`: polygons that come within `snap` of each other. `rook`: those that do so along a length."""
    west, south, east, north = shapely.bounds(polygons).T
    first, second = shapely.STRtree(polygons).query(shapely.box(west - snap, south - snap, east + snap, north + snap))
    first, second = first[first < second], second[first < second]
    joined = np.zeros(len(first), bool)
    shapely.prepare(polygons)
    if checked(rule, Contiguity) == "rook":
        borders, grown = shapely.boundary(polygons), shapely.buffer(polygons, snap, quad_segs=1)
    for start in range(0, len(first), 2000):
        progress(start / len(first))
        pairs = np.arange(start, min(start + 2000, len(first)))
        joined[pairs] = shapely.intersects(polygons[first[pairs]], polygons[second[pairs]])
        apart = pairs[~joined[pairs]]
        joined[apart] = shapely.dwithin(polygons[first[apart]], polygons[second[apart]], snap)
        if rule == "rook":
            near = pairs[joined[pairs]]
            # Polygons that meet at a corner still share a few snaps' length.
            joined[near] = shapely.length(shapely.intersection(borders[first[near]], grown[second[near]])) > 10 * snap
    shapely.destroy_prepared(polygons)
    return mutual(from_pairs(first[joined], second[joined], len(polygons)))


def nearest(shapes: np.ndarray, count: int) -> sparse.csr_matrix:
    from libpysal.weights import KNN

    if len(shapes) == 1:
        return from_lists({}, 1)
    weights = KNN(_rounded_centres(shapes), k=min(count, len(shapes) - 1), silence_warnings=True)
    return from_lists(weights.neighbors, len(shapes))


def within(shapes: np.ndarray, metres: float) -> sparse.csr_matrix:
    from libpysal.weights import DistanceBand
    from scipy.spatial import KDTree

    points, radius = _rounded_centres(shapes), metres + 0.01
    tree = KDTree(points)
    if tree.count_neighbors(tree, radius) > _MOST_LINKS:
        raise UserError(
            f"A neighbour distance of {metres:g} m gives over {_MOST_LINKS:,} links. Shorten it (NEIGHBOUR_DISTANCE)."
        )
    return from_lists(DistanceBand(points, radius, silence_warnings=True).neighbors, len(shapes))


def shortest_linking_distance(shapes: np.ndarray) -> float:
    """The least distance at which every area has a neighbour, in whole metres."""
    from libpysal.weights import min_threshold_distance

    return float(np.ceil(min_threshold_distance(_rounded_centres(shapes)))) if len(shapes) > 1 else 1.0


def _rounded_centres(shapes: np.ndarray) -> np.ndarray:
    # Equal distances on a grid must stay equal, whichever CRS it came from.
    return np.round(centres(shapes), 3)
