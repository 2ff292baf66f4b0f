"""Priors on the standard deviations of the random effects, as log densities of log(sd) up to a constant."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

PriorsName = Literal["pc", "inla", "vague"]
FIXED_PRECISION = 1e-6
SEASON_PRECISION = 1.0  # not vague, or a month with no incidents would run off to minus infinity


@dataclass(frozen=True)
class Gamma:
    """Gamma(shape, rate) on the precision, 1 / sd^2."""

    shape: float
    rate: float

    def __call__(self, sd: np.ndarray) -> np.ndarray:
        return -2 * self.shape * np.log(sd) - self.rate / sd**2


@dataclass(frozen=True)
class Exponential:
    """On the sd, with 1% above `upper`: the penalised complexity prior of Simpson and others (2017)."""

    upper: float = 1.0

    def __call__(self, sd: np.ndarray) -> np.ndarray:
        return np.log(sd) + np.log(0.01) * sd / self.upper


@dataclass(frozen=True)
class Priors:
    structured: Gamma | Exponential
    unstructured: Gamma | Exponential
    delta: Gamma | Exponential
    noise: Gamma | Exponential = Exponential()
    scaled: bool = False  # whether the CAR field is

    @property
    def in_order(self) -> tuple[Gamma | Exponential, ...]:
        return self.structured, self.unstructured, self.delta, self.noise


def named_priors(name: PriorsName, span: float) -> Priors:
    """`span` is the time from the first period to the last, in the trend's unit."""
    return {
        "pc": Priors(Exponential(), Exponential(), Exponential(1 / (span or 1)), scaled=True),
        "inla": Priors(Gamma(1, 5e-4), Gamma(1, 5e-4), Gamma(1, 5e-5)),
        "vague": Priors(Gamma(1e-3, 1e-3), Gamma(1e-3, 1e-3), Gamma(1e-3, 1e-3)),
    }[name]
