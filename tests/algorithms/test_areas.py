"""The area tools as users run them."""

import datetime
import sys

import numpy as np
import pytest

from crimedynamics.algorithms.core.methods.areas import (
    area_typology,
    classify_incidents,
    forecast_rates,
    intervention_multiplier,
)
from support.areas import lattice, seasonal_counts
from support.layers import count_inputs, make_layer, points
from support.running import frame, refusal, run
from support.shapes import square_shapes
from support.usual import dated, in_districts

COUNTS = seasonal_counts(12, 72)[0]
OUTPUTS = {
    "areahotspots": ("OUTPUT", "TABLE", "NETWORK", "NODES"),
    "areatypology": ("OUTPUT", "TABLE"),
    "forecastcounts": ("OUTPUT", "TABLE", "BACKTEST"),
    "forecastrates": ("OUTPUT", "TABLE", "BACKTEST"),
    "interventionmultiplier": ("OUTPUT",),
}
MAIN_FIELD = dict(zip(OUTPUTS, ["hot_periods", "cluster", "forecast", "forecast", "multiplier"]))


def incidents(kinds, order=slice(None), **columns):
    """A day apart, with burglaries in the west and all else in the east."""
    kinds = np.array(kinds, object)
    x = np.where(np.isin(kinds, ["burglary", None]), 0, 900) + np.arange(len(kinds)) * 37 % 100
    days = np.datetime64("2020-01-02") + np.arange(len(kinds)).astype("timedelta64[D]")
    layer = points(x[order], (x % 7)[order], date=days[order], kind=kinds[order], **columns)
    return {"INCIDENTS": layer, "DATE_FIELD": "date", "CATEGORY_FIELD": "kind"}


def test_hot_spots_are_the_planted_ones(small_city):
    found = run("areahotspots", "OUTPUT", "TABLE", "NETWORK", **in_districts(small_city), PERIOD="year")
    areas, table, links = found.frame(), found.frame("TABLE"), found.frame("NETWORK")
    assert areas.planted[areas.hot_periods.idxmax()] == "hot"
    assert table.groupby("area_id").hot.sum().tolist() == areas.hot_periods.tolist()
    by_period = table.groupby("period").rate
    assert ((table.rate - by_period.transform("mean")) / by_period.transform("std", ddof=0) >= 1.5).eq(table.hot).all()
    assert 2 * len(links) == areas.degree.sum()


@pytest.mark.parametrize("name", ["areahotspots", "forecastcounts", "forecastrates", "interventionmultiplier"])
def test_the_fewest_inputs_need_no_optional_package(name, small_city, monkeypatch):
    for module in [*sys.modules, "statsmodels", "sklearn", "libpysal"]:
        if module.partition(".")[0] in ("statsmodels", "sklearn", "libpysal"):
            monkeypatch.setitem(sys.modules, module, None)
        elif module.startswith("crimedynamics") and ".core.methods.areas." in module:
            monkeypatch.delitem(sys.modules, module)
    assert run(name, *OUTPUTS[name], "STATISTICS", **dated(small_city)).frame()[MAIN_FIELD[name]].notna().all()


def test_the_forecast_outputs_agree_with_each_other(small_city):
    found = run("forecastcounts", *OUTPUTS["forecastcounts"], **in_districts(small_city), HORIZON=3)
    test, table = found.frame("BACKTEST"), found.frame("TABLE")
    assert found["RMSE"] == pytest.approx(np.sqrt(((test.observed - test.forecast) ** 2).mean()))
    assert found["RMSE"] < 0.85 * found["RMSE_NAIVE"]
    assert found["COVERAGE"] == pytest.approx(test.observed.between(test.lower, test.upper).mean())
    assert sorted(set(table.period)) == [datetime.date(2025, month, 1) for month in (1, 2, 3)]
    assert table.forecast[::3].tolist() == found.frame().forecast.tolist()


def test_a_short_history_is_tested_on_less_or_refused():
    short = count_inputs(COUNTS[:, :8], 4)
    assert "tested on 4 months" in run("forecastcounts", "OUTPUT", **short).log
    assert "latest 13 months" in refusal("forecastcounts", **short, MODEL="lags")
    assert "needs a population" in refusal("forecastcounts", **short, MODEL="census")
    assert "at least 3 complete years" in refusal("interventionmultiplier", **count_inputs(COUNTS[:, :24], 4))
    untested = run("forecastrates", "BACKTEST", "STATISTICS", **count_inputs(COUNTS[:, :24], 4))
    assert "too few years to test" in untested.finding
    assert untested["R2"] is None


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_area_with_no_population_is_named_and_null(name):
    inputs = count_inputs(COUNTS, 4, people=[900, None, 0, *range(1000, 1900, 100)]) | {"POPULATION": "people"}
    found = run(name, *OUTPUTS[name], "STATISTICS", **inputs, MODEL="census" if name == "forecastcounts" else None)
    assert found.frame()[MAIN_FIELD[name]].isna().tolist() == [False, True, True, *[False] * 9]
    assert "Area 2 and Area 3" in found.log


