"""P-values by simulation, false discovery control and intervals, the same for every method."""

from dataclasses import dataclass

import numpy as np

LEVEL = 0.05  # the customary level of a test; intervals cover the other 95%
Z95 = 1.959963984540054  # the normal quantile at 1 - LEVEL / 2
_ROUNDING = 1e-10  # the share by which two sums of the same numbers, in another order, may differ


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    lower: float
    upper: float


def simulated_p(observed: np.ndarray | float, simulated: np.ndarray) -> np.ndarray:
    """Upper tail: (1 + simulations at least as large) / (1 + simulations). Simulations run along axis 0.

    A simulation that gave NaN counts as large, which errs towards finding nothing.
    """
    # A tie must count, even when rounding has left it a hair short.
    slack = _ROUNDING * np.abs(np.where(np.isfinite(observed), observed, 0))
    as_large = ~(simulated < observed - slack)
    p = (1 + as_large.sum(axis=0)) / (1 + len(simulated))
    return np.where(np.isnan(observed), np.nan, p)


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's (1995) adjusted p-values, over all of `p`. NaN is no test, and stays NaN.

    With m tests in ascending order, q(i) is the least of m p(j) / j over j >= i, and at most 1.
    """
    flat = p.ravel()
    tested = np.flatnonzero(~np.isnan(flat))
    ascending = tested[np.argsort(flat[tested])]
    ranks = np.arange(1, len(tested) + 1)
    scaled = flat[ascending] * len(tested) / ranks
    least_from_here_on = np.minimum.accumulate(scaled[::-1])[::-1]
    q = np.full(p.size, np.nan)
    q[ascending] = np.minimum(least_from_here_on, 1)
    return q.reshape(p.shape)


def share_interval(hits: np.ndarray | float, trials: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper ends of Wilson's 95% interval for a share; NaN where there were no trials.

    For k hits in n trials they are (k + z^2 / 2 -+ z sqrt(k (n - k) / n + z^2 / 4)) / (n + z^2).
    """
    trials = np.where(np.asarray(trials) > 0, trials, np.nan)
    centre = (hits + Z95**2 / 2) / (trials + Z95**2)
    half_width = Z95 * np.sqrt(hits * (trials - hits) / trials + Z95**2 / 4) / (trials + Z95**2)
    return np.maximum(centre - half_width, 0), np.minimum(centre + half_width, 1)


def share_of(hits: float, trials: float) -> Estimate:
    """The share of the trials that were hits, with Wilson's interval."""
    lower, upper = share_interval(hits, trials)
    return Estimate(float(ratio(hits, trials)), float(lower), float(upper))


def poisson_limits(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper ends of the exact 95% interval for the mean behind each count.

    For a count k they are the 2.5% point of Gamma(k), or 0 if k is 0, and the 97.5% point of Gamma(k + 1).
    """
    from scipy.special import gammaincinv

    # The quantile is slow, so it is found once for each distinct count.
    values, position = np.unique(counts, return_inverse=True)
    positive = values > 0
    lower = np.where(positive, gammaincinv(np.where(positive, values, 1.0), LEVEL / 2), 0)
    upper = gammaincinv(values + 1, 1 - LEVEL / 2)
    shape = np.shape(counts)
    return lower[position].reshape(shape), upper[position].reshape(shape)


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
