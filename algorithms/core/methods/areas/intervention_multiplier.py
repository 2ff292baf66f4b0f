"""The intervention multiplier (Niu and others 2019, equation 6).

    M[i] = b_own P[i, t + 1] / P[i, t] + b_neighbours * sum over areas n that have i as a neighbour of
           P[n, t + 1] / (the population of n's neighbours at t)

is the fall in the city's projected count next period, for each incident fewer in area i now.

The paper fits the rates themselves, so an area's lasting level passes for the effect of its last count, and the city's
rise or fall for that of its neighbours. The model `relative` fits each rate's departure from the area's usual share of
the period's total, which removes both. The link to neighbours is always tested by it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from ...choices import checked
from ...errors import UserError
from ...progress import Progress, cancel_only, check_cancel, part, silent
from ...stats.collinearity import independent_columns
from ...stats.significance import LEVEL, Estimate, ratio, t_quantile
from .rates import Exposure, ranks, require_at_most
from .yearly import PAPER_TERMS, History, Regression, Term, least_squares

MultiplierModel = Literal["relative", "fixed"]
MOST_AREA_PERIODS = 10_000_000  # about 2 GB
_MOST_RANKS = 20_000_000


@dataclass(frozen=True)
class Multipliers:
    """Arrays hold the areas that `history` kept."""

    history: History
    model: Regression
    gradient: np.ndarray  # areas x 2: what the two coefficients are multiplied by
    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    own: np.ndarray
    neighbours: np.ndarray


@dataclass(frozen=True)
class Ranking:
    best: np.ndarray  # the 95% interval of each area's rank
    worst: np.ndarray
    top: int
    in_top: np.ndarray  # the share of draws in which it ranked among the first `top`


@dataclass(frozen=True)
class Intervention:
    multipliers: Multipliers
    relative: Regression
    taken: np.ndarray  # the incidents taken from each area in the simulation
    simulated: np.ndarray
    draws: int
    rng: np.random.Generator
    progress: Progress

    @cached_property
    def ranking(self) -> Ranking:
        return rank_draws(self.multipliers, self.draws, self.rng, cancel_only(self.progress))

    @property
    def effects(self) -> list[Estimate]:
        """The shares of a departure, of the area's own and of its neighbours', that show in the next period."""
        pairs = zip(self.relative.coefficients[1:], self.relative.margins[1:])
        return [Estimate(value, value - margin, value + margin) for value, margin in pairs]

    @property
    def link_p(self) -> float:
        return float(self.relative.p[2])

    @property
    def linked(self) -> bool:
        """A negative link, or one that the chosen model reverses, would only turn the ranking over."""
        rising = min(self.relative.coefficients[2], self.multipliers.model.coefficients[2]) > 0
        return bool(rising and self.link_p <= LEVEL)

    @property
    def link_reversed(self) -> bool:
        return self.link_p <= LEVEL and not self.linked

    @property
    def alike(self) -> bool:
        """Whether the areas all have one exposure, so that only their numbers of neighbours set them apart."""
        exposure = self.multipliers.history.exposure
        return bool(np.allclose(exposure, exposure[0], 1e-4, 0))

    @property
    def largest_difference(self) -> float:
        return float(np.abs(self.simulated - self.multipliers.value).max())


def intervention_multiplier(
    exposure: Exposure,
    model: MultiplierModel = "relative",
    reduction: float = 0.025,
    draws: int = 999,
    rng: np.random.Generator | None = None,
    progress: Progress = silent,
) -> Intervention:
    require_at_most(MOST_AREA_PERIODS, exposure.panel)
    history = History(exposure, len(exposure.panel.periods) - 1)
    targets, unit = history.targets(2), history.periods.unit
    if not history.neighbours.nnz:
        raise UserError(
            "No area with a population has a neighbour, and the multiplier is about neighbours. Give AREAS that touch, "
            "other NEIGHBOURS, or a WEIGHTS_FILE."
        )
    if not history.reaches_back(2) or not len(targets):
        raise UserError(
            f"The multiplier needs three {unit}s running, and no gap between the last two. Set END before the gap, "
            "or give more data."
        )
    relative, fixed = _relative(history), checked(model, MultiplierModel) == "fixed"
    if relative is None or (fixed and history.estimable(PAPER_TERMS, targets) != PAPER_TERMS):
        raise UserError(
            "The part of an area's own rate cannot be told from its neighbours': there are too few areas, or their "
            f"rates do not vary. Give more areas or more {unit}s."
        )
    found = _multipliers(history, history.fit(PAPER_TERMS, targets) if fixed else relative)
    simulation = simulate(found, reduction, part(progress, 0.3, 1))
    return Intervention(found, relative, *simulation, draws, rng or np.random.default_rng(1), progress)


def _relative(history: History) -> Regression | None:
    """Weighted least squares on departures, where the weights are those of Poisson counts."""
    terms, targets, totals = PAPER_TERMS[:2], history.targets(1), history.counts.sum(axis=0)

    def usual(lag: int) -> np.ndarray:
        fitted = history.counts[:, targets - lag].sum(axis=1)
        return np.outer(fitted / max(fitted.sum(), 1), totals)

    def departure(term: Term) -> np.ndarray:
        recorded, expected = history.values(term, targets), history.values(term, targets, usual(term.lag))
        return np.where(np.isclose(recorded, expected, 1e-9, 0), 0, recorded - expected)

    weights = history.exposure[:, targets] / np.sqrt(usual(0)[:, targets] + 1)
    design = np.stack([weights, *(weights * departure(term) for term in terms)], axis=-1)
    if (len(weights) - 1) * (len(targets) - 1) < 4 or not independent_columns(design.reshape(-1, 3), 1e-5).all():
        return None
    fit = least_squares(terms, design, weights * departure(Term("own", 0)), True)
    # Taking out each area's mean over T periods lowers the own coefficient b by about (1 + b) / T (Nickell 1981).
    scale = len(targets) / (len(targets) - 1)
    coefficients = (fit.coefficients + np.array([0, 1 / len(targets), 0])) * scale
    return replace(fit, coefficients=coefficients, covariance=fit.covariance * scale**2)


def _multipliers(history: History, model: Regression) -> Multipliers:
    now, later = history.exposure[:, -2:].T
    gradient = np.column_stack(
        [later / now, history.neighbours.T @ np.nan_to_num(ratio(later, history.neighbours @ now))]
    )
    own, neighbours = (gradient * model.coefficients[1:3]).T
    half = t_quantile(model.dof) * np.sqrt(
        np.maximum(((gradient @ model.covariance[1:3, 1:3]) * gradient).sum(axis=1), 0)
    )
    value = own + neighbours
    return Multipliers(history, model, gradient, value, value - half, value + half, own, neighbours)


def simulate(found: Multipliers, reduction: float, progress: Progress = silent) -> tuple[np.ndarray, np.ndarray]:
    """Take incidents from each area and run the model again. Returns how many were taken, and the multiplier.

    Each loses `reduction` times the mean area's count, or all that it has. Areas whose effects cannot meet are run
    together, so the work grows with the number of areas and not with its square.
    """
    history, model = found.history, found.model
    latest = history.counts[:, -1]
    size = reduction * latest.mean()
    taken = np.minimum(size, latest)
    cut = np.where(taken > 0, taken, size or 1)  # an area with nothing to take still has a multiplier
    affected = (history.neighbours.T + sparse.identity(len(latest))).tocsr()
    batches = _apart(affected, progress)
    counts, baseline, simulated = history.counts.astype(float), history.next_rates(model), np.empty(len(latest))
    for batch in range(batches.max() + 1):
        progress(batch / (batches.max() + 1))
        chosen = batches == batch
        counts[:, -1] = latest - cut * chosen
        avoided = (baseline - history.next_rates(model, counts)) * history.exposure[:, -1]
        simulated[chosen] = affected[chosen] @ avoided / cut[chosen]
    return taken, simulated


def rank_draws(found: Multipliers, draws: int, rng: np.random.Generator, progress: Progress = silent) -> Ranking:
    """The ranks under draws of the two coefficients from their multivariate t distribution."""
    model, areas = found.model, len(found.value)
    draws, top = min(draws, _MOST_RANKS // areas), max(1, round(areas / 10))
    if not draws:
        return Ranking(np.full(areas, np.nan), np.full(areas, np.nan), top, np.full(areas, np.nan))
    noise = rng.multivariate_normal(np.zeros(2), model.covariance[1:3, 1:3], draws, check_valid="ignore")
    coefficients = model.coefficients[1:3] + noise / np.sqrt(rng.chisquare(model.dof, (draws, 1)) / model.dof)
    drawn = np.empty((draws, areas), np.float32)
    for index, pair in enumerate(coefficients):
        progress(index / draws)
        drawn[index] = ranks(found.gradient @ pair)
    best, worst = np.quantile(drawn, [0.025, 0.975], axis=0, method="nearest").astype(float)
    return Ranking(best, worst, top, (drawn <= top).mean(axis=0))


def _apart(affected: sparse.csr_matrix, progress: Progress) -> np.ndarray:
    """A batch for each area, such that no two in a batch affect the same area. Greedy colouring, on bit masks."""
    areas = affected.shape[0]
    used, batches = [0] * areas, np.empty(areas, int)
    for area in range(areas):
        if area % 1000 == 0:
            check_cancel(progress)
        reached, busy = affected.indices[affected.indptr[area] : affected.indptr[area + 1]].tolist(), 0
        for other in reached:
            busy |= used[other]
        free = ~busy & (busy + 1)
        batches[area] = free.bit_length() - 1
        for other in reached:
            used[other] |= free
    return batches
