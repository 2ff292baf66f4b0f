"""Each incident's part in a run of near repeats."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, silent
from ...space.neighbours import blocks, from_pairs
from .pairs import SLACK, Events, radii_of

ROLES = ("isolated", "originator", "near repeat", "repeat")
_MOST_LINKS = 1_000_000_000  # some minutes' work
_LATEST, _BLOCK_METRES = 10, 100  # a chain is placed by its latest incidents, to the block and never to the house


@dataclass(frozen=True)
class Chain:
    number: int
    events: np.ndarray  # their positions
    days: int  # on which it had an incident
    first: np.datetime64
    last: np.datetime64
    active: bool
    shape: shapely.Geometry


@dataclass(frozen=True)
class Chains:
    events: Events
    role: np.ndarray  # each event's, as a position in ROLES
    chain: np.ndarray  # from 1 in order of time; 0 for an isolated incident
    recent: np.ndarray  # True where the risk that it raised lasts to today

    @cached_property
    def sizes(self) -> np.ndarray:
        """By the chain's number, with 0 first."""
        return np.append(0, np.bincount(self.chain)[1:])

    @cached_property
    def active(self) -> np.ndarray:
        """Likewise: whether it has a recent incident."""
        return (np.bincount(self.chain[self.recent], minlength=len(self.sizes)) > 0) & (self.sizes > 0)

    @property
    def role_sizes(self) -> np.ndarray:
        return np.bincount(self.role, minlength=len(ROLES))

    def leading(self, most: int) -> list[Chain]:
        """Active chains first; then by the days on which they struck, as rows of one day may be one crime."""
        linked = np.flatnonzero(self.chain)
        chain, day = self.chain[linked], self.events.days[linked] - self.events.days[0]
        span = day.max(initial=0) + 1
        days = np.bincount(np.unique(chain * span + day) // span, minlength=len(self.sizes))
        order = np.lexsort((np.arange(len(days)), self.sizes, days, self.active))[:0:-1][:most]
        return [self._described(int(number), linked[chain == number], int(days[number])) for number in order]

    def _described(self, number: int, rows: np.ndarray, days: int) -> Chain:
        first, last = self.events.days[rows[[0, -1]]].astype("datetime64[D]")
        corners = self.events.xy[rows[-_LATEST:]] // _BLOCK_METRES * _BLOCK_METRES
        shape = shapely.union_all(shapely.box(*corners.T, *(corners + _BLOCK_METRES).T)).convex_hull
        return Chain(number, rows, days, first, last, bool(self.active[number]), shape)


def link_chains(events: Events, metres: float, days: int, today: int, progress: Progress = silent) -> Chains:
    """Link incidents under `metres` and `days` apart, on different days unless `days` allows only the same one.

    A repeat follows one at the same place, and a near repeat one nearby. An originator follows none but is followed.
    """
    radius = float(radii_of(np.array(metres)))
    if (links := events.rough_pairs(radius, days)[1]) > _MOST_LINKS:
        raise UserError(
            f"Chains would link about {links:,.0f} pairs, over the limit of {_MOST_LINKS:,}. Lower NEAR_DISTANCE and "
            "NEAR_DAYS, or take one type of offence (FILTER)."
        )
    role, forest = np.zeros(len(events), np.int8), [np.zeros((2, 0), int)]
    for first, second, apart in events.close_pairs(radius, days, progress):
        linked = events.days[second] - events.days[first] >= min(1, days - 1)
        if not linked.any():
            continue
        first, second, apart = first[linked], second[linked], apart[linked]
        for code, rows in enumerate((first, second, second[apart <= SLACK]), 1):
            role[rows] = np.maximum(role[rows], code)
        # One link from each event to the earliest of its group keeps the groups, in little memory.
        start = first.min()
        earliest = _earliest(first - start, second - start, second.max() - start + 1)
        followers = np.flatnonzero(earliest != np.arange(len(earliest)))
        forest.append(start + np.array([earliest[followers], followers]))
    first, second = np.hstack(forest)
    earliest = _earliest(first, second, len(events))
    begins = (role > 0) & (earliest == np.arange(len(events)))
    return Chains(events, role, np.where(role > 0, np.cumsum(begins)[earliest], 0), events.days > today - days)


def _earliest(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """The lowest position that each is joined to, through any number of links."""
    group = blocks(from_pairs(first, second, size))
    return np.unique(group, return_index=True)[1][group]
