"""The layers of `jointmarkov`."""

import numpy as np

from ....ui.styles import CLEAR, categories
from ...core.methods.markov.joint_markov import JointChain
from ...core.records.panel import spread
from ...layers.areas import Areas
from ...layers.results import Layer, whole

_LEGEND = {
    0: ("Area and neighbours quiet", CLEAR),
    1: ("Only the neighbours active", "#92c5de"),
    2: ("Only the area active", "#fdb863"),
    3: ("Area and neighbours active", "#b2182b"),
}


def joint_states(chain: JointChain, areas: Areas) -> Layer:
    states, joint, shares = chain.states, chain.states.joint, chain.shares
    usual, latest, both, chance = (
        spread(np.where(states.linked, values, np.nan), states.kept)
        for values in (shares.argmax(axis=0), joint[:, -1], shares[3], chain.joint.probabilities[joint[:, -1], 3])
    )
    unknown, last = np.isnan(usual), states.panel.periods.labels[-1]
    columns = {
        "state": ("Usual joint state", whole(usual)),
        "last_state": (f"Joint state in {last}", whole(latest)),
        "share_both": ("Share of periods with both active", both),
        "p_both": ("The chain's chance of both active next period", chance),
    }
    missing = "No neighbours or no population" if unknown.any() else ""
    styles = [categories(field, columns[field][0], _LEGEND, missing=missing) for field in ("state", "last_state")]
    return areas.layer("Joint states", columns, *styles)


def transitions(chain: JointChain) -> Layer:
    start, end = np.indices((4, 4)).reshape(2, -1)
    columns = {
        "from_state": ("State now (2 x own + neighbours)", start),
        "to_state": ("State next period", end),
        "count": ("Moves", chain.joint.counts.ravel()),
        "probability": ("Chance", chain.joint.probabilities.ravel()),
        "independent": ("Chance if independent", chain.if_independent.ravel()),
    }
    return Layer("Joint transitions", columns)
