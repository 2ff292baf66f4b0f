"""Points and shapes: which are strays, which polygon holds each, and which adjoin."""

from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np
import shapely

from ..groups import rows_by_group
from ..progress import Progress, silent

_ROWS_SAMPLED = 100_000  # enough for a median or a majority
# Rules of thumb for bad geocodes. The radius is the distance from the middle that holds `_CORE_SHARE` of the points.
_CORE_SHARE = 0.7  # below three quarters, as up to a quarter of the points may be wrong
_FAR_METRES, _FAR_RADII = 100_000, 4  # a suspect lies beyond both
_REMOTE_RADII = 10  # and beyond this, it is a stray if it stands alone
_FEW_STRAYS, _STRAY_SHARE = 3, 0.01  # remote places that outnumber both are real
_TOWN_PLACES, _TOWN_METRES = 4, 20_000  # so many distinct points so near together are a town
_FEW_PLACES = 1000  # all their pairs take less time to measure than scipy takes to load
# Rules of thumb for a geocoder's default spots.
_FEWEST_SPOTS = 30  # fewer distinct points stand for areas
_MOST_DEFAULTS = 25  # a large city has about so many police stations
_LEAST_ON_SPOT, _LEAST_SHARE_ON_SPOTS = 20, 0.01
_TOWERING = 4  # in Chicago, Vancouver and Memphis no real address holds over twice the next one's
_WORTH_SORTING = 16  # polygons over one strip of points: sorting it takes about as long as so many passes


