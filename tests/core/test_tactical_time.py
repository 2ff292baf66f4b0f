"""Near repeats and aoristic analysis."""

import itertools

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.tactical import aoristic, knox, pairs
from crimedynamics.algorithms.core.tactical.chains import ROLES, link_chains, risk_zones

METRES, DAYS = np.array([50.0, 100.0]), np.array([7, 14])
CORNER = np.array([440_000.1, 4_630_000.7])


def brute_force(xy, days, norm):
    """For whole-number coordinates, in exact arithmetic."""
    table = np.zeros((3, 2), int)
    for i, j in itertools.combinations(range(len(days)), 2):
        size, apart = (np.abs(xy[i] - xy[j]) ** norm).sum(), abs(days[i] - days[j])
        if size < 100**norm and apart < 14:
            table[0 if size == 0 else 1 if size < 50**norm else 2, apart // 7] += 1
    return table


def lattice(rng, size):
    """Steps of 10 m and whole days put many pairs exactly on an edge: 30, 40, 50 is a right triangle."""
    return 10 * rng.integers(0, 12, (size, 2)), np.sort(rng.integers(0, 30, size))


def random_events(rng, size, side=3000, days=365):
    return pairs.Events(rng.uniform(0, side, (size, 2)), np.sort(rng.integers(0, days, size)))


@given(st.integers(0, 1000), st.integers(4, 60), st.sampled_from([1, 2]))
def test_knox_counts_equal_brute_force(seed, size, norm):
    rng = np.random.default_rng(seed)
    xy, days = lattice(rng, size)
    found = knox.knox_table(pairs.Events(xy + CORNER + rng.normal(0, 1e-7, xy.shape), days, norm), METRES, DAYS, 0, rng)
    assert np.array_equal(found.observed, brute_force(xy, days, norm))


def test_chunks_change_nothing(monkeypatch):
    xy, days = lattice(np.random.default_rng(1), 150)
    events = pairs.Events(xy + CORNER, days)
    whole = link_chains(events, 20, 3)
    monkeypatch.setattr(pairs, "_CHUNK_PAIRS", 200)
    assert np.array_equal(knox.knox_table(events, METRES, DAYS, 0, None).observed, brute_force(xy, days, 2))
    assert np.array_equal(link_chains(events, 20, 3).chain, whole.chain)
    assert np.array_equal(link_chains(events, 20, 3).role, whole.role)


def test_shuffles_equal_brute_force():
    xy, days = lattice(np.random.default_rng(2), 150)
    radii = knox.radii_of(np.append(0, METRES))
    tables = knox.shuffled_tables(pairs.Events(xy + CORNER, days), radii, DAYS, 3, np.random.default_rng(3))
    rng = np.random.default_rng(3)
    assert np.array_equal(tables, [brute_force(xy, days[rng.permutation(150)], 2) for _ in range(3)])


def test_mean_and_variance_equal_those_of_every_permutation():
    xy, days = np.array([[0, 0], [0, 0], [30, 0], [30, 40], [90, 0], [200, 0]]), np.array([0, 2, 7, 8, 15, 20])
    tables = [brute_force(xy, np.array(order), 2) for order in itertools.permutations(days)]
    found = knox.knox_table(pairs.Events(xy + CORNER, days), METRES, DAYS, 0, None)
    assert found.expected == pytest.approx(np.mean(tables, axis=0))
    assert found.variance == pytest.approx(np.var(tables, axis=0))
    assert found.pooled(1, 1)[1] == pytest.approx(np.mean(tables, axis=0)[:2].sum())


def test_both_ways_to_a_p_value_agree():
    rng = np.random.default_rng(4)
    events = random_events(rng, 1500)
    shuffled, analytic = (knox.knox_table(events, 2 * METRES, DAYS, simulations, rng) for simulations in (1999, 0))
    assert shuffled.p[1:] == pytest.approx(analytic.p[1:], abs=0.03)


@pytest.mark.parametrize("simulations", [0, 199])
def test_random_incidents_raise_next_to_no_band(simulations):
    rng = np.random.default_rng(5)
    tables = [knox.knox_table(random_events(rng, 200), 2 * METRES, DAYS, simulations, rng) for _ in range(60)]
    assert sum(table.raised.any() for table in tables) <= 4


def test_the_reach_is_found_where_the_same_day_is_quiet():
    rng = np.random.default_rng(7)
    xy, days = rng.uniform(0, 3000, (400, 2)), rng.integers(0, 365, 400)
    xy, days = np.vstack([xy, xy + rng.uniform(-30, 30, xy.shape)]), np.append(days, days + rng.integers(1, 4, 400))
    order = np.argsort(days)
    assert knox.knox_table(pairs.Events(xy[order], days[order]), METRES, np.arange(1, 8), 0, rng).reach() == (1, 3)


def test_roles_chains_and_zones():
    x, days = np.array([0, 0, 900, 80, 170, 270, 2000]), np.array([0, 3, 4, 9, 10, 11, 11])
    events = pairs.Events(np.column_stack([x, 0 * x]) + CORNER, days)
    chains = link_chains(events, 100, 7)
    assert [ROLES[role] for role in chains.role] == [
        "originator",
        "repeat",
        "isolated",
        "near repeat",
        "near repeat",
        "isolated",
        "isolated",
    ]
    assert chains.chain.tolist() == [1, 1, 0, 1, 1, 0, 0]
    zones = risk_zones(events, 100, 7, today=11)
    assert zones.incidents.tolist() == [3, 1]
    assert zones.last_day.astype(int).tolist() == [17, 17]
    assert shapely.area(zones.shapes[1]) == pytest.approx(np.pi * 100**2, rel=0.01)


def test_too_many_pairs_are_refused():
    events = pairs.Events(np.zeros((40_000, 2)), np.zeros(40_000, int))
    with pytest.raises(UserError, match="narrower bands"):
        knox.knox_table(events, METRES, DAYS, 0, None)


@given(
    st.lists(
        st.tuples(st.integers(-20_000, 20_000), st.integers(0, 25_000) | st.integers(0, 90), st.integers(1, 3)),
        min_size=1,
        max_size=6,
    )
)
def test_the_aoristic_table_equals_spreading_by_the_minute(windows):
    expected = np.zeros(168)
    for start, length, weight in windows:
        hours = (start + np.arange(max(length, 1))) // 60
        expected += weight * np.bincount((hours + 72) % 168, minlength=168) / len(hours)  # day 0 was a Thursday
    start, length, weight = np.array(windows).T
    assert aoristic.analyse_week(aoristic.Spans(60 * start, 60 * length, weight)).table.ravel() == pytest.approx(
        expected, abs=1e-7
    )


@pytest.mark.parametrize("hours", [0, 3, 9, 30])
def test_random_times_have_next_to_no_peak_or_heap(hours):
    rng = np.random.default_rng(6)
    spans = aoristic.Spans(rng.integers(0, 364 * 48, 40_000) * 1800, np.full(40_000, hours * 3600), np.ones(40_000))
    assert (aoristic.analyse_week(spans, np.arange(40_000) % 1000, 1000).q <= 0.05).sum() <= 1
    assert aoristic.heaps(spans) == []


@pytest.mark.parametrize(
    ("column", "hours"),
    [
        ([b"14:30", b"2:30 PM", b"00:15:00", b"", b"1899-12-30 09:00:00"], [14.5, 14.5, 0.25, np.nan, 9]),
        ([1430, 15, 0, 930, 2400], [14.5, 0.25, 0, 9.5, 24]),
        ([14, 0, 9], [14, 0, 9]),
        ([143000, 1500], [14.5, 0.25]),
        ([0.5, 0.0, 0.75], [12, 0, 18]),
        ([1430, 915, 9999, 2530], [14.5, 9.25, np.nan, np.nan]),
        ([14, 9, 99], [14, 9, np.nan]),
        ([14.3, 9.15, 22.0], [14.5, 9.25, 22]),
        ([14.5, 9.25, 1.75], [14.5, 9.25, 1.75]),
    ],
)
def test_times_of_day(column, hours):
    assert aoristic.clock_seconds(np.array(column), "time") / 3600 == pytest.approx(hours, nan_ok=True)
