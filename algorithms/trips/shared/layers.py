"""The zones, layers and maps that the trip tools share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....ui.charts import Map, Pins, Shapes
from ....ui.findings import Table
from ....ui.styles import DARK_HEAT, Style, categories, graduated
from ...core.methods.trips.arcs import arcs
from ...core.methods.trips.flows import Trips
from ...layers.areas import Areas
from ...layers.results import Columns, Layer


@dataclass(frozen=True, eq=False)
class Zones:
    areas: Areas
    centres: np.ndarray  # in metres
    km2: np.ndarray  # NaN where unknown
    polygons: bool

    def __len__(self) -> int:
        return len(self.areas)

    @property
    def sizes(self) -> np.ndarray:
        """The areas, or one for each zone unless all are known."""
        return self.km2 if np.isfinite(self.km2).all() else np.ones(len(self))


def zone_style(zones: Zones, style: Style) -> Style:
    """Zones that are points show their value by size too."""
    return style if zones.polygons else style.sized(1.6, 4.6)


def zone_totals(trips: Trips) -> dict[str, tuple[str, np.ndarray]]:
    aliases = "Trips from homes in the zone", "Trips to offences in the zone", "Trips within the zone"
    return {name: (alias, totals) for alias, (name, totals) in zip(aliases, trips.by_zone.items())}


def flow_style(field: str, values: np.ndarray, title: str) -> Style:
    """Arrows in up to five classes, whose limits grow by equal factors, as the widths do."""
    values = values.astype(float)
    whole, high = not (values % 1).any(), values.max(initial=0) or 1
    low = max(values.min(initial=high), 1 if whole else high / 1000)
    steps = (limit for limit in np.geomspace(low, high, 6)[1:-1] if low <= limit < high)
    limits = sorted({float(f"{int(limit) if whole else limit:.2g}") for limit in steps})
    style = graduated(field, values, title, "trips", ramp=DARK_HEAT, breaks=limits)
    classes = list(style.classes)
    for index, entry in enumerate(style.classes if whole else ()):
        first = entry.lower + (index > 0)
        span = f"{first:,.0f}" if first >= entry.upper else f"{first:,.0f} to {entry.upper:,.0f}"
        classes[index] = replace(entry, label=f"{span} {'trip' if span == '1' else 'trips'}")
    return replace(style, classes=tuple(classes), arrows=True).sized(0.22, 0.3 * len(classes) + 0.2)


def flow_layer(
    zones: Zones, title: str, origin: np.ndarray, destination: np.ndarray, columns: Columns, *styles: Style
) -> Layer:
    """Lines between the zones' centres, never between addresses."""
    ids = zones.areas.ids
    keys = {"origin": ("Home zone", ids[origin]), "destination": ("Offence zone", ids[destination])}
    shapes = arcs(zones.centres, origin, destination)
    return Layer(title, {**keys, **columns}, shapes, styles[0], styles[1:], dimension=1)


def flow_table(
    zones: Zones, title: str, origin: np.ndarray, destination: np.ndarray, columns: dict[str, np.ndarray]
) -> Table:
    ends = {
        "Rank": np.arange(len(origin)) + 1,
        "From": zones.areas.names_of(origin),
        "To": zones.areas.names_of(destination),
    }
    return Table(title, ends | columns, places=arcs(zones.centres, origin, destination))


def over_zones(zones: Zones, title: str, lines: Shapes, caption: str, ranked: Table | None = None) -> Map:
    """The flows of the table `ranked` are numbered."""
    pins = [] if ranked is None or ranked.places is None else [Pins(ranked.places, ranked.columns["From"])]
    if zones.polygons:
        return Map(title, [lines], zones.areas.shapes, pins=pins, caption=caption)
    look = categories("zone", lines.style.title, {1: ("Centre of a zone", "#d9d9d9")}).sized(1.3, 1.3)
    return Map(
        title, [Shapes(zones.areas.shapes, {"zone": np.ones(len(zones))}, look), lines], pins=pins, caption=caption
    )


def side_by_side(zones: Zones, maps: dict[str, np.ndarray]) -> Sequence[Map]:
    """Maps of trips by zone that share one legend."""
    decimals = 0 if max(map(np.nanmax, maps.values())) >= 1 else 6
    maps = {title: np.round(values, decimals) for title, values in maps.items()}
    style = graduated("trips", np.concatenate(list(maps.values())), "Trips").sized(1.2, 3.2)
    return [Map(title, [Shapes(zones.areas.shapes, {"trips": values}, style)]) for title, values in maps.items()]
