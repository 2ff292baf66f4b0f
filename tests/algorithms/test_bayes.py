import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
import shapely

from crimedynamics.algorithms.core.methods.bayes.bayesian_trend import bayesian_trend
from crimedynamics.algorithms.core.methods.prepare.sample.crime import DEPRIVATION_EFFECT, YEARLY_RISE
from crimedynamics.algorithms.core.methods.prepare.sample_city import make_city
from crimedynamics.algorithms.core.records.panel import Panel
from crimedynamics.algorithms.core.time.periods import Periods
from support.bayes_cities import lattice, simulate
from support.layers import count_inputs, make_layer, points, squares
from support.running import refusal, run
from support.shapes import SOUTH, WEST
from support.typed_findings import findings_of
from support.usual import dated, in_districts

PAPER = {"PRIORS": "vague", "EXPECTED": "period", "TIME": "index", "NOISE": "none"}


def squares_city(months=24, **truths):
    return simulate(lattice(6), Periods("month", 540 + np.arange(months)), np.random.default_rng(1), **truths).panel


def table_titled(outcome, title):
    return next(table["columns"] for table in outcome.statistics["findings"]["tables"] if table["title"] == title)


def test_the_sample_citys_rising_district_is_found(city):
    inputs = in_districts(city) | {"POPULATION": "population", "COVARIATES": ["deprivation"]}
    outcome = run("bayesiantrend", "OUTPUT", "TABLE", "RISKS", "STATISTICS", **inputs)
    areas, planted = outcome.frame(), make_city("medium").planted
    rising = areas.iloc[planted.rising]
    assert areas["delta"].idxmax() == planted.rising
    assert rising["hot_spot"] == 1
    assert areas["hot_spot"].sum() == outcome["HOT_SPOTS"] <= 3
    assert np.flatnonzero(areas["q"] < 0.05).tolist() == [planted.rising]
    assert areas["firm"].dropna().to_dict() == {planted.rising: "rise", planted.operation: "fall"}
    assert rising["own_trend"] == pytest.approx(np.log1p(YEARLY_RISE), rel=0.1)
    assert areas["p_rising"][planted.operation] < 0.05
    assert rising["name"] in outcome.statistics["findings"]["sentences"][0]
    assert outcome.statistics["findings"]["charts"][0]["kind"] == "map"

    effects = outcome.frame("TABLE").set_index(["model", "term"])
    assert effects["mean"]["full", "trend"] == outcome["TREND"]
    assert effects["lower"]["full", "deprivation"] < DEPRIVATION_EFFECT < effects["upper"]["full", "deprivation"]
    np.testing.assert_allclose(effects["percent"], 100 * np.expm1(effects["mean"]))
    risks = outcome.frame("RISKS")
    assert outcome["RISKS"].temporalProperties().isActive()
    assert (risks["risk"] * risks["expected"]).sum() == pytest.approx(risks["count"].sum(), rel=0.01)
    np.testing.assert_allclose(risks.groupby("area_id")["risk"].last(), areas["risk"])


def test_incidents_and_dates_are_enough(small_city):
    outcome = run("bayesiantrend", "OUTPUT", "STATISTICS", **dated(small_city))
    assert outcome.frame()["p_rising"].between(0, 1).all()
    assert "cell" in outcome.finding
    assert any("Chance of rising" in name for name in outcome["OUTPUT"].styleManager().styles())


def test_the_papers_workflow_in_one_run():
    panel, idle = squares_city(4, effect=0.5), np.random.default_rng(5).normal(size=36)
    fields = {"people": panel.population.values[:, 0].round(), "trend": 1e-7 * panel.covariates["trait"].values[:, 0]}
    inputs = count_inputs(panel.counts, 6, **fields, idle=idle, flat=np.ones(36)) | PAPER
    inputs |= {"POPULATION": "people", "COVARIATES": ["trend", "idle", "flat"]}
    outcome = run("bayesiantrend", "TABLE", "STATISTICS", "REPORT", DROP_INSIGNIFICANT=True, SENSITIVITY=True, **inputs)
    effects = outcome.frame("TABLE")
    assert effects.groupby("model")["term"].agg(list).to_dict() == {
        "pure": ["intercept", "trend"],
        "full": ["intercept", "trend", "trend (field)", "idle", "flat"],
        "final": ["intercept", "trend", "trend (field)"],
    }
    assert effects["term"][effects["mean"].isna()].tolist() == ["flat"]
    assert "the same everywhere" in outcome.log
    assert table_titled(outcome, "How well each model fits")["DIC"][2] == outcome["DIC"]
    assert table_titled(outcome, "How much the priors matter")["Priors"] == ["pc", "inla", "vague"]
    assert "does not say whether crime rose or fell" in outcome.finding


