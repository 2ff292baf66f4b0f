"""A prospective permutation scan of one kind of incident, on a lattice of circles of a few sizes.

A cylinder's score is its log likelihood ratio plus a log prior, which favours the size and length of a typical spree.
The permutations are scored alike, so p holds whatever the prior.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

from ....progress import Progress, stages
from ....two_cores import mapped
from . import likelihood
from .circles import LatticeCircles, lattice_circles
from .replicates import BLOCK_BYTES, Shape, as_type, batches, contenders, count_type, permutations, running_counts

FEWEST = 3  # incidents in an alert
_BATCH_BYTES = 2**27  # of replicates held at once
_BYTES_TO_DRAW, _BYTES_TO_COUNT = 8, 5  # for one incident of one replicate
_EXACT_SHARE = 0.15  # of the replicates' maxima, the highest are exact. Lower ones decide no p-value that is reported.

# The prior and the spacing were chosen on sprees planted in Chicago's robberies of October 2016.
_TYPICAL_RADIUS = 270  # metres
_SIZE_PENALTY = 1.5  # for each doubling or halving of that radius
_LENGTH_PENALTY = 2.5  # times the root of the doublings or halvings of the typical window
_COMMON_SHARE = 0.05  # of all incidents: a kind that is commoner than this gets less weight
_CLOSE_SPACING, _WIDE_SPACING = 0.45, 0.7  # between centres, in radii: for a typical spree's circles, and for others


@dataclass(frozen=True)
class Design:
    """The cylinders that are tried."""

    radii: Sequence[float]
    windows: np.ndarray  # in periods back from now, rising
    typical: int  # the window of a typical spree. A cluster is alive if it has a case in it.


@dataclass(frozen=True, kw_only=True)
class Spree:
    """A cylinder that reaches up to now."""

    centre: np.ndarray
    radius: float
    window: int  # periods back from now
    score: float

    def holds(self, xy: np.ndarray) -> np.ndarray:
        """Which of these points lie in its circle, give or take rounding."""
        return np.hypot(*(xy - self.centre).T) <= self.radius + 0.01

    def overlaps(self, other: Spree) -> bool:
        """Whether the two circles share any ground."""
        return bool(np.hypot(*(self.centre - other.centre)) < self.radius + other.radius)


def circles_over(spots: np.ndarray, radii: Sequence[float]) -> list[LatticeCircles]:
    """For each radius, the circles over these points. The streams of all kinds and weeks share them."""

    def spacing(radius: float) -> float:
        is_typical = abs(np.log2(radius / _TYPICAL_RADIUS)) < 0.5
        return radius * (_CLOSE_SPACING if is_typical else _WIDE_SPACING)

    return mapped(lambda radius: lattice_circles(spots, radius, spacing(radius)), radii)


@dataclass(frozen=True, kw_only=True)
class Scale:
    """The circles of one radius that hold enough of a stream's incidents for an alert."""

    lattice: LatticeCircles
    circles: np.ndarray  # their positions in the lattice
    sizes: np.ndarray  # the incidents in each, over the whole history
    expected: np.ndarray  # circles x windows


@dataclass(frozen=True, kw_only=True)
class _Block:
    """A run of circles whose counts fit in the processor's cache."""

    incidents: np.ndarray  # those of each circle in turn
    starts: np.ndarray
    expected: np.ndarray  # for each circle and then window
    log_prior: np.ndarray  # likewise


