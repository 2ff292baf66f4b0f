"""Which areas rose or fell against the city, by the workflow of the Changchun paper."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from ...progress import Progress, cancel_only, check_cancel, part, silent
from ...records.panel import Panel
from ...space.ranked_places import ranked_places
from ...stats.significance import ratio
from .changes import Change, Step, compare, first_and_last
from .design import Expected, Noise, TimeScale, TrendSettings, make_design
from .field import Field, make_field
from .fitted import FALL, RISE, Fits, Fitted
from .model import NotConverged
from .posterior import fit
from .priors import PriorsName, named_priors

_DIC_GAP = 5  # the least difference that the paper counts
_TOTAL_GAP = 0.03  # in log risk, by judgement: a smaller gap between the total and the typical area misleads nobody


def bayesian_trend(
    panel: Panel,
    *,
    priors: PriorsName = "pc",
    expected: Expected = "pooled",
    time: TimeScale = "centred",
    noise: Noise = "extra",
    drop_insignificant: bool = False,
    progress: Progress = silent,
) -> "TrendStudy":
    """Find the areas that rose or fell against the city, and say which did so in one step.

    For area i and period t::

        count[i, t] ~ Poisson(expected[i, t] * risk[i, t])
        log risk[i, t] = b0 + X[i, t] b + s[i] + u[i] + (g + delta[i]) * time[t]

    g is the city's trend and delta each area's departure from it. s is the part of an area's level that it shares with
    its neighbours, and u the rest. The posterior is by integrated nested Laplace approximation.

    The source is "Understanding the Spatiotemporal Pattern of Crimes in Changchun, China: A Bayesian Modeling
    Approach". Its settings are ``priors="vague", expected="period", time="index", noise="none"``.

    Parameters
    ----------
    panel : Panel
        Counts by area and period, with neighbours, and any population and covariates (X).
    priors : {"pc", "inla", "vague"}
        "pc" is exponential on each standard deviation, with a heavy tail for delta. The others are Gamma priors.
    expected : {"pooled", "period"}
        Expected counts are at the city's rate over all periods, or at each period's own rate.
    time : {"centred", "index"}
        Years from the middle of the data, or 1, 2, 3 and so on.
    noise : {"extra", "none"}
        "extra" allows for seasons and for scatter beyond Poisson, given three periods or more.
    drop_insignificant : bool
        Whether to fit again without the covariates whose 95% interval includes zero.
    progress : Progress
        Is told the share done, and may raise to cancel.

    Returns
    -------
    TrendStudy
        ``by_area`` holds a column for each result, ``changes()`` the firm rises and falls in counts, and
        ``mapped.posterior`` every estimate.
    """
    settings = TrendSettings(priors=priors, expected=expected, time=time, noise=noise)
    return TrendStudy(panel, settings, drop=drop_insignificant, progress=progress)


@dataclass(frozen=True, kw_only=True)
class Trajectory:
    """A place's incidents in each period, less the seasons and period effects that all areas share."""

    recorded: np.ndarray
    fitted: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    with_the_city: np.ndarray  # had its delta been zero

    def stepped(self, after: np.ndarray) -> np.ndarray:
        """The city's course, at the place's own level before a step and at its own level in the periods `after`."""
        levels = np.zeros(len(after))
        for side in (~after, after):
            known = side & ~np.isnan(self.recorded)
            levels[side] = ratio(self.recorded[known].sum(), self.with_the_city[known].sum())
        return levels * self.with_the_city


class RecordedAndFitted(NamedTuple):
    """The same quantity from the data and from the model."""

    recorded: np.ndarray
    fitted: np.ndarray


class PriorsChange(NamedTuple):
    """What another set of priors would change."""

    rising_areas: bool
    clear_covariates: bool


