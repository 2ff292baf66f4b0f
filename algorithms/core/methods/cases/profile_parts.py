"""The pieces of a place's profile."""

from dataclasses import dataclass

import numpy as np

from ...stats.significance import LEVEL, ratio
from ...time.periods import Periods

# By judgement: a place that held a twentieth of its later share, where that share would give 20, was hardly recorded.
_SILENT_SHARE, _MISSED = 0.05, 20
_LASTING = 6  # later stretches with incidents; fewer are a spell


@dataclass(frozen=True)
class Counts:
    """Incidents in the recent span, and in as many days of the past. The arrays have an entry for each category."""

    recent: np.ndarray
    past: np.ndarray  # in the whole of the past span
    scale: float  # the recent days over the past ones; NaN with no past

    @property
    def total(self) -> int:
        """The recent incidents of all categories."""
        return int(self.recent.sum())

    @property
    def usual(self) -> float:
        """Those of all categories in as many days of the past."""
        return float(self.past.sum() * self.scale)

    @property
    def change(self) -> float:
        """Of the total against the usual, where 0.25 is a quarter more."""
        return float(ratio(self.total, self.usual) - 1)

    @property
    def each_usual(self) -> np.ndarray:
        """Each category's incidents in as many days of the past."""
        return self.past * self.scale

    @property
    def each_change(self) -> np.ndarray:
        """Each category's change."""
        return ratio(self.recent, self.each_usual) - 1

    def summed(self) -> "Counts":
        """As one category."""
        return Counts(self.recent.sum(keepdims=True), self.past.sum(keepdims=True), self.scale)


@dataclass(frozen=True)
class Shift:
    """Changes in a place's share of the city. Each p allows for all that a profile tests."""

    p: np.ndarray
    rising: np.ndarray

    @property
    def direction(self) -> np.ndarray:
        """1 for a clear rise, -1 for a clear fall, and otherwise 0."""
        return np.where(self.p <= LEVEL, np.where(self.rising, 1, -1), 0)


@dataclass(frozen=True)
class Stretches:
    """A place's incidents in equal steps of time, oldest first."""

    first: Periods  # each one's first period
    counts: np.ndarray
    rest: np.ndarray  # those of the rest of the city

    @property
    def at_steady_share(self) -> np.ndarray:
        """What each would hold if the place had only followed the city."""
        return self.exposure * ratio(self.counts.sum(), self.exposure.sum())

    @property
    def silent_start(self) -> int:
        """How many stretches at the start are so empty that the records may not have covered the place. Mostly 0."""
        so_far = np.cumsum(self.counts)[:-1]
        exposure_so_far = np.cumsum(self.exposure)[:-1]
        later_share = (self.counts.sum() - so_far) / (self.exposure.sum() - exposure_so_far)
        expected = later_share * exposure_so_far
        busy_later = np.count_nonzero(self.counts) - np.cumsum(self.counts > 0)[:-1]
        lasts = busy_later >= _LASTING
        silent = np.flatnonzero(lasts & (expected >= _MISSED) & (so_far <= _SILENT_SHARE * expected))
        return int(silent[-1]) + 1 if len(silent) else 0

    @property
    def exposure(self) -> np.ndarray:
        """The half keeps an empty stretch possible, and makes all stretches equal where the place is the city."""
        return self.rest + 0.5


@dataclass(frozen=True)
class Rank:
    """A place among the squares of as much ground that had any incident, and itself."""

    position: int  # 1 is the busiest; squares with as many incidents do not push it down
    among: int
    quieter_share: float  # of the squares, those with fewer


@dataclass(frozen=True)
class RepeatLocation:
    """A point with two or more separate incidents."""

    rows: np.ndarray  # one for each incident
    doubtful: bool  # whether it looks like a geocoder's default


@dataclass(frozen=True, kw_only=True)
class OffenceRows:
    """A place's table by offence. A last row may hold all the offences that are not named."""

    names: list[str]
    named: int  # how many rows are single offences
    here: Counts
    around: Counts
    city: Counts
    shifts: Shift
