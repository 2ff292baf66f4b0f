"""The weighted average of the normal approximations at the integration points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .integration import normalised
from .laplace import MOST_SKEWNESS, Conditional
from .marginals import LogRisks, Mixture
from .model import NotConverged, TrendModel

# In log risk, for one standard deviation of the term. By judgement: an effect this uncertain has no limit.
_LARGEST_FIXED_SD = 10.0


class Mixtures(NamedTuple):
    """The posteriors of the effects that are reported."""

    fixed: Mixture
    delta: Mixture  # each area's slope of log risk on time, less the city's
    own_trend: Mixture  # the city's trend plus delta


class Risks(NamedTuple):
    """Areas x periods."""

    mean: np.ndarray
    logs: LogRisks


class _Normal(NamedTuple):
    mean: np.ndarray
    variance: np.ndarray


class Average:
    """What has a value for every area and period is summed as it comes, so that no point's values are kept."""

    def __init__(self, model: TrendModel, added_covariance: np.ndarray, tick: Callable[[], None]) -> None:
        """`added_covariance` is what the period effects add to that of the fixed effects."""
        self._model = model
        self._added_covariance = added_covariance
        self._tick = tick
        self.log_weights: list[float] = []
        self.log_likelihoods: list[float] = []
        self._standardised_fixed: list[np.ndarray] = []
        self._fixed: list[_Normal] = []
        self._delta: list[_Normal] = []
        self._own_trend: list[_Normal] = []
        self._sums = np.zeros((4, *model.counts.shape))  # of log risk, its square and its cube, and of risk

    def add(self, conditional: Conditional, log_weight: float) -> None:
        """Take in one integration point."""
        if conditional.covariances.fixed.diagonal().max() > _LARGEST_FIXED_SD**2:
            raise NotConverged("the data set no limit to the trend or to the effect of an explanatory field")
        self._add_effects(conditional)
        # The sums are kept in units of the largest weight so far.
        largest = max(self.log_weights, default=log_weight)
        if log_weight > largest:
            self._sums *= np.exp(largest - log_weight)
        self._add_risks(conditional, np.exp(min(log_weight - largest, 0)))
        self.log_weights.append(log_weight)
        self.log_likelihoods.append(conditional.mean_log_likelihood)

    def _add_effects(self, conditional: Conditional) -> None:
        model, covariances = self._model, conditional.covariances
        effects = model.split(conditional.means)
        among_fixed = covariances.fixed + self._added_covariance
        rows = model.to_own_units
        trend = rows[1] if model.span else np.zeros(model.terms)
        # An area's own slope is the city's trend plus its delta, the area's departure from that trend. So its
        # variance is var(delta) + 2 cov(delta, trend) + var(trend).
        own_variance = covariances.delta + 2 * covariances.delta_fixed @ trend + trend @ among_fixed @ trend
        self._standardised_fixed.append(effects.fixed.copy())
        self._fixed.append(_Normal(rows @ effects.fixed, (rows @ among_fixed * rows).sum(axis=1)))
        self._delta.append(_Normal(effects.delta.copy(), covariances.delta))
        self._own_trend.append(_Normal(effects.delta + trend @ effects.fixed, own_variance))

    def _add_risks(self, conditional: Conditional, weight: float) -> None:
        """The moments of each log risk from its three cumulants, and the mean of the risk itself."""
        for part in self._model.parts:
            self._tick()
            mean = self._model.log_risk(conditional.means, part)
            variance = conditional.log_risk_variances[part]
            third = conditional.log_risk_thirds[part]
            self._sums[0, part] += weight * mean
            self._sums[1, part] += weight * (mean**2 + variance)
            self._sums[2, part] += weight * (mean * (mean**2 + 3 * variance) + third)
            self._sums[3, part] += weight * np.exp(mean + variance / 2 + third / 6)

    def seasons(self) -> np.ndarray:
        """The mean seasonal effect of each period."""
        terms = self._model.period_terms
        fixed = normalised(np.array(self.log_weights)) @ np.array(self._standardised_fixed)
        return terms[:, 2:] @ fixed[2 : terms.shape[1]]

    def mixtures(self) -> Mixtures:
        """Each effect's posterior, as a mixture of the points' normal distributions."""
        weights = normalised(np.array(self.log_weights))

        def mixture(normals: list[_Normal]) -> Mixture:
            means = np.array([normal.mean for normal in normals])
            variances = np.array([normal.variance for normal in normals])
            return Mixture(weights, means, np.sqrt(np.maximum(variances, 1e-30)))

        return Mixtures(mixture(self._fixed), mixture(self._delta), mixture(self._own_trend))

    def risks(self) -> Risks:
        """The mean of each risk, and the shape of its logarithm's posterior."""
        largest_weight = normalised(np.array(self.log_weights)).max()
        mean, square, cube, risk = self._sums * largest_weight
        sd = np.sqrt(np.maximum(square - mean**2, 1e-14))
        skewness = (cube - mean * (3 * square - 2 * mean**2)) / sd**3
        return Risks(risk, LogRisks(mean, sd, np.clip(skewness, -MOST_SKEWNESS, MOST_SKEWNESS)))
