"""Counts as rates, and rates as ranks."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...errors import UserError
from ...records.panel import Panel
from ...time.periods import Periods


@dataclass(frozen=True)
class Exposure:
    """What counts are divided by: thousands of people, or failing those the ground, or failing that nothing."""

    panel: Panel
    square_km: np.ndarray | None = None  # of each area

    def __post_init__(self) -> None:
        if self.square_km is not None and np.shape(self.square_km) != (len(self.panel.counts),):
            raise UserError("There must be one size for each area.")

    @property
    def basis(self) -> Literal["people", "ground", "area"]:
        """Whether a rate is per 1,000 people, per square kilometre, or simply an area's count."""
        if self.panel.population is not None:
            return "people"
        return "area" if self.square_km is None else "ground"

    def at(self, periods: Periods, known_on: np.datetime64 | None = None) -> np.ndarray:
        """Areas x periods; NaN where there is no population. With `known_on`, no later census is used."""
        if self.panel.population is not None:
            return self.panel.population.at(periods, known_on) / 1000
        sizes = np.ones(len(self.panel.counts)) if self.square_km is None else np.asarray(self.square_km, float)
        return np.broadcast_to(sizes[:, None], (len(sizes), len(periods)))

    @property
    def rates(self) -> np.ndarray:
        """Areas x periods."""
        return self.panel.counts / self.at(self.panel.periods)


def require_at_most(most: int, panel: Panel) -> None:
    """Stop if the panel has more than `most` area-periods."""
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
