import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crimedynamics.algorithms.core.stats.glm import fit_glm, mean_of, poisson_deviance
from crimedynamics.algorithms.core.stats.significance import q_values, share_interval, simulated_p


def example(family, seed=0):
    rng = np.random.default_rng(seed)
    design = np.column_stack([np.ones(400), rng.normal(0, 1, 400), rng.normal(0, 1e4, 400)])
    offset = rng.normal(0, 0.3, 400)
    mean = mean_of(design @ [0.5, -0.7, 2e-5] + offset, family)
    return design, (rng.poisson(mean) if family == "poisson" else rng.binomial(1, mean)).astype(float), offset


@given(st.integers(0, 1000), st.sampled_from(["poisson", "logistic"]))
def test_equals_statsmodels(seed, family):
    design, outcome, offset = example(family, seed)
    weights = 1.0 + np.arange(400) % 3
    ours = fit_glm(design, outcome, family, offset=offset, weights=weights)
    kind = sm.families.Poisson() if family == "poisson" else sm.families.Binomial()
    theirs = sm.GLM(outcome, design, kind, offset=offset, freq_weights=weights).fit(tol=1e-12)
    assert ours.converged
    np.testing.assert_allclose(ours.coefficients, theirs.params, rtol=1e-6)
    np.testing.assert_allclose(np.sqrt(np.diag(ours.covariance)), theirs.bse, rtol=1e-5)


def test_deviance_equals_statsmodels():
    design, outcome, _ = example("poisson")
    expected = sm.GLM(outcome, design, sm.families.Poisson()).fit().deviance
    assert poisson_deviance(outcome, fit_glm(design, outcome, "poisson").mean) == pytest.approx(expected)


@pytest.mark.parametrize("family", ["poisson", "logistic"])
def test_separation_does_not_converge_unless_ridged(family):
    design, outcome, _ = example(family)
    design[:, 2] = outcome == 0
    assert not fit_glm(design, outcome, family).converged
    assert fit_glm(design, outcome, family, ridge=0.1).converged


@pytest.mark.parametrize("size", [1, 1000, 1_000_000])
def test_separation_along_a_blend_of_terms_does_not_converge(size):
    far = np.arange(40) >= 10
    design = np.column_stack([np.ones(40), 2.0 + far])
    assert not fit_glm(design, size * (1.0 - far), "poisson").converged


def test_collinear_terms_give_the_same_fit():
    design, outcome, _ = example("poisson")
    doubled = fit_glm(np.column_stack([design, 2 * design[:, 1]]), outcome, "poisson")
    assert doubled.converged
    np.testing.assert_allclose(doubled.mean, fit_glm(design, outcome, "poisson").mean, rtol=1e-6)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values_equal_scipys(p):
    np.testing.assert_allclose(
        q_values(np.array([*p, np.nan])), [*stats.false_discovery_control(p), np.nan], atol=1e-300
    )


def test_a_simulated_p_counts_ties_and_itself():
    assert simulated_p(0.3, np.array([0.1, 0.1 + 0.2, 0.7 - 0.4, 0.5])) == 4 / 5


def test_a_shares_interval_equals_scipys():
    np.testing.assert_allclose(share_interval(3, 20), stats.binomtest(3, 20).proportion_ci(method="wilson"))
