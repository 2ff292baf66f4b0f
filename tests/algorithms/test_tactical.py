"""The analyst's week, run as users run it."""

import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import shapely
from qgis.core import QgsProcessingException

from support.layers import SOUTH, WEST, count_inputs, make_layer, points, squares
from support.running import frame, refusal, run
from support.session import ROOT
from support.tactical import days_from, planted_where, scatter
from support.usual import dated, in_districts

BURGLARY = "type = 'Burglary'"


def chicago(data):
    return {"INCIDENTS": f"/vsigzip/{data}/chicago/burglary_2002_2019.csv.gz", "DATE_FIELD": "Date"}


def test_the_planted_hot_spots_trends_and_flare_are_found(city):
    result, districts = run("emerginghotspots", "OUTPUT", "TABLE", **dated(city)), frame(city["AREAS"])
    cells = result.frame()
    cells["planted"] = districts.planted.values[
        shapely.STRtree(districts.geometry).nearest(shapely.centroid(cells.geometry.values))
    ]
    lasting = shapely.union_all(cells.query("state == 'hot' and hot_periods >= 48").geometry)
    assert shapely.intersects(districts.query("planted == 'hot'").geometry.values, lasting).all()
    assert planted_where(cells, "pattern == 'persistent hot spot'").count("hot") > 10
    assert set(planted_where(cells, "surge_q <= 0.05")) == {"flare"}
    assert (cells.query("planted == 'rising'").eval("trend_q <= 0.05 and trend_z > 0")).mean() > 0.6
    assert (cells.query("planted == 'operation'").eval("trend_q <= 0.05 and trend_z < 0")).mean() > 0.6
    assert result.frame("TABLE").groupby("area_id").z.last().tolist() == cells.z.tolist()
    assert cells.history.str.count("H").tolist() == cells.hot_periods.tolist()


@pytest.mark.parametrize(
    "counts", [np.zeros((4, 6), int), np.ones((1, 6), int), np.arange(9).reshape(9, 1), np.ones((4, 3), int)]
)
@pytest.mark.parametrize("name", ["emerginghotspots", "compareperiods", "concentration", "hotspotaccuracy"])
def test_degenerate_counts_give_a_result_or_a_message(name, counts):
    try:
        answer = run(name, "OUTPUT", "TABLE", "STATISTICS", **count_inputs(counts, int(len(counts) ** 0.5))).finding
    except QgsProcessingException as error:
        answer = str(error)
    assert answer.endswith(".")
    assert "Traceback" not in answer, answer


def test_the_planted_near_repeats_are_found_and_only_in_burglary(city):
    result = run("nearrepeat", "OUTPUT", "TABLE", "ZONES", **dated(city), FILTER=BURGLARY, SIMULATIONS=199)
    assert (result["RISK_METRES"], result["RISK_DAYS"]) == (200, 7)
    spread = result.frame("TABLE").query("distance_from == 300 and days_from == 21").iloc[0]
    assert spread.lower > 1.2
    incidents, zones = result.frame(), result.frame("ZONES")
    assert (incidents.chain.isna() == (incidents.role == "isolated")).all()
    assert (incidents.sort_values("date").groupby("chain").role.first() == "originator").all()
    assert zones.incidents.sum() == (incidents.date >= "2024-12-25").sum()
    theft = run("nearrepeat", "ZONES", "STATISTICS", **dated(city), FILTER="type = 'Theft'", SIMULATIONS=199)
    assert theft.finding.startswith("No clear near-repeat pattern")
    assert theft.frame("ZONES").empty


def test_near_repeats_need_days_and_count_rows_as_their_incidents():
    assert "only to the month" in refusal("nearrepeat", **scatter(["2024-01", "2024-02"] * 5))
    inputs = scatter(days_from("2024-01-02", [0, 20, 40, 60]), size=[3, 1, 0, 1])
    result = run("nearrepeat", "OUTPUT", "TABLE", **inputs, COUNT_FIELD="size", METRIC="manhattan")
    assert result.frame("TABLE").observed[0] == 3
    assert result.frame().role.fillna("").tolist() == ["originator", "isolated", "", "isolated"]


