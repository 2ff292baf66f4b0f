"""One fitted model, and its verdict on each area."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...stats.significance import LEVEL, q_values
from .posterior import Posterior

SURE = 1 - LEVEL  # the paper's threshold for a hot spot
RISE, FALL = 1, -1  # sides of the city's trend


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """An area is *likely* to differ from the city if the model is over 95% sure of the sign of its delta.

    Among many areas some are likely by chance. One is *firm* if it also passes false discovery control at 5%: on the
    test of its own counts where there is one, and otherwise on the model's chances.
    """

    covariates: list[str]
    posterior: Posterior
    has_trend: bool
    p_rising: np.ndarray  # the chance that delta is above zero; NaN where an area has no result
    judged: bool  # False where a rise may be the area's own season, so that no area is called rising or falling

    @property
    def terms(self) -> list[str]:
        """The names of the posterior's fixed effects."""
        own = [f"{name} (field)" if name in ("intercept", "trend") else name for name in self.covariates]
        return ["intercept", *(["trend"] if self.has_trend else []), *own]

    @property
    def clear_covariates(self) -> list[str]:
        """Those whose 95% interval excludes zero."""
        clear = self.posterior.fixed.excludes_zero[1 + self.has_trend :]
        return [name for name, kept in zip(self.covariates, clear) if kept]

    def chance(self, side: int) -> np.ndarray:
        """That each area's trend lies on this side of the city's."""
        return self.p_rising if side == RISE else 1 - self.p_rising

    def likely(self, side: int) -> np.ndarray:
        """Which areas are over 95% sure to lie on this side, each taken alone."""
        return (self.chance(side) > SURE) & self.judged

    @property
    def hot(self) -> np.ndarray:
        """The rising areas, which the paper calls hot spots."""
        return self.likely(RISE)

    def q(self, side: int) -> np.ndarray:
        """The evidence against a change to this side, adjusted for false discoveries. Under 0.05 it is firm."""
        doubt = 1 - self.chance(side)
        own = self.posterior.own_changes
        if not self.judged:
            return np.full(len(doubt), np.nan)
        if own is None:
            return q_values(doubt)
        own_q = np.where(side * own.slope > 0, own.q, 1)
        return np.maximum(np.nan_to_num(own_q, nan=1), doubt)

    @cached_property
    def firm_q(self) -> np.ndarray:
        """The smaller `q` of the two sides."""
        return np.minimum(self.q(RISE), self.q(FALL))

    @cached_property
    def firm(self) -> np.ndarray:
        """RISE, FALL or 0 for each area."""
        return np.select([self.q(RISE) < LEVEL, self.q(FALL) < LEVEL], [RISE, FALL], 0)

    @property
    def stepped(self) -> np.ndarray:
        """The firm areas whose change was one step."""
        own = self.posterior.own_changes
        return np.zeros(len(self.firm), bool) if own is None else own.steps.clear & (self.firm != 0)

    @property
    def expected_false(self) -> float:
        """How many of the rising areas are not, by the model (Newton and others, 2004)."""
        return float((1 - self.p_rising[self.hot]).sum())

    def still_falling(self, which: np.ndarray) -> int:
        """How many of these areas fell themselves. Against a falling city, a rising area can."""
        return int((self.posterior.own_trend.mean[which] < 0).sum())


Fits = dict[str, Fitted | None]  # by name; None has not converged
