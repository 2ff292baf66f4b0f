"""What looks like a spree and is only record keeping: repeated rows, default geocodes and batches."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from ....space.places import default_geocodes

# Rows this close in place and time are taken for one crime, with several victims, offences or updates.
SAME_METRES, SAME_SECONDS = 25, 3600
AT_ONE_SPOT = 2  # incidents at one spot on one day that count in the test
# More than this many with the same time, this near, are a batch. Six in a week fall so by chance once in a hundred.
_SAME_TIME, _BATCH_METRES = 3, 1000


def spots(xy: np.ndarray) -> np.ndarray:
    return pd.factorize(np.round(xy) @ [1, 1j])[0]


def earlier_alike(*keys: np.ndarray) -> np.ndarray:
    """For each row, how many before it have the same keys."""
    return pd.Series(keys[0]).groupby(list(keys), sort=False).cumcount().to_numpy()


def repeats(xy: np.ndarray, times: np.ndarray, category: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows repeat an earlier one of the same category, and which repeat one of any."""
    seconds = times.astype("datetime64[s]").astype(np.int64)
    within = earlier_alike(spots(xy), seconds, category) > 0
    across, rows = within.copy(), np.flatnonzero(~within)
    scaled = np.column_stack([xy[rows] / SAME_METRES, seconds[rows] / SAME_SECONDS])
    earlier, later = rows[cKDTree(scaled, balanced_tree=False).query_pairs(1, output_type="ndarray")].T
    across[later] = True
    within[later[category[earlier] == category[later]]] = True
    return within, across


def on_default_geocodes(xy: np.ndarray, spans: Iterable[np.ndarray]) -> np.ndarray:
    """Which points lie on a spot that towers over the rest in any of these masks: a geocoder may have just failed."""
    spot = spots(xy)
    return np.isin(spot, np.concatenate([spot[rows][default_geocodes(xy[rows])] for rows in spans]))


def batches(xy: np.ndarray, times: np.ndarray, has_hours: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each incident's batch, and how many of that batch may count in one circle.

    Incidents were entered together, and count as one, where several near each other share the minute, or the first of
    a month, which often stands for an unknown date. A bare date cannot tell a batch from one night's spree.
    """
    days = times.astype("datetime64[D]")
    first = days == days.astype("datetime64[M]")
    stamps = np.where(first, days.astype("datetime64[m]"), times.astype("datetime64[m]")).astype(np.int64)
    rows, together = np.flatnonzero(first | has_hours), np.zeros(len(xy), bool)
    points = np.column_stack([xy[rows] / _BATCH_METRES, 2 * stamps[rows]])
    tree = cKDTree(points, balanced_tree=False)
    together[rows] = np.isfinite(tree.query(points, [_SAME_TIME + 1], distance_upper_bound=1)[0][:, 0])
    return 2 * stamps + together, np.where(together, 1, _SAME_TIME)
