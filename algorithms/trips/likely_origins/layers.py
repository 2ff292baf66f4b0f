"""The layer of `likelyorigins`."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ....ui.styles import HEAT, Class, Style, graduated
from ....ui.words import percent
from ...core.methods.trips.ranking import CREDIBLE, TOP, Ranking
from ...layers.results import Layer
from ..shared.layers import Zones, zone_style

TITLE = "Chance of being the home zone"


def chances(zones: Zones, origins: Ranking) -> Layer:
    probability, running = origins.probability, np.full(len(zones), np.nan)
    running[origins.order] = origins.chance_so_far
    labels = np.full(len(zones), None)
    if zones.areas.cells is None:  # the likeliest squares adjoin, so their names would only overlap
        labels[origins.order[:TOP]] = zones.areas.names_of(origins.order[:TOP])
    columns = {
        "probability": (TITLE, probability),
        "rank": ("Rank by chance", origins.ranks()),
        "cumulative": ("Chance of this zone or a likelier one", running),
        "search_order": ("Rank by chance for each km²", origins.ranks(per_km2=True)),
        "offences": ("Linked offences in the zone", origins.offences),
        "label": ("Name, for the likeliest zones", labels),
    }
    if zones.areas.cells is not None:
        return zones.areas.layer("Likely home squares", columns, _bands(running))
    style = graduated(
        "probability",
        probability,
        TITLE,
        breaks=[limit for limit in (0.001, 0.003, 0.01, 0.03, 0.1, 0.3) if limit < np.nanmax(probability)][-4:],
        show=lambda share: percent(share, int(share < 0.01)),
        missing="Left out of the model",
    )
    return zones.areas.layer("Likely home zones", columns, zone_style(zones, replace(style, label="label")))


def _bands(running: np.ndarray) -> Style:
    """One square's chance means little, so the colours are for the chance that the likeliest hold together."""
    limits = [0, *(limit for limit in (0.25, 0.5, CREDIBLE) if limit > running.min()), 1]
    classes = [
        Class(
            f"Out to {percent(upper)} of the chance" if upper < 1 else "Less likely", colour, lower=lower, upper=upper
        )
        for (lower, upper), colour in zip(pairwise(limits), (HEAT[3], HEAT[2], HEAT[1], HEAT[0])[5 - len(limits) :])
    ]
    return Style("cumulative", TITLE, tuple(classes), opacity=0.7)
