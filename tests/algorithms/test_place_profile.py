"""`placeprofile`, run as users run it."""

import re

import numpy as np
import pytest
import shapely
from pyproj import Transformer

from support.layers import make_layer, points, squares
from support.running import frame, open_layer, refusal, run
from support.shapes import SOUTH, UTM, WEST
from support.usual import dated

FIRST = np.datetime64("2022-01-03T00:00:00")
SHOP = f"{WEST + 1013},{SOUTH + 1007} [{UTM}]"


def incidents(**changed):
    """Two years of a scatter; a shop whose evening thefts treble in the second; and a home next to it."""
    rng = np.random.default_rng(1)
    sizes = [1460, 20, 60, 4]
    x = np.concatenate([rng.uniform(1200, 4000, 1460), np.full(80, 1013), np.full(4, 1061)])
    y = np.concatenate([rng.uniform(0, 4000, 1460), np.full(84, 1007)])
    day = np.concatenate([np.arange(1460) // 2, np.arange(20) * 18, 366 + np.arange(60) * 6, 700 + np.arange(4) * 5])
    hour = np.concatenate([rng.uniform(0, 24, 1460), rng.uniform(18, 22, 84)])
    columns = {
        "date": FIRST + ((24 * day + hour) * 3600).astype("timedelta64[s]"),
        "kind": np.repeat(["Theft", "Theft", "Theft", "Child abuse"], sizes),
        "address": np.repeat(["9 Far Rd", "512 Main St", "512 MAIN ST", "Rose Cottage, 561 Main St"], sizes),
        "officer": np.full(1544, "Sgt Pepper"),
    }
    columns["kind"][:1460:3] = "Robbery"
    return {"INCIDENTS": points(x, y, **columns | changed), "DATE_FIELD": "date", "CATEGORY_FIELD": "kind"}


def tables(result):
    sections = [result.statistics["findings"], *result.statistics["parts"].values()]
    return {table["title"]: table["columns"] for section in sections for table in section["tables"]}


def test_a_point_and_its_address_give_the_same_profile():
    result = run("placeprofile", "OUTPUT", "CASES", "TABLE", "STATISTICS", **incidents(), POINT=SHOP)
    place = result.frame().iloc[0]
    assert (result["COUNT"], place["count"], round(place.usual), place.verdict) == (64, 64, 20, "up")
    assert (place["rank"], place.hours) == (1, "18:00 to 22:00")
    assert place.geometry.area == pytest.approx(np.pi * 100**2, rel=0.001)
    assert result.finding.startswith("Within 100 m of a point in the 500 block of Main St, there were 64 incidents")
    assert result.frame("TABLE")[["category", "count"]].values.tolist() == [["Theft", 60], ["All other offences", 4]]
    assert result.frame("CASES").sort_values("case").date.is_monotonic_decreasing
    assert tables(result)["Repeat locations"]["Separate incidents"] == [60, 4]
    assert run("placeprofile", "STATISTICS", **incidents(), ADDRESS="512 main street").finding == result.finding


def test_the_radius_the_days_and_the_end():
    assert run("placeprofile", **incidents(), POINT=SHOP, RADIUS=20)["COUNT"] == 60
    assert run("placeprofile", **incidents(), POINT=SHOP, RADIUS=20, DAYS=70)["COUNT"] == 11
    assert run("placeprofile", **incidents(), POINT=SHOP, END="2023-01-02")["COUNT"] == 20


def test_the_seed_moves_only_the_trends_p_value():
    scatter = f"{WEST + 2500},{SOUTH + 2000} [{UTM}]"
    first, second = (
        run("placeprofile", "STATISTICS", **incidents(), POINT=scatter, RADIUS=500, SEED=seed) for seed in (1, 2)
    )
    assert first.finding == second.finding
    assert (
        first.statistics["findings"]["numbers"]["course_chance"]
        != second.statistics["findings"]["numbers"]["course_chance"]
    )


@pytest.mark.parametrize("way", ["ADDRESS", "POINT", "PLACE"])
def test_a_default_report_points_to_no_home(way):
    home = {
        "ADDRESS": "561 Main St",
        "POINT": f"{WEST + 1061},{SOUTH + 1007} [{UTM}]",
        "PLACE": points([1061], [1007], name=["Rose Cottage"]),
    }[way]
    result = run("placeprofile", "OUTPUT", "STATISTICS", **incidents(), **{way: home}, RADIUS=10)
    assert result["COUNT"] == 4
    said = str(result.statistics) + result.frame().place_name[0]
    assert not re.search(rf"561 Main|512 M|Rose|Child|Pepper|{WEST + 1061}", said)


def test_the_outline_of_a_house_is_moved():
    from crimedynamics.algorithms.cases.place_profile.layers import _blurred
    from crimedynamics.algorithms.core.methods.cases.place_profile import place_profile
    from crimedynamics.algorithms.core.records.incidents import Incidents

    one = Incidents(xy=np.array([[1061.0, 1007]]), times=np.array([FIRST]))
    for house in (shapely.Point(1061, 1007), shapely.box(1056, 1002, 1066, 1012)):
        outline = _blurred(place_profile(one, house, 5))
        assert (outline.centroid.x, outline.centroid.y) == pytest.approx((1050, 1000))
        assert outline.contains(house)


def test_exact_addresses_name_the_repeat_but_not_the_households_offence():
    inputs = incidents(address=np.repeat(["9 Far Rd", "512 Main St", "561 Main St"], [1460, 80, 4]))
    result = run("placeprofile", "STATISTICS", **inputs, ADDRESS="512 Main St", EXACT_ADDRESSES=True)
    assert result.finding.startswith("Within 100 m of 512 Main St,")
    assert tables(result)["Repeat locations"]["Location"] == ["512 Main St", "the 500 block of Main St"]
    assert "Child" not in str(result.statistics)


def test_a_run_about_a_sensitive_offence_shows_nothing_of_one_household():
    inputs = incidents() | {"FILTER": "kind = 'Child abuse'", "ADDRESS": "561 Main St", "EXACT_ADDRESSES": True}
    result = run("placeprofile", "STATISTICS", **inputs)
    assert "Main" not in str(result.statistics)
    assert "The cases, newest first" not in tables(result)


def test_each_feature_of_a_layer_gets_a_profile():
    shapes = shapely.box(
        *np.add([[900, 900, 1100, 1100], [2000, 0, 3000, 2000], [0, 0, 200, 200]], [WEST, SOUTH] * 2).T
    )
    layer = make_layer(shapes, label=["Market", "North", "Field"], owner=["a", "b", "c"])
    result = run("placeprofile", "OUTPUT", "STATISTICS", **incidents(), PLACE=layer, PLACE_NAME="label")
    every, places = frame(incidents()["INCIDENTS"]).query("date >= '2023-01-03'"), result.frame()
    assert places["count"].tolist() == [shapely.intersects(shape, every.geometry.to_numpy()).sum() for shape in shapes]
    assert (places.owner.tolist(), result["COUNT"]) == (["a", "b", "c"], places["count"].sum())
    assert list(result.statistics["parts"]) == ["1. Market", "2. North", "3. Field"]
    assert "Clearly up against the city: (1) Market." in result.finding


def test_a_line_takes_in_what_lies_beside_it():
    street = make_layer([shapely.LineString([(WEST + 900, SOUTH + 960), (WEST + 1020, SOUTH + 960)])], name=["Main St"])
    result = run("placeprofile", "OUTPUT", "STATISTICS", **incidents(), PLACE=street)
    assert result.finding.startswith("Within 50 m of Main St, there were 60 incidents")
    assert result.frame().geometry[0].area == pytest.approx(120 * 100 + np.pi * 50**2, rel=0.001)


def test_a_place_with_no_incidents_gets_a_page():
    empty = {"POINT": f"{WEST},{SOUTH} [{UTM}]", "OPERATION_START": "2023-06-01"}
    result = run("placeprofile", "OUTPUT", "CASES", "TABLE", "PDF", "STATISTICS", **incidents(), **empty)
    assert (result["COUNT"], len(result.frame("CASES"))) == (0, 0)
    assert "there was no incident in 3 Jan 2023 to 2 Jan 2024, against none before." in result.finding
    assert "Check that the records cover this place." in result.finding
    assert "no verdict on the operation" in result.log


def test_months_and_a_short_record():
    layer = points([10] * 18, [10] * 18, date=[f"2024-{month:02d}" for month in range(1, 7)] * 3)
    result = run("placeprofile", "STATISTICS", INCIDENTS=layer, DATE_FIELD="date", POINT=f"{WEST},{SOUTH}")
    assert "there were 18 incidents in Jan 2024 to Jun 2024. The records do not go back far enough" in result.finding


def test_the_operations_verdict_is_that_of_evaluateoperation(city):
    treated = make_layer(
        frame(city["AREAS"]).query("planted == 'operation'").geometry, crs=open_layer(city["AREAS"]).crs().authid()
    )
    inputs = dated(city) | {"OPERATION_START": "2024-01-01"}
    own = run("evaluateoperation", "STATISTICS", **inputs, TREATED=treated).statistics["findings"]["sentences"][0]
    result = run("placeprofile", "STATISTICS", **inputs, PLACE=treated)
    assert result.statistics["parts"]["The operation"]["notes"][0].startswith(own)
    assert own.partition(":")[0] in result.finding


def test_refusals_say_what_to_do():
    assert "in one way" in refusal("placeprofile", **incidents())
    assert "in one way" in refusal("placeprofile", **incidents(), POINT=SHOP, ADDRESS="512 Main St")
    assert "the 500 block of Main St" in refusal("placeprofile", **incidents(), ADDRESS="512 Maine St")
    assert "longitude first" in refusal("placeprofile", **incidents(), POINT="41.9,-87.6")
    assert "over the limit of 500" in refusal("placeprofile", **incidents(), PLACE=squares(501))
    bare = {"INCIDENTS": points([1], [1], date=["2024-01-01"]), "DATE_FIELD": "date"}
    assert "ADDRESS_FIELD" in refusal("placeprofile", **bare, ADDRESS="1 High St")


def test_days_on_which_its_area_did_not_report_are_no_fall():
    rng = np.random.default_rng(2)
    x, y, day = rng.uniform(0, 3000, 6000), rng.uniform(0, 1000, 6000), rng.integers(0, 730, 6000)
    kept = (x > 1000) | (day < 550)
    layer = points(x[kept], y[kept], date=FIRST + day[kept].astype("timedelta64[D]"))
    inputs = {"INCIDENTS": layer, "DATE_FIELD": "date", "POINT": f"{WEST + 500},{SOUTH + 500} [{UTM}]", "RADIUS": 400}
    assert "clearly down" in run("placeprofile", "STATISTICS", **inputs).finding
    inputs |= {"AREAS": squares(3, size=1000)}
    finding = run("placeprofile", "STATISTICS", **inputs).finding
    assert ("no clear change" in finding, "did not report are left out" in finding) == (True, True)
    lapsed = run("placeprofile", "OUTPUT", "TABLE", "STATISTICS", **inputs, DAYS=28)
    assert "its area reported nothing" in lapsed.finding


def test_a_name_that_a_report_prints_works_as_an_address():
    named = {"ADDRESS": "Within 300 m of the 400 to 500 blocks of Main St"}
    assert run("placeprofile", "STATISTICS", **incidents(), **named).finding.startswith("Within 300 m of a point in")
    assert run("placeprofile", **incidents(), **named, RADIUS=20)["COUNT"] == 60
    shop = map(float, SHOP.split()[0].split(","))
    longitude, latitude = Transformer.from_crs(UTM, 4326, always_xy=True).transform(*shop)
    spot = f"a spot 1 km west of the centre ({latitude:.4f}, {longitude:.4f})"
    assert run("placeprofile", **incidents(), ADDRESS=spot)["COUNT"] == 64
