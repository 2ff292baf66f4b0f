"""A place's name from a layer of named streets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ..records.addresses import blocks_of, masked_block, street_name

SEARCH_METRES = 250  # how far a name is borrowed from


@dataclass(frozen=True)
class Named:
    """Shapes with a name each, such as streets or areas."""

    shapes: np.ndarray
    names: Sequence[str]

    @cached_property
    def tree(self) -> shapely.STRtree:
        """The spatial index of the shapes."""
        return shapely.STRtree(self.shapes)


def by_streets(streets: Named | None, shape: shapely.Geometry, heart: shapely.Point) -> str:
    """The nearest named street, at the nearest one that meets it."""
    if streets is None:
        return ""
    near = _nearest_first(streets, heart, SEARCH_METRES)
    names = np.array([street_name(streets.names[line]) for line in near], object)
    near, names = near[names != ""], names[names != ""]
    if not len(near):
        return ""
    if shapely.get_dimensions(shape) == 1:  # a stretch of street is named after the one that it runs along
        along = shapely.length(shapely.intersection(streets.shapes[near], shape.buffer(2)))
        main = max(dict.fromkeys(names), key=lambda name: along[names == name].sum())
    else:
        main = names[0]
    if (address := masked_block(main)) and address.block is not None:
        return blocks_of(address.street, address.block, address.block)
    own = shapely.union_all(streets.shapes[near[names == main]])
    crossing = names[(names != main) & shapely.dwithin(streets.shapes[near], own, 2)]
    if len(crossing):
        return f"{main} at {crossing[0]}"
    # A street can be miles long.
    others = (street_name(streets.names[line]) for line in _nearest_first(streets, heart, 6 * SEARCH_METRES))
    other = next((name for name in others if name not in ("", main)), "")
    return f"{main} near {other}" if other else main


def _nearest_first(streets: Named, heart: shapely.Point, metres: float) -> np.ndarray:
    """The lines within this distance. Lines that meet are often equally near, and then keep the layer's order."""
    lines = np.sort(streets.tree.query(heart, "dwithin", metres))
    return lines[np.argsort(shapely.distance(streets.shapes[lines], heart), kind="stable")]
