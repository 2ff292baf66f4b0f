"""Where a record really ends. A mistyped date or a half-written last day must not become "now"."""

import numpy as np

_RECENT_DAYS = 84  # twelve weeks show the pace, and the longest usual pause
_ROWS_DUE = 7.0  # chance leaves a stretch empty once in 1,000 when so many rows are due in it
_ROWS_DUE_IN_HOURS = 10.0  # a day's last hours swing more than Poisson chance
_MOST_TYPOS, _TYPO_SHARE = 20, 0.001  # more rows than both of these are data, whatever gap lies before them


def last_real_day(days: np.ndarray, rows: np.ndarray) -> np.datetime64:
    """The last day, short of a few rows that lie beyond a silence too long for chance.

    `days` are those that have rows, in order, and `rows` how many each has.
    """
    rows_after = np.cumsum(rows[::-1])[::-1] - rows
    few = np.clip(_TYPO_SHARE * rows.sum(), 2, _MOST_TYPOS)
    numbers = days.astype(np.int64)
    for last in np.flatnonzero((rows_after > 0) & (rows_after <= few)).tolist():
        recent = (numbers > numbers[last] - _RECENT_DAYS) & (numbers <= numbers[last])
        if recent.sum() < 10:
            continue
        pace = rows[recent].sum() / (numbers[last] - numbers[recent][0] + 1)
        usual_pause = np.quantile(np.diff(numbers[recent]) - 1, 0.9)  # such as a weekend
        silence = numbers[last + 1] - numbers[last] - 1
        resumed = rows_after[last] >= max(3, pace * (numbers[-1] - numbers[last + 1] + 1) / 2)
        if silence > usual_pause and pace * silence >= _ROWS_DUE and not resumed:
            return days[last]
    return days[-1]


def ends_midway_through_a_day(times: np.ndarray) -> bool:
    """Whether the last day stops at an hour after which recent days have had too many rows for that to be chance."""
    latest = times.max()
    last_day = latest.astype("datetime64[D]")
    recent = times[(times >= last_day - np.timedelta64(_RECENT_DAYS, "D")) & (times < last_day)]
    days = recent.astype("datetime64[D]")
    if len(np.unique(days)) < 7:
        return False
    later = days[recent - days > latest - last_day]
    daily = np.bincount((later - days.min()).astype(np.int64), minlength=int((last_day - days.min()).astype(np.int64)))
    return bool(np.median(daily) >= _ROWS_DUE_IN_HOURS)
