"""Summaries of posterior distributions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ...stats.significance import LEVEL, Z95

_TAILS = (LEVEL / 2, 1 - LEVEL / 2)


@dataclass(frozen=True)
class Summary:
    """Of several quantities, each with its 95% interval."""

    mean: np.ndarray
    sd: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def __getitem__(self, which: int | slice | np.ndarray) -> "Summary":
        return Summary(self.mean[which], self.sd[which], self.lower[which], self.upper[which])

    @property
    def excludes_zero(self) -> np.ndarray:
        """Whether each interval lies wholly on one side of zero."""
        return (self.lower > 0) | (self.upper < 0)

    def relative(self, step: float | np.ndarray = 1.0) -> np.ndarray:
        """Effects on log risk as changes in risk over a `step`: rows for the estimate and its two limits."""
        changes = step * np.array([self.mean, self.lower, self.upper])
        # A field in tiny units has an effect for each unit that no float can hold.
        return np.expm1(np.where(changes < 20, changes, np.nan))


@dataclass(frozen=True)
class Mixture:
    """A normal distribution for each integration point (rows) and quantity (columns)."""

    weights: np.ndarray
    means: np.ndarray
    sds: np.ndarray

    def below(self, values: np.ndarray | float) -> np.ndarray:
        """The chance that each quantity is below its value."""
        return self.weights @ ndtr((values - self.means) / self.sds)

    def summary(self) -> Summary:
        """The variance is that within the points plus that between them."""
        mean = self.weights @ self.means
        sd = np.sqrt(self.weights @ (self.sds**2 + (self.means - mean) ** 2))
        return Summary(mean, sd, *(self._quantile(share, mean, sd) for share in _TAILS))

    def _quantile(self, share: float, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
        # By bisection. Cantelli's inequality puts either tail within 6.3 standard deviations.
        guess = mean + np.sign(share - 0.5) * 3.1 * sd
        for halving in range(1, 15):
            guess = guess + np.sign(share - self.below(guess)) * 3.2 * sd / 2**halving
        return guess


def of_points(values: np.ndarray, weights: np.ndarray) -> Summary:
    """Of each column of weighted points."""
    mean = weights @ values
    sd = np.sqrt(weights @ (values - mean) ** 2)
    limits = []
    for column in values.T:
        order = np.argsort(column, kind="stable")
        cumulative = np.cumsum(weights[order]) - weights[order] / 2
        limits.append(np.interp(_TAILS, cumulative, column[order]))
    lower, upper = np.transpose(limits)
    return Summary(mean, sd, lower, upper)


class Limits(NamedTuple):
    """Of a 95% interval."""

    lower: np.ndarray
    upper: np.ndarray


@dataclass(frozen=True)
class LogRisks:
    """The first three moments of each log risk, as areas x periods."""

    mean: np.ndarray
    sd: np.ndarray
    skewness: np.ndarray

    def at(self, score: float, part: slice | np.ndarray = slice(None)) -> np.ndarray:
        """The quantile at a normal score, by the expansion of Cornish and Fisher."""
        return self.mean[part] + self.sd[part] * (score + self.skewness[part] * (score**2 - 1) / 6)

    def interval(self, part: slice | np.ndarray = slice(None)) -> Limits:
        """Of the risks themselves."""
        return Limits(np.exp(self.at(-Z95, part)), np.exp(self.at(Z95, part)))
