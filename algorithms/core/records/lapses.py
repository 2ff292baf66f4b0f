"""Areas that do not report for a while: one agency of several sends no data, or an area joins the records midway.

Their counts are then unknown, not zero. Whole months are judged first, and then the ends are found to the day.
"""

from dataclasses import dataclass

import numpy as np

from ..time.periods import PER_YEAR, Periods, coarser, period_numbers, whole_days

# An empty stretch is a lapse when this many incidents were due in it. Far beyond the 7 that Poisson chance allows,
# because real counts come in bursts and a hot spot can really go out.
_INCIDENTS_DUE = 50
# An area with this many in a month does not fall to this share of them while the others go on.
_BUSY, _LEAKED_SHARE = 100, 0.02
# An area has joined if it had under this share of its later pace, and reached half of that pace within three months.
# Atlanta's airport had 2% before it joined. A few rows are always geocoded into an area that is not covered.
_SHARE_BEFORE_JOINING, _MONTHS_TO_JOIN, _FEWEST_SINCE_JOINING = 0.05, 3, 20
_BESIDE = 6  # months on each side that show what was due
_EDGE_DUE = 7  # incidents that chance would not miss, in the days beside a lapse's whole months
_FEWEST_SILENT_DAYS = 7  # a shorter silence may be a weekly batch
_PACE_DAYS = 84  # twelve weeks show an area's share of the city
_RECENT_DAYS = 430  # takes in the same season a year before
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class _Lapse:
    area: int
    first: np.datetime64
    stop: np.datetime64  # the day after its last


@dataclass(frozen=True)
class _Monthly:
    """Areas x months, or x quarters or years where the dates are no more exact."""

    periods: Periods
    totals: np.ndarray
    reported: np.ndarray  # whether the area sent anything
    exposure: np.ndarray  # each month's size against a usual one, in the areas that did report

    def lapse(self, area: int, start: int, stop: int) -> _Lapse:
        return _Lapse(area, self.periods.starts[start], self.periods.stops[stop - 1])


@dataclass(frozen=True)
class Lapses:
    """When each area did not report. The arrays have an entry for each lapse."""

    areas: int
    area: np.ndarray
    first: np.ndarray  # its first day
    stop: np.ndarray  # the day after its last
    joined: np.ndarray  # True where it runs from the start of the records, so that the area is newly covered

    @classmethod
    def find(cls, area: np.ndarray, times: np.ndarray, counts: np.ndarray, areas: int, resolution: str) -> "Lapses":
        """From each row's area (-1 for none), time and count (NaN for a blank)."""
        monthly = _by_month(area, times, counts, areas, resolution)
        lapses = _late_joiners(monthly)
        joined_on = {lapse.area: lapse.stop for lapse in lapses}
        lapses += [lapse for lapse in _silent_months(monthly) if lapse.first >= joined_on.get(lapse.area, lapse.first)]
        inside = area >= 0
        if not coarser(resolution, "day") and inside.any():
            rows = _Rows(area[inside], whole_days(times[inside]), np.nan_to_num(counts[inside]))
            lapses = [_to_the_day(lapse, rows) for lapse in lapses]
            lapses += _fresh_silences(rows, lapses)
        lapses.sort(key=lambda lapse: lapse.area)
        first = np.array([lapse.first for lapse in lapses], "datetime64[D]")
        return cls(
            areas=areas,
            area=np.array([lapse.area for lapse in lapses], np.int64),
            first=first,
            stop=np.array([lapse.stop for lapse in lapses], "datetime64[D]"),
            joined=first <= monthly.periods.starts[0],
        )

    def during(self, periods: Periods) -> np.ndarray:
        """Areas x periods: True where any of the period lies in a lapse."""
        unknown = np.zeros((self.areas, len(periods)), bool)
        for area, first, stop in zip(self.area, self.first, self.stop):
            unknown[area] |= (periods.starts < stop) & (periods.stops > first)
        return unknown


