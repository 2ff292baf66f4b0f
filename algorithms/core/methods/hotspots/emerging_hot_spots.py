"""Emerging hot spots: Gi* for each area and period, its trend, and the pattern that the two make."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from ... import limits
from ...progress import Progress, part, silent, stages
from ...records.panel import Panel
from ...space.grid import CellShape, choose_cell_size, round_size_above
from ...space.places import adjoining
from ...stats.dispersion import overdispersion
from ...stats.significance import LEVEL, q_values, ratio
from ...stats.tails import count_tails, two_sided
from ...time.periods import PER_YEAR, Periods
from ..change.change import rate_test

KINDS = ("new", "consecutive", "intensifying", "persistent", "diminishing", "sporadic", "oscillating", "historical")
NONE, NEW, JUMP = "none", "new hot spot", "jump above its own past"
FEWEST_FOR_TREND = 4
SURGE_BASE = 12  # periods
_ENOUGH = 5  # incidents expected in a test: the usual rule of thumb for counts
_LARGEST_CELL = 500  # metres; with its neighbours, a cell is then a mile across
_EXTREME = 0.99  # the quantile; in the City of London, the cells above it hold a quarter of all crime
_WARM_Z = 1.0  # a hot spot that sinks this far has only wobbled round the threshold, which lies near 3


@dataclass(frozen=True)
class Spot:
    """Adjoining cells that are flagged now, or one area."""

    areas: np.ndarray  # the busiest first
    pattern: str | None  # NEW, JUMP, or else the pattern that holds most of its incidents
    counts: np.ndarray  # by period


@dataclass(frozen=True)
class Emerging:
    counts: np.ndarray  # areas x periods, like z, q and state
    weights: sparse.csr_matrix  # links each area to its neighbours and itself
    window: int  # periods that are added up for each test
    z: np.ndarray
    q: np.ndarray
    state: np.ndarray  # 1 hot, -1 cold, 0 neither
    trend_z: np.ndarray
    trend_q: np.ndarray
    pattern: np.ndarray  # None throughout where there is only one period
    surge_q: np.ndarray

    @cached_property
    def hot(self) -> np.ndarray:
        return self.state[:, -1] > 0

    @property
    def new(self) -> np.ndarray:
        return self.pattern == NEW

    @property
    def share_in_hot_spots(self) -> float:
        """Of the last period's incidents."""
        return float(ratio(self.counts[self.hot, -1].sum(), self.counts[:, -1].sum()))

    @property
    def surging(self) -> np.ndarray:
        """The areas that jumped above their own past, the clearest first."""
        return np.argsort(self.surge_q, kind="stable")[: (self.surge_q <= LEVEL).sum()]

    def spots(self, cells: np.ndarray | None = None) -> list[Spot]:
        """The new ones, those that jumped, then the other hot ones, each busiest first. `cells` are a grid's."""
        recent, fresh = self.counts[:, -self.window :].sum(axis=1), self.new | (self.surge_q <= LEVEL)
        lasting = self.hot & ~(fresh if cells is None else self.new)
        if cells is not None:  # the rise may lie in any of the cells that were tested together
            fresh = self.weights.T @ fresh > 0
        spots = [
            Spot(areas, NEW if self.new[areas].any() else JUMP, self.counts[areas].sum(axis=0))
            for areas in _groups(fresh, recent, cells)
        ]
        spots.sort(key=lambda spot: spot.pattern != NEW)
        for areas in _groups(lasting, recent, cells):
            held: Counter[str | None] = Counter()
            for area in areas:
                held[self.pattern[area]] += recent[area]
            spots.append(Spot(areas, held.most_common(1)[0][0], self.counts[areas].sum(axis=0)))
        return spots


def _groups(flagged: np.ndarray, counts: np.ndarray, cells: np.ndarray | None) -> list[np.ndarray]:
    areas = np.flatnonzero(flagged)[np.argsort(-counts[flagged], kind="stable")]
    group = np.arange(len(areas)) if cells is None else adjoining(cells[areas])
    members = np.split(areas[np.argsort(group, kind="stable")], np.cumsum(np.bincount(group))[:-1])
    return sorted(filter(len, members), key=lambda some: -counts[some].sum())


