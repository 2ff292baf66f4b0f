"""The coordinates in which the standard deviations are searched and integrated.

The data fix the total spread of s + u far better than its split, so in (log sd of s, log sd of u) the posterior is a
bent ridge. It is nearly straight, and its axes nearly independent, in these, whose Jacobian is 1:

    total   log sqrt(c sd_s^2 + sd_u^2), where c is the local variance of the CAR field
    split   log (sqrt(c) sd_s / sd_u), if any areas are neighbours
    delta   log (sd_delta * span), given two periods
    noise   log sd_noise, for negative binomial counts
"""

import numpy as np

from .laplace import rough_levels
from .model import Spreads, TrendModel

_BOUNDS = np.array([[-8.0, 3.5], [-8.0, 8.0], [-12.0, 3.5], [-6.0, 3.0]])


class Coordinates:
    def __init__(self, model: TrendModel) -> None:
        self._model, self._local_sd = model, np.sqrt(model.field.local_variance)
        # Which of the four coordinates the model has, and which of the four standard deviations.
        self._axes = np.array([True, model.field.rank > 0, model.span > 0, model.extra_noise])
        self.estimated = self._axes[[1, 0, 2, 3]]
        self.lowest, self.highest = _BOUNDS[self._axes].T
        self.is_spread = np.flatnonzero(self._axes) != 1

    def sds(self, places: np.ndarray) -> np.ndarray:
        """From ... x axes to ... x 4, in the order of `Spreads`."""
        full = np.zeros((*places.shape[:-1], 4))
        full[..., self._axes] = places
        sds = np.exp(full)
        unstructured = sds[..., 0] / np.hypot(1, sds[..., 1])
        sds[..., 0] = unstructured * sds[..., 1] / self._local_sd
        sds[..., 1] = unstructured
        sds[..., 2] /= self._model.span or 1
        sds[..., 3] *= self._model.extra_noise
        return sds

    def spreads(self, place: np.ndarray) -> Spreads:
        return Spreads(*self.sds(place).tolist())

    def log_prior(self, places: np.ndarray) -> np.ndarray:
        sds, each = self.sds(places), self._model.priors.in_order
        return np.sum([each[index](sds[..., index]) for index in np.flatnonzero(self.estimated)], axis=0)

    def rough_spreads(self) -> Spreads:
        return self.spreads(self.first_guess())

    def starts(self) -> list[np.ndarray]:
        """Where to look for peaks. With uncentred time, delta can stand in for the areas' levels, or they for it."""
        guess, time = self.first_guess(), self._model.time
        if not self._model.span or abs(time.mean()) < 1e-6:
            return [guess]
        delta = self._axes[:2].sum()
        levels_alone, delta_alone = guess.copy(), guess.copy()
        levels_alone[delta] = np.log(0.01 * self._model.span)
        delta_alone[[0, delta]] = -3.5, max(guess[delta], guess[0] + np.log(self._model.span / time.mean()))
        return [guess, levels_alone, delta_alone]

    def first_guess(self) -> np.ndarray:
        """By moments."""
        model, levels = self._model, rough_levels(self._model)
        structure = model.field.structure
        rough = levels @ (structure @ levels) / structure.diagonal().sum() if model.field.rank else levels.var()
        fitted = model.expected * _ratio(model.counts.sum(axis=1), model.expected.sum(axis=1))[:, None]
        fitted *= _ratio(model.counts.sum(axis=0), fitted.sum(axis=0))
        residuals, time = model.counts - fitted, (model.time - model.time.mean()) / (model.span or 1)
        information = fitted @ time**2
        delta = _ratio(((residuals @ time) ** 2 - information).sum(), information @ information)
        excess = np.vdot(residuals, residuals) - fitted.sum() * (1 - 1 / len(time))
        noise = _ratio(excess, np.vdot(fitted, fitted)) - delta * time.var()
        return (np.log(np.clip([rough, 1, delta, noise], 0.01, 4)) / 2)[self._axes]


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.maximum(bottom, 1e-100)
