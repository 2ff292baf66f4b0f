"""Does the link between an area and its neighbours fade with time?

Risk that drifts slowly over a district links neighbours two periods apart nearly as much as one period apart.
Spread does not. So the later link must be clearly weaker than the one that comes soon.
"""

import numpy as np

from ...time.periods import Periods
from .bits import bit_counts, packed
from .states import States

# The share of a link that must be gone. Moving each date at random, by 90 days (sd), turns even a link that lasts
# one day into drift, and that loses 21% from the first month to the second, within blocks of 12.
LEAST_FADE = 0.25
# Spread lasts some weeks, so short periods must look further on. Day 8 is the same weekday as day 1.
_LATER = {"day": 8, "week": 4}


def later_lag(periods: Periods) -> int:
    """How many periods on counts as later."""
    return _LATER.get(periods.unit, 2)


def origins(periods: Periods) -> np.ndarray:
    """The positions from which the periods run on to the later one with no gap."""
    lag = later_lag(periods)
    return np.flatnonzero(periods.numbers[lag:] - periods.numbers[:-lag] == lag)


class Links:
    """Tallies the states of each area at the origins, one period on and later, for each of `lanes` simulations."""

    def __init__(self, joint: bool, areas: int, lanes: int) -> None:
        # The states are numbered: own and neighbours' at the origin, own soon and later, neighbours' soon and later.
        self.pairs = [(1, 2), (1, 3), (0, 4), (0, 5), (0, 1)] if joint else [(1, 2), (1, 3)]
        self.active = {state: np.zeros((areas, lanes), np.uint16) for pair in self.pairs for state in pair}
        self.both = np.zeros((len(self.pairs), areas, lanes), np.uint16)

    def add(self, states: list[np.ndarray]) -> None:
        """Each state is a word of bits, one for each origin."""
        for state, total in self.active.items():
            total += bit_counts(states[state])
        for total, (first, second) in zip(self.both, self.pairs):
            total += bit_counts(states[first] & states[second])

    def fading(self, origins: int) -> np.ndarray:
        """Parts x lanes: by how much the link fades beyond LEAST_FADE, in periods.

        A link is the number of times that both were active, less the number due from how often each was, summed over
        the areas. The parts: the area follows; and in the joint test, its neighbours follow, and both move at once.
        """
        due = [np.einsum("al,al->l", self.active[a], self.active[b], dtype=np.int64) for a, b in self.pairs]
        links = self.both.sum(axis=1, dtype=np.int64) - np.array(due) / (origins or np.nan)
        later = links[1::2] if len(links) == 2 else np.array([links[1], links[3], (links[1] + links[3]) / 2])
        return (1 - LEAST_FADE) * links[::2] - later


def observed_fading(states: States, joint: bool) -> np.ndarray:
    periods, own, around = states.panel.periods, states.own, states.around
    start, lag = origins(periods), later_lag(periods)
    shifted = [(own, 0), (around, 0), (own, 1), (own, lag), (around, 1), (around, lag)]
    words = [packed(active[:, start + by]) for active, by in shifted]
    links = Links(joint, len(own), 1)
    for word in range(words[0].shape[1]):
        links.add([state[:, word, None] for state in words])
    return links.fading(len(start))
