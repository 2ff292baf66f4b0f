"""A heavy-tailed prior for delta, as a scale mixture of normals whose scales are estimated first.

Under one normal prior, many level areas make its spread small, and the few steep ones are then drawn flat. So each area
is first tested on its own counts. One that passes false discovery control gets a prior wide enough to reach its own
slope. The common spread is estimated under a mixture of two normals, so that the steep areas do not inflate it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ...stats.significance import LEVEL, ratio
from .coordinates import Coordinates
from .laplace import Laplace
from .model import TrendModel
from .own_change import OwnChanges, own_changes
from .priors import HeavyTail

# These were chosen on the series named in `own_change`, and on simulated cities with lasting noise.
_MOST_ROUNDS = 4  # of freeing the steep areas, and measuring all again from the city's trend without them
_LARGEST_CHI_SQUARE = 9.0  # three standard errors, so that one steep area is no evidence that the others drift
_P_OF_DRIFT = 0.001
_WIDE_SD = 1.0  # in log risk over the whole span: the upper limit of the `pc` prior


class Freed(NamedTuple):
    """The model with a wider prior for each steep area, and the test that found them."""

    model: TrendModel
    changes: OwnChanges | None  # None where the prior stays normal


def with_steep_areas_freed(model: TrendModel, tick: Callable[[], None]) -> Freed:
    """Each steep area's own slope becomes the least standard deviation of its prior."""
    if not model.heavy_tails:
        return Freed(model, None)
    spreads = Coordinates(model).rough_spreads()
    steep = np.zeros(model.areas, bool)
    for _ in range(_MOST_ROUNDS):
        laplace = Laplace(model, tick)
        with_the_city = model.means_without_delta(laplace.mode(spreads))
        changes = own_changes(model.counts, with_the_city, model.periods)
        if np.isnan(changes.p).all():
            return Freed(model, None)
        information = _information(model, laplace.derivatives(spreads).weights)
        changes = _in_their_city(changes, changes.slope**2 * information, spells=model.independent_share < 1)

        were_steep = steep
        steep = changes.q < LEVEL
        tail = HeavyTail(
            areas=np.flatnonzero(steep),
            slopes=changes.slope[steep],
            error_variances=1 / information[steep],
            wide_sd=_WIDE_SD / model.span,
        )
        model = replace(model, steep=tail)
        if (steep == were_steep).all():
            break
    return Freed(model, changes)


def _information(model: TrendModel, weights: np.ndarray) -> np.ndarray:
    """What each area's counts say of its delta, with its level unknown and lasting noise allowed for."""
    level, cross, trend = (weights @ model.powers[:, :3]).T
    return model.independent_share * (trend - np.nan_to_num(ratio(cross**2, level)))


def _in_their_city(changes: OwnChanges, chi_squares: np.ndarray, *, spells: bool) -> OwnChanges:
    """A steep area is believed more readily in a city whose areas drift apart than in one whose areas do not.

    `chi_squares` are those of the slopes by the model, which allows for any spells of a year or two. If together they
    are more than chance, q allows for the share of areas that are level (Storey, Taylor and Siegmund, 2004). If not,
    an area must pass Bonferroni's rule, and stand out from the spells.
    """
    tested = ~np.isnan(changes.p)
    areas = tested.sum()
    p_of_drift = special.chdtrc(areas, np.minimum(chi_squares[tested], _LARGEST_CHI_SQUARE).sum())
    if p_of_drift < _P_OF_DRIFT:
        level_share = min((1 + (changes.p > 0.5).sum()) / (areas / 2), 1)
        return replace(changes, q=np.maximum(level_share * changes.q, changes.p))
    p = np.maximum(changes.p, special.chdtrc(1, chi_squares)) if spells else changes.p
    return replace(changes, p=p, q=np.minimum(p * areas, 1))
