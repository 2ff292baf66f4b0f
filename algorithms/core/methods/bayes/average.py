"""The weighted average of the normal approximations at the integration points."""

from collections.abc import Callable

import numpy as np

from .integration import normalised
from .laplace import MOST_SKEWNESS, Conditional
from .marginals import LogRisks, Mixture
from .model import NotConverged, TrendModel

_LARGEST_FIXED_SD = 10.0  # on the log of risk, for one standard deviation of the term


class Average:
    """What has a value for every area and period is summed as it comes."""

    def __init__(
        self, model: TrendModel, combinations: np.ndarray, added_covariance: np.ndarray, tick: Callable[[], None]
    ) -> None:
        self._model, self._combinations, self._tick = model, combinations, tick
        self._added_covariance = added_covariance
        self._fixed: list[np.ndarray] = []
        self.log_weights: list[float] = []
        self.log_likelihoods: list[float] = []
        self._normals: list[list[tuple[np.ndarray, np.ndarray]]] = []  # means and variances
        self._sums = np.zeros((4, *model.counts.shape))  # of log risk, its square and its cube, and of risk

    def add(self, conditional: Conditional, log_weight: float) -> None:
        model, rows, covariances = self._model, self._combinations, conditional.covariances
        if covariances.fixed.diagonal().max() > _LARGEST_FIXED_SD**2:
            raise NotConverged("the data set no limit to the trend or to the effect of an explanatory field")
        fixed, _, _, delta = model.split(conditional.means)
        self._fixed.append(fixed.copy())
        among_fixed = covariances.fixed + self._added_covariance
        trend = rows[1] if model.span else np.zeros(model.terms)
        own_variance = covariances.delta + 2 * covariances.delta_fixed @ trend + trend @ among_fixed @ trend
        self._normals.append(
            [
                (rows @ fixed, (rows @ among_fixed * rows).sum(axis=1)),
                (delta.copy(), covariances.delta),
                (delta + trend @ fixed, own_variance),
            ]
        )
        # The sums are kept in units of the largest weight so far.
        if log_weight > (largest := max(self.log_weights, default=log_weight)):
            self._sums *= np.exp(largest - log_weight)
        weight = np.exp(min(log_weight - largest, 0))
        self.log_weights.append(log_weight)
        self.log_likelihoods.append(conditional.mean_log_likelihood)
        for part in model.parts:
            self._tick()
            mean, variance = model.log_risk(conditional.means, part), conditional.log_risk_variances[part]
            third = conditional.log_risk_thirds[part]
            self._sums[0, part] += weight * mean
            self._sums[1, part] += weight * (mean**2 + variance)
            self._sums[2, part] += weight * (mean * (mean**2 + 3 * variance) + third)
            self._sums[3, part] += weight * np.exp(mean + variance / 2 + third / 6)

    def seasons(self) -> np.ndarray:
        """The mean seasonal effect of each period."""
        terms, fixed = self._model.period_terms, normalised(np.array(self.log_weights)) @ np.array(self._fixed)
        return terms[:, 2:] @ fixed[2 : terms.shape[1]]

    def mixtures(self) -> list[Mixture]:
        """Of the fixed effects, delta, and each area's own trend."""
        weights = normalised(np.array(self.log_weights))
        stacks = (np.array(normals) for normals in zip(*self._normals))
        return [Mixture(weights, stack[:, 0], np.sqrt(np.maximum(stack[:, 1], 1e-30))) for stack in stacks]

    def risks(self) -> tuple[np.ndarray, LogRisks]:
        share = normalised(np.array(self.log_weights)).max()
        mean, square, cube, risk = self._sums * share
        sd = np.sqrt(np.maximum(square - mean**2, 1e-14))
        skewness = (cube - mean * (3 * square - 2 * mean**2)) / sd**3
        return risk, LogRisks(mean, sd, np.clip(skewness, -MOST_SKEWNESS, MOST_SKEWNESS))
