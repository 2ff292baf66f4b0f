"""The chance of a count: Poisson, or negative binomial with variance mean + (noise * mean)^2.

The negative binomial is a Poisson count whose mean is multiplied, afresh in each area and period, by a gamma
variable with mean 1 and standard deviation `noise`. A noise of 0 is Poisson.
"""

import numpy as np
from scipy.special import betaln, gammaln


def kernel(counts: np.ndarray, log_risk: np.ndarray, mean: np.ndarray, noise: float) -> np.ndarray:
    """The part of each log probability that depends on the risk."""
    if not noise:
        return counts * log_risk - mean
    return counts * log_risk - (counts + noise**-2) * np.log1p(noise**2 * mean)


def total_and_slopes(
    counts: np.ndarray, log_risk: np.ndarray, mean: np.ndarray, noise: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The sum of `kernel`, its first derivatives in log risk, and minus its second."""
    total = float(np.vdot(counts, log_risk))
    if not noise:
        return total - float(mean.sum()), counts - mean, mean
    inflation, exposure = 1 + noise**2 * mean, counts + noise**-2
    total -= float(np.vdot(exposure, np.log(inflation)))
    fitted = noise**2 * exposure * mean / inflation
    return total, counts - fitted, fitted / inflation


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
