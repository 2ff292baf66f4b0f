"""The ladder of gravity models, compared: what goes with more trips, and where the models miss."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ...choices import checked
from ...progress import Progress, cancel_only, check_cancel, silent
from ...stats.autocorrelation import moran_test
from ...stats.significance import LEVEL, q_values
from .design import Term
from .flows import Trips
from .ladder import HeldOut, Specification, fit_ladder, held_out_deviance
from .model import Coefficient, GravityModel
from .uncertainty import Errors

# These three are what a layer, a map and a chart can usefully show, by eye.
_ALL_PAIRS_UP_TO = 100  # zones
_RESIDUAL_FLOWS = 15  # each way
_BANDS = 16
_HIGH_VIF = 10  # the usual rule of thumb


@dataclass(frozen=True)
class Effect:
    """What a step in one term goes with: trips times `ratio`."""

    coefficient: Coefficient
    model: str
    step: float  # in the term's units, after any logarithm
    ratio: float
    lower: float
    upper: float

    @classmethod
    def of(cls, coefficient: Coefficient, model: str) -> "Effect":
        """The step is a doubling, or a round amount near the term's standard deviation."""
        term, estimate = coefficient.term, coefficient.estimate
        step = np.log(2) if term.logged else _plain_step(term.values)
        log_ratios = step * np.array([estimate.value, estimate.lower, estimate.upper])
        ratio, lower, upper = np.exp(np.clip(log_ratios, -20, 20)).tolist()
        return cls(coefficient, model, step, ratio, lower, upper)

    @property
    def clear(self) -> bool:
        """Whether it is beyond chance."""
        return self.coefficient.p < LEVEL


@dataclass(frozen=True)
class DecayCurve:
    """Trips for each pair of zones, by bands of distance. A band with no pair is left out."""

    distance: np.ndarray  # the mean of each band
    observed: np.ndarray
    fitted: dict[str, np.ndarray]  # by model


