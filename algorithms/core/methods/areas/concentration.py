"""How few areas hold most of the incidents (Niu and others 2019, Figure 2)."""

from dataclasses import dataclass

import numpy as np

_MOST_BINS = 8  # as in the paper's histogram


@dataclass(frozen=True)
class ExponentialFit:
    """log(value) = a + slope * position, by least squares over the positive values."""

    values: np.ndarray
    fitted: np.ndarray
    slope: float
    r2: float


@dataclass(frozen=True, kw_only=True)
class Concentration:
    """How the areas' totals are distributed."""

    group: np.ndarray  # 0 below the lower quartile, 2 above the upper one, 1 between
    holding_half: int  # the fewest areas with at least half of the incidents
    bin_width: int
    histogram: ExponentialFit  # the number of areas in each bin of totals
    ranked: ExponentialFit  # the totals, from the smallest up


def concentration(totals: np.ndarray) -> Concentration:
    """From each area's total of incidents."""
    lower_quartile, upper_quartile = np.quantile(totals, [0.25, 0.75])
    ascending = np.sort(totals)
    held_by_busiest = np.cumsum(ascending[::-1])
    width = _round_bin_width(totals.max())
    return Concentration(
        group=1 + (totals > upper_quartile).astype(int) - (totals < lower_quartile),
        holding_half=int(np.searchsorted(held_by_busiest, totals.sum() / 2)) + 1 if totals.any() else 0,
        bin_width=width,
        histogram=_exponential_fit(np.bincount(totals // width)),
        ranked=_exponential_fit(ascending),
    )


def _round_bin_width(largest: int) -> int:
    """The smallest round width that needs no more than eight bins."""
    least = (largest + 1) / _MOST_BINS
    power_of_ten = 10 ** max(int(np.floor(np.log10(least))), 0)
    return next(step * power_of_ten for step in (1, 2, 3, 5, 10) if step * power_of_ten >= least)


def _exponential_fit(values: np.ndarray) -> ExponentialFit:
    positions = np.flatnonzero(values > 0)
    if len(positions) < 3:
        return ExponentialFit(values, np.full(len(values), np.nan), np.nan, np.nan)
    logs = np.log(values[positions])
    line = np.polyfit(positions, logs, 1)
    residuals = logs - np.polyval(line, positions)
    r2 = 1 - residuals.var() / logs.var() if np.ptp(logs) else np.nan
    fitted = np.exp(np.polyval(line, np.arange(len(values))))
    return ExponentialFit(values, fitted, round(float(line[0]), 12), float(r2))
