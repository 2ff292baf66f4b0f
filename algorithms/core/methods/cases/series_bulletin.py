"""A series of cases: what they share, where and when a next one would be, and which other incidents may belong."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import cKDTree

from ...errors import UserError
from ...records.incidents import Incidents
from ...records.values import Labels
from ...time.hours import DAY, Background
from ...time.periods import coarser
from ..hotspots.time_windows import TimeWindows
from .likeness import Hours, Trait, by_weekday_and_hour
from .next_case import Scatter, Tempo, least_spread

FEWEST_CASES = 3
FEW_CASES = 6  # with fewer, the 80% zone has about half as much ground again as a long series gives it, or more
CHANCES = (0.5, 0.8)
# Other incidents are looked for in the zone with this chance, or within so many metres if that is more, and up to so
# many times `Tempo.reach` before and after the series. Chosen by eye.
_SEARCHED_CHANCE, _SEARCHED_METRES, _SEARCHED_REACHES = 0.99, 1000.0, 4
_MOST_SIMILAR, _MOST_SCORED = 50, 5000
# The others' density at a place is taken from so many neighbours, and over a block at least. Chosen by eye.
_NEIGHBOURS, _LEAST_METRES = 20, 100.0
_ALIKE = np.log(1.5)  # a ratio above this is given as a reason


@dataclass(frozen=True, kw_only=True)
class Details:
    """What is known of some incidents besides their place, time and category."""

    ends: np.ndarray | None = None  # the latest that each could have happened; NaT where its time is exact
    traits: Mapping[str, Labels] = field(default_factory=dict)  # by field, such as the premises


@dataclass(frozen=True, kw_only=True)
class Similar:
    """Another incident that may belong to the series."""

    row: int  # its position among the others
    score: float  # the logarithm of its odds of belonging, up to a constant
    metres: float  # from the middle of the series
    days_outside: float  # before the first case (negative) or after the last; 0 between them
    like_hours: bool
    like_traits: list[str]  # the fields in which it has a value that the series favours


@dataclass(frozen=True, kw_only=True)
class Bulletin:
    """What a series of cases shows."""

    events: int  # the cases, with those at one place and minute counted once
    scatter: Scatter
    tempo: Tempo
    has_tempo: bool  # whether the dates are exact enough, and far enough apart, to give a span of days
    weekdays: np.ndarray | None  # the cases on each, from Monday
    hours: Hours | None
    has_windows: bool  # whether some case is known only to a window of time
    traits: list[Trait]
    compared: int  # the other incidents of the same kinds
    similar: list[Similar]  # the likeliest first


def series_bulletin(
    cases: Incidents,
    others: Incidents,
    *,
    case_details: Details | None = None,
    other_details: Details | None = None,
    resolution: str = "day",
) -> Bulletin:
    """Describe a series, foresee its next case, and rank the other incidents that may belong to it.

    The next place and the next gap have the predictive distributions of `Scatter` and `Tempo`. Another incident's
    score is the sum, over its place, hour and traits, of

        log(predictive density for the series / density among the other incidents),

    less a term for the days by which it lies outside the series.

    Parameters
    ----------
    cases : Incidents
        Three or more.
    others : Incidents
        The incidents of the same kinds, over about a year, without the cases.
    case_details, other_details : Details, optional
        The ends of their time windows, and their traits. Both must have the same fields.
    resolution : str
        "week", "month" or longer if the dates are known only so roughly.

    Returns
    -------
    Bulletin
        `scatter.zone(0.8)` and `tempo.last_day(0.8)` each have an 80% chance of holding a next case.
    """
    case_details = case_details or Details()
    other_details = other_details or Details()
    events = _separate_events(cases)
    if len(events) < FEWEST_CASES:
        raise UserError(
            f"A series needs at least {FEWEST_CASES} cases at different places or times, and there "
            f"{'is 1' if len(events) == 1 else f'are {len(events)}'}. Select more of them."
        )
    midnight_is_unknown = others.has_hours and len(others) > 0 and Background.of(others.times).trust[0] < 0.5
    own_windows = _windows(cases, case_details.ends, midnight_is_unknown).take(events)
    other_windows = _windows(others, other_details.ends, midnight_is_unknown)
    is_daily = not coarser(resolution, "day")

    scatter = Scatter.of(cases.xy[events], least_spread(cases.xy, others.xy))
    tempo = Tempo.of(_middles(own_windows))
    hours = Hours.of(own_windows, other_windows) if cases.has_hours else None
    nearby = scatter.distances(others.xy) <= scatter.radius(CHANCES[-1])
    traits = [
        Trait.of(name, values, other_details.traits[name], nearby) for name, values in case_details.traits.items()
    ]
    return Bulletin(
        events=len(events),
        scatter=scatter,
        tempo=tempo,
        has_tempo=is_daily and tempo.days >= 1,
        weekdays=by_weekday_and_hour(own_windows).sum(axis=(0, 2)) if is_daily else None,
        hours=hours,
        has_windows=case_details.ends is not None and bool((case_details.ends > cases.times).any()),
        traits=traits,
        compared=len(others),
        similar=_similar(others.xy, other_windows, scatter=scatter, tempo=tempo, hours=hours, traits=traits),
    )


def searched_radius(scatter: Scatter) -> float:
    """How far from the middle of the series other incidents are looked for."""
    return max(scatter.radius(_SEARCHED_CHANCE), _SEARCHED_METRES)


def _separate_events(cases: Incidents) -> np.ndarray:
    """Rows at one place and time are one crime's victims or offences. Bare dates cannot show that."""
    if not cases.has_hours:
        return np.arange(len(cases))
    moments = np.column_stack([np.round(cases.xy), cases.times.astype("datetime64[m]").astype(np.int64)])
    return np.sort(np.unique(moments, axis=0, return_index=True)[1])


