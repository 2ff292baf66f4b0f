"""Times that carry a zone, as local clock time.

Many files write `Z` on times that are local, and many write local dates as their midnight in UTC. So unless the user
says which, the data must settle it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import UserError

AS_WRITTEN = "as written"
_HOUR, _DAY = 3600, 86_400
_CURE = 'Set the time zone (TIME_ZONE) to "as written" if they are local times, or else to the name of the local zone'


@dataclass(frozen=True)
class Local:
    times: np.ndarray
    zone: str = ""  # that they were moved into, or AS_WRITTEN
    note: str = ""
    doubt: str = ""  # why the hours cannot be trusted


@dataclass(frozen=True)
class Whereabouts:
    longitude: float
    zones: list[str]  # those that may hold there, the likeliest first


def whereabouts(degrees: np.ndarray, zone_cities: Mapping[str, tuple[float, float]]) -> Whereabouts:
    """The zones named after the nearest cities. Borders wind, so any nearly as near as the nearest may be the one."""
    apart = np.array(list(zone_cities.values())).reshape(-1, 2) - degrees
    km = 111 * np.hypot(((apart[:, 0] + 180) % 360 - 180) * np.cos(np.radians(degrees[1])), apart[:, 1])
    names, nearest = list(zone_cities), km.min(initial=np.inf)
    return Whereabouts(float(degrees[0]), [names[at] for at in np.argsort(km) if km[at] <= 2 * nearest + 30])


def in_zone(times: np.ndarray, offsets: np.ndarray, zone: str) -> np.ndarray:
    """`offsets` are seconds east of UTC. A time with none (NaN) stays as written."""
    import pandas as pd

    zoned, moved = ~np.isnan(offsets) & ~np.isnat(times), times.copy()
    instants = pd.DatetimeIndex(times[zoned] - offsets[zoned].astype("timedelta64[s]"), tz="UTC")
    try:
        moved[zoned] = instants.tz_convert(zone).tz_localize(None).to_numpy("datetime64[s]")
    except (KeyError, ValueError, OSError):
        raise UserError(
            f'The time zone (TIME_ZONE) "{zone}" is not known. Give "as written", or a name such as America/Toronto.'
        ) from None
    return moved


def is_utc(offsets: np.ndarray, times: np.ndarray) -> bool:
    """Times with other offsets among them, or mostly with none, are local."""
    given = offsets[~np.isnat(times)]
    return bool(2 * (given == 0).sum() > len(given) and not np.nansum(np.abs(given)))


def as_local(times: np.ndarray, offsets: np.ndarray, field: str, zone: str, place: Whereabouts | None) -> Local:
    """`zone` is the user's choice, or empty."""
    clock = _clock(times[~np.isnat(times)])
    if zone.casefold() == AS_WRITTEN or not clock.any():
        return Local(times, AS_WRITTEN)
    if zone and len(clock) >= 10 and np.ptp(clock) == 0:  # dates stamped with one hour, which summer time would split
        days = (in_zone(times, offsets, zone) + np.timedelta64(_HOUR, "s")).astype("datetime64[D]")
        return Local(days.astype("datetime64[s]"), zone)
    if zone:
        return Local(in_zone(times, offsets, zone), zone, f'Times in "{field}" that carry a zone were moved to {zone}.')
    if not is_utc(offsets, times):
        return Local(times, AS_WRITTEN)
    if (shift := _midnight_shift(clock, place)) is not None:
        days = (times + np.timedelta64(shift + 2 * _HOUR, "s")).astype("datetime64[D]").astype("datetime64[s]")
        return Local(
            days, note=f'The times in "{field}" are local midnights written in UTC, so they were read as dates.'
        )
    if len(np.unique(clock[:1000])) == 1 and np.ptp(clock) == 0:  # dates stamped with one hour, such as noon
        return Local(times, AS_WRITTEN)
    unsure = (
        f'The times in "{field}" are marked as UTC, and the data do not show whether they are really local. {_CURE}'
    )
    if place is None or not place.zones:
        return Local(times, doubt=f"{unsure}, such as America/Toronto.")
    return _by_habits(times, offsets, field, place, f"{unsure}, such as {place.zones[0]}.")


def _by_habits(times: np.ndarray, offsets: np.ndarray, field: str, place: Whereabouts, doubt: str) -> Local:
    sample = np.flatnonzero(~np.isnat(times))[:: 1 + len(times) // 50_000]
    readings = [in_zone(times[sample], offsets[sample], zone) for zone in place.zones]
    one_zone = all(np.array_equal(reading, readings[0]) for reading in readings)
    if one_zone and np.array_equal(readings[0], times[sample]):
        return Local(times, AS_WRITTEN)
    written, moved = _clock(times[sample]), _clock(readings[0])
    if _more_like_local(written, moved):
        note = f'The times in "{field}" are marked as UTC, but their rhythm is local, so they count as written.'
        return Local(times, AS_WRITTEN, note)
    if not _more_like_local(moved, written):
        return Local(times, doubt=doubt)
    zone = place.zones[0]
    note = f'The times in "{field}" are in UTC, as their daily rhythm bears out. They were moved to {zone}.'
    doubt = (
        f'The times in "{field}" are in UTC, and several zones are near. Set the time zone (TIME_ZONE), such as {zone}.'
    )
    return Local(in_zone(times, offsets, zone), zone, note, "" if one_zone else doubt)


def _clock(times: np.ndarray) -> np.ndarray:
    return times.astype(np.int64) % _DAY


def _midnight_shift(clock: np.ndarray, place: Whereabouts | None) -> int | None:
    """The seconds to add, where nearly all times are one local midnight, in summer time or not."""
    usual = int(np.bincount(clock).argmax())
    near = np.isin((clock - usual) % _DAY, [0, _HOUR, _DAY - _HOUR])
    solar = 0 if place is None else place.longitude / 15 * _HOUR
    shift = min((-usual, _DAY - usual), key=lambda seconds: abs(seconds - solar))
    fits = usual != _DAY // 2 if place is None else abs(shift - solar) <= 3.5 * _HOUR  # western China is 3 hours off
    return shift if near.mean() >= 0.98 and usual % 900 == 0 and fits else None


def _more_like_local(clock: np.ndarray, other: np.ndarray) -> bool:
    """Whether this reading has the marks of recorded crime, and the other lacks them.

    Unknown times heap at midnight, far above the hours beside it. And all-day crime ebbs from 04:00 to 08:00: in
    Chicago, Memphis and Vancouver those hours hold 7 to 10% of it, where an even day would give 17%.
    """

    def heap(reading: np.ndarray) -> bool:
        before, midnight, after = (np.count_nonzero(reading == hour * _HOUR) for hour in (23, 0, 1))
        return bool(midnight >= 20 and midnight > 1.5 * max(before, after) + 3 * np.sqrt(midnight))

    def between(reading: np.ndarray, first: int, stop: int) -> int:
        return int(np.count_nonzero((reading >= first * _HOUR) & (reading < stop * _HOUR)))

    if heap(clock) != heap(other):
        return heap(clock)
    quiet, other_quiet = between(clock, 4, 8), between(other, 4, 8)
    all_day = between(clock, 9, 18) > 0.2 * len(clock) and quiet < 0.12 * len(clock)
    return all_day and quiet < 0.65 * other_quiet and other_quiet - quiet > 4 * np.sqrt(quiet + other_quiet)