def emerging_hot_spots(panel: Panel, progress: Progress = silent, window: int = 0) -> Emerging:
    """Gi* on the counts of each period's window, with false discovery control over all of them.

    The trend is taken on single periods: overlapping windows are correlated, and would give false trends.
    """
    counts, periods = panel.counts, panel.periods
    weights = (panel.neighbours + sparse.identity(len(counts))).tocsr()
    window = min(window, len(periods)) or choose_window(counts, weights, periods)
    z, p = np.empty((2, len(periods), len(counts)))
    firsts = np.searchsorted(periods.numbers, periods.numbers - window + 1)
    for last, _ in stages(range(len(periods)), part(progress, 0, 0.6)):
        z[last], p[last] = hot_spot_test(counts[:, firsts[last] : last + 1].sum(axis=1), weights)
    z, q = z.T, q_values(p).T
    state = np.where(q <= LEVEL, np.where(z > 0, 1, -1), 0).astype(np.int8)
    trend_z = mann_kendall(gi_star(counts[:, counts.any(axis=0)], weights), part(progress, 0.6, 1))
    trend_q = q_values(2 * special.ndtr(-np.abs(trend_z)))
    pattern = np.full(len(counts), None)
    if len(periods) > 1:
        # The first windows are short, and would miss hot spots that were there all along.
        judged = slice(min(window - 1, len(periods) - 2) if window > 2 else 0, None)
        trend = np.where(trend_q <= LEVEL, np.sign(trend_z), 0)
        pattern = patterns(state[:, judged], z[:, judged], trend, shifts(counts, weights, window))
    return Emerging(counts, weights, window, z, q, state, trend_z, trend_q, pattern, surges(counts, weights))


def cell_size(xy: np.ndarray, incidents: int, periods: int, shape: CellShape) -> float:
    """The usual choice, but sparse counts get a longer window in place of cells too large to act on."""
    extent = np.ptp(np.quantile(xy, [0.01, 0.99], axis=0), axis=0).prod()
    largest = max(_LARGEST_CELL, round_size_above(np.sqrt(extent / limits.AREAS)))
    return min(choose_cell_size(xy[:, 0], xy[:, 1], incidents, periods, shape), largest)


