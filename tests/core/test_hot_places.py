"""The places that hold most, and what is said of each."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.methods.hotspots.hot_places import hot_places
from crimedynamics.algorithms.core.methods.hotspots.spans import choose_spans
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.records.values import Labels
from crimedynamics.algorithms.core.space.naming import Gazetteer
from crimedynamics.algorithms.core.time.periods import Periods
from crimedynamics.algorithms.hotspots.hot_places import layers, report

YEAR = Periods("day", 19_000 + np.arange(392))  # 364 days, and the 28 after


def found_in(xy, day, most=10, days=28, **more):
    times, counts = YEAR.starts[day].astype("datetime64[s]"), more.pop("counts", np.ones(len(xy), int))
    incidents = Incidents(xy=xy, times=times, stated_counts=counts, **more)
    return hot_places(incidents, choose_spans(YEAR, times, counts, days), most=most)


def town(rng, size=6000):
    """Steady risk, with 40 busy corners."""
    corners = rng.uniform(0, 8000, (40, 2))
    xy = np.vstack([rng.uniform(0, 8000, (size, 2)), corners[rng.integers(40, size=size // 3)]])
    return xy, rng.integers(0, 392, len(xy))


@given(st.integers(0, 10_000), st.integers(5, 300), st.integers(1, 12))
def test_places_are_small_apart_and_counted_as_by_brute_force(seed, size, most):
    rng = np.random.default_rng(seed)
    xy, day, counts = rng.normal(0, 250, (size, 2)), rng.integers(330, 392, size), rng.integers(1, 3, size)
    found, recent = found_in(xy, day, most, counts=counts), day >= 364
    inside = np.array([shapely.contains_xy(shape, *xy.T) for shape in found.shapes]).reshape(len(found), size)
    assert found.counts.tolist() == (inside @ (counts * recent)).tolist() == sorted(found.counts, reverse=True)
    assert found.usual == pytest.approx(inside @ (counts * ~recent) / 13)
    assert len(found) <= most
    assert shapely.union_all(found.shapes).area == pytest.approx(shapely.area(found.shapes).sum())
    assert (shapely.minimum_bounding_radius(found.shapes) <= 300).all()
    cells = np.unique(np.floor(xy / 150) @ [1, 1j], return_inverse=True)[1]
    assert found.counts.max(initial=1) >= np.bincount(cells, counts * recent).max()


def test_a_corner_on_the_grid_lines_is_one_place():
    xy = np.array([[-20, -20], [20, 20], [-20, 20], [20, -20], [900, 900], [901, 901], [902, 902.0]])
    assert found_in(xy, np.full(7, 380)).counts.tolist() == [4, 3]


def test_new_worse_and_chronic():
    rng = np.random.default_rng(1)
    xy, day = town(rng)
    spots = np.array([[-500, 0], [-1500, 0], [-2500, 0], [-2500, 0], [-3500, 0.0]])
    extra = [364 + np.arange(12), np.arange(0, 392, 2), np.arange(0, 392, 3), 364 + np.arange(56) // 2, [370] * 11]
    xy = np.vstack([xy, spots.repeat([*map(len, extra)], axis=0)])
    xy[-len(extra[-1]) - 56 : -len(extra[-1])] += rng.uniform(0, 9, (56, 2))
    found = found_in(xy, np.concatenate([day, *extra]))
    status = {round(shape.centroid.x, -2): its for shape, its in zip(found.shapes, found.status)}
    assert [status[x] for x in (-500, -1500, -2500)] == ["new", "chronic", "chronic, now worse"]
    assert status[-3500] == "may be chance"  # eleven rows of one crime


def test_steady_risk_is_seldom_new():
    rng = np.random.default_rng(2)
    statuses = [set(found_in(*town(rng)).status) for _ in range(40)]
    assert sum(bool(seen & {"new", "chronic, now worse"}) for seen in statuses) <= 3


def test_harm_changes_the_order_but_one_incident_is_no_place():
    xy = np.array([[0, 0.0]] * 5 + [[1000, 0]] * 2 + [[2000, 0]])
    found = found_in(xy, np.full(8, 380), weights=np.array([1.0] * 5 + [50] * 2 + [900]))
    assert (found.counts.tolist(), found.harm.tolist()) == ([2, 5], [100, 5])


@pytest.mark.parametrize(("a_day", "days"), [(20, 28), (5, 91), (3, 182), (1, 364)])
def test_few_incidents_get_more_days(a_day, days):
    spans = choose_spans(YEAR, YEAR.starts, np.full(392, a_day))
    assert (len(spans.recent), len(spans.past)) == (days, 392 - days if days < 364 else 0)


def test_the_density_keeps_the_recent_total():
    found = found_in(*town(np.random.default_rng(3)))
    density = found.density()
    assert density.values.sum() * density.grid.cell_size**2 / 1e6 == pytest.approx(found.total, rel=0.005)


def test_real_places_catch_as_much_as_plain_counts(data):
    from support.cities import city
    from trials.trial_hotplaces import caught_on_the_ground

    ours, plain = caught_on_the_ground(city("vancouver"), months=3)
    assert ours >= plain > 0


def findings_of(found):
    return report.findings(found, layers.words(found, Gazetteer()), found.density(by_block=True))


def test_the_words_for_a_briefing_give_no_total():
    found = found_in(np.array([[0, 0.0]] * 14 + [[900, 0]]), np.append(np.arange(0, 392, 30), 391))
    quiet = findings_of(found).excerpt
    assert quiet.sentences == [f"No place had more than one incident in {found.spans.recent.span}."]
    held, change, _ = findings_of(found_in(np.zeros((392, 2)), np.arange(392))).excerpt.sentences
    assert "held 100% of the incidents of" in held
    assert held.endswith("with 28, against its usual 28.")
    assert change == "None has clearly risen against its own past."


def test_chance_places_are_marked_said_first_and_kept_from_documents():
    rng = np.random.default_rng(4)
    xy, day = rng.uniform(0, 20_000, (6000, 2)), rng.integers(0, 392, 6000)
    told = findings_of(found_in(xy, day))
    assert told.sentences[0].startswith("All 10 places listed may well be chance.")
    assert (told.items, len(told.excerpt.sentences), told.excerpt.tables) == ([], 1, ())

    told = findings_of(found_in(np.vstack([xy, np.zeros((56, 2))]), np.append(day, np.arange(0, 392, 7))))
    assert told.sentences[0].startswith("9 of the 10 places listed may well be chance.")
    assert [(item.count, round(item.usual), item.status) for item in told.items] == [(4, 4, "chronic")]
    assert told.excerpt.tables[0].columns["Incidents"].tolist() == [4]
    assert len(told.excerpt.charts[0].pins[0].names) == len(told.excerpt.charts[0].layers[1].shapes) == 1


def test_rows_outside_the_spans_count_for_nothing():
    xy, day = town(np.random.default_rng(5))
    times = YEAR.starts[day]
    spans = choose_spans(YEAR, times, np.ones(len(xy)), 28)
    strays = np.append(times - np.timedelta64(900, "D"), times + np.timedelta64(900, "D"))
    plain = hot_places(Incidents(xy=xy, times=times), spans)
    padded = hot_places(Incidents(xy=np.tile(xy, (3, 1)), times=np.append(times, strays)), spans)
    for name in ("counts", "usual", "status"):
        assert list(getattr(padded, name)) == list(getattr(plain, name))
    assert hot_places(Incidents(xy=xy, times=times)).counts.tolist() == plain.counts.tolist()


@given(st.integers(0, 10_000))
def test_no_place_is_mostly_one_households_and_none_names_its_offence(seed):
    rng = np.random.default_rng(seed)
    homes = rng.integers(0, 12, (25, 2)) * 60.0
    xy, codes = homes[rng.integers(25, size=80)], rng.integers(2, size=80)
    found = found_in(xy, np.full(80, 380), categories=Labels(codes, ["Theft", "Domestic assault"]))
    for place in range(len(found)):
        rows = found.rows(place)
        points = len(np.unique(xy[rows][codes[rows] == 1], axis=0))
        assert ("Domestic assault" in dict(found.mix(place))) == (points >= 3)
        assert points >= 3 or codes[rows].mean() <= 0.5


def test_the_reports_density_does_not_peak_on_the_house():
    found = found_in(np.full((9, 2), 1003.0), 380 + np.arange(9))
    density = found.density(50, by_block=True)
    assert density.grid.centres(np.array([density.values.argmax()]))[0] == pytest.approx([1050, 1050], abs=6)
