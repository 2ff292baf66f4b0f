"""What a document is composed of: other tools' results, and the city that lies under all its maps."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from ...ui.findings import Excerpt, Findings
from ...ui.styles import Class, Style
from ..core.space.grid import choose_cell_size, make_grid
from .incidents import IncidentRows
from .results import Layer, Result

_OUTLINE_POINTS = 50_000  # enough to show the shape of a town


@dataclass(frozen=True)
class Part:
    """One tool's result, as a document holds it."""

    tool: str  # its id
    title: str
    result: Result
    data_notes: list[str]
    offence: str = ""  # the group that it was run on; empty for all
    opening: str = ""  # what must be said before its findings, such as that the newest rows have no location

    @cached_property
    def findings(self) -> Findings:
        return self.result.findings()

    @property
    def excerpt(self) -> Excerpt:
        """A tool that offers none is quoted by its first sentence."""
        return self.findings.excerpt or Excerpt(sentences=self.findings.sentences[:1])

    def layer(self, output: str = "OUTPUT") -> Layer:
        layer = self.result.layers[output]()
        if not isinstance(layer, Layer):
            raise TypeError(f"{output} of {self.tool} is no vector layer")
        return layer


@dataclass(frozen=True)
class LeftOut:
    """A part that the data do not support."""

    reason: str


def city_layers(placed: IncidentRows | None) -> dict[str, Layer]:
    """For `Bundle.base`: the streets, and the areas or else the ground that has incidents."""
    if placed is None:
        return {}
    areas = placed.known_areas if placed.known_areas and placed.known_areas.in_metres else None
    if areas is None and placed.table_xy is None:
        return {}
    layers = {}
    if streets := placed.gazetteer.streets():
        style = Style("name", "Streets", (Class("Street", "#c8c8c8", size=0.15),), single=True)
        style = replace(style, label="name", faint_label=True)
        layers["streets"] = Layer("Streets", {"name": ("Name", streets.names)}, streets.shapes, style)
    if areas:
        shapes, names = areas.shapes, areas.names[:]
    else:
        x, y = placed.xy[:: 1 + len(placed) // _OUTLINE_POINTS].T
        cells = make_grid(x, y, choose_cell_size(x, y, len(x) / 2, 1, "square"), "square").cells
        shapes, names = np.array([shapely.coverage_union_all(cells)]), [""]
    style = Style("name", "The city", (Class("Area", "#f4f4f4"),), single=True, label="name", faint_label=True)
    return layers | {"city": Layer("The city", {"name": ("Name", names)}, shapes, style)}
