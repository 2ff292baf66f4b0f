"""Is there more than each area's own risk and the city's seasons explain?

The paper's chi-square tests pool areas, so they take a stable, uneven risk surface for contagion. These tests
compare each area with itself, by Mantel and Haenszel's odds ratio, and set that against the stable-risk null.
With each stratum's 2 x 2 table written as a, b, c and d, which add up to n:

    odds ratio = sum (a d / n) / sum (b c / n)
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...progress import Progress
from ...stats.significance import LEVEL, ratio, simulated_p
from .fading import observed_fading
from .shuffling import shuffled_moves
from .spillover import LocalNull, Spillover
from .states import States


class NullRange(NamedTuple):
    """The simulations' median, and the range that holds 95% of them."""

    median: float
    lower: float
    upper: float


@dataclass(frozen=True)
class NullTest:
    """One-sided: is the observed value higher than the simulated ones?"""

    observed: float
    simulated: np.ndarray

    @property
    def p(self) -> float:
        """NaN without simulations."""
        return float(simulated_p(self.observed, self.simulated)) if len(self.simulated) else np.nan

    @property
    def excess(self) -> float:
        """How far the observed value stands above the simulations' median, as a share of it."""
        return float(ratio(self.observed, self.expected().median)) - 1

    def expected(self) -> NullRange:
        """What the null gives."""
        known = self.simulated[~np.isnan(self.simulated)]
        if not len(known):
            return NullRange(np.nan, np.nan, np.nan)
        return NullRange(*np.quantile(known, [0.5, 0.025, 0.975], method="nearest"))


@dataclass(frozen=True)
class StableRisk:
    """A link counts only if it also fades with time, which slow drift does not."""

    odds: NullTest  # of the link, within areas
    fading: NullTest  # how far the link weakens with time, beyond what drift allows

    @property
    def p(self) -> float:
        """Both tests must pass, so this is the larger of theirs."""
        return float(np.maximum(self.odds.p, self.fading.p))

    def passes(self, level: float = LEVEL) -> bool:
        """Whether there is more than stable risk, seasons and drift explain."""
        return self.p <= level

    @property
    def lingers(self) -> bool:
        """There is an excess, but it does not clearly fade."""
        return self.odds.p <= LEVEL < self.fading.p


class WithinAreas(NamedTuple):
    """Activity after active neighbours, stratified by area and by its own state."""

    city: NullTest  # of the odds ratio
    by_area: Spillover


class JointTest(NamedTuple):
    """The three ways in which two chains can depend on each other."""

    pooled: StableRisk
    parts: list[StableRisk]  # the area follows; its neighbours follow; they move together, given where both stood


class _Agreement(NamedTuple):
    """The two sums of the odds ratio."""

    agreeing: np.ndarray  # of a d / n
    disagreeing: np.ndarray  # of b c / n

    def over_areas(self) -> np.ndarray:
        """From areas x simulations to 2 x simulations."""
        return np.array([term.sum(axis=0, dtype=float) for term in self])


def odds_within_areas(
    states: States, moves: np.ndarray, simulations: int, rng: np.random.Generator, progress: Progress
) -> WithinAreas:
    """`moves` are those of `States.moves`."""
    tables = np.moveaxis(moves.sum(axis=4), 0, -1)  # [own, neighbours, own next, area]
    observed = _agreement(tables[..., None])
    sums = [observed.over_areas()]
    local = LocalNull((observed.agreeing - observed.disagreeing)[:, 0])
    for batch in shuffled_moves(states.panel, False, simulations, rng, progress):
        simulated = _agreement(batch.moves)
        sums.append(simulated.over_areas())
        local.add(simulated.agreeing - simulated.disagreeing)
    return WithinAreas(_null_test(_odds_ratio(np.hstack(sums))), local.spillover(tables, states.linked))


def joint_test(
    states: States, moves: np.ndarray, simulations: int, rng: np.random.Generator, progress: Progress
) -> JointTest:
    """`moves` are those of `States.moves`."""
    sums_by_batch = [_sums_by_part(np.moveaxis(moves, 0, -1)[..., None])]
    fading_by_batch = [observed_fading(states)]
    for batch in shuffled_moves(states.panel, True, simulations, rng, progress):
        sums_by_batch.append(_sums_by_part(batch.moves))
        fading_by_batch.append(batch.fading)
    sums = np.concatenate(sums_by_batch, axis=2)
    fading = np.hstack(fading_by_batch)

    def test(its_sums: np.ndarray, its_fading: np.ndarray) -> StableRisk:
        return StableRisk(odds=_null_test(_odds_ratio(its_sums)), fading=_null_test(its_fading))

    return JointTest(test(sums.sum(axis=0), _clearest(fading)), list(map(test, sums, fading)))


def _sums_by_part(moves: np.ndarray) -> np.ndarray:
    """Parts x 2 x simulations, from counts of [own, neighbours, own next, neighbours next, area, simulation]."""
    moves = moves.astype(np.float32)
    area_follows = moves.sum(axis=3)
    neighbours_follow = moves.sum(axis=2).swapaxes(0, 1)
    together = moves.reshape(4, 2, 2, *moves.shape[4:])
    return np.array([_agreement(tables).over_areas() for tables in (area_follows, neighbours_follow, together)])


def _agreement(tables: np.ndarray) -> _Agreement:
    """Of 2 x 2 tables given as [stratum, exposed, outcome, ...], summed over the strata."""
    tables = tables.astype(np.float32)
    size = np.maximum(tables.sum(axis=(1, 2)), 1)
    agreeing = tables[:, 1, 1] * tables[:, 0, 0] / size
    disagreeing = tables[:, 1, 0] * tables[:, 0, 1] / size
    return _Agreement(agreeing.sum(axis=0), disagreeing.sum(axis=0))


def _odds_ratio(sums: np.ndarray) -> np.ndarray:
    agreeing, disagreeing = sums
    return np.where((disagreeing == 0) & (agreeing > 0), np.inf, ratio(agreeing, disagreeing))


def _null_test(values: np.ndarray) -> NullTest:
    """The first value is the observed one."""
    return NullTest(float(values[0]), values[1:])


def _clearest(fading: np.ndarray) -> np.ndarray:
    """The clearest of the parts' fadings, in standard deviations. Spread may show in one alone, which a sum dilutes."""
    sd = fading.std(axis=1, keepdims=True)
    standardised = (fading - fading.mean(axis=1, keepdims=True)) / np.where(sd > 1e-9, sd, 1)
    return standardised.max(axis=0)
