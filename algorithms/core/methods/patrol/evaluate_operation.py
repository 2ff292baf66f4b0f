"""The verdict on an operation: against the user's control area, or else a synthetic one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from ...errors import UserError
from ...progress import Progress, silent
from ...records.privacy import is_sensitive, nameable
from ...records.values import Labels
from ...stats.ranking import highest
from ...stats.significance import LEVEL, q_values
from ...time.periods import Periods
from ..change.change import Tally
from .course import Course, course
from .displacement import Effect, Effects, displacement_difference, scaled_difference
from .donors import Donors, Squares
from .operation import BUFFER, CONTROL, CONTROL_BUFFER, TREATED, ZONES, Operation
from .synthetic import Synthetic

# These are round figures, not fitted ones.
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

    names: list[str]
    effects: list[Effect]
    q: np.ndarray

    @property
    def direction(self) -> np.ndarray:
        """For each, -1 for a fall or 1 for a rise that survives false discovery control, and otherwise 0."""
        return np.array([effect.direction for effect in self.effects], int) * (self.q <= LEVEL)


@dataclass(frozen=True, kw_only=True)
class _Control:
    """A synthetic control, with the squares that it was drawn from."""

    squares: Squares
    synthetic: Synthetic

    @property
    def incident_weights(self) -> np.ndarray:
        """What each incident counts for in it."""
        by_square = np.bincount(self.synthetic.places, self.synthetic.weights, len(self.squares) + 1)
        return by_square[self.squares.of_incident]  # -1 reads the spare last entry, which is 0


@dataclass(frozen=True)
class Evaluation:
    """An operation's effect and verdict. Each part is worked out when it is asked for."""

    operation: Operation
    progress: Progress = silent

    @cached_property
    def synthetic(self) -> Synthetic | None:
        """Of the treated area. None with a control area, or with too few other places."""
        return None if self.operation.has_control else self._donors.control_for(self._squares, [TREATED])

    @cached_property
    def effects(self) -> Effects:
        """In the treated area, its buffer, and the two together."""
        treated = self.synthetic
        if treated is None:
            return self._difference(*self.counts)
        if self._buffer is None:
            return Effects(total=treated.effect, treated=treated.effect, buffer=Effect.normal(0, 0, 0))
        buffer = self._buffer.synthetic
        # The placebos of the two together are squares as large as both, but the parts must add up.
        both = [TREATED, BUFFER]
        total = self._donors.control_for(self._donors.squares(both), both) or treated
        total = replace(total, observed=treated.observed + buffer.observed, expected=treated.expected + buffer.expected)
        return Effects(total=total.effect, treated=treated.effect, buffer=buffer.effect)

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
        """The zones' counts over time."""
        return course(self._within, self.operation.recorded, self.operation.windows)

    @cached_property
    def checks(self) -> dict[str, Effect]:
        """The total under other assumptions, where the data give cause to doubt the plain one."""
        before, after = self.counts
        checks = {}
        dispersion = self.course.drift.dispersion
        if self.synthetic is None and dispersion > 1:
            checks["allowing for the usual swings"] = self.effects.total.widened(np.sqrt(dispersion))
        smaller, larger = sorted([before[[TREATED, BUFFER]].sum(), before[[CONTROL, CONTROL_BUFFER]].sum()])
        if self.operation.has_control and 0 < UNLIKE * smaller < larger:
            checks["with the control scaled to the same size"] = scaled_difference(before, after).total
        return checks

    @property
    def overturning(self) -> dict[str, Effect]:
        """The checks that give another verdict."""
        return {name: check for name, check in self.checks.items() if check.direction != self.lead.direction}

    @property
    def drifted(self) -> bool:
        """Whether the treated area was already moving away from the control."""
        return self.course.drift.p <= LEVEL

    @property
    def too_few(self) -> bool:
        """Whether a clear result rests on too few incidents to be trusted."""
        if not self.lead.direction:
            return False
        if self.synthetic is None:
            return bool(self.counts[:, [TREATED, BUFFER]].sum() < _FEW)
        return bool(self.counts[:, TREATED].sum() < _FEW or not self.synthetic.expected)

    @property
    def no_placebos(self) -> bool:
        """Whether a clear result rests on neither a control area nor placebos."""
        return bool(self.lead.direction) and self.synthetic is None and not self.operation.has_control

    @property
    def displaced(self) -> bool:
        """Whether the buffer undid the treated area's change."""
        effects = self.effects
        sign = effects.treated.direction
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
        """Where the synthetic control lies."""
        if self.synthetic is None:
            return None
        operation = self.operation
        squares = self._squares
        weights = self.synthetic.weights
        order = highest(weights, int(np.count_nonzero(weights)))
        places = self.synthetic.places[order]
        tally = Tally(squares.of_incident + 1, len(squares) + 1, operation.numbers, operation.incidents.counts)
        return ControlPlaces(
            shapes=shapely.difference(squares.shapes(places), shapely.union_all(operation.zones)),
            weights=weights[order],
            before=tally.within(operation.windows.before)[places + 1],
            after=tally.within(operation.windows.after)[places + 1],
        )

    @cached_property
    def by_kind(self) -> ByKind | None:
        """The effect on each category with enough incidents. One that could point to a home is left out."""
        operation = self.operation
        categories = operation.incidents.categories
        if categories is None:
            return None
        series = categories.codes * len(ZONES) + self._plain_zone
        tally = Tally(series, len(categories.names) * len(ZONES), operation.numbers, operation.incidents.counts)
        before = tally.within(operation.windows.before).reshape(-1, len(ZONES))
        after = tally.within(operation.windows.after).reshape(-1, len(ZONES))
        in_treated = before[:, TREATED] + after[:, TREATED]
        shown = (in_treated >= _FEW) & self._nameable(categories)
        kinds = highest(np.where(shown, in_treated, np.nan), _MOST_KINDS)

        effects = []
        for kind in kinds:
            control = self.synthetic and self._donors.control_for(self._squares, [TREATED], categories.codes == kind)
            effects.append(control.effect if control else self._difference(before[kind], after[kind]).treated)
        names = [categories.names[kind] for kind in kinds]
        return ByKind(names, effects, q_values(np.array([effect.p for effect in effects])))

    def _nameable(self, categories: Labels) -> np.ndarray:
        """Which categories may be named beside the treated area, by their incidents there in the two windows."""
        operation = self.operation
        sensitive = operation.sensitive
        if sensitive is None:
            sensitive = np.array([is_sensitive(name) for name in categories.names], bool)
        compared = np.isin(operation.numbers, [*operation.windows.before.numbers, *operation.windows.after.numbers])
        rows = compared & (operation.zone == TREATED) & (operation.incidents.counts > 0)
        return nameable(categories.codes[rows], sensitive, operation.incidents.whereabouts[rows])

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
        """Of the four ZONES. An incident may count in both synthetic controls, with its square's weight in each."""
        operation = self.operation
        counts = operation.incidents.counts
        if self.synthetic is None:
            return Tally(self._plain_zone, len(ZONES), operation.numbers, counts)
        weights = np.zeros((len(ZONES), len(counts)))
        weights[TREATED] = operation.zone == TREATED
        weights[BUFFER] = operation.zone == BUFFER
        weights[CONTROL] = _Control(squares=self._squares, synthetic=self.synthetic).incident_weights
        if self._buffer:
            weights[CONTROL_BUFFER] = self._buffer.incident_weights
        zone, row = np.nonzero(weights)
        return Tally(zone, len(ZONES), operation.numbers[row], counts[row] * weights[zone, row])

    def _within(self, window: Periods) -> np.ndarray:
        """The four ZONES' counts: whole ones, unless a synthetic control weights them."""
        if self.synthetic is None:
            return self._tally.within(window)
        return self._tally.weighted(window, np.ones(len(window)))

    @cached_property
    def _squares(self) -> Squares:
        return self._donors.squares([TREATED])

    @cached_property
    def _buffer(self) -> _Control | None:
        """The buffer's control: from squares of its own size, or else from the treated area's."""
        if not self.operation.has_buffer or self.synthetic is None:
            return None
        for squares in (self._donors.squares([BUFFER]), self._squares):
            if synthetic := self._donors.control_for(squares, [BUFFER]):
                return _Control(squares=squares, synthetic=synthetic)
        return None

    @cached_property
    def _donors(self) -> Donors:
        return Donors(self.operation, self.progress)


def evaluate_operation(operation: Operation, progress: Progress = silent) -> Evaluation:
    """Find whether crime fell where an operation ran, and whether it moved next door.

    With a control area, the effect is the weighted displacement difference of Wheeler and Ratcliffe (2018):
    ``(treated change - control change) + (buffer change - control buffer change)``. Without one, it is
    ``observed - sum of weight * count`` over untreated squares that are weighted to follow the treated area's past
    (Robbins, Saunders and Kilmer, 2017). Its interval comes from treating each of those squares as a placebo (Abadie,
    Diamond and Hainmueller, 2010).

    Parameters
    ----------
    operation : Operation
        Such as ``Operation.of(incidents, treated, start)``.
    progress : callable, optional
        Called with the share done.

    Returns
    -------
    Evaluation
        `verdict` is -1, 0, 1 or NaN, and `effects` holds the estimates with their intervals.
    """
    found = Evaluation(operation, progress)
    if np.isnan(found.effects.total.value):
        raise UserError(
            "There are no incidents outside the treated area before the operation. Give a control area (CONTROL)."
        )
    return found
