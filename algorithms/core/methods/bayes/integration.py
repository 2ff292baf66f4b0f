"""The outer step of INLA: points and weights that integrate over the standard deviations.

The profiles along the axes, joined by a normal copula, make a distribution close to the posterior. An even lattice is
mapped through it, and each point is weighted by the posterior's density over that distribution's. This is importance
sampling with nothing random in it, and unlike a grid its cost does not grow with the number of axes.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from .coordinates import Coordinates
from .peak import LogDensity, Peak, find_peak
from .profiles import NEGLIGIBLE, Profile, trace

# These were set by judgement, and the tests hold the result against MCMC.
FINE_POINTS = 4093  # a prime
_SEARCHES = 4  # for a higher peak
_HIGHER = 1.5  # in log density: a place this much above the peak starts a new search
_WIDENING = 1.2  # so that few points still reach the tails, where a variance can have much of its weight


class WeightedPlaces(NamedTuple):
    """A sample of the standard deviations' posterior, in their coordinates."""

    places: np.ndarray  # points x axes
    weights: np.ndarray  # which sum to 1


@dataclass(frozen=True)
class Points:
    """A lattice, mapped through a proposal."""

    scores: np.ndarray  # points x axes: normal scores along each profile
    places: np.ndarray
    log_density: np.ndarray  # of the distribution that they were placed by


@dataclass(frozen=True)
class Proposal:
    """The distribution that stands in for the posterior."""

    profiles: list[Profile]
    centre: np.ndarray  # of the normal scores
    covariance: np.ndarray

    def points(self, size: int) -> Points:
        """`size` is a prime."""
        standard = ndtri(lattice(size, len(self.profiles)))
        scores = self.centre + _WIDENING * standard @ np.linalg.cholesky(self.covariance).T
        places = np.zeros(scores.shape)
        log_density = (scores**2 - standard**2).sum(axis=1) / 2
        for axis, profile in enumerate(self.profiles):
            places[:, axis] = np.interp(ndtr(scores[:, axis]), profile.cumulative, profile.places)
            log_density += np.interp(places[:, axis], profile.places, profile.log_density)
            places[:, 0] += np.interp(places[:, axis], profile.places, profile.crest)
        return Points(scores, places, log_density)

    def filled_in(self, tried: Points, log_weights: np.ndarray) -> "Filled":
        """Thousands of points, for quantiles, with weights that are kriged from those of the points tried."""

        def kernel(scores: np.ndarray) -> np.ndarray:
            """A constant, a linear, a quadratic and a smooth local part."""
            products = scores @ tried.scores.T
            squared_distances = (scores**2).sum(axis=1)[:, None] + (tried.scores**2).sum(axis=1) - 2 * products
            return 10 + products + 0.1 * products**2 + np.exp(-squared_distances / 4)

        known = np.maximum(log_weights - log_weights.max(), -8)  # so that a negligible point cannot bend the rest
        coefficients = np.linalg.solve(kernel(tried.scores) + 0.01 * np.eye(len(known)), known)
        fine = self.points(FINE_POINTS)
        return Filled(fine, normalised(np.minimum(kernel(fine.scores) @ coefficients, 1)))

    def improved(self, tried: Points, log_weights: np.ndarray) -> "Proposal":
        """With the copula moved to where the weights say that the posterior is."""
        fine, weights = self.filled_in(tried, log_weights)
        centre = weights @ fine.scores
        away = fine.scores - centre
        return replace(self, centre=centre, covariance=away.T * weights @ away + 0.1 * np.eye(len(centre)))


class Filled(NamedTuple):
    """Many points, with weights that sum to 1."""

    points: Points
    weights: np.ndarray


class Explored(NamedTuple):
    """What is known of the posterior before it is integrated."""

    proposal: Proposal  # round the highest peak
    peaks: list[Peak]  # the distinct ones that matter, highest first


def explore(log_density: LogDensity, coordinates: Coordinates) -> Explored:
    """Climb to a peak and trace each axis from it. If a trace finds higher ground, climb again from there."""
    found = [find_peak(log_density, start, coordinates.lowest, coordinates.highest) for start in coordinates.starts()]
    for _ in range(_SEARCHES):
        peak = max(found, key=lambda peak: peak.value)
        profiles = [trace(log_density, coordinates, peak, axis) for axis in range(len(peak.place))]
        highest = max(profiles, key=lambda profile: profile.best_value)
        if highest.best_value < peak.value + _HIGHER:
            break
        found.append(find_peak(log_density, highest.best, coordinates.lowest, coordinates.highest))
    others = [other for other in found if _is_another_mode(other, peak)]
    return Explored(Proposal(profiles, np.zeros(len(profiles)), _copula(peak.precision)), [peak, *others])


def _is_another_mode(other: Peak, peak: Peak) -> bool:
    """It is high enough to matter, and over three standard deviations away."""
    away = other.place - peak.place
    return bool(other.value > peak.value - NEGLIGIBLE and away @ peak.precision @ away > 3**2)


def _copula(precision: np.ndarray) -> np.ndarray:
    """Following the crest has made the total independent of the rest, which keep the correlations at the peak."""
    of_the_rest = precision - np.outer(precision[0], precision[0]) / precision[0, 0]
    of_the_rest[0, 0] = 1
    scale = np.sqrt(of_the_rest.diagonal())
    standardised = of_the_rest / np.outer(scale, scale)
    return np.linalg.inv(0.95 * standardised + 0.05 * np.eye(len(scale)))  # kept clear of singular


def normalised(log_weights: np.ndarray) -> np.ndarray:
    """Weights that sum to 1."""
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


@cache
def lattice(size: int, axes: int) -> np.ndarray:
    """A rank-1 lattice in the unit cube, centred, built component by component (Sloan and Reztsov, 2002)."""
    index = np.arange(size)
    candidates = np.unique(np.linspace(1, size // 2, 64).astype(int))
    shares = np.outer(candidates, index) % size / size
    roughness = 1 + 6 * (shares**2 - shares + 1 / 6)  # by the second Bernoulli polynomial
    chosen = [0]
    while len(chosen) < axes:
        errors = roughness @ roughness[chosen].prod(axis=0)
        # Candidates tie exactly in pairs. The first is taken, or each machine's rounding would choose its own.
        chosen.append(int(np.isclose(errors, errors.min(), rtol=1e-12, atol=0).argmax()))
    return ((np.outer(index, candidates[chosen]) + size // 2) % size + 0.5) / size
