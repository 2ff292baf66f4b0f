"""Integration on a grid, for a posterior of the standard deviations that has several modes or an odd shape.

The grid spreads from each known peak for as long as the density matters. That assumes nothing about its shape, but
takes many times more evaluations than `integration` does.
"""

import numpy as np

from .coordinates import Coordinates
from .integration import lattice, normalised
from .model import NotConverged
from .peak import LogDensity, Peak
from .profiles import NEGLIGIBLE


def grid_points(
    log_density: LogDensity, coordinates: Coordinates, peaks: list[Peak], most: int
) -> tuple[np.ndarray, ...]:
    """Places with their weights, and the size of a cell along each axis."""
    origin = peaks[0].place
    cell = np.minimum(1.3 * np.min([peak.precision.diagonal() ** -0.5 for peak in peaks], axis=0), 0.8)
    moves = np.vstack([np.eye(len(cell), dtype=int), -np.eye(len(cell), dtype=int)])
    waiting = [tuple(np.round((peak.place - origin) / cell).astype(int).tolist()) for peak in peaks]
    values: dict[tuple[int, ...], float] = {}
    best = peaks[0].value
    while waiting:
        index = waiting.pop()
        place = origin + cell * index
        if index in values or (place < coordinates.lowest - cell).any() or (place > coordinates.highest + cell).any():
            continue
        if len(values) == most:
            raise NotConverged("the posterior of its standard deviations is too irregular to integrate")
        values[index] = log_density(place)
        best = max(best, values[index])
        if values[index] > best - NEGLIGIBLE - 2:
            waiting += map(tuple, (moves + index).tolist())
    order = sorted(values)
    return origin + cell * np.array(order), normalised(np.array([values[index] for index in order])), cell


def thinned(weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions and weights of `size` points that stand for all, by systematic sampling that favours the tails."""
    roots = np.sqrt(weights)
    chosen = np.searchsorted(np.cumsum(roots), (np.arange(size) + 0.5) / size * roots.sum())
    return chosen, roots[chosen] / roots[chosen].sum()


def scattered(places: np.ndarray, weights: np.ndarray, cell: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Weighted points, spread within their cells so that quantiles do not move in steps."""
    chosen, shares = thinned(weights, size)
    # The first column of a lattice rises steadily, as the sampling does.
    return places[chosen] + cell * (lattice(size, len(cell) + 1)[:, 1:] - 0.5), shares
