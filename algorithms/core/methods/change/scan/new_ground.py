"""Ground that joins the records midway, as when an agency takes over an airport. It would read as a rise from nothing.

1. Lay squares over the incidents, in three sizes, and each size in four positions.
2. A square has *opened* if, but for a few strays, all its incidents came after one day, and chance cannot explain that.
3. Opened squares that share incidents are one piece of ground, which joined on the day when its rate stepped up.
4. A spree on empty ground opens squares too. Newly covered ground is told from it by having what a whole district
   has: several kinds of crime on many days, or incidents that lie far apart.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ....records.incidents import Incidents
from ....records.lapses import Lapses
from ....stats.tails import binomial_at_least
from ....time.periods import first_days, period_numbers
from . import likelihood

# All were chosen by eye, on Atlanta's airport in January 2020 and on districts cut out of Chicago and Minneapolis.
_SQUARE_METRES = (500, 1000, 2000)
_STRAYS = 3  # incidents that may have been recorded there earlier, such as by another agency's officers
_FEWEST = 6  # incidents since it opened
_CHANCE = 1e-7  # far below 5%, as there are thousands of squares, and real crime comes in bursts
_EARLY_SHARE = 0.15  # of all incidents: a square that has more than strays among the earliest so many was always there
_MIXED_ROWS, _MIXED_DAYS = 2, 5  # incidents beyond the commonest kind, and days with an incident
_REMOTE_METRES = 1500  # with only strays so near before, the ground is remote, and one incident of another kind will do
_FAR_ROWS, _FAR_METRES = 3, 500  # incidents so far from the middle
_LEAST_SHARE = 0.1  # of the ground's incidents that the other kinds, or the far ones, must be
_MARGIN_METRES = 500  # the ground may reach this far past its squares, which must lie wholly inside it


@dataclass(frozen=True, kw_only=True, eq=False)
class Unrecorded:
    """Days on which some ground sent no records, so that its count is unknown and not zero."""

    on_ground: np.ndarray  # for each incident, whether it lies there
    first: np.datetime64
    stop: np.datetime64  # the day after the last
    category: int | None = None  # where it concerns one category alone, which was then recorded under other labels

    @classmethod
    def of_areas(cls, lapses: Lapses, area: np.ndarray) -> list[Unrecorded]:
        """From the areas' lapses, and each incident's area."""
        spans = zip(lapses.area, lapses.first, lapses.stop)
        return [cls(on_ground=area == which, first=first, stop=stop) for which, first, stop in spans]


@dataclass(frozen=True, kw_only=True, eq=False)
class NewGround:
    """A piece of ground that has had incidents only since some day."""

    rows: np.ndarray  # its incidents since then
    gap: Unrecorded  # the time before

    @property
    def since(self) -> np.datetime64:
        """Its first day in the records."""
        return self.gap.stop


def find_new_ground(incidents: Incidents, rows: np.ndarray, age: np.ndarray, unit: str) -> list[NewGround]:
    """Among `rows`, which are in order of time. `age` is each incident's, in periods before now."""
    if len(rows) < _FEWEST:
        return []
    share_as_young = np.cumsum(np.bincount(age[rows]))[age[rows]] / len(rows)
    opened = list(_opened_squares(incidents.xy[rows], share_as_young))
    found = []
    for piece in _pieces(opened, len(rows)):
        # A square that reaches over old ground seems to have opened earlier, so the whole piece settles the day.
        members = np.unique(np.concatenate(piece))
        own = rows[members[_onset(share_as_young[members]) :]]
        earlier = incidents.xy[rows[incidents.times[rows] < incidents.times[own[0]]]]
        is_remote = (np.hypot(*(earlier - np.median(incidents.xy[own], axis=0)).T) < _REMOTE_METRES).sum() <= _STRAYS
        if not _is_like_a_district(incidents.take(own), unit, is_remote):
            continue
        since = first_days(period_numbers(incidents.times[own[:1]], unit), unit)[0]
        distance, _ = cKDTree(incidents.xy[own]).query(incidents.xy, distance_upper_bound=_MARGIN_METRES)
        gap = Unrecorded(on_ground=np.isfinite(distance), first=incidents.times.min(), stop=since)
        found.append(NewGround(rows=own, gap=gap))
    return found


def _onset(share_as_young: np.ndarray) -> int:
    """Of incidents in order of time, the one from which their rate is most clearly raised, by the likelihood ratio."""
    size = len(share_as_young)
    return int(likelihood.poisson(size)(np.arange(size, 0, -1), size * share_as_young).argmax())


def _opened_squares(xy: np.ndarray, share_as_young: np.ndarray) -> Iterator[np.ndarray]:
    """For each opened square, the positions of its incidents. Each has the share of all that are no older."""
    early = int(_EARLY_SHARE * len(xy))
    for side, shift in product(_SQUARE_METRES, product((0, 0.5), repeat=2)):
        column, row = np.floor(xy / side + shift).astype(np.int64).T
        square, keys = pd.factorize(column * 2**32 + row)
        sizes = np.bincount(square)
        possible = (sizes >= _FEWEST) & (np.bincount(square[:early], minlength=len(keys)) <= _STRAYS)
        if not possible.any():
            continue
        members = np.flatnonzero(possible[square])
        members = members[np.argsort(square[members], kind="stable")]
        sizes = sizes[possible]
        starts = np.cumsum(sizes) - sizes

        # Squares x numbers of strays: the chance that so many of the square's incidents are so young.
        strays = np.arange(_STRAYS + 1)
        since = sizes[:, None] - strays
        chances = binomial_at_least(since, sizes[:, None], share_as_young[members[starts[:, None] + strays]])
        chances = np.where(since >= _FEWEST, chances, 1.0)
        for at in np.flatnonzero(chances.min(axis=1) < _CHANCE):
            yield members[starts[at] : starts[at] + sizes[at]]


def _pieces(squares: list[np.ndarray], incidents: int) -> list[list[np.ndarray]]:
    """The squares in groups, where those that share an incident are together."""
    if not squares:
        return []
    square = np.repeat(np.arange(len(squares)), [len(members) for members in squares])
    holds = coo_matrix((np.ones(len(square)), (square, np.concatenate(squares))), (len(squares), incidents)).tocsr()
    pieces, piece = connected_components(holds @ holds.T, directed=False)
    return [[squares[at] for at in np.flatnonzero(piece == number)] for number in range(pieces)]


def _is_like_a_district(own: Incidents, unit: str, is_remote: bool) -> bool:
    least = _LEAST_SHARE * len(own)
    of_other_kinds = len(own) - np.bincount(own.category_codes).max()
    on_many_days = unit != "day" or len(np.unique(own.days)) >= _MIXED_DAYS
    far = (np.hypot(*(own.xy - np.median(own.xy, axis=0)).T) > _FAR_METRES).sum()
    is_mixed = of_other_kinds >= max(1 if is_remote else _MIXED_ROWS, least)
    return bool((is_mixed and on_many_days) or far >= max(_FAR_ROWS, least))
