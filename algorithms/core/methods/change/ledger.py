"""A city's incidents by period, area and category, and their totals at each level."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...errors import known
from ...records.incidents import Incidents
from ...records.lapses import Lapses
from ...records.panel import Attribute
from ...stats.significance import ratio
from ...time.periods import Periods, period_numbers
from ...time.windows import between, year_lag
from .change import Tally
from .late_reports import SHORTFALL_DAYS, Delays, Shortfall, find_shortfall, share_in_at_worst
from .redrawn import redrawn_areas, was_renumbered

UNLOCATED, OUTSIDE = -2, -1  # in place of an area
_NEXT_TO_NOTHING = 0.1  # an area is new if its whole past year had this share of its later count; chosen by eye
LevelName = Literal["city", "kinds", "areas", "cells"]


@dataclass(frozen=True, kw_only=True)
class Entries:
    """The rows of a ledger. Unlike `Incidents` they need no location, as totals hold every incident."""

    times: np.ndarray
    counts: np.ndarray
    area: np.ndarray  # a position among the areas, or UNLOCATED or OUTSIDE
    kind: np.ndarray  # a position among the categories; 0 throughout where there are none
    reported: np.ndarray | None = None  # the day on which each entered the records
    spots: np.ndarray | None = None  # x and y in any unit, where those and the times are exact enough to tell events
    keyed_xy: np.ndarray | None = None  # x and y in any unit, where `area` comes from a column and not from them

    def take(self, which: np.ndarray) -> "Entries":
        """Some rows, by a mask or by positions."""
        columns = {column.name: getattr(self, column.name) for column in fields(self)}
        return replace(self, **{name: values[which] for name, values in columns.items() if values is not None})


@dataclass(frozen=True, kw_only=True)
class Level:
    """Series that the ledger's cells are summed into."""

    series: np.ndarray  # of each cell, or -1
    area: np.ndarray  # of each series; -1 for the whole city
    kind: np.ndarray  # of each series; -1 for all together

    def sum(self, cells: np.ndarray) -> np.ndarray:
        """The series' totals, from values whose last axis is the cells."""
        size = len(self.area)
        rows = [np.bincount(self.series + 1, row, size + 1)[1:] for row in cells.reshape(-1, len(self.series))]
        return np.array(rows, cells.dtype).reshape(*cells.shape[:-1], size)


