"""Counts that have settled far from both their usual level and last year's.

Each 28 days of such a shift are like the 28 before, so a test of the two never sees it. And once a city has had one,
the test takes swings of that size for usual. So here only the noise from one week to the next is allowed for.
"""

import numpy as np

from ...stats.dispersion import pearson_dispersion, widened
from ...stats.significance import q_values
from .change import rate_test
from .sheet_window import Window

# Chosen after a look at real cities: it marked 28 of 603 weeks, 25 of them in 2020.
LEAST_SHIFT = 0.15
_FALSE_DISCOVERIES = 0.005  # among one row's categories; low, because the whole sheet shares 5%
_FEWEST_DAYS, _FEWEST_STEPS = 28, 8


def lasting_shifts(window: Window, row: int, trend: np.ndarray, late_allowance: float) -> tuple[np.ndarray, np.ndarray]:
    """For each column of one row of the sheet: 1 for a lasting rise, -1 for a lasting fall or else 0; and its q.

    Parameters
    ----------
    window : Window
    row : int
    trend : numpy.ndarray
        The row's columns x its latest weeks, or longer periods.
    late_allowance : float
        The least share of the window's incidents that is likely to have been reported.
    """
    count, usual, last_year = window.count[row], window.usual[row], window.last_year[row]
    if window.periods.days.sum() < _FEWEST_DAYS or trend.shape[1] < _FEWEST_STEPS:
        return np.zeros(len(count), int), np.full(len(count), np.nan)

    # The nearer of the two levels decides. A fall must hold even if many reports are still to come.
    higher_level = np.maximum(usual, last_year)
    lower_level = np.minimum(usual, last_year)
    rose = count >= (1 + LEAST_SHIFT) * higher_level
    fell = count <= (1 - LEAST_SHIFT) * lower_level * late_allowance
    level = np.where(fell, lower_level, higher_level)
    exposure = np.where(fell, late_allowance, 1.0)

    p = rate_test(level, count, exposure, _short_run_dispersion(trend)).p
    q = q_values(np.where(rose | fell | np.isnan(p), p, 1.0))
    return np.where(q <= _FALSE_DISCOVERIES, np.where(fell, -1, 1), 0), q


def _short_run_dispersion(trend: np.ndarray) -> np.ndarray:
    """From the differences of successive counts. By chance alone, each has their sum as its variance."""
    differences = np.diff(trend, axis=1)
    sums = trend[:, 1:] + trend[:, :-1]
    dof = np.maximum((sums > 0).sum(axis=1), 1)
    return widened(pearson_dispersion(differences, sums, dof, axis=1), dof)