class TrendStudy:
    """Fits the model that is mapped at once, and those that it is compared with when they are asked for.

    The pure model has no covariates and the full model all. The final model keeps the full model's clear ones.
    """

    def __init__(
        self, panel: Panel, settings: TrendSettings, *, drop: bool = False, progress: Progress = silent
    ) -> None:
        self.settings = settings
        self.design = make_design(panel, settings)
        self.periods = panel.periods
        self._neighbours = panel.neighbours
        self._progress = progress
        self._fields: dict[bool, Field] = {}
        self._fitted: dict[tuple[str, ...], Fitted] = {}

        covariates = list(self.design.covariates)
        self._models = {"pure": [], "full": covariates} if covariates else {"pure": covariates}
        drop = drop and bool(covariates)
        self.mapped = self._fit(covariates, settings.priors, part(progress, 0, 0.5 if drop else 1))
        if drop:
            self._models["final"] = self.mapped.clear_covariates
            self.mapped = self._fit(self._models["final"], settings.priors, part(progress, 0.5, 1))
        self.mapped_name = list(self._models)[-1]

    @cached_property
    def by_area(self) -> dict[str, np.ndarray]:
        """The mapped model's results, named as in the tool's layer. `pandas.DataFrame` takes them as they are."""
        fitted, posterior = self.mapped, self.mapped.posterior
        risk_lower, risk_upper = posterior.log_risks.interval()
        risks = {"risk": posterior.risk, "risk_lower": risk_lower, "risk_upper": risk_upper}
        trends = {
            "delta": posterior.delta.mean,
            "delta_sd": posterior.delta.sd,
            "lower": posterior.delta.lower,
            "upper": posterior.delta.upper,
            "own_trend": posterior.own_trend.mean,
            "own_lower": posterior.own_trend.lower,
            "own_upper": posterior.own_trend.upper,
        }
        step = np.full(len(fitted.firm), np.datetime64("NaT", "D"))
        if posterior.own_changes is not None:
            step[fitted.stepped] = posterior.own_changes.steps.date[fitted.stepped]
        return {
            "firm": np.array([{RISE: "rise", FALL: "fall"}.get(side) for side in fitted.firm.tolist()], object),
            "firm_q": fitted.firm_q,
            "step": step,
            "p_rising": fitted.p_rising,
            **{name: np.where(np.isnan(fitted.p_rising), np.nan, values) for name, values in trends.items()},
            **{name: self.or_null(values[:, -1]) for name, values in risks.items()},
        }

    def changes(self, cells: np.ndarray | None = None) -> list[Change]:
        """The firm rises and falls, the largest in incidents first. Given a grid's `cells`, adjoining ones are one."""
        found = []
        for side in (RISE, FALL):
            ranked = self.ranked(side)
            firm = ranked[self.mapped.firm[ranked] == side]
            found += [self._change(areas, side) for areas in ranked_places(firm, cells).members]
        return sorted(found, key=lambda change: -change.counts.yearly_gap)

    def ranked(self, side: int = RISE) -> np.ndarray:
        """The areas that have a result: the firm and then the likely ones, steepest first; then by their chance.

        With one period, they are in order of risk.
        """
        fitted, posterior = self.mapped, self.mapped.posterior
        likely = fitted.likely(side)
        if fitted.has_trend:
            strength = np.where(likely, side * posterior.delta.mean, fitted.chance(side))
        else:
            strength = posterior.risk[:, 0]
        order = np.lexsort((-strength, ~likely, fitted.firm != side))
        return order[self.design.usable[order]]

    def models(self) -> Fits:
        """Pure, full and final, as far as they apply."""
        return {name: self._attempt(names, self.settings.priors) for name, names in self._models.items()}

    def sensitivity(self) -> Fits:
        """The mapped model under each set of priors."""
        return {priors: self._attempt(self.mapped.covariates, priors) for priors in get_args(PriorsName)}

    @property
    def fit_against_pure(self) -> Literal["same", "better", "worse"] | None:
        """Of the mapped model, by DIC. None where there is no other model to compare with."""
        pure = self.models()["pure"]
        if pure is None or pure is self.mapped:
            return None
        gain = pure.posterior.criteria.dic - self.mapped.posterior.criteria.dic
        if abs(gain) < _DIC_GAP:
            return "same"
        return "better" if gain > 0 else "worse"

    @property
    def priors_change(self) -> PriorsChange:
        """Whether the conclusions depend on the priors."""
        fits = [fitted for fitted in self.sensitivity().values() if fitted]
        return PriorsChange(
            rising_areas=any((fitted.hot != self.mapped.hot).any() for fitted in fits),
            clear_covariates=any(fitted.clear_covariates != self.mapped.clear_covariates for fitted in fits),
        )

    @property
    def time_step(self) -> float:
        """The stretch of time that percentages are given for. A few months' trend is not blown up into a year's."""
        return self.design.span if 0 < self.design.span < 1 else 1.0

    def term_steps(self, fitted: Fitted) -> np.ndarray:
        """For each term after the intercept: `time_step`, or a covariate's standard deviation."""
        sds = [self.design.covariate_sds[name] for name in fitted.covariates]
        return np.array([self.time_step, *sds] if fitted.has_trend else sds)

    @property
    def city_side(self) -> int:
        """RISE or FALL where the interval of the city's trend excludes zero, or else 0."""
        trend = self.mapped.posterior.fixed[1]
        return int(np.sign(trend.mean) * trend.excludes_zero)

    @cached_property
    def total_differs(self) -> bool:
        """Whether the city's total moves so unlike its typical area that "the city" would mislead."""
        if not self.mapped.has_trend or self.settings.expected != "pooled" or self.mapped.covariates:
            return False
        total = self.design.trend_of_total
        typical = self.mapped.posterior.fixed[1]
        beyond_interval = max(typical.lower - total, total - typical.upper)
        opposed = total * typical.mean < 0
        return bool(beyond_interval > 0 and (opposed or beyond_interval * self.time_step > _TOTAL_GAP))

    def or_null(self, values: np.ndarray) -> np.ndarray:
        """With NaN in the areas that lack a population or an explanatory value."""
        return np.where(self.design.usable, values.T, np.nan).T

    def trajectory(self, areas: np.ndarray) -> Trajectory:
        """Of these areas together. Their limits are summed, which makes the band of several somewhat wide."""
        design, posterior, days = self.design, self.mapped.posterior, self.periods.days
        shared_swing = np.exp(posterior.passing) * days / days.mean()
        expected = design.expected[areas] / shared_swing
        lower, upper = posterior.log_risks.interval(areas)
        recorded = np.where(design.known[areas], design.counts[areas], np.nan)
        return Trajectory(
            recorded=recorded.sum(axis=0) / shared_swing,
            fitted=(expected * posterior.risk[areas]).sum(axis=0),
            lower=(expected * lower).sum(axis=0),
            upper=(expected * upper).sum(axis=0),
            with_the_city=self._with_the_city(areas) / shared_swing,
        )

    @property
    def city_totals(self) -> RecordedAndFitted:
        """Incidents in each period."""
        design = self.design
        seen = design.known.any(axis=0)
        fitted = design.expected * design.known * self.mapped.posterior.risk
        return RecordedAndFitted(*np.where(seen, [design.counts.sum(axis=0), fitted.sum(axis=0)], np.nan))

    @property
    def ends(self) -> np.ndarray:
        """The first and the last period that have counts."""
        return np.unique(np.flatnonzero(self.design.known.any(axis=0))[[0, -1]])

    @property
    def end_rates(self) -> RecordedAndFitted:
        """Areas x `ends`: incidents, for each 1,000 people where there is a population."""
        design, ends = self.design, self.ends
        thousands = 1.0 if design.population is None else design.population[:, ends] / 1000
        recorded = np.where(design.known[:, ends], design.counts[:, ends], np.nan)
        fitted = design.expected[:, ends] * self.mapped.posterior.risk[:, ends]
        return RecordedAndFitted(ratio(recorded, thousands), self.or_null(ratio(fitted, thousands)))

    @property
    def recorded_change(self) -> np.ndarray:
        """Each area's plain change in rate from the first periods to the last, as a share."""
        design = self.design
        exposure = design.known * (1 if design.population is None else design.population) * self.periods.days
        before, after = (
            ratio(design.counts[:, stretch].sum(axis=1), exposure[:, stretch].sum(axis=1))
            for stretch in first_and_last(self.periods)
        )
        return ratio(after, before) - 1

    @property
    def description(self) -> dict[str, np.ndarray]:
        """The paper's table 1: the mean and sd over the areas at each of `ends`, of counts, rates and covariates."""
        design, ends = self.design, self.ends
        variables = {"Incidents": design.counts[:, ends]}
        if design.population is not None:
            variables["Incidents per 1,000 people"] = self.end_rates.recorded
        for name, values in design.covariates.items():
            variables[f"{name} (field)" if name in variables else name] = values[:, ends]
        described = {}
        for name, values in variables.items():
            known = np.ma.masked_array(values, ~design.known[:, ends])
            mean_and_sd = np.ma.stack([known.mean(axis=0), known.std(axis=0, ddof=1)], axis=1)
            described[name] = np.ma.filled(mean_and_sd, np.nan)
        return described

    def _with_the_city(self, areas: np.ndarray) -> np.ndarray:
        """These areas' fitted incidents in each period, had delta been zero from their first known one on."""
        design, posterior = self.design, self.mapped.posterior
        start = design.time[design.known[areas[0]].argmax()]
        departure = np.outer(posterior.delta_in_risks[areas], design.time - start)
        return (design.expected[areas] * np.exp(posterior.log_risks.mean[areas] - departure)).sum(axis=0)

    def _change(self, areas: np.ndarray, side: int) -> Change:
        own, steepest = self.mapped.posterior.own_changes, areas[0]
        step = None
        if own is not None and own.steps.clear[steepest]:
            steps = own.steps
            step = Step(date=steps.date[steepest], earliest=steps.earliest[steepest], latest=steps.latest[steepest])
        counts = self.design.counts[areas].sum(axis=0)
        with_the_city = self._with_the_city(areas)
        known = self.design.known[steepest] & (with_the_city > 0)
        comparison = compare(counts[known], with_the_city[known], self.periods[known], step)
        return Change(areas=areas, side=side, q=float(self.mapped.firm_q[areas].min()), step=step, counts=comparison)

    def _attempt(self, names: list[str], priors: PriorsName) -> Fitted | None:
        try:
            return self._fit(names, priors, cancel_only(self._progress))
        except NotConverged:
            return None

    def _fit(self, names: list[str], priors_name: PriorsName, progress: Progress) -> Fitted:
        design, key = self.design, (priors_name, *names)
        if key in self._fitted:
            return self._fitted[key]
        priors = named_priors(priors_name, design.span)
        if priors.scaled not in self._fields:
            self._fields[priors.scaled] = make_field(
                self._neighbours, scaled=priors.scaled, tick=lambda: check_cancel(progress)
            )
        posterior = fit(design.model(names, self._fields[priors.scaled], priors), progress)
        has_trend = design.span > 0
        self._fitted[key] = Fitted(
            covariates=names,
            posterior=posterior,
            has_trend=has_trend,
            p_rising=np.where(design.usable & has_trend, posterior.p_rising, np.nan),
            judged=not design.too_short,
        )
        return self._fitted[key]
