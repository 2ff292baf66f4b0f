"""How much of later periods' crime falls in the areas that a method flags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...stats.ranking import highest_first
from ...stats.significance import Estimate, ratio, share_interval, t_quantile

Verdict = Literal["better", "level", "worse"]
Score = tuple[float, float, float, float]  # incidents, those caught, the most possible, and the ground flagged


@dataclass(frozen=True)
class Accuracy:
    """One method's record, with an entry for each test period."""

    incidents: np.ndarray
    caught: np.ndarray
    possible: np.ndarray  # the most that as much ground could have caught, in hindsight
    flagged_share: np.ndarray  # of the ground

    @classmethod
    def of(cls, scores: Sequence[Score], all_ground: float) -> "Accuracy":
        incidents, caught, possible, flagged = np.array(scores, float).T
        return cls(incidents, caught, possible, flagged / all_ground)

    @property
    def hit_rate(self) -> Estimate:
        """The interval is the wider of Wilson's and that from the scatter between periods."""
        caught, total = float(self.caught.sum()), float(self.incidents.sum())
        rate, (lower, upper) = caught / total, share_interval(caught, total)
        half = _half_width(self.caught - rate * self.incidents) / total
        return Estimate(rate, max(float(np.fmin(lower, rate - half)), 0), min(float(np.fmax(upper, rate + half)), 1))

    @property
    def coverage(self) -> float:
        return float(np.average(self.flagged_share, weights=self.incidents))

    @property
    def pai(self) -> Estimate:
        """Chainey, Tompson and Uhlig (2008): the share of incidents caught over the share of ground flagged."""
        rate = self.hit_rate
        return Estimate(rate.value / self.coverage, rate.lower / self.coverage, rate.upper / self.coverage)

    @property
    def pei(self) -> float:
        """PAI over the best possible."""
        return float(ratio(self.caught.sum(), self.possible.sum()))

    def lead_over(self, other: "Accuracy") -> Estimate:
        """The difference in PAI, with its interval from the paired periods; NaN for a single period."""
        gains, total = self.caught / self.coverage - other.caught / other.coverage, self.incidents.sum()
        lead = gains.sum() / total
        half = _half_width(gains - lead * self.incidents) / total
        return Estimate(lead, lead - half, lead + half)


def verdict_of(lead: Estimate) -> Verdict:
    return "better" if lead.lower > 0 else "worse" if lead.upper < 0 else "level"


def _half_width(residuals: np.ndarray) -> float:
    """Of the 95% interval for a sum over periods."""
    size = len(residuals)
    return float(t_quantile(size - 1) * np.sqrt(size * residuals.var(ddof=1))) if size > 1 else np.nan


def flag(scores: np.ndarray, ground: np.ndarray, coverage: float) -> np.ndarray:
    """The areas of highest score that fit in a share of the ground; one at least."""
    order = highest_first(scores)
    # The slack is for cells that are equal but for their projection.
    fitting = np.searchsorted(np.cumsum(ground[order]), coverage * ground.sum() + 0.01 * ground.min(), "right")
    return order[: max(int(fitting), 1)]


def score_flags(observed: np.ndarray, flagged: np.ndarray, ground: np.ndarray) -> Score:
    """One test period's entry in an `Accuracy`."""
    hit, size = np.flatnonzero(observed), ground[flagged].sum()
    best = hit[np.argsort(-observed[hit] / ground[hit])]
    possible = np.interp(size, np.append(0, np.cumsum(ground[best])), np.append(0, np.cumsum(observed[best])))
    return observed.sum(), observed[flagged].sum(), float(possible), size
