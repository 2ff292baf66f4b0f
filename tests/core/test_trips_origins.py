"""The likely home zone of a series."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.trips.design import CONSTRAINTS
from crimedynamics.algorithms.core.methods.trips.likely_origins import likely_origins
from crimedynamics.algorithms.core.methods.trips.rough_origins import (
    TOKYO_BURGLARS,
    HomeZones,
    rough_origins,
    trip_lengths,
)
from support.trips import TRUTH, make_world


def test_the_posterior_is_bayes_rule_on_the_fitted_flows():
    rng = np.random.default_rng(12)
    world = make_world(16, rng)
    found = likely_origins(world.independent_trips(900, rng), world.specification(), [3, 3, 7])
    mean = found.model.mean
    expected = mean[:, 3] ** 2 * mean[:, 7] / mean.sum(axis=1) ** 2
    np.testing.assert_allclose(found.probability, expected / expected.sum())


@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_the_ranking_beats_distance_and_its_chances_are_honest_for_loyal_offenders(constraint):
    rng = np.random.default_rng(13)
    world = make_world(64, rng, TRUTH | {"push": 1.5})
    trips = world.offenders_trips(rng.integers(3, 9, 1200), rng, loyalty=0.6)
    inputs = trips, world.specification(constraint=constraint), [5]
    learnt, independent = likely_origins(*inputs), likely_origins(*inputs, dependence=0)
    test = learnt.validation
    assert test.searched.mean() < 0.8 * test.searched_by_distance.mean()
    assert learnt.dependence >= 0.2
    assert independent.validation.covered.mean() < 0.7 < 0.77 < test.covered.mean()


def test_half_the_area_is_searched_when_trips_say_nothing_of_homes():
    rng = np.random.default_rng(14)
    world = make_world(36, rng, dict.fromkeys(TRUTH, 0))
    trips = world.offenders_trips(np.full(1500, 2), rng)
    test = likely_origins(trips, world.specification(), [0]).validation
    assert [test.searched.mean(), test.searched_by_distance.mean()] == pytest.approx([0.5, 0.5], abs=0.03)


def test_the_published_decay_has_the_papers_median_and_spread_and_is_a_density():
    assert TOKYO_BURGLARS.quantile(0.5) == pytest.approx(2810)
    assert TOKYO_BURGLARS.quantile(0.75) / TOKYO_BURGLARS.quantile(0.25) == pytest.approx(6.61 / 0.94)
    lengths, metres = trip_lengths(1000, 2500), np.geomspace(1, 1e5, 50)
    theirs = stats.lognorm(lengths.spread, scale=1000)
    assert theirs.ppf(0.75) == pytest.approx(2500)
    np.testing.assert_allclose(np.exp(lengths.log_density(metres)) * 2 * np.pi * metres, theirs.pdf(metres))


@given(st.integers(0, 10**6), st.integers(1, 6), st.floats(0, 1))
def test_rough_chances_are_bayes_rule_on_the_decay(seed, size, dependence):
    rng = np.random.default_rng(seed)
    xy, zones = rng.uniform(0, 9000, (size, 2)), HomeZones(rng.uniform(0, 9000, (12, 2)), *rng.uniform(0.2, 3, (2, 12)))
    metres = np.sqrt(cdist(xy, zones.centres) ** 2 + 1e6 * zones.km2 / 2 / np.pi)
    likelihood = (stats.lognorm(TOKYO_BURGLARS.spread, scale=2810).pdf(metres) / metres).prod(axis=0)
    expected = zones.homes * likelihood ** (1 / (1 + (size - 1) * dependence))
    found = rough_origins(xy, zones=zones, dependence=dependence)
    np.testing.assert_allclose(found.probability, expected / expected.sum())


def test_the_80_percent_region_holds_the_home_that_often_where_the_decay_is_true():
    rng, lengths, held = np.random.default_rng(1), trip_lengths(1000, 1800), []
    for _ in range(300):
        home = rng.uniform(5000, 6000, 2)
        trips = rng.lognormal(np.log(1000), lengths.spread, 4) * np.exp(2j * np.pi * rng.random(4))
        found = rough_origins(home + np.column_stack([trips.real, trips.imag]), lengths, dependence=0)
        held.append(found.region().intersects(shapely.Point(home)))
    assert 0.74 < np.mean(held) < 0.88


def test_squares_are_never_as_small_as_a_home_and_keep_to_the_town():
    xy = np.array([[5010.0, 5020]])
    assert rough_origins(xy, trip_lengths(50)).square_metres == 200
    land = np.random.default_rng(1).uniform((0, 0), (5000, 9000), (5000, 2))
    assert rough_origins(xy, town=land).centres[:, 0].max() < 5700 < 15_000 < rough_origins(xy).centres[:, 0].max()
    with pytest.raises(UserError, match="degrees"):
        rough_origins(np.array([[-87.6, 41.8], [-87.7, 41.9]]))
