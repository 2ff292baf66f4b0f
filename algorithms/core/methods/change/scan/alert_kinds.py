"""What kind of cluster an alert is. Only a spree is likely to go on in a way that a patrol can meet."""

from typing import Literal

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import pdtrc

from .day_scan import ALL, YEAR, DayScan, Signal
from .screening import SAME_METRES
from .sprees import FEWEST

AlertKind = Literal["spree", "one day", "one address", "police activity", "seasonal"]
# All were chosen by eye, on the alerts of Atlanta and Chicago.
MOSTLY = 0.6  # of an alert's cases
_LIKE_THIS_YEAR = 0.4  # of this year's excess that last year's must reach
_SEASONAL_CHANCE = 0.002  # low, as a false "seasonal" would keep patrols from a spree
_FEWEST_SPOTS = 30  # with fewer in all the data, the points stand for areas and not for addresses
DATE_DRIFT = {"day": 7, "week": 1, "month": 0}  # periods by which a yearly event may move


def kind_of(scan: DayScan, signal: Signal, police_led: np.ndarray, expected: float) -> AlertKind:
    """The first kind that fits. `police_led` has a flag for each category, and `expected` is the alert's."""
    cases = scan.incidents.take(signal.cases)
    most = MOSTLY * cases.counts.sum()
    if cases.counts[police_led[cases.category_codes]].sum() >= most:
        return "police activity"
    if _came_last_year(scan, signal, expected):
        return "seasonal"
    if scan.unit == "day" and most_in_a_day(cases.times, cases.counts) >= most:
        return "one day"
    if scan.record.spot.max() + 1 >= _FEWEST_SPOTS and most_at_a_spot(cases.xy, cases.counts) >= most:
        return "one address"
    return "spree"


def most_in_a_day(times: np.ndarray, counts: np.ndarray) -> int:
    """In any 24 hours, so that a night is not cut at midnight. The times are in order."""
    so_far = np.append(0, np.cumsum(counts))
    day_later = np.searchsorted(times, times + np.timedelta64(1, "D"))
    return int((so_far[day_later] - so_far[:-1]).max())


def most_at_a_spot(xy: np.ndarray, counts: np.ndarray) -> int:
    """The most incidents that lie within a few metres of one of them."""
    each_incident = cKDTree(np.repeat(xy, counts.astype(np.int64), axis=0))
    return int(each_incident.query_ball_point(xy, SAME_METRES, return_length=True).max())


def _came_last_year(scan: DayScan, signal: Signal, expected: float) -> bool:
    """Whether the circle had a like burst of the same category a year before, give or take a week."""
    incidents, drift = scan.incidents, DATE_DRIFT[scan.unit]
    youngest, oldest = scan.age[signal.cases].min(), scan.age[signal.cases].max()
    age_last_year = scan.age - YEAR[scan.unit]
    rows = np.flatnonzero((age_last_year >= youngest - drift) & (age_last_year <= oldest + drift))
    rows = rows[signal.spree.holds(incidents.xy[rows])]
    if signal.category != ALL:
        rows = rows[incidents.category_codes[rows] == signal.category]
    if incidents.stated_counts is None:  # several rows for one crime are no burst
        moments = np.column_stack([incidents.xy[rows], incidents.times[rows].astype(np.int64)])
        rows = rows[np.unique(moments, axis=0, return_index=True)[1]]
    ages = age_last_year[rows]
    last_year = max(
        scan.total(rows[(ages >= youngest + shift) & (ages <= oldest + shift)]) for shift in range(-drift, drift + 1)
    )
    like_this_year = last_year - expected >= _LIKE_THIS_YEAR * (scan.total(signal.cases) - expected)
    return bool(last_year >= FEWEST and like_this_year and pdtrc(last_year - 1, expected) <= _SEASONAL_CHANCE)
