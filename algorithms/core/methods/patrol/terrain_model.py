"""The regression behind risk terrain (Caplan and Kennedy): at most one form and distance for each kind of place.

It is a Poisson model with a level of its own for each neighbourhood, conditioned away, so that a kind of place gets no
credit for lying in a busy part of town. Intervals come from leaving out one block of ground at a time.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from ...progress import Progress, check_cancel, silent
from ...stats.glm import scaled_inverse
from ...stats.jackknife import jackknife_covariance, leave_one_out_changes
from ...stats.significance import LEVEL, Estimate, t_quantile, t_test

Form = Literal["proximity", "density", "high", "low"]
_FEWEST_NEIGHBOURHOODS = 5  # that a form must vary in
_RIDGE = 0.25  # a prior standard deviation of 2 on a log relative risk, which keeps it finite
_SWEEPS = 2
_MOST_EXPOSED = 0.6  # of the ground. Beyond this, a form only tells the town from its edges
# The confounding that no count of incidents removes, as a standard error of the log relative risk: points scattered at
# random along the streets of Chicago and Vancouver reach relative risks of 1.25.
_BIAS = 0.08


@dataclass(frozen=True)
class Candidate:
    form: Form
    distance: float  # metres; NaN for a raster
    threshold: float  # the fewest places within the distance, or a raster's limit
    exposure: np.ndarray  # the share of each cell that is exposed


@dataclass(frozen=True)
class Effect:
    factor: int
    candidate: Candidate
    risk: Estimate  # the interval and p allow for every form and factor that was tried
    p: float

    @property
    def kept(self) -> bool:
        return self.p < LEVEL


@dataclass(frozen=True)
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
        cells = np.flatnonzero(used & (np.bincount(stratum, counts * used) > 0)[stratum])
        stratum, block = (np.unique(codes[cells], return_inverse=True)[1] for codes in (stratum, block))
        shape = (stratum.max(initial=0) + 1, len(cells))
        strata = sparse.csr_matrix((np.ones(len(cells)), (stratum, np.arange(len(cells)))), shape)
        blocks = np.split(np.argsort(block, kind="stable"), np.cumsum(np.bincount(block))[:-1])
        return cls(cells, counts[cells], controls[cells], strata, stratum, blocks)

    def centred(self, terms: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fitted counts, and the terms less their means in each neighbourhood."""
        shares = np.exp(linear - linear.max())
        shares /= (self.strata @ shares)[self.stratum]
        means = self.strata @ (terms * shares[:, None])
        return shares * (self.strata @ self.counts)[self.stratum], terms - means[self.stratum]


def fit_terrain(sample: Sample, factors: list[list[Candidate]], progress: Progress = silent) -> list[Effect]:
    """An effect for each factor that can be judged. The weakest is dropped until all the rest are beyond chance."""
    usable = {at: found for at, forms in enumerate(factors) if (found := [c for c in forms if _varies(sample, c)])}
    if not usable:
        return []
    fixed, tried = sample.controls.shape[1], sum(map(len, usable.values()))
    terms = np.column_stack([sample.controls, np.zeros((len(sample.cells), len(usable)))])
    coefficients, chosen = _fit(sample, terms, np.zeros(terms.shape[1]), progress), {}
    for _ in range(_SWEEPS):
        for column, (factor, forms) in enumerate(usable.items(), fixed):
            check_cancel(progress)
            coefficients[column] = 0
            chosen[factor], coefficients[column] = _best_form(sample, forms, terms @ coefficients)
            terms[:, column] = chosen[factor].exposure[sample.cells]
        coefficients = _fit(sample, terms, coefficients, progress)
    dropped: list[Effect] = []
    left = list(usable)
    while left:
        errors, dof = _errors(sample, terms, coefficients)
        effects = [
            _effect(factor, chosen[factor], coefficients[column], errors[column], dof[column], tried)
            for column, factor in enumerate(left, fixed)
        ]
        weakest = int(np.argmax(t_test(coefficients / errors, dof)[fixed:]))
        if effects[weakest].kept:
            return sorted(effects, key=lambda effect: -effect.risk.value) + dropped[::-1]
        dropped.append(effects[weakest])
        del left[weakest]
        terms = np.delete(terms, fixed + weakest, axis=1)
        coefficients = _fit(sample, terms, np.delete(coefficients, fixed + weakest), progress)
    return dropped[::-1]


def relative_risk(effects: list[Effect], cells: int) -> np.ndarray:
    """In each cell, as a multiple of the average cell's."""
    risk = np.ones(cells)
    for effect in effects:
        if effect.kept:
            risk *= effect.risk.value ** effect.candidate.exposure.astype(float)
    return risk / risk.mean()


def _varies(sample: Sample, candidate: Candidate) -> bool:
    if not len(sample.cells):
        return False
    exposed = (sample.strata @ (candidate.exposure[sample.cells] >= 0.5)) / np.diff(sample.strata.indptr)
    return exposed.mean() <= _MOST_EXPOSED and int(((exposed > 0) & (exposed < 1)).sum()) >= _FEWEST_NEIGHBOURHOODS


def _best_form(sample: Sample, forms: list[Candidate], linear: np.ndarray) -> tuple[Candidate, float]:
    """The one with the highest score statistic, and a rough coefficient for it."""
    mean, centred = sample.centred(np.column_stack([form.exposure[sample.cells] for form in forms]), linear)
    score, information = (sample.counts - mean) @ centred, mean @ centred**2 + _RIDGE
    best = int(np.argmax(score**2 / information))
    return forms[best], float(np.log1p(abs(score[best]) / information[best]) * np.sign(score[best]))


def _fit(sample: Sample, terms: np.ndarray, coefficients: np.ndarray, progress: Progress) -> np.ndarray:
    """By Newton steps on the conditional likelihood, none longer than 1."""
    for _ in range(30 if len(coefficients) else 0):
        check_cancel(progress)
        mean, centred = sample.centred(terms, terms @ coefficients)
        information = (centred.T * mean) @ centred + _RIDGE * np.eye(len(coefficients))
        step = scaled_inverse(information) @ ((sample.counts - mean) @ centred - _RIDGE * coefficients)
        coefficients = coefficients + step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-3:
            break
    return coefficients


def _errors(sample: Sample, terms: np.ndarray, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standard errors, never below Poisson's; and Satterthwaite's degrees of freedom, few where few blocks matter."""
    mean, centred = sample.centred(terms, terms @ coefficients)
    prior = _RIDGE * np.eye(len(coefficients)) / len(sample.blocks)
    scores = np.array([(sample.counts - mean)[rows] @ centred[rows] for rows in sample.blocks])
    informations = np.array([(centred[rows].T * mean[rows]) @ centred[rows] + prior for rows in sample.blocks])
    variance = np.diag(jackknife_covariance(leave_one_out_changes(scores, informations)))
    shares = np.einsum("gkk->gk", informations)
    dof = np.maximum(shares.sum(axis=0) ** 2 / (shares**2).sum(axis=0) - 1, 1)
    return np.sqrt(np.maximum(variance, np.diag(scaled_inverse(informations.sum(axis=0)))) + _BIAS**2), dof


def _effect(factor: int, candidate: Candidate, value: float, error: float, dof: float, tried: int) -> Effect:
    half = t_quantile(dof, LEVEL / tried) * error
    risk = Estimate(*np.exp(np.clip([value, value - half, value + half], -20, 20)).tolist())
    return Effect(factor, candidate, risk, min(float(t_test(value / error, dof)) * tried, 1))
