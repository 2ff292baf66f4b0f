"""The circles that a scan tries: those that grow round each place, or those of one size on a lattice."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial import cKDTree

from ....progress import Progress, silent

_DISTANCES_AT_ONCE = 2_000_000  # about 30 MB
_PLACES_SAMPLED = 500  # enough for a rough mean or median
_USUAL_PLACES, _USUAL_METRES = 50, 1000.0  # chosen by eye: a circle should be able to hold a neighbourhood


@dataclass(frozen=True)
class Circles:
    """Round each centre, its places from the nearest. A circle is the first so many of them."""

    centres: np.ndarray  # rows of x and y
    places: np.ndarray  # those round each centre in turn
    starts: np.ndarray  # centre c has `places[starts[c] : starts[c + 1]]`

    def __len__(self) -> int:
        return len(self.centres)

    def around(self, centre: int) -> np.ndarray:
        """The places round one centre, from the nearest."""
        return self.places[self.starts[centre] : self.starts[centre + 1]]


@dataclass(frozen=True)
class LatticeCircles:
    """Circles of one radius, centred on the nodes of a square lattice."""

    radius: float
    centres: np.ndarray  # rows of x and y
    holding: csr_matrix  # points x circles: 1 where the point lies in the circle


def spans(first: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges that begin at `first`, end to end."""
    return np.repeat(first - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


def growing_circles(
    xy: np.ndarray, at_risk: np.ndarray, max_radius: float, max_share: float, progress: Progress = silent
) -> Circles:
    """Round each place, the others from the nearest, while they hold at most `max_share` of all that is at risk."""
    tree = cKDTree(xy)
    most_at_risk = max_share * at_risk.sum() * (1 + 1e-12)
    if max_radius < np.inf:
        in_reach = tree.query_ball_point(xy, max_radius, return_length=True)
    else:
        in_reach = np.full(len(xy), len(xy))
    # The tree marks "no more places in reach" with the position after the last.
    at_risk_or_none = np.append(at_risk, np.inf)
    step = max(1, min(256, _DISTANCES_AT_ONCE // max(in_reach)))
    places, sizes = [], []
    for first in range(0, len(xy), step):
        progress(first / len(xy))
        centres = xy[first : first + step]
        wanted = max(in_reach[first : first + step])
        found = tree.query(centres, wanted, distance_upper_bound=max_radius * (1 + 1e-9))
        distance, place = (values.reshape(len(centres), wanted) for values in found)
        # Places equally far, as on a grid, join in their own order whatever the rounding.
        place = np.take_along_axis(place, np.lexsort((place, np.round(distance, 6))), axis=1)
        kept = np.cumsum(at_risk_or_none[place], axis=1) <= most_at_risk
        places.append(place[kept].astype(np.int32))
        sizes.append(kept.sum(axis=1))
    return Circles(xy, np.concatenate(places), np.append(0, np.cumsum(np.concatenate(sizes))))


def circle_count(xy: np.ndarray, max_radius: float, max_share: float) -> float:
    """About how many circles `growing_circles` would give."""
    in_reach = cKDTree(xy).query_ball_point(_sample(xy), min(max_radius, 1e12), return_length=True)
    return float(np.minimum(in_reach, max_share * len(xy) + 1).mean() * len(xy))


def usual_radius(xy: np.ndarray) -> float:
    """One that takes in fifty places round the typical one, and in a city a neighbourhood of 1 km at least."""
    distances, _ = cKDTree(xy).query(_sample(xy), [_USUAL_PLACES])
    return max(_USUAL_METRES, float(np.median(distances)))


def _sample(xy: np.ndarray) -> np.ndarray:
    return xy[:: len(xy) // _PLACES_SAMPLED + 1]


def lattice_circles(xy: np.ndarray, radius: float, spacing: float) -> LatticeCircles:
    """The circles near these points, on a lattice that is fixed to the origin so that it is the same every week."""
    reach = radius / spacing
    steps = np.arange(1 - int(np.ceil(reach)), int(np.ceil(reach)) + 1)

    # Each point lies in a square of the lattice. Find which of the nodes round that square are in its reach.
    scaled = xy / spacing
    corner = np.floor(scaled).astype(np.int64)
    from_corner = (scaled - corner).astype(np.float32)
    across = (from_corner[:, [0]] - steps.astype(np.float32)) ** 2
    up = (from_corner[:, [1]] - steps.astype(np.float32)) ** 2
    in_reach = (across[:, :, None] + up[:, None, :] <= reach**2).reshape(len(xy), len(steps) ** 2)

    # Number the nodes by column and then row, once for each square that has a point.
    origin = corner.min(axis=0, initial=0) + steps[0]
    height = corner[:, 1].max(initial=0) - origin[1] + steps[-1] + 1
    squares, square = np.unique((corner - origin) @ [height, 1], return_inverse=True)
    round_squares = squares[:, None] + (steps[:, None] * height + steps).ravel()
    nodes, node = np.unique(round_squares.ravel(), return_inverse=True)
    circle = node.astype(np.int32).reshape(round_squares.shape)[square][in_reach]

    starts = np.append(0, np.cumsum(in_reach.sum(axis=1)))
    holding = csr_matrix((np.ones(len(circle), np.uint8), circle, starts), (len(xy), len(nodes)))
    centres = (np.column_stack(np.divmod(nodes, height)) + origin) * spacing
    return LatticeCircles(radius, centres, holding)
