"""The default forecast: the pooled model, corrected where its errors in an area are too regular to be chance.

    forecast = (1 - w) * (pooled + shift) + w * smoothing

One pooled model cannot suit every area. Two weighted means of an area's standardised errors are taken: of the latest
periods, which shows a turn that the model is slow to follow, and of the same place in earlier cycles, which shows an
event such as a yearly fair. A mean that is t standard errors from zero is believed in the proportion
t^6 / (t^6 + 4^6), so ordinary errors shift next to nothing. The weight w is a ridge regression's, on the area's errors.
"""

import numpy as np

from ...progress import Progress, part, silent
from ...records.panel import Panel
from ...time.faded import fading
from ...time.periods import CYCLE
from .baselines import smoothing
from .shares import pooled

# Chosen on Chicago's areas up to 2017, and on the sample city.
RECENT = 60  # periods whose errors count
_TURN_HALF_LIFE, _EVENT_HALF_LIFE, _WEIGHT_HALF_LIFE = 4, 48, 24  # periods
_CONVINCING = 4  # standard errors at which half of a mean is believed
_PRIOR_WEIGHT = 0.3  # the weight of an imagined error of 0, so that a lone error is never repeated whole
_POISSON_PERIODS = 4  # imagined periods of Poisson errors, which steady an area's variance
_WEIGHT_RIDGE, _MOST_WEIGHT = 20, 0.7


def combined(panel: Panel, origins: np.ndarray, horizon: int, progress: Progress = silent) -> np.ndarray:
    """Steps ahead x areas x origins."""
    numbers, cycle = panel.periods.numbers, CYCLE[panel.periods.unit]
    earlier = np.arange(max(origins.min() - RECENT - horizon + 1, 0), origins.max() + 1)
    shared_out = pooled(panel, earlier, horizon, part(progress, 0, 0.8))
    smoothed = smoothing(panel, earlier, horizon, part(progress, 0.8, 0.9))
    forecasts, now = np.empty((horizon, len(panel.counts), len(origins))), origins - earlier[0]
    for step, (ours, theirs) in enumerate(zip(shared_out, smoothed), 1):
        progress(0.9 + 0.1 * (step - 1) / horizon)
        targets = numbers[earlier] + step
        known = np.isin(targets, numbers)
        observed, before = panel.counts[:, np.searchsorted(numbers, targets[known])], ours[:, known]
        # Known periods x origins.
        age = numbers[origins] - targets[known, None]
        counted = (age >= 0) & (age < RECENT)
        turn, event, recency = (
            counted * fading(age + step, half) for half in (_TURN_HALF_LIFE, _EVENT_HALF_LIFE, _WEIGHT_HALF_LIFE)
        )
        event *= ((age + step) % cycle == 0) & (cycle > 1)
        shifted = _shifted(ours[:, now], observed, before, counted, (turn, event))
        weight = _smoothing_weight(observed - before, theirs[:, known] - before, recency)
        forecasts[step - 1] = (1 - weight) * shifted + weight * theirs[:, now]
    return forecasts


def _shifted(
    forecast: np.ndarray, observed: np.ndarray, before: np.ndarray, counted: np.ndarray, means: tuple[np.ndarray, ...]
) -> np.ndarray:
    """Only shares move: the city's total keeps its own forecast. `means` holds the weights of each mean error."""
    expected = before * observed.sum(axis=0) / before.sum(axis=0)
    errors = (observed - expected) / np.sqrt(expected + 0.5)
    variance = (errors**2 @ counted + _POISSON_PERIODS) / (counted.sum(axis=0) + _POISSON_PERIODS)
    shift = np.zeros_like(forecast)
    for weights in means:
        sums = errors @ weights
        strength = (sums**2 / (_CONVINCING**2 * variance * (weights**2).sum(axis=0) + 1e-12)) ** 3
        believed = sums / (weights.sum(axis=0) + _PRIOR_WEIGHT) * strength / (1 + strength)
        # A lasting bias shows in every mean, and must not be removed twice.
        shift = np.where(np.abs(believed) > np.abs(shift), believed, shift)
    shifted = np.maximum(forecast + shift * np.sqrt(forecast + 0.5), forecast / 3)
    return shifted * forecast.sum(axis=0) / shifted.sum(axis=0)


def _smoothing_weight(errors: np.ndarray, differences: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far towards another forecast, which differed by `differences`, would have cut each area's errors."""
    ridge = _WEIGHT_RIDGE * (errors**2 @ weights) / (weights.sum(axis=0) + 1e-12)
    return np.clip((differences * errors) @ weights / (differences**2 @ weights + ridge + 1e-9), 0, _MOST_WEIGHT)
