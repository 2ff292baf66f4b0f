"""The quartic kernel density of weighted points on a regular grid, and its default bandwidth."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from ..groups import rows_by_group
from ..progress import Progress, silent
from .grid import ROUND_SIZES, round_size_above
from .lattice import columns_and_rows

KERNEL_VALUES = 2e10  # the most point-to-cell distances in one job: a few minutes' work
SMALLEST_BANDWIDTH = 50.0  # metres; a rule of thumb, as published points are seldom more exact
_M2_PER_KM2 = 1e6
# These bound the work, and are not fitted to any data.
_BLOCK = 2**17  # kernel values at a time, few enough to stay in the processor's cache
_CENTRES_SAMPLED, _NEIGHBOURS_SAMPLED = 201, 10_000  # for the default bandwidth
_MANY_ROWS, _STRIPS = 200_000, 200  # so many rows are sorted in so many strips, whose number must fit in a byte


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
        first_column, bottom_row = (math.floor(round(edge, 3) / cell_size) for edge in xy.min(axis=0) - margin)
        last_column, top_row = (math.floor(round(edge, 3) / cell_size) for edge in xy.max(axis=0) + margin)
        return cls(
            west=first_column * cell_size,
            north=(top_row + 1) * cell_size,
            cell_size=cell_size,
            rows=top_row - bottom_row + 1,
            columns=last_column - first_column + 1,
        )

    @property
    def size(self) -> int:
        """The number of cells."""
        return self.rows * self.columns

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        south = self.north - self.rows * self.cell_size
        east = self.west + self.columns * self.cell_size
        return self.west, south, east, self.north

    def centres(self, cells: np.ndarray) -> np.ndarray:
        """The middle of each of these cells, as rows of x and y."""
        rows, columns = np.divmod(cells, self.columns)
        x = self.west + (columns + 0.5) * self.cell_size
        y = self.north - (rows + 0.5) * self.cell_size
        return np.column_stack([x, y])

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
    places, totals = distinct_places(xy, weights)
    return sum_kernels(places, totals, grid, bandwidth, progress)


def quartic(distance: np.ndarray | float, bandwidth: float) -> np.ndarray:
    """One incident's density per km2 at a distance in metres."""
    peak = 3 * _M2_PER_KM2 / (np.pi * bandwidth**2)
    return peak * np.maximum(1 - (distance / bandwidth) ** 2, 0) ** 2


