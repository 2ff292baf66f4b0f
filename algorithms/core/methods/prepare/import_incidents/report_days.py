"""The day of an offence, where an export has only its time of day and the date and time of its report."""

import numpy as np

_MINUTE, _HOUR = np.timedelta64(1, "m"), np.timedelta64(1, "h")
_ROUNDING = 5 * _MINUTE  # by which an offence's time may be rounded up past its report
# In Minneapolis, ten times as many offences lie in the hour before their reports as in the hour after.
_CLEAR_EDGE = 4
_STAMP_SHARE, _STAMP_ROWS = 0.02, 10  # a time of day that so many reports share is a stamp. Chosen by eye.
_AFTERNOON = 13 * _HOUR  # a clock that has lost its PM never reaches this


def happened_the_day_before(offences: np.ndarray, reports: np.ndarray) -> np.ndarray:
    """Which offences would fall after their own reports. One at 23:20, reported at 08:00, was the night before.

    Both are datetime64 on the reports' days. None is marked unless the reports' times are true: many reports follow
    their offences within an hour, and few seem to precede them by as little. Times that are stamped, cut to the hour
    or in another zone show no such edge.
    """
    clock = reports - reports.astype("datetime64[D]")
    _, alike, sizes = np.unique(clock, return_inverse=True, return_counts=True)
    is_stamp = sizes >= max(_STAMP_SHARE * len(clock), _STAMP_ROWS)
    is_timed = (clock > 0 * _MINUTE) & ~is_stamp[alike]

    after_report = (offences - reports)[is_timed]
    just_before = np.count_nonzero((after_report <= 0 * _MINUTE) & (after_report > -_HOUR))
    just_after = np.count_nonzero((after_report > _ROUNDING) & (after_report <= _ROUNDING + _HOUR))
    has_afternoons = bool((clock[is_timed] >= _AFTERNOON).any())
    if just_before < _CLEAR_EDGE * (just_after + 1) or not has_afternoons:
        return np.zeros(len(reports), bool)
    return is_timed & (offences > reports + _ROUNDING)
