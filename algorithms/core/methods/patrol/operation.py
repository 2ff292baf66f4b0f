"""Whether crime fell where an operation ran, and whether it moved next door."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import shapely
from scipy import special

from ...errors import UserError
from ...progress import Progress, silent
from ...stats.significance import LEVEL, Z95, Estimate, ratio
from ...time.periods import Periods, period_numbers
from ...time.windows import Windows, between, require_recorded

ZONES = TREATED, CONTROL, BUFFER, CONTROL_BUFFER = range(4)
_FEWEST_STEPS, _MOST_STEPS = 6, 36  # before the operation: for a test of drift, and on its chart


@dataclass(frozen=True)
class Operation:
    """Arrays have an entry for each incident."""

    start: np.datetime64
    zones: np.ndarray  # the shapes of the four ZONES
    recorded: Periods
    windows: Windows
    xy: np.ndarray
    zone: np.ndarray  # -1 for none
    numbers: np.ndarray  # of its period
    counts: np.ndarray
    kind: np.ndarray | None = None

    @property
    def has_control(self) -> bool:
        return not self.zones[CONTROL].is_empty

    @property
    def has_buffer(self) -> bool:
        return not self.zones[BUFFER].is_empty


@dataclass(frozen=True)
class Effect:
    """Incidents in the later window, less those expected from the control. Below zero is a fall."""

    observed: float
    value: float
    lower: float
    upper: float
    z: float
    p: float

    @classmethod
    def normal(cls, observed: float, value: float, se: float) -> "Effect":
        z = float(ratio(value, se))
        return cls(observed, value, value - Z95 * se, value + Z95 * se, z, float(2 * special.ndtr(-abs(z))))

    def widened(self, factor: float) -> "Effect":
        return self.normal(self.observed, self.value, factor * (self.upper - self.value) / Z95)

    @property
    def expected(self) -> float:
        return self.observed - self.value

    @property
    def relative(self) -> Estimate:
        """As a share of the incidents expected. It has no limit where none may have been."""
        due = self.observed - np.array([self.value, self.lower, self.upper])
        shares = np.where(due > 0, ratio(self.observed, due) - 1, np.inf)
        return Estimate(*shares.tolist()) if due[0] > 0 else Estimate(np.nan, np.nan, np.nan)

    @property
    def direction(self) -> int:
        return int(np.sign(self.value)) if self.p <= LEVEL else 0


@dataclass(frozen=True)
class Effects:
    total: Effect
    treated: Effect
    buffer: Effect


@dataclass(frozen=True)
class Course:
    """Counts in equal steps that are lined up on the operation's start."""

    starts: np.ndarray
    length: int  # of a step, in the data's own periods
    counts: np.ndarray  # zones x steps
    before: np.ndarray  # which steps precede the operation
    trend_p: float  # for the treated area drifting from the control beforehand; NaN if too few steps
    dispersion: float  # of the treated area about the control beforehand, at least 1


def displacement_difference(before: np.ndarray, after: np.ndarray, length_ratio: float = 1.0) -> Effects:
    """Wheeler and Ratcliffe (2018), from the counts of the four ZONES.

    (treated change - control change) + (buffer change - control buffer change), with the sum of the eight counts
    as its variance. Earlier counts are first scaled by `length_ratio`, the later window over the earlier.
    """
    change, variance = after - length_ratio * before, after + length_ratio**2 * before

    def effect(ours: list[int], theirs: list[int]) -> Effect:
        value = change[ours].sum() - change[theirs].sum()
        return Effect.normal(after[ours].sum(), value, np.sqrt(variance[ours + theirs].sum()))

    return Effects(
        effect([TREATED, BUFFER], [CONTROL, CONTROL_BUFFER]),
        effect([TREATED], [CONTROL]),
        effect([BUFFER], [CONTROL_BUFFER]),
    )


def scaled_difference(before: np.ndarray, after: np.ndarray) -> Effects:
    """The same for a control of another size: each zone is expected to change in the control's proportion.

    The control and its buffer are pooled. The variance is the delta method's, and at least that of Pearson's test
    of the 2 x 2 table: a count near zero would pass for certain. NaN if the control had nothing before.
    """
    old, new = (float(counts[[CONTROL, CONTROL_BUFFER]].sum()) for counts in (before, after))
    growth, growth_variance = ratio(new, old), ratio(new * (old + new), old**3)

    def effect(ours: list[int]) -> Effect:
        earlier, later = float(before[ours].sum()), float(after[ours].sum())
        variance = later + growth**2 * earlier + earlier**2 * growth_variance
        margins = (earlier + later) * (old + new) * (earlier + old) * (later + new)
        with_no_effect = ratio(margins, (earlier + later + old + new) * old**2)
        return Effect.normal(
            later, float(later - growth * earlier), float(np.sqrt(np.maximum(variance, with_no_effect)))
        )

    return Effects(effect([TREATED, BUFFER]), effect([TREATED]), effect([BUFFER]))


