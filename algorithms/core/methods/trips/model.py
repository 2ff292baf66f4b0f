"""One Poisson spatial interaction model, and its measures of fit.

trips[i, j] ~ Poisson(exp(intercept + sum of b[k] x[k, i, j])) over all pairs of zones, zeros included. Source:
"Investigating Factors Related to Criminal Trips of Residential Burglars Using Spatial Interaction Modeling".
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ...choices import checked
from ...progress import Progress, cancel_only, silent
from ...stats.glm import fit_glm
from ...stats.significance import Estimate, ratio, t_quantile, t_test
from .balancing import BalancedDesign, unbalanced
from .design import Constraint, NotEstimable, PairDesign, Term
from .flows import Trips
from .uncertainty import Errors, standard_errors

_MOST_INFLATION = 1e9  # variance over that with evenly spread trips; the tests check it against a linear program
_SAMPLE_PAIRS = 8000  # enough to start within a few Newton steps of the answer


@dataclass(frozen=True)
class Coefficient:
    """One term's estimate, with its variance inflation factor."""

    term: Term
    estimate: Estimate
    se: float
    p: float
    vif: float


@dataclass(frozen=True, kw_only=True)
class Measures:
    """How well a model fits."""

    deviance: float
    pseudo_r2: float  # 1 - (deviance + k) / null deviance, with k parameters besides the intercept
    aic: float
    bic: float  # -2 log L + parameters x ln(pairs)
    dispersion: float  # Pearson's chi-square over its degrees of freedom
    parameters: int


@dataclass(frozen=True, eq=False, kw_only=True)
class GravityModel:
    """A fitted model."""

    trips: Trips
    terms: list[Term]
    dropped: list[Term]  # constant, or fixed by earlier terms and the constraint
    constraint: Constraint
    design: PairDesign
    coefficients: np.ndarray
    covariance: np.ndarray
    mean: np.ndarray  # origins x destinations

    @property
    def by_name(self) -> dict[str, float]:
        """Each term's coefficient."""
        return {term.name: value for term, value in zip(self.terms, self.coefficients.tolist())}

    @property
    def pairs(self) -> int:
        """How many pairs of zones are in the model."""
        return self.mean.size - (0 if self.design.left_out is None else int(self.design.left_out.sum()))

    def estimates(self, errors: Errors) -> list[Coefficient]:
        """The coefficients with t intervals, and variance inflation factors from their correlations."""
        design = _projected(_constrained(self.design, self.trips, self.constraint), self.mean)
        found = standard_errors(design, self.trips, self.mean, self.covariance, errors)
        se = found.se
        dof = np.minimum(found.dof, 1e9)
        margin = t_quantile(dof) * se
        p = t_test(ratio(self.coefficients, se), dof)
        vif = self._variance_inflation()
        return [
            Coefficient(
                term, Estimate(b, b - margin.item(at), b + margin.item(at)), se.item(at), p.item(at), vif.item(at)
            )
            for at, (term, b) in enumerate(zip(self.terms, self.coefficients.tolist()))
        ]

    def _variance_inflation(self) -> np.ndarray:
        slopes = np.array([term.role != "intercept" for term in self.terms])
        covariance = self.covariance[np.ix_(slopes, slopes)]
        sd = np.sqrt(np.diag(covariance))
        vif = np.full(len(slopes), np.nan)
        vif[slopes] = np.diag(np.linalg.pinv(covariance / np.outer(sd, sd)))
        return vif

    @cached_property
    def measures(self) -> Measures:
        """The paper's indices of fit, in its section 2.5."""
        total, pairs = self.trips.total, self.pairs
        fixed_totals = [totals for totals in _totals(self.trips, self.constraint) if totals is not None]
        zone_effects = sum(int((totals > 0).sum()) for totals in fixed_totals)
        parameters = len(self.terms) + zone_effects - (len(fixed_totals) == 2)  # two sets of effects share one level

        # The fitted trips sum to the observed, so only pairs with trips add to these sums.
        travelled = self.trips.matrix > 0
        observed = self.trips.matrix[travelled]
        fitted = self.mean[travelled]
        deviance = 2 * float(observed @ np.log(observed / fitted))
        null_deviance = 2 * float(observed @ np.log(observed * pairs / total))
        log_likelihood = float(observed @ np.log(fitted) - total - special.gammaln(observed + 1).sum())
        chi_square = observed @ (observed / fitted) - total
        return Measures(
            deviance=deviance,
            pseudo_r2=1 - (deviance + parameters - 1) / null_deviance if null_deviance > 1e-9 else np.nan,
            aic=-2 * log_likelihood + 2 * parameters,
            bic=-2 * log_likelihood + parameters * math.log(pairs),
            dispersion=float(chi_square / (pairs - parameters)) if pairs > parameters else np.nan,
            parameters=parameters,
        )

    def arrival_residuals(self) -> np.ndarray:
        """(observed - fitted) / fitted arrivals; NaN where none are fitted."""
        fitted = self.mean.sum(axis=0)
        return self.trips.matrix.sum(axis=0) / np.where(fitted > 1e-30, fitted, np.nan) - 1

    def forecast(self, progress: Progress = silent) -> np.ndarray:
        """The means for new trips. A constraint's totals are smoothed, or a zone with none so far could have none."""
        if self.constraint == "none":
            return self.mean
        usable = np.ones((1, 1), bool) if self.design.left_out is None else ~self.design.left_out

        def smooth(totals: np.ndarray | None, possible: np.ndarray) -> np.ndarray | None:
            return None if totals is None else totals.sum() * smoothed(totals, possible * np.ones(len(totals)))

        departures, arrivals = _totals(self.trips, self.constraint)
        design = BalancedDesign(
            self.design, smooth(departures, usable.any(axis=1)), smooth(arrivals, usable.any(axis=0)), progress
        )
        mean = np.exp(design.times(self.coefficients))
        if not design.balanced:
            raise unbalanced()
        return mean


