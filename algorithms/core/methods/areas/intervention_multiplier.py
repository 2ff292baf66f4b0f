"""The intervention multiplier (Niu and others 2019, equation 6), by formula and by simulation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse

from ...choices import checked
from ...errors import UserError
from ...progress import Progress, cancel_only, check_cancel, part, silent
from ...records.panel import Panel
from ...stats.collinearity import independent_columns
from ...stats.significance import LEVEL, Estimate, ratio, t_quantile
from .rates import Exposure, ranks, require_at_most
from .yearly import PAPER_TERMS, History, Regression, Term, least_squares

MultiplierModel = Literal["relative", "fixed"]
MOST_AREA_PERIODS = 10_000_000  # about 2 GB
_MOST_RANKS = 20_000_000  # draws x areas, to bound the memory
_SLOPES = slice(1, 3)  # the coefficients of the own rate and the neighbours', one period back


@dataclass(frozen=True, kw_only=True)
class Multipliers:
    """Each area's multiplier, its 95% interval and its two parts. Arrays hold the areas that `history` kept."""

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
    """How sure the areas' order is."""

    best: np.ndarray  # the 95% interval of each area's rank
    worst: np.ndarray
    top: int
    in_top: np.ndarray  # the share of draws in which it ranked among the first `top`


@dataclass(frozen=True)
class Simulation:
    """What running the model again gives, with fewer incidents in each area in turn."""

    taken: np.ndarray  # the incidents taken from the area
    multiplier: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Intervention:
    """The multipliers, and whether the link to neighbours on which their differences rest is real."""

    multipliers: Multipliers
    relative: Regression  # the model that tests the link
    simulation: Simulation
    draws: int
    rng: np.random.Generator
    progress: Progress

    @cached_property
    def ranking(self) -> Ranking:
        """Each area's rank under draws of the coefficients."""
        return rank_draws(self.multipliers, self.draws, self.rng, cancel_only(self.progress))

    @property
    def effects(self) -> list[Estimate]:
        """The shares of a departure, of the area's own and of its neighbours', that show in the next period."""
        pairs = zip(self.relative.coefficients[1:], self.relative.margins[1:])
        return [Estimate(value, value - margin, value + margin) for value, margin in pairs]

    @property
    def link_p(self) -> float:
        """The p-value of the link from the neighbours' rate to the area's next."""
        return float(self.relative.p[2])

    @property
    def linked(self) -> bool:
        """Whether that link is clear.

        A negative link, or one that the chosen model reverses, would only turn the ranking over.
        """
        rising = min(self.relative.coefficients[2], self.multipliers.model.coefficients[2]) > 0
        return bool(rising and self.link_p <= LEVEL)

    @property
    def link_reversed(self) -> bool:
        """Whether it is beyond chance, but runs the wrong way."""
        return self.link_p <= LEVEL and not self.linked

    @property
    def alike(self) -> bool:
        """Whether the areas all have one exposure, so that only their numbers of neighbours set them apart."""
        exposure = self.multipliers.history.exposure
        return bool(np.allclose(exposure, exposure[0], 1e-4, 0))

    @property
    def largest_difference(self) -> float:
        """How far the simulation and the formula are apart, at most."""
        return float(np.abs(self.simulation.multiplier - self.multipliers.value).max())


def intervention_multiplier(
    panel: Panel,
    model: MultiplierModel = "relative",
    *,
    reduction: float = 0.025,
    draws: int = 999,
    square_km: np.ndarray | None = None,
    seed: int = 1,
    progress: Progress = silent,
) -> Intervention:
    """Find how far the city's projected count falls next period, for each incident fewer in an area now.

    With populations P, and the regression's coefficients b of the own and the neighbours' rate,

        M[i] = b_own P[i, t + 1] / P[i, t] + b_neighbours * sum over areas n that have i as a neighbour of
               P[n, t + 1] / (the population of n's neighbours at t)

    This is equation 6 of Niu, Elsisy, Derzsy and Szymanski (2019), Applied Network Science 4, 127. The paper fits the
    rates themselves, so an area's lasting level passes for the effect of its last count, and the city's rise or fall
    for that of its neighbours. The model "relative" fits each rate's departure from the area's usual share of the
    period's total, which removes both. The link to neighbours is always tested by it.

    Parameters
    ----------
    panel : Panel
        Counts by area and period, usually years, with neighbours and preferably a population.
    model : str
        "relative", or the paper's "fixed".
    reduction : float
        The size of the simulated reduction, as a share of the mean area's count. The paper's is 0.025.
    draws : int
        Draws of the coefficients, for the intervals of the ranks.
    square_km : numpy.ndarray, optional
        Each area's ground, which stands in for the population if there is none.
    seed : int
        Of the draws.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Intervention
        `multipliers`, their `ranking`, and `linked`, without which the ranking means nothing.
    """
    require_at_most(MOST_AREA_PERIODS, panel)
    history = History(Exposure(panel, square_km), len(panel.periods) - 1)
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
    fixed = checked(model, MultiplierModel) == "fixed"
    relative = _relative(history)
    if relative is None or (fixed and history.estimable(PAPER_TERMS, targets) != PAPER_TERMS):
        raise UserError(
            "The part of an area's own rate cannot be told from its neighbours': there are too few areas, or their "
            f"rates do not vary. Give more areas or more {unit}s."
        )
    found = _multipliers(history, history.fit(PAPER_TERMS, targets) if fixed else relative)
    return Intervention(
        multipliers=found,
        relative=relative,
        simulation=simulate(found, reduction, part(progress, 0.3, 1)),
        draws=draws,
        rng=np.random.default_rng(seed),
        progress=progress,
    )