@dataclass(frozen=True, eq=False)
class Interaction:
    """The fitted ladder. What is costly is worked out when it is first asked for."""

    specification: Specification
    models: dict[str, GravityModel]
    errors: Errors
    seed: int
    progress: Progress

    @property
    def fullest(self) -> str:
        """The name of the last model."""
        return list(self.models)[-1]

    @property
    def model(self) -> GravityModel:
        """The last model."""
        return self.models[self.fullest]

    @property
    def plain(self) -> list[str]:
        """The models without spillovers, which change what the other terms mean."""
        roles = {name: [term.role for term in model.terms + model.dropped] for name, model in self.models.items()}
        return [name for name in roles if "spillover" not in roles[name]]

    @cached_property
    def estimates(self) -> dict[str, list[Coefficient]]:
        """Each model's coefficients, with their errors."""
        found = {}
        for name, model in self.models.items():
            check_cancel(self.progress)
            found[name] = model.estimates(self.errors)
        return found

    @cached_property
    def effects(self) -> list[Effect]:
        """Each term, from the last plain model that has it. Distance comes first."""
        rows = {row.term.name: (row, name) for name in self.plain for row in self.estimates[name]}
        return [Effect.of(row, name) for row, name in rows.values() if row.term.role != "intercept"]

    @property
    def adjusted_p(self) -> np.ndarray:
        """For each of `effects`, allowing for false discoveries among them."""
        return q_values(np.array([effect.coefficient.p for effect in self.effects]))

    @property
    def inflated(self) -> list[Coefficient]:
        """The terms of the last model that overlap too much to be told apart."""
        return [row for row in self.estimates[self.fullest] if row.vif > _HIGH_VIF]

    @cached_property
    def held_out(self) -> HeldOut:
        """The models' fit to trips that they never saw."""
        return held_out_deviance(self.model.trips, self.specification, np.random.default_rng(self.seed), self.progress)

    @cached_property
    def measures(self) -> dict[str, dict[str, float]]:
        """For each model, the rows at the foot of the paper's Table 2, and ours."""
        found = {}
        for name, model in self.models.items():
            check_cancel(self.progress)
            rng = np.random.default_rng(self.seed)
            unseen = self.held_out.deviance.get(name, np.nan)
            statistic, p = moran_test(model.arrival_residuals(), self.specification.weights, rng)
            found[name] = vars(model.measures) | {
                "largest_vif": max(row.vif for row in self.estimates[name] if row.term.role != "intercept"),
                "moran_i": statistic,
                "moran_p": p,
                "held_out_deviance": unseen,
                "held_out_r2": 1 - unseen / (self.held_out.null_deviance or np.nan),
            }
        return found

    @property
    def best_held_out(self) -> str | None:
        """The model that best foretells held-out trips. Of equals, the simplest."""
        deviance = self.held_out.deviance
        return min(deviance, key=lambda name: round(deviance[name], 2)) if len(deviance) > 1 else None

    @property
    def spillovers_help(self) -> bool | None:
        """Judged on held-out trips: their own p-values are small whenever offenders repeat."""
        if not (self.specification.spillovers and self.held_out.trips):
            return None
        return self.held_out.deviance[self.fullest] < self.held_out.deviance[self.plain[-1]]

    @property
    def residuals_cluster(self) -> bool:
        """Whether neighbouring zones have similar residuals: Moran's I is both significant and positive.

        With few zones, I can be higher than in nearly every permutation and yet be negative, so p alone is not enough.
        """
        measures = self.measures[self.fullest]
        return measures["moran_p"] < LEVEL and measures["moran_i"] > 0

    def descriptives(self) -> Iterator[tuple[str, list[float]]]:
        """The trips and each variable, over the zones or pairs that use it and before any logarithm.

        Gives their number, least, quartiles, greatest, mean and standard deviation: the paper's Table 1.
        """
        chosen = self.specification
        within = np.eye(self.model.trips.zones, dtype=bool)
        modelled = np.ones_like(within) if chosen.left_out is None else ~chosen.left_out
        observed = Term("trips", "Trips of the pair", "pair", self.model.trips.matrix)
        for term in (observed, chosen.distance, *chosen.zone_terms, *chosen.pair_terms):
            check_cancel(self.progress)
            pairs = modelled
            if term.role == "within":
                pairs = modelled & within
            elif term.role.endswith("between") or term.name.startswith("pair_between"):
                pairs = modelled & ~within
            other_end = 0 if term.role.startswith("destination") else 1
            values = term.values[pairs if term.values.ndim == 2 else pairs.any(axis=other_end)]
            if len(values) > 1 and term.name != "within":
                values = np.exp(values).round(9) if term.logged else values
                quartiles = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
                yield term.label, [len(values), *quartiles, values.mean(), values.std(ddof=1)]

    @cached_property
    def pairs(self) -> dict[str, np.ndarray]:
        """The pairs worth a line, with the largest residuals between zones marked 1 (more trips) or -1."""
        model, left_out = self.model, self.specification.left_out
        zones = model.trips.zones
        least_fitted = 0.5 if zones > _ALL_PAIRS_UP_TO else 0
        wanted = (model.trips.matrix > 0) | (model.mean >= least_fitted)
        origin, destination = np.nonzero(wanted if left_out is None else wanted & ~left_out)
        trips = model.trips.matrix[origin, destination]
        fitted = _zeroed(model.mean[origin, destination])
        residual = deviance_residuals(trips, fitted)
        extreme = np.zeros(len(trips), int)
        for sign in (1, -1):
            score = sign * residual * (origin != destination)
            top = np.argsort(-score, kind="stable")[: min(_RESIDUAL_FLOWS, zones // 2)]
            extreme[top[score[top] > 1e-4]] = sign
        columns = {
            "origin": origin,
            "destination": destination,
            "trips": trips.astype(model.trips.count.dtype),
            "fitted": fitted,
            "residual": residual,
            "extreme": extreme,
        }
        fewest_first = np.argsort(trips, kind="stable")
        return {name: column[fewest_first] for name, column in columns.items()}

    def fitted_totals(self, name: str, end: str) -> np.ndarray:
        """A model's departures or arrivals; NaN for a zone that it leaves out at that end."""
        left_out, axis = self.specification.left_out, ("arrivals", "departures").index(end)
        totals = _zeroed(self.models[name].mean.sum(axis))
        return totals if left_out is None else np.where(left_out.all(axis=axis), np.nan, totals)

    def decay_curve(self, names: list[str]) -> DecayCurve:
        """How the observed trips, and those of these models, fall with distance."""
        distance, left_out = self.specification.distance, self.specification.left_out
        modelled = slice(None) if left_out is None else ~left_out.ravel()
        values = distance.values.ravel()[modelled]
        band = np.minimum((values - values.min()) * (_BANDS / np.ptp(values)), _BANDS - 1).astype(np.intp)
        sizes = np.bincount(band)

        def band_means(matrix: np.ndarray) -> np.ndarray:
            return np.bincount(band, matrix.ravel()[modelled])[sizes > 0] / sizes[sizes > 0]

        middles = band_means(distance.values)
        return DecayCurve(
            distance=np.exp(middles) if distance.logged else middles,
            observed=band_means(self.model.trips.matrix),
            fitted={name: band_means(self.models[name].mean) for name in names},
        )


def spatial_interaction(
    trips: Trips,
    specification: Specification,
    errors: Errors = "robust",
    seed: int = 1,
    progress: Progress = silent,
) -> Interaction:
    """Fit a ladder of Poisson gravity models to all pairs of zones, those with no trips included.

        trips[i, j] ~ Poisson(exp(a + b f(distance) + factors of i + factors of j + factors of the pair + spillovers))

    Model 0 has distance alone, model 1 adds the zones' factors, and the later ones the rest.

    Source: "Investigating Factors Related to Criminal Trips of Residential Burglars Using Spatial Interaction
    Modeling", equations 2 to 14.

    Parameters
    ----------
    trips : Trips
        As from `Trips.of`.
    specification : Specification
        The terms, as from `Specification.of`.
    errors : {"robust", "origin", "offender", "pair", "poisson"}
        How standard errors are found. The paper's are "poisson", which are too small where offenders repeat.
    seed : int
        Of the held-out folds and of Moran's test.

    Returns
    -------
    Interaction
        `models` and `estimates` are by model, `effects` are ratios of trips, and `measures` say how well each fits.
    """
    errors = "origin" if checked(errors, Errors) == "offender" and not trips.has_offenders else errors
    models = fit_ladder(trips, specification, progress)
    return Interaction(specification, models, errors, seed, cancel_only(progress))


def deviance_residuals(trips: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """sign(y - m) sqrt(2 (y ln(y / m) - y + m)). Unlike Pearson's, it is not ruled by single far trips."""
    return np.sign(trips - fitted) * np.sqrt(2 * np.maximum(special.kl_div(trips, np.maximum(fitted, 1e-300)), 0))


def _zeroed(means: np.ndarray) -> np.ndarray:
    """The model holds a mean of zero as a tiny number."""
    return np.where(means > 1e-60, means, 0.0)


def _plain_step(values: np.ndarray) -> float:
    """1 for a yes or no; otherwise the largest of 1, 2, 5, 10 and so on that is not above the standard deviation."""
    if np.isin(values, (0, 1)).all():
        return 1.0
    sd = values.std() or 1
    power = 10.0 ** np.floor(np.log10(sd))
    return float(max(step * power for step in (1, 2, 5) if step * power <= sd * 1.000001))
