"""The regression of each area's rate on earlier rates and census values (Niu and others 2019, Table 2).

    rate[i, t] = b0 + sum over terms of b * value[i, t - lag]

by least squares, pooled over areas and periods. The neighbours' rate is their incidents over their population.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...space.neighbours import degrees
from ...stats.collinearity import independent_columns
from ...stats.jackknife import jackknife_covariance, leave_one_out_changes
from ...stats.significance import ratio, t_quantile, t_test
from .rates import Exposure

_FEWEST_AREAS = 5  # to cluster by; a rule of thumb


@dataclass(frozen=True)
class Term:
    """A feature, so many periods before the rate that it explains."""

    kind: Literal["own", "neighbours", "census"]
    lag: int
    field: str = ""


PAPER_TERMS = (Term("own", 1), Term("neighbours", 1), Term("neighbours", 2))


@dataclass(frozen=True, kw_only=True)
class Regression:
    """A fitted model. Arrays begin with the intercept."""

    terms: tuple[Term, ...]
    coefficients: np.ndarray
    covariance: np.ndarray
    dof: int
    by_period: bool  # whether the covariance allows for shocks that a period's areas share
    r2: float
    bic: float

    @property
    def errors(self) -> np.ndarray:
        """The standard errors."""
        return np.sqrt(np.maximum(np.diag(self.covariance), 1e-300))

    @property
    def p(self) -> np.ndarray:
        """Two-sided, by Student's t."""
        return t_test(self.coefficients / self.errors, self.dof)

    @property
    def margins(self) -> np.ndarray:
        """How far each 95% interval extends to either side."""
        return t_quantile(self.dof) * self.errors


