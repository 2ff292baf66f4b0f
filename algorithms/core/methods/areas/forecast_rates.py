"""Next year's rates and their backtest, by a local level or by the regressions of Niu and others (2019, Figure 5)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from ...choices import checked
from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent
from ...records.panel import Panel, spread
from ...stats.ranking import highest
from ...time.backtest import Folds
from ...time.periods import Periods
from .intervals import Limits, count_limits, error_variance
from .local_level import local_level
from .rates import Exposure, require_at_most
from .scores import Score, coverage, score
from .stepwise import Selection, choose
from .yearly import PAPER_TERMS, History, Regression

RateModel = Literal["stepwise", "fixed", "best"]
Errors = Literal["clustered", "ordinary"]
MOST_AREA_PERIODS = 5_000_000  # the report's regressions then take minutes
_INFLATION = 1.6  # of the overdispersion, which earlier errors understate when a trend turns; 95% cover in Chicago


@dataclass(frozen=True, kw_only=True)
class RateTests:
    """Forecasts of the test periods' rates, as areas x periods. NaN where the model made none."""

    folds: Folds
    made: Limits
    observed: np.ndarray
    naive: np.ndarray  # the rate of the period before


@dataclass(frozen=True, kw_only=True)
class RateForecast:
    """The next period's rates. A rate is NaN for an area that lacks a value that the model needs."""

    exposure: Exposure
    model: RateModel
    history: History
    clustered: bool
    future: Limits
    tests: RateTests
    progress: Progress

    @property
    def periods(self) -> Periods:
        """Those of the panel."""
        return self.history.periods

    @property
    def tested(self) -> Periods:
        """Those on which the model was tested."""
        return self.periods[self.tests.folds.targets]

    @property
    def latest(self) -> np.ndarray:
        """The last period's rates."""
        return spread(self.history.counts[:, -1] / self.history.exposure[:, -2], self.history.kept)

    @property
    def future_counts(self) -> np.ndarray:
        """The forecast rates as numbers of incidents."""
        return self.future.forecast * spread(self.history.exposure[:, -1], self.history.kept)

    @cached_property
    def leading(self) -> np.ndarray:
        """The ten areas with the highest forecast."""
        return highest(self.future.forecast)

    @property
    def coverage(self) -> float:
        """The share of the test rates that lay inside their intervals."""
        return coverage(self.tests.observed, self.tests.made.lower, self.tests.made.upper)

    @cached_property
    def stepwise(self) -> Selection:
        """The stepwise choice of features on all the data."""
        return choose(self.history, self.clustered, cancel_only(self.progress))

    @property
    def regression(self) -> Regression | None:
        """The one that the forecast used; for the model `best`, the stepwise one."""
        return _fixed(self.history, self.clustered) if self.model == "fixed" else self.stepwise.model

    def score(self, model: str, folds: slice = slice(None)) -> Score:
        """Of a model or of `naive`, on the areas and periods that the chosen model forecast."""
        tests = self.tests
        own = {self.model: tests.made.forecast, "naive": tests.naive}
        made = own[model] if model in own else self._rivals[model]
        comparable = np.where(np.isnan(tests.made.forecast), np.nan, made)
        return score(tests.observed[:, folds], comparable[:, folds], tests.naive[:, folds])

    @cached_property
    def _rivals(self) -> dict[str, np.ndarray]:
        progress = cancel_only(self.progress)
        return {
            model: _backtest(self.exposure, self.tests.folds, model, self.clustered, progress).made.forecast
            for model in get_args(RateModel)
            if model != self.model
        }


