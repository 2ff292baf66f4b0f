"""The stable-risk null: dates are permuted among the incidents, within blocks of about 12 periods.

Each period keeps its total, and each area keeps its total in each block. So uneven risk, seasons and slow
local drift all survive, and only the order of events within a block is lost.

The steps, for one block:

1. Write each incident's period as one bit of a 16-bit word, and shuffle the list of these bits.
2. Give each area a run of that list, as long as its own count. This is a uniformly random permutation of the dates.
3. The OR of an area's run is its word: the periods in which it is active.

For large data, several permutations start one shuffled list at different random places, which saves most of the
shuffling. Many simulations are worked side by side, each in a lane of the arrays.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...errors import UserError
from ...progress import Progress
from ...records.panel import Panel
from ...space.neighbours import degrees
from ...time.periods import Periods
from .bits import combinations
from .fading import Links, Moment, later_lag, origins

BLOCK_PERIODS = 12  # in simulated cities this keeps false alarms near 5% under drift, as one long block does not
_LONGEST_BLOCK = 15  # periods, each a bit of one word
_WORDS_AT_ONCE = 160_000  # areas x simulations, so that the work stays in the processor's cache
_INCIDENTS_SHUFFLED = 16_000_000  # up to this many incidents x simulations, each permutation is shuffled afresh
_INCIDENTS_HELD = 8_000_000  # incidents x simulations in memory at once


def blocks_of(periods: Periods) -> list[np.ndarray]:
    """The positions of each block's periods. No block crosses a gap."""
    runs = np.split(np.arange(len(periods)), np.flatnonzero(np.diff(periods.numbers) > 1) + 1)
    blocks = []
    for run in runs:
        number = max(round(len(run) / BLOCK_PERIODS), math.ceil(len(run) / _LONGEST_BLOCK))
        blocks += np.array_split(run, number)
    return blocks


class Batch(NamedTuple):
    """Some simulations."""

    moves: np.ndarray  # counts of [own, neighbours, own next, (neighbours next, if joint), area, simulation]
    fading: np.ndarray  # of the joint chain's links, as parts x simulations; empty unless joint


@dataclass(frozen=True, kw_only=True)
class _ShuffledDates:
    """A shuffled list of period bits for each lane, with the OR of every run whose length is a power of two."""

    runs: np.ndarray  # (powers x incidents) x lanes
    incidents: int
    areas: np.ndarray  # those that are given a run
    first: np.ndarray  # where each one's run begins
    second: np.ndarray  # where a second power of two begins, that ends with the run
    row: np.ndarray  # where that power's part of `runs` begins
    fixed: np.ndarray  # the words of the other areas: empty, or surely full

    def permutation(self, rng: np.random.Generator) -> np.ndarray:
        """Each area's word under one permutation of the dates, as areas x lanes."""
        words = np.repeat(self.fixed[:, None], self.runs.shape[1], axis=1)
        if self.incidents:
            shift = rng.integers(self.incidents)
            # Two runs whose length is a power of two cover any run, and OR does not mind their overlap.
            head = self.runs.take(self.row + (self.first + shift) % self.incidents, axis=0)
            tail = self.runs.take(self.row + (self.second + shift) % self.incidents, axis=0)
            words[self.areas] = head | tail
        return words


def _shuffle(counts: np.ndarray, lanes: int, rng: np.random.Generator) -> _ShuffledDates:
    """Areas that would surely be active in every period are given no run."""
    by_area = counts.sum(axis=1)
    by_period = counts.sum(axis=0)
    bits = (1 << np.arange(len(by_period))).astype(np.uint16)
    full = by_area >= _surely_full(by_period)
    areas = rng.permutation(np.flatnonzero((by_area > 0) & ~full))
    lengths = by_area[areas]
    incidents = int(lengths.sum())

    lists = np.empty((lanes, incidents), np.uint16)
    for lane in lists:
        drawn_by_period = rng.multivariate_hypergeometric(by_period, incidents) if full.any() else by_period
        lane[:] = np.repeat(bits, drawn_by_period)
        rng.shuffle(lane)

    powers = np.log2(lengths).astype(int)
    runs = [np.ascontiguousarray(lists.T)]
    for power in range(powers.max(initial=0)):
        runs.append(runs[-1] | np.roll(runs[-1], -(2**power), axis=0))
    first = np.cumsum(lengths) - lengths
    return _ShuffledDates(
        runs=np.concatenate(runs),
        incidents=incidents,
        areas=areas,
        first=first,
        second=first + lengths - 2**powers,
        row=powers * incidents,
        fixed=np.where(full, bits[by_period > 0].sum(), 0).astype(np.uint16),
    )


