"""The stable-risk null: dates are dealt again among the incidents, within blocks of about 12 periods.

Each period keeps its total, and each area keeps its total in each block. So uneven risk, seasons and slow
local drift all survive, and only the order of events within a block is lost.

A block's states are the bits of one 16-bit word. A shuffled deck of period bits is dealt to the areas in runs,
and an area's word is the OR of its run. Each deal is a uniformly random permutation. For large data, several
deals cut one deck at different random places, which saves most of the shuffling.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse

from ...errors import UserError
from ...progress import Progress
from ...records.panel import Panel
from ...space.neighbours import degrees
from ...time.periods import Periods
from .bits import combinations
from .fading import Links, later_lag, origins

BLOCK_PERIODS = 12  # in simulated cities this keeps false alarms near 5% under drift, as one long block does not
_LONGEST_BLOCK = 15  # periods, each a bit of one word
_WORDS_AT_ONCE = 160_000  # areas x simulations, so that the work stays in the processor's cache
_CARDS_SHUFFLED = 16_000_000  # up to this many incidents x simulations, each deal has a deck of its own
_CARDS_HELD = 8_000_000


def blocks_of(periods: Periods) -> list[np.ndarray]:
    """The positions of each block's periods. No block crosses a gap."""
    runs = np.split(np.arange(len(periods)), np.flatnonzero(np.diff(periods.numbers) > 1) + 1)
    sizes = [max(round(len(run) / BLOCK_PERIODS), -(-len(run) // _LONGEST_BLOCK)) for run in runs]
    return [block for run, size in zip(runs, sizes) for block in np.array_split(run, size)]


@dataclass(frozen=True)
class _Deck:
    """Shuffled decks, one for each lane, with the OR of every run whose length is a power of two."""

    runs: np.ndarray  # (powers x cards) x lanes
    cards: int
    areas: np.ndarray  # those that are dealt to
    first: np.ndarray  # where each one's run begins
    second: np.ndarray  # where a second power of two begins, that ends with the run
    row: np.ndarray  # where that power's part of `runs` begins
    fixed: np.ndarray  # the words of the other areas: empty, or surely full

    def deal(self, rng: np.random.Generator) -> np.ndarray:
        """Areas x lanes of words."""
        words = np.repeat(self.fixed[:, None], self.runs.shape[1], axis=1)
        if self.cards:
            cut = rng.integers(self.cards)
            ends = (
                self.runs.take(self.row + (start + cut) % self.cards, axis=0) for start in (self.first, self.second)
            )
            words[self.areas] = next(ends) | next(ends)
        return words


def _shuffle(counts: np.ndarray, lanes: int, rng: np.random.Generator) -> _Deck:
    by_area, by_period = counts.sum(axis=1), counts.sum(axis=0)
    bits = (1 << np.arange(len(by_period))).astype(np.uint16)
    full = by_area >= _surely_full(by_period)
    areas = rng.permutation(np.flatnonzero((by_area > 0) & ~full))
    lengths = by_area[areas]
    cards = int(lengths.sum())
    decks = np.empty((lanes, cards), np.uint16)
    for deck in decks:
        deck[:] = np.repeat(bits, rng.multivariate_hypergeometric(by_period, cards) if full.any() else by_period)
        rng.shuffle(deck)
    powers = np.log2(lengths).astype(int)
    runs = [np.ascontiguousarray(decks.T)]
    for power in range(powers.max(initial=0)):
        runs.append(runs[-1] | np.roll(runs[-1], -(2**power), axis=0))
    first = np.cumsum(lengths) - lengths
    fixed = np.where(full, bits[by_period > 0].sum(), 0).astype(np.uint16)
    return _Deck(np.concatenate(runs), cards, areas, first, first + lengths - 2**powers, powers * cards, fixed)


def _surely_full(by_period: np.ndarray) -> float:
    """With this many incidents, an area misses a period less than once in a billion deals."""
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
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of counts of [own, neighbours, own next, (neighbours next if `joint`), area, simulation].

    Each comes with how far its links fade, as parts x simulations.
    """
    if panel.counts.sum() >= 10**9:
        raise UserError("The counts add up to over a billion, which is the limit. Check the count field.")
    blocks, steps, areas = blocks_of(panel.periods), panel.periods.steps, len(panel.counts)
    tables = [panel.counts[:, block] for block in blocks]
    cards = 1 + sum(int(n[n < _surely_full(table.sum(axis=0))].sum()) for table in tables for n in [table.sum(axis=1)])
    lanes = int(np.clip(min(_WORDS_AT_ONCE // areas, _CARDS_HELD // cards), 1, max(simulations, 1)))
    deals_per_deck = -(-cards * simulations // _CARDS_SHUFFLED)
    lag, starts = later_lag(panel.periods), origins(panel.periods)
    movable, lasting = (
        [np.uint16(np.isin(block, positions) @ (1 << np.arange(len(block)))) for block in blocks]
        for positions in (steps, starts)
    )
    any_neighbour = _AnyNeighbour(panel.neighbours)
    decks: dict[int, _Deck] = {}
    for batch, done in enumerate(range(0, simulations, lanes)):
        moves = np.zeros((2 ** (3 + joint), areas, lanes), np.uint16)
        links = Links(joint, areas, lanes)
        next_block = [np.zeros((areas, lanes), np.uint16)] * 2
        for index in reversed(range(len(blocks))):
            progress(done / simulations)
            if batch % deals_per_deck == 0:
                decks[index] = _shuffle(tables[index], lanes, rng)
            own = decks[index].deal(rng)
            now = [own, any_neighbour(own)]
            following, later = (
                [_ahead(now[k], next_block[k], len(blocks[index]), by) for k in range(1 + joint)] for by in (1, lag)
            )
            for total, found in zip(moves, combinations(movable[index], [*now, *following])):
                total += found
            links.add([words & lasting[index] for words in (*now, *chain(*zip(following, later)))])
            next_block = now
        wanted = simulations - done
        yield moves[..., :wanted].reshape(*[2] * (3 + joint), areas, -1), links.fading(len(starts))[:, :wanted]


def _ahead(words: np.ndarray, next_block: np.ndarray, length: int, by: int) -> np.ndarray:
    """The states `by` periods on. A block with a next one in its run is at least eight periods long."""
    return (words >> by) | (next_block << max(length - by, 0))
