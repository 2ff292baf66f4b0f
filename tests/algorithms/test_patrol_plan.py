"""`patrolplan`, as users run it."""

import datetime

import numpy as np
import pandas as pd
import pytest
import shapely
from osgeo import gdal

from crimedynamics.algorithms.patrol.patrol_plan import report
from support.layers import make_layer, points
from support.patrol import street_grid
from support.running import frame, refusal, run
from support.scatter import days_from, scatter
from support.shapes import SOUTH, WEST
from support.usual import dated, in_districts

BURGLARY = {"FILTER": "type = 'Burglary'", "TEST_PERIODS": 4}


def tables(result):
    return {table["title"]: table for table in result.statistics["findings"]["tables"]}


def test_the_plan_of_the_sample_city(small_city):
    result = run(
        "patrolplan", "OUTPUT", "TABLE", "SURFACE", "STATISTICS", **in_districts(small_city), GROUND=0.5, CELL_SIZE=100
    )
    places, table = result.frame(), result.frame("TABLE").set_index("method")
    assert places["rank"].tolist() == list(range(1, len(places) + 1))
    assert shapely.area(places.geometry).sum() == pytest.approx(0.5e6)
    assert shapely.area(places.geometry).max() <= 9e4 + 1
    assert places.name.is_unique
    assert ":00 to " in places.hours[0]
    assert (places.first_day[0], places.last_day[0]) == (datetime.date(2025, 1, 1), datetime.date(2025, 1, 7))
    assert result["HIT_RATE"] == table.hit_rate["patrol plan"]
    assert table.lower["patrol plan"] > 2
    assert "How the plan is spread over the areas" in tables(result)
    surface = gdal.Open(result["SURFACE"]).ReadAsArray()
    assert np.sort(np.nan_to_num(surface).ravel())[-50:].sum() / 100 == pytest.approx(places.expected.sum(), rel=1e-4)


def test_stretches_of_street(small_city):
    result = run("patrolplan", "OUTPUT", **dated(small_city), STREETS=small_city["STREETS"], GROUND=0.3, TEST_PERIODS=4)
    stretches = result.frame()
    assert set(shapely.get_dimensions(stretches.geometry)) == {1}
    assert 2.6 < shapely.length(stretches.geometry).sum() / 1000 == pytest.approx(stretches.km.sum())
    assert stretches.km.sum() <= 3.01
    corners = shapely.points(shapely.get_coordinates(stretches.geometry))
    assert (
        shapely.STRtree(frame(small_city["STREETS"]).geometry).query_nearest(corners, return_distance=True)[1].max() < 3
    )


def test_the_user_says_which_offences_may_be_a_signal():
    rng = np.random.default_rng(1)
    inputs = scatter(days_from("2024-01-01", rng.integers(0, 200, 900)), type=["Burglary", "Theft", "Narcotics"] * 300)
    inputs |= BURGLARY
    log = run("patrolplan", **inputs).log
    assert "(SIGNALS changes them): Theft." in log
    assert "does not learn from Narcotics" in log
    assert "may send patrols where patrols have been" in run("patrolplan", **inputs, SIGNALS="narcotics, theft").log
    assert "also learns" not in run("patrolplan", **inputs, SIGNALS="none").log
    assert '"Narcotics" and "Theft"' in refusal("patrolplan", **inputs, SIGNALS="Arson")


def test_nothing_after_the_last_day_reaches_the_plan():
    rng = np.random.default_rng(2)
    days, kinds = np.sort(rng.integers(0, 300, 1200)), np.array(["Burglary", "Theft"] * 600)
    x, y = rng.uniform(0, 1000, (2, 1200)) * np.where(days < 200, 1, 3)
    cut, whole = (
        run(
            "patrolplan",
            "OUTPUT",
            "TABLE",
            INCIDENTS=points(x[rows], y[rows], date=days_from("2024-01-01", days[rows]), type=kinds[rows]),
            DATE_FIELD="date",
            END="2024-07-18",
            **BURGLARY,
        )
        for rows in (days < 200, days < 300)
    )
    assert cut.frame().equals(whole.frame())
    assert cut.frame("TABLE").equals(whole.frame("TABLE"))


