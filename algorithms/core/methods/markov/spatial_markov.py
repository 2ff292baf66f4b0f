"""The chain of each area's state, alone and conditional on its neighbours' state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...progress import Progress, cancel_only, part, silent
from ...records.panel import Panel
from ...stats.significance import Estimate
from ...time.backtest import Folds
from .chains import Chain, ChiSquare, homogeneity, independence, odds_ratio
from .next_period import chance_next, chances_from
from .population_null import simulate_homogeneity
from .spillover import Spillover
from .stable_risk import NullTest, StableRisk, spread_test
from .states import States, require_steps, states_of

_TEST_PERIODS = 12


@dataclass(frozen=True)
class Scores:
    """Brier scores, the mean squared error of a chance, in each of the last periods: forecast one period ahead."""

    positions: np.ndarray
    model: np.ndarray
    chain: np.ndarray
    own_share: np.ndarray


@dataclass(frozen=True)
class ConditionalChains:
    states: States
    plain: Chain  # of all areas, islands too
    counts: np.ndarray  # [neighbours, from, to]
    independence: ChiSquare  # of the next state from the present one
    over_time: ChiSquare  # the first half of the steps against the second
    homogeneity: ChiSquare  # quiet neighbours against active ones
    population: NullTest | None
    stable_risk: StableRisk
    spillover: Spillover
    progress: Progress  # for what is worked out on demand

    @cached_property
    def p_next(self) -> np.ndarray:
        panel = self.states.panel
        return chance_next(panel.counts, panel.periods, panel.neighbours)

    @property
    def p_chain(self) -> np.ndarray:
        return _chain_chances(self.states, self.plain.counts, self.counts)

    @cached_property
    def scores(self) -> Scores | None:
        return _backtest(self.states, self.progress)

    def given(self, neighbours: int) -> Chain:
        return Chain(self.counts[neighbours])

    def odds_ratio(self, start: int = 0, end: int = 1) -> Estimate:
        return odds_ratio(self.counts, start, end)


def spatial_markov(
    panel: Panel, simulations: int, rng: np.random.Generator, progress: Progress = silent
) -> ConditionalChains:
    require_steps(panel)
    states = states_of(panel)
    panel, steps = states.panel, panel.periods.steps
    halves = [states.moves(half) for half in np.array_split(steps, 2)]
    moves = halves[0] + halves[1]
    plain, counts = _tables(states, moves)
    by_neighbours = homogeneity(counts)
    shuffling = 1.0 if panel.population is None else 0.5
    stable_risk, spillover = spread_test(states, moves, simulations, rng, part(progress, 0, shuffling))
    population = None
    if panel.population is not None and simulations and by_neighbours.dof:
        people = panel.population.at(panel.periods)
        population = NullTest(
            by_neighbours.statistic, simulate_homogeneity(states, people, simulations, rng, part(progress, 0.5, 1))
        )
    over_time = homogeneity(np.array([_tables(states, half)[0] for half in halves]))
    tests = independence(plain), over_time, by_neighbours, population, stable_risk
    return ConditionalChains(states, Chain(plain), counts, *tests, spillover, cancel_only(progress))


def _tables(states: States, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counts of [from, to] in all areas, and of [neighbours, from, to] in those that have neighbours."""
    return moves.sum(axis=(0, 2, 4)), moves[states.linked].sum(axis=(0, 4)).swapaxes(0, 1)


def _chain_chances(states: States, plain: np.ndarray, counts: np.ndarray, position: int = -1) -> np.ndarray:
    """The chain's chance of activity after the period at `position`. An island follows the plain chain."""
    own, around = states.own[:, position].astype(int), states.around[:, position].astype(int)
    conditional = np.array([Chain(table).probabilities[:, 1] for table in counts])
    return np.where(states.linked, conditional[around, own], Chain(plain).probabilities[own, 1])


def _backtest(states: States, progress: Progress) -> Scores | None:
    """Score the forecasts on the last year or third of the steps, with models fitted on the steps before them."""
    panel, steps = states.panel, states.panel.periods.steps
    folds = Folds.latest(panel.periods, min(_TEST_PERIODS, len(steps) // 3))
    if not len(folds):
        return None
    positions, first = folds.targets, folds.targets[0]
    model = chances_from(panel.counts, panel.periods, panel.neighbours, first, progress)[:, positions - first]
    tables = _tables(states, states.moves(steps[: -len(folds)]))
    own_share = np.column_stack([states.own[:, :t].mean(axis=1) for t in positions])
    chain = np.column_stack([_chain_chances(states, *tables, t - 1) for t in positions])
    chain = np.where(np.isnan(chain), own_share, chain)
    return Scores(
        positions, *(((chance - states.own[:, positions]) ** 2).mean(axis=0) for chance in (model, chain, own_share))
    )
