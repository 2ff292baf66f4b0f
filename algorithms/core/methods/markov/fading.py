"""Does the link between an area and its neighbours fade with time?

Risk that drifts slowly over a district links neighbours two periods apart nearly as much as one period apart.
Spread does not. So the later link must be clearly weaker than the one that comes soon.
"""

from typing import NamedTuple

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


class Moment(NamedTuple):
    """An area's state and its neighbours', as words with a bit for each origin."""

    own: np.ndarray
    around: np.ndarray


class Links:
    """The links of the joint chain, tallied for each area in each of `lanes` simulations.

    A link between two states is the number of origins at which both were active, less the number due from how often
    each was, summed over the areas.
    """

    _PAIRS = (
        ("around", "own soon"),
        ("around", "own later"),
        ("own", "around soon"),
        ("own", "around later"),
        ("own", "around"),
    )

    def __init__(self, areas: int, lanes: int) -> None:
        self._active = {state: np.zeros((areas, lanes), np.uint16) for pair in self._PAIRS for state in pair}
        self._both = {pair: np.zeros((areas, lanes), np.uint16) for pair in self._PAIRS}

    def add(self, now: Moment, soon: Moment, later: Moment) -> None:
        """The states at some origins, one period on, and later."""
        words = {"own": now.own, "own soon": soon.own, "own later": later.own}
        words |= {"around": now.around, "around soon": soon.around, "around later": later.around}
        for state, total in self._active.items():
            total += bit_counts(words[state])
        for (first, second), total in self._both.items():
            total += bit_counts(words[first] & words[second])

    def fading(self, origins: int) -> np.ndarray:
        """Parts x lanes: by how much each link fades beyond LEAST_FADE, in periods.

        The parts are that the area follows, that its neighbours follow, and that both move at once.
        """

        def link(first: str, second: str) -> np.ndarray:
            due = np.einsum("al,al->l", self._active[first], self._active[second], dtype=np.int64)
            return self._both[first, second].sum(axis=0, dtype=np.int64) - due / (origins or np.nan)

        soon = [link("around", "own soon"), link("own", "around soon"), link("own", "around")]
        area_later = link("around", "own later")
        neighbours_later = link("own", "around later")
        later = [area_later, neighbours_later, (area_later + neighbours_later) / 2]
        return (1 - LEAST_FADE) * np.array(soon) - later


def observed_fading(states: States) -> np.ndarray:
    """`Links.fading` of the data themselves, as parts x 1."""
    periods = states.panel.periods
    starts = origins(periods)
    moments = [
        Moment(packed(states.own[:, starts + lag]), packed(states.around[:, starts + lag]))
        for lag in (0, 1, later_lag(periods))
    ]
    links = Links(len(states.own), 1)
    for word in range(moments[0].own.shape[1]):
        links.add(*(Moment(moment.own[:, [word]], moment.around[:, [word]]) for moment in moments))
    return links.fading(len(starts))
