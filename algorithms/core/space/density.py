"""The quartic kernel density of weighted points on a regular grid, and its default bandwidth."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from ..progress import Progress, silent
from .grid import ROUND_SIZES, round_size_above
from .lattice import columns_and_rows

KERNEL_VALUES = 2e10  # the most point-to-cell distances in one job: a few minutes' work
SMALLEST_BANDWIDTH = 50.0
_BLOCK = 2**17  # kernel values at a time, few enough to stay in the processor's cache


@dataclass(frozen=True)
class RasterGrid:
    """A grid of square cells, in metres. Rows run from the north, and cells are numbered row by row."""

    west: float
    north: float
    cell_size: float
    rows: int
    columns: int

    @classmethod
    def covering(cls, xy: np.ndarray, cell_size: float, margin: float = 0.0) -> "RasterGrid":
        """The least grid that holds the points and a margin. It lines up with `make_grid`'s square cells."""
        left, bottom = (math.floor(round(edge, 3) / cell_size) for edge in xy.min(axis=0) - margin)
        right, top = (math.floor(round(edge, 3) / cell_size) + 1 for edge in xy.max(axis=0) + margin)
        return cls(left * cell_size, top * cell_size, cell_size, top - bottom, right - left)

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        return self.west, self.north - self.rows * self.cell_size, self.west + self.columns * self.cell_size, self.north

    def centres(self, cells: np.ndarray) -> np.ndarray:
        rows, columns = np.divmod(cells, self.columns)
        return np.column_stack(
            [self.west + (columns + 0.5) * self.cell_size, self.north - (rows + 0.5) * self.cell_size]
        )

    def cell_of(self, xy: np.ndarray) -> np.ndarray:
        """The cell that holds each point, or -1. A point on an edge goes north and east, as in `make_grid`."""
        columns, above = columns_and_rows(xy - (self.west, self.north), self.cell_size).T
        rows = -1 - above
        inside = (rows >= 0) & (rows < self.rows) & (columns >= 0) & (columns < self.columns)
        return np.where(inside, rows * self.columns + columns, -1)


def kernel_density(
    xy: np.ndarray, weights: np.ndarray | None, grid: RasterGrid, bandwidth: float, progress: Progress = silent
) -> np.ndarray:
    """Weight per km2 at each cell's centre, as rows x columns. Points outside the grid count where they reach it.

    density = sum over points within h of  w * 3 / (pi h^2) * (1 - d^2 / h^2)^2,  with d the exact distance
    and h the bandwidth (Silverman 1986, Density Estimation for Statistics and Data Analysis, equation 4.5).
    """
    return sum_kernels(*distinct_places(xy, weights), grid, bandwidth, progress)


def quartic(distance: np.ndarray | float, bandwidth: float) -> np.ndarray:
    """One incident's density per km2 at a distance in metres."""
    return 3e6 / (np.pi * bandwidth**2) * np.maximum(1 - (distance / bandwidth) ** 2, 0) ** 2


