"""Incidents totalled by area and by period."""

from dataclasses import dataclass

import numpy as np

from ...stats.ranking import highest


@dataclass(frozen=True, kw_only=True)
class Counts:
    """The totals of each area and of each period."""

    by_area: np.ndarray
    by_period: np.ndarray  # NaN where a count in it is blank
    in_no_period: int  # incidents of incomplete periods

    @property
    def total(self) -> int:
        """All the incidents, those of incomplete periods too."""
        return int(self.by_area.sum())

    @property
    def shares(self) -> np.ndarray:
        """Each area's share of the total."""
        return self.by_area / max(self.total, 1)

    @property
    def leading(self) -> np.ndarray:
        """The positions of the areas with most incidents, from the top down."""
        return highest(self.by_area)

    @property
    def can_compare_periods(self) -> bool:
        """Whether the totals of two periods or more are known."""
        return bool(np.isfinite(self.by_period).sum() >= 2)

    @property
    def busiest(self) -> int:
        """The position of the period with most incidents."""
        return int(np.nanargmax(self.by_period))

    @property
    def quietest(self) -> int:
        """The position of the period with fewest."""
        return int(np.nanargmin(self.by_period))


def count_incidents(
    area: np.ndarray,
    period: np.ndarray,
    *,
    counts: np.ndarray | None = None,
    blank: np.ndarray | None = None,
    areas: int = 0,
    periods: int = 0,
) -> Counts:
    """Total the incidents of each area and of each period.

    An area's total is the sum of its rows' counts. So is a period's, unless one of them is blank: then it is unknown.

    Parameters
    ----------
    area, period : ndarray of int
        Each row's area and period, from 0. A period of -1 is an incomplete one, whose rows count in their areas only.
    counts : ndarray, optional
        The incidents that each row stands for. By default one.
    blank : ndarray of bool, optional
        The rows whose count is not known.
    areas, periods : int, optional
        How many there are, where the last ones may have no rows.

    Returns
    -------
    Counts
    """
    counts = np.ones(len(area)) if counts is None else counts
    in_a_period = period >= 0
    by_area = np.bincount(area, counts, areas).astype(np.int64)
    by_period = np.bincount(period[in_a_period], counts[in_a_period], periods).astype(float)
    if blank is not None:
        by_period[period[in_a_period & blank]] = np.nan
    return Counts(by_area=by_area, by_period=by_period, in_no_period=int(counts[~in_a_period].sum()))
