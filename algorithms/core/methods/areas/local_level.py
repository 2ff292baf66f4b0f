"""The default forecast of rates: the latest count, less the part of its change that is likely to be chance.

Each area's level follows the city's total and takes a random walk, and its count is the level plus Poisson noise. The
Kalman filter for this believes a large count almost whole, and averages a small one with those before it.
"""

import numpy as np

from ...time.faded import log_ratio
from ...time.periods import Periods

# Chosen on 25 offences in Chicago and on grids of Portland and London: bolder values gain more on average, but in some
# spans of five years they lose to repeating the last one.
_DRIFT = 0.3  # the standard deviation of a period's step, as a share of the level
_MOMENTUM = 0.1  # the share of the city's latest change that is expected again
_TOTAL_PRIOR = 10  # incidents, which damp the change in a small total


def local_level(counts: np.ndarray, periods: Periods) -> np.ndarray:
    """Areas x periods: the forecast of the next period's count, from each period and those before it."""
    totals = counts.sum(axis=0)
    forecasts = counts.astype(float)
    level = counts[:, 0].astype(float)
    variance = counts[:, 0] + 0.5
    for period, elapsed in enumerate(np.diff(periods.numbers), 1):
        # Predict: the level follows the city, and takes a random step.
        growth = (totals[period] + 0.5) / (totals[period - 1] + 0.5)
        level = level * growth
        size = (level + counts[:, period]) / 2 + 0.5  # also the Poisson variance of the count
        variance = variance * growth**2 + elapsed * (_DRIFT * size) ** 2

        # Update with the period's count.
        gain = variance / (variance + size)
        level = level + gain * (counts[:, period] - level)
        variance = (1 - gain) * variance

        # Forecast: the levels share the city's total, which keeps a little of its latest change.
        trend = _MOMENTUM * log_ratio(totals[period], totals[period - 1], _TOTAL_PRIOR) / elapsed
        forecasts[:, period] = level * np.exp(trend) * (totals[period] + 0.5) / (level.sum() + 0.5)
    return forecasts
