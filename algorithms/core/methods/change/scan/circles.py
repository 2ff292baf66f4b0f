"""The circles that a scan tries."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ....progress import Progress, silent

_DISTANCES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Circles:
    centres: np.ndarray  # rows of x and y
    places: np.ndarray  # those round each centre in turn
    starts: np.ndarray  # centre c has `places[starts[c] : starts[c + 1]]`

    def __len__(self) -> int:
        return len(self.centres)

    def around(self, centre: int) -> np.ndarray:
        return self.places[self.starts[centre] : self.starts[centre + 1]]


def spans(first: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges that begin at `first`, end to end."""
    return np.repeat(first - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


def growing_circles(
    xy: np.ndarray, at_risk: np.ndarray, max_radius: float, max_share: float, progress: Progress = silent
) -> Circles:
    """Round each place, the others from the nearest, while they hold at most `max_share` of all that is at risk."""
    tree, most = cKDTree(xy), max_share * at_risk.sum() * (1 + 1e-12)
    near = tree.query_ball_point(xy, max_radius, return_length=True) if max_radius < np.inf else [len(xy)] * len(xy)
    places, sizes, step = [], [], max(1, min(256, _DISTANCES_AT_ONCE // max(near)))
    for first in range(0, len(xy), step):
        progress(first / len(xy))
        block, count = xy[first : first + step], max(near[first : first + step])
        found = tree.query(block, count, distance_upper_bound=max_radius * (1 + 1e-9))
        distance, place = (values.reshape(len(block), count) for values in found)
        # Places equally far, as on a grid, join in their own order whatever the rounding.
        place = np.take_along_axis(place, np.lexsort((place, np.round(distance, 6))), axis=1)
        kept = np.cumsum(np.append(at_risk, np.inf)[place], axis=1) <= most
        places.append(place[kept].astype(np.int32))
        sizes.append(kept.sum(axis=1))
    return Circles(xy, np.concatenate(places), np.append(0, np.cumsum(np.concatenate(sizes))))


def circle_count(xy: np.ndarray, max_radius: float, max_share: float) -> float:
    """About how many circles `growing_circles` would give."""
    sample = xy[:: len(xy) // 500 + 1]
    near = cKDTree(xy).query_ball_point(sample, min(max_radius, 1e12), return_length=True)
    return float(np.minimum(near, max_share * len(xy) + 1).mean() * len(xy))


def lattice_circles(xy: np.ndarray, radius: float, spacing: float, fewest: int) -> Circles:
    """Circles on a square lattice fixed to the origin, which hold at least `fewest` of the points."""
    scaled, radius_in_steps = xy / spacing, radius / spacing
    corner = np.floor(scaled).astype(np.int64)
    within = (scaled - corner).astype(np.float32)
    steps = np.arange(1 - int(np.ceil(radius_in_steps)), int(np.ceil(radius_in_steps)) + 1)
    across, up = ((within[:, [axis]] - steps.astype(np.float32)) ** 2 for axis in (0, 1))
    inside = np.flatnonzero(across[:, :, None] + up[:, None, :] <= radius_in_steps**2)
    origin = corner.min(axis=0) + steps[0]
    height = corner[:, 1].max() - origin[1] + steps[-1] + 1
    point, step = np.divmod(inside, len(steps) ** 2)
    node = ((corner - origin) @ [height, 1])[point] + (steps[:, None] * height + steps).ravel()[step]
    node, point = np.divmod(np.sort(node * len(xy) + point), len(xy))
    first = np.flatnonzero(np.diff(node, prepend=-1))
    sizes = np.diff(first, append=len(node))
    kept = sizes >= fewest
    centres = (np.column_stack(np.divmod(node[first[kept]], height)) + origin) * spacing
    return Circles(centres, point[np.repeat(kept, sizes)].astype(np.int32), np.append(0, np.cumsum(sizes[kept])))


def usual_radius(xy: np.ndarray) -> float:
    """One that takes in fifty places round the typical one, and in a city a neighbourhood of 1 km at least."""
    return max(1000.0, float(np.median(cKDTree(xy).query(xy[:: len(xy) // 500 + 1], [50])[0])))
