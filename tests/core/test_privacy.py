"""No name points to a home, and no sensitive offence to a household."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crimedynamics.algorithms.core.errors import without_secrets
from crimedynamics.algorithms.core.house_style import HouseStyle, following
from crimedynamics.algorithms.core.records.addresses import parse_address
from crimedynamics.algorithms.core.records.privacy import Whereabouts, is_household, is_sensitive, lie_apart, nameable
from crimedynamics.algorithms.core.records.values import Coded, labels
from crimedynamics.algorithms.core.space.distinct_names import area_names, told_apart
from crimedynamics.algorithms.core.space.naming import Gazetteer, Points, at_place
from crimedynamics.algorithms.core.space.street_names import Named

BLOCK = shapely.box(-150, -150, 150, 150)
SCATTERED = [[0, 0], [0, 50], [0, 100]]


@pytest.mark.parametrize(
    "label",
    [
        "Rape", "CRIM SEXUAL ASSAULT", "Child abuse", "DOMESTIC BATTERY SIMPLE", "ASLT2-DV", "sex_offence",
        "OFFENSE INVOLVING CHILDREN", "Violence and sexual offences", "INTIMATE PARTNER - SIMPLE ASSAULT", "Viol",
        "VIOLATE ORDER OF PROTECTION", "Family offenses, nonviolent", "Häusliche Gewalt", "STATUTORY RAPE/JUV",
        "ORAL COPULATION", "D.V. BATTERY", "DOM ASLT", "ASSLT-FAM VIOL", "BATTERY-DOM", "SXL ASLT", "CSCR", "DASLT2",
        "Carnal knowledge", "Unlawful intercourse", "CSE", "FGM", "Forced marriage", "VIOL PROT ORDER",
    ],
)  # fmt: skip
def test_sensitive_labels(label):
    assert is_sensitive(label)


@pytest.mark.parametrize(
    "label",
    ["Burglary", "Scrapping", "WEAPONS VIOL", "Drug abuse", "Essex Road", "Assault, minor injury", "Grape theft"],
)
def test_other_labels(label):
    assert not is_sensitive(label)


@given(st.lists(st.tuples(st.integers(0, 1), st.floats(-7, 7), st.floats(-7, 7)), min_size=1, max_size=40))
def test_two_homes_are_no_series_however_many_rows_they_have(rows):
    home, x, y = np.array(rows).T
    xy = np.column_stack([300 * home + x, y])
    assert not lie_apart(Whereabouts(xy))
    assert nameable(np.zeros(len(xy), int), np.array([True, False]), Whereabouts(xy)).tolist() == [False, True]
    assert lie_apart(Whereabouts(np.vstack([xy, [[0, 100], [0, 200]]])))


@pytest.mark.parametrize(
    ("text", "street"),
    [
        ("17 Larch Close Apt 3B", "Larch Close"),
        ("Rose Cottage, Medlar Way", "Medlar Way"),
        ("Rose Cottage Medlar Way", "Medlar Way"),
        ("Sunnyside, Medlar Way, Hexham", "Medlar Way"),
        ("Flat 3, Rose Court, 14 High St", "High St"),
        ("Flat 3, Nelson House, High St", "High St"),
        ("12 Main St Sunset Apartments", "Main St"),
        ("12 MAIN ST NW REAR BASEMENT", "Main St NW"),
        ("12 Main St - Women's Refuge", "Main St"),
        ("1800 MACARTHUR BLVD NW\nATLANTA, GA 30318\nUNITED STATES", "Macarthur Blvd NW"),
        ("Rose Cottage", ""),
        ("4 Manor Farm Lane", "Manor Farm Lane"),
        ("900 AVENUE J", "Avenue J"),
        ("The Old Rectory Quince Lane", "Quince Lane"),
        ("Old Rectory Lane", "Old Rectory Lane"),
        ("Seventeen Larch Close", "Larch Close"),
        ("Twenty-two Larch Close", "Larch Close"),
        ("Seven Sisters Road", "Seven Sisters Road"),
        ("Twenty First St", "Twenty First St"),
        ("On or near Three Colt Street", "Three Colt Street"),
        ("12 Chicago AV S", "Chicago Av S"),
        ("12 SUNSET BL REAR", "Sunset Bl"),
    ],
)
def test_no_flat_and_no_buildings_name_is_left(text, street):
    assert parse_address(text).street == street


def gazetteer(addresses, xy, **options):
    points = Points(np.array(xy, float), labels(Coded.of(addresses)))
    return Gazetteer(lambda: points, **options)


def test_bare_words_are_a_street_only_if_their_incidents_lie_apart():
    assert "Dunroamin" not in gazetteer(["Dunroamin"] * 9, [[0, 0]] * 9).name(BLOCK)
    assert gazetteer(["Broadway"] * 3, [[0, 0], [0, 50], [0, 100]]).name(BLOCK) == "Broadway"


def test_a_house_name_before_a_street_is_not_shown():
    home, at_home = ["Sunnyside Larch Lane"] * 9, [[0, 0]] * 9
    assert "Sunnyside" not in gazetteer(home, at_home).name(BLOCK)
    assert "Sunnyside" not in gazetteer(home, at_home).block(home[0], np.zeros(2))
    assert gazetteer([*home, "4 Larch Lane"], [*at_home, [0, 200]]).name(BLOCK) == "Larch Lane"
    streets = Named(np.array([shapely.LineString([[0, 9], [90, 9]])]), ["LARCH LANE"])
    assert gazetteer(home, at_home, streets=lambda: streets).name(BLOCK) == "Larch Lane"


@pytest.mark.parametrize("street", ["Old Kent Road", "Martin Luther King Jr Dr", "Fish Street Hill"])
def test_a_street_of_several_words_keeps_its_name(street):
    assert gazetteer([street] * 3, SCATTERED).name(BLOCK) == street
    assert gazetteer([street, f"12 {street}"], [[0, 0], [0, 200]]).name(BLOCK) == street
    assert gazetteer([f"On or near {street}"], [[0, 0]]).name(BLOCK) == street
    assert gazetteer([street] * 3, SCATTERED).block(street, np.zeros(2)) == street


@pytest.mark.parametrize(
    ("addresses", "apart"),
    [
        (["17 Larch Close", "17 LARCH CLOSE APT 3B", "Flat 2, 17 Larch Close"], False),
        (["Rose Cottage, Quince Lane"] * 3, False),
        (["Hauptstraße 17"] * 3, False),
        (["15 Larch Close", "17 Larch Close", "19 Larch Close"], True),
        (["017XX W LARCH ST"] * 3, True),
        (["1700 block of Larch St"] * 3, True),
        (["1700-1799 Larch St"] * 3, True),
        (["Larch St / Oak Ave"] * 3, True),
        (["On or near Larch Close"] * 3, True),
        ([None] * 3, True),
    ],
)
def test_one_house_is_one_place_however_its_points_scatter(addresses, apart):
    where = Whereabouts(np.array(SCATTERED, float), labels(Coded.of(addresses)))
    assert lie_apart(where) == apart
    assert is_household(where, np.ones(3, bool), np.ones(3)) != apart


def test_a_name_says_how_far_its_incidents_lie_from_the_street():
    streets = ["1 Oak St", "3 Oak St", *(f"5 {name} St" for name in ("Ash", "Elm", "Fir", "Yew"))]
    xy = [[0, 0], [0, 10], [100, 0], [-120, 0], [0, -90], [60, 60]]
    assert gazetteer(streets, xy).name(BLOCK) == "within 150 m of the first block of Oak St"
    with following(HouseStyle(units="us")):
        assert at_place(gazetteer(streets, xy).name(BLOCK)) == "within 400 ft of the first block of Oak St"


def test_a_run_about_a_sensitive_offence_names_a_series_and_never_a_household():
    home = gazetteer(["17 Larch Close"] * 9, [[0, 0]] * 9, is_sensitive=lambda: True)
    assert home.withholds(BLOCK)
    assert "Larch" not in home.name(BLOCK)
    series = gazetteer(
        [f"{house} Larch Close" for house in (1, 9, 17)], [[0, 0], [0, 50], [0, 100]], is_sensitive=lambda: True
    )
    assert series.name(BLOCK) == "the first block of Larch Close"


def test_places_that_would_share_a_name_say_which_is_which():
    shapes = shapely.points([[0, 0], [0, 500], [9, 9]])
    assert told_apart(["Oak St", "Oak St", "Elm St"], shapes) == ["Oak St (south)", "Oak St (north)", "Elm St"]
    names = area_names([""] * 60, None, "area", shapely.points(np.random.default_rng(0).uniform(0, 9, (60, 2))))
    assert len(set(names)) == 60
    assert not any("row" in name for name in names)


@pytest.mark.parametrize(
    "text",
    [
        "dbname='a' password='my \\' secret' user=b",
        "PG:host=a password=secret|x",
        "postgresql://u:secret@h/db",
        "url=x&password=secret&z=1",
    ],
)
def test_a_password_is_taken_out(text):
    assert "secret" not in without_secrets(text)
