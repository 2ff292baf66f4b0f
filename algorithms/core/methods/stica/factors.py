"""Factors measured on the grid: area shared out by overlap, distance, and the kernel's share inside the study."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import shapely

from ...progress import Progress, silent
from ...space.density import RasterGrid, kernel_density
from .study import GridStudy

FactorKind = Literal["points", "lines", "polygons", "raster"]
_POLYGONS = 20_000  # at a time


@dataclass(frozen=True, eq=False)
class FactorLayer:
    """Things that may go with crime, in metres."""

    title: str
    kind: FactorKind
    geometry: np.ndarray  # rows of x and y for points, shapely geometries for lines and polygons, empty for a raster
    cell_means: Callable[[RasterGrid], np.ndarray] | None = None  # of a raster: for each cell, or NaN for no value
    dates: np.ndarray | None = None  # where the layer holds several surveys: each feature's
    surveys: np.ndarray | None = None  # all the layer's dates, also those at which this kind was absent

    def part(self, title: str, which: np.ndarray) -> "FactorLayer":
        dates = None if self.dates is None else self.dates[which]
        return replace(self, title=title, geometry=self.geometry[which], dates=dates)


def cover(polygons: np.ndarray, grid: RasterGrid, progress: Progress = silent) -> np.ndarray:
    """The share of each cell that lies in any of the polygons."""
    parts = shapely.get_parts(shapely.union_all(polygons))
    return covered_area(parts, np.ones(len(parts)), grid, progress) / grid.cell_size**2


def measured(factor: FactorLayer, study: GridStudy, progress: Progress = silent) -> np.ndarray:
    """In each cell: the density of points, metres to the nearest line, the % under polygons, or a raster's mean."""
    grid = study.grid
    if factor.cell_means:
        return factor.cell_means(grid)[study.cells]
    if factor.kind == "lines":
        return distance_to(factor.geometry, grid.centres(study.cells), progress)
    if factor.kind == "polygons":
        return 100 * cover(factor.geometry, grid, progress)[study.cells]
    return kernel_density(factor.geometry, None, grid, study.bandwidth, progress).ravel()[study.cells]


def covered_area(
    polygons: np.ndarray, weights: np.ndarray, grid: RasterGrid, progress: Progress = silent
) -> np.ndarray:
    """For each cell, the sum of each polygon's exact area in it, in m2, times the polygon's weight.

    By Green's theorem: a piece of border adds its height times the part of its own cell that lies east of it, and its
    whole height to every cell further east.
    """
    width = grid.columns + 2
    changes = np.zeros(grid.rows * width)
    for start in range(0, len(polygons), _POLYGONS):
        progress(start / len(polygons))
        parts, polygon = shapely.get_parts(shapely.normalize(polygons[start : start + _POLYGONS]), return_index=True)
        rings, part = shapely.get_rings(parts, return_index=True)
        corners, ring = shapely.get_coordinates(rings, return_index=True)
        corners = (corners - (grid.west, grid.north)) / (grid.cell_size, -grid.cell_size)
        edges = np.flatnonzero(ring[1:] == ring[:-1])
        first, last, weight = corners[edges], corners[edges + 1], weights[start + polygon[part[ring[edges]]]]
        for axis, lines in enumerate((grid.columns, grid.rows)):
            first, last, weight = _cut(first, last, weight, axis, lines)
        across, down = ((first + last) / 2).T
        inside = (down >= 0) & (down < grid.rows)
        across, height = across[inside].clip(0, grid.columns), ((first[:, 1] - last[:, 1]) * weight)[inside]
        at = down[inside].astype(np.int64) * width + across.astype(np.int64)
        np.add.at(changes, at, height * (1 - across % 1))
        np.add.at(changes, at + 1, height * (across % 1))
    shares = changes.reshape(grid.rows, width).cumsum(axis=1)[:, :-2].ravel()
    return np.where(shares > 1e-9 * weights.max(initial=0), shares, 0) * grid.cell_size**2


def _cut(first: np.ndarray, last: np.ndarray, weight: np.ndarray, axis: int, lines: int) -> tuple[np.ndarray, ...]:
    """Segments cut where they cross the grid lines 0 to `lines` of one axis."""
    begin, end = first[:, axis], last[:, axis]
    begin_cell, end_cell = (np.floor(ends).clip(-1, lines).astype(np.int64) for ends in (begin, end))
    pieces = np.abs(end_cell - begin_cell) + 1
    segment = np.repeat(np.arange(len(pieces)), pieces)
    number = np.arange(len(segment)) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    starts, stops = first[segment], last[segment]
    later = np.flatnonzero(number)
    cut, number = segment[later], number[later]
    line = np.where(end[cut] > begin[cut], begin_cell[cut] + number, begin_cell[cut] + 1 - number)
    along = (line - begin[cut]) / (end[cut] - begin[cut])
    starts[later] = stops[later - 1] = first[cut] + along[:, None] * (last[cut] - first[cut])
    return starts, stops, weight[segment]


def distance_to(lines: np.ndarray, xy: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """Metres from each point to the nearest line."""
    corners, line = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    edges = np.flatnonzero(line[1:] == line[:-1])
    # A tree of single segments stays fast however long the lines are.
    tree = shapely.STRtree(shapely.linestrings(np.stack([corners[edges], corners[edges + 1]], axis=1)))
    distances = np.empty(len(xy))
    for start in range(0, len(xy), 20_000):
        progress(start / len(xy))
        points = shapely.points(xy[start : start + 20_000])
        distances[start : start + 20_000] = tree.query_nearest(points, return_distance=True, all_matches=False)[1]
    return distances


def kernel_share_inside(study: GridStudy) -> np.ndarray:
    """For each cell, the share of a kernel centred on it that falls on the study's cells (Diggle 1985)."""
    grid = study.grid
    radius = int(study.bandwidth / grid.cell_size)
    side, half = 2 * radius + 1, (radius + 0.5) * grid.cell_size
    kernel = kernel_density(
        np.zeros((1, 2)), None, RasterGrid(-half, half, grid.cell_size, side, side), study.bandwidth
    )
    shape = [-(-(size + side) // 64) * 64 for size in (grid.rows, grid.columns)]
    inside = study.on_grid(np.ones(len(study.cells)), 0)
    spectrum = np.fft.rfft2(inside, shape) * np.fft.rfft2(kernel / kernel.sum(), shape)
    return np.fft.irfft2(spectrum, shape)[radius : radius + grid.rows, radius : radius + grid.columns].ravel()[
        study.cells
    ]
