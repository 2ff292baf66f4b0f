"""Emerging hot spots, concentration and accuracy."""

import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from crimedynamics.algorithms.core.neighbours import contiguity
from crimedynamics.algorithms.core.panel import Panel
from crimedynamics.algorithms.core.periods import Periods
from crimedynamics.algorithms.core.tactical import accuracy
from crimedynamics.algorithms.core.tactical.blend import blend_shares
from crimedynamics.algorithms.core.tactical.concentration import concentration, ranks
from crimedynamics.algorithms.core.tactical.emerging import (
    emerging_hot_spots,
    gi_star,
    gi_star_p,
    mann_kendall,
    patterns,
)
from support.layers import SOUTH, WEST, square_shapes

HISTORIES = {
    "new": ("...................H", 0),
    "consecutive": (".................HHH", 0),
    "intensifying": ("..HHHHHHHHHHHHHHHHHH", 1),
    "persistent": ("HHHHHH.HHHHHHHHHHHHH", 0),
    "diminishing": ("HHHHHHHHHHHHHHHHHHHH", -1),
    "sporadic": ("...H....HH.......H.H", 1),
    "oscillating": ("..C.....H..........H", 0),
    "historical": ("HHHHHHHHHHHHHHHHHH..", -1),
}
# From esda 2.9's G_Local(star=True, transform="B") on these counts, with queen neighbours on 4 x 3 squares.
ESDA_COUNTS = [0, 1, 7, 9, 2, 0, 5, 12, 1, 0, 3, 4]
ESDA_Z = [-1.8245, -1.0321, 1.7693, 2.8671, -2.6540, -2.3835, 1.3620, 2.6540, -1.8245, -1.6219, 0.2949, 1.4596]


@functools.cache
def queen(across, up):
    return contiguity(square_shapes(across, up), "queen")


def panel_of(counts, side, numbers=None):
    return Panel(
        counts, Periods("month", 600 + (np.arange(counts.shape[1]) if numbers is None else numbers)), queen(side, side)
    )


def states(history):
    return np.array([["C.H".index(letter) - 1 for letter in history]])


def test_gi_star_equals_esda():
    z = gi_star(np.array(ESDA_COUNTS)[:, None], (queen(4, 3) + sparse.identity(12)).tocsr())
    assert z[:, 0] == pytest.approx(ESDA_Z, abs=5e-5)


@given(st.lists(st.integers(0, 9), min_size=9, max_size=9))
def test_p_equals_that_of_every_shuffle(values):
    reach = (queen(3, 3) + sparse.identity(9)).tocsr()
    p = gi_star_p(np.array(values)[:, None], reach)[:, 0]
    for area, size in ((0, 4), (1, 6)):
        sums, observed = np.sum(list(itertools.combinations(values, size)), axis=1), (reach @ values)[area]
        assert p[area] == pytest.approx(min(1, 2 * np.mean(sums >= observed), 2 * np.mean(sums <= observed)))


def test_large_counts_keep_their_false_alarm_rate():
    counts = np.random.default_rng(8).negative_binomial(4, 0.001, (400, 50))
    assert 0.035 < np.mean(gi_star_p(counts, (queen(20, 20) + sparse.identity(400)).tocsr()) < 0.05) < 0.06


@pytest.mark.parametrize("kind", HISTORIES)
@pytest.mark.parametrize(("sign", "side"), [(1, "hot"), (-1, "cold")])
def test_each_pattern(kind, sign, side):
    history, trend = HISTORIES[kind]
    assert patterns(sign * states(history), np.array([sign * trend]))[0] == f"{kind} {side} spot"


def test_the_precedence_of_patterns():
    expected = {
        "HHHHHHHH..": "none",
        "CC.......H": "new hot spot",
        "C.......HH": "consecutive hot spot",
        "HHHHHHHHHC": "historical hot spot",
    }
    assert {history: patterns(states(history), np.zeros(1))[0] for history in expected} == expected


