"""Counts that have settled far from both their usual level and last year's.

Each 28 days of such a shift are like the 28 before, so a test of the two never sees it. And once a city has had one,
the test takes swings of that size for usual. So here only the noise from one week to the next is allowed for.
"""

import numpy as np

from ...stats.dispersion import pearson_dispersion, widened
from ...stats.significance import q_values, ratio
from ...time.periods import Periods
from ...time.windows import year_lag
from .change import rate_test
from .ledger import Ledger
from .sheet_window import Window, laid_out

# Chosen after a look at real cities: it marked 28 of 603 weeks, 25 of them in 2020.
LEAST_SHIFT = 0.15
_FALSE_DISCOVERIES = 0.005  # among the cells that are tested together; low, because the whole sheet shares 5%
_FEWEST_DAYS, _FEWEST_STEPS = 28, 8
_WORTH_A_TEST = 2  # Poisson standard deviations. A smaller step has a p far above any that is called a shift.


def lasting_shifts(
    window: Window, rows: slice, trend: np.ndarray, late_allowance: float, *, beyond_the_rest: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """For each column of some rows of the sheet: 1 for a lasting rise, -1 for a lasting fall or else 0; and its q.

    Parameters
    ----------
    window : Window
    rows : slice
        They are tested together, so the more there are, the clearer a shift must be.
    trend : numpy.ndarray
        Those rows x the columns x the latest weeks, or longer periods.
    late_allowance : float
        The least share of the window's incidents that is likely to have been reported.
    beyond_the_rest : bool
        Whether a count must also lie far from what it would be, had it moved with the other rows since last year.
    """
    count, last_year = window.count[rows], window.last_year[rows]
    if window.periods.days.sum() < _FEWEST_DAYS or trend.shape[-1] < _FEWEST_STEPS:
        return np.zeros(count.shape, int), np.full(count.shape, np.nan)
    levels = [window.usual[rows], last_year, *([_in_step(count, last_year)] if beyond_the_rest else [])]

    # The nearest level decides. A fall must hold even if many reports are still to come.
    highest_level, lowest_level = np.max(levels, axis=0), np.min(levels, axis=0)
    rose = count >= (1 + LEAST_SHIFT) * highest_level
    fell = count <= (1 - LEAST_SHIFT) * lowest_level * late_allowance
    level = np.where(fell, lowest_level, highest_level)
    exposure = np.where(fell, late_allowance, 1.0)

    p = np.where(count + level > 0, 1.0, np.nan)
    moved = (rose | fell) & (np.abs(count - level) > _WORTH_A_TEST * np.sqrt(count + level))
    p[moved] = rate_test(level[moved], count[moved], exposure[moved], _short_run_dispersion(trend[moved])).p
    q = q_values(p)
    return np.where(q <= _FALSE_DISCOVERIES, np.where(fell, -1, 1), 0), q


def of_few_events(ledger: Ledger, window: Window) -> np.ndarray:
    """Rows x columns: where over half of the change on last year lies in how many rows each event has.

    One event with hundreds of victims raises its year's count and the usual level, and so passes for a fall a year on.
    """
    now = window.periods
    last_year = Periods(now.unit, now.numbers - year_lag(now.unit))
    no_area = np.zeros(ledger.areas, bool)

    def rows_for_each_event(periods: Periods) -> np.ndarray:
        rows, events = (
            laid_out(ledger, cells, unknown=no_area, left_out=no_area)
            for cells in (ledger.tally.within(periods), ledger.events(periods))
        )
        return np.fmax(ratio(rows, events), 1)

    change_in_size = np.log(rows_for_each_event(now) / rows_for_each_event(last_year))
    with np.errstate(divide="ignore", invalid="ignore"):
        return change_in_size / np.log(window.count / window.last_year) > 0.5


def _in_step(count: np.ndarray, last_year: np.ndarray) -> np.ndarray:
    """Last year's count, times the change of all the other rows that have both counts."""
    has_both = np.isfinite(count + last_year)
    others_now = count.sum(axis=0, where=has_both) - count
    others_then = last_year.sum(axis=0, where=has_both) - last_year
    return last_year * ratio(others_now, others_then)


def _short_run_dispersion(trend: np.ndarray) -> np.ndarray:
    """From the differences of successive counts. By chance alone, each has their sum as its variance."""
    differences = np.diff(trend, axis=1)
    sums = trend[:, 1:] + trend[:, :-1]
    dof = np.maximum((sums > 0).sum(axis=1), 1)
    return widened(pearson_dispersion(differences, sums, dof, axis=1), dof)