@pytest.mark.parametrize(
    ("city_trend", "gap", "words"),
    [
        (0.1, 0.4, "rose faster than the city"),
        (-0.8, 0.4, "fell more slowly"),
        (-0.2, 0.6, "rose while the typical area fell"),
    ],
)
def test_the_first_sentence_says_which_way_a_rising_area_went(city_trend, gap, words):
    trends = city_trend + gap * (np.arange(16) == 5)
    counts = np.round(400 * np.exp(np.outer(trends, np.arange(24) / 12))).astype(int)
    first = run("bayesiantrend", "STATISTICS", **count_inputs(counts, 4)).statistics["findings"]["sentences"][0]
    assert first.startswith("From Jan 2015 to Dec 2016, 1 of the 16 areas")
    assert words in first
    assert "Area 6" in first


def test_one_period_maps_smoothed_risk():
    outcome = run(
        "bayesiantrend", "OUTPUT", "TABLE", "RISKS", "REPORT", "STATISTICS", **count_inputs(squares_city(1).counts, 6)
    )
    areas = outcome.frame()
    assert areas[["delta", "p_rising", "hot_spot"]].isna().all(axis=None)
    assert areas["risk"].mean() == pytest.approx(1, abs=0.01)
    assert outcome["TREND"] is None
    assert "no trend" in outcome.finding


def test_a_blank_count_is_predicted_and_an_area_with_no_population_is_null():
    counts = squares_city(6).counts.astype(object)
    counts[7, 5] = None
    inputs = count_inputs(counts, 6, people=[100, None, 0] + [100] * 33) | {"POPULATION": "people"}
    outcome = run("bayesiantrend", "OUTPUT", "RISKS", "REPORT", **inputs)
    areas, blank = outcome.frame(), outcome.frame("RISKS").iloc[7 * 6 + 5]
    for field in ("risk", "delta", "p_rising", "hot_spot"):
        assert np.flatnonzero(areas[field].isna()).tolist() == [1, 2]
    assert np.isnan(blank["count"])
    assert blank["risk"] * blank["expected"] == pytest.approx(counts[7, :5].mean(), rel=0.3)


def test_a_changing_covariate_explains_a_rise():
    change = np.random.default_rng(2).normal(size=36)
    counts = np.random.default_rng(3).poisson(100 * np.exp(0.3 * np.outer(change, np.linspace(0, 1, 25))))
    census = make_layer(
        area=np.tile(np.arange(1, 37), 2), year=np.repeat([2015, 2017], 36), bars=np.append(0 * change, change)
    )
    inputs = {"CENSUS": census, "CENSUS_AREA_FIELD": "area", "CENSUS_DATE_FIELD": "year", "CENSUS_COVARIATES": ["bars"]}
    outcome = run("bayesiantrend", "OUTPUT", "TABLE", "STATISTICS", **count_inputs(counts, 6), **inputs)
    assert outcome.frame("TABLE")["mean"].iloc[-1] == pytest.approx(0.3, abs=0.02)
    areas = outcome.frame()
    assert np.corrcoef(areas.pure_delta, change)[0, 1] > 0.95 > 0.05 > areas.delta.abs().max()
    titles = [chart["title"] for chart in outcome.statistics["findings"]["charts"][-1]["charts"]]
    assert titles == ["Recorded", "Pure model", "Full model"]
    pure, full = table_titled(outcome, "How well each model fits")["Rising areas"]
    assert pure == (areas.pure_p > 0.95).sum()
    assert (areas.pure_p[change > 1] > 0.95).all()
    assert full == 0


def test_a_fit_that_has_not_converged_maps_nothing(tmp_path):
    counts, park = squares_city(6).counts, np.arange(36) < 6
    counts[park] = 0
    inputs = count_inputs(counts, 6, park=park * 1) | {"COVARIATES": ["park"], "OUTPUT": tmp_path / "map.gpkg"}
    assert "did not converge" in refusal("bayesiantrend", **inputs)
    assert not list(tmp_path.iterdir())


