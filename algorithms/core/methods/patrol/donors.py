"""The untreated places that a synthetic control is drawn from: squares, with their counts in steps of time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ...progress import Progress, check_cancel
from ...space import lattice
from ...time.periods import PER_YEAR, Periods
from .operation import Operation
from .synthetic import MOST_PLACES, RECENT_STEPS, Synthetic, synthetic_control

_MOST_STEPS = 12  # quarters that a synthetic control is matched on: three years
_MOST_HALVINGS = 6  # of a square's area, where the city holds too few as large as the treated area


@dataclass(frozen=True, kw_only=True)
class Squares:
    """Untreated ground, cut into squares."""

    side: float
    keys: np.ndarray  # on the lattice
    of_incident: np.ndarray  # -1 for those in the treated area or its buffer

    def __len__(self) -> int:
        return len(self.keys)

    def shapes(self, which: np.ndarray) -> np.ndarray:
        """The polygons of some of them."""
        return lattice.squares(self.keys[which], self.side)


@dataclass(frozen=True)
class Donors:
    """Cuts the untreated ground into squares, and builds controls from them."""

    operation: Operation
    progress: Progress

    def squares(self, zones: list[int]) -> Squares:
        """Squares as large as these zones together; or smaller, until enough of them hold an earlier incident."""
        operation = self.operation
        area = shapely.area(operation.zones[zones]).sum()
        outside = operation.zone < 0
        xy = operation.incidents.xy[outside]
        earlier = operation.numbers[outside] <= operation.windows.before.numbers[-1]
        for halving in range(_MOST_HALVINGS + 1):
            check_cancel(self.progress)
            side = max(np.sqrt(area / 2**halving), 1)
            keys, square = np.unique(lattice.square_keys(xy, side), return_inverse=True)
            if np.count_nonzero(np.bincount(square[earlier])) >= MOST_PLACES / 2:
                break
        of_incident = np.full(len(outside), -1)
        of_incident[outside] = square
        return Squares(side=side, keys=keys, of_incident=of_incident)

    def control_for(self, squares: Squares, zones: list[int], rows: np.ndarray | bool = True) -> Synthetic | None:
        """The synthetic control of these zones together, from all incidents or from some rows."""
        check_cancel(self.progress)
        operation = self.operation
        steps = len(self._step_starts) + 1
        place = np.where(np.isin(operation.zone, zones), len(squares), squares.of_incident)  # the zones come last
        rows = rows & (self._step >= 0) & (place >= 0)
        cell = place[rows] * steps + self._step[rows]
        counts = np.bincount(cell, operation.incidents.counts[rows], (len(squares) + 1) * steps).reshape(-1, steps)
        return synthetic_control(counts[-1], counts[:-1])

    @cached_property
    def _past(self) -> Periods:
        """All that was recorded up to the end of the earlier window."""
        recorded = self.operation.recorded
        return recorded[recorded.numbers <= self.operation.windows.before.numbers[-1]]

    @cached_property
    def _step_starts(self) -> np.ndarray:
        """The positions in the past at which steps begin: quarters counted back, or less where the past is short."""
        past = len(self._past)
        before = len(self.operation.windows.before)
        length = max(min(int(PER_YEAR[self._past.unit] / 4), past // RECENT_STEPS), 1)
        starts = np.arange(past - length, -1, -length)[:_MOST_STEPS]
        if 2 * before <= length:  # a short operation may follow a short spike
            starts = np.append(starts, past - before)
        return np.sort(starts)

    @cached_property
    def _step(self) -> np.ndarray:
        """Each incident's step, or -1. The operation is the last."""
        times = self.operation.incidents.times
        step = np.searchsorted(self._step_starts, self._past.locate(times), "right") - 1
        step[self.operation.windows.after.locate(times) >= 0] = len(self._step_starts)
        return step
