"""Join counts: in each period, how many pairs of neighbours are both active, beside what chance gives."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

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


class Band(NamedTuple):
    """The mean, less and plus 1.96 standard deviations."""

    lower: np.ndarray
    upper: np.ndarray


class _Moments(NamedTuple):
    mean: np.ndarray
    sd: np.ndarray


@dataclass(frozen=True, kw_only=True)
class JoinCounts:
    """What `join_counts` finds."""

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
        """The periods that pass at 5%, each taken alone."""
        return self.p < LEVEL

    @property
    def tested(self) -> int:
        """How many periods have a p-value."""
        return int((~np.isnan(self.p)).sum())

    @property
    def p_overall(self) -> float:
        """The chance of so many clustered periods, if none truly were."""
        return float(special.bdtrc(self.clustered.sum() - 1, self.tested, LEVEL)) if self.tested else np.nan

    @property
    def clusters(self) -> bool:
        """The verdict on the whole span."""
        return self.p_overall <= LEVEL + 1e-9

    @property
    def times_chance(self) -> float:
        """All periods' joins over those expected."""
        return float(ratio(self.joins.sum(), self.expected.sum()))

    @property
    def band(self) -> Band:
        """That of the paper's figure 2."""
        return Band(np.maximum(self.expected - Z95 * self.sd, 0), self.expected + Z95 * self.sd)


def join_counts(
    panel: Panel,
    sampling: Sampling = "nonfree",
    simulations: int = 999,
    rng: np.random.Generator | None = None,
    progress: Progress = silent,
    rim: np.ndarray | None = None,
) -> JoinCounts:
    """Find the periods in which the areas with an incident lie together more than chance allows.

    A join is a pair of neighbours that are both active. With J pairs of neighbours, K ordered pairs of those that share
    an area, and c(r) the chance that r given areas are all active, the moments are Cliff and Ord's (1981)::

        mean = J c(2)
        variance = J c(2) + K c(3) + (J (J - 1) - K) c(4) - mean^2

    The source is Rey, Mack and Koschinsky (2012), Journal of Quantitative Criminology 28, 509-531.

    Parameters
    ----------
    panel : Panel
        Counts by area and period, with neighbours.
    sampling : {"nonfree", "free"}
        "nonfree" keeps the number of active areas. "free", the paper's, makes each area active by its own chance.
    simulations : int
        For the p-values, since the normal curve fails on sparse maps.
    rng : numpy.random.Generator, optional
        By default one with a fixed seed.
    progress : Progress
        Is told the share done, and may raise to cancel.
    rim : numpy.ndarray, optional
        True for a grid's cells that lie partly outside the town. They are left out, if enough others remain.

    Returns
    -------
    JoinCounts
        ``joins``, ``expected``, ``sd`` and ``p`` for each period, and ``clusters`` for the whole span.
    """
    free = checked(sampling, Sampling) == "free"
    rng = rng or np.random.default_rng(1)
    inner = ~rim if rim is not None and (~rim).sum() >= _FEWEST_INNER_CELLS else None
    states = states_of(panel, True if inner is None else inner)
    links = mutual(states.panel.neighbours)
    first, second = sparse.triu(links).nonzero()
    if not len(first):
        raise UserError(
            "No area has a neighbour, so there are no joins to count. Give more areas, or another kind of NEIGHBOURS."
        )
    areas = len(states.own)
    active = states.own.sum(axis=0)
    joins = np.array([np.count_nonzero(own[first] & own[second]) for own in np.ascontiguousarray(states.own.T)])
    moments = _moments(degrees(links), active, free)

    simulated = np.empty((simulations, len(active)), np.int32)
    for index in range(simulations):
        progress(index / simulations)
        # Switching the areas on in one random order gives the joins for every number of active areas at once.
        turn = rng.permutation(areas).astype(np.int32) + 1
        joined_at = np.maximum(turn[first], turn[second])
        joins_by_active = np.bincount(joined_at, minlength=areas + 1).cumsum()
        simulated[index] = joins_by_active[rng.binomial(areas, active / areas) if free else active]
    p = np.where((moments.sd > 0) & (simulations > 0), simulated_p(joins, simulated), np.nan)
    return JoinCounts(
        states=states,
        links=len(first),
        rim_left_out=inner is not None,
        active=active,
        joins=joins,
        expected=moments.mean,
        sd=moments.sd,
        p=p,
        q=q_values(p),
    )


def _moments(neighbour_counts: np.ndarray, active: np.ndarray, free: bool) -> _Moments:
    """Of the number of joins in each period, by the formula in `join_counts`."""
    already_drawn = np.zeros((4, 1)) if free else np.arange(4)[:, None]
    next_is_active = np.maximum(active - already_drawn, 0) / np.maximum(len(neighbour_counts) - already_drawn, 1)
    _, two_active, three_active, four_active = np.cumprod(next_is_active, axis=0)

    degree = neighbour_counts.astype(float)
    pairs = degree.sum() / 2
    sharing_an_area = degree @ (degree - 1)
    apart = pairs * (pairs - 1) - sharing_an_area
    mean = pairs * two_active
    variance = mean + sharing_an_area * three_active + apart * four_active - mean**2
    return _Moments(mean, np.sqrt(np.where(variance > 1e-13 * mean**2, variance, 0)))
