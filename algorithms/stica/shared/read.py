"""From the shared inputs to a study: the incidents, the bandwidth, the grid and its mask."""

from typing import Literal

import numpy as np
import shapely

from ....ui.words import count
from ...core.errors import UserError
from ...core.methods.stica import layout
from ...core.methods.stica.study import GridStudy, Timeline, make_study
from ...core.methods.stica.zones import Method
from ...core.progress import cancel_only, part
from ...core.records.values import numbers
from ...core.space.density import RasterGrid, choose_bandwidth, require_kernels_fit
from ...core.space.grid import round_size_above
from ...layers.incidents import IncidentRows
from ...layers.reading.panels import location_uplift
from ...layers.run import Run
from .layers import Setting


def read_study(
    run: Run, incidents: IncidentRows, timeline: Timeline, *, by_shape: bool = False
) -> tuple[GridStudy, Setting]:
    """The study's cells are those in the mask, or else the whole grid."""
    areas = incidents.areas if incidents.has_areas else None
    weights = incidents.counts * _weights(run, incidents)
    kept = weights > 0
    if not kept.any():
        raise UserError("Every row has a count or a weight of zero, so there is no density to map.")
    far = np.zeros(len(kept), bool)
    far[kept] = layout.out_of_town(incidents.xy[kept], incidents.counts[kept])
    whole = run.flag("FULL_EXTENT")
    # A curve's shape is noisier than its level, so it gets twice the neighbours.
    thinning = 4 * len(timeline) if by_shape else int(timeline.repeats.sum())
    bandwidth = run.number("BANDWIDTH") or choose_bandwidth(
        incidents.xy[kept & ~far], incidents.counts[kept & ~far], thinning, cancel_only(run.reading)
    )
    corners = _corners(incidents.xy[kept & (whole | ~far)], bandwidth)
    if areas is not None:
        bounds = shapely.total_bounds(areas.shapes).reshape(2, 2)
        whole = whole or np.ptp(bounds, axis=0).prod() <= 4 * np.ptp(corners, axis=0).prod()
        corners = bounds if whole else corners.clip(*bounds)
        if not whole:
            run.note(
                "The study area is far larger than the incidents' extent, so the grid covers only that part of it "
                "(FULL_EXTENT covers all)."
            )
    if far.any() and not whole:
        incidents.without(far, "far out of town, off the grid")
        run.note(
            f"{count(far.sum(), 'row')} far out of town would stretch the grid, and "
            f"{'is' if far.sum() == 1 else 'are'} left out (FULL_EXTENT keeps them).",
            warning=True,
        )
        kept &= ~far
    grid, bandwidth = _grid(run, corners, bandwidth, int(kept.sum()), len(timeline), masked=areas is not None)
    cells, area_of_cell, borders = np.arange(grid.size), None, None
    if areas is not None:
        area_of_cell = layout.polygon_of_cell(grid, areas.shapes, part(run.reading, 0.9, 1))
        cells = np.flatnonzero(area_of_cell >= 0)
        borders = areas.shapes if whole else shapely.clip_by_rect(areas.shapes, *grid.bounds)
        if not len(cells):
            raise UserError(
                f"No cell of {grid.cell_size:g} m has its centre in {run.label('AREAS')}. Use a smaller CELL_SIZE."
            )
    xy, times, counts = incidents.xy[kept], incidents.times[kept], incidents.counts[kept]
    remedy = "So each period's density is scaled up to all its incidents."
    uplift = None if timeline.summed else location_uplift(run, incidents, remedy)
    study = make_study(
        grid, bandwidth, cells, timeline, xy, times, counts, weights[kept], uplift, cancel_only(run.reading)
    )
    return study, Setting(incidents.resolution, areas, area_of_cell, borders, incidents.gazetteer)


def read_method(run: Run) -> Method:
    by_shape = run.has("CLUSTER_BY") and run.choice("CLUSTER_BY", Literal["density", "shape"]) == "shape"
    starts = 0 if run.choice("INITIAL", Literal["best", "spss"]) == "spss" else run.integer("STARTS")
    return Method(by_shape, starts, run.integer("SEED"))


def _corners(xy: np.ndarray, margin: float) -> np.ndarray:
    return np.array([xy.min(axis=0) - margin, xy.max(axis=0) + margin])


def _weights(run: Run, incidents: IncidentRows) -> np.ndarray:
    if not (field := run.field("WEIGHT_FIELD")):
        return np.ones(len(incidents))
    weights = numbers(incidents.column(field), field)
    if len(negative := np.flatnonzero(weights < 0)):
        raise UserError(
            f'The weight field "{field}" must hold numbers from 0 up, but row {incidents.rows[negative[0]] + 1} '
            f"holds {weights[negative[0]]:g}."
        )
    if (blank := np.isnan(weights)).any():
        incidents.without(blank, "weight is blank")
        run.note(f"Rows with a blank weight are left out: {blank.sum():,}.", warning=True)
    return np.nan_to_num(weights)


def _grid(
    run: Run, corners: np.ndarray, bandwidth: float, points: int, steps: int, *, masked: bool
) -> tuple[RasterGrid, float]:
    """The grid, and the bandwidth: a default one grows to two cells, so that no incident falls between centres."""
    size = run.number("CELL_SIZE") or max(
        layout.choose_cell_size(corners, bandwidth, points, steps), layout.smallest_cell_size(corners, steps)
    )
    if not run.number("BANDWIDTH") and bandwidth < 2 * size:
        wider = round_size_above(2 * size)
        corners, bandwidth = _corners(corners, 0 if masked else wider - bandwidth), wider
        size = run.number("CELL_SIZE") or max(size, layout.smallest_cell_size(corners, steps))
    if size > bandwidth:
        cure = "a smaller cell size (CELL_SIZE)" if run.number("CELL_SIZE") else "a smaller study area or fewer periods"
        raise UserError(
            f"Cells of {size:g} m are wider than the bandwidth of {bandwidth:g} m, so incidents would vanish between "
            f"their centres. Set the bandwidth (BANDWIDTH) to {2 * size:g} m or more, or use {cure}."
        )
    grid = layout.lay_grid(corners, size, steps)
    require_kernels_fit(points, grid, bandwidth)
    for name, noun, metres in (("BANDWIDTH", "bandwidth", bandwidth), ("CELL_SIZE", "cell size", size)):
        if not run.number(name):
            run.note(f"The {noun} is {metres:g} m, chosen from the data ({name} changes it).")
    return grid, bandwidth
