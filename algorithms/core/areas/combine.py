"""The default forecast: the pooled model, adjusted in each area by how it has lately done there.

    forecast = (1 - w) * pooled * (observed + k) / (forecast before + k) + w * smoothing

One pooled model cannot suit every area. The ratio removes a lasting bias, as in a busy area that keeps growing. The
weight w is the least-squares one over recent errors, shrunk to that of all areas together, so an area with a pattern
of its own leans on its own exponential smoothing.
"""

import numpy as np

from ..panel import Panel
from ..progress import Progress, part, silent
from .baselines import smoothing
from .blend import blend

RECENT = 24  # periods whose errors count; it is also their half-life
_BIAS_PRIOR = 8_000  # k, in incidents: only large counts can show a bias of a few per cent
_OWN_SHARE, _MOST_WEIGHT = 0.25, 0.7
_SETTLING = 6  # periods of errors at which w gets half of its say


def combined(panel: Panel, origins: np.ndarray, horizon: int, progress: Progress = silent) -> np.ndarray:
    """Steps ahead x areas x origins."""
    numbers = panel.periods.numbers
    earlier = np.arange(max(origins.min() - RECENT - horizon + 1, 0), origins.max() + 1)
    pooled = blend(panel, earlier, horizon, part(progress, 0, 0.8))
    smoothed = smoothing(panel, earlier, horizon, part(progress, 0.8, 0.95))
    forecasts, now = np.empty((horizon, len(panel.counts), len(origins))), origins - earlier[0]
    for step, (ours, theirs) in enumerate(zip(pooled, smoothed)):
        progress(0.95 + 0.05 * step / horizon)
        targets = numbers[earlier] + step + 1
        known = np.isin(targets, numbers)
        age = numbers[origins] - targets[known, None]
        weights = ((age >= 0) & (age < RECENT)) * 0.5 ** (np.abs(age) / RECENT)
        observed, before = panel.counts[:, np.searchsorted(numbers, targets[known])], ours[:, known]

        # The bias is that of the area's share: the city's total keeps its own forecast.
        shared_out = before * observed.sum(axis=0) / before.sum(axis=0)
        adjusted = ours[:, now] * (observed @ weights + _BIAS_PRIOR) / (shared_out @ weights + _BIAS_PRIOR)
        adjusted *= ours[:, now].sum(axis=0) / adjusted.sum(axis=0)

        difference = theirs[:, known] - before
        gain, size = (difference * (observed - before)) @ weights, difference**2 @ weights + 1e-9
        common = np.clip(gain.sum(axis=0) / size.sum(axis=0), 0, _MOST_WEIGHT)
        evidence = (weights > 0).sum(axis=0)
        weight = np.clip(_OWN_SHARE * gain / size + (1 - _OWN_SHARE) * common, 0, _MOST_WEIGHT)
        weight *= evidence**2 / (evidence**2 + _SETTLING**2)
        forecasts[step] = (1 - weight) * adjusted + weight * theirs[:, now]
    return forecasts
