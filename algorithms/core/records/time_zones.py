"""Times that carry a zone, as local clock time; and times of day that cannot be true.

Many files write `Z` on times that are local, and many write local dates as their midnight in UTC. The data can show
both. They cannot show which zone a town keeps, so a time is moved only into a zone that the user names.
"""

import re
from dataclasses import dataclass

import numpy as np

from ..errors import UserError

AS_WRITTEN = "as written"
_HOUR, _DAY = 3600, 86_400
_NEARLY_ALL = 0.98  # allows for a few rows typed by hand
_FEWEST_TIMES = 60  # so many all in one half of the day are no accident, even for a night-time offence
_WIDEST_ZONE_HOURS = 3.5  # from the sun's time: western China is 3 hours off
_NO_SUMMER_TIME = re.compile(r"(?i)(etc/)?(est|mst|gmt|utc)([+-]\d+)?")


@dataclass(frozen=True)
class Local:
    """Local clock times, and how they were come by."""

    times: np.ndarray
    zone: str = ""  # that they were moved into, or AS_WRITTEN
    note: str = ""
    doubt: str = ""  # why the hours cannot be trusted


def in_zone(times: np.ndarray, offsets: np.ndarray, zone: str) -> np.ndarray:
    """`offsets` are seconds east of UTC. A time with none (NaN) stays as written."""
    import pandas as pd

    zoned = ~np.isnan(offsets) & ~np.isnat(times)
    instants = pd.DatetimeIndex(times[zoned] - offsets[zoned].astype("timedelta64[s]"), tz="UTC")
    moved = times.copy()
    try:
        moved[zoned] = instants.tz_convert(zone).tz_localize(None).to_numpy("datetime64[s]")
    except (KeyError, ValueError, OSError):
        raise UserError(
            f'The time zone (TIME_ZONE) "{zone}" is not known. Give "as written", or a name such as America/Toronto.'
        ) from None
    return moved


def zone_warning(zone: str) -> str:
    """A question, if this is the name of a fixed offset that people often take for their own zone."""
    if not _NO_SUMMER_TIME.fullmatch(zone):
        return ""
    return (
        f'The time zone (TIME_ZONE) "{zone}" has no summer time. If your clocks change, half the year is an hour '
        "wrong: give a name such as America/New_York or Europe/London."
    )


def is_utc(offsets: np.ndarray, times: np.ndarray) -> bool:
    """Times with other offsets among them, or mostly with none, are local."""
    given = offsets[~np.isnat(times)]
    return bool(2 * (given == 0).sum() > len(given) and not np.nansum(np.abs(given)))


def as_local(times: np.ndarray, offsets: np.ndarray, field: str, zone: str, longitude: float | None) -> Local:
    """Times with their offsets as local ones.

    `zone` is the user's choice, or empty. The incidents' `longitude` only tells whether times as written fit the sun.
    """
    clock = _clock(times)
    if zone.casefold() == AS_WRITTEN or not clock.any():
        return Local(times, AS_WRITTEN)
    one_stamp = np.ptp(clock) == 0  # dates stamped with one hour, such as noon
    if zone and one_stamp and len(clock) >= 10:  # summer time would split them between two days
        days = (in_zone(times, offsets, zone) + np.timedelta64(_HOUR, "s")).astype("datetime64[D]")
        return Local(days.astype("datetime64[s]"), zone)
    if zone:
        return Local(in_zone(times, offsets, zone), zone, f'Times in "{field}" that carry a zone were moved to {zone}.')
    if not is_utc(offsets, times):
        return Local(times, AS_WRITTEN)
    if (dates := _as_local_midnights(times, longitude)) is not None:
        return Local(dates, note=_midnights(field))
    if one_stamp:
        return Local(times, AS_WRITTEN)
    if longitude is not None and _more_like_local(clock, (clock + round(longitude / 15) * _HOUR) % _DAY):
        note = f'The times in "{field}" are marked as UTC, but their rhythm is local, so they count as written.'
        return Local(times, AS_WRITTEN, note)
    doubt = (
        f'The times in "{field}" are marked as UTC, so their local hours are not known. Set the time zone (TIME_ZONE) '
        'to the name of the local zone, such as America/Toronto, or to "as written" if they are local times.'
    )
    return Local(times, doubt=doubt)


