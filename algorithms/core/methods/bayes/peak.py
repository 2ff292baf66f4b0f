"""The mode of the standard deviations' posterior, by bounded Newton steps on finite differences."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .model import NotConverged

LogDensity = Callable[[np.ndarray], float]
# These decide only how fast the search is, and were set by judgement. Lengths are in log sd.
_MOST_STEPS = 40
_MOST_HALVINGS = 8
_LONGEST_STEP = 1.5
_FLATTEST = 0.25  # a curvature below this is taken as this
_WIDTHS = (0.02, 0.3)  # the range of a finite difference
_BEYOND_A_PARABOLA = 0.58  # on a parabola a full step gains half of gradient times step


@dataclass(frozen=True)
class Peak:
    """A mode, with its log density."""

    place: np.ndarray
    value: float
    precision: np.ndarray  # minus the Hessian, made positive definite


class _Derivatives(NamedTuple):
    gradient: np.ndarray
    precision: np.ndarray


class _Move(NamedTuple):
    step: np.ndarray
    value: float  # at its end


def find_peak(log_density: LogDensity, start: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> Peak:
    """Stops within a standard deviation or so: the integration that follows needs no more."""
    place, value = start, log_density(start)
    widths = np.full(len(start), 0.1)
    for _ in range(_MOST_STEPS):
        gradient, precision = _derivatives(log_density, place, value, widths)
        widths = np.clip(precision.diagonal() ** -0.5, *_WIDTHS)
        here = Peak(place, value, precision)
        move = _line_search(log_density, here, gradient, lowest, highest)
        if move is None:
            return here
        gained = move.value - value
        place, value = place + move.step, move.value
        short_step = np.abs(move.step).max() < 0.15
        if gained < 0.2 or (gained < 8 and short_step):
            return Peak(place, value, precision)
    raise NotConverged("the search for the most likely standard deviations did not settle")


def _line_search(
    log_density: LogDensity, here: Peak, gradient: np.ndarray, lowest: np.ndarray, highest: np.ndarray
) -> _Move | None:
    """Newton's step, halved or doubled as the density asks. None where there is little or nothing to gain."""

    def within_bounds(step: np.ndarray) -> np.ndarray:
        return np.clip(here.place + step, lowest, highest) - here.place

    newton = np.linalg.solve(here.precision, gradient)
    step = within_bounds(newton / max(1, np.abs(newton).max() / _LONGEST_STEP))
    value = log_density(here.place + step)
    if value <= here.value:
        if gradient @ step < 0.5:
            return None
        for halving in range(1, _MOST_HALVINGS):
            value = log_density(here.place + step / 2**halving)
            if value > here.value:
                return _Move(step / 2**halving, value)
        return None

    # Towards a spread of zero the density flattens out, and Newton's steps fall short.
    while value - here.value > _BEYOND_A_PARABOLA * gradient @ step > 0.1 and np.abs(step).max() < _LONGEST_STEP:
        longer = within_bounds(2 * step)
        further = log_density(here.place + longer)
        if further <= value:
            break
        step, value, gradient = longer, further, gradient / 2
    return _Move(step, value)


def _derivatives(log_density: LogDensity, place: np.ndarray, value: float, widths: np.ndarray) -> _Derivatives:
    """By central differences, and forward ones for the cross terms."""
    steps = np.diag(widths)
    up, down = np.array([[log_density(place + step), log_density(place - step)] for step in steps]).T
    bend = np.diag(2 * value - up - down)
    for first, second in combinations(range(len(place)), 2):
        both = log_density(place + steps[first] + steps[second])
        bend[first, second] = bend[second, first] = up[first] + up[second] - both - value
    curvatures, directions = np.linalg.eigh(bend / np.outer(widths, widths))
    precision = directions * np.maximum(np.abs(curvatures), _FLATTEST) @ directions.T
    return _Derivatives((up - down) / (2 * widths), precision)
