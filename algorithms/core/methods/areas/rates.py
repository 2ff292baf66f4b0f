"""Counts as rates."""

from dataclasses import dataclass

import numpy as np

from ...errors import UserError
from ...records.panel import Panel
from ...time.periods import Periods


@dataclass(frozen=True)
class Exposure:
    """What counts are divided by: thousands of people, or failing those a size that never changes."""

    panel: Panel
    sizes: np.ndarray
    unit: str  # of a rate, in words

    def at(self, periods: Periods, known_on: np.datetime64 | None = None) -> np.ndarray:
        """Areas x periods; NaN where there is no population."""
        if self.panel.population is None:
            return np.broadcast_to(self.sizes[:, None], (len(self.sizes), len(periods)))
        return self.panel.population.at(periods, known_on) / 1000

    @property
    def rates(self) -> np.ndarray:
        return self.panel.counts / self.at(self.panel.periods)


def require_at_most(most: int, panel: Panel) -> None:
    if panel.counts.size > most:
        raise UserError(
            f"{len(panel.counts):,} areas x {len(panel.periods):,} {panel.periods.unit}s is over this tool's limit of "
            f"{most:,} area-periods. Choose a longer PERIOD, larger areas, or a shorter span with START and END."
        )


def ranks(values: np.ndarray) -> np.ndarray:
    """1 for the highest. Equal values share the better rank, and NaN has none."""
    known = ~np.isnan(values)
    # Single precision, so that rounding in an area's size cannot split a tie.
    rounded = -values[known].astype(np.float32)
    result = np.full(len(values), np.nan)
    result[known] = np.searchsorted(np.sort(rounded), rounded) + 1
    return result
