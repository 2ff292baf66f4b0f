"""The chance of a count: Poisson, or negative binomial with variance mean + (noise * mean)^2.

The negative binomial is a Poisson count whose mean is multiplied, afresh in each area and period, by a gamma
variable with mean 1 and standard deviation `noise`. A noise of 0 is Poisson.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, gammaln


class LogLikelihood(NamedTuple):
    """The sum of `kernel`, with its derivatives in each log risk."""

    total: float
    slopes: np.ndarray
    weights: np.ndarray  # minus the second derivatives

    def raised_to(self, power: float) -> "LogLikelihood":
        """That of the likelihood to this power."""
        return self if power == 1 else LogLikelihood(power * self.total, power * self.slopes, power * self.weights)


def kernel(counts: np.ndarray, log_risk: np.ndarray, mean: np.ndarray, noise: float) -> np.ndarray:
    """The part of each log probability that depends on the risk."""
    if not noise:
        return counts * log_risk - mean
    return counts * log_risk - (counts + noise**-2) * np.log1p(noise**2 * mean)


def total_and_slopes(counts: np.ndarray, log_risk: np.ndarray, mean: np.ndarray, noise: float) -> LogLikelihood:
    """All that a Newton step needs, in one pass."""
    total = float(np.vdot(counts, log_risk))
    if not noise:
        return LogLikelihood(total - float(mean.sum()), counts - mean, mean)
    variance_over_mean = 1 + noise**2 * mean
    gamma_shape = counts + noise**-2  # of the multiplier, given the count
    total -= float(np.vdot(gamma_shape, np.log(variance_over_mean)))
    multiplied_mean = noise**2 * gamma_shape * mean / variance_over_mean
    return LogLikelihood(total, counts - multiplied_mean, multiplied_mean / variance_over_mean)


def asymmetry(mean: np.ndarray, noise: float) -> np.ndarray | float:
    """The third derivative over the second."""
    return 2 / (1 + noise**2 * mean) - 1 if noise else 1.0


def noise_term(counts: np.ndarray, noise: float) -> np.ndarray:
    """The part of each log probability that depends on the noise but not on the risk, for counts above zero."""
    return gammaln(counts) - betaln(counts, noise**-2) + 2 * counts * np.log(noise)


def constant(counts: np.ndarray, expected: np.ndarray) -> float:
    """The rest of the log probability of all counts."""
    seen = counts > 0
    return float(counts[seen] @ np.log(expected[seen]) - gammaln(counts[seen] + 1).sum())
