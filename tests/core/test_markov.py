import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crimedynamics.algorithms.core.methods.markov import population_null, shuffling
from crimedynamics.algorithms.core.methods.markov.bits import bit_counts
from crimedynamics.algorithms.core.methods.markov.chains import (
    Chain,
    homogeneity,
    independence,
    odds_ratio,
    steady_state,
)
from crimedynamics.algorithms.core.methods.markov.fading import observed_fading
from crimedynamics.algorithms.core.methods.markov.join_counts import join_counts
from crimedynamics.algorithms.core.methods.markov.joint_markov import joint_markov
from crimedynamics.algorithms.core.methods.markov.next_period import chance_next, chances_from
from crimedynamics.algorithms.core.methods.markov.spatial_markov import spatial_markov
from crimedynamics.algorithms.core.methods.markov.spillover import _exact_tail
from crimedynamics.algorithms.core.methods.markov.states import states_of
from crimedynamics.algorithms.core.progress import silent
from crimedynamics.algorithms.core.records.panel import Attribute
from crimedynamics.algorithms.core.time.periods import Periods
from support.markov_cities import grid_panel, simulate_counts

random = np.random.default_rng


def chain_with(to_active, to_quiet):
    return Chain(np.array([[1 - to_active, to_active], [to_quiet, 1 - to_quiet]]) * 1e6)


def test_the_papers_figures():
    """Rey, Mack and Koschinsky (2012), Tables 1 to 3."""
    np.testing.assert_allclose(chain_with(0.190, 1 - 0.436).steady_state, [0.748, 0.252], atol=5e-4)
    quiet, active = chain_with(1 / 10.24, 1 / 1.38), chain_with(1 / 4.37, 1 / 1.84)
    counts = np.array([quiet.counts, active.counts])
    assert odds_ratio(counts, 0, 1).value == pytest.approx(2.742, abs=5e-4)
    assert odds_ratio(counts, 0, 0).value == pytest.approx(0.365, abs=5e-4)
    np.testing.assert_allclose(active.passage_times[[0, 1, 1], [1, 0, 1]], [4.37, 1.84, 3.38], atol=6e-3)


@given(st.lists(st.integers(1, 500), min_size=8, max_size=8))
def test_chi_squares_and_intervals_equal_other_softwares(cells):
    from statsmodels.stats.contingency_tables import Table2x2

    counts = np.reshape(cells, (2, 2, 2))
    parts = [stats.chi2_contingency(counts[:, i], correction=False, lambda_="log-likelihood")[0] for i in (0, 1)]
    assert (homogeneity(counts).statistic, homogeneity(counts).dof) == (pytest.approx(sum(parts), abs=1e-9), 2)
    assert independence(counts[0]).p == pytest.approx(stats.chi2_contingency(counts[0], correction=False)[1])
    odds = odds_ratio(counts, 0, 1)
    assert (odds.lower, odds.upper) == pytest.approx(Table2x2(counts[:, 0]).oddsratio_confint())


def test_a_steady_state_that_depends_on_the_start_is_unknown():
    assert np.isnan(steady_state(np.eye(2))).all()
    assert steady_state(np.array([[0.5, 0.5], [0, 1]])).tolist() == [0, 1]
    assert steady_state(np.array([[1, 0], [np.nan, np.nan]])).tolist() == [1, 0]


@given(st.integers(0, 1000))
def test_moves_equal_a_plain_loop_and_skip_gaps(seed):
    panel = grid_panel(random(seed).poisson(0.2, (12, 6)), 4)
    panel = replace(panel, periods=Periods("month", np.array([1, 2, 3, 7, 8, 10])))
    own = panel.counts > 0
    expected = np.zeros((12, 2, 2, 2, 2), int)
    for area, t in itertools.product(range(12), [0, 1, 3]):
        around = own[panel.neighbours[area].indices].any(axis=0)
        expected[(area, *map(int, (own[area, t], around[t], own[area, t + 1], around[t + 1])))] += 1
    np.testing.assert_equal(states_of(panel).moves(), expected)


def test_the_statistic_equals_statsmodels_mantel_haenszel():
    from statsmodels.stats.contingency_tables import StratifiedTable

    panel = grid_panel(simulate_counts(random(0), 8), 8)
    tables = [table for table in states_of(panel).moves().sum(axis=4).reshape(-1, 2, 2) if table.any()]
    assert spatial_markov(panel, 0, random(0)).odds_within.observed == pytest.approx(
        StratifiedTable(tables).oddsratio_pooled
    )


def test_bit_counts():
    assert bit_counts(np.arange(2**16, dtype=np.uint16)).tolist() == [word.bit_count() for word in range(2**16)]


