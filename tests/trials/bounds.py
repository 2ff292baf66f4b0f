"""A trial's row, with the bounds outside which `make trials` fails."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Bound:
    values: np.ndarray
    least: float = -math.inf
    most: float = math.inf

    @property
    def holds(self):
        """No value at all, or NaN, is a failure."""
        return bool(len(self.values) and ((self.values >= self.least) & (self.values <= self.most)).all())

    def __str__(self):
        return f"{np.round(self.values, 4).tolist()} must lie from {self.least:g} to {self.most:g}"


def within(least, most, values):
    """`values` is a number or several, such as one for each city."""
    return Bound(np.ravel(np.array(list(values) if np.iterable(values) else values, float)), least, most)


def at_least(least, values):
    return within(least, math.inf, values)


def at_most(most, values):
    return within(-math.inf, most, values)


@dataclass(frozen=True)
class Row:
    measure: Literal["False alarms", "Power", "Use"]
    trial: str
    result: str
    bounds: list[Bound]

    def __post_init__(self):
        if not self.bounds:
            raise ValueError(f"the row {self.trial!r} has no bound")
