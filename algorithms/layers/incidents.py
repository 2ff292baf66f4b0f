"""The incidents of a run, dated and placed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from ...ui.styles import Style
from ..core.errors import UserError, known
from ..core.records.account import Account
from ..core.records.coverage import Coverage
from ..core.records.incidents import Incidents
from ..core.records.lapses import Lapses
from ..core.records.panel import tally
from ..core.records.privacy import Whereabouts
from ..core.records.values import Labels, as_text, joined_labels, labels
from ..core.space.naming import Gazetteer
from ..core.time.periods import Periods
from ..core.time.windows import stretched
from .areas import Areas
from .results import Columns, Layer
from .rows import Rows


@dataclass(frozen=True)
class Calendar:
    """What the layer's dates say as a whole."""

    resolution: str  # hour, day, month, quarter or year: how exact the dates are
    start: np.datetime64 | None = None  # as the user set them
    end: np.datetime64 | None = None
    coverage: Coverage | None = None  # by PERIOD, where periods were asked for
    recorded: Callable[[], Periods] = field(default=lambda: Periods("day", np.zeros(0, int)), repr=False)
    recorded_with_places: Callable[[], Periods] = field(default=lambda: Periods("day", np.zeros(0, int)), repr=False)
    unlocated_tail: str = ""  # a sentence, where the newest rows have no location
    zone_doubt: str = ""  # why the hours cannot be trusted