def awkward(case):
    if case == "zeros":
        return count_inputs(0 * COUNTS, 4) | {"START": "2015-01-01", "END": "2020-12-31"}
    if case == "one area":
        return count_inputs(COUNTS[:1], 1)
    if case == "all equal":
        return count_inputs(0 * COUNTS + 5, 4) | {"PERIOD": "year"}
    if case == "one year":
        return count_inputs(COUNTS[:, :12], 4) | {"PERIOD": "year"}
    inputs = count_inputs(COUNTS, 4)
    if case == "gap":
        inputs["INCIDENTS"].setSubsetString("year(date) <> 2018")
    else:
        inputs["AREAS"] = make_layer([*square_shapes(11), square_shapes(20)[-1]], key=range(1, 13))
    return inputs


REFUSED = {
    "zeros": {
        "areatypology": "too alike",
        "forecastrates": "Every count is zero",
        "interventionmultiplier": "not vary",
    },
    "one area": {"areatypology": "Lower CLUSTERS", "interventionmultiplier": "has a neighbour"},
    "all equal": {"areatypology": "too alike", "interventionmultiplier": "not vary"},
    "one year": {"forecastcounts": "at least 3", "forecastrates": "at least 2", "interventionmultiplier": "at least 3"},
    "gap": {},
    "island": {},
}


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.parametrize("case", REFUSED)
def test_awkward_panels_give_a_result_or_the_right_refusal(name, case):
    if name in REFUSED[case]:
        assert REFUSED[case][name] in refusal(name, "STATISTICS", **awkward(case))
        return
    found = run(name, *OUTPUTS[name], "STATISTICS", **awkward(case))
    assert found.frame()[MAIN_FIELD[name]].notna().all()
    assert not any(word in found.finding for word in ("nan", "\N{EN DASH}")), found.finding


@pytest.mark.parametrize("core", [area_typology, forecast_rates, intervention_multiplier])
def test_a_panel_past_the_limit_is_refused_with_advice_that_works(core, monkeypatch):
    monkeypatch.setattr(core, "MOST_AREA_PERIODS", 100)
    name, inputs = core.__name__.rpartition(".")[2].replace("_", ""), count_inputs(COUNTS, 4)
    assert "Choose a longer PERIOD" in refusal(name, **inputs, PERIOD="month")
    assert len(run(name, "OUTPUT", **inputs, PERIOD="year").frame()) == 12


def test_a_type_with_no_crime_is_not_called_average():
    counts = np.zeros((100, 12), int)
    counts[:3], counts[3:8] = 40, 5
    found = run("areatypology", "OUTPUT", "STATISTICS", **count_inputs(counts, 10))
    assert found.frame().profile[[0, 3, 99]].tolist() == ["very high crime rate"] * 2 + ["no recorded crime"]
    assert "average" not in found.finding.replace("averaging", "")


def test_types_from_census_values_alone():
    inputs = count_inputs(COUNTS, 4, poverty=[1, 5, 9] * 4) | {"BY_CRIME": False}
    assert "Choose COVARIATES" in refusal("areatypology", **inputs)
    areas = run("areatypology", "OUTPUT", **inputs, COVARIATES=["poverty"]).frame()
    assert areas.groupby("poverty").cluster.nunique().tolist() == [1, 1, 1]


def test_nodes_grow_with_the_population():
    found = run("areahotspots", "NODES", **count_inputs(COUNTS, 4, people=range(100, 1300, 100)), POPULATION="people")
    assert found.frame("NODES").population.tolist() == list(range(100, 1300, 100))
    renderer = found["NODES"].renderer()
    sizes = [item.symbol().size() for item in renderer.legendSymbolItems() if item.symbol()]
    assert len(sizes) > 3
    assert sizes == sorted(set(sizes))


def test_adjoining_high_rate_cells_are_one_numbered_place():
    rng = np.random.default_rng(0)
    x, y = np.vstack([rng.uniform(0, 2000, (400, 2)), rng.uniform(500, 700, (300, 2)), np.full((40, 2), 1550)]).T
    layer = points(x, y, address=["1 Elm St"] * 400 + ["1 Oak St"] * 300 + ["1 Ash St"] * 40)
    found = run("areahotspots", "OUTPUT", "STATISTICS", INCIDENTS=layer, CELL_SIZE=100)
    table = found.statistics["findings"]["tables"][0]["columns"]
    assert ("Oak St" in table["Place"][0], "Ash St" in table["Place"][1]) == (True, True)
    assert table["Cells"][0] >= 4
    assert sorted(found.frame().map_label.dropna()) == [f"{n}. {name}" for n, name in zip(table["No."], table["Place"])]


