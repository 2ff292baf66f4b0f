"""How much of later periods' crime falls in the areas that a method flags."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...stats.ranking import highest_first
from ...stats.significance import Estimate, ratio, share_interval, t_quantile

Verdict = Literal["better", "level", "worse"]


@dataclass(frozen=True, kw_only=True)
class Score:
    """How one method did in one test period."""

    incidents: float
    caught: float
    possible: float  # the most that as much ground could have caught, in hindsight
    ground: float  # flagged


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """One method's record, with an entry for each test period."""

    incidents: np.ndarray
    caught: np.ndarray
    possible: np.ndarray
    flagged_share: np.ndarray  # of the ground

    @classmethod
    def of(cls, scores: Sequence[Score], all_ground: float) -> "Accuracy":
        """From each period's score, and the size of the whole ground in the same unit."""
        return cls(
            incidents=np.array([score.incidents for score in scores], float),
            caught=np.array([score.caught for score in scores], float),
            possible=np.array([score.possible for score in scores], float),
            flagged_share=np.array([score.ground for score in scores], float) / all_ground,
        )

    @property
    def hit_rate(self) -> Estimate:
        """The share of incidents caught. The interval is the wider of Wilson's and that from the periods' scatter."""
        caught = float(self.caught.sum())
        total = float(self.incidents.sum())
        rate = caught / total
        wilson_lower, wilson_upper = share_interval(caught, total)
        half_width = sum_half_width(self.caught - rate * self.incidents) / total
        lower = float(np.fmin(wilson_lower, rate - half_width))
        upper = float(np.fmax(wilson_upper, rate + half_width))
        return Estimate(rate, max(lower, 0), min(upper, 1))

    @property
    def coverage(self) -> float:
        """The share of the ground flagged, with each period weighing as its incidents."""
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
        gains = self.caught / self.coverage - other.caught / other.coverage
        return per_incident(gains, self.incidents)


def per_incident(gains: np.ndarray, incidents: np.ndarray) -> Estimate:
    """The ratio of two sums over periods, with its 95% interval from the periods' scatter."""
    total = incidents.sum()
    lead = gains.sum() / total
    half_width = sum_half_width(gains - lead * incidents) / total
    return Estimate(lead, lead - half_width, lead + half_width)


def sum_half_width(residuals: np.ndarray) -> float:
    """Half of the 95% interval for a sum over periods, by Student's t."""
    size = len(residuals)
    return float(t_quantile(size - 1) * np.sqrt(size * residuals.var(ddof=1))) if size > 1 else np.nan


def verdict_of(lead: Estimate) -> Verdict:
    """Whether a lead's interval lies above zero, below it, or across it."""
    return "better" if lead.lower > 0 else "worse" if lead.upper < 0 else "level"


def flag(scores: np.ndarray, ground: np.ndarray, coverage: float) -> np.ndarray:
    """The areas of highest score that fit in a share of the ground; one at least."""
    order = highest_first(scores)
    slack = 0.01 * ground.min()  # for cells that are equal but for their projection
    fitting = np.searchsorted(np.cumsum(ground[order]), coverage * ground.sum() + slack, "right")
    return order[: max(int(fitting), 1)]


def score_flags(observed: np.ndarray, flagged: np.ndarray, ground: np.ndarray) -> Score:
    """Score the flagged areas against the counts that came."""
    flagged_ground = ground[flagged].sum()
    hit = np.flatnonzero(observed)
    densest_first = hit[np.argsort(-observed[hit] / ground[hit])]
    ground_so_far = np.append(0, np.cumsum(ground[densest_first]))
    caught_so_far = np.append(0, np.cumsum(observed[densest_first]))
    return Score(
        incidents=observed.sum(),
        caught=observed[flagged].sum(),
        possible=float(np.interp(flagged_ground, ground_so_far, caught_so_far)),
        ground=flagged_ground,
    )
