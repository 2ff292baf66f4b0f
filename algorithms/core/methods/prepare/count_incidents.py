"""Incidents totalled by area and by period."""

from dataclasses import dataclass

import numpy as np

from ...stats.ranking import highest


@dataclass(frozen=True)
class Counts:
    by_area: np.ndarray
    by_period: np.ndarray  # NaN where a count in it is blank
    in_no_period: int  # incidents of incomplete periods
    leading: np.ndarray  # the positions of the areas with most

    @property
    def total(self) -> int:
        return int(self.by_area.sum())

    @property
    def shares(self) -> np.ndarray:
        return self.by_area / max(self.total, 1)

    @property
    def extremes(self) -> tuple[int, int] | None:
        """The busiest period and the quietest, if two are known."""
        if np.isfinite(self.by_period).sum() < 2:
            return None
        return int(np.nanargmax(self.by_period)), int(np.nanargmin(self.by_period))


def count_incidents(
    area: np.ndarray, period: np.ndarray, counts: np.ndarray, blank: np.ndarray, areas: int, periods: int
) -> Counts:
    """From each row's area, period (-1 for none), count, and whether that count is blank."""
    by_area, inside = np.bincount(area, counts, areas).astype(np.int64), period >= 0
    by_period = np.bincount(period[inside], counts[inside], periods).astype(float)
    by_period[period[inside & blank]] = np.nan
    return Counts(by_area, by_period, int(counts[~inside].sum()), highest(by_area))
