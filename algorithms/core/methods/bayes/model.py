"""The model of Bernardinelli and others (1995), for area i and period t:

    count ~ Poisson(expected * risk), or negative binomial
    log risk = fixed effects + s[i] + u[i] + delta[i] * time[t]

s is a CAR field; u and delta are independent normals. All the effects are held in one vector: fixed, s, u, delta.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...errors import UserError
from . import likelihood
from .field import Field
from .priors import Priors

_PART_CELLS = 16_384  # so that the work on one part stays in the processor's cache


class NotConverged(UserError):
    def __init__(self, reason: str) -> None:
        self.reason = reason
        super().__init__(
            f"The model did not converge, so nothing is mapped: {reason}. Try the default PRIORS, fewer explanatory "
            "fields, or more incidents in each area: larger areas or a longer span."
        )


class Spreads(NamedTuple):
    """The standard deviations of the random effects. The precision of each is 1 / sd^2."""

    structured: float
    unstructured: float
    delta: float
    noise: float  # 0 for Poisson counts


@dataclass(frozen=True)
class TrendModel:
    counts: np.ndarray  # areas x periods, as floats; 0 where unknown
    expected: np.ndarray  # areas x periods; 0 where the count is unknown, which takes it out of the likelihood
    time: np.ndarray
    years: float  # from the first period to the last, whatever the unit of `time`
    period_terms: np.ndarray  # periods x terms: 1, then standardised time if it varies, then the seasons
    covariates: np.ndarray  # terms x areas x periods, standardised
    fixed_precisions: np.ndarray  # of the priors of the period terms and then of the covariates
    field: Field
    priors: Priors
    extra_noise: bool
    time_of_year: np.ndarray | None = None  # each period's, where trends are to be freed of it: see `own_seasons`
    independent_share: float = 1.0  # the power that the likelihood is raised to: see `persistence`

    @property
    def areas(self) -> int:
        return len(self.counts)

    @property
    def terms(self) -> int:
        return len(self.fixed_precisions)

    @cached_property
    def span(self) -> float:
        return float(np.ptp(self.time))

    @cached_property
    def parts(self) -> list[slice]:
        size = max(1, _PART_CELLS // len(self.time))
        return [slice(start, start + size) for start in range(0, self.areas, size)]

    @cached_property
    def powers(self) -> np.ndarray:
        """Periods x 4: time to the powers 0 to 3."""
        return np.vander(self.time, 4, increasing=True)

    @cached_property
    def _sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """The different counts above zero, and how often each comes."""
        return np.unique(self.counts[self.counts > 0], return_counts=True)

    def noise_term(self, noise: float) -> float:
        sizes, frequencies = self._sizes
        return float(frequencies @ likelihood.noise_term(sizes, noise)) if noise else 0.0

    def split(self, effects: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Views of the fixed effects, s, u and delta."""
        s, u, delta = effects[self.terms :].reshape(3, -1)
        return effects[: self.terms], s, u, delta

    def log_risk(self, effects: np.ndarray, part: slice) -> np.ndarray:
        fixed, s, u, delta = self.split(effects)
        shared = self.period_terms.shape[1]
        lines = np.array([s[part] + u[part], delta[part]])
        result = lines.T @ self.powers[:, :2].T
        result += self.period_terms @ fixed[:shared]
        for coefficient, values in zip(fixed[shared:], self.covariates):
            result += coefficient * values[part]
        return result

    def add_gradient(self, gradient: np.ndarray, slopes: np.ndarray, part: slice) -> None:
        """Carry derivatives in log risk over to the effects."""
        fixed, s, u, delta = self.split(gradient)
        shared = self.period_terms.shape[1]
        level, trend = self.powers[:, :2].T @ slopes.T
        s[part] += level
        u[part] += level
        delta[part] += trend
        fixed[:shared] += slopes.sum(axis=0) @ self.period_terms
        for index, values in enumerate(self.covariates, shared):
            fixed[index] += np.vdot(values[part], slopes)

    def prior_times(self, effects: np.ndarray, spreads: Spreads) -> np.ndarray:
        """The prior's precision matrix times the effects."""
        fixed, s, u, delta = self.split(effects)
        return np.concatenate(
            [
                self.fixed_precisions * fixed,
                self.field.structure @ s / spreads.structured**2,
                u / spreads.unstructured**2,
                delta / spreads.delta**2,
            ]
        )
