"""From a panel to a model: expected counts, time, seasons and covariates."""

from dataclasses import dataclass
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
_FEWEST_PERIODS_FOR_NOISE = 3  # two fit each area's line exactly

Expected = Literal["pooled", "period"]
TimeScale = Literal["centred", "index"]
Noise = Literal["extra", "none"]


@dataclass(frozen=True)
class TrendSettings:
    """The choices that `bayesian_trend` describes."""

    priors: PriorsName = "pc"
    expected: Expected = "pooled"
    time: TimeScale = "centred"
    noise: Noise = "extra"

    def __post_init__(self) -> None:
        checked(self.priors, PriorsName)
        checked(self.expected, Expected)
        checked(self.time, TimeScale)
        checked(self.noise, Noise)


@dataclass(frozen=True, kw_only=True)
class Design:
    """What all the models of one study share."""

    periods: Periods
    counts: np.ndarray  # areas x periods; 0 where not `known`
    known: np.ndarray  # areas x periods: the counts that are fitted
    usable: np.ndarray  # the areas that have a population and every covariate
    population: np.ndarray | None  # areas x periods
    expected: np.ndarray  # areas x periods, also where the count is unknown; 0 in areas that are not usable
    time: np.ndarray
    seasons: np.ndarray  # periods x terms
    covariates: dict[str, np.ndarray]  # areas x periods
    refused: dict[str, str]  # the covariates that cannot be estimated, each with the reason
    extra_noise: bool
    seasons_in_trend: bool  # whether the time of year may pass for the city's trend
    time_of_year: np.ndarray | None  # each period's, where areas' trends are to be freed of their own seasons
    too_short: bool  # no time of year comes twice, so an area's own season cannot be told from its trend

    @cached_property
    def covariate_sds(self) -> dict[str, float]:
        """Over the area-periods that are fitted."""
        return {name: float(values[self.known].std()) for name, values in self.covariates.items()}

    @property
    def span(self) -> float:
        """From the first period to the last, in the unit of `time`."""
        return float(np.ptp(self.time))

    @cached_property
    def trend_of_total(self) -> float:
        """The trend of all areas' summed count, in log rate: the busiest areas decide it, not the typical one.

        It is NaN if the regression does not converge. An area with unknown counts would move the total by joining or
        leaving it, so it is left out unless all have some.
        """
        seen = self.known.any(axis=0)
        complete = self.known[:, seen].all(axis=1)
        summed = self.known & complete[:, None] if complete.any() else self.known
        expected = (self.expected * summed).sum(axis=0)
        totals = (self.counts * summed).sum(axis=0)
        used = expected > 0
        terms = np.column_stack([self.time, np.ones(len(self.time)), self.seasons])
        found = fit_glm(terms[used], totals[used], "poisson", offset=np.log(expected[used]), ridge=1e-6)
        return float(found.coefficients[0]) if found.converged else np.nan

    def model(self, names: list[str], field: Field, priors: Priors) -> TrendModel:
        """The model with these covariates.

        Time and covariates are standardised, so that neither the priors nor the arithmetic depend on their units.
        """
        trend = [self.time] if self.span else []
        values = [self.covariates[name] for name in names]
        fitted_values = trend + [each[self.known] for each in values]
        centres = np.array([each.mean() for each in fitted_values])
        scales = np.array([each.std() for each in fitted_values])
        standard = [(term - centre) / scale for term, centre, scale in zip(trend + values, centres, scales)]

        period_terms = np.column_stack([np.ones(len(self.time)), *standard[: len(trend)], self.seasons])
        covariates = np.array(standard[len(trend) :]).reshape(len(names), *self.counts.shape)
        covariates[:, ~self.usable] = 0

        # The fixed effects are in this order: intercept, trend, seasons, covariates.
        first_season = 1 + len(trend)
        first_covariate = period_terms.shape[1]
        precisions = np.full(first_covariate + len(names), FIXED_PRECISION)
        precisions[first_season:first_covariate] = SEASON_PRECISION

        standardised = [*range(1, first_season), *range(first_covariate, len(precisions))]
        to_own_units = np.zeros((1 + len(standard), len(precisions)))
        to_own_units[0, 0] = 1
        to_own_units[0, standardised] = -centres / scales
        to_own_units[1:, standardised] = np.diag(1 / scales)

        # Delta is an area's slope less the city's: log risk includes delta[i] * time[t] (see model.py). Unless time
        # averages zero, that term also shifts the area's mean level, so delta is no pure slope.
        centred = bool(abs(self.time.mean()) < 1e-6)
        return TrendModel(
            counts=self.counts,
            expected=self.expected * self.known,
            periods=self.periods,
            time=self.time,
            period_terms=period_terms,
            covariates=covariates,
            fixed_precisions=precisions,
            to_own_units=to_own_units,
            field=field,
            priors=priors,
            extra_noise=self.extra_noise,
            heavy_tails=priors.heavy_tails and self.extra_noise and centred and not self.too_short,
            time_of_year=self.time_of_year,
        )