def test_st_louis_matches_nuts(data):
    table, reference = (
        data / "st_louis/homicides.csv",
        json.loads((data / "st_louis/posterior_reference.json").read_text()),
    )
    outcome = run(
        "bayesiantrend", "OUTPUT", "TABLE", **PAPER, PERIOD="year",
        INCIDENTS=table, DATE_FIELD="year", COUNT_FIELD="homicides", AREA_FIELD="fips",
        AREAS=data / "st_louis/counties.gpkg", AREA_ID="fips",
        CENSUS=table, CENSUS_AREA_FIELD="fips", CENSUS_DATE_FIELD="year",
        CENSUS_POPULATION="person_years", CENSUS_COVARIATES=["deprivation"],
    )  # fmt: skip
    effects = outcome.frame("TABLE").query("model == 'full'").to_dict("records")
    for found, name in zip(effects, ("intercept", "trend", "covariate"), strict=True):
        for measure in ("mean", "sd", "lower", "upper"):
            assert found[measure] == pytest.approx(reference[name][measure], abs=0.1 * reference[name]["sd"])
    for area in outcome.frame().to_dict("records"):
        wanted = reference["areas"][str(area["area_id"])]
        assert area["p_rising"] == pytest.approx(wanted["p_rising"], abs=0.03)
        assert area["risk"] == pytest.approx(wanted["risk_last"], rel=0.02)
    assert outcome["DIC"] == pytest.approx(reference["dic"], abs=2)


@pytest.mark.parametrize(("areas", "period", "size"), [("areas", "month", 77), ("grid_400m", "year", 3353)])
def test_chicago_2003_to_2019(areas, period, size, data):
    outcome = run(
        "bayesiantrend", "OUTPUT", PERIOD=period, START="2003-01-01", END="2019-12-31",
        INCIDENTS=f"/vsigzip/{data}/chicago/burglary_2002_2019.csv.gz", DATE_FIELD="Date",
        AREAS=data / f"chicago/{areas}.gpkg",
    )  # fmt: skip
    assert outcome.frame()["p_rising"].count() == size
    assert -0.07 < outcome["TREND"] < -0.05
    assert 0 < outcome["HOT_SPOTS"] < size / 2


def test_a_rising_total_is_not_called_a_falling_city():
    rates = np.full((36, 1), 30.0) * 0.8 ** (np.arange(36) / 12)
    rates[[7, 22]] = 600 * 1.4 ** (np.arange(36) / 12)
    finding = run("bayesiantrend", "STATISTICS", **count_inputs(np.random.default_rng(0).poisson(rates), 6)).finding
    assert "differed from the typical area's" in finding
    assert "the city fell" not in finding
    assert "city's total, which the busiest areas decide, moved by +2" in finding


def test_one_year_names_no_rising_area_and_no_yearly_rate():
    counts = np.round(400 * np.exp(np.outer(0.6 * (np.arange(16) == 5), np.arange(12) / 12))).astype(int)
    outcome = run("bayesiantrend", "OUTPUT", "STATISTICS", "REPORT", **count_inputs(counts, 4))
    assert outcome.finding.startswith("Jan 2015 to Dec 2015 is too short to tell which areas rose")
    assert "within that time is Area 6" in outcome.finding
    assert "% a year" not in outcome.finding
    assert outcome["HOT_SPOTS"] == outcome.frame().hot_spot.sum() == 0
    assert run("bayesiantrend", NOISE="none", **count_inputs(counts, 4))["HOT_SPOTS"] == 1


def test_adjoining_rising_cells_are_one_place():
    rng = np.random.default_rng(1)
    xy, years = rng.uniform(0, 800, (2, 6000)), rng.integers(2015, 2019, 6000)
    xy, years = np.hstack([xy, rng.uniform(200, 400, (2, 900))]), np.append(years, rng.integers(2017, 2019, 900))
    outcome = run(
        "bayesiantrend", "OUTPUT", "STATISTICS", INCIDENTS=points(*xy, date=years), DATE_FIELD="date", CELL_SIZE=100
    )
    table = table_titled(outcome, "The cells most likely to have gained on the city")
    assert (table["Cells"][0], table["Firm"][:2]) == (4, [True, False])
    assert outcome.frame().place.dropna().tolist() == table["Cell"][:1]
    assert f"{table['Cell'][0]} (4 cells)" in outcome.finding


