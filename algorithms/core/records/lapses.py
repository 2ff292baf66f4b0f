"""Areas that stop reporting for a while, as when one agency of several sends no data."""

from dataclasses import dataclass

import numpy as np

from ..time.periods import PER_YEAR, Periods, coarser, first_days, period_numbers

# An empty stretch is a lapse when this many incidents were due in it. Far beyond the 7 that Poisson chance allows,
# because real counts come in bursts and a hot spot can really go out.
_INCIDENTS_DUE = 50
# An area with this many in a period does not fall to this share of them while the others go on.
_BUSY, _LEAKED_SHARE = 100, 0.02
_BESIDE = 6  # periods on each side that show what was due
_EDGE_DUE = 7  # incidents that chance would not miss, in the days beside a lapse's whole months
_FEWEST_SILENT_DAYS, _PACE_DAYS, _RECENT_DAYS = 7, 84, 430  # the last takes in the same season a year before


@dataclass(frozen=True)
class Lapses:
    areas: int
    area: np.ndarray  # an entry for each lapse
    first: np.ndarray  # its first day
    stop: np.ndarray  # the day after its last

    @classmethod
    def find(cls, area: np.ndarray, times: np.ndarray, counts: np.ndarray, areas: int, resolution: str) -> "Lapses":
        """Runs of months with no row, where the area has rows in every month beside them. NaN is a blank count."""
        unit = resolution if coarser(resolution, "month") else "month"
        number = period_numbers(times, unit)
        numbers = np.flatnonzero(np.bincount(number - number.min())) + number.min()
        periods = Periods(unit, numbers)
        period, inside = periods.locate(times), area >= 0
        cell, size = area[inside] * len(periods) + period[inside], areas * len(periods)
        reported = np.bincount(cell, minlength=size).reshape(areas, -1) > 0
        totals = np.bincount(cell, counts[inside], size).reshape(areas, -1)
        reported &= ~_next_to_nothing(totals)
        totals = np.nan_to_num(totals)
        # What is due goes by the areas that did report, so a month that is short everywhere is no lapse.
        usual = totals.sum(axis=1) / np.maximum(reported.sum(axis=1), 1)
        exposure = np.clip(totals.sum(axis=0) / np.maximum(usual @ reported, 1e-9), 1e-9, None)
        found = [
            (index, numbers[start], numbers[stop - 1] + 1)
            for index in np.flatnonzero((totals.sum(axis=1) >= _INCIDENTS_DUE) & ~reported.all(axis=1))
            for start, stop in _silences(reported[index])
            if _is_lapse(reported[index], totals[index], exposure, start, stop, round(PER_YEAR[unit]))
        ]
        which, first, stop = np.array(found, np.int64).reshape(-1, 3).T
        lapses = list(zip(which, first_days(first, unit), first_days(stop, unit)))
        if not coarser(resolution, "day") and inside.any():
            lapses = _to_the_day(lapses, area[inside], times[inside].astype("datetime64[D]"), counts[inside])
        table = np.array(lapses, [("area", np.int64), ("first", "datetime64[D]"), ("stop", "datetime64[D]")])
        return cls(areas, table["area"], table["first"], table["stop"])

    def during(self, periods: Periods) -> np.ndarray:
        """Areas x periods: True where any of the period lies in a lapse."""
        unknown = np.zeros((self.areas, len(periods)), bool)
        for area, first, stop in zip(self.area, self.first, self.stop):
            unknown[area] |= (periods.starts < stop) & (periods.stops > first)
        return unknown


def _to_the_day(lapses: list[tuple], area: np.ndarray, days: np.ndarray, counts: np.ndarray) -> list[tuple]:
    """The lapses from an area's last row to its next; and those too new to have emptied a month."""
    one, end = np.timedelta64(1, "D"), days.max()
    counts, age = np.nan_to_num(counts), (end - days).astype(np.int64)
    recent = age < _RECENT_DAYS
    city = np.bincount(age[recent], counts[recent], _RECENT_DAYS)
    quiet = np.bincount(area, counts * recent) >= _INCIDENTS_DUE
    quiet[area[age < _FEWEST_SILENT_DAYS]] = False
    wanted = np.flatnonzero(np.isin(area, [*np.flatnonzero(quiet), *(lapse[0] for lapse in lapses)]))
    found = []
    for index in np.unique(area[wanted]):
        rows = wanted[area[wanted] == index]
        own = np.unique(days[rows])
        pace = counts[rows].sum() / ((own[-1] - own[0]).astype(np.int64) + 1)
        spans = [[first, stop] for which, first, stop in lapses if which == index]
        for span in spans:
            before, after = own[own < span[0]], own[own >= span[1]]
            if len(before) and pace * (span[0] - before[-1] - one).astype(np.int64) >= _EDGE_DUE:
                span[0] = before[-1] + one
            if len(after) and pace * (after[0] - span[1]).astype(np.int64) >= _EDGE_DUE:
                span[1] = after[0]
        if quiet[index] and not any(stop > own[-1] for _, stop in spans):
            silent = int(age[rows].min())
            share = counts[rows][age[rows] < silent + _PACE_DAYS].sum() / city[silent : silent + _PACE_DAYS].sum()
            # An area that reports in batches, or closes each year, has paused as long before.
            pauses = np.diff(own[own > end - _RECENT_DAYS * one]).astype(np.int64)
            if share * city[:silent].sum() >= _INCIDENTS_DUE and silent > 2 * pauses.max(initial=0) > 0:
                spans.append([own[-1] + one, end + one])
        found += [(index, first, stop) for first, stop in spans]
    return found


def _next_to_nothing(totals: np.ndarray) -> np.ndarray:
    """A row of 0 is a report. But some tables write 0 for no data, and a few rows can leak from a silent agency."""
    known = np.nan_to_num(totals)
    level = np.median(known, axis=1, keepdims=True)
    if not (busy := level[:, 0] >= _BUSY).any():
        return np.zeros(totals.shape, bool)
    due = level * np.median(known[busy] / level[busy], axis=0)
    return busy[:, None] & (due >= _BUSY) & (totals <= _LEAKED_SHARE * due)


def _silences(reported: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(np.concatenate([[True], reported, [True]]))).reshape(-1, 2)


def _is_lapse(
    reported: np.ndarray, totals: np.ndarray, exposure: np.ndarray, start: int, stop: int, cycle: int
) -> bool:
    beside = np.r_[max(start - _BESIDE, 0) : start, stop : min(stop + _BESIDE, len(totals))]
    if len(beside) < 2 or not reported[beside].all():
        return False
    # A season that is empty in every other year too is a closed season.
    same_season = np.arange(start % cycle, len(totals), cycle)
    others = same_season[(same_season < start) | (same_season >= stop)]
    if cycle > 1 and len(others) and not reported[others].any():
        return False
    return bool(np.median(totals[beside] / exposure[beside]) * exposure[start:stop].sum() >= _INCIDENTS_DUE)
