"""Incidents on one grid or in areas, and their density in each period."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np
import shapely

from ...groups import rows_by_group
from ...progress import Progress, check_cancel, part, silent
from ...records.privacy import Whereabouts
from ...space.density import RasterGrid, quartic, sum_kernels
from .layout import polygon_of_cell
from .timeline import Timeline

S = TypeVar("S", bound="Study")
_ADJOINING = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))  # the sides, then the corners
_FEWEST_THINNED_CELLS = 500  # chosen by eye: fewer no longer show a zone's outline
# Over its disc, the quartic kernel has a mean of 1/3 of its peak, and its square a mean of 1/5. So a sum of kernels is
# as precise as a plain count of (1/3) / (1/5) times that sum.
_EFFECTIVE_COUNT = 5 / 3


@dataclass(frozen=True)
class Tiling:
    """One way to divide the ground into small places."""

    place_of_row: np.ndarray
    shapes: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Study:
    """What is zoned: the cells of a grid, or areas, which the code also calls cells."""

    cells: np.ndarray  # those that are studied, in order
    timeline: Timeline
    uplift: np.ndarray  # for each period: all incidents over the located ones, where that share moves; else 1
    offence_names: Sequence[str] = ()
    times: np.ndarray  # this and the rest have an entry for each row of incidents
    step: np.ndarray
    counts: np.ndarray
    weights: np.ndarray  # the counts, times any weight of the user's
    offence: np.ndarray  # a position among `offence_names`, where there are any
    by_row: ClassVar[tuple[str, ...]] = ("times", "step", "counts", "weights", "offence")

    def densities(self, progress: Progress = silent) -> np.ndarray:
        """Steps x cells, per km2. A pooled step has the mean of its periods."""
        raise NotImplementedError

    def incidents_near(self, rows: np.ndarray, weights: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """For each cell, how many incidents of these rows, in effect, its density rests on."""
        raise NotImplementedError

    @property
    def cell_of_row(self) -> np.ndarray:
        """Each row's position among `cells`, or -1."""
        raise NotImplementedError

    @property
    def km2(self) -> np.ndarray:
        """The size of each cell."""
        raise NotImplementedError

    @property
    def catchment_km2(self) -> np.ndarray | float:
        """The ground whose incidents make a cell's density."""
        return self.km2

    @property
    def tilings(self) -> list[Tiling]:
        """The small places that are searched for rhythms."""
        raise NotImplementedError

    def thinned(self: S) -> tuple[S, np.ndarray]:
        """The study on fewer cells, for repeats; and those cells' positions in it."""
        return self, np.arange(len(self.cells))

    @property
    def step_uplift(self) -> np.ndarray:
        """The mean `uplift` of each step's periods."""
        step = self.timeline.step_of_period
        return np.bincount(step, self.uplift) / np.bincount(step)

    def zone_of_row(self, labels: np.ndarray, elsewhere: int = -1) -> np.ndarray:
        """Each row's zone, given each cell's."""
        return np.append(labels, elsewhere)[self.cell_of_row]

    def rows(self: S, which: np.ndarray) -> S:
        """The study of some rows, by a mask or by positions."""
        return replace(self, **{name: getattr(self, name)[which] for name in self.by_row})

    def first_periods(self: S, size: int) -> S:
        """The study of so many periods from the start."""
        timeline = replace(self.timeline, periods=self.timeline.periods[:size])
        period = timeline.periods.locate(self.times)
        shortened = replace(self, timeline=timeline, uplift=self.uplift[:size], step=timeline.step_of_period[period])
        return shortened.rows(period >= 0)


