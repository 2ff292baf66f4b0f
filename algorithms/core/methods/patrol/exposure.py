"""How near to each point the things of a factor lie, and how many."""

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ...progress import Progress, silent
from ...space.density import RasterGrid
from ..stica.factors import FactorLayer, distance_to

_TRAIT_METRES = (100, 400)  # the block itself, and a short walk
_MOST_RASTER_CELLS = 4_000_000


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
    return cKDTree(points).query_ball_point(xy, metres, return_length=True)


def grid_under(xy: np.ndarray, cell_size: float) -> RasterGrid:
    """With cells of a multiple of that size, where the points are country-wide."""
    multiple = np.ceil(np.sqrt(RasterGrid.covering(xy, cell_size).size / _MOST_RASTER_CELLS))
    return RasterGrid.covering(xy, cell_size * float(multiple))


def raster_values(factor: FactorLayer, xy: np.ndarray, cell_size: float) -> np.ndarray:
    assert factor.cell_means
    grid = grid_under(xy, cell_size)
    return factor.cell_means(grid)[grid.cell_of(xy)]


def traits(factors: list[FactorLayer], xy: np.ndarray, cell_size: float, progress: Progress = silent) -> np.ndarray:
    """Points x terms for a forecast, each of which varies by about 1."""
    columns = []
    for factor in factors:
        if factor.kind == "raster":
            values = raster_values(factor, xy, cell_size)
            known = values[np.isfinite(values)]
            columns.append(np.nan_to_num((values - known.mean()) / (known.std() or 1)) if len(known) else xy[:, 0] * 0)
        elif factor.kind == "points":
            columns += [np.log1p(count_within(factor.geometry, xy, metres)) for metres in _TRAIT_METRES]
        else:
            distance = nearest(factor, xy, progress)
            columns += [distance <= metres for metres in _TRAIT_METRES]
    return np.column_stack(columns).astype(float)
