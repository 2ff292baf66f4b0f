"""The best of all cylinders: every growing circle, in every window of time.

The result is that of trying them all, but few are tried. It is a branch and bound:

1. The places round each centre are cut into rings.
2. A circle that ends in a ring holds at most the cases out to the ring's last place, and expects at least what is
   expected out to its first. The statistic of those two numbers is an upper bound for all such circles.
3. A ring is opened, and its circles scored one by one, only where that bound beats the best so far.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from ....progress import Progress, stages
from .circles import Circles, spans
from .likelihood import TIE
from .models import NullModel
from .replicates import BLOCK_BYTES, as_type, batches, contenders, count_type, running_counts

# The root of the expected count grows by this much across a ring. It sets only the speed; timed on Chicago.
RING_WIDTH = 0.3
_BATCH_BYTES = 200_000_000  # of replicates held at once
_BYTES_A_CASE, _BYTES_A_PERIOD = 40, 32  # rough: for a case of a replicate, and for a ring's period in the data
_GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo 1, put things in an evenly scattered order


@dataclass(frozen=True)
class Windows:
    """The runs of periods that are tried."""

    periods: int
    longest: int
    anchored: bool  # every window begins with the first period

    @property
    def firsts(self) -> range:
        """The periods with which a window may begin."""
        return range(1 if self.anchored else self.periods)

    def __len__(self) -> int:
        return sum(min(self.longest, self.periods - first) for first in self.firsts)

    def sums(self, running: np.ndarray, first: int) -> np.ndarray:
        """From running totals along axis 1, those of the windows that begin at `first`, from the shortest."""
        ends = running[:, first : first + self.longest]
        return ends - running[:, first - 1 : first] if first else ends


@dataclass(frozen=True, kw_only=True)
class Cylinder:
    """A circle in a window of time."""

    centre: int
    size: int  # how many of the centre's places it holds
    first: int
    last: int
    observed: int
    expected: float
    statistic: float


@dataclass(frozen=True)
class _Rings:
    """Of some centres with equally many rings: every first ring, then every second, and so on."""

    centres: np.ndarray
    starts: np.ndarray  # each ring's position in `Circles.places`
    sizes: np.ndarray

    @property
    def centre_of_ring(self) -> np.ndarray:
        return np.tile(self.centres, len(self.starts) // len(self.centres))


@dataclass(frozen=True, kw_only=True)
class _Totals:
    """Rings x windows, for the windows that begin with one period. All are summed from the centre outwards."""

    rings: _Rings
    first_period: int
    cases: np.ndarray  # out to the ring's last place, with a third axis for the replicates
    least_expected: np.ndarray  # out to its first place
    expected: np.ndarray  # out to its last place


@dataclass(frozen=True, kw_only=True)
class _Opened:
    """The cylinders inside some rings."""

    parent: np.ndarray  # which of the opened rings each is from
    last_place: np.ndarray  # its position in `Circles.places`
    observed: np.ndarray
    expected: np.ndarray


class Search:
    """Finds the best cylinders of the data, and the highest statistic of each replicate."""

    def __init__(self, model: NullModel, circles: Circles, windows: Windows) -> None:
        self.model = model
        self.circles = circles
        self.windows = windows
        self.running_expected = np.cumsum(model.expected, axis=1)
        most_expected = self._most_expected()
        self.count_type = count_type(most_expected.max(initial=0))

        ring_number = (np.sqrt(most_expected) / RING_WIDTH).astype(np.int32)
        begins_ring = np.diff(ring_number, prepend=-1) != 0
        has_places = np.diff(circles.starts) > 0
        begins_ring[circles.starts[:-1][has_places]] = True
        self.ring_starts = np.append(np.flatnonzero(begins_ring), len(begins_ring))
        self.first_ring = np.searchsorted(self.ring_starts, circles.starts)  # of each centre

    def _most_expected(self) -> np.ndarray:
        """For each circle, an upper limit to what it expects in any window."""
        circles, windows = self.circles, self.windows
        by_place = np.max([windows.sums(self.running_expected, first)[:, -1] for first in windows.firsts], axis=0)
        so_far = np.append(0, np.cumsum(by_place[circles.places]))
        before_centre = np.repeat(so_far[circles.starts[:-1]], np.diff(circles.starts))
        return np.maximum(so_far[1:] - before_centre, 0)

    def best_by_centre(self, progress: Progress) -> list[Cylinder]:
        """Each centre's best cylinder in the data, if it has one; the strongest first, and of equals the smallest."""
        observed = self.model.observed.astype(np.int64)
        # The data are treated as a single replicate.
        replicate = csr_matrix(observed)
        by_place = np.cumsum(observed, axis=1)[:, :, None]
        best = np.zeros(len(self.circles))
        found: list[Cylinder] = []
        for rings, _ in stages(list(self._blocks(_BYTES_A_PERIOD * self.windows.periods)), progress):
            for totals in self._totals(rings, replicate):
                found += self._best_so_far(best, totals, by_place)
        found.sort(key=lambda one: (-round(one.statistic, 7), one.size, one.last - one.first, -one.centre, one.first))
        _, first_of_centre = np.unique([one.centre for one in found], return_index=True)
        return [found[at] for at in np.sort(first_of_centre)]

    def _best_so_far(self, best: np.ndarray, totals: _Totals, by_place: np.ndarray) -> list[Cylinder]:
        """Raise each centre's `best` statistic, and give the cylinders that reach it."""
        statistic = self.model.statistic
        centre_of_ring = totals.rings.centre_of_ring
        cases = totals.cases[:, :, 0]
        # The circle that ends with its ring is known without opening the ring.
        np.maximum.at(best, centre_of_ring, statistic(cases, totals.expected).max(axis=1))

        bound = statistic(cases, totals.least_expected)
        ring, window = np.nonzero((bound > 0) & (bound >= best[centre_of_ring, None] * (1 - TIE)))
        opened = self._open(totals, by_place, ring, window, np.zeros_like(ring))
        scores = statistic(opened.observed, opened.expected)
        centre = centre_of_ring[ring[opened.parent]]
        np.maximum.at(best, centre, scores)
        return [
            Cylinder(
                centre=int(centre[at]),
                size=int(opened.last_place[at] + 1 - self.circles.starts[centre[at]]),
                first=totals.first_period,
                last=totals.first_period + int(window[opened.parent[at]]),
                observed=int(opened.observed[at]),
                expected=float(opened.expected[at]),
                statistic=float(scores[at]),
            )
            for at in np.flatnonzero((scores > 0) & (scores >= best[centre] * (1 - TIE))).tolist()
        ]

    def maxima(self, simulations: int, rng: np.random.Generator, progress: Progress) -> np.ndarray:
        """The highest statistic in each replicate."""
        maxima = np.zeros(simulations)
        places, periods = self.running_expected.shape
        cases = self.model.observed.sum()
        bytes_a_place = periods * self.count_type.itemsize
        parts = list(batches(simulations, places * bytes_a_place + _BYTES_A_CASE * cases, _BATCH_BYTES))
        for batch, report in stages(parts, progress):
            best = maxima[batch]
            replicates = as_type(self.model.simulate(len(best), rng), self.count_type)
            if cases > places * periods / 2:
                replicates = csr_matrix(replicates.toarray())  # sums the entries that repeat
            by_place = running_counts(replicates, np.arange(places), np.arange(places + 1), periods)
            for rings, _ in stages(list(self._blocks(len(best) * bytes_a_place)), report):
                for totals in self._totals(rings, replicates):
                    self._raise_maxima(best, totals, by_place)
        return maxima

    def _raise_maxima(self, best: np.ndarray, totals: _Totals, by_place: np.ndarray) -> None:
        """Raise each replicate's `best` statistic to the highest in these rings."""
        statistic = self.model.statistic
        cases = totals.cases.reshape(-1, len(best))
        least_expected = totals.least_expected.ravel()
        # A quick sieve against the lowest of the maxima, and then each replicate against its own.
        found = contenders(cases, least_expected, statistic, best.min())
        bound = statistic(cases[found.cylinder, found.replicate], least_expected[found.cylinder])
        hopeful = bound > best[found.replicate]
        ring, window = np.divmod(found.cylinder[hopeful], totals.cases.shape[1])
        replicate = found.replicate[hopeful]
        opened = self._open(totals, by_place, ring, window, replicate)
        np.maximum.at(best, replicate[opened.parent], statistic(opened.observed, opened.expected))

    def _blocks(self, bytes_a_ring: int) -> Iterator[_Rings]:
        """All rings, a few centres at a time. The first blocks are small: they raise the bar for the rest."""
        depths = np.diff(self.first_ring)
        scattered = np.argsort(np.arange(len(depths)) * _GOLDEN % 1)
        block_size = 1
        for depth in np.unique(depths[depths > 0])[::-1]:
            waiting = scattered[depths[scattered] == depth]
            while len(waiting):
                block_size = max(1, min(2 * block_size, BLOCK_BYTES // (depth * bytes_a_ring)))
                centres, waiting = waiting[:block_size], waiting[block_size:]
                ring = (np.arange(depth)[:, None] + self.first_ring[centres]).ravel()
                yield _Rings(centres, self.ring_starts[ring], self.ring_starts[ring + 1] - self.ring_starts[ring])

    def _totals(self, rings: _Rings, replicates: csr_matrix) -> Iterator[_Totals]:
        """The rings' counts and expected counts, for each period with which a window may begin."""
        places = self.circles.places[spans(rings.starts, rings.sizes)]
        starts = np.append(0, np.cumsum(rings.sizes))
        members = csr_matrix((np.ones(len(places)), places, starts), (len(rings.sizes), len(self.running_expected)))
        cases = running_counts(replicates, places, starts, self.windows.periods)
        expected = members @ self.running_expected
        least_expected = self.running_expected[places[starts[:-1]]]

        centres = len(rings.centres)
        for at in range(centres, len(cases), centres):
            outer, inner = slice(at, at + centres), slice(at - centres, at)
            cases[outer] += cases[inner]
            least_expected[outer] += expected[inner]
            expected[outer] += expected[inner]

        for first in self.windows.firsts:
            yield _Totals(
                rings=rings,
                first_period=first,
                cases=self.windows.sums(cases, first),
                least_expected=self.windows.sums(least_expected, first),
                expected=self.windows.sums(expected, first),
            )

    def _open(
        self, totals: _Totals, by_place: np.ndarray, ring: np.ndarray, window: np.ndarray, replicate: np.ndarray
    ) -> _Opened:
        """The circles that end in these rings and have just gained a case, as no other can be the best.

        `ring`, `window` and `replicate` have an entry for each ring to open. `by_place` holds the running counts, as
        places x periods x replicates.
        """
        _, periods, replicates = by_place.shape
        sizes = totals.rings.sizes[ring]
        parent = np.repeat(np.arange(len(ring)), sizes)
        position = spans(totals.rings.starts[ring], sizes)

        # What each place of the rings holds and expects in the window: a difference of two running totals.
        first_cell = self.circles.places[position].astype(np.int64) * periods + totals.first_period
        last_cell = first_cell + window[parent]
        own_replicate = replicate[parent]
        cases = by_place.take(last_cell * replicates + own_replicate)
        expected = self.running_expected.take(last_cell)
        if totals.first_period:
            cases = cases - by_place.take((first_cell - 1) * replicates + own_replicate)
            expected = expected - self.running_expected.take(first_cell - 1)

        # A circle has its whole ring's total, less what lies in the ring beyond it.
        gained = np.flatnonzero(cases)
        cases_so_far = np.cumsum(cases, dtype=np.int64)
        expected_so_far = np.cumsum(expected)
        ring_end = np.cumsum(sizes) - 1
        case_offset = totals.cases[ring, window, replicate] - cases_so_far[ring_end]
        expected_offset = totals.expected[ring, window] - expected_so_far[ring_end]
        return _Opened(
            parent=parent[gained],
            last_place=position[gained],
            observed=case_offset[parent[gained]] + cases_so_far[gained],
            expected=expected_offset[parent[gained]] + expected_so_far[gained],
        )
