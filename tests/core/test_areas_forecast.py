"""Forecasts of counts, against statsmodels, brute force, planted truths and Chicago."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.tsa.holtwinters import ExponentialSmoothing

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.core.methods.areas import shares
from crimedynamics.algorithms.core.methods.areas.baselines import seasonal_naive, smoothing
from crimedynamics.algorithms.core.methods.areas.corrections import combined
from crimedynamics.algorithms.core.methods.areas.forecast_counts import forecast_counts
from crimedynamics.algorithms.core.methods.areas.intervals import count_limits, error_variance
from crimedynamics.algorithms.core.methods.areas.lags import error_weights, lag_forecasts, standardised
from crimedynamics.algorithms.core.methods.areas.scores import coverage, score
from crimedynamics.algorithms.core.records.panel import Attribute
from crimedynamics.algorithms.core.stats.glm import Fit
from support.areas import NINE, chicago, grid_panel, seasonal_counts

COUNTS, MEANS = seasonal_counts(36, 60)
POVERTY = np.linspace(0, 1, 36) ** 2
LAST = np.array([59])


def lagged(values, lags):
    """Rows of 1 and the lags, and the value that follows them."""
    windows = np.lib.stride_tricks.sliding_window_view(values, lags + 1, axis=1).reshape(-1, lags + 1)
    return np.column_stack([np.ones(len(windows)), windows[:, -2::-1]]), windows[:, -1]


def test_the_lag_model_is_least_squares_and_feeds_on_its_own_forecasts():
    design, outcome = lagged(COUNTS, 3)
    weights = OLS(outcome, design).fit().params
    first = weights[0] + COUNTS[:, :-4:-1] @ weights[1:]
    second = weights[0] + np.column_stack([first, COUNTS[:, :-3:-1]]) @ weights[1:]
    assert lag_forecasts(grid_panel(COUNTS, 6), LAST, 2, history=3)[:, :, 0] == pytest.approx(np.array([first, second]))


def test_the_correction_is_a_regression_of_errors_on_earlier_errors():
    design, outcome = lagged(COUNTS, 2)
    fit = OLS(outcome, design).fit()
    errors = fit.resid.reshape(36, -1)
    carried = OLS(*lagged(errors, 12)[::-1]).fit().params
    expected = fit.params[0] + COUNTS[:, :-3:-1] @ fit.params[1:] + carried[0] + errors[:, :-13:-1] @ carried[1:]
    panel = grid_panel(COUNTS, 6)
    assert lag_forecasts(panel, LAST, 1, history=2, corrected=True)[0, :, 0] == pytest.approx(expected.clip(0))
    assert error_weights(panel, 2) == pytest.approx(carried[1:])


def test_standardised_coefficients_and_their_clustered_errors():
    design, outcome = lagged(COUNTS, 2)
    design = np.column_stack([design[:, :1], stats.zscore(np.column_stack([design[:, 1:], POVERTY.repeat(58)]))])
    groups = {"groups": np.tile(np.arange(58), 36)}
    theirs = OLS(stats.zscore(outcome), design).fit(cov_type="cluster", cov_kwds=groups, use_t=True)
    ours = standardised(grid_panel(COUNTS, 6, poverty=POVERTY), 2)
    assert ours.values == pytest.approx(theirs.params[1:])
    assert ours.upper - ours.values == pytest.approx((theirs.conf_int()[:, 1] - theirs.params)[1:], rel=2e-3)


def test_no_lag_crosses_a_gap():
    panel = grid_panel(COUNTS, 6, numbers=np.r_[0:30, 35:65])
    design, outcome = (np.concatenate(parts) for parts in zip(lagged(COUNTS[:, :30], 3), lagged(COUNTS[:, 30:], 3)))
    weights = OLS(outcome, design).fit().params
    found = lag_forecasts(panel, np.array([31, 59]), 1, history=3)[0]
    assert np.isnan(found[:, 0]).all()
    assert found[:, 1] == pytest.approx(weights[0] + COUNTS[:, :-4:-1] @ weights[1:])
    year_before = seasonal_naive(panel, np.array([30, 37]), 1)[0]
    assert year_before[:, 0].tolist() == COUNTS[:, 24].tolist()
    assert np.isnan(year_before[:, 1]).all()
    assert 30 not in forecast_counts(panel, "naive", test_periods=30).folds.targets


def test_smoothing_agrees_with_statsmodels():
    theirs = ExponentialSmoothing(
        COUNTS[0].astype(float),
        seasonal="add",
        seasonal_periods=12,
        initialization_method="known",
        initial_level=COUNTS[0, 0],
        initial_seasonal=np.zeros(12),
    ).fit(smoothing_level=0.2, smoothing_seasonal=0.3, optimized=False)
    assert smoothing(grid_panel(COUNTS, 6), LAST, 5, gains=((0.2, 0.3),))[:, 0, 0] == pytest.approx(theirs.forecast(5))


@pytest.mark.parametrize("model", ["best", "lags", "census", "corrected", "smoothing", "seasonal", "naive"])
def test_a_test_forecast_is_the_one_that_would_have_been_issued_then(model):
    days = np.array(["2014-01-01", "2017-01-01", "2019-12-01"], "datetime64[D]")
    census = np.random.default_rng(1).random((36, 3))
    whole = forecast_counts(grid_panel(COUNTS, 6, poverty=Attribute(days, census)), model, horizon=2, test_periods=4)
    then = forecast_counts(grid_panel(COUNTS[:, :56], 6, poverty=Attribute(days[:2], census[:, :2])), model, horizon=2)
    for step, test in enumerate(whole.backtests):
        for name in ("forecast", "lower", "upper"):
            assert getattr(test.made, name)[:, step] == pytest.approx(getattr(then.future, name)[:, step])
        assert test.made.totals[step].upper == then.future.totals[step].upper


@pytest.mark.parametrize("model", ["best", "lags", "seasonal"])
def test_last_years_forecast_is_the_one_that_would_have_been_issued_then(model):
    now = forecast_counts(grid_panel(COUNTS, 6), model, horizon=6, test_periods=1)
    then = forecast_counts(grid_panel(COUNTS[:, :-6], 6), model, horizon=6, test_periods=1)
    assert now.last_time.made.areas.forecast == pytest.approx(then.future.forecast.sum(axis=1))
    assert now.last_time.made.areas.upper == pytest.approx(then.whole.areas.upper)
    assert astuple(now.last_time.made.city) == pytest.approx(astuple(then.whole.city))
    assert now.last_time.recorded.tolist() == now.latest_counts.tolist() == COUNTS[:, -6:].sum(axis=1).tolist()


def test_the_interval_for_a_sum_covers_drifting_counts_and_is_narrower_than_its_months_added_up():
    counts = seasonal_counts(400, 60, drift=0.03)[0]
    found = forecast_counts(grid_panel(counts, 20), "smoothing", horizon=12, test_periods=1)
    assert 0.93 <= found.last_time.areas_inside.mean() <= 0.995
    assert found.last_time.city_inside
    whole, months = found.whole.areas, found.future
    assert (whole.upper - whole.lower).sum() < (months.upper - months.lower).sum()


def test_no_sum_crosses_a_gap():
    found = forecast_counts(grid_panel(COUNTS, 6, numbers=np.r_[0:57, 60:63]), "smoothing", horizon=6)
    assert found.last_time is None
    assert np.isnan(found.latest_counts).all()
    assert found.direction == 0


def test_a_fit_that_does_not_converge_is_not_used(monkeypatch):
    def failing(coefficient):
        monkeypatch.setattr(shares, "fit_glm", lambda *_, **__: Fit(np.arange(22) * coefficient, None, None, False))
        return shares.pooled(grid_panel(COUNTS, 6), LAST, 1)

    assert failing(50) == pytest.approx(failing(-50))


def test_the_default_beats_every_other_model_and_nears_the_truth():
    counts, means = seasonal_counts(100, 72, seed=5)
    panel = grid_panel(counts, 10)
    found = forecast_counts(panel, horizon=3, test_periods=24)
    errors = {name: each.rmse.value for name, each in found.scores.items()}
    assert min(errors, key=errors.get) == "best"
    assert errors["best"] < 1.1 * np.sqrt(np.mean((counts - means)[:, -24:] ** 2))
    assert all(0.93 < test.coverage < 0.97 for test in found.backtests)
    by_length = dict(zip(found.lag_study.lengths, found.lag_study.errors["lags"]))
    assert by_length[12] == errors["lags"] < by_length[1]


def test_the_default_learns_an_areas_own_season_and_the_days_of_the_week():
    means = np.full((16, 71), 30.0)
    means[5, 11::12] = 120
    forecast = forecast_counts(grid_panel(np.random.default_rng(0).poisson(means), 4)).future.forecast[:, 0]
    assert forecast[5] > 80
    assert np.delete(forecast, 5) == pytest.approx(30, rel=0.2)
    weekly = np.tile([10, 10, 10, 10, 10, 30, 30], (9, 10))
    future = forecast_counts(grid_panel(np.random.default_rng(0).poisson(weekly), 3, "day"), horizon=7).future
    assert future.forecast.mean(axis=0) == pytest.approx(weekly[0, :7], rel=0.15)


def test_a_glaring_yearly_event_is_forecast_and_a_single_spike_is_not():
    counts = np.random.default_rng(0).poisson(100, (64, 71))
    counts[5, 35::12] += 150
    counts[40, 59] += 150
    panel, last = grid_panel(counts, 8), np.array([70])
    pooled, corrected = (model(panel, last, 1)[0, :, 0] for model in (shares.pooled, combined))
    assert corrected[5] > max(190, pooled[5] + 15)
    assert corrected[40] < 150
    assert corrected.sum() == pytest.approx(pooled.sum(), rel=0.01)
    assert np.delete(corrected, [5, 40]) == pytest.approx(np.delete(pooled, [5, 40]), abs=5)  # noise is 10


def test_working_in_chunks_changes_nothing(monkeypatch):
    whole = shares.pooled(grid_panel(COUNTS, 6), LAST, 1)
    monkeypatch.setattr(shares, "_CHUNK", 7)
    assert shares.pooled(grid_panel(COUNTS, 6), LAST, 1) == pytest.approx(whole)


@pytest.mark.parametrize(("mean", "size"), [(1, 1e6), (4, 1e6), (30, 10), (2000, 200)])
def test_intervals_cover_negative_binomial_counts(mean, size):
    rng = np.random.default_rng(0)
    means = mean * rng.lognormal(0, 0.5, (4000, 1)) * np.ones(25)
    counts = rng.negative_binomial(size, size / (size + means))
    limits = count_limits(means[:, 0], error_variance(means[:, 1:], counts[:, 1:]))
    assert coverage(counts[:, 0], limits.lower, limits.upper) == pytest.approx(0.952, abs=0.012)


def test_equally_good_forecasts_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    changes = [
        score(np.zeros((30, 12)), *rng.normal(size=(2, 30, 12)) + rng.normal(0, 0.5, (2, 1, 12))).against_naive
        for _ in range(400)
    ]
    assert np.mean([change.upper < 0 or change.lower > 0 for change in changes]) < 0.08


@settings(max_examples=25)
@given(
    st.data(),
    st.sampled_from(["day", "week", "month", "quarter", "year"]),
    st.sampled_from(["best", "best", "lags", "smoothing", "naive"]),
)
def test_any_counts_give_ordered_limits_or_a_message(data, unit, model):
    shape = data.draw(st.tuples(st.integers(1, 5), st.integers(3, 20)))
    counts = data.draw(arrays(int, shape, elements=st.sampled_from([0, 0, 0, 1, 3, 500])))
    numbers = np.cumsum(data.draw(arrays(int, shape[1], elements=st.sampled_from([1, 1, 1, 1, 9]))))
    try:
        found = forecast_counts(grid_panel(counts, 1, unit, numbers), model, 2, 2)
    except UserError:
        assert model == "lags" or not (np.diff(numbers) == 1).any()
    else:
        future, city = found.future, found.whole.city
        for made in (future, found.whole.areas):
            assert ((made.lower >= 0) & (made.lower <= made.forecast) & (made.forecast <= made.upper)).all()
        assert 0 <= city.lower <= city.value <= city.upper
        assert model != "best" or future.forecast.max() < 5 * counts.sum(axis=0).max() + 1


@pytest.mark.parametrize(
    ("offences", "naive", "lags", "bound"), [(NINE, 32.77, 23.97, 21.35), (("BURGLARY",), 5.69, 4.75, 4.38)]
)
def test_chicago_2018_to_2019(data, offences, naive, lags, bound):
    panel = chicago(data, offences)
    found = forecast_counts(panel, test_periods=24)
    errors = {name: each.rmse.value for name, each in found.scores.items()}
    assert (errors["naive"], errors["lags"]) == pytest.approx((naive, lags), abs=0.006)
    assert min(errors, key=errors.get) == "best"
    assert errors["best"] <= bound
    assert 0.92 <= found.backtests[0].coverage <= 0.98


def test_intervals_for_a_rare_offence_are_not_too_wide(data):
    assert 0.92 <= forecast_counts(chicago(data, ("HOMICIDE",)), test_periods=24).backtests[0].coverage <= 0.98


def test_chicago_r2_in_2017(data):
    panel = replace(chicago(data, last_year=2017), population=None, covariates={})
    found = {name: forecast_counts(panel, name).backtests[0].score.r2 for name in ("naive", "lags")}
    assert found == pytest.approx({"naive": 0.965, "lags": 0.973}, abs=5e-4)
