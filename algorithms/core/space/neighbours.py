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
SNAP_METRES = 0.05  # a rule of thumb: wider than the slivers that reprojection leaves, and narrower than any alley
_CORNER_SNAPS = 10  # polygons that meet at a corner still share a few snaps' length, but not so many
_SLACK_METRES = 0.01  # so that centres exactly the given distance apart are within it
_MOST_LINKS = 20_000_000  # bounds the memory
_PAIRS_AT_A_TIME = 2000  # between chances to cancel


def from_pairs(first: np.ndarray, second: np.ndarray, size: int) -> sparse.csr_matrix:
    """Links from each of `first` to its `second`, among `size` areas. Repeats and links to itself do not count."""
    apart = first != second
    # Built directly, a CSR matrix keeps a repeated pair twice in scipy 1.13.0.
    matrix = sparse.coo_matrix((np.ones(apart.sum()), (first[apart], second[apart])), shape=(size, size)).tocsr()
    matrix.data[:] = 1
    return matrix


def from_lists(lists: Mapping[int, Sequence[int]], size: int) -> sparse.csr_matrix:
    """Links from each area's list of neighbours, among `size` areas."""
    pairs = np.array([(area, other) for area, others in lists.items() for other in others], dtype=int)
    first, second = pairs.reshape(-1, 2).T
    return from_pairs(first, second, size)


def mutual(neighbours: sparse.csr_matrix) -> sparse.csr_matrix:
    """The same links made two-way, for methods that need an undirected graph."""
    return neighbours.maximum(neighbours.T).tocsr()


def degrees(neighbours: sparse.csr_matrix) -> np.ndarray:
    """How many neighbours each area has."""
    return np.diff(neighbours.indptr)


def blocks(neighbours: sparse.csr_matrix) -> np.ndarray:
    """The connected block of each area. An island is a block of one."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(neighbours, directed=False)[1]


def contiguity(
    polygons: np.ndarray, rule: Contiguity, snap: float = SNAP_METRES, progress: Progress = silent
) -> sparse.csr_matrix:
    """`queen`: polygons that come within `snap` of each other. `rook`: those that do so along a length."""
    first, second = _pairs_with_near_boxes(polygons, snap)
    joined = np.zeros(len(first), bool)
    shapely.prepare(polygons)
    if checked(rule, Contiguity) == "rook":
        borders = shapely.boundary(polygons)
        grown = shapely.buffer(polygons, snap, quad_segs=1)
    for start in range(0, len(first), _PAIRS_AT_A_TIME):
        progress(start / len(first))
        pairs = np.arange(start, min(start + _PAIRS_AT_A_TIME, len(first)))
        joined[pairs] = _come_within(polygons[first[pairs]], polygons[second[pairs]], snap)
        if rule == "rook":
            near = pairs[joined[pairs]]
            shared_border = shapely.intersection(borders[first[near]], grown[second[near]])
            joined[near] = shapely.length(shared_border) > _CORNER_SNAPS * snap
    shapely.destroy_prepared(polygons)
    return mutual(from_pairs(first[joined], second[joined], len(polygons)))


def _pairs_with_near_boxes(polygons: np.ndarray, snap: float) -> tuple[np.ndarray, np.ndarray]:
    """The two positions of each pair that could be neighbours, with the lower first."""
    west, south, east, north = shapely.bounds(polygons).T
    boxes = shapely.box(west - snap, south - snap, east + snap, north + snap)
    first, second = shapely.STRtree(polygons).query(boxes)
    once = first < second
    return first[once], second[once]


def _come_within(first: np.ndarray, second: np.ndarray, snap: float) -> np.ndarray:
    """For pairs of polygons. Most neighbours touch, which is much quicker to test than a distance."""
    near = shapely.intersects(first, second)
    near[~near] = shapely.dwithin(first[~near], second[~near], snap)
    return near


def nearest(shapes: np.ndarray, count: int) -> sparse.csr_matrix:
    """Links from each shape to the `count` with the nearest centres. They need not be mutual."""
    from libpysal.weights import KNN

    if len(shapes) == 1:
        return from_lists({}, 1)
    weights = KNN(_rounded_centres(shapes), k=min(count, len(shapes) - 1), silence_warnings=True)
    return from_lists(weights.neighbors, len(shapes))


def within(shapes: np.ndarray, metres: float) -> sparse.csr_matrix:
    """Links between the shapes whose centres are at most so far apart."""
    from libpysal.weights import DistanceBand
    from scipy.spatial import KDTree

    points = _rounded_centres(shapes)
    radius = metres + _SLACK_METRES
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
