"""`hotplaces`, run as users run it."""

import numpy as np
import pytest
import shapely
from osgeo import gdal

from support.layers import make_layer, points
from support.running import frame, refusal, run
from support.shapes import SOUTH, WEST

FIRST = np.datetime64("2023-01-02T00:00:00")


def incidents(last_day=391):
    """Thefts at a shop each afternoon, a scatter, and nine robberies at a quiet corner on the last evenings."""
    rng = np.random.default_rng(1)
    x = np.concatenate([np.full(392, 520), rng.uniform(0, 6000, 1176), 8020 + np.arange(9)])
    y = np.concatenate([np.full(392, 10), rng.uniform(200, 6000, 1176), np.full(9, 10)])
    day = np.concatenate([np.arange(392), np.arange(1176) // 3, 383 + np.arange(9)])
    hour = np.concatenate([rng.uniform(13, 17, 392), rng.uniform(0, 24, 1176), np.linspace(19.1, 22.9, 9)])
    columns = {
        "date": FIRST + ((24 * day + hour) * 3600).astype("timedelta64[s]"),
        "kind": np.repeat(["Theft", "Other", "Robbery"], [392, 1176, 9]),
        "address": np.array(["512 Main St"] * 392 + [""] * 1176 + [f"{8011 + at} Main St" for at in range(9)]),
    }
    kept = day <= last_day
    layer = points(x[kept], y[kept], **{name: values[kept] for name, values in columns.items()})
    return {"INCIDENTS": layer, "DATE_FIELD": "date", "CATEGORY_FIELD": "kind"}


def line(*corners):
    return shapely.LineString(np.add(corners, [WEST, SOUTH]))


def test_each_place_says_what_when_and_whether_it_is_new():
    result = run("hotplaces", "OUTPUT", "DENSITY", "STATISTICS", **incidents(), DAYS=28, COUNT=2)
    shop, corner = result.frame().to_dict("records")
    told = ("rank", "name", "count", "usual", "status", "offences", "hours")
    assert [shop[key] for key in told] == [
        1,
        "the 500 block of Main St",
        28,
        28,
        "chronic",
        "Theft (28)",
        "13:00 to 17:00",
    ]
    assert [corner[key] for key in told] == [
        2,
        "the 8000 block of Main St",
        9,
        0,
        "new",
        "Robbery (9)",
        "19:00 to 23:00",
    ]
    assert result.frame().addresses.isna().all()
    assert "512 Main" not in str(result.statistics)
    assert result["SHARE"] == pytest.approx(37 / 121) == shop["share"] + corner["share"]
    assert "New: (2) the 8000 block of Main St, with 9." in result.finding
    with gdal.ExceptionMgr(useExceptions=True):
        raster = gdal.Open(result["DENSITY"])
        assert raster.ReadAsArray().sum() * raster.GetGeoTransform()[1] ** 2 / 1e6 == pytest.approx(121, rel=0.01)


def test_nothing_after_the_end_counts_and_a_first_day_sets_the_run():
    replayed = run("hotplaces", "OUTPUT", **incidents(), DAYS=28, END="2023-12-31").frame()
    assert replayed.equals(run("hotplaces", "OUTPUT", **incidents(363), DAYS=28).frame())
    first = run("hotplaces", "OUTPUT", **incidents(), START="2023-03-01", END="2023-04-30").frame()
    assert (first["count"][0], first.status[0]) == (61, "chronic")
    assert first.usual.isna().all()


def test_harm_from_a_table_of_offences():
    offences = make_layer(category=["Theft", "Other", "Robbery"], harm=[1, 1, 100])
    places = run("hotplaces", "OUTPUT", "STATISTICS", **incidents(), DAYS=28, OFFENCES=offences).frame()
    assert places[["count", "harm"]].values[:2].tolist() == [[9, 900], [28, 28]]


def test_with_streets_the_places_are_stretches_and_far_rows_are_left_out():
    streets = make_layer([line((0, 0), (9000, 0)), line((500, -50), (500, 50))], name=["Main St", "Cross St"])
    result = run("hotplaces", "OUTPUT", "REPORT", **incidents(), DAYS=28, STREETS=streets)
    places = result.frame()
    assert places["count"].tolist() == [28, 9]
    assert shapely.get_dimensions(places.geometry).tolist() == [1, 1]
    assert "m from every street (1,176)" in result.log
    far = make_layer([line((0, -900), (9000, -900))])
    assert "leave the streets out" in refusal("hotplaces", **incidents(), STREETS=far)


def test_dates_known_to_the_month_give_months_and_no_hours():
    months = [f"2024-{month:02d}" for month in range(1, 7)]
    layer = points([10] * 18, [10] * 18, date=months * 3)
    place = run("hotplaces", "OUTPUT", "STATISTICS", INCIDENTS=layer, DATE_FIELD="date", DAYS=28).frame().iloc[0]
    assert (place["count"], round(place.usual), place.hours) == (3, 3, None)


def test_days_with_no_incident_say_so():
    result = run(
        "hotplaces",
        "OUTPUT",
        "DENSITY",
        "REPORT",
        "STATISTICS",
        **incidents(),
        DAYS=7,
        FILTER="\"date\" < '2023-06-01'",
    )
    assert result.finding.startswith("No place had more than one of the 0 incidents")
    assert result.frame().empty


def test_a_default_geocode_is_questioned():
    rng = np.random.default_rng(2)
    x, y = np.vstack([rng.uniform(0, 5000, (500, 2)), np.full((60, 2), 2500)]).T
    layer = points(x, y, date=FIRST + rng.integers(0, 28 * 86_400, 560).astype("timedelta64[s]"))
    assert "Check place 1 before" in run("hotplaces", "STATISTICS", INCIDENTS=layer, DATE_FIELD="date").finding


def test_the_sample_citys_hot_districts_hold_its_hot_places(city):
    places = run("hotplaces", "OUTPUT", INCIDENTS=city["INCIDENTS"], DATE_FIELD="date", DAYS=364, COUNT=5).frame()
    hot = shapely.union_all(frame(city["AREAS"]).query("planted == 'hot'").geometry)
    assert shapely.intersects(places.geometry, hot).all()
    assert set(places.status) == {"chronic"}
