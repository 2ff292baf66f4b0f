"""A quiet season that comes every year, as in a resort, is no gap in the record."""

import numpy as np

from ..time.periods import first_days, period_numbers

# Rules of thumb.
_BUSY = 0.9  # the quantile of the months that stands for a busy one
_QUIET_SHARE = 0.4  # of a busy month, as for a thin period
_FEWEST_MONTHS = 20  # for most months to come round twice
_FEW_ROWS = 7  # so few can all be missing by chance, once in a thousand times


def quiet_season_days(days: np.ndarray, rows: np.ndarray, grain: str) -> tuple[np.ndarray, float]:
    """The days of the months that are as quiet as in the other years, and the rows of a day in a busy month.

    `days` are those that have rows, in order, and `rows` how many each has. Where the `grain` of the dates is the
    month, its first day stands for the whole of it.
    """
    month_of_day = period_numbers(days, "month")
    totals = np.bincount(month_of_day - month_of_day[0], rows)
    if len(totals) < _FEWEST_MONTHS or grain not in ("day", "month"):
        return days[:0], 0.0
    year_around = np.convolve(totals, np.ones(13), "same")
    in_a_full_year = year_around >= _QUIET_SHARE * np.quantile(year_around, _BUSY)  # not a tail of late reports
    busy_level = np.quantile(totals[in_a_full_year], _BUSY)
    quiet_level = _QUIET_SHARE * busy_level

    quiet_days = [days[:0]]
    for month in np.flatnonzero(in_a_full_year & (totals < quiet_level)).tolist():
        usual = _in_other_years(totals, month, in_a_full_year)
        may_be_empty = usual < _FEW_ROWS
        as_in_other_years = usual < quiet_level and (may_be_empty or totals[month] >= usual / 2)
        if not as_in_other_years:
            continue
        first, stop = first_days(month_of_day[0] + month + np.arange(2), "month")
        if not may_be_empty:  # it has enough rows to show where the record begins and ends
            first = max(first, days[0])
            stop = min(stop, days[-1] + np.timedelta64(1, "D"))
        whole_month = np.arange(first, stop)
        quiet_days.append(whole_month[:1] if grain == "month" else whole_month)
    dates_in_a_month = 1 if grain == "month" else 30
    return np.concatenate(quiet_days), busy_level / dates_in_a_month


def _in_other_years(totals: np.ndarray, month: int, usable: np.ndarray) -> float:
    """The upper quartile of the same calendar month in the other years; infinite if there is none."""
    others = [other for other in range(month % 12, len(totals), 12) if other != month and usable[other]]
    return np.quantile(totals[others], 0.75) if others else np.inf
