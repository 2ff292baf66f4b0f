"""Runs of days (or of months, where dates are no more exact), counted back from the last one recorded."""

from dataclasses import dataclass

import numpy as np

from ...time.periods import PER_YEAR, Periods, period_numbers

YEAR = PER_YEAR["day"]


def units_in(days: float, unit: str) -> int:
    """How many days, months or years come nearest to so many days; one at least."""
    return max(round(days * PER_YEAR[unit] / YEAR), 1)


def days_spanned(times: np.ndarray) -> Periods:
    """Every day from the first of these times to the last; none if there are none."""
    days = period_numbers(times[~np.isnat(times)], "day")
    return Periods("day", np.arange(days.min(), days.max() + 1) if len(days) else days)


def last_days(recorded: Periods, days: float) -> Periods:
    """The recorded periods within about so many days of the last."""
    return recorded[recorded.numbers > recorded.numbers[-1] - units_in(days, recorded.unit)]


@dataclass(frozen=True)
class Steps:
    """Equal runs of days, of which the last ends with the records. A plan is for the one after it."""

    recorded: Periods
    length: int  # in the unit of `recorded`
    count: int

    @property
    def days(self) -> float:
        """A step's length in days."""
        return self.length * YEAR / PER_YEAR[self.recorded.unit]

    @property
    def numbers(self) -> np.ndarray:
        """Each step's number on the calendar, which is the same in a later run."""
        return self.recorded.numbers[-1] // self.length + np.arange(1 - self.count, 1)

    def position(self, numbers: np.ndarray) -> np.ndarray:
        """The step of each day or month, which may lie before the first or after the last."""
        return self.count - 1 - (self.recorded.numbers[-1] - numbers) // self.length

    def locate(self, times: np.ndarray) -> np.ndarray:
        """Each time's step, or -1."""
        position = self.position(period_numbers(times, self.recorded.unit))
        return np.where((position >= 0) & (position < self.count), position, -1)

    @property
    def complete(self) -> np.ndarray:
        """Which steps the records cover in full."""
        position = self.position(self.recorded.numbers)
        return np.bincount(position[position >= 0], minlength=self.count) == self.length

    def span(self, first: int, last: int) -> Periods:
        """The days or months of these steps. Step `count` is the one to come."""
        start = self.recorded.numbers[-1] + 1 - (self.count - first) * self.length
        return Periods(self.recorded.unit, start + np.arange((last - first + 1) * self.length))

    def latest(self, origin: int, days: float) -> np.ndarray:
        """1 for the steps in about this many days up to `origin`, and 0 for the rest."""
        age = origin - np.arange(self.count)
        return ((age >= 0) & (age < max(round(days / self.days), 1))).astype(float)
