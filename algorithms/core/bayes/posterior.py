"""The posterior of one model: the normal approximations of `laplace`, averaged with the weights of `integration`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..progress import Progress, silent
from .coordinates import Coordinates
from .criteria import Criteria, criteria
from .integration import Points, explore, normalised
from .laplace import MOST_SKEWNESS, Conditional, Laplace
from .marginals import LogRisks, Mixture, Summary, of_points
from .model import Model, NotConverged, Spreads

_SIZES = (17, 31, 61, 127)
_GOOD_SHARE, _LEAST_SHARE = 0.7, 0.15  # of the points, in effect, once they are weighted
_LARGEST_FIXED_SD = 10.0  # on the log of risk, for one standard deviation of the term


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
    coordinates, size, tried = Coordinates(model), _lattice_size(model), 0

    def tick() -> None:
        progress(1 - np.exp(-2 * tried / (100 + size)))

    laplace = Laplace(model, tick)

    def log_density(place: np.ndarray) -> float:
        nonlocal tried
        tried += 1
        return laplace.log_evidence(coordinates.spreads(place)) + float(coordinates.log_prior(place))

    def integrate(points: Points) -> _Average:
        nonlocal tried
        average = _Average(model, combinations, tick)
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
    return Posterior(
        fixed.summary(),
        [name for name, estimated in zip(Spreads._fields, coordinates.estimated) if estimated],
        spreads,
        of_points(sds**-2, fine_weights),
        delta.summary(),
        np.clip(1 - delta.below(0.0), 0, 1),
        own_trend.summary(),
        risk,
        log_risks,
        criteria(model, log_risks, float(weights @ average.log_likelihoods), noise, tick),
        size,
        effective,
    )


def _lattice_size(model: Model) -> int:
    """Few points where each is dear: much data also leave the standard deviations little room to matter."""
    work = 1 + model.counts.size / 5_000 + model.areas / 300
    return max([_SIZES[0], *(size for size in _SIZES if size * work <= 250)])


class _Average:
    """Gathers the integration points. What has a value for every area and period is summed as it comes."""

    def __init__(self, model: Model, combinations: np.ndarray, tick: Callable[[], None]) -> None:
        self._model, self._combinations, self._tick = model, combinations, tick
        self.log_weights: list[float] = []
        self.log_likelihoods: list[float] = []
        self._normals: list[list[tuple[np.ndarray, np.ndarray]]] = []  # means and variances
        self._sums = np.zeros((4, *model.counts.shape))  # of log risk, its square and its cube, and of risk

    def add(self, conditional: Conditional, log_weight: float) -> None:
        model, rows, covariances = self._model, self._combinations, conditional.covariances
        if covariances.fixed.diagonal().max() > _LARGEST_FIXED_SD**2:
            raise NotConverged("the data set no limit to the trend or to the effect of an explanatory field")
        fixed, _, _, delta = model.split(conditional.means)
        trend = rows[1] if model.span else np.zeros(model.terms)
        own_variance = covariances.delta + 2 * covariances.delta_fixed @ trend + trend @ covariances.fixed @ trend
        self._normals.append(
            [
                (rows @ fixed, (rows @ covariances.fixed * rows).sum(axis=1)),
                (delta.copy(), covariances.delta),
                (delta + trend @ fixed, own_variance),
            ]
        )
        # The sums are kept in units of the largest weight so far.
        if log_weight > (largest := max(self.log_weights, default=log_weight)):
            self._sums *= np.exp(largest - log_weight)
        weight = np.exp(min(log_weight - largest, 0))
        self.log_weights.append(log_weight)
        self.log_likelihoods.append(conditional.mean_log_likelihood)
        for part in model.parts:
            self._tick()
            mean, variance = model.log_risk(conditional.means, part), conditional.log_risk_variances[part]
            third = conditional.log_risk_thirds[part]
            self._sums[0, part] += weight * mean
            self._sums[1, part] += weight * (mean**2 + variance)
            self._sums[2, part] += weight * (mean * (mean**2 + 3 * variance) + third)
            self._sums[3, part] += weight * np.exp(mean + variance / 2 + third / 6)

    def mixtures(self) -> list[Mixture]:
        """Of the fixed effects, delta, and each area's own trend."""
        weights = normalised(np.array(self.log_weights))
        stacks = (np.array(normals) for normals in zip(*self._normals))
        return [Mixture(weights, stack[:, 0], np.sqrt(np.maximum(stack[:, 1], 1e-30))) for stack in stacks]

    def risks(self) -> tuple[np.ndarray, LogRisks]:
        share = normalised(np.array(self.log_weights)).max()
        mean, square, cube, risk = self._sums * share
        sd = np.sqrt(np.maximum(square - mean**2, 1e-14))
        skewness = (cube - mean * (3 * square - 2 * mean**2)) / sd**3
        return risk, LogRisks(mean, sd, np.clip(skewness, -MOST_SKEWNESS, MOST_SKEWNESS))
