"""The posterior of one model: the normal approximations of `laplace`, averaged with the weights of `integration`."""

from dataclasses import dataclass, replace

import numpy as np

from ..progress import Progress, silent
from .average import Average
from .coordinates import Coordinates
from .criteria import Criteria, criteria
from .integration import Points, explore, normalised
from .laplace import Laplace
from .marginals import LogRisks, Summary, of_points
from .model import Model, NotConverged, Spreads
from .priors import Exponential
from .swings import find_swings

_SIZES = (17, 31, 61, 127)
_GOOD_SHARE, _LEAST_SHARE = 0.7, 0.15  # of the points, in effect, once they are weighted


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
    swing_sd: float  # 0 where the city keeps to its trend and seasons
    passing: np.ndarray  # of each period: its season and its swing, in log risk
    criteria: Criteria
    points: int
    effective_points: float


def fit(model: Model, combinations: np.ndarray, progress: Progress = silent) -> Posterior:
    """Each row of `combinations` weights the fixed effects into a quantity to report; the second is any trend."""
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            return _fit(model, combinations, progress)
    except (np.linalg.LinAlgError, FloatingPointError):
        raise NotConverged("the data say too little about some of its effects") from None


def _fit(model: Model, combinations: np.ndarray, progress: Progress) -> Posterior:
    size, tried = _lattice_size(model), 0

    def tick() -> None:
        progress(1 - np.exp(-2 * tried / (100 + size)))

    swings = find_swings(model, tick)
    model = swings.applied_to(model)
    coordinates, laplace = Coordinates(model), Laplace(model, tick)

    def log_density(place: np.ndarray) -> float:
        nonlocal tried
        tried += 1
        return laplace.log_evidence(coordinates.spreads(place)) + float(coordinates.log_prior(place))

    def integrate(points: Points) -> Average:
        nonlocal tried
        average = Average(model, combinations, swings.fixed_covariance, tick)
        for place, correction in zip(points.places, coordinates.log_prior(points.places) - points.log_density):
            tried += 1
            conditional = laplace.conditional(coordinates.spreads(place))
            average.add(conditional, conditional.log_evidence + correction)
        return average

    proposal = explore(log_density, coordinates)
    for attempt in range(4):
        points = proposal.points(size)
        average = integrate(points)
        log_weights = np.array(average.log_weights)
        weights = normalised(log_weights)
        effective = 1 / float(weights @ weights)
        if effective > _GOOD_SHARE ** (attempt + 1) * size or attempt == 3:
            break
        proposal, size = proposal.improved(points, log_weights), max(size, _SIZES[1])
    if effective < _LEAST_SHARE * size:
        raise NotConverged("the posterior of its standard deviations is too irregular to integrate")

    fine, fine_weights = proposal.filled_in(points, log_weights)
    sds = coordinates.sds(fine.places)[:, coordinates.estimated]
    spreads = of_points(sds, fine_weights)
    noise = float(spreads.mean[-1]) if model.extra_noise else 0.0
    fixed, delta, own_trend = average.mixtures()
    risk, log_risks = average.risks()
    measures = criteria(model, log_risks, float(weights @ average.log_likelihoods), noise, tick)
    return Posterior(
        fixed.summary(),
        [name for name, estimated in zip(Spreads._fields, coordinates.estimated) if estimated],
        spreads,
        _precisions(model, sds, fine_weights),
        delta.summary(),
        np.clip(1 - delta.below(0.0), 0, 1),
        own_trend.summary(),
        risk * np.exp(swings.means),
        LogRisks(log_risks.mean + swings.means, np.sqrt(log_risks.sd**2 + swings.variances), log_risks.skewness),
        swings.sd,
        average.seasons() + swings.means,
        measures.with_more(swings.parameters),
        size,
        effective,
    )


def _precisions(model: Model, sds: np.ndarray, weights: np.ndarray) -> Summary:
    """Where an exponential prior lets a standard deviation reach zero, its precision has no finite mean: NaN."""
    summary = of_points(sds**-2, weights)
    exponential = np.array([isinstance(prior, Exponential) for prior in model.priors.in_order])
    unbounded = exponential[Coordinates(model).estimated] & (summary.sd > 2 * summary.mean)
    return replace(summary, mean=np.where(unbounded, np.nan, summary.mean), sd=np.where(unbounded, np.nan, summary.sd))


def _lattice_size(model: Model) -> int:
    """Few points where each is dear: much data also leave the standard deviations little room to matter."""
    work = 1 + model.counts.size / 5_000 + model.areas / 300
    return max([_SIZES[0], *(size for size in _SIZES if size * work <= 250)])
