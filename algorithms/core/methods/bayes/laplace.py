"""The inner step of INLA: the effects, and the evidence, for given standard deviations.

    log p(counts | sds) = log p(counts | mode) + log p(mode | sds) - log det(curvature at the mode) / 2 + constant

With small counts the mean of the effects lies below their mode. `Laplace.conditional` moves it to where the expected
gradient is zero, which is the variational correction of van Niekerk and Rue (2024), applied to every effect.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from . import likelihood
from .curvature import Covariances, Curvature
from .model import NotConverged, Spreads, TrendModel

MOST_SKEWNESS = 0.8  # beyond this, the expansions that use it break down
_MOST_STEPS = 200
_MOST_HALVINGS = 40
_LARGEST_LOG_RISK = 60.0  # keeps a wild trial step finite
# These only save time, and were set by judgement. The tolerance decides the result.
_MODES_KEPT = 30
_MODES_USED = 10
_CLOSE = 0.3  # in log sd: a curvature from within this will do for the first steps
_SLOW_RATE = 0.1  # if the gain falls by less than tenfold in a step, the curvature is renewed


@dataclass(frozen=True)
class _Point:
    """Effects, with the log posterior and its derivatives there."""

    effects: np.ndarray
    log_density: float
    gradient: np.ndarray
    weights: np.ndarray  # areas x periods: minus the second derivatives of the log likelihood


class _Summit(NamedTuple):
    point: _Point
    curvature: Curvature


class _Solved(NamedTuple):
    log_sds: np.ndarray
    effects: np.ndarray


class _Shape(NamedTuple):
    """Of each log risk's posterior, as areas x periods."""

    variances: np.ndarray
    thirds: np.ndarray  # third cumulants
    offsets: np.ndarray  # the likelihood's expected slope is its slope this much further on; exactly so for Poisson


@dataclass(frozen=True, kw_only=True)
class Conditional:
    """The normal approximation to the effects, for given standard deviations."""

    log_evidence: float
    mean_log_likelihood: float  # short of `likelihood.constant`
    means: np.ndarray
    covariances: Covariances
    log_risk_variances: np.ndarray  # areas x periods
    log_risk_thirds: np.ndarray  # third cumulants


class Derivatives(NamedTuple):
    """Of the log likelihood in each log risk, as areas x periods."""

    slopes: np.ndarray
    weights: np.ndarray  # minus the second derivatives


