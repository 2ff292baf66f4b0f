"""The regression behind risk terrain (Caplan and Kennedy): at most one form and distance for each kind of place.

It is a Poisson model with a level of its own for each neighbourhood, conditioned away, so that a kind of place gets no
credit for lying in a busy part of town. Intervals come from leaving out one block of ground at a time.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from ...groups import rows_by_group
from ...progress import Progress, check_cancel, silent
from ...stats.glm import scaled_inverse
from ...stats.jackknife import jackknife_covariance, leave_one_out_changes
from ...stats.significance import LEVEL, Estimate, t_quantile, t_test

Form = Literal["proximity", "density", "high", "low"]
_FEWEST_NEIGHBOURHOODS = 5  # that a form must vary in; a round figure
_RIDGE = 0.25  # a prior standard deviation of 2 on a log relative risk, which keeps it finite
_SWEEPS = 2  # in the first, a factor picks its form before those after it have one
_MOST_STEPS, _SETTLED_STEP = 30, 1e-3  # of Newton's method
_MOST_EXPOSED = 0.6  # of the ground. Beyond this, a form only tells the town from its edges
# The confounding that no count of incidents removes, as a standard error of the log relative risk: points scattered at
# random along the streets of Chicago and Vancouver reach relative risks of 1.25.
_BIAS = 0.08


@dataclass(frozen=True)
class Candidate:
    """One way in which a factor might bear on the ground."""

    form: Form
    distance: float  # metres; NaN for a raster
    threshold: float  # the fewest places within the distance, or a raster's limit
    exposure: np.ndarray  # the share of each cell that is exposed


@dataclass(frozen=True)
class Effect:
    """A factor at its best form."""

    factor: int
    candidate: Candidate
    risk: Estimate  # the interval and p allow for every form and factor that was tried
    p: float
    converged: bool = True  # of the fit that gave it

    @property
    def kept(self) -> bool:
        """Whether it is beyond chance, and so in the model."""
        return self.converged and self.p < LEVEL


@dataclass(frozen=True, kw_only=True)
class Conditional:
    """The model at some coefficients, given each neighbourhood's total."""

    fitted: np.ndarray  # each cell's count
    centred: np.ndarray  # the terms, less their fitted means in each neighbourhood


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The cells that are modelled."""

    cells: np.ndarray
    counts: np.ndarray
    controls: np.ndarray  # cells x terms that are allowed for, and not reported
    strata: sparse.csr_matrix  # neighbourhoods x cells
    stratum: np.ndarray
    blocks: list[np.ndarray]  # the positions in each block, which is made of whole neighbourhoods

    @classmethod
    def of(
        cls, used: np.ndarray, counts: np.ndarray, controls: np.ndarray, stratum: np.ndarray, block: np.ndarray
    ) -> "Sample":
        """The `used` cells, less those in a neighbourhood with no incident, which say nothing."""
        has_incidents = np.bincount(stratum, counts * used) > 0
        cells = np.flatnonzero(used & has_incidents[stratum])
        stratum = np.unique(stratum[cells], return_inverse=True)[1]
        block = np.unique(block[cells], return_inverse=True)[1]
        shape = (stratum.max(initial=0) + 1, len(cells))
        return cls(
            cells=cells,
            counts=counts[cells],
            controls=controls[cells],
            strata=sparse.csr_matrix((np.ones(len(cells)), (stratum, np.arange(len(cells)))), shape),
            stratum=stratum,
            blocks=rows_by_group(block),
        )

    def conditional(self, terms: np.ndarray, log_risk: np.ndarray) -> Conditional:
        """Share out each neighbourhood's incidents among its cells, in proportion to their risk."""
        shares = np.exp(log_risk - log_risk.max())
        shares /= (self.strata @ shares)[self.stratum]
        totals = self.strata @ self.counts
        means = self.strata @ (terms * shares[:, None])
        return Conditional(fitted=shares * totals[self.stratum], centred=terms - means[self.stratum])


@dataclass(frozen=True, kw_only=True)
class _Fit:
    coefficients: np.ndarray
    converged: bool


@dataclass(frozen=True, kw_only=True)
class _Errors:
    standard_errors: np.ndarray
    dof: np.ndarray


