"""Places are named as an officer would say them, and never by a house."""

import re

import numpy as np
import pytest
import shapely

from crimedynamics.algorithms.core.records.addresses import Address, parse_address
from crimedynamics.algorithms.core.records.values import Coded, labels
from crimedynamics.algorithms.core.space.distinct_names import area_names
from crimedynamics.algorithms.core.space.grid import make_grid
from crimedynamics.algorithms.core.space.naming import Gazetteer, Points
from crimedynamics.algorithms.core.space.street_names import SEARCH_METRES, Named, by_streets

BLOCK = shapely.box(-100, -100, 100, 100)


def gazetteer(addresses, streets=None, areas=None):
    points = Points(np.zeros((len(addresses), 2)), labels(Coded.of(addresses)))
    return Gazetteer(lambda: points, lambda: streets, areas)


@pytest.mark.parametrize(
    ("text", "street", "block"),
    [
        ("001XX N STATE ST", "N State St", 100),
        ("0000X W 71ST ST", "W 71st St", 0),
        ("1100 W  39TH    PL", "W 39th Pl", 1100),
        ("800 Block of BRYANT ST", "Bryant St", 800),
        ("15XX BLOCK OF 3RD AVE", "3rd Ave", 1500),
        ("1200 - 1299 BLOCK OF H STREET NE", "H Street NE", 1200),
        ("123-45 QUEENS BLVD", "Queens Blvd", 100),
        ("1350 S 700 E", "S 700 E", 1300),
        ("250 W 42 ST", "W 42 St", 200),
        ("1500 E 8 MILE RD", "E 8 Mile Rd", 1500),
        ("123 ST JOHNS PL", "St Johns Pl", 100),
        ("100 FLAT ROCK RD", "Flat Rock Rd", 100),
        ("MARKET ST \\ 5TH ST", "Market St at 5th St", None),
        ("42 ST / 8 AVE", "42 St at 8 Ave", None),
        ("HWY 99", "Hwy 99", None),
        ("On or near A1211", "A1211", None),
        ("On or near Bishop'S Court", "Bishop's Court", None),
        ("Rose Cottage, 14 High St", "High St", 0),
        ("22 Acacia Avenue NG1 4AB", "Acacia Avenue", 0),
        ("Hauptstraße 12, 10115 Berlin", "Hauptstraße", None),
        ("Calle 45 # 12-34", "Calle 45", None),
        ("Rue Ste Catherine", "Rue Ste Catherine", None),
        ("東京都新宿区西新宿2-8-1", "東京都新宿区西新宿", None),
        ("OFFSET TO PROTECT PRIVACY", "", None),
        ("On or near ", "", None),
        ("41.88123, -87.63456", "", None),
        ("POINT (-87.6 41.8)", "", None),
    ],
)
def test_addresses_as_forces_write_them(text, street, block):
    assert parse_address(text) == Address(street, block)


@pytest.mark.parametrize(
    "style",
    [
        "{} MAIN ST",
        "{}MAIN ST",
        "{}B Main St, Springfield, IL 60601",
        "{}, Main St",
        "{} 1/2 MAIN ST APT 4 B",
        "{} MAIN ST TRLR 9",
        "Flat 2 {} Main St",
        "Unit 4/{} Main St",
        "#4-{} Main St",
        "WALMART - {} MAIN ST",
        "REAR OF {} MAIN ST",
        "OAK AVE / {} MAIN ST",
        "N64W{} Main St",
        "{}bis rue Main",
        "Mainstraße {} 10115 Berlin",
        "Mainstraat {}-II",
        "Via Main {}/A",
        "Calle Main, {}, 28013 Madrid",
    ],
)
def test_a_name_never_holds_a_house_number(style):
    for house in np.random.default_rng(0).integers(1, 9999, 25):
        name = gazetteer([style.format(house)] * 6).name(BLOCK)
        assert "Main" in name
        assert set(re.findall(r"\d+", name)) <= {str(house // 100 * 100)}


def test_a_place_is_named_by_its_addresses_or_else_streets_or_else_its_area():
    lines = shapely.linestrings([[[-500, 0], [500, 0]], [[30, -500], [30, 500]]])
    streets = Named(lines, ["W MADISON ST", "N PULASKI RD"])
    areas = Named(np.array([shapely.box(-3000, -3000, 500, 500)]), ["Austin"])
    blocks = ["11XX BURNABY ST", "12XX BURNABY ST", "13XX BURNABY ST"] * 4 + ["9XX BUTE ST"]
    assert gazetteer(blocks, streets).name(BLOCK) == "the 1100 to 1300 blocks of Burnaby St"
    assert gazetteer([""] * 6, streets).name(BLOCK) == "W Madison St at N Pulaski Rd"
    assert gazetteer([""] * 6, areas=areas).name(BLOCK) == "north-east Austin"
    assert gazetteer(["On or near Parking Area"] * 6, areas=areas).name(BLOCK) == "Parking Area, north-east Austin"


def test_places_never_share_a_name():
    assert len(set(gazetteer(["1 MAIN ST"] * 6).names(np.array([BLOCK, BLOCK])))) == 2


def test_only_an_address_with_five_incidents_is_named_in_full():
    addresses = labels(Coded.of(["12 HIGH ST"] * 5 + ["14 HIGH ST"] * 4 + ["UNKNOWN"] * 9))
    assert Gazetteer(exact_addresses=True).repeat_addresses(addresses, np.arange(18)) == [("12 High St", 5)]


def test_an_area_whose_name_is_a_number():
    assert area_names(["11", "NEAR WEST SIDE", "CBD"], None, "district") == ["District 11", "Near West Side", "CBD"]


@pytest.mark.parametrize("shape", ["square", "hexagon"])
def test_a_cell_keeps_its_id_when_a_week_of_data_is_added(shape):
    rng = np.random.default_rng(0)
    old = rng.normal([500_000, 4_600_000], 1000, (2000, 2))
    week = rng.normal([498_000, 4_598_000], 3000, (40, 2))
    before, after = make_grid(*old.T, 250, shape), make_grid(*np.vstack([old, week]).T, 250, shape)
    assert len(set(after.ids)) == len(after.ids) > len(before.ids)
    assert (after.ids[after.cell_of_point[:2000]] == before.ids[before.cell_of_point]).all()


def test_a_kind_of_place_is_no_landmark_and_another_town_has_no_bearing():
    found = gazetteer(["On or near Parking Area"] * 6 + ["On or near High St"])
    assert [name for _, name in found.landmarks(BLOCK.bounds)] == ["High St"]
    assert found.name(shapely.Point(3_900_000, 0).buffer(50)) == "a spot outside the main town"


def test_of_streets_that_are_equally_near_the_first_in_the_layer_names_a_place_on_every_processor():
    main = shapely.LineString([(-50, 0), (50, 0)])
    away = np.random.default_rng(1).integers(2, 5, 300) * SEARCH_METRES
    others = [shapely.LineString([(-50, metres), (50, metres)]) for metres in away]
    streets = Named(np.array([main, *others]), ["Main St", *(f"Route {number}" for number in range(len(others)))])
    assert by_streets(streets, BLOCK, shapely.Point(0, 0)) == f"Main St near Route {away.argmin()}"
