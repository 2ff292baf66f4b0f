"""Made-up operations in squares, for the core."""

import numpy as np
import shapely

from crimedynamics.algorithms.core.methods.patrol.evaluate_operation import evaluate_operation
from crimedynamics.algorithms.core.methods.patrol.operation import (
    TREATED,
    Operation,
    make_zones,
    operation_windows,
    zone_of,
)
from crimedynamics.algorithms.core.time.periods import Periods

SIDE = 800


def evaluate(xy, days, corner, start, length, kept=1.0, rng=None, buffer=200):
    """From each incident's day number. In the square, the operation leaves the share `kept` of the incidents."""
    recorded = Periods("day", np.arange(days.min(), days.max() + 1))
    first, last = np.array([start, start + length - 1], "datetime64[D]")
    zones = make_zones(shapely.box(*corner, *(np.asarray(corner) + SIDE)), None, buffer)
    near = (np.abs(xy - corner) < 2 * SIDE).all(axis=1)
    zone = np.full(len(xy), -1)
    zone[near] = zone_of(xy[near], zones)
    counts = np.ones(len(xy), int)
    if kept < 1:
        hit = (zone == TREATED) & (days >= start)
        counts[hit] = rng.random(hit.sum()) < kept
    windows = operation_windows(recorded, first, last, None)
    return evaluate_operation(Operation(first, zones, recorded, windows, xy, zone, days, counts))


def squares_by_count(xy, offset):
    """The corners of the squares that hold five or more of these incidents, the busiest first."""
    keys, sizes = np.unique(np.floor((xy - offset) / SIDE) @ [1, 1j], return_counts=True)
    keys = keys[np.argsort(-sizes, kind="stable")][: (sizes >= 5).sum()]
    return np.column_stack([keys.real, keys.imag]) * SIDE + offset