def test_months_alone_give_a_plan_for_a_month():
    result = run("patrolplan", "OUTPUT", "STATISTICS", **scatter(["2024-01", "2024-02", "2024-03"] * 25))
    assert result.finding.startswith("For Apr 2024, patrol")
    assert not result.frame().hours.any()
    assert result.frame().km2.sum() == pytest.approx(0.05)


def test_old_years_are_left_out_and_accounted_for():
    result = run("patrolplan", **scatter(days_from("2010-01-01", np.arange(0, 5000, 5))), TEST_PERIODS=4)
    assert "too old to bear on the plan" in result.log


@pytest.mark.parametrize("only", [{"FILTER": "early = 1"}, {"WEIGHT_FIELD": "early"}])
def test_an_offence_that_has_died_out_is_tested_where_it_happened(only):
    inputs = scatter(days_from("2024-01-01", np.arange(300)), early=[1] * 50 + [0] * 250)
    result = run("patrolplan", "STATISTICS", **inputs, **only)
    assert "Accuracy in 7 Jan 2024 to 24 Feb 2024" in tables(result)


def test_a_likely_default_geocode_is_pointed_out():
    rng = np.random.default_rng(3)
    x, y = np.where(np.arange(400) < 40, 450, rng.uniform(0, 1000, (2, 400)))
    incidents = points(x, y, date=days_from("2024-01-01", rng.integers(0, 200, 400)))
    assert "where the geocoder puts" in run("patrolplan", "STATISTICS", INCIDENTS=incidents, DATE_FIELD="date").finding


def test_weights_and_factors_are_taken(small_city):
    harm = make_layer(category=["Burglary", "Theft", "Assault", "Robbery"], harm=[10, 1, 20, 30])
    inputs = dated(small_city) | {"CATEGORY_FIELD": "type", "OFFENCES": harm, "TEST_PERIODS": 4}
    result = run("patrolplan", "OUTPUT", "STATISTICS", **inputs, PLACES=small_city["PLACES"], KIND_FIELD="kind")
    places = result.frame()
    assert places.harm.is_monotonic_decreasing
    assert (places.harm / places.expected).between(1, 30).all()
    assert "of the harm" in result.finding
    assert "also learns from bar" in result.log


def test_ground_and_cells_that_make_no_sense_are_refused():
    inputs = scatter(days_from("2024-01-01", np.arange(200)))
    assert "leave it empty" in refusal("patrolplan", **inputs, GROUND=500)
    assert "20 m or more" in refusal("patrolplan", **inputs, CELL_SIZE=1)
    assert run("patrolplan", "OUTPUT", **inputs, CELL_SIZE=20, GROUND=0.0001).frame().km2.tolist() == [0.0004]


def test_a_plan_on_streets_55_m_apart_gives_their_true_share():
    rng = np.random.default_rng(4)
    streets = street_grid(2200, 55)
    incidents = points(*rng.uniform(0, 2200, (2, 3000)), date=days_from("2024-01-01", rng.integers(0, 200, 3000)))
    result = run("patrolplan", "OUTPUT", "TABLE", INCIDENTS=incidents, DATE_FIELD="date", STREETS=make_layer(streets))
    share = result.frame().km.sum() * 1000 / shapely.length(streets).sum()
    assert share == pytest.approx(0.01, rel=0.05)
    assert result.frame("TABLE").coverage.tolist() == pytest.approx([share] * 3)
    assert "1.8 km of street, of the city's 180 km of street" in result.log


def test_every_place_is_a_typed_finding_for_the_days_asked(monkeypatch):
    made, findings = [], report.findings
    monkeypatch.setattr(report, "findings", lambda *given: made.append(findings(*given)) or made[-1])
    inputs = scatter(days_from("2024-01-01", np.arange(200)))
    places = run("patrolplan", "OUTPUT", "STATISTICS", **inputs, DAYS=3, TEST_PERIODS=5, GROUND=0.2).frame()
    told = [(item.place, item.count, item.status) for item in made[0].items]
    assert told == list(zip(places.name, places.expected, places.status))
    assert {item.when for item in made[0].items} == {"19 Jul 2024 to 21 Jul 2024"}
    assert "In the last 5 3-day periods" in made[0].excerpt.sentences[1]