class Laplace:
    """Solves one model for any standard deviations, each time starting from the modes that it found nearby."""

    def __init__(self, model: TrendModel, tick: Callable[[], None]) -> None:
        """`tick` is called often, and may raise to cancel."""
        self._model = model
        self._tick = tick
        self._solved: deque[_Solved] = deque(maxlen=_MODES_KEPT)
        self._last_curvature: Curvature | None = None
        # On the gain of a Newton step. It keeps the error in the log determinant under about 0.01.
        self._tolerance = 1e-4 / (1 + (1 / (1 + model.counts.sum(axis=1))).sum())

    def log_evidence(self, spreads: Spreads) -> float:
        """log p(counts | sds), up to a constant."""
        return self._log_evidence(self._solve(spreads), spreads)

    def mode(self, spreads: Spreads) -> np.ndarray:
        """The most likely effects."""
        return self._solve(spreads).point.effects

    def derivatives(self, spreads: Spreads) -> Derivatives:
        """The slope and the curvature of the log likelihood in each log risk, at the mode."""
        model, effects = self._model, self.mode(spreads)
        slopes, weights = np.empty((2, *model.counts.shape))
        for part in model.parts:
            _, slopes[part], weights[part] = self._likelihood(model.log_risk(effects, part), part, spreads)
        return Derivatives(slopes, weights)

    def conditional(self, spreads: Spreads) -> Conditional:
        """The effects' means and variances, corrected for skewness."""
        summit = self._solve(spreads)
        covariances = summit.curvature.covariances(self._tick)
        shape = self._shape(summit.point, covariances, spreads)
        means = self._climb(summit.point.effects, spreads, summit.curvature, shape.offsets).point.effects
        return Conditional(
            log_evidence=self._log_evidence(summit, spreads),
            mean_log_likelihood=self._mean_log_likelihood(means, shape, spreads),
            means=means,
            covariances=covariances,
            log_risk_variances=shape.variances,
            log_risk_thirds=shape.thirds,
        )

    def _log_evidence(self, summit: _Summit, spreads: Spreads) -> float:
        model = self._model
        noise = model.independent_share * model.noise_term(spreads.noise)
        at_mode = summit.point.log_density + noise + model.log_normaliser(spreads)
        return float(at_mode - summit.curvature.log_determinant / 2)

    def _shape(self, mode: _Point, covariances: Covariances, spreads: Spreads) -> _Shape:
        model = self._model
        variances, thirds, offsets = np.empty((3, *model.counts.shape))
        for part in model.parts:
            self._tick()
            variance = covariances.of_log_risk(model, part)
            mean = model.expected[part] * np.exp(model.log_risk(mode.effects, part))
            asymmetry = likelihood.asymmetry(mean, spreads.noise)
            third_derivatives = -mode.weights[part] * asymmetry
            cubed_sd = variance * np.sqrt(variance) + 1e-100
            skewness = covariances.thirds(model, part, third_derivatives) / cubed_sd
            np.clip(skewness, -MOST_SKEWNESS, MOST_SKEWNESS, out=skewness)
            thirds[part] = skewness * cubed_sd
            variances[part] = variance * (1 + skewness**2 / 2)  # a skewed distribution is wider than its curvature says
            offsets[part] = asymmetry * (variances[part] / 2 + thirds[part] / 6)
        return _Shape(variances, thirds, offsets)

    def _mean_log_likelihood(self, means: np.ndarray, shape: _Shape, spreads: Spreads) -> float:
        """Its expectation, by a Taylor series about the means plus their offsets."""
        model = self._model
        expectation = model.noise_term(spreads.noise)
        for part in model.parts:
            offsets = shape.offsets[part]
            total, slopes, weights = self._likelihood(model.log_risk(means, part) + offsets, part, spreads)
            spread = shape.variances[part] / 2 + shape.thirds[part] / 6
            expectation += total - np.vdot(slopes, offsets) - np.vdot(weights, spread)
        return expectation

    def _solve(self, spreads: Spreads) -> _Summit:
        log_sds = np.log(np.maximum(spreads, 1e-12))
        close = bool(self._solved) and np.abs(self._solved[-1].log_sds - log_sds).max() < _CLOSE
        summit = self._climb(self._start(log_sds), spreads, self._last_curvature if close else None)
        self._last_curvature = summit.curvature
        self._solved.append(_Solved(log_sds, summit.point.effects))
        return summit

    def _start(self, log_sds: np.ndarray) -> np.ndarray:
        """A linear guess from the modes found nearby; at first, each area's own ratio."""
        model = self._model
        if not self._solved:
            effects = np.zeros(model.terms + 3 * model.areas)
            model.split(effects).u[:] = rough_levels(model)
            return effects
        away = np.array([solved.log_sds for solved in self._solved]) - log_sds
        squared_distances = (away**2).sum(axis=1)
        nearest = np.argsort(squared_distances, kind="stable")[:_MODES_USED]
        # Kriging weights, which sum to 1: they cancel the linear error and distrust distant modes.
        errors = away[nearest] @ away[nearest].T + np.diag(0.3 * squared_distances[nearest] ** 2 + 1e-10)
        shares = np.linalg.solve(errors, np.ones(len(nearest)))
        return shares / shares.sum() @ np.array([self._solved[index].effects for index in nearest])

    def _climb(
        self,
        start: np.ndarray,
        spreads: Spreads,
        curvature: Curvature | None = None,
        offsets: np.ndarray | None = None,
    ) -> _Summit:
        """Damped Newton steps. A curvature is reused while it serves; without offsets the last is the mode's own."""
        to_mode = offsets is None
        tolerance = self._tolerance if to_mode else 1e-2
        point = self._evaluate(start, spreads, offsets)
        last_gain = 0.0
        for _ in range(_MOST_STEPS):
            fresh = curvature is None
            if curvature is None:
                curvature = Curvature(self._model, spreads, point.weights)
            step = curvature.solve(point.gradient)
            gain = float(point.gradient @ step)
            if gain >= tolerance:
                point = self._damped(point, step, spreads, offsets)
            elif not to_mode:
                return _Summit(replace(point, effects=point.effects + step), curvature)
            elif fresh:
                return _Summit(point, curvature)
            # The gain falls by about the same factor in each step, so the one after this can be foreseen.
            rate = gain / last_gain if last_gain else 0.02
            nearly_there = to_mode and gain * rate < tolerance / 2
            if not fresh and (rate > _SLOW_RATE or nearly_there):
                curvature = None
            last_gain = gain
        raise NotConverged("the search for the most likely effects did not settle")

    def _damped(self, point: _Point, step: np.ndarray, spreads: Spreads, offsets: np.ndarray | None) -> _Point:
        rounding = 1e-10 * abs(point.log_density) + 1e-4
        for halving in range(_MOST_HALVINGS):
            trial = self._evaluate(point.effects + step / 2**halving, spreads, offsets)
            if trial.log_density >= point.log_density - rounding:
                return trial
        raise NotConverged("no step improved the fit")

    def _evaluate(self, effects: np.ndarray, spreads: Spreads, offsets: np.ndarray | None) -> _Point:
        model = self._model
        gradient = -model.prior_times(effects, spreads)
        log_density = float(effects @ gradient) / 2
        weights = np.empty(model.counts.shape)
        for part in model.parts:
            log_risk = model.log_risk(effects, part)
            if offsets is not None:
                log_risk += offsets[part]
            found = self._likelihood(log_risk, part, spreads).raised_to(model.independent_share)
            log_density += found.total
            weights[part] = found.weights
            model.add_gradient(gradient, found.slopes, part)
        return _Point(effects, log_density, gradient, weights)

    def _likelihood(self, log_risk: np.ndarray, part: slice, spreads: Spreads) -> likelihood.LogLikelihood:
        self._tick()
        np.minimum(log_risk, _LARGEST_LOG_RISK, out=log_risk)
        mean = self._model.expected[part] * np.exp(log_risk)
        return likelihood.total_and_slopes(self._model.counts[part], log_risk, mean, spreads.noise)


def rough_levels(model: TrendModel) -> np.ndarray:
    """Each area's log ratio of counted to expected incidents."""
    return np.log((model.counts.sum(axis=1) + 0.5) / (model.expected.sum(axis=1) + 0.5))
