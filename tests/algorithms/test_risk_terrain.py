"""`riskterrain`, as users run it."""

import numpy as np
import pytest
import shapely

from support.layers import make_layer, points
from support.patrol import dated, with_factor
from support.running import refusal, run
from support.scatter import days_from, scatter
from support.shapes import SOUTH, WEST


def test_layers_and_kinds_give_the_same_planted_factor():
    rng = np.random.default_rng(1)
    bars, stops = (WEST, SOUTH) + rng.uniform(0, 8000, (2, 70, 2))
    table = with_factor(dated(rng.uniform(0, 8000, (5000, 2)), rng), bars, 200, 4, rng)
    inputs = {"INCIDENTS": points(table.x - WEST, table.y - SOUTH, date=table.date.to_numpy("datetime64[D]"))}
    inputs |= {"DATE_FIELD": "date"}
    layers = [make_layer(shapely.points(xy), title=title) for title, xy in (("bar", bars), ("stop", stops))]
    places = make_layer(shapely.points([*bars, *stops, bars[0]]), kind=["bar"] * 70 + ["stop"] * 70 + ["zoo"])
    result = run("riskterrain", "OUTPUT", "TABLE", "STATISTICS", **inputs, PLACES=places, KIND_FIELD="kind")
    factors, cells = result.frame("TABLE"), result.frame()
    assert (
        factors.relative_risk.tolist()
        == run("riskterrain", "TABLE", **inputs, FACTORS=layers).frame("TABLE").relative_risk.tolist()
    )
    assert factors[["factor", "kept"]].values.tolist() == [["bar", 1], ["stop", 0]]
    assert (factors.form[0], factors.distance[0]) == ("proximity", 200)
    assert factors.lower[0] < 4 < factors.upper[0]
    assert cells.relative_risk.max() / cells.relative_risk.min() == pytest.approx(factors.relative_risk[0])
    assert cells["count"].sum() == len(table)
    assert set(cells.query("status != 'other'").factors) == {"bar"}
    assert result["PAI"] > result["PAI_PAST_COUNTS"] > 1
    assert result.finding.startswith('Ground within 200 m of "bar" has')
    assert "The terrain does better" in result.finding
    assert "nearly everywhere: zoo." in result.log


def test_one_date_gives_a_terrain_with_no_test():
    places = points(*np.random.default_rng(2).uniform(0, 1000, (2, 20)))
    result = run(
        "riskterrain", "OUTPUT", "TABLE", "REPORT", "STATISTICS", **scatter(["2024-03-05"] * 300), PLACES=places
    )
    assert result["PAI"] is None
    assert "No kind of place goes with the crime" in result.finding
    assert "could not be tested" in result.finding


def test_refusals_give_advice_that_works():
    inputs = scatter(days_from("2024-01-01", np.arange(300)))
    assert "(FACTORS) or" in refusal("riskterrain", **inputs)
    inputs["PLACES"] = points([1], [1])
    size = refusal("riskterrain", **inputs, CELL_SIZE=1).rpartition(" to ")[2].split()[0]
    assert f"cells of {size} m" in run("riskterrain", **inputs, CELL_SIZE=float(size)).log


def test_the_distance_the_coverage_and_the_streets_are_the_users():
    rng = np.random.default_rng(3)
    bars = (WEST, SOUTH) + rng.uniform(0, 6000, (40, 2))
    table = with_factor(dated(rng.uniform(0, 6000, (8000, 2)), rng), bars, 200, 4, rng)
    inputs = {"INCIDENTS": points(table.x - WEST, table.y - SOUTH, date=table.date.to_numpy("datetime64[D]"))}
    inputs |= {"DATE_FIELD": "date", "PLACES": make_layer(shapely.points(bars))}

    usual = run("riskterrain", "TABLE", **inputs).frame("TABLE")
    limited = run("riskterrain", "TABLE", "STATISTICS", **inputs, MAX_DISTANCE=150, COVERAGE=0.02)
    assert (usual.distance[0], limited.frame("TABLE").distance[0]) == (200, 150)
    assert "riskiest 2.0% of the ground" in limited.finding

    # Streets that run only around the bars explain much of the same risk.
    rings = np.concatenate([shapely.boundary(shapely.buffer(shapely.points(bars), m)) for m in (50, 110, 170)])
    with_streets = run("riskterrain", "TABLE", **inputs, STREETS=make_layer(rings)).frame("TABLE")
    assert with_streets.upper[0] / with_streets.lower[0] > 1.2 * usual.upper[0] / usual.lower[0]
