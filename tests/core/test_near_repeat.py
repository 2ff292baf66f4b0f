import itertools
from collections import Counter

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.spatial.distance import cdist

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.patrol import knox, knox_null, near_repeat, pairs
from crimedynamics.algorithms.core.methods.patrol.chains import ROLES, link_chains
from crimedynamics.algorithms.core.methods.patrol.watch_zones import watch_zones
from crimedynamics.algorithms.core.records.incidents import Incidents
from support.near_repeats import in_order, near_repeats
from support.spread_trials import drifting, with_followers

METRES, DAYS = np.array([50.0, 100.0]), np.array([7, 14])
CORNER = np.array([440_000.1, 4_630_000.7])


def brute_force(xy, days, norm):
    """For whole-number coordinates, in exact arithmetic."""
    table = np.zeros((3, 3), int)
    for i, j in itertools.combinations(range(len(days)), 2):
        size, apart = (np.abs(xy[i] - xy[j]) ** norm).sum(), abs(days[i] - days[j])
        if size < 100**norm and apart < 14:
            table[0 if size == 0 else 1 if size < 50**norm else 2, apart and 1 + apart // 7] += 1
    return table


def lattice(rng, size):
    """Steps of 10 m and whole days put many pairs exactly on an edge: 30, 40, 50 is a right triangle."""
    return 10 * rng.integers(0, 12, (size, 2)), np.sort(rng.integers(0, 30, size))


def random_events(rng, size, side=3000, days=365):
    return pairs.PairIndex(rng.uniform(0, side, (size, 2)), np.sort(rng.integers(0, days, size)))


@given(st.integers(0, 1000), st.integers(4, 60), st.sampled_from([1, 2]))
def test_knox_counts_equal_brute_force(seed, size, norm):
    rng = np.random.default_rng(seed)
    xy, days = lattice(rng, size)
    found = knox.knox_table(
        pairs.PairIndex(xy + CORNER + rng.normal(0, 1e-7, xy.shape), days, norm), METRES, DAYS, 0, rng
    )
    assert np.array_equal(found.observed, brute_force(xy, days, norm))


def test_chunks_change_nothing(monkeypatch):
    xy, days = lattice(np.random.default_rng(1), 150)
    events = pairs.PairIndex(xy + CORNER, days)
    whole = link_chains(events, 20, 3, 30)
    monkeypatch.setattr(pairs, "_CHUNK_PAIRS", 200)
    assert np.array_equal(knox.knox_table(events, METRES, DAYS, 0, None).observed, brute_force(xy, days, 2))
    assert np.array_equal(link_chains(events, 20, 3, 30).chain, whole.chain)
    assert np.array_equal(link_chains(events, 20, 3, 30).role, whole.role)


def test_shuffles_equal_brute_force():
    xy, days = lattice(np.random.default_rng(2), 150)
    radii = pairs.radii_of(np.append(0, METRES))
    tables = knox_null.shuffled_tables(
        pairs.PairIndex(xy + CORNER, days), radii, np.append(1, DAYS), 3, np.random.default_rng(3)
    )
    rng = np.random.default_rng(3)
    assert np.array_equal(tables, [brute_force(xy, days[rng.permutation(150)], 2) for _ in range(3)])


def test_mean_and_variance_equal_those_of_every_permutation():
    xy, days = np.array([[0, 0], [0, 0], [30, 0], [30, 40], [90, 0], [200, 0]]), np.array([0, 2, 7, 7, 15, 20])
    tables = [brute_force(xy, np.array(order), 2) for order in itertools.permutations(days)]
    found = knox.knox_table(pairs.PairIndex(xy + CORNER, days), METRES, DAYS, 0, None)
    moments = knox_null.shuffle_moments(
        *(np.diff(under, axis=0, prepend=0) for under in (found.in_space, found.in_time))
    )
    assert moments.mean == pytest.approx(np.mean(tables, axis=0))
    assert moments.variance == pytest.approx(np.var(tables, axis=0))
    assert found.expected[:, 0] == pytest.approx(moments.mean[:, 0])
    # 14 pairs are on different days: 4 of them under a week apart, and 7 in the second week.
    pairs_on_different_days = np.diff(found.in_space.sum(axis=1) // 2, prepend=0) - found.observed[:, 0]
    assert found.expected[:, 1:] == pytest.approx(np.outer(pairs_on_different_days, [4 / 14, 7 / 14]))


def test_both_ways_to_a_p_value_agree():
    rng = np.random.default_rng(4)
    events = random_events(rng, 1500)
    shuffled, analytic = (knox.knox_table(events, 2 * METRES, DAYS, simulations, rng) for simulations in (1999, 0))
    assert shuffled.p_shuffled[1:, 1:] == pytest.approx(analytic.p_shuffled[1:, 1:], abs=0.06)


@pytest.mark.parametrize("simulations", [0, 199])
def test_random_incidents_raise_next_to_no_band(simulations):
    rng = np.random.default_rng(5)
    tables = [knox.knox_table(random_events(rng, 200), 2 * METRES, DAYS, simulations, rng) for _ in range(60)]
    assert sum(table.block is not None for table in tables) <= 4


def test_the_block_is_found_where_the_same_day_is_quiet():
    rng = np.random.default_rng(7)
    xy, days = rng.uniform(0, 3000, (400, 2)), rng.integers(0, 365, 400)
    xy, days = np.vstack([xy, xy + rng.uniform(-30, 30, xy.shape)]), np.append(days, days + rng.integers(1, 4, 400))
    order = np.argsort(days)
    assert knox.knox_table(pairs.PairIndex(xy[order], days[order]), METRES, np.arange(1, 8), 0, rng).block == (1, 3)


def test_roles_and_chains():
    x, days = np.array([0, 0, 900, 80, 170, 270, 2000]), np.array([0, 3, 4, 9, 10, 11, 11])
    events = pairs.PairIndex(np.column_stack([x, 0 * x]) + CORNER, days)
    chains = link_chains(events, 100, 7, 11)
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


def test_active_chains_come_before_longer_ones_and_rows_of_one_day_are_no_chain():
    x, days = np.array([0, 0, 0, 0, 900, 500, 900, 500, 500]), np.array([0, 2, 4, 6, 46, 47, 48, 47, 47])
    chains = link_chains(in_order(np.column_stack([x, 0 * x]) + CORNER, days), 100, 7, today=50)
    assert [(len(chain.members), chain.active) for chain in chains.leading(5)] == [(2, True), (4, False)]


@given(st.integers(0, 1000), st.sampled_from([0, 15, 30]), st.integers(1, 4))
def test_chains_equal_the_components_of_all_pairs(seed, metres, within):
    xy, days = lattice(np.random.default_rng(seed), 80)
    apart = np.abs(days[:, None] - days)
    linked = (cdist(xy, xy) < max(metres, 1)) & (apart < within) & ((apart > 0) | (within == 1))
    group = sparse.csgraph.connected_components(linked)[1]
    chain = link_chains(pairs.PairIndex(xy + CORNER, days), metres, within, 30).chain
    same = (chain[:, None] == chain) & (chain > 0) | np.eye(80, dtype=bool)
    assert np.array_equal(same, group[:, None] == group)


def test_too_many_links_are_refused():
    with pytest.raises(UserError, match="Lower NEAR_DISTANCE"):
        link_chains(pairs.PairIndex(np.zeros((50_000, 2)), np.arange(50_000) // 10_000), 100, 7, 5)


def test_the_test_of_fading_is_scipys_binomial_one():
    rng = np.random.default_rng(8)
    xy, days = rng.uniform(0, 1500, (300, 2)), rng.permutation(600)[:300]
    events = in_order(xy, days)
    lag = np.abs(days[:, None] - days)[np.triu_indices(300, 1)]
    near = cdist(xy, xy)[np.triu_indices(300, 1)] < 100
    soon, later = lag < 7, (lag >= 28) & (lag < 56) & (lag % 7 > 0)
    hits, others = (near & soon).sum(), (near & later).sum()
    test = stats.binomtest(hits, hits + others, soon.sum() / (soon.sum() + later.sum()), "greater")
    assert knox.knox_table(events, np.array([100.0]), DAYS, 0, rng).p_fading[1, 1] == pytest.approx(test.pvalue)


def test_bursts_raise_the_risk_until_their_dates_are_smeared_into_drift():
    rng = np.random.default_rng(9)
    xy = (rng.uniform(0, 9000, (300, 1, 2)) + rng.normal(0, 40, (300, 10, 2))).reshape(-1, 2)
    days = (rng.integers(0, 1460, (300, 1)) + rng.integers(0, 7, (300, 10))).ravel()
    assert near_repeats(xy, days, rng, 0).raised
    smeared = [near_repeats(*drifting(xy, days, rng), rng, 0) for _ in range(20)]
    assert sum(study.raised for study in smeared) <= 2
    assert sum(study.lingers for study in smeared) >= 18


def test_several_rows_for_each_crime_neither_make_a_pattern_nor_hide_one():
    rng = np.random.default_rng(10)

    def study(share):
        xy, days = with_followers(rng.uniform(0, 3000, (500, 2)), rng.integers(0, 365, 500), rng, share, 0, 6)
        rows = np.repeat(np.arange(len(days)), rng.geometric(0.4, len(days)))
        return near_repeats(xy[rows], days[rows], rng, 0)

    placebos = [study(0) for _ in range(40)]
    assert sum(placebo.raised for placebo in placebos) <= 3
    assert all(placebo.same_day_stands_out for placebo in placebos)
    assert all(study(0.1).raised for _ in range(5))


def test_a_sample_gives_the_ratios_of_the_whole(monkeypatch):
    rng = np.random.default_rng(11)
    xy, days = with_followers(rng.uniform(0, 9000, (9000, 2)), rng.integers(0, 730, 9000), rng, 0.3, 100, 6)
    whole = near_repeats(xy, days, rng, 0)
    monkeypatch.setattr(near_repeat, "_MOST_INCIDENTS", 10_000)
    sampled = near_repeats(xy, days, rng, 0)
    assert sampled.counted == pytest.approx(3333, rel=0.1)
    assert sampled.extent == whole.extent == (100, 7)
    assert sampled.close.ratio.lower < whole.close.ratio.value < sampled.close.ratio.upper
    assert np.array_equal(sampled.chains.chain, whole.chains.chain)


def town(rng, share):
    """Twenty busy addresses in an even scatter, with followers."""
    xy = np.vstack([rng.uniform(0, 5000, (1500, 2)), rng.uniform(0, 5000, (20, 2))[rng.integers(0, 20, 700)]])
    return in_order(*with_followers(xy + CORNER, rng.integers(0, 500, 2200), rng, share, 20, 10))


def test_zones_beat_both_past_counts_and_recent_incidents_where_both_matter():
    zones = watch_zones(town(np.random.default_rng(12), 0.7), 100, 14, 499)
    ours, past, _, recent = zones.backtest.hit_rates
    assert ours > max(past, recent)
    assert zones.backtest.lead_over("past counts").lower > 0
    assert zones.expected.sum() == pytest.approx(zones.backtest.caught[0].mean(), rel=0.3)
    assert zones.km2.sum() <= 0.02 * 5.5**2


def test_a_backtested_week_is_what_a_run_before_it_would_have_caught():
    events = town(np.random.default_rng(13), 0.3)
    events = events.take(events.days < 300)
    earlier = watch_zones(events.take(events.days <= 292), 100, 14, 292)
    caught = shapely.intersects_xy(shapely.union_all(earlier.shapes), *events.xy[events.days > 292].T).sum()
    backtest = watch_zones(events, 100, 14, 299).backtest
    assert (backtest.caught[0, -1], backtest.km2[-1]) == pytest.approx((caught, earlier.km2.sum()))


def test_zones_hold_their_recent_incidents_in_towns_far_apart():
    xy = np.array([[50, 50], [900_050, 700_050]])[np.arange(40) % 2]
    zones = watch_zones(pairs.PairIndex(xy, np.arange(40)), 0, 7, 39)
    assert zones.km2.tolist() == [0.01]  # of 50 cells of town
    assert (zones.incidents.tolist(), zones.last_day.astype(int).tolist()) == ([4], [45])
    assert not len(watch_zones(pairs.PairIndex(xy, np.arange(40)), 0, 7, 46))


def test_the_plain_rules_of_the_backtest_equal_brute_force():
    incidents = town(np.random.default_rng(14), 0.3)
    backtest = watch_zones(incidents, 100, 14, 499).backtest
    cell, cells = np.floor(incidents.xy / 100) @ [1, 1j], round(backtest.km2[-1] * 100)
    came = Counter(cell[incidents.days > 492])
    around = Counter(
        at + step for at in cell[(incidents.days > 478) & (incidents.days <= 492)] for step in (0, 1, -1, 1j, -1j)
    )
    for method, scores in ((1, Counter(cell[incidents.days <= 492])), (3, around)):
        cut = scores.most_common()[cells - 1][1]
        above = [came[at] for at, score in scores.items() if score > cut]
        tied = [came[at] for at, score in scores.items() if score == cut]
        assert backtest.caught[method, -1] == pytest.approx(sum(above) + np.mean(tied) * (cells - len(above)))


def test_incidents_after_today_are_left_out():
    incidents = town(np.random.default_rng(15), 0.3)
    given = Incidents(xy=incidents.xy, times=incidents.days.astype("datetime64[D]"))
    settings = near_repeat.NearRepeatSettings(simulations=0)
    whole = near_repeat.near_repeat(given, settings, today=np.datetime64(300, "D"))
    cut = near_repeat.near_repeat(given.take(incidents.days <= 300), settings)
    assert np.array_equal(whole.knox.observed, cut.knox.observed)