def sum_kernels(
    places: np.ndarray,
    weights: np.ndarray,
    grid: RasterGrid,
    bandwidth: float,
    progress: Progress = silent,
    total: np.ndarray | None = None,
) -> np.ndarray:
    """`kernel_density` for points that are already in order from south to north. Adds to a flat `total`, if given."""
    places, weights = _merged(places, weights)
    radius = bandwidth / grid.cell_size
    # In cells from the first cell's centre.
    across = (places[:, 0] - grid.west) / grid.cell_size - 0.5
    down = (grid.north - places[:, 1]) / grid.cell_size - 0.5
    near = (
        (across > -radius) & (across < grid.columns - 1 + radius) & (down > -radius) & (down < grid.rows - 1 + radius)
    )
    across, down, roots = across[near], down[near], np.sqrt(weights[near] * quartic(0, bandwidth))
    require_kernels_fit(len(roots), grid, bandwidth)
    height, width = _window(grid, bandwidth)
    offsets = np.arange(height)[:, None] * grid.columns + np.arange(width)
    total = np.zeros(grid.size) if total is None else total
    step = max(1, _BLOCK // offsets.size)
    for start in range(0, len(roots), step):
        progress(start / len(roots))
        block = slice(start, start + step)
        top, dy2 = _squared_distances(down[block], radius, height, grid.rows)
        left, dx2 = _squared_distances(across[block], radius, width, grid.columns)
        # Points are the last axis, as numpy is fastest along a long one.
        values = ((1 - dy2) * roots[block])[:, None] - dx2 * roots[block]
        np.maximum(values, 0, out=values)
        values *= values
        corners = top * grid.columns + left
        first = corners.min()
        # The places are sorted by row, so a block touches only a strip of the grid.
        strip = np.bincount((offsets[:, :, None] + (corners - first)).ravel(), values.ravel())
        total[first : first + len(strip)] += strip
    return total.reshape(grid.rows, grid.columns)


def require_kernels_fit(points: int, grid: RasterGrid, bandwidth: float) -> None:
    """Refuse a job whose kernels are so many cells wide that it would run for hours."""
    values = points * math.prod(_window(grid, bandwidth))
    if values > KERNEL_VALUES:
        raise UserError(
            f"A bandwidth of {bandwidth:g} m on cells of {grid.cell_size:g} m takes {values:,.0f} distances here, "
            f"over the limit of {KERNEL_VALUES:,.0f}. Set the cell size (CELL_SIZE) to "
            f"{round_size_above(2 * bandwidth / max(math.isqrt(int(KERNEL_VALUES / points)), 1)):g} m or more."
        )


def choose_bandwidth(
    xy: np.ndarray, weights: np.ndarray | None = None, periods: int = 1, progress: Progress = silent
) -> float:
    """The round distance within which the median incident has sqrt(n) / 2 others, of the n in an average period.

    The square root is the nearest-neighbour rule of Loftsgaarden and Quesenberry (1965). Unlike rules built on the
    standard deviation, it is not widened by far points or separate towns. Incidents at the very same place are not
    counted as neighbours, as published points are often snapped.
    """
    places, weights = distinct_places(np.round(xy, 1), weights, progress)
    if len(places) < 2:
        return SMALLEST_BANDWIDTH
    share = min(0.5 / math.sqrt(weights.sum() / periods), 0.5)
    others = _even_sample(places, weights, 10_000)
    radii = []
    for place in _even_sample(places, weights, 201):
        distances = np.abs(others - place)
        distances = distances[distances > 0]
        rank = int(share * len(distances))
        radii.append(np.partition(distances, rank)[rank] if len(distances) else 0.0)
    typical = max(float(np.median(radii)), SMALLEST_BANDWIDTH)
    return float(min(ROUND_SIZES, key=lambda size: abs(math.log(size / typical))))


def south_to_north(xy: np.ndarray, *ties: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """The order by y, x and then the last of `ties`, in which sums do not depend on the order of the rows."""
    y = xy[:, 1]
    if len(y) < 200_000:
        return np.lexsort((*ties, xy[:, 0], y))
    # Strip by strip, which is faster and can be cancelled.
    strip = np.searchsorted(np.quantile(y[:: len(y) // 10_000], np.linspace(0, 1, 200)), y).astype(np.uint8)
    strips = np.split(np.argsort(strip, kind="stable"), np.cumsum(np.bincount(strip))[:-1])
    for index, rows in enumerate(strips):
        progress(index / len(strips))
        strips[index] = rows[np.lexsort([key[rows] for key in (*ties, xy[:, 0], y)])]
    return np.concatenate(strips)


def distinct_places(
    xy: np.ndarray, weights: np.ndarray | None, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Each place that has weight, from south to north, and its total."""
    weights = np.ones(len(xy)) if weights is None else weights.astype(float)
    order = south_to_north(xy, weights, progress=progress)
    return _merged(xy.take(order, axis=0), weights[order])


def _merged(places: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted places without their repeats, or those that have no weight."""
    if not len(places):
        return places, weights
    firsts = np.flatnonzero(np.append(True, (places[1:, 0] != places[:-1, 0]) | (places[1:, 1] != places[:-1, 1])))
    totals = np.add.reduceat(weights, firsts)
    return places.take(firsts[totals > 0], axis=0), totals[totals > 0]


def _even_sample(places: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """Places in proportion to their weights, as complex numbers."""
    running = np.cumsum(weights)
    chosen = places[np.searchsorted(running, (np.arange(size) + 0.5) / size * running[-1])]
    return chosen[:, 0] + 1j * chosen[:, 1]


def _window(grid: RasterGrid, bandwidth: float) -> tuple[int, int]:
    """The most rows and columns whose centres one kernel can reach."""
    side = math.ceil(2 * bandwidth / grid.cell_size)
    return min(side, grid.rows), min(side, grid.columns)


def _squared_distances(positions: np.ndarray, radius: float, window: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis: each point's first cell, and (d / h)^2 to that and the following ones."""
    first = np.clip(np.floor(positions - radius).astype(np.int64) + 1, 0, cells - window)
    return first, ((np.arange(window)[:, None] + (first - positions)) / radius) ** 2
