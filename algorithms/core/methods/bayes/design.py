"""From a panel to a model: expected counts, time, seasons and covariates."""

from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...choices import checked
from ...errors import UserError
from ...records.panel import Panel
from ...stats.collinearity import independent_columns
from ...stats.glm import fit_glm
from ...time.periods import CYCLE, Periods
from .field import Field
from .model import TrendModel
from .priors import FIXED_PRECISION, SEASON_PRECISION, Priors, PriorsName

MOST_AREAS = 120_000
MOST_VALUES = 10_000_000  # area-periods, about 2 GB; each covariate counts for a quarter as many again


Expected = Literal["pooled", "period"]
TimeScale = Literal["centred", "index"]
Noise = Literal["extra", "none"]


@dataclass(frozen=True)
class Settings:
    priors: PriorsName = "pc"
    expected: Expected = "pooled"
    time: TimeScale = "centred"
    noise: Noise = "extra"


@dataclass(frozen=True)
class Design:
    counts: np.ndarray  # areas x periods; 0 where not `known`
    known: np.ndarray  # areas x periods: the counts that are fitted
    usable: np.ndarray  # the areas that have a population and every covariate
    population: np.ndarray | None  # areas x periods
    expected: np.ndarray  # areas x periods, also where the count is unknown; 0 in areas that are not usable
    time: np.ndarray
    years: float  # from the first period to the last
    seasons: np.ndarray  # periods x terms
    covariates: dict[str, np.ndarray]  # areas x periods
    refused: dict[str, str]  # the covariates that cannot be estimated, each with the reason
    extra_noise: bool
    seasons_in_trend: bool  # whether the time of year may pass for the city's trend
    time_of_year: np.ndarray | None  # each period's, where areas' trends are to be freed of their own seasons
    too_short: bool  # no time of year comes twice, so an area's own season cannot be told from its trend

    @cached_property
    def covariate_sds(self) -> dict[str, float]:
        return {name: float(values[self.known].std()) for name, values in self.covariates.items()}

    @property
    def span(self) -> float:
        return float(np.ptp(self.time))

    @cached_property
    def trend_of_total(self) -> float:
        """The trend of all areas' summed count, in log rate: the busiest areas decide it, not the typical one."""
        expected = (self.expected * self.known).sum(axis=0)
        terms = np.column_stack([self.time, np.ones(len(self.time)), self.seasons])[expected > 0]
        totals, offset = self.counts.sum(axis=0)[expected > 0], np.log(expected[expected > 0])
        return float(fit_glm(terms, totals, "poisson", offset=offset, ridge=1e-6).coefficients[0])

    def model(self, names: list[str], field: Field, priors: Priors) -> tuple[TrendModel, np.ndarray]:
        """The model with these covariates, and the weights that give intercept, trend and effects in their own units.

        Terms are standardised, so that neither the priors nor the arithmetic depend on their units.
        """
        trend = [self.time] if self.span else []
        values = [self.covariates[name] for name in names]
        centres = np.array([term.mean() for term in trend] + [term[self.known].mean() for term in values])
        scales = np.array([term.std() for term in trend] + [term[self.known].std() for term in values])
        standard = [(term - centre) / scale for term, centre, scale in zip(trend + values, centres, scales)]
        period_terms = np.column_stack([np.ones(len(self.time)), *standard[: len(trend)], self.seasons])
        covariates = np.array(standard[len(trend) :]).reshape(len(names), *self.counts.shape)
        covariates[:, ~self.usable] = 0
        precisions = np.full(period_terms.shape[1] + len(names), FIXED_PRECISION)
        precisions[1 + len(trend) : period_terms.shape[1]] = SEASON_PRECISION
        combinations = np.zeros((1 + len(standard), len(precisions)))
        columns = [*range(1, 1 + len(trend)), *range(period_terms.shape[1], len(precisions))]
        combinations[0, [0, *columns]] = [1, *(-centres / scales)]
        combinations[1:, columns] = np.diag(1 / scales)
        expected = self.expected * self.known
        model = TrendModel(
            self.counts,
            expected,
            self.time,
            self.years,
            period_terms,
            covariates,
            precisions,
            field,
            priors,
            self.extra_noise,
            self.time_of_year,
        )
        return model, combinations


