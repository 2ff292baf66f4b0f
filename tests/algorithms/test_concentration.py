"""`concentration`, run as users run it."""

import re

import numpy as np
import pytest
import shapely

from support.layers import count_inputs, make_layer, points, squares
from support.running import refusal, run
from support.scatter import days_from, planted_where
from support.shapes import SOUTH, WEST
from support.usual import in_districts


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
def test_a_fine_grid_does_not_pass_chance_for_concentration(grid):
    rng = np.random.default_rng(4)
    x, y = rng.uniform(0, 10_000, (2, 300))
    inputs = {"INCIDENTS": points(x, y, date=days_from("2023-01-01", rng.integers(0, 730, 300))), "DATE_FIELD": "date"}
    inputs |= {"CELL_SIZE": 100, "GRID": grid}
    result = run("concentration", "OUTPUT", "STATISTICS", **inputs)
    assert result["GINI"] == pytest.approx(result["GINI_CHANCE"], abs=0.01)


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        (np.ones((1, 6), int), "Half of 6 incidents are at 1 of the 1 area"),
        (np.arange(9).reshape(9, 1), "Half of 36 incidents are at 3 of the 9 areas"),
        (np.ones((4, 3), int), "no more concentrated than chance"),
    ],
)
def test_degenerate_counts(counts, words):
    inputs = count_inputs(counts, int(len(counts) ** 0.5))
    assert words in run("concentration", "OUTPUT", "TABLE", "STATISTICS", **inputs).finding


def test_counts_of_zero_are_refused():
    assert "Every count is zero" in refusal("concentration", **count_inputs(np.zeros((4, 6), int), 2))


HOUSES = ["1234 Oak St", "567 Elm St Apt 3B", "891 Ash St"]


def three_houses(kind):
    """Six incidents at the first, five rows of two incidents at the second, and one at the third."""
    sizes, x = [6, 5, 1], np.array([1013, 2017, 3019])
    columns = {"date": days_from("2023-01-01", np.array([0, 1, 2, 3, 4, 5, 1, 1, 1, 1, 2, 3]))}
    address, plots = np.repeat(HOUSES, sizes), shapely.buffer(shapely.points(WEST + x, SOUTH + 7), 9)
    bare = points(x.repeat(sizes), [7] * 12, **columns)
    return {"DATE_FIELD": "date"} | {
        "points": {"INCIDENTS": points(x.repeat(sizes), [7] * 12, address=address, **columns)},
        "table": {"INCIDENTS": make_layer(address=address, **columns)},
        "places": {"INCIDENTS": bare, "PLACES": points(x, [7] * 3, label=HOUSES), "PLACE_NAME": "label"},
        "plots": {"INCIDENTS": bare, "PLACES": make_layer(plots, name=HOUSES)},
        "cells": {"INCIDENTS": bare, "CELL_SIZE": 10},
    }[kind]


@pytest.mark.parametrize("kind", ["points", "table", "places", "plots"])
def test_a_house_is_named_only_when_asked_and_from_five_separate_incidents(kind):
    result = run("concentration", "STATISTICS", **three_houses(kind))
    assert result.statistics["findings"]["tables"][1]["columns"]["Incidents"] == [6, 5]
    assert not re.search("1234 Oak|567 Elm|3B|Ash St", str(result.statistics))
    assert kind in ("places", "plots") or "the 1200 block of Oak St" in result.finding
    asked = str(run("concentration", "STATISTICS", **three_houses(kind), EXACT_ADDRESSES=True).statistics)
    assert "1234 Oak St" in asked
    assert not re.search("567 Elm|3B|Ash St", asked)


@pytest.mark.parametrize("kind", ["points", "places", "plots", "cells"])
def test_no_map_marks_a_house(kind, monkeypatch):
    from crimedynamics.algorithms.hotspots.concentration import report

    made, findings = [], report.findings
    monkeypatch.setattr(report, "findings", lambda *given: made.append(findings(*given)) or made[-1])
    run("concentration", "STATISTICS", **three_houses(kind))
    maps = [made[0].charts[0], *(one for chart in made[0].charts[1:-1] for one in chart.charts)]
    drawn = np.concatenate([part.shapes for chart in maps for part in (*chart.layers, *chart.pins)])
    assert (shapely.get_coordinates(shapely.centroid(drawn)).round() % 100 == 50).all()


def test_the_snap_distance_the_simulations_and_the_seed():
    inputs = {"INCIDENTS": points([0, 0, 0, 560, 990], [0] * 5), "PLACES": points([0, 500, 1000, 2000], [0] * 4)}
    assert run("concentration", "OUTPUT", **inputs).frame()["count"].tolist() == [3, 1, 1, 0]
    assert run("concentration", "OUTPUT", **inputs, SNAP_DISTANCE=50).frame()["count"].tolist() == [3, 0, 1, 0]
    first, second = (run("concentration", "STATISTICS", **inputs, SIMULATIONS=49, SEED=seed) for seed in (1, 2))
    assert "49 times" in first.statistics["findings"]["notes"][0]
    assert first["GINI_CHANCE"] != second["GINI_CHANCE"]