def sum_kernels(
    places: np.ndarray,
    weights: np.ndarray,
    grid: RasterGrid,
    bandwidth: float,
    progress: Progress = silent,
    total: np.ndarray | None = None,
) -> np.ndarray:
    """`kernel_density` for points that are already in order from south to north. Adds to a flat `total`, if given.

    Each point is laid over a window of cells, the same size for all, that holds the whole of its kernel.
    """
    places, weights = _merged(places, weights)
    # Lengths are in cells from here on, and positions are from the first cell's centre.
    radius = bandwidth / grid.cell_size
    across = (places[:, 0] - grid.west) / grid.cell_size - 0.5
    down = (grid.north - places[:, 1]) / grid.cell_size - 0.5
    reaches_grid = _reaches(across, radius, grid.columns) & _reaches(down, radius, grid.rows)
    across, down = across[reaches_grid], down[reaches_grid]
    root_peaks = np.sqrt(weights[reaches_grid] * quartic(0, bandwidth))
    points = len(root_peaks)
    require_kernels_fit(points, grid, bandwidth)

    height, width = _window(grid, bandwidth)
    window_cells = np.arange(height)[:, None] * grid.columns + np.arange(width)  # counted from its north-west cell
    total = np.zeros(grid.size) if total is None else total
    points_at_a_time = max(1, _BLOCK // window_cells.size)
    for start in range(0, points, points_at_a_time):
        progress(start / points)
        block = slice(start, start + points_at_a_time)
        top, dy2 = _squared_distances(down[block], radius, height, grid.rows)
        left, dx2 = _squared_distances(across[block], radius, width, grid.columns)
        values = _kernel_values(dy2, dx2, root_peaks[block])
        # The places are sorted by row, so a block touches only a strip of the grid.
        corners = top * grid.columns + left
        strip_start = corners.min()
        cells_in_strip = window_cells[:, :, None] + (corners - strip_start)
        strip = np.bincount(cells_in_strip.ravel(), values.ravel())
        total[strip_start : strip_start + len(strip)] += strip
    return total.reshape(grid.rows, grid.columns)


def _reaches(positions: np.ndarray, radius: float, cells: int) -> np.ndarray:
    """Along one axis: which points lie within `radius` of the span of the cells' centres."""
    return (positions > -radius) & (positions < cells - 1 + radius)


def _kernel_values(dy2: np.ndarray, dx2: np.ndarray, root_peaks: np.ndarray) -> np.ndarray:
    """peak * max(1 - dy2 - dx2, 0)^2, as the window's rows x its columns x points.

    The peak goes inside the square as its root, which saves a pass over the largest array. Points are the last axis,
    as numpy is fastest along a long one.
    """
    values = ((1 - dy2) * root_peaks)[:, None] - dx2 * root_peaks
    np.maximum(values, 0, out=values)
    values *= values
    return values


def require_kernels_fit(points: int, grid: RasterGrid, bandwidth: float) -> None:
    """Refuse a job whose kernels are so many cells wide that it would run for hours."""
    values = points * math.prod(_window(grid, bandwidth))
    if values > KERNEL_VALUES:
        widest_window = max(math.isqrt(int(KERNEL_VALUES / points)), 1)
        fitting_size = round_size_above(2 * bandwidth / widest_window)
        raise UserError(
            f"A bandwidth of {bandwidth:g} m on cells of {grid.cell_size:g} m takes {values:,.0f} distances here, "
            f"over the limit of {KERNEL_VALUES:,.0f}. Set the cell size (CELL_SIZE) to {fitting_size:g} m or more."
        )


def choose_bandwidth(
    xy: np.ndarray, weights: np.ndarray | None = None, periods: int = 1, progress: Progress = silent
) -> float:
    """The round distance within which the median incident has sqrt(n) / 2 others, of the n in an average period.

    The square root is the nearest-neighbour rule of Loftsgaarden and Quesenberry (1965). Unlike rules built on the
    standard deviation, it is not widened by far points or separate towns. Incidents at the very same place are not
    counted as neighbours, as published points are often snapped. The half is a rule of thumb.
    """
    places, weights = distinct_places(np.round(xy, 1), weights, progress)
    if len(places) < 2:
        return SMALLEST_BANDWIDTH
    in_a_period = weights.sum() / periods
    share = min(0.5 / math.sqrt(in_a_period), 0.5)  # sqrt(n) / 2 as a share of n
    others = _even_sample(places, weights, _NEIGHBOURS_SAMPLED)
    radii = [_radius_holding(share, centre, others) for centre in _even_sample(places, weights, _CENTRES_SAMPLED)]
    typical = max(float(np.median(radii)), SMALLEST_BANDWIDTH)
    return float(min(ROUND_SIZES, key=lambda size: abs(math.log(size / typical))))


def _radius_holding(share: float, centre: complex, others: np.ndarray) -> float:
    """The distance from `centre` within which this share of the others lie. Points are x + iy."""
    distances = np.abs(others - centre)
    distances = distances[distances > 0]
    if not len(distances):
        return 0.0
    rank = int(share * len(distances))
    return np.partition(distances, rank)[rank]


def south_to_north(xy: np.ndarray, *ties: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """The order by y, x and then the last of `ties`, in which sums do not depend on the order of the rows."""
    y = xy[:, 1]
    keys = (*ties, xy[:, 0], y)
    if len(y) < _MANY_ROWS:
        return np.lexsort(keys)
    # Strip by strip, which is faster and can be cancelled.
    sample = y[:: len(y) // 10_000]
    edges = np.quantile(sample, np.linspace(0, 1, _STRIPS))
    strip_of_row = np.searchsorted(edges, y).astype(np.uint8)
    strips = rows_by_group(strip_of_row)
    for index, rows in enumerate(strips):
        progress(index / len(strips))
        strips[index] = rows[np.lexsort([key[rows] for key in keys])]
    return np.concatenate(strips)


def distinct_places(
    xy: np.ndarray, weights: np.ndarray | None, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Each place that has weight, from south to north, and its total."""
    weights = np.ones(len(xy)) if weights is None else weights.astype(float)
    order = south_to_north(xy, weights, progress=progress)
    return _merged(xy.take(order, axis=0), weights[order])


def _merged(places: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted places, each once with its total weight. Those with no weight are left out."""
    if not len(places):
        return places, weights
    moves_on = (places[1:, 0] != places[:-1, 0]) | (places[1:, 1] != places[:-1, 1])
    firsts = np.flatnonzero(np.append(True, moves_on))
    totals = np.add.reduceat(weights, firsts)
    has_weight = totals > 0
    return places.take(firsts[has_weight], axis=0), totals[has_weight]


def _even_sample(places: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """A systematic sample of the places in proportion to their weights, as x + iy."""
    running = np.cumsum(weights)
    evenly_spaced = (np.arange(size) + 0.5) / size * running[-1]
    chosen = places[np.searchsorted(running, evenly_spaced)]
    return chosen[:, 0] + 1j * chosen[:, 1]


def _window(grid: RasterGrid, bandwidth: float) -> tuple[int, int]:
    """The most rows and columns whose centres one kernel can reach."""
    side = math.ceil(2 * bandwidth / grid.cell_size)
    return min(side, grid.rows), min(side, grid.columns)


def _squared_distances(positions: np.ndarray, radius: float, window: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis: each point's first cell, and (d / h)^2 to that and the following ones."""
    first_in_reach = np.floor(positions - radius).astype(np.int64) + 1
    first = np.clip(first_in_reach, 0, cells - window)  # a window at the edge slides back onto the grid
    distances = np.arange(window)[:, None] + (first - positions)
    return first, (distances / radius) ** 2
