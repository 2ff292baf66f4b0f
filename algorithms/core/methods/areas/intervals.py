"""95% intervals for forecast counts, from the errors that the same model made earlier."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from ...stats.significance import Estimate, t_quantile

_FEWEST_ERRORS = 5
_MOST_ERRORS = 300_000  # for speed: three terms have settled well before
_REWEIGHTINGS = 3
_LADDER_STEPS = 400
_BISECTIONS = 28


@dataclass(frozen=True)
class Variance:
    """The variance of a count about its forecast m: constant + linear * m + quadratic * m^2."""

    constant: float
    linear: float  # 1 for Poisson noise alone
    quadratic: float  # the square of the error as a share of the forecast, where counts are large

    def at(self, forecast: np.ndarray) -> np.ndarray:
        """The variance about each forecast."""
        return (self.quadratic * forecast + self.linear) * forecast + self.constant


# For a model with no past errors to go by. Generous, and chosen by eye: large counts may be a quarter off.
UNTESTED = Variance(constant=0.0, linear=1.5, quadratic=0.06)


@dataclass(frozen=True)
class Limits:
    """Forecasts with their 95% intervals, as arrays of one shape."""

    forecast: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def error_variance(earlier: np.ndarray, observed: np.ndarray) -> Variance:
    """Fit the variance to the squared errors of `earlier` forecasts (areas x periods), by reweighted least squares."""
    every = max(1, earlier.size // _MOST_ERRORS)
    earlier, observed = earlier[::every], observed[::every]
    made = ~np.isnan(earlier)
    if made.sum() < _FEWEST_ERRORS:
        return UNTESTED
    forecast = earlier[made]
    squared_errors = (earlier - observed)[made] ** 2
    powers = np.vander(forecast, 3, increasing=True)
    terms = np.array([0.1, 1, 0.01])  # a start near Poisson noise
    for _ in range(_REWEIGHTINGS):
        # A squared error scatters in proportion to its own mean.
        scatter = np.maximum(powers @ terms, forecast) + 0.1
        terms = _nonnegative_fit(powers / scatter[:, None], squared_errors / scatter)

    # Each term is widened for having been estimated. A few periods say little about the shocks that all areas share.
    constant, linear, quadratic = terms
    periods = made.any(axis=0).sum()
    return Variance(constant, linear * (1 + 2 / made.sum()), quadratic * (1 + 2 / periods))


def count_limits(forecast: np.ndarray, variance: Variance) -> Limits:
    """Whole-number limits of a negative binomial with that mean and variance.

    They are mid-p quantiles: the usual ones would cover far more than 95% of small counts.
    """
    if np.isnan(forecast).all():
        return Limits(forecast, forecast, forecast)
    # The limits depend on the forecast alone, so they are found on a ladder of values and interpolated.
    ladder = np.geomspace(1e-3, max(np.nanmax(forecast), 1), _LADDER_STEPS)
    mean = np.maximum(ladder, min(variance.constant, 0.5))
    spread = np.maximum(variance.at(ladder), 1.001 * mean)  # a negative binomial varies more than its mean
    low = _quantile(0.025, mean, spread)
    # No count falls below a lower limit of 0, so there the upper tail takes more of the 5%. Given all of it, rounding
    # would leave some small forecasts with under 90% cover.
    high = _quantile(np.where(low > -0.5, 0.975, 0.965), mean, spread)

    lower = np.ceil(np.maximum(np.interp(forecast, ladder, low), -0.5) + 0.5)
    upper = np.floor(np.interp(forecast, ladder, high) + 0.5)
    return Limits(forecast, np.minimum(lower, np.floor(forecast)), np.maximum(upper, np.ceil(forecast)))


def city_total(forecast: np.ndarray) -> float:
    """The sum over the areas that have a forecast; NaN if none has."""
    return np.nan if np.isnan(forecast).all() else float(np.nansum(forecast))


def total_limits(forecast: np.ndarray, earlier: np.ndarray, observed: np.ndarray) -> Estimate:
    """The sum over areas, whose errors do not cancel, with a t interval on the square-root scale."""
    total = city_total(forecast)
    made = ~np.isnan(earlier)
    tested = made.any(axis=0)
    recorded_totals = np.where(made, observed, 0).sum(axis=0)[tested]
    forecast_totals = np.nansum(earlier, axis=0)[tested]
    errors = np.sqrt(recorded_totals) - np.sqrt(forecast_totals)
    if len(errors) < 2:
        margin = float(np.sqrt(UNTESTED.linear + UNTESTED.quadratic * total))
    else:
        typical_error = max(np.sqrt(np.mean(errors**2)), 0.5)  # Poisson noise alone gives 0.5
        margin = t_quantile(len(errors)) * typical_error
    lower = max(np.sqrt(total) - margin, 0) ** 2
    upper = (np.sqrt(total) + margin) ** 2
    return Estimate(total, float(np.floor(lower)), float(np.ceil(upper)))


def _nonnegative_fit(design: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Least squares with no negative term. With three terms, trying each subset is quicker than an optimiser."""
    products = design.T @ design
    moments = outcome @ design
    subsets = itertools.product((0, 1), repeat=3)
    fits = [np.linalg.pinv(products * np.outer(kept, kept)) @ moments * kept for kept in subsets]
    allowed = [fit for fit in fits if (fit >= 0).all()]
    return max(allowed, key=lambda fit: float(fit @ moments))  # the largest explained sum of squares


def _quantile(tail: float | np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Where the negative binomial's distribution function, drawn smoothly through whole numbers, reaches `tail`."""
    size = mean**2 / (variance - mean)
    success = mean / variance
    low = np.full(len(mean), -1.0)
    high = mean + 8 * np.sqrt(variance) + 5
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        below = betainc(size, middle + 1, success) < tail
        low = np.where(below, middle, low)
        high = np.where(below, high, middle)
    return high
