"""A quiet season that comes every year, as in a resort, is no gap in the record."""

import numpy as np

from ..time.periods import first_days, period_numbers

_QUIET_SHARE = 0.4  # of a busy month, as for a thin period
_FEW_ROWS = 7  # so few can all be missing by chance


def quiet_season_days(days: np.ndarray, rows: np.ndarray, grain: str) -> tuple[np.ndarray, float]:
    """The days of the months that are as quiet as in the other years, and the rows of a day in a busy month."""
    number = period_numbers(days, "month")
    totals = np.bincount(number - number[0], rows)
    if len(totals) < 20 or grain not in ("day", "month"):
        return days[:0], 0.0
    year = np.convolve(totals, np.ones(13), "same")
    whole_year = year >= _QUIET_SHARE * np.quantile(year, 0.9)  # not a tail of late reports
    busy, quiet = np.quantile(totals[whole_year], 0.9), []
    for month in np.flatnonzero(whole_year & (totals < _QUIET_SHARE * busy)):
        others = [at for at in range(month % 12, len(totals), 12) if at != month and whole_year[at]]
        level = np.quantile(totals[others], 0.75) if others else np.inf
        if level < _QUIET_SHARE * busy and (level < _FEW_ROWS or totals[month] >= level / 2):
            first, stop = first_days(number[0] + month + np.arange(2), "month")
            if level >= _FEW_ROWS:  # enough to show where the record begins and ends
                first, stop = max(first, days[0]), min(stop, days[-1] + np.timedelta64(1, "D"))
            quiet.append(np.arange(first, stop)[: 1 if grain == "month" else None])
    return np.concatenate([days[:0], *quiet]), busy / (1 if grain == "month" else 30)
