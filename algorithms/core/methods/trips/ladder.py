"""The paper's ladder of models, and their fit to trips that they never saw."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...choices import checked
from ...errors import UserError
from ...progress import Progress, cancel_only, part, silent, stages
from ...stats.glm import poisson_deviance
from .design import Constraint, Decay, NotEstimable, Role, Term, Weights
from .flows import Trips, distances_km, within_by_radius, zone_geometry
from .model import GravityModel, fit_model
from .spillovers import distance_weights, spillover_terms

FOLDS = 5
_MOST_ZONES_FOR_ALL_FOLDS = 500  # beyond this, five refits take more than a few seconds
_MOST_SINGLE_RUNGS = 4  # pair factors that each get a model; more would not fit in the table


@dataclass(frozen=True, eq=False, kw_only=True)
class Specification:
    """The terms that the ladder's models are made of."""

    km: np.ndarray  # between the zones' centres
    distance: Term
    zone_terms: Sequence[Term] = ()
    pair_terms: Sequence[Term] = ()
    constraint: Constraint = "none"
    spillovers: bool = False
    left_out: np.ndarray | None = None  # pairs that are no part of any model
    spillover_weights: Weights = "inverse"

    @classmethod
    def of(
        cls,
        centres: ArrayLike,
        km2: ArrayLike,
        *,
        origin_factors: Mapping[str, ArrayLike] | None = None,
        destination_factors: Mapping[str, ArrayLike] | None = None,
        logged: Collection[str] = (),
        decay: Decay = "power",
        constraint: Constraint = "none",
        spillovers: bool = False,
    ) -> "Specification":
        """The usual gravity model, from a value for each zone.

        Parameters
        ----------
        centres : array_like
            Rows of x and y, in metres.
        km2 : array_like
            Each zone's size, which gives the distance within it by the paper's equation 4.
        origin_factors, destination_factors : mapping of str to array_like, optional
            What may go with more trips from a zone, and to it.
        logged : collection of str
            The factors that are sizes, whose logarithm is taken.
        decay : {"power", "exponential"}
            Whether the term is the logarithm of the distance in km, or that distance itself.
        constraint : {"none", "origin", "destination", "doubly"}
            Which totals are held at those observed.
        spillovers : bool
            Whether to add the paper's two spatial lags.
        """
        centres, km2 = zone_geometry(centres, km2)
        km = distances_km(centres, within_by_radius(km2))
        if checked(decay, Decay) == "power":
            distance = Term("log(distance)", "Distance", "distance", _values("distance", km, log=True), logged=True)
        else:
            distance = Term("distance", "Distance", "distance", _values("distance", km, log=False))
        terms = []
        ends: dict[Role, Mapping[str, ArrayLike] | None] = {
            "origin": origin_factors,
            "destination": destination_factors,
        }
        for role, factors in ends.items():
            for name, column in dict({} if factors is None else factors).items():
                log = name in logged
                values = _values(name, column, log=log)
                if values.shape != km2.shape:
                    raise UserError(f'The factor "{name}" must have a value for each of the {len(km2):,} zones.')
                label = f"{name} of the {'home' if role == 'origin' else 'offence'} zone"
                terms.append(Term(f"{role}:log({name})" if log else f"{role}:{name}", label, role, values, log))
        return cls(
            km=distances_km(centres, 0.0),
            distance=distance,
            zone_terms=terms,
            constraint=constraint,
            spillovers=spillovers,
        )

    @cached_property
    def weights(self) -> np.ndarray:
        """1 / distance, with rows that sum to one."""
        return distance_weights(self.km)

    def lags(self, trips: Trips, progress: Progress) -> list[Term]:
        """The two spillover terms, from these trips."""
        kind = self.spillover_weights
        weights = self.weights if kind == "inverse" else distance_weights(self.km, kind)
        return spillover_terms(trips.matrix, weights, progress, "distant" if kind == "negative_scaled" else "nearby")

    def rungs(self, trips: Trips, progress: Progress = silent) -> dict[str, list[Term]]:
        """0: distance. 1: and the zones' factors. 2: and the spillovers, with each pair factor (2a, 2b). 3: all."""
        lags = self.lags(trips, progress) if self.spillovers else []
        base = [self.distance, *self.zone_terms]
        pairs = self.pair_terms
        rungs = {"0": [self.distance]} | ({"1": base} if self.zone_terms else {})
        if pairs and lags:
            rungs["1+"] = [*base, *pairs]  # so that the spillovers can be judged on their own
        if 1 < len(pairs) <= _MOST_SINGLE_RUNGS:
            rungs |= {f"2{letter}": [*base, term, *lags] for letter, term in zip("abcd", pairs)}
            rungs["3"] = [*base, *pairs, *lags]
        elif pairs or lags:
            rungs["2"] = [*base, *pairs, *lags]
        return rungs


def _values(name: str, column: ArrayLike, *, log: bool) -> np.ndarray:
    values = np.asarray(column, float)
    if not np.isfinite(values).all():
        raise UserError(f'Some values of "{name}" are missing. Fill them in, or leave those zones out.')
    if log and (values <= 0).any():
        raise UserError(f'The logarithm of "{name}" cannot be taken, as some values are zero or negative.')
    return np.log(values) if log else values


def fit_ladder(
    trips: Trips, specification: Specification, progress: Progress = silent, *, ends_only: bool = False
) -> dict[str, GravityModel]:
    """The models by name, the fullest last. `ends_only` fits just the first and the last."""
    if len(specification.km) != trips.zones:
        raise UserError(f"The trips have {trips.zones:,} zones, and the model's terms {len(specification.km):,}.")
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


@dataclass(frozen=True)
class Refit:
    """One fold."""

    models: dict[str, GravityModel]  # of the other trips, from which the spillovers are built too
    forecasts: dict[str, np.ndarray]  # each model's means for new trips
    held_out: Trips


def refits(
    trips: Trips, specification: Specification, rng: np.random.Generator, progress: Progress, *, ends_only: bool = False
) -> Iterator[Refit]:
    """Each fold whose models converge. The rest are passed over, so the trips held out may be fewer than all."""
    for held, stage in stages(folds(trips, rng), progress):
        try:
            models = fit_ladder(trips.with_counts(trips.count - held), specification, stage, ends_only=ends_only)
            forecasts = {name: model.forecast(cancel_only(stage)) for name, model in models.items()}
        except NotEstimable:
            continue
        yield Refit(models, forecasts, trips.with_counts(held))


@dataclass(frozen=True)
class HeldOut:
    """How well the models foretell trips that they never saw."""

    trips: float
    deviance: dict[str, float]  # by model; empty if no fold could be fitted
    null_deviance: float  # of the same mean for every pair


def held_out_deviance(
    trips: Trips, specification: Specification, rng: np.random.Generator, progress: Progress = silent
) -> HeldOut:
    """Each model's Poisson deviance on held-out trips, with its means scaled to their number."""
    deviance: dict[str, float] = {}
    size = trips.count[:0].sum().item()  # zero, as a whole number if the counts are
    null_deviance = 0.0
    for refit in refits(trips, specification, rng, progress):
        test = refit.held_out
        for name, mean in refit.forecasts.items():
            deviance[name] = deviance.get(name, 0) + poisson_deviance(test.matrix, mean * (test.total / mean.sum()))
        seen = test.matrix[test.matrix > 0]
        null_deviance += 2 * float(seen @ np.log(seen * refit.models["0"].pairs / test.total))
        size += test.total
    return HeldOut(size, deviance, null_deviance)
