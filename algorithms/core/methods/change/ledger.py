"""A city's incidents by period, area and category, and their totals at each level."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from ...records.lapses import Lapses
from ...records.panel import Attribute
from ...stats.significance import ratio
from ...time.periods import Periods
from .change import Tally, rate_test

UNLOCATED, OUTSIDE = -2, -1  # in place of an area
LevelName = Literal["city", "kinds", "areas", "cells"]
_LATE_DAYS, _SETTLED_WEEKS = 14, 4  # how long reports may lag, and the weeks before that which show what is due
_LATE_RATIO, _LATE_P = 0.85, 0.02  # a shortfall worth a word: real weeks often differ by a tenth


@dataclass(frozen=True)
class Level:
    """Series that the ledger's cells are summed into."""

    series: np.ndarray  # of each cell, or -1
    area: np.ndarray  # of each series; -1 for the whole city
    kind: np.ndarray  # of each series; -1 for all together

    def sum(self, cells: np.ndarray) -> np.ndarray:
        """Along the last axis."""
        rows = [
            np.bincount(self.series + 1, row, len(self.area) + 1)[1:] for row in cells.reshape(-1, len(self.series))
        ]
        return np.array(rows, cells.dtype).reshape(*cells.shape[:-1], len(self.area))


@dataclass(frozen=True)
class Shortfall:
    """The newest days, where they hold clearly fewer incidents than the same weekdays of the weeks before."""

    days: Periods
    count: int
    due: float

    @property
    def settled(self) -> np.datetime64:
        """The day before them."""
        return self.days.starts[0] - np.timedelta64(1, "D")


class Ledger:
    """A cell is a category in an area, or in none. Only those with an incident are kept."""

    def __init__(
        self,
        recorded: Periods,
        numbers: np.ndarray,
        counts: np.ndarray,
        area: np.ndarray,
        areas: int,
        kind: np.ndarray | None = None,
        lapses: Lapses | None = None,
        population: Attribute | None = None,
    ) -> None:
        """From each row's period number, count, area and category. Without categories, `kinds` is 0."""
        self.recorded, self.areas, self.lapses, self.population = recorded, areas, lapses, population
        self.kinds = 0 if kind is None else int(kind.max()) + 1
        width = max(self.kinds, 1)
        cells, cell = np.unique(area.astype(np.int64) * width + (0 if kind is None else kind), return_inverse=True)
        self.area, self.kind = np.divmod(cells, width)
        self.tally = Tally(cell, len(cells), numbers, counts)

    @cached_property
    def levels(self) -> dict[LevelName, Level]:
        placed, kinds, areas = self.area >= 0, max(self.kinds, 1), self.areas
        return {
            "city": Level(np.zeros(len(placed), int), np.full(1, -1), np.full(1, -1)),
            "kinds": Level(self.kind, np.full(kinds, -1), np.arange(kinds)),
            "areas": Level(np.maximum(self.area, -1), np.arange(areas), np.full(areas, -1)),
            "cells": Level(np.where(placed, np.cumsum(placed) - 1, -1), self.area[placed], self.kind[placed]),
        }

    def unreported(self, *windows: Periods) -> np.ndarray:
        """Which areas stopped reporting in any of these."""
        if self.lapses is None:
            return np.zeros(self.areas, bool)
        return np.hstack([self.lapses.during(window) for window in windows]).any(axis=1)

    def of_cells(self, by_area: np.ndarray, otherwise: float = False) -> np.ndarray:
        return np.append(by_area, otherwise)[np.maximum(self.area, -1)]

    def filled(self, window: Periods, weights: np.ndarray) -> np.ndarray:
        """Each cell's weighted count, made up for the time in which its area did not report. NaN if it never did."""
        counts = self.tally.weighted(window, weights)
        if self.lapses is None:
            return counts
        return counts * self.of_cells(ratio(weights.sum(), ~self.lapses.during(window) @ weights), 1.0)

    def steps(self, length: int, most: int, last: int) -> list[Periods]:
        """Equal stretches that end with the period `last`, oldest first. Those with a gap are left out."""
        stops = range(last + 1 - (most - 1) * length, last + 2, length)
        steps = (Periods(self.recorded.unit, np.arange(stop - length, stop)) for stop in stops)
        return [step for step in steps if np.isin(step.numbers, self.recorded.numbers).all()]

    @cached_property
    def shortfall(self) -> Shortfall | None:
        """What late reports look like. A holiday or a real fall looks the same, so it changes no test."""
        span = _LATE_DAYS + 7 * _SETTLED_WEEKS
        days = self.steps(1, span, int(self.recorded.numbers[-1]))
        if self.recorded.unit != "day" or len(days) < span:
            return None
        kept = ~self.of_cells(self.unreported(self.recorded[-span:]))
        counts = np.array([self.tally.within(day) @ kept for day in days])
        settled = counts[:-_LATE_DAYS].reshape(-1, 7)
        usual = settled.mean(axis=0)
        dispersion = max(np.nansum(ratio(settled.var(axis=0, ddof=1), usual)) / 7, 1)
        due, seen = np.cumsum(np.resize(usual[::-1], _LATE_DAYS)), np.cumsum(counts[::-1][:_LATE_DAYS])
        test = rate_test(
            np.full(_LATE_DAYS, settled.sum()), seen, ratio(np.maximum(due, 1e-9), settled.sum()), dispersion
        )
        newer_half = test.ratio[np.arange(_LATE_DAYS) // 2]  # late reports leave the newest days the shortest
        short = (np.maximum(test.ratio, newer_half) < _LATE_RATIO) & (test.p <= _LATE_P)
        if not short.any():
            return None
        at = int(np.where(short, test.p, 1).argmin())
        return Shortfall(self.recorded[-at - 1 :], int(seen[at]), float(due[at]))
