"""Points put on the nearest street."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import shapely
from scipy import sparse
from scipy.spatial import KDTree

from ...progress import Progress, silent
from ...two_cores import mapped
from ..places import distinct_points
from .network import GAP_METRES, Network, Positions, ranges
from .noding import TOUCH_METRES

MAX_DISTANCE = 200.0  # metres: enough to come out of a shopping centre, a campus or a town's park
_BATCH = 10_000  # points between chances to cancel


@dataclass(frozen=True, kw_only=True, eq=False)
class Snapped:
    """One row for each share of a point, in the points' order. A point's shares sum to 1; a far one has none."""

    network: Network
    distance: np.ndarray  # of each point from its street; infinite if it is far
    point: np.ndarray
    piece: np.ndarray
    offset: np.ndarray  # metres from the piece's start
    share: np.ndarray

    @property
    def far(self) -> np.ndarray:
        """Which points lie too far from every street."""
        return np.isinf(self.distance)

    @property
    def positions(self) -> Positions:
        """Where each share lies."""
        return Positions(self.piece, self.offset)

    @cached_property
    def shares(self) -> sparse.csr_matrix:
        """Points x pieces."""
        return sparse.csr_matrix((self.share, (self.point, self.piece)), (len(self.distance), len(self.network)))

    def counts(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The points on each piece. `weights` has a number, or a truth value, for each point."""
        shares = self.share if weights is None else self.share * weights[self.point]
        return np.bincount(self.piece, shares, len(self.network))


def snap(network: Network, xy: np.ndarray, max_distance: float = MAX_DISTANCE, progress: Progress = silent) -> Snapped:
    """A point on a junction is shared among its streets, and one midway between two streets between those."""
    spot_xy, spot_of_point = distinct_points(xy)
    spots = shapely.points(spot_xy)
    distance = np.full(len(spots), np.inf)
    # Both indexes are built here, before two threads ask for them.
    candidates = partial(_candidates, network.samples, network.tree, max_distance=max_distance)

    def nearest_in(batch: np.ndarray) -> tuple[np.ndarray, Positions]:
        """Pairs of a spot and one of its nearest positions. It also fills in these spots' distances."""
        within_batch, piece = candidates(spot_xy[batch])
        spot = batch[within_batch]
        metres = shapely.distance(spots[spot], network.lines[piece])
        np.minimum.at(distance, spot, np.where(metres <= max_distance, metres, np.inf))
        tied = np.isfinite(distance[spot]) & (metres <= distance[spot] + TOUCH_METRES)
        spot, piece = spot[tied], piece[tied]
        return spot, Positions(piece, shapely.line_locate_point(network.lines[piece], spots[spot]))

    batches = np.array_split(np.arange(len(spots)), len(spots) // _BATCH + 1)
    found = mapped(nearest_in, batches, progress)
    spot = np.concatenate([spot for spot, _ in found])
    nearest = Positions(
        np.concatenate([each.piece for _, each in found]), np.concatenate([each.offset for _, each in found])
    )
    of_spots = _shared(network, distance, spot, nearest)

    # Each point gets a copy of its spot's rows.
    rows_of_spot = np.bincount(of_spots.point, minlength=len(spots))
    first_row = np.cumsum(rows_of_spot) - rows_of_spot
    point, rank = ranges(rows_of_spot[spot_of_point])
    row = first_row[spot_of_point[point]] + rank
    return Snapped(
        network=network,
        distance=distance[spot_of_point],
        point=point,
        piece=of_spots.piece[row],
        offset=of_spots.offset[row],
        share=of_spots.share[row],
    )


def _candidates(samples: KDTree, tree: shapely.STRtree, xy: np.ndarray, max_distance: float) -> np.ndarray:
    """Rows of points and of pieces, which hold each point's nearest pieces. Far points may have none.

    The nearest of the pieces' sample points bounds the distance, and a search of that box is much faster than GEOS's
    own search for the nearest line.
    """
    reach = np.minimum(samples.query(xy)[0], max_distance)[:, None] + 2 * TOUCH_METRES
    return tree.query(shapely.box(*(xy - reach).T, *(xy + reach).T))


def _shared(network: Network, distance: np.ndarray, point: np.ndarray, nearest: Positions) -> Snapped:
    """Share each point equally among its nearest positions, and one at a node among the pieces that meet there."""
    lengths = network.lengths[nearest.piece]
    node = network.ends[nearest.piece, (nearest.offset > lengths / 2).astype(int)]
    reach = np.where(network.degrees[node] > 2, GAP_METRES, TOUCH_METRES)
    at_node = np.minimum(nearest.offset, lengths - nearest.offset) <= reach

    # A landing is a node, or the inside of a piece. Several pieces may have led to one node.
    nodes = len(network.degrees)
    landing = np.where(at_node, node, nodes + nearest.piece)
    once = np.unique(point * (nodes + len(network)) + landing, return_index=True)[1]
    arms = np.where(at_node, network.degrees[node], 1)[once]
    landings_of_point = np.bincount(point[once])[point[once]]

    which, arm = ranges(arms)
    row = once[which]
    end = network.incidence.indices[network.incidence.indptr[node[row]] + arm]
    piece = np.where(at_node[row], end // 2, nearest.piece[row])
    return Snapped(
        network=network,
        distance=distance,
        point=point[row],
        piece=piece,
        offset=np.where(at_node[row], end % 2 * network.lengths[piece], nearest.offset[row]),
        share=1 / (arms * landings_of_point)[which],
    )
