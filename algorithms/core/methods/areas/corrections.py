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
    """The forecasts, as steps ahead x areas x origins."""
    numbers, cycle = panel.periods.numbers, CYCLE[panel.periods.unit]
    # Both models are replayed from earlier origins too, so that their errors are known.
    replayed = np.arange(max(origins.min() - RECENT - horizon + 1, 0), origins.max() + 1)
    wanted = origins - replayed[0]
    by_pooling = pooled(panel, replayed, horizon, part(progress, 0, 0.8))
    by_smoothing = smoothing(panel, replayed, horizon, part(progress, 0.8, 0.9))

    forecasts = np.empty((horizon, len(panel.counts), len(origins)))
    for step in range(1, horizon + 1):
        progress(0.9 + 0.1 * (step - 1) / horizon)
        targets = numbers[replayed] + step
        in_data = np.isin(targets, numbers)
        observed = panel.counts[:, np.searchsorted(numbers, targets[in_data])]
        earlier_pooled = by_pooling[step - 1][:, in_data]
        earlier_smoothed = by_smoothing[step - 1][:, in_data]

        # Weights are earlier errors x origins.
        age = numbers[origins] - targets[in_data, None]
        counted = (age >= 0) & (age < RECENT)
        same_time_of_year = ((age + step) % cycle == 0) & (cycle > 1)
        turn_weights = counted * fading(age + step, _TURN_HALF_LIFE)
        event_weights = counted * fading(age + step, _EVENT_HALF_LIFE) * same_time_of_year
        recency = counted * fading(age + step, _WEIGHT_HALF_LIFE)

        shift = _regular_error(_standardised_errors(observed, earlier_pooled), counted, [turn_weights, event_weights])
        shifted = _shifted(by_pooling[step - 1][:, wanted], shift)
        weight = _smoothing_weight(observed - earlier_pooled, earlier_smoothed - earlier_pooled, recency)
        forecasts[step - 1] = (1 - weight) * shifted + weight * by_smoothing[step - 1][:, wanted]
    return forecasts


def _standardised_errors(observed: np.ndarray, forecast: np.ndarray) -> np.ndarray:
    """Pearson residuals of the areas' shares, with the error in the city's total taken out."""
    expected = forecast * observed.sum(axis=0) / forecast.sum(axis=0)
    return (observed - expected) / np.sqrt(expected + 0.5)


def _regular_error(errors: np.ndarray, counted: np.ndarray, weightings: list[np.ndarray]) -> np.ndarray:
    """Areas x origins: the largest of the weighted mean errors, each cut to the part that is believed."""
    variance = (errors**2 @ counted + _POISSON_PERIODS) / (counted.sum(axis=0) + _POISSON_PERIODS)
    largest = np.zeros_like(variance)
    for weights in weightings:
        sums = errors @ weights
        mean = sums / (weights.sum(axis=0) + _PRIOR_WEIGHT)
        variance_of_sums = variance * (weights**2).sum(axis=0)
        odds = (sums**2 / (_CONVINCING**2 * variance_of_sums + 1e-12)) ** 3  # (t / 4)^6
        believed = mean * odds / (1 + odds)
        # A lasting bias shows in every mean, and must not be removed twice.
        largest = np.where(np.abs(believed) > np.abs(largest), believed, largest)
    return largest


def _shifted(forecast: np.ndarray, standardised_shift: np.ndarray) -> np.ndarray:
    """Only shares move: the city's total keeps its own forecast. No area loses more than two thirds."""
    shifted = np.maximum(forecast + standardised_shift * np.sqrt(forecast + 0.5), forecast / 3)
    return shifted * forecast.sum(axis=0) / shifted.sum(axis=0)


def _smoothing_weight(errors: np.ndarray, differences: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far towards another forecast, which differed by `differences`, would have cut each area's errors."""
    mean_squared_error = (errors**2 @ weights) / (weights.sum(axis=0) + 1e-12)
    ridge = _WEIGHT_RIDGE * mean_squared_error
    slope = (differences * errors) @ weights / (differences**2 @ weights + ridge + 1e-9)
    return np.clip(slope, 0, _MOST_WEIGHT)
