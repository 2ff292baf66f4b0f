"""Points: which are strays, and which polygon holds each."""

import numpy as np
import shapely

from .progress import Progress, silent

_FAR_METRES = 100_000


def far_points(x: np.ndarray, y: np.ndarray, metres_per_unit: float) -> np.ndarray:
    """Which points are a few bad geocodes far from all the rest. A second town is not a few."""
    if not len(x):
        return np.zeros(0, bool)
    if np.hypot(np.ptp(x), np.ptp(y)) * metres_per_unit < _FAR_METRES:
        return np.zeros(len(x), bool)
    metres = np.hypot(x - np.median(x), y - np.median(y)) * metres_per_unit
    far = metres > max(_FAR_METRES, 10 * float(np.quantile(metres, 0.75, method="lower")))
    places = len(np.unique(x[far] + 1j * y[far]))
    return far if places <= max(3, 0.01 * len(x)) else np.zeros(len(x), bool)


def containing_polygon(x: np.ndarray, y: np.ndarray, polygons: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """Each point's polygon, or -1.

    A point on a border, or in an overlap, goes to the polygon whose centre lies furthest west, then south,
    so that no row order matters.
    """
    by_x = np.argsort(x)
    x, y = x[by_x], y[by_x]
    west, south, east, north = shapely.bounds(polygons).T
    first, stop = np.searchsorted(x, west), np.searchsorted(x, east, side="right")
    found = np.full(len(x), -1)
    centres = shapely.centroid(polygons)
    order = np.lexsort((shapely.area(polygons), shapely.get_y(centres), shapely.get_x(centres)))
    for done, area in enumerate(order[::-1].tolist()):
        strip = y[first[area] : stop[area]]
        near = first[area] + np.flatnonzero((strip >= south[area]) & (strip <= north[area]))
        if len(near):
            polygon = polygons[area]
            shapely.prepare(polygon)
            found[near[shapely.intersects_xy(polygon, x[near], y[near])]] = area
            shapely.destroy_prepared(polygon)
        if done % 20 == 0:
            progress(done / len(polygons))
    in_row_order = np.empty_like(found)
    in_row_order[by_x] = found
    return in_row_order


def centres(shapes: np.ndarray) -> np.ndarray:
    """Each shape's centroid, as rows of x and y."""
    return shapely.get_coordinates(shapely.centroid(shapes))
