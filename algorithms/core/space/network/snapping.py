"""Points put on the nearest street."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy import sparse

from ...progress import Progress, silent
from .network import GAP_METRES, Network, ranges
from .noding import TOUCH_METRES

MAX_DISTANCE = 200.0  # metres: enough to come out of a shopping centre, a campus or a town's park
_BATCH = 20_000


@dataclass(frozen=True, eq=False)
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
        return np.isinf(self.distance)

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
    unique, spot_of = np.unique(xy @ [1, 1j], return_inverse=True)
    spots = shapely.points(unique.real, unique.imag)
    distance = np.full(len(spots), np.inf)
    pairs = [np.zeros((2, 0), int)]
    for first in range(0, len(spots), _BATCH):
        progress(first / len(spots))
        batch = spots[first : first + _BATCH]
        (near, _), metres = network.tree.query_nearest(batch, max_distance, return_distance=True, all_matches=False)
        distance[first + near] = metres
        tied, piece = network.tree.query(batch[near], "dwithin", metres + TOUCH_METRES)
        pairs.append(np.array([first + near[tied], piece]))
    spot, piece = np.concatenate(pairs, axis=1)
    spot, piece, offset, share = _shared(
        network, spot, piece, shapely.line_locate_point(network.lines[piece], spots[spot])
    )
    sizes = np.bincount(spot, minlength=len(spots))
    point, rank = ranges(sizes[spot_of])
    row = (np.cumsum(sizes) - sizes)[spot_of[point]] + rank
    return Snapped(network, distance[spot_of], point, piece[row], offset[row], share[row])


def _shared(
    network: Network, spot: np.ndarray, piece: np.ndarray, offset: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """From each spot's nearest places to its shares: rows of spot, piece, offset and share, in the spots' order."""
    lengths = network.lengths[piece]
    node = network.ends[piece, (offset > lengths / 2).astype(int)]
    at_node = np.minimum(offset, lengths - offset) <= np.where(network.degrees[node] > 2, GAP_METRES, TOUCH_METRES)
    place = np.where(at_node, node, len(network.degrees) + piece)
    once = np.unique(spot * (len(network.degrees) + len(network)) + place, return_index=True)[1]
    sizes = np.where(at_node, network.degrees[node], 1)[once]
    share = 1 / (sizes * np.bincount(spot[once])[spot[once]])
    group, rank = ranges(sizes)
    row = once[group]
    end = network.incidence.indices[network.incidence.indptr[node[row]] + rank]
    piece = np.where(at_node[row], end // 2, piece[row])
    return spot[row], piece, np.where(at_node[row], end % 2 * network.lengths[piece], offset[row]), share[group]