def test_layers_become_covariates_and_are_described():
    counts, people = squares_city(2).counts, np.arange(36) * 10 + 100
    west, south = WEST + np.arange(36) % 6 * 100, SOUTH + np.arange(36) // 6 * 100
    widths = np.random.default_rng(1).uniform(5, 45, (3, 36))
    plots = [shapely.box(west, south + up, west + width, south + up + 50) for up, width in zip((0, 0, 50), widths)]
    uses = make_layer(
        np.concatenate([*plots, plots[0]]),
        use=np.repeat(["shops", "shops", "park", "shops"], 36),
        year=np.repeat([2008, 2017, 2017, 2008], 36),
    )
    roads = make_layer([shapely.LineString([(WEST, SOUTH + 50), (WEST + 250, SOUTH + 50)])], title="roads", n=[1])
    given = count_inputs(counts, 6, people=people) | {"POPULATION": "people", "LAND_USE": uses, "KIND_FIELD": "use"}
    given["INCIDENTS"] = make_layer(area=np.repeat(np.arange(1, 37), 2), date=[2008, 2017] * 36, count=counts.ravel())
    given |= {"FACTORS": [roads, points([10, 20, 410], [10, 10, 510], n=[1, 2, 3])], "PERIOD": "year"}
    outcome = run("bayesiantrend", "OUTPUT", "STATISTICS", **given, FACTOR_DATE_FIELD="year")
    table = pd.DataFrame(table_titled(outcome, "Descriptive statistics")).set_index("Variable")
    expected = {
        "Incidents": counts.T,
        "Incidents per 1,000 people": 1000 * counts.T / people,
        "roads (km per km²)": np.tile([10, 10, 5] + [0] * 33, (2, 1)),
        "layer (per km²)": np.tile(100 * np.bincount([0, 0, 34], minlength=36), (2, 1)),
        "park (m² a person)": [[0], [1]] * widths[2] * 50 / people,
        "shops (m² a person)": widths[:2] * 50 / people,
    }
    assert list(table.index) == list(expected)
    for name, values in expected.items():
        assert table.loc[name].tolist() == pytest.approx(
            np.ravel([values.mean(axis=1), values.std(axis=1, ddof=1)], "F")
        )
    change = 100 * (counts[:, 1] / 365 / (counts[:, 0] / 366) - 1)
    assert outcome.frame().change.to_numpy() == pytest.approx(change)
    assert 'has a field "when"' in refusal("bayesiantrend", **given, FACTOR_DATE_FIELD="when")


