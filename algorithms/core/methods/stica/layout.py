"""The grid of a study: its extent, its cell size and the cells that lie in a mask."""

import numpy as np
import shapely

from ... import limits
from ...errors import UserError
from ...progress import Progress, silent
from ...space.density import RasterGrid
from ...space.grid import ROUND_SIZES, round_size_above

MOST_CELLS = 25_000_000  # for one period
# A job of about a second on one core.
_EASY_CELLS, _EASY_CELL_PERIODS, _EASY_KERNEL_VALUES = 100_000, 8_000_000, 200_000_000


def out_of_town(xy: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The few points that would stretch a grid far beyond the rest. A second town is not a few."""
    low, high = np.quantile(xy, 0.05, axis=0, method="higher"), np.quantile(xy, 0.95, axis=0, method="lower")
    margin = max(0.75 * float((high - low).max()), 1000)
    far = ((xy < low - margin) | (xy > high + margin)).any(axis=1)
    total = counts.sum()
    return far & (counts[far].sum() <= max(0.02 * total, min(3, 0.1 * total)))


def choose_cell_size(corners: np.ndarray, bandwidth: float, points: int, periods: int) -> float:
    """A tenth of the bandwidth, as in the paper; up to a third of it where that keeps the job small."""
    area = float(np.ptp(corners, axis=0).prod())
    easy = max(
        bandwidth / 10,
        np.sqrt(
            area
            / min(  # A job of about a second on one core.
                _EASY_CELLS, _EASY_CELL_PERIODS / periods
            )
        ),
        2 * bandwidth * np.sqrt(points / _EASY_KERNEL_VALUES),
    )
    coarsest = max((size for size in ROUND_SIZES if size <= bandwidth / 3), default=bandwidth / 4)
    return min(round_size_above(easy), coarsest)


def smallest_cell_size(corners: np.ndarray, periods: int) -> float:
    """The smallest round size at which the grid can be held."""
    most = min(MOST_CELLS, limits.RASTER_CELL_PERIODS // periods)
    size = round_size_above(np.sqrt(np.ptp(corners, axis=0).prod() / most))
    while RasterGrid.covering(corners, size).size > most:
        size = round_size_above(1.01 * size)
    return size


def lay_grid(corners: np.ndarray, cell_size: float, periods: int) -> RasterGrid:
    grid = RasterGrid.covering(corners, cell_size)
    if grid.size > MOST_CELLS or grid.size * periods > limits.RASTER_CELL_PERIODS:
        raise UserError(
            f"A cell size of {cell_size:g} m gives {grid.size:,} cells in each of {periods:,} periods. The limits "
            f"are {MOST_CELLS:,} cells, and {limits.RASTER_CELL_PERIODS:,} cells times periods. Set the cell size "
            f"(CELL_SIZE) to {smallest_cell_size(corners, periods):g} m or more, or use fewer periods."
        )
    return grid


def polygon_of_cell(grid: RasterGrid, polygons: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """For each cell, the polygon that holds its centre, or -1. Of several, the last."""
    found = np.full((grid.rows, grid.columns), -1, np.int32)
    x = grid.centres(np.arange(grid.columns))[:, 0]
    y = grid.centres(np.arange(grid.rows) * grid.columns)[:, 1]
    for index, (polygon, (west, south, east, north)) in enumerate(zip(polygons, shapely.bounds(polygons))):
        columns = slice(np.searchsorted(x, west), np.searchsorted(x, east, "right"))
        top, bottom = np.searchsorted(-y, -north), np.searchsorted(-y, -south, "right")
        shapely.prepare(polygon)
        for start in range(top, bottom, 100):
            progress(index / len(polygons))
            rows = slice(start, min(start + 100, bottom))
            found[rows, columns][shapely.intersects_xy(polygon, x[columns], y[rows, None])] = index
        shapely.destroy_prepared(polygon)
    return found.ravel()


def outlines(grid: RasterGrid, zones: np.ndarray, k: int) -> np.ndarray:
    """A multipolygon for each zone, from rows x columns of zones numbered from 1, with 0 for none."""
    padded = np.pad(zones, 1)
    across = np.argwhere(padded[1:, 1:-1] != padded[:-1, 1:-1])[:, None] + [[0, 0], [0, 1]]
    down = np.argwhere(padded[1:-1, 1:] != padded[1:-1, :-1])[:, None] + [[0, 0], [1, 0]]
    borders = shapely.linestrings(np.concatenate([across, down]))
    patches = shapely.simplify(shapely.get_parts(shapely.polygonize(borders)), 0, preserve_topology=False)
    zone = zones[tuple(shapely.get_coordinates(shapely.point_on_surface(patches)).astype(int).T)]
    patches = shapely.transform(patches, lambda at: (grid.west, grid.north) + at[:, ::-1] * (1, -1) * grid.cell_size)
    return np.array([shapely.MultiPolygon(list(patches[zone == number + 1])) for number in range(k)])
