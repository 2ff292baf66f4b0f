"""High-rate areas, the network, types, the yearly model and the multiplier."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.sparse.csgraph import shortest_path
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests

from crimedynamics.algorithms.core.methods.areas.area_hot_spots import area_hot_spots, clusters
from crimedynamics.algorithms.core.methods.areas.area_typology import area_typology
from crimedynamics.algorithms.core.methods.areas.concentration import concentration
from crimedynamics.algorithms.core.methods.areas.forecast_rates import forecast_rates
from crimedynamics.algorithms.core.methods.areas.intervention_multiplier import intervention_multiplier
from crimedynamics.algorithms.core.methods.areas.local_level import local_level
from crimedynamics.algorithms.core.methods.areas.network import diameter
from crimedynamics.algorithms.core.methods.areas.rates import Exposure, ranks
from crimedynamics.algorithms.core.methods.areas.yearly import PAPER_TERMS, History, Term
from crimedynamics.algorithms.core.records.panel import Attribute, Panel
from crimedynamics.algorithms.core.space.neighbours import from_pairs, mutual
from crimedynamics.algorithms.core.stats.significance import poisson_limits
from crimedynamics.algorithms.core.time.periods import Periods
from support.areas import SEVEN, chicago, grid_panel, lattice, shuffled

LINKS = st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=40)


def spreading(seed, spill, years=12, shock=0.0, **covariates):
    """Rates that keep 0.6 of their own value and take `spill` of their neighbours'."""
    rng, links = np.random.default_rng(seed), lattice(8, 8)
    people, rates = rng.uniform(20, 80, 64), [rng.uniform(20, 100, 64)]
    for _ in range(years + 9):
        nearby = links @ (rates[-1] * people) / (links @ people)
        rates.append(
            60 * (0.4 - spill) + 0.6 * rates[-1] + spill * nearby + rng.normal(0, 4, 64) + rng.normal(0, shock)
        )
    counts = np.round(np.array(rates[-years:]).T * people[:, None]).astype(int)
    return grid_panel(counts, 8, "year", population=1000 * people, **covariates)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30))
def test_ranks_agree_with_scipy(values):
    assert ranks(np.array([*values, np.nan]))[:-1].tolist() == stats.rankdata(-np.array(values), "min").tolist()


@given(LINKS)
def test_the_diameter_agrees_with_all_shortest_paths(pairs):
    matrix = mutual(from_pairs(*np.array(pairs).T, 20))
    paths = shortest_path(matrix, unweighted=True)
    assert diameter(matrix) == paths[np.isfinite(paths)].max()


def test_exact_poisson_limits():
    assert np.array(poisson_limits(np.array([0, 10]))) == pytest.approx(
        np.array([[0, 4.795], [3.689, 18.390]]), abs=1e-3
    )


def test_spells_end_at_a_gap_and_equal_rates_have_no_hot_spot():
    rate = np.ones((10, 7))
    rate[0, [0, 1, 2, 3, 5]] = rate[1, 6] = 9
    spots = area_hot_spots(grid_panel(rate, 10, "year", [0, 1, 2, 5, 6, 7, 8]))
    assert (spots.hot == (rate == 9)).all()
    assert (spots.spells.longest[0], spots.spells.number[0], spots.spells.current[:2].tolist()) == (3, 3, [0, 1])
    assert spots.staying.value == 2 / 4
    assert spots.cutoff[0] == pytest.approx(1.8 + 1.5 * 2.4)


def test_high_rates_and_their_test_agree_with_scipy_and_statsmodels():
    rng = np.random.default_rng(0)
    ground = rng.uniform(0.5, 3, 60)
    counts = rng.poisson(8 * ground[:, None] * rng.lognormal(0, 0.6, (60, 3)))
    found = area_hot_spots(grid_panel(counts, 6), square_km=ground)
    assert (found.hot == (stats.zscore(counts / ground[:, None]) >= 1.5)).all()
    tails = stats.poisson.sf(counts[:, -1] - 1, counts[:, -1].sum() * ground / ground.sum())
    assert found.q == pytest.approx(multipletests(tails, method="fdr_bh")[1])
    assert 0 < found.sure.sum() < 10


def test_types_agree_with_scikit_learn_on_standardised_values():
    rng = np.random.default_rng(0)
    counts, poverty = rng.poisson(rng.choice([20, 90], 80)), rng.normal(rng.choice([0, 9], 80))
    scaled = StandardScaler().fit_transform(np.column_stack([counts, poverty]))
    ours = area_typology(grid_panel(counts[:, None], 8, "year", poverty=poverty), 4)
    assert adjusted_rand_score(KMeans(4, n_init=10, random_state=5).fit_predict(scaled), ours.types[:, 0]) == 1


