"""The workflow of the paper "Understanding the Spatiotemporal Pattern of Crimes in Changchun, China".

The pure model has no covariates and the full model all. The final model drops those whose 95% interval in the full
model includes zero. A hot spot is an area whose delta is above zero with a chance over 0.95. The expected number of
false ones is the sum of their chances of not being so (Newton and others, 2004), which is under 5% of them.
That holds if the deltas are normal. A few steep areas among level ones widen the prior, and level ones then pass too,
so a firm hot spot must also pass Benjamini and Hochberg's rule on 1 - P(delta > 0). Shrinkage makes that cautious.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..panel import Panel
from ..progress import Progress, part, silent
from ..significance import LEVEL, q_values
from .design import Design, Settings, make_design
from .field import Field, make_field
from .model import NotConverged
from .posterior import Posterior, fit
from .priors import named_priors

PRIORS = ("pc", "inla", "vague")
SURE = 1 - LEVEL


@dataclass(frozen=True)
class Fitted:
    covariates: list[str]
    posterior: Posterior
    has_trend: bool
    p_rising: np.ndarray  # NaN where an area has no result

    @property
    def terms(self) -> list[str]:
        """The names of the posterior's fixed effects."""
        own = [f"{name} (field)" if name in ("intercept", "trend") else name for name in self.covariates]
        return ["intercept", *["trend"] * self.has_trend, *own]

    @property
    def clear_covariates(self) -> list[str]:
        clear = self.posterior.fixed.excludes_zero[1 + self.has_trend :]
        return [name for name, kept in zip(self.covariates, clear) if kept]

    @property
    def hot(self) -> np.ndarray:
        return self.p_rising > SURE

    @cached_property
    def q(self) -> np.ndarray:
        return q_values(1 - self.p_rising)

    @property
    def firm(self) -> np.ndarray:
        return self.q < LEVEL

    @property
    def cold(self) -> np.ndarray:
        return self.p_rising < 1 - SURE

    @property
    def expected_false(self) -> float:
        return float((1 - self.p_rising[self.hot]).sum())

    @property
    def hot_but_falling(self) -> int:
        """How many hot spots are falling, though more slowly than the city."""
        return int((self.posterior.own_trend.mean[self.hot] < 0).sum())


Fits = dict[str, Fitted | None]  # by name; None has not converged


class Study:
    """Fits the model that is mapped at once, and those that it is compared with when they are asked for."""

    def __init__(self, panel: Panel, settings: Settings, *, drop: bool = False, progress: Progress = silent) -> None:
        self.settings, self.design = settings, make_design(panel, settings)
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
        return {priors: self._attempt(self.mapped.covariates, priors) for priors in PRIORS}

    def _attempt(self, names: list[str], priors: str) -> Fitted | None:
        try:
            return self._fit(names, priors, part(self._progress, 1, 1))
        except NotConverged:
            return None

    def _fit(self, names: list[str], priors_name: str, progress: Progress) -> Fitted:
        design: Design = self.design
        if (key := (priors_name, *names)) not in self._fitted:
            priors = named_priors(priors_name, design.span)
            if priors.scaled not in self._fields:
                self._fields[priors.scaled] = make_field(
                    self._neighbours, scaled=priors.scaled, tick=lambda: progress(0)
                )
            posterior = fit(*design.model(names, self._fields[priors.scaled], priors), progress)
            p_rising = np.where(design.usable & (design.span > 0), posterior.p_rising, np.nan)
            self._fitted[key] = Fitted(names, posterior, design.span > 0, p_rising)
        return self._fitted[key]
