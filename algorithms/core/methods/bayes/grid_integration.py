"""Integration on a grid, for a posterior of the standard deviations that has several modes or an odd shape.

The grid spreads from each known peak for as long as the density matters. That assumes nothing about its shape, but
takes many times more evaluations than `integration` does.
"""

from typing import NamedTuple

import numpy as np

from .coordinates import Coordinates
from .integration import WeightedPlaces, lattice, normalised
from .model import NotConverged
from .peak import LogDensity, Peak
from .profiles import NEGLIGIBLE

# The tests hold a grid this coarse against brute force and MCMC.
_CELL_SDS = 1.3  # of the narrowest peak
_WIDEST_CELL = 0.8  # in the log of a standard deviation


class Grid(NamedTuple):
    """The cells in which the density matters."""

    places: np.ndarray  # cells x axes
    weights: np.ndarray
    cell: np.ndarray  # its size along each axis


class Selection(NamedTuple):
    """Some points that stand for all."""

    positions: np.ndarray
    weights: np.ndarray


def grid_points(log_density: LogDensity, coordinates: Coordinates, peaks: list[Peak], most: int) -> Grid:
    """By flood fill from the peaks, of at most so many cells."""
    origin = peaks[0].place
    narrowest = np.min([peak.precision.diagonal() ** -0.5 for peak in peaks], axis=0)
    cell = np.minimum(_CELL_SDS * narrowest, _WIDEST_CELL)
    moves = np.vstack([np.eye(len(cell), dtype=int), -np.eye(len(cell), dtype=int)])

    waiting = [tuple(np.round((peak.place - origin) / cell).astype(int).tolist()) for peak in peaks]
    values: dict[tuple[int, ...], float] = {}
    best = peaks[0].value
    while waiting:
        index = waiting.pop()
        place = origin + cell * index
        out_of_bounds = (place < coordinates.lowest - cell).any() or (place > coordinates.highest + cell).any()
        if index in values or out_of_bounds:
            continue
        if len(values) == most:
            raise NotConverged("the posterior of its standard deviations is too irregular to integrate")
        values[index] = log_density(place)
        best = max(best, values[index])
        if values[index] > best - NEGLIGIBLE - 2:
            waiting += map(tuple, (moves + index).tolist())

    order = sorted(values)
    weights = normalised(np.array([values[index] for index in order]))
    return Grid(origin + cell * np.array(order), weights, cell)


def thinned(weights: np.ndarray, size: int) -> Selection:
    """`size` points by systematic sampling on the roots of the weights, which favours the tails."""
    roots = np.sqrt(weights)
    chosen = np.searchsorted(np.cumsum(roots), (np.arange(size) + 0.5) / size * roots.sum())
    return Selection(chosen, roots[chosen] / roots[chosen].sum())


def scattered(grid: Grid, size: int) -> WeightedPlaces:
    """Points spread within their cells, so that quantiles do not move in steps."""
    chosen = thinned(grid.weights, size)
    # The first column of a lattice rises steadily, as the sampling does, so it is left out.
    within_cell = lattice(size, len(grid.cell) + 1)[:, 1:] - 0.5
    return WeightedPlaces(grid.places[chosen.positions] + grid.cell * within_cell, chosen.weights)
