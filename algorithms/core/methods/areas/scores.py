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
        return Score(forecasts=0, rmse=unknown, mae=np.nan, r2=np.nan, naive_rmse=np.nan, against_naive=unknown)
    scored = made.any(axis=0)

    def squares_by_period(values: np.ndarray) -> np.ndarray:
        return np.where(made, (values - observed) ** 2, 0).sum(axis=0)[scored]

    squares = squares_by_period(forecast)
    naive_squares = squares_by_period(naive)
    relative = _root_ratio(squares, naive_squares)
    return Score(
        forecasts=int(made.sum()),
        rmse=_root_ratio(squares, made.sum(axis=0)[scored]),
        mae=float(np.abs(forecast - observed)[made].mean()),
        r2=float(1 - ratio(squares.sum(), made.sum() * observed[made].var())),
        naive_rmse=float(np.sqrt(naive_squares.sum() / made.sum())),
        against_naive=Estimate(relative.value - 1, relative.lower - 1, relative.upper - 1),
    )


def coverage(observed: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    """The share of the intervals that held their count."""
    inside = (lower <= observed) & (observed <= upper)
    return float(ratio(int(inside.sum()), int((~np.isnan(lower)).sum())))


def _root_ratio(top: np.ndarray, bottom: np.ndarray) -> Estimate:
    """sqrt(sum(top) / sum(bottom)), with an interval on the log scale from leaving out each period in turn."""
    value = float(np.sqrt(ratio(top.sum(), bottom.sum())))
    without_each = ratio(top.sum() - top, bottom.sum() - bottom)
    if len(top) < 3 or not (without_each > 0).all():
        return Estimate(value, np.nan, np.nan)
    logs = np.log(without_each)[:, None] / 2
    margin = t_quantile(len(top) - 1) * np.sqrt(jackknife_covariance(logs - logs.mean()).item())
    return Estimate(value, value * float(np.exp(-margin)), value * float(np.exp(margin)))
