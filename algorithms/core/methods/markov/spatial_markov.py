"""The chain of each area's state, alone and conditional on its neighbours' state."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...progress import Progress, cancel_only, part, silent
from ...records.panel import Panel
from ...stats.significance import Estimate
from ...time.backtest import Folds
from .chains import Chain, ChiSquare, homogeneity, independence, odds_ratio
from .next_period import chance_next, chances_from
from .population_null import simulate_homogeneity
from .spillover import Spillover
from .spread import Spread, find_spread
from .stable_risk import NullTest, odds_within_areas
from .standing_risk import StandingRisk, standing_risk
from .states import States, require_steps, states_of

_TEST_PERIODS = 12  # a year of months


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Brier scores, the mean squared error of a chance, in each of the last periods: forecast one period ahead."""

    positions: np.ndarray
    model: np.ndarray
    chain: np.ndarray
    own_share: np.ndarray


class _Moves(NamedTuple):
    plain: np.ndarray  # counts of [from, to] in all areas
    by_neighbours: np.ndarray  # counts of [neighbours, from, to] in the areas that have neighbours


@dataclass(frozen=True, kw_only=True)
class ConditionalChains:
    """What `spatial_markov` finds. Arrays by area hold the areas of `states.kept`."""

    states: States
    spread: Spread  # the verdict
    plain: Chain  # of all areas, islands too
    counts: np.ndarray  # [neighbours, from, to]
    independence: ChiSquare  # of the next state from the present one
    over_time: ChiSquare  # the first half of the steps against the second
    homogeneity: ChiSquare  # quiet neighbours against active ones
    population: NullTest | None  # that chi-square against incidents scattered by population
    odds_within: NullTest  # the odds ratio within areas, against stable risk
    spillover: Spillover
    progress: Progress  # for what is worked out on demand

    @cached_property
    def p_next(self) -> np.ndarray:
        """Each area's chance of an incident in the period after the data end."""
        panel = self.states.panel
        return chance_next(panel.counts, panel.periods, panel.neighbours)

    @property
    def p_chain(self) -> np.ndarray:
        """The same by the paper's chain alone."""
        return _chain_chances(self.states, _Moves(self.plain.counts, self.counts))

    @cached_property
    def scores(self) -> Scores | None:
        """How those chances did on the last periods. None where there are too few."""
        return _backtest(self.states, self.progress)

    @cached_property
    def standing_risk(self) -> StandingRisk:
        """How far incidents keep to the same areas."""
        return standing_risk(self.states.panel)

    def given(self, neighbours: int) -> Chain:
        """The chain with quiet neighbours (0) or active ones (1)."""
        return Chain(self.counts[neighbours])

    def odds_ratio(self, start: int = 0, end: int = 1) -> Estimate:
        """The paper's, for a move between two states: by default, of turning active."""
        return odds_ratio(self.counts, start, end)


def spatial_markov(
    panel: Panel,
    simulations: int = 999,
    rng: np.random.Generator | None = None,
    progress: Progress = silent,
    *,
    finer: Panel | None = None,
) -> ConditionalChains:
    """Find whether crime spreads to neighbouring areas, and each area's chance of an incident next period.

    With f[s, i, j] the number of moves from state i to j while the neighbours are in state s, the chain's chances
    are f[s, i, j] / f[s, i, .], and the test that the neighbours do not matter is::

        chi-square = 2 sum f[s, i, j] ln(f[s, i, j] f[., i, .] / (f[s, i, .] f[., i, j]))

    The source is Rey, Mack and Koschinsky (2012), Journal of Quantitative Criminology 28, 509-531. Uneven risk alone
    makes that test reject, so the verdict is that of `spread.find_spread`, which compares each area with itself.

    Parameters
    ----------
    panel : Panel
        Counts by area and period, with neighbours. A population adds the paper's test against it.
    simulations : int
        For the odds ratio within areas, each area's spillover and the test against the population. The verdict
        needs none.
    rng : numpy.random.Generator, optional
        By default one with a fixed seed.
    progress : Progress
        Is told the share done, and may raise to cancel.
    finer : Panel, optional
        The same incidents on smaller cells, from `finer_grid.finer_panel`. Only the verdict uses it.

    Returns
    -------
    ConditionalChains
        ``spread`` is the verdict and ``p_next`` the chances. ``given(0)``, ``given(1)``, ``homogeneity`` and
        ``odds_ratio()`` are the paper's results.
    """
    require_steps(panel)
    rng = rng or np.random.default_rng(1)
    states = states_of(panel)
    halves = [states.moves(steps) for steps in np.array_split(panel.periods.steps, 2)]
    moves_by_area = halves[0] + halves[1]
    moves = _pooled(states, moves_by_area)
    by_neighbours = homogeneity(moves.by_neighbours)

    spread = find_spread(states, states_of(finer) if finer else None, part(progress, 0, 0.1))
    shuffling = part(progress, 0.1, 1 if panel.population is None else 0.5)
    within = odds_within_areas(states, moves_by_area, simulations, rng, shuffling)
    population = None
    if states.panel.population is not None and simulations and by_neighbours.dof:
        people = states.panel.population.at(panel.periods)
        simulated = simulate_homogeneity(states, people, simulations, rng, part(progress, 0.5, 1))
        population = NullTest(by_neighbours.statistic, simulated)
    return ConditionalChains(
        states=states,
        spread=spread,
        plain=Chain(moves.plain),
        counts=moves.by_neighbours,
        independence=independence(moves.plain),
        over_time=homogeneity(np.array([_pooled(states, half).plain for half in halves])),
        homogeneity=by_neighbours,
        population=population,
        odds_within=within.city,
        spillover=within.by_area,
        progress=cancel_only(progress),
    )


def _pooled(states: States, moves: np.ndarray) -> _Moves:
    """From counts of [area, own, neighbours, own next, neighbours next]."""
    return _Moves(moves.sum(axis=(0, 2, 4)), moves[states.linked].sum(axis=(0, 4)).swapaxes(0, 1))


def _chain_chances(states: States, moves: _Moves, position: int = -1) -> np.ndarray:
    """The chain's chance of activity after the period at `position`. An island follows the plain chain."""
    own = states.own[:, position].astype(int)
    around = states.around[:, position].astype(int)
    to_active = np.array([Chain(table).probabilities[:, 1] for table in moves.by_neighbours])
    return np.where(states.linked, to_active[around, own], Chain(moves.plain).probabilities[own, 1])


def _backtest(states: States, progress: Progress) -> Scores | None:
    """Score the forecasts on the last year or third of the steps, with models fitted on the steps before them."""
    panel, steps = states.panel, states.panel.periods.steps
    folds = Folds.latest(panel.periods, min(_TEST_PERIODS, len(steps) // 3))
    if not len(folds):
        return None
    targets, first = folds.targets, folds.targets[0]
    model = chances_from(panel.counts, panel.periods, panel.neighbours, first, progress)[:, targets - first]
    own_share = np.column_stack([states.own[:, :target].mean(axis=1) for target in targets])
    earlier_moves = _pooled(states, states.moves(steps[: -len(folds)]))
    chain = np.column_stack([_chain_chances(states, earlier_moves, target - 1) for target in targets])
    chain = np.where(np.isnan(chain), own_share, chain)

    def brier(chances: np.ndarray) -> np.ndarray:
        return ((chances - states.own[:, targets]) ** 2).mean(axis=0)

    return Scores(positions=targets, model=brier(model), chain=brier(chain), own_share=brier(own_share))