class History:
    """The rates and census values of the areas that have a population, as known at the end of period `last`.

    Arrays are areas x periods; `exposure` has one more column, for the period that follows.
    """

    def __init__(self, source: Exposure, last: int, *, backtest: bool = False) -> None:
        panel = source.panel
        self.source = source
        self.periods = panel.periods[: last + 1]
        known_on = self.periods.stops[-1] - np.timedelta64(1, "D") if backtest else None
        exposure = np.hstack([source.at(span, known_on) for span in (self.periods, self.periods.following())])
        self.kept = ~np.isnan(exposure).any(axis=1)
        self.exposure = exposure[self.kept]
        self.counts = panel.counts[self.kept, : last + 1]
        self.neighbours = panel.neighbours[self.kept][:, self.kept]
        self.census = {name: values.at(self.periods, known_on)[self.kept] for name, values in panel.covariates.items()}

    def values(self, term: Term, targets: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        """Areas x targets. `counts` replaces the recorded ones, to simulate a change."""
        at = targets - term.lag
        counts = self.counts if counts is None else counts
        if term.kind == "census":
            return self.census[term.field][:, at]
        if term.kind == "own":
            return counts[:, at] / self.exposure[:, at]
        nearby = ratio(self.neighbours @ counts[:, at], self.neighbours @ self.exposure[:, at])
        # An island's surroundings are unknown, not quiet: the recorded rate of the whole city stands in.
        city = self.counts[:, at].sum(axis=0) / self.exposure[:, at].sum(axis=0)
        return np.where(degrees(self.neighbours)[:, None] > 0, nearby, city)

    def targets(self, depth: int) -> np.ndarray:
        """The periods that follow `depth` others with no gap."""
        numbers = self.periods.numbers
        return np.flatnonzero(numbers[depth:] - numbers[:-depth] == depth) + depth

    def reaches_back(self, depth: int) -> bool:
        """Whether the latest `depth` periods have no gap."""
        numbers = self.periods.numbers
        return len(numbers) >= depth and bool(numbers[-1] - numbers[-depth] == depth - 1)

    def design(self, terms: tuple[Term, ...], targets: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        """Areas x targets x (intercept and terms)."""
        columns = [np.ones((len(self.counts), len(targets))), *(self.values(term, targets, counts) for term in terms)]
        return np.stack(columns, axis=-1)

    def next_rates(self, model: Regression, counts: np.ndarray | None = None) -> np.ndarray:
        """The model's rates for the period that follows."""
        return self.design(model.terms, np.array([len(self.periods)]), counts)[:, 0] @ model.coefficients

    def estimable(self, terms: tuple[Term, ...], targets: np.ndarray) -> tuple[Term, ...]:
        """The terms, less each that is constant, follows from those before it, or is one too many for the rows."""
        kept: tuple[Term, ...] = ()
        for term in terms:
            rows = self.design((*kept, term), targets).reshape(-1, len(kept) + 2)
            rows = rows[~np.isnan(rows).any(axis=1)]
            if len(rows) >= rows.shape[1] + 2 and independent_columns(rows, 1e-5).all():
                kept += (term,)
        return kept

    def fit(
        self, terms: tuple[Term, ...], targets: np.ndarray, clustered: bool = True, among: np.ndarray | None = None
    ) -> Regression:
        """`among` marks the areas to use; without it, all that have the terms' values."""
        design = self.design(terms, targets)
        rates = self.counts[:, targets] / self.exposure[:, targets]
        used = ~np.isnan(design).any(axis=(1, 2)) if among is None else among
        return least_squares(terms, design[used], rates[used], clustered)


def least_squares(terms: tuple[Term, ...], design: np.ndarray, rates: np.ndarray, clustered: bool) -> Regression:
    """From areas x periods x columns, and areas x periods."""
    areas, periods = rates.shape
    rows = rates.size
    dof = rows - design.shape[2]
    pseudo_inverse = np.linalg.pinv(design.reshape(rows, -1))
    coefficients = pseudo_inverse @ rates.ravel()
    bread = pseudo_inverse @ pseudo_inverse.T  # (X'X)^-1
    residuals = rates - design @ coefficients
    squares = float((residuals**2).sum())

    covariance = bread * squares / dof
    if clustered:
        # Clustered both ways, where neither way may cut the variance below that of independent rows.
        scores = design * residuals[:, :, None]
        independent = _sandwich(scores.reshape(rows, -1) @ bread) * rows / dof
        covariance = independent
        if areas >= _FEWEST_AREAS:
            by_area = _sandwich(scores.sum(axis=1) @ bread)
            covariance = covariance + _excess(by_area, independent)
            dof = min(dof, areas - 1)
        if periods > 1:
            # Periods are few, and there the jackknife is safer than the sandwich.
            informations = design.transpose(1, 2, 0) @ design.transpose(1, 0, 2)
            by_period = jackknife_covariance(leave_one_out_changes(scores.sum(axis=0), informations))
            covariance = covariance + _excess(by_period, independent)
            dof = min(dof, periods - 1)

    unexplained = max(squares, 1e-20 * float((rates**2).sum()), 1e-300)  # a perfect fit still has a BIC
    return Regression(
        terms=terms,
        coefficients=coefficients,
        covariance=covariance,
        dof=dof,
        by_period=clustered and periods > 1,
        r2=float(1 - ratio(squares, rows * rates.var())),
        bic=float(rows * np.log(unexplained / rows) + np.log(rows) * len(terms)),
    )


def _sandwich(influence: np.ndarray) -> np.ndarray:
    """The covariance, from each cluster's influence on the coefficients."""
    return influence.T @ influence * len(influence) / (len(influence) - 1)


def _excess(covariance: np.ndarray, over: np.ndarray) -> np.ndarray:
    """The positive part of the difference, taken on a scale that is free of the terms' units."""
    scale = np.sqrt(np.maximum(np.diag(over), 1e-150))
    sizes, directions = np.linalg.eigh((covariance - over) / np.outer(scale, scale))
    return (directions * np.maximum(sizes, 0)) @ directions.T * np.outer(scale, scale)
