"""The paper's chains and join counts against PySAL, on a simulated city."""

import numpy as np
import pytest

from crimedynamics.algorithms.core.methods.markov.join_counts import join_counts
from crimedynamics.algorithms.core.methods.markov.joint_markov import joint_markov
from crimedynamics.algorithms.core.methods.markov.spatial_markov import spatial_markov
from support.markov_cities import grid_panel, simulate_counts

SIDE = 10


def test_the_chains_and_join_counts_equal_giddys_and_esdas():
    """One test, since the peers take seconds to import."""
    giddy, esda, libpysal = map(pytest.importorskip, ("giddy", "esda", "libpysal"))
    panel = grid_panel(simulate_counts(np.random.default_rng(0), SIDE, 36), SIDE)
    active, weights = (panel.counts > 0).astype(int), libpysal.weights.lat2W(SIDE, SIDE, rook=False)

    ours = spatial_markov(panel)
    theirs = giddy.markov.Spatial_Markov(active, weights, cutoffs=[0.5], lag_cutoffs=[0.01])
    np.testing.assert_array_equal(ours.counts, theirs.T)
    np.testing.assert_allclose(ours.plain.probabilities, theirs.p)
    np.testing.assert_allclose([ours.given(state).steady_state for state in (0, 1)], theirs.S.astype(float))
    np.testing.assert_allclose([ours.given(state).passage_times for state in (0, 1)], theirs.F)
    assert (ours.homogeneity.statistic, ours.homogeneity.dof) == (pytest.approx(theirs.LR), theirs.dof_hom)

    around = (libpysal.weights.lag_spatial(weights, active) > 0).astype(int)
    own, neighbours, both = (giddy.markov.Markov(each, summary=False) for each in (active, around, 2 * active + around))
    joint = joint_markov(panel, 19)
    np.testing.assert_array_equal(joint.joint.counts, both.transitions)
    np.testing.assert_allclose(joint.if_independent, np.kron(own.p, neighbours.p))
    chi_square, _, _ = giddy.markov.chi2(both.transitions, np.kron(own.p, neighbours.p))
    assert joint.separability.statistic == pytest.approx(chi_square)

    joins, first_month = join_counts(panel), esda.Join_Counts(active[:, 0], weights, permutations=0)
    assert joins.joins[0] == first_month.bb
