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
from .intervals import count_interval, total_interval
from .lags import ERROR_LAGS, Coefficients, census_names, error_weights, lag_forecasts, standardised
from .scores import Score, coverage, score

CountModel = Literal["best", "lags", "census", "corrected", "smoothing", "seasonal", "naive"]
Forecaster = Callable[[Panel, np.ndarray, int, Progress], np.ndarray]
FEWEST_PERIODS = 3
MOST_PERIODS = 750
_CALIBRATION = 24  # earlier forecasts whose errors set an interval's width
_HISTORIES = (1, 2, 3, 4, 6, 9, 12, 15, 18, 24, 36)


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


@dataclass(frozen=True)
class Forecast:
    panel: Panel  # cut to the history that was used
    model: CountModel
    history: int
    future: Bounded
    backtests: list[Backtest]  # one for each step ahead
    folds: Folds
    progress: Progress

    @cached_property
    def leading(self) -> np.ndarray:
        return highest(self.future.forecast[:, 0])

    def score(self, model: str, history: int) -> Score:
        """One period ahead."""
        counts, origins = self.panel.counts, self.folds.origins
        made = models(self.panel, history)[model](self.panel, origins, 1, cancel_only(self.progress))[0]
        return score(counts[:, self.folds.targets], made, counts[:, origins])

    @cached_property
    def scores(self) -> dict[str, Score]:
        return {
            name: self.backtests[0].score if name == self.model else self.score(name, self.history)
            for name in models(self.panel, self.history)
            if name == self.model or name != "seasonal" or CYCLE[self.panel.periods.unit] > 1
        }

    @property
    def rival(self) -> str | None:
        """The best of the other models that made the same test forecasts."""
        made = self.scores[self.model].forecasts
        rivals = [name for name, found in self.scores.items() if name != self.model and found.forecasts == made]
        return min(rivals, key=lambda name: self.scores[name].rmse.value, default=None)

    @cached_property
    def lag_study(self) -> LagStudy:
        panel, progress = self.panel, cancel_only(self.progress)
        lengths = [length for length in _HISTORIES if length <= self.folds.targets[0] / 2]
        names = [name for name in ("lags", "census", "corrected") if name in models(panel, 1)]
        scores = {name: [self.score(name, length) for length in lengths] for name in names}
        complete = len(panel.counts) * len(self.folds)
        errors = {
            name: np.array([each.rmse.value if each.forecasts == complete else np.nan for each in found])
            for name, found in scores.items()
        }
        return LagStudy(
            lengths,
            {name: values for name, values in errors.items() if not np.isnan(values).all()},
            [each.r2 for each in scores["lags"]],
            standardised(panel, self.history, progress),
            error_weights(panel, self.history, progress),
        )


def models(panel: Panel, history: int) -> dict[str, Forecaster]:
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
    """At most half the periods are tested, and only those that follow another with no gap."""
    panel = replace(panel, counts=panel.counts[:, -MOST_PERIODS:], periods=panel.periods[-MOST_PERIODS:])
    periods, numbers, last = panel.periods, panel.periods.numbers, len(panel.periods) - 1
    folds = Folds.latest(periods, min(test_periods, len(periods) // 2))
    if not len(folds):
        raise UserError(f"No {periods.unit} follows another without a gap, so no forecast can be fitted or tested.")
    if checked(model, CountModel) not in models(panel, history):
        raise UserError('The model "census" needs a population, explanatory fields or a census table.')
    origins = np.arange(max(folds.targets[0] - _CALIBRATION - 2 * horizon + 1, 0), last + 1)
    if len(panel.counts) * (len(origins) + RECENT + horizon) * horizon > limits.AREA_PERIODS:
        raise UserError(
            f"Testing {len(panel.counts):,} areas {horizon} {periods.unit}s ahead takes over {limits.AREA_PERIODS:,} "
            "forecasts, which is the limit. Lower HORIZON or TEST_PERIODS, or use larger areas."
        )
    forecasts = models(panel, history)[model](panel, origins, horizon, part(progress, 0, 0.7))
    if np.isnan(forecasts[:, :, -1]).all(axis=1).any():
        raise UserError(_too_short(model, history, periods))

    def bounded(step: int, origin: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, Estimate]:
        progress(0.7 + 0.3 * (step - 1) / horizon)
        past = np.flatnonzero(np.isin(numbers[origins] + step, numbers[: origin + 1]))[-_CALIBRATION:]
        errors = forecasts[step - 1][:, past], panel.counts[:, np.searchsorted(numbers, numbers[origins[past]] + step)]
        values = forecasts[step - 1, :, origin - origins[0]]
        total = np.nan if np.isnan(values).all() else float(np.nansum(values))
        return values, *count_interval(values, *errors), Estimate(total, *total_interval(total, *errors))

    def gathered(span: Periods, parts: list[tuple[np.ndarray, np.ndarray, np.ndarray, Estimate]]) -> Bounded:
        values, lower, upper, totals = zip(*parts)
        return Bounded(span, np.array(values).T, np.array(lower).T, np.array(upper).T, list(totals))

    backtests, future = [], []
    for step in range(1, horizon + 1):
        future.append(bounded(step, last))
        if len(ahead := folds.ahead(periods, step)):
            made = gathered(periods[ahead.targets], [bounded(step, origin) for origin in ahead.origins])
            seen = panel.counts[:, ahead.targets]
            result = score(seen, made.forecast, panel.counts[:, ahead.origins])
            backtests.append(Backtest(step, made, seen, result, coverage(seen, made.lower, made.upper)))
    return Forecast(panel, model, history, gathered(periods.following(horizon), future), backtests, folds, progress)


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
