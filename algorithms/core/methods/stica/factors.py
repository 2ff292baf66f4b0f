"""Factors measured on the grid: area shared out by overlap, distance, and the kernel's share inside the study."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import shapely

from ...progress import Progress, silent
from ...space.density import RasterGrid, kernel_density
from .study import GridStudy

FactorKind = Literal["points", "lines", "polygons", "raster"]
_AT_A_TIME = 20_000  # polygons or points, which bounds the memory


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
        """Some of its features, under another title."""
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
    for start in range(0, len(polygons), _AT_A_TIME):
        progress(start / len(polygons))
        batch = slice(start, start + _AT_A_TIME)
        sides = _sides(polygons[batch], weights[batch], grid)
        pieces = _cut(_cut(sides, 0, grid.columns), 1, grid.rows)  # each now lies in one cell
        across, down = ((pieces.first + pieces.last) / 2).T
        inside = (down >= 0) & (down < grid.rows)
        across = across[inside].clip(0, grid.columns)
        height = ((pieces.first[:, 1] - pieces.last[:, 1]) * pieces.weight)[inside]
        cell = down[inside].astype(np.int64) * width + across.astype(np.int64)
        np.add.at(changes, cell, height * (1 - across % 1))
        np.add.at(changes, cell + 1, height * (across % 1))
    shares = changes.reshape(grid.rows, width).cumsum(axis=1)[:, :-2].ravel()
    return np.where(shares > 1e-9 * weights.max(initial=0), shares, 0) * grid.cell_size**2


@dataclass(frozen=True)
class _Segments:
    """Straight pieces of border. Their ends are in cells across and down from the grid's north-west corner."""

    first: np.ndarray
    last: np.ndarray
    weight: np.ndarray


def _sides(polygons: np.ndarray, weights: np.ndarray, grid: RasterGrid) -> _Segments:
    """Outer rings run clockwise and holes the other way, so that a hole takes its area off."""
    parts, polygon_of_part = shapely.get_parts(shapely.normalize(polygons), return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    corners, ring_of_corner = shapely.get_coordinates(rings, return_index=True)
    corners = (corners - (grid.west, grid.north)) / (grid.cell_size, -grid.cell_size)
    starts = np.flatnonzero(ring_of_corner[1:] == ring_of_corner[:-1])
    return _Segments(
        corners[starts], corners[starts + 1], weights[polygon_of_part[part_of_ring[ring_of_corner[starts]]]]
    )


def _cut(segments: _Segments, axis: int, lines: int) -> _Segments:
    """The segments, cut where they cross the grid lines 0 to `lines` of one axis."""
    first, last = segments.first, segments.last
    begin, end = first[:, axis], last[:, axis]
    begin_cell = np.floor(begin).clip(-1, lines).astype(np.int64)
    end_cell = np.floor(end).clip(-1, lines).astype(np.int64)
    pieces = np.abs(end_cell - begin_cell) + 1
    segment_of_piece = np.repeat(np.arange(len(pieces)), pieces)
    number_in_segment = np.arange(len(segment_of_piece)) - np.repeat(np.cumsum(pieces) - pieces, pieces)

    # Each piece but a segment's first begins where the segment crosses a grid line.
    later = np.flatnonzero(number_in_segment)
    cut = segment_of_piece[later]
    number = number_in_segment[later]
    line = np.where(end[cut] > begin[cut], begin_cell[cut] + number, begin_cell[cut] + 1 - number)
    share_along = (line - begin[cut]) / (end[cut] - begin[cut])
    starts, stops = first[segment_of_piece], last[segment_of_piece]
    starts[later] = stops[later - 1] = first[cut] + share_along[:, None] * (last[cut] - first[cut])
    return _Segments(starts, stops, segments.weight[segment_of_piece])


def distance_to(lines: np.ndarray, xy: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """Metres from each point to the nearest line."""
    corners, line = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    edges = np.flatnonzero(line[1:] == line[:-1])
    # A tree of single segments stays fast however long the lines are.
    tree = shapely.STRtree(shapely.linestrings(np.stack([corners[edges], corners[edges + 1]], axis=1)))
    distances = np.empty(len(xy))
    for start in range(0, len(xy), _AT_A_TIME):
        progress(start / len(xy))
        points = shapely.points(xy[start : start + _AT_A_TIME])
        distances[start : start + _AT_A_TIME] = tree.query_nearest(points, return_distance=True, all_matches=False)[1]
    return distances


def kernel_share_inside(study: GridStudy) -> np.ndarray:
    """For each cell, the share of a kernel centred on it that falls on the study's cells (Diggle 1985)."""
    grid = study.grid
    radius = int(study.bandwidth / grid.cell_size)
    side = 2 * radius + 1
    half_width = (radius + 0.5) * grid.cell_size
    around_one_cell = RasterGrid(-half_width, half_width, grid.cell_size, side, side)
    kernel = kernel_density(np.zeros((1, 2)), None, around_one_cell, study.bandwidth)
    inside = study.on_grid(np.ones(len(study.cells)), 0)
    # A convolution by Fourier transforms, padded so that nothing wraps round, and to a size that is quick.
    padded = [64 * math.ceil((size + side) / 64) for size in (grid.rows, grid.columns)]
    spectrum = np.fft.rfft2(inside, padded) * np.fft.rfft2(kernel / kernel.sum(), padded)
    shares = np.fft.irfft2(spectrum, padded)[radius : radius + grid.rows, radius : radius + grid.columns]
    return shares.ravel()[study.cells]
