"""How good forecasts were, on periods that they had not seen."""

from dataclasses import dataclass

import numpy as np

from ...stats.jackknife import jackknife_covariance
from ...stats.significance import Estimate, ratio, t_quantile


@dataclass(frozen=True)
class Score:
    """Over the area-periods that the model forecast; `naive_rmse` is over the same ones."""

    forecasts: int
    rmse: Estimate
    mae: float
    r2: float
    naive_rmse: float
    against_naive: Estimate  # rmse / naive_rmse - 1


def score(observed: np.ndarray, forecast: np.ndarray, naive: np.ndarray) -> Score:
    """Arrays are areas x periods. Intervals are by jackknife over periods, since areas share each period's shocks."""
    made = ~np.isnan(forecast)
    if not made.any():
        unknown = Estimate(np.nan, np.nan, np.nan)
        return Score(0, unknown, np.nan, np.nan, np.nan, unknown)
    scored = made.any(axis=0)
    squares, naive_squares = (np.where(made, (f - observed) ** 2, 0).sum(axis=0)[scored] for f in (forecast, naive))
    relative = _root_ratio(squares, naive_squares)
    return Score(
        int(made.sum()),
        _root_ratio(squares, made.sum(axis=0)[scored]),
        float(np.abs(forecast - observed)[made].mean()),
        float(1 - ratio(squares.sum(), made.sum() * observed[made].var())),
        float(np.sqrt(naive_squares.sum() / made.sum())),
        Estimate(relative.value - 1, relative.lower - 1, relative.upper - 1),
    )


def coverage(observed: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    return float(ratio(int(((lower <= observed) & (observed <= upper)).sum()), int((~np.isnan(lower)).sum())))


def _root_ratio(top: np.ndarray, bottom: np.ndarray) -> Estimate:
    value, size = float(np.sqrt(ratio(top.sum(), bottom.sum()))), len(top)
    without_each = ratio(top.sum() - top, bottom.sum() - bottom)
    if size < 3 or not (without_each > 0).all():
        return Estimate(value, np.nan, np.nan)
    logs = np.log(without_each)[:, None] / 2
    half = t_quantile(size - 1) * np.sqrt(jackknife_covariance(logs - logs.mean()).item())
    return Estimate(value, value * float(np.exp(-half)), value * float(np.exp(half)))