@dataclass(frozen=True, eq=False)
class IncidentRows:
    """The rows that are used. Each array has an entry for each of them, in the layer's order."""

    table: Rows  # all the rows, used or not
    account: Account
    calendar: Calendar
    rows: np.ndarray  # positions in `table`
    times: np.ndarray  # datetime64[s], local clock time; NaT throughout if there is no date field
    counts: np.ndarray  # how many incidents the row stands for; 0 where that is blank
    blank: np.ndarray  # True where the count is blank
    period: np.ndarray  # position among `periods`, or -1
    area: np.ndarray  # position among `areas`, or -1
    reported: np.ndarray | None = None  # datetime64[D]: when the row entered the records, by REPORTED_FIELD
    address_fields: tuple[str, ...] = ()  # one, or a number and a street
    id_field: str = ""  # what a list of cases shows as their id
    noun: str = "incident"  # or "offence", where an id counts once in each of its categories
    counted: bool = False  # whether COUNT_FIELD gave the counts
    known_areas: Areas | None = None
    table_xy: Callable[..., np.ndarray] | None = None
    known_gazetteer: Gazetteer | None = None
    before_placing: "IncidentRows | None" = None
    lapses: Lapses | None = None
    unlocated: np.ndarray | None = None  # of `citywide`: True for those with no usable location or key

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def resolution(self) -> str:
        return self.calendar.resolution

    @property
    def periods(self) -> Periods:
        return known(self.calendar.coverage, "periods").complete

    @property
    def in_partial_periods(self) -> bool:
        """Whether `periods` are all there is, though none is whole."""
        coverage = known(self.calendar.coverage, "periods")
        return coverage.complete is coverage.partial

    @property
    def areas(self) -> Areas:
        return known(self.known_areas, "areas")

    @property
    def has_areas(self) -> bool:
        return self.known_areas is not None

    @property
    def gazetteer(self) -> Gazetteer:
        return known(self.known_gazetteer, "locations")

    @cached_property
    def xy(self) -> np.ndarray:
        """Rows of x and y in the working CRS, in metres."""
        return known(self.table_xy, "locations")()[self.rows]

    @property
    def citywide(self) -> "IncidentRows":
        """These, and those that were left out only for their place. Totals must come from them."""
        return self.before_placing or self

    @property
    def has_hours(self) -> bool:
        return self.resolution == "hour" and not self.calendar.zone_doubt

    def require_local_time(self) -> None:
        """Call before reporting hours."""
        if self.calendar.zone_doubt:
            raise UserError(self.calendar.zone_doubt)

    @property
    def ids(self) -> np.ndarray:
        """Their feature ids."""
        return self.table.ids[self.rows]

    def column(self, field: str) -> np.ndarray:
        return self.table.columns.stored[field][self.rows]

    def labels(self, field: str) -> Labels:
        return labels(self.table.columns.stored[field], self.rows)

    @cached_property
    def addresses(self) -> Labels | None:
        """Each row's address as it was written, house number and all."""
        parts = [self.labels(name) for name in self.address_fields if name in self.table.columns]
        return joined_labels(parts) if parts else None

    @property
    def whereabouts(self) -> Whereabouts:
        """Where the rows are, for the privacy rule."""
        return Whereabouts(self.xy, self.addresses)

    def blocks(self) -> list[str]:
        """Each row's block or street, which a report may show. Ask it of a few rows only."""
        addresses = self.addresses or Labels(np.full(len(self), -1), [])
        written = [addresses.names[code] if code >= 0 else "" for code in addresses.codes.tolist()]
        return [self.gazetteer.block(address, xy) for address, xy in zip(written, self.xy)]

    @property
    def case_ids(self) -> list[str]:
        """The agency's own number of each row, or empty strings if the records have none."""
        if not self.id_field:
            return [""] * len(self)
        if self.id_field in self.table.columns:
            return as_text(self.column(self.id_field))
        return self.table.source.texts(self.id_field, self.ids.tolist()) if self.table.has_ids else [""] * len(self)

    def recorded(
        self, first: np.datetime64 | None = None, last: np.datetime64 | None = None, *, with_places: bool = False
    ) -> Periods:
        """The days that the layer covers, whatever the filter; months or longer where dates are no more exact.

        The last is "now". In sparse data they run on to `first` and `last`, unless START or END bounds them.
        For rows that have been placed, or `with_places`, they end with the last row that has a place.
        """
        calendar, size = self.calendar, max(len(self.table), int(self.counts.sum()))
        first, last = first if calendar.start is None else None, last if calendar.end is None else None
        placed = with_places or self.before_placing is not None
        return stretched(calendar.recorded_with_places() if placed else calendar.recorded(), size, first, last)

    def unreported(self, periods: Periods) -> np.ndarray:
        """Areas x periods: True where the area did not report, so that its count is unknown, not zero."""
        return self.lapses.during(periods) if self.lapses else np.zeros((len(self.areas), len(periods)), bool)

    def by_area_and_period(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The counts as areas x periods, and which of them are unknown, if any are."""
        inside = self.period >= 0

        def total(rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
            return tally(self.area[rows], self.period[rows], weights, len(self.areas), self.periods)

        counts = total(inside, self.counts[inside])
        unknown = self.unreported(self.periods)
        if self.blank.any():
            unknown |= (total(inside & self.blank) > 0) & (total(inside & ~self.blank) == 0)
        return counts, unknown if unknown.any() else None

    def checked(
        self, categories: Labels | None = None, weights: np.ndarray | None = None, private: np.ndarray | None = None
    ) -> Incidents:
        """These rows as the methods take them. They must have been read with their points."""
        return Incidents(
            xy=self.xy,
            times=self.times,
            stated_counts=self.counts if self.counted else None,
            categories=categories,
            weights=weights,
            has_hours=self.has_hours,
            addresses=self.addresses,
            private=private,
        )

    def order(self) -> np.ndarray:
        """By time, then place: sort by this before drawing random numbers, so that row order cannot matter."""
        return np.lexsort((self.counts, self.xy[:, 1], self.xy[:, 0], self.times))

    def take(self, which: np.ndarray) -> "IncidentRows":
        """Some of them, by a mask or by positions. The account does not change."""
        if which.dtype == bool and which.all():
            return self
        arrays = ("rows", "times", "counts", "blank", "period", "area")
        taken: dict[str, Any] = {name: picked(getattr(self, name), which) for name in arrays}
        return replace(self, **taken, reported=None if self.reported is None else self.reported[which])

    def without(self, which: np.ndarray, reason: str) -> "IncidentRows":
        """The rest, after a mask of them is entered in the account of rows."""
        rows = np.zeros(len(self.table), bool)
        rows[self.rows[which]] = True
        self.account.reject(rows, reason)
        return self.take(~which)

    def layer(self, title: str, columns: Columns, style: Style) -> Layer:
        """A point for each incident, with its own fields."""
        return Layer(title, columns, shapely.points(self.xy), style, input_rows=self.table.carried(self.rows))


def constant(value: float, size: int) -> np.ndarray:
    """A read-only column that takes no memory."""
    return np.broadcast_to(value, size)


def picked(column: np.ndarray, which: np.ndarray) -> np.ndarray:
    """`column[which]`, where a constant column stays one."""
    if column.strides != (0,) or not len(column):
        return column[which]
    return constant(column[0], int(np.count_nonzero(which)) if which.dtype == bool else len(which))