def forecast_rates(
    panel: Panel,
    model: RateModel = "best",
    test_periods: int = 5,
    *,
    errors: Errors = "clustered",
    square_km: np.ndarray | None = None,
    progress: Progress = silent,
) -> RateForecast:
    """Forecast each area's rate in the next period, and test the model on the latest ones.

    The model "fixed" is the one at which Niu, Elsisy, Derzsy and Szymanski (2019), Applied Network Science 4, 127,
    arrive:

        rate[i, t] = b0 + b1 rate[i, t - 1] + b2 neighbours' rate[i, t - 1] + b3 neighbours' rate[i, t - 2]

    "stepwise" chooses its terms as they do (`stepwise.py`). The default, "best", is a Kalman filter that keeps the
    last rate where counts are large, and steadies it where they are small (`local_level.py`).

    Parameters
    ----------
    panel : Panel
        Counts by area and period, usually years. With a population, rates are per 1,000 people.
    model : str
        "best", "stepwise" or "fixed".
    test_periods : int
        How many of the latest periods to forecast from earlier ones alone.
    errors : str
        The regressions' standard errors: "clustered" by area and period, or the paper's "ordinary" ones.
    square_km : numpy.ndarray, optional
        Each area's ground, by which counts are divided if there is no population.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    RateForecast
        `future`, with 95% intervals; `tests` and `score`; and the `regression`.
    """
    clustered = checked(errors, Errors) == "clustered"
    require_at_most(MOST_AREA_PERIODS, panel)
    if not panel.counts[panel.populated].any():
        raise UserError("Every count is zero, so there are no rates to fit a model to. Check the filter.")
    exposure = Exposure(panel, square_km)
    history = History(exposure, len(panel.periods) - 1)
    future = _forecast(history, checked(model, RateModel), clustered, part(progress, 0, 0.2))
    if future is None:
        raise UserError(
            f"There is too little to fit the model on. It needs {'three' if model == 'fixed' else 'two'} "
            f"{panel.periods.unit}s running with no gap, and several areas whose rates differ. Choose the model "
            '"best", or give a longer span of data or more areas.'
        )
    folds = Folds.latest(panel.periods, test_periods, fewest_known=2)
    tests = _backtest(exposure, folds, model, clustered, part(progress, 0.2, 1))
    return RateForecast(
        exposure=exposure,
        model=model,
        history=history,
        clustered=clustered,
        future=future,
        tests=_without_untested(tests),
        progress=progress,
    )


def _backtest(exposure: Exposure, folds: Folds, model: RateModel, clustered: bool, progress: Progress) -> RateTests:
    counts = exposure.panel.counts
    forecast, lower, upper, observed, naive = np.full((5, len(counts), len(folds)), np.nan)
    for column, origin in enumerate(folds.origins.tolist()):
        stage = part(progress, column / len(folds), (column + 1) / len(folds))
        stage(0)
        past = History(exposure, origin, backtest=True)
        made = _forecast(past, model, clustered, stage) if past.kept.any() else None
        if made is None:
            continue
        forecast[:, column] = made.forecast
        lower[:, column] = made.lower
        upper[:, column] = made.upper
        rates = counts[:, origin : origin + 2] / spread(past.exposure[:, -2:], past.kept)
        rates[np.isnan(made.forecast)] = np.nan
        naive[:, column] = rates[:, 0]
        observed[:, column] = rates[:, 1]
    return RateTests(folds=folds, made=Limits(forecast, lower, upper), observed=observed, naive=naive)


def _without_untested(tests: RateTests) -> RateTests:
    """Less the periods for which the history was too short."""
    made = tests.made
    kept = ~np.isnan(made.forecast).all(axis=0)
    return RateTests(
        folds=Folds(tests.folds.origins[kept], tests.folds.targets[kept]),
        made=Limits(made.forecast[:, kept], made.lower[:, kept], made.upper[:, kept]),
        observed=tests.observed[:, kept],
        naive=tests.naive[:, kept],
    )


def _fixed(history: History, clustered: bool) -> Regression | None:
    targets = history.targets(2)
    possible = history.reaches_back(2) and history.estimable(PAPER_TERMS, targets) == PAPER_TERMS
    return history.fit(PAPER_TERMS, targets, clustered) if possible else None


def _forecast(history: History, model: RateModel, clustered: bool, progress: Progress) -> Limits | None:
    """The next period's rates, for all the panel's areas; None if the model cannot be fitted."""
    if model == "best":
        forecasts = local_level(history.counts, history.periods) / history.exposure[:, :-1]
        targets = history.targets(1)
        next_rates = forecasts[:, -1]
        earlier_rates = forecasts[:, targets - 1]
    else:
        fit = _fixed(history, clustered) if model == "fixed" else choose(history, clustered, progress).model
        if fit is None:
            return None
        targets = history.targets(max(term.lag for term in fit.terms))
        next_rates = np.maximum(history.next_rates(fit), 0)
        earlier_rates = np.maximum(history.design(fit.terms, targets) @ fit.coefficients, 0)

    # A rate's error depends on the count behind it, so the limits are set on counts.
    variance = error_variance(earlier_rates * history.exposure[:, targets], history.counts[:, targets])
    next_exposure = history.exposure[:, -1]
    counts = count_limits(next_rates * next_exposure, replace(variance, quadratic=variance.quadratic * _INFLATION))
    return Limits(
        forecast=spread(next_rates, history.kept),
        lower=spread(counts.lower / next_exposure, history.kept),
        upper=spread(counts.upper / next_exposure, history.kept),
    )
