"""The grid of a study: its extent, its cell size and the cells that lie in a mask."""

import numpy as np
import shapely

from ... import limits
from ...errors import UserError
from ...progress import Progress, silent
from ...space.density import RasterGrid
from ...space.grid import ROUND_SIZES, round_size_above

MOST_CELLS = 25_000_000  # for one period
GRIDS_FOR_HOURS = 64  # zones by the hour hold as much memory as so many periods' densities
# Each of these three is a job of about a second on one core.
_EASY_CELLS = 100_000
_EASY_CELL_PERIODS = 8_000_000
_EASY_KERNEL_VALUES = 200_000_000
# Chosen by eye on Chicago, which has points in Missouri, and on towns with a suburb apart.
_TOWN_MARGIN = 0.75  # of the width that holds the middle 90% of the points
_LEAST_MARGIN_METRES = 1000
_FEW_SHARE = 0.02
_ROWS_AT_A_TIME = 100


def out_of_town(xy: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The few points that would stretch a grid far beyond the rest. A second town is not a few."""
    low = np.quantile(xy, 0.05, axis=0, method="higher")
    high = np.quantile(xy, 0.95, axis=0, method="lower")
    margin = max(_TOWN_MARGIN * float((high - low).max()), _LEAST_MARGIN_METRES)
    far = ((xy < low - margin) | (xy > high + margin)).any(axis=1)
    total = counts.sum()
    few = max(_FEW_SHARE * total, min(3, 0.1 * total))  # in a small set, three are a few
    return far & (counts[far].sum() <= few)


def choose_cell_size(corners: np.ndarray, bandwidth: float, points: int, periods: int) -> float:
    """A tenth of the bandwidth, as in the paper; up to a third of it where that keeps the job small."""
    square_metres = float(np.ptp(corners, axis=0).prod())
    for_few_cells = np.sqrt(square_metres / min(_EASY_CELLS, _EASY_CELL_PERIODS / periods))
    for_few_kernel_values = 2 * bandwidth * np.sqrt(points / _EASY_KERNEL_VALUES)
    easy = round_size_above(max(bandwidth / 10, for_few_cells, for_few_kernel_values))
    coarsest = max((size for size in ROUND_SIZES if size <= bandwidth / 3), default=bandwidth / 4)
    return min(easy, coarsest)


def smallest_cell_size(corners: np.ndarray, periods: int) -> float:
    """The smallest round size at which the grid can be held."""
    most = min(MOST_CELLS, limits.RASTER_CELL_PERIODS // periods)
    size = round_size_above(np.sqrt(np.ptp(corners, axis=0).prod() / most))
    while RasterGrid.covering(corners, size).size > most:
        size = round_size_above(1.01 * size)
    return size


def lay_grid(corners: np.ndarray, cell_size: float, periods: int) -> RasterGrid:
    """The grid that covers the corners, unless it is too large to hold."""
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
        top = np.searchsorted(-y, -north)
        bottom = np.searchsorted(-y, -south, "right")
        shapely.prepare(polygon)
        for start in range(top, bottom, _ROWS_AT_A_TIME):
            progress(index / len(polygons))
            rows = slice(start, min(start + _ROWS_AT_A_TIME, bottom))
            found[rows, columns][shapely.intersects_xy(polygon, x[columns], y[rows, None])] = index
        shapely.destroy_prepared(polygon)
    return found.ravel()


def outlines(grid: RasterGrid, zones: np.ndarray, k: int) -> np.ndarray:
    """A multipolygon for each zone, from rows x columns of zones numbered from 1, with 0 for none."""
    # Until the last step, a corner is a row and a column. A border is a side of a cell that parts two zones.
    padded = np.pad(zones, 1)
    level_sides = np.argwhere(padded[1:, 1:-1] != padded[:-1, 1:-1])[:, None] + [[0, 0], [0, 1]]
    upright_sides = np.argwhere(padded[1:-1, 1:] != padded[1:-1, :-1])[:, None] + [[0, 0], [1, 0]]
    borders = shapely.linestrings(np.concatenate([level_sides, upright_sides]))
    patches = shapely.simplify(shapely.get_parts(shapely.polygonize(borders)), 0, preserve_topology=False)
    inner_row, inner_column = shapely.get_coordinates(shapely.point_on_surface(patches)).astype(int).T
    zone = zones[inner_row, inner_column]

    def in_metres(corners: np.ndarray) -> np.ndarray:
        return (grid.west, grid.north) + corners[:, ::-1] * (1, -1) * grid.cell_size

    patches = shapely.transform(patches, in_metres)
    return np.array([shapely.MultiPolygon(list(patches[zone == number + 1])) for number in range(k)])