def is_stamped(times: np.ndarray) -> bool:
    """Whether nearly all times are one of two, an hour apart: a midnight from another zone, in and out of summer."""
    clock = _clock(times[:: 1 + len(times) // 100_000])
    if len(clock) < _FEWEST_TIMES or np.ptp(clock) == 0:
        return False
    usual = int(np.bincount(clock).argmax())
    return bool(usual and _near(clock, usual).mean() >= _NEARLY_ALL and usual % 900 == 0)


def without_stamp(times: np.ndarray, field: str, longitude: float | None) -> Local:
    """Times that `is_stamped`, as the dates that they stand for."""
    dates = _as_local_midnights(times, longitude)
    days = times.astype("datetime64[D]").astype("datetime64[s]") if dates is None else dates
    doubt = (
        f'Nearly all times in "{field}" are one hour of the day, as a midnight from another zone is: they are dates.'
    )
    return Local(days, doubt=doubt)


def lost_afternoons(times: np.ndarray, field: str) -> str:
    """Why the hours cannot be trusted, if all lie in one half of the day, as when an export drops AM and PM."""
    clock = _clock(times[:: 1 + len(times) // 100_000])
    hours = clock[clock > 0] // _HOUR
    if len(hours) < _FEWEST_TIMES or hours.max() > 12 or len(np.unique(hours)) < 11:
        return ""
    return (
        f'No time in "{field}" is later than 12:59, so AM and PM seem to have been lost, and the hours are not known. '
        "Export the times again on the 24-hour clock."
    )


def _midnights(field: str) -> str:
    return f'The times in "{field}" are local midnights written in UTC, so they were read as dates.'


def _clock(times: np.ndarray) -> np.ndarray:
    """The seconds since midnight of those that are known."""
    return times[~np.isnat(times)].astype(np.int64) % _DAY


def _near(clock: np.ndarray, usual: int) -> np.ndarray:
    return np.isin((clock - usual) % _DAY, [0, _HOUR, _DAY - _HOUR])


def _as_local_midnights(times: np.ndarray, longitude: float | None) -> np.ndarray | None:
    """The local dates, where nearly all times are one local midnight, in summer time or not."""
    clock = _clock(times)
    usual = int(np.bincount(clock).argmax())
    solar = 0 if longitude is None else longitude / 15 * _HOUR
    shift = min((-usual, _DAY - usual), key=lambda seconds: abs(seconds - solar))
    fits = usual != _DAY // 2 if longitude is None else abs(shift - solar) <= _WIDEST_ZONE_HOURS * _HOUR
    if _near(clock, usual).mean() < _NEARLY_ALL or usual % 900 or not fits:
        return None
    early_morning = times + np.timedelta64(shift + 2 * _HOUR, "s")
    return early_morning.astype("datetime64[D]").astype("datetime64[s]")


def _more_like_local(clock: np.ndarray, other: np.ndarray) -> bool:
    """Whether this reading has the marks of recorded crime, and the other lacks them.

    Unknown times heap at midnight, far above the hours beside it. And all-day crime ebbs from 04:00 to 08:00: in
    Chicago, Memphis and Vancouver those hours hold 7 to 10% of it, where an even day would give 17%.
    """
    if _heaps_at_midnight(clock):
        return True
    quiet, other_quiet = _between(clock, 4, 8), _between(other, 4, 8)
    all_day = _between(clock, 9, 18) > 0.2 * len(clock) and quiet < 0.12 * len(clock)
    clearly_quieter = quiet < 0.65 * other_quiet and other_quiet - quiet > 4 * np.sqrt(quiet + other_quiet)
    return all_day and clearly_quieter and not _heaps_at_midnight(other)


def _heaps_at_midnight(clock: np.ndarray) -> bool:
    """Midnight must also be the busiest stroke, give or take noon, or an evening hour in UTC would pass for it."""
    strokes = np.bincount(clock[clock % _HOUR == 0] // _HOUR, minlength=24)
    towers = strokes[0] >= 20 and strokes[0] > 1.5 * max(strokes[23], strokes[1]) + 3 * np.sqrt(strokes[0])
    return bool(towers and strokes[0] >= np.delete(strokes, 12).max())


def _between(clock: np.ndarray, first: int, stop: int) -> int:
    return int(np.count_nonzero((clock >= first * _HOUR) & (clock < stop * _HOUR)))