def test_the_papers_yearly_forecast_and_multiplier_agree_with_statsmodels():
    panel = spreading(4, 0.3)
    people, links = panel.population.values / 1000, panel.neighbours.toarray()

    def design(counts):
        nearby = links @ counts / (links @ people)
        return np.stack([np.ones((64, 11)), (counts / people)[:, 1:], nearby[:, 1:], nearby[:, :-1]], axis=-1)

    fit = OLS((panel.counts / people)[:, 2:].ravel(), design(panel.counts)[:, :-1].reshape(-1, 4)).fit()
    theirs = fit.predict(design(panel.counts)[:, -1])
    assert forecast_rates(panel, "fixed").future.forecast == pytest.approx(theirs)
    fewer = panel.counts.copy()
    fewer[27, -1] -= 1
    avoided = (theirs - fit.predict(design(fewer)[:, -1])) @ people[:, 0]
    assert intervention_multiplier(panel, "fixed").multipliers.value[27] == pytest.approx(avoided)


def test_clusters_need_two_and_are_numbered_by_size():
    assert clusters(np.array([1, 1, 0, 1, 0, 1, 1, 1], bool), lattice(8, 1)).tolist() == [2, 2, 0, 0, 0, 1, 1, 1]


def test_concentration_of_a_doubling_series():
    found = concentration(2 ** np.arange(9))
    assert (found.holding_half, found.group.tolist()) == (1, [0, 0, 1, 1, 1, 1, 1, 2, 2])
    assert (found.ranked.slope, found.ranked.r2) == pytest.approx((np.log(2), 1))


def test_planted_types_are_found_and_a_city_wide_fall_moves_nobody():
    rng, kind = np.random.default_rng(0), np.arange(60) % 3
    values = np.array([[10, 0], [12, 5], [40, 2]])[kind][:, None] + rng.normal(0, 0.3, (60, 4, 2))
    values[0, 2:] = values[2, 2:]
    values[:, :, 0] *= [1, 0.5, 0.25, 0.1]
    trait = Attribute(Periods("year", 45 + np.arange(4)).starts, values[:, :, 1])
    found = area_typology(grid_panel(np.round(100 * values[:, :, 0]), 6, "year", trait=trait))
    assert adjusted_rand_score(kind, found.types[:, 0]) == 1
    assert (found.types[0].tolist(), found.moves[0, 2], np.trace(found.moves)) == ([0, 0, 2, 2], 1, 179)
    fit = found.silhouettes
    assert max(fit, key=fit.get) == 3


def test_types_from_census_values_alone_ignore_crime_but_are_ordered_by_it():
    rng, kind = np.random.default_rng(0), np.arange(60) % 3
    counts = rng.poisson(np.array([30, 10, 20])[kind] + 200 * (np.arange(60) < 30))[:, None]
    panel = grid_panel(counts, 6, "year", trait=kind + rng.normal(0, 0.05, 60))
    assert area_typology(panel, by_crime=False).types[:, 0].tolist() == np.array([2, 0, 1])[kind].tolist()
    assert adjusted_rand_score(kind, area_typology(panel).types[:, 0]) < 0.5


def test_only_rates_that_differ_beyond_noise_are_stated_without_doubt():
    even = np.random.default_rng(0).poisson(0.3, (400, 3))
    for counts, chance in ((even, True), (even + 30 * (np.arange(400) < 20)[:, None], False)):
        panel = grid_panel(counts, 20)
        assert (area_hot_spots(panel).doubtful, area_typology(panel).mostly_chance) == (chance, chance)


def test_the_yearly_model_is_least_squares_with_errors_at_least_as_wide_as_either_clustering():
    history = History(Exposure(spreading(0, 0.25, shock=3)), 11)
    rates, links = history.counts / history.exposure[:, :-1], history.neighbours.toarray()
    nearby = links @ history.counts / (links @ history.exposure[:, :-1])
    design = np.column_stack([np.ones(640), rates[:, 1:-1].ravel(), nearby[:, 1:-1].ravel(), nearby[:, :-2].ravel()])
    theirs, ours = OLS(rates[:, 2:].ravel(), design), history.fit(PAPER_TERMS, history.targets(2))
    assert ours.coefficients == pytest.approx(theirs.fit().params)
    assert history.fit(PAPER_TERMS, history.targets(2), False).p == pytest.approx(theirs.fit().pvalues)
    for groups in np.divmod(np.arange(640), 10):
        assert (ours.errors >= 0.99 * theirs.fit(cov_type="cluster", cov_kwds={"groups": groups}).bse).all()


def test_stepwise_finds_the_planted_terms_and_passes_over_noise_and_copies():
    noise = np.random.default_rng(9).normal(size=64)
    chosen = forecast_rates(spreading(1, 0.3, noise=noise, copy=2 * noise, level=np.ones(64))).stepwise
    model, steps = chosen.model, chosen.steps
    assert set(model.terms) == {Term("own", 1), Term("neighbours", 1)}
    assert model.coefficients[1:] == pytest.approx([0.6, 0.3], abs=0.08)
    assert steps[1].dropped == Term("census", 1, "noise")


