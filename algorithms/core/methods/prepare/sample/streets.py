"""The sample town's named streets, and each building's address."""

from dataclasses import dataclass

import numpy as np
import shapely

from ....space.places import centres
from .town import PLOT_METRES, ROW_METRES, SPAN_METRES, Town

_STEMS = (
    "Abbey Anchor Baker Barley Beacon Bell Canal Castle Chapel Cherry Church Cooper Crown Dock Fleet Forge Garden "
    "Granary Harbour Heron Juniper Kiln Lantern Linden Market Mason Meadow Orchard Park Potter Quarry Queen Railway "
    "Rope Salt School Station Tanner Tower Vine Water Weaver Wharf Windmill York"
).split()
_ALONG, _ACROSS = ("Street", "Road", "Row", "Terrace"), ("Avenue", "Lane", "Way", "Drive")
_BLOCK_METRES = 4 * PLOT_METRES
# Each street has a row of buildings on either side, and each cross street runs between two plots.
_FIRST_STREET, _FIRST_CROSSING = 1.5 * ROW_METRES + 5 - SPAN_METRES, PLOT_METRES / 2 - SPAN_METRES


@dataclass(frozen=True)
class Streets:
    """The streets' lines with their names."""

    lines: np.ndarray
    names: np.ndarray
    addresses: np.ndarray  # of each building


@dataclass(frozen=True, kw_only=True)
class _Family:
    """The parallel streets of a district, in its own frame: x runs along the rows of buildings."""

    first: float  # metres from the district's middle
    spacing: float
    towards_next: complex
    kinds: tuple[str, ...]


_STREETS = _Family(first=_FIRST_STREET, spacing=2 * ROW_METRES, towards_next=1j, kinds=_ALONG)
_CROSSINGS = _Family(first=_FIRST_CROSSING, spacing=_BLOCK_METRES, towards_next=1, kinds=_ACROSS)


def make_streets(town: Town) -> Streets:
    """Each district's grid, and then the borders between districts. Points are complex numbers, to be turned."""
    lines, names, addresses = [], [], []
    for district, (shape, middle) in enumerate(zip(town.districts, centres(town.districts) @ [1, 1j])):
        homes = town.district_of_address == district
        turn = np.exp(1j * town.headings[homes][0])
        for family in (_STREETS, _CROSSINGS):
            offsets = np.arange(family.first, SPAN_METRES, family.spacing)
            ends = middle + turn * family.towards_next * (offsets[:, None] + [-1j * SPAN_METRES, 1j * SPAN_METRES])
            whole = shapely.linestrings(np.stack([ends.real, ends.imag], axis=-1))
            parts, street = shapely.get_parts(shapely.intersection(whole, shape), return_index=True)
            is_inside = shapely.length(parts) > 0
            lines += list(parts[is_inside])
            names += [_name(district, number, family.kinds) for number in street[is_inside]]
        addresses += _addresses(district, (town.addresses[homes] @ [1, 1j] - middle) / turn)
    outlines = shapely.union_all(shapely.boundary(town.districts), grid_size=0.5)
    borders = shapely.get_parts(shapely.line_merge(outlines))
    names += [_name(0, number, ("Parade", "Boulevard", "Crescent")) for number in range(len(borders))]
    return Streets(np.array([*lines, *borders], object), np.array(names, object), np.array(addresses, object))


def _addresses(district: int, plots: np.ndarray) -> list[str]:
    """Of plots in the district's own frame. Each block starts a new hundred, with odd numbers on one side."""
    street, side = np.divmod((plots.imag - _FIRST_STREET) / ROW_METRES + 1, 2)
    block, along = np.divmod(plots.real - _FIRST_CROSSING, _BLOCK_METRES)
    numbers = 100 * (block - block.min() + 1) + 2 * (along // PLOT_METRES) + side // 1 + 1
    return [f"{number:.0f} {_name(district, int(at), _ALONG)}" for number, at in zip(numbers, street)]


def _name(district: int, number: int, kinds: tuple[str, ...]) -> str:
    """Each district starts further down the list, so that neighbours seldom share a name."""
    position = 13 * district + number
    return f"{_STEMS[position % len(_STEMS)]} {kinds[position // len(_STEMS) % len(kinds)]}"