def test_a_growing_share_of_rows_with_no_location_is_no_trend(tmp_path):
    rng = np.random.default_rng(1)
    days = np.datetime64("2021-01-01") + (np.arange(2100) * 1095 // 2100).astype("timedelta64[D]")
    lost = rng.random(2100) < np.linspace(0, 0.7, 2100)
    lon, lat = np.where(lost, np.nan, rng.uniform(0, 0.02, (2, 2100)) + np.array([[-79.41], [43.69]]))
    pd.DataFrame({"date": days, "lon": lon, "lat": lat}).to_csv(tmp_path / "in.csv", index=False)
    outcome = run("bayesiantrend", INCIDENTS=tmp_path / "in.csv", DATE_FIELD="date", CELL_SIZE=500)
    assert abs(outcome["TREND"]) < 0.03
    assert "would read as a trend" in outcome.log


def test_a_population_in_strata_is_summed_as_the_counts_are(tmp_path):
    rng = np.random.default_rng(1)
    rows = pd.MultiIndex.from_product(
        [list("ABCD"), range(2018, 2022), list("mf")], names=["id", "date", "sex"]
    ).to_frame(False)
    rows = rows.assign(n=rng.poisson(25, 32), people=rng.integers(4000, 6000, 32))
    rows.to_csv(tmp_path / "strata.csv", index=False)
    rows.groupby(["id", "date"])[["n", "people"]].sum().to_csv(tmp_path / "sums.csv")
    given = {"DATE_FIELD": "date", "AREA_FIELD": "id", "COUNT_FIELD": "n", "PERIOD": "year", "AREA_ID": "id"}
    given |= {"CENSUS_AREA_FIELD": "id", "CENSUS_DATE_FIELD": "date", "CENSUS_POPULATION": "people"}
    strata, sums = (
        run("bayesiantrend", "RISKS", INCIDENTS=path, CENSUS=path, AREAS=squares(2, 2, id=list("ABCD")), **given)
        for path in (tmp_path / "strata.csv", tmp_path / "sums.csv")
    )
    assert strata.frame("RISKS").equals(sums.frame("RISKS"))
    assert 'summed over "sex"' in strata.log


def test_counts_with_no_polygons_give_tables_and_charts():
    given = {
        name: value
        for name, value in count_inputs(squares_city().counts, 6).items()
        if name not in ("AREAS", "AREA_ID")
    }
    outcome = run("bayesiantrend", "OUTPUT", "REPORT", "STATISTICS", **given)
    assert outcome.frame().delta.count() == 36
    assert "map" not in {chart["kind"] for chart in outcome.statistics["findings"]["charts"]}


def test_a_job_past_the_limit_is_refused_and_the_advice_works():
    rng = np.random.default_rng(1)
    days = np.datetime64("2010-01-01") + rng.integers(0, 3652, 20_000).astype("timedelta64[D]")
    given = {"INCIDENTS": points(*rng.uniform(0, 6000, (2, 20_000)), date=days), "DATE_FIELD": "date"}
    assert "limit of 120,000 areas and 10,000,000" in refusal("bayesiantrend", **given, CELL_SIZE=100, PERIOD="day")
    assert run("bayesiantrend", **given, CELL_SIZE=1000, PERIOD="year")["HOT_SPOTS"] == 0


def test_a_fall_is_reported_as_fully_as_a_rise():
    means = np.full((25, 60), 12.0)
    means[3, 26:] /= 3
    means[18] *= 1.25 ** (np.arange(60) / 12)
    counts = np.random.default_rng(1).poisson(means)
    outcome = run("bayesiantrend", "OUTPUT", "STATISTICS", "REPORT", **count_inputs(counts, 5))
    areas = outcome.frame()
    assert areas["firm"].dropna().to_dict() == {3: "fall", 18: "rise"}
    assert areas["place"].dropna().tolist() == ["Area 4", "Area 19"]
    assert np.flatnonzero(areas["firm_q"] < 0.05).tolist() == [3, 18]
    assert np.flatnonzero(areas["q"] < 0.05).tolist() == [18]
    assert areas["step"].dropna().to_dict() == {3: date(2017, 3, 1)}
    assert (outcome["FIRM_RISES"], outcome["FIRM_FALLS"]) == (1, 1)
    before, after = round(counts[3, 2:26].sum() / 2), round(counts[3, 36:].sum() / 2)
    assert (
        f"Incidents in Area 4 fell from {before} a year (Mar 2015 to Feb 2017) to {after} (2018 to 2019), with a "
        "sudden change around Mar 2017."
    ) in outcome.finding
    assert table_titled(outcome, "The areas most likely to have fallen behind the city")["Area"][0] == "Area 4"


def test_a_document_gets_one_finding_for_each_firm_place():
    means = np.full((16, 48), 20.0)
    level = findings_of("bayes.bayesian_trend", **count_inputs(np.random.default_rng(1).poisson(means), 4))
    assert (level.items, len(level.excerpt.sentences), level.excerpt.charts) == ([], 1, [])
    means[5, 24:] /= 4
    counts = np.random.default_rng(1).poisson(means)
    (item,) = findings_of("bayes.bayesian_trend", **count_inputs(counts, 4)).items
    assert (item.kind, item.status, item.place, item.when) == ("step", "fall", "Area 6", "Jan 2017")
    assert item.count == counts[5, 24:].sum() / 2
    assert item.usual == pytest.approx(240, rel=0.15)
    assert item.p < 0.001


@pytest.mark.parametrize("on_a_grid", [False, True])
def test_an_area_that_joins_the_records_midway_has_not_risen(on_a_grid):
    rng = np.random.default_rng(1)
    days = np.datetime64("2019-01-01") + rng.integers(0, 1096, 12_000).astype("timedelta64[D]")
    xy = rng.uniform(0, 400, (2, 12_000))
    recorded = (xy.max(axis=0) > 100) | (days >= np.datetime64("2020-01-01"))
    incidents = points(*xy[:, recorded], date=days[recorded])
    areas = squares(4, 4, name=["Airport", *(f"Ward {number}" for number in range(15))])
    given = {"CELL_SIZE": 50} if on_a_grid else {"AREAS": areas}
    outcome = run("bayesiantrend", "OUTPUT", "STATISTICS", INCIDENTS=incidents, DATE_FIELD="date", **given)
    assert "newly covered" in outcome.log
    assert outcome.frame()["firm"].isna().all()
    assert abs(outcome.frame()["delta"][0]) < 0.05
    assert "Airport" not in outcome.finding


@pytest.mark.parametrize(("name", "value"), PAPER.items())
def test_each_of_the_papers_settings_reaches_the_model(name, value):
    counts = squares_city(6, noise=0.2, trend=-0.5).counts
    panel = Panel(counts, Periods("month", 540 + np.arange(6)), lattice(6))
    usual, changed = (bayesian_trend(panel, **choice).by_area["own_upper"] for choice in ({}, {name.lower(): value}))
    found = run("bayesiantrend", "OUTPUT", **count_inputs(counts, 6), **{name: value}).frame()["own_upper"]
    np.testing.assert_allclose(found, changed, atol=1e-3)
    assert np.abs(changed - usual).max() > 0.01