def choose_window(counts: np.ndarray, weights: sparse.csr_matrix, periods: Periods) -> int:
    """The fewest periods, from two, in which the average neighbourhood has enough incidents to be judged."""
    per_period = (weights @ counts.mean(axis=1)).mean()
    longest = max(min(len(periods) // 2, round(2 * PER_YEAR[periods.unit])), 2)
    window = int(np.clip(np.ceil(_ENOUGH / per_period), 2, longest)) if per_period else 2
    return min(window, len(periods))


def hot_spot_test(counts: np.ndarray, weights: sparse.csr_matrix) -> tuple[np.ndarray, np.ndarray]:
    """Gi* of one set of counts, and p for the neighbourhood being high or low, or the area alone being high."""
    z = gi_star(counts[:, None], weights)[:, 0]
    p = _count_p(z, weights @ counts, np.diff(weights.indptr), counts.mean())
    # A few extreme areas would swell the spread, and hide those that come next.
    spread = np.minimum(counts, np.quantile(counts, _EXTREME)).std()
    alone_z = ratio(counts - counts.mean(), spread or counts.std())
    alone_p = _count_p(alone_z, counts, 1, counts.mean())
    # Three tails are tried, where each p allows for two.
    return z, np.minimum(1.5 * np.where((z > 0) & (alone_z > 0), np.minimum(p, alone_p), p), 1)


def _count_p(z: np.ndarray, sums: np.ndarray, size: np.ndarray | int, mean: float) -> np.ndarray:
    """The larger of the normal p and the Poisson p of a sum of `size` areas, which keeps sparse noise quiet."""
    # Few pairs of a sum and a size differ, and the tails are slow.
    width = len(sums) + 1
    pairs, pair = np.unique(sums.astype(np.int64) * width + size, return_inverse=True)
    sums, size = np.divmod(pairs, width)
    poisson = two_sided(*count_tails(sums, size * mean, size * mean))
    return np.maximum(2 * special.ndtr(-np.abs(z)), poisson[pair])


def surges(counts: np.ndarray, weights: sparse.csr_matrix) -> np.ndarray:
    """q for a jump in each area's share of all incidents, in the last period against the twelve before.

    Gi* compares an area with the others, so it cannot see a quiet place that has jumped to an average level.
    Where counts are sparse, each area is taken with its neighbours.
    """
    recent = counts[:, -2 * SURGE_BASE - 2 :]
    if recent.shape[1] <= FEWEST_FOR_TREND:
        return np.full(len(counts), np.nan)
    return q_values(
        _rise_p(recent if recent.mean() >= _ENOUGH else weights @ recent, recent.sum(axis=0), 1, SURGE_BASE)
    )


def shifts(counts: np.ndarray, weights: sparse.csr_matrix, window: int) -> np.ndarray:
    """1 where a neighbourhood's share of all incidents has risen against its own past, -1 where it has fallen.

    Every area is tested: those that are hot for the first time were picked for looking like a rise.
    """
    base = max(SURGE_BASE, 3 * window)
    recent = counts[:, -2 * base - 2 :]
    local, totals = weights @ recent, recent.sum(axis=0)
    p = np.array([_rise_p(local, totals, last, base) for last in {1, min(window, len(totals) // 2)}])
    rose, fell = (q_values(np.minimum(len(p) * np.fmin.reduce(tail), 1)) <= LEVEL for tail in (p, 1 - p))
    return rose.astype(int) - fell


def _rise_p(local: np.ndarray, totals: np.ndarray, last: int, base: int) -> np.ndarray:
    """One-sided, for the share in the `last` periods against that in the `base` before, allowing for usual swings."""
    local, now, before = local.T, slice(-last, None), slice(-last - base, -last)
    if not totals[now].any() or not totals[before].any():
        return np.full(local.shape[1], np.nan)
    dispersion: np.ndarray | float = 1.0
    if len(past := totals[:-last] + 0.5) > 1:
        dispersion = overdispersion(local[: -last - 1], local[1:-last], past[1:] / past[:-1])
    exposure = totals[now].sum() / totals[before].sum()
    change = rate_test(local[before].sum(axis=0), local[now].sum(axis=0), exposure, dispersion)
    return np.where(change.ratio <= 1, 1 - change.p / 2, change.p / 2)


def gi_star(counts: np.ndarray, weights: sparse.csr_matrix) -> np.ndarray:
    """The z of Gi* (Ord and Getis, 1995) for areas x periods. `weights` links each area to itself too.

    For a neighbourhood of k of the n areas with sum S, z = (S - k m) / sqrt(k v (n - k) / (n - 1)), where m and v
    are the mean and variance of the period's counts.
    """
    areas, size = len(counts), np.diff(weights.indptr)[:, None]
    variance = size * (areas - size) / max(areas - 1, 1) * counts.var(axis=0)
    return ratio(weights @ counts - size * counts.mean(axis=0), np.sqrt(variance))


def mann_kendall(series: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """The Mann-Kendall z of each row, corrected for ties and continuity. NaN counts as 0."""
    rows, length = series.shape
    z = np.full(rows, np.nan)
    if length < FEWEST_FOR_TREND:
        return z
    step = max(16, 100_000 // length)
    for start in range(0, rows, step):
        values = np.ascontiguousarray(np.nan_to_num(series[start : start + step]).T, np.float32)
        kind = np.int16 if length < 2**15 else np.int32
        rises, ties = np.zeros(values.shape, kind), np.zeros(values.shape, kind)
        for lag in range(1, length):
            if lag % 256 == 1:
                progress(start / rows)
            rises[lag:] += values[lag:] > values[:-lag]
            ties[lag:] += values[lag:] == values[:-lag]
        earlier = ties.astype(float)  # how many earlier values each one equals
        score = 2.0 * rises.sum(axis=0) + earlier.sum(axis=0) - length * (length - 1) / 2
        # Over a group of t ties, 6 e (e + 2) sums to t (t - 1) (2 t + 5).
        variance = (length * (length - 1) * (2 * length + 5) - (6 * earlier * (earlier + 2)).sum(axis=0)) / 18
        z[start : start + step] = ratio(score - np.sign(score), np.sqrt(variance))
    return z


def patterns(state: np.ndarray, z: np.ndarray, trend: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """From areas x periods of states and z, and each area's sign of trend and shift. The first rule to fit wins."""
    lasting: dict[str, np.ndarray] = {}
    passing: dict[str, np.ndarray] = {}
    for sign, name in ((1, "hot"), (-1, "cold")):
        on = state == sign
        now, times = on[:, -1], on.sum(axis=1)
        mostly = 10 * times >= 9 * state.shape[1]
        steady = mostly | (now & (times > 1) & (10 * (on | (sign * z >= _WARM_Z)).sum(axis=1) >= 9 * state.shape[1]))
        one_run = times == np.logical_and.accumulate(on[:, ::-1], axis=1).sum(axis=1)
        lasting |= {
            f"historical {name} spot": mostly & ~now,
            f"intensifying {name} spot": steady & (trend == sign),
            f"diminishing {name} spot": steady & (trend == -sign),
            f"persistent {name} spot": steady,
        }
        passing |= {
            f"new {name} spot": now & (times == 1) & (shift == sign),
            f"consecutive {name} spot": now & one_run & (times > 1),
            f"oscillating {name} spot": now & (state == -sign).any(axis=1),
            f"sporadic {name} spot": now,
        }
    rules = lasting | passing
    return np.array([*rules, NONE], object)[np.argmax([*rules.values(), np.ones(len(state), bool)], axis=0)]
