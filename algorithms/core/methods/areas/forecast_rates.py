"""Next year's rates and their backtest, by a local level or by the regressions of Niu and others (2019, Figure 5)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from ...choices import checked
from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent
from ...records.panel import spread
from ...stats.ranking import highest
from ...time.backtest import Folds
from ...time.periods import Periods
from .intervals import count_interval
from .local_level import local_level
from .rates import Exposure, require_at_most
from .scores import Score, coverage, score
from .stepwise import Step, choose
from .yearly import PAPER_TERMS, History, Regression

RateModel = Literal["stepwise", "fixed", "best"]
Errors = Literal["clustered", "ordinary"]
MOST_AREA_PERIODS = 5_000_000  # the report's regressions then take minutes
_INFLATION = 1.6  # of the overdispersion, which earlier errors understate when a trend turns; 95% cover in Chicago


@dataclass(frozen=True)
class RateForecast:
    """A rate is NaN for an area that lacks a value that the model needs."""

    exposure: Exposure
    model: RateModel
    history: History
    clustered: bool
    future: np.ndarray  # (forecast, lower, upper) x areas
    folds: Folds
    tests: np.ndarray  # (forecast, lower, upper, observed, naive) x areas x folds
    progress: Progress

    @property
    def periods(self) -> Periods:
        return self.history.periods

    @property
    def tested(self) -> Periods:
        return self.periods[self.folds.targets]

    @property
    def latest(self) -> np.ndarray:
        """The last period's rates."""
        return spread(self.history.counts[:, -1] / self.history.exposure[:, -2], self.history.kept)

    @property
    def future_counts(self) -> np.ndarray:
        return self.future[0] * spread(self.history.exposure[:, -1], self.history.kept)

    @cached_property
    def leading(self) -> np.ndarray:
        return highest(self.future[0])

    @property
    def coverage(self) -> float:
        return coverage(self.tests[3], self.tests[1], self.tests[2])

    @cached_property
    def stepwise(self) -> tuple[Regression | None, list[Step]]:
        return choose(self.history, self.clustered, cancel_only(self.progress))

    @property
    def regression(self) -> Regression | None:
        """The one that the forecast used; for the model `best`, the stepwise one."""
        return _fixed(self.history, self.clustered) if self.model == "fixed" else self.stepwise[0]

    def score(self, model: str, folds: slice = slice(None)) -> Score:
        """Of a model or of `naive`, on the areas and periods that the chosen model forecast."""
        own, _, _, observed, naive = self.tests
        made = own if model == self.model else naive if model == "naive" else self._rivals[model]
        return score(observed[:, folds], np.where(np.isnan(own), np.nan, made)[:, folds], naive[:, folds])

    @cached_property
    def _rivals(self) -> dict[str, np.ndarray]:
        return {
            model: _backtest(self.exposure, self.folds, model, self.clustered, cancel_only(self.progress))[0]
            for model in get_args(RateModel)
            if model != self.model
        }


def forecast_rates(
    exposure: Exposure,
    model: RateModel = "best",
    test_periods: int = 5,
    errors: Errors = "clustered",
    progress: Progress = silent,
) -> RateForecast:
    panel, clustered = exposure.panel, checked(errors, Errors) == "clustered"
    require_at_most(MOST_AREA_PERIODS, panel)
    if not panel.counts[panel.populated].any():
        raise UserError("Every count is zero, so there are no rates to fit a model to. Check the filter.")
    history = History(exposure, len(panel.periods) - 1)
    if (future := _forecast(history, checked(model, RateModel), clustered, part(progress, 0, 0.2))) is None:
        raise UserError(
            f"There is too little to fit the model on. It needs {'three' if model == 'fixed' else 'two'} "
            f"{panel.periods.unit}s running with no gap, and several areas whose rates differ. Choose the model "
            '"best", or give a longer span of data or more areas.'
        )
    folds = Folds.latest(panel.periods, test_periods, 2)
    tests = _backtest(exposure, folds, model, clustered, part(progress, 0.2, 1))
    made = ~np.isnan(tests[0]).all(axis=0)
    folds = Folds(folds.origins[made], folds.targets[made])
    return RateForecast(exposure, model, history, clustered, future, folds, tests[:, :, made], progress)


def _backtest(exposure: Exposure, folds: Folds, model: RateModel, clustered: bool, progress: Progress) -> np.ndarray:
    counts = exposure.panel.counts

    def tried(origin: int, stage: Progress) -> np.ndarray | float:
        past = History(exposure, origin, backtest=True)
        if not past.kept.any() or (made := _forecast(past, model, clustered, stage)) is None:
            return np.nan
        naive, observed = (counts[:, origin : origin + 2] / spread(past.exposure[:, -2:], past.kept)).T
        return np.where(np.isnan(made[0]), np.nan, [*made, observed, naive])

    tests = np.empty((5, len(counts), len(folds)))
    for column, (_, made) in enumerate(folds.roll(tried, progress)):
        tests[:, :, column] = made
    return tests


def _fixed(history: History, clustered: bool) -> Regression | None:
    targets = history.targets(2)
    possible = history.reaches_back(2) and history.estimable(PAPER_TERMS, targets) == PAPER_TERMS
    return history.fit(PAPER_TERMS, targets, clustered) if possible else None


def _forecast(history: History, model: RateModel, clustered: bool, progress: Progress) -> np.ndarray | None:
    """The next rates and their limits. A rate's error depends on the count behind it, so limits are set on counts."""
    if model == "best":
        forecasts, targets = local_level(history.counts, history.periods) / history.exposure[:, :-1], history.targets(1)
        rates, earlier = forecasts[:, -1], forecasts[:, targets - 1]
    else:
        fit = _fixed(history, clustered) if model == "fixed" else choose(history, clustered, progress)[0]
        if fit is None:
            return None
        targets = history.targets(max(term.lag for term in fit.terms))
        rates = np.maximum(history.next_rates(fit), 0)
        earlier = np.maximum(history.design(fit.terms, targets) @ fit.coefficients, 0)
    later = history.exposure[:, -1]
    limits = count_interval(
        rates * later, earlier * history.exposure[:, targets], history.counts[:, targets], _INFLATION
    )
    return spread(np.column_stack([rates, *np.array(limits) / later]), history.kept).T
