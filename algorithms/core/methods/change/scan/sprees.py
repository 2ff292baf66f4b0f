"""A prospective permutation scan of one kind of incident, on a lattice of circles of a few sizes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_matrix

from ....progress import Progress, stages
from . import likelihood
from .circles import Circles, lattice_circles
from .replicates import BLOCK_BYTES, as_type, batches, contenders, count_type, permuted, running_counts

FEWEST = 3  # incidents in an alert
_BATCH_BYTES = 2**27
_TYPICAL_RADIUS, _COMMON_SHARE = 270, 0.05
_EXACT_SHARE = 0.15  # of the replicates' maxima, the highest are exact. Lower ones decide no p-value that is reported.


@dataclass(frozen=True)
class Design:
    """The cylinders that are tried."""

    radii: Sequence[float]
    windows: np.ndarray  # in periods back from now, rising
    typical: int  # the window of a typical spree. A cluster is alive if it has a case in it.


@dataclass(frozen=True)
class Spree:
    centre: np.ndarray
    radius: float
    window: int
    score: float

    def overlaps(self, other: "Spree") -> bool:
        return bool(np.hypot(*(self.centre - other.centre)) < self.radius + other.radius)


@dataclass(frozen=True, eq=False)
class Stream:
    """Incidents of one kind."""

    design: Design
    xy: np.ndarray
    age: np.ndarray  # periods before now
    stratum: np.ndarray  # dates are shuffled only within one
    batch: np.ndarray  # incidents with the same number may have been entered together
    batch_limit: np.ndarray  # how many of its batch may count in one circle
    share: float = 1.0  # of the incidents of all kinds

    @cached_property
    def band(self) -> np.ndarray:
        """Each incident's shortest window."""
        return np.searchsorted(self.design.windows, self.age, "right")

    @property
    def recent(self) -> int:
        return int((self.band < len(self.design.windows)).sum())

    @cached_property
    def _shares(self) -> np.ndarray:
        """Incidents x windows: the chance that a shuffle deals it into the window."""
        inside = np.eye(len(self.design.windows) + 1)[self.band].cumsum(axis=1)[:, :-1]
        totals = np.array([np.bincount(self.stratum, column) for column in inside.T]).T
        return (totals / np.maximum(np.bincount(self.stratum), 1)[:, None])[self.stratum]

    @cached_property
    def _scales(self) -> list[tuple[Circles, np.ndarray]]:
        """For each radius, its circles and what each expects in each window."""
        scales = (lattice_circles(self.xy, radius, _spacing(radius), FEWEST) for radius in self.design.radii)
        return [(circles, self._members(circles) @ self._shares) for circles in scales]

    def _handicap(self, radius: float, expected: np.ndarray) -> np.ndarray:
        """Circles x windows: what a cylinder's log likelihood ratio loses to become its score.

        It is a prior weight. Most of the 5% goes to the size and length of a typical spree, and little to busy ground
        and to the commonest kinds, whose real counts swing more than shuffled ones. The shuffles are scored alike, so p
        holds whatever the weights. They were chosen on sprees planted in Chicago's robberies of October 2016.
        """
        by_size = 1.5 * abs(np.log2(radius / _TYPICAL_RADIUS))
        by_length = 2.5 * np.sqrt(np.abs(np.log2(self.design.windows / self.design.typical)))
        return by_size + by_length + np.log1p(expected) + np.log(max(self.share, _COMMON_SHARE))

    def _members(self, circles: Circles) -> csr_matrix:
        return csr_matrix((np.ones(len(circles.places)), circles.places, circles.starts), (len(circles), len(self.xy)))

    def raise_maxima(self, maxima: np.ndarray, rng: np.random.Generator, progress: Progress) -> None:
        """Raise each replicate's highest score to this stream's, where that is higher."""
        windows, statistic = len(self.design.windows), likelihood.poisson(len(self.xy), FEWEST)
        deal = permuted(np.arange(len(self.xy)), self.band, self.stratum, (len(self.xy), windows))
        for batch, report in stages(list(batches(len(maxima), 8 * self.recent, _BATCH_BYTES)), progress):
            best = maxima[batch]
            dealt = deal(len(best), rng)
            for (places, starts, expected, handicap), _ in stages(list(self._blocks(len(best))), report):
                dealt = as_type(dealt, count_type(expected.max()))
                counts = running_counts(dealt, places, starts, windows).reshape(-1, len(best))
                floor = np.partition(maxima, rank := int((1 - _EXACT_SHARE) * len(maxima)))[rank]
                row, replicate = contenders(counts, expected, statistic, np.maximum(floor + handicap, 0))
                np.maximum.at(best, replicate, statistic(counts[row, replicate], expected[row]) - handicap[row])

    def _blocks(self, replicates: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """Runs of circles: their places and starts, and each cylinder's expected count and handicap."""
        design = self.design
        for (circles, expected), radius in zip(self._scales, design.radii):
            work = np.arange(len(circles)) * len(design.windows) + circles.starts[:-1] * 5 * self.recent / len(self.xy)
            edges = np.flatnonzero(np.diff(work * replicates // BLOCK_BYTES, prepend=-1, append=np.inf))
            for first, stop in pairwise(edges):
                starts = circles.starts[first : stop + 1]
                places, due = circles.places[starts[0] : starts[-1]], expected[first:stop]
                yield places, starts - starts[0], due.ravel(), self._handicap(radius, due).ravel()

    def sprees(self, least: float) -> list[Spree]:
        """The clusters that are alive and score over `least`, the strongest first. No two circles overlap."""
        x, y, radius, window, count, score = self._candidates(least).T
        free, kept = np.ones(len(score), bool), []
        while free.any():
            best = free.argmax()
            # The best circle leans out over empty ground. Of those as large that hold as many, show the best centred.
            cases = (self.age < window[best]) & (np.hypot(*(self.xy - [x[best], y[best]]).T) <= radius[best] + 0.01)
            alike = free & (radius == radius[best]) & (window == window[best]) & (count >= count[best])
            middle = self.xy[cases].mean(axis=0)
            shown = np.where(alike, np.hypot(x - middle[0], y - middle[1]), np.inf).argmin()
            kept.append(Spree(np.array([x[shown], y[shown]]), radius[best], int(window[best]), score[best]))
            for at in (best, shown):
                free &= np.hypot(x - x[at], y - y[at]) >= radius + radius[at]
        return kept

    def _candidates(self, least: float) -> np.ndarray:
        """Rows of x, y, radius, window, count and score, the strongest first."""
        design, statistic, found = self.design, likelihood.poisson(len(self.xy), FEWEST), []
        for (circles, expected), radius in zip(self._scales, design.radii):
            members, handicaps = self._members(circles), self._handicap(radius, expected)
            counts = members @ (self.age[:, None] < design.windows).astype(float)
            raised = np.flatnonzero((statistic(counts, expected) > np.maximum(least + handicaps, 0)).any(axis=1))
            members = members[raised]
            counts = counts[raised] - self._in_batches(members)
            ratios, alive = statistic(counts, expected[raised]), members @ (self.age < design.typical).astype(float) > 0
            scores = np.where(ratios > 0, ratios - handicaps[raised], -np.inf)
            at = row, column = np.nonzero(alive[:, None] & (scores > least))
            sizes = np.full(len(row), radius), design.windows[column]
            found.append(np.column_stack([circles.centres[raised[row]], *sizes, counts[at], scores[at]]))
        table = np.vstack(found)
        return table[np.argsort(-table[:, -1].round(7), kind="stable")]

    def _in_batches(self, members: csr_matrix) -> np.ndarray:
        """Circles x windows: the incidents beyond their batches' limits."""
        rows = np.flatnonzero(self.band < len(self.design.windows))
        _, first, batch = np.unique(self.batch[rows], return_index=True, return_inverse=True)
        sizes = members @ csr_matrix((np.ones(len(rows)), (rows, batch)), (len(self.xy), len(first)))
        sizes.data = np.maximum(sizes.data - self.batch_limit[rows[first]][sizes.indices], 0)
        return sizes @ (self.age[rows[first], None] < self.design.windows).astype(float)


def _spacing(radius: float) -> float:
    """Of the centres: closest, for their size, where the circles are those of a typical spree."""
    return radius * (0.45 if abs(np.log2(radius / _TYPICAL_RADIUS)) < 0.5 else 0.7)
