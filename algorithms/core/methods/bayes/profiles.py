"""The shape of the standard deviations' posterior along each axis, out to where it is negligible.

It is often far from normal: flat towards a spread of zero, cut off by a Gamma prior, or with a second mode.
Along the other axes, the total spread (axis 0) follows the crest of the ridge.
"""

from dataclasses import dataclass

import numpy as np

from .coordinates import Coordinates
from .model import NotConverged
from .peak import LogDensity, Peak

NEGLIGIBLE = 7.0  # a fall in log density
_LONGEST_STEP = 1.5
_NEAR = 0.4  # within this of the peak, the crest is taken as straight


@dataclass(frozen=True)
class Profile:
    places: np.ndarray  # a fine grid along the axis
    log_density: np.ndarray  # normalised
    cumulative: np.ndarray
    crest: np.ndarray  # how far the total spread moves from the peak's
    best: np.ndarray  # the highest place that was tried, on all axes
    best_value: float


def trace(log_density: LogDensity, coordinates: Coordinates, peak: Peak, axis: int) -> Profile:
    tracer = _Tracer(log_density, coordinates, peak, axis)
    for direction in (-1, 1):
        tracer.walk(direction)
    tracer.refine()
    places, crest, values = tracer.curve()
    density = np.exp(np.maximum(values - values.max(), -30))
    cumulative = np.concatenate([[0], np.cumsum(np.diff(places) * (density[1:] + density[:-1]) / 2)])
    if coordinates.is_spread[axis] and places[-1] >= coordinates.highest[axis] and density[-1] > 0.05:
        raise NotConverged("the data set no upper limit to how much the areas differ")
    best = max(tracer.knots, key=lambda knot: tracer.knots[knot][1])
    shift, value = tracer.knots[best]
    return Profile(
        places, np.log(density / cumulative[-1]), cumulative / cumulative[-1], crest, tracer.at(best, shift), value
    )


class _Tracer:
    def __init__(self, log_density: LogDensity, coordinates: Coordinates, peak: Peak, axis: int) -> None:
        self._log_density, self._coordinates, self._peak, self._axis = log_density, coordinates, peak, axis
        self._centre, precision = float(peak.place[axis]), peak.precision
        self._tilt = -precision[0, axis] / precision[0, 0] if axis else 0.0
        self._sd = (precision[axis, axis] + self._tilt * precision[0, axis]) ** -0.5
        self.knots = {self._centre: (0.0, peak.value)}  # the crest and the log density at each place tried

    def at(self, along: np.ndarray | float, crest: np.ndarray | float) -> np.ndarray:
        places = np.tile(self._peak.place, (*np.shape(along), 1))
        places[..., self._axis] = along
        places[..., 0] += crest
        return places

    def walk(self, direction: int) -> None:
        bound = (self._coordinates.highest if direction > 0 else self._coordinates.lowest)[self._axis]
        along, step = self._centre, min(2 * self._sd, 1.0)
        while direction * (bound - along) > 0:
            along = bound if direction * (bound - along) < 1.3 * step else along + direction * step
            crest, value = self._try(along)
            # A prior that rises further on can raise a second mode where the likelihood has levelled off.
            prior = self._coordinates.log_prior(self.at(np.linspace(along, bound, 30), crest))
            if value + prior.max() - prior[0] < max(value for _, value in self.knots.values()) - NEGLIGIBLE:
                return
            step = min(1.4 * step, _LONGEST_STEP)

    def refine(self) -> None:
        """Halve each stretch that matters and over which the evidence changes much."""
        for _ in range(12):
            knots, _, values, evidence = self._tried()
            matters = np.maximum(values[1:], values[:-1]) > values.max() - 3
            change = np.where(matters, np.abs(np.diff(evidence)), 0)
            if change.max() < 16 and len(knots) > 2:
                return
            self._try(float(knots[change.argmax() :][:2].mean()))

    def curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A fine grid, with its crest and log density. The evidence is smooth and is interpolated; the prior is not."""
        knots, crests, _, evidence = self._tried()
        places = np.interp(np.arange(40 * (len(knots) - 1) + 1) / 40, np.arange(len(knots)), knots)
        crest = _smooth(places, knots, crests)
        return places, crest, _smooth(places, knots, evidence) + self._coordinates.log_prior(self.at(places, crest))

    def _tried(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        knots = np.array(sorted(self.knots))
        crests, values = np.array([self.knots[knot] for knot in knots]).T
        return knots, crests, values, values - self._coordinates.log_prior(self.at(knots, crests))

    def _try(self, along: float) -> tuple[float, float]:
        near = not self._axis or abs(along - self._centre) < _NEAR
        crest = self._tilt * (along - self._centre) if near else float(np.interp(along, *self._tried()[:2]))
        value = self._log_density(self.at(along, crest))
        if not near:
            # One Newton step in the total spread, whose curvature is taken from the peak.
            curvature = self._peak.precision[0, 0]
            width = min(curvature**-0.5, 0.3)
            slope = (self._log_density(self.at(along, crest + width)) - value) / width + curvature * width / 2
            move = float(np.clip(slope / curvature, -0.7, 0.7))
            if abs(move) < 2 * width:
                crest, value = crest + move, value + slope * move - curvature * move**2 / 2
            elif (moved := self._log_density(self.at(along, crest + move))) > value:
                crest, value = crest + move, moved
        self.knots[along] = crest, value
        return crest, value


def _smooth(places: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Cubic Hermite interpolation: exact for a parabola, and without overshoot where the values run one way."""
    slopes, gaps = np.gradient(values, knots, edge_order=2), np.diff(knots)
    chords = np.diff(values) / gaps
    limit = np.where(chords[1:] * chords[:-1] > 0, 3 * np.minimum(np.abs(chords[1:]), np.abs(chords[:-1])), np.inf)
    slopes[1:-1] = np.clip(slopes[1:-1], -limit, limit)
    left = np.clip(np.searchsorted(knots, places) - 1, 0, len(gaps) - 1)
    share, chord = (places - knots[left]) / gaps[left], chords[left]
    bend = (1 - share) * ((1 - share) * (slopes[left] - chord) - share * (slopes[left + 1] - chord))
    return values[left] + gaps[left] * share * (chord + bend)