@pytest.mark.parametrize("model", ["best", "stepwise", "fixed"])
def test_no_later_count_or_census_reaches_a_yearly_test(model):
    counts, days = spreading(2, 0.3).counts, np.array(["2010-01-01", "2026-01-01"], "datetime64[D]")

    def tested(factor):
        changed, people = counts * np.r_[np.ones(11, int), factor], np.tile([5e4, 5e4 * factor], (64, 1))
        panel = Panel(changed, Periods("year", 45 + np.arange(12)), lattice(8, 8), Attribute(days, people))
        return np.array(astuple(forecast_rates(panel, model, 2).tests.made))

    assert tested(1) == pytest.approx(tested(3))


def test_the_local_level_believes_large_counts_and_steadies_small_ones():
    counts = np.array([[5000, 5000, 5000, 6000], [6000, 6000, 6000, 5000], [2, 2, 2, 6], [6, 6, 6, 2]])
    forecast = local_level(counts, Periods("year", np.arange(4)))[:, -1]
    assert forecast[:2] == pytest.approx([6000, 5000], rel=0.001)
    assert ((forecast[2:] > 3) & (forecast[2:] < 5)).all()
    assert forecast.sum() == pytest.approx(counts[:, -1].sum())


@given(arrays(int, (4, 5), elements=st.sampled_from([0, 0, 1, 3, 900])), st.integers(1, 9))
def test_any_counts_give_a_rate_inside_its_limits(counts, gap):
    counts[0, 0] += 1
    panel = grid_panel(counts, 2, "year", [0, 1, 1 + gap, 2 + gap, 3 + gap])
    forecast, lower, upper = astuple(forecast_rates(panel).future)
    assert ((lower >= 0) & (lower <= forecast) & (forecast <= upper)).all()
    assert forecast.sum() <= 2 * counts[:, -1].sum() + 1


@pytest.mark.parametrize("years", [3, 4, 12])
def test_with_no_spillover_the_multiplier_seldom_claims_one_and_its_interval_covers(years):
    found = [intervention_multiplier(spreading(seed, 0, years, shock=3)) for seed in range(100)]
    assert np.mean([each.linked for each in found]) <= 0.08
    assert np.mean([each.multipliers.lower[27] <= 0.6 <= each.multipliers.upper[27] for each in found]) >= 0.9


@pytest.mark.parametrize("model", ["relative", "fixed"])
def test_a_planted_spillover_gives_a_sure_ranking(model):
    found = intervention_multiplier(spreading(3, 0.35, years=30), model, draws=199)
    value = found.multipliers.value
    assert found.linked
    assert value == pytest.approx(found.multipliers.gradient @ [0.6, 0.35], abs=0.15)
    assert found.ranking.in_top[value.argmax()] == found.ranking.worst[value.argmax()] == 1


@given(LINKS, st.integers(0, 99), st.floats(0.001, 1), st.sampled_from(["relative", "fixed"]))
def test_formula_and_simulation_agree_with_one_way_links_islands_and_growth(pairs, seed, reduction, model):
    rng = np.random.default_rng(seed)
    people = Attribute(np.array(["2010-01-01", "2030-01-01"], "datetime64[D]"), rng.uniform(500, 5000, (20, 2)))
    links = from_pairs(*np.array([(0, 1), (2, 3), *pairs]).T, 20)
    panel = Panel(rng.poisson(3, (20, 6)), Periods("year", 45 + np.arange(6)), links, people)
    found = intervention_multiplier(panel, model, reduction=reduction)
    assert found.simulation.multiplier == pytest.approx(found.multipliers.value, abs=1e-8)
    assert (found.multipliers.neighbours[links.getnnz(axis=0) == 0] == 0).all()


def test_chicago_hot_spots_and_network(data):
    panel = chicago(data, last_year=2017, unit="year")
    spots = area_hot_spots(panel)
    network, spread = spots.network, concentration(panel.counts.sum(axis=1))
    assert set(spots.rate.argmax(axis=0) + 1) == {32, 37}
    assert (np.flatnonzero(clusters(spots.hot[:, -1], network)) + 1).tolist() == [37, 40, 68]
    assert (network.nnz / 2, diameter(network)) == (197, shortest_path(network).max())
    assert np.bincount(spread.group).tolist() == [19, 39, 19]


def test_chicago_yearly_model_and_multipliers(data):
    latest = forecast_rates(chicago(data, last_year=2017, unit="year"), "fixed", 1)
    assert (latest.score("fixed").r2, latest.score("naive").r2) == pytest.approx((0.978, 0.977), abs=5e-4)
    value = intervention_multiplier(chicago(data, last_year=2016, unit="year"), "fixed").multipliers.value
    assert (value.min(), value.max()) == pytest.approx((1.02, 1.34), abs=0.005)
    assert (np.argsort(-value)[[0, 1, 2, -1]] + 1).tolist() == [4, 5, 71, 74]


@pytest.mark.parametrize("offence", SEVEN)
def test_chicago_rates_beat_last_year_and_shuffled_dates_show_no_link(data, offence):
    panel, rng = chicago(data, (offence,), unit="year"), np.random.default_rng(0)
    assert forecast_rates(panel).score("best").against_naive.value < 0
    for model in ("relative", "fixed"):
        assert sum(intervention_multiplier(shuffled(panel, rng), model).linked for _ in range(10)) <= 1
