"""The shifts of a day, and the incidents of each area in each."""

import re
from dataclasses import dataclass

import numpy as np

from ...errors import UserError
from ...stats.significance import LEVEL, q_values, ratio
from ...stats.tails import binomial_at_least

_START = re.compile(r"(?i)\b(?P<hour>\d{1,2})(?:[:.h]?00)?(?!\d)\s*(?P<half>[ap]m)?")


@dataclass(frozen=True)
class Shifts:
    """Each begins on a whole hour, and lasts until the next begins."""

    starts: np.ndarray  # in the order of the clock, from the first that was named

    @classmethod
    def from_text(cls, text: str) -> "Shifts":
        """From hours such as `7, 15, 23`, `07:00 19:00` or `6 am, 2 pm, 10 pm`."""
        hours = [_hour(match) for match in _START.finditer(text)]
        if _START.sub("", text).strip(" ,;") or len(set(hours)) < 2 or min(hours) < 0:
            raise UserError(
                f'The shifts (SHIFTS) cannot be "{text}". Give the whole hours at which two or more begin, such as '
                "7, 15, 23."
            )
        return cls(np.array(sorted(set(hours), key=lambda hour: (hour - hours[0]) % 24)))

    @property
    def lengths(self) -> np.ndarray:
        """In hours."""
        return (np.roll(self.starts, -1) - self.starts) % 24


def _hour(match: re.Match[str]) -> int:
    """From 0 to 23, or -1 for no hour of the clock."""
    hour = int(match["hour"])
    if match["half"]:
        return hour % 12 + 12 * (match["half"].lower() == "pm") if 1 <= hour <= 12 else -1
    return hour % 24 if hour <= 24 else -1


@dataclass(frozen=True)
class ByShift:
    """Groups of incidents, such as those of each beat, by shift."""

    shifts: Shifts
    weights: np.ndarray  # groups x shifts
    busiest: np.ndarray  # each group's shift with most for its length; -1 where none is beyond an even spread

    @property
    def shares(self) -> np.ndarray:
        """Of each group's incidents."""
        return ratio(self.weights, self.weights.sum(axis=1, keepdims=True))


def by_shift(hours: np.ndarray, shifts: Shifts) -> ByShift:
    """From groups x the 24 hours of the day. The busiest shift's binomial tail allows for the choice among shifts."""
    within = (np.arange(24)[:, None] - shifts.starts) % 24 < shifts.lengths
    weights = hours @ within
    totals = weights.sum(axis=1)
    busiest = (weights / shifts.lengths).argmax(axis=1)
    held = weights[np.arange(len(hours)), busiest]
    p = len(shifts.starts) * binomial_at_least(held, totals, shifts.lengths[busiest] / 24)
    q = q_values(np.where(totals > 0, np.minimum(p, 1), np.nan))
    return ByShift(shifts, weights, np.where(q <= LEVEL, busiest, -1))
