"""Each of the area tools' own parameters, their typed findings, and the house style."""

import importlib

import numpy as np
import pytest

from crimedynamics.algorithms.core.house_style import HouseStyle, following
from support.areas import seasonal_counts
from support.layers import count_inputs, points
from support.running import run

COUNTS = seasonal_counts(12, 72)[0]
SQUARE_MILE = 2.589988110336  # km²


def columns(found, title):
    return next(table["columns"] for table in found.statistics["findings"]["tables"] if table["title"] == title)


@pytest.fixture
def findings_of(monkeypatch):
    """A tool's findings, worded in a house style."""

    def of(folder, style=None, **inputs):
        report = importlib.import_module(f"crimedynamics.algorithms.areas.{folder}.report")
        made, findings = [], report.findings

        def kept(*given):
            with following(style or HouseStyle()):
                made.append(findings(*given))
            return made[-1]

        with monkeypatch.context() as patch:
            patch.setattr(report, "findings", kept)
            run(folder.replace("_", ""), "STATISTICS", **inputs)
        return made[0]

    return of


def test_the_threshold_sets_how_many_rates_are_high():
    inputs = count_inputs(COUNTS, 4)
    scores = (COUNTS[:, -1] - COUNTS[:, -1].mean()) / COUNTS[:, -1].std()
    high = [run("areahotspots", **inputs, THRESHOLD=threshold)["HOT_SPOTS"] for threshold in (0.1, 1.5, 9)]
    assert high == [(scores >= 0.1).sum(), (scores >= 1.5).sum(), 0]
    assert high[0] > high[1]


def test_the_number_of_types():
    assert set(run("areatypology", "TABLE", **count_inputs(COUNTS, 4), CLUSTERS=5).frame("TABLE").cluster) == {
        1,
        2,
        3,
        4,
        5,
    }


def test_the_lags_and_test_periods_of_a_forecast():
    found = run(
        "forecastcounts", "BACKTEST", "OUTPUT", **count_inputs(COUNTS, 4), MODEL="lags", HISTORY=1, TEST_PERIODS=5
    )
    slope, intercept = np.polyfit(COUNTS[:, :-1].ravel(), COUNTS[:, 1:].ravel(), 1)
    assert found.frame().forecast.tolist() == pytest.approx(intercept + slope * COUNTS[:, -1])
    assert found.frame("BACKTEST").period.nunique() == 5


def test_the_headline_covers_the_whole_horizon():
    found = run(
        "forecastcounts", "OUTPUT", "TABLE", "STATISTICS", **count_inputs(COUNTS, 4), HORIZON=12, MODEL="seasonal"
    )
    areas, last_year, year_before = found.frame(), COUNTS[:, -12:].sum(), COUNTS[:, -24:-12].sum()
    assert areas.horizon_forecast.tolist() == found.frame("TABLE").groupby("area_id").forecast.sum().tolist()
    assert areas.horizon_forecast.between(areas.horizon_lower, areas.horizon_upper).all()
    assert found["TOTAL_LOWER"] < found["TOTAL"] == last_year < found["TOTAL_UPPER"]
    assert found.finding.startswith(f"Expect about {last_year:,} incidents in 2021 (95% interval ")
    assert f"would have been {round(year_before, -1):,} (between" in found.finding
    assert f"There were {last_year:,}, which is within that range." in found.finding


def test_the_model_errors_and_test_periods_of_the_rates():
    inputs = count_inputs(COUNTS, 4) | {"MODEL": "fixed", "TEST_PERIODS": 2}
    clustered, ordinary = (
        run("forecastrates", "BACKTEST", "STATISTICS", **inputs, ERRORS=errors) for errors in ("clustered", "ordinary")
    )
    wide, narrow = (columns(found, "The regression") for found in (clustered, ordinary))
    assert wide["Term"][-1] == "neighbours' rate 2 years before"
    assert wide["Coefficient"] == narrow["Coefficient"]
    assert wide["Upper"][1] > narrow["Upper"][1]
    assert clustered.frame("BACKTEST").period.nunique() == 2


def test_the_reduction_model_and_draws_of_the_multiplier():
    def areas(**settings):
        return run("interventionmultiplier", "OUTPUT", **count_inputs(COUNTS, 4), **settings).frame()

    usual, larger = areas(), areas(REDUCTION=0.05)
    assert larger.avoided_now.tolist() == pytest.approx([0.05 * COUNTS[:, -12:].sum() / 12] * 12)
    assert larger.multiplier.tolist() == usual.multiplier.tolist()
    assert areas(MODEL="fixed").own[0] > 0.9 > usual.own[0]
    assert set(areas(SIMULATIONS=20).p_top.mul(20).round(6)) <= set(range(21))
    assert areas(SEED=2).p_top.tolist() != usual.p_top.tolist()


def test_what_a_classifier_learns_from_and_is_tested_on():
    hours = np.arange(400) * 7
    by_night = np.where(hours % 24 < 12, "burglary", "theft")
    times = np.datetime64("2020-01-01T00:10", "s") + hours.astype("timedelta64[h]")
    layer = points(np.arange(400) % 5, np.arange(400) % 7, date=times, kind=by_night, entry=np.char.upper(by_night))

    def classified(**settings):
        inputs = {"INCIDENTS": layer, "DATE_FIELD": "date", "CATEGORY_FIELD": "kind", "CLASSIFIER": "tree"}
        return run("classifyincidents", "OUTPUT", **inputs | settings)

    usual = classified()
    assert usual["ACCURACY"] == classified(TIME_FEATURES=False, FEATURES=["entry"])["ACCURACY"] == 1
    assert classified(TIME_FEATURES=False)["ACCURACY"] < 0.7
    assert (classified(TEST_SHARE=0.5).frame().role == "test").sum() == 200
    assert usual.frame().probability.min() == 1 > classified(CLASSIFIER="bayes").frame().probability.min()


@pytest.mark.parametrize(
    ("folder", "column"), [("area_hot_spots", "Rate"), ("area_typology", "Mean rate"), ("forecast_rates", "Forecast")]
)
def test_rates_follow_the_house_style(findings_of, folder, column):
    metric, us = (findings_of(folder, HouseStyle(units=units), **count_inputs(COUNTS, 4)) for units in ("metric", "us"))
    assert us.tables[0].columns[column] == pytest.approx(metric.tables[0].columns[column] * SQUARE_MILE)
    assert "km²" in repr(metric)
    assert "km²" not in repr(us)


def test_the_typed_findings_hold_the_planted_figures(findings_of):
    counts = np.full((12, 36), 20)
    counts[6] = 140
    inputs = count_inputs(counts, 4)
    (high,) = findings_of("area_hot_spots", **inputs).items
    assert (high.place, high.count, high.status) == ("Area 7", 140, "continuing")
    assert high.usual == pytest.approx(30, rel=1e-3)
    assert high.p < 1e-9

    city, tested, first, *_ = findings_of("forecast_counts", **inputs, HORIZON=12, MODEL="naive").items
    assert (city.place, city.count, city.usual) == ("", 4320, 4320)
    assert (tested.status, tested.when, tested.usual) == ("tested", "Jan 2017 to Dec 2017", 4320)
    assert (first.place, first.count) == ("Area 7", 1680)
    assert first.lower < first.count < first.upper

    highest, rest = findings_of("area_typology", **inputs, CLUSTERS=2).items
    assert highest.sentence == "1 area, namely Area 7, had a very high crime rate in 2017."
    assert rest.count == 11 * 240
