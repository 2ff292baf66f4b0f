"""Cells of a grid that had next to no incidents at first: ground that was newly covered, or newly built on.

A rise from nothing has no meaningful percentage. A cell holds only part of such ground, so it gives less evidence than
the whole areas that `records.lapses` looks for.
"""

import numpy as np

from ...stats.significance import ratio

_FEWEST_DUE = 12  # chance leaves so many out once in 160,000 cells
_MOST_SEEN = 0.05  # of those due, as for a whole area: a few rows are always placed on ground that is not covered
_SHORTEST_DAYS = 365  # a shorter silence may be the place's own quiet season


def before_late_starts(counts: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Cells x periods: True before such a cell's incidents began. `days` is each period's length."""
    city = counts.sum(axis=0)
    city_before = np.cumsum(city) - city
    before = np.cumsum(counts, axis=1) - counts
    since = counts.sum(axis=1, keepdims=True) - before
    due = np.nan_to_num(since * ratio(city_before, city.sum() - city_before))

    long_enough = np.cumsum(days) - days >= _SHORTEST_DAYS
    could_start = long_enough & (due >= _FEWEST_DUE) & (before <= _MOST_SEEN * due)
    # Each incident before the start counts against it, so that it is not put later than it was.
    start = np.where(could_start, _MOST_SEEN * due - before, -1).argmax(axis=1)
    return np.arange(len(city)) < start[:, None]