@pytest.mark.parametrize(
    "name", ["compareperiods", "emerginghotspots", "nearrepeat", "aoristic", "concentration", "hotspotaccuracy"]
)
def test_row_order_does_not_matter(name):
    rng = np.random.default_rng(2)
    x, y = 20 * rng.integers(0, 40, (2, 600))
    times = np.datetime64("2024-01-01T00:00:00") + rng.integers(0, 366 * 24, 600).astype("timedelta64[h]")
    first, second = (
        run(name, "STATISTICS", INCIDENTS=points(x[rows], y[rows], date=times[rows]), DATE_FIELD="date").statistics
        for rows in (np.arange(600), rng.permutation(600))
    )
    assert first == second


def test_the_planted_hours_are_found(city):
    result = run(
        "aoristic",
        "OUTPUT",
        "CATEGORY_TABLE",
        "AREA_TABLE",
        **in_districts(city),
        END_FIELD="date_end",
        CATEGORY_FIELD="type",
    )
    hours = result.frame("CATEGORY_TABLE").groupby(["category", "hour"]).weight.sum().unstack().idxmax(axis=1)
    planted = pd.Series({"Assault": 23, "Burglary": 13, "Robbery": 20, "Theft": 15, "Vehicle crime": 2})
    assert (planted - hours).between(0, 1).all()
    totals = result.frame("AREA_TABLE").groupby("area_id").weight.sum()
    assert totals.tolist() == pytest.approx(result.frame().total.tolist())


def weights(**parameters):
    table = run("aoristic", "TABLE", **parameters).frame("TABLE").query("weight > 0")
    return {(day, hour): round(weight, 4) for day, hour, weight in table[["weekday", "hour", "weight"]].values.tolist()}


def test_dates_and_times_in_separate_columns():
    # 7 January 2024 was a Sunday.
    table = make_layer(
        day=["2024-01-07", "2024-01-09", "2024-01-10"], time=[2330, 915, 1400],
        last_day=["2024-01-08", None, "2024-01-09"], last_time=["00:30", None, "15:00"],
    )  # fmt: skip
    inputs = {"INCIDENTS": table, "DATE_FIELD": "day", "TIME_FIELD": "time", "END_TIME_FIELD": "last_time"}
    expected = {(7, 23): 0.5, (1, 0): 0.5, (2, 9): 1, (3, 14): 1}
    assert weights(**inputs, END_FIELD="last_day") == expected
    assert weights(**inputs) == expected
    assert "TIME_FIELD" in refusal("aoristic", INCIDENTS=table, DATE_FIELD="day")
    assert "END_TIME_FIELD" in refusal("aoristic", **inputs | {"END_TIME_FIELD": None}, END_FIELD="last_time")


def test_a_date_with_no_time_is_its_whole_day():
    table = make_layer(start=["2024-01-08", "2024-01-09 00:00", "2024-01-10 22:00"], end=[None, None, "2024-01-10"])
    expected = {(1, hour): 0.0417 for hour in range(24)} | {(2, 0): 1, (3, 22): 0.5, (3, 23): 0.5}
    assert weights(INCIDENTS=table, DATE_FIELD="start", END_FIELD="end") == expected


def test_heaps_are_pointed_out_and_unlocated_rows_still_count():
    minutes = np.append(np.random.default_rng(3).integers(0, 28 * 96, 300) * 15, 720 + 1440 * np.arange(28).repeat(2))
    times = np.datetime64("2024-01-01T00:00:00") + minutes.astype("timedelta64[m]")
    shapes = [None] * 6 + list(shapely.points(WEST + np.arange(350), SOUTH))
    result = run(
        "aoristic", "OUTPUT", "TABLE", "STATISTICS", INCIDENTS=make_layer(shapes, date=times), DATE_FIELD="date"
    )
    assert "Times heap at noon" in result.statistics["findings"]["sentences"][0]
    assert "midnight" not in result.finding
    assert (result.frame("TABLE").weight.sum(), result.frame().total.sum()) == (356, 350)


