"""The untreated places that a synthetic control is drawn from: squares, with their counts in steps of time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ...progress import Progress, check_cancel
from ...time.periods import PER_YEAR
from .operation import Operation
from .synthetic import MOST_PLACES, RECENT_STEPS, Synthetic, synthetic_control

_MOST_STEPS = 12  # quarters that a synthetic control is matched on
_MOST_HALVINGS = 6  # of a square's area, where the city holds too few as large as the treated area


@dataclass(frozen=True)
class Squares:
    """Untreated ground, cut into squares."""

    side: float
    corners: np.ndarray  # each one's column and row, as a complex number
    of_incident: np.ndarray  # -1 for those in the treated area or its buffer

    def shapes(self, which: np.ndarray) -> np.ndarray:
        x, y = self.corners[which].real * self.side, self.corners[which].imag * self.side
        return shapely.box(x, y, x + self.side, y + self.side)


@dataclass(frozen=True)
class Donors:
    operation: Operation
    progress: Progress

    @cached_property
    def _steps(self) -> tuple[np.ndarray, int]:
        """Each incident's step or -1, and how many there are: quarters back from the start, then the operation."""
        recorded, windows = self.operation.recorded, self.operation.windows
        past = recorded.numbers[recorded.numbers <= windows.before.numbers[-1]]
        length = max(min(int(PER_YEAR[recorded.unit] / 4), len(past) // RECENT_STEPS), 1)
        starts = np.arange(len(past) - length, -1, -length)[:_MOST_STEPS]
        if 2 * len(windows.before) <= length:  # a short operation may follow a short spike
            starts = np.append(starts, len(past) - len(windows.before))
        lookup = np.full(recorded.numbers[-1] - past[0] + 3, -1)
        lookup[past - past[0] + 1] = np.searchsorted(np.sort(starts), np.arange(len(past)), "right") - 1
        lookup[windows.after.numbers - past[0] + 1] = len(starts)
        return lookup.take(self.operation.numbers - past[0] + 1, mode="clip"), len(starts) + 1

    def squares(self, zones: list[int]) -> Squares:
        """Squares as large as these zones together; or smaller, until enough of them hold an earlier incident."""
        operation, area = self.operation, shapely.area(self.operation.zones[zones]).sum()
        outside = operation.zone < 0
        earlier = (operation.numbers <= operation.windows.before.numbers[-1])[outside]
        for halving in range(_MOST_HALVINGS + 1):
            check_cancel(self.progress)
            side = max(np.sqrt(area / 2**halving), 1)
            column, row = np.floor(operation.xy[outside] / side).astype(np.int64).T
            _, first, square = np.unique(row * 2**32 + column, return_index=True, return_inverse=True)
            if np.count_nonzero(np.bincount(square[earlier])) >= MOST_PLACES / 2:
                break
        of_incident = np.full(len(outside), -1)
        of_incident[outside] = square
        return Squares(side, column[first] + 1j * row[first], of_incident)

    def control_for(self, squares: Squares, zones: list[int], rows: np.ndarray | bool = True) -> Synthetic | None:
        check_cancel(self.progress)
        (step, steps), operation = self._steps, self.operation
        place = np.where(np.isin(operation.zone, zones), len(squares.corners), squares.of_incident)
        rows = rows & (step >= 0) & (place >= 0)
        counts = np.bincount(
            place[rows] * steps + step[rows], operation.counts[rows], (len(squares.corners) + 1) * steps
        )
        return synthetic_control(counts[-steps:], counts[:-steps].reshape(-1, steps))
