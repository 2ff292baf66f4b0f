"""95% intervals for forecast counts, from the errors that the same model made earlier."""

import itertools

import numpy as np
from scipy.special import betainc

from ...stats.significance import t_quantile

_UNTESTED = np.array([0.0, 1.5, 0.06])  # generous terms for a model with no past errors to go by
_MOST_ERRORS = 300_000


def count_interval(
    forecast: np.ndarray, earlier: np.ndarray, observed: np.ndarray, inflation: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Whole-number limits of a negative binomial with mean m and variance c + a m + b m^2.

    c, a and b are fitted to the squared errors of `earlier` forecasts (areas x periods). The limits are mid-p
    quantiles: the usual ones would cover far more than 95% of small counts. `inflation` multiplies b.
    """
    if np.isnan(forecast).all():
        return forecast, forecast
    terms = _variance_terms(earlier, observed) * [1, 1, inflation]
    # The limits depend on the forecast alone, so they are found on a ladder of values and interpolated.
    ladder = np.geomspace(1e-3, max(np.nanmax(forecast), 1), 400)
    mean = np.maximum(ladder, min(terms[0], 0.5))
    variance = np.maximum(np.polyval(terms[::-1], ladder), 1.001 * mean)
    low = _quantile(0.025, mean, variance)
    # No count falls below a lower limit of 0, so there the upper tail takes more of the 5%. Given all of it, rounding
    # would leave some small forecasts with under 90% cover.
    high = _quantile(np.where(low > -0.5, 0.975, 0.965), mean, variance)
    low, high = np.interp(forecast, ladder, low), np.interp(forecast, ladder, high)
    lower = np.minimum(np.ceil(np.where(low < -0.5, -0.5, low) + 0.5), np.floor(forecast))
    return lower, np.maximum(np.floor(high + 0.5), np.ceil(forecast))


def total_interval(forecast: float, earlier: np.ndarray, observed: np.ndarray) -> tuple[float, float]:
    """For the sum over areas, whose errors do not cancel: a t interval on the square-root scale."""
    earlier, observed = earlier[:, ~np.isnan(earlier).all(axis=0)], observed[:, ~np.isnan(earlier).all(axis=0)]
    errors = np.sqrt(np.where(np.isnan(earlier), 0, observed).sum(axis=0)) - np.sqrt(np.nansum(earlier, axis=0))
    if len(errors) < 2:
        half = float(np.sqrt(_UNTESTED[1] + _UNTESTED[2] * forecast))
    else:
        half = t_quantile(len(errors)) * max(np.sqrt(np.mean(errors**2)), 0.5)  # Poisson noise alone gives 0.5
    return float(np.floor(max(np.sqrt(forecast) - half, 0) ** 2)), float(np.ceil((np.sqrt(forecast) + half) ** 2))


def _variance_terms(earlier: np.ndarray, observed: np.ndarray) -> np.ndarray:
    every = max(1, earlier.size // _MOST_ERRORS)
    earlier, observed = earlier[::every], observed[::every]
    known = ~np.isnan(earlier)
    if known.sum() < 5:
        return _UNTESTED
    mean, squares = earlier[known], (earlier - observed)[known] ** 2
    powers = np.vander(mean, 3, increasing=True)
    terms = np.array([0.1, 1, 0.01])
    for _ in range(3):
        scale = np.maximum(powers @ terms, mean) + 0.1
        terms = _nonnegative_fit(powers / scale[:, None], squares / scale)
    # A few periods say little about the shocks that all areas share.
    return terms * [1, 1 + 2 / known.sum(), 1 + 2 / known.any(axis=0).sum()]


def _nonnegative_fit(design: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """With three terms, trying each subset is quicker than importing an optimiser."""
    products, moments = design.T @ design, outcome @ design
    fits = [
        np.linalg.pinv(products * np.outer(kept, kept)) @ moments * kept for kept in itertools.product((0, 1), repeat=3)
    ]
    return max((fit for fit in fits if (fit >= 0).all()), key=lambda fit: float(fit @ moments))


def _quantile(tail: float | np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Where the distribution function, drawn smoothly through whole numbers, reaches `tail`."""
    low, high = np.full(len(mean), -1.0), mean + 8 * np.sqrt(variance) + 5
    for _ in range(28):
        middle = (low + high) / 2
        below = betainc(mean**2 / (variance - mean), middle + 1, mean / variance) < tail
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return high
