"""The simple forecasts that a model has to beat. Each returns steps ahead x areas x origins, with NaN for none."""

import itertools

import numpy as np

from ...progress import Progress, silent
from ...records.panel import Panel
from ...time.periods import CYCLE, first_days

# Not tuned: each area chooses among these, by its own errors.
_LEVEL_GAINS = (0.05, 0.1, 0.2, 0.35, 0.6, 0.9)
_SEASON_GAINS = (0.0, 0.1, 0.2, 0.35)
_CHUNK = 2_000  # areas at a time, to bound the memory


def naive(panel: Panel, origins: np.ndarray, horizon: int, progress: Progress = silent) -> np.ndarray:
    """The same as the last known period."""
    return np.tile(panel.counts[:, origins].astype(float), (horizon, 1, 1))


def seasonal_naive(panel: Panel, origins: np.ndarray, horizon: int, progress: Progress = silent) -> np.ndarray:
    """The same as the last known period at that place in the cycle."""
    periods, cycle = panel.periods, CYCLE[panel.periods.unit]
    steps = np.arange(1, horizon + 1)[:, None]
    cycles_back = np.ceil(steps / cycle).astype(int)
    wanted = periods.numbers[origins] + steps - cycle * cycles_back
    source = periods.locate(first_days(wanted.ravel(), periods.unit)).reshape(wanted.shape)
    return np.where(source >= 0, panel.counts[:, source], np.nan).transpose(1, 0, 2)


def smoothing(
    panel: Panel,
    origins: np.ndarray,
    horizon: int,
    progress: Progress = silent,
    gains: tuple[tuple[float, float], ...] = tuple(itertools.product(_LEVEL_GAINS, _SEASON_GAINS)),
) -> np.ndarray:
    """Exponential smoothing with an additive season: each error e moves the level by a e and its season by g e.

    Each area takes the pair (a, g) with the least squared error up to the origin.
    """
    periods, areas = panel.periods, len(panel.counts)
    level_gain, season_gain = np.array(gains).T[:, :, None]
    season_gain = season_gain * (periods.unit != "year")
    column_of = {origin: index for index, origin in enumerate(origins.tolist())}
    forecasts = np.empty((horizon, areas, len(origins)))
    for start in range(0, areas, _CHUNK):
        progress(start / areas)
        counts = panel.counts[start : start + _CHUNK].T.astype(float)
        each_area = np.arange(counts.shape[1])
        # The state is pairs of gains x areas, so that all pairs are tried at once.
        level = np.tile(counts[0], (len(gains), 1))
        seasons = np.zeros((CYCLE[periods.unit], *level.shape))
        squared_errors = np.zeros(level.shape)
        for period, season in enumerate(periods.seasons):
            error = counts[period] - level - seasons[season]
            squared_errors += error**2
            level += level_gain * error
            seasons[season] += season_gain * error
            if period in column_of:
                best = squared_errors.argmin(axis=0)
                coming = periods[: period + 1].following(horizon).seasons
                forecast = level[best, each_area] + seasons[coming[:, None], best, each_area]
                forecasts[:, start + each_area, column_of[period]] = forecast
    return np.maximum(forecasts, 0)
