"""The workflow of the paper "Understanding the Spatiotemporal Pattern of Crimes in Changchun, China".

The pure model has no covariates and the full model all. The final model drops those whose 95% interval in the full
model includes zero. A rising area, the paper's hot spot, has a delta above zero with a chance over 0.95. The number of
false ones to expect is the sum of their chances of not being so (Newton and others, 2004), under 5% of them.
That holds if the deltas are normal. A few steep areas among level ones widen the prior, and level ones then pass too,
so a firm one must also pass Benjamini and Hochberg's rule on 1 - P(delta > 0). Shrinkage makes that cautious.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from ...progress import Progress, cancel_only, check_cancel, part, silent
from ...records.panel import Panel
from ...stats.significance import LEVEL, q_values, ratio
from ...time.periods import PER_YEAR
from .design import Design, Settings, make_design
from .field import Field, make_field
from .model import NotConverged
from .posterior import Posterior, fit
from .priors import PriorsName, named_priors

SURE = 1 - LEVEL
_DIC_GAP = 5  # the least difference that the paper counts
_TOTAL_GAP = 0.03  # in log risk: a smaller gap between the total and the typical area misleads nobody


@dataclass(frozen=True)
class Fitted:
    covariates: list[str]
    posterior: Posterior
    has_trend: bool
    p_rising: np.ndarray  # NaN where an area has no result
    judged: bool  # False where a rise may be the area's own season, so that no area is called rising or falling

    @property
    def terms(self) -> list[str]:
        """The names of the posterior's fixed effects."""
        own = [f"{name} (field)" if name in ("intercept", "trend") else name for name in self.covariates]
        return ["intercept", *(["trend"] if self.has_trend else []), *own]

    @property
    def clear_covariates(self) -> list[str]:
        clear = self.posterior.fixed.excludes_zero[1 + self.has_trend :]
        return [name for name, kept in zip(self.covariates, clear) if kept]

    @property
    def hot(self) -> np.ndarray:
        return (self.p_rising > SURE) & self.judged

    @cached_property
    def q(self) -> np.ndarray:
        return q_values(1 - self.p_rising if self.judged else np.full(len(self.p_rising), np.nan))

    @property
    def firm(self) -> np.ndarray:
        return self.hot & (self.q < LEVEL)

    @property
    def cold(self) -> np.ndarray:
        return (self.p_rising < 1 - SURE) & self.judged

    @property
    def firmly_cold(self) -> np.ndarray:
        return self.cold & (q_values(self.p_rising) < LEVEL)

    @property
    def expected_false(self) -> float:
        return float((1 - self.p_rising[self.hot]).sum())

    def still_falling(self, which: np.ndarray) -> int:
        """How many of these areas fell themselves. Against a falling city, a rising area can."""
        return int((self.posterior.own_trend.mean[which] < 0).sum())


Fits = dict[str, Fitted | None]  # by name; None has not converged


@dataclass(frozen=True)
class Trajectory:
    """An area's incidents in each period, less the seasons and period effects that all areas share."""

    recorded: np.ndarray
    fitted: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    with_the_city: np.ndarray  # had its delta been zero


