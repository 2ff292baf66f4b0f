"""The published figures are those of SaTScan 10.3.2, on its own sample data and on Chicago's burglaries."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import shapely

from crimedynamics.algorithms.change.space_time_scan.read import places
from support.layers import count_inputs, make_layer, points
from support.running import refusal, run
from support.shapes import SOUTH, WEST
from support.sprees import NOW, joined, spree, town


def scan(**parameters):
    return run("spacetimescan", "OUTPUT", "MEMBERS", "STATISTICS", **{"SIMULATIONS": 99} | parameters)


def check_first(result, days, observed, expected, statistics):
    found = result.frame()
    assert (str(found.first_day[0]), str(found.last_day[0]), found.observed[0]) == (*days, observed)
    assert found.expected[0] == pytest.approx(expected, abs=0.005)
    assert found.statistic[: len(statistics)].tolist() == pytest.approx(statistics, abs=6e-7)
    assert (result["STATISTIC"], result["P"]) == (found.statistic[0], found.p[0])


def test_satscans_new_york_fever(data):
    result = scan(
        INCIDENTS=data / "scan/nyc_cases.csv", DATE_FIELD="date", COUNT_FIELD="cases", SIMULATIONS=999,
        AREAS=data / "scan/nyc_places.csv", TIME="prospective", PERIOD="day", MAX_RADIUS=3000, MAX_PERIODS=7,
    )  # fmt: skip
    check_first(result, ("2001-11-22", "2001-11-24"), 4, 0.67, [3.845418, 3.164201, 2.137259])
    assert result["P"] == pytest.approx(0.24, abs=0.05)
    assert result.frame().recurrence[0] == pytest.approx(1 / result["P"])
    assert "No cluster is beyond chance. The most likely one is 9 places round Place 11418" in result.finding


def test_satscans_new_mexico_brain_cancer(data):
    result = scan(
        INCIDENTS=data / "scan/nm_cases.csv", DATE_FIELD="year", COUNT_FIELD="cases", AREAS=data / "scan/nm_places.csv",
        MODEL="poisson", CENSUS=data / "scan/nm_population.csv", STRATA=["age_group", "sex"], SIMULATIONS=999,
    )  # fmt: skip
    check_first(result, ("1985-01-01", "1989-12-31"), 236, 176.22, [10.979758, 5.684828, 3.884186])
    assert result["P"] == pytest.approx(0.014, abs=0.012)
    assert result.frame().name[0] == "9 places round Torrance"
    assert result.frame("MEMBERS").query("cluster == 1").observed.sum() == 236


def test_satscans_humberside_leukaemia(data):
    result = scan(INCIDENTS=data / "scan/humberside.csv", COUNT_FIELD="cases", MODEL="bernoulli", TIME="none")
    check_first(result, ("None", "None"), 4, 1.22, [4.836516, 4.836516])
    assert set(result.frame("MEMBERS").query("cluster == 1").id) == {"169", "170", "172", "173"}


def test_satscans_chicago_burglary(data):
    result = scan(
        INCIDENTS=f"/vsigzip/{data}/chicago/incidents_2017.csv.gz", DATE_FIELD="Date", SIMULATIONS=19,
        FILTER="\"Primary Type\" = 'BURGLARY'", PERIOD="day", MAX_RADIUS=1000, MAX_PERIODS=28, TIME="prospective",
    )  # fmt: skip
    check_first(result, ("2017-12-23", "2017-12-31"), 6, 0.1516, [16.223462, 12.756027])
    first = result.frame().iloc[0]
    assert [*first.geometry.centroid.coords[0], first.radius] == pytest.approx([444684, 4642994, 250], abs=1)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    return joined(town(rng, 300, 180), spree(rng, (2250, 2250), 14, 300, pd.Timestamp("2023-09-20")))


def dated(table):
    return {
        "INCIDENTS": points(table.x, table.y, date=table.date.astype(str), kind=table.category),
        "DATE_FIELD": "date",
    }


@pytest.mark.parametrize("more", [{}, {"CELL_SIZE": 500}, {"STRATA": "kind"}])
def test_a_past_spree_is_found_on_points_and_on_cells(table, more):
    result = scan(**dated(table), **more)
    first, members = result.frame().iloc[0], result.frame("MEMBERS").query("cluster == 1")
    assert (str(first.first_day), str(first.last_day), first.p) == ("2023-09-01", "2023-09-30", 0.01)
    assert first.geometry.contains(shapely.Point(WEST + 2250, SOUTH + 2250))
    assert first.observed == (members.observed.sum() if "CELL_SIZE" in more else len(members)) >= 13


def test_a_cluster_in_an_unfinished_month_ends_with_the_data():
    rng = np.random.default_rng(2)
    first = (
        scan(**dated(joined(town(rng, 600, 180), spree(rng, (900, 900), 9, 100))), TIME="prospective").frame().iloc[0]
    )
    assert (str(first.first_day), first.last_day) == ("2023-12-01", NOW.date())
    assert first.recurrence == pytest.approx(30.4375 / first.p)
    assert first.p < 0.01


@pytest.mark.parametrize("days_ahead", [20, 365])
def test_one_row_dated_ahead_does_not_hide_a_prospective_cluster(days_ahead):
    rng = np.random.default_rng(2)
    clean = joined(town(rng, 600, 180), spree(rng, (900, 900), 9, 100))
    mistyped = joined(clean, spree(rng, (3000, 3000), 1, last=NOW + pd.Timedelta(days=days_ahead), days=1))
    settings = {"TIME": "prospective", "PERIOD": "day", "MAX_PERIODS": 14, "MAX_RADIUS": 300}
    wanted, found = (scan(**dated(table), **settings) for table in (clean, mistyped))
    assert found.frame().equals(wanted.frame())
    assert found["CLUSTERS"] == 1
    assert re.search(r"as strong (about|less than) once in [\d,]+ years", found.finding)


@pytest.mark.parametrize("model", [{}, {"MODEL": "poisson", "POPULATION": "people"}])
@pytest.mark.parametrize("time", ["retrospective", "prospective"])
def test_an_area_with_no_rows_for_its_first_years_is_no_cluster(model, time):
    counts = np.random.default_rng(4).poisson(20, (9, 48))
    counts[8, -2:] = 70
    inputs = count_inputs(counts, 3, people=[100] * 9)
    inputs["INCIDENTS"].dataProvider().deleteFeatures(list(range(1, 31)))
    result = scan(**inputs, **model, TIME=time)
    assert result["CLUSTERS"] == 1
    assert result.frame("MEMBERS").query("cluster == 1").area_id.tolist() == [9]
    assert ("Not scanned, as some of their counts are unknown" in result.log) == (not model)


@pytest.mark.parametrize("more", [{}, {"CELL_SIZE": 200}])
@pytest.mark.parametrize(("side", "shown"), [(0, False), (150, True)])
def test_a_sensitive_offence_shows_as_a_series_and_never_as_a_household(side, shown, more):
    rng = np.random.default_rng(5)
    table = joined(town(rng, 900, 720), spree(rng, (3100, 3100), 12, side, NOW - pd.Timedelta(days=60), 12))
    near = np.hypot(table.x - 3100, table.y - 3100) < 400
    layer = points(
        table.x,
        table.y,
        date=table.date.astype(str),
        kind=["Rape"] * len(table),
        address=np.where(near, [f"{1 + row % 90 * shown} LARCH ST" for row in table.index], "55 MAIN ST"),
    )
    result = scan(INCIDENTS=layer, DATE_FIELD="date", FILTER="kind = 'Rape'", MAX_RADIUS=200, **more)
    assert result["P"] <= 0.05
    assert ("Larch" in json.dumps(result.statistics)) == shown
    assert ("The clusters close up" in json.dumps(result.statistics)) == shown


def test_a_household_is_withheld_from_a_scan_of_all_offences_too():
    rng = np.random.default_rng(5)
    table = joined(town(rng, 900, 720), spree(rng, (3120, 3120), 12, 0, NOW - pd.Timedelta(days=60), 12, "Child abuse"))
    address = np.where(table.index >= 900, "17 LARCH ST", "55 MAIN ST")
    layer = points(table.x, table.y, date=table.date.astype(str), offence=table.category, address=address)
    result = scan(INCIDENTS=layer, DATE_FIELD="date", MAX_RADIUS=200)
    assert result.finding.startswith("1 cluster is beyond chance: a place in the city")
    assert "Larch" not in json.dumps(result.statistics)


def test_a_column_of_beats_with_no_shapes_leaves_the_points_to_be_scanned(table):
    assert scan(**dated(table), AREA_FIELD="kind").frame().equals(scan(**dated(table)).frame())


def test_share_seed_and_simulations_take_effect(table):
    usual, small = scan(**dated(table)).frame(), scan(**dated(table), MAX_SHARE=0.02).frame()
    assert small.places.max() <= 0.02 * len(table) < usual.places.max()
    reseeded = scan(**dated(table), SEED=2).frame()
    assert reseeded.statistic.equals(usual.statistic)
    assert not reseeded.p.equals(usual.p)
    assert scan(**dated(table), SIMULATIONS=19)["P"] == 0.05


def test_controls_come_from_the_chosen_field():
    layer = points(100 * np.arange(6), np.zeros(6), ill=[9, 1, 1, 1, 1, 1], well=[1, 9, 9, 9, 9, 9])
    result = scan(INCIDENTS=layer, COUNT_FIELD="ill", CONTROL_FIELD="well", MODEL="bernoulli", TIME="none")
    assert (result.frame().observed[0], result.frame().expected[0]) == (9, pytest.approx(14 / 6))


def test_too_many_points_are_counted_in_cells(table, monkeypatch):
    monkeypatch.setattr(places, "_PATIENCE_SECONDS", 0.005)
    result = scan(**dated(table))
    assert "so they were counted in cells" in result.log
    assert result.frame().geometry[0].contains(shapely.Point(WEST + 2250, SOUTH + 2250))


def test_weekdays_explain_a_market_day():
    rng = np.random.default_rng(3)
    market = joined(
        town(rng, 900, 70), *(spree(rng, (900, 900), 9, 50, NOW - pd.Timedelta(weeks=back), 1) for back in range(10))
    )
    inputs = dated(market) | {"TIME": "prospective", "PERIOD": "day", "MAX_PERIODS": 2, "MAX_RADIUS": 200}
    assert scan(**inputs)["STATISTIC"] > 5 > scan(**inputs, WEEKDAYS=True)["STATISTIC"]
    assert "needs MODEL permutation and PERIOD day" in refusal("spacetimescan", **dated(market), WEEKDAYS=True)


def test_the_poisson_model_goes_by_population_and_leaves_out_areas_with_none():
    counts, people = np.full((9, 4), 10), [100] * 6 + [400, 100, None]
    counts[[0, 6]] = 40
    result = scan(**count_inputs(counts, 3, people=people), MODEL="poisson", POPULATION="people", TIME="none")
    first = result.frame().iloc[0]
    assert (first.observed, first.expected, result["CLUSTERS"]) == (160, pytest.approx(560 / 11), 1)
    assert result.frame("MEMBERS").area_id.tolist() == [1]
    assert "has no population (4)" in result.log


def test_cases_and_controls_by_an_expression(table):
    result = scan(**dated(table), MODEL="bernoulli", TIME="none", CASE_FILTER="kind = 'robbery'")
    members = result.frame("MEMBERS").query("cluster == 1")
    assert result["P"] <= 0.05
    assert result.frame().observed[0] == (members.kind == "robbery").sum()
    assert result.frame().expected[0] == pytest.approx(len(members) * (table.category == "robbery").mean())


def test_a_table_of_projected_coordinates_gives_what_its_points_give(table):
    plain = make_layer(x=table.x + WEST, y=table.y + SOUTH, date=table.date.astype(str))
    found, wanted = scan(INCIDENTS=plain, DATE_FIELD="date", CRS="EPSG:32616").frame(), scan(**dated(table)).frame()
    assert found.equals(wanted)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"TIME": "none"}, "TIME cannot be none"),
        ({"MODEL": "poisson"}, "The Poisson model needs"),
        ({"MODEL": "bernoulli"}, "The Bernoulli model needs"),
        ({"MODEL": "bernoulli", "CASE_FILTER": "true"}, "no controls"),
        ({"MODEL": "bernoulli", "CASE_FILTER": "kind = robbery"}, "(CASE_FILTER) names"),
        ({"CASE_FILTER": "true"}, "Set MODEL to bernoulli"),
        ({"PERIOD": "year"}, "Choose a shorter PERIOD"),
        ({"DATE_FIELD": ""}, "is needed, unless TIME is none"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cure(table, parameters, message):
    assert message in refusal("spacetimescan", **dated(table) | parameters)
