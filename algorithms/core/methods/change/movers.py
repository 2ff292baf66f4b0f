"""The series of a comparison that moved most, for a report to name."""

from dataclasses import dataclass

import numpy as np

from ...space.ranked_places import ranked_places
from ...stats.significance import LEVEL
from .change import Change

_FEW = 5  # added to the counts that a step is measured by, so that 0 to 2 does not top a list; chosen by eye


@dataclass(frozen=True, kw_only=True)
class Mover:
    """A series that moved, or adjoining cells that are flagged together. p and q are those of the clearest."""

    rows: np.ndarray
    before: float
    after: float
    at_earlier_rate: float  # `before`, for the later period's length and exposure
    expected: float
    p: float
    q: float
    explanation: str  # why it is no finding, though it passes the test

    @property
    def flagged(self) -> bool:
        """Beyond chance among all the series."""
        return self.q <= LEVEL and not self.explanation

    @property
    def unusual(self) -> bool:
        """Beyond chance for this series alone, though perhaps not among so many."""
        return self.p <= LEVEL


def movers(change: Change, sign: int, most: int, cells: np.ndarray | None = None) -> list[Mover]:
    """The flagged rises (1) or falls (-1), clearest first; then the others, by the size of the step for its counts.

    Flagged `cells` that adjoin are one.
    """
    at_earlier_rate = change.before * change.exposure
    step = np.abs(change.after - at_earlier_rate) / np.sqrt(change.after + change.before + _FEW)
    flagged = change.direction != 0
    rows = np.flatnonzero((np.sign(change.ratio - 1) == sign) & np.isfinite(change.p) & change.comparable)
    rows = rows[np.lexsort((-step[rows], np.where(flagged, change.p, 1)[rows]))]
    joinable = int(flagged[rows].sum())
    places = ranked_places(rows[: joinable + most], cells, tiers=[joinable]).first(most)
    return [
        Mover(
            rows=members,
            before=float(change.before[members].sum()),
            after=float(change.after[members].sum()),
            at_earlier_rate=float(at_earlier_rate[members].sum()),
            expected=float(change.expected[members].sum()),
            p=float(change.p[members[0]]),
            q=float(change.q[members[0]]),
            explanation=change.explanation[members[0]],
        )
        for members in places.members
    ]


def typical_and_busiest(change: Change) -> list[int]:
    """The tested series of middling size, and the largest."""
    rows = np.flatnonzero(np.isfinite(change.p) & (change.expected > 0))
    by_size = rows[np.argsort(change.expected[rows], kind="stable")].tolist()
    return list(dict.fromkeys([by_size[len(by_size) // 2], by_size[-1]])) if by_size else []