class TrendStudy:
    """Fits the model that is mapped at once, and those that it is compared with when they are asked for."""

    def __init__(self, panel: Panel, settings: Settings, *, drop: bool = False, progress: Progress = silent) -> None:
        self.settings, self.design, self.periods = settings, make_design(panel, settings), panel.periods
        self._neighbours, self._progress = panel.neighbours, progress
        self._fields: dict[bool, Field] = {}
        self._fitted: dict[tuple[str, ...], Fitted] = {}
        every = list(self.design.covariates)
        self._models = {"pure": [], "full": every} if every else {"pure": every}
        drop = drop and bool(every)
        self.mapped = self._fit(every, settings.priors, part(progress, 0, 0.5 if drop else 1))
        if drop:
            self._models["final"] = self.mapped.clear_covariates
            self.mapped = self._fit(self._models["final"], settings.priors, part(progress, 0.5, 1))
        self.mapped_name = list(self._models)[-1]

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
        return "same" if abs(gain) < _DIC_GAP else "better" if gain > 0 else "worse"

    @property
    def priors_change(self) -> tuple[bool, bool]:
        """Whether another set of priors changes the rising areas, and whether it changes the clear covariates."""
        fits = [fitted for fitted in self.sensitivity().values() if fitted]
        return (
            any((fitted.hot != self.mapped.hot).any() for fitted in fits),
            any(fitted.clear_covariates != self.mapped.clear_covariates for fitted in fits),
        )

    @property
    def step(self) -> float:
        """The stretch of time that percentages are given for. A few months' trend is not blown up into a year's."""
        return self.design.span if 0 < self.design.span < 1 else 1.0

    def steps(self, fitted: Fitted) -> np.ndarray:
        """For each term after the intercept: `step`, or a covariate's standard deviation."""
        sds = [self.design.covariate_sds[name] for name in fitted.covariates]
        return np.array([self.step, *sds] if fitted.has_trend else sds)

    @property
    def city_fell(self) -> bool:
        return bool(self.mapped.posterior.fixed.upper[1] < 0)

    @cached_property
    def total_differs(self) -> bool:
        """Whether the city's total moves so unlike its typical area that "the city" would mislead."""
        if not self.mapped.has_trend or self.settings.expected != "pooled" or self.mapped.covariates:
            return False
        total, typical = self.design.trend_of_total, self.mapped.posterior.fixed[1]
        beyond = max(typical.lower - total, total - typical.upper)
        return bool(beyond > 0 and (total * typical.mean < 0 or beyond * self.step > _TOTAL_GAP))

    @cached_property
    def ranked(self) -> np.ndarray:
        """The areas that have a result: the firm and the other rising ones, steepest first; then by their chance."""
        fitted, posterior = self.mapped, self.mapped.posterior
        key = np.where(fitted.hot, posterior.delta.mean, fitted.p_rising) if fitted.has_trend else posterior.risk[:, 0]
        order = np.lexsort((-key, ~fitted.hot, ~fitted.firm))
        return order[self.design.usable[order]]

    def or_null(self, values: np.ndarray) -> np.ndarray:
        """With NaN in the areas that lack a population or an explanatory value."""
        return np.where(self.design.usable, values.T, np.nan).T

    def trajectory(self, area: int) -> Trajectory:
        design, posterior, days = self.design, self.mapped.posterior, self.periods.days
        usual = np.exp(posterior.passing) * days / days.mean()
        expected = design.expected[area] / usual
        fitted = expected * posterior.risk[area]
        lower, upper = posterior.log_risks.interval(slice(area, area + 1))
        return Trajectory(
            np.where(design.known[area], design.counts[area] / usual, np.nan),
            fitted,
            expected * lower[0],
            expected * upper[0],
            fitted * np.exp(-posterior.delta.mean[area] * (design.time - design.time[0])),
        )

    @property
    def city_totals(self) -> np.ndarray:
        """Rows of recorded and fitted incidents, for each period."""
        design, risk = self.design, self.mapped.posterior.risk
        totals = [design.counts.sum(axis=0), (design.expected * design.known * risk).sum(axis=0)]
        return np.where(design.known.any(axis=0), totals, np.nan)

    @property
    def ends(self) -> np.ndarray:
        """The first and the last period that have counts."""
        return np.unique(np.flatnonzero(self.design.known.any(axis=0))[[0, -1]])

    @property
    def end_rates(self) -> tuple[np.ndarray, np.ndarray]:
        """Recorded and smoothed, as areas x `ends`: incidents, for each 1,000 people where there is a population."""
        design, ends = self.design, self.ends
        people = 1.0 if design.population is None else design.population[:, ends] / 1000
        recorded = ratio(np.where(design.known[:, ends], design.counts[:, ends], np.nan), people)
        return recorded, self.or_null(ratio(design.expected[:, ends] * self.mapped.posterior.risk[:, ends], people))

    @property
    def recorded_change(self) -> np.ndarray:
        """Each area's plain change in rate from `compared`'s first periods to its last, as a share."""
        design = self.design
        exposure = design.known * (1 if design.population is None else design.population) * self.periods.days
        before, after = (ratio(design.counts[:, at].sum(axis=1), exposure[:, at].sum(axis=1)) for at in self.compared)
        return ratio(after, before) - 1

    @property
    def compared(self) -> tuple[slice, slice]:
        """The first and the last periods: a year of each where there are two, and like seasons where there are any."""
        size, year = len(self.periods), round(PER_YEAR[self.periods.unit])
        length = min(year, size - year) if size > year else max(size // 2, 1)
        return slice(0, length), slice(size - length, size)

    @property
    def description(self) -> dict[str, np.ndarray]:
        """The paper's table 1: the mean and sd over the areas at each of `ends`, of counts, rates and covariates."""
        design, ends = self.design, self.ends
        rates = {} if design.population is None else {"Incidents per 1,000 people": self.end_rates[0]}
        columns = {"Incidents": design.counts[:, ends], **rates}
        described = {}
        for name, values in [*columns.items(), *((name, each[:, ends]) for name, each in design.covariates.items())]:
            known = np.ma.masked_array(values, ~design.known[:, ends])
            label = f"{name} (field)" if name in described else name
            described[label] = np.ma.filled(np.ma.stack([known.mean(axis=0), known.std(axis=0, ddof=1)], 1), np.nan)
        return described

    def _attempt(self, names: list[str], priors: PriorsName) -> Fitted | None:
        try:
            return self._fit(names, priors, cancel_only(self._progress))
        except NotConverged:
            return None

    def _fit(self, names: list[str], priors_name: PriorsName, progress: Progress) -> Fitted:
        design: Design = self.design
        if (key := (priors_name, *names)) not in self._fitted:
            priors = named_priors(priors_name, design.span)
            if priors.scaled not in self._fields:
                self._fields[priors.scaled] = make_field(
                    self._neighbours, scaled=priors.scaled, tick=lambda: check_cancel(progress)
                )
            posterior = fit(*design.model(names, self._fields[priors.scaled], priors), progress)
            p_rising = np.where(design.usable & (design.span > 0), posterior.p_rising, np.nan)
            self._fitted[key] = Fitted(names, posterior, design.span > 0, p_rising, not design.too_short)
        return self._fitted[key]
