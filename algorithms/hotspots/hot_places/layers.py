"""The layers of `hotplaces`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....ui.styles import SERIES, categories, density_style
from ...core.methods.hotspots.hot_places import Density, HotPlaces
from ...core.records.addresses import plain_case
from ...core.records.values import Labels
from ...core.space.naming import Gazetteer
from ...core.space.places import centres
from ...layers.results import Layer, Raster

STATUSES = {
    "chronic": ("Chronic", "#54278f"),
    "chronic, now worse": ("Chronic, now worse", "#e7298a"),
    "new": ("New", SERIES[2]),
    "may be chance": ("May be chance", SERIES[5]),
}
_MIX_SHOWN = 3


def places(found: HotPlaces, gazetteer: Gazetteer, addresses: Labels | None) -> Layer:
    repeats = [gazetteer.repeat_addresses(addresses, found.rows(place)) for place in range(len(found))]
    degrees = gazetteer.degrees(centres(found.shapes)) if gazetteer.degrees and len(found) else np.zeros((0, 2))
    columns: dict[str, Any] = {
        "rank": ("Rank", np.arange(1, len(found) + 1)),
        "name": ("Place", np.array(gazetteer.names(found.shapes), object)),
        "count": ("Incidents", found.counts),
        "share": ("Share of all incidents", found.shares),
        "usual": ("Usual incidents in as many days", found.usual),
        "status": ("Chronic or new", np.array(found.status, object)),
        "offences": ("Commonest offences", _listed([mix[:_MIX_SHOWN] for mix in found.mix])),
        "hours": ("Busiest hours and days", np.array([when.words or None for when in found.times], object)),
        "addresses": ("Repeat addresses", _listed(repeats)),
        "position": ("Latitude, longitude", np.array([f"{y:.3f}, {x:.3f}" for x, y in degrees], object)),
        "km" if found.on_streets else "km2": ("Length in km" if found.on_streets else "Area in km²", found.sizes),
    }
    if found.cases.harm is not None:
        columns["harm"] = ("Harm", found.harm)
    legend = {status: look for status, look in STATUSES.items() if status in found.status or not len(found)}
    style = categories("status", "Hot places", legend, missing="Too few days to say" if None in found.status else "")
    style = replace(style.sized(1.4, 1.4) if found.on_streets else replace(style, opacity=0.75), label="name")
    return Layer("Hot places", columns, found.shapes, style, dimension=1 if found.on_streets else 2)


def _listed(tallies: list[list[tuple[str, int]]]) -> np.ndarray:
    texts = ["; ".join(f"{plain_case(name)} ({size:,})" for name, size in tally) for tally in tallies]
    return np.array([text or None for text in texts], object)


def density(found: HotPlaces, surface: Density) -> Raster:
    noun, grid, span = "incidents" if found.cases.harm is None else "harm", surface.grid, found.spans.recent.span
    bands = surface.values[None].astype(np.float32)
    style = density_style(bands, noun)
    return Raster(f"Density of {noun}, {span}", bands, [span], grid.west, grid.north, grid.cell_size, style)
