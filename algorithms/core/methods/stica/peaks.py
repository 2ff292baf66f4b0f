"""Each zone's abnormal periods, the incidents behind them, and their profile inside the period."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ...stats.significance import LEVEL
from ...time.hours import hours_from
from ...time.periods import MONTHS, PER_YEAR, WEEKDAYS, coarser, first_days, period_numbers
from .resampling import excess
from .study import Study
from .timeline import Timeline
from .zones import Zoning

Verdict = Literal["own", "shared", "chance", "untested"]
_CLEAREST_FIRST = get_args(Verdict)
_FENCE = 1.5  # boxes beyond the box, as in Tukey's box plot
# A change or a season is put in words only if it is both large and far beyond chance. All four are by judgement.
_MARKED_CHANGE = 0.25
_CHANGE_DEVIATIONS = 5
_MARKED_SEASON = 1.1
_SEASON_DEVIATIONS = 4


@dataclass(frozen=True, kw_only=True)
class Peak:
    """One abnormal step of one zone."""

    zone: int
    step: int
    high: bool  # or abnormally low
    incidents: int  # in the zone, in that step
    usual: float  # the zone's median for a step
    p: float
    verdict: Verdict  # the zone's own, shared with the whole area, or within what chance gives


@dataclass(frozen=True)
class Profile:
    """A zone's incidents in each part of a peak's period."""

    parts: list[str]
    incidents: np.ndarray
    usual: np.ndarray  # the mean of the other steps, for as many periods


@dataclass(frozen=True)
class YearlyChange:
    """From the first year's steps to the last's."""

    share: float = np.nan
    marked: bool = False  # over a quarter, and far beyond chance


def abnormal(centres: np.ndarray) -> np.ndarray:
    """1 above a box plot's upper fence, -1 below its lower one, else 0. The fences are 1.5 boxes beyond the box."""
    first, third = np.quantile(centres, [0.25, 0.75], axis=1, keepdims=True)
    whisker = _FENCE * (third - first) + 1e-6 * centres.max()
    return (centres > third + whisker).astype(int) - (centres < first - whisker)


def find_peaks(zoning: Zoning, timeline: Timeline, p: np.ndarray, uplift: np.ndarray | float = 1) -> list[Peak]:
    """The abnormal steps, the clearest first. `p` is from `chance_of_excess`."""
    directions = abnormal(zoning.centres)
    own_excess = excess(zoning.incidents)
    usual = np.median(zoning.incidents / timeline.repeats, axis=1, keepdims=True) * timeline.repeats
    deviations = 2 * (np.sqrt(zoning.incidents) - np.sqrt(usual))  # twice a Poisson count's root has a variance of 1
    city_directions = _unusual_totals(zoning.incidents.sum(axis=0) * uplift, timeline.repeats)
    peaks = []
    for zone, step in np.argwhere(directions).tolist():
        direction = directions[zone, step]
        counts_agree = own_excess[zone, step] * direction > 0
        chance = p[zone, step] if counts_agree or np.isnan(p[zone, step]) else 1.0
        verdict: Verdict
        if chance <= LEVEL:
            verdict = "own"
        elif city_directions[step] == direction and direction * deviations[zone, step] > 2:
            verdict = "shared"
        else:
            verdict = "untested" if np.isnan(chance) else "chance"
        peak = Peak(
            zone=zone,
            step=step,
            high=bool(direction > 0),
            incidents=int(zoning.incidents[zone, step]),
            usual=usual[zone, step],
            p=chance,
            verdict=verdict,
        )
        peaks.append(peak)
    return sorted(peaks, key=lambda peak: (_CLEAREST_FIRST.index(peak.verdict), -abs(own_excess[peak.zone, peak.step])))


def _unusual_totals(totals: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """1 or -1 where the whole area's count departs from its median by more than chance allows over so many steps."""
    from scipy.special import ndtri

    usual = np.median(totals / repeats) * repeats
    # Twice a Poisson count's root has a variance of 1, and the median adds pi / 2n to that.
    z = 2 * (np.sqrt(totals) - np.sqrt(usual)) / np.sqrt(1 + np.pi / 2 / len(totals))
    bonferroni_limit = ndtri(1 - LEVEL / 2 / len(totals))
    return np.sign(z) * (np.abs(z) > bonferroni_limit)


def profile(study: Study, zoning: Zoning, peak: Peak, resolution: str) -> Profile | None:
    """When in the period the zone's incidents fell (the paper's Figures 9 and 12). None if the dates cannot tell."""
    unit, repeats = study.timeline.periods.unit, study.timeline.repeats
    if coarser(resolution, {"day": "hour", "week": "day", "month": "day"}.get(unit, "month")):
        return None
    rows = np.flatnonzero(study.zone_of_row(zoning.labels) == peak.zone)
    times = study.times[rows]
    starts = first_days(period_numbers(times, unit), unit)
    hours = (times - starts).astype("timedelta64[h]").astype(np.int64)
    months = period_numbers(times, "month") - period_numbers(starts, "month")
    names, part_of_row = {
        "day": ([hours_from(hour) for hour in range(0, 24, 4)], hours // 4),
        "week": ([day[:3] for day in WEEKDAYS], hours // 24),
        "month": (["Days 1-10", "11-20", "21 on"], np.minimum(hours // 240, 2)),
        "quarter": (["Month 1", "Month 2", "Month 3"], months),
        "year": ([month[:3] for month in MONTHS], months),
    }[unit]
    in_peak = study.step[rows] == peak.step
    then = np.bincount(part_of_row, study.counts[rows] * in_peak, len(names))
    otherwise = np.bincount(part_of_row, study.counts[rows] * ~in_peak, len(names))
    return Profile(names, then, otherwise * repeats[peak.step] / (repeats.sum() - repeats[peak.step]))


def yearly_change(incidents: np.ndarray, timeline: Timeline) -> YearlyChange:
    """Of a zone's incidents by step. It is unknown unless both years are whole."""
    year = round(PER_YEAR[timeline.periods.unit])
    if timeline.pooled or len(incidents) < 2 * year or not incidents[:year].any():
        return YearlyChange()
    # Across a gap, a year's worth of steps may cover other seasons.
    numbers = timeline.periods.numbers
    if max(np.ptp(numbers[:year]), np.ptp(numbers[-year:])) >= year:
        return YearlyChange()
    first = incidents[:year].sum()
    last = incidents[-year:].sum()
    change = last / first - 1
    beyond_chance = abs(last - first) > _CHANGE_DEVIATIONS * np.sqrt(first + last)
    return YearlyChange(change, bool(abs(change) > _MARKED_CHANGE and beyond_chance))


def busiest_season(incidents: np.ndarray, timeline: Timeline) -> int | None:
    """Over several years, a step at the time of year with most incidents a day, if that is far beyond chance."""
    seasons, first_step, season = np.unique(timeline.firsts.seasons, return_index=True, return_inverse=True)
    if timeline.pooled or 2 * len(seasons) > len(incidents):
        return None
    totals = np.bincount(season, incidents)
    days = np.bincount(season, timeline.periods.days)
    busiest = (totals / days).argmax()
    expected = totals.sum() * days[busiest] / days.sum()
    least = max(_MARKED_SEASON * expected, expected + _SEASON_DEVIATIONS * np.sqrt(expected))
    return int(first_step[busiest]) if totals[busiest] > least else None
