"""Chains from tables of transition counts, and the paper's tests on them."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ...stats.significance import Z95, Estimate, ratio


@dataclass(frozen=True)
class ChiSquare:
    """A test statistic, which is NaN where it has no degree of freedom."""

    statistic: float
    dof: int

    @property
    def p(self) -> float:
        """The upper tail."""
        return float(special.chdtrc(self.dof, self.statistic)) if self.dof else np.nan


@dataclass(frozen=True)
class Chain:
    """What cannot be estimated, because a state was never visited or never left, is NaN."""

    counts: np.ndarray  # from x to

    @property
    def probabilities(self) -> np.ndarray:
        """The chance of each move: the paper's equation 3."""
        return ratio(self.counts, self.counts.sum(axis=1, keepdims=True))

    @property
    def steady_state(self) -> np.ndarray:
        """The long-run share of each state."""
        return steady_state(self.probabilities)

    @property
    def passage_times(self) -> np.ndarray:
        """For two states: the mean number of periods from each until first in each."""
        leaving = self.probabilities[[0, 1], [1, 0]]
        times = np.diag(ratio(1.0, self.steady_state))
        times[[0, 1], [1, 0]] = ratio(1.0, leaving)
        return times


def steady_state(probabilities: np.ndarray) -> np.ndarray:
    """The long-run share of each state. NaN where that depends on the start, or on a state with no data."""
    known = ~np.isnan(probabilities).any(axis=1)
    among = probabilities[known][:, known]
    unknown = np.full(len(probabilities), np.nan)
    if not known.any() or not np.allclose(among.sum(axis=1), 1):
        return unknown
    # The shares solve shares @ P = shares, and sum to 1.
    equations = np.vstack([among.T - np.eye(len(among)), np.ones(len(among))])
    targets = np.append(np.zeros(len(among)), 1)
    solution, _, rank, _ = np.linalg.lstsq(equations, targets, rcond=1e-12)
    if rank < len(among):
        return unknown
    shares = np.zeros(len(probabilities))
    shares[known] = np.round(solution, 14).clip(0)
    return shares


def homogeneity_statistic(counts: np.ndarray) -> np.ndarray:
    """The likelihood ratio for one chain in all strata, from counts f of [..., stratum s, from i, to j].

    2 sum f[s,i,j] ln(f[s,i,j] f[.,i,.] / (f[s,i,.] f[.,i,j])). The paper's equation 5 misprints it.
    """
    pooled = counts.sum(axis=-3, keepdims=True, dtype=float)
    expected = counts.sum(axis=-1, keepdims=True) * pooled / np.maximum(pooled.sum(axis=-1, keepdims=True), 1)
    return np.maximum(2 * special.rel_entr(counts, expected).sum(axis=(-3, -2, -1)), 0)


def homogeneity(counts: np.ndarray) -> ChiSquare:
    """Whether the strata of [stratum, from, to] share one chain. Empty rows and columns add no degree of freedom."""
    strata = (counts.sum(axis=2) > 0).sum(axis=0)  # that are seen, from each state
    ends = (counts.sum(axis=0) > 0).sum(axis=1)
    dof = int(np.maximum(strata - 1, 0) @ np.maximum(ends - 1, 0))
    return ChiSquare(float(homogeneity_statistic(counts)) if dof else np.nan, dof)


def pearson(counts: np.ndarray, expected: np.ndarray, dof: int) -> ChiSquare:
    """The sum of (count - expected)^2 / expected, over the moves that can happen."""
    possible = expected > 0
    statistic = ((counts - expected)[possible] ** 2 / expected[possible]).sum()
    return ChiSquare(float(statistic) if dof else np.nan, dof)


def independence(counts: np.ndarray) -> ChiSquare:
    """Whether the next state is independent of the present one."""
    starts = counts.sum(axis=1, dtype=float)
    ends = counts.sum(axis=0)
    expected = np.outer(starts, ends) / max(counts.sum(), 1)
    return pearson(counts, expected, dof=int(starts.all() and ends.all()))


def odds_ratio(counts: np.ndarray, start: int, end: int) -> Estimate:
    """The odds of a move with active neighbours over its odds with quiet ones, with Woolf's interval."""
    table = counts[:, start][:, [1 - end, end]].astype(float)
    if not table.all():
        return Estimate(np.nan, np.nan, np.nan)
    value = table[1, 1] * table[0, 0] / (table[1, 0] * table[0, 1])
    margin = np.exp(Z95 * np.sqrt((1 / table).sum()))
    return Estimate(value, value / margin, value * margin)
