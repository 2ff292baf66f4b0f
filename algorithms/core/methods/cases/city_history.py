"""The city's incidents over the last years, arranged once so that any number of places can be set against them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...records.incidents import Incidents
from ...space import lattice
from ...space.places import default_geocodes
from ...time.hours import Background
from ...time.periods import Periods
from ..hotspots.spans import Spans, choose_spans, days_needed, periods_in
from ..patrol.steps import days_spanned

DAYS = 365
_TREND_DAYS = 3 * 364  # three years of whole weeks: enough to tell a trend from a season
_STRETCH_DAYS = 28
_FEWEST_STRETCHES = 12  # with fewer, a stretch is a week


@dataclass(frozen=True)
class Squares:
    """The squares of one size that had any incident in either span."""

    keys: np.ndarray  # in order
    recent: np.ndarray  # each one's incidents in the recent span


@dataclass(frozen=True, eq=False)
class CityHistory:
    """Make it with `city_history`."""

    incidents: Incidents
    spans: Spans
    periods: Periods  # those of the trend, which end with both spans
    period: np.ndarray  # of each row, or -1
    _squares: dict[float, Squares] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def is_recent(self) -> np.ndarray:
        """For each period."""
        return np.isin(self.periods.numbers, self.spans.recent.numbers)

    @cached_property
    def is_past(self) -> np.ndarray:
        """For each period: whether it is in the span that says what is usual."""
        return np.isin(self.periods.numbers, self.spans.past.numbers)

    @cached_property
    def stretch_length(self) -> int:
        """How many periods make one step of the trend."""
        length = periods_in(_STRETCH_DAYS, self.periods.unit)
        return length if len(self.periods) >= _FEWEST_STRETCHES * length else periods_in(7, self.periods.unit)

    @cached_property
    def totals(self) -> np.ndarray:
        """The whole city's `tally`."""
        return self.tally(self.period >= 0)

    def tally(self, rows: np.ndarray) -> np.ndarray:
        """Categories x periods, for some rows that lie in the periods."""
        incidents = self.incidents
        shape = (len(incidents.categories.names) if incidents.categories else 1, len(self.periods))
        cell = incidents.category_codes[rows].astype(np.int64) * shape[1] + self.period[rows]
        return np.bincount(cell, incidents.counts[rows], shape[0] * shape[1]).reshape(shape)

    def within(self, bounds: np.ndarray) -> np.ndarray:
        """The rows of the periods that lie in a box: west, south, east and north."""
        x, y = self.incidents.xy.T
        rows = np.flatnonzero((x >= bounds[0]) & (x <= bounds[2]))
        return rows[(y[rows] >= bounds[1]) & (y[rows] <= bounds[3]) & (self.period[rows] >= 0)]

    @cached_property
    def _of_both_spans(self) -> np.ndarray:
        return np.flatnonzero(self.period >= len(self.periods) - len(self.spans.both))

    @cached_property
    def background(self) -> Background | None:
        """The city's hours, on which a quiet place's may lean."""
        return Background.of(self.incidents.times[self._of_both_spans]) if self.incidents.has_hours else None

    @cached_property
    def default_points(self) -> np.ndarray:
        """The x and y, to the metre, at which a geocoder seems to put what it cannot find."""
        xy = self.incidents.xy[self._of_both_spans]
        return np.unique(np.round(xy[default_geocodes(xy)]), axis=0)

    def squares(self, side: float) -> Squares:
        """The lattice's squares of this side, in metres."""
        if side not in self._squares:
            rows = self._of_both_spans
            keys, square = np.unique(lattice.square_keys(self.incidents.xy[rows], side), return_inverse=True)
            recent = self.incidents.counts[rows] * self.is_recent[self.period[rows]]
            self._squares[side] = Squares(keys, np.bincount(square, recent, len(keys)))
        return self._squares[side]


def history_days(days: int) -> int:
    """The most days that `city_history` can use."""
    return max(days_needed(days), _TREND_DAYS + _STRETCH_DAYS)


def city_history(incidents: Incidents, days: int = DAYS, recorded: Periods | None = None) -> CityHistory:
    """The last `days`, their past and the years of the trend. `recorded` are the periods that the data cover."""
    recorded = days_spanned(incidents.times) if recorded is None else recorded
    spans = choose_spans(recorded, incidents.times[:0], incidents.counts[:0], days)
    first = min(recorded.numbers[-1] - periods_in(_TREND_DAYS, recorded.unit) + 1, spans.both.numbers[0])
    periods = recorded[recorded.numbers >= first]
    return CityHistory(incidents, spans, periods, periods.locate(incidents.times))