def smoothed(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Shares (counts + a x expected share) / (total + a), with the a that is likeliest for a Dirichlet-multinomial."""
    share = expected / expected.sum()
    seen = counts > 0
    strengths = np.geomspace(1, 1e6, 61)  # the values of a that are tried
    prior_counts = strengths[:, None] * share[seen]
    log_likelihood = (special.gammaln(counts[seen] + prior_counts) - special.gammaln(prior_counts)).sum(axis=1)
    log_likelihood = log_likelihood + special.gammaln(strengths) - special.gammaln(strengths + counts.sum())
    strength = strengths[np.argmax(log_likelihood)]
    return (counts + strength * share) / (counts.sum() + strength)


def fit_model(
    trips: Trips,
    terms: Sequence[Term],
    constraint: Constraint = "none",
    left_out: np.ndarray | None = None,
    start: Mapping[str, float] | None = None,
    progress: Progress = silent,
) -> GravityModel:
    """Fit by maximum likelihood. The first term is the distance. No trip may lie on a pair that is `left_out`."""
    intercept = Term("intercept", "Intercept", "intercept", np.ones(trips.zones))
    offered = [intercept, *terms] if checked(constraint, Constraint) == "none" else list(terms)
    kept, even_variance = _independent(offered, trips, constraint, left_out, cancel_only(progress))
    if terms[0] not in kept:
        raise NotEstimable(
            "The effect of distance cannot be estimated, as there are too few zones with trips or their distances "
            "are all alike. Use more zones or more trips, or no CONSTRAINT."
        )
    design = PairDesign.of(kept, trips.zones, left_out)
    fitted = _constrained(design, trips, constraint, cancel_only(progress))
    first = np.array([(start or {}).get(term.name, 0.0) for term in kept])
    if constraint == "none":
        first = _near_the_answer(design, trips, first)
    fit = fit_glm(fitted, trips.matrix, "poisson", start=first, progress=progress)
    # An effect that runs away ends up resting on next to nothing, which rounding can pass off as a maximum.
    inflation = np.abs(np.diag(fit.covariance)) / even_variance
    if not (fit.converged and (np.diag(fit.covariance) > 0).all() and inflation.max() < _MOST_INFLATION):
        moved = np.abs(fit.coefficients - first) / np.sqrt(even_variance) * [term.role != "intercept" for term in kept]
        raise NotEstimable(_no_convergence(kept[int(np.argmax(moved))], constraint))
    if isinstance(fitted, BalancedDesign) and not fitted.balanced:
        raise unbalanced()
    return GravityModel(
        trips=trips,
        terms=kept,
        dropped=[term for term in offered if term not in kept],
        constraint=constraint,
        design=design,
        coefficients=fit.coefficients,
        covariance=fit.covariance,
        mean=fit.mean,
    )


def _near_the_answer(design: PairDesign, trips: Trips, start: np.ndarray) -> np.ndarray:
    """Where Newton's method starts. With many pairs, a fit to a weighted sample of them halves its steps."""
    flows, size = trips.matrix.ravel(), _SAMPLE_PAIRS
    if len(flows) > 20 * size:
        rng = np.random.default_rng(0)
        # Half as the trips fall and half evenly: the few pairs that hold most trips must not be missed.
        by_trips = trips.pair[rng.choice(len(trips.count), size, p=trips.count / trips.total)]
        pairs = np.concatenate([by_trips, rng.integers(len(flows), size=size)])
        pairs = pairs if design.left_out is None else pairs[~design.left_out.ravel()[pairs]]
        weights = 1 / (size * (flows[pairs] / trips.total + 1 / len(flows)))
        rough = fit_glm(
            design.at(*np.divmod(pairs, trips.zones)), flows[pairs], "poisson", weights=weights / weights.mean()
        )
        if rough.converged and design.times(rough.coefficients).max() < math.log(10 * flows.max()):
            return rough.coefficients
    # Otherwise only the intercept moves, so that the fitted trips sum to the observed.
    linear = design.times(start)
    level = math.log(trips.total / np.exp(linear - linear.max()).sum()) - linear.max()
    return start + level * (np.arange(len(start)) == 0)


def _totals(trips: Trips, constraint: Constraint) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The departures and the arrivals, each where the constraint holds it fixed."""
    return (
        trips.by_zone["departures"] if constraint in ("origin", "doubly") else None,
        trips.by_zone["arrivals"] if constraint in ("destination", "doubly") else None,
    )


def _constrained(
    design: PairDesign, trips: Trips, constraint: Constraint, progress: Progress = silent
) -> PairDesign | BalancedDesign:
    return design if constraint == "none" else BalancedDesign(design, *_totals(trips, constraint), progress)


def _projected(design: PairDesign | BalancedDesign, weights: np.ndarray) -> PairDesign:
    return design.projected(weights) if isinstance(design, BalancedDesign) else design


def _independent(
    terms: list[Term], trips: Trips, constraint: Constraint, left_out: np.ndarray | None, progress: Progress
) -> tuple[list[Term], np.ndarray]:
    """The terms that add to the zone effects and to earlier terms, and their variances if trips were spread evenly."""
    weights = np.ones((trips.zones, trips.zones)) if left_out is None else 1.0 - left_out
    for totals, side in zip(_totals(trips, constraint), (weights, weights.T)):
        if totals is not None:
            side[totals == 0] = 0
    design = PairDesign.of(terms, trips.zones)
    whole = design.information(weights)
    even = whole if constraint == "none" else _constrained(design, trips, constraint, progress).information(weights)
    # Gaussian elimination: a term is kept if the earlier ones leave any of its information.
    rest = even.copy()
    kept = []
    for index in range(len(terms)):
        if rest[index, index] > 1e-10 * whole[index, index]:
            kept.append(index)
            rest -= np.outer(rest[index], rest[index] / rest[index, index])
    variance = np.diag(np.linalg.inv(even[np.ix_(kept, kept)])) * weights.sum() / trips.total
    return [terms[index] for index in kept], variance


def _no_convergence(term: Term, constraint: Constraint) -> str:
    cure = "Use more trips or smaller zones" if term.role == "distance" else "Leave that factor out, or use more trips"
    return (
        f'The model does not converge: no finite effect of "{term.label}" fits best. That happens when all the trips '
        f"lie at one extreme of it. {cure}{'' if constraint == 'none' else ', or no CONSTRAINT'}."
    )
