"""A density for each period: where each period is highest, and how far its hot cells stay put."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...progress import Progress, cancel_only, silent
from ...records.incidents import Incidents
from ...space.density import quartic
from ...stats.significance import LEVEL
from .ground import grid_study
from .study import GridStudy

HOT_SHARE = 0.05  # of the cells with any density; a common cut for a hot spot map


@dataclass(frozen=True, kw_only=True)
class Summits:
    """The highest cell of each step."""

    cell: np.ndarray  # of the grid
    density: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    incidents: np.ndarray  # within a bandwidth of the cell's centre
    hot_again: np.ndarray  # the share of the step's hot cells that are hot over the whole span too


@dataclass(frozen=True)
class Densest:
    """The highest summits of the mean density that share no incident."""

    xy: np.ndarray
    density: np.ndarray
    incidents: np.ndarray  # within a bandwidth, over the whole span


@dataclass(frozen=True)
class DensitySeries:
    """The densities, in incidents per km2."""

    study: GridStudy
    bands: np.ndarray  # steps x cells of the grid, NaN outside the study
    progress: Progress

    @cached_property
    def mean(self) -> np.ndarray:
        """For each of the study's cells, over all periods."""
        repeats = self.study.timeline.repeats.astype(np.float32)
        return (repeats @ self.bands)[self.study.cells] / repeats.sum()

    @cached_property
    def summits(self) -> Summits:
        """Where each step is highest."""
        return _summits(self.study, self.bands, self.mean, self.progress)

    @cached_property
    def densest(self) -> Densest:
        """Where the mean is highest."""
        study = self.study
        tops = study.highest_apart(self.mean)
        xy = study.grid.centres(study.cells[tops])
        near = [study.counts[np.hypot(*(study.xy - top).T) < study.bandwidth].sum() for top in xy]
        return Densest(xy, self.mean[tops], np.array(near, int))

    @property
    def incidents(self) -> np.ndarray:
        """In each step."""
        return np.bincount(self.study.step, self.study.counts, len(self.bands)).astype(np.int64)

    @property
    def staying_hot(self) -> float:
        """The median step's `hot_again`."""
        known = self.summits.hot_again[np.isfinite(self.summits.hot_again)]
        return float(np.median(known)) if len(known) else np.nan


def density_series(source: Incidents | GridStudy, progress: Progress = silent) -> DensitySeries:
    """Find the quartic kernel density of each period, all on one grid.

        density = sum over incidents within h of  w * 3 / (pi h^2) * (1 - d^2 / h^2)^2

    h is the bandwidth, d the exact distance to the cell's centre and w the incident's weight.

    Source: section 3.3.1 of Jiang, Liu, Qin, Zhou and Liu (2021), doi:10.3390/ijgi10020067.

    Parameters
    ----------
    source : Incidents or GridStudy
        Incidents are taken by month. For another period, bandwidth or study area, pass a study from `grid_study`.

    Returns
    -------
    DensitySeries
        Its `bands` are steps x cells, with the cells of `study.grid` in rows from the north-west.
    """
    study = grid_study(source) if isinstance(source, Incidents) else source
    bands = study.densities(progress, whole_grid=True)
    outside = study.on_grid(np.zeros(len(study.cells), bool), True).ravel()
    if outside.any():
        np.copyto(bands, np.nan, where=outside)
    return DensitySeries(study, bands, cancel_only(progress))


def _summits(study: GridStudy, bands: np.ndarray, mean: np.ndarray, progress: Progress) -> Summits:
    steps = len(bands)
    hot_cells = max(int(HOT_SHARE * np.count_nonzero(mean)), 1)
    usually_hot = _highest(mean, hot_cells)
    divisors = study.timeline.repeats / study.step_uplift
    cells = np.zeros(steps, np.int64)
    density, lower, upper, incidents, hot_again = np.full((5, steps), np.nan)
    for step, rows in enumerate(study.rows_by_step()):
        progress(step / steps)
        values = bands[step][study.cells]
        cells[step] = study.cells[values.argmax()]
        density[step] = values.max()
        distances = np.hypot(*(study.xy[rows] - study.grid.centres(cells[[step]])).T)
        near = (distances < study.bandwidth) & (study.weights[rows] > 0)
        counts = study.counts[rows][near]
        incidents[step] = counts.sum()
        if density[step] > 0 and near.any():
            each_adds = quartic(distances[near], study.bandwidth) * study.weights[rows][near] / counts / divisors[step]
            lower[step], upper[step] = _gamma_interval(density[step], each_adds, counts)
            hot_again[step] = usually_hot[_highest(values, hot_cells)].mean()
    return Summits(cell=cells, density=density, lower=lower, upper=upper, incidents=incidents, hot_again=hot_again)


def _gamma_interval(total: float, weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Fay and Feuer's (1997) limits for a weighted sum of Poisson counts. The upper one adds the heaviest incident."""
    from scipy.special import gammaincinv

    heaviest = weights.max()
    means = np.array([total, total + heaviest])
    variances = counts @ weights**2 + np.array([0, heaviest**2])
    return gammaincinv(means**2 / variances, [LEVEL / 2, 1 - LEVEL / 2]) * variances / means


def _highest(values: np.ndarray, size: int) -> np.ndarray:
    """Which values are among the `size` highest above zero, ties included."""
    positive = values[values > 0]
    least = np.partition(positive, -size)[-size] if len(positive) > size else positive.min(initial=np.inf)
    return values >= least
