"""The layers of `spatialmarkov`."""

import numpy as np

from ....ui.styles import Outline, diverging, graduated
from ....ui.words import percent
from ...core.methods.markov.spatial_markov import ConditionalChains
from ...core.records.panel import spread
from ...core.stats.significance import LEVEL
from ...layers.areas import Areas
from ...layers.results import Layer


def chances(chains: ConditionalChains, areas: Areas) -> Layer:
    states, panel = chains.states, chains.states.panel
    unit, following = panel.periods.unit, panel.periods.following().labels[0]
    p_next, p_chain, excess, q = (
        spread(values, states.kept)
        for values in (chains.p_next, chains.p_chain, chains.spillover.excess, chains.spillover.q)
    )
    title = f"Chance of an incident, {following}"
    columns = {
        "p_next": (title, p_next),
        "p_chain": ("The same by the Markov chain alone", p_chain),
        "spillover": (f"Extra active {unit}s after active neighbours", excess),
        "spillover_q": ("q of the spillover", q),
    }
    breaks = [0.01, 0.02, 0.05, 0.1, 0.2] if np.nanquantile(p_next, 0.95) < 0.25 else [0.1, 0.25, 0.5, 0.75, 0.9]
    chance = graduated(
        "p_next", p_next, "Chance of an incident", "chance", breaks=breaks, show=percent, missing="No population"
    )
    beyond = Outline(f"Beyond chance (false discovery rate {percent(LEVEL)})", "spillover_q", 0, LEVEL)
    spillover = diverging(
        "spillover",
        excess,
        "Spillover",
        f"extra {unit}s",
        show="{:+g}".format,
        missing="Cannot be tested",
        outline=beyond,
    )
    return areas.layer(title, columns, chance, spillover)


def transitions(chains: ConditionalChains) -> Layer:
    neighbours, start, end = np.indices((2, 2, 2)).reshape(3, -1)
    columns = {
        "neighbours": ("Neighbours active", neighbours),
        "from_state": ("Active now", start),
        "to_state": ("Active next period", end),
        "count": ("Moves", chains.counts.ravel()),
        "probability": ("Chance", np.ravel([chains.given(state).probabilities for state in (0, 1)])),
    }
    return Layer("Transitions", columns)
