"""Runs of days (or of months, where dates are no more exact), counted back from the last one recorded."""

from dataclasses import dataclass

import numpy as np

from ...time.periods import PER_YEAR, Periods, period_numbers

YEAR = PER_YEAR["day"]


def units_in(days: float, unit: str) -> int:
    return max(round(days * PER_YEAR[unit] / YEAR), 1)


def last_days(recorded: Periods, days: float) -> Periods:
    return recorded[recorded.numbers > recorded.numbers[-1] - units_in(days, recorded.unit)]


@dataclass(frozen=True)
class Steps:
    recorded: Periods
    length: int
    count: int

    @property
    def days(self) -> float:
        return self.length * YEAR / PER_YEAR[self.recorded.unit]

    @property
    def numbers(self) -> np.ndarray:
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
