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
from ...space.ranked_places import ranked_places
from ...stats.dispersion import overdispersion
from ...stats.significance import LEVEL, q_values, ratio
from ...time.periods import PER_YEAR, Periods
from ..change.change import rate_test
from .gi_star import FEWEST_FOR_TREND, gi_star, hot_spot_test, mann_kendall

KINDS = ("new", "consecutive", "intensifying", "persistent", "diminishing", "sporadic", "oscillating", "historical")
NONE, NEW, JUMP = "none", "new hot spot", "jump above its own past"
SURGE_BASE = 12  # periods: a whole year of months
_ENOUGH = 5  # incidents expected in a test: the usual rule of thumb for counts
_LARGEST_CELL = 500  # metres; with its neighbours, a cell is then a mile across
_WARM_Z = 1.0  # a hot spot that sinks this far has only wobbled round the threshold, which lies near 3


@dataclass(frozen=True)
class Spot:
    """Adjoining cells that are flagged now, or one area."""

    areas: np.ndarray  # the busiest first
    pattern: str | None  # NEW, JUMP, or else the pattern that holds most of its incidents
    counts: np.ndarray  # by period

    @property
    def usual(self) -> float:
        """The average of the periods before the last, up to SURGE_BASE of them."""
        before = self.counts[-SURGE_BASE - 1 : -1]
        return float(before.mean()) if len(before) else np.nan


@dataclass(frozen=True, kw_only=True)
class Emerging:
    """Each area's hot and cold periods, its trend and its pattern."""

    counts: np.ndarray  # areas x periods, like z, q and state
    weights: sparse.csr_matrix  # links each area to its neighbours and itself
    window: int  # periods that are added up for each test
    z: np.ndarray
    q: np.ndarray
    state: np.ndarray  # 1 hot, -1 cold, 0 neither
    trend_z: np.ndarray
    trend_q: np.ndarray
    pattern: np.ndarray  # None throughout where there is only one period
    surge_q: np.ndarray  # for a jump above its own past

    @cached_property
    def hot(self) -> np.ndarray:
        """Which areas are hot in the last period."""
        return self.state[:, -1] > 0

    @property
    def new(self) -> np.ndarray:
        """Which areas have risen to be hot for the first time."""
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
        recent = self.counts[:, -self.window :].sum(axis=1)
        risen = self.new | (self.surge_q <= LEVEL)
        lasting = self.hot & ~(risen if cells is None else self.new)
        if cells is not None:  # the rise may lie in any of the cells that were tested together
            risen = self.weights.T @ risen > 0

        def places(flagged: np.ndarray) -> list[np.ndarray]:
            busiest_first = np.flatnonzero(flagged)[np.argsort(-recent[flagged], kind="stable")]
            return ranked_places(busiest_first, cells).by_total(recent).members

        spots = [
            Spot(areas, NEW if self.new[areas].any() else JUMP, self.counts[areas].sum(axis=0))
            for areas in places(risen)
        ]
        spots.sort(key=lambda spot: spot.pattern != NEW)
        for areas in places(lasting):
            held: Counter[str | None] = Counter()
            for area in areas:
                held[self.pattern[area]] += recent[area]
            spots.append(Spot(areas, held.most_common(1)[0][0], self.counts[areas].sum(axis=0)))
        return spots


def emerging_hot_spots(panel: Panel, progress: Progress = silent, window: int = 0) -> Emerging:
    """Find each period's hot and cold spots, and say which are new, lasting or fading.

    Each period's counts are added to those just before it, and tested with Gi* (Ord and Getis, 1995): for k of the n
    areas with sum S, z = (S - k m) / sqrt(k v (n - k) / (n - 1)). False discoveries are controlled over all areas and
    periods together. An area's run of hot and cold periods and its Mann-Kendall trend then give its pattern.

    Parameters
    ----------
    panel : Panel
        The counts by area and period, with the areas' neighbours.
    window : int
        How many periods are added up for each test. By default two, or more where incidents are sparse.

    Returns
    -------
    Emerging
        `z`, `q` and `state` for each area and period, and `pattern` for each area.
    """
    counts, periods = panel.counts, panel.periods
    weights = (panel.neighbours + sparse.identity(len(counts))).tocsr()
    window = min(window, len(periods)) or choose_window(counts, weights, periods)

    z = np.empty((len(periods), len(counts)))
    p = np.empty_like(z)
    firsts = np.searchsorted(periods.numbers, periods.numbers - window + 1)  # a window does not cross a gap
    for last, _ in stages(range(len(periods)), part(progress, 0, 0.6)):
        test = hot_spot_test(counts[:, firsts[last] : last + 1].sum(axis=1), weights)
        z[last] = test.z
        p[last] = test.p
    z = z.T
    q = q_values(p).T
    state = np.where(q <= LEVEL, np.where(z > 0, 1, -1), 0).astype(np.int8)

    # The trend is taken on single periods: overlapping windows are correlated, and would give false trends.
    single_z = gi_star(counts[:, counts.any(axis=0)], weights)
    trend_z = mann_kendall(single_z, part(progress, 0.6, 1))
    trend_q = q_values(2 * special.ndtr(-np.abs(trend_z)))

    pattern = np.full(len(counts), None)
    if len(periods) > 1:
        # The first windows are short, and would miss hot spots that were there all along.
        first = min(window - 1, len(periods) - 2) if window > 2 else 0
        trend = np.where(trend_q <= LEVEL, np.sign(trend_z), 0)
        pattern = patterns(state[:, first:], z[:, first:], trend, shifts(counts, weights, window))
    return Emerging(
        counts=counts,
        weights=weights,
        window=window,
        z=z,
        q=q,
        state=state,
        trend_z=trend_z,
        trend_q=trend_q,
        pattern=pattern,
        surge_q=surges(counts, weights),
    )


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


