"""Emerging hot spots: Gi* for each area and period, its trend, and the pattern that the two make."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from ..panel import Panel
from ..progress import Progress, part, silent
from ..significance import LEVEL, q_values, ratio
from .change import rate_test, swing
from .tails import count_tails, two_sided

KINDS = ("new", "consecutive", "intensifying", "persistent", "diminishing", "sporadic", "oscillating", "historical")
NONE = "none"
FEWEST_FOR_TREND = 4
SURGE_BASE = 12  # periods
_ENOUGH_ALONE = 5  # incidents in the average area and period


@dataclass(frozen=True)
class Emerging:
    z: np.ndarray  # areas x periods, like q and state
    q: np.ndarray
    state: np.ndarray  # 1 hot, -1 cold, 0 neither
    trend_z: np.ndarray
    trend_q: np.ndarray
    pattern: np.ndarray  # None throughout where there is only one period
    surge_q: np.ndarray


def emerging_hot_spots(panel: Panel, progress: Progress = silent) -> Emerging:
    """Gi* on the counts of each period and the one before, with false discovery control over all of them.

    The trend is taken on single periods: overlapping windows are correlated, and would give false trends.
    """
    counts, steps = panel.counts, panel.periods.steps
    reach = (panel.neighbours + sparse.identity(len(counts))).tocsr()
    window = counts.copy()
    window[:, steps + 1] += counts[:, steps]
    z, p = gi_star(window, reach, part(progress, 0, 0.5))
    q = q_values(p)
    state = np.where(q <= LEVEL, np.where(z > 0, 1, -1), 0).astype(np.int8)
    single = gi_star(counts, reach, part(progress, 0.5, 0.6), test=False)[0]
    trend_z = mann_kendall(single[:, counts.any(axis=0)], part(progress, 0.6, 1))
    trend_q = q_values(2 * special.ndtr(-np.abs(trend_z)))
    trend = np.where(trend_q <= LEVEL, np.sign(trend_z), 0)
    pattern = patterns(state, trend) if len(panel.periods) > 1 else np.full(len(counts), None)
    return Emerging(z, q, state, trend_z, trend_q, pattern, surges(counts, reach))


def surges(counts: np.ndarray, reach: sparse.csr_matrix) -> np.ndarray:
    """q for a jump in each area's share of all incidents, in the last period against the twelve before.

    Gi* compares an area with the others, so it cannot see a quiet place that has jumped to an average level.
    Where counts are sparse, each area is taken with its neighbours.
    """
    recent = counts[:, -2 * SURGE_BASE - 2 :]
    totals = recent.sum(axis=0)
    if len(totals) <= FEWEST_FOR_TREND or not totals[-1] or not totals[-SURGE_BASE - 1 : -1].any():
        return np.full(len(counts), np.nan)
    local = (recent if recent.mean() >= _ENOUGH_ALONE else reach @ recent).T
    dispersion = swing(local[:-2], local[1:-1], (totals[1:-1] + 0.5) / (totals[:-2] + 0.5))
    base = slice(-SURGE_BASE - 1, -1)
    change = rate_test(local[base].sum(axis=0), local[-1], totals[-1] / totals[base].sum(), dispersion)
    return q_values(np.where(change.ratio <= 1, 1 - change.p / 2, change.p / 2))


def gi_star(
    counts: np.ndarray, reach: sparse.csr_matrix, progress: Progress = silent, *, test: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """z and two-sided p of Gi* (Ord and Getis, 1995) for each column. `reach` links each area to itself too.

    For a neighbourhood of k of the n areas with sum S, z = (S - k m) / sqrt(k v (n - k) / (n - 1)), where m and v
    are the mean and variance of the column. p is not read from the normal curve but from a count distribution
    with that mean and variance, and the variance is never less than incidents thrown at random would give.
    """
    areas, size = len(counts), np.diff(reach.indptr)
    sizes, size_of = np.unique(size, return_inverse=True)
    z, p = np.empty(counts.shape[::-1]), np.empty(counts.shape[::-1] if test else (0, 0))
    for period in range(counts.shape[1]):
        progress(period / counts.shape[1])
        values = counts[:, period].astype(float)
        sums, mean = reach @ values, sizes * values.mean()
        variance = sizes * values.var() * (areas - sizes) / max(areas - 1, 1)
        z[period] = ratio(sums - mean[size_of], np.sqrt(variance)[size_of])
        if test:
            # Most areas share their size and sum with many others.
            cases, case_of = np.unique(sums.astype(np.int64) * len(sizes) + size_of, return_inverse=True)
            observed, kind = np.divmod(cases, len(sizes))
            floored = np.maximum(variance, mean * (1 - sizes / areas))
            p[period] = two_sided(*count_tails(observed, mean[kind], floored[kind]))[case_of]
    return z.T, np.where(np.isnan(z), np.nan, p).T if test else p


def mann_kendall(series: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """The z of Mann (1945) and Kendall for each row, corrected for ties and continuity. NaN counts as 0."""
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


def patterns(state: np.ndarray, trend: np.ndarray) -> np.ndarray:
    """Each area's pattern, from areas x periods of states and the sign of its trend. The first rule to fit wins."""
    lasting: dict[str, np.ndarray] = {}
    passing: dict[str, np.ndarray] = {}
    for sign, name in ((1, "hot"), (-1, "cold")):
        on = state == sign
        now, times = on[:, -1], on.sum(axis=1)
        mostly = 10 * times >= 9 * state.shape[1]
        one_run = times == np.logical_and.accumulate(on[:, ::-1], axis=1).sum(axis=1)
        lasting |= {
            f"historical {name} spot": mostly & ~now,
            f"intensifying {name} spot": mostly & (trend == sign),
            f"diminishing {name} spot": mostly & (trend == -sign),
            f"persistent {name} spot": mostly,
        }
        passing |= {
            f"new {name} spot": now & (times == 1),
            f"consecutive {name} spot": now & one_run,
            f"oscillating {name} spot": now & (state == -sign).any(axis=1),
            f"sporadic {name} spot": now,
        }
    rules = lasting | passing
    return np.array([*rules, NONE], object)[np.argmax([*rules.values(), np.ones(len(state), bool)], axis=0)]