def make_design(panel: Panel, settings: Settings) -> Design:
    periods = panel.periods
    for value, kind in zip(astuple(settings), (PriorsName, Expected, TimeScale, Noise), strict=True):
        checked(value, kind)
    require_size(len(panel.counts), periods, len(panel.covariates))
    covariates = {name: values.at(periods) for name, values in panel.covariates.items()}
    population = panel.population.at(periods) if panel.population else None
    usable = np.logical_and.reduce([panel.populated, *(np.isfinite(each).all(axis=1) for each in covariates.values())])
    known = usable[:, None] & (np.ones(panel.counts.shape, bool) if panel.unknown is None else ~panel.unknown)
    counts = np.where(known, panel.counts, 0).astype(float)
    if known.any(axis=1).sum() < 2:
        raise UserError(
            "The model compares areas with each other, so it needs at least two that have a count, and a population "
            "and explanatory values if any are given. Give more areas, or a smaller CELL_SIZE."
        )
    if not counts.any():
        raise UserError("There are no incidents in these areas and periods, so no risk or trend can be estimated.")

    exposure = np.where(usable[:, None], 1 if population is None else population, 0) * periods.days.astype(float)
    by_period, exposed = counts.sum(axis=0), (exposure * known).sum(axis=0)
    rate = np.full(len(periods), by_period.sum() / exposed.sum())
    if settings.expected == "period":
        np.divide(by_period, exposed, out=rate, where=exposed > 0)
    if len(periods) > 1 and np.count_nonzero(by_period) < 2:
        raise UserError(
            f"All the incidents fall in {periods.labels[by_period.argmax()]}, so no trend can be estimated. Choose a "
            "shorter PERIOD, or keep to that one with START and END."
        )

    time = np.arange(1.0, len(periods) + 1) if settings.time == "index" else periods.years - periods.years.mean()
    time = time * (len(periods) > 1)
    extra = settings.noise == "extra" and np.count_nonzero(exposed) >= 3
    seasons = _season_terms(periods) if extra and settings.expected == "pooled" else np.empty((len(periods), 0))
    refused = _inestimable(covariates, time, known)
    kept = {name: values for name, values in covariates.items() if name not in refused}
    time_of_year = _time_of_year(periods)
    seen = len(np.unique(time_of_year[exposed > 0]))
    repeated = seen < np.count_nonzero(exposed)
    confused = seen > 1 and not (repeated and seasons.size)
    own_seasons = seen > 1 and settings.noise == "extra"
    expected = exposure * rate
    return Design(
        counts,
        known,
        usable,
        population,
        expected,
        time,
        float(periods.years[-1]),
        seasons,
        kept,
        refused,
        bool(extra),
        confused,
        time_of_year if own_seasons and repeated else None,
        own_seasons and not repeated,
    )


def require_size(areas: int, periods: Periods, covariates: int = 0) -> None:
    most = int(MOST_VALUES / (1 + covariates / 4))
    if areas > MOST_AREAS or areas * len(periods) > most:
        raise UserError(
            f"{areas:,} areas x {len(periods):,} {periods.unit}s is over the Bayesian model's limit of {MOST_AREAS:,} "
            f"areas and {most:,} area-periods. Choose larger areas or cells, a longer PERIOD or a shorter span."
        )


def _time_of_year(periods: Periods) -> np.ndarray:
    """Unless one comes twice, the seasons cannot be told from the trend."""
    return periods.numbers % 365 if periods.unit == "day" else periods.seasons


def _season_terms(periods: Periods) -> np.ndarray:
    """An effect for each month, quarter or weekday; and for weeks and days, three harmonics of the year."""
    terms = [np.empty((len(periods), 0))]
    present = np.unique(periods.seasons)
    if CYCLE[periods.unit] <= 12 and 1 < len(present) < len(periods):
        # Orthonormal contrasts: the effects sum to zero, and no season is special.
        contrasts = np.linalg.qr(np.eye(len(present)) - 1 / len(present))[0][:, :-1]
        terms.append(contrasts[np.searchsorted(present, periods.seasons)])
    if periods.unit in ("day", "week") and 1 < len(np.unique(_time_of_year(periods))) < len(periods):
        angles = 2 * np.pi * np.outer(periods.years, [1, 2, 3])
        terms += [np.sin(angles), np.cos(angles)]
    return np.hstack(terms)


def _inestimable(covariates: dict[str, np.ndarray], time: np.ndarray, known: np.ndarray) -> dict[str, str]:
    if not covariates:
        return {}
    columns = np.array([values[known] for values in (np.broadcast_to(time, known.shape), *covariates.values())], float)
    varies = np.ptp(columns, axis=1) > 1e-12 * np.abs(columns).max(axis=1)
    columns -= columns.mean(axis=1, keepdims=True)
    columns[~varies] = 0
    kept = independent_columns(columns.T, 1e-3)
    return {
        name: "it repeats the trend or the fields before it" if varies[index] else "it is the same everywhere"
        for index, name in enumerate(covariates, 1)
        if not kept[index]
    }
