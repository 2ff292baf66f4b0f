"""The mode of the standard deviations' posterior, by bounded Newton steps on finite differences."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .model import NotConverged

LogDensity = Callable[[np.ndarray], float]
_LONGEST_STEP = 1.5
_FLATTEST = 0.25  # a curvature below this is taken as this


@dataclass(frozen=True)
class Peak:
    place: np.ndarray
    value: float
    precision: np.ndarray  # minus the Hessian, made positive definite


def find_peak(log_density: LogDensity, start: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> Peak:
    """Stops within a standard deviation or so: the integration that follows needs no more."""
    place, value, widths = start, log_density(start), np.full(len(start), 0.1)
    for _ in range(40):
        gradient, precision = _derivatives(log_density, place, value, widths)
        widths = np.clip(precision.diagonal() ** -0.5, 0.02, 0.3)
        step = np.linalg.solve(precision, gradient)
        step = np.clip(place + step / max(1, np.abs(step).max() / _LONGEST_STEP), lowest, highest) - place
        for halving in range(8):
            if (trial := log_density(place + step / 2**halving)) > value:
                break
            if gradient @ step < 0.5:
                return Peak(place, value, precision)
        else:
            return Peak(place, value, precision)
        step = step / 2**halving
        # Towards a spread of zero the density flattens out, and Newton's steps fall short.
        while not halving and trial - value > 0.58 * gradient @ step > 0.1 and np.abs(step).max() < _LONGEST_STEP:
            longer = np.clip(place + 2 * step, lowest, highest) - place
            if (further := log_density(place + longer)) <= trial:
                break
            step, trial, gradient = longer, further, gradient / 2
        place, gained, value = place + step, trial - value, trial
        if gained < 0.2 or (gained < 8 and np.abs(step).max() < 0.15):
            return Peak(place, value, precision)
    raise NotConverged("the search for the most likely standard deviations did not settle")


def _derivatives(
    log_density: LogDensity, place: np.ndarray, value: float, widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    steps = np.diag(widths)
    up, down = np.array([[log_density(place + step), log_density(place - step)] for step in steps]).T
    bend = np.diag(2 * value - up - down)
    for first, second in combinations(range(len(place)), 2):
        both = log_density(place + steps[first] + steps[second])
        bend[first, second] = bend[second, first] = up[first] + up[second] - both - value
    curvatures, directions = np.linalg.eigh(bend / np.outer(widths, widths))
    return (up - down) / (2 * widths), directions * np.maximum(np.abs(curvatures), _FLATTEST) @ directions.T
