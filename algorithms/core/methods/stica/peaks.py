"""Each zone's abnormal periods, the incidents behind them, and their profile inside the period."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ...stats.significance import LEVEL
from ...time.periods import MONTHS, PER_YEAR, WEEKDAYS, coarser, first_days, period_numbers
from .resampling import excess
from .study import Study, Timeline
from .zones import Zoning

Verdict = Literal["own", "shared", "chance", "untested"]
_CLEAREST_FIRST = get_args(Verdict)


@dataclass(frozen=True)
class Peak:
    zone: int
    step: int
    high: bool  # or abnormally low
    incidents: int  # in the zone, in that step
    usual: float  # the zone's median for a step
    p: float
    verdict: Verdict  # the zone's own, shared with the whole area, or within what chance gives


@dataclass(frozen=True)
class Profile:
    parts: list[str]
    incidents: np.ndarray
    usual: np.ndarray  # the mean of the other steps, for as many periods


def abnormal(centres: np.ndarray) -> np.ndarray:
    """1 above a box plot's upper fence, -1 below its lower one, else 0. The fences are 1.5 boxes beyond the box."""
    first, third = np.quantile(centres, [0.25, 0.75], axis=1, keepdims=True)
    whisker = 1.5 * (third - first) + 1e-6 * centres.max()
    return (centres > third + whisker).astype(int) - (centres < first - whisker)


def find_peaks(zoning: Zoning, timeline: Timeline, p: np.ndarray, uplift: np.ndarray | float = 1) -> list[Peak]:
    """The abnormal steps, the clearest first. `p` is from `chance_of_excess`."""
    directions, own = abnormal(zoning.centres), excess(zoning.incidents)
    usual = np.median(zoning.incidents / timeline.repeats, axis=1, keepdims=True) * timeline.repeats
    everywhere = _unusual_totals(zoning.incidents.sum(axis=0) * uplift, timeline.repeats)
    peaks = []
    for zone, step in np.argwhere(directions).tolist():
        direction, incidents = directions[zone, step], zoning.incidents[zone, step]
        chance = p[zone, step] if own[zone, step] * direction > 0 or np.isnan(p[zone, step]) else 1.0
        verdict: Verdict = "untested" if np.isnan(chance) else "own" if chance <= LEVEL else "chance"
        # The zone must itself be two standard deviations out to share in the whole area's rise or fall.
        marked = direction * 2 * (np.sqrt(incidents) - np.sqrt(usual[zone, step])) > 2
        if verdict != "own" and everywhere[step] == direction and marked:
            verdict = "shared"
        peaks.append(Peak(zone, step, bool(direction > 0), int(incidents), usual[zone, step], chance, verdict))
    return sorted(peaks, key=lambda peak: (_CLEAREST_FIRST.index(peak.verdict), -abs(own[peak.zone, peak.step])))


def _unusual_totals(totals: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """1 or -1 where the whole area's count departs from its median by more than chance allows over so many steps."""
    from scipy.special import ndtri

    # Twice a Poisson count's root has a variance of 1, and the median adds pi / 2n to that.
    z = 2 * (np.sqrt(totals) - np.sqrt(np.median(totals / repeats) * repeats)) / np.sqrt(1 + np.pi / 2 / len(totals))
    return np.sign(z) * (np.abs(z) > ndtri(1 - LEVEL / 2 / len(totals)))


def profile(study: Study, zoning: Zoning, peak: Peak, resolution: str) -> Profile | None:
    """When in the period the zone's incidents fell (the paper's Figures 9 and 12). None if the dates cannot tell."""
    unit, repeats = study.timeline.periods.unit, study.timeline.repeats
    if coarser(resolution, {"day": "hour", "week": "day", "month": "day"}.get(unit, "month")):
        return None
    rows = np.flatnonzero(np.append(zoning.labels, -1)[study.cell_of_row] == peak.zone)
    times, counts, inside = study.times[rows], study.counts[rows], study.step[rows] == peak.step
    starts = first_days(period_numbers(times, unit), unit)
    hours = (times - starts).astype("timedelta64[h]").astype(np.int64)
    months = period_numbers(times, "month") - period_numbers(starts, "month")
    names, parts = {
        "day": ([f"{hour}-{hour + 4} h" for hour in range(0, 24, 4)], hours // 4),
        "week": ([day[:3] for day in WEEKDAYS], hours // 24),
        "month": (["Days 1-10", "11-20", "21 on"], np.minimum(hours // 240, 2)),
        "quarter": (["Month 1", "Month 2", "Month 3"], months),
        "year": ([month[:3] for month in MONTHS], months),
    }[unit]
    own, others = (np.bincount(parts[which], counts[which], len(names)) for which in (inside, ~inside))
    return Profile(names, own, others * repeats[peak.step] / (repeats.sum() - repeats[peak.step]))


def yearly_change(incidents: np.ndarray, timeline: Timeline) -> tuple[float, bool]:
    """The change from the first year's steps to the last's, and whether it is over a quarter and far beyond chance."""
    year = round(PER_YEAR[timeline.periods.unit])
    if timeline.pooled or len(incidents) < 2 * year or not incidents[:year].any():
        return np.nan, False
    # Across a gap, a year's worth of steps may cover other seasons.
    numbers = timeline.periods.numbers
    if max(np.ptp(numbers[:year]), np.ptp(numbers[-year:])) >= year:
        return np.nan, False
    first, last = incidents[:year].sum(), incidents[-year:].sum()
    return last / first - 1, abs(last / first - 1) > 0.25 and abs(last - first) > 5 * np.sqrt(first + last)


def busiest_season(incidents: np.ndarray, timeline: Timeline) -> int | None:
    """Over several years, a step at the time of year with most incidents a day, if that is far beyond chance."""
    seasons, firsts, season = np.unique(timeline.firsts.seasons, return_index=True, return_inverse=True)
    if timeline.pooled or 2 * len(seasons) > len(incidents):
        return None
    totals, days = np.bincount(season, incidents), np.bincount(season, timeline.periods.days)
    best = (totals / days).argmax()
    expected = totals.sum() * days[best] / days.sum()
    return int(firsts[best]) if totals[best] > max(1.1 * expected, expected + 4 * np.sqrt(expected)) else None
