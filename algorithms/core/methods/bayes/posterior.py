"""The posterior of one model: the normal approximations of `laplace`, averaged with the weights of `integration`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...progress import Progress, check_cancel, silent
from .average import Average
from .coordinates import Coordinates
from .criteria import Criteria, criteria
from .grid_integration import grid_points, scattered, thinned
from .integration import FINE_POINTS, Proposal, WeightedPlaces, explore, normalised
from .laplace import Conditional, Laplace
from .marginals import LogRisks, Summary, of_points
from .model import NotConverged, Spreads, TrendModel
from .own_change import OwnChanges
from .own_seasons import like_with_like
from .peak import Peak
from .period_effects import find_period_effects
from .persistence import independent_share
from .priors import Exponential
from .steep_areas import with_steep_areas_freed

# These trade time for accuracy. The tests hold the result against long runs of MCMC.
_SIZES = (17, 31, 61, 127)  # of the lattice: primes
_MOST_WORK = 250  # lattice points, each counted at the cost of a small panel's
_MOST_GRID_POINTS = 20_000
_GOOD_SHARE = 0.5  # of the points, in effect, once they are weighted


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """Every estimate of one model."""

    fixed: Summary  # the intercept, any trend and the covariates' effects, in their own units
    spread_names: list[str]  # those of `Spreads` that the model has
    spreads: Summary
    precisions: Summary
    delta: Summary
    delta_in_risks: np.ndarray  # its mean before each area's own seasons are allowed for, as the risks hold it
    p_rising: np.ndarray  # the chance that delta is above zero
    own_trend: Summary  # the overall trend plus delta
    own_changes: OwnChanges | None  # the test of each area's own counts, where delta has heavy tails
    risk: np.ndarray  # areas x periods: the mean
    log_risks: LogRisks
    period_sd: float  # 0 where the city keeps to its trend and seasons
    passing: np.ndarray  # of each period: its season and its period effect, in log risk
    independent_share: float  # below 1 where the noise lasts from one period to the next
    criteria: Criteria
    points: int
    effective_points: float


def fit(model: TrendModel, progress: Progress = silent) -> Posterior:
    """Raises `NotConverged` rather than give an estimate that has not settled."""
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            return _fit(model, progress)
    except (np.linalg.LinAlgError, FloatingPointError):
        raise NotConverged("the data say too little about some of its effects") from None


def _fit(model: TrendModel, progress: Progress) -> Posterior:
    def tick() -> None:
        check_cancel(progress)

    # What real series add to the paper's model is estimated first, and then held fixed.
    by_period = find_period_effects(model, tick)
    model = _allowing_for_lasting_noise(by_period.applied_to(model), tick)
    model, own_changes = with_steep_areas_freed(model, tick)

    integrator = _Integrator(model, by_period.fixed_covariance, progress)
    average, sample = integrator.run()
    weights = normalised(np.array(average.log_weights))

    coordinates = Coordinates(model)
    sds = coordinates.sds(sample.places)[:, coordinates.estimated]
    spreads = of_points(sds, sample.weights)
    noise = float(spreads.mean[-1]) if model.extra_noise else 0.0

    fixed, delta, own_trend = average.mixtures()
    delta_in_risks = delta.weights @ delta.means
    risk, log_risks = average.risks()
    if model.time_of_year is not None:
        correction = like_with_like(model, delta, risk, noise, integrator.tick)
        delta = correction.applied_to(delta)
        own_trend = correction.applied_to(own_trend)

    mean_log_likelihood = float(weights @ average.log_likelihoods)
    measures = criteria(model, log_risks, mean_log_likelihood, noise, integrator.tick)
    return Posterior(
        fixed=fixed.summary(),
        spread_names=[name for name, estimated in zip(Spreads._fields, coordinates.estimated) if estimated],
        spreads=spreads,
        precisions=_precisions(model, sds, sample.weights),
        delta=delta.summary(),
        delta_in_risks=delta_in_risks,
        p_rising=np.clip(1 - delta.below(0.0), 0, 1),
        own_trend=own_trend.summary(),
        own_changes=own_changes,
        risk=risk * np.exp(by_period.means),
        log_risks=LogRisks(
            mean=log_risks.mean + by_period.means,
            sd=np.sqrt(log_risks.sd**2 + by_period.variances),
            skewness=log_risks.skewness,
        ),
        period_sd=by_period.sd,
        passing=average.seasons() + by_period.means,
        independent_share=model.independent_share,
        criteria=measures.with_more(by_period.parameters),
        points=len(weights),
        effective_points=_effective_size(weights),
    )


def _allowing_for_lasting_noise(model: TrendModel, tick: Callable[[], None]) -> TrendModel:
    if not model.extra_noise:
        return model
    slopes, weights = Laplace(model, tick).derivatives(Coordinates(model).rough_spreads())
    return replace(model, independent_share=independent_share(model, slopes, weights))


def _effective_size(weights: np.ndarray) -> float:
    """Kish's: the number of equally weighted points that would be as precise."""
    return 1 / float(weights @ weights)


class _Integral(NamedTuple):
    effects: Average
    spreads: WeightedPlaces  # thousands of places, for the quantiles of the standard deviations themselves


class _Integrator:
    """Integrates over the standard deviations: on a lattice if that fits their posterior, or else on a grid."""

    def __init__(self, model: TrendModel, added_covariance: np.ndarray, progress: Progress) -> None:
        self._coordinates = Coordinates(model)
        self._laplace = Laplace(model, self.tick)
        self._new_average = lambda: Average(model, added_covariance, self.tick)
        self._progress = progress
        self._tried = 0
        # Few points where each is dear: much data also leave the standard deviations little room to matter.
        cost = 1 + model.counts.size / 5_000 + model.areas / 300
        self._size = max([_SIZES[0], *(size for size in _SIZES if size * cost <= _MOST_WORK)])

    def tick(self) -> None:
        self._progress(1 - math.exp(-2 * self._tried / (100 + self._size)))

    def run(self) -> _Integral:
        proposal, peaks = explore(self._log_density, self._coordinates)
        if len(peaks) > 1:
            return self._on_a_grid(peaks, self._size)
        return self._on_a_lattice(proposal) or self._on_a_grid(peaks, max(self._size, _SIZES[1]))

    def _on_a_lattice(self, proposal: Proposal) -> _Integral | None:
        """Importance sampling, tried twice. None if the weights stay uneven."""
        for size in (self._size, max(self._size, _SIZES[1])):
            points = proposal.points(size)
            average = self._new_average()
            prior_over_proposal = self._coordinates.log_prior(points.places) - points.log_density
            for place, log_ratio in zip(points.places, prior_over_proposal):
                conditional = self._conditional(place)
                average.add(conditional, conditional.log_evidence + log_ratio)
            log_weights = np.array(average.log_weights)
            if _effective_size(normalised(log_weights)) > _GOOD_SHARE * size:
                fine, weights = proposal.filled_in(points, log_weights)
                return _Integral(average, WeightedPlaces(fine.places, weights))
            proposal = proposal.improved(points, log_weights)
        return None

    def _on_a_grid(self, peaks: list[Peak], size: int) -> _Integral:
        grid = grid_points(self._log_density, self._coordinates, peaks, _MOST_GRID_POINTS)
        chosen = thinned(grid.weights, 3 * size)
        shares = np.bincount(chosen.positions, chosen.weights)
        average = self._new_average()
        for index in np.flatnonzero(shares):
            average.add(self._conditional(grid.places[index]), math.log(shares[index]))
        return _Integral(average, scattered(grid, FINE_POINTS))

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
