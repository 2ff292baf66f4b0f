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

_TOTAL, _SPLIT, _DELTA, _NOISE = range(4)
# Of each coordinate: far beyond what data can tell from zero, and short of where the arithmetic fails.
_BOUNDS = np.array([[-8.0, 3.5], [-8.0, 8.0], [-12.0, 3.5], [-6.0, 3.0]])
_FIRST_VARIANCES = (0.01, 4)  # the range of a first guess


class Coordinates:
    """A *place* holds those of the four coordinates that the model has, in order."""

    def __init__(self, model: TrendModel) -> None:
        self._model = model
        self._local_sd = np.sqrt(model.field.local_variance)
        has_neighbours = model.field.rank > 0
        self._axes = np.array([True, has_neighbours, model.span > 0, model.extra_noise])
        self.estimated = np.array([has_neighbours, True, model.span > 0, model.extra_noise])  # of `Spreads`
        self.lowest, self.highest = _BOUNDS[self._axes].T
        self.is_spread = np.flatnonzero(self._axes) != _SPLIT

    def sds(self, places: np.ndarray) -> np.ndarray:
        """From ... x axes to ... x 4, in the order of `Spreads`."""
        logs = np.zeros((*places.shape[:-1], 4))
        logs[..., self._axes] = places
        total, split, delta_over_span, noise = np.moveaxis(np.exp(logs), -1, 0)
        unstructured = total / np.hypot(1, split)
        structured = unstructured * split / self._local_sd
        delta = delta_over_span / (self._model.span or 1)
        return np.stack([structured, unstructured, delta, noise * self._model.extra_noise], axis=-1)

    def spreads(self, place: np.ndarray) -> Spreads:
        """The standard deviations at one place."""
        return Spreads(*self.sds(place).tolist())

    def log_prior(self, places: np.ndarray) -> np.ndarray:
        """The standard deviations are independent beforehand."""
        sds, priors = self.sds(places), self._model.priors.in_order
        return np.sum([priors[index](sds[..., index]) for index in np.flatnonzero(self.estimated)], axis=0)

    def rough_spreads(self) -> Spreads:
        """Those of `first_guess`."""
        return self.spreads(self.first_guess())

    def starts(self) -> list[np.ndarray]:
        """Where to look for peaks. With uncentred time, delta can stand in for the areas' levels, or they for it."""
        guess, span, mean_time = self.first_guess(), self._model.span, self._model.time.mean()
        if not span or abs(mean_time) < 1e-6:
            return [guess]
        delta = self._axes[:_DELTA].sum()  # its position in a place
        levels_alone = guess.copy()
        levels_alone[delta] = np.log(0.01 * span)
        delta_alone = guess.copy()
        delta_alone[_TOTAL] = -3.5
        delta_alone[delta] = max(guess[delta], guess[_TOTAL] + np.log(span / mean_time))
        return [guess, levels_alone, delta_alone]

    def first_guess(self) -> np.ndarray:
        """By the method of moments, with the total spread split evenly."""
        model = self._model
        levels, structure = rough_levels(model), model.field.structure
        total = levels @ (structure @ levels) / structure.diagonal().sum() if model.field.rank else levels.var()

        # The counts due from each area's and each period's total.
        fitted = model.expected * _ratio(model.counts.sum(axis=1), model.expected.sum(axis=1))[:, None]
        fitted *= _ratio(model.counts.sum(axis=0), fitted.sum(axis=0))
        residuals = model.counts - fitted

        time = (model.time - model.time.mean()) / (model.span or 1)
        scores = residuals @ time
        information = fitted @ time**2
        delta = _ratio((scores**2 - information).sum(), information @ information)

        beyond_poisson = np.vdot(residuals, residuals) - fitted.sum() * (1 - 1 / len(time))
        noise = _ratio(beyond_poisson, np.vdot(fitted, fitted)) - delta * time.var()
        variances = np.clip([total, 1, delta, noise], *_FIRST_VARIANCES)
        return (np.log(variances) / 2)[self._axes]


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.maximum(bottom, 1e-100)
