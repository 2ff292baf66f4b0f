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
    lines: np.ndarray
    names: np.ndarray
    addresses: np.ndarray  # of each building


def make_streets(town: Town) -> Streets:
    lines, names, addresses = [], [], []
    for district, (shape, middle) in enumerate(zip(town.districts, centres(town.districts) @ [1, 1j])):
        homes = town.district_of_address == district
        turn = np.exp(1j * town.headings[homes][0])
        for first, spacing, way, kinds in (
            (_FIRST_STREET, 2 * ROW_METRES, 1j, _ALONG),
            (_FIRST_CROSSING, _BLOCK_METRES, 1, _ACROSS),
        ):
            offsets = np.arange(first, SPAN_METRES, spacing)
            ends = middle + turn * way * (offsets[:, None] + [-1j * SPAN_METRES, 1j * SPAN_METRES])
            cut = shapely.intersection(shapely.linestrings(np.stack([ends.real, ends.imag], axis=-1)), shape)
            parts, street = shapely.get_parts(cut, return_index=True)
            lines += list(parts[shapely.length(parts) > 0])
            names += [_name(district, number, kinds) for number in street[shapely.length(parts) > 0]]
        plot = (town.addresses[homes] @ [1, 1j] - middle) / turn
        street, side = np.divmod((plot.imag - _FIRST_STREET) / ROW_METRES + 1, 2)
        block, along = np.divmod(plot.real - _FIRST_CROSSING, _BLOCK_METRES)
        numbers = 100 * (block - block.min() + 1) + 2 * (along // PLOT_METRES) + side // 1 + 1
        addresses += [f"{n:.0f} {_name(district, int(s), _ALONG)}" for n, s in zip(numbers, street)]
    borders = shapely.get_parts(shapely.line_merge(shapely.union_all(shapely.boundary(town.districts), grid_size=0.5)))
    names += [_name(0, number, ("Parade", "Boulevard", "Crescent")) for number in range(len(borders))]
    return Streets(np.array([*lines, *borders], object), np.array(names, object), np.array(addresses, object))


def _name(district: int, number: int, kinds: tuple[str, ...]) -> str:
    position = 13 * district + number
    return f"{_STEMS[position % len(_STEMS)]} {kinds[position // len(_STEMS) % len(kinds)]}"