def test_concentration_on_street_segments_and_addresses():
    streets = make_layer(
        [shapely.LineString([(WEST, SOUTH + y), (WEST + 100, SOUTH + y)]) for y in (0, 50, 100, 150)], name=list("ABCD")
    )
    incidents = points([10] * 6 + [20, 30, 40, 50, 900], [52] * 6 + [45, 3, 3, 99, 900], street=["High St"] * 11)
    result = run("concentration", "OUTPUT", "TABLE", INCIDENTS=incidents, PLACES=streets)
    assert result.frame()[["name", "rank", "count", "cumulative_share"]].values.tolist() == [
        ["A", 2, 2, 0.9], ["B", 1, 7, 0.7], ["C", 3, 1, 1.0], ["D", 4, 0, 1.0],
    ]  # fmt: skip
    assert result["GINI"] == pytest.approx(0.55)
    assert result.frame("TABLE").places.tolist() == [1, 1, 2]
    assert "over 100 m from every place: 1" in result.log
    addresses = run("concentration", "OUTPUT", "STATISTICS", INCIDENTS=incidents, ADDRESS_FIELD="street")
    assert sorted(addresses.frame()["count"]) == [1, 1, 1, 1, 1, 6]
    assert "High St" in str(addresses.statistics)


def test_the_planted_hot_districts_rank_first(city):
    result = run("concentration", "OUTPUT", **in_districts(city))
    assert planted_where(result.frame(), "rank <= 3") == ["hot"] * 3
    assert result["GINI"] > 5 * result["GINI_CHANCE"]


def test_the_next_periods_map_is_the_best_methods(city):
    result = run("hotspotaccuracy", "OUTPUT", "TABLE", **dated(city), COVERAGE=0.05)
    table, cells = result.frame("TABLE"), result.frame()
    assert sorted(table.method) == ["blend", "kernel density", "markov", "past counts"]
    assert result["PAI"] == table.pai.max() > table.lower.min() > 3
    assert set(cells.method) == {table.method[0]}
    assert set(cells.period) == {datetime.date(2025, 1, 1)}
    assert sorted(cells.query("flagged == 1")["rank"]) == list(range(1, len(cells) // 20 + 1))


def test_accuracy_on_a_table_of_counts():
    counts = np.array([[9, 9, 6], [1, 1, 7], [1, 1, 3], [1, 1, 2], [1, 1, 1], [1, 1, 0]])
    table = (
        run("hotspotaccuracy", "TABLE", **count_inputs(counts, 3), COVERAGE=1 / 6).frame("TABLE").set_index("method")
    )
    assert table.loc["past counts", ["pai", "pei"]].tolist() == pytest.approx([1.895, 0.857], abs=5e-4)
    assert "kernel density" not in table.index
    assert "TEST_PERIODS" in refusal("hotspotaccuracy", **count_inputs(counts, 3), TEST_PERIODS=3)


def test_defaults_need_no_optional_package(small_city):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["statsmodels", "sklearn", "libpysal"]))
from support.session import start_qgis
start_qgis()
from support.running import run
from support.usual.tactical import inputs
for name, values in inputs({dict(small_city)!r}).items():
    run(name, "OUTPUT", "STATISTICS", **values)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_washington_table_is_matched(data):
    folder = data / "aoristic"
    result = run(
        "aoristic",
        "TABLE",
        "OUTPUT",
        INCIDENTS=folder / "dc_burglaries_2016h1.csv",
        DATE_FIELD="StartDateTime",
        END_FIELD="EndDateTime",
    )
    ours = result.frame("TABLE").pivot(index="hour", columns="weekday", values="weight")
    assert np.abs(ours.values - pd.read_csv(folder / "dc_aoristic_summary_published.csv").values[:, 1:]).max() < 0.05
    assert result.frame().total.tolist() == [1025]


def test_the_blend_beats_counts_and_density_in_chicago(data):
    table = run(
        "hotspotaccuracy", "TABLE", **chicago(data), AREAS=data / "chicago/grid_400m.gpkg", TEST_PERIODS=36
    ).frame("TABLE")
    pai = table.set_index("method").pai
    assert pai["blend"] > max(pai["past counts"], pai["kernel density"])


