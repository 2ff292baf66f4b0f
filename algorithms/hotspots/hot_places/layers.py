"""The layers of `hotplaces`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....ui.styles import SERIES, categories, density_style
from ...core.methods.hotspots.addresses import separate_incidents
from ...core.methods.hotspots.hot_places import Density, HotPlaces
from ...core.records.addresses import plain_case
from ...core.records.values import Labels
from ...core.space.naming import Gazetteer
from ...core.space.places import centres
from ...layers.results import Layer, Raster
from ..shared.layers import place_names

STATUSES = {
    "chronic": ("Chronic", "#54278f"),
    "chronic, now worse": ("Chronic, now worse", "#e7298a"),
    "new": ("New", SERIES[2]),
    "may be chance": ("May be chance", "#9aa5ad"),
}
_MIX_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class Words:
    """What is said of each place, in the layer and the report alike. None is nothing."""

    noun: str  # what is counted
    names: np.ndarray
    offences: np.ndarray
    hours: np.ndarray
    addresses: np.ndarray
    positions: np.ndarray


def words(found: HotPlaces, gazetteer: Gazetteer, addresses: Labels | None = None, noun: str = "incident") -> Words:
    repeats = [_repeats(found, place, gazetteer, addresses) for place in range(len(found))]
    mixes = [found.mix(place, beside_an_address=bool(named))[:_MIX_SHOWN] for place, named in enumerate(repeats)]
    positions = np.full(len(found), None)
    if gazetteer.degrees and len(found):
        positions[:] = [f"{y:.3f}, {x:.3f}" for x, y in gazetteer.degrees(centres(found.shapes))]
    return Words(
        noun=noun,
        names=np.array(place_names(gazetteer, found.shapes, found.doubtful), object),
        offences=_listed(mixes),
        hours=np.array([when.words or None for when in found.times], object),
        addresses=_listed(repeats),
        positions=positions,
    )


def _repeats(found: HotPlaces, place: int, gazetteer: Gazetteer, addresses: Labels | None) -> list[tuple[str, int]]:
    if addresses is None:
        return []
    rows = found.rows(place)
    here = found.incidents.take(rows)
    separate = separate_incidents(addresses.codes[rows], here.times, here.counts, found.spans.recent.unit)
    return gazetteer.repeat_addresses(addresses, rows[separate])


def _listed(tallies: list[list[tuple[str, int]]]) -> np.ndarray:
    texts = ["; ".join(f"{plain_case(name)} ({size:,})" for name, size in tally) for tally in tallies]
    return np.array([text or None for text in texts], object)


def places(found: HotPlaces, said: Words) -> Layer:
    columns: dict[str, Any] = {
        "rank": ("Rank", np.arange(1, len(found) + 1)),
        "name": ("Place", said.names),
        "count": ("Incidents", found.counts),
        "share": ("Share of all incidents", found.shares),
        "usual": ("Usual incidents in as many days", found.usual),
        "status": ("Chronic or new", np.array(found.status, object)),
        "offences": ("Commonest offences", said.offences),
        "hours": ("Busiest hours and days", said.hours),
        "addresses": ("Repeat addresses", said.addresses),
        "position": ("Latitude, longitude", said.positions),
        "km" if found.on_streets else "km2": ("Length in km" if found.on_streets else "Area in km²", found.sizes),
    }
    if found.weighed:
        columns["harm"] = ("Harm", found.harm)
    legend = {status: look for status, look in STATUSES.items() if status in found.status or not len(found)}
    style = categories("status", "Hot places", legend, missing="Too few days to say" if None in found.status else "")
    style = replace(style.sized(1.4, 1.4) if found.on_streets else replace(style, opacity=0.75), label="name")
    return Layer("Hot places", columns, found.shapes, style, dimension=1 if found.on_streets else 2)


def density(found: HotPlaces, surface: Density) -> Raster:
    noun = "harm" if found.weighed else "incidents"
    grid, span = surface.grid, found.spans.recent.span
    bands = surface.values[None].astype(np.float32)
    return Raster(
        title=f"Density of {noun}, {span}",
        bands=bands,
        names=[span],
        west=grid.west,
        north=grid.north,
        cell_size=grid.cell_size,
        style=density_style(bands, noun),
    )