def _surely_full(by_period: np.ndarray) -> float:
    """With this many incidents, an area misses a period less than once in a billion permutations."""
    return 24 * by_period.sum() / by_period[by_period > 0].min() if by_period.any() else np.inf


class _AnyNeighbour:
    """The OR of each area's neighbours' words: first all first neighbours, then all second ones, and so on."""

    def __init__(self, neighbours: sparse.csr_matrix) -> None:
        degree = degrees(neighbours)
        busiest_first = np.argsort(-degree, kind="stable")
        self.place = np.argsort(busiest_first)
        starts = neighbours.indptr[busiest_first]
        self.rounds = [neighbours.indices[starts[: (degree > k).sum()] + k] for k in range(degree.max(initial=0))]

    def __call__(self, words: np.ndarray) -> np.ndarray:
        found = np.zeros_like(words)
        for others in self.rounds:
            found[: len(others)] |= words.take(others, axis=0)
        return found.take(self.place, axis=0)


def shuffled_moves(
    panel: Panel, joint: bool, simulations: int, rng: np.random.Generator, progress: Progress
) -> Iterator[Batch]:
    """The moves of each simulation, in batches. A batch's simulations are its lanes."""
    if panel.counts.sum() >= 10**9:
        raise UserError("The counts add up to over a billion, which is the limit. Check the count field.")
    periods, areas = panel.periods, len(panel.counts)
    blocks = blocks_of(periods)
    tables = [panel.counts[:, block] for block in blocks]
    incidents = 1 + sum(map(_incidents_permuted, tables))
    lanes = int(np.clip(min(_WORDS_AT_ONCE // areas, _INCIDENTS_HELD // incidents), 1, max(simulations, 1)))
    batches_per_shuffle = math.ceil(incidents * simulations / _INCIDENTS_SHUFFLED)

    starts = origins(periods)
    step_bits = [_bits_of(periods.steps, block) for block in blocks]
    origin_bits = [_bits_of(starts, block) for block in blocks]
    any_neighbour = _AnyNeighbour(panel.neighbours)
    axes = 4 if joint else 3
    shuffled: dict[int, _ShuffledDates] = {}
    for batch, done in enumerate(range(0, simulations, lanes)):
        moves = np.zeros((2**axes, areas, lanes), np.uint16)
        links = Links(areas, lanes)
        next_block = Moment(*np.zeros((2, areas, lanes), np.uint16))
        # Backwards, since a block's last move ends in the block after it.
        for index in reversed(range(len(blocks))):
            progress(done / simulations)
            if batch % batches_per_shuffle == 0:
                shuffled[index] = _shuffle(tables[index], lanes, rng)
            own = shuffled[index].permutation(rng)
            now = Moment(own, any_neighbour(own))
            soon = _ahead(now, next_block, len(blocks[index]), 1)
            for total, found in zip(moves, combinations(step_bits[index], [*now, *soon][:axes])):
                total += found
            if joint:
                later = _ahead(now, next_block, len(blocks[index]), later_lag(periods))
                mask = origin_bits[index]
                links.add(*(Moment(each.own & mask, each.around & mask) for each in (now, soon, later)))
            next_block = now
        wanted = simulations - done
        fading = links.fading(len(starts))[:, :wanted] if joint else np.empty(0)
        yield Batch(moves[..., :wanted].reshape(*[2] * axes, areas, -1), fading)


def _incidents_permuted(counts: np.ndarray) -> int:
    by_area = counts.sum(axis=1)
    return int(by_area[by_area < _surely_full(counts.sum(axis=0))].sum())


def _bits_of(positions: np.ndarray, block: np.ndarray) -> np.uint16:
    """A word that marks which of a block's periods are among these."""
    return np.uint16(np.isin(block, positions) @ (1 << np.arange(len(block))))


def _ahead(now: Moment, next_block: Moment, length: int, by: int) -> Moment:
    """The states `by` periods on. A block with a next one in its run is at least eight periods long."""
    return Moment(*((words >> by) | (following << max(length - by, 0)) for words, following in zip(now, next_block)))
