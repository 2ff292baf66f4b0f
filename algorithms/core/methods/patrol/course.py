"""The zones' counts over time, and whether the treated area kept step with the control before the operation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from ...stats.significance import LEVEL
from ...time.periods import Periods
from ...time.windows import Windows, between
from .operation import CONTROL, TREATED, ZONES

# Round figures, for the steps before the operation.
_FEWEST_STEPS = 6  # for a test of drift
_MOST_STEPS = 36  # on its chart
_STEPS_IN_WINDOW = 4  # at least, where a step is four weeks or one


@dataclass(frozen=True, kw_only=True)
class Drift:
    """What the time before the operation says of the treated area against the control."""

    p: float = np.nan  # for a trend between them; NaN if the steps are too few
    dispersion: float = 1.0  # of the scatter about that trend; 1 unless it is clearly more


@dataclass(frozen=True, kw_only=True)
class Course:
    """Counts in equal steps that are lined up on the operation's start."""

    starts: np.ndarray
    length: int  # of a step, in the data's own periods
    counts: np.ndarray  # zones x steps
    before: np.ndarray  # which steps precede the operation
    drift: Drift


def course(within: Callable[[Periods], np.ndarray], recorded: Periods, windows: Windows) -> Course:
    """The series of the four ZONES. `within` gives their counts in any stretch of periods."""
    shorter = min(len(windows.before), len(windows.after))
    length = 1
    if recorded.unit == "day":
        length = next((days for days in (28, 7) if shorter >= _STEPS_IN_WINDOW * days), 1)

    before_stop = int(windows.before.numbers[-1]) + 1
    after_start = int(windows.after.numbers[0])
    after_stop = int(windows.after.numbers[-1]) + 1
    looked_back = min(_MOST_STEPS * length, 3 * max(shorter, _STEPS_IN_WINDOW))
    earliest = min(int(windows.before.numbers[0]), before_stop - looked_back)
    begins_before = reversed(range(before_stop - length, earliest - 1, -length))
    begins_after = range(after_start, after_stop - length + 1, length)
    steps = [between(recorded, begin, begin + length - 1) for begin in [*begins_before, *begins_after]]
    steps = [step for step in steps if len(step) == length]

    counts = np.array([within(step) for step in steps]).reshape(-1, len(ZONES)).T
    time = np.array([step.numbers[0] for step in steps], np.int64)
    both = counts[TREATED] + counts[CONTROL]
    tested = (time < after_start) & (both > 0)
    return Course(
        starts=Periods(recorded.unit, time).starts,
        length=length,
        counts=counts,
        before=time < after_start,
        drift=_drift(counts[TREATED, tested], both[tested], time[tested]),
    )


def _drift(treated: np.ndarray, both: np.ndarray, time: np.ndarray) -> Drift:
    """Cochran and Armitage's test for a trend in the treated area's share, allowing for the scatter about it."""
    if len(time) < _FEWEST_STEPS or not 0 < treated.sum() < both.sum():
        return Drift()
    share = treated.sum() / both.sum()
    residuals = treated - share * both
    variances = both * share * (1 - share)
    centred_time = time - np.average(time, weights=both)

    trend_chi_square = (residuals @ centred_time) ** 2 / (variances @ centred_time**2)
    scatter_chi_square = float((residuals**2 / variances).sum() - trend_chi_square)
    dof = len(time) - 2
    dispersion = max(scatter_chi_square / dof, 1.0)
    overdispersed = special.chdtrc(dof, max(scatter_chi_square, 0)) <= LEVEL
    p = float(special.fdtrc(1, dof, trend_chi_square / dispersion))
    return Drift(p=p, dispersion=dispersion if overdispersed else 1.0)
