"""Gi*, its trend and the patterns."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from crimedynamics.algorithms.core.methods.hotspots.emerging_hot_spots import cell_size, emerging_hot_spots, patterns
from crimedynamics.algorithms.core.methods.hotspots.gi_star import gi_star, hot_spot_test, mann_kendall
from crimedynamics.algorithms.core.records.panel import Panel
from crimedynamics.algorithms.core.space.neighbours import contiguity
from crimedynamics.algorithms.core.time.periods import Periods
from support.shapes import square_shapes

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


@given(st.lists(st.integers(0, 9), min_size=9, max_size=9).filter(lambda values: len(set(values)) > 1))
def test_p_is_from_the_larger_of_the_normal_and_poisson_tails(values):
    counts, weights = np.array(values), (queen(3, 3) + sparse.identity(9)).tocsr()
    test = hot_spot_test(counts, weights)
    z, p = test.z, test.p
    for area, size in ((0, 4), (1, 6)):
        law, total = stats.poisson(size * counts.mean()), (weights @ counts)[area]
        larger = min(1, 3 * max(stats.norm.sf(abs(z[area])), min(law.cdf(total), law.sf(total - 1))))
        if counts[area] <= counts.mean():
            assert p[area] == pytest.approx(larger, rel=1e-4)
        assert p[area] <= larger * 1.0001


def test_large_counts_keep_their_false_alarm_rate():
    rng, weights = np.random.default_rng(8), (queen(20, 20) + sparse.identity(400)).tocsr()
    assert 0.02 < np.mean([hot_spot_test(rng.poisson(4000, 400), weights).p < 0.05 for _ in range(50)]) < 0.06


def test_a_few_extreme_cells_hide_neither_each_other_nor_a_lesser_patch():
    counts = np.random.default_rng(9).poisson(2, (40, 40, 4))
    counts[5, 5:35:5] += np.array([400, 300, 200, 100, 50, 40])[:, None]
    counts[29:32, 29:32] += 15
    hot = emerging_hot_spots(panel_of(counts.reshape(-1, 4), 40)).hot.reshape(40, 40)
    assert hot[5, 5:35:5].all()
    assert hot[29:32, 29:32].all()
    assert not hot[10:25].any()


def test_sparse_counts_get_a_longer_window_and_keep_small_cells():
    rng = np.random.default_rng(10)
    counts = rng.poisson(0.06, (30, 30, 36))
    counts[14:17, 14:17] = rng.poisson(0.4, (3, 3, 36))
    panel = panel_of(counts.reshape(-1, 36), 30)
    found = emerging_hot_spots(panel)
    assert (found.window, found.pattern[465]) == (10, "persistent hot spot")
    assert (emerging_hot_spots(panel, window=2).state[465] > 0).mean() < 0.5
    assert cell_size(rng.uniform(0, 20_000, (300, 2)), 300, 36, "square") == 500


def test_a_place_that_drifts_over_the_threshold_is_not_new():
    rng = np.random.default_rng(11)
    rates = rng.gamma(1, 2, (900, 1))
    runs = [emerging_hot_spots(panel_of(rng.poisson(rates, (900, 12)), 30)) for _ in range(30)]
    assert sum((found.hot & ((found.state > 0).sum(axis=1) == 1)).any() for found in runs) >= 10
    assert sum(found.new.any() for found in runs) <= 2


def pattern_of(state, trend=0, shift=None, z=None):
    shift = state[:, -1] if shift is None else np.array([shift])
    return patterns(state, 4.0 * state if z is None else z, np.array([trend]), shift)[0]


def test_new_needs_a_rise_and_persistent_survives_a_wobble():
    assert pattern_of(states(".........H"), shift=0) == "sporadic hot spot"
    assert pattern_of(states("H.H.HH..HH"), z=np.full((1, 10), 2.0)) == "persistent hot spot"


@pytest.mark.parametrize("kind", HISTORIES)
@pytest.mark.parametrize(("sign", "side"), [(1, "hot"), (-1, "cold")])
def test_each_pattern(kind, sign, side):
    history, trend = HISTORIES[kind]
    assert pattern_of(sign * states(history), sign * trend) == f"{kind} {side} spot"


def test_the_precedence_of_patterns():
    expected = {
        "HHHHHHHH..": "none",
        "CC.......H": "new hot spot",
        "C.......HH": "consecutive hot spot",
        "HHHHHHHHHC": "historical hot spot",
    }
    assert {history: pattern_of(states(history)) for history in expected} == expected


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
    assert [spot.pattern for spot in found.spots(square_shapes(100, 100))] == ["new hot spot"]
    rows, columns = np.divmod(np.flatnonzero(found.pattern != "none"), 100)
    assert np.abs([rows - 50, columns - 50]).max() <= 2


def test_a_window_does_not_cross_a_gap_and_zeros_give_no_test():
    counts = np.zeros((100, 3), int)
    counts[[44, 45, 54, 55], 1] = 20
    assert emerging_hot_spots(panel_of(counts, 10), window=2).state[44].tolist() == [0, 1, 1]
    gapped = emerging_hot_spots(panel_of(counts, 10, np.array([0, 1, 5])))
    assert gapped.state[44].tolist() == [0, 1, 0]
    assert np.isnan(gapped.q[:, 2]).all()


def test_real_hot_cells_hold_the_next_month_and_shuffled_dates_bring_nothing_new(data):
    from support.cities import city
    from trials.trial_emerginghotspots import Town, new_on_shuffled_dates

    town = Town(city("london"), held_out=1)
    hot = town.analyse(counts := town.counts()).hot
    assert hot[np.argsort(-counts.sum(axis=1))[:10]].all()
    assert hot.mean() < 0.1 < 0.5 < town.later[hot].sum() / town.later_total
    assert new_on_shuffled_dates(town, np.random.default_rng(1), 15) <= 1
