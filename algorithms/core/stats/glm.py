"""Poisson and logistic regression by damped Newton steps.

With the linear predictor eta = X b + offset, the mean mu and the row weights w:

    log likelihood   sum w (y eta - K(eta))      K is exp(eta) for Poisson, and log(1 + exp(eta)) for logistic
    score            X' w (y - mu)
    information      X' diag(w V(mu)) X          V is mu for Poisson, and mu (1 - mu) for logistic

Each step is the inverse of the information times the score, halved until the likelihood does not fall.
"""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from ..progress import Progress, silent

Family = Literal["poisson", "logistic"]
# Numerical tolerances, which follow from double precision and not from any data.
_SINGULAR = 1e-13  # an eigenvalue below this share of the largest is rounding error
_CLEARLY_NONZERO = 1e-9  # and one above this share is not
_NO_GAIN = 1e-12  # the squared length of a step, in standard errors, at which the fit stops
_SHORT_STEP = 1e-4  # the same in the first step's standard errors, below which it stopped at a true maximum
_ROUNDING = 1e-12  # the share by which a likelihood may seem to fall
_MOST_STEPS, _MOST_HALVINGS = 50, 30
_HIGHEST_LOG_MEAN = 100  # keeps a wild trial step from overflowing
_CHUNK_ROWS = 16_384  # small enough for the weighted copy to stay in the processor's cache


class Design(Protocol):
    """A model matrix X, which need never be built whole."""

    @property
    def terms(self) -> int:
        """The number of columns."""

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """X b"""

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """X' v"""

    def information(self, weights: np.ndarray) -> np.ndarray:
        """X' diag(w) X"""


@dataclass(frozen=True)
class DenseDesign:
    """A `Design` that is held as a plain matrix."""

    matrix: np.ndarray  # rows x terms

    @property
    def terms(self) -> int:
        """The number of columns."""
        return self.matrix.shape[1]

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """X b"""
        return self.matrix @ coefficients

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """X' v"""
        return values @ self.matrix

    def information(self, weights: np.ndarray) -> np.ndarray:
        """X' diag(w) X"""
        total = np.zeros((self.terms, self.terms))
        for start in range(0, len(weights), _CHUNK_ROWS):
            rows = self.matrix[start : start + _CHUNK_ROWS]
            total += (rows.T * weights[start : start + _CHUNK_ROWS]) @ rows
        return total


@dataclass(frozen=True)
class Fit:
    """A fitted model. Unless it `converged`, its numbers are only where the search stopped."""

    coefficients: np.ndarray
    covariance: np.ndarray  # the inverse of the information
    mean: np.ndarray  # the fitted value of each row
    converged: bool


def mean_of(linear: np.ndarray, family: Family) -> np.ndarray:
    """The mean for a linear predictor eta: exp(eta), or 1 / (1 + exp(-eta)) in a form that cannot overflow."""
    if family == "poisson":
        return np.exp(np.minimum(linear, _HIGHEST_LOG_MEAN))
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
    likelihood = _PenalisedLikelihood(
        design=model,
        outcome=outcome,
        family=family,
        offset=offset if np.any(offset) else None,
        weights=weights,
        ridge=np.broadcast_to(ridge, model.terms),
        centre=np.zeros(model.terms) if start is None else start,
    )
    from_the_data = family == "poisson" and start is None
    point = likelihood.at(likelihood.poisson_start() if from_the_data else likelihood.centre)
    for iteration in range(_MOST_STEPS):
        progress(1 - 0.75**iteration)
        information = likelihood.information(point)
        if iteration == 0:
            first_information = information
        covariance = scaled_inverse(information)
        score = likelihood.score(point)
        step = covariance @ score
        if score @ step < _NO_GAIN:
            converged = _is_finite_maximum(step, information, first_information)
            return Fit(point.coefficients + step, covariance, point.mean, converged)
        higher = _damped_step(likelihood, point, step)
        if higher is None:
            break
        point = higher
    return Fit(point.coefficients, covariance, point.mean, converged=False)


@dataclass(frozen=True)
class _Point:
    """Some coefficients, with the means and the penalised log likelihood that they give."""

    coefficients: np.ndarray
    mean: np.ndarray
    value: float


