"""One rolling-origin backtest for every model of counts, and the forecast that follows it.

A model takes a panel and origins, and forecasts from each origin with the periods up to it alone. The forecast of the
future is simply the one from the last origin, so what is scored is what is issued.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from ... import limits
from ...choices import checked
from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent
from ...records.panel import Panel
from ...stats.ranking import highest
from ...stats.significance import Estimate
from ...time.backtest import Folds
from ...time.periods import CYCLE, Periods
from .baselines import naive, seasonal_naive, smoothing
from .corrections import RECENT, combined
from .horizon import HorizonForecast, TestedHorizon, horizon_forecast, recorded_after
from .intervals import Limits, city_total, count_limits, error_variance, total_limits
from .lags import ERROR_LAGS, Coefficients, census_names, error_weights, lag_forecasts, standardised
from .scores import Score, coverage, score

CountModel = Literal["best", "lags", "census", "corrected", "smoothing", "seasonal", "naive"]
# (panel, origins, horizon, progress) to forecasts as steps ahead x areas x origins
Forecaster = Callable[[Panel, np.ndarray, int, Progress], np.ndarray]
FEWEST_PERIODS = 3
MOST_PERIODS = 750  # the city's model costs the cube of their number
_CALIBRATION = 24  # earlier forecasts whose errors set an interval's width: two years of months
_HISTORIES = (1, 2, 3, 4, 6, 9, 12, 15, 18, 24, 36)  # numbers of lags, spanning the paper's Figure 3


@dataclass(frozen=True)
class Bounded:
    """Forecasts with their 95% intervals: areas x periods, and summed over areas for each period."""

    periods: Periods
    forecast: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    totals: list[Estimate]


@dataclass(frozen=True)
class Backtest:
    """How the forecasts of the test periods did, from so many periods before."""

    step: int  # periods ahead
    made: Bounded
    observed: np.ndarray
    score: Score
    coverage: float


@dataclass(frozen=True)
class LagStudy:
    """The paper's Figures 3 and 4."""

    lengths: list[int]  # the numbers of lags that leave periods to fit on
    errors: dict[str, np.ndarray]  # each model's RMSE by length; NaN where it could not make every test forecast
    r2: list[float]  # of the model "lags"
    coefficients: Coefficients | None
    carried: np.ndarray | None  # the correction's weights


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """The coming periods' counts, and how the same model did on the latest ones."""

    panel: Panel  # cut to the history that was used
    model: CountModel
    history: int
    future: Bounded  # period by period
    whole: HorizonForecast  # those periods together
    last_time: TestedHorizon | None  # the forecast of as many periods, made that long ago
    backtests: list[Backtest]  # one for each step ahead
    folds: Folds
    progress: Progress

    @property
    def horizon(self) -> int:
        """How many periods were forecast."""
        return len(self.future.periods)

    @cached_property
    def leading(self) -> np.ndarray:
        """The ten areas that expect most over the whole horizon."""
        return highest(self.whole.areas.forecast)

    @cached_property
    def latest_counts(self) -> np.ndarray:
        """Each area's incidents in as many periods as are forecast; NaN if a gap or the data's start is among them."""
        numbers = self.panel.periods.numbers
        unbroken = len(numbers) >= self.horizon and numbers[-1] - numbers[-self.horizon] == self.horizon - 1
        counts = self.panel.counts[:, -self.horizon :].sum(axis=1)
        return counts if unbroken else np.full(len(counts), np.nan)

    @property
    def direction(self) -> int:
        """1 or -1 if the city's whole interval lies above or below those latest counts; otherwise 0."""
        latest = self.latest_counts[~np.isnan(self.whole.areas.forecast)].sum()
        return int(self.whole.city.lower > latest) - int(self.whole.city.upper < latest)

    def score(self, model: str, history: int) -> Score:
        """Any model's errors on the test periods, one period ahead."""
        counts, origins = self.panel.counts, self.folds.origins
        forecaster = models(self.panel, history)[model]
        made = forecaster(self.panel, origins, 1, cancel_only(self.progress))[0]
        return score(counts[:, self.folds.targets], made, counts[:, origins])

    @cached_property
    def scores(self) -> dict[str, Score]:
        """Those of every model. For years, the seasonal rule is the naive one, and is not repeated."""
        has_seasons = CYCLE[self.panel.periods.unit] > 1
        return {
            name: self.backtests[0].score if name == self.model else self.score(name, self.history)
            for name in models(self.panel, self.history)
            if name == self.model or name != "seasonal" or has_seasons
        }

    @property
    def rival(self) -> str | None:
        """The best of the other models that made the same test forecasts."""
        made = self.scores[self.model].forecasts
        rivals = [name for name, found in self.scores.items() if name != self.model and found.forecasts == made]
        return min(rivals, key=lambda name: self.scores[name].rmse.value, default=None)

    @cached_property
    def lag_study(self) -> LagStudy:
        """The paper's models, with each length of history."""
        panel, progress = self.panel, cancel_only(self.progress)
        lengths = [length for length in _HISTORIES if length <= self.folds.targets[0] / 2]
        names = [name for name in ("lags", "census", "corrected") if name in models(panel, 1)]
        scores = {name: [self.score(name, length) for length in lengths] for name in names}
        every_forecast = len(panel.counts) * len(self.folds)
        errors = {
            name: np.array([each.rmse.value if each.forecasts == every_forecast else np.nan for each in found])
            for name, found in scores.items()
        }
        return LagStudy(
            lengths=lengths,
            errors={name: values for name, values in errors.items() if not np.isnan(values).all()},
            r2=[each.r2 for each in scores["lags"]],
            coefficients=standardised(panel, self.history, progress),
            carried=error_weights(panel, self.history, progress),
        )


