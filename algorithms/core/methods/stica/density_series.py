"""A density for each period: where each period is highest, and how far its hot cells stay put."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...progress import Progress, cancel_only, silent
from ...space.density import quartic
from ...stats.significance import LEVEL
from .study import GridStudy

HOT_SHARE = 0.05


@dataclass(frozen=True)
class Summits:
    """An entry for each step."""

    cell: np.ndarray  # of the grid
    density: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    incidents: np.ndarray  # within a bandwidth of the cell's centre
    hot_again: np.ndarray  # the share of the step's hot cells that are hot over the whole span too


@dataclass(frozen=True)
class DensitySeries:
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
        return _summits(self.study, self.bands, self.mean, self.progress)

    @cached_property
    def densest(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The highest summits of the mean that share no incident: their x and y, density and incidents."""
        study, tops = self.study, self.study.highest_apart(self.mean)
        xy = study.grid.centres(study.cells[tops])
        near = [study.counts[np.hypot(*(study.xy - top).T) < study.bandwidth].sum() for top in xy]
        return xy, self.mean[tops], np.array(near, int)

    @property
    def incidents(self) -> np.ndarray:
        return np.bincount(self.study.step, self.study.counts, len(self.bands)).astype(np.int64)

    @property
    def staying_hot(self) -> float:
        """The median step's `hot_again`."""
        known = self.summits.hot_again[np.isfinite(self.summits.hot_again)]
        return float(np.median(known)) if len(known) else np.nan


def density_series(study: GridStudy, progress: Progress = silent) -> DensitySeries:
    bands = study.densities(progress, whole_grid=True)
    if (outside := study.on_grid(np.zeros(len(study.cells), bool), True).ravel()).any():
        np.copyto(bands, np.nan, where=outside)
    return DensitySeries(study, bands, cancel_only(progress))


def _summits(study: GridStudy, bands: np.ndarray, mean: np.ndarray, progress: Progress) -> Summits:
    """A density is a weighted sum of Poisson counts, and has Fay and Feuer's (1997) gamma interval."""
    from scipy.special import gammaincinv

    hot_cells = max(int(HOT_SHARE * np.count_nonzero(mean)), 1)
    usually_hot = _highest(mean, hot_cells)
    scales = study.timeline.repeats / study.step_uplift
    found = np.full((6, len(bands)), np.nan)
    for step, rows in enumerate(study.rows_by_step()):
        progress(step / len(bands))
        values = bands[step][study.cells]
        cell, density = study.cells[values.argmax()], float(values.max())
        distances = np.hypot(*(study.xy[rows] - study.grid.centres(np.array([cell]))).T)
        near = (distances < study.bandwidth) & (study.weights[rows] > 0)
        found[[0, 1, 4], step] = cell, density, study.counts[rows][near].sum()
        if density > 0 and near.any():
            counts, weights = study.counts[rows][near], study.weights[rows][near]
            each = quartic(distances[near], study.bandwidth) * weights / counts / scales[step]
            means = np.array([density, density + each.max()])
            variances = counts @ each**2 + np.array([0, each.max() ** 2])
            found[2:4, step] = gammaincinv(means**2 / variances, [LEVEL / 2, 1 - LEVEL / 2]) * variances / means
            found[5, step] = usually_hot[_highest(values, hot_cells)].mean()
    return Summits(found[0].astype(np.int64), *found[1:])


def _highest(values: np.ndarray, size: int) -> np.ndarray:
    positive = values[values > 0]
    return values >= (np.partition(positive, -size)[-size] if len(positive) > size else positive.min(initial=np.inf))
