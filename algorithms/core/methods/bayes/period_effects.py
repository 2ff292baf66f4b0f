"""Period effects: times at which every area together runs above or below the trend and the seasons.

A real city does not follow a straight line. Left out, its departures would pass for noise in single areas, the last
period's risks would all be off the same way, and the trend's interval would be too narrow. So where a score test finds
them, each period gets a normal random effect. Its variance is by the moment method of Paule and Mandel (1982). The
effects are then fixed as offsets, which costs the sparse algebra nothing, and their uncertainty is added afterwards.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from .coordinates import Coordinates
from .laplace import Laplace
from .model import TrendModel

_P_NEEDED = 0.001  # strict, so that a city which keeps to its line gets the plain model


@dataclass(frozen=True)
class PeriodEffects:
    sd: float  # 0 where there are none
    means: np.ndarray  # of each period, in log risk
    variances: np.ndarray
    fixed_covariance: np.ndarray  # what they add to that of the fixed effects
    parameters: float  # in effect

    def applied_to(self, model: TrendModel) -> TrendModel:
        return replace(model, expected=model.expected * np.exp(self.means)) if self.sd else model


def find_period_effects(model: TrendModel, tick: Callable[[], None]) -> PeriodEffects:
    periods, shared = model.period_terms.shape
    effects = PeriodEffects(0.0, np.zeros(periods), np.zeros(periods), np.zeros((model.terms, model.terms)), 0.0)
    seen = model.expected.any(axis=0)
    terms = model.period_terms[seen]
    dof = len(terms) - np.linalg.matrix_rank(terms)
    if not model.extra_noise or not dof:
        return effects
    spreads = Coordinates(model).rough_spreads()
    for _ in range(4):
        slope, weight = (
            each.sum(axis=0)[seen] for each in Laplace(effects.applied_to(model), tick).derivatives(spreads)
        )
        if not effects.sd and chdtrc(dof, (slope**2 / weight).sum()) > _P_NEEDED:
            break
        # A Newton step for each period alone. Upwards it would overshoot, and the logarithm is exact for Poisson.
        step = slope / weight
        variance, residuals = _paule_mandel(
            effects.means[seen] + np.minimum(step, np.log1p(np.abs(step))), 1 / weight, terms, dof
        )
        share = variance * weight / (variance * weight + 1)
        means, variances = np.zeros(periods), np.full(periods, variance)
        means[seen], variances[seen] = share * residuals, share / weight
        covariance = np.pad(variance * np.linalg.pinv(terms.T @ terms), (0, model.terms - shared))
        effects = PeriodEffects(float(np.sqrt(variance)), means, variances, covariance, float(share.mean() * dof))
    return effects


def _paule_mandel(values: np.ndarray, errors: np.ndarray, terms: np.ndarray, dof: int) -> tuple[float, np.ndarray]:
    """The variance beyond `errors` at which the weighted residuals are as large as they should be; and those."""
    variance = 0.0
    for _ in range(100):
        root = (variance + errors) ** -0.5
        residuals = values - terms @ np.linalg.lstsq(terms * root[:, None], values * root, rcond=None)[0]
        scaled = (root * residuals) ** 2
        if scaled.sum() < 1.001 * dof:
            break
        variance += float((scaled.sum() - dof) / (scaled @ root**2))
    return variance, residuals
