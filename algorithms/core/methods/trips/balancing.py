"""Constrained models: the zones' own effects found by proportional fitting, with no dummy columns."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ...progress import Progress, check_cancel, silent
from .design import NEVER, NotEstimable, PairDesign

_TINY = 1e-250
# The next three were set by trial on simulated trips that are very short or few.
_MOST_ROUNDS = 2000
_MOST_FAILURES = 3  # a Newton step that overshoots may fail, and is then halved
_MEMORY = 12  # rounds that Anderson acceleration mixes
_LONGEST_LEAP = 5  # in logarithms


def unbalanced() -> NotEstimable:
    """The refusal of totals that cannot both be met."""
    return NotEstimable(
        "The model does not converge: the departures and arrivals cannot both be met, as some zones exchange too few "
        "trips with the rest. Set CONSTRAINT to origin or destination, or use more trips."
    )


@dataclass(eq=False)
class BalancedDesign:
    """A design whose fitted departures, arrivals or both always equal the given totals.

    `times` adds the zone effects that do this, and `information` is that of the terms with those effects projected
    out. Newton's method on it therefore climbs the profile likelihood, whose maximum is the dummy model's.
    """

    design: PairDesign
    departures: np.ndarray | None
    arrivals: np.ndarray | None
    progress: Progress = silent
    balanced: bool = True  # whether the last call of `times` reached both sets of totals
    _start: np.ndarray | None = field(default=None, repr=False)  # the destinations' last effects, to start from
    _failures: int = 0

    @property
    def terms(self) -> int:
        """How many there are, not counting the zone effects."""
        return self.design.terms

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """X b, plus the zone effects that meet the totals."""
        linear = self.design.times(coefficients)
        left_out = self.design.left_out
        if left_out is not None:
            linear[left_out] = -1e300
        # Shifts that the effects absorb, so that no row or column underflows whole.
        for axis, totals in ((1, self.departures), (0, self.arrivals)):
            if totals is not None:
                linear -= np.maximum(linear.max(axis=axis, keepdims=True), -1e200)
        kernel = np.exp(np.maximum(linear, NEVER))
        if self.departures is not None and self.arrivals is not None:
            balancing = self._destination_effects(kernel, self.departures, self.arrivals)
            linear += _log(balancing) + _log(self.departures / (kernel @ balancing))[:, None]
        elif self.departures is not None:
            linear += _log(self.departures / kernel.sum(axis=1))[:, None]
        elif self.arrivals is not None:
            linear += _log(self.arrivals / kernel.sum(axis=0))
        return np.maximum(linear, NEVER, out=linear)

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """X' v"""
        return self.design.transposed_times(values)

    def information(self, weights: np.ndarray) -> np.ndarray:
        """X' diag(w) X, with the zone effects projected out."""
        return self.projected(weights, strict=False).information(weights)

    def projected(self, weights: np.ndarray, *, strict: bool = True) -> PairDesign:
        """The terms less their weighted least-squares fit on the zone effects. A Newton step need not be `strict`."""
        design = self.design
        none = np.zeros_like(design.rows)
        origin_weight = np.maximum(weights.sum(axis=1), _TINY)[:, None]
        destination_weight = np.maximum(weights.sum(axis=0), _TINY)[:, None]
        origin_sums = design.sums_by_origin(weights)
        destination_sums = design.reversed().sums_by_origin(weights.T)
        if self.arrivals is None:
            return design.less(origin_sums / origin_weight, none)
        if self.departures is None:
            return design.less(none, destination_sums / destination_weight)

        # With both sets of effects, each is fitted given the other, in turn. Terms are scaled to share one tolerance.
        scale = np.sqrt(np.maximum(np.diag(design.information(weights)), 0) / origin_weight.sum()) + _TINY
        visited = (self.arrivals > 0)[:, None]

        def origin_effects(destination_effects: np.ndarray) -> np.ndarray:
            return (origin_sums - weights @ destination_effects) / origin_weight

        def step(scaled: np.ndarray) -> np.ndarray:
            unexplained = destination_sums - weights.T @ origin_effects(scaled * scale)
            return visited * unexplained / destination_weight / scale

        scaled, converged = _fixed_point(step, none, 1e-8, self.progress)
        if strict and not converged:
            raise unbalanced()
        return design.less(origin_effects(scale * scaled), scale * scaled)

    def _destination_effects(self, kernel: np.ndarray, departures: np.ndarray, arrivals: np.ndarray) -> np.ndarray:
        """Furness's method: scale the rows to the departures and the columns to the arrivals, in turn."""
        seen = arrivals > 0

        def factors(logs: np.ndarray) -> np.ndarray:
            balancing = np.zeros(len(seen))
            balancing[seen] = np.exp(np.clip(logs, -150, 150))
            return balancing

        def step(logs: np.ndarray) -> np.ndarray:
            return np.log(arrivals[seen] / ((departures / (kernel @ factors(logs))) @ kernel)[seen])

        start = np.zeros(seen.sum()) if self._start is None else self._start
        logs, self.balanced = _fixed_point(step, start, 1e-11, self.progress)
        self._failures += not self.balanced
        if self._failures > _MOST_FAILURES:
            raise unbalanced()
        self._start = logs - logs.mean() if self.balanced else None
        return factors(logs)


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, _TINY))


def _fixed_point(
    step: Callable[[np.ndarray], np.ndarray], start: np.ndarray, tolerance: float, progress: Progress
) -> tuple[np.ndarray, bool]:
    """Where `step` changes nothing, and whether it was reached.

    Plain proportional fitting crawls when trips are short, so each round mixes the last few (Anderson acceleration).
    """
    images: list[np.ndarray] = []
    changes: list[np.ndarray] = []
    point = start
    least_change, best_image = np.inf, start
    for _ in range(_MOST_ROUNDS):
        check_cancel(progress)
        image = step(point)
        change = (image - point).ravel()
        size = np.abs(change).max(initial=0)
        if size < tolerance:
            return image, True
        if len(images) > 1 and not size < 3 * least_change:  # the last leap went wrong, so start again from the best
            point = best_image
            images, changes, least_change = [], [], np.inf
            continue
        if size < least_change:
            least_change, best_image = size, image
        images = [*images[-_MEMORY:], image]
        changes = [*changes[-_MEMORY:], change]
        point = image
        if len(images) > 1:
            mix = np.linalg.lstsq(np.diff(changes, axis=0).T, change, rcond=1e-10)[0]
            leap = np.tensordot(mix, np.diff(images, axis=0), 1)
            point = image - leap * min(1, _LONGEST_LEAP / (np.abs(leap).max() + _TINY))
    return best_image, False
