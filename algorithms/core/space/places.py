"""Points and shapes: which are strays, which polygon holds each, and which adjoin."""

import numpy as np
import shapely

from ..progress import Progress, silent

_FAR_METRES = 100_000
_TOWN_PLACES, _TOWN_METRES = 4, 20_000  # so many distinct points so near together are a town
_FEWEST_SPOTS = 30  # fewer distinct points stand for areas
_MOST_DEFAULTS = 25  # a large city has about so many police stations


def distinct_points(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of x and y, and each point's position among them."""
    keys, position = np.unique(xy[:, 0] + 1j * xy[:, 1], return_inverse=True)
    return np.column_stack([keys.real, keys.imag]), position


def faulty_points(xy: np.ndarray, *, degrees: bool) -> dict[str, np.ndarray]:
    """By reason, the points that are no location at all."""
    x, y = xy.T
    faults = {"no location": ~(np.isfinite(x) & np.isfinite(y)), "location is (0, 0)": (x == 0) & (y == 0)}
    return faults | ({"impossible coordinates": (np.abs(x) > 360) | (np.abs(y) > 90)} if degrees else {})


def are_degrees(xy: np.ndarray) -> bool:
    """Whether most of the points could be longitude and latitude."""
    nothing, zero, impossible = (
        rows.sum() for rows in faulty_points(xy[:: 1 + len(xy) // 100_000], degrees=True).values()
    )
    return 2 * impossible <= len(xy[:: 1 + len(xy) // 100_000]) - nothing - zero


def are_swapped(xy: np.ndarray) -> bool:
    """Whether degrees are latitude first. That shows only where they would lie off the globe, or in Antarctica."""
    some = xy[:: 1 + len(xy) // 100_000]
    some = some[np.isfinite(some).all(axis=1) & some.any(axis=1)]
    x, y = np.median(some, axis=0) if len(some) else (0, 0)
    return bool(-60 < x < 80 and (-180 <= y < -60 or 90 < y <= 180))


def far_points(x: np.ndarray, y: np.ndarray, metres_per_unit: float) -> np.ndarray:
    """Which points are bad geocodes far from the rest. A second town, or a country's remote one, is not."""
    far, known = np.zeros(len(x), bool), np.flatnonzero(~np.isnan(x))
    if not len(known) or np.hypot(*(np.nanmax(v) - np.nanmin(v) for v in (x, y))) * metres_per_unit < _FAR_METRES:
        return far
    some = known[:: 1 + len(known) // 100_000]
    middle = np.median(x[some]), np.median(y[some])

    def metres(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.hypot(x - middle[0], y - middle[1]) * metres_per_unit

    # Below three quarters, as up to a quarter of the points may be wrong.
    radius = float(np.quantile(metres(x[some], y[some]), 0.7, method="lower"))
    limit = max(_FAR_METRES, 4 * radius) / metres_per_unit
    rows = np.flatnonzero((x - middle[0]) ** 2 + (y - middle[1]) ** 2 > limit**2)
    a, b = x[rows], y[rows]
    # A slip of the keys: a coordinate that is 0 or the other's copy, the two swapped, or a minus sign lost.
    mended = [metres(east * p, north * q) for p, q in ((a, b), (b, a)) for east in (1, -1) for north in (1, -1)]
    slip = (a == 0) | (b == 0) | (a == b) | (np.min(mended, axis=0) < max(4 * radius, _TOWN_METRES))
    far[rows[slip]] = True
    rest = rows[~slip & (mended[0] > 10 * radius)]
    places, place = np.unique(x[rest] + 1j * y[rest], return_inverse=True)
    if 0 < len(places) <= max(3, 0.01 * len(known)):
        from scipy.spatial import KDTree

        spots = np.column_stack([places.real, places.imag]) * metres_per_unit
        far[rest] = (KDTree(spots).query(spots, [_TOWN_PLACES])[0][:, 0] > _TOWN_METRES)[place]
    return far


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


def adjoining(shapes: np.ndarray, gap: float = 0.05) -> np.ndarray:
    """Each shape's group, where shapes within `gap` metres join. Groups are numbered in the order of their first."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    if not len(shapes):
        return np.zeros(0, int)
    pairs = shapely.STRtree(shapes).query(shapes, "dwithin", gap)
    return connected_components(coo_matrix((np.ones(pairs.shape[1]), pairs), (len(shapes),) * 2), directed=False)[1]


def merged(shapes: np.ndarray, group: np.ndarray) -> np.ndarray:
    """One shape for each group."""
    parts = np.split(shapes[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1])
    return np.array([shapely.union_all(part) for part in parts if len(part)], object)


def default_geocodes(xy: np.ndarray) -> np.ndarray:
    """Which points lie on a spot that is likely where a geocoder puts what it cannot find.

    Such spots tower over every real address: each holds at least 20 points and four times as many as the busiest of
    the rest, and together they hold 1% of all. In Chicago, Vancouver and Memphis no real address holds over twice the
    next one's.
    """
    spots, spot, sizes = np.unique(np.round(xy) @ [1, 1j], return_inverse=True, return_counts=True)
    if len(spots) < _FEWEST_SPOTS:  # the points stand for areas
        return np.zeros(len(xy), bool)
    top = np.sort(sizes)[::-1][: _MOST_DEFAULTS + 1]
    many = (top[:-1] >= 20) & (np.cumsum(top[:-1]) >= 0.01 * len(xy))
    towering = np.flatnonzero(many & (top[:-1] >= 4 * top[1:]))
    return (sizes >= (top[towering[-1]] if len(towering) else np.inf))[spot]
