"""`aoristic`, run as users run it."""

import datetime

import numpy as np
import pandas as pd
import pytest
import shapely

from support.layers import make_layer
from support.running import refusal, run
from support.shapes import SOUTH, WEST
from support.usual import in_districts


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
    assert "TIME_FIELD" in refusal("aoristic", INCIDENTS=table, DATE_FIELD="day", TIME_FIELD="day")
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


def test_an_end_with_a_zone_is_moved_with_its_start():
    table = make_layer(start=["2024-01-09 03:00:00+00:00"], end=["2024-01-09 05:00:00+00:00"])
    inputs = {"INCIDENTS": table, "DATE_FIELD": "start", "END_FIELD": "end", "TIME_ZONE": "America/Toronto"}
    assert weights(**inputs) == {(1, 22): 0.5, (1, 23): 0.5}


def test_the_map_of_a_large_layer_counts_every_incident_in_its_own_cell(monkeypatch):
    rng = np.random.default_rng(5)
    shapes = shapely.points([WEST, SOUTH] + 100 * rng.integers(0, 12, (2000, 2)))
    shapes[::50] = None
    times = np.datetime64("2024-01-01T00:00:00") + rng.integers(0, 10**7, 2000).astype("timedelta64[s]")
    inputs = {"INCIDENTS": make_layer(shapes, date=times), "DATE_FIELD": "date", "CELL_SIZE": 300}
    whole = run("aoristic", "OUTPUT", **inputs).frame()
    monkeypatch.setattr("crimedynamics.algorithms.core.space.grid._BLOCK", 100)
    result = run("aoristic", "OUTPUT", **inputs)
    assert result.frame().equals(whole)
    assert (whole.total.sum(), "The map leaves out 40 rows" in result.log) == (1960, True)


@pytest.mark.parametrize("located", [False, True])
def test_area_by_shift_from_a_beat_column_alone(located):
    rng = np.random.default_rng(9)
    beat = np.repeat(["101", "102", None], [200, 200, 10])
    hour = np.concatenate([rng.integers(0, 24, 200), rng.choice([0, 1, 2, 9, 23], 200), np.full(10, 16)])
    times = np.datetime64("2024-01-01T00:20:00") + (24 * rng.integers(0, 90, 410) + hour).astype("timedelta64[h]")
    shapes = shapely.points(WEST + np.arange(410), SOUTH) if located else None
    inputs = {"INCIDENTS": make_layer(shapes, date=times, beat=beat), "DATE_FIELD": "date", "AREA_FIELD": "beat"}
    result = run("aoristic", "SHIFT_TABLE", "OUTPUT", "STATISTICS", **inputs)
    table = result.frame("SHIFT_TABLE")
    assert (
        table.weight.tolist()
        == np.bincount(3 * (beat == "102")[:400] + (hour[:400] - 7) % 24 // 8, minlength=6).tolist()
    )
    assert table.query("busiest == 1")[["area_id", "shift"]].astype(str).values.tolist() == [["102", "23:00 to 07:00"]]
    shown = next(one for one in result.statistics["findings"]["tables"] if one["title"] == "Area by shift")["columns"]
    assert (shown["Area"], shown["Incidents"]) == (["All incidents", "Beat 101", "Beat 102"], [410, 200, 200])
    assert "leave out 10 rows with no area" in result.log
    halves = run("aoristic", "SHIFT_TABLE", **inputs, SHIFTS="6 pm; 06:00").frame("SHIFT_TABLE")
    assert halves["shift"][:2].tolist() == ["18:00 to 06:00", "06:00 to 18:00"]
    assert halves.weight[1] == ((hour[:200] >= 6) & (hour[:200] < 18)).sum()


@pytest.mark.parametrize("shifts", ["7", "7:30, 19:30", "0730, 1930", "7, 25", "day, night"])
def test_shifts_that_are_no_whole_hours_are_refused(shifts):
    table = make_layer(date=["2024-01-01 10:00"])
    assert "such as 7, 15, 23" in refusal("aoristic", INCIDENTS=table, DATE_FIELD="date", SHIFTS=shifts)
