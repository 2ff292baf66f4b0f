"""The test of spread on the counts, and the standing risk."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crimedynamics.algorithms.core.methods.markov.spread import find_spread
from crimedynamics.algorithms.core.methods.markov.standing_risk import standing_risk
from crimedynamics.algorithms.core.methods.markov.states import states_of
from crimedynamics.algorithms.core.time.periods import Periods
from support.markov_cities import grid_panel, simulate_counts

random = np.random.default_rng
GRID = grid_panel(np.zeros((400, 48), int), 20)


def spread_in(counts, panel=GRID):
    return find_spread(states_of(replace(panel, counts=counts)))


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_both_statistics_equal_a_plain_loop_and_skip_gaps(seed):
    counts, blocks = random(seed).poisson(0.5, (12, 16)), (range(9), range(9, 16))
    panel = replace(grid_panel(counts, 4), periods=Periods("month", np.r_[0:9, 12:19]))

    def above_usual(values):
        parts = [values[:, block] for block in blocks]
        return np.hstack([part - np.outer(part.sum(axis=1), part.sum(axis=0)) / part.sum() for part in parts])

    own, around, levels = above_usual(counts), above_usual(np.sqrt(panel.neighbours @ counts)), counts.mean(axis=1)
    weights = 1 / (levels + 0.3 * np.median(levels[levels > 0]))
    found = find_spread(states_of(panel))
    for test, soon, later in ((found.link, 1, 0), (found.fading, 0.65, 1)):
        terms = [
            np.array([weights * around[:, t] * (soon * own[:, t + 1] - later * own[:, t + 2]) for t in block[:-2]])
            for block in blocks
        ]
        by_period = np.vstack(terms).sum(axis=1)
        variance = max(sum((block.sum(axis=0) ** 2).sum() for block in terms), 12 * by_period.var(ddof=1))
        assert (test.statistic, test.dof) == (pytest.approx(by_period.sum() / np.sqrt(variance)), 11)


def test_the_counts_give_the_size_of_a_planted_spread():
    """Each active month adds 0.05 incidents to each of about 7.4 neighbours."""
    rng, counts = random(0), np.zeros((400, 240), int)
    for month in range(240):
        counts[:, month] = rng.poisson(0.05 + 0.05 * (GRID.neighbours @ (counts[:, month - 1] > 0)))
    aftermath = spread_in(counts, replace(GRID, periods=Periods("month", np.arange(240)))).aftermath
    assert aftermath.observed_in_100 - aftermath.usual_in_100 == pytest.approx(37, rel=0.25)
    assert aftermath.sizeable


def with_a_beach(rng):
    summer = 1 + 0.9 * np.sin(2 * np.pi * np.arange(48) / 12)
    return rng.poisson(np.where(np.arange(400)[:, None] < 80, 3 * summer, 0.5))


def with_flares_of_one_month(rng):
    flares = np.kron(rng.random((5, 5, 48)) < 0.1, np.ones((4, 4, 1))).reshape(400, 48)
    return rng.poisson(0.3 + 3 * flares)


def with_runs_in_one_cell(rng):
    first = rng.poisson(0.3, (400, 49))
    return first[:, 1:] + first[:, :-1]


@pytest.mark.parametrize("city", [with_a_beach, with_flares_of_one_month, with_runs_in_one_cell])
def test_what_only_looks_like_spread_is_not_called_so(city):
    assert sum(spread_in(city(random(seed))).passes() for seed in range(40)) <= 3


@pytest.mark.parametrize(("across", "rate"), [(2, 50), (3, 5), (10, 0.003)])
def test_few_areas_or_few_incidents_keep_the_level(across, rate):
    panel = grid_panel(np.zeros((across**2, 36), int), across)
    assert sum(spread_in(random(seed).poisson(rate, panel.counts.shape), panel).passes() for seed in range(100)) <= 6


def test_spread_shows_where_every_area_is_always_active():
    rng, counts = random(0), np.full((400, 48), 20)
    for month in range(48):
        counts[:, month] = rng.poisson(12 + 0.05 * (GRID.neighbours @ counts[:, month - 1]))
    found = spread_in(counts)
    assert found.p < 0.001
    assert not found.aftermath.after_any


def test_the_standing_risk_is_scored_on_periods_that_did_not_choose_it():
    counts = simulate_counts(random(0))
    found = standing_risk(replace(GRID, counts=counts))
    earlier = counts[:, :36].sum(axis=1)
    assert len(found.areas) == 40
    assert earlier[found.areas].min() >= np.delete(earlier, found.areas).max()
    assert (found.caught, found.total) == (counts[found.areas, 36:].sum(), counts[:, 36:].sum())
    assert found.marked
    assert not standing_risk(replace(GRID, counts=random(0).poisson(0.1, (400, 48)))).marked
