"""The city's total, forecast by an average of Gaussian process models.

    log(count per day) = level + drift + trends + passing spell + season + weekday mix + noise

With the covariance K = L L', the forecast of period u from the periods up to t is the sum of the first t terms of
(L^-1 k_u) * (L^-1 y). So one factorisation gives the forecast from every origin, and a gap needs no special case. Each
combination of variances is weighted by its likelihood up to the origin.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from ...progress import Progress, silent
from ...time.faded import fading
from ...time.periods import PER_YEAR, Periods

# Standard deviations on the log scale. They span what Chicago's offences showed up to 2017. These four are tried in
# every combination:
_DRIFTS = (0.015, 0.05, 0.12, 0.35)  # over a year
_SPELLS = (0.005, 0.025, 0.07)
_SEASONS = (0.02, 0.08, 0.2)
_NOISES = (0.008, 0.025, 0.07, 0.25)
# and these are the same in every model:
_LEVEL = 2
_LASTING_TREND = 0.03  # a year
_SLOW_TREND, _SLOW_TREND_YEARS = 0.2, 5
_YEARLY_TREND = 0.04
_WEEKEND_EFFECT = 0.4
# The rest were chosen on the same data.
_SPELL_YEARS = 0.1  # how long a passing spell lasts
_SEASON_YEARS = 100  # how long it takes the seasons to change
_TEMPER = 0.5  # spreads the weights, since none of the models is the true one
_LEVEL_HALF_LIFE = 12  # periods
_SMALL_COUNT = 10


@dataclass(frozen=True)
class _LogRates:
    """The log of each period's count per day."""

    values: np.ndarray
    poisson_variance: np.ndarray


def forecast_city(
    totals: np.ndarray, periods: Periods, origins: np.ndarray, horizon: int, progress: Progress = silent
) -> np.ndarray:
    """The city's count, as steps ahead x origins."""
    target_numbers = periods.numbers[origins] + np.arange(1, horizon + 1)[:, None]
    calendar = Periods(periods.unit, np.union1d(periods.numbers, target_numbers))
    seen = np.searchsorted(calendar.numbers, periods.numbers)
    wanted, target = np.unique(np.searchsorted(calendar.numbers, target_numbers), return_inverse=True)
    target = target.reshape(target_numbers.shape)  # positions among `wanted`

    logs = _log_rates(totals, periods)
    centred = logs.values - logs.values[0]
    needed = np.ix_(seen, np.concatenate([seen, wanted]))
    fixed_kernel = _fixed_kernel(calendar)[needed]
    scaled_kernels = np.array([kernel[needed] for kernel in _scaled_kernels(calendar)])

    means, log_likelihoods = [], []
    combinations = list(itertools.product(_DRIFTS, _SPELLS, _SEASONS, _NOISES))
    for index, deviations in enumerate(combinations):
        progress(index / len(combinations))
        covariance = fixed_kernel + np.tensordot(np.square(deviations), scaled_kernels, 1)
        among_seen, with_wanted = np.hsplit(covariance, [len(seen)])
        factor = cholesky(among_seen + np.diag(logs.poisson_variance), lower=True, check_finite=False)
        solved = solve_triangular(factor, np.column_stack([centred, with_wanted]), lower=True, check_finite=False)
        innovations = solved[:, 0]  # L^-1 y
        gains = solved[:, 1:]  # L^-1 k_u
        means.append(np.cumsum(gains * innovations[:, None], axis=0)[origins, target])
        log_likelihoods.append(-np.cumsum(innovations**2 / 2 + np.log(np.diag(factor)))[origins])

    weights = np.exp(_TEMPER * (np.array(log_likelihoods) - np.max(log_likelihoods, axis=0)))[:, None]
    mean = (weights * means).sum(axis=0) / weights.sum(axis=0)
    return np.exp(logs.values[0] + mean) * calendar.days[wanted][target]


def _log_rates(totals: np.ndarray, periods: Periods) -> _LogRates:
    """Each period's log count a day, and its Poisson variance.

    The log of a small count y is biased, and that of zero does not exist. So it is replaced by its tangent at a
    positive count a, the anchor: log y ~ log a + (y - a) / a, with variance 1 / a. The anchor is near the recent mean
    count (`level`) where counts are small, and near y itself where they are large, which gives the plain log.
    """
    weights = fading(periods.numbers[:, None] - periods.numbers, _LEVEL_HALF_LIFE)
    level = (weights @ (totals / periods.days) * periods.days + 0.5) / weights.sum(axis=1)
    anchor = level * (_SMALL_COUNT + totals) / (_SMALL_COUNT + level)
    return _LogRates(np.log(anchor / periods.days) + (totals - anchor) / anchor, 1 / anchor)


def _fixed_kernel(calendar: Periods) -> np.ndarray:
    """A level; trends that last for good, for some years and for about one; and a month's mix of weekdays."""
    years = calendar.years
    apart = np.abs(years[:, None] - years)
    linear = np.outer(years, years)
    squared_exponential = np.exp(-((apart / _SLOW_TREND_YEARS) ** 2) / 2)
    matern = (1 + apart) * np.exp(-apart)
    kernel = _LEVEL**2 + _LASTING_TREND**2 * linear + _SLOW_TREND**2 * squared_exponential + _YEARLY_TREND**2 * matern
    if calendar.unit == "month":
        # A month with five weekends differs from one with four.
        days = np.array([np.busday_count(calendar.starts, calendar.stops, day) for day in ("Fri", "Sat", "Sun")])
        excess = days / calendar.days - 1 / 7
        kernel += _WEEKEND_EFFECT**2 * excess.T @ excess
    return kernel


def _scaled_kernels(calendar: Periods) -> list[np.ndarray]:
    """Those of the drift, the passing spell, the season and the noise, each with a variance of 1."""
    years = calendar.years
    apart = np.abs(years[:, None] - years)
    random_walk = np.minimum(years[:, None], years)
    return [random_walk, np.exp(-apart / _SPELL_YEARS), _seasonal_kernel(calendar, apart), np.eye(len(years))]


def _seasonal_kernel(calendar: Periods, years_apart: np.ndarray) -> np.ndarray:
    """A smooth yearly wave, a small effect of each single period of the year, and for days one of the weekday."""
    if calendar.unit == "year":
        return np.zeros_like(years_apart)
    out_of_phase = np.sin(np.pi * years_apart) ** 2
    wave = np.exp(-2.5 * out_of_phase)
    same_time_of_year = np.exp(-4 * out_of_phase * (PER_YEAR[calendar.unit] / np.pi) ** 2)
    kernel = (wave + 0.1 * same_time_of_year) * np.exp(-years_apart / _SEASON_YEARS)
    if calendar.unit == "day":
        kernel += 0.5 * (calendar.seasons[:, None] == calendar.seasons)
    return kernel
