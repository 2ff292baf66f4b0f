"""Near repeats from locations and day numbers, without QGIS."""

import numpy as np

from crimedynamics.algorithms.core.methods.patrol.near_repeat import NearRepeatSettings, near_repeat
from crimedynamics.algorithms.core.methods.patrol.pairs import PairIndex
from crimedynamics.algorithms.core.records.incidents import Incidents


def in_order(xy, days):
    order = np.argsort(days, kind="stable")
    return PairIndex(xy[order], days[order])


def near_repeats(xy, days, rng, simulations=999):
    """With the default bands."""
    incidents = Incidents(xy=xy, times=days.astype("datetime64[D]"))
    return near_repeat(incidents, NearRepeatSettings(simulations=simulations), rng=rng)