@pytest.mark.parametrize("incidents_shuffled", [10**9, 50_000])
def test_the_shuffles_equal_a_plain_permutation_of_dates(monkeypatch, incidents_shuffled):
    monkeypatch.setattr(shuffling, "_INCIDENTS_SHUFFLED", incidents_shuffled)
    monkeypatch.setattr(shuffling, "_WORDS_AT_ONCE", 2000)
    rng = random(1)
    counts = simulate_counts(rng, 5, 30)
    counts[0] = rng.poisson(200, 30)  # surely full
    counts[:, 7] = 0
    panel = replace(grid_panel(counts, 5), periods=Periods("month", np.r_[0:26, 30:34]))
    moves, fading = (
        np.concatenate(batches, axis=-1) for batches in zip(*shuffling.shuffled_moves(panel, True, 1500, rng, silent))
    )
    ours = np.vstack([moves.sum(axis=-2).reshape(16, -1), fading])
    plain = []
    for _ in range(1500):
        dealt = np.zeros_like(counts)
        for block in (np.arange(13), np.arange(13, 26), np.arange(26, 30)):
            area, period = np.divmod(np.repeat(np.arange(25 * len(block)), counts[:, block].ravel()), len(block))
            np.add.at(dealt, (area, block[rng.permutation(period)]), 1)
        states = states_of(replace(panel, counts=dealt))
        plain.append(np.append(states.moves().sum(axis=0), observed_fading(states)))
    assert (np.abs(ours.mean(axis=1) - np.mean(plain, axis=0)) <= 0.2 * np.std(plain, axis=0)).all()
    np.testing.assert_allclose(ours.std(axis=1), np.std(plain, axis=0), rtol=0.15)


@given(st.integers(0, 1000), st.sampled_from([("month", 2), ("week", 4), ("day", 8)]))
def test_fading_equals_plain_covariances_and_skips_gaps(seed, period):
    unit, lag = period
    panel = replace(grid_panel(random(seed).poisson(0.2, (12, 40)), 4), periods=Periods(unit, np.r_[0:30, 31:41]))
    states, start = states_of(panel), np.r_[0 : 30 - lag, 30 : 40 - lag]

    def link(first, then, by):
        return len(start) * sum(np.cov(a[start], b[start + by], bias=True)[0, 1] for a, b in zip(first, then))

    own, around = states.own, states.around
    later = link(around, own, lag), link(own, around, lag)
    soon = link(around, own, 1), link(own, around, 1), link(own, around, 0)
    expected = 0.75 * np.array(soon) - [*later, np.mean(later)]
    np.testing.assert_allclose(observed_fading(states)[:, 0], expected, atol=1e-9)


def test_the_exact_tail_equals_scipys_hypergeometric():
    tables = np.array([[[9, 2], [3, 6]], [[4, 1], [2, 5]]])
    first, second = (stats.hypergeom(t.sum(), t[:, 1].sum(), t[1].sum()).pmf(np.arange(20)) for t in tables)
    assert _exact_tail(tables[..., None])[0] == pytest.approx(np.convolve(first, second)[11:].sum())


def p_values(runs, **city):
    neighbours = grid_panel(np.zeros((400, 48), int), 20)
    for seed in range(runs):
        rng = random(seed)
        panel = replace(neighbours, counts=simulate_counts(rng, **city))
        chains = spatial_markov(panel, 99, rng)
        yield (
            chains.spread.p,
            joint_markov(panel, 99, rng).stable_risk.p,
            chains.homogeneity.p,
            np.nanmin(chains.spillover.q),
        )


def test_uneven_risk_seasons_and_drift_are_not_taken_for_contagion():
    spread, joint, paper, local = (np.array(list(p_values(60))) <= 0.05).mean(axis=0)
    assert max(spread, joint, local) <= 0.05
    assert paper == 1


def test_flares_smeared_over_months_are_drift_and_sharp_ones_are_spread():
    def verdicts(seed, smear):
        rng = random(seed)
        centres, months = rng.integers(0, 20, (2, 150, 1)), rng.uniform(0, 48, (150, 1))
        column, row = (centres + rng.integers(-1, 2, (2, 150, 12))) % 20
        month = (months + rng.normal(0, smear, (150, 12))).astype(int) % 48
        counts = rng.poisson(0.05, (400, 48))
        np.add.at(counts, (20 * row + column, month), 1)
        panel = grid_panel(counts, 20)
        return [spatial_markov(panel, 99, rng).spread, joint_markov(panel, 99, rng).stable_risk]

    drift = [test for seed in range(10) for test in verdicts(seed, 3)]
    assert sum(test.lingers for test in drift) >= 15
    assert sum(test.passes() for test in drift) <= 2
    assert all(test.passes() for seed in range(3) for test in verdicts(seed, 0.6))


