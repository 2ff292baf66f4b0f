"""The patrol plan, against planted truths, brute force and its own replay."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.patrol import forecast, terms
from crimedynamics.algorithms.core.methods.patrol.history import History
from crimedynamics.algorithms.core.methods.patrol.patrol_plan import City, PlanSettings, patrol_plan
from crimedynamics.algorithms.core.methods.patrol.planner import LAST_YEAR, THREE_YEARS
from crimedynamics.algorithms.core.methods.patrol.smoothing import Smoother
from crimedynamics.algorithms.core.methods.patrol.steps import Steps
from crimedynamics.algorithms.core.methods.stica.factors import FactorLayer
from crimedynamics.algorithms.core.progress import silent
from crimedynamics.algorithms.core.space.network.network import build_network
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers
from support.cities import city
from support.patrol import dated, inside, offences, planned, street_grid
from support.shapes import SOUTH, WEST

FIXED = {"cell_size": 100, "ground": 0.2}


def town(seed=0, size=1500):
    """3 km across. A third of the incidents lie round 20 chronic spots."""
    rng = np.random.default_rng(seed)
    spots = rng.uniform(0, 3000, (20, 2))[rng.integers(20, size=size // 3)] + rng.normal(0, 30, (size // 3, 2))
    return dated(np.vstack([spots, rng.uniform(0, 3000, (size - size // 3, 2))]), rng)


def at(x, y, days):
    dates = np.datetime64("2023-01-01", "s") + np.asarray(days) * np.timedelta64(1, "D")
    return pd.DataFrame({"date": dates, "category": "target", "x": WEST + x, "y": SOUTH + y})


def place_of(plan, x, y):
    (found,) = np.flatnonzero(shapely.intersects_xy(plan.places.shapes, WEST + x, SOUTH + y))
    return found


@given(st.floats(0, 1000), st.floats(0, 1000))
def test_the_smoother_is_nearly_a_gaussian_kernel(x, y):
    points = np.vstack([[x, y], np.random.default_rng(0).normal([x, y], 400, (200, 2))])
    exact = np.exp(-((points - points[0]) ** 2).sum(axis=1) / 2 / 250**2) / (2 * np.pi * 250**2)
    assert Smoother(points, 250 * np.sqrt(2)).density(np.eye(201)[0]) == pytest.approx(exact, abs=0.25 * exact[0])


@given(st.integers(1, 40), st.integers(1, 10))
def test_steps_tile_the_days_back_from_the_last(length, count):
    steps = Steps(Periods("day", np.arange(19_000, 19_400)), length, count)
    assert steps.span(count, count).numbers.tolist() == list(range(19_400, 19_400 + length))
    assert steps.locate(steps.span(-1, count).starts).tolist() == np.repeat([-1, *range(count), -1], length).tolist()


def test_the_backtest_replays_plans_that_never_saw_later_incidents():
    table = pd.concat([town(), town(1).assign(category="other"), at(3550, 3550, [360] * 9)])
    plan = planned(table, "target", test_periods=6, **FIXED)
    own = table[table.category == "target"]
    for start, caught in zip(plan.tested_starts, plan.record.caught):
        earlier = planned(table[table.date < start], "target", start - np.timedelta64(1, "D"), test_periods=1, **FIXED)
        assert inside(own[earlier.ahead.locate(own.date.to_numpy()) >= 0], earlier.places.shapes).sum() == caught
    overlap = shapely.area(shapely.intersection(plan.places.shapes, shapely.union_all(earlier.places.shapes)))
    assert plan.places.new.tolist() == (overlap == 0).tolist()


def test_rows_after_the_last_day_change_nothing():
    table = town()
    cut, whole = (planned(rows, end="2023-10-01") for rows in (table[table.date <= "2023-10-01"], table))
    assert shapely.equals(cut.places.shapes, whole.places.shapes).all()
    assert cut.places.expected.tolist() == whole.places.expected.tolist()
    assert cut.record.pai == whole.record.pai


def test_past_counts_equal_brute_force():
    table = town(size=6000)
    plan = planned(table, test_periods=1, cell_size=100, ground=0.1)
    cell, later = table.x // 100 * 1e6 + table.y // 100, table.date >= plan.tested_starts[0]
    counts = cell[~later].value_counts()
    assert counts.iloc[9] > counts.iloc[10]
    assert plan.methods[LAST_YEAR].caught[0] == cell[later].isin(counts.index[:10]).sum()
    assert plan.methods[LAST_YEAR].possible[0] == cell[later].value_counts().iloc[:10].sum()


@pytest.mark.parametrize("days", [3, 7, 28])
def test_places_say_why_and_whether_they_are_new(days):
    chronic = np.arange(0, 364, 6)
    planted = [
        at(4050, 50, chronic),
        at(50, 4050, [*chronic, *range(352, 364)]),
        at(4050, 4050, [358, 359, 360, 361, 362, 363] * 2),
    ]
    plan = planned(pd.concat([town(size=3000), *planted]), days=days, cell_size=100, ground=0.4)
    found = [place_of(plan, *xy) for xy in ((4050, 50), (50, 4050), (4050, 4050))]
    assert plan.places.reason[found].tolist() == ["chronic", "both", "recent"]
    assert plan.places.new[found].tolist() == [False, False, True]
    assert plan.places.last_year[found].tolist() == [61, 73, 12]
    assert plan.places.expected[found[0]] == pytest.approx(days / 6, rel=0.5)
    assert shapely.area(plan.places.shapes).sum() == pytest.approx(0.4e6)
    assert (np.diff(plan.places.expected) <= 0).all()


def test_harm_moves_the_plan_but_one_grave_incident_does_not():
    planted = [at(4050, 50, np.arange(0, 364, 30)).assign(weight=20), at(50, 4050, [100]).assign(weight=60)]
    table = pd.concat([town().assign(weight=1), *planted])
    harm, counts = (planned(rows, cell_size=100, ground=0.05) for rows in (table, table.drop(columns="weight")))
    assert [inside(rows, harm.places.shapes).any() for rows in planted] == [True, False]
    assert not inside(planted[0], counts.places.shapes).any()


def test_other_offences_and_factors_help_where_they_share_the_places():
    rng = np.random.default_rng(3)
    bars = rng.uniform(0, 6000, (150, 2))

    def around(size, category):
        xy = np.vstack([bars[rng.integers(150, size=size)], rng.uniform(0, 6000, (size, 2))])
        return dated(xy, rng, category=category)

    target, settings = around(200, "target"), {"cell_size": 100, "ground": 1.5}
    alone = planned(target, **settings).record
    assert planned(pd.concat([target, around(3000, "other")]), "target", **settings).record.lead_over(alone).lower > 0
    factors = City(factors=[FactorLayer("bars", "points", bars + np.array([WEST, SOUTH]))])
    assert planned(target, city=factors, **settings).record.caught.sum() > alone.caught.sum()


def test_a_gap_is_neither_tested_nor_read_as_calm():
    table, days = town(), np.datetime64("2023-01-01").astype(int) + np.r_[:330, 357:364]
    table = table[np.isin(table.date.to_numpy("datetime64[D]").astype(int), days)]
    plan = patrol_plan(offences(table), recorded=Periods("day", days))
    assert plan.record.incidents.min() > 10
    assert plan.city_expected == pytest.approx(1500 / 52, rel=0.2)


def test_even_incidents_are_seldom_better_than_chance():
    rng = np.random.default_rng(5)
    plans = [planned(dated(rng.uniform(0, 2000, (400, 2)), rng, 140), **FIXED) for _ in range(20)]
    assert sum(plan.beats_chance for plan in plans) <= 2


def test_data_too_short_for_the_days_ahead_are_refused():
    table = town().query("date < '2023-02-01'")
    with pytest.raises(UserError, match="Give fewer DAYS"):
        planned(table, days=60)
    assert planned(table, days=7).places.expected.sum() > 0


def test_chicagos_burglary(data):
    plan = planned(city("chicago").query("date < '2017'"), "BURGLARY", ground=6, test_periods=13)
    assert plan.record.caught.sum() > 1.15 * plan.methods[LAST_YEAR].caught.sum()
    assert plan.leads[THREE_YEARS].lower > 0


def test_a_places_weekdays_follow_the_counts_not_the_rows():
    days = np.arange(364)  # from a Sunday
    rows = offences(pd.concat([at(3550, 3550, days), town()]))
    counts = np.append(np.where(days % 7 == 6, 3, 0), np.ones(len(rows.xy) - len(days), int))
    recorded = Periods("day", period_numbers(rows.times[: len(days)], "day"))
    plan = patrol_plan(replace(rows, stated_counts=counts), PlanSettings(test_periods=1, **FIXED), recorded=recorded)
    assert plan.hours[place_of(plan, 3550, 3550)] == "mostly Sat"


def smooth_town(rng, side):
    """Half of the incidents lie round ten hot spots, some 200 m wide."""
    spots = rng.uniform(300, side - 300, (10, 2))[rng.integers(10, size=3000)] + rng.normal(0, 60, (3000, 2))
    return dated(np.vstack([spots, rng.uniform(0, side, (3000, 2))]), rng)


@pytest.mark.parametrize("spacing", [150, 55, 25])
def test_shares_of_street_are_of_its_true_length_and_pai_is_like_that_of_cells(spacing):
    table, streets = smooth_town(np.random.default_rng(7), 3300), street_grid(3300, spacing)
    plan = planned(table, city=City(streets=build_network(streets)), test_periods=8)
    true_share = shapely.length(plan.places.shapes).sum() / shapely.length(streets).sum()
    assert true_share == pytest.approx(0.01, rel=0.07)
    assert plan.record.coverage == pytest.approx(true_share, rel=0.03)
    assert plan.places.ground.sum() == pytest.approx(shapely.length(plan.places.shapes).sum() / 1000)
    assert plan.record.pai.value == pytest.approx(planned(table, test_periods=8).record.pai.value, rel=0.3)
    assert min(record.pai.lower for record in plan.methods.values()) > 3


def test_even_incidents_on_fine_streets_score_as_chance_does():
    rng = np.random.default_rng(8)
    table = dated(rng.uniform(0, 2000, (8000, 2)), rng)
    plan = planned(table, city=City(streets=build_network(street_grid(2000, 20))), ground=4, test_periods=13)
    assert plan.places.ground.sum() == pytest.approx(40, abs=0.05)
    assert [record.pai.value for record in plan.methods.values()] == pytest.approx([1] * 3, abs=0.2)


def test_the_streets_of_a_whole_region_are_not_the_citys():
    table = smooth_town(np.random.default_rng(7), 3300)
    networks = (build_network(street_grid(side, 110)) for side in (3300, 9900))
    own, region = (planned(table, city=City(streets=network), test_periods=4) for network in networks)
    assert region.city_ground == pytest.approx(own.city_ground, rel=0.2)
    assert region.record.pai.value == pytest.approx(own.record.pai.value, rel=0.2)


def test_a_notebook_needs_only_the_incidents():
    table = town()
    assert patrol_plan(offences(table)).places.expected.tolist() == planned(table).places.expected.tolist()


def test_a_fit_that_does_not_converge_is_counted_and_not_used(monkeypatch):
    assert planned(town(), test_periods=1).failed_fits == 0
    fit = forecast.fit_departures

    def diverging(*given):
        found = fit(*given)
        return replace(found, coefficients=found.coefficients * np.nan, converged=False)

    monkeypatch.setattr(forecast, "fit_departures", diverging)
    plan = planned(town(), test_periods=1)
    assert plan.failed_fits > 0
    assert plan.places.expected.sum() > 0


def test_named_terms_equal_their_formulas_and_the_fit_equals_statsmodels():
    sm = pytest.importorskip("statsmodels.api")
    counts = np.random.default_rng(9).poisson(np.arange(400)[:, None] % 7 / 3, (400, 30))
    history = History(
        centres=150.0 * np.indices((20, 20)).reshape(2, -1).T,
        sizes=np.full(400, 150.0**2),
        numbers=np.arange(30),
        days=7,
        complete=np.ones(30, bool),
        counts=sparse.csr_matrix(counts.astype(float)),
    )
    forecaster = forecast.Forecaster(history)
    named = dict(zip(forecaster.design.usual, forecaster.design.terms(20, silent).values))
    month, long_run = (counts[:, :21] @ 0.5 ** (7 * np.arange(20, -1, -1) / days) for days in (28, 1500))
    assert named["site, 28 days"] == pytest.approx(np.log((month + 2) / (long_run * month.sum() / long_run.sum() + 2)))
    assert named["site, lightly shrunk"] == pytest.approx(np.log(long_run + 0.5))
    assert len(terms.RECENT_TERMS | terms.LONG_RUN_TERMS | terms.SIGNAL_TERMS) == 30

    sample = forecaster.training_sample(21)
    sample = replace(sample, terms=sample.terms[:, [1, 17]].astype(float))
    offset = sample.offset + np.log(sample.weights @ sample.observed)
    design = np.column_stack([sample.terms, np.ones(400)])
    theirs = sm.GLM(sample.observed, design, sm.families.Poisson(), offset=offset, var_weights=sample.weights).fit()
    assert forecast.fit_departures([sample], 0).coefficients == pytest.approx(theirs.params, abs=1e-6)
