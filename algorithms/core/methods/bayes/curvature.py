"""The precision matrix of the normal approximation to the effects: the prior's, plus the likelihood's curvature.

It is never built whole. delta and then u are local to an area and are eliminated by division. What is left for s has
the sparsity of the neighbour graph, and what is left after that is a small dense matrix for the fixed effects.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .field import Constrained
from .model import Spreads, TrendModel
from .takahashi import inverse_root


@dataclass(frozen=True, kw_only=True)
class Covariances:
    """Of the fixed effects, and of each area's level (s + u) and delta."""

    fixed: np.ndarray  # terms x terms
    level: np.ndarray
    delta: np.ndarray
    level_delta: np.ndarray
    level_fixed: np.ndarray  # areas x terms
    delta_fixed: np.ndarray
    given_fixed: np.ndarray  # 3 x areas: level, level_delta and delta, were the fixed effects known

    def of_log_risk(self, model: TrendModel, part: slice) -> np.ndarray:
        """Variances, as areas x periods: of the area's line and of the fixed terms, and twice their covariance."""
        terms, time = model.period_terms, model.time
        shared = terms.shape[1]  # the fixed effects before the covariates
        level_fixed = self.level_fixed[part]
        delta_fixed = self.delta_fixed[part]

        of_line = np.array([self.level[part], 2 * self.level_delta[part], self.delta[part]])
        result = of_line.T @ model.powers[:, :3].T
        result += level_fixed[:, :shared] @ (2 * terms.T) + delta_fixed[:, :shared] @ (2 * time * terms.T)
        result += (terms @ self.fixed[:shared, :shared] * terms).sum(axis=1)

        covariates = model.covariates[:, part]
        for index, values in enumerate(covariates, shared):
            with_line = level_fixed[:, index, None] + delta_fixed[:, index, None] * time
            with_period_terms = terms @ self.fixed[index, :shared]
            with_covariates = np.tensordot(self.fixed[index, shared:], covariates, 1)
            result += values * (2 * (with_line + with_period_terms) + with_covariates)
        return np.maximum(result, 0)

    def thirds(self, model: TrendModel, part: slice, derivatives: np.ndarray) -> np.ndarray:
        """Third cumulants of log risk: the likelihood's third `derivatives` times covariances cubed, in each area."""
        level, both, delta = self.given_fixed[:, part]
        # The covariance of an area's log risks at times t and t' is flat + sloped * t'.
        flat = np.array([level, both]).T @ model.powers[:, :2].T
        sloped = np.array([both, delta]).T @ model.powers[:, :2].T
        # Its cube is expanded by the binomial theorem, so only the sums of derivative * t'^k are needed.
        sum_0, sum_1, sum_2, sum_3 = (model.powers.T @ derivatives.T)[..., None]
        return flat**2 * (sum_0 * flat + 3 * sum_1 * sloped) + sloped**2 * (3 * sum_2 * flat + sum_3 * sloped)


class _FixedInformation(NamedTuple):
    """The likelihood's curvature between the fixed effects and each area's level, each delta, and themselves."""

    with_level: np.ndarray  # areas x terms
    with_delta: np.ndarray
    among_fixed: np.ndarray  # terms x terms


