"""How near to each point the things of a factor lie, and how many."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ...errors import known
from ...progress import Progress, silent
from ...space.density import RasterGrid
from ..stica.factors import FactorLayer, distance_to

_TRAIT_METRES = (100, 400)  # the block itself, and a short walk
_MOST_RASTER_CELLS = 4_000_000  # some tens of megabytes


@dataclass(frozen=True, kw_only=True)
class Surface:
    """Values on a raster."""

    grid: RasterGrid
    values: np.ndarray  # rows x columns, with NaN off the ground

    @classmethod
    def of(cls, grid: RasterGrid, by_cell: np.ndarray) -> "Surface":
        """From a value for each numbered cell."""
        return cls(grid=grid, values=by_cell.reshape(grid.rows, grid.columns))


def nearest(factor: FactorLayer, xy: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """Metres to the nearest point, line or polygon; 0 inside a polygon."""
    if factor.kind == "points":
        return cKDTree(factor.geometry).query(xy)[0]
    if factor.kind == "lines":
        return distance_to(factor.geometry, xy, progress)
    metres = distance_to(shapely.boundary(factor.geometry), xy, progress)
    metres[shapely.STRtree(shapely.points(xy)).query(factor.geometry, "contains")[1]] = 0
    return metres


def count_within(points: np.ndarray, xy: np.ndarray, metres: float) -> np.ndarray:
    """How many of the points lie within this distance of each of `xy`."""
    return cKDTree(points).query_ball_point(xy, metres, return_length=True)


def grid_under(xy: np.ndarray, cell_size: float) -> RasterGrid:
    """A raster that holds the points. Where they are country-wide, its cells are a multiple of `cell_size`."""
    multiple = np.ceil(np.sqrt(RasterGrid.covering(xy, cell_size).size / _MOST_RASTER_CELLS))
    return RasterGrid.covering(xy, cell_size * float(multiple))


def raster_values(factor: FactorLayer, xy: np.ndarray, cell_size: float) -> np.ndarray:
    """A raster factor's mean in the cell that holds each point."""
    grid = grid_under(xy, cell_size)
    return known(factor.cell_means)(grid)[grid.cell_of(xy)]


def traits(factors: list[FactorLayer], xy: np.ndarray, cell_size: float, progress: Progress = silent) -> np.ndarray:
    """Points x terms for a forecast, each of which varies by about 1."""
    columns = []
    for factor in factors:
        if factor.kind == "raster":
            columns.append(_standardised(raster_values(factor, xy, cell_size)))
        elif factor.kind == "points":
            columns += [np.log1p(count_within(factor.geometry, xy, metres)) for metres in _TRAIT_METRES]
        else:
            distance = nearest(factor, xy, progress)
            columns += [distance <= metres for metres in _TRAIT_METRES]
    return np.column_stack(columns).astype(float)


def _standardised(values: np.ndarray) -> np.ndarray:
    """Z-scores, with 0 for a missing value."""
    given = values[np.isfinite(values)]
    if not len(given):
        return np.zeros(len(values))
    return np.nan_to_num((values - given.mean()) / (given.std() or 1))
