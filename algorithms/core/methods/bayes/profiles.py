"""The shape of the standard deviations' posterior along each axis, out to where it is negligible.

It is often far from normal: flat towards a spread of zero, cut off by a Gamma prior, or with a second mode.
Along the other axes, the total spread (axis 0) follows the crest of the ridge.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .coordinates import Coordinates
from .model import NotConverged
from .peak import LogDensity, Peak

# These were set by judgement, and the tests hold the result against MCMC. Lengths are in log sd.
NEGLIGIBLE = 7.0  # a fall in log density
_LONGEST_STEP = 1.5
_NEAR = 0.4  # within this of the peak, the crest is taken as straight
_MOST_REFINEMENTS = 12
_LARGEST_CHANGE = 16  # of the log evidence between two knots
_FINE_STEPS = 40  # between two knots


@dataclass(frozen=True, kw_only=True)
class Profile:
    """The posterior along one axis."""

    places: np.ndarray  # a fine grid along the axis
    log_density: np.ndarray  # normalised
    cumulative: np.ndarray
    crest: np.ndarray  # how far the total spread moves from the peak's
    best: np.ndarray  # the highest place that was tried, on all axes
    best_value: float


class _Knot(NamedTuple):
    """What was found at one place along the axis."""

    crest: float
    log_density: float


class _Curve(NamedTuple):
    along: np.ndarray  # in order
    crests: np.ndarray
    log_densities: np.ndarray


def trace(log_density: LogDensity, coordinates: Coordinates, peak: Peak, axis: int) -> Profile:
    """Walk out from the peak both ways, fill in where the density changes fast, and interpolate."""
    tracer = _Tracer(log_density, coordinates, peak, axis)
    for direction in (-1, 1):
        tracer.walk(direction)
    tracer.refine()
    places, crest, values = tracer.fine_curve()

    density = np.exp(np.maximum(values - values.max(), -30))
    trapezoids = np.diff(places) * (density[1:] + density[:-1]) / 2
    cumulative = np.concatenate([[0], np.cumsum(trapezoids)])
    if coordinates.is_spread[axis] and places[-1] >= coordinates.highest[axis] and density[-1] > 0.05:
        raise NotConverged("the data set no upper limit to how much the areas differ")
    best = max(tracer.knots, key=lambda along: tracer.knots[along].log_density)
    return Profile(
        places=places,
        log_density=np.log(density / cumulative[-1]),
        cumulative=cumulative / cumulative[-1],
        crest=crest,
        best=tracer.at(best, tracer.knots[best].crest),
        best_value=tracer.knots[best].log_density,
    )


class _Tracer:
    def __init__(self, log_density: LogDensity, coordinates: Coordinates, peak: Peak, axis: int) -> None:
        self._log_density = log_density
        self._coordinates = coordinates
        self._peak = peak
        self._axis = axis
        self._centre = float(peak.place[axis])
        self._tilt = -peak.precision[0, axis] / peak.precision[0, 0] if axis else 0.0  # the crest's slope at the peak
        self._sd = (peak.precision[axis, axis] + self._tilt * peak.precision[0, axis]) ** -0.5
        self.knots = {self._centre: _Knot(0.0, peak.value)}

    def at(self, along: np.ndarray | float, crest: np.ndarray | float) -> np.ndarray:
        """Places on all axes."""
        places = np.tile(self._peak.place, (*np.shape(along), 1))
        places[..., self._axis] = along
        places[..., 0] += crest
        return places

    def walk(self, direction: int) -> None:
        """In growing steps, to the bound or to where the density is negligible."""
        bound = (self._coordinates.highest if direction > 0 else self._coordinates.lowest)[self._axis]
        along = self._centre
        step = min(2 * self._sd, 1.0)
        while direction * (bound - along) > 0:
            along = bound if direction * (bound - along) < 1.3 * step else along + direction * step
            knot = self._try(along)
            # A prior that rises further on can raise a second mode where the likelihood has levelled off.
            prior = self._coordinates.log_prior(self.at(np.linspace(along, bound, 30), knot.crest))
            highest = max(each.log_density for each in self.knots.values())
            if knot.log_density + prior.max() - prior[0] < highest - NEGLIGIBLE:
                return
            step = min(1.4 * step, _LONGEST_STEP)

    def refine(self) -> None:
        """Halve each stretch that matters and over which the evidence changes much."""
        for _ in range(_MOST_REFINEMENTS):
            tried = self._tried()
            values = tried.log_densities
            matters = np.maximum(values[1:], values[:-1]) > values.max() - 3
            change = np.where(matters, np.abs(np.diff(self._evidence(tried))), 0)
            if change.max() < _LARGEST_CHANGE and len(values) > 2:
                return
            stretch = change.argmax()
            self._try(float(tried.along[stretch : stretch + 2].mean()))

    def fine_curve(self) -> _Curve:
        """The evidence is smooth and is interpolated; the prior is not, and is worked out at every place."""
        tried = self._tried()
        knots = len(tried.along)
        along = np.interp(np.arange(_FINE_STEPS * (knots - 1) + 1) / _FINE_STEPS, np.arange(knots), tried.along)
        crests = _smooth(along, tried.along, tried.crests)
        evidence = _smooth(along, tried.along, self._evidence(tried))
        return _Curve(along, crests, evidence + self._coordinates.log_prior(self.at(along, crests)))

    def _tried(self) -> _Curve:
        along = np.array(sorted(self.knots))
        return _Curve(along, *np.array([self.knots[each] for each in along]).T)

    def _evidence(self, curve: _Curve) -> np.ndarray:
        return curve.log_densities - self._coordinates.log_prior(self.at(curve.along, curve.crests))

    def _try(self, along: float) -> _Knot:
        if not self._axis or abs(along - self._centre) < _NEAR:
            crest = self._tilt * (along - self._centre)
            self.knots[along] = _Knot(crest, self._log_density(self.at(along, crest)))
        else:
            tried = self._tried()
            self.knots[along] = self._on_the_crest(along, float(np.interp(along, tried.along, tried.crests)))
        return self.knots[along]

    def _on_the_crest(self, along: float, guess: float) -> _Knot:
        """One Newton step in the total spread, whose curvature is taken from the peak."""
        value = self._log_density(self.at(along, guess))
        curvature = self._peak.precision[0, 0]
        width = min(curvature**-0.5, 0.3)
        slope = (self._log_density(self.at(along, guess + width)) - value) / width + curvature * width / 2
        move = float(np.clip(slope / curvature, -0.7, 0.7))
        if abs(move) < 2 * width:  # near enough to trust the parabola
            return _Knot(guess + move, value + slope * move - curvature * move**2 / 2)
        moved = self._log_density(self.at(along, guess + move))
        return _Knot(guess + move, moved) if moved > value else _Knot(guess, value)


def _smooth(places: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Cubic Hermite interpolation: exact for a parabola, and without overshoot where the values run one way."""
    slopes = np.gradient(values, knots, edge_order=2)
    gaps = np.diff(knots)
    chords = np.diff(values) / gaps
    limit = np.where(chords[1:] * chords[:-1] > 0, 3 * np.minimum(np.abs(chords[1:]), np.abs(chords[:-1])), np.inf)
    slopes[1:-1] = np.clip(slopes[1:-1], -limit, limit)
    left = np.clip(np.searchsorted(knots, places) - 1, 0, len(gaps) - 1)
    share = (places - knots[left]) / gaps[left]
    chord = chords[left]
    bend = (1 - share) * ((1 - share) * (slopes[left] - chord) - share * (slopes[left + 1] - chord))
    return values[left] + gaps[left] * share * (chord + bend)