def surges(counts: np.ndarray, weights: sparse.csr_matrix) -> np.ndarray:
    """q for a jump in each area's share of all incidents, in the last period against the twelve before.

    Gi* compares an area with the others, so it cannot see a quiet place that has jumped to an average level.
    Where counts are sparse, each area is taken with its neighbours.
    """
    recent = _with_history(counts, SURGE_BASE)
    if recent.shape[1] <= FEWEST_FOR_TREND:
        return np.full(len(counts), np.nan)
    local = recent if recent.mean() >= _ENOUGH else weights @ recent
    return q_values(_rise_p(local, recent.sum(axis=0), last=1, base=SURGE_BASE))


def shifts(counts: np.ndarray, weights: sparse.csr_matrix, window: int) -> np.ndarray:
    """1 where a neighbourhood's share of all incidents has risen against its own past, -1 where it has fallen.

    Every area is tested: those that are hot for the first time were picked for looking like a rise.
    """
    base = max(SURGE_BASE, 3 * window)
    recent = _with_history(counts, base)
    local, city = weights @ recent, recent.sum(axis=0)
    lengths = {1, min(window, len(city) // 2)}  # the last period, and the last window
    rise_p = np.array([_rise_p(local, city, last=last, base=base) for last in lengths])

    def beyond_chance(p: np.ndarray) -> np.ndarray:
        bonferroni = np.minimum(len(lengths) * np.fmin.reduce(p), 1)
        return q_values(bonferroni) <= LEVEL

    return beyond_chance(rise_p).astype(int) - beyond_chance(1 - rise_p)


def _with_history(counts: np.ndarray, base: int) -> np.ndarray:
    """The last periods: those that are tested, and about as many again from which to learn the usual swings."""
    return counts[:, -2 * base - 2 :]


def _rise_p(local: np.ndarray, city: np.ndarray, *, last: int, base: int) -> np.ndarray:
    """One-sided, for the share in the `last` periods against that in the `base` before, allowing for usual swings."""
    by_period = local.T
    now = slice(-last, None)
    before = slice(-last - base, -last)
    if not city[now].any() or not city[before].any():
        return np.full(len(local), np.nan)
    past, city_past = by_period[:-last], city[:-last] + 0.5  # the half keeps an empty period's ratio finite
    dispersion = overdispersion(past[:-1], past[1:], city_past[1:] / city_past[:-1]) if len(past) > 1 else 1.0
    exposure = city[now].sum() / city[before].sum()
    change = rate_test(by_period[before].sum(axis=0), by_period[now].sum(axis=0), exposure, dispersion)
    return np.where(change.ratio <= 1, 1 - change.p / 2, change.p / 2)


def patterns(state: np.ndarray, z: np.ndarray, trend: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """From areas x periods of states and z, and each area's sign of trend and shift. The first rule to fit wins."""

    def nine_in_ten(periods: np.ndarray) -> np.ndarray:
        return 10 * periods.sum(axis=1) >= 9 * state.shape[1]

    lasting: dict[str, np.ndarray] = {}
    passing: dict[str, np.ndarray] = {}
    for sign, side in ((1, "hot"), (-1, "cold")):
        flagged = state == sign
        now = flagged[:, -1]
        times = flagged.sum(axis=1)
        warm = flagged | (sign * z >= _WARM_Z)
        steady = nine_in_ten(flagged) | (now & (times > 1) & nine_in_ten(warm))
        closing_run = np.logical_and.accumulate(flagged[:, ::-1], axis=1).sum(axis=1)
        lasting |= {
            f"historical {side} spot": nine_in_ten(flagged) & ~now,
            f"intensifying {side} spot": steady & (trend == sign),
            f"diminishing {side} spot": steady & (trend == -sign),
            f"persistent {side} spot": steady,
        }
        passing |= {
            f"new {side} spot": now & (times == 1) & (shift == sign),
            f"consecutive {side} spot": (times > 1) & (times == closing_run),
            f"oscillating {side} spot": now & (state == -sign).any(axis=1),
            f"sporadic {side} spot": now,
        }
    rules = lasting | passing | {NONE: np.ones(len(state), bool)}
    first_to_fit = np.argmax(list(rules.values()), axis=0)
    return np.array(list(rules), object)[first_to_fit]
