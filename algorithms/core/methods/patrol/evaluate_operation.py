"""The verdict on an operation: against the user's control area, or else a synthetic one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, silent
from ...stats.ranking import highest
from ...stats.significance import LEVEL, q_values
from ...time.periods import Periods
from ..change.change import Tally
from .donors import Donors, Squares
from .operation import (
    BUFFER,
    CONTROL,
    CONTROL_BUFFER,
    TREATED,
    ZONES,
    Course,
    Effect,
    Effects,
    Operation,
    course,
    displacement_difference,
    scaled_difference,
)
from .synthetic import Synthetic

UNLIKE = 1.5  # a control with this many times more or less crime than the treated area is also tried scaled
_FEW = 10  # incidents, under which no interval can be trusted
_MOST_KINDS = 30


@dataclass(frozen=True)
class ControlPlaces:
    """The squares of a synthetic control, the weightiest first."""

    shapes: np.ndarray
    weights: np.ndarray
    before: np.ndarray
    after: np.ndarray


@dataclass(frozen=True)
class ByKind:
    """The treated area's effect in each of its commonest categories."""

    kinds: np.ndarray
    effects: list[Effect]
    q: np.ndarray

    @property
    def direction(self) -> np.ndarray:
        return np.array([effect.direction for effect in self.effects], int) * (self.q <= LEVEL)


