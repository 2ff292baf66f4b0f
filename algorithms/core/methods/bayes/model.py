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
from ...time.periods import Periods
from . import likelihood
from .field import Field
from .priors import HeavyTail, Priors

_PART_CELLS = 16_384  # so that the work on one part stays in the processor's cache


class NotConverged(UserError):
    """The fit did not settle, so none of it may be used."""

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


class Effects(NamedTuple):
    """Views of the parts of the vector of effects, or of a gradient in them."""

    fixed: np.ndarray
    s: np.ndarray
    u: np.ndarray
    delta: np.ndarray


@dataclass(frozen=True, kw_only=True)
class TrendModel:
    """The data, terms and priors of one model."""

    counts: np.ndarray  # areas x periods, as floats; 0 where unknown
    expected: np.ndarray  # areas x periods; 0 where the count is unknown, which takes it out of the likelihood
    periods: Periods
    time: np.ndarray
    period_terms: np.ndarray  # periods x terms: 1, then standardised time if it varies, then the seasons
    covariates: np.ndarray  # terms x areas x periods, standardised
    fixed_precisions: np.ndarray  # of the priors of the period terms and then of the covariates
    to_own_units: np.ndarray  # rows that weight the fixed effects into the intercept, trend and covariates' effects
    field: Field
    priors: Priors
    extra_noise: bool
    heavy_tails: bool = False  # whether steep areas get a wider prior for delta: see `steep_areas`
    time_of_year: np.ndarray | None = None  # each period's, where trends are to be freed of it: see `own_seasons`
    independent_share: float = 1.0  # the power that the likelihood is raised to: see `persistence`
    steep: HeavyTail | None = None

    @property
    def areas(self) -> int:
        """How many there are."""
        return len(self.counts)

    @property
    def terms(self) -> int:
        """The number of fixed effects."""
        return len(self.fixed_precisions)

    @property
    def years(self) -> float:
        """From the first period to the last."""
        return float(self.periods.years[-1])

    @cached_property
    def span(self) -> float:
        """The same in the unit of `time`."""
        return float(np.ptp(self.time))

    @cached_property
    def parts(self) -> list[slice]:
        """Runs of areas, to be worked on one at a time."""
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
        """The sum over all counts of `likelihood.noise_term`."""
        sizes, frequencies = self._sizes
        return float(frequencies @ likelihood.noise_term(sizes, noise)) if noise else 0.0

    def split(self, effects: np.ndarray) -> Effects:
        """Writing to a part changes the vector."""
        return Effects(effects[: self.terms], *effects[self.terms :].reshape(3, -1))

    def log_risk(self, effects: np.ndarray, part: slice) -> np.ndarray:
        """Areas of the part x periods."""
        fixed, s, u, delta = self.split(effects)
        period_terms = self.period_terms.shape[1]
        level_and_slope = np.array([s[part] + u[part], delta[part]])
        result = level_and_slope.T @ self.powers[:, :2].T
        result += self.period_terms @ fixed[:period_terms]
        for coefficient, values in zip(fixed[period_terms:], self.covariates):
            result += coefficient * values[part]
        return result

    def means_without_delta(self, effects: np.ndarray) -> np.ndarray:
        """Areas x periods: the mean counts had every area followed the city's trend."""
        level_effects = effects.copy()
        self.split(level_effects).delta[:] = 0
        return self.expected * np.exp(self.log_risk(level_effects, slice(None)))

    def delta_variances(self, spreads: Spreads) -> np.ndarray:
        """Of each area's prior."""
        variances = np.full(self.areas, spreads.delta**2)
        if self.steep is not None:
            variances[self.steep.areas] = self.steep.variances(spreads.delta)
        return variances

    def log_normaliser(self, spreads: Spreads) -> float:
        """The part of the effects' log prior that depends on the standard deviations alone."""
        levels = self.field.rank * np.log(max(spreads.structured, 1e-12)) + self.areas * np.log(spreads.unstructured)
        trends = np.log(self.delta_variances(spreads)).sum() / 2
        correction = 0.0 if self.steep is None else self.steep.evidence_correction(spreads.delta)
        return float(correction - levels - trends)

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
                delta / self.delta_variances(spreads),
            ]
        )