class Curvature:
    """Block Gaussian elimination. `_a_on_b` is how far the best a falls when b rises by 1; a pivot is a's precision."""

    def __init__(self, model: TrendModel, spreads: Spreads, weights: np.ndarray) -> None:
        """`weights` are minus the second derivatives of the log likelihood in each log risk."""
        self._model = model
        level, cross, trend = model.powers[:, :3].T @ weights.T
        level_fixed, delta_fixed, fixed = _fixed_information(model, weights)

        # Eliminate delta.
        self._delta_pivot = trend + 1 / model.delta_variances(spreads)
        self._delta_on_level = cross / self._delta_pivot
        self._delta_on_fixed = delta_fixed / self._delta_pivot[:, None]
        level = np.maximum(level - cross * self._delta_on_level, 0)
        level_fixed -= self._delta_on_level[:, None] * delta_fixed
        fixed -= delta_fixed.T @ self._delta_on_fixed

        # Eliminate u.
        self._u_pivot = level + spreads.unstructured**-2
        self._u_on_fixed = level_fixed / self._u_pivot[:, None]
        self._kept = spreads.unstructured**-2 / self._u_pivot  # the share of a change in s that u does not undo
        fixed -= level_fixed.T @ self._u_on_fixed

        # Eliminate s, which leaves the fixed effects.
        self._s = Constrained(model.field, spreads.structured**-2, level * self._kept)
        s_fixed = level_fixed * self._kept[:, None]
        self._s_on_fixed = self._s.solve(s_fixed)
        root = inverse_root(fixed - s_fixed.T @ self._s_on_fixed + np.diag(model.fixed_precisions))
        self._fixed_covariance = root.T @ root
        self.log_determinant = self._s.log_determinant + float(
            np.log(self._delta_pivot * self._u_pivot).sum() - 2 * np.log(root.diagonal()).sum()
        )

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        """The Newton step, which keeps the sums of s at zero."""
        # The gradient goes through the same eliminations; the step is then found in the opposite order.
        for_fixed, for_s, for_u, for_delta = self._model.split(gradient)
        through_delta = self._delta_on_level * for_delta
        for_u = for_u - through_delta
        for_s = for_s - through_delta - (1 - self._kept) * for_u
        fixed = self._fixed_covariance @ (
            for_fixed - for_delta @ self._delta_on_fixed - for_u @ self._u_on_fixed - for_s @ self._s_on_fixed
        )
        s = self._s.solve(for_s) - self._s_on_fixed @ fixed
        u = for_u / self._u_pivot - (1 - self._kept) * s - self._u_on_fixed @ fixed
        delta = for_delta / self._delta_pivot - self._delta_on_level * (s + u) - self._delta_on_fixed @ fixed
        return np.concatenate([fixed, s, u, delta])

    def covariances(self, tick: Callable[[], None]) -> Covariances:
        """The parts of the inverse that the posterior needs. `tick` is called often, and may raise to cancel."""
        # Each effect is a regression on the fixed effects, plus a part that is independent of them.
        level_slopes = -self._kept[:, None] * self._s_on_fixed - self._u_on_fixed
        delta_slopes = -self._delta_on_level[:, None] * level_slopes - self._delta_on_fixed
        level = self._kept**2 * self._s.variances(tick) + 1 / self._u_pivot
        both = -self._delta_on_level * level
        delta = self._delta_on_level**2 * level + 1 / self._delta_pivot
        # Those are given the fixed effects, whose own uncertainty is now added.
        level_fixed = level_slopes @ self._fixed_covariance
        delta_fixed = delta_slopes @ self._fixed_covariance
        return Covariances(
            fixed=self._fixed_covariance,
            level=level + (level_fixed * level_slopes).sum(axis=1),
            delta=delta + (delta_fixed * delta_slopes).sum(axis=1),
            level_delta=both + (level_fixed * delta_slopes).sum(axis=1),
            level_fixed=level_fixed,
            delta_fixed=delta_fixed,
            given_fixed=np.array([level, both, delta]),
        )


def _fixed_information(model: TrendModel, weights: np.ndarray) -> _FixedInformation:
    terms, shared = model.period_terms, model.period_terms.shape[1]
    level, delta = np.empty((2, model.areas, model.terms))
    fixed = np.empty((model.terms, model.terms))
    level[:, :shared] = weights @ terms
    delta[:, :shared] = weights @ (terms * model.time[:, None])
    fixed[:shared, :shared] = terms.T * weights.sum(axis=0) @ terms
    for index, values in enumerate(model.covariates, shared):
        weighted = weights * values
        level[:, index], delta[:, index] = model.powers[:, :2].T @ weighted.T
        fixed[index, :shared] = fixed[:shared, index] = weighted.sum(axis=0) @ terms
        fixed[index, shared:] = model.covariates.reshape(len(model.covariates), -1) @ weighted.ravel()
    return _FixedInformation(level, delta, fixed)