@dataclass(frozen=True, kw_only=True)
class _PenalisedLikelihood:
    """The formulas at the top of this file, less the ridge penalty about `centre`."""

    design: Design
    outcome: np.ndarray
    family: Family
    offset: np.ndarray | float | None  # None, like `weights`, spares a pass over millions of rows
    weights: np.ndarray | None
    ridge: np.ndarray
    centre: np.ndarray

    def at(self, coefficients: np.ndarray) -> _Point:
        linear = self.design.times(coefficients)
        if self.offset is not None:
            linear = linear + self.offset
        mean = mean_of(linear, self.family)
        # The second is log(1 + exp(eta)), in a form that cannot overflow.
        cumulant = mean if self.family == "poisson" else np.maximum(linear, 0) - np.log(np.maximum(mean, 1 - mean))
        log_likelihood = np.vdot(self._weighted(self.outcome), linear) - self._weighted(cumulant).sum()
        penalty = self.ridge @ (coefficients - self.centre) ** 2 / 2
        return _Point(coefficients, mean, float(log_likelihood - penalty))

    def score(self, point: _Point) -> np.ndarray:
        residuals = self._weighted(self.outcome - point.mean)
        return self.design.transposed_times(residuals) - self.ridge * (point.coefficients - self.centre)

    def information(self, point: _Point) -> np.ndarray:
        variance = point.mean if self.family == "poisson" else point.mean * (1 - point.mean)
        return self._information_at(variance)

    def poisson_start(self) -> np.ndarray:
        """One step of weighted least squares from means near the counts. Newton's method crawls from zero."""
        mean = (self.outcome + self.outcome.mean()) / 2 + 1e-9
        linear = np.log(mean) if self.offset is None else np.log(mean) - self.offset
        # The working response eta + (y - mu) / mu, times its weight mu.
        response = mean * linear + self.outcome - mean
        return scaled_inverse(self._information_at(mean)) @ self.design.transposed_times(self._weighted(response))

    def _information_at(self, variance: np.ndarray) -> np.ndarray:
        return self.design.information(self._weighted(variance)) + np.diag(self.ridge)

    def _weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.weights is None else values * self.weights


def _damped_step(likelihood: _PenalisedLikelihood, point: _Point, step: np.ndarray) -> _Point | None:
    """The point after the step, or its half or quarter and so on: the first at which the likelihood does not fall."""
    for halvings in range(_MOST_HALVINGS):
        trial = likelihood.at(point.coefficients + step / 2**halvings)
        if trial.value >= point.value - _ROUNDING * abs(point.value):
            return trial
    return None


def _is_finite_maximum(step: np.ndarray, information: np.ndarray, first_information: np.ndarray) -> bool:
    """Whether the score has vanished at a maximum, and not because a coefficient is running off to infinity.

    Under such separation the score fades only because the information does, and the steps stay long. With many rows
    the information can fade until its inverse drops that direction, and then the step is nothing but the rank falls.
    """
    keeps_rank = _rank(information, _SINGULAR) >= _rank(first_information, _CLEARLY_NONZERO)
    return keeps_rank and bool(step @ first_information @ step < _SHORT_STEP)


def _scales(information: np.ndarray) -> np.ndarray:
    """What to divide by, so that terms in very different units are not mistaken for collinear."""
    scale = np.sqrt(np.maximum(np.diag(information), 1e-150))
    return np.outer(scale, scale)


def scaled_inverse(information: np.ndarray) -> np.ndarray:
    """The pseudo-inverse of an information matrix, taken after scaling it to a unit diagonal."""
    scales = _scales(information)
    return np.linalg.pinv(information / scales, _SINGULAR, hermitian=True) / scales


def _rank(information: np.ndarray, tolerance: float) -> int:
    eigenvalues = np.abs(np.linalg.eigvalsh(information / _scales(information)))
    return int((eigenvalues > tolerance * eigenvalues.max(initial=0)).sum())


def poisson_deviance(outcome: np.ndarray, mean: np.ndarray) -> float:
    """2 sum (y log(y / mu) - y + mu), where 0 log 0 is 0."""
    seen = outcome > 0
    with np.errstate(divide="ignore"):
        log_ratios = np.log(outcome[seen] / mean[seen])
    return float(2 * (outcome[seen] @ log_ratios - outcome.sum() + mean.sum()))
