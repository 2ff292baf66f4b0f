"""Forecasts of each area's count, for the periods from position `first` to the one after the last."""

from collections.abc import Iterator

import numpy as np
import shapely
from scipy import sparse

from ...progress import Progress, cancel_only, silent, stages
from ...records.incidents import Incidents
from ...records.panel import Panel
from ...space.density import RasterGrid, kernel_density
from ...space.places import centres, containing_polygon
from ...time.periods import PER_YEAR, Periods
from ..markov.next_period import chances_from
from .forecast import Forecaster
from .history import History, by_site_and_period

_MOST_RASTER_CELLS = 2_000_000  # bounds the time and memory of a density
_CELLS_PER_BANDWIDTH = 4  # fine enough that an area's total is within 1%


def past_counts(counts: np.ndarray, first: int, history: int) -> Iterator[np.ndarray]:
    """The sum of the `history` periods before each."""
    for target in range(first, counts.shape[1] + 1):
        yield counts[:, max(target - history, 0) : target].sum(axis=1)


def markov_counts(panel: Panel, first: int, progress: Progress = silent) -> Iterator[np.ndarray]:
    """The Poisson mean that has the chance `p_next` of any incident, which can be set against an area's size."""
    chances = chances_from(panel.counts, panel.periods, panel.neighbours, first, progress)
    return (-np.log1p(-np.minimum(column, 1 - 1e-15)) for column in chances.T)


def area_forecaster(
    panel: Panel,
    shapes: np.ndarray,
    signals: Incidents | None = None,
    opens: np.ndarray | None = None,
    progress: Progress = silent,
) -> Forecaster:
    """The patrol plan's forecaster, with these areas for its sites."""
    periods = panel.periods
    signal_counts = None
    if signals is not None:
        area = containing_polygon(signals.xy[:, 0], signals.xy[:, 1], shapes, progress)
        inside = np.flatnonzero(area >= 0)
        shares = sparse.csr_matrix((np.ones(len(inside)), (inside, area[inside])), (len(area), len(shapes)))
        period = periods.locate(signals.times)
        signal_counts = by_site_and_period(shares, signals.counts, period, len(periods), signals.category_codes)
    history = History(
        centres=centres(shapes),
        sizes=shapely.area(shapes),
        numbers=periods.numbers,
        days=PER_YEAR["day"] / PER_YEAR[periods.unit],
        complete=np.ones(len(periods), bool),
        counts=sparse.csr_matrix(panel.counts.astype(float)),
        signals=signal_counts,
        opens=opens,
    )
    return Forecaster(history)


def plan_counts(forecaster: Forecaster, first: int, progress: Progress = silent) -> Iterator[np.ndarray]:
    """The patrol plan's expected counts."""
    for origin, stage in stages(range(first - 1, len(forecaster.history.numbers)), progress):
        yield forecaster.forecast(origin, stage).expected


def density_counts(
    incidents: Incidents, shapes: np.ndarray, bandwidth: float, periods: Periods, progress: Progress = silent
) -> np.ndarray:
    """Areas x `periods`: each period's kernel density, averaged over the area and multiplied by its size."""
    corners = shapely.total_bounds(shapes).reshape(2, 2)
    finest_cell = float(np.sqrt(np.ptp(corners, axis=0).prod() / _MOST_RASTER_CELLS))
    cell_size = max(bandwidth / _CELLS_PER_BANDWIDTH, finest_cell)
    raster = RasterGrid.covering(corners, cell_size)
    bandwidth = max(bandwidth, cell_size)

    x, y = raster.centres(np.arange(raster.size)).T
    area_of_cell = containing_polygon(x, y, shapes, cancel_only(progress))
    inside = np.flatnonzero(area_of_cell >= 0)
    # An area too small to hold a cell's centre takes the cell that it lies in.
    small_areas = np.setdiff1d(np.arange(len(shapes)), area_of_cell)
    their_cells = raster.cell_of(shapely.get_coordinates(shapely.point_on_surface(shapes[small_areas])))
    cells = np.append(inside, their_cells)
    areas = np.append(area_of_cell[inside], small_areas)
    km2_per_cell = shapely.area(shapes) / 1e6 / np.bincount(areas)

    period = periods.locate(incidents.times)
    order = np.argsort(period, kind="stable")
    edges = np.searchsorted(period[order], np.arange(len(periods) + 1))
    counts = np.zeros((len(shapes), len(periods)))
    for column, stage in stages(range(len(periods)), progress):
        rows = order[edges[column] : edges[column + 1]]
        if len(rows):
            density = kernel_density(incidents.xy[rows], incidents.counts[rows], raster, bandwidth, stage)
            counts[:, column] = km2_per_cell * np.bincount(areas, density.ravel()[cells])
    return counts
