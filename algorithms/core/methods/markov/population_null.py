"""The paper's randomisation: each period's incidents are scattered in proportion to the population at risk."""

import numpy as np

from ...progress import Progress
from .bits import combinations, packed
from .chains import homogeneity_statistic
from .states import States

# Up to this many area-periods x simulations, each simulation has maps of its own. Beyond it, each
# period has a pool of maps, and a simulation takes one at random from each pool.
_MAP_CELLS_DRAWN = 30_000_000
_SMALLEST_POOL = 32


def simulate_homogeneity(
    states: States, population: np.ndarray, simulations: int, rng: np.random.Generator, progress: Progress
) -> np.ndarray:
    """The homogeneity statistic of each simulation. `population` is areas x periods."""
    panel = states.panel
    steps = set(panel.periods.steps.tolist())
    pool = min(simulations, max(_SMALLEST_POOL, _MAP_CELLS_DRAWN // population.size))
    touching = panel.neighbours.astype(bool)
    linked = packed(states.linked[None])

    moves = np.zeros((8, simulations), np.int64)  # [neighbours, from, to], flattened
    before: list[np.ndarray] = []
    for period, total in enumerate(panel.counts.sum(axis=0)):
        progress(period / len(panel.periods))
        maps = rng.multinomial(total, population[:, period] / population[:, period].sum(), pool) > 0
        picks = rng.permutation(simulations) % pool
        own = packed(maps)[picks]
        around = packed((touching @ maps.T).T)[picks]
        if period - 1 in steps:
            moves += [found.sum(axis=1, dtype=np.int64) for found in combinations(linked, [*before, own])]
        before = [around, own]
    return homogeneity_statistic(moves.T.reshape(-1, 2, 2, 2))