def test_nottinghams_twelve_months(data):
    inputs = {"INCIDENTS": f"/vsigzip/{data}/nottingham/burglary_2022.csv.gz", "DATE_FIELD": "month"}
    assert "163 incidents in Dec 2022, against 140 in Nov 2022" in run("compareperiods", "STATISTICS", **inputs).finding
    assert run("emerginghotspots", **inputs)["HOT_SPOTS"] > 0


@pytest.mark.parametrize("options", [{"SIMULATIONS": 99}, {"DISTANCE_BANDS": 10, "DAY_BANDS": 8}])
def test_one_raised_band_is_found_however_few_the_shuffles(options):
    rng = np.random.default_rng(0)
    (x, y), days, again = rng.uniform(0, 3000, (2, 600)), rng.integers(0, 365, 600), np.arange(660) % 600
    incidents = points(x[again], y[again], date=days_from("2024-01-01", days[again] + 2 * (np.arange(660) >= 600)))
    result = run("nearrepeat", INCIDENTS=incidents, DATE_FIELD="date", **options)
    assert (result["RISK_METRES"], result["RISK_DAYS"]) == (0, 7)
    assert "The dates were shuffled" in result.log


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2024-01-01 10:00", "2024-01-01 12:00", {(1, 10): 0.5, (1, 11): 0.5}),
        ("2024-01-08 00:00", "2024-01-08 02:00", {(1, 0): 0.5, (1, 1): 0.5}),
        ("2024-01-08 22:00", "2024-01-09 00:00", {(1, 22): 0.5, (1, 23): 0.5}),
        (datetime.datetime(2024, 1, 8, 22), datetime.datetime(2024, 1, 9), {(1, 22): 0.5, (1, 23): 0.5}),
        (datetime.datetime(2024, 1, 8, 22), datetime.date(2024, 1, 8), {(1, 22): 0.5, (1, 23): 0.5}),
        ("2024-01-08 22:30", None, {(1, 22): 1}),
    ],
)
def test_the_hours_of_a_single_window(start, end, expected):
    assert weights(INCIDENTS=make_layer(start=[start], end=[end]), DATE_FIELD="start", END_FIELD="end") == expected


def test_dates_shifted_by_a_time_zone_are_not_hours():
    table = make_layer(start=[f"2024-01-{day:02d} 05:00" for day in range(2, 30)])
    assert "only to the day" in refusal("aoristic", INCIDENTS=table, DATE_FIELD="start")


def test_places_outside_the_areas_are_not_quiet_places():
    x = np.arange(50, 1000, 100)
    inputs = {"INCIDENTS": points(x.repeat(5), [50] * 50), "PLACES": points(x, [50] * 10)}
    result = run("concentration", "OUTPUT", **inputs, AREAS=squares(3))
    assert (result["GINI"], len(result.frame())) == (0, 3)


def test_written_addresses_need_no_locations():
    table = make_layer(address=["1 High St", "1 high st", "1 High St", "2 Low Rd", None])
    result = run("concentration", "OUTPUT", "REPORT", INCIDENTS=table, ADDRESS_FIELD="address")
    assert result.frame()[["address", "rank", "count"]].values.tolist() == [["1 High St", 1, 3], ["2 Low Rd", 2, 1]]


@pytest.mark.parametrize("grid", ["square", "hexagon"])
def test_a_fine_grid_gives_away_neither_later_incidents_nor_chance(grid):
    rng = np.random.default_rng(4)
    x, y = rng.uniform(0, 10_000, (2, 300))
    inputs = {"INCIDENTS": points(x, y, date=days_from("2023-01-01", rng.integers(0, 730, 300))), "DATE_FIELD": "date"}
    inputs |= {"CELL_SIZE": 100, "GRID": grid}
    result = run("hotspotaccuracy", **inputs, COVERAGE=0.1)
    assert result["HIT_RATE"] < 0.05  # chance gives 0.004, and flagging the cells that are yet to be hit 0.1
    assert "PAI is understated" in result.log
    result = run("concentration", "OUTPUT", "STATISTICS", **inputs)
    assert result["GINI"] == pytest.approx(result["GINI_CHANCE"], abs=0.01)
