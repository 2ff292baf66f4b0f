"""The states of the areas and of their neighbours, and the counts of their moves."""

from dataclasses import dataclass

import numpy as np

from ...errors import UserError
from ...records.panel import Panel
from ...space.neighbours import degrees

# Both by judgement. They only decide when a report advises other areas or periods.
_TOO_QUIET = 0.01
_TOO_BUSY = 0.97


@dataclass(frozen=True, kw_only=True)
class States:
    """Which areas, and whose neighbours, were active in each period."""

    panel: Panel  # of the areas that have a population
    kept: np.ndarray  # which of all the areas those are
    own: np.ndarray  # areas x periods, True where active
    around: np.ndarray  # the same for any neighbour
    linked: np.ndarray  # False for an island, whose neighbours are neither quiet nor active

    @property
    def joint(self) -> np.ndarray:
        """2 x own + neighbours."""
        return 2 * self.own.astype(np.uint8) + self.around

    @property
    def too_quiet(self) -> bool:
        """So rarely active that the tests can see little."""
        return bool(self.own.mean() < _TOO_QUIET)

    @property
    def too_busy(self) -> bool:
        """Neighbours are so rarely quiet that there is little to compare."""
        return bool(self.linked.any() and self.around[self.linked].mean() > _TOO_BUSY)

    def moves(self, steps: np.ndarray | None = None) -> np.ndarray:
        """Counts of [area, own, neighbours, own next, neighbours next], over all steps or the given ones."""
        steps = self.panel.periods.steps if steps is None else steps
        joint = self.joint
        codes = 4 * joint[:, steps] + joint[:, steps + 1]
        return np.stack([(codes == code).sum(axis=1) for code in range(16)], axis=1).reshape(-1, 2, 2, 2, 2)


def states_of(panel: Panel, among: np.ndarray | bool = True) -> States:
    """Of the areas that have a population, `among` those marked."""
    kept = panel.populated & among
    panel = panel if kept.all() else panel.take(kept)
    own = panel.counts > 0
    around = panel.neighbours.astype(bool) @ own
    return States(panel=panel, kept=kept, own=own, around=around, linked=degrees(panel.neighbours) > 0)


def require_steps(panel: Panel) -> None:
    """Refuse a panel in which no period follows another."""
    if not len(panel.periods.steps):
        raise UserError(
            f"No two of the {panel.periods.unit}s follow one another, so there is no move from one to the next to "
            "study. Give data without gaps, or choose a shorter PERIOD."
        )
