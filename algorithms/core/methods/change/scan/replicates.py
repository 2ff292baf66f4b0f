"""Many replicates of the cases, counted in many cylinders at once.

Replicates are a sparse matrix with a row for each place, and a column for each period and then replicate. Its entries
may repeat. Counts are held in the smallest whole type, with the replicates side by side, so that a sum over a thousand
of them is a few vector instructions.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix

from .likelihood import Statistic

Simulate = Callable[[int, np.random.Generator], csr_matrix]  # draws so many replicates
BLOCK_BYTES = 2**21  # of counts worked on at once: they should stay in the processor's cache


class Shape(NamedTuple):
    """The size of a table of places by the periods that are scanned."""

    places: int
    periods: int


@dataclass(frozen=True)
class Contenders:
    """Pairs of a cylinder and a replicate."""

    cylinder: np.ndarray
    replicate: np.ndarray


def batches(simulations: int, bytes_each: float, most_bytes: int) -> Iterator[slice]:
    """Equal runs of replicates that fit in memory."""
    parts = min(int(simulations * bytes_each // most_bytes) + 1, simulations)
    return (slice(simulations * at // parts, simulations * (at + 1) // parts) for at in range(parts))


def count_type(most_expected: float) -> np.dtype:
    """A type that a replicate's count overflows less than once in 1e25 cylinders, by Bernstein's inequality."""
    return np.min_scalar_type(int(most_expected + 11 * np.sqrt(most_expected) + 40))


def permutations(place: np.ndarray, period: np.ndarray, stratum: np.ndarray, shape: Shape) -> Simulate:
    """Replicates in which the cases' periods are permuted among the cases of each stratum.

    Only the cases that get a scanned period matter, so a replicate is a random choice of cases for those periods.
    Where they are a tenth of all cases, the ten tenths of one permutation give ten replicates.
    """
    order = np.argsort(stratum, kind="stable")
    strata = np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1)
    places = [place[rows].astype(np.int32) for rows in strata]
    scanned = [np.sort(period[rows][period[rows] < shape.periods]) for rows in strata]
    periods = np.concatenate(scanned).astype(np.min_scalar_type(shape.periods))

    def simulate(size: int, rng: np.random.Generator) -> csr_matrix:
        chosen = [_choices(own, len(wanted), size, rng) for own, wanted in zip(places, scanned) if len(wanted)]
        chosen_places = np.hstack([np.zeros((size, 0), np.int32), *chosen]).ravel()
        starts = np.arange(size + 1) * len(periods)
        # Places x replicates, holding each case's period. The conversion is a counting sort by place.
        by_place = csc_matrix((np.tile(periods, size), chosen_places, starts), (shape.places, size)).tocsr()
        columns = by_place.data.astype(np.int32) * np.int32(size) + by_place.indices
        ones = np.ones(len(columns), np.uint8)
        return csr_matrix((ones, columns, by_place.indptr), (shape.places, shape.periods * size))

    return simulate


def _choices(values: np.ndarray, wanted: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """`size` rows, each of `wanted` values that are drawn without replacement."""
    per_permutation = len(values) // wanted
    permuted = rng.permuted(np.tile(values, (math.ceil(size / per_permutation), 1)), axis=1)
    return permuted[:, : per_permutation * wanted].reshape(-1, wanted)[:size]


def from_cells(counts: np.ndarray, place: np.ndarray, period: np.ndarray, shape: Shape) -> csr_matrix:
    """Replicates from a table of replicates x cells, and each cell's place and period."""
    replicate, cell = np.nonzero(counts)
    where = (place[cell], period[cell] * len(counts) + replicate)
    return csr_matrix((counts[replicate, cell], where), (shape.places, shape.periods * len(counts)))


def as_type(replicates: csr_matrix, kind: np.dtype) -> csr_matrix:
    """The same replicates in another type. Unlike `astype`, this does not stop to sort and sum the entries."""
    if replicates.dtype == kind:
        return replicates
    return csr_matrix((replicates.data.astype(kind), replicates.indices, replicates.indptr), replicates.shape)


def running_counts(replicates: csr_matrix, places: np.ndarray, starts: np.ndarray, periods: int) -> np.ndarray:
    """Groups x periods x replicates: the cases up to each period. Group g is `places[starts[g] : starts[g + 1]]`."""
    groups = len(starts) - 1
    picked = replicates[places]
    # Joining a group's rows into one repeats its entries, which `toarray` adds up.
    joined = csr_matrix((picked.data, picked.indices, picked.indptr[starts]), (groups, replicates.shape[1]))
    running = joined.toarray().reshape(groups, periods, -1)
    for period in range(1, periods):
        running[:, period] += running[:, period - 1]
    return running


def contenders(counts: np.ndarray, expected: np.ndarray, statistic: Statistic, floor: np.ndarray | float) -> Contenders:
    """Of cylinders x replicates, those whose statistic is above `floor`, which may differ by cylinder.

    Logarithms are slow. So each cylinder's least count that passes is found by bisection, and counts are compared.
    """
    highest = counts.max(axis=1)
    hopeful = np.flatnonzero(statistic(highest, expected) > floor)
    expected = expected[hopeful]
    floor = np.broadcast_to(floor, len(highest))[hopeful]
    too_few = expected.astype(np.int64)
    enough = highest[hopeful].astype(np.int64)
    while (enough - too_few > 1).any():
        middle = (too_few + enough) // 2
        passes = statistic(middle, expected) > floor
        too_few = np.where(passes, too_few, middle)
        enough = np.where(passes, middle, enough)
    found = np.flatnonzero(counts[hopeful] >= enough.astype(counts.dtype)[:, None])
    row, replicate = np.divmod(found, counts.shape[1])
    return Contenders(hopeful[row], replicate)