def models(panel: Panel, history: int) -> dict[str, Forecaster]:
    """The models that this panel allows, by name."""
    lags = partial(lag_forecasts, history=history)
    return {
        "best": combined,
        "lags": lags,
        **({"census": partial(lags, census=True)} if census_names(panel) else {}),
        "corrected": partial(lags, corrected=True),
        "smoothing": smoothing,
        "seasonal": seasonal_naive,
        "naive": naive,
    }


def forecast_counts(
    panel: Panel,
    model: CountModel = "best",
    history: int = 12,
    horizon: int = 1,
    test_periods: int = 12,
    progress: Progress = silent,
) -> Forecast:
    """Forecast each area's count in the coming periods, and test the model on the latest ones.

    The model "lags" is that of Niu, Elsisy, Derzsy and Szymanski (2019), Applied Network Science 4, 127:

        count[i, t] = w0 + w1 count[i, t - 1] + ... + wH count[i, t - H]

    The default, "best", forecasts the city's total (`city.py`), shares it among the areas by a Poisson regression
    (`shares.py`), and corrects its own regular errors (`corrections.py`). Intervals are negative binomial, with a
    variance fitted to the model's earlier errors.

    Parameters
    ----------
    panel : Panel
        Counts by area and period. The latest 750 periods are used.
    model : str
        "best"; the paper's "lags", "census" or "corrected"; or the plain "smoothing", "seasonal" or "naive".
    history : int
        H, the number of lags in the paper's models.
    horizon : int
        How many periods to forecast.
    test_periods : int
        How many of the latest periods to test on. At most half of all are tested, and none that follows a gap.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Forecast
        `future`, period by period; `whole`, their sum; `last_time`, how the same sum did one horizon ago; and
        `backtests` and `scores`, beside the plain rules.
    """
    panel = replace(panel, counts=panel.counts[:, -MOST_PERIODS:], periods=panel.periods[-MOST_PERIODS:])
    periods = panel.periods
    folds = Folds.latest(periods, min(test_periods, len(periods) // 2))
    if not len(folds):
        raise UserError(f"No {periods.unit} follows another without a gap, so no forecast can be fitted or tested.")
    if checked(model, CountModel) not in models(panel, history):
        raise UserError('The model "census" needs a population, explanatory fields or a census table.')

    # Far enough back for the first test forecast's interval to have earlier errors of its own.
    first_origin = max(folds.targets[0] - _CALIBRATION - 2 * horizon + 1, 0)
    origins = np.arange(first_origin, len(periods))
    if len(panel.counts) * (len(origins) + RECENT + horizon) * horizon > limits.AREA_PERIODS:
        raise UserError(
            f"Testing {len(panel.counts):,} areas {horizon} {periods.unit}s ahead takes over {limits.AREA_PERIODS:,} "
            "forecasts, which is the limit. Lower HORIZON or TEST_PERIODS, or use larger areas."
        )
    forecasts = models(panel, history)[model](panel, origins, horizon, part(progress, 0, 0.7))
    if np.isnan(forecasts[:, :, -1]).all(axis=1).any():
        raise UserError(_too_short(model, history, periods))

    replay = _Replay(panel, origins, forecasts, cancel_only(progress))
    backtests = []
    for step in range(1, horizon + 1):
        progress(0.7 + 0.3 * (step - 1) / horizon)
        tested = folds.ahead(periods, step)
        if len(tested):
            backtests.append(replay.backtest(step, tested))
    return Forecast(
        panel=panel,
        model=model,
        history=history,
        future=replay.future(),
        whole=replay.whole(origins[-1]),
        last_time=replay.last_time(),
        backtests=backtests,
        folds=folds,
        progress=progress,
    )


@dataclass(frozen=True)
class _OnePeriod:
    areas: Limits
    city: Estimate


@dataclass(frozen=True)
class _Replay:
    """A model's forecasts from consecutive origins. Each gets the interval that it would have had when it was made."""

    panel: Panel
    origins: np.ndarray  # positions among the periods
    forecasts: np.ndarray  # steps ahead x areas x origins
    progress: Progress

    @property
    def horizon(self) -> int:
        return len(self.forecasts)

    def future(self) -> Bounded:
        steps = [self._one_period(self.origins[-1], step) for step in range(1, self.horizon + 1)]
        return _side_by_side(self.panel.periods.following(self.horizon), steps)

    def backtest(self, step: int, folds: Folds) -> Backtest:
        each = [self._one_period(origin, step) for origin in folds.origins]
        made = _side_by_side(self.panel.periods[folds.targets], each)
        observed = self.panel.counts[:, folds.targets]
        errors = score(observed, made.forecast, naive=self.panel.counts[:, folds.origins])
        return Backtest(step, made, observed, errors, coverage(observed, made.lower, made.upper))

    def whole(self, origin: int) -> HorizonForecast:
        periods = self.panel.periods
        if self.horizon == 1:
            only = self._one_period(origin, 1)
            return HorizonForecast(periods[: origin + 1].following(), only.areas, only.city)
        column = origin - self.origins[0]
        return horizon_forecast(self._sums, self._recorded, self.origins, column, periods, self.horizon)

    def last_time(self) -> TestedHorizon | None:
        column = len(self.origins) - 1 - self.horizon
        if column < 0:
            return None
        recorded = np.where(np.isnan(self._sums[:, column]), np.nan, self._recorded[:, column])
        return None if np.isnan(city_total(recorded)) else TestedHorizon(self.whole(self.origins[column]), recorded)

    @cached_property
    def _sums(self) -> np.ndarray:
        return self.forecasts.sum(axis=0)

    @cached_property
    def _recorded(self) -> np.ndarray:
        return recorded_after(self.panel.counts, self.panel.periods, self.origins, self.horizon)

    def _one_period(self, origin: int, step: int) -> _OnePeriod:
        self.progress(0)
        numbers = self.panel.periods.numbers
        target_numbers = numbers[self.origins] + step
        outcome_known = np.isin(target_numbers, numbers[: origin + 1])
        past = np.flatnonzero(outcome_known)[-_CALIBRATION:]
        earlier = self.forecasts[step - 1][:, past]
        observed = self.panel.counts[:, np.searchsorted(numbers, target_numbers[past])]

        forecast = self.forecasts[step - 1, :, origin - self.origins[0]]
        areas = count_limits(forecast, error_variance(earlier, observed))
        return _OnePeriod(areas, total_limits(forecast, earlier, observed))


def _side_by_side(periods: Periods, each: list[_OnePeriod]) -> Bounded:
    return Bounded(
        periods=periods,
        forecast=np.column_stack([one.areas.forecast for one in each]),
        lower=np.column_stack([one.areas.lower for one in each]),
        upper=np.column_stack([one.areas.upper for one in each]),
        totals=[one.city for one in each],
    )


def _too_short(model: str, history: int, periods: Periods) -> str:
    needed = {"seasonal": CYCLE[periods.unit], "corrected": history + ERROR_LAGS + 1}.get(model, history + 1)
    breaks = np.flatnonzero(np.diff(periods.numbers) > 1)
    unbroken = len(periods) - (breaks[-1] + 1 if len(breaks) else 0)
    census = ", and census values known by then" if model == "census" else ""
    fewer = "" if model == "seasonal" else ", lower HISTORY"
    return (
        f'The model "{model}" has too little history. It needs the latest {needed} {periods.unit}s or more with no gap'
        f'{census}; with few areas it needs more. The data end with {unbroken}. Choose the model "best"{fewer} or '
        "give a longer span."
    )
