"""Where and when an operation ran: its zones, its two windows, and the incidents in them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, silent
from ...records.incidents import Incidents
from ...time.periods import Periods, period_numbers
from ...time.windows import Windows, require_recorded
from .steps import days_spanned

ZONES = TREATED, CONTROL, BUFFER, CONTROL_BUFFER = range(4)
_ROWS_AT_A_TIME = 200_000  # between chances to cancel
_MOST_OVERLAP = 0.01  # of the smaller area: a sliver from drawing


@dataclass(frozen=True, kw_only=True)
class Operation:
    """An operation, and the incidents that it is judged on."""

    incidents: Incidents
    start: np.datetime64
    zones: np.ndarray  # the shapes of the four ZONES
    zone: np.ndarray  # each incident's; -1 for none
    recorded: Periods
    windows: Windows
    sensitive: np.ndarray | None = None  # for each category; without it, the categories' own words decide

    @classmethod
    def of(
        cls,
        incidents: Incidents,
        treated: shapely.Geometry | np.ndarray,
        start: np.datetime64,
        *,
        end: np.datetime64 | None = None,
        control: shapely.Geometry | np.ndarray | None = None,
        buffer: float = 200.0,
    ) -> "Operation":
        """From the whole city's incidents, dated to the day, and polygons in metres."""
        recorded = days_spanned(incidents.times)
        zones = make_zones(treated, control, buffer)
        return cls(
            incidents=incidents,
            start=start,
            zones=zones,
            zone=zone_of(incidents.xy, zones),
            recorded=recorded,
            windows=operation_windows(recorded, start, end, None),
        )

    @cached_property
    def numbers(self) -> np.ndarray:
        """The number of each incident's day, month or year."""
        return period_numbers(self.incidents.times, self.recorded.unit)

    @property
    def has_control(self) -> bool:
        """Whether the user gave a control area."""
        return not self.zones[CONTROL].is_empty

    @property
    def has_buffer(self) -> bool:
        """Whether a ring around the treated area is watched for displacement."""
        return not self.zones[BUFFER].is_empty


def make_zones(treated: np.ndarray, control: np.ndarray | None, metres: float) -> np.ndarray:
    """The shapes of the four ZONES, which never overlap. Without a control, its two are empty."""
    inner = shapely.union_all(treated)
    other = shapely.Polygon() if control is None else shapely.union_all(control)
    if shapely.area(shapely.intersection(inner, other)) > _MOST_OVERLAP * min(inner.area, other.area):
        raise UserError("The treated and control areas (TREATED and CONTROL) overlap. Choose areas that lie apart.")
    zones = [inner, other.difference(inner)]
    for core in (inner, other):
        zones.append(core.buffer(metres).difference(shapely.union_all(zones)) if metres else shapely.Polygon())
    return np.array(zones, object)


def zone_of(xy: np.ndarray, zones: np.ndarray, progress: Progress = silent) -> np.ndarray:
    """Each point's zone, or -1. A point on a border goes to the first of them."""
    found = np.full(len(xy), -1)
    shapely.prepare(zones)
    for start in range(0, len(xy), _ROWS_AT_A_TIME):
        progress(start / len(xy))
        rows = slice(start, start + _ROWS_AT_A_TIME)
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
    before = recorded[recorded.stops <= start]
    after = recorded[recorded.starts >= start]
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