def test_the_offence_table_says_which_offences_follow_the_police():
    inputs = scatter(days_from("2024-01-01", np.arange(900) % 200), type=["Burglary", "Code 7", "Trespass"] * 300)
    table = make_layer(category=["Burglary", "Code 7", "Trespass"], police_led=["no", "yes", "no"])
    log = run("patrolplan", **inputs, **BURGLARY, CATEGORY_FIELD="type", OFFENCES=table).log
    assert "(SIGNALS changes them): Trespass." in log
    assert "does not learn from Code 7" in log


def test_a_layer_of_places_moves_the_plan():
    rng = np.random.default_rng(5)
    inputs = scatter(days_from("2024-01-01", rng.integers(0, 200, 400))) | {"TEST_PERIODS": 1}
    bars = make_layer(shapely.points(rng.uniform(0, 1000, (20, 2)) + (WEST, SOUTH)), title="bars")
    plain, informed = (run("patrolplan", "OUTPUT", **inputs, **more) for more in ({}, {"FACTORS": [bars]}))
    assert "also learns from bars" in informed.log
    assert informed.frame().expected.sum() != plain.frame().expected.sum()


@pytest.mark.parametrize("tool", ["patrolplan", "nearrepeat", "hotspotaccuracy", "riskterrain", "evaluateoperation"])
def test_the_patrol_tools_say_first_that_the_newest_rows_have_no_place(tool, tmp_path):
    rng = np.random.default_rng(6)
    days = np.arange(1200) // 5
    lon, lat = np.where(days < 210, rng.uniform([[-75.17], [39.94]], [[-75.14], [39.96]], (2, 1200)), np.nan)
    pd.DataFrame({"date": days_from("2023-01-01", days), "lon": lon, "lat": lat}).to_csv(tmp_path / "in.csv")
    treated = make_layer([shapely.box(-75.16, 39.945, -75.155, 39.95)], crs="EPSG:4326")
    own = {
        "riskterrain": {"PLACES": treated},
        "evaluateoperation": {"TREATED": treated, "OPERATION_START": "2023-06-01"},
        "nearrepeat": {"NEAR_DAYS": 7, "SIMULATIONS": 0},
    }
    result = run(tool, "STATISTICS", INCIDENTS=tmp_path / "in.csv", DATE_FIELD="date", **own.get(tool, {}))
    assert "no location" in result.statistics["findings"]["sentences"][0]
    dates = {"patrolplan": "For 30 Jul 2023 to", "nearrepeat": "29 Jul 2023", "evaluateoperation": "to 29 Jul 2023 the"}
    assert dates.get(tool, "") in " ".join(result.statistics["findings"]["sentences"][1:])


@pytest.mark.parametrize(
    ("tool", "own"), [("patrolplan", {"GROUND": 1}), ("hotspotaccuracy", {"CELL_SIZE": 1000, "COVERAGE": 0.5})]
)
def test_no_forecast_of_a_sensitive_offence_names_a_victims_street(tool, own):
    home = np.append(np.arange(24), [5] * 8)
    x, y = 600.0 * np.array(np.divmod(home, 5)) + 50
    days = days_from("2024-01-01", np.arange(32) * 7 % 32 * 9)
    layer = points(x, y, date=days, type=["Rape"] * 32, address=[f"7 Larch{chr(97 + at)} Close" for at in home])
    inputs = {"INCIDENTS": layer, "DATE_FIELD": "date", "ADDRESS_FIELD": "address", "FILTER": "type = 'Rape'"}
    assert "Larch" not in str(run(tool, "STATISTICS", **inputs, **own).statistics)


def test_other_offences_reported_after_the_last_day_do_not_reach_the_plan():
    rng = np.random.default_rng(7)
    days, kinds = rng.integers(0, 200, 1200), np.array(["Burglary", "Theft"] * 600)
    reported = days + rng.integers(0, 40, 1200) * (kinds == "Theft")
    x, y = rng.uniform(0, 1000, (2, 1200))

    def plan(rows):
        dates = {"date": days_from("2024-01-01", days[rows]), "reported": days_from("2024-01-01", reported[rows])}
        inputs = {"INCIDENTS": points(x[rows], y[rows], type=kinds[rows], **dates), "DATE_FIELD": "date"}
        return run("patrolplan", "OUTPUT", **inputs, REPORTED_FIELD="reported", END="2024-07-18", **BURGLARY).frame()

    assert plan(reported < 999).equals(plan(reported < 200))
