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
    panel, steps = states.panel, set(states.panel.periods.steps.tolist())
    pool = min(simulations, max(_SMALLEST_POOL, _MAP_CELLS_DRAWN // population.size))
    touching, linked = panel.neighbours.astype(bool), packed(states.linked[None])
    counts = np.zeros((8, simulations), np.int64)
    earlier: list[np.ndarray] = []
    for t, total in enumerate(panel.counts.sum(axis=0)):
        progress(t / len(panel.periods))
        own = rng.multinomial(total, population[:, t] / population[:, t].sum(), pool) > 0
        picks = rng.permutation(simulations) % pool
        now = [packed((touching @ own.T).T)[picks], packed(own)[picks]]
        if t - 1 in steps:
            counts += [found.sum(axis=1, dtype=np.int64) for found in combinations(linked, [*earlier, now[1]])]
        earlier = now
    return homogeneity_statistic(counts.T.reshape(-1, 2, 2, 2))
