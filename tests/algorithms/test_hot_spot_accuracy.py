"""`hotspotaccuracy`, as users run it."""

import datetime

import numpy as np
import pytest

from support.layers import count_inputs, points
from support.running import refusal, run
from support.scatter import days_from
from support.usual import dated


def test_the_next_periods_map_is_the_best_methods(city):
    result = run("hotspotaccuracy", "OUTPUT", "TABLE", **dated(city), COVERAGE=0.05)
    table, cells = result.frame("TABLE"), result.frame()
    assert sorted(table.method) == ["blend", "kernel density", "markov", "past counts", "patrol plan"]
    assert result["PAI"] == table.pai.max() > table.lower.min() > 3
    assert set(cells.method) == {table.method[0]}
    assert set(cells.period) == {datetime.date(2025, 1, 1)}
    assert sorted(cells.query("flagged == 1")["rank"]) == list(range(1, len(cells) // 20 + 1))


def test_accuracy_on_a_table_of_counts():
    inputs = count_inputs(np.array([[9, 9, 6], [1, 1, 7], [1, 1, 3], [1, 1, 2], [1, 1, 1], [1, 1, 0]]), 3)
    table = run("hotspotaccuracy", "TABLE", **inputs, COVERAGE=1 / 6).frame("TABLE").set_index("method")
    assert table.loc["past counts", ["pai", "pei"]].tolist() == pytest.approx([1.895, 0.857], abs=5e-4)
    assert "kernel density" not in table.index
    assert "TEST_PERIODS" in refusal("hotspotaccuracy", **inputs, TEST_PERIODS=3)


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        (np.zeros((4, 6), int), "There must be incidents"),
        (np.ones((1, 6), int), "only one area"),
        (np.arange(9).reshape(9, 1), "at least 3"),
    ],
)
def test_degenerate_counts_are_refused(counts, words):
    assert words in refusal("hotspotaccuracy", **count_inputs(counts, int(len(counts) ** 0.5)))


def test_even_counts_are_no_better_than_chance():
    result = run("hotspotaccuracy", "OUTPUT", "STATISTICS", **count_inputs(np.ones((4, 3), int), 2))
    assert result["PAI"] == pytest.approx(1)
    assert "no better than chance" in result.finding


@pytest.mark.parametrize("name", ["hotspotaccuracy", "patrolplan"])
def test_row_order_does_not_matter(name):
    rng = np.random.default_rng(2)
    x, y = 20 * rng.integers(0, 40, (2, 600))
    times = np.datetime64("2024-01-01T00:00:00") + rng.integers(0, 366 * 24, 600).astype("timedelta64[h]")
    first, second = (
        run(name, "STATISTICS", INCIDENTS=points(x[rows], y[rows], date=times[rows]), DATE_FIELD="date").statistics
        for rows in (np.arange(600), rng.permutation(600))
    )
    assert first == second


@pytest.mark.parametrize("grid", ["square", "hexagon"])
def test_a_fine_grid_does_not_give_away_later_incidents(grid):
    rng = np.random.default_rng(4)
    x, y = rng.uniform(0, 10_000, (2, 300))
    incidents = points(x, y, date=days_from("2023-01-01", rng.integers(0, 730, 300)))
    result = run("hotspotaccuracy", INCIDENTS=incidents, DATE_FIELD="date", CELL_SIZE=100, GRID=grid, COVERAGE=0.1)
    assert result["HIT_RATE"] < 0.05  # chance gives 0.004, and flagging the cells that are yet to be hit 0.1
    assert "PAI is understated" in result.log


def test_recency_beats_counts_and_density_in_chicago(data):
    inputs = {"INCIDENTS": f"/vsigzip/{data}/chicago/burglary_2002_2019.csv.gz", "DATE_FIELD": "Date"}
    result = run("hotspotaccuracy", "TABLE", **inputs, AREAS=data / "chicago/grid_400m.gpkg", TEST_PERIODS=36)
    pai = result.frame("TABLE").set_index("method").pai
    assert min(pai["blend"], pai["patrol plan"]) > max(pai["past counts"], pai["kernel density"])


def test_the_history_is_the_users():
    inputs = count_inputs(np.array([[9, 9, 0, 0], [1, 1, 2, 8], [1, 1, 1, 1], [1, 1, 1, 1]]), 2) | {"COVERAGE": 0.25}
    long, short = (
        run("hotspotaccuracy", "TABLE", **inputs, HISTORY=periods).frame("TABLE").set_index("method").hit_rate
        for periods in (3, 1)
    )
    assert (long["past counts"], short["past counts"]) == (0, 0.8)


def test_the_bandwidth_and_the_signals_reach_their_own_methods_alone(small_city):
    inputs = dated(small_city) | {"FILTER": "type = 'Burglary'", "COVERAGE": 0.1, "CATEGORY_FIELD": "type"}
    usual, wide, alone = (
        run("hotspotaccuracy", "TABLE", **inputs, **more).frame("TABLE").set_index("method").lower.sort_index()
        for more in ({}, {"BANDWIDTH": 3000}, {"SIGNALS": "none"})
    )
    assert usual.index[wide != usual].tolist() == ["kernel density"]
    assert usual.index[alone != usual].tolist() == ["patrol plan"]
