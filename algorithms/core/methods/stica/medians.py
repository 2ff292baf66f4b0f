"""K-median-centres: the k curves that minimise the total Euclidean distance from each cell's curve to the nearest.

Jiang and others (2021), section 3.3.2. Each centre is the geometric median of its cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent

# The step at which a descent stops, as a share of the mean distance. A rough one is enough to compare starts.
ROUGH = 3e-3
EXACT = 1e-6
# The rest were tuned for speed on Chicago's burglaries.
_BLOCK = 2**16  # values at a time, few enough to stay in the processor's cache
_SEARCH_VALUES = 500_000  # starts are compared on at most so many values
_SEARCH_CURVES = 12_000  # and so many curves
_MEMORY = 6  # earlier steps that the acceleration draws on
_MOST_STEPS = 2000


@dataclass(frozen=True)
class Curves:
    """Distinct curves, each with its weight, such as the number of cells that have it."""

    values: np.ndarray  # steps x curves
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def squares(self) -> np.ndarray:
        """Each curve's squared length."""
        return np.concatenate([np.einsum("ij,ij->j", block, block) for _, block in self.blocks()])

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The curves, a few at a time, with their positions."""
        size = max(_BLOCK // len(self.values), 256)
        for start in range(0, len(self), size):
            which = slice(start, start + size)
            yield which, self.values[:, which].astype(float, copy=False)

    def distances(self, centres: np.ndarray) -> np.ndarray:
        """Centres x curves."""
        squared = np.hstack([_offsets(centres, block) for _, block in self.blocks()]) + self.squares
        return np.sqrt(np.maximum(squared, 0))

    def nearest(self, centres: np.ndarray) -> np.ndarray:
        """Each curve's nearest centre."""
        return np.concatenate([_offsets(centres, block).argmin(axis=0) for _, block in self.blocks()])

    def sample(self, size: int) -> "Curves":
        """A systematic sample in proportion to weight. A heavy curve keeps its weight."""
        if len(self) <= size:
            return Curves(self.values.astype(float), self.weights)
        running = np.cumsum(self.weights)
        # Every curve heavier than the spacing is taken, so the spacing is set by the rest.
        spacing = np.minimum(self.weights, running[-1] / size).sum() / size
        hits = np.diff(np.floor(running / spacing + 0.5), prepend=0)
        return Curves(self.values.compress(hits > 0, axis=1).astype(float), hits[hits > 0] * spacing)


@dataclass(frozen=True)
class Resting:
    """Where a descent came to rest."""

    centres: np.ndarray  # clusters x steps
    total_distance: float
    converged: bool = True


@dataclass(frozen=True)
class Clustering:
    """The best centres, and the cells that go to each."""

    centres: np.ndarray  # clusters x steps
    labels: np.ndarray  # each cell's cluster
    total_distance: float
    converged: bool