@dataclass(frozen=True, kw_only=True, eq=False)
class Ledger:
    """Counts in any stretch of time. A cell is one category in one area, or in none; empty cells are not kept."""

    recorded: Periods  # what the data cover. The last is "now".
    entries: Entries
    areas: int = 0
    kinds: int = 0  # 0 without categories
    lapses: Lapses | None = None
    population: Attribute | None = None
    relabelled_on: np.ndarray | None = None  # for each category: the day on which its label started or stopped, or NaT
    last_known: np.datetime64 | None = None  # the last day whose reports are in, where that is later than "now"

    @classmethod
    def of(cls, incidents: Incidents, area: np.ndarray | None = None) -> "Ledger":
        """A ledger by day, from the first incident to the last. `area` is each one's position among the areas."""
        entries = Entries(
            times=incidents.times,
            counts=incidents.counts,
            area=np.full(len(incidents), OUTSIDE) if area is None else area,
            kind=incidents.category_codes,
            spots=incidents.xy if incidents.has_hours else None,
        )
        return cls(
            recorded=Periods("day", np.arange(incidents.days.min(), incidents.days.max() + 1)),
            entries=entries,
            areas=int(entries.area.max()) + 1,
            kinds=len(incidents.categories.names) if incidents.categories else 0,
        )

    def inside_areas(self) -> "Ledger":
        """The same, with only the incidents that lie in an area."""
        return replace(self, entries=self.entries.take(self.entries.area >= 0))

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's code, and each row's cell."""
        codes = (self.entries.area.astype(np.int64) - UNLOCATED) * max(self.kinds, 1) + self.entries.kind
        return np.unique(codes, return_inverse=True)

    @cached_property
    def area(self) -> np.ndarray:
        """Of each cell."""
        return self._cells[0] // max(self.kinds, 1) + UNLOCATED

    @cached_property
    def kind(self) -> np.ndarray:
        """Of each cell."""
        return self._cells[0] % max(self.kinds, 1)

    @cached_property
    def tally(self) -> Tally:
        """The cells' counts, with every report that has come in."""
        codes, cell_of_row = self._cells
        numbers = period_numbers(self.entries.times, self.recorded.unit)
        return Tally(cell_of_row, len(codes), numbers, self.entries.counts)

    @cached_property
    def levels(self) -> dict[LevelName, Level]:
        """The four lists of series that are tested."""
        placed, kinds, every = self.area >= 0, max(self.kinds, 1), np.full(1, -1)
        among_placed = np.where(placed, np.cumsum(placed) - 1, -1)
        return {
            "city": Level(series=np.zeros(len(placed), int), area=every, kind=every),
            "kinds": Level(series=self.kind, area=every.repeat(kinds), kind=np.arange(kinds)),
            "areas": Level(series=np.maximum(self.area, -1), area=np.arange(self.areas), kind=every.repeat(self.areas)),
            "cells": Level(series=among_placed, area=self.area[placed], kind=self.kind[placed]),
        }

    def unreported(self, *windows: Periods) -> np.ndarray:
        """Which areas did not report in any part of these."""
        if self.lapses is None:
            return np.zeros(self.areas, bool)
        return np.hstack([self.lapses.during(window) for window in windows]).any(axis=1)

    def newly_covered(self, since: Periods) -> np.ndarray:
        """Which areas joined the records after this stretch began."""
        joined = np.zeros(self.areas, bool)
        if self.lapses is not None:
            joined[self.lapses.area[self.lapses.joined & (self.lapses.stop > since.starts[0])]] = True
        return joined

    def redrawn(self, earlier: Periods, later: Periods) -> np.ndarray:
        """Which areas of a column were redrawn, added or closed from the start of one stretch to the end of another."""
        if self.entries.keyed_xy is None:
            return np.zeros(self.areas, bool)
        recorded, year = self.recorded, year_lag(self.recorded.unit)
        first, last = int(earlier.numbers[0]), int(earlier.numbers[-1])
        # Short stretches share few spots, so each side is tried at more length too.
        at_first = between(recorded, first - year, first + (last - first) // 4)
        since = between(recorded, last + 1, later.numbers[-1])
        until_then = between(recorded, first - year, last)
        moved = self._changed_hands(at_first, since) | self._changed_hands(until_then, later)

        areas = self.levels["areas"]
        before, after = areas.sum(self.tally.within(until_then)), areas.sum(self.tally.within(later))
        is_new = (before <= _NEXT_TO_NOTHING * after) & (after > 0)
        return moved | is_new | ((after == 0) & (before > 0))

    def _changed_hands(self, earlier: Periods, later: Periods) -> np.ndarray:
        if not len(earlier) or not len(later):
            return np.zeros(self.areas, bool)
        earlier_rows = self.tally.rows_in(earlier)
        rows = np.concatenate([earlier_rows, self.tally.rows_in(later)])
        is_later = np.arange(len(rows)) >= len(earlier_rows)
        return redrawn_areas(known(self.entries.keyed_xy)[rows], self.entries.area[rows], is_later, self.areas)

    def without_renumberings(self) -> "Ledger":
        """A beat whose ground went to another, or came from one, did not lapse: the city's totals lack nothing."""
        lapses, entries = self.lapses, self.entries
        if lapses is None or entries.keyed_xy is None:
            return self
        is_real = np.ones(len(lapses.area), bool)
        for at, area in enumerate(lapses.area.tolist()):
            silent = (entries.times >= lapses.first[at]) & (entries.times < lapses.stop[at])
            is_real[at] = not was_renumbered(entries.keyed_xy, entries.area == area, silent)
        real = {name: getattr(lapses, name)[is_real] for name in ("area", "first", "stop", "joined")}
        return self if is_real.all() else replace(self, lapses=replace(lapses, **real))

    def relabelled(self, earlier: Periods, later: Periods) -> np.ndarray:
        """Which categories changed their label between the start of one stretch and the end of another."""
        if self.relabelled_on is None:
            return np.zeros(max(self.kinds, 1), bool)
        return (self.relabelled_on > earlier.starts[0]) & (self.relabelled_on < later.stops[-1])

    def of_cells(self, by_area: np.ndarray, otherwise: float = False) -> np.ndarray:
        """Each cell's area's value, and `otherwise` for a cell in no area."""
        return np.append(by_area, otherwise)[np.maximum(self.area, -1)]

    def filled(self, window: Periods, weights: np.ndarray) -> np.ndarray:
        """Each cell's weighted count, made up for the time in which its area did not report. NaN if it never did."""
        counts = self.tally.weighted(window, weights)
        if self.lapses is None:
            return counts
        reported_weight = ~self.lapses.during(window) @ weights
        return counts * self.of_cells(ratio(weights.sum(), reported_weight), 1.0)

    def steps(self, length: int, most: int, last: int) -> list[Periods]:
        """Equal stretches that end with the period `last`, oldest first. Those with a gap are left out."""
        stops = range(last + 1 - (most - 1) * length, last + 2, length)
        steps = (Periods(self.recorded.unit, np.arange(stop - length, stop)) for stop in stops)
        return [step for step in steps if self.covers(step)]

    def covers(self, window: Periods) -> bool:
        """Whether the data cover all of a window."""
        return bool(np.isin(window.numbers, self.recorded.numbers).all())

    def events(self, window: Periods) -> np.ndarray:
        """Each cell's events. Rows of one category with the same time and spot are one, as a shooting's victims are."""
        if self.entries.spots is None:
            return self.tally.within(window)
        rows = self.tally.rows_in(window)
        rows = rows[self.entries.counts[rows] > 0]
        cell = self._cells[1][rows]
        # NaN equals nothing, so each row with no location is an event of its own.
        keys = np.column_stack([cell, self.entries.times[rows].astype(np.int64), self.entries.spots[rows]])
        order = np.lexsort(keys.T)
        is_new = np.ones(len(rows), bool)
        is_new[1:] = (keys[order[1:]] != keys[order[:-1]]).any(axis=1)
        return np.bincount(cell[order[is_new]], minlength=self.tally.size)

    @property
    def today(self) -> int:
        """The number of the last day whose reports are in."""
        now = int(self.recorded.stops[-1].astype(np.int64)) - 1
        return now if self.last_known is None else max(now, int(self.last_known.astype(np.int64)))

    @cached_property
    def delays(self) -> Delays | None:
        """How long reports take to come in, where the rows are dated to the day and have a report date."""
        entries = self.entries
        if entries.reported is None or self.recorded.unit != "day":
            return None
        age = self.today - period_numbers(entries.times, "day")
        delay = (entries.reported - entries.times.astype("datetime64[D]")).astype(np.int64)
        return Delays.learn(age=age, delay=delay, kind=entries.kind, kinds=max(self.kinds, 1))

    def like_with_like(self, earlier: Periods, later: Periods) -> np.ndarray:
        """Each cell's count in `earlier`, as it stood when that was as old as `later` is today."""
        if self.entries.reported is None or self.delays is None:
            return self.tally.within(earlier)
        then = self.today - (later.numbers[-1] - earlier.numbers[-1])
        rows = self.tally.rows_in(earlier)
        rows = rows[self.entries.reported[rows].astype(np.int64) <= then]
        return np.bincount(self._cells[1][rows], self.entries.counts[rows], self.tally.size).astype(np.int64)

    def share_in(self, window: Periods, later: Periods | None = None) -> np.ndarray:
        """For each category, the share of a window's incidents that is usually reported by today; 1 if unknown.

        Given `later`, it is the share in what `like_with_like` counts.
        """
        if self.delays is None:
            return np.ones(max(self.kinds, 1))
        age_of_last_day = self.today - (later or window).numbers[-1]
        return self.delays.share_in(age_of_last_day + window.numbers[-1] - window.numbers)

    def late_allowance(self, window: Periods) -> float:
        """The least share of a window's incidents that is likely to be in, where no report date says. Otherwise 1."""
        if self.delays is not None or self.recorded.unit != "day":
            return 1.0
        return share_in_at_worst(self.today - window.numbers)

    @cached_property
    def shortfall(self) -> Shortfall | None:
        """The newest days, if they look short of reports and there is no report date to allow for that."""
        days = self.recorded[-SHORTFALL_DAYS:]
        unbroken = len(days) == SHORTFALL_DAYS and days.numbers[-1] - days.numbers[0] == SHORTFALL_DAYS - 1
        if self.recorded.unit != "day" or self.delays is not None or not unbroken:
            return None
        kept = ~self.of_cells(self.unreported(days))
        counts = np.array([self.tally.within(days[day : day + 1]) @ kept for day in range(SHORTFALL_DAYS)])
        return find_shortfall(days, counts)
