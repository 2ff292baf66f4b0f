"""Poisson and logistic regression by damped Newton steps."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from ..progress import Progress, silent

Family = Literal["poisson", "logistic"]
_SINGULAR = 1e-13
_CHUNK_ROWS = 16_384  # small enough for the weighted copy to stay in the processor's cache


class Design(Protocol):
    """A model matrix X, which need never be built whole."""

    @property
    def terms(self) -> int: ...

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """X b"""

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """X' v"""

    def information(self, weights: np.ndarray) -> np.ndarray:
        """X' diag(w) X"""


@dataclass(frozen=True)
class DenseDesign:
    matrix: np.ndarray  # rows x terms

    @property
    def terms(self) -> int:
        return self.matrix.shape[1]

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        return self.matrix @ coefficients

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        return values @ self.matrix

    def information(self, weights: np.ndarray) -> np.ndarray:
        total = np.zeros((self.terms, self.terms))
        for start in range(0, len(weights), _CHUNK_ROWS):
            rows = self.matrix[start : start + _CHUNK_ROWS]
            total += (rows.T * weights[start : start + _CHUNK_ROWS]) @ rows
        return total


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray
    covariance: np.ndarray  # the inverse of the information
    mean: np.ndarray  # the fitted value of each row
    converged: bool


def mean_of(linear: np.ndarray, family: Family) -> np.ndarray:
    if family == "poisson":
        return np.exp(np.minimum(linear, 100))
    return 0.5 + 0.5 * np.tanh(linear / 2)


def fit_glm(
    design: Design | np.ndarray,
    outcome: np.ndarray,
    family: Family,
    *,
    offset: np.ndarray | float = 0.0,
    weights: np.ndarray | None = None,
    ridge: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
    progress: Progress = silent,
) -> Fit:
    """Maximise the log likelihood less `sum(ridge * (b - start)**2) / 2`; `start` is zero by default.

    Collinear terms share their effect. A coefficient that runs off to infinity leaves `converged` False.
    """
    model = DenseDesign(design) if isinstance(design, np.ndarray) else design
    centre = np.zeros(model.terms) if start is None else start
    has_offset = bool(np.any(offset))
    penalty = np.broadcast_to(ridge, model.terms)

    def weighted(values: np.ndarray) -> np.ndarray:
        return values if weights is None else values * weights

    def evaluate(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        linear = model.times(coefficients) + offset if has_offset else model.times(coefficients)
        mean = mean_of(linear, family)
        cumulant = mean if family == "poisson" else np.maximum(linear, 0) - np.log(np.maximum(mean, 1 - mean))
        value = np.vdot(weighted(outcome), linear) - weighted(cumulant).sum()
        return float(value - penalty @ (coefficients - centre) ** 2 / 2), mean

    coefficients = centre
    if family == "poisson" and start is None:
        # One least-squares step from the data themselves: Newton's method crawls from zero.
        rough = (outcome + outcome.mean()) / 2 + 1e-9
        working = rough * (np.log(rough) - offset) + outcome - rough
        coefficients = scaled_inverse(model.information(weighted(rough)) + np.diag(penalty)) @ model.transposed_times(
            weighted(working)
        )
    value, mean = evaluate(coefficients)
    first_information = None
    for iteration in range(50):
        progress(1 - 0.75**iteration)
        information = model.information(weighted(mean if family == "poisson" else mean * (1 - mean))) + np.diag(penalty)
        first_information = information if first_information is None else first_information
        covariance = scaled_inverse(information)
        gradient = model.transposed_times(weighted(outcome - mean)) - penalty * (coefficients - centre)
        step = covariance @ gradient
        if gradient @ step < 1e-12:
            # Under separation the gradient fades only because the information does, and steps stay long.
            # With many rows it can fade until the inverse drops that direction, and the step is nothing.
            faded = _rank(information, _SINGULAR) < _rank(first_information, 1e-9)
            return Fit(
                coefficients + step, covariance, mean, not faded and bool(step @ first_information @ step < 1e-4)
            )
        for halving in range(30):
            trial = coefficients + step / 2**halving
            trial_value, trial_mean = evaluate(trial)
            if trial_value >= value - 1e-12 * abs(value):
                break
        else:
            break
        coefficients, value, mean = trial, trial_value, trial_mean
    return Fit(coefficients, covariance, mean, False)


def _scales(information: np.ndarray) -> np.ndarray:
    """What to divide by, so that terms in very different units are not mistaken for collinear."""
    scale = np.sqrt(np.maximum(np.diag(information), 1e-150))
    return np.outer(scale, scale)


def scaled_inverse(information: np.ndarray) -> np.ndarray:
    scales = _scales(information)
    return np.linalg.pinv(information / scales, _SINGULAR, hermitian=True) / scales


def _rank(information: np.ndarray, tolerance: float) -> int:
    sizes = np.abs(np.linalg.eigvalsh(information / _scales(information)))
    return int((sizes > tolerance * sizes.max(initial=0)).sum())


def poisson_deviance(outcome: np.ndarray, mean: np.ndarray) -> float:
    seen = outcome > 0
    with np.errstate(divide="ignore"):
        return float(2 * (outcome[seen] @ np.log(outcome[seen] / mean[seen]) - outcome.sum() + mean.sum()))
