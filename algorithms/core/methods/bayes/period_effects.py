"""Period effects: times at which every area together runs above or below the trend and the seasons.

A real city does not follow a straight line. Left out, its departures would pass for noise in single areas, the last
period's risks would all be off the same way, and the trend's interval would be too narrow. So where a score test finds
them, each period gets a normal random effect. Its variance is by the moment method of Paule and Mandel (1982). The
effects are then fixed as offsets, which costs the sparse algebra nothing, and their uncertainty is added afterwards.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from .coordinates import Coordinates
from .laplace import Laplace
from .model import NotConverged, TrendModel

_P_NEEDED = 0.001  # strict, so that a city which keeps to its line gets the plain model
_ROUNDS = 4  # of refitting the model and taking a Newton step for the effects


@dataclass(frozen=True, kw_only=True)
class PeriodEffects:
    """The city's swings about its trend and seasons."""

    sd: float  # 0 where there are none
    means: np.ndarray  # of each period, in log risk
    variances: np.ndarray
    fixed_covariance: np.ndarray  # what they add to that of the fixed effects
    parameters: float  # in effect

    def applied_to(self, model: TrendModel) -> TrendModel:
        """The model with them in its expected counts."""
        return replace(model, expected=model.expected * np.exp(self.means)) if self.sd else model


class _BetweenPeriods(NamedTuple):
    variance: float
    residuals: np.ndarray  # of each period, about the trend and seasons


def find_period_effects(model: TrendModel, tick: Callable[[], None]) -> PeriodEffects:
    """All zero unless the periods clearly depart from the trend and seasons."""
    periods, period_terms = model.period_terms.shape
    effects = PeriodEffects(
        sd=0.0,
        means=np.zeros(periods),
        variances=np.zeros(periods),
        fixed_covariance=np.zeros((model.terms, model.terms)),
        parameters=0.0,
    )
    seen = model.expected.any(axis=0)
    terms = model.period_terms[seen]
    dof = len(terms) - np.linalg.matrix_rank(terms)
    if not model.extra_noise or not dof:
        return effects

    spreads = Coordinates(model).rough_spreads()
    for _ in range(_ROUNDS):
        derivatives = Laplace(effects.applied_to(model), tick).derivatives(spreads)
        score = derivatives.slopes.sum(axis=0)[seen]
        information = derivatives.weights.sum(axis=0)[seen]
        if not effects.sd and chdtrc(dof, (score**2 / information).sum()) > _P_NEEDED:
            break
        # A Newton step for each period alone. Upwards it would overshoot, and the logarithm is exact for Poisson.
        step = score / information
        unshrunk = effects.means[seen] + np.minimum(step, np.log1p(np.abs(step)))
        variance, residuals = _paule_mandel(unshrunk, 1 / information, terms, dof)

        kept = variance * information / (variance * information + 1)  # the share of a residual that is no error
        means = np.zeros(periods)
        means[seen] = kept * residuals
        variances = np.full(periods, variance)
        variances[seen] = kept / information
        effects = PeriodEffects(
            sd=float(np.sqrt(variance)),
            means=means,
            variances=variances,
            fixed_covariance=np.pad(variance * np.linalg.pinv(terms.T @ terms), (0, model.terms - period_terms)),
            parameters=float(kept.mean() * dof),
        )
    return effects


def _paule_mandel(values: np.ndarray, error_variances: np.ndarray, terms: np.ndarray, dof: int) -> _BetweenPeriods:
    """The added variance at which the weighted residuals' chi-square equals its degrees of freedom."""
    variance = 0.0
    for _ in range(100):
        root_weights = (variance + error_variances) ** -0.5
        coefficients = np.linalg.lstsq(terms * root_weights[:, None], values * root_weights, rcond=None)[0]
        residuals = values - terms @ coefficients
        squares = (root_weights * residuals) ** 2
        if squares.sum() < 1.001 * dof:
            return _BetweenPeriods(variance, residuals)
        variance += float((squares.sum() - dof) / (squares @ root_weights**2))
    raise NotConverged("the size of the city's swings did not settle")
