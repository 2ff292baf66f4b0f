"""A study with the areas, periods and units in which it is shown."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...ui.words import percent
from ..core.bayes.marginals import Summary
from ..core.bayes.posterior import Posterior
from ..core.bayes.study import Study
from ..core.periods import Periods
from ..layers.areas import Areas


def signed(share: float) -> str:
    return percent(share, 1 if abs(share) < 0.1 else 0, signed=True)


def relative(effect: Summary, step: float | np.ndarray = 1.0) -> np.ndarray:
    """Effects on log risk as changes in risk over a `step`: rows for the estimate, the lower and the upper limit."""
    changes = step * np.array([effect.mean, effect.lower, effect.upper])
    # A field in tiny units has an effect for each unit that no float can hold.
    return np.expm1(np.where(changes < 20, changes, np.nan))


@dataclass(frozen=True)
class View:
    study: Study
    areas: Areas
    periods: Periods

    @property
    def posterior(self) -> Posterior:
        return self.study.mapped.posterior

    @property
    def has_trend(self) -> bool:
        return self.study.mapped.has_trend

    @cached_property
    def total_differs(self) -> bool:
        """Whether the city's total moves so unlike its typical area that "the city" would mislead."""
        if not self.has_trend or self.study.settings.expected != "pooled" or self.study.mapped.covariates:
            return False
        total, typical = self.study.design.trend_of_total, self.posterior.fixed[1]
        beyond = max(typical.lower - total, total - typical.upper)
        return bool(beyond > 0 and (total * typical.mean < 0 or beyond * self.step > 0.03))

    @property
    def city(self) -> str:
        """What an area's trend is set against."""
        return f"the typical {self.areas.noun}" if self.total_differs else "the city"

    @property
    def time_unit(self) -> str:
        """Of the trend and delta as the layers hold them."""
        return "a year" if self.study.settings.time == "centred" else "a period"

    @property
    def step(self) -> float:
        """The stretch of time that percentages are given for. A few weeks' trend is not blown up into a year's."""
        return self.study.design.span if 0 < self.study.design.span < 0.9 else 1.0

    @property
    def pace(self) -> str:
        return self.time_unit if self.step == 1 else f"over the {self.periods.unit}s studied"

    @property
    def ranked(self) -> np.ndarray:
        """The areas that have a result: the hot spots, steepest first, and then the rest by their chance of rising."""
        fitted = self.study.mapped
        key = np.where(fitted.hot, self.posterior.delta.mean, fitted.p_rising)
        order = np.lexsort((-(key if self.has_trend else self.posterior.risk[:, 0]), ~fitted.hot))
        return order[self.study.design.usable[order]]

    def or_null(self, values: np.ndarray) -> np.ndarray:
        """With NaN in the areas that lack a population or an explanatory value."""
        return np.where(self.study.design.usable, values.T, np.nan).T
