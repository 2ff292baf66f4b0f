"""The paper's ladder of models, and their fit to trips that they never saw."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...progress import Progress, cancel_only, part, silent, stages
from ...stats.glm import poisson_deviance
from .design import Constraint, NotEstimable, Term, Weights
from .flows import Trips
from .model import GravityModel, fit_model
from .spillovers import distance_weights, spillover_terms

FOLDS = 5
_MOST_ZONES_FOR_ALL_FOLDS = 500
_MOST_SINGLE_RUNGS = 4


@dataclass(frozen=True, eq=False)
class Specification:
    km: np.ndarray  # between the zones' centres
    distance: Term
    zone_terms: list[Term]
    pair_terms: list[Term]
    constraint: Constraint = "none"
    spillovers: bool = False
    left_out: np.ndarray | None = None
    spillover_weights: Weights = "inverse"

    @cached_property
    def weights(self) -> np.ndarray:
        return distance_weights(self.km)

    def lags(self, trips: Trips, progress: Progress) -> list[Term]:
        kind = self.spillover_weights
        weights = self.weights if kind == "inverse" else distance_weights(self.km, kind)
        return spillover_terms(trips.matrix, weights, progress, "distant" if kind == "negative_scaled" else "nearby")

    def rungs(self, trips: Trips, progress: Progress = silent) -> dict[str, list[Term]]:
        """0: distance. 1: and the zones' factors. 2: and the spillovers, with each pair factor (2a, 2b). 3: all."""
        lags = self.lags(trips, progress) if self.spillovers else []
        base, pairs = [self.distance, *self.zone_terms], self.pair_terms
        rungs = {"0": [self.distance]} | ({"1": base} if self.zone_terms else {})
        if pairs and lags:
            rungs["1+"] = [*base, *pairs]  # so that the spillovers can be judged on their own
        if 1 < len(pairs) <= _MOST_SINGLE_RUNGS:
            rungs |= {f"2{letter}": [*base, term, *lags] for letter, term in zip("abcd", pairs)}
            rungs["3"] = [*base, *pairs, *lags]
        elif pairs or lags:
            rungs["2"] = [*base, *pairs, *lags]
        return rungs


def fit_ladder(
    trips: Trips, specification: Specification, progress: Progress = silent, *, ends_only: bool = False
) -> dict[str, GravityModel]:
    """The models by name, the fullest last. `ends_only` fits just the first and the last."""
    rungs = specification.rungs(trips, part(progress, 0, 0.1))
    names = list(dict.fromkeys(["0", list(rungs)[-1]] if ends_only else rungs))
    models: dict[str, GravityModel] = {}
    start: dict[str, float] = {}
    for name, stage in stages(names, part(progress, 0.1, 1)):
        models[name] = fit_model(trips, rungs[name], specification.constraint, specification.left_out, start, stage)
        if name in ("0", "1"):
            start = models[name].by_name
    return models


def folds_fitted(zones: int) -> int:
    """With many zones one fifth is held out once, as each fit is slow."""
    return FOLDS if zones <= _MOST_ZONES_FOR_ALL_FOLDS else 1


def folds(trips: Trips, rng: np.random.Generator) -> list[np.ndarray]:
    """The trips held out of each row, in each fold. A known offender is held out whole."""
    known = trips.offender >= 0
    offenders, position = np.unique(trips.offender[known], return_inverse=True)
    held = np.zeros((len(known), FOLDS), trips.count.dtype)
    held[known, rng.permutation(len(offenders))[position] % FOLDS] = trips.count[known]
    held[~known] = rng.multinomial(trips.count[~known].astype(np.int64), [1 / FOLDS] * FOLDS)
    if not trips.whole:  # what is left of a trip goes into one fold
        held[~known, rng.integers(FOLDS, size=(~known).sum())] += trips.count[~known] % 1
    usable = [column for column in held.T if 0 < column.sum() < trips.total]
    return usable[: folds_fitted(trips.zones)]


def refits(
    trips: Trips, specification: Specification, rng: np.random.Generator, progress: Progress, *, ends_only: bool = False
) -> Iterator[tuple[dict[str, GravityModel], Trips]]:
    """For each fold that can be fitted: the models of the other trips, spillovers included, and the trips held out."""
    for held, stage in stages(folds(trips, rng), progress):
        try:
            models = fit_ladder(trips.with_counts(trips.count - held), specification, stage, ends_only=ends_only)
        except NotEstimable:
            continue
        yield models, trips.with_counts(held)


@dataclass(frozen=True)
class HeldOut:
    trips: float
    deviance: dict[str, float]  # by model; empty if no fold could be fitted
    null_deviance: float  # of the same mean for every pair


def held_out_deviance(
    trips: Trips, specification: Specification, rng: np.random.Generator, progress: Progress = silent
) -> HeldOut:
    """Each model's Poisson deviance on held-out trips, with its means scaled to their number."""
    deviance: dict[str, float] = {}
    size, null = trips.count[:0].sum().item(), 0.0
    for models, test in refits(trips, specification, rng, progress):
        for name, model in models.items():
            mean = model.forecast(cancel_only(progress))
            deviance[name] = deviance.get(name, 0) + poisson_deviance(test.matrix, mean * (test.total / mean.sum()))
        seen = test.matrix[test.matrix > 0]
        null += 2 * float(seen @ np.log(seen * model.pairs / test.total))
        size += test.total
    return HeldOut(size, deviance, null)
