"""A place against its past, its surroundings and the city; and the look-up of an address."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.cases.address_lookup import look_up
from crimedynamics.algorithms.core.methods.cases.city_history import city_history
from crimedynamics.algorithms.core.methods.cases.course import course
from crimedynamics.algorithms.core.methods.cases.place_profile import place_profile
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.records.values import Labels
from crimedynamics.algorithms.core.time.periods import Periods

DAYS = Periods("day", 19_000 + np.arange(1092))
ORIGIN = shapely.Point(0, 0)
SHAPES = [ORIGIN, shapely.LineString([(-200, -100), (0, 50), (300, 0)]), shapely.box(-150, -100, 200, 120)]


def town(rng, here, size=20_000, codes=None, names=("Theft", "Robbery")):
    """A steady city, with more incidents near the origin on the days `here`."""
    xy = np.vstack([rng.uniform(600, 9000, (size, 2)), rng.uniform(-60, 60, (len(here), 2))])
    days = np.append(rng.integers(1092, size=size), here).astype(int)
    codes = np.append(rng.integers(len(names), size=size), np.zeros(len(here), int) if codes is None else codes)
    incidents = Incidents(xy=xy, times=DAYS.starts[days], categories=Labels(codes, list(names)))
    return city_history(incidents, 364, DAYS)


@given(st.integers(0, 10_000), st.sampled_from(SHAPES), st.sampled_from([0, 35, 220]), st.integers(1, 500))
def test_the_counts_equal_brute_force(seed, shape, radius, days):
    rng = np.random.default_rng(seed)
    xy, day = rng.normal(0, 400, (300, 2)), rng.integers(-200, 1200, 300)
    counts, codes = rng.integers(0, 4, 300), rng.integers(3, size=300)
    times = DAYS.starts[0] + day.astype("timedelta64[D]")
    incidents = Incidents(xy=xy, times=times, stated_counts=counts, categories=Labels(codes, ["a", "b", "c"]))
    found = place_profile(city_history(incidents, days, DAYS), shape, radius)

    beyond = np.array([shape.distance(shapely.Point(point)) for point in xy]) - found.radius
    past_days = max(days, 364)
    recent, past = (day < 1092) & (day >= 1092 - days), (day < 1092 - days) & (day >= 1092 - days - past_days)
    zones = ((found.here, beyond <= 0), (found.around, (beyond > 0) & (beyond <= 400)), (found.whole_city, True))
    for tally, where in zones:
        assert tally.recent.tolist() == [counts[where & recent & (codes == code)].sum() for code in range(3)]
        assert tally.usual == pytest.approx(counts[where & past].sum() * days / past_days)
    assert set(found.cases) == set(np.flatnonzero((beyond <= 0) & recent & (counts > 0)))
    rows = found.by_offence(most=1)
    assert (rows.here.total, rows.city.total) == (found.here.total, found.whole_city.total)


def test_the_rank_equals_brute_force():
    rng = np.random.default_rng(1)
    xy = np.vstack([rng.normal(0, 500, (3000, 2)), rng.uniform(1000, 1100, (7, 2))])
    found = place_profile(Incidents(xy=xy, times=np.full(3007, DAYS.starts[0])), shapely.box(1000, 1000, 1100, 1100))
    squares, sizes = np.unique(np.floor(xy / 100), axis=0, return_counts=True)
    others = sizes[(squares != 10).any(axis=1)]
    assert (found.rank.position, found.rank.among) == (1 + (others > found.here.total).sum(), 1 + len(sizes))


def test_the_test_of_the_total_is_the_exact_binomial_one():
    rng = np.random.default_rng(2)
    found = place_profile(town(rng, np.append(np.linspace(0, 727, 52), np.linspace(728, 1091, 52))), ORIGIN)
    before, now = found.here.past.sum(), found.here.total
    rest_before, rest_now = found.whole_city.past.sum() - before, found.whole_city.total - now
    one_sided = stats.fisher_exact([[now, before], [rest_now, rest_before]], "greater").pvalue
    assert found.total_shift.p[0] == pytest.approx(4 * one_sided, rel=0.1)
    assert (found.total_shift.direction[0], found.offence_shifts.direction.tolist()) == (1, [1, 0])


def test_a_step_is_dated_and_told_from_a_trend():
    rng = np.random.default_rng(3)
    stepped = place_profile(town(rng, np.append(rng.integers(560, size=400), rng.integers(560, 1092, 130))), ORIGIN)
    assert (stepped.has_course, stepped.course.shape, stepped.course.rising) == (True, "step", False)
    assert stepped.stretches.first.starts[stepped.course.first_after] == DAYS.starts[560]
    rising = place_profile(town(rng, 1092 * rng.random(900) ** 0.5), ORIGIN)
    assert (rising.has_course, rising.course.shape, rising.course.rising) == (True, "trend", True)
    assert stepped.stretches.silent_start == 0
    assert place_profile(town(rng, rng.integers(560, 1092, 130)), ORIGIN).stretches.silent_start in (20, 21)


@pytest.mark.parametrize("level", [0.2, 5, 200])
def test_a_place_that_follows_the_citys_seasons_has_no_course(level):
    rng = np.random.default_rng(4)
    city = 1 + 0.5 * np.sin(np.arange(39) / 2) + np.arange(39) / 39
    assert np.mean([course(rng.poisson(level * city), city, rng).p <= 0.05 for _ in range(60)]) <= 0.1


def test_one_busy_spell_is_a_rise_but_no_trend_or_step():
    found = place_profile(town(np.random.default_rng(8), 1070 + np.arange(12)), ORIGIN)
    assert (found.total_shift.direction[0], found.has_course, found.stretches.silent_start) == (1, False, 0)


def test_steady_places_are_seldom_called_changed():
    rng = np.random.default_rng(5)
    city = town(rng, [], 20_000)
    assert (
        np.mean([place_profile(city, shapely.Point(rng.uniform(900, 8700, 2)), 300).changed for _ in range(80)]) <= 0.07
    )


def test_one_event_with_many_victims_is_no_rise():
    rng = np.random.default_rng(6)
    city = town(rng, np.append(rng.integers(1092, size=30), [1000] * 25))
    city.incidents.xy[-25:] = 5
    found = place_profile(city, ORIGIN)
    assert found.here.total > 2 * found.here.usual
    assert (found.changed, found.repeats(5)) == (False, [])


def test_a_households_offence_is_lost_among_all_the_others():
    rng = np.random.default_rng(7)
    city = town(rng, 1000 + np.arange(12), codes=np.repeat([0, 1], 6), names=("Theft", "Rape", "Robbery"))
    assert place_profile(city, ORIGIN).by_offence().names == ["Theft", "Rape", "All other offences"]
    city.incidents.xy[-6:] = 5
    rows = place_profile(city, ORIGIN).by_offence()
    assert (rows.names, rows.here.recent.tolist()) == (["Theft", "All other offences"], [6, 6])
    assert rows.city.recent[1] == city.totals[1:, city.is_recent].sum()


RECORDS = {
    "1227 MARKET ST": (0, 0),
    "1227 Market Street Apt 4\nPHILADELPHIA, PA": (0, 0),
    "1251 MARKET ST": (40, 0),
    "1270 MARKET ST": (60, 0),
    "3400 MARKET ST": (3000, 0),
    "100 N 5TH AVE": (500, 900),
    "100 S 5TH AVE": (500, -900),
    "OAK ST / ELM AVE": (700, 700),
    "011XX W 071ST ST": (900, 0),
    "On or near St Mary's Close": (10, 2000),
    "9 Twin Rd": (0, 5000),
    "9 TWIN ROAD": (9000, 5000),
}


def looked_up(text):
    return look_up(text, Labels(np.arange(len(RECORDS)), list(RECORDS)), np.array(list(RECORDS.values()), float))


@pytest.mark.parametrize(
    ("text", "xy", "exact"),
    [
        ("1227 market street", (0, 0), True),
        ("1270 Market St., Philadelphia", (60, 0), True),
        ("1251 Market", (40, 0), True),
        ("1299 Market St", (0, 0), False),
        ("the 3400 block of Market St", (3000, 0), True),
        ("100 North 5th Avenue", (500, 900), True),
        ("Elm Avenue & Oak Street", (700, 700), True),
        ("1134 W 71st St", (900, 0), False),
        ("st marys close", (10, 2000), True),
        ("Around the 3400 block of Market St, Old City (north A)", (3000, 0), True),
        ("near Oak St at Elm Ave", (700, 700), True),
        ("Oak St near Elm Ave", (700, 700), True),
        ("Market St, 3400 blk", (3000, 0), True),
        ("The 0 to 200 blocks of N 5th Ave", (500, 900), True),
    ],
)
def test_an_address_is_found_however_it_is_written(text, xy, exact):
    match = looked_up(text)
    assert (tuple(match.xy), match.exact) == (xy, exact)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1227 Markit St", "are the 1200 block of Market St; and the 3400 block of Market St"),
        ("the 600 to 700 blocks of Market St", "are the 1200 block of Market St; and the 3400 block"),
        ("3000 Market St", "are the 3400 block of Market St; and the 1200 block"),
        ("100 5th Ave", "More than one place.*the 100 block of N 5th Ave; and the 100 block of S 5th Ave"),
        ("9 Twin Rd", "places far apart"),
        ("Twin Rd", "More than one place"),
        ("12 Nowhere Blvd", r"No record has that address \(ADDRESS\). Give the place itself"),
        ("((", "No record has"),
    ],
)
def test_an_unclear_address_gets_the_nearest_matches(text, words):
    with pytest.raises(UserError, match=words) as caught:
        looked_up(text)
    assert "1227" not in str(caught.value)


def test_a_printed_name_gets_a_circle_that_holds_it():
    blocks = looked_up("the 1200 to 3400 blocks of Market St")
    assert (tuple(blocks.xy), blocks.radius) == ((1500, 0), 1550)
    assert looked_up("Within 1,000 ft of the 1200 to 3400 blocks of Market St").radius == pytest.approx(1804.8)
    assert looked_up("within 150 m of Oak St at Elm Ave, Old City").radius == 150


def test_a_british_address_is_found_as_the_export_writes_it():
    addresses = Labels(np.array([0, 1]), ["On or near Talbot Court", "On or near London Wall"])
    assert look_up("on or near london wall", addresses, np.array([[0.0, 0.0], [900.0, 0.0]])).xy.tolist() == [900, 0]
