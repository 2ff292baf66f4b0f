"""Many replicates of the cases, counted in many cylinders at once.

Replicates are a sparse matrix with a row for each place, and a column for each period and then replicate. Its entries
may repeat. Counts are held in the smallest whole type, with the replicates side by side, so that a sum over a thousand
of them is a few vector instructions.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix

from .likelihood import Statistic

Deal = Callable[[int, np.random.Generator], csr_matrix]  # so many replicates
BLOCK_BYTES = 2**21  # of counts worked on at once: they should stay in the processor's cache


def batches(simulations: int, bytes_each: float, most_bytes: int) -> Iterator[slice]:
    """Equal runs of replicates that fit in memory."""
    parts = min(int(simulations * bytes_each // most_bytes) + 1, simulations)
    return (slice(simulations * at // parts, simulations * (at + 1) // parts) for at in range(parts))


def count_type(most_expected: float) -> np.dtype:
    """A type that a replicate's count overflows less than once in 1e25 cylinders, by Bernstein's inequality."""
    return np.min_scalar_type(int(most_expected + 11 * np.sqrt(most_expected) + 40))


def permuted(place: np.ndarray, period: np.ndarray, stratum: np.ndarray, shape: tuple[int, int]) -> Deal:
    """The cases' periods, shuffled among the cases of each stratum. `shape` is the places and the scanned periods.

    Only the cases dealt into scanned periods matter. Where those are a tenth of all, one shuffle gives ten replicates.
    """
    order = np.argsort(stratum, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1)
    strata = [(place[rows].astype(np.int32), np.sort(period[rows][period[rows] < shape[1]])) for rows in groups]
    slots = np.concatenate([slots for _, slots in strata]).astype(np.min_scalar_type(shape[1]))

    def deal(size: int, rng: np.random.Generator) -> csr_matrix:
        picks = [np.zeros((size, 0), np.int32)]
        for places, own in strata:
            if len(own):
                hands = len(places) // len(own)
                decks = rng.permuted(np.tile(places, (-(-size // hands), 1)), axis=1)
                picks.append(decks[:, : hands * len(own)].reshape(-1, len(own))[:size])
        starts = np.arange(size + 1) * len(slots)
        dealt = csc_matrix((np.tile(slots, size), np.hstack(picks).ravel(), starts), (shape[0], size)).tocsr()
        columns = dealt.data.astype(np.int32) * np.int32(size) + dealt.indices
        return csr_matrix((np.ones(len(columns), np.uint8), columns, dealt.indptr), (shape[0], shape[1] * size))

    return deal


def from_cells(counts: np.ndarray, place: np.ndarray, period: np.ndarray, shape: tuple[int, int]) -> csr_matrix:
    """From replicates x cells, and each cell's place and period."""
    replicate, cell = np.nonzero(counts)
    where = (place[cell], period[cell] * len(counts) + replicate)
    return csr_matrix((counts[replicate, cell], where), (shape[0], shape[1] * len(counts)))


def as_type(dealt: csr_matrix, kind: np.dtype) -> csr_matrix:
    """Unlike `astype`, this does not stop to sort and sum the entries."""
    return csr_matrix((dealt.data.astype(kind, copy=False), dealt.indices, dealt.indptr), dealt.shape)


def running_counts(dealt: csr_matrix, places: np.ndarray, starts: np.ndarray, periods: int) -> np.ndarray:
    """Groups x periods x replicates: the cases up to each period. Group g is `places[starts[g] : starts[g + 1]]`."""
    picked = dealt[places]
    counts = csr_matrix((picked.data, picked.indices, picked.indptr[starts]), (len(starts) - 1, dealt.shape[1]))
    running = counts.toarray().reshape(len(starts) - 1, periods, -1)
    for period in range(1, periods):
        running[:, period] += running[:, period - 1]
    return running


def contenders(
    counts: np.ndarray, expected: np.ndarray, statistic: Statistic, floor: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """Of cylinders x replicates, the positions whose statistic is above `floor`, which may differ by cylinder."""
    top = counts.max(axis=1)
    rows = np.flatnonzero(statistic(top, expected) > floor)
    expected, floor = expected[rows], np.broadcast_to(floor, len(top))[rows]
    too_few, enough = expected.astype(np.int64), top[rows].astype(np.int64)
    while (enough - too_few > 1).any():
        middle = (too_few + enough) // 2
        above = statistic(middle, expected) > floor
        too_few, enough = np.where(above, too_few, middle), np.where(above, middle, enough)
    found = np.flatnonzero(counts[rows] >= enough.astype(counts.dtype)[:, None])
    return rows[found // counts.shape[1]], found % counts.shape[1]