def distinct_points(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of x and y, and each point's position among them."""
    keys, position = np.unique(xy[:, 0] + 1j * xy[:, 1], return_inverse=True)
    return np.column_stack([keys.real, keys.imag]), position


def faulty_points(xy: np.ndarray, *, degrees: bool) -> dict[str, np.ndarray]:
    """By reason, the points that are no location at all."""
    x, y = xy.T
    faults = {"no location": ~(np.isfinite(x) & np.isfinite(y)), "location is (0, 0)": (x == 0) & (y == 0)}
    if degrees:
        faults["impossible coordinates"] = (np.abs(x) > 360) | (np.abs(y) > 90)
    return faults


def _sampled(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // _ROWS_SAMPLED]


def are_degrees(xy: np.ndarray) -> bool:
    """Whether most of the points could be longitude and latitude."""
    sample = _sampled(xy)
    blank, at_zero, impossible = (rows.sum() for rows in faulty_points(sample, degrees=True).values())
    located = len(sample) - blank - at_zero
    return 2 * impossible <= located


def are_swapped(xy: np.ndarray) -> bool:
    """Whether degrees are latitude first. That shows only where they would lie off the globe, or in Antarctica."""
    sample = _sampled(xy)
    located = sample[np.isfinite(sample).all(axis=1) & sample.any(axis=1)]
    if not len(located):
        return False
    x, y = np.median(located, axis=0)
    x_is_an_inhabited_latitude = -60 < x < 80
    y_is_only_a_longitude = -180 <= y < -60 or 90 < y <= 180
    return bool(x_is_an_inhabited_latitude and y_is_only_a_longitude)


def far_points(x: np.ndarray, y: np.ndarray, metres_per_unit: float) -> np.ndarray:
    """Which points are bad geocodes far from the rest. A second town, or a country's remote one, is not.

    A far point is bad if a slip of the keys explains it, or if it is one of a few that are remote and stand alone.
    """
    far = np.zeros(len(x), bool)
    located = np.flatnonzero(~np.isnan(x))
    if not len(located):
        return far
    diagonal = np.hypot(np.nanmax(x) - np.nanmin(x), np.nanmax(y) - np.nanmin(y))
    if diagonal * metres_per_unit < _FAR_METRES:
        return far

    sample = _sampled(located)
    middle_x, middle_y = np.median(x[sample]), np.median(y[sample])

    def metres_from_middle(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.hypot(x - middle_x, y - middle_y) * metres_per_unit

    radius = float(np.quantile(metres_from_middle(x[sample], y[sample]), _CORE_SHARE, method="lower"))
    limit = max(_FAR_METRES, _FAR_RADII * radius) / metres_per_unit
    suspects = np.flatnonzero((x - middle_x) ** 2 + (y - middle_y) ** 2 > limit**2)
    suspect_x, suspect_y = x[suspects], y[suspects]

    # A slip of the keys: a coordinate that is 0 or the other's copy, the two swapped, or a minus sign lost.
    nearest_mended = np.min([metres_from_middle(*mended) for mended in _swaps_and_signs(suspect_x, suspect_y)], axis=0)
    mends_into_town = nearest_mended < max(_FAR_RADII * radius, _TOWN_METRES)
    is_slip = (suspect_x == 0) | (suspect_y == 0) | (suspect_x == suspect_y) | mends_into_town
    far[suspects[is_slip]] = True

    remote = suspects[~is_slip & (metres_from_middle(suspect_x, suspect_y) > _REMOTE_RADII * radius)]
    places, place_of_point = distinct_points(np.column_stack([x[remote], y[remote]]))
    if 0 < len(places) <= max(_FEW_STRAYS, _STRAY_SHARE * len(located)):
        far[remote] = _stand_alone(places * metres_per_unit)[place_of_point]
    return far


def _swaps_and_signs(x: np.ndarray, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The coordinates in either order, with either sign on each."""
    for first, second in ((x, y), (y, x)):
        for first_sign, second_sign in product((1, -1), repeat=2):
            yield first_sign * first, second_sign * second


def _stand_alone(places: np.ndarray) -> np.ndarray:
    """Which of these distinct places, in metres, have too few others near them to be a town."""
    if len(places) <= _FEW_PLACES:
        is_near = np.linalg.norm(places[:, None] - places, axis=2) <= _TOWN_METRES
        return is_near.sum(axis=1) < _TOWN_PLACES
    from scipy.spatial import KDTree

    distances, _ = KDTree(places).query(places, [_TOWN_PLACES])  # each place is its own nearest
    return distances[:, 0] > _TOWN_METRES


def containing_polygon(x: np.ndarray, y: np.ndarray, polygons: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """Each point's polygon, or -1.

    A point on a border, or in an overlap, goes to the polygon whose centre lies furthest west, then south,
    so that no row order matters.
    """
    by_x = np.argsort(x)
    x, y = x[by_x], y[by_x]
    centroids = shapely.centroid(polygons)
    precedence = np.lexsort((shapely.area(polygons), shapely.get_y(centroids), shapely.get_x(centroids)))
    last_first = precedence[::-1]  # as the last to claim a point keeps it
    is_box = _are_boxes(polygons)  # as a grid's cells are, so that their bounds say all
    found = np.full(len(x), -1)
    for done, (area, near) in enumerate(zip(last_first.tolist(), _within(x, y, shapely.bounds(polygons[last_first])))):
        if is_box[area]:
            found[near] = area
        elif len(near):
            polygon = polygons[area]
            shapely.prepare(polygon)
            found[near[shapely.intersects_xy(polygon, x[near], y[near])]] = area
            shapely.destroy_prepared(polygon)
        if done % 20 == 0:
            progress(done / len(polygons))
    in_row_order = np.empty_like(found)
    in_row_order[by_x] = found
    return in_row_order


def _within(x: np.ndarray, y: np.ndarray, bounds: np.ndarray) -> Iterator[np.ndarray]:
    """For each row of bounds, the positions of the points within them. The points are in order of x."""
    west, south, east, north = bounds.T
    first, stop = np.searchsorted(x, west), np.searchsorted(x, east, side="right")
    # The points between a west and an east edge are one slice, which a grid's whole column shares.
    opens_column = (np.diff(first, prepend=-1) != 0) | (np.diff(stop, prepend=-1) != 0)
    for opening, closing in pairwise([*np.flatnonzero(opens_column).tolist(), len(bounds)]):
        start, column = first[opening], slice(opening, closing)
        strip = y[start : stop[opening]]
        if closing - opening < _WORTH_SORTING:
            for low, high in zip(south[column], north[column]):
                yield start + np.flatnonzero((strip >= low) & (strip <= high))
        else:
            by_y = np.argsort(strip)
            strip, positions = strip[by_y], start + by_y
            lows, highs = np.searchsorted(strip, south[column]), np.searchsorted(strip, north[column], side="right")
            yield from (positions[low:high] for low, high in zip(lows.tolist(), highs.tolist()))


def _are_boxes(polygons: np.ndarray) -> np.ndarray:
    """Which are rectangles whose sides run north and east."""
    is_box = shapely.get_num_coordinates(polygons) == 5
    corners = shapely.get_coordinates(polygons[is_box]).reshape(-1, 5, 2)
    moves = np.diff(corners, axis=1) != 0  # for each side, whether it moves east and whether north
    turns_at_each_corner = (moves[:, 1:] != moves[:, :-1]).all(axis=(1, 2))
    is_box[is_box] = turns_at_each_corner & (moves.sum(axis=2) == 1).all(axis=1)
    return is_box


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
    links = coo_matrix((np.ones(pairs.shape[1]), pairs), shape=(len(shapes), len(shapes)))
    _, group = connected_components(links, directed=False)
    return group


def merged(shapes: np.ndarray, group: np.ndarray) -> np.ndarray:
    """One shape for each group."""
    return np.array([shapely.union_all(shapes[rows]) for rows in rows_by_group(group) if len(rows)], object)


def default_geocodes(xy: np.ndarray) -> np.ndarray:
    """Which points lie on a spot that is likely where a geocoder puts what it cannot find.

    Such spots tower over every real address: each holds at least 20 points and four times as many as the busiest of
    the rest, and together they hold 1% of all.
    """
    to_the_metre = np.round(xy) @ [1, 1j]
    spots, spot_of_point, sizes = np.unique(to_the_metre, return_inverse=True, return_counts=True)
    none = np.zeros(len(xy), bool)
    if len(spots) < _FEWEST_SPOTS:
        return none
    descending = np.sort(sizes)[::-1][: _MOST_DEFAULTS + 1]
    busiest, next_busiest = descending[:-1], descending[1:]
    large = (busiest >= _LEAST_ON_SPOT) & (np.cumsum(busiest) >= _LEAST_SHARE_ON_SPOTS * len(xy))
    above_a_cliff = busiest[large & (busiest >= _TOWERING * next_busiest)]
    if not len(above_a_cliff):
        return none
    return (sizes >= above_a_cliff.min())[spot_of_point]