def _windows(incidents: Incidents, ends: np.ndarray | None, midnight_is_unknown: bool) -> TimeWindows:
    """An incident with no time of day may have happened at any hour of its day."""
    windows = TimeWindows.between(incidents.times, ends)
    if not incidents.has_hours:
        first_day = windows.start // DAY
        last_day = (windows.start + np.maximum(windows.length - 1, 0)) // DAY
        return TimeWindows(first_day * DAY, (last_day - first_day + 1) * DAY, windows.weight)
    untimed = midnight_is_unknown & (windows.start % DAY == 0) & (windows.length == 0)
    return TimeWindows(windows.start, np.where(untimed, DAY, windows.length), windows.weight)


def _middles(windows: TimeWindows) -> np.ndarray:
    return (windows.start + windows.length // 2).astype("datetime64[s]")


def _similar(
    xy: np.ndarray, windows: TimeWindows, *, scatter: Scatter, tempo: Tempo, hours: Hours | None, traits: list[Trait]
) -> list[Similar]:
    times, metres = _middles(windows), scatter.distances(xy)
    days_outside = tempo.days_outside(times)
    in_reach = np.abs(days_outside) <= _SEARCHED_REACHES * tempo.reach
    rows = np.flatnonzero(in_reach & (metres <= searched_radius(scatter)))
    if not len(rows):
        return []
    scores = scatter.log_density(xy[rows]) + tempo.log_closeness(times[rows])
    for trait in traits:
        scores += trait.log_ratios[rows]

    # The last two terms are the costly ones, so a very long list is cut first.
    hopeful = _best_first(scores, xy[rows], times[rows])[:_MOST_SCORED]
    rows, scores = rows[hopeful], scores[hopeful]
    hour_ratios = hours.log_ratio(windows.take(rows)) if hours else np.zeros(len(rows))
    scores = scores + hour_ratios - _log_density_of_others(xy, xy[rows])
    return [
        Similar(
            row=int(rows[at]),
            score=float(scores[at]),
            metres=float(metres[rows[at]]),
            days_outside=float(days_outside[rows[at]]),
            like_hours=bool(hour_ratios[at] > _ALIKE),
            like_traits=[trait.field for trait in traits if trait.log_ratios[rows[at]] > _ALIKE],
        )
        for at in _best_first(scores, xy[rows], times[rows])[:_MOST_SIMILAR].tolist()
    ]


def _best_first(scores: np.ndarray, xy: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Ties go by time and place, so that the order of the rows cannot matter."""
    return np.lexsort((xy[:, 1], xy[:, 0], times, -scores.round(9)))


def _log_density_of_others(others: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Up to a constant: by the ground that it takes to hold the nearest so many."""
    distance, _ = cKDTree(others, balanced_tree=False).query(at, [min(_NEIGHBOURS, len(others))])
    return -2 * np.log(np.maximum(distance[:, 0], _LEAST_METRES))
