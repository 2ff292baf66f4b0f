"""Firm rises and falls, steps, and the paper's model against statsmodels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crimedynamics.algorithms.core.methods.bayes.bayesian_trend import bayesian_trend
from crimedynamics.algorithms.core.methods.bayes.changes import Step, compare
from crimedynamics.algorithms.core.methods.bayes.own_change import _Series, own_changes
from crimedynamics.algorithms.core.records.panel import Attribute, Panel
from crimedynamics.algorithms.core.time.periods import Periods
from support.bayes_cities import lattice, years

random = np.random.default_rng
MONTHS = Periods("month", 540 + np.arange(60))  # 2015 to 2019


def test_the_papers_model_agrees_with_statsmodels():
    """Its variational fit has the same terms, with the CAR field written in the eigenvectors of the graph."""
    from statsmodels.genmod.bayes_mixed_glm import PoissonBayesMixedGLM

    rng, links, time = random(0), lattice(6), np.arange(3) - 1
    values, vectors = np.linalg.eigh(np.diag(links.sum(axis=1).A1) - links.toarray())
    field = vectors[:, 1:] / np.sqrt(values[1:])
    trait = rng.normal(size=(36, 3))
    level = 0.8 * field @ rng.normal(size=35) + rng.normal(0, 0.2, 36)
    counts = rng.poisson(40 * np.exp(level[:, None] + 0.2 * trait + np.outer(rng.normal(-0.1, 0.15, 36), time)))
    periods = years(2013, 2014, 2015)
    panel = Panel(counts, periods, links, covariates={"trait": Attribute(periods.starts, trait)})
    ours = bayesian_trend(panel, priors="vague", noise="none").mapped.posterior

    area, times = np.repeat(np.eye(36), 3, axis=0), np.tile(time, 36)
    fixed = np.column_stack([np.ones(108), times, trait.ravel()])
    effects, kinds = np.hstack([area @ field, area, area * times[:, None]]), np.repeat([0, 1, 2], [35, 36, 36])
    model = PoissonBayesMixedGLM(counts.ravel(), fixed, effects, kinds, vcp_p=10, fe_p=100)
    start = np.concatenate([[np.log(40), 0, 0], np.full(3, -1.0), np.zeros(107)])
    theirs = model.fit_vb(mean=start, sd=np.full(113, 0.05), minim_opts={"gtol": 1e-2})
    assert (np.abs(ours.fixed.mean[1:] - theirs.fe_mean[1:]) < 0.2 * ours.fixed.sd[1:]).all()
    assert (np.abs(ours.delta.mean - theirs.vc_mean[-36:]) < 0.2 * ours.delta.sd).all()
    assert ours.spreads.mean[2] == pytest.approx(np.exp(theirs.vcp_mean[2]), rel=0.1)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(6, 24))
def test_the_scores_of_a_trend_and_a_step_equal_statsmodels(seed, month):
    from statsmodels.api import GLM, families

    rng, periods = random(seed), MONTHS[:30]
    city = rng.uniform(5, 20, (1, 30))
    counts = rng.poisson(3 * city).astype(float)
    series, after = _Series(counts, city, periods), np.arange(30) >= month
    seasons_alone = GLM(counts[0], np.eye(12)[periods.seasons], families.Poisson(), offset=np.log(city[0])).fit()
    for ours, term in (
        (series.fit(periods.years).chi_square[0], periods.years),
        (series.step_chi_squares()[0, month], after * 1.0),
    ):
        theirs = seasons_alone.score_test(exog_extra=term[:, None], observed=False)[0]
        assert ours == pytest.approx(np.ravel(theirs)[0], abs=1e-6)


@pytest.mark.parametrize(("mean", "noise"), [(0.2, 0), (5, 0), (200, 0.2)])
def test_level_areas_get_even_p_values(mean, noise):
    rng = random(1)
    counts = rng.poisson(mean * rng.lognormal(0, noise, (3000, 60))).astype(float)
    changes = own_changes(counts, np.ones(counts.shape), MONTHS)
    assert 0.03 < np.mean(changes.p < 0.05) < 0.06
    assert np.mean(changes.p < 0.002) < 0.004


def test_a_lone_steady_rise_keeps_its_slope_and_a_step_gets_its_date():
    means = np.full((64, 60), 25.0)
    means[10] *= 1.1**MONTHS.years
    means[40, 26:] /= 3
    study = bayesian_trend(Panel(random(1).poisson(means), MONTHS, lattice(8)))
    results = study.by_area
    assert {area: side for area, side in enumerate(results["firm"]) if side} == {10: "rise", 40: "fall"}
    assert np.expm1(results["delta"][10]) == pytest.approx(0.1, abs=0.025)
    assert np.isnat(results["step"][10])
    assert results["step"][40] == np.datetime64("2017-03-01")

    fall, rise = study.changes()
    assert (fall.areas.tolist(), fall.side, rise.side) == ([40], -1, 1)
    assert fall.step.earliest <= fall.step.date <= fall.step.latest
    counts = fall.counts
    assert (counts.before, counts.after, counts.with_the_city) == pytest.approx((300, 100, 300), rel=0.15)


@pytest.mark.parametrize("unit", ["week", "quarter", "year"])
def test_a_step_is_found_in_any_kind_of_period(unit):
    size = {"week": 313, "quarter": 24, "year": 6}[unit]
    periods = Periods(unit, {"week": 2349, "quarter": 180, "year": 45}[unit] + np.arange(size))
    means = np.full((16, size), 4000 / size)
    means[5, periods.starts >= np.datetime64("2017-01-01")] *= 2
    results = bayesian_trend(Panel(random(1).poisson(means), periods, lattice(4))).by_area
    assert (results["firm"][5], results["step"][5]) == ("rise", np.datetime64("2017-01-01"))


@settings(max_examples=50)
@given(st.integers(13, 60), st.integers(6, 54), st.booleans())
def test_the_counts_compared_hold_the_same_seasons(size, month, stepped):
    periods = MONTHS[:size]
    day = periods.starts[min(month, size - 6)]
    step = Step(date=day, earliest=day, latest=day) if stepped else None
    found = compare(1.0 + periods.seasons, np.ones(size), periods, step)
    assert found.before == pytest.approx(found.after)
    assert found.earlier.numbers[-1] < found.later.numbers[0]