def _by_month(area: np.ndarray, times: np.ndarray, counts: np.ndarray, areas: int, resolution: str) -> _Monthly:
    unit = resolution if coarser(resolution, "month") else "month"
    number = period_numbers(times, unit)
    has_rows = np.bincount(number - number.min()) > 0
    periods = Periods(unit, np.flatnonzero(has_rows) + number.min())
    period = (np.cumsum(has_rows) - 1)[number - number.min()]

    inside = area >= 0
    cell = area[inside] * len(periods) + period[inside]
    reported = np.bincount(cell, minlength=areas * len(periods)).reshape(areas, -1) > 0
    totals = np.bincount(cell, counts[inside], areas * len(periods)).reshape(areas, -1)
    reported &= ~_next_to_nothing(totals)
    totals = np.nan_to_num(totals)

    # What is due goes by the areas that did report, so a month that is short everywhere is no lapse.
    usual = totals.sum(axis=1) / np.maximum(reported.sum(axis=1), 1)
    exposure = totals.sum(axis=0) / np.maximum(usual @ reported, 1e-9)
    return _Monthly(periods, totals, reported, np.maximum(exposure, 1e-9))


def _next_to_nothing(totals: np.ndarray) -> np.ndarray:
    """A row of 0 is a report. But some tables write 0 for no data, and a few rows can leak from a silent agency."""
    known = np.nan_to_num(totals)
    level = np.median(known, axis=1, keepdims=True)
    busy = level[:, 0] >= _BUSY
    if not busy.any():
        return np.zeros(totals.shape, bool)
    due = level * np.median(known[busy] / level[busy], axis=0)
    return busy[:, None] & (due >= _BUSY) & (totals <= _LEAKED_SHARE * due)


def _late_joiners(monthly: _Monthly) -> list[_Lapse]:
    """Areas with next to nothing from the start, and then at once their full pace."""
    totals = monthly.totals
    # By the whole city's rows, so that nothing is due in the thin months before the records proper begin.
    exposure = np.maximum(totals.sum(axis=0), 1e-9)
    if len(exposure) < 2:
        return []
    # Column t is for an area that joined with month t + 1.
    before = np.cumsum(totals, axis=1)[:, :-1]
    since = totals.sum(axis=1, keepdims=True) - before
    exposure_before = np.cumsum(exposure)[:-1]
    pace = since / (exposure.sum() - exposure_before)
    due = pace * exposure_before
    is_step = (due >= _INCIDENTS_DUE) & (before <= _SHARE_BEFORE_JOINING * due) & (since >= _FEWEST_SINCE_JOINING)

    lapses = []
    for area in np.flatnonzero(is_step.any(axis=1)).tolist():
        # The last such month that still had under half of the pace.
        quiet = totals[area, :-1] < pace[area] * exposure[:-1] / 2
        candidates = np.flatnonzero(is_step[area] & quiet)
        if not len(candidates):
            continue
        cut = int(candidates[-1])
        opening = slice(cut + 1, cut + 1 + _MONTHS_TO_JOIN)
        is_abrupt = totals[area, opening].sum() >= pace[area, cut] * exposure[opening].sum() / 2
        if is_abrupt and not _is_closed_season(monthly, area, 0, cut + 1):
            lapses.append(monthly.lapse(area, 0, cut + 1))
    return lapses


