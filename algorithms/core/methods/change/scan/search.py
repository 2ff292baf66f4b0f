"""The best of all cylinders: every growing circle, in every window of time.

The result is that of trying them all, but few are tried. The places round a centre are taken in rings. No circle that
ends in a ring can beat the count of the whole ring set against what is expected up to its first place, and a ring is
opened only where that bound beats the best so far.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix

from ....progress import Progress, stages
from .circles import Circles, spans
from .models import NullModel
from .replicates import BLOCK_BYTES, as_type, batches, contenders, count_type, running_counts

# The root of the expected count grows by this much across a ring. It sets only the speed; timed on Chicago.
RING_WIDTH = 0.3
_BATCH_BYTES = 200_000_000
TIE = 1e-7  # statistics this close, as a share, differ only by rounding


@dataclass(frozen=True)
class Windows:
    periods: int
    longest: int
    anchored: bool  # every window begins with the first period

    @property
    def firsts(self) -> range:
        return range(1 if self.anchored else self.periods)

    def __len__(self) -> int:
        return sum(min(self.longest, self.periods - first) for first in self.firsts)

    def sums(self, running: np.ndarray, first: int) -> np.ndarray:
        """From running totals along axis 1, those of the windows that begin at `first`."""
        ends = running[:, first : first + self.longest]
        return ends - running[:, first - 1 : first] if first else ends


@dataclass(frozen=True)
class Cylinder:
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
    first: np.ndarray  # each ring's position in `Circles.places`
    sizes: np.ndarray


class Search:
    def __init__(self, model: NullModel, circles: Circles, windows: Windows) -> None:
        self.model, self.circles, self.windows = model, circles, windows
        self.expected = np.cumsum(model.expected, axis=1)
        most = np.max([windows.sums(self.expected, first)[:, -1] for first in windows.firsts], axis=0)
        so_far, sizes = np.append(0, np.cumsum(most[circles.places])), np.diff(circles.starts)
        inside = np.maximum(so_far[1:] - np.repeat(so_far[circles.starts[:-1]], sizes), 0)
        self.count_type = count_type(inside.max(initial=0))
        opens = np.diff((np.sqrt(inside) / RING_WIDTH).astype(np.int32), prepend=-1) != 0
        opens[circles.starts[:-1][sizes > 0]] = True
        self.ring_starts = np.append(np.flatnonzero(opens), len(opens))
        self.first_ring = np.searchsorted(self.ring_starts, circles.starts)

    def best_by_centre(self, progress: Progress) -> list[Cylinder]:
        """Each centre's best cylinder in the data, if it has one; the strongest first, and of equals the smallest."""
        dealt, statistic = csr_matrix(self.model.observed.astype(np.int64)), self.model.statistic
        by_place = np.cumsum(self.model.observed, axis=1).astype(np.int64)[:, :, None]
        found: list[Cylinder] = []
        best = np.zeros(len(self.circles))
        for rings, _ in stages(list(self._blocks(32 * self.windows.periods)), progress):
            centre = np.tile(rings.centres, len(rings.first) // len(rings.centres))
            for first, counts, least, whole in self._counted(rings, dealt):
                np.maximum.at(best, centre, statistic(counts[:, :, 0], whole).max(axis=1))
                bound = statistic(counts[:, :, 0], least)
                ring, length = np.nonzero((bound > 0) & (bound >= best[centre, None] * (1 - TIE)))
                row, end, observed, expected = self._opened(
                    rings, by_place, first, counts, whole, ring, length, 0 * ring
                )
                scores, own = statistic(observed, expected), centre[ring[row]]
                np.maximum.at(best, own, scores)
                kept = (scores > 0) & (scores >= best[own] * (1 - TIE))
                size, last = end + 1 - self.circles.starts[own], first + length[row]
                columns = (own, size, np.full(len(own), first), last, observed, expected, scores)
                found += map(Cylinder, *(column[kept].tolist() for column in columns))
        found.sort(key=lambda one: (-round(one.statistic, 7), one.size, one.last - one.first, -one.centre, one.first))
        centres = np.array([one.centre for one in found], int)
        return [found[at] for at in np.sort(np.unique(centres, return_index=True)[1])]

    def maxima(self, simulations: int, rng: np.random.Generator, progress: Progress) -> np.ndarray:
        """The highest statistic in each replicate."""
        maxima, (places, periods) = np.zeros(simulations), self.expected.shape
        cases, cell_bytes = self.model.observed.sum(), periods * self.count_type.itemsize
        parts = list(batches(simulations, places * cell_bytes + 40 * cases, _BATCH_BYTES))
        for batch, report in stages(parts, progress):
            best = maxima[batch]
            dealt = as_type(self.model.deal(len(best), rng), self.count_type)
            if cases > places * periods / 2:
                dealt = csr_matrix(dealt.toarray())  # sums the entries that repeat
            by_place = running_counts(dealt, np.arange(places), np.arange(places + 1), periods)
            for rings, _ in stages(list(self._blocks(len(best) * cell_bytes)), report):
                self._raise(best, rings, dealt, by_place)
        return maxima

    def _raise(self, best: np.ndarray, rings: _Rings, dealt: csr_matrix, by_place: np.ndarray) -> None:
        statistic = self.model.statistic
        for first, counts, least, whole in self._counted(rings, dealt):
            flat, least = counts.reshape(-1, len(best)), least.ravel()
            row, replicate = contenders(flat, least, statistic, best.min())
            hopeful = statistic(flat[row, replicate], least[row]) > best[replicate]
            (ring, length), replicate = np.divmod(row[hopeful], counts.shape[1]), replicate[hopeful]
            row, _, observed, expected = self._opened(rings, by_place, first, counts, whole, ring, length, replicate)
            np.maximum.at(best, replicate[row], statistic(observed, expected))

    def _blocks(self, bytes_a_ring: int) -> Iterator[_Rings]:
        """The first blocks are small: they raise the bar that the rest must pass."""
        depths, most = np.diff(self.first_ring), 1
        scattered = np.argsort(np.arange(len(depths)) * (5**0.5 - 1) / 2 % 1)
        for depth in np.unique(depths[depths > 0])[::-1]:
            centres = scattered[depths[scattered] == depth]
            while len(centres):
                most = max(1, min(2 * most, BLOCK_BYTES // (depth * bytes_a_ring)))
                block, centres = centres[:most], centres[most:]
                ring = (np.arange(depth)[:, None] + self.first_ring[block]).ravel()
                yield _Rings(block, self.ring_starts[ring], self.ring_starts[ring + 1] - self.ring_starts[ring])

    def _counted(self, rings: _Rings, dealt: csr_matrix) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """For each first period, by ring and length of window: the replicates' counts out to the ring's end, and
        what is expected out to its first place and to its end."""
        places, starts = self.circles.places[spans(rings.first, rings.sizes)], np.append(0, np.cumsum(rings.sizes))
        counts, step = running_counts(dealt, places, starts, self.windows.periods), len(rings.centres)
        whole = (
            csr_matrix((np.ones(len(places)), places, starts), (len(starts) - 1, len(self.expected))) @ self.expected
        )
        least = self.expected[places[starts[:-1]]]
        for at in range(step, len(counts), step):
            counts[at : at + step] += counts[at - step : at]
            least[at : at + step] += whole[at - step : at]
            whole[at : at + step] += whole[at - step : at]
        sums = self.windows.sums
        for first in self.windows.firsts:
            yield first, sums(counts, first), sums(least, first), sums(whole, first)

    def _opened(
        self,
        rings: _Rings,
        by_place: np.ndarray,
        first: int,
        counts: np.ndarray,
        whole: np.ndarray,
        ring: np.ndarray,
        length: np.ndarray,
        replicate: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The circles that end in these rings and have just gained a case, as no other can be the best.

        Of each: which entry it is from, its last place's position in `Circles.places`, and its two counts.
        """
        sizes, (_, periods, replicates) = rings.sizes[ring], by_place.shape
        row, position = np.repeat(np.arange(len(ring)), sizes), spans(rings.first[ring], sizes)
        start = self.circles.places[position].astype(np.int64) * periods + first
        last, own = start + length[row], replicate[row]
        cases, due = by_place.take(last * replicates + own), self.expected.take(last)
        if first:
            cases, due = cases - by_place.take((start - 1) * replicates + own), due - self.expected.take(start - 1)
        gained, ends = np.flatnonzero(cases), np.cumsum(sizes) - 1
        row, cases, due = row[gained], np.cumsum(cases, dtype=np.int64), np.cumsum(due)
        observed = (counts[ring, length, replicate] - cases[ends])[row] + cases[gained]
        return row, position[gained], observed, (whole[ring, length] - due[ends])[row] + due[gained]
