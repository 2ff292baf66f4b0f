"""Pairs of incidents that are close in space, found with k-d trees and never by listing them all."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ...progress import Progress, silent
from ...space.places import distinct_points

Metric = Literal["euclidean", "manhattan"]
# Distances count to the nearest millimetre, so that a pair exactly on a band's edge stays on it in any CRS.
SLACK = 0.0005
_CHUNK_PAIRS = 1_500_000


@dataclass(frozen=True, eq=False)
class Events:
    """Incidents in time order."""

    xy: np.ndarray  # metres
    days: np.ndarray  # whole days
    norm: int = 2  # 2 Euclidean, 1 Manhattan

    def __len__(self) -> int:
        return len(self.days)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.xy, leafsize=32)

    def take(self, which: np.ndarray) -> "Events":
        return replace(self, xy=self.xy[which], days=self.days[which])

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        across, up = (np.abs(axis[first] - axis[second]) for axis in self.xy.T)
        return across + up if self.norm == 1 else np.sqrt(across**2 + up**2)

    def others_within(self, radii: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """Radii x events: how many others lie within each radius."""
        places, place = distinct_points(self.xy)
        found = np.empty((len(radii), len(places)), np.int64)
        step = int(np.clip(2e8 // len(self), 100, 5000))
        for start in range(0, len(places), step):
            for row, radius in enumerate(radii):
                progress(start / len(places))
                block = slice(start, start + step)
                found[row, block] = self.tree.query_ball_point(places[block], radius, self.norm, return_length=True)
        return found[:, place] - 1

    def roughly_within(self, radius: float) -> np.ndarray:
        """About how many others lie within the radius of each event, from the number in its grid cell."""
        column, row = np.floor(self.xy / max(radius, 1.0)).astype(np.int64).T
        cell = pd.factorize((column << 32) + row)[0]
        return np.minimum(np.pi * (np.bincount(cell)[cell] - 1), len(self) - 1)

    def others_within_days(self, days: int) -> np.ndarray:
        """How many others are fewer than this many days from each event."""
        calendar = np.arange(self.days[0], self.days[-1] + 1)
        within = np.searchsorted(self.days, calendar + days) - np.searchsorted(self.days, calendar - days + 1)
        return within[self.days - self.days[0]] - 1

    def pairs_by_lag(self, days: int) -> np.ndarray:
        """The pairs, at any distance, that are 0, 1, ... days apart, up to one under `days`."""
        daily = np.bincount(self.days - self.days[0])
        later = [daily[lag:] @ daily[:-lag] for lag in range(1, days)]
        return np.array([daily @ (daily - 1) // 2, *later])

    def rough_pairs(self, radius: float, days: int) -> tuple[float, float]:
        """About how many pairs lie within the radius, and how many of those are under `days` apart."""
        in_space = self.roughly_within(radius)
        return float(in_space.sum()) / 2, float(in_space @ self.others_within_days(days)) / len(self) / 2

    def close_pairs(
        self, radius: float, days: int, progress: Progress = silent
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """In chunks: the earlier and later event and the distance of pairs within `radius` and under `days` apart."""
        load = np.cumsum(np.minimum(self.roughly_within(radius), self.others_within_days(days)) + 20)
        edges = [0, *(np.flatnonzero(np.diff(load // _CHUNK_PAIRS)) + 1).tolist(), len(self)]
        # Time is scaled so that a box in three dimensions holds the pairs that are wanted.
        side = max(radius, 1.0)
        for start, end in pairwise(edges):
            progress(start / len(self))
            window = slice(start, np.searchsorted(self.days, self.days[end - 1] + days))
            points = np.column_stack([self.xy[window], (self.days[window] - self.days[start]) * side / (days - 0.5)])
            earlier, later = (KDTree(rows, balanced_tree=False) for rows in (points[: end - start], points))
            boxed = earlier.sparse_distance_matrix(later, side, np.inf, output_type="ndarray")
            forward = boxed["i"] < boxed["j"]
            first, second = start + boxed["i"][forward], start + boxed["j"][forward]
            metres = self.distances(first, second)
            near = metres <= radius
            yield first[near], second[near], metres[near]


def radii_of(metres: np.ndarray) -> np.ndarray:
    """The greatest distance under each edge. An edge of 0 is the same place."""
    return np.maximum(metres - SLACK, SLACK)
