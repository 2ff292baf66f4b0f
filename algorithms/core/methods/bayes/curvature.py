"""The precision matrix of the normal approximation to the effects: the prior's, plus the likelihood's curvature.

It is never built whole. delta and then u are local to an area and are eliminated by division. What is left for s has
the sparsity of the neighbour graph, and what is left after that is a small dense matrix for the fixed effects.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .field import Constrained
from .model import Spreads, TrendModel
from .takahashi import inverse_root


@dataclass(frozen=True)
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
        """Variances, as areas x periods."""
        terms, time, shared = model.period_terms, model.time, model.period_terms.shape[1]
        level_fixed, delta_fixed = self.level_fixed[part], self.delta_fixed[part]
        own = np.array([self.level[part], 2 * self.level_delta[part], self.delta[part]])
        result = own.T @ model.powers[:, :3].T
        result += level_fixed[:, :shared] @ (2 * terms.T) + delta_fixed[:, :shared] @ (2 * time * terms.T)
        result += (terms @ self.fixed[:shared, :shared] * terms).sum(axis=1)
        values = model.covariates[:, part]
        for index, column in enumerate(values, shared):
            row = self.fixed[index]
            others = level_fixed[:, index, None] + delta_fixed[:, index, None] * time + terms @ row[:shared]
            result += column * (2 * others + np.tensordot(row[shared:], values, 1))
        return np.maximum(result, 0)

    def thirds(self, model: TrendModel, part: slice, derivatives: np.ndarray) -> np.ndarray:
        """Third cumulants of log risk: the likelihood's third `derivatives` times covariances cubed, in each area."""
        level, both, delta = self.given_fixed[:, part]
        # The covariance of an area's log risks at times t and t' is flat + sloped * t'.
        flat, sloped = (np.array(pair).T @ model.powers[:, :2].T for pair in ((level, both), (both, delta)))
        none, once, twice, thrice = (model.powers.T @ derivatives.T)[..., None]
        return flat**2 * (none * flat + 3 * once * sloped) + sloped**2 * (3 * twice * flat + thrice * sloped)


class Curvature:
    def __init__(self, model: TrendModel, spreads: Spreads, weights: np.ndarray) -> None:
        """`weights` are minus the second derivatives of the log likelihood in each log risk."""
        self._model = model
        level, cross, trend = model.powers[:, :3].T @ weights.T
        level_fixed, delta_fixed, fixed = _fixed_information(model, weights)

        self._delta_pivot = trend + 1 / model.delta_variances(spreads)
        self._delta_on_level = cross / self._delta_pivot
        self._delta_on_fixed = delta_fixed / self._delta_pivot[:, None]
        level = np.maximum(level - cross * self._delta_on_level, 0)
        level_fixed -= self._delta_on_level[:, None] * delta_fixed
        fixed -= delta_fixed.T @ self._delta_on_fixed

        self._u_pivot = level + spreads.unstructured**-2
        self._u_on_fixed = level_fixed / self._u_pivot[:, None]
        self._kept = spreads.unstructured**-2 / self._u_pivot  # the share of a change in s that u does not undo
        fixed -= level_fixed.T @ self._u_on_fixed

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
        # Each effect is a regression on the fixed effects, plus a part that is independent of them.
        level_slopes = -self._kept[:, None] * self._s_on_fixed - self._u_on_fixed
        delta_slopes = -self._delta_on_level[:, None] * level_slopes - self._delta_on_fixed
        level = self._kept**2 * self._s.variances(tick) + 1 / self._u_pivot
        both, delta = -self._delta_on_level * level, self._delta_on_level**2 * level + 1 / self._delta_pivot
        level_fixed, delta_fixed = level_slopes @ self._fixed_covariance, delta_slopes @ self._fixed_covariance
        return Covariances(
            self._fixed_covariance,
            level + (level_fixed * level_slopes).sum(axis=1),
            delta + (delta_fixed * delta_slopes).sum(axis=1),
            both + (level_fixed * delta_slopes).sum(axis=1),
            level_fixed,
            delta_fixed,
            np.array([level, both, delta]),
        )


def _fixed_information(model: TrendModel, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likelihood's curvature between the fixed effects and each area's level, each delta, and themselves."""
    terms, shared = model.period_terms, model.period_terms.shape[1]
    level, delta = np.empty((2, model.areas, model.terms))
    fixed = np.empty((model.terms, model.terms))
    level[:, :shared], delta[:, :shared] = weights @ terms, weights @ (terms * model.time[:, None])
    fixed[:shared, :shared] = terms.T * weights.sum(axis=0) @ terms
    for index, values in enumerate(model.covariates, shared):
        weighted = weights * values
        level[:, index], delta[:, index] = model.powers[:, :2].T @ weighted.T
        fixed[index, :shared] = fixed[:shared, index] = weighted.sum(axis=0) @ terms
        fixed[index, shared:] = model.covariates.reshape(len(model.covariates), -1) @ weighted.ravel()
    return level, delta, fixed
