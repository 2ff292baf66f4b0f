"""Where the next period's incidents will fall, site by site: a Poisson regression on faded counts.

    expected[site] is in proportion to exp(sum of coefficient * term[site])

`terms.py` defines the terms. The coefficients start from their usual values, and a ridge penalty lets them move only
as far as the latest periods warrant. The constants here were chosen on Chicago's 2016.
"""

from dataclasses import dataclass

import numpy as np

from ...progress import Progress, cancel_only, silent
from ...stats.glm import Fit, fit_glm
from .history import History
from .terms import RECENT_TERMS, Design, Terms

TRAINING_PERIODS, REFIT_EVERY = 26, 4
RIDGE = 50.0  # a prior standard deviation of 0.14 about each usual coefficient
_LEADING_SITES = 200  # these weigh 1 in the fit, and the others less, in step with their risk
_SHARE_PRIOR = 0.1  # incidents added above and below the busiest sites' share of the city


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """Each site's outlook for the period after the origin."""

    expected: np.ndarray  # incidents; 0 at a site that is not yet known
    lift: np.ndarray  # the factor in that which comes from the recent terms


@dataclass(frozen=True, kw_only=True)
class TrainingSample:
    """The busiest sites' terms as of one period, and their counts in the next."""

    terms: np.ndarray  # sites x terms; centred, which stands in for an intercept of the period's own
    offset: np.ndarray  # each site's log share of the weighted counts, under the usual coefficients
    weights: np.ndarray
    observed: np.ndarray


class Forecaster:
    """A forecast depends on the periods up to its origin alone, so a backtest replays the very plans."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.design = Design(history)
        self.usual = np.array(list(self.design.usual.values()))
        self.failed_fits = 0  # those that did not converge, for which the usual coefficients stood in
        self._samples: dict[int, TrainingSample] = {}  # by the period that they foretell
        self._fits: dict[int, np.ndarray] = {}  # by the last period that they were trained on

    def forecast(self, origin: int, progress: Progress = silent) -> Forecast:
        """The outlook for the period after `origin`."""
        coefficients = self._coefficients(origin, progress)
        terms = self.design.terms(origin, progress)
        if origin + 1 < len(self.history.numbers):  # a later fit will want these terms again
            self._samples[origin + 1] = self._sample_from(terms, origin + 1)

        expected = np.zeros(len(self.history.sizes))
        lift = np.ones(len(self.history.sizes))
        if len(terms.sites):
            log_risk = coefficients @ terms.values
            risk = np.exp(log_risk - log_risk.max())
            expected[terms.sites] = risk / risk[terms.busiest].sum() * self._due_at_busiest(origin, progress)
            recent = slice(len(RECENT_TERMS))
            lift[terms.sites] = np.exp(coefficients[recent] @ terms.values[recent])
        return Forecast(expected=expected, lift=lift)

    def training_sample(self, target: int, progress: Progress = silent) -> TrainingSample:
        """The sample whose outcome is the period `target`."""
        if target not in self._samples:
            terms = self.design.terms(target - 1, progress, busiest_only=True)
            self._samples[target] = self._sample_from(terms, target)
        return self._samples[target]

    def _sample_from(self, terms: Terms, target: int) -> TrainingSample:
        values = terms.values[:, terms.busiest].T
        log_risk = values @ self.usual
        least_leading = np.sort(log_risk)[-_LEADING_SITES:].min(initial=np.inf)
        weights = np.exp(np.minimum(log_risk - least_leading, 0))
        log_share = log_risk - np.logaddexp.reduce(log_risk + np.log(weights))
        mean_terms = (weights * np.exp(log_share)) @ values
        return TrainingSample(
            terms=(values - mean_terms).astype(np.float32),
            offset=log_share,
            weights=weights,
            observed=self.history.observed(target)[terms.sites[terms.busiest]],
        )

    def _training_targets(self, origin: int) -> list[int]:
        """The latest periods up to `origin` that are whole, and follow another with no gap."""
        periods = np.arange(max(origin + 1 - TRAINING_PERIODS, 1), origin + 1)
        follows = np.diff(self.history.numbers)[periods - 1] == 1
        return periods[self.history.complete[periods] & follows].tolist()

    def _coefficients(self, origin: int, progress: Progress) -> np.ndarray:
        # Refits fall on fixed dates, whichever period a run begins with.
        numbers = self.history.numbers
        last_refit = int(np.searchsorted(numbers, numbers[origin] // REFIT_EVERY * REFIT_EVERY))
        if last_refit not in self._fits:
            self._fits[last_refit] = self._refit(last_refit, progress)
        return self._fits[last_refit]

    def _refit(self, origin: int, progress: Progress) -> np.ndarray:
        samples = [self.training_sample(target, progress) for target in self._training_targets(origin)]
        samples = [sample for sample in samples if sample.observed.any()]
        if not samples:
            return self.usual
        fit = fit_departures(samples, RIDGE, cancel_only(progress))
        if not fit.converged:
            self.failed_fits += 1
            return self.usual
        return self.usual + fit.coefficients[:-1]

    def _due_at_busiest(self, origin: int, progress: Progress) -> float:
        """The city's pace, times the share of it that the busiest sites of each time went on to hold."""
        history = self.history
        held = np.zeros(len(history.numbers))
        trained = np.zeros(len(history.numbers), bool)
        for target in self._training_targets(origin):
            held[target] = self.training_sample(target, progress).observed.sum()
            trained[target] = True
        at_busiest = history.pace(held, origin, trained) + _SHARE_PRIOR
        in_city = history.pace(history.totals, origin, trained) + _SHARE_PRIOR
        return history.pace(history.totals, origin) * at_busiest / in_city


def fit_departures(samples: list[TrainingSample], ridge: float, progress: Progress = silent) -> Fit:
    """The weighted Poisson fit of how far each coefficient lies from its usual value. The last is an intercept."""
    observed = np.concatenate([sample.observed for sample in samples])
    weights = np.concatenate([sample.weights for sample in samples])
    offset = np.concatenate([sample.offset + np.log(sample.weights @ sample.observed) for sample in samples])
    terms = np.concatenate([sample.terms for sample in samples])
    design = np.column_stack([terms, np.ones(len(observed))])
    penalties = np.append(np.full(terms.shape[1], ridge), 0)
    start = np.zeros(len(penalties))
    return fit_glm(
        design, observed, "poisson", offset=offset, weights=weights, ridge=penalties, start=start, progress=progress
    )
