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


@dataclass(frozen=True, kw_only=True)
class Places:
    noun: str
    counts: np.ndarray
    names: Callable[[np.ndarray], list[str]]  # of some places, as a report may print them
    layer: Callable[[str, Columns, Style], Layer]
    dimension: int
    premises: np.ndarray  # True for a place that may be one house
    disclosed: np.ndarray  # True for premises that the report may name and mark
    complete: bool = True  # whether all places with no incident are among them
    doubtful: np.ndarray | None = None  # True for a point that looks like a geocoder's default

    @property
    def private(self) -> np.ndarray:
        """Which places the report shows only to the block."""
        return self.premises & ~self.disclosed


def needed(found: Concentration) -> Layer:
    columns = {
        "incident_share": ("Share of incidents", SHARES),
        "places": ("Places that hold it", found.needed),
        "place_share": ("Their share of all places", found.needed_share.value),
        "lower": ("Lower 95% limit", found.needed_share.lower),
        "upper": ("Upper 95% limit", found.needed_share.upper),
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
