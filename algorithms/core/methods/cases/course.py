"""The course of one place's incidents over time, against the city's: level, a steady trend, or a step."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...stats.dispersion import pearson_dispersion, widened
from ...stats.significance import simulated_p

_LEAST_SIDE = 3  # stretches on each side of a step: fewer are a spell, and no new level
_SIMULATIONS = 1999  # so that the smallest p stays well under a quarter of 0.05
_PRICE_OF_A_DATE = 2  # a step fits one number more than a trend does: Akaike's penalty for it


@dataclass(frozen=True, kw_only=True)
class Course:
    """The shape that fits best, and whether it is more than chance."""

    shape: Literal["step", "trend"] = "trend"
    rising: bool = False
    first_after: int = 0  # of a step: the first stretch at the new level
    p: float = np.nan  # against a steady share of the city; NaN with too few stretches or no incident
    dispersion: float = 1.0  # of the counts about the best step, and at least the given least


def course(counts: np.ndarray, exposure: np.ndarray, rng: np.random.Generator, least_dispersion: float = 1) -> Course:
    """Test the counts of successive stretches against a steady share of `exposure`, the city's.

    A shape gives each stretch a score s: its number for a trend, and 0 or 1 for a step. With N incidents in all,

        z = sum of s * (count - expected) / sqrt(N * variance of s),

    where the stretches are weighed by their exposure. For the trend this is Armitage's test. The largest z^2 of all
    shapes, divided by the dispersion, is set against that of N incidents dealt out at random.
    """
    stretches = len(counts)
    if stretches < 2 * _LEAST_SIDE or not counts.any():
        return Course(dispersion=least_dispersion)
    total = int(counts.sum())
    chances = exposure / exposure.sum()
    number = np.arange(stretches)
    cuts = np.arange(_LEAST_SIDE, stretches - _LEAST_SIDE + 1)
    scores = np.vstack([number, number >= cuts[:, None]])  # the trend, and then each step
    centred = scores - (scores @ chances)[:, None]
    contrasts = centred / np.sqrt(total * centred**2 @ chances)[:, None]

    z = contrasts @ counts
    trend_z = z[0]
    best = int(np.abs(z[1:]).argmax())
    step_z = z[1 + best]

    side = (number >= cuts[best]).astype(int)
    fitted = exposure * (np.bincount(side, counts) / np.bincount(side, exposure))[side]
    dof = np.array(stretches - 3)  # two levels and a date
    dispersion = max(float(widened(pearson_dispersion(counts - fitted, fitted, dof), dof)), least_dispersion)

    dealt = rng.multinomial(total, chances, _SIMULATIONS)
    # One busy spell is no course. So the shape must also show with the highest share brought down to the next.
    capped = np.minimum(counts, np.sort(counts / exposure)[-2] * exposure)
    statistic = min((z**2).max(), ((contrasts @ capped) ** 2).max() * total / max(capped.sum(), 1))
    p = simulated_p(statistic / dispersion, ((dealt @ contrasts.T) ** 2).max(axis=1))
    is_step = step_z**2 - trend_z**2 > _PRICE_OF_A_DATE * dispersion
    return Course(
        shape="step" if is_step else "trend",
        rising=bool((step_z if is_step else trend_z) > 0),
        first_after=int(cuts[best]),
        p=float(p),
        dispersion=dispersion,
    )
