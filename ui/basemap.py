"""What every map shows of the city, and how much of it is in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from .charts import Map, Surface

Bounds = tuple[float, float, float, float]  # west, south, east and north
_CLOSE_UP_METRES = 700  # the least width of a close-up: a few blocks each way
_NOTHING = np.zeros(0, object)


@dataclass(frozen=True, eq=False)
class Basemap:
    """In the maps' own CRS."""

    areas: np.ndarray = field(default_factory=_NOTHING.copy)
    area_names: Sequence[str] = ()
    streets: np.ndarray = field(default_factory=_NOTHING.copy)
    street_names: Sequence[str] = ()
    incidents: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))  # x and y
    landmarks: Callable[[Bounds], Sequence[tuple[np.ndarray, str]]] = lambda view: ()  # names with their x and y
    backdrops: dict[Bounds, np.ndarray] = field(default_factory=dict)  # an RGBA picture for each view
    credit: str = ""  # the backdrop's attribution
    shades_incidents: bool = True  # whether their faint density may show the shape of the town
    scale_units: Sequence[tuple[str, float]] = (("m", 1.0), ("km", 1000.0))  # each with its metres, the shortest first
    # For the desktop, to find a place on the canvas and select its incidents.
    crs: Any = None
    incident_ids: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @cached_property
    def town(self) -> np.ndarray:
        """The box that holds nearly all incidents, as a row of bounds; or no row."""
        if not len(self.incidents):
            return np.zeros((0, 4))
        some = self.incidents[:: 1 + len(self.incidents) // 50_000]
        low, high = np.quantile(some, [0.02, 0.98], axis=0)
        outer = np.quantile(some, [0.002, 0.998], axis=0)
        return np.clip(outer, low - (high - low) / 4, high + (high - low) / 4).reshape(1, 4)

    @cached_property
    def street_bounds(self) -> np.ndarray:
        return shapely.bounds(self.streets).reshape(-1, 4)


NO_BASEMAP = Basemap()


def overlapping(bounds: np.ndarray, view: Bounds) -> np.ndarray:
    return (bounds[:, 2:] >= view[:2]).all(axis=1) & (bounds[:, :2] <= view[2:]).all(axis=1)


def close_view(place: shapely.Geometry) -> Bounds:
    low, high = np.reshape(place.bounds, (2, 2))
    half = max((high - low).max() * 0.75, _CLOSE_UP_METRES / 2)
    return (*((low + high) / 2 - half), *((low + high) / 2 + half))


def view_of(chart: Map, basemap: Basemap) -> Bounds:
    if chart.focus is not None:
        return close_view(chart.focus)
    if chart.frame is not None:
        low, high = np.reshape(chart.frame.bounds, (2, 2))
    else:
        low, high = _extent(chart, basemap.town if chart.in_metres else np.zeros((0, 4)))
    padding = np.maximum(((high - low).max() or 500) / 5 - (high - low), 0) / 2 + (high - low).max() / 50
    return (*(low - padding), *(high + padding))


def _extent(chart: Map, town: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    boxes = [np.zeros((0, 4)) if chart.borders is None else shapely.bounds(chart.borders)]
    for layer in chart.layers:
        if isinstance(layer, Surface):
            height, width = np.array(layer.values.shape) * layer.cell_size
            boxes.append(np.array([[layer.west, layer.north - height, layer.west + width, layer.north]]))
        else:
            boxes.append(shapely.bounds(layer.shapes).reshape(-1, 4))
    bounds = np.concatenate(boxes)
    bounds = bounds[np.isfinite(bounds).all(axis=1)]
    if len(bounds) > 100:
        # A few features far out must not shrink the rest to a speck.
        core = np.quantile(bounds[:, :2], 0.05, axis=0), np.quantile(bounds[:, 2:], 0.95, axis=0)
        margin = ((core[1] - core[0]).max() or np.inf) / 2
        bounds = bounds[overlapping(bounds, (*(core[0] - margin), *(core[1] + margin)))]
    bounds = np.concatenate([bounds, town, *(shapely.bounds(pins.shapes).reshape(-1, 4) for pins in chart.pins)])
    return (bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)) if len(bounds) else (np.zeros(2), np.ones(2))
