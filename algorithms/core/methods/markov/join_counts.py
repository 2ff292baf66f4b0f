"""Join counts: in each period, how many pairs of neighbours are both active, beside what chance gives.

The mean and variance are Cliff and Ord's (1981). With J joins, K ordered pairs of joins that share an area, and
c(r) the chance that r given areas are all active: mean = J c(2), and
variance = J c(2) + K c(3) + (J (J - 1) - K) c(4) - mean^2.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse, special

from ...choices import checked
from ...errors import UserError
from ...progress import Progress, silent
from ...records.panel import Panel
from ...space.neighbours import degrees, mutual
from ...stats.significance import LEVEL, Z95, q_values, ratio, simulated_p
from .states import States, states_of

Sampling = Literal["nonfree", "free"]
_FEWEST_INNER_CELLS = 9  # a block of three by three


@dataclass(frozen=True)
class JoinCounts:
    states: States
    links: int
    rim_left_out: bool
    active: np.ndarray  # by period, like the rest
    joins: np.ndarray
    expected: np.ndarray
    sd: np.ndarray
    p: np.ndarray  # one-sided; NaN where every arrangement gives the same count
    q: np.ndarray

    @property
    def clustered(self) -> np.ndarray:
        return self.p < LEVEL

    @property
    def tested(self) -> int:
        return int((~np.isnan(self.p)).sum())

    @property
    def p_overall(self) -> float:
        """The chance of so many clustered periods, if none truly were."""
        return float(special.bdtrc(self.clustered.sum() - 1, self.tested, LEVEL)) if self.tested else np.nan

    @property
    def clusters(self) -> bool:
        return self.p_overall <= LEVEL + 1e-9

    @property
    def times_chance(self) -> float:
        return float(ratio(self.joins.sum(), self.expected.sum()))

    @property
    def band(self) -> tuple[np.ndarray, np.ndarray]:
        return np.maximum(self.expected - Z95 * self.sd, 0), self.expected + Z95 * self.sd


def join_counts(
    panel: Panel,
    sampling: Sampling,
    simulations: int,
    rng: np.random.Generator,
    progress: Progress = silent,
    rim: np.ndarray | None = None,
) -> JoinCounts:
    """`free` sampling makes each area active by its own chance; non-free sampling keeps the number active.

    `rim` marks a grid's cells that lie partly outside the town. They are left out, if enough others remain.
    """
    free = checked(sampling, Sampling) == "free"
    inner = ~rim if rim is not None and (~rim).sum() >= _FEWEST_INNER_CELLS else None
    states = states_of(panel, True if inner is None else inner)
    links = mutual(states.panel.neighbours)
    first, second = sparse.triu(links).nonzero()
    if not len(first):
        raise UserError(
            "No area has a neighbour, so there are no joins to count. Give more areas, or another kind of NEIGHBOURS."
        )
    areas, active = len(states.own), states.own.sum(axis=0)
    joins = np.array([np.count_nonzero(own[first] & own[second]) for own in np.ascontiguousarray(states.own.T)])

    drawn = np.arange(4)[:, None] * (not free)
    _, two, three, four = np.cumprod(np.maximum(active - drawn, 0) / np.maximum(areas - drawn, 1), axis=0)
    size, degree = float(len(first)), degrees(links).astype(float)
    sharing = degree @ (degree - 1)
    variance = size * two + sharing * three + (size * (size - 1) - sharing) * four - (size * two) ** 2
    sd = np.sqrt(np.where(variance > 1e-13 * (size * two) ** 2, variance, 0))

    simulated = np.empty((simulations, len(active)), np.int32)
    for index in range(simulations):
        progress(index / simulations)
        # Switching the areas on in one random order gives the joins for every number of active areas at once.
        turn = rng.permutation(areas).astype(np.int32) + 1
        joins_by_active = np.bincount(np.maximum(turn[first], turn[second]), minlength=areas + 1).cumsum()
        simulated[index] = joins_by_active[rng.binomial(areas, active / areas) if free else active]
    p = np.where((sd > 0) & (simulations > 0), simulated_p(joins, simulated), np.nan)
    return JoinCounts(states, len(first), inner is not None, active, joins, size * two, sd, p, q_values(p))
