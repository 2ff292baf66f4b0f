"""Priors on the standard deviations of the random effects, as log densities of log(sd) up to a constant."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

PriorsName = Literal["pc", "inla", "vague"]
FIXED_PRECISION = 1e-6  # the paper's
_WIDE_SHARE = 0.01  # of the areas, beforehand. With more, intervals were too narrow on simulated normal deltas
SEASON_PRECISION = 1.0  # not vague, or a month with no incidents would run off to minus infinity


@dataclass(frozen=True)
class Gamma:
    """Gamma(shape, rate) on the precision, 1 / sd^2."""

    shape: float
    rate: float

    def __call__(self, sd: np.ndarray) -> np.ndarray:
        """The log density of log(sd), less a constant."""
        return -2 * self.shape * np.log(sd) - self.rate / sd**2


@dataclass(frozen=True)
class Exponential:
    """On the sd, with 1% above `upper`: the penalised complexity prior of Simpson and others (2017)."""

    upper: float = 1.0

    def __call__(self, sd: np.ndarray) -> np.ndarray:
        """The log density of log(sd), less a constant."""
        return np.log(sd) + np.log(0.01) * sd / self.upper


@dataclass(frozen=True)
class Priors:
    """One for each standard deviation."""

    structured: Gamma | Exponential
    unstructured: Gamma | Exponential
    delta: Gamma | Exponential
    noise: Gamma | Exponential = Exponential()
    scaled: bool = False  # whether the CAR field is
    heavy_tails: bool = False  # whether delta may have them

    @property
    def in_order(self) -> tuple[Gamma | Exponential, ...]:
        """That of `Spreads`."""
        return self.structured, self.unstructured, self.delta, self.noise


@dataclass(frozen=True, kw_only=True)
class HeavyTail:
    """The areas whose delta may come from a wide normal distribution, and not from the common one."""

    areas: np.ndarray  # positions
    slopes: np.ndarray  # each one's own estimate of delta
    error_variances: np.ndarray  # of those estimates
    wide_sd: float

    def variances(self, sd: float) -> np.ndarray:
        """Of each one's prior: a smooth maximum of the common variance and its own slope squared."""
        return np.hypot(sd**2, self.slopes**2)

    def evidence_correction(self, sd: float) -> float:
        """What these slopes say of the common sd under the mixture, less what they say under `variances`.

        Without it the common sd would be judged from the level areas alone, and come out too small.
        """
        common = np.log1p(-_WIDE_SHARE) + self._log_density(sd**2)
        wide = np.log(_WIDE_SHARE) + self._log_density(sd**2 + self.wide_sd**2)
        return float((np.logaddexp(common, wide) - self._log_density(self.variances(sd))).sum())

    def _log_density(self, prior_variance: np.ndarray | float) -> np.ndarray:
        variance = prior_variance + self.error_variances
        return -(np.log(variance) + self.slopes**2 / variance) / 2


def named_priors(name: PriorsName, span: float) -> Priors:
    """`span` is the time from the first period to the last, in the trend's unit."""
    return {
        "pc": Priors(Exponential(), Exponential(), Exponential(1 / (span or 1)), scaled=True, heavy_tails=True),
        "inla": Priors(Gamma(1, 5e-4), Gamma(1, 5e-4), Gamma(1, 5e-5)),
        "vague": Priors(Gamma(1e-3, 1e-3), Gamma(1e-3, 1e-3), Gamma(1e-3, 1e-3)),
    }[name]
