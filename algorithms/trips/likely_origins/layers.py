"""The layer of `likelyorigins`."""

from dataclasses import replace

import numpy as np

from ....ui.styles import graduated
from ....ui.words import percent
from ...core.methods.trips.likely_origins import TOP, Origins
from ...layers.results import Layer
from ..shared.layers import Zones, zone_style

TITLE = "Chance of being the home zone"


def chances(zones: Zones, origins: Origins) -> Layer:
    probability, running = origins.probability, np.full(len(zones), np.nan)
    running[origins.order] = origins.running[0]
    labels = np.full(len(zones), None)
    labels[origins.order[:TOP]] = zones.areas.names_of(origins.order[:TOP])
    columns = {
        "probability": (TITLE, probability),
        "rank": ("Rank by chance", origins.ranks()),
        "cumulative": ("Chance of this zone or a likelier one", running),
        "search_order": ("Rank by chance for each km²", origins.ranks(per_km2=True)),
        "offences": ("Linked offences in the zone", origins.offences),
        "label": ("Name, for the likeliest zones", labels),
    }
    style = graduated(
        "probability",
        probability,
        TITLE,
        breaks=[limit for limit in (0.001, 0.003, 0.01, 0.03, 0.1, 0.3) if limit < np.nanmax(probability)][-4:],
        show=lambda share: percent(share, int(share < 0.01)),
        missing="Left out of the model",
    )
    return zones.areas.layer("Likely home zones", columns, zone_style(zones, replace(style, label="label")))
