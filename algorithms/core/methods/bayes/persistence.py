"""Noise that lasts: an area that is busy one month tends to be busy the next.

Such runs tilt an area's line far more than independent noise would, and pass for trends. They also bend the line, by
about as much, and the model has no term that absorbs a bend. So the residuals' bends measure how much less the counts
say than the model supposes, and the likelihood is raised to the power of that share, as in a quasi-likelihood.
Only spells of up to two or three years count as noise: a slower drift is a real change in the area.
"""

import numpy as np
from scipy.special import ndtr

from .model import TrendModel

_FEWEST_PERIODS = 8  # the line and three bends, with three degrees of freedom to spare
_LONGEST_SPELL_YEARS = 2.5  # by judgement
_P_NEEDED = 0.001  # strict, so that independent counts keep all their weight


def independent_share(model: TrendModel, slopes: np.ndarray, weights: np.ndarray) -> float:
    """From the likelihood's derivatives at the mode. It is 1 unless the areas clearly bend more than by chance."""
    seen = model.expected.any(axis=0)
    slowest = max(2, round(model.years / _LONGEST_SPELL_YEARS))
    if seen.sum() < max(_FEWEST_PERIODS, 2 * slowest + 2):
        return 1.0
    bends = _bends(model, seen, slowest)
    squared_scores = ((slopes @ bends) ** 2).sum(axis=1)
    by_chance = (slopes**2 @ bends**2).sum(axis=1) * seen.sum() / (seen.sum() - 2)

    # The excess's own scatter between areas is its standard error, so one area's step or surge does not count.
    excess = squared_scores - by_chance
    standard_error = np.sqrt(len(excess)) * excess.std() + 1e-100
    if ndtr(-excess.sum() / standard_error) > _P_NEEDED:
        return 1.0
    dispersion = np.vdot(slopes, slopes) / weights.sum()
    if_independent = dispersion * (weights @ bends**2).sum()
    return min(1.0, float(if_independent / squared_scores.sum()))


def _bends(model: TrendModel, seen: np.ndarray, slowest: int) -> np.ndarray:
    """Periods x cosines of `slowest` to twice as many half waves, made orthogonal to the line and to each other."""
    time = (model.time[seen] - model.time[0]) / model.span
    waves = np.cos(np.pi * np.outer(time, np.arange(slowest, 2 * slowest + 1)))
    bends = np.zeros((len(seen), waves.shape[1]))
    bends[seen] = np.linalg.qr(np.column_stack([np.ones(len(time)), time, waves]))[0][:, 2:]
    return bends