@dataclass(frozen=True)
class Cells:
    """The cells' curves, made ready for clustering with any k."""

    series: np.ndarray  # steps x cells
    curves: Curves
    curve_of_cell: np.ndarray

    @classmethod
    def of(cls, series: np.ndarray) -> "Cells":
        """Cells with the same curve, such as all the empty ones, are clustered as one."""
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
            raise too_few_curves(k, len(self.curves))
        sample = self.curves.sample(max(min(_SEARCH_CURVES, _SEARCH_VALUES // len(self.series)), 50 * k))
        finalists = []
        if spss:
            papers_start = spss_start(self.series, k, part(progress, 0, 0.1))
            finalists.append(descend(sample, papers_start, ROUGH, cancel_only(progress)).centres)
        if starts:
            finalists.append(best_rough_centres(sample, k, rng, starts, part(progress, 0.1, 0.4)))
        best = _best_descent(self.curves, finalists, EXACT, part(progress, 0.4, 1))
        labels = self.curves.nearest(best.centres)[self.curve_of_cell]
        return Clustering(best.centres, labels, best.total_distance, best.converged)


def too_few_curves(k: int, curves: int) -> UserError:
    """The refusal of more zones than there are curves."""
    return UserError(
        f"{k} zones were asked for, but the number of different curves among the cells is {curves}. "
        "Ask for fewer zones (CLUSTERS), or use a smaller cell size or more incidents."
    )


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
    return _best_descent(curves, firsts, ROUGH, progress).centres


def _best_descent(curves: Curves, starts: list[np.ndarray], tolerance: float, progress: Progress) -> Resting:
    ends = [
        descend(curves, start, tolerance, part(progress, index / len(starts), (index + 1) / len(starts)))
        for index, start in enumerate(starts)
    ]
    return min(ends, key=lambda end: end.total_distance)


def descend(curves: Curves, centres: np.ndarray, tolerance: float = EXACT, progress: Progress = silent) -> Resting:
    """Assign the curves and move the centres in turn, until the centres rest.

    Anderson's (1965) extrapolation from the last few steps is kept only where it lowers the total distance.
    """
    targets: list[np.ndarray] = []  # where the last steps led
    moves: list[np.ndarray] = []  # and how far they went
    target, total = _step(curves, centres)
    for done in range(_MOST_STEPS):
        progress(done / (done + 30))
        longest_move = np.linalg.norm(target - centres, axis=1).max()
        if longest_move <= tolerance * total / curves.weights.sum():
            return Resting(target, total)
        targets = [*targets[-_MEMORY:], target.ravel()]
        moves = [*moves[-_MEMORY:], (target - centres).ravel()]
        if len(moves) > 1:
            mix = np.linalg.lstsq(np.diff(moves, axis=0).T, moves[-1], rcond=1e-8)[0]
            leap = target - (mix @ np.diff(targets, axis=0)).reshape(target.shape)
            target_after_leap, total_after_leap = _step(curves, leap)
            if total_after_leap < total:
                centres = leap
                target, total = target_after_leap, total_after_leap
                continue
            del targets[:-1], moves[:-1]
        centres = target
        total_before = total
        target, total = _step(curves, centres)
        if total >= total_before:  # as near as rounding allows
            return Resting(target, total)
    return Resting(target, total, converged=False)


def _offsets(centres: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Squared distances, centres x curves, less each curve's own square."""
    offsets = (-2 * centres) @ block
    offsets += (centres * centres).sum(axis=1)[:, None]
    return offsets


@dataclass(frozen=True, kw_only=True)
class _Pulls:
    """What the curves do to their nearest centres. A curve pulls with its weight over its distance."""

    weighted_sum: np.ndarray  # clusters x steps: of the curves, each times its pull
    total: np.ndarray
    anchor: np.ndarray  # the position of the curve that pulls hardest
    anchor_pull: np.ndarray
    total_distance: float


def _pulls(curves: Curves, centres: np.ndarray) -> _Pulls:
    clusters = np.arange(len(centres))
    weighted_sum = np.zeros(centres.shape)
    total = np.zeros(len(centres))
    anchor = np.zeros(len(centres), np.int64)
    anchor_pull = np.zeros(len(centres))
    total_distance = 0.0
    least_square = (1e-7 * np.abs(centres).max() or 1e-12) ** 2  # rounding leaves less than this unknown
    for which, block in curves.blocks():
        offsets = _offsets(centres, block)
        nearest = offsets.min(axis=0)
        member = offsets == nearest
        if np.count_nonzero(member) > len(nearest):  # a tie goes to the first centre
            member = offsets.argmin(axis=0) == clusters[:, None]
        distances = np.sqrt(np.maximum(nearest + curves.squares[which], least_square))
        total_distance += distances @ curves.weights[which]
        pull = np.multiply(member, curves.weights[which] / distances, out=offsets)
        weighted_sum += pull @ block.T
        total += pull.sum(axis=1)
        hardest = pull.argmax(axis=1)
        harder = pull[clusters, hardest] > anchor_pull
        anchor[harder] = which.start + hardest[harder]
        anchor_pull[harder] = pull[clusters, hardest][harder]
    return _Pulls(
        weighted_sum=weighted_sum,
        total=total,
        anchor=anchor,
        anchor_pull=anchor_pull,
        total_distance=float(total_distance),
    )


def _step(curves: Curves, centres: np.ndarray) -> tuple[np.ndarray, float]:
    """Each centre moved towards the geometric median of the curves nearest to it, and the total distance before.

    The paper's equation 4 is Weiszfeld's step: the mean T of the curves, each weighted by its pull. It fails on a
    curve y, and crawls near one. So the curve y that pulls hardest is kept out of T, and the step goes to

        y + max(0, 1 - weight of y / (the others' pull * |T - y|)) (T - y)

    which, for a centre on y itself, is the step of Vardi and Zhang (2000).
    """
    pulls = _pulls(curves, centres)
    anchors = curves.values[:, pulls.anchor].T.astype(float)
    resultant = pulls.weighted_sum - pulls.total[:, None] * anchors  # the others' pull, times T - y
    strength = np.linalg.norm(resultant, axis=1)
    anchor_weight = curves.weights[pulls.anchor]
    others_pull = pulls.total - pulls.anchor_pull
    free = strength > anchor_weight
    moved = anchors.copy()
    moved[free] += resultant[free] * ((1 - anchor_weight[free] / strength[free]) / others_pull[free])[:, None]

    # An empty cluster starts again on the curve that is worst served.
    filled = pulls.total > 0
    for empty in np.flatnonzero(~filled):
        worst_served = (curves.distances(moved[filled]).min(axis=0) * curves.weights).argmax()
        moved[empty] = curves.values[:, worst_served]
        filled[empty] = True
    return moved, pulls.total_distance


def _seeded_start(curves: Curves, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each centre is the best of three curves, drawn in proportion to their distance from the earlier centres."""
    chosen: list[np.ndarray] = []
    nearest = np.full(len(curves), np.inf)
    for _ in range(k):
        running = np.cumsum(curves.weights * nearest if chosen else curves.weights)
        drawn = np.searchsorted(running, rng.random(3 if chosen else 1) * running[-1])
        candidates = curves.values[:, drawn].T.astype(float)
        nearest_with_each = np.minimum(curves.distances(candidates), nearest)
        best = (nearest_with_each @ curves.weights).argmin()
        chosen.append(candidates[best])
        nearest = nearest_with_each[best]
    return np.array(chosen)


def spss_start(series: np.ndarray, k: int, progress: Progress = silent) -> np.ndarray:
    """The single pass of SPSS's QUICK CLUSTER over the cells in order, beginning with the first k as centres.

    A cell further from every centre than the two closest centres are from each other replaces the nearer of those two.
    Otherwise it replaces its nearest centre, if it is further from its second nearest than that centre is from any.
    Few cells do either, so they are tried a block at a time. All distances here are squared.
    """
    centres = series[:, :k].T.astype(float)
    cells = series.shape[1]
    start = k
    block_size = 64
    while start < cells and k > 1:
        progress(start / cells)
        between_centres = ((centres[:, None] - centres) ** 2).sum(axis=2) + np.diag(np.full(k, np.inf))
        centre_gaps = between_centres.min(axis=1) * (1 + 1e-9)  # so that rounding breaks no tie
        block = series[:, start : start + block_size].astype(float)
        to_centres = _offsets(centres, block) + np.einsum("ij,ij->j", block, block)
        nearest = to_centres.argmin(axis=0)
        to_nearest, to_second = np.partition(to_centres, 1, axis=0)[:2]
        far_from_all = to_nearest > centre_gaps.min()
        replacing = np.flatnonzero(far_from_all | (to_second > centre_gaps[nearest]))
        if not len(replacing):
            start += block_size
            block_size = min(2 * block_size, max(_BLOCK // len(series), 64))
            continue
        cell = replacing[0]
        closest_pair = np.array(np.unravel_index(between_centres.argmin(), between_centres.shape))
        replaced = closest_pair[to_centres[closest_pair, cell].argmin()] if far_from_all[cell] else nearest[cell]
        centres[replaced] = block[:, cell]
        start += cell + 1
        block_size = 64
    return centres
