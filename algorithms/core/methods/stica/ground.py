"""From incidents to a study: the bandwidth, the grid and its mask, each chosen from the data unless it is given."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent
from ...records.coverage import judge_coverage
from ...records.incidents import Incidents, require_metres
from ...space.density import RasterGrid, choose_bandwidth, require_kernels_fit, south_to_north
from ...space.grid import ROUND_SIZES, round_size_above
from . import layout
from .study import GridStudy
from .timeline import Timeline

Purpose = Literal["density", "shape", "hours"]  # what the cells' curves will be compared by
_SHAPE_THINNING = 4  # a curve's shape is noisier than its level, and this doubles its neighbours
# Measured on three cities' later years: with fewer neighbours than about this, zones by the hour foretell them worse.
_NEIGHBOURS_FOR_HOURS = 130
_LARGEST_MASK = 4  # times the incidents' extent; a larger study area is cut to that extent


@dataclass(frozen=True, kw_only=True)
class GridChoices:
    """What the user has settled about the grid. Distances are metres, and None leaves the choice to the data."""

    bandwidth: float | None = None
    cell_size: float | None = None
    areas: np.ndarray | None = None  # polygons that mask the grid
    full_extent: bool = False  # cover even the few incidents far out of town, and all of a large mask
    purpose: Purpose = "density"


@dataclass(frozen=True, kw_only=True)
class Ground:
    """The grid that was laid."""

    grid: RasterGrid
    bandwidth: float
    area_of_cell: np.ndarray | None = None  # for each cell of the grid, its polygon of the mask or -1
    covers_mask: bool = True
    off_grid: np.ndarray | None = None  # the rows that lie so far out of town that they are left out


def grid_study(
    incidents: Incidents,
    period: str = "month",
    *,
    pool: bool = False,
    bandwidth: float | None = None,
    cell_size: float | None = None,
    areas: np.ndarray | None = None,
    purpose: Purpose = "density",
) -> GridStudy:
    """Lay a grid over incidents, for `density_series`, `stica`, `week_zones` and `stica_regression`.

    Parameters
    ----------
    incidents : Incidents
        Rows in a period that the data cover only in part are left out.
    period : {"day", "week", "month", "quarter", "year"}
        The step of a curve. Zones by the hour do not use it.
    pool : bool
        Whether to average the years by time of year.
    bandwidth, cell_size : float, optional
        In metres. By default they are chosen from the data.
    areas : array of shapely polygons, optional
        The study area. Cells whose centre lies outside it are left out.
    purpose : {"density", "shape", "hours"}
        What the curves will be compared by, which sets the default bandwidth and cell size.

    Returns
    -------
    GridStudy
    """
    if not len(incidents) or np.isnat(incidents.times).any():
        raise UserError("There are no dated incidents.")
    if purpose == "hours":
        timeline = Timeline.of_all_days(incidents.times)
    else:
        days, rows = np.unique(incidents.times.astype("datetime64[D]"), return_counts=True)
        timeline = Timeline(judge_coverage(days, rows, None, "day", period).complete, pool)
        incidents = incidents.during(timeline.periods)
        if not len(incidents):
            raise UserError(f"The incidents cover no whole {period}. Use a shorter period.")
    mask = None if areas is None else np.asarray(areas)
    if mask is not None:
        require_metres(shapely.get_coordinates(mask))
    choices = GridChoices(bandwidth=bandwidth, cell_size=cell_size, areas=mask, purpose=purpose)
    return study_on(lay_ground(incidents, timeline, choices), incidents, timeline)


def lay_ground(incidents: Incidents, timeline: Timeline, choices: GridChoices, progress: Progress = silent) -> Ground:
    """Choose the bandwidth, the extent and the cell size, in that order."""
    xy, counts = incidents.xy, incidents.counts
    weighed = _row_weights(incidents) > 0
    if not weighed.any():
        raise UserError("Every row has a count or a weight of zero, so there is no density to map.")
    far = np.zeros(len(xy), bool)
    far[weighed] = layout.out_of_town(xy[weighed], counts[weighed])
    in_town = weighed & ~far

    bandwidth = choices.bandwidth or choose_bandwidth(
        xy[in_town], counts[in_town], _thinning(choices.purpose, timeline, counts[in_town]), cancel_only(progress)
    )

    covers_all = choices.full_extent
    corners = _corners(xy[weighed if covers_all else in_town], bandwidth)
    if choices.areas is not None:
        bounds = shapely.total_bounds(choices.areas).reshape(2, 2)
        covers_all = covers_all or np.ptp(bounds, axis=0).prod() <= _LARGEST_MASK * np.ptp(corners, axis=0).prod()
        corners = bounds if covers_all else corners.clip(*bounds)

    points = int((weighed if covers_all else in_town).sum())
    grid, bandwidth = _grid(choices, corners, bandwidth, points, len(timeline))
    return Ground(
        grid=grid,
        bandwidth=bandwidth,
        area_of_cell=None if choices.areas is None else _mask(grid, choices.areas, part(progress, 0.9, 1)),
        covers_mask=bool(covers_all) or choices.areas is None,
        off_grid=far if far.any() and not covers_all else None,
    )


def study_on(
    ground: Ground,
    incidents: Incidents,
    timeline: Timeline,
    uplift: np.ndarray | None = None,
    progress: Progress = silent,
) -> GridStudy:
    """The study of the incidents that lie on the ground and in the timeline."""
    weights = _row_weights(incidents)
    period = timeline.periods.locate(incidents.times)
    used = (weights > 0) & (period >= 0)
    if ground.off_grid is not None:
        used &= ~ground.off_grid
    rows = np.flatnonzero(used)
    rows = rows[south_to_north(incidents.xy[rows], weights[rows], incidents.times[rows], progress=progress)]
    mask = ground.area_of_cell
    return GridStudy(
        cells=np.arange(ground.grid.size) if mask is None else np.flatnonzero(mask >= 0),
        timeline=timeline,
        uplift=np.ones(len(timeline.periods)) if uplift is None else uplift,
        offence_names=() if incidents.categories is None else incidents.categories.names,
        times=incidents.times[rows],
        step=timeline.step_of_period[period[rows]],
        counts=incidents.counts[rows],
        weights=weights[rows],
        offence=incidents.category_codes[rows],
        grid=ground.grid,
        bandwidth=ground.bandwidth,
        bounded=mask is not None,
        whereabouts=incidents.whereabouts[rows],
    )


def _row_weights(incidents: Incidents) -> np.ndarray:
    return incidents.counts * (1.0 if incidents.weights is None else incidents.weights)


def _thinning(purpose: Purpose, timeline: Timeline, counts: np.ndarray) -> int:
    """The `periods` of `choose_bandwidth`: of n incidents in all, the median one gets sqrt(n periods) / 2 near it."""
    if purpose == "hours":
        return max(1, round((2 * _NEIGHBOURS_FOR_HOURS) ** 2 / counts.sum()))
    return _SHAPE_THINNING * len(timeline) if purpose == "shape" else int(timeline.repeats.sum())


def _corners(xy: np.ndarray, margin: float) -> np.ndarray:
    x, y = xy.T
    return np.array([[x.min() - margin, y.min() - margin], [x.max() + margin, y.max() + margin]])


def _grid(
    choices: GridChoices, corners: np.ndarray, bandwidth: float, points: int, steps: int
) -> tuple[RasterGrid, float]:
    """The grid, and the bandwidth: a default one grows to two cells, so that no incident falls between centres."""
    if choices.purpose == "hours":
        steps = layout.GRIDS_FOR_HOURS
        wanted = max((size for size in ROUND_SIZES if size <= bandwidth / 2.5), default=bandwidth / 2.5)
    else:
        wanted = layout.choose_cell_size(corners, bandwidth, points, steps)
    size = choices.cell_size or max(wanted, layout.smallest_cell_size(corners, steps))
    if not choices.bandwidth and bandwidth < 2 * size:
        wider = round_size_above(2 * size)
        corners = _corners(corners, wider - bandwidth if choices.areas is None else 0)
        bandwidth = wider
        size = choices.cell_size or max(size, layout.smallest_cell_size(corners, steps))
    if size > bandwidth:
        cure = "a smaller cell size (CELL_SIZE)" if choices.cell_size else "a smaller study area or fewer periods"
        raise UserError(
            f"Cells of {size:g} m are wider than the bandwidth of {bandwidth:g} m, so incidents would vanish between "
            f"their centres. Set the bandwidth (BANDWIDTH) to {2 * size:g} m or more, or use {cure}."
        )
    grid = layout.lay_grid(corners, size, steps)
    require_kernels_fit(points, grid, bandwidth)
    return grid, bandwidth


def _mask(grid: RasterGrid, areas: np.ndarray, progress: Progress) -> np.ndarray:
    area_of_cell = layout.polygon_of_cell(grid, areas, progress)
    if not (area_of_cell >= 0).any():
        raise UserError(
            f"No cell of {grid.cell_size:g} m has its centre in the study area (AREAS). Use a smaller CELL_SIZE."
        )
    return area_of_cell
