"""Each incident's part in a run of near repeats."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, silent
from ...space import lattice
from ...space.neighbours import blocks, from_pairs
from .pairs import SLACK, PairIndex, radii_of

ROLES = ("isolated", "originator", "near repeat", "repeat")
_MOST_LINKS = 1_000_000_000  # some minutes' work
ISOLATED, ORIGINATOR, NEAR_REPEAT, REPEAT = range(4)
BLOCK_METRES = 100  # a report places an incident to the block, and never to the house
_LATEST = 10  # incidents, by which a chain is placed


@dataclass(frozen=True, kw_only=True)
class Chain:
    """Incidents that follow one another closely."""

    number: int
    members: np.ndarray  # their positions
    days: int  # on which it had an incident
    first: np.datetime64
    last: np.datetime64
    active: bool
    shape: shapely.Geometry  # the blocks of its latest incidents

    @property
    def latest(self) -> np.ndarray:
        """The positions of the incidents by which it is placed."""
        return self.members[-_LATEST:]


@dataclass(frozen=True, kw_only=True)
class Chains:
    """Every incident's role and chain."""

    incidents: PairIndex
    role: np.ndarray  # each incident's, as a position in ROLES
    chain: np.ndarray  # from 1 in order of time; 0 for an isolated incident
    recent: np.ndarray  # True where the risk that it raised lasts to today

    @cached_property
    def sizes(self) -> np.ndarray:
        """The incidents in each chain, by its number. The entry for 0 is empty."""
        return np.append(0, np.bincount(self.chain)[1:])

    @cached_property
    def active(self) -> np.ndarray:
        """Whether each chain has a recent incident, by its number."""
        return (np.bincount(self.chain[self.recent], minlength=len(self.sizes)) > 0) & (self.sizes > 0)

    @property
    def role_sizes(self) -> np.ndarray:
        """How many incidents have each of ROLES."""
        return np.bincount(self.role, minlength=len(ROLES))

    def leading(self, most: int, listed: Callable[[Chain], bool] = lambda chain: True) -> list[Chain]:
        """Active chains first; then by the days on which they struck, as rows of one day may be one crime.

        Those that `listed` refuses are passed over.
        """
        linked = np.flatnonzero(self.chain)
        chain = self.chain[linked]
        day = self.incidents.days[linked] - self.incidents.days[0]
        span = day.max(initial=0) + 1
        chain_of_each_day_struck = np.unique(chain * span + day) // span
        days_struck = np.bincount(chain_of_each_day_struck, minlength=len(self.sizes))

        numbers = np.arange(1, len(self.sizes))
        rising = numbers[np.lexsort((numbers, self.sizes[1:], days_struck[1:], self.active[1:]))]
        described = (
            self._described(number, linked[chain == number], int(days_struck[number]))
            for number in rising[::-1].tolist()
        )
        return list(islice(filter(listed, described), most))

    def blocks_of(self, which: np.ndarray) -> np.ndarray:
        """The square that holds each of these incidents, which is as exactly as a report may place it."""
        return lattice.squares(lattice.square_keys(self.incidents.xy[which], BLOCK_METRES), BLOCK_METRES)

    def _described(self, number: int, members: np.ndarray, days: int) -> Chain:
        dates = self.incidents.days[members].astype("datetime64[D]")
        return Chain(
            number=number,
            members=members,
            days=days,
            first=dates[0],
            last=dates[-1],
            active=bool(self.active[number]),
            shape=shapely.union_all(self.blocks_of(members[-_LATEST:])).convex_hull,
        )


def link_chains(incidents: PairIndex, metres: float, days: int, today: int, progress: Progress = silent) -> Chains:
    """Link incidents under `metres` and `days` apart, on different days unless `days` allows only the same one.

    A repeat follows one at the same place, and a near repeat one nearby. An originator follows none but is followed.
    """
    radius = float(radii_of(np.array(metres)))
    if (links := incidents.rough_pairs(radius, days).in_both) > _MOST_LINKS:
        raise UserError(
            f"Chains would link about {links:,.0f} pairs, over the limit of {_MOST_LINKS:,}. Lower NEAR_DISTANCE and "
            "NEAR_DAYS, or take one type of offence (FILTER)."
        )
    role = np.full(len(incidents), ISOLATED, np.int8)
    kept_links = [np.zeros((2, 0), int)]
    for pairs in incidents.close_pairs(radius, days, progress):
        linked = incidents.days[pairs.later] - incidents.days[pairs.earlier] >= min(1, days - 1)
        if not linked.any():
            continue
        earlier = pairs.earlier[linked]
        later = pairs.later[linked]
        same_place = pairs.metres[linked] <= SLACK
        for code, rows in ((ORIGINATOR, earlier), (NEAR_REPEAT, later), (REPEAT, later[same_place])):
            role[rows] = np.maximum(role[rows], code)
        # One link from each incident to the earliest of its group keeps the groups, in little memory.
        start = earlier.min()
        earliest = _earliest(earlier - start, later - start, later.max() - start + 1)
        followers = np.flatnonzero(earliest != np.arange(len(earliest)))
        kept_links.append(start + np.array([earliest[followers], followers]))

    earlier, later = np.hstack(kept_links)
    earliest = _earliest(earlier, later, len(incidents))
    in_chain = role != ISOLATED
    begins_chain = in_chain & (earliest == np.arange(len(incidents)))
    chain = np.where(in_chain, np.cumsum(begins_chain)[earliest], 0)
    return Chains(incidents=incidents, role=role, chain=chain, recent=incidents.days > today - days)


def _earliest(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """The lowest position that each is joined to, through any number of links."""
    group = blocks(from_pairs(first, second, size))
    return np.unique(group, return_index=True)[1][group]
