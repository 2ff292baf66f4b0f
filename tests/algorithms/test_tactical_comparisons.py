"""Comparing periods and evaluating operations, run as users run them."""

import numpy as np
import pytest
import shapely

from support.layers import SOUTH, WEST, count_inputs, make_layer, points, square_shapes, squares
from support.running import refusal, run
from support.tactical import days_from, planted_where, scatter
from support.usual import dated, in_districts
from support.usual.tactical import districts_where


def test_the_planted_changes_are_found(city):
    flare = run("compareperiods", "OUTPUT", **in_districts(city), COMPARE="last_28_days_vs_average").frame()
    assert planted_where(flare, "q <= 0.05") == ["flare"]
    dates = {"BEFORE_START": "2020-01-01", "BEFORE_END": "2021-12-31", "AFTER_START": "2024-01-01"}
    years = run("compareperiods", "OUTPUT", **in_districts(city), **dates).frame()
    assert planted_where(years, "change == 'rise'") == ["rising"]
    assert planted_where(years, "change == 'fall'") == ["operation"]


def test_counts_rates_and_categories_add_up():
    days = days_from("2024-01-01", np.concatenate([np.repeat(np.arange(56), 4), np.repeat(np.arange(28, 56), 4)]))
    kinds = ["theft", "Theft", "theft", None] * 56 + ["arson"] * 112
    incidents = points(np.tile([50, 150], 168), np.full(336, 50), date=days, kind=kinds)
    result = run(
        "compareperiods", "OUTPUT", "TABLE", "DETAIL", "STATISTICS", INCIDENTS=incidents, DATE_FIELD="date",
        CATEGORY_FIELD="kind", AREAS=squares(3, people=[1000, None, 50]), AREA_ID="key", POPULATION="people",
    )  # fmt: skip
    assert result.frame("TABLE")[["category", "before", "after", "change"]].values.tolist() == [
        ["All incidents", 112, 224, "rise"], ["arson", 0, 112, "rise"],
        ["theft", 84, 84, "level"], ["(blank)", 28, 28, "level"],
    ]  # fmt: skip
    areas = result.frame()
    assert areas.ratio.tolist() == pytest.approx([2, 2, np.nan], nan_ok=True)
    assert areas.per_1000_after.tolist() == pytest.approx([4 * 365.25, np.nan, 0], nan_ok=True)
    assert result.frame("DETAIL").after.sum() == 224
    assert result.finding.startswith("Crime is up: 224 incidents in 29 Jan 2024 to 25 Feb 2024, against 112")


def test_missing_days_are_never_a_fall():
    offsets = np.repeat(np.arange(200), 20)
    inputs = scatter(days_from("2024-01-01", offsets[(offsets < 180) | (offsets > 189)]))
    assert run("compareperiods", **inputs)["RATIO"] == 1
    beyond = run("compareperiods", **inputs, AFTER_START="2024-06-01", AFTER_END="2024-08-31")
    assert (beyond["RATIO"], beyond["AFTER"]) == (pytest.approx(1), 20 * 38)
    assert "cover 0 of those" in refusal("compareperiods", **inputs, COMPARE="year_to_date")
    assert "must end before" in refusal(
        "compareperiods", **inputs, BEFORE_START="2024-01-01", BEFORE_END="2024-03-01", AFTER_START="2024-02-01"
    )


def test_a_half_recorded_period_is_questioned():
    inputs = scatter(days_from("2024-01-02", np.arange(14)), size=[200] * 7 + [680] * 7)
    assert run("compareperiods", "STATISTICS", **inputs, COUNT_FIELD="size").finding.startswith("Check that both")


def test_a_rare_offence_is_counted_back_from_the_layers_last_day():
    offsets = np.repeat(np.arange(100), 10)
    inputs = scatter(days_from("2024-01-01", offsets), rare=(offsets == 60).astype(int))
    result = run("compareperiods", **inputs, FILTER="rare = 1")
    assert (result["BEFORE"], result["AFTER"]) == (10, 0)


def test_two_weeks_and_month_only_dates_are_compared():
    assert run("compareperiods", **scatter(days_from("2024-01-01", np.repeat(np.arange(15), 9))))["AFTER"] == 63
    result = run("compareperiods", "STATISTICS", **count_inputs([[310, 280], [31, 28]], 2))
    assert result["RATIO"] == pytest.approx(1)
    assert "308 incidents in Feb 2015, against 341 in Jan 2015" in result.finding


def test_counts_dated_on_a_months_last_day_stand_for_the_month():
    inputs = {"DATE_FIELD": "date", "COUNT_FIELD": "size"}
    table = make_layer(date=["2023-09-30", "2023-10-31", "2023-11-30", "2023-12-31"], size=[30, 31, 30, 31])
    assert run("compareperiods", "TABLE", INCIDENTS=table, **inputs).frame("TABLE").rate_after[0] == pytest.approx(7)


def test_a_growing_population_is_allowed_for():
    census = make_layer(key=[1, 1], year=[2008, 2017], people=[1000, 2000])
    table = make_layer(area=[1, 1], year=[2008, 2017], count=[366, 730])
    result = run(
        "compareperiods", INCIDENTS=table, DATE_FIELD="year", COUNT_FIELD="count", AREA_FIELD="area", AREAS=squares(1),
        AREA_ID="key", CENSUS=census, CENSUS_AREA_FIELD="key", CENSUS_DATE_FIELD="year", CENSUS_POPULATION="people",
    )  # fmt: skip
    assert result["RATIO"] == pytest.approx(1)


