"""P-values by simulation, false discovery control and intervals, the same for every method."""

from dataclasses import dataclass

import numpy as np

LEVEL = 0.05
Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    lower: float
    upper: float


def simulated_p(observed: np.ndarray | float, simulated: np.ndarray) -> np.ndarray:
    """Upper tail: (1 + simulations at least as large) / (1 + simulations). Simulations run along axis 0."""
    # A tie must count, even when rounding has left it a hair short.
    as_large = ~(simulated < observed - 1e-10 * np.abs(np.where(np.isfinite(observed), observed, 0)))
    return np.where(np.isnan(observed), np.nan, (1 + as_large.sum(axis=0)) / (1 + len(simulated)))


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's (1995) adjusted p-values, over all of `p`. NaN is no test, and stays NaN."""
    tested = np.flatnonzero(~np.isnan(p))
    order = tested[np.argsort(p.ravel()[tested])]
    scaled = p.ravel()[order] * len(order) / np.arange(1, len(order) + 1)
    q = np.full(p.size, np.nan)
    q[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return q.reshape(p.shape)


def share_interval(hits: np.ndarray | float, trials: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's 95% interval for a share; NaN where there were no trials."""
    trials = np.where(np.asarray(trials) > 0, trials, np.nan)
    centre = (hits + Z95**2 / 2) / (trials + Z95**2)
    half = Z95 * np.sqrt(hits * (trials - hits) / trials + Z95**2 / 4) / (trials + Z95**2)
    return np.maximum(centre - half, 0), np.minimum(centre + half, 1)


def share_of(hits: float, trials: float) -> Estimate:
    return Estimate(float(ratio(hits, trials)), *map(float, share_interval(hits, trials)))


def poisson_limits(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The exact 95% interval for the mean behind each count."""
    from scipy.special import gammaincinv

    values, position = np.unique(counts, return_inverse=True)
    lower = np.where(values > 0, gammaincinv(np.maximum(values, 1e-9), LEVEL / 2), 0)
    upper = gammaincinv(values + 1, 1 - LEVEL / 2)
    return lower[position].reshape(np.shape(counts)), upper[position].reshape(np.shape(counts))


def ratio(top: np.ndarray | float, bottom: np.ndarray | float) -> np.ndarray:
    """`top / bottom`, and NaN where the bottom is zero."""
    return top / np.where(np.asarray(bottom) == 0, np.nan, bottom)


def t_quantile(dof: np.ndarray | float, level: float = LEVEL) -> np.ndarray:
    """How many standard errors a 95% interval reaches to each side, by Student's t."""
    from scipy.special import stdtrit

    return stdtrit(dof, 1 - level / 2)


def t_test(statistic: np.ndarray | float, dof: np.ndarray | float) -> np.ndarray:
    """The two-sided p-value of an estimate that lies this many standard errors from zero."""
    from scipy.special import stdtr

    return 2 * stdtr(dof, -np.abs(statistic))
