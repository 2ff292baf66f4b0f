"""Simulated grids of counts, with and without contagion."""

import numpy as np
from scipy import ndimage

from crimedynamics.algorithms.core.records.panel import Panel
from crimedynamics.algorithms.core.space.neighbours import contiguity
from crimedynamics.algorithms.core.time.periods import Periods

from .shapes import square_shapes


def grid_panel(counts, across, **more):
    neighbours = contiguity(square_shapes(across, len(counts) // across), "queen")
    return Panel(np.asarray(counts), Periods("month", 540 + np.arange(np.shape(counts)[1])), neighbours, **more)


def simulate_counts(rng, side=20, months=48, level=0.2, drift=0.1, contagion=0.0):
    """Uneven risk, seasons and slow local drift. `contagion` adds to the rate after active neighbours."""

    def field():
        values = ndimage.gaussian_filter(rng.normal(size=(side, side)), 2)
        return ((values - values.mean()) / values.std()).ravel()

    years = (np.arange(months) - months / 2) / 12
    rates = level * np.exp(0.9 * field()[:, None] + drift * field()[:, None] * years + 0.35 * np.sin(2 * np.pi * years))
    counts, around = np.zeros(rates.shape, int), np.zeros(side * side)
    for t in range(months):
        counts[:, t] = rng.poisson(rates[:, t] + contagion * around)
        active = counts[:, t].reshape(side, side) > 0
        around = ndimage.maximum_filter(active, footprint=[[1, 1, 1], [1, 0, 1], [1, 1, 1]], mode="constant").ravel()
    return counts