def _relative(history: History) -> Regression | None:
    """Weighted least squares on departures, where the weights are those of Poisson counts."""
    terms = PAPER_TERMS[:2]
    targets = history.targets(1)
    city_totals = history.counts.sum(axis=0)

    def usual_counts(lag: int) -> np.ndarray:
        """Each period's total, shared out as the areas share it over all the periods at this lag."""
        area_totals = history.counts[:, targets - lag].sum(axis=1)
        return np.outer(area_totals / max(area_totals.sum(), 1), city_totals)

    def departure(term: Term) -> np.ndarray:
        recorded = history.values(term, targets)
        usual = history.values(term, targets, usual_counts(term.lag))
        return np.where(np.isclose(recorded, usual, rtol=1e-9, atol=0), 0, recorded - usual)

    weights = history.exposure[:, targets] / np.sqrt(usual_counts(0)[:, targets] + 1)  # 1 / the rate's deviation
    design = np.stack([weights, *(weights * departure(term) for term in terms)], axis=-1)
    free_departures = (len(weights) - 1) * (len(targets) - 1)
    if free_departures < 4 or not independent_columns(design.reshape(-1, 3), 1e-5).all():
        return None
    fit = least_squares(terms, design, weights * departure(Term("own", 0)), clustered=True)

    # Taking out each area's mean over T periods lowers the own coefficient b by about (1 + b) / T (Nickell 1981).
    scale = len(targets) / (len(targets) - 1)
    coefficients = (fit.coefficients + np.array([0, 1 / len(targets), 0])) * scale
    return replace(fit, coefficients=coefficients, covariance=fit.covariance * scale**2)


def _multipliers(history: History, model: Regression) -> Multipliers:
    """Equation 6, which is linear in the two coefficients."""
    people_now, people_next = history.exposure[:, -2:].T
    own_factor = people_next / people_now
    neighbours_factor = history.neighbours.T @ np.nan_to_num(ratio(people_next, history.neighbours @ people_now))
    gradient = np.column_stack([own_factor, neighbours_factor])
    own, neighbours = (gradient * model.coefficients[_SLOPES]).T
    value = own + neighbours
    variance = ((gradient @ model.covariance[_SLOPES, _SLOPES]) * gradient).sum(axis=1)
    margin = t_quantile(model.dof) * np.sqrt(np.maximum(variance, 0))
    return Multipliers(
        history=history,
        model=model,
        gradient=gradient,
        value=value,
        lower=value - margin,
        upper=value + margin,
        own=own,
        neighbours=neighbours,
    )


def simulate(found: Multipliers, reduction: float, progress: Progress = silent) -> Simulation:
    """Take incidents from each area and run the model again.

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

    counts = history.counts.astype(float)
    unchanged_rates = history.next_rates(model)
    multiplier = np.empty(len(latest))
    for batch in range(batches.max() + 1):
        progress(batch / (batches.max() + 1))
        chosen = batches == batch
        counts[:, -1] = latest - cut * chosen
        avoided = (unchanged_rates - history.next_rates(model, counts)) * history.exposure[:, -1]
        multiplier[chosen] = affected[chosen] @ avoided / cut[chosen]
    return Simulation(taken, multiplier)


def rank_draws(found: Multipliers, draws: int, rng: np.random.Generator, progress: Progress = silent) -> Ranking:
    """The ranks under draws of the two coefficients from their multivariate t distribution."""
    model, areas = found.model, len(found.value)
    draws = min(draws, _MOST_RANKS // areas)
    top = max(1, round(areas / 10))
    if not draws:
        return Ranking(np.full(areas, np.nan), np.full(areas, np.nan), top, np.full(areas, np.nan))
    noise = rng.multivariate_normal(np.zeros(2), model.covariance[_SLOPES, _SLOPES], draws, check_valid="ignore")
    coefficients = model.coefficients[_SLOPES] + noise / np.sqrt(rng.chisquare(model.dof, (draws, 1)) / model.dof)
    drawn = np.empty((draws, areas), np.float32)
    for index, pair in enumerate(coefficients):
        progress(index / draws)
        drawn[index] = ranks(found.gradient @ pair)
    best, worst = np.quantile(drawn, [0.025, 0.975], axis=0, method="nearest").astype(float)
    return Ranking(best, worst, top, (drawn <= top).mean(axis=0))


def _apart(affected: sparse.csr_matrix, progress: Progress) -> np.ndarray:
    """A batch for each area, such that no two in a batch affect the same area. Greedy colouring, on bit masks."""
    areas = affected.shape[0]
    batches_affecting = [0] * areas  # for each area, a bit for each batch that affects it so far
    batches = np.empty(areas, int)
    for area in range(areas):
        if area % 1000 == 0:
            check_cancel(progress)
        reached = affected.indices[affected.indptr[area] : affected.indptr[area + 1]].tolist()
        barred = 0
        for other in reached:
            barred |= batches_affecting[other]
        first_free = ~barred & (barred + 1)  # the lowest bit that is not set
        batches[area] = first_free.bit_length() - 1
        for other in reached:
            batches_affecting[other] |= first_free
    return batches
