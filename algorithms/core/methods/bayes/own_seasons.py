"""Each area's trend, freed of its own seasons.

The model's seasons are the city's. A beach that is busier than the city every July tilts its own line whenever the span
begins and ends at different times of year, and even over whole years. So the areas' trends are corrected to what
they would be had each area a free effect for each time of year: January is then only set against January. The
correction is one Newton step, from the score and information of delta with those effects profiled out.
"""

from collections.abc import Callable
from dataclasses import dataclass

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
        return Mixture(trends.weights, trends.means + self.shifts, np.sqrt(trends.sds**2 + self.added_variances))


def like_with_like(
    model: TrendModel, delta: Mixture, risk: np.ndarray, noise: float, tick: Callable[[], None]
) -> Correction:
    periods = len(model.time)
    by_season = sparse.csr_matrix((np.ones(periods), (np.arange(periods), model.time_of_year)))
    whole, within = np.zeros((2, 2, model.areas))
    for part in model.parts:
        tick()
        _, slopes, weights = likelihood.total_and_slopes(
            model.counts[part], np.log(risk[part]), model.expected[part] * risk[part], noise
        )
        for found, groups in ((whole, np.ones((periods, 1))), (within, by_season)):
            centres = np.nan_to_num(ratio((weights * model.time) @ groups, weights @ groups))
            time = model.time - centres @ groups.T
            found[:, part] = (slopes * time).sum(axis=1), (weights * time**2).sum(axis=1)
    score, information = model.independent_share * (within - whole)
    # Of delta's variance, the part that is there even with the city's trend known.
    own = np.fmin(delta.sds**2, ratio(1, model.independent_share * whole[1]))
    widened = own / np.maximum(1 + information * own, _LEAST_KEPT)
    return Correction(score * widened, np.maximum(widened - own, 0))