def make_zones(treated: np.ndarray, control: np.ndarray | None, metres: float) -> np.ndarray:
    """The shapes of the four ZONES, which never overlap. Without a control, its two are empty."""
    inner = shapely.union_all(treated)
    other = shapely.Polygon() if control is None else shapely.union_all(control)
    if shapely.area(shapely.intersection(inner, other)) > 0.01 * min(inner.area, other.area):
        raise UserError("The treated and control areas (TREATED and CONTROL) overlap. Choose areas that lie apart.")
    zones = [inner, other.difference(inner)]
    for core in (inner, other):
        zones.append(core.buffer(metres).difference(shapely.union_all(zones)) if metres else shapely.Polygon())
    return np.array(zones, object)


def zone_of(xy: np.ndarray, zones: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """Each point's zone, or -1. A point on a border goes to the first of them."""
    found = np.full(len(xy), -1)
    shapely.prepare(zones)
    for start in range(0, len(xy), 200_000):
        progress(start / len(xy))
        rows = slice(start, start + 200_000)
        for zone in reversed(ZONES):
            found[rows][shapely.intersects_xy(zones[zone], *xy[rows].T)] = zone
    return found


def operation_windows(
    recorded: Periods, start: np.datetime64, end: np.datetime64 | None, baseline: np.datetime64 | None
) -> Windows:
    """From `start` to `end`, against as long a stretch before it, or the stretch from `baseline`.

    A month or year in which the operation began or ended partway is in neither.
    """
    require_recorded(recorded)
    if (end is not None and end < start) or (baseline is not None and baseline >= start):
        raise UserError("The dates must run in this order: BEFORE_START, OPERATION_START, OPERATION_END.")
    after, before = recorded[recorded.starts >= start], recorded[recorded.stops <= start]
    if end is not None:
        after = after[after.stops <= end + np.timedelta64(1, "D")]
    if baseline is None:
        before = before[-len(after) :]
    else:
        before = before[before.numbers >= period_numbers(np.array([baseline]), recorded.unit)[0]]
    if not len(before) or not len(after):
        raise UserError(
            f"The data cover {recorded.span}, so they hold no whole {recorded.unit} {'before' if len(after) else 'of'} "
            f"the operation that began on {start}. Check its first day (OPERATION_START)."
        )
    return Windows(before, after)


def course(within: Callable[[Periods], np.ndarray], recorded: Periods, windows: Windows) -> Course:
    """The series, and what its earlier part says of the treated area's share of the treated and control counts.

    The trend test is Cochran and Armitage's, with the scatter about the trend as its dispersion.
    """
    shorter = min(len(windows.before), len(windows.after))
    length = next((days for days in (28, 7) if shorter >= 4 * days), 1) if recorded.unit == "day" else 1
    last_before, (start, last) = int(windows.before.numbers[-1]), windows.after.numbers[[0, -1]].tolist()
    first = min(int(windows.before.numbers[0]), last_before + 1 - min(_MOST_STEPS * length, 3 * max(shorter, 4)))
    begins = [*reversed(range(last_before + 1 - length, first - 1, -length)), *range(start, last + 2 - length, length)]
    steps = [step for begin in begins if len(step := between(recorded, begin, begin + length - 1)) == length]
    counts = np.array([within(step) for step in steps]).reshape(-1, len(ZONES)).T
    time = np.array([step.numbers[0] for step in steps], np.int64)
    both = counts[TREATED] + counts[CONTROL]
    used = (time < start) & (both > 0)
    trend_p, dispersion = _drift(counts[TREATED, used], both[used], time[used])
    starts = Periods(recorded.unit, time).starts
    return Course(starts, length, counts, time < start, trend_p, dispersion)


def _drift(hits: np.ndarray, trials: np.ndarray, time: np.ndarray) -> tuple[float, float]:
    if len(time) < _FEWEST_STEPS or not 0 < hits.sum() < trials.sum():
        return np.nan, 1.0
    share, time = hits.sum() / trials.sum(), time - np.average(time, weights=trials)
    residuals, variances = hits - share * trials, trials * share * (1 - share)
    trend = (residuals @ time) ** 2 / (variances @ time**2)
    dof = len(time) - 2
    scatter = float((residuals**2 / variances).sum() - trend)
    dispersion = max(scatter / dof, 1.0)
    shown = special.chdtrc(dof, max(scatter, 0)) <= LEVEL
    return float(special.fdtrc(1, dof, trend / dispersion)), dispersion if shown else 1.0