@dataclass(frozen=True)
class Evaluation:
    operation: Operation
    progress: Progress = silent

    @cached_property
    def synthetic(self) -> Synthetic | None:
        """Of the treated area. None with a control area, or with too few other places."""
        return None if self.operation.has_control else self._donors.control_for(self._squares, [TREATED])

    @cached_property
    def effects(self) -> Effects:
        if self.synthetic is None:
            return self._difference(*self.counts)
        treated = self.synthetic
        if self._buffer is None:
            return Effects(treated.effect, treated.effect, Effect.normal(0, 0, 0))
        # The placebos of the two together are squares as large as both, but the parts must add up.
        buffer, both = self._buffer[1], [TREATED, BUFFER]
        total = self._donors.control_for(self._donors.squares(both), both) or treated
        total = replace(total, observed=treated.observed + buffer.observed, expected=treated.expected + buffer.expected)
        return Effects(total.effect, treated.effect, buffer.effect)

    @property
    def lead(self) -> Effect:
        """What the verdict rests on. A buffer often holds more crime than the treated area, and would drown it."""
        return self.effects.total if self.synthetic is None else self.effects.treated

    @cached_property
    def counts(self) -> np.ndarray:
        """(Before, after) x ZONES. A synthetic control's are weighted."""
        windows = self.operation.windows
        return np.array([self._within(window) for window in (windows.before, windows.after)])

    @cached_property
    def course(self) -> Course:
        return course(self._within, self.operation.recorded, self.operation.windows)

    @cached_property
    def checks(self) -> dict[str, Effect]:
        """The total under other assumptions, where the data give cause to doubt the plain one."""
        total, (before, after), checks = self.effects.total, self.counts, {}
        if self.synthetic is None and self.course.dispersion > 1:
            checks["allowing for the usual swings"] = total.widened(np.sqrt(self.course.dispersion))
        sizes = before[[TREATED, BUFFER]].sum(), before[[CONTROL, CONTROL_BUFFER]].sum()
        if self.operation.has_control and 0 < UNLIKE * min(sizes) < max(sizes):
            checks["with the control scaled to the same size"] = scaled_difference(before, after).total
        return checks

    @property
    def overturning(self) -> dict[str, Effect]:
        return {name: check for name, check in self.checks.items() if check.direction != self.lead.direction}

    @property
    def drifted(self) -> bool:
        return self.course.trend_p <= LEVEL

    @property
    def too_few(self) -> bool:
        counted = self.counts[:, [TREATED, BUFFER] if self.synthetic is None else [TREATED]].sum()
        return bool(self.lead.direction and (counted < _FEW or (self.synthetic and not self.synthetic.expected)))

    @property
    def no_placebos(self) -> bool:
        """Whether a clear result rests on neither a control area nor placebos."""
        return bool(self.lead.direction) and self.synthetic is None and not self.operation.has_control

    @property
    def displaced(self) -> bool:
        """Whether the buffer undid the treated area's change."""
        effects, sign = self.effects, self.effects.treated.direction
        undone = effects.buffer.direction == -sign or np.sign(effects.total.value) != sign
        return bool(sign and undone and not effects.total.direction)

    @property
    def verdict(self) -> float:
        """-1 for a fall, 1 for a rise, 0 for no clear effect and NaN where inconclusive."""
        if self.overturning or self.drifted or self.too_few or self.no_placebos:
            return np.nan
        return 0 if self.displaced else self.lead.direction

    @cached_property
    def control_places(self) -> ControlPlaces | None:
        if self.synthetic is None:
            return None
        operation, squares, weights = self.operation, self._squares, self.synthetic.weights
        order = highest(weights, int(np.count_nonzero(weights)))
        places = self.synthetic.places[order]
        shapes = shapely.difference(squares.shapes(places), shapely.union_all(operation.zones))
        tally = Tally(squares.of_incident + 1, len(squares.corners) + 1, operation.numbers, operation.counts)
        before, after = (
            tally.within(window)[places + 1] for window in (operation.windows.before, operation.windows.after)
        )
        return ControlPlaces(shapes, weights[order], before, after)

    @cached_property
    def by_kind(self) -> ByKind | None:
        operation = self.operation
        if operation.kind is None:
            return None
        windows, size = (operation.windows.before, operation.windows.after), int(operation.kind.max()) + 1
        tally = Tally(
            operation.kind * len(ZONES) + self._plain_zone, size * len(ZONES), operation.numbers, operation.counts
        )
        counts = np.array([tally.within(window).reshape(size, -1) for window in windows])
        treated = counts[..., TREATED].sum(axis=0)
        kinds, effects = highest(np.where(treated >= _FEW, treated, np.nan), _MOST_KINDS), []
        for kind in kinds:
            own = self.synthetic and self._donors.control_for(self._squares, [TREATED], operation.kind == kind)
            effects.append(own.effect if own else self._difference(*counts[:, kind]).treated)
        return ByKind(kinds, effects, q_values(np.array([effect.p for effect in effects])))

    def _difference(self, before: np.ndarray, after: np.ndarray) -> Effects:
        windows = self.operation.windows
        if self.operation.has_control:
            return displacement_difference(before, after, len(windows.after) / len(windows.before))
        return scaled_difference(before, after)

    @cached_property
    def _plain_zone(self) -> np.ndarray:
        """With everywhere else as the control."""
        return np.where(self.operation.zone < 0, CONTROL, self.operation.zone)

    @cached_property
    def _tally(self) -> Tally:
        operation = self.operation
        if self.synthetic is None:
            return Tally(self._plain_zone, len(ZONES), operation.numbers, operation.counts)
        parts = [(operation.zone, 1.0 * (operation.zone >= 0))]
        for zone, control in ((CONTROL, (self._squares, self.synthetic)), (CONTROL_BUFFER, self._buffer)):
            if control:
                squares, synthetic = control
                weights = np.bincount(synthetic.places, synthetic.weights, len(squares.corners) + 1)
                parts.append((np.full(len(operation.zone), zone), weights[squares.of_incident]))
        zones, weights = np.array([zone for zone, _ in parts]), np.array([weight for _, weight in parts])
        part, row = np.argwhere(weights).T
        return Tally(zones[part, row], len(ZONES), operation.numbers[row], operation.counts[row] * weights[part, row])

    def _within(self, window: Periods) -> np.ndarray:
        return (
            self._tally.within(window) if self.synthetic is None else self._tally.weighted(window, np.ones(len(window)))
        )

    @cached_property
    def _squares(self) -> Squares:
        return self._donors.squares([TREATED])

    @cached_property
    def _buffer(self) -> tuple[Squares, Synthetic] | None:
        if not self.operation.has_buffer or self.synthetic is None:
            return None
        tried = (
            (squares, self._donors.control_for(squares, [BUFFER]))
            for squares in (self._donors.squares([BUFFER]), self._squares)
        )
        return next((squares, control) for squares, control in tried if control)

    @cached_property
    def _donors(self) -> Donors:
        return Donors(self.operation, self.progress)


def evaluate_operation(operation: Operation, progress: Progress = silent) -> Evaluation:
    found = Evaluation(operation, progress)
    if np.isnan(found.effects.total.value):
        raise UserError(
            "There are no incidents outside the treated area before the operation. Give a control area (CONTROL)."
        )
    return found
