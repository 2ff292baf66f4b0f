"""The sparse algebra and the likelihood, against dense matrices and scipy.stats."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse, stats

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.bayes import likelihood, takahashi
from crimedynamics.algorithms.core.methods.bayes.curvature import Curvature
from crimedynamics.algorithms.core.methods.bayes.design import TrendSettings, make_design
from crimedynamics.algorithms.core.methods.bayes.factor import Factor, Pattern
from crimedynamics.algorithms.core.methods.bayes.field import make_field
from crimedynamics.algorithms.core.methods.bayes.marginals import Mixture
from crimedynamics.algorithms.core.methods.bayes.model import Spreads
from crimedynamics.algorithms.core.methods.bayes.priors import named_priors
from crimedynamics.algorithms.core.records.panel import Attribute, Panel
from crimedynamics.algorithms.core.space import neighbours
from crimedynamics.algorithms.core.time.periods import Periods
from support.bayes_cities import irregular, lattice

seeds = st.integers(0, 2**32 - 1)


def idle():
    pass


def random_links(areas, links, rng):
    return neighbours.mutual(neighbours.from_pairs(*rng.integers(0, areas, (2, links)), areas))


def with_a_hub(side):
    """A grid, and one more area that touches every fifth cell."""
    links, spokes = lattice(side).tocoo(), np.arange(0, side**2, 5)
    rows, columns = np.append(links.row, spokes), np.append(links.col, np.full(len(spokes), side**2))
    return neighbours.mutual(neighbours.from_pairs(rows, columns, side**2 + 1))


@pytest.mark.parametrize(
    "make", [lambda rng: irregular(400, rng), lambda rng: with_a_hub(25), lambda rng: random_links(300, 200, rng)]
)
def test_factor_matches_dense_algebra(make):
    rng = np.random.default_rng(0)
    matrix = make_field(make(rng), scaled=False).structure
    diagonal, values = rng.lognormal(size=matrix.shape[0]), rng.normal(size=(matrix.shape[0], 2))
    factor, dense = Factor(Pattern(matrix), 3.0, diagonal), 3 * matrix.toarray() + np.diag(diagonal)
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(dense)[1])
    np.testing.assert_allclose(factor.solve(values), np.linalg.solve(dense, values), atol=1e-10)
    np.testing.assert_allclose(factor.inverse_diagonal(idle), np.linalg.inv(dense).diagonal())


def test_an_area_with_hundreds_of_neighbours_does_not_widen_the_blocks():
    layout = make_field(with_a_hub(50), scaled=False).pattern.layout
    assert layout.hubs.tolist() == [2500]
    assert max(block.stop - block.start for block in layout.blocks) < 60


def test_a_graph_too_dense_to_hold_is_refused(monkeypatch):
    monkeypatch.setattr(takahashi, "MOST_ENTRIES", 10_000)
    with pytest.raises(UserError, match="fewer neighbours"):
        make_field(lattice(20), scaled=False)


def test_scaled_field_has_a_typical_variance_of_one_in_each_block():
    links = sparse.block_diag([lattice(12), lattice(2, 1), sparse.csr_matrix((1, 1))], "csr")
    structure = make_field(links, scaled=True).structure.toarray()
    for block in (slice(0, 144), slice(144, 146)):
        variances = np.linalg.pinv(structure[block, block], 1e-4).diagonal()
        assert np.exp(np.log(variances).mean()) == pytest.approx(1, abs=1e-3)


@given(seeds, st.integers(2, 12), st.integers(1, 9), st.integers(0, 20))
def test_elimination_matches_the_dense_constrained_normal(seed, areas, periods, links):
    rng = np.random.default_rng(seed)
    when = Periods("quarter", 200 + np.cumsum(rng.integers(1, 3, periods)))
    changing = {"x": Attribute(when.starts, rng.normal(size=(areas, periods)))}
    panel = Panel(1 + rng.poisson(3, (areas, periods)), when, random_links(areas, links, rng), None, changing)
    design, field = make_design(panel, TrendSettings()), make_field(panel.neighbours, scaled=True)
    model = design.model(list(design.covariates), field, named_priors("pc", design.span))
    size = model.terms + 3 * areas
    rows = np.array([model.log_risk(unit, slice(None)).ravel() for unit in np.eye(size)]).T
    sums = np.zeros((field.members.shape[0], size))
    sums[:, model.terms : model.terms + areas] = field.members.toarray()
    free, weights = linalg.null_space(sums), rng.lognormal(size=(areas, periods))
    gaps = []
    for spreads in (Spreads(*rng.uniform(0.1, 2, 3), 0) for _ in range(2)):
        prior = np.array([model.prior_times(unit, spreads) for unit in np.eye(size)])
        precision = free.T @ (prior + rows.T * weights.ravel() @ rows) @ free
        covariance = free @ np.linalg.inv(precision) @ free.T
        curvature, gradient = Curvature(model, spreads, weights), rng.normal(size=size)
        found = curvature.covariances(idle)
        np.testing.assert_allclose(curvature.solve(gradient), covariance @ gradient, rtol=1e-5, atol=1e-6)
        np.testing.assert_allclose(found.delta, covariance.diagonal()[-areas:], rtol=1e-5)
        variances = (rows @ covariance * rows).sum(axis=1)
        np.testing.assert_allclose(found.of_log_risk(model, slice(None)).ravel(), variances, rtol=1e-5)
        gaps.append(curvature.log_determinant - np.linalg.slogdet(precision)[1])
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-6)


@given(st.integers(1, 50_000), st.floats(0.1, 30_000), st.floats(-2, 2), st.sampled_from([0, 0.003, 0.15, 2]))
def test_likelihood_matches_scipy(count, expected, log_risk, noise):
    def reference(at):
        mean = expected * np.exp(at)
        return (
            stats.nbinom.logpmf(count, noise**-2, 1 / (1 + noise**2 * mean))
            if noise
            else stats.poisson.logpmf(count, mean)
        )

    counts, at = np.array([float(count)]), np.array([log_risk])
    total, slope, _ = likelihood.total_and_slopes(counts, at, expected * np.exp(at), noise)
    assert likelihood.kernel(counts, at, expected * np.exp(at), noise)[0] == pytest.approx(total, abs=1e-5)
    total += likelihood.constant(counts, np.array([expected])) + (
        likelihood.noise_term(counts, noise)[0] if noise else 0
    )
    assert total == pytest.approx(reference(log_risk), abs=1e-4)
    assert slope[0] == pytest.approx((reference(log_risk + 1e-3) - reference(log_risk - 1e-3)) / 2e-3, 1e-3, 1e-2)


@given(seeds)
def test_mixture_intervals_hold_95_percent(seed):
    rng = np.random.default_rng(seed)
    mixture = Mixture(rng.dirichlet(np.ones(5)), rng.normal(size=(5, 3)), rng.uniform(0.3, 3, (5, 3)))
    summary = mixture.summary()
    for limit, share in ((summary.lower, 0.025), (summary.upper, 0.975)):
        np.testing.assert_allclose(
            mixture.weights @ stats.norm.cdf(limit, mixture.means, mixture.sds), share, atol=3e-4
        )