def test_weak_contagion_is_found():
    spread, joint, *_ = (np.array(list(p_values(20, contagion=0.05))) <= 0.05).mean(axis=0)
    assert spread >= 0.9
    assert joint >= 0.8


def test_the_spillover_map_finds_where_contagion_was_planted():
    planted = np.zeros((30, 30), bool)
    planted[6:21:3, 6:21:3] = True
    counts = simulate_counts(random(0), 30, 120, level=0.05, contagion=1.5 * planted.ravel())
    found = spatial_markov(grid_panel(counts, 30), 999, random(0)).spillover.q <= 0.05
    assert found[planted.ravel()].mean() >= 0.8
    assert found[~planted.ravel()].sum() <= 2


def test_five_incidents_flag_nothing():
    counts = np.zeros((100, 24), int)
    counts[[11, 12, 55, 56, 90], [3, 4, 10, 11, 20]] = 1
    assert not (spatial_markov(grid_panel(counts, 10), 999, random(0)).spillover.q <= 0.05).any()


@pytest.mark.parametrize("cells_drawn", [10**9, 1])
def test_the_population_test_is_quiet_unless_risk_departs_from_population(monkeypatch, cells_drawn):
    monkeypatch.setattr(population_null, "_MAP_CELLS_DRAWN", cells_drawn)
    people = np.repeat(np.geomspace(20, 800, 10), 10)
    panel = grid_panel(np.zeros((100, 24), int), 10, population=Attribute.constant(people))
    p = [
        spatial_markov(
            replace(panel, counts=random(seed).poisson(people[:, None] / 1000, (100, 24))), 99, random(seed)
        ).population.p
        for seed in range(60)
    ]
    assert stats.kstest(p, "uniform").pvalue > 0.01
    steeper = replace(panel, counts=random(0).poisson((people[:, None] / 600) ** 3, (100, 24)))
    assert spatial_markov(steeper, 99, random(0)).population.p == 0.01


@pytest.mark.parametrize("free", [False, True])
def test_join_count_moments_and_p_equal_full_enumeration(free):
    panel = grid_panel(np.array([1, 1, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0])[:, None], 3)
    maps = np.array(list(itertools.product([0, 1], repeat=12)))
    joins = ((panel.neighbours @ maps.T) * maps.T).sum(axis=0) / 2
    chance = (1 / 3) ** maps.sum(axis=1) * (2 / 3) ** (12 - maps.sum(axis=1)) * (free | (maps.sum(axis=1) == 4))
    chance /= chance.sum()
    ours = join_counts(panel, "free" if free else "nonfree", 9999, random(0))
    assert (ours.joins[0], ours.expected[0]) == (6, pytest.approx(chance @ joins))
    assert ours.sd[0] ** 2 == pytest.approx(chance @ joins**2 - (chance @ joins) ** 2)
    assert ours.p[0] == pytest.approx(chance @ (joins >= 6), abs=0.01)


@pytest.mark.parametrize("rate", [0.01, 0.3, 4])
def test_join_counts_keep_quiet_on_random_maps(rate):
    assert (
        join_counts(grid_panel(random(0).poisson(rate, (100, 600)), 10), "nonfree", 999, random(0)).clustered.mean()
        < 0.075
    )


def test_the_next_period_chance_beats_both_baselines_and_is_calibrated():
    panel = grid_panel(simulate_counts(random(0), 30, 60, contagion=0.05), 30)
    scores = spatial_markov(panel, 0, random(0)).scores
    assert scores.model.mean() < min(scores.chain.mean(), scores.own_share.mean())
    chances = chances_from(panel.counts, panel.periods, panel.neighbours, 48)[:, :-1]
    assert chances.mean() == pytest.approx((panel.counts[:, 48:] > 0).mean(), abs=0.01)


def test_a_forecast_sees_nothing_of_its_own_or_later_periods():
    panel = grid_panel(simulate_counts(random(0), 8, 30), 8)
    backtest = chances_from(panel.counts, panel.periods, panel.neighbours, 20)[:, 0]
    np.testing.assert_allclose(backtest, chance_next(panel.counts[:, :20], panel.periods[:20], panel.neighbours))


def test_an_unknown_kind_of_sampling_raises():
    with pytest.raises(ValueError, match="Free"):
        join_counts(grid_panel(np.ones((4, 1), int), 2), "Free", 0, random(0))