def _silent_months(monthly: _Monthly) -> list[_Lapse]:
    """Runs of months with no report, where the area reported in every month beside them and many were due."""
    reported, months = monthly.reported, len(monthly.periods)
    edges = np.diff(reported.astype(np.int8), axis=1, prepend=1, append=1)
    area, start = np.nonzero(edges < 0)
    stop = np.nonzero(edges > 0)[1]

    # Sparse data have tens of thousands of silences, so all are sifted at once before any is looked at closely.
    low, high = np.maximum(start - _BESIDE, 0), np.minimum(stop + _BESIDE, months)
    months_beside = (start - low) + (high - stop)
    reports_so_far = np.cumsum(np.pad(reported, ((0, 0), (1, 0))), axis=1)
    steady = (months_beside >= 2) & (reports_so_far[area, high] - reports_so_far[area, low] == months_beside)
    pace = monthly.totals / monthly.exposure
    exposure_so_far = np.append(0, np.cumsum(monthly.exposure))
    silent_exposure = exposure_so_far[stop] - exposure_so_far[start]
    possible = steady & (pace.max(axis=1)[area] * silent_exposure >= _INCIDENTS_DUE)
    possible &= monthly.totals.sum(axis=1)[area] >= _INCIDENTS_DUE

    lapses = []
    for run in np.flatnonzero(possible).tolist():
        beside = np.r_[low[run] : start[run], stop[run] : high[run]]
        due = np.median(pace[area[run], beside]) * silent_exposure[run]
        if due >= _INCIDENTS_DUE and not _is_closed_season(monthly, area[run], start[run], stop[run]):
            lapses.append(monthly.lapse(int(area[run]), start[run], stop[run]))
    return lapses


def _is_closed_season(monthly: _Monthly, area: int, start: int, stop: int) -> bool:
    """Whether the month in which a silence begins is empty in every other year too."""
    cycle = round(PER_YEAR[monthly.periods.unit])
    same_month = np.arange(start % cycle, len(monthly.periods), cycle)
    other_years = same_month[(same_month < start) | (same_month >= stop)]
    return cycle > 1 and len(other_years) > 0 and not monthly.reported[area, other_years].any()


@dataclass(frozen=True)
class _Rows:
    area: np.ndarray
    days: np.ndarray
    counts: np.ndarray


def _to_the_day(lapse: _Lapse, rows: _Rows) -> _Lapse:
    """Stretched from whole months to the area's last row before it and its first after, unless chance explains that."""
    own = rows.area == lapse.area
    days = rows.days[own]
    pace = rows.counts[own].sum() / ((days.max() - days.min()) / _DAY + 1)
    before, after = days[days < lapse.first], days[days >= lapse.stop]
    first, stop = lapse.first, lapse.stop
    if len(before) and pace * ((first - before.max()) / _DAY - 1) >= _EDGE_DUE:
        first = before.max() + _DAY
    if len(after) and pace * ((after.min() - stop) / _DAY) >= _EDGE_DUE:
        stop = after.min()
    return _Lapse(lapse.area, first, stop)


def _fresh_silences(rows: _Rows, known: list[_Lapse]) -> list[_Lapse]:
    """Areas that fell silent too lately to have emptied a month."""
    last_day = rows.days.max()
    age = (last_day - rows.days).astype(np.int64)
    recent = age < _RECENT_DAYS
    area, age, counts = rows.area[recent], age[recent], rows.counts[recent]
    city_so_far = np.append(0, np.cumsum(np.bincount(age, counts, _RECENT_DAYS + _PACE_DAYS)))

    silent_days = np.full(area.max() + 1, _RECENT_DAYS)
    np.minimum.at(silent_days, area, age)
    before_silence = np.bincount(area, counts * (age < silent_days[area] + _PACE_DAYS))
    city_before_silence = city_so_far[silent_days + _PACE_DAYS] - city_so_far[silent_days]
    due = before_silence / np.maximum(city_before_silence, 1e-9) * city_so_far[silent_days]
    suspect = (silent_days >= _FEWEST_SILENT_DAYS) & (due >= _INCIDENTS_DUE)
    suspect &= np.bincount(area, counts) >= _INCIDENTS_DUE

    lapses = []
    for index in np.flatnonzero(suspect).tolist():
        last_row = last_day - silent_days[index] * _DAY
        is_known = any(lapse.area == index and lapse.stop > last_row for lapse in known)
        # An area that reports in batches, or closes each year, has paused as long before.
        longest_pause = np.diff(np.unique(age[area == index])).max(initial=0)
        if not is_known and silent_days[index] > 2 * longest_pause > 0:
            lapses.append(_Lapse(index, last_row + _DAY, last_day + _DAY))
    return lapses
