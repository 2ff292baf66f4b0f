"""What looks like a spree and is only record keeping: repeated rows, default geocodes and batches."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import cKDTree

from ....space.places import default_geocodes

# Rows this close in place and time are taken for one crime, with several victims, offences or updates. Chosen by eye.
SAME_METRES, SAME_SECONDS = 25, 3600
AT_ONE_SPOT = 2  # incidents at one spot on one day that count in the test: one fewer than an alert needs
# More than this many with the same time, this near, are a batch. Six in a week fall so by chance once in a hundred.
_SAME_TIME, _BATCH_METRES = 3, 1000


@dataclass(frozen=True)
class Repeats:
    """Which rows tell of the same crime as an earlier row."""

    of_own_category: np.ndarray
    of_any_category: np.ndarray


@dataclass(frozen=True)
class Batches:
    """Incidents with the same number may have been entered together."""

    number: np.ndarray
    limit: np.ndarray  # how many of its batch may count in one circle


def spots(xy: np.ndarray) -> np.ndarray:
    """A number for each point, which is the same for those that agree to the metre."""
    east, north = np.round(xy).astype(np.int64).T
    return pd.factorize(east * 2**32 + north)[0]


def earlier_alike(*keys: np.ndarray) -> np.ndarray:
    """For each row, how many before it have the same keys."""
    return pd.Series(keys[0]).groupby(list(keys), sort=False).cumcount().to_numpy()


def repeats(xy: np.ndarray, times: np.ndarray, category: np.ndarray) -> Repeats:
    """Of rows in order of time, those that lie within 25 m and an hour of an earlier one."""
    seconds = times.astype("datetime64[s]").astype(np.int64)
    # Exact copies go first, as a thousand of them would make half a million pairs.
    of_own = earlier_alike(spots(xy), seconds, category) > 0
    of_any = of_own.copy()
    rows = np.flatnonzero(~of_own)
    scaled = np.column_stack([xy[rows] / SAME_METRES, seconds[rows] / SAME_SECONDS])
    earlier, later = rows[cKDTree(scaled, balanced_tree=False).query_pairs(1, output_type="ndarray")].T
    of_any[later] = True
    of_own[later[category[earlier] == category[later]]] = True
    return Repeats(of_own, of_any)


def on_default_geocodes(xy: np.ndarray, spans: Iterable[np.ndarray]) -> np.ndarray:
    """Which points lie on a spot that towers over the rest in any of these masks: a geocoder may have just failed."""
    spot = spots(xy)
    return np.isin(spot, np.concatenate([spot[rows][default_geocodes(xy[rows])] for rows in spans]))


def batches(xy: np.ndarray, times: np.ndarray, has_hours: bool) -> Batches:
    """The batches of incidents that are dated to the day or better.

    Incidents were entered together, and count as one, where several near each other share the minute, or the first of
    a month, which often stands for an unknown date. A bare date cannot tell a batch from one night's spree.
    """
    days = times.astype("datetime64[D]")
    on_the_first = days == days.astype("datetime64[M]")
    minute = np.where(on_the_first, days.astype("datetime64[m]"), times.astype("datetime64[m]")).astype(np.int64)
    rows = np.flatnonzero(on_the_first | has_hours)
    # Scaled so that two points lie within 1 only if they are near and share the minute.
    points = np.column_stack([xy[rows] / _BATCH_METRES, 2 * minute[rows]])
    distance, _ = cKDTree(points, balanced_tree=False).query(points, [_SAME_TIME + 1], distance_upper_bound=1)
    together = np.zeros(len(xy), bool)
    together[rows] = np.isfinite(distance[:, 0])
    return Batches(2 * minute + together, np.where(together, 1, _SAME_TIME))
