"""Counting combinations of states, sixteen at a time, where each state is one bit."""

from collections.abc import Iterator, Sequence

import numpy as np


def packed(states: np.ndarray) -> np.ndarray:
    """Each row of states as the bits of 16-bit words."""
    whole_words = np.pad(states, ((0, 0), (0, -states.shape[1] % 16)))
    return np.ascontiguousarray(np.packbits(whole_words, axis=1)).view(np.uint16)


def bit_counts(words: np.ndarray) -> np.ndarray:
    """The number of ones in each 16-bit word. numpy has this built in only from version 2."""
    # The bits are summed in twos, then fours, then eights; the product adds the two bytes.
    ones = words - ((words >> 1) & 0x5555)
    ones = (ones & 0x3333) + ((ones >> 2) & 0x3333)
    ones += ones >> 4
    ones &= 0x0F0F
    ones *= 0x0101
    ones >>= 8
    return ones


def combinations(among: np.ndarray | np.uint16, states: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """For each combination of the states, in binary order, how many of the bits in `among` have it."""
    if not states:
        yield bit_counts(np.asarray(among))
        return
    on = among & states[0]
    yield from combinations(among ^ on, states[1:])
    yield from combinations(on, states[1:])