def test_counts_give_all_seventeen_patterns():
    rng, side, time = np.random.default_rng(1), 30, np.arange(20)
    counts, expected = rng.poisson(100, (side, side, 20)), {}
    # In standard steps from the background. A period also heats the next one's window.
    courses = {
        "new": time == 19,
        "consecutive": time >= 16,
        "intensifying": 0.6 + time / 48,
        "persistent": 0.8 + 0.1 * (-1.0) ** (time * (time + 1) // 2),
        "diminishing": 1 - time / 48,
        "sporadic": np.isin(time, [5, 19]),
        "oscillating": np.isin(time, [10, 19]) - 1.0 * (time == 3),
        "historical": time < 17,
    }
    for index, (kind, course) in enumerate(courses.items()):
        for sign, name in ((1, "hot"), (-1, "cold")):
            row, column = 3 + 7 * (index // 2), 3 + 7 * (2 * (index % 2) + (sign > 0))
            counts[row - 1 : row + 2, column - 1 : column + 2] = np.round(100 + sign * 95 * course)
            expected[row * side + column] = f"{kind} {name} spot"
    expected[side * side - 1] = "none"
    found = emerging_hot_spots(panel_of(counts.reshape(-1, 20), side))
    assert {area: found.pattern[area] for area in expected} == expected


@given(st.lists(st.integers(0, 5), min_size=4, max_size=25).filter(lambda values: len(set(values)) > 1))
def test_mann_kendall_equals_its_definition(values):
    n, ties = len(values), np.unique(values, return_counts=True)[1]
    score = sum(np.sign(values[j] - values[i]) for j in range(n) for i in range(j))
    variance = (n * (n - 1) * (2 * n + 5) - (ties * (ties - 1) * (2 * ties + 5)).sum()) / 18
    assert mann_kendall(np.array([values], float))[0] == pytest.approx((score - np.sign(score)) / np.sqrt(variance))


@pytest.mark.parametrize("level", [0.002, 0.05, 1, 20])
def test_random_incidents_make_next_to_no_hot_spots(level):
    rng = np.random.default_rng(2)
    runs = [emerging_hot_spots(panel_of(rng.poisson(level, (400, 24)), 20)) for _ in range(30)]
    assert sum(found.state.any() for found in runs) <= 3
    assert sum((found.surge_q <= 0.05).any() for found in runs) <= 3
    assert np.mean([np.abs(found.trend_z) > 1.96 for found in runs]) < 0.07 or level < 1


@pytest.mark.parametrize("strength", [3, 1000])
def test_one_strong_patch_among_ten_thousand_cells(strength):
    counts = np.random.default_rng(3).poisson(0.1, (100, 100, 24))
    counts[49:52, 49:52, -1] += strength
    found = emerging_hot_spots(panel_of(counts.reshape(-1, 24), 100))
    assert found.pattern[5050] == "new hot spot"
    rows, columns = np.divmod(np.flatnonzero(found.pattern != "none"), 100)
    assert np.abs([rows - 50, columns - 50]).max() <= 2


def test_a_window_does_not_cross_a_gap_and_zeros_give_no_test():
    counts = np.zeros((100, 3), int)
    counts[[44, 45, 54, 55], 1] = 20
    assert emerging_hot_spots(panel_of(counts, 10)).state[44].tolist() == [0, 1, 1]
    gapped = emerging_hot_spots(panel_of(counts, 10, np.array([0, 1, 5])))
    assert gapped.state[44].tolist() == [0, 1, 0]
    assert np.isnan(gapped.q[:, 2]).all()


@given(st.lists(st.integers(0, 30), min_size=1, max_size=30).filter(any))
def test_concentration_equals_brute_force(values):
    counts = np.array(values)
    found = concentration(counts, 0, np.random.default_rng(1))
    assert found.gini.value == pytest.approx(np.abs(counts[:, None] - counts).mean() / 2 / counts.mean(), abs=1e-12)
    running = np.cumsum(np.sort(counts)[::-1])
    assert found.needed.tolist() == [1 + int((100 * running < share * counts.sum()).sum()) for share in (25, 50, 80)]
    rank, share = ranks(counts)
    assert share[np.argsort(rank)] == pytest.approx(running / counts.sum())


@pytest.mark.parametrize("all_places", [True, False])
def test_chance_explains_sparse_random_incidents(all_places):
    rng, results = np.random.default_rng(4), []
    for _ in range(40):
        counts = np.bincount(rng.integers(1000, size=300), minlength=1000)
        results.append(concentration(counts if all_places else counts[counts > 0], 39, rng, all_places=all_places))
    assert sum(found.p <= 0.05 for found in results) <= 5
    assert np.mean([found.gini.value - found.chance_gini.value for found in results]) == pytest.approx(0, abs=0.005)
    assert not all_places or results[0].gini.value > 0.75 > 0.3 > results[0].generalised_gini


def test_the_worked_pai_and_pei():
    observed, first = np.array([[6], [7], [3], [2], [1], [0]]), np.eye(6)[0]
    found = accuracy.score_method([first, first], observed, np.ones(1, bool), np.ones(6), 1 / 6)
    assert (round(found.pai.value, 3), round(found.pei, 3)) == (1.895, 0.857)


def test_unequal_areas_are_flagged_by_density():
    counts, ground = np.array([30.0, 10, 8, 2]), np.array([70.0, 10, 10, 10])
    found = accuracy.score_method([counts, counts], counts[:, None], np.ones(1, bool), ground, 0.25)
    assert (found.caught[0], found.coverage, found.pei) == (18, 0.2, 1)


def test_density_by_area_keeps_each_periods_total():
    xy = np.array([WEST, SOUTH]) + np.random.default_rng(5).uniform(300, 700, (50, 2))
    period = np.arange(50) % 2
    found = accuracy.density_counts(xy, 1 + period, period, square_shapes(10, 10), 200, range(3))
    assert found.sum(axis=0) == pytest.approx([25, 50, 0], rel=0.01)


def test_the_blend_never_sees_the_future_and_follows_a_moving_hot_spot():
    rng = np.random.default_rng(6)
    rates = np.full((400, 48), 0.1)
    for start in range(0, 48, 6):
        rates[rng.choice(400, 8, replace=False), start : start + 6] = 3
    counts = rng.poisson(rates)
    forecasts = list(blend_shares(panel_of(counts, 20), 30))
    assert np.array_equal(forecasts[7], list(blend_shares(panel_of(counts[:, :37], 20), 30))[-1])
    assert np.sum(forecasts, axis=1) == pytest.approx(1)
    blend, past = (
        accuracy.score_method(values, counts[:, 30:], np.ones(18, bool), np.ones(400), 0.02)
        for values in (forecasts, accuracy.past_counts(counts, 30, 12))
    )
    assert blend.lead_over(past).lower > 0
    assert blend.lead_over(past).value == pytest.approx(blend.pai.value - past.pai.value)


def test_pai_intervals_cover_chance_on_random_incidents():
    rng, covered = np.random.default_rng(7), []
    for _ in range(200):
        counts = rng.poisson(0.1, (400, 24))
        panel = panel_of(counts, 20)
        for values in (
            blend_shares(panel, 12),
            accuracy.markov_counts(panel, 12),
            accuracy.past_counts(counts, 12, 12),
        ):
            pai = accuracy.score_method(values, counts[:, 12:], np.ones(12, bool), np.ones(400), 0.05).pai
            covered.append(pai.lower < 1 < pai.upper)
    assert np.mean(covered) > 0.92
