"""The city's total, forecast by an average of Gaussian process models.

log(count per day) = level + drift + trends + passing spell + season + weekday mix + noise. With the covariance
K = L L', the forecast of period u from the periods up to t is the sum of the first t terms of (L^-1 k_u) * (L^-1 y).
So one factorisation gives the forecast from every origin, and a gap needs no special case. Each combination of
variances is weighted by its likelihood up to the origin.
"""

import itertools

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from ...progress import Progress, silent
from ...time.faded import fading
from ...time.periods import PER_YEAR, Periods

# Standard deviations on the log scale. Like those in `_kernels`, they span what Chicago's offences showed up to 2017.
_DRIFTS = (0.015, 0.05, 0.12, 0.35)  # over a year
_SPELLS = (0.005, 0.025, 0.07)
_SEASONS = (0.02, 0.08, 0.2)
_NOISES = (0.008, 0.025, 0.07, 0.25)
_TEMPER = 0.5  # spreads the weights, since none of the models is the true one


def forecast_city(
    totals: np.ndarray, periods: Periods, origins: np.ndarray, horizon: int, progress: Progress = silent
) -> np.ndarray:
    """Steps ahead x origins."""
    ahead = periods.numbers[origins] + np.arange(1, horizon + 1)[:, None]
    calendar = Periods(periods.unit, np.union1d(periods.numbers, ahead))
    seen = np.searchsorted(calendar.numbers, periods.numbers)
    wanted, target = np.unique(np.searchsorted(calendar.numbers, ahead), return_inverse=True)
    target = target.reshape(ahead.shape)
    values, noise = _log_rates(totals, periods)
    fixed, scaled = _kernels(calendar)
    rows = np.ix_(seen, np.concatenate([seen, wanted]))
    fixed, parts = fixed[rows], np.array([part[rows] for part in scaled])
    means, scores = [], []
    settings = list(itertools.product(_DRIFTS, _SPELLS, _SEASONS, _NOISES))
    for index, deviations in enumerate(settings):
        progress(index / len(settings))
        within, across = np.hsplit(fixed + np.tensordot(np.square(deviations), parts, 1), [len(seen)])
        factor = cholesky(within + np.diag(noise), lower=True, check_finite=False)
        solved = solve_triangular(factor, np.column_stack([values - values[0], across]), lower=True, check_finite=False)
        means.append(np.cumsum(solved[:, 1:] * solved[:, :1], axis=0)[origins, target])
        scores.append(-np.cumsum(solved[:, 0] ** 2 / 2 + np.log(np.diag(factor)))[origins])
    weights = np.exp(_TEMPER * (np.array(scores) - np.max(scores, axis=0)))[:, None]
    return np.exp(values[0] + (weights * means).sum(axis=0) / weights.sum(axis=0)) * calendar.days[wanted][target]


def _log_rates(totals: np.ndarray, periods: Periods) -> tuple[np.ndarray, np.ndarray]:
    """The log of the count per day, and its Poisson variance.

    A small count's log is biased, so it is taken to first order about the level so far.
    """
    weights = fading(periods.numbers[:, None] - periods.numbers, 12)
    usual = (weights @ (totals / periods.days) * periods.days + 0.5) / weights.sum(axis=1)
    anchor = usual * (10 + totals) / (10 + usual)
    return np.log(anchor / periods.days) + (totals - anchor) / anchor, 1 / anchor


def _kernels(calendar: Periods) -> tuple[np.ndarray, list[np.ndarray]]:
    """The fixed part of the covariance, and the parts that the four deviations scale."""
    years = calendar.years
    apart = np.abs(years[:, None] - years)
    # A level; trends that last for good, for some years and for about one.
    fixed = 4 + 0.03**2 * np.outer(years, years) + 0.2**2 * np.exp(-((apart / 5) ** 2) / 2)
    fixed += 0.04**2 * (1 + apart) * np.exp(-apart)
    season = np.zeros_like(apart)
    if calendar.unit != "year":
        turn = np.sin(np.pi * apart) ** 2
        same_time_of_year = np.exp(-4 * turn * (PER_YEAR[calendar.unit] / np.pi) ** 2)
        season = (np.exp(-2.5 * turn) + 0.1 * same_time_of_year) * np.exp(-apart / 100)  # it may slowly change
    if calendar.unit == "day":
        season += 0.5 * (calendar.seasons[:, None] == calendar.seasons)
    elif calendar.unit == "month":
        # A month with five weekends differs from one with four.
        mix = np.array([np.busday_count(calendar.starts, calendar.stops, day) for day in ("Fri", "Sat", "Sun")])
        mix = mix / calendar.days - 1 / 7
        fixed += 0.4**2 * mix.T @ mix
    return fixed, [np.minimum(years[:, None], years), np.exp(-apart / 0.1), season, np.eye(len(years))]
