"""Incidents on one grid or in areas, and their density in each period."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, TypeVar

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, check_cancel, part, silent
from ...space.density import RasterGrid, quartic, south_to_north, sum_kernels
from ...time.periods import MONTHS, WEEKDAYS, Periods
from .layout import polygon_of_cell

S = TypeVar("S", bound="Study")


@dataclass(frozen=True)
class Timeline:
    """The steps of a curve: the periods themselves or, pooled, their places in the year or week."""

    periods: Periods
    pooled: bool = False
    summed: bool = False  # one step, the total of a run of days

    def __post_init__(self) -> None:
        if self.pooled and self.periods.unit == "year":
            raise UserError(
                "Years cannot be pooled by time of year. Set PERIOD to month, or switch pooling off (POOL)."
            )

    def __len__(self) -> int:
        return len(self.repeats)

    @cached_property
    def step_of_period(self) -> np.ndarray:
        if self.summed:
            return np.zeros(len(self.periods), int)
        return np.unique(self.periods.seasons, return_inverse=True)[1] if self.pooled else np.arange(len(self.periods))

    @cached_property
    def repeats(self) -> np.ndarray:
        """How many periods each step is the mean of."""
        return np.ones(1, int) if self.summed else np.bincount(self.step_of_period)

    @cached_property
    def firsts(self) -> Periods:
        """The first period of each step."""
        return self.periods[np.unique(self.step_of_period, return_index=True)[1]]

    @cached_property
    def labels(self) -> list[str]:
        return [self.periods.span] if self.summed else self.season_names if self.pooled else self.periods.labels

    @cached_property
    def season_names(self) -> list[str]:
        names = {"day": WEEKDAYS, "month": MONTHS}.get(self.periods.unit)
        seasons = self.firsts.seasons.tolist()
        return [names[season] if names else f"{self.periods.unit} {season + 1}" for season in seasons]


@dataclass(frozen=True)
class Study:
    """What is zoned: the cells of a grid, or areas, which the code also calls cells."""

    cells: np.ndarray  # those that are studied, in order
    timeline: Timeline
    uplift: np.ndarray  # for each period: all incidents over the located ones, where that share moves; else 1
    times: np.ndarray  # this and the rest have an entry for each row of incidents
    step: np.ndarray
    counts: np.ndarray
    weights: np.ndarray  # the counts, times any weight of the user's
    by_row: ClassVar[tuple[str, ...]] = ("times", "step", "counts", "weights")

    def densities(self, progress: Progress = silent) -> np.ndarray:
        """Steps x cells, per km2. A pooled step has the mean of its periods."""
        raise NotImplementedError

    @property
    def cell_of_row(self) -> np.ndarray:
        """Each row's position among `cells`, or -1."""
        raise NotImplementedError

    @property
    def km2(self) -> np.ndarray:
        """Of each cell."""
        raise NotImplementedError

    @property
    def catchment_km2(self) -> np.ndarray | float:
        """The ground whose incidents make a cell's density."""
        return self.km2

    @property
    def tilings(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Ways to divide the ground into small places: each row's place, and their shapes."""
        raise NotImplementedError

    def thinned(self: S) -> tuple[S, np.ndarray]:
        """The study on fewer cells, for repeats; and those cells' positions in it."""
        return self, np.arange(len(self.cells))

    @property
    def step_uplift(self) -> np.ndarray:
        step = self.timeline.step_of_period
        return np.bincount(step, self.uplift) / np.bincount(step)

    def rows(self: S, which: np.ndarray) -> S:
        return replace(self, **{name: getattr(self, name)[which] for name in self.by_row})

    def first_periods(self: S, size: int) -> S:
        timeline = replace(self.timeline, periods=self.timeline.periods[:size])
        period = timeline.periods.locate(self.times)
        moved = replace(self, timeline=timeline, uplift=self.uplift[:size], step=timeline.step_of_period[period])
        return moved.rows(period >= 0)


@dataclass(frozen=True)
class AreaStudy(Study):
    """Section 3.2 of Jiang and others: an area's curve is its count over its size."""

    area: np.ndarray  # of each row
    shapes: np.ndarray
    area_km2: np.ndarray  # 1 where the sizes are not known
    by_row = (*Study.by_row, "area")

    @classmethod
    def of(cls, counts: np.ndarray, timeline: Timeline, shapes: np.ndarray, km2: np.ndarray) -> "AreaStudy":
        """`counts` is areas x periods."""
        area, period = np.nonzero(counts)
        sizes, times = counts[area, period].astype(float), timeline.periods.starts[period]
        cells, uplift = np.arange(len(counts)), np.ones(counts.shape[1])
        return cls(cells, timeline, uplift, times, timeline.step_of_period[period], sizes, sizes, area, shapes, km2)

    def densities(self, progress: Progress = silent) -> np.ndarray:
        check_cancel(progress)
        steps, areas = len(self.timeline), len(self.shapes)
        totals = np.bincount(self.step * areas + self.area, self.weights, steps * areas).reshape(steps, areas)
        return (totals[:, self.cells] / self.km2 / self.timeline.repeats[:, None]).astype(np.float32)

    @cached_property
    def cell_of_row(self) -> np.ndarray:
        position = np.full(len(self.shapes), -1)
        position[self.cells] = np.arange(len(self.cells))
        return position[self.area]

    @property
    def km2(self) -> np.ndarray:
        return self.area_km2[self.cells]

    @property
    def tilings(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(self.area, self.shapes)]


@dataclass(frozen=True)
class GridStudy(Study):
    """The rows run from south to north, whatever order they came in."""

    grid: RasterGrid
    bandwidth: float
    xy: np.ndarray
    by_row = (*Study.by_row, "xy")

    def densities(self, progress: Progress = silent, *, whole_grid: bool = False) -> np.ndarray:
        steps, scales = len(self.timeline), self.timeline.repeats / self.step_uplift
        series = np.zeros((steps, self.grid.size if whole_grid else len(self.cells)), np.float32)
        for step, rows in enumerate(self.rows_by_step()):
            progress(step / steps)
            stage = part(progress, step / steps, (step + 1) / steps)
            total = series[step] if whole_grid else np.zeros(self.grid.size, np.float32)
            weights = self.weights[rows] / scales[step]
            sum_kernels(self.xy.take(rows, axis=0), weights, self.grid, self.bandwidth, stage, total)
            if not whole_grid:
                series[step] = total[self.cells]
        return series

    def rows_by_step(self) -> list[np.ndarray]:
        steps = len(self.timeline)
        order = np.argsort(self.step.astype(np.min_scalar_type(steps)), kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.step, minlength=steps))[:-1])

    def within_bandwidth(self, progress: Progress = silent) -> "GridStudy":
        """The study of the cells that lie within a bandwidth of some incident."""
        density = sum_kernels(self.xy, self.weights, self.grid, self.bandwidth, progress).ravel()
        return replace(self, cells=self.cells[density[self.cells] > 0])

    def within_hull(self, progress: Progress = silent) -> "GridStudy":
        """The study of the cells in the incidents' convex hull. Unlike `within_bandwidth`, it keeps the empty ones."""
        outline = shapely.linestrings(np.vstack([self.xy, self.xy[:1]]))
        hull = shapely.buffer(shapely.convex_hull(outline), self.grid.cell_size / 2)
        return replace(self, cells=self.cells[polygon_of_cell(self.grid, np.array([hull]), progress)[self.cells] >= 0])

    @cached_property
    def cell_of_row(self) -> np.ndarray:
        """At the mask's edge, a row takes an adjoining cell."""
        position = np.full(self.grid.size + 1, -1, np.int32)
        position[self.cells] = np.arange(len(self.cells))
        found = position[self.grid.cell_of(self.xy)]
        for shift in ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
            lost = np.flatnonzero(found < 0)
            found[lost] = position[self.grid.cell_of(self.xy[lost] + self.grid.cell_size * np.array(shift))]
        return found

    def highest_apart(self, values: np.ndarray, most: int = 5) -> np.ndarray:
        """The positions of the cells with the highest values above zero, so far apart that they share no incident."""
        xy, left, tops = self.grid.centres(self.cells), values.copy(), list[int]()
        while len(tops) < most and left.max() > 0:
            tops.append(int(left.argmax()))
            left[np.hypot(*(xy - xy[tops[-1]]).T) < 2 * self.bandwidth] = 0
        return np.array(tops, int)

    def on_grid(self, values: np.ndarray, elsewhere: float = np.nan) -> np.ndarray:
        """A value for each cell of the study, as rows x columns."""
        filled = np.full(self.grid.size, elsewhere, values.dtype)
        filled[self.cells] = values
        return filled.reshape(self.grid.rows, self.grid.columns)

    @property
    def km2(self) -> np.ndarray:
        return np.full(len(self.cells), (self.grid.cell_size / 1000) ** 2)

    @property
    def catchment_km2(self) -> float:
        return float(3 / quartic(0, self.bandwidth))  # the kernel's mean over its disc is a third of its peak

    @property
    def tilings(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [self._squares(self.bandwidth), self._squares(2 * self.bandwidth)]

    def _squares(self, side: float) -> tuple[np.ndarray, np.ndarray]:
        """Each is cut down to the box round its incidents, which spares lakes and fields."""
        tile = np.unique(RasterGrid.covering(self.xy, side).cell_of(self.xy), return_inverse=True)[1]
        xy, firsts = self.xy[np.argsort(tile, kind="stable")], np.cumsum(np.bincount(tile)) - np.bincount(tile)
        steps = xy / self.grid.cell_size
        low, high = np.floor(np.minimum.reduceat(steps, firsts)), np.floor(np.maximum.reduceat(steps, firsts)) + 1
        return tile, shapely.box(*low.T * self.grid.cell_size, *high.T * self.grid.cell_size)

    def thinned(self) -> tuple["GridStudy", np.ndarray]:
        """Every n-th row and column, about half a bandwidth apart."""
        grid = self.grid
        every = max(1, min(round(self.bandwidth / 2 / grid.cell_size), int(np.sqrt(len(self.cells) / 500))))
        rows, columns = np.divmod(self.cells, grid.columns)
        middle = every // 2
        kept = np.flatnonzero((rows % every == middle) & (columns % every == middle))
        if not len(kept):
            return self, np.arange(len(self.cells))
        shift = (middle + 0.5 - every / 2) * grid.cell_size
        coarse = RasterGrid(
            grid.west + shift,
            grid.north - shift,
            every * grid.cell_size,
            grid.rows // every + 1,
            grid.columns // every + 1,
        )
        return replace(self, grid=coarse, cells=rows[kept] // every * coarse.columns + columns[kept] // every), kept


def make_study(
    grid: RasterGrid,
    bandwidth: float,
    cells: np.ndarray,
    timeline: Timeline,
    xy: np.ndarray,
    times: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    uplift: np.ndarray | None = None,
    progress: Progress = silent,
) -> GridStudy:
    step = timeline.step_of_period[timeline.periods.locate(times)]
    uplift = np.ones(len(timeline.periods)) if uplift is None else uplift
    study = GridStudy(cells, timeline, uplift, times, step, counts, weights, grid, bandwidth, xy)
    return study.rows(south_to_north(xy, weights, times, progress=progress))
