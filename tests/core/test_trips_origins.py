"""The likely home zone of a series."""

import numpy as np
import pytest

from crimedynamics.algorithms.core.methods.trips.design import CONSTRAINTS
from crimedynamics.algorithms.core.methods.trips.likely_origins import likely_origins
from support.trips import TRUTH, make_world


def test_the_posterior_is_bayes_rule_on_the_fitted_flows():
    rng = np.random.default_rng(12)
    world = make_world(16, rng)
    offences = np.bincount([3, 3, 7], minlength=16)
    found = likely_origins(world.independent_trips(900, rng), world.specification(), offences, np.ones(16), rng)
    mean = found.model.mean
    expected = mean[:, 3] ** 2 * mean[:, 7] / mean.sum(axis=1) ** 2
    np.testing.assert_allclose(found.probability, expected / expected.sum())


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_the_ranking_beats_distance_and_its_chances_are_honest_for_loyal_offenders(constraint):
    rng = np.random.default_rng(13)
    world = make_world(64, rng, TRUTH | {"push": 1.5})
    trips = world.offenders_trips(rng.integers(3, 9, 1200), rng, loyalty=0.6)
    inputs = trips, world.specification(constraint=constraint), np.eye(64, dtype=int)[5], np.ones(64), rng
    learnt, independent = likely_origins(*inputs), likely_origins(*inputs, dependence=0)
    test = learnt.validation
    assert test.searched.mean() < 0.8 * test.searched_by_distance.mean()
    assert learnt.dependence >= 0.2
    assert independent.validation.covered.mean() < 0.7 < 0.77 < test.covered.mean()


def test_half_the_area_is_searched_when_trips_say_nothing_of_homes():
    rng = np.random.default_rng(14)
    world = make_world(36, rng, dict.fromkeys(TRUTH, 0))
    trips = world.offenders_trips(np.full(1500, 2), rng)
    test = likely_origins(trips, world.specification(), np.eye(36, dtype=int)[0], np.ones(36), rng).validation
    assert [test.searched.mean(), test.searched_by_distance.mean()] == pytest.approx([0.5, 0.5], abs=0.03)
