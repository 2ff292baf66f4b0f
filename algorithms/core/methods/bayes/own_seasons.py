"""Each area's trend, freed of its own seasons.

The model's seasons are the city's. A beach that is busier than the city every July tilts its own line whenever the span
begins and ends at different times of year, and even over whole years. So the areas' trends are corrected to what
they would be had each area a free effect for each time of year: January is then only set against January. The
correction is one Newton step, from the score and information of delta with those effects profiled out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...stats.significance import ratio
from . import likelihood
from .marginals import Mixture
from .model import TrendModel

_LEAST_KEPT = 0.01  # of the precision; keeps an area finite that is never seen twice at one time of year


@dataclass(frozen=True)
class Correction:
    """Integration points x areas."""

    shifts: np.ndarray
    added_variances: np.ndarray

    def applied_to(self, trends: Mixture) -> Mixture:
        """The corrected posterior of delta, or of each area's own trend."""
        return Mixture(trends.weights, trends.means + self.shifts, np.sqrt(trends.sds**2 + self.added_variances))


class _Evidence(NamedTuple):
    """What each area's counts say of its delta."""

    score: np.ndarray
    information: np.ndarray


def like_with_like(
    model: TrendModel, delta: Mixture, risk: np.ndarray, noise: float, tick: Callable[[], None]
) -> Correction:
    """The Newton step that replaces the evidence with one level for each area by that with one for each season."""
    periods = len(model.time)
    by_season = sparse.csr_matrix((np.ones(periods), (np.arange(periods), model.time_of_year)))
    one_level = _evidence(model, risk, noise, np.ones((periods, 1)), tick)
    own_seasons = _evidence(model, risk, noise, by_season, tick)

    # Of delta's variance, the part that is there even with the city's trend known.
    variance = np.fmin(delta.sds**2, ratio(1, one_level.information))
    lost_information = one_level.information - own_seasons.information
    widened = variance / np.maximum(1 - lost_information * variance, _LEAST_KEPT)
    shifts = (own_seasons.score - one_level.score) * widened
    return Correction(shifts, np.maximum(widened - variance, 0))


def _evidence(
    model: TrendModel, risk: np.ndarray, noise: float, groups: np.ndarray | sparse.csr_matrix, tick: Callable[[], None]
) -> _Evidence:
    """With a free level for each group of periods, which centres time within each. `groups` is periods x groups."""
    score, information = np.zeros((2, model.areas))
    for part in model.parts:
        tick()
        _, slopes, weights = likelihood.total_and_slopes(
            model.counts[part], np.log(risk[part]), model.expected[part] * risk[part], noise
        )
        centres = np.nan_to_num(ratio((weights * model.time) @ groups, weights @ groups))
        time = model.time - centres @ groups.T
        score[part] = (slopes * time).sum(axis=1)
        information[part] = (weights * time**2).sum(axis=1)
    return _Evidence(model.independent_share * score, model.independent_share * information)
