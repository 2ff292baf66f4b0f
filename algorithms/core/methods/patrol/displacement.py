"""An operation's effect against a control area, from the counts of the four zones before and after."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ...stats.significance import LEVEL, Z95, Estimate, ratio
from .operation import BUFFER, CONTROL, CONTROL_BUFFER, TREATED


@dataclass(frozen=True, kw_only=True)
class Effect:
    """Incidents in the later window, less those expected from the control. Below zero is a fall."""

    observed: float
    value: float
    lower: float
    upper: float
    z: float
    p: float

    @classmethod
    def normal(cls, observed: float, value: float, standard_error: float) -> "Effect":
        """With the interval and p of a normal error."""
        z = float(ratio(value, standard_error))
        return cls(
            observed=observed,
            value=value,
            lower=value - Z95 * standard_error,
            upper=value + Z95 * standard_error,
            z=z,
            p=float(2 * special.ndtr(-abs(z))),
        )

    def widened(self, factor: float) -> "Effect":
        """The same, with a standard error this many times as large."""
        return self.normal(self.observed, self.value, factor * (self.upper - self.value) / Z95)

    @property
    def expected(self) -> float:
        """The incidents that there would have been with no operation."""
        return self.observed - self.value

    @property
    def relative(self) -> Estimate:
        """As a share of the incidents expected. It has no limit where none may have been."""
        due = self.observed - np.array([self.value, self.lower, self.upper])
        shares = np.where(due > 0, ratio(self.observed, due) - 1, np.inf)
        return Estimate(*shares.tolist()) if due[0] > 0 else Estimate(np.nan, np.nan, np.nan)

    @property
    def direction(self) -> int:
        """-1 for a clear fall, 1 for a clear rise, and otherwise 0."""
        return int(np.sign(self.value)) if self.p <= LEVEL else 0


@dataclass(frozen=True, kw_only=True)
class Effects:
    """In the treated area, in its buffer, and in the two together."""

    total: Effect
    treated: Effect
    buffer: Effect


def displacement_difference(before: np.ndarray, after: np.ndarray, length_ratio: float = 1.0) -> Effects:
    """Wheeler and Ratcliffe (2018), from the counts of the four ZONES.

    (treated change - control change) + (buffer change - control buffer change), with the sum of the eight counts
    as its variance. Earlier counts are first scaled by `length_ratio`, the later window over the earlier.
    """
    change = after - length_ratio * before
    variance = after + length_ratio**2 * before

    def effect(ours: list[int], theirs: list[int]) -> Effect:
        value = change[ours].sum() - change[theirs].sum()
        return Effect.normal(after[ours].sum(), value, np.sqrt(variance[ours + theirs].sum()))

    return Effects(
        total=effect([TREATED, BUFFER], [CONTROL, CONTROL_BUFFER]),
        treated=effect([TREATED], [CONTROL]),
        buffer=effect([BUFFER], [CONTROL_BUFFER]),
    )


def scaled_difference(before: np.ndarray, after: np.ndarray) -> Effects:
    """The same for a control of another size: each zone is expected to change in the control's proportion.

    The control and its buffer are pooled. The variance is the delta method's, and at least that of Pearson's test
    of the 2 x 2 table: a count near zero would pass for certain. NaN if the control had nothing before.
    """
    control_before = float(before[[CONTROL, CONTROL_BUFFER]].sum())
    control_after = float(after[[CONTROL, CONTROL_BUFFER]].sum())
    control_total = control_before + control_after
    growth = ratio(control_after, control_before)
    growth_variance = ratio(control_after * control_total, control_before**3)

    def effect(ours: list[int]) -> Effect:
        earlier = float(before[ours].sum())
        later = float(after[ours].sum())
        delta_variance = later + growth**2 * earlier + earlier**2 * growth_variance
        margins = (earlier + later) * control_total * (earlier + control_before) * (later + control_after)
        pearson_variance = ratio(margins, (earlier + later + control_total) * control_before**2)
        standard_error = float(np.sqrt(np.maximum(delta_variance, pearson_variance)))
        return Effect.normal(later, float(later - growth * earlier), standard_error)

    return Effects(total=effect([TREATED, BUFFER]), treated=effect([TREATED]), buffer=effect([BUFFER]))