def test_types_are_numbered_by_crime_and_described(small_city):
    inputs = in_districts(small_city) | {"POPULATION": "population", "COVARIATES": ["deprivation"]}
    found = run("areatypology", "OUTPUT", "TABLE", "STATISTICS", **inputs)
    assert found.frame("TABLE").groupby("cluster").rate.mean().is_monotonic_increasing
    assert "high crime rate" in found.frame().query("cluster == 3").profile.iloc[0]
    assert "Lower CLUSTERS" in refusal("areatypology", **count_inputs(COUNTS[:2], 2))


def test_the_multiplier_is_its_parts_and_its_simulation(small_city):
    areas = run("interventionmultiplier", "OUTPUT", **in_districts(small_city), POPULATION="population").frame()
    assert areas.multiplier.tolist() == pytest.approx((areas.own + areas.neighbours).tolist())
    assert areas.multiplier.tolist() == pytest.approx(areas.simulated.tolist())
    assert areas["rank"][areas.multiplier.idxmax()] == 1
    assert areas["rank"].between(areas.rank_lower, areas.rank_upper).all()


def test_areas_are_ranked_only_where_the_link_is_clear():
    rng, links = np.random.default_rng(0), lattice(6, 6)
    for strength, words in ((0, "is not shown"), (0.5, "is clear"), (-0.5, "runs the wrong way")):
        excess = [np.zeros(36)]
        for _ in range(23):
            excess.append(strength * links @ excess[-1] / links.sum(axis=1).A1 + rng.normal(0, 20, 36))
        counts = (np.array(excess).T + np.linspace(400, 200, 24)).astype(int)
        found = run("interventionmultiplier", "OUTPUT", "STATISTICS", **count_inputs(counts, 6), PERIOD="month")
        titles = [table["title"] for table in found.statistics["findings"]["tables"]]
        offered = ("The most influential" in titles, "highest" in found.finding, "map_label" in found.frame())
        assert offered == (bool(found["LINKED"]),) * 3 == (strength > 0,) * 3
        assert words in found.finding


def test_incidents_too_old_to_learn_from_are_not_called_training(monkeypatch):
    monkeypatch.setattr(classify_incidents, "MOST_TRAINING", 30)
    found = run("classifyincidents", "OUTPUT", "STATISTICS", **incidents(["burglary", "theft"] * 50))
    findings = found.statistics["findings"]
    assert found.frame().role.tolist() == ["older"] * 50 + ["training"] * 30 + ["test"] * 20
    assert findings["tables"][1]["columns"]["Training"] == [15, 15]
    assert findings["numbers"]["training_incidents"] == 30


def test_blank_categories_are_filled_in_whatever_the_row_order():
    kinds = ["arson"] * 3 + ["burglary", "theft", "Theft", None] * 40
    found = run("classifyincidents", "OUTPUT", "TABLE", "CONFUSION", "STATISTICS", **incidents(kinds))
    blanks = found.frame().query("role == 'no category'")
    assert blanks.predicted.tolist() == ["burglary"] * 40
    assert blanks.probability.min() > 0.8
    assert found["ACCURACY"] == 1 > found["ACCURACY_BASELINE"]
    assert '"arson"' in found.statistics["findings"]["notes"][-1]
    assert len(found.frame("TABLE")) == 11
    assert found.frame("CONFUSION").groupby(["classifier", "time_features"])["count"].sum().tolist() == [25] * 10
    backwards = run("classifyincidents", "OUTPUT", **incidents(kinds, slice(None, None, -1)))
    assert frame(backwards["OUTPUT"]).probability[::-1].tolist() == found.frame().probability.tolist()


def test_only_the_top_categories_and_counts_as_weights():
    inputs = incidents(["arson", "burglary", "theft"] * 20, many=[1, 2, 6] * 20)
    found = run("classifyincidents", "OUTPUT", **inputs, TOP_CATEGORIES=2, COUNT_FIELD="many")
    assert found.frame().query("kind == 'arson'").predicted.isna().all()
    assert found["ACCURACY_BASELINE"] == 0.75


def test_what_cannot_be_classified_is_refused():
    assert "at least two" in refusal("classifyincidents", **incidents(["theft"] * 40))
    assert "at least 20 earlier" in refusal("classifyincidents", **incidents(["theft", "arson"] * 5))
    assert "TOP_CATEGORIES" in refusal("classifyincidents", **incidents([f"kind {n}" for n in range(60)]))
    many = incidents(["theft", "arson"] * 20, many=[300_000] * 40)
    assert "this tool's limit" in refusal("classifyincidents", **many, COUNT_FIELD="many")
    assert "category itself" in refusal("classifyincidents", **incidents(["theft", "arson"] * 20), FEATURES=["kind"])


def test_the_first_sentence_warns_of_small_counts():
    found = run("areahotspots", "STATISTICS", **count_inputs([[2]] + [[0], [1]] * 5 + [[0]], 4))
    assert "may be chance), with" in found.statistics["findings"]["sentences"][0]
