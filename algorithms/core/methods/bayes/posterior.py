"""The posterior of one model: the normal approximations of `laplace`, averaged with the weights of `integration`."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...progress import Progress, check_cancel, silent
from .average import Average
from .coordinates import Coordinates
from .criteria import Criteria, criteria
from .grid_integration import grid_points, scattered, thinned
from .integration import FINE_POINTS, explore, normalised
from .laplace import Conditional, Laplace
from .marginals import LogRisks, Summary, of_points
from .model import NotConverged, Spreads, TrendModel
from .own_seasons import like_with_like
from .period_effects import find_period_effects
from .persistence import independent_share
from .priors import Exponential

_SIZES = (17, 31, 61, 127)
_MOST_GRID_POINTS = 20_000
_GOOD_SHARE = 0.5  # of the points, in effect, once they are weighted


@dataclass(frozen=True)
class Posterior:
    fixed: Summary  # of the combinations that were asked for
    spread_names: list[str]  # those of `Spreads` that the model has
    spreads: Summary
    precisions: Summary
    delta: Summary
    p_rising: np.ndarray  # the chance that delta is above zero
    own_trend: Summary  # the overall trend plus delta
    risk: np.ndarray  # areas x periods: the mean
    log_risks: LogRisks
    period_sd: float  # 0 where the city keeps to its trend and seasons
    passing: np.ndarray  # of each period: its season and its period effect, in log risk
    independent_share: float  # below 1 where the noise lasts from one period to the next
    criteria: Criteria
    points: int
    effective_points: float


def fit(model: TrendModel, combinations: np.ndarray, progress: Progress = silent) -> Posterior:
    """Each row of `combinations` weights the fixed effects into a quantity to report; the second is any trend."""
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            return _fit(model, combinations, progress)
    except (np.linalg.LinAlgError, FloatingPointError):
        raise NotConverged("the data say too little about some of its effects") from None


def _fit(model: TrendModel, combinations: np.ndarray, progress: Progress) -> Posterior:
    by_period = find_period_effects(model, lambda: check_cancel(progress))
    model = by_period.applied_to(model)
    if model.extra_noise:
        derivatives = Laplace(model, lambda: check_cancel(progress)).derivatives(Coordinates(model).rough_spreads())
        model = replace(model, independent_share=independent_share(model, *derivatives))
    integrator = _Integrator(model, combinations, by_period.fixed_covariance, progress)
    average, places, place_weights = integrator.run()

    coordinates, weights = Coordinates(model), normalised(np.array(average.log_weights))
    sds = coordinates.sds(places)[:, coordinates.estimated]
    spreads = of_points(sds, place_weights)
    noise = float(spreads.mean[-1]) if model.extra_noise else 0.0
    fixed, delta, own_trend = average.mixtures()
    risk, log_risks = average.risks()
    if model.time_of_year is not None:
        correction = like_with_like(model, delta, risk, noise, integrator.tick)
        delta, own_trend = correction.applied_to(delta), correction.applied_to(own_trend)
    measures = criteria(model, log_risks, float(weights @ average.log_likelihoods), noise, integrator.tick)
    return Posterior(
        fixed=fixed.summary(),
        spread_names=[name for name, estimated in zip(Spreads._fields, coordinates.estimated) if estimated],
        spreads=spreads,
        precisions=_precisions(model, sds, place_weights),
        delta=delta.summary(),
        p_rising=np.clip(1 - delta.below(0.0), 0, 1),
        own_trend=own_trend.summary(),
        risk=risk * np.exp(by_period.means),
        log_risks=LogRisks(
            log_risks.mean + by_period.means, np.sqrt(log_risks.sd**2 + by_period.variances), log_risks.skewness
        ),
        period_sd=by_period.sd,
        passing=average.seasons() + by_period.means,
        independent_share=model.independent_share,
        criteria=measures.with_more(by_period.parameters),
        points=len(weights),
        effective_points=1 / float(weights @ weights),
    )


class _Integrator:
    def __init__(self, model: TrendModel, combinations: np.ndarray, added: np.ndarray, progress: Progress) -> None:
        self._coordinates, self._laplace = Coordinates(model), Laplace(model, self.tick)
        self._new_average = lambda: Average(model, combinations, added, self.tick)
        self._progress, self._tried = progress, 0
        # Few points where each is dear: much data also leave the standard deviations little room to matter.
        work = 1 + model.counts.size / 5_000 + model.areas / 300
        self._size = max([_SIZES[0], *(size for size in _SIZES if size * work <= 250)])

    def tick(self) -> None:
        self._progress(1 - math.exp(-2 * self._tried / (100 + self._size)))

    def run(self) -> tuple[Average, np.ndarray, np.ndarray]:
        """The average of the effects; and many places with their weights, for the standard deviations themselves."""
        coordinates, size = self._coordinates, self._size
        proposal, peaks = explore(self._log_density, coordinates)
        for _ in range(2 if len(peaks) == 1 else 0):
            points, average = proposal.points(size), self._new_average()
            for place, correction in zip(points.places, coordinates.log_prior(points.places) - points.log_density):
                conditional = self._conditional(place)
                average.add(conditional, conditional.log_evidence + correction)
            log_weights = np.array(average.log_weights)
            if 1 / (normalised(log_weights) ** 2).sum() > _GOOD_SHARE * size:
                fine, weights = proposal.filled_in(points, log_weights)
                return average, fine.places, weights
            proposal, size = proposal.improved(points, log_weights), max(size, _SIZES[1])

        places, weights, cell = grid_points(self._log_density, coordinates, peaks, _MOST_GRID_POINTS)
        average = self._new_average()
        shares = np.bincount(*thinned(weights, 3 * size))
        for index in np.flatnonzero(shares):
            average.add(self._conditional(places[index]), math.log(shares[index]))
        return average, *scattered(places, weights, cell, FINE_POINTS)

    def _log_density(self, place: np.ndarray) -> float:
        self._tried += 1
        return self._laplace.log_evidence(self._coordinates.spreads(place)) + float(self._coordinates.log_prior(place))

    def _conditional(self, place: np.ndarray) -> Conditional:
        self._tried += 1
        return self._laplace.conditional(self._coordinates.spreads(place))


def _precisions(model: TrendModel, sds: np.ndarray, weights: np.ndarray) -> Summary:
    """Where an exponential prior lets a standard deviation reach zero, its precision has no finite mean: NaN."""
    summary = of_points(sds**-2, weights)
    exponential = np.array([isinstance(prior, Exponential) for prior in model.priors.in_order])
    unbounded = exponential[Coordinates(model).estimated] & (summary.sd > 2 * summary.mean)
    return replace(summary, mean=np.where(unbounded, np.nan, summary.mean), sd=np.where(unbounded, np.nan, summary.sd))
