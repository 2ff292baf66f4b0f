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
from ...space.lattice import square_keys
from ...space.places import distinct_points

Metric = Literal["euclidean", "manhattan"]
# Distances count to the nearest millimetre, so that a pair exactly on a band's edge stays on it in any CRS.
SLACK = 0.0005
_CHUNK_PAIRS = 1_500_000  # some tens of megabytes at a time
_PAIRS_PER_ROW = 20  # what an incident costs in a chunk even if it has no pairs


@dataclass(frozen=True, kw_only=True)
class Pairs:
    """Pairs of incidents, by their positions."""

    earlier: np.ndarray
    later: np.ndarray
    metres: np.ndarray


@dataclass(frozen=True, kw_only=True)
class PairCounts:
    """About how many pairs a search would find."""

    in_space: float  # within the radius
    in_both: float  # of those, under so many days apart


@dataclass(frozen=True, eq=False)
class PairIndex:
    """Finds the close pairs among single incidents, which must be in order of time."""

    xy: np.ndarray  # metres
    days: np.ndarray  # whole days
    norm: int = 2  # 2 Euclidean, 1 Manhattan

    def __len__(self) -> int:
        return len(self.days)

    @cached_property
    def tree(self) -> KDTree:
        """The k-d tree of their locations."""
        return KDTree(self.xy, leafsize=32)

    def take(self, which: np.ndarray) -> "PairIndex":
        """Some of them, by a mask."""
        return replace(self, xy=self.xy[which], days=self.days[which])

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The metres between these two lists of incidents, pair by pair."""
        across, up = (np.abs(axis[first] - axis[second]) for axis in self.xy.T)
        return across + up if self.norm == 1 else np.sqrt(across**2 + up**2)

    def others_within(self, radii: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """Radii x incidents: how many others lie within each radius."""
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
        """About how many others lie within the radius of each incident, from the number in its grid cell."""
        cell = pd.factorize(square_keys(self.xy, max(radius, 1.0)))[0]
        return np.minimum(np.pi * (np.bincount(cell)[cell] - 1), len(self) - 1)

    def others_within_days(self, days: int) -> np.ndarray:
        """How many others are fewer than this many days from each incident."""
        calendar = np.arange(self.days[0], self.days[-1] + 1)
        within = np.searchsorted(self.days, calendar + days) - np.searchsorted(self.days, calendar - days + 1)
        return within[self.days - self.days[0]] - 1

    def pairs_by_lag(self, days: int) -> np.ndarray:
        """The pairs, at any distance, that are 0, 1, ... days apart, up to one under `days`."""
        daily = np.bincount(self.days - self.days[0])
        later = [daily[lag:] @ daily[:-lag] for lag in range(1, days)]
        return np.array([daily @ (daily - 1) // 2, *later])

    def rough_pairs(self, radius: float, days: int) -> PairCounts:
        """Estimate the pairs without finding them, as if place and time were independent."""
        in_space = self.roughly_within(radius)
        share_in_time = self.others_within_days(days) / len(self)
        return PairCounts(in_space=float(in_space.sum()) / 2, in_both=float(in_space @ share_in_time) / 2)

    def close_pairs(self, radius: float, days: int, progress: Progress = silent) -> Iterator[Pairs]:
        """In chunks: the pairs within `radius` and under `days` apart."""
        most_pairs = np.minimum(self.roughly_within(radius), self.others_within_days(days))
        chunk = np.cumsum(most_pairs + _PAIRS_PER_ROW) // _CHUNK_PAIRS
        edges = [0, *(np.flatnonzero(np.diff(chunk)) + 1).tolist(), len(self)]
        # Time is scaled so that a box in three dimensions holds the pairs that are wanted.
        side = max(radius, 1.0)
        for start, end in pairwise(edges):
            progress(start / len(self))
            window = slice(start, np.searchsorted(self.days, self.days[end - 1] + days))
            scaled_time = (self.days[window] - self.days[start]) * side / (days - 0.5)
            points = np.column_stack([self.xy[window], scaled_time])
            in_chunk = KDTree(points[: end - start], balanced_tree=False)
            in_window = KDTree(points, balanced_tree=False)
            boxed = in_chunk.sparse_distance_matrix(in_window, side, np.inf, output_type="ndarray")
            forward = boxed["i"] < boxed["j"]
            earlier = start + boxed["i"][forward]
            later = start + boxed["j"][forward]
            metres = self.distances(earlier, later)
            near = metres <= radius
            yield Pairs(earlier=earlier[near], later=later[near], metres=metres[near])


def radii_of(metres: np.ndarray) -> np.ndarray:
    """The greatest distance under each edge. An edge of 0 is the same place."""
    return np.maximum(metres - SLACK, SLACK)
