"""Is there more than each area's own risk and the city's seasons explain?

The paper's chi-square tests pool areas, so they take a stable, uneven risk surface for contagion. These tests
compare each area with itself, by Mantel and Haenszel's odds ratio, and set that against the stable-risk null.
An excess counts only if it also fades with time, which slow drift does not.
"""

from dataclasses import dataclass

import numpy as np

from ...progress import Progress
from ...stats.significance import LEVEL, ratio, simulated_p
from .fading import observed_fading
from .shuffling import shuffled_moves
from .spillover import LocalNull, Spillover
from .states import States


@dataclass(frozen=True)
class NullTest:
    """One-sided: is the observed value higher than the simulated ones?"""

    observed: float
    simulated: np.ndarray

    @property
    def p(self) -> float:
        return float(simulated_p(self.observed, self.simulated)) if len(self.simulated) else np.nan

    @property
    def excess(self) -> float:
        """How far the observed value stands above the simulations' median, as a share of it."""
        return float(ratio(self.observed, self.expected()[0])) - 1

    def expected(self) -> tuple[float, float, float]:
        """The simulations' median, and the range that holds 95% of them."""
        known = self.simulated[~np.isnan(self.simulated)]
        median, lower, upper = np.quantile(known, [0.5, 0.025, 0.975], method="nearest") if len(known) else [np.nan] * 3
        return median, lower, upper


@dataclass(frozen=True)
class StableRisk:
    """Both tests must pass, so the p-value is the larger."""

    odds: NullTest  # of the link, within areas
    fading: NullTest  # how far the link weakens with time, beyond what drift allows

    @property
    def p(self) -> float:
        return float(np.maximum(self.odds.p, self.fading.p))

    def passes(self, level: float = LEVEL) -> bool:
        return self.p <= level

    @property
    def lingers(self) -> bool:
        """There is an excess, but it does not clearly fade."""
        return self.odds.p <= LEVEL < self.fading.p


def _agreement(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """ad / n and bc / n of 2 x 2 tables given as [stratum, exposed, outcome, ...], summed over the strata."""
    tables = tables.astype(np.float32)
    size = np.maximum(tables.sum(axis=(1, 2)), 1)
    agreeing, disagreeing = tables[:, 1, 1] * tables[:, 0, 0], tables[:, 1, 0] * tables[:, 0, 1]
    return (agreeing / size).sum(axis=0), (disagreeing / size).sum(axis=0)


def _odds_ratio(agreeing: np.ndarray, disagreeing: np.ndarray) -> np.ndarray:
    return np.where((disagreeing == 0) & (agreeing > 0), np.inf, ratio(agreeing, disagreeing))


def _stable_risk(sums: np.ndarray, fading: np.ndarray) -> StableRisk:
    """From the sums of `_agreement` and the fading. The first entry of each is the observed one."""
    return StableRisk(*(NullTest(float(values[0]), values[1:]) for values in (_odds_ratio(*sums), fading)))


def _clearest(fading: np.ndarray) -> np.ndarray:
    """The clearest of the parts' fadings, in standard deviations. Spread may show in one alone, which a sum dilutes."""
    sd = fading.std(axis=1, keepdims=True)
    return ((fading - fading.mean(axis=1, keepdims=True)) / np.where(sd > 1e-9, sd, 1)).max(axis=0)


def _over_areas(terms: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    return np.array([term.sum(axis=0, dtype=float) for term in terms])


def spread_test(
    states: States, moves: np.ndarray, simulations: int, rng: np.random.Generator, progress: Progress
) -> tuple[StableRisk, Spillover]:
    """Activity after active neighbours, stratified by area and by its own state: city-wide, and in each area."""
    observed = np.moveaxis(moves.sum(axis=4), 0, -1)
    terms = _agreement(observed[..., None])
    sums, local = [_over_areas(terms)], LocalNull((terms[0] - terms[1])[:, 0])
    fading = [observed_fading(states, False)]
    for batch, batch_fading in shuffled_moves(states.panel, False, simulations, rng, progress):
        fading.append(batch_fading)
        terms = _agreement(batch)
        sums.append(_over_areas(terms))
        local.add(terms[0] - terms[1])
    return _stable_risk(np.hstack(sums), np.hstack(fading)[0]), local.spillover(observed, states.linked)


def joint_test(
    states: States, moves: np.ndarray, simulations: int, rng: np.random.Generator, progress: Progress
) -> tuple[StableRisk, list[StableRisk]]:
    """The three ways in which two chains can depend on each other, pooled and then one by one.

    The area follows its neighbours; the neighbours follow the area; they move together, given where both stood.
    """

    def sums_of(batch: np.ndarray) -> np.ndarray:
        batch = batch.astype(np.float32)
        tables = batch.sum(axis=3), batch.sum(axis=2).swapaxes(0, 1), batch.reshape(4, 2, 2, *batch.shape[4:])
        return np.array([_over_areas(_agreement(table)) for table in tables])

    summed, faded = [sums_of(np.moveaxis(moves, 0, -1)[..., None])], [observed_fading(states, True)]
    for batch, batch_fading in shuffled_moves(states.panel, True, simulations, rng, progress):
        summed.append(sums_of(batch))
        faded.append(batch_fading)
    sums, fading = np.concatenate(summed, axis=2), np.hstack(faded)
    return _stable_risk(sums.sum(axis=0), _clearest(fading)), list(map(_stable_risk, sums, fading))
