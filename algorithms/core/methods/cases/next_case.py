"""Where and when the next case of a series would fall, if there is one and it is like those before."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import cKDTree

from ...records.privacy import Whereabouts, lie_apart
from ...space.places import distinct_points

_DAY = np.timedelta64(86_400, "s")
_LEAST_SPREAD = 50.0  # metres: about half a block, which is as well as an address is placed
_POINTS_SAMPLED = 500
# Cases that may belong are looked for over the series' own length, and at least this. Chosen by eye.
_LEAST_REACH_DAYS = 14.0


@dataclass(frozen=True, kw_only=True)
class Scatter:
    """The predictive distribution of the next place, where places are normal round an unknown centre.

    With n cases and variance s^2 = sum of squared distances from their mean / (2 (n - 1)), it is a bivariate t with
    2 (n - 1) degrees of freedom and squared scale s^2 (1 + 1 / n). So it is wide when cases are few.
    """

    centre: np.ndarray
    scale: float
    dof: int

    @classmethod
    def of(cls, xy: np.ndarray, least_spread: float = _LEAST_SPREAD) -> Scatter:
        """From two or more places."""
        size, centre = len(xy), xy.mean(axis=0)
        dof = 2 * (size - 1)
        spread = max(float(np.sqrt(((xy - centre) ** 2).sum() / dof)), least_spread)
        if not lie_apart(Whereabouts(xy)):  # the middle of the zone would mark a house
            centre = np.round(centre / _LEAST_SPREAD) * _LEAST_SPREAD
        return cls(centre=centre, scale=spread * np.sqrt(1 + 1 / size), dof=dof)

    def radius(self, chance: float) -> float:
        """Of the circle that has this chance of holding the next case."""
        return float(self.scale * np.sqrt(self.dof * ((1 - chance) ** (-2 / self.dof) - 1)))

    def zone(self, chance: float) -> shapely.Polygon:
        """That circle."""
        return shapely.Point(self.centre).buffer(self.radius(chance), 32)

    def distances(self, xy: np.ndarray) -> np.ndarray:
        """From the centre."""
        return np.hypot(*(xy - self.centre).T)

    def log_density(self, xy: np.ndarray) -> np.ndarray:
        """Per square metre."""
        squared = (self.distances(xy) / self.scale) ** 2
        return -np.log(2 * np.pi * self.scale**2) - (self.dof / 2 + 1) * np.log1p(squared / self.dof)


def least_spread(cases: np.ndarray, others: np.ndarray) -> float:
    """Where points stand for blocks or areas, cases on one point may lie as far apart as half the way to the next."""
    points, point = distinct_points(np.vstack([cases, others[:: 1 + len(others) // (100 * _POINTS_SAMPLED)]]))
    is_snapped = 1 < len(points) < len(point) / 3
    if not is_snapped:
        return _LEAST_SPREAD
    to_next, _ = cKDTree(points).query(cases[:_POINTS_SAMPLED], [2])
    return max(_LEAST_SPREAD, float(np.median(to_next)) / 2)


@dataclass(frozen=True, kw_only=True)
class Tempo:
    """The predictive distribution of the next gap, where cases come at random at an unknown steady rate.

    After m gaps that add up to T days, the chance that the next is longer than t days is (1 + t / T) ^ -m.
    """

    first: np.datetime64
    last: np.datetime64
    gaps: np.ndarray  # in days

    @classmethod
    def of(cls, times: np.ndarray) -> Tempo:
        """From two or more times."""
        times = np.sort(times)
        return cls(first=times[0], last=times[-1], gaps=np.diff(times) / _DAY)

    @property
    def days(self) -> float:
        """From the first case to the last."""
        return float(self.gaps.sum())

    def wait(self, chance: float) -> float:
        """The days after the last case within which the next has this chance of coming."""
        return float(self.days * ((1 - chance) ** (-1 / len(self.gaps)) - 1))

    def last_day(self, chance: float) -> np.datetime64:
        """The day whose end is nearest to the end of that wait."""
        half_a_day_less = np.timedelta64(round(max(self.wait(chance) - 0.5, 0) * 86_400), "s")
        return (self.last + half_a_day_less).astype("datetime64[D]")

    def days_outside(self, times: np.ndarray) -> np.ndarray:
        """How long before the first case (negative) or after the last each time lies; 0 between them."""
        return (times - np.clip(times, self.first, self.last)) / _DAY

    @property
    def reach(self) -> float:
        """The days over which belonging grows less likely, before the first case and after the last."""
        return max(self.days, _LEAST_REACH_DAYS)

    def log_closeness(self, times: np.ndarray) -> np.ndarray:
        """0 while the series ran. Beyond it, the chance that a series of unknown length reaches so far fades."""
        return -2 * np.log1p(np.abs(self.days_outside(times)) / self.reach)