def make_design(panel: Panel, settings: TrendSettings) -> Design:
    """Raises `UserError` where the data can hold no answer."""
    periods = panel.periods
    require_size(len(panel.counts), periods, len(panel.covariates))
    covariates = {name: values.at(periods) for name, values in panel.covariates.items()}
    population = panel.population.at(periods) if panel.population else None

    usable = panel.populated
    for values in covariates.values():
        usable = usable & np.isfinite(values).all(axis=1)
    known = usable[:, None] & (np.ones(panel.counts.shape, bool) if panel.unknown is None else ~panel.unknown)
    counts = np.where(known, panel.counts, 0).astype(float)
    _require_something_to_compare(counts, known, periods)

    person_days = np.where(usable[:, None], 1 if population is None else population, 0) * periods.days.astype(float)
    exposed = (person_days * known).sum(axis=0)
    city_rate = np.full(len(periods), counts.sum() / exposed.sum())
    if settings.expected == "period":
        np.divide(counts.sum(axis=0), exposed, out=city_rate, where=exposed > 0)

    time = _time(periods, settings.time)
    periods_seen = np.count_nonzero(exposed)
    extra_noise = settings.noise == "extra" and periods_seen >= _FEWEST_PERIODS_FOR_NOISE
    has_seasons = extra_noise and settings.expected == "pooled"
    seasons = _season_terms(periods) if has_seasons else np.empty((len(periods), 0))
    refused = _inestimable(covariates, time, known)

    time_of_year = _time_of_year(periods)
    times_of_year_seen = len(np.unique(time_of_year[exposed > 0]))
    seasonal = times_of_year_seen > 1
    comes_twice = times_of_year_seen < periods_seen
    own_seasons = seasonal and settings.noise == "extra"
    return Design(
        periods=periods,
        counts=counts,
        known=known,
        usable=usable,
        population=population,
        expected=person_days * city_rate,
        time=time,
        seasons=seasons,
        covariates={name: values for name, values in covariates.items() if name not in refused},
        refused=refused,
        extra_noise=bool(extra_noise),
        seasons_in_trend=seasonal and not (comes_twice and seasons.size),
        time_of_year=time_of_year if own_seasons and comes_twice else None,
        too_short=own_seasons and not comes_twice,
    )


def require_size(areas: int, periods: Periods, covariates: int = 0) -> None:
    """Refuse a panel that would not fit in memory."""
    most = int(MOST_VALUES / (1 + covariates / 4))
    if areas > MOST_AREAS or areas * len(periods) > most:
        raise UserError(
            f"{areas:,} areas x {len(periods):,} {periods.unit}s is over the Bayesian model's limit of {MOST_AREAS:,} "
            f"areas and {most:,} area-periods. Choose larger areas or cells, a longer PERIOD or a shorter span."
        )


def _require_something_to_compare(counts: np.ndarray, known: np.ndarray, periods: Periods) -> None:
    if known.any(axis=1).sum() < 2:
        raise UserError(
            "The model compares areas with each other, so it needs at least two that have a count, and a population "
            "and explanatory values if any are given. Give more areas, or a smaller CELL_SIZE."
        )
    if not counts.any():
        raise UserError("There are no incidents in these areas and periods, so no risk or trend can be estimated.")
    by_period = counts.sum(axis=0)
    if len(periods) > 1 and np.count_nonzero(by_period) < 2:
        raise UserError(
            f"All the incidents fall in {periods.labels[by_period.argmax()]}, so no trend can be estimated. Choose a "
            "shorter PERIOD, or keep to that one with START and END."
        )


def _time(periods: Periods, scale: TimeScale) -> np.ndarray:
    if len(periods) == 1:
        return np.zeros(1)
    return np.arange(1.0, len(periods) + 1) if scale == "index" else periods.years - periods.years.mean()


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
    """The covariates that are constant, or nearly a sum of time and those before them."""
    if not covariates:
        return {}
    terms = [np.broadcast_to(time, known.shape), *covariates.values()]
    columns = np.array([values[known] for values in terms], float)
    varies = np.ptp(columns, axis=1) > 1e-12 * np.abs(columns).max(axis=1)
    columns -= columns.mean(axis=1, keepdims=True)
    columns[~varies] = 0
    kept = independent_columns(columns.T, 1e-3)
    return {
        name: "it repeats the trend or the fields before it" if varies[index] else "it is the same everywhere"
        for index, name in enumerate(covariates, 1)
        if not kept[index]
    }