@dataclass(frozen=True, kw_only=True)
class AreaStudy(Study):
    """Section 3.2 of Jiang and others: an area's curve is its count over its size."""

    area: np.ndarray  # of each row
    shapes: np.ndarray
    area_km2: np.ndarray  # 1 where the sizes are not known
    by_row = (*Study.by_row, "area")

    @classmethod
    def of(cls, counts: np.ndarray, timeline: Timeline, shapes: np.ndarray, km2: np.ndarray) -> "AreaStudy":
        """From counts as areas x periods."""
        area, period = np.nonzero(counts)
        sizes = counts[area, period].astype(float)
        return cls.of_rows(area, timeline.periods.starts[period], sizes, timeline=timeline, shapes=shapes, km2=km2)

    @classmethod
    def of_rows(
        cls,
        area: np.ndarray,
        times: np.ndarray,
        counts: np.ndarray,
        *,
        timeline: Timeline,
        shapes: np.ndarray,
        km2: np.ndarray,
    ) -> "AreaStudy":
        """From each row's area, time and count. The times must lie in the timeline."""
        return cls(
            cells=np.arange(len(shapes)),
            timeline=timeline,
            uplift=np.ones(len(timeline.periods)),
            times=times,
            step=timeline.step_of_period[timeline.periods.locate(times)],
            counts=counts,
            weights=counts,
            offence=np.zeros(len(area), int),
            area=area,
            shapes=shapes,
            area_km2=km2,
        )

    def densities(self, progress: Progress = silent) -> np.ndarray:
        """Steps x areas: each area's incidents over its ground, for an average period of the step."""
        check_cancel(progress)
        steps = len(self.timeline)
        areas = len(self.shapes)
        totals = np.bincount(self.step * areas + self.area, self.weights, steps * areas).reshape(steps, areas)
        return (totals[:, self.cells] / self.km2 / self.timeline.repeats[:, None]).astype(np.float32)

    def incidents_near(self, rows: np.ndarray, weights: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """The incidents of these rows in each area."""
        check_cancel(progress)
        return np.bincount(self.area[rows], weights[rows], len(self.shapes))[self.cells]

    @cached_property
    def cell_of_row(self) -> np.ndarray:
        """The position of each row's area among `cells`, or -1."""
        position = np.full(len(self.shapes), -1)
        position[self.cells] = np.arange(len(self.cells))
        return position[self.area]

    @property
    def km2(self) -> np.ndarray:
        """The size of each area."""
        return self.area_km2[self.cells]

    @property
    def tilings(self) -> list[Tiling]:
        """The areas themselves."""
        return [Tiling(self.area, self.shapes)]


@dataclass(frozen=True, kw_only=True)
class GridStudy(Study):
    """Incidents under a quartic kernel. The rows run from south to north, whatever order they came in."""

    grid: RasterGrid
    bandwidth: float
    bounded: bool  # False while `cells` are the whole grid, for want of a study area
    whereabouts: Whereabouts
    by_row = (*Study.by_row, "whereabouts")

    @property
    def xy(self) -> np.ndarray:
        """Each row's point."""
        return self.whereabouts.xy

    def densities(self, progress: Progress = silent, *, whole_grid: bool = False) -> np.ndarray:
        """Steps x cells of kernel density per km2. `whole_grid` gives the cells outside the study too."""
        steps = len(self.timeline)
        divisors = self.timeline.repeats / self.step_uplift
        series = np.zeros((steps, self.grid.size if whole_grid else len(self.cells)), np.float32)
        for step, rows in enumerate(self.rows_by_step()):
            progress(step / steps)
            stage = part(progress, step / steps, (step + 1) / steps)
            total = series[step] if whole_grid else np.zeros(self.grid.size, np.float32)
            weights = self.weights[rows] / divisors[step]
            sum_kernels(self.xy.take(rows, axis=0), weights, self.grid, self.bandwidth, stage, total)
            if not whole_grid:
                series[step] = total[self.cells]
        return series

    def incidents_near(self, rows: np.ndarray, weights: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """The kernel density of these rows at each cell, scaled to an effective number of incidents."""
        density = sum_kernels(self.xy.take(rows, axis=0), weights[rows], self.grid, self.bandwidth, progress)
        return density.ravel()[self.cells] * (_EFFECTIVE_COUNT / quartic(0, self.bandwidth))

    def rows_by_step(self) -> list[np.ndarray]:
        """The positions of each step's rows."""
        return rows_by_group(self.step, len(self.timeline))

    def within_bandwidth(self, progress: Progress = silent) -> "GridStudy":
        """Unless it is bounded already, the study of the cells that lie within a bandwidth of some incident."""
        if self.bounded:
            return self
        density = sum_kernels(self.xy, self.weights, self.grid, self.bandwidth, progress).ravel()
        return replace(self, cells=self.cells[density[self.cells] > 0], bounded=True)

    def within_hull(self, progress: Progress = silent) -> "GridStudy":
        """Unless it is bounded already, the study of the cells in the incidents' convex hull, empty ones included."""
        if self.bounded:
            return self
        outline = shapely.linestrings(np.vstack([self.xy, self.xy[:1]]))
        hull = shapely.buffer(shapely.convex_hull(outline), self.grid.cell_size / 2)
        inside = polygon_of_cell(self.grid, np.array([hull]), progress) >= 0
        return replace(self, cells=self.cells[inside[self.cells]], bounded=True)

    @cached_property
    def cell_of_row(self) -> np.ndarray:
        """At the mask's edge, a row takes an adjoining cell."""
        position = np.full(self.grid.size + 1, -1, np.int32)
        position[self.cells] = np.arange(len(self.cells))
        found = position[self.grid.cell_of(self.xy)]
        for shift in _ADJOINING:
            lost = np.flatnonzero(found < 0)
            found[lost] = position[self.grid.cell_of(self.xy[lost] + self.grid.cell_size * np.array(shift))]
        return found

    def highest_apart(self, values: np.ndarray, most: int = 5) -> np.ndarray:
        """The positions of the cells with the highest values above zero, so far apart that they share no incident."""
        candidates = np.flatnonzero(values > 0)
        xy = self.grid.centres(self.cells[candidates])
        remaining = values[candidates]
        tops: list[int] = []
        while len(tops) < most and remaining.max(initial=0) > 0:
            tops.append(int(remaining.argmax()))
            remaining[np.hypot(*(xy - xy[tops[-1]]).T) < 2 * self.bandwidth] = 0
        return candidates[np.array(tops, int)]

    def on_grid(self, values: np.ndarray, elsewhere: float = np.nan) -> np.ndarray:
        """A value for each cell of the study, as rows x columns."""
        filled = np.full(self.grid.size, elsewhere, values.dtype)
        filled[self.cells] = values
        return filled.reshape(self.grid.rows, self.grid.columns)

    def discs(self, xy: np.ndarray) -> np.ndarray:
        """The ground that weighs most in the density at each point: half a bandwidth around it."""
        return shapely.buffer(shapely.points(xy), self.bandwidth / 2)

    @property
    def km2(self) -> np.ndarray:
        """The size of each cell, which is the same for all."""
        return np.full(len(self.cells), (self.grid.cell_size / 1000) ** 2)

    @property
    def catchment_km2(self) -> float:
        """The kernel's disc."""
        return float(3 / quartic(0, self.bandwidth))  # the kernel's mean over its disc is a third of its peak

    @property
    def tilings(self) -> list[Tiling]:
        """Squares as wide as the bandwidth, and twice as wide."""
        return [self._squares(self.bandwidth), self._squares(2 * self.bandwidth)]

    def _squares(self, side: float) -> Tiling:
        """Each is cut down to the cells round its incidents, which spares lakes and fields."""
        cell_size = self.grid.cell_size
        square = np.unique(RasterGrid.covering(self.xy, side).cell_of(self.xy), return_inverse=True)[1]
        sizes = np.bincount(square)
        first_rows = np.cumsum(sizes) - sizes
        in_cells = self.xy[np.argsort(square, kind="stable")] / cell_size
        south_west = np.floor(np.minimum.reduceat(in_cells, first_rows)) * cell_size
        north_east = (np.floor(np.maximum.reduceat(in_cells, first_rows)) + 1) * cell_size
        return Tiling(square, shapely.box(*south_west.T, *north_east.T))

    def thinned(self) -> tuple["GridStudy", np.ndarray]:
        """Every n-th row and column, about half a bandwidth apart."""
        grid = self.grid
        half_a_bandwidth = round(self.bandwidth / 2 / grid.cell_size)
        every = max(1, min(half_a_bandwidth, int(np.sqrt(len(self.cells) / _FEWEST_THINNED_CELLS))))
        rows, columns = np.divmod(self.cells, grid.columns)
        middle = every // 2
        kept = np.flatnonzero((rows % every == middle) & (columns % every == middle))
        if not len(kept):
            return self, np.arange(len(self.cells))
        shift = (middle + 0.5 - every / 2) * grid.cell_size  # puts the coarse centres on the kept ones
        coarse = RasterGrid(
            west=grid.west + shift,
            north=grid.north - shift,
            cell_size=every * grid.cell_size,
            rows=grid.rows // every + 1,
            columns=grid.columns // every + 1,
        )
        coarse_cells = rows[kept] // every * coarse.columns + columns[kept] // every
        return replace(self, grid=coarse, cells=coarse_cells), kept
