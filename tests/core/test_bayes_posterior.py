"""The posterior, against MCMC, a printed result and planted truths."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.signal import lfilter

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.bayes import design as designs
from crimedynamics.algorithms.core.methods.bayes import posterior as posteriors
from crimedynamics.algorithms.core.methods.bayes.bayesian_trend import TrendStudy
from crimedynamics.algorithms.core.methods.bayes.design import TrendSettings, make_design
from crimedynamics.algorithms.core.methods.bayes.field import make_field
from crimedynamics.algorithms.core.methods.bayes.laplace import Laplace
from crimedynamics.algorithms.core.methods.bayes.model import NotConverged, Spreads
from crimedynamics.algorithms.core.methods.bayes.posterior import fit
from crimedynamics.algorithms.core.methods.bayes.priors import Gamma, Priors, named_priors
from crimedynamics.algorithms.core.records.panel import Attribute, Panel
from crimedynamics.algorithms.core.space import neighbours
from crimedynamics.algorithms.core.time.periods import Periods
from support import bayes_mcmc
from support.bayes_cities import PAPER, irregular, lattice, simulate, years


def months(count):
    return Periods("month", 600 + np.arange(count))


def city(seed, periods=6, areas=60, **truths):
    rng = np.random.default_rng(seed)
    return simulate(irregular(areas, rng), periods, rng, **truths)


def posterior_of(panel, **choices):
    return TrendStudy(panel, TrendSettings(**choices)).mapped.posterior


def with_a_normal_delta(panel, choices):
    """The model that the MCMC samples."""
    design = make_design(panel, choices)
    priors = replace(named_priors(choices.priors, design.span), heavy_tails=False)
    return fit(design.model(list(design.covariates), make_field(panel.neighbours, scaled=priors.scaled), priors))


def covers(summary, truth):
    return np.mean((summary.lower <= truth) & (truth <= summary.upper))


def assert_agrees(posterior, reference):
    assert (np.abs(posterior.fixed.mean - reference["fixed_mean"]) < 0.1 * reference["fixed_sd"]).all()
    np.testing.assert_allclose(posterior.fixed.sd, reference["fixed_sd"], rtol=0.1)
    assert (np.abs(posterior.spreads.mean - reference["spread_mean"]) < 0.15 * reference["spread_sd"]).all()
    np.testing.assert_allclose(posterior.p_rising, reference["p_rising"], atol=0.03)
    np.testing.assert_allclose(posterior.delta.sd, reference["delta_sd"], rtol=0.15)
    assert posterior.criteria.dic == pytest.approx(reference["dic"], abs=2)
    assert posterior.criteria.waic == pytest.approx(reference["waic"], abs=2)
    assert np.abs(np.log(posterior.risk[:, -1] / reference["risk"])).mean() < 0.05
    assert np.abs(np.log(np.array(posterior.log_risks.interval())[..., -1] / reference["risk_limits"])).mean() < 0.1


@pytest.mark.parametrize("name", bayes_mcmc.CASES)
def test_chicago_small_counts_agree_with_long_mcmc(name, data):
    panel, choices = bayes_mcmc.CASES[name]
    reference = bayes_mcmc.stored(name)
    assert reference["worst_r_hat"] < 1.01
    assert_agrees(with_a_normal_delta(panel(data), choices), reference)


def test_simulated_small_counts_agree_with_fresh_mcmc(monkeypatch):
    panel = simulate(lattice(5, 4), years(2008, 2017), np.random.default_rng(4), mean=5, effect=0.3).panel
    reference = bayes_mcmc.summarise(panel, PAPER, kept=800)
    assert_agrees(TrendStudy(panel, PAPER).mapped.posterior, reference)
    monkeypatch.setattr(posteriors, "_GOOD_SHARE", 2)  # out of reach, so the grid is used
    assert_agrees(TrendStudy(panel, PAPER).mapped.posterior, reference)


def test_several_modes_agree_with_brute_force():
    """With these settings, either s or u can explain how the areas differ, with the other pinned near zero."""
    panel = simulate(lattice(6), 2, np.random.default_rng(4), mean=6, spread=0.3).panel
    study = TrendStudy(panel, TrendSettings("inla", "period", "index"))
    model = study.design.model([], make_field(panel.neighbours, scaled=False), named_priors("inla", 1))
    laplace, logs = Laplace(model, lambda: None), np.arange(-5.6, 0.5, 0.4)
    sds = np.exp(list(product(logs[2:], logs[2:], logs[:-1])))
    values = np.array([laplace.log_evidence(Spreads(*each, 0)) for each in sds])
    values += (np.log(precisions := sds**-2) - precisions * [5e-4, 5e-4, 5e-5]).sum(axis=1)
    weights = np.exp(values - values.max()) / np.exp(values - values.max()).sum()
    assert 0.03 < weights @ (sds[:, 0] < 0.08) < 0.5
    spreads = study.mapped.posterior.spreads
    assert (np.abs(spreads.mean - weights @ sds) < 0.1 * spreads.sd).all()


def test_scotland_matches_the_printed_posterior(data):
    """Morris, "Spatial Models in Stan"."""
    table, edges = (pd.read_csv(data / f"scotland/scotland_{name}.csv") for name in ("lip", "edges"))
    links = neighbours.from_pairs(edges["i"].values - 1, edges["j"].values - 1, len(table))
    outdoors = {"aff": Attribute.constant(table["aff_percent"] / 10)}
    design = make_design(Panel(table[["y"]].values, years(1980), links, None, outdoors), TrendSettings())
    priors = Priors(Gamma(1, 1), Gamma(3.2761, 1.81), Gamma(1, 1))
    found = fit(replace(design, expected=table[["E"]].values).model(["aff"], make_field(links, scaled=False), priors))
    means, sds = np.array([[-0.284, 0.419, 0.669, 0.478], [0.163, 0.163, 0.135, 0.067]])
    assert (np.abs(np.append(found.fixed.mean, found.spreads.mean) - means) < 0.1 * sds).all()
    np.testing.assert_allclose(np.append(found.fixed.sd, found.spreads.sd), sds, rtol=0.1)


def test_intervals_cover_about_95_percent_of_truths():
    areas, fixed = [], []
    for seed in range(30):
        truth = city(seed, years(2010, 2011, 2013, 2014, 2018), mean=60, effect=0.2, noise=0.15 * (seed % 2))
        study = TrendStudy(truth.panel, TrendSettings())
        found, risk = study.mapped.posterior, truth.means / study.design.expected
        lower, upper = found.log_risks.interval()
        own = covers(found.own_trend, truth.trend + truth.delta)
        areas.append([covers(found.delta, truth.delta), own, np.mean((lower <= risk) & (risk <= upper))])
        fixed.append(covers(found.fixed[1:], [truth.trend, truth.effect]))
    np.testing.assert_allclose(np.mean(areas, axis=0), 0.95, atol=0.02)
    assert np.mean(fixed) > 0.88


@pytest.mark.parametrize(
    ("periods", "truths"),
    [(5, {}), (3, {"noise": 0.15}), (10, {"noise": 0.15}), (months(30), {"noise": 0.15, "season": 0.3})],
)
def test_one_shared_trend_gives_next_to_no_hot_spots(periods, truths):
    panels = [city(seed, periods, mean=300, delta_sd=0, trend=0.1, **truths).panel for seed in range(6)]
    assert sum(TrendStudy(panel, TrendSettings()).mapped.hot.sum() for panel in panels) <= 1


def test_a_few_steep_areas_keep_their_slope_and_make_no_hot_spots_of_level_ones():
    steep, hot, firm = np.arange(400) < 10, 0, 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        means = 200 * rng.lognormal(0, 0.5, (400, 1)) * np.exp(np.outer(0.25 * steep, np.arange(5) - 2))
        fitted = TrendStudy(Panel(rng.poisson(means), years(*range(2015, 2020)), lattice(20)), TrendSettings()).mapped
        assert fitted.firm[steep].sum() >= 9
        assert fitted.posterior.delta.mean[steep].mean() == pytest.approx(0.25, rel=0.1)
        hot, firm = hot + fitted.hot[~steep].sum(), firm + (fitted.firm[~steep] > 0).sum()
    assert firm <= hot <= 1


def test_noise_that_lasts_does_not_pass_for_trends():
    hot, covered = 0, []
    for seed in range(8):
        truth, rng = city(seed, months(48), mean=50, delta_sd=0.08 * (seed % 2)), np.random.default_rng(seed)
        noise = lfilter([0.15], [1, -0.7], rng.normal(size=(60, 68)))[:, 20:]
        fitted = TrendStudy(
            replace(truth.panel, counts=rng.poisson(truth.means * np.exp(noise))), TrendSettings()
        ).mapped
        assert fitted.posterior.independent_share < 0.5
        hot += fitted.hot.sum() * (not truth.delta.any())
        covered += [covers(fitted.posterior.delta, truth.delta)] * bool(truth.delta.any())
    assert hot <= 1
    assert np.mean(covered) == pytest.approx(0.95, abs=0.04)
    assert posterior_of(truth.panel).independent_share == 1


def test_poisson_alone_mistakes_noise_for_hot_spots():
    panel = city(0, 10, mean=300, delta_sd=0, noise=0.15).panel
    assert TrendStudy(panel, TrendSettings(noise="none")).mapped.hot.sum() > 5


@pytest.mark.parametrize(("unit", "count"), [("quarter", 7), ("month", 18), ("week", 80), ("day", 550)])
def test_seasons_do_not_pass_for_a_trend(unit, count):
    truth = city(1, Periods(unit, 600 + np.arange(count)), 16, mean=3000 / count, delta_sd=0, trend=0, season=0.4)
    study = TrendStudy(truth.panel, TrendSettings())
    assert abs(study.mapped.posterior.fixed.mean[1]) < 0.04
    assert not study.design.seasons_in_trend
    assert make_design(
        replace(truth.panel, periods=months(3), counts=np.ones((16, 3))), TrendSettings()
    ).seasons_in_trend


def test_period_effects_reach_the_risks_and_widen_the_trend():
    truth, rng = city(2, 12, mean=100), np.random.default_rng(0)
    means = truth.means * np.exp(0.25 * np.sin(np.arange(12) / 1.5))
    study, steady = (
        TrendStudy(replace(truth.panel, counts=rng.poisson(means)), TrendSettings()),
        posterior_of(truth.panel),
    )
    found = study.mapped.posterior
    np.testing.assert_allclose((found.risk * study.design.expected).sum(axis=0), means.sum(axis=0), rtol=0.04)
    assert steady.period_sd == 0
    assert 0.1 < found.period_sd < 0.25
    assert found.fixed.sd[1] > 1.5 * steady.fixed.sd[1]
    assert found.spreads.mean[-1] < 0.05


def test_each_periods_own_rate_takes_out_the_citys_trend():
    panel = city(3, trend=-0.1, delta_sd=0).panel
    assert posterior_of(panel).fixed.mean[1] == pytest.approx(-0.1, abs=0.02)
    assert posterior_of(panel, expected="period").fixed.mean[1] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_of_a_covariate_do_not_matter(scale):
    panel = city(4, effect=0.3).panel
    scaled = replace(
        panel, covariates={"trait": Attribute.constant(scale * (panel.covariates["trait"].values[:, 0] + 1e4))}
    )
    plain, found = posterior_of(panel), posterior_of(scaled)
    assert found.fixed.mean[2] * scale == pytest.approx(plain.fixed.mean[2], rel=1e-4)
    np.testing.assert_allclose(found.p_rising, plain.p_rising, atol=1e-4)


@pytest.mark.parametrize("choices", [TrendSettings(), PAPER, TrendSettings("inla")])
def test_huge_counts_beside_an_all_zero_area(choices):
    truth = city(5, mean=50_000)
    truth.panel.counts[0] = 0
    found = TrendStudy(truth.panel, choices).mapped.posterior
    assert np.corrcoef(found.delta.mean[1:], truth.delta[1:])[0, 1] > 0.99
    assert found.risk[0].max() < 0.01
    assert 0.05 < found.p_rising[0] < 0.95


def test_islands_blocks_and_missing_counts_are_predicted():
    links = sparse.block_diag([lattice(7), lattice(2), sparse.csr_matrix((2, 2))], "csr")
    truth = simulate(links, 6, np.random.default_rng(6), mean=200)
    unknown = np.zeros((55, 6), bool)
    unknown[:, 2] = unknown[10] = unknown[49:54] = unknown[20, 5] = True
    study = TrendStudy(
        replace(truth.panel, unknown=unknown, counts=np.where(unknown, 10**6, truth.panel.counts)), TrendSettings()
    )
    found, risk = study.mapped.posterior, truth.means / study.design.expected
    lower, upper = found.log_risks.interval()
    assert np.mean(((lower < risk) & (risk < upper))[unknown]) > 0.85
    assert found.p_rising[[10, 49, 53]] == pytest.approx(0.5)
    assert found.log_risks.sd[10].min() > 3 * found.log_risks.sd[11].max()


def test_one_period_with_no_neighbours_has_only_the_areas_own_levels():
    truth = simulate(sparse.csr_matrix((80, 80)), 1, np.random.default_rng(7), mean=100)
    study = TrendStudy(truth.panel, TrendSettings())
    found = study.mapped.posterior
    assert (study.mapped.terms, found.spread_names) == (["intercept"], ["unstructured"])
    assert found.spreads.mean[0] == pytest.approx(np.log(truth.means / study.design.expected).std(), rel=0.1)
    assert found.precisions.lower[0] == pytest.approx(found.spreads.upper[0] ** -2, rel=1e-3)


def test_the_final_model_keeps_only_clear_covariates():
    panel, rng = city(8, effect=0.4).panel, np.random.default_rng(1)
    trait = panel.covariates["trait"].values[:, 0]
    others = {"idle": rng.normal(size=60), "flat": np.full(60, 0.1), "twice": 2 * trait + 1}
    covariates = panel.covariates | {name: Attribute.constant(values) for name, values in others.items()}
    study = TrendStudy(replace(panel, covariates=covariates), TrendSettings(), drop=True)
    assert list(study.design.refused) == ["flat", "twice"]
    kept = {name: fitted.covariates for name, fitted in study.models().items()}
    assert kept == {"pure": [], "full": ["trait", "idle"], "final": ["trait"]}
    assert study.mapped is study.models()["final"] is study.sensitivity()["pc"]


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_the_order_of_areas_and_the_direction_of_time_do_not_matter(seed):
    panel, order = city(seed, years(2001, 2002, 2003), 30).panel, np.random.default_rng(seed).permutation(30)
    mirrored = replace(panel, counts=panel.counts[:, ::-1]).take(order)
    np.testing.assert_allclose(posterior_of(mirrored).p_rising, 1 - posterior_of(panel).p_rising[order], atol=1e-3)


def test_an_effect_with_no_limit_does_not_converge():
    panel, empty = city(9).panel, np.arange(60) < 10
    panel.counts[empty] = 0
    with pytest.raises(NotConverged, match="did not converge, so nothing is mapped"):
        TrendStudy(replace(panel, covariates={"park": Attribute.constant(empty)}), TrendSettings())


@pytest.mark.parametrize(
    ("counts", "message"),
    [([[3, 4]], "at least two"), ([[0, 0], [0, 0]], "no incidents"), ([[0, 2], [0, 5]], "fall in 2002")],
)
def test_data_that_hold_no_answer_are_refused(counts, message):
    links = neighbours.from_lists({}, len(counts))
    with pytest.raises(UserError, match=message):
        TrendStudy(Panel(np.array(counts), years(2001, 2002), links), TrendSettings())


def test_a_panel_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(designs, "MOST_VALUES", 100)
    with pytest.raises(UserError, match="longer PERIOD"):
        TrendStudy(city(0).panel, TrendSettings())


@pytest.mark.parametrize("length", [18, 24])
def test_an_areas_own_season_is_no_trend_but_its_trend_is(length):
    means = np.full((36, length), 150.0)
    means[7] *= 1 + (np.arange(length) % 12 >= 6)
    means[20] *= 1.5 ** (np.arange(length) / 12)
    counts, periods = np.random.default_rng(1).poisson(means), months(length)
    fitted = TrendStudy(Panel(counts, periods, lattice(6)), TrendSettings()).mapped
    assert np.flatnonzero(fitted.firm).tolist() == [20]
    assert fitted.posterior.delta.lower[7] < 0 < fitted.posterior.delta.upper[7]


def test_the_correction_gives_the_trend_of_a_regression_with_the_areas_own_seasons():
    from statsmodels.api import GLM, families

    rng, periods = np.random.default_rng(2), months(30)
    slopes, phases = rng.normal(0, 0.3, (16, 1)), rng.uniform(0, 6, (16, 1))
    counts = rng.poisson(2000 * np.exp(slopes * periods.years + 0.05 * np.sin(2 * np.pi * periods.years + phases)))
    terms = np.column_stack([periods.years, np.eye(12)[periods.seasons]])
    offset = np.log(periods.days)
    expected = np.array([GLM(row, terms, families.Poisson(), offset=offset).fit().params[0] for row in counts])
    found = posterior_of(Panel(counts, periods, lattice(4))).delta.mean
    plain = posterior_of(Panel(counts, periods, lattice(4)), noise="none").delta.mean
    assert (found - expected).std() < (plain - expected).std() / 2


def test_an_unknown_choice_raises():
    with pytest.raises(ValueError, match="Pooled"):
        make_design(city(0).panel, TrendSettings(expected="Pooled"))
