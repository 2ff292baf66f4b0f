"""K-median-centres: the k curves that minimise the total Euclidean distance from each cell's curve to the nearest.

Jiang and others (2021), section 3.3.2. Each centre is the geometric median of its cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent

_BLOCK = 2**16  # values at a time, few enough to stay in the processor's cache
_SEARCH_VALUES, _SEARCH_CURVES = 500_000, 12_000  # starts are compared on at most so many
_ROUGH, _EXACT = 3e-3, 1e-6  # the step at which to stop, as a share of the mean distance
_MEMORY = 6  # earlier steps that the acceleration draws on
_MOST_STEPS = 2000


@dataclass(frozen=True)
class Curves:
    """Distinct curves, each with the number of cells that have it."""

    values: np.ndarray  # steps x curves
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def squares(self) -> np.ndarray:
        return np.concatenate([np.einsum("ij,ij->j", block, block) for _, block in self.blocks()])

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        size = max(_BLOCK // len(self.values), 256)
        for start in range(0, len(self), size):
            which = slice(start, start + size)
            yield which, self.values[:, which].astype(float, copy=False)

    def distances(self, centres: np.ndarray) -> np.ndarray:
        """Centres x curves."""
        squared = np.hstack([_offsets(centres, block) for _, block in self.blocks()]) + self.squares
        return np.sqrt(np.maximum(squared, 0))

    def nearest(self, centres: np.ndarray) -> np.ndarray:
        return np.concatenate([_offsets(centres, block).argmin(axis=0) for _, block in self.blocks()])

    def sample(self, size: int) -> "Curves":
        """An even sample of the cells. A curve that many cells share keeps its weight."""
        if len(self) <= size:
            return Curves(self.values.astype(float), self.weights)
        running = np.cumsum(self.weights)
        # Every curve heavier than the spacing is taken, so the spacing is set by the rest.
        spacing = np.minimum(self.weights, running[-1] / size).sum() / size
        hits = np.diff(np.floor(running / spacing + 0.5), prepend=0)
        return Curves(self.values.compress(hits > 0, axis=1).astype(float), hits[hits > 0] * spacing)


@dataclass(frozen=True)
class Clustering:
    centres: np.ndarray  # clusters x steps
    labels: np.ndarray  # each cell's cluster
    total_distance: float


@dataclass(frozen=True)
class Cells:
    """The cells' curves, made ready for clustering with any k."""

    series: np.ndarray  # steps x cells
    curves: Curves
    curve_of_cell: np.ndarray

    @classmethod
    def of(cls, series: np.ndarray) -> "Cells":
        # Curves are told apart by one weighted sum, which also orders them from quiet to busy.
        key = np.zeros(series.shape[1])
        for values, factor in zip(series, np.random.default_rng(0).uniform(1, 2, (len(series), 1))):
            key += values * factor
        _, curve_of_cell, sizes = np.unique(key, return_inverse=True, return_counts=True)
        example = np.empty(len(sizes), np.int64)
        example[curve_of_cell] = np.arange(len(key))
        return cls(series, Curves(series.take(example, axis=1), sizes.astype(float)), curve_of_cell)

    def cluster(
        self, k: int, rng: np.random.Generator, starts: int = 10, progress: Progress = silent, *, spss: bool = True
    ) -> Clustering:
        """The best of `starts` seeded starts and, with `spss`, the paper's. That one is always followed to the end."""
        if k > len(self.curves):
            raise UserError(
                f"{k} zones were asked for, but the number of different curves among the cells is {len(self.curves)}. "
                "Ask for fewer zones (CLUSTERS), or use a smaller cell size or more incidents."
            )
        search = self.curves.sample(max(min(_SEARCH_CURVES, _SEARCH_VALUES // len(self.series)), 50 * k))
        finalists = []
        if spss:
            first = spss_start(self.series, k, part(progress, 0, 0.1))
            finalists.append(descend(search, first, _ROUGH, cancel_only(progress))[0])
        if starts:
            finalists.append(best_rough_centres(search, k, rng, starts, part(progress, 0.1, 0.4)))
        stages = np.linspace(0.4, 1, len(finalists) + 1)
        ends = [
            descend(self.curves, centres, _EXACT, part(progress, *stages[index : index + 2]))
            for index, centres in enumerate(finalists)
        ]
        centres, total = min(ends, key=lambda end: end[1])
        return Clustering(centres, self.curves.nearest(centres)[self.curve_of_cell], total)


def best_rough_centres(
    curves: Curves,
    k: int,
    rng: np.random.Generator,
    starts: int,
    progress: Progress = silent,
    also: np.ndarray | None = None,
) -> np.ndarray:
    """The centres, not yet exact, from the best of some seeded starts and `also` a given one."""
    firsts = [_seeded_start(curves, k, rng) for _ in range(starts)] + ([] if also is None else [also])
    ends = [
        descend(curves, first, _ROUGH, part(progress, index / len(firsts), (index + 1) / len(firsts)))
        for index, first in enumerate(firsts)
    ]
    return min(ends, key=lambda end: end[1])[0]


def descend(
    curves: Curves, centres: np.ndarray, tolerance: float = _EXACT, progress: Progress = silent
) -> tuple[np.ndarray, float]:
    """Assign and move the centres in turn until they rest. Returns them with the total distance.

    Anderson's (1965) extrapolation from the last few steps is kept only where it lowers the total.
    """
    targets: list[np.ndarray] = []
    moves: list[np.ndarray] = []
    target, total = _step(curves, centres)
    for done in range(_MOST_STEPS):
        progress(done / (done + 30))
        if np.linalg.norm(target - centres, axis=1).max() <= tolerance * total / curves.weights.sum():
            break
        targets, moves = [*targets[-_MEMORY:], target.ravel()], [*moves[-_MEMORY:], (target - centres).ravel()]
        if len(moves) > 1:
            mix = np.linalg.lstsq(np.diff(moves, axis=0).T, moves[-1], rcond=1e-8)[0]
            guess = target - (mix @ np.diff(targets, axis=0)).reshape(target.shape)
            beyond, guess_total = _step(curves, guess)
            if guess_total < total:
                centres, target, total = guess, beyond, guess_total
                continue
            targets, moves = targets[-1:], moves[-1:]
        centres, before = target, total
        target, total = _step(curves, centres)
        if total >= before:  # as near as rounding allows
            break
    return target, total


def _offsets(centres: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Squared distances, centres x curves, less each curve's own square."""
    offsets = (-2 * centres) @ block
    offsets += (centres * centres).sum(axis=1)[:, None]
    return offsets


def _step(curves: Curves, centres: np.ndarray) -> tuple[np.ndarray, float]:
    """Each centre moved towards the geometric median of the curves nearest to it, and the total distance before.

    The paper's equation 4 is Weiszfeld's step: the mean T of the curves, each with the pull weight / distance.
    It fails on a curve y, and crawls near one. So the curve that pulls hardest is kept out of T, and the step goes to
    y + max(0, 1 - weight of y / (total pull * |T - y|)) (T - y), which on y itself is Vardi and Zhang's (2000).
    """
    clusters = np.arange(len(centres))
    sums, pulls = np.zeros(centres.shape), np.zeros(len(centres))
    anchors, hardest = np.zeros(len(centres), np.int64), np.zeros(len(centres))
    total, least = 0.0, (1e-7 * np.abs(centres).max() or 1e-12) ** 2
    for which, block in curves.blocks():
        offsets = _offsets(centres, block)
        nearest = offsets.min(axis=0)
        member = offsets == nearest
        if np.count_nonzero(member) > len(nearest):
            member = offsets.argmin(axis=0) == clusters[:, None]
        distances = np.sqrt(np.maximum(nearest + curves.squares[which], least))
        total += distances @ curves.weights[which]
        pull = np.multiply(member, curves.weights[which] / distances, out=offsets)
        sums += pull @ block.T
        pulls += pull.sum(axis=1)
        at = pull.argmax(axis=1)
        harder = pull[clusters, at] > hardest
        anchors[harder], hardest[harder] = which.start + at[harder], pull[clusters, at][harder]
    anchor = curves.values[:, anchors].T.astype(float)
    resultant = sums - pulls[:, None] * anchor
    strength, held = np.linalg.norm(resultant, axis=1), curves.weights[anchors]
    free = strength > held
    moved = anchor.copy()
    moved[free] += resultant[free] * ((1 - held[free] / strength[free]) / (pulls - hardest)[free])[:, None]
    for empty in np.flatnonzero(pulls == 0):
        moved[empty] = curves.values[:, (curves.distances(moved[pulls > 0]).min(axis=0) * curves.weights).argmax()]
        pulls[empty] = 1
    return moved, float(total)


def _seeded_start(curves: Curves, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each centre is the best of three curves, drawn in proportion to their distance from the earlier centres."""
    chosen: list[np.ndarray] = []
    nearest = np.full(len(curves), np.inf)
    for _ in range(k):
        running = np.cumsum(curves.weights * nearest if chosen else curves.weights)
        drawn = np.searchsorted(running, rng.random(3 if chosen else 1) * running[-1])
        candidates = curves.values[:, drawn].T.astype(float)
        after = np.minimum(curves.distances(candidates), nearest)
        best = (after @ curves.weights).argmin()
        chosen.append(candidates[best])
        nearest = after[best]
    return np.array(chosen)


def spss_start(series: np.ndarray, k: int, progress: Progress = silent) -> np.ndarray:
    """The single pass of SPSS's QUICK CLUSTER over the cells in order, beginning with the first k as centres.

    A cell further from every centre than the two closest centres are from each other replaces the nearer of those two.
    Otherwise it replaces its nearest centre, if it is further from its second nearest than that centre is from any.
    """
    centres = series[:, :k].T.astype(float)
    start, size, cells = k, 64, series.shape[1]
    while start < cells and k > 1:
        progress(start / cells)
        between = ((centres[:, None] - centres) ** 2).sum(axis=2) + np.diag(np.full(k, np.inf))
        block = series[:, start : start + size].astype(float)
        squared = _offsets(centres, block) + np.einsum("ij,ij->j", block, block)
        nearest = squared.argmin(axis=0)
        first, second = np.partition(squared, 1, axis=0)[:2]
        gaps = between.min(axis=1) * (1 + 1e-9)  # so that rounding breaks no tie
        apart = first > gaps.min()
        replacing = np.flatnonzero(apart | (second > gaps[nearest]))
        if not len(replacing):
            start, size = start + size, min(2 * size, max(_BLOCK // len(series), 64))
            continue
        cell = replacing[0]
        pair = np.array(np.unravel_index(between.argmin(), between.shape))
        centres[pair[squared[pair, cell].argmin()] if apart[cell] else nearest[cell]] = block[:, cell]
        start, size = start + cell + 1, 64
    return centres
