"""Addresses: the one nearest to each incident, how often each repeats, and what a report may show of them."""

import numpy as np
import shapely

from ...progress import Progress, silent
from ...space import lattice
from ...space.places import distinct_points
from ...time.periods import coarser

BLOCK_METRES = 100  # about a block: enough to drive there, and too little to find a house
_LARGEST_PLOT = 0.99 * BLOCK_METRES**2  # m2; a block's own square is no plot
_POINTS_AT_ONCE = 5000
_MOST_FROM_A_ROW = 100_000  # bounds the memory that a mistyped count can take


def nearest_place(xy: np.ndarray, shapes: np.ndarray, metres: float, progress: Progress = silent) -> np.ndarray:
    """Each point's nearest shape within `metres`, or -1. A tie goes to the first."""
    points, point_of_row = distinct_points(xy)
    tree = shapely.STRtree(shapes)
    none = len(shapes)
    nearest = np.full(len(points), none)
    for start in range(0, len(points), _POINTS_AT_ONCE):
        progress(start / len(points))
        point, shape = tree.query_nearest(shapely.points(points[start : start + _POINTS_AT_ONCE]), max(metres, 1e-3))
        np.minimum.at(nearest, start + point, shape)
    return np.where(nearest == none, -1, nearest)[point_of_row]


def block_middles(xy: np.ndarray) -> np.ndarray:
    """The middle of the 100 m square that holds each point: as near as a report's map comes to a house."""
    return (lattice.columns_and_rows(xy, BLOCK_METRES) + 0.5) * BLOCK_METRES


def block_squares(xy: np.ndarray) -> np.ndarray:
    """The 100 m square that holds each point."""
    return lattice.squares(lattice.square_keys(xy, BLOCK_METRES), BLOCK_METRES)


def may_be_a_house(shapes: np.ndarray) -> np.ndarray:
    """Which shapes are points, or polygons smaller than a block."""
    dimensions = shapely.get_dimensions(shapes)
    return (dimensions == 0) | ((dimensions == 2) & (shapely.area(shapes) < _LARGEST_PLOT))


def separate_incidents(address: np.ndarray, times: np.ndarray, counts: np.ndarray, resolution: str) -> np.ndarray:
    """The position of a row for each separate incident.

    Rows with one address and one time are the victims or offences of a single incident, so only the row with the
    highest count stands for them. Dates that are no more exact than a week tell no incidents apart, so all count.
    """
    rows = np.arange(len(address))
    if len(rows) and not coarser(resolution, "day"):
        by_count = np.argsort(-counts, kind="stable")
        events = np.column_stack([address, times.astype(np.int64)])[by_count]
        rows = np.sort(by_count[np.unique(events, axis=0, return_index=True)[1]])
    return np.repeat(rows, np.minimum(counts[rows], _MOST_FROM_A_ROW).astype(np.int64))
