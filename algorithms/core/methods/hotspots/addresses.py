"""The place nearest to each incident."""

import numpy as np
import shapely

from ...progress import Progress, silent
from ...space.places import distinct_points


def nearest_place(xy: np.ndarray, shapes: np.ndarray, metres: float, progress: Progress = silent) -> np.ndarray:
    """Each point's nearest shape within `metres`, or -1. A tie goes to the first."""
    points, address = distinct_points(xy)
    tree, found = shapely.STRtree(shapes), np.full(len(points), len(shapes))
    for start in range(0, len(points), 5000):
        progress(start / len(points))
        point, shape = tree.query_nearest(shapely.points(points[start : start + 5000]), max(metres, 1e-3))
        np.minimum.at(found, start + point, shape)
    return np.where(found < len(shapes), found, -1)[address]
