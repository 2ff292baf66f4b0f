"""The inner step of INLA: the effects, and the evidence, for given standard deviations.

    log p(counts | sds) = log p(counts | mode) + log p(mode | sds) - log det(curvature at the mode) / 2 + constant

With small counts the mean of the effects lies below their mode. `Laplace.conditional` moves it to where the expected
gradient is zero, which is the variational correction of van Niekerk and Rue (2024), applied to every effect.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import likelihood
from .curvature import Covariances, Curvature
from .model import NotConverged, Spreads, TrendModel

MOST_SKEWNESS = 0.8  # beyond this, the expansions that use it break down
_MOST_STEPS = 200
_LARGEST_LOG_RISK = 60.0  # keeps a wild trial step finite


@dataclass(frozen=True)
class Point:
    effects: np.ndarray
    log_density: float
    gradient: np.ndarray
    weights: np.ndarray  # areas x periods: minus the second derivatives of the log likelihood


@dataclass(frozen=True)
class Conditional:
    """The normal approximation to the effects, for given standard deviations."""

    log_evidence: float
    mean_log_likelihood: float  # short of `likelihood.constant`
    means: np.ndarray
    covariances: Covariances
    log_risk_variances: np.ndarray  # areas x periods
    log_risk_thirds: np.ndarray  # third cumulants


class Laplace:
    def __init__(self, model: TrendModel, tick: Callable[[], None]) -> None:
        """`tick` is called often, and may raise to cancel."""
        self._model, self._tick = model, tick
        self._solved: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=30)
        self._last: Curvature | None = None
        # On the gain of a Newton step. It keeps the error in the log determinant under about 0.01.
        self._tolerance = 1e-4 / (1 + (1 / (1 + model.counts.sum(axis=1))).sum())

    def log_evidence(self, spreads: Spreads) -> float:
        return self._solve(spreads)[0]

    def derivatives(self, spreads: Spreads) -> tuple[np.ndarray, np.ndarray]:
        """The slope and the curvature of the log likelihood in each log risk, at the mode."""
        model, effects = self._model, self._solve(spreads)[1].effects
        slopes, weights = np.empty((2, *model.counts.shape))
        for part in model.parts:
            _, slopes[part], weights[part] = self._likelihood(model.log_risk(effects, part), part, spreads)
        return slopes, weights

    def conditional(self, spreads: Spreads) -> Conditional:
        model = self._model
        log_evidence, mode, curvature = self._solve(spreads)
        covariances = curvature.covariances(self._tick)
        variances, thirds, offset = np.empty((3, *model.counts.shape))
        for part in model.parts:
            self._tick()
            variances[part] = covariances.of_log_risk(model, part)
            mean = model.expected[part] * np.exp(model.log_risk(mode.effects, part))
            asymmetry = likelihood.asymmetry(mean, spreads.noise)
            cubed_sd = variances[part] * np.sqrt(variances[part]) + 1e-100
            skewness = covariances.thirds(model, part, -mode.weights[part] * asymmetry) / cubed_sd
            thirds[part] = np.clip(skewness, -MOST_SKEWNESS, MOST_SKEWNESS, out=skewness) * cubed_sd
            variances[part] *= 1 + skewness**2 / 2  # a skewed distribution is wider than its curvature says
            # The expected slope of the likelihood is its slope this much further on; exactly so for Poisson counts.
            offset[part] = asymmetry * (variances[part] / 2 + thirds[part] / 6)
        means = self._climb(mode.effects, spreads, curvature, offset)[0].effects
        on_average = model.noise_term(spreads.noise)
        for part in model.parts:
            total, slopes, weights = self._likelihood(model.log_risk(means, part) + offset[part], part, spreads)
            on_average += (
                total - np.vdot(slopes, offset[part]) - np.vdot(weights, variances[part] / 2 + thirds[part] / 6)
            )
        return Conditional(log_evidence, on_average, means, covariances, variances, thirds)

    def _solve(self, spreads: Spreads) -> tuple[float, Point, Curvature]:
        model, place = self._model, np.log(np.maximum(spreads, 1e-12))
        # The last curvature will do for the first steps if it is from close by, which often saves a factorisation.
        close = bool(self._solved) and np.abs(self._solved[-1][0] - place).max() < 0.3
        mode, curvature = self._climb(self._start(place), spreads, self._last if close else None)
        self._last = curvature
        self._solved.append((place, mode.effects))
        normaliser = model.field.rank * place[0] + model.areas * (place[1] + place[2])
        noise = model.independent_share * model.noise_term(spreads.noise)
        return float(mode.log_density + noise - normaliser - curvature.log_determinant / 2), mode, curvature

    def _start(self, place: np.ndarray) -> np.ndarray:
        """A linear guess from the modes found nearby; at first, each area's own ratio."""
        model = self._model
        if not self._solved:
            effects = np.zeros(model.terms + 3 * model.areas)
            model.split(effects)[2][:] = rough_levels(model)
            return effects
        away = np.array([known for known, _ in self._solved]) - place
        distances = (away**2).sum(axis=1)
        nearest = np.argsort(distances, kind="stable")[:10]
        # Kriging weights, which sum to 1: they cancel the linear error and distrust distant modes.
        errors = away[nearest] @ away[nearest].T + np.diag(0.3 * distances[nearest] ** 2 + 1e-10)
        shares = np.linalg.solve(errors, np.ones(len(nearest)))
        return shares / shares.sum() @ np.array([self._solved[index][1] for index in nearest])

    def _climb(
        self,
        start: np.ndarray,
        spreads: Spreads,
        curvature: Curvature | None = None,
        offset: np.ndarray | None = None,
    ) -> tuple[Point, Curvature]:
        """Damped Newton steps. A curvature is reused while it serves; without an offset the last is the mode's own."""
        point, last_gain = self._evaluate(start, spreads, offset), 0.0
        tolerance = self._tolerance if offset is None else 1e-2
        for _ in range(_MOST_STEPS):
            fresh = curvature is None
            if curvature is None:
                curvature = Curvature(self._model, spreads, point.weights)
            step = curvature.solve(point.gradient)
            gain = float(point.gradient @ step)
            if gain < tolerance and offset is not None:
                return Point(point.effects + step, point.log_density, point.gradient, point.weights), curvature
            if gain < tolerance and fresh:
                return point, curvature
            if gain >= tolerance:
                point = self._damped(point, step, spreads, offset)
            # The gain falls by about the same factor in each step, so the one after this can be foreseen.
            rate = gain / last_gain if last_gain else 0.02
            if not fresh and (rate > 0.1 or (offset is None and gain * rate < tolerance / 2)):
                curvature = None
            last_gain = gain
        raise NotConverged("the search for the most likely effects did not settle")

    def _damped(self, point: Point, step: np.ndarray, spreads: Spreads, offset: np.ndarray | None) -> Point:
        for halving in range(40):
            trial = self._evaluate(point.effects + step / 2**halving, spreads, offset)
            if trial.log_density >= point.log_density - 1e-10 * abs(point.log_density) - 1e-4:
                return trial
        raise NotConverged("no step improved the fit")

    def _evaluate(self, effects: np.ndarray, spreads: Spreads, offset: np.ndarray | None) -> Point:
        model = self._model
        gradient = -model.prior_times(effects, spreads)
        log_density, weights = float(effects @ gradient) / 2, np.empty(model.counts.shape)
        for part in model.parts:
            log_risk = model.log_risk(effects, part)
            if offset is not None:
                log_risk += offset[part]
            total, slopes, weights[part] = self._likelihood(log_risk, part, spreads)
            if (share := model.independent_share) < 1:
                total, slopes, weights[part] = share * total, share * slopes, share * weights[part]
            log_density += total
            model.add_gradient(gradient, slopes, part)
        return Point(effects, log_density, gradient, weights)

    def _likelihood(self, log_risk: np.ndarray, part: slice, spreads: Spreads) -> tuple[float, np.ndarray, np.ndarray]:
        self._tick()
        np.minimum(log_risk, _LARGEST_LOG_RISK, out=log_risk)
        mean = self._model.expected[part] * np.exp(log_risk)
        return likelihood.total_and_slopes(self._model.counts[part], log_risk, mean, spreads.noise)


def rough_levels(model: TrendModel) -> np.ndarray:
    return np.log((model.counts.sum(axis=1) + 0.5) / (model.expected.sum(axis=1) + 0.5))
