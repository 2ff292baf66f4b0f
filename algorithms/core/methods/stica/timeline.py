"""The steps of a curve: periods, or their places in the year."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import UserError
from ...time.periods import MONTHS, WEEKDAYS, Periods


@dataclass(frozen=True)
class Timeline:
    """The steps of a curve: the periods themselves or, pooled, their places in the year or week."""

    periods: Periods
    pooled: bool = False
    summed: bool = False  # one step, the total of a run of days

    def __post_init__(self) -> None:
        if self.pooled and self.periods.unit == "year":
            raise UserError(
                "Years cannot be pooled by time of year. Set PERIOD to month, or switch pooling off (POOL)."
            )

    @classmethod
    def of_all_days(cls, times: np.ndarray) -> "Timeline":
        """One step, from the first of these times to the last."""
        first, last = np.array([times.min(), times.max()]).astype("datetime64[D]").astype(np.int64)
        return cls(Periods("day", np.arange(first, last + 1)), summed=True)

    def __len__(self) -> int:
        return len(self.repeats)

    @cached_property
    def step_of_period(self) -> np.ndarray:
        """The step that each period belongs to."""
        if self.summed:
            return np.zeros(len(self.periods), int)
        if self.pooled:
            return np.unique(self.periods.seasons, return_inverse=True)[1]
        return np.arange(len(self.periods))

    @cached_property
    def repeats(self) -> np.ndarray:
        """How many periods each step is the mean of."""
        return np.ones(1, int) if self.summed else np.bincount(self.step_of_period)

    @cached_property
    def firsts(self) -> Periods:
        """The first period of each step."""
        return self.periods[np.unique(self.step_of_period, return_index=True)[1]]

    @cached_property
    def labels(self) -> list[str]:
        """What a report calls each step."""
        if self.summed:
            return [self.periods.span]
        return self.season_names if self.pooled else self.periods.labels

    @cached_property
    def season_names(self) -> list[str]:
        """Each step's place in the year or week, such as `October` or `week 41`."""
        names = {"day": WEEKDAYS, "month": MONTHS}.get(self.periods.unit)
        seasons = self.firsts.seasons.tolist()
        return [names[season] if names else f"{self.periods.unit} {season + 1}" for season in seasons]
