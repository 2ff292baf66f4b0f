"""The recent days in which hot places are sought, and the past that says what is usual for them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...time.periods import PER_YEAR, Periods

_YEAR_DAYS = 364  # whole weeks, so that each weekday counts alike
_USUAL_DAYS = (28, 91, 182, _YEAR_DAYS)  # four weeks, a quarter, half a year and a year
_ENOUGH_INCIDENTS = 400  # with fewer, the leading places of Memphis and Nottingham hold only two or three each
_LEAST_PAST = 1 / 4  # of the recent days; by judgement, a shorter past says too little of what is usual
_ROUNDING_DAYS = 91  # dates may be known only to the quarter


@dataclass(frozen=True)
class Spans:
    """Days, or months where the dates are no more exact. Both hold only those that the data cover."""

    recent: Periods
    past: Periods

    @cached_property
    def both(self) -> Periods:
        """The past, and then the recent days."""
        return Periods(self.recent.unit, np.append(self.past.numbers, self.recent.numbers))


def days_needed(days: int) -> int:
    """The most days that `choose_spans` can use."""
    recent = days or _YEAR_DAYS
    past = max(recent, _YEAR_DAYS)
    return recent + past + _ROUNDING_DAYS


def choose_spans(recorded: Periods, times: np.ndarray, counts: np.ndarray, days: int = 0) -> Spans:
    """The last `days`, or as many as hold enough incidents; and the year before, or as long again if that is longer."""
    if not len(recorded):
        raise UserError(f"The data cover no whole {recorded.unit}. Set the first and last day (START and END).")
    age = recorded.numbers[-1] - recorded.numbers
    for tried in [days] if days else _USUAL_DAYS:
        length = periods_in(tried, recorded.unit)
        recent = recorded[age < length]
        if counts[recent.locate(times) >= 0].sum() >= _ENOUGH_INCIDENTS:
            break
    past_length = max(periods_in(_YEAR_DAYS, recorded.unit), length)
    past = recorded[(age >= length) & (age < length + past_length)]
    return Spans(recent, past if len(past) >= _LEAST_PAST * len(recent) else past[:0])


def periods_in(days: int, unit: str) -> int:
    """How many whole periods come nearest to so many days. It is at least one."""
    return max(round(days * PER_YEAR[unit] / PER_YEAR["day"]), 1)
