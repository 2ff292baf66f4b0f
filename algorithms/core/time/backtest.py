"""Rolling-origin backtests: each test period is forecast from the periods before it alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from ..progress import Progress, silent, stages
from .periods import Periods

T = TypeVar("T")


@dataclass(frozen=True)
class Folds:
    """Positions among the periods. A forecast of a target may use the periods up to its origin."""

    origins: np.ndarray
    targets: np.ndarray

    @classmethod
    def latest(cls, periods: Periods, most: int, fewest_known: int = 1) -> "Folds":
        """The last `most` periods that follow another with no gap, and have `fewest_known` before them."""
        periods_known = periods.steps + 1
        origins = periods.steps[periods_known >= fewest_known]
        origins = origins[max(len(origins) - most, 0) :]
        return cls(origins, origins + 1)

    def __len__(self) -> int:
        return len(self.targets)

    def ahead(self, periods: Periods, steps: int) -> "Folds":
        """The same targets from `steps` periods before, where that period is known."""
        numbers = periods.numbers
        origin_numbers = numbers[self.targets] - steps
        known = np.isin(origin_numbers, numbers)
        return Folds(np.searchsorted(numbers, origin_numbers[known]), self.targets[known])

    def roll(self, forecast: Callable[[int, Progress], T], progress: Progress = silent) -> Iterator[tuple[int, T]]:
        """Each target, with the forecast from its origin."""
        folds = list(zip(self.origins.tolist(), self.targets.tolist()))
        for (origin, target), stage in stages(folds, progress):
            yield target, forecast(origin, stage)
