"""Made-up operations in squares, for the core."""

import numpy as np
import shapely

from crimedynamics.algorithms.core.methods.patrol.evaluate_operation import evaluate_operation
from crimedynamics.algorithms.core.methods.patrol.operation import Operation
from crimedynamics.algorithms.core.records.incidents import Incidents

SIDE = 800


def evaluate(xy, days, corner, start, length, kept=1.0, rng=None, buffer=200):
    """From each incident's day number. In the square, the operation leaves the share `kept` of the incidents."""
    first, last = np.array([start, start + length - 1], "datetime64[D]")
    square = shapely.box(*corner, *(np.asarray(corner) + SIDE))
    counts = np.ones(len(xy), int)
    if kept < 1:
        hit = shapely.intersects_xy(square, *xy.T) & (days >= start)
        counts[hit] = rng.random(hit.sum()) < kept
    incidents = Incidents(xy=xy, times=days.astype("datetime64[D]"), stated_counts=counts)
    return evaluate_operation(Operation.of(incidents, square, first, end=last, buffer=buffer))


def squares_by_count(xy, offset):
    """The corners of the squares that hold five or more of these incidents, the busiest first."""
    keys, sizes = np.unique(np.floor((xy - offset) / SIDE) @ [1, 1j], return_counts=True)
    keys = keys[np.argsort(-sizes, kind="stable")][: (sizes >= 5).sum()]
    return np.column_stack([keys.real, keys.imag]) * SIDE + offset