def operation_inputs(counts):
    """Counts in 2022 and 2023 at a point in the treated square, the control square, and beside each."""
    x = np.repeat([50, 1050, 150, 1150], 2)
    table = points(x, np.full(8, 50), year=[2022, 2023] * 4, count=np.ravel(counts))
    treated, control = (make_layer([square_shapes(11)[at]], key=[1]) for at in (0, 10))
    return {
        "INCIDENTS": table, "DATE_FIELD": "year", "COUNT_FIELD": "count", "TREATED": treated, "CONTROL": control,
        "OPERATION_START": "2023-01-01",
    }  # fmt: skip


def test_the_worked_operation_and_displacement():
    result = run("evaluateoperation", **operation_inputs([[20, 10], [20, 20], [0, 0], [0, 0]]))
    assert (result["EFFECT"], round(result["Z"], 3)) == (-10, -1.195)
    inputs = operation_inputs([[200, 100], [200, 200], [100, 200], [100, 100]])
    moved = run("evaluateoperation", "OUTPUT", "STATISTICS", **inputs)
    assert (moved["EFFECT"], moved["DISPLACEMENT"]) == (0, 100)
    assert "Crime rose next door" in moved.finding
    assert moved.frame().after.tolist() == [100, 200, 200, 100]
    assert run("evaluateoperation", **inputs, BUFFER=0)["EFFECT"] == -100
    assert "overlap" in refusal("evaluateoperation", **inputs | {"CONTROL": inputs["TREATED"]})
    assert "no whole year before" in refusal("evaluateoperation", **inputs | {"OPERATION_START": "2020-01-01"})


def test_a_control_of_another_size_cannot_make_an_effect():
    result = run("evaluateoperation", "STATISTICS", **operation_inputs([[100, 130], [1000, 1300], [0, 0], [0, 0]]))
    assert result.finding.startswith("Inconclusive")
    assert result["VERDICT"] is None


def test_the_planted_operation_is_found_and_an_earlier_trend_is_not_credited(city):
    def evaluate(planted):
        treated = districts_where(city, f"planted = '{planted}'")
        return run(
            "evaluateoperation", "STATISTICS", **dated(city), TREATED=treated, OPERATION_START="2024-01-01", BUFFER=0
        )

    found = evaluate("operation")
    assert found.finding.startswith("Crime fell against the control")
    assert found["VERDICT"] == -1
    assert found["LOWER"] < -71 < found["UPPER"]  # the 71 that were left are half of what was due
    assert "already drifting" in evaluate("rising").statistics["findings"]["sentences"][0]


def test_incidents_not_yet_geocoded_are_no_fall():
    offsets = np.repeat(np.arange(200), 30)
    shapes = shapely.points(WEST + 50 + 100 * (np.arange(len(offsets)) // 3 % 2), SOUTH + 50)
    shapes[(offsets > 185) & (np.arange(len(offsets)) % 3 > 0)] = None
    inputs = {"INCIDENTS": make_layer(shapes, date=days_from("2024-01-01", offsets)), "DATE_FIELD": "date"}
    result = run("compareperiods", "DETAIL", "STATISTICS", **inputs)
    assert [result[name] for name in ("BEFORE", "AFTER", "RATIO", "FALLS")] == [840, 840, 1, 0]
    assert result.frame("DETAIL").ratio.tolist() == pytest.approx([1, 1])
    result = run("compareperiods", "STATISTICS", **inputs, AREAS=squares(1))
    assert [result[name] for name in ("BEFORE", "AFTER", "RATIO", "FALLS")] == [420, 280, pytest.approx(1), 0]
    assert "after allowing for incidents with no location" in result.finding


def test_sparse_data_cover_the_dates_given_unless_end_says_otherwise():
    inputs = scatter(days_from("2024-01-01", [2, 8, 19, 40]))
    dates = {"BEFORE_START": "2024-01-01", "BEFORE_END": "2024-01-30", "AFTER_START": "2024-01-31"}
    table = run("compareperiods", "TABLE", **inputs, **dates, AFTER_END="2024-02-29").frame("TABLE")
    assert table.ratio[0] == pytest.approx(1 / 3)
    assert table.upper[0] < 50
    assert run("compareperiods", **inputs, **dates, AFTER_END="2024-02-29", END="2024-02-14")["RATIO"] == pytest.approx(
        2 / 3
    )


def test_the_worked_operation_from_single_incidents():
    days = [
        days_from(f"{year}-01-06", np.linspace(0, 345, size)) for year, size in zip([2022, 2023] * 2, [20, 10, 20, 20])
    ]
    inputs = operation_inputs(np.ones(8, int)) | {"DATE_FIELD": "date", "COUNT_FIELD": None}
    inputs["INCIDENTS"] = points([50] * 30 + [1050] * 40, [50] * 70, date=np.concatenate(days))
    result = run("evaluateoperation", **inputs, BEFORE_START="2022-01-01", OPERATION_END="2023-12-31")
    assert (result["EFFECT"], round(result["Z"], 3), result["VERDICT"]) == (-10, -1.195, 0)


def test_an_operation_is_not_judged_on_a_stray_incident_elsewhere():
    result = run("evaluateoperation", **operation_inputs([[40, 20], [1, 0], [0, 0], [0, 0]]) | {"CONTROL": None})
    assert abs(result["Z"]) < 1