def fit_terrain(sample: Sample, factors: list[list[Candidate]], progress: Progress = silent) -> list[Effect]:
    """An effect for each factor that can be judged: those kept, the strongest first, and then those dropped.

    Each factor takes its best form. Then the weakest is dropped until all the rest are beyond chance.
    """
    usable = {factor: [form for form in forms if _varies(sample, form)] for factor, forms in enumerate(factors)}
    usable = {factor: forms for factor, forms in usable.items() if forms}
    if not usable:
        return []
    controls = sample.controls.shape[1]
    forms_tried = sum(len(forms) for forms in usable.values())
    terms = np.column_stack([sample.controls, np.zeros((len(sample.cells), len(usable)))])
    fit = _newton(sample, terms, np.zeros(terms.shape[1]), progress)

    chosen = {}
    for _ in range(_SWEEPS):
        coefficients = fit.coefficients.copy()
        for column, (factor, forms) in enumerate(usable.items(), controls):
            check_cancel(progress)
            coefficients[column] = 0
            chosen[factor], coefficients[column] = _best_form(sample, forms, terms @ coefficients)
            terms[:, column] = chosen[factor].exposure[sample.cells]
        fit = _newton(sample, terms, coefficients, progress)

    dropped: list[Effect] = []
    left = list(usable)
    while left:
        errors = _errors(sample, terms, fit.coefficients)
        p_values = t_test(fit.coefficients / errors.standard_errors, errors.dof)
        effects = [
            Effect(
                factor=factor,
                candidate=chosen[factor],
                risk=_risk(fit.coefficients[column], errors.standard_errors[column], errors.dof[column], forms_tried),
                p=min(float(p_values[column]) * forms_tried, 1),
                converged=fit.converged,
            )
            for column, factor in enumerate(left, controls)
        ]
        weakest = int(np.argmax(p_values[controls:]))
        if effects[weakest].kept:
            return sorted(effects, key=lambda effect: -effect.risk.value) + dropped[::-1]
        dropped.append(effects[weakest])
        del left[weakest]
        terms = np.delete(terms, controls + weakest, axis=1)
        fit = _newton(sample, terms, np.delete(fit.coefficients, controls + weakest), progress)
    return dropped[::-1]


def relative_risk(effects: list[Effect], cells: int) -> np.ndarray:
    """In each cell, as a multiple of the average cell's."""
    risk = np.ones(cells)
    for effect in effects:
        if effect.kept:
            risk *= effect.risk.value ** effect.candidate.exposure.astype(float)
    return risk / risk.mean()


def _varies(sample: Sample, candidate: Candidate) -> bool:
    """Whether enough neighbourhoods have both exposed cells and others to compare them with."""
    if not len(sample.cells):
        return False
    exposed_cells = sample.strata @ (candidate.exposure[sample.cells] >= 0.5)
    exposed_share = exposed_cells / np.diff(sample.strata.indptr)
    partly_exposed = int(((exposed_share > 0) & (exposed_share < 1)).sum())
    return exposed_share.mean() <= _MOST_EXPOSED and partly_exposed >= _FEWEST_NEIGHBOURHOODS


def _best_form(sample: Sample, forms: list[Candidate], log_risk: np.ndarray) -> tuple[Candidate, float]:
    """The form with the highest score statistic, and a rough coefficient for it."""
    model = sample.conditional(np.column_stack([form.exposure[sample.cells] for form in forms]), log_risk)
    score = (sample.counts - model.fitted) @ model.centred
    information = model.fitted @ model.centred**2 + _RIDGE
    best = int(np.argmax(score**2 / information))
    # Newton's first step overshoots a large effect, and its logarithm does not.
    return forms[best], float(np.log1p(abs(score[best]) / information[best]) * np.sign(score[best]))


def _newton(sample: Sample, terms: np.ndarray, start: np.ndarray, progress: Progress) -> _Fit:
    """Maximise the penalised conditional likelihood, by steps no longer than 1."""
    coefficients = start
    if not len(coefficients):
        return _Fit(coefficients=coefficients, converged=True)
    for _ in range(_MOST_STEPS):
        check_cancel(progress)
        model = sample.conditional(terms, terms @ coefficients)
        gradient = (sample.counts - model.fitted) @ model.centred - _RIDGE * coefficients
        information = (model.centred.T * model.fitted) @ model.centred + _RIDGE * np.eye(len(coefficients))
        step = scaled_inverse(information) @ gradient
        longest = np.abs(step).max()
        coefficients = coefficients + step / max(longest, 1)
        if longest < _SETTLED_STEP:
            return _Fit(coefficients=coefficients, converged=True)
    return _Fit(coefficients=coefficients, converged=False)


def _errors(sample: Sample, terms: np.ndarray, coefficients: np.ndarray) -> _Errors:
    """Jackknife errors over blocks of ground, never below Poisson's, with Satterthwaite's degrees of freedom."""
    model = sample.conditional(terms, terms @ coefficients)
    fitted = model.fitted
    centred = model.centred
    residuals = sample.counts - fitted
    ridge_per_block = _RIDGE * np.eye(len(coefficients)) / len(sample.blocks)
    scores = np.array([residuals[rows] @ centred[rows] for rows in sample.blocks])
    informations = np.array([(centred[rows].T * fitted[rows]) @ centred[rows] for rows in sample.blocks])
    informations += ridge_per_block

    jackknife_variance = np.diag(jackknife_covariance(leave_one_out_changes(scores, informations)))
    poisson_variance = np.diag(scaled_inverse(informations.sum(axis=0)))
    variance = np.maximum(jackknife_variance, poisson_variance) + _BIAS**2

    # The degrees of freedom are few where few blocks hold most of what is known of a term.
    by_block = np.einsum("gkk->gk", informations)
    effective_blocks = by_block.sum(axis=0) ** 2 / (by_block**2).sum(axis=0)
    return _Errors(standard_errors=np.sqrt(variance), dof=np.maximum(effective_blocks - 1, 1))


def _risk(log_risk: float, standard_error: float, dof: float, forms_tried: int) -> Estimate:
    """The relative risk, with Bonferroni's interval for all the forms that were tried."""
    half_width = t_quantile(dof, LEVEL / forms_tried) * standard_error
    logs = np.clip([log_risk, log_risk - half_width, log_risk + half_width], -20, 20)
    return Estimate(*np.exp(logs).tolist())
