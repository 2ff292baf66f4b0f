"""The layers of `concentration`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....ui.styles import CLEAR, Style, categories
from ...core.methods.hotspots.concentration import SHARES, Concentration
from ...layers.results import Columns, Layer

# From the quietest, so that the busiest are drawn on top.
_TIERS = {
    "none": ("No incidents", CLEAR),
    "rest": ("Hold the last 20%", "#cfcfcf"),
    "80%": ("With those below, hold 80%", "#fed976"),
    "50%": ("With those below, hold half", "#fd8d3c"),
    "25%": ("Hold a quarter of incidents", "#800026"),
}


@dataclass(frozen=True)
class Places:
    noun: str
    counts: np.ndarray
    name: Callable[[int], str]  # as a report may print it
    layer: Callable[[str, Columns, Style], Layer]
    dimension: int
    complete: bool = True  # whether all places with no incident are among them
    premises: bool = False  # whether a place may be one house
    doubtful: np.ndarray | None = None  # True for a point that looks like a geocoder's default


def needed(found: Concentration) -> Layer:
    value, lower, upper = found.needed_share
    columns = {
        "incident_share": ("Share of incidents", SHARES),
        "places": ("Places that hold it", found.needed),
        "place_share": ("Their share of all places", value),
        "lower": ("Lower 95% limit", lower),
        "upper": ("Upper 95% limit", upper),
        "chance_share": ("Share of places by chance alone", found.chance_needed_share),
    }
    return Layer("Places needed", columns)


def ranked(places: Places, found: Concentration) -> Layer:
    tier = np.array(list(_TIERS)[::-1], object)[found.tier]
    columns = {
        "rank": ("Rank", found.rank),
        "count": ("Incidents", places.counts),
        "cumulative_share": ("Share of incidents here and at all higher ranks", found.cumulative_share),
        "tier": ("Among the places that hold", tier),
    }
    legend = {name: look for name, look in _TIERS.items() if name in tier}
    style = categories("tier", f"The busiest {places.noun}s", legend)
    if places.dimension < 2:
        style = style.sized(*((0.8, 2.6), (0.15, 0.9))[places.dimension])
    return places.layer(f"{places.noun.capitalize()}s by rank", columns, style)
