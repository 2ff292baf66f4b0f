"""One rolling-origin backtest for every model of counts, and the forecast that follows it.

A model takes a panel and origins, and forecasts from each origin with the periods up to it alone. The forecast of the
future is simply the one from the last origin, so what is scored is what is issued.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .. import limits
from ..errors import UserError
from ..panel import Panel
from ..periods import CYCLE, Periods
from ..progress import Progress, part, silent
from ..significance import Estimate
from .baselines import naive, seasonal_naive, smoothing
from .combine import RECENT, combined
from .intervals import count_interval, total_interval
from .lags import ERROR_LAGS, census_names, lag_forecasts
from .scores import Score, coverage, score

Model = Callable[[Panel, np.ndarray, int, Progress], np.ndarray]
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
class Forecast:
    future: Bounded
    backtests: list[Backtest]  # one for each step ahead
    tested: np.ndarray  # the positions of the test periods


def models(panel: Panel, history: int) -> dict[str, Model]:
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


def latest(panel: Panel) -> Panel:
    """The panel cut to the longest history that is used."""
    return replace(panel, counts=panel.counts[:, -MOST_PERIODS:], periods=panel.periods[-MOST_PERIODS:])


def forecast_counts(
    panel: Panel,
    model: str = "best",
    history: int = 12,
    horizon: int = 1,
    test_periods: int = 12,
    progress: Progress = silent,
) -> Forecast:
    """At most half the periods are tested, and only those that follow another with no gap."""
    periods, numbers, last = panel.periods, panel.periods.numbers, len(panel.periods) - 1
    tested = periods.steps[-min(test_periods, len(periods) // 2) :] + 1
    if not len(tested):
        raise UserError(f"No {periods.unit} follows another without a gap, so no forecast can be fitted or tested.")
    if model not in models(panel, history):
        raise UserError('The model "census" needs a population, explanatory fields or a census table.')
    origins = np.arange(max(tested[0] - _CALIBRATION - 2 * horizon + 1, 0), last + 1)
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
        targets = tested[np.isin(numbers[tested] - step, numbers)]
        if len(targets):
            starts = np.searchsorted(numbers, numbers[targets] - step)
            made = gathered(periods[targets], [bounded(step, origin) for origin in starts])
            seen = panel.counts[:, targets]
            result = score(seen, made.forecast, panel.counts[:, starts])
            backtests.append(Backtest(step, made, seen, result, coverage(seen, made.lower, made.upper)))
    return Forecast(gathered(periods.following(horizon), future), backtests, tested)


def score_model(panel: Panel, model: Model, tested: np.ndarray, progress: Progress = silent) -> Score:
    """One period ahead."""
    return score(panel.counts[:, tested], model(panel, tested - 1, 1, progress)[0], panel.counts[:, tested - 1])


def skill_by_history(
    panel: Panel, tested: np.ndarray, progress: Progress = silent
) -> tuple[list[int], dict[str, list[Score]]]:
    """The paper's Figures 3 and 4: its models' scores for each number of lags that leaves periods to fit on."""
    lengths = [length for length in _HISTORIES if length <= tested[0] / 2]
    scores: dict[str, list[Score]] = {name: [] for name in ("lags", "census", "corrected") if name in models(panel, 1)}
    for index, length in enumerate(lengths):
        stage = part(progress, index / len(lengths), (index + 1) / len(lengths))
        for name, found in scores.items():
            found.append(score_model(panel, models(panel, length)[name], tested, stage))
    return lengths, scores


def _too_short(model: str, history: int, periods: Periods) -> str:
    needed = {"seasonal": CYCLE[periods.unit], "corrected": history + ERROR_LAGS + 1}.get(model, history + 1)
    breaks = np.flatnonzero(np.diff(periods.numbers) > 1)
    unbroken = len(periods) - (breaks[-1] + 1 if len(breaks) else 0)
    return (
        f'The model "{model}" has too little history. It needs the latest {needed} {periods.unit}s or more with no gap'
        f"{', and census values known by then' * (model == 'census')}; with few areas it needs more. The data end with "
        f'{unbroken}. Choose the model "best"{", lower HISTORY" * (model != "seasonal")} or give a longer span.'
    )