@dataclass(frozen=True, kw_only=True, eq=False)
class Stream:
    """Incidents of one kind."""

    design: Design
    lattices: Sequence[LatticeCircles]
    spot: np.ndarray  # each incident's point in the lattices
    xy: np.ndarray
    age: np.ndarray  # periods before now
    stratum: np.ndarray  # dates are permuted only within one
    # For each incident in the longest window: its batch, and how many of that batch may count in one circle.
    batch: np.ndarray
    batch_limit: np.ndarray
    share: float  # of the incidents of all kinds

    @cached_property
    def shortest_window(self) -> np.ndarray:
        """For each incident, the position of the shortest window that holds it. Older ones are past the last."""
        return np.searchsorted(self.design.windows, self.age, "right")

    @cached_property
    def recent(self) -> np.ndarray:
        """The positions of the incidents in the longest window."""
        return np.flatnonzero(self.age < self.design.windows[-1])

    @property
    def statistic(self) -> likelihood.Statistic:
        """The log likelihood ratio of observed and expected counts."""
        return likelihood.poisson(len(self.xy), FEWEST)

    @cached_property
    def scales(self) -> list[Scale]:
        """For each radius, the circles and what they expect: the sum of their incidents' chances of each window."""
        in_window = self.age[:, None] < self.design.windows
        stratum_totals = np.column_stack([np.bincount(self.stratum, column) for column in in_window.T])
        stratum_chances = stratum_totals / np.maximum(np.bincount(self.stratum), 1)[:, None]
        spots, spot = np.unique(self.spot, return_inverse=True)
        # Spots x (windows, and a last column that counts the incidents)
        by_spot = np.column_stack(
            [*(np.bincount(spot, chances[self.stratum]) for chances in stratum_chances.T), np.bincount(spot)]
        )
        scales = []
        for lattice in self.lattices:
            sums = lattice.holding[spots].T @ by_spot
            circles = np.flatnonzero(sums[:, -1] >= FEWEST)
            scales.append(Scale(lattice=lattice, circles=circles, sizes=sums[circles, -1], expected=sums[circles, :-1]))
        return scales

    def log_prior(self, radius: float, expected: np.ndarray) -> np.ndarray:
        """Circles x windows: what is added to a cylinder's log likelihood ratio to give its score.

        Most of the 5% goes to the size and length of a typical spree. Little goes to busy ground and to the commonest
        kinds, whose real counts swing more than permuted ones.
        """
        for_size = _SIZE_PENALTY * abs(np.log2(radius / _TYPICAL_RADIUS))
        for_length = _LENGTH_PENALTY * np.sqrt(np.abs(np.log2(self.design.windows / self.design.typical)))
        for_busy_ground = np.log1p(expected)
        for_common_kind = np.log(max(self.share, _COMMON_SHARE))
        return -(for_size + for_length + for_busy_ground + for_common_kind)

    def raise_maxima(self, maxima: np.ndarray, rng: np.random.Generator, progress: Progress) -> None:
        """Raise each replicate's highest score to this stream's, where that is higher."""
        size, windows = len(self.xy), len(self.design.windows)
        simulate = permutations(np.arange(size), self.shortest_window, self.stratum, Shape(size, windows))
        parts = list(batches(len(maxima), _BYTES_TO_DRAW * len(self.recent), _BATCH_BYTES))
        for batch, report in stages(parts, progress):
            best = maxima[batch]
            replicates = simulate(len(best), rng)
            for block, _ in stages(list(self._blocks(len(best), _exact_floor(maxima))), report):
                replicates = as_type(replicates, count_type(block.expected.max()))
                counts = running_counts(replicates, block.incidents, block.starts, windows).reshape(-1, len(best))
                least_ratio = np.maximum(_exact_floor(maxima) - block.log_prior, 0)
                found = contenders(counts, block.expected, self.statistic, least_ratio)
                ratios = self.statistic(counts[found.cylinder, found.replicate], block.expected[found.cylinder])
                np.maximum.at(best, found.replicate, ratios + block.log_prior[found.cylinder])

    def _blocks(self, replicates: int, floor: float) -> Iterator[_Block]:
        """The circles that would score over `floor` if all their incidents fell in one window, a run at a time."""
        for scale in self.scales:
            log_prior = self.log_prior(scale.lattice.radius, scale.expected)
            best_possible = self.statistic(scale.sizes[:, None], scale.expected) + log_prior
            hopeful = np.flatnonzero((best_possible > floor).any(axis=1))
            members = scale.lattice.holding[self.spot].T.tocsr()[scale.circles[hopeful]]
            bytes_before = np.arange(len(hopeful)) * len(self.design.windows)
            bytes_before = bytes_before + members.indptr[:-1] * (_BYTES_TO_COUNT * len(self.recent) / len(self.xy))
            edges = np.flatnonzero(np.diff(bytes_before * replicates // BLOCK_BYTES, prepend=-1, append=np.inf))
            for first, stop in pairwise(edges):
                starts = members.indptr[first : stop + 1]
                yield _Block(
                    incidents=members.indices[starts[0] : starts[-1]],
                    starts=starts - starts[0],
                    expected=scale.expected[hopeful[first:stop]].ravel(),
                    log_prior=log_prior[hopeful[first:stop]].ravel(),
                )

    def sprees(self, least: float) -> list[Spree]:
        """The clusters that are alive and score over `least`, the strongest first. No two circles overlap."""
        table = np.vstack([self._candidates(scale, least) for scale in self.scales])
        x, y, radius, window, count, score = table[np.argsort(-table[:, -1].round(7), kind="stable")].T
        free = np.ones(len(score), bool)
        sprees = []
        while free.any():
            best = free.argmax()
            centre = np.array([x[best], y[best]])
            spree = Spree(centre=centre, radius=radius[best], window=int(window[best]), score=score[best])
            # The best circle leans out over empty ground. Of those as large that hold as many, show the best centred.
            middle = self.xy[(self.age < spree.window) & spree.holds(self.xy)].mean(axis=0)
            alike = free & (radius == spree.radius) & (window == spree.window) & (count >= count[best])
            shown = np.where(alike, np.hypot(x - middle[0], y - middle[1]), np.inf).argmin()
            sprees.append(replace(spree, centre=np.array([x[shown], y[shown]])))
            for taken in (best, shown):
                free &= np.hypot(x - x[taken], y - y[taken]) >= radius + radius[taken]
        return sprees

    def _candidates(self, scale: Scale, least: float) -> np.ndarray:
        """Rows of x, y, radius, window, count and score, for the cylinders that are alive and score over `least`."""
        design, age = self.design, self.age[self.recent]
        members = scale.lattice.holding[self.spot[self.recent]].T  # the lattice's circles x recent incidents
        counts = (members @ (age[:, None] < design.windows).astype(float))[scale.circles]
        enough = np.flatnonzero(counts[:, -1] >= FEWEST)
        counts, expected = counts[enough], scale.expected[enough]
        log_prior = self.log_prior(scale.lattice.radius, expected)
        raised = np.flatnonzero((self.statistic(counts, expected) + log_prior > least).any(axis=1))
        if not len(raised):
            return np.zeros((0, 6))

        circles = scale.circles[enough[raised]]
        members = members.tocsr()[circles]
        counts = counts[raised] - self._beyond_batch_limits(members)
        ratios = self.statistic(counts, expected[raised])
        scores = np.where(ratios > 0, ratios + log_prior[raised], -np.inf)
        alive = members @ (age < design.typical).astype(float) > 0
        row, column = np.nonzero(alive[:, None] & (scores > least))
        radii = np.full(len(row), scale.lattice.radius)
        centres = scale.lattice.centres[circles[row]]
        return np.column_stack([centres, radii, design.windows[column], counts[row, column], scores[row, column]])

    def _beyond_batch_limits(self, members: csr_matrix) -> np.ndarray:
        """Circles x windows: the incidents that do not count, as too many of their batch lie in the circle."""
        _, first, batch = np.unique(self.batch, return_index=True, return_inverse=True)
        in_batch = csr_matrix((np.ones(len(batch)), (np.arange(len(batch)), batch)), (len(batch), len(first)))
        surplus = members @ in_batch
        surplus.data = np.maximum(surplus.data - self.batch_limit[first][surplus.indices], 0)
        batch_age = self.age[self.recent[first]]
        return surplus @ (batch_age[:, None] < self.design.windows).astype(float)


def _exact_floor(maxima: np.ndarray) -> float:
    """A score at or below this cannot change the highest maxima."""
    rank = int((1 - _EXACT_SHARE) * len(maxima))
    return float(np.partition(maxima, rank)[rank])
