"""Maps, painted from the same classes as the layers' styles."""

from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from ..charts import Map, Shapes, Surface
from ..styles import INK, MISSING, Class
from .text import SIZE, Entries

_POINTS_PER_MM = 72 / 25.4
_BORDER = "#8c8c8c"
_PIXELS = 1200


def paint(axes: Axes, chart: Map) -> Entries:
    west, south, east, north = _extent(chart)
    pixel = max(east - west, north - south) / _PIXELS
    entries: list[tuple[Any, str]] = []
    for order, layer in enumerate(chart.layers):
        entries += _surface(axes, layer, order) if isinstance(layer, Surface) else _shapes(axes, layer, order, pixel)
    if chart.borders is not None:
        # Over filled layers, but under lines and points.
        _polygons(axes, chart.borders, pixel, facecolor="none", edgecolor=_BORDER, linewidth=0.4, zorder=50)
    margin = 20 * pixel
    axes.set(xlim=(west - margin, east + margin), ylim=(south - 4 * margin, north + margin), aspect="equal")
    axes.set_axis_off()
    if chart.in_metres and axes.figure.axes[0] is axes:
        _scale_bar(axes, west, south - 3 * margin, east - west)
    return entries


def aspect(chart: Map) -> float:
    west, south, east, north = _extent(chart)
    return (north - south) / (east - west)


def _extent(chart: Map) -> tuple[float, float, float, float]:
    boxes = [] if chart.borders is None else [shapely.bounds(chart.borders)]
    for layer in chart.layers:
        if isinstance(layer, Surface):
            height, width = np.array(layer.values.shape) * layer.cell_size
            boxes.append(np.array([[layer.west, layer.north - height, layer.west + width, layer.north]]))
        else:
            boxes.append(shapely.bounds(layer.shapes).reshape(-1, 4))
    bounds = np.concatenate(boxes)
    bounds = bounds[np.isfinite(bounds).all(axis=1)]
    if not len(bounds):
        return 0, 0, 1, 1
    low, high = bounds[:, :2].min(axis=0), bounds[:, 2:].max(axis=0)
    if len(bounds) > 100:
        # A few features far out must not shrink the rest to a speck.
        core = np.quantile(bounds[:, :2], 0.05, axis=0), np.quantile(bounds[:, 2:], 0.95, axis=0)
        reach = (core[1] - core[0]).max() or np.inf
        near = ((bounds[:, 2:] >= core[0] - reach / 2) & (bounds[:, :2] <= core[1] + reach / 2)).all(axis=1)
        low, high = bounds[near, :2].min(axis=0), bounds[near, 2:].max(axis=0)
    padding = np.maximum(((high - low).max() or 500) / 5 - (high - low), 0) / 2
    return (*(low - padding), *(high + padding))


def _shapes(axes: Axes, layer: Shapes, order: int, pixel: float) -> Entries:
    style = layer.style
    drawn = ~shapely.is_missing(layer.shapes) & ~shapely.is_empty(layer.shapes)
    if style.only:
        drawn &= layer.columns[style.only[0]] == style.only[1]
    dimension = int(shapely.get_dimensions(layer.shapes).max(initial=0))
    class_of = style.class_of(layer.columns[style.field])
    classes = list(enumerate(style.classes)) + ([(-1, Class(style.missing, MISSING))] if style.missing else [])
    entries: list[tuple[Any, str]] = []
    for index, entry in classes:
        shapes = layer.shapes[drawn & (class_of == index)]
        look: dict[str, Any] = {"alpha": style.opacity, "zorder": order + 60 * (dimension < 2) + index / 100}
        if dimension == 2:
            edge = 0.4 if drawn.sum() < 400 else 0.12 if drawn.sum() < 6000 else 0
            _polygons(axes, shapes, pixel, facecolor=entry.colour, edgecolor=_BORDER, linewidth=edge, **look)
            handle: Any = Patch(facecolor=entry.colour, edgecolor=_BORDER, linewidth=0.4, alpha=style.opacity)
        elif dimension == 1:
            width = (entry.size or 0.4) * _POINTS_PER_MM
            _lines(axes, shapes, entry.colour, width, style.arrows, look)
            handle = Line2D([], [], color=entry.colour, linewidth=width, solid_capstyle="butt")
        else:
            marker: dict[str, Any] = {
                "markeredgecolor": "#555555",
                "markeredgewidth": 0.2,
                "linestyle": "none",
                "marker": "o",
            }
            size = (entry.size or 1.6) * _POINTS_PER_MM
            crowding = 0.5 if drawn.sum() > 5000 else 1
            axes.plot(
                *shapely.get_coordinates(shapes).T, color=entry.colour, markersize=size * crowding, **marker, **look
            )
            handle = Line2D([], [], color=entry.colour, markersize=size, **marker)
        entries.append((handle, entry.label))
    for outline, dashed in style.outlines:
        values = layer.columns[outline.field]
        marked = layer.shapes[drawn & (values >= outline.lower) & (values <= outline.upper)]
        line: dict[str, Any] = {"linewidth": 0.9, "linestyle": "--"} if dashed else {"linewidth": 1.3}
        _polygons(axes, marked, pixel, facecolor="none", edgecolor=INK, zorder=55, **line)
        entries.append((Patch(facecolor="none", edgecolor=INK, **line), outline.label))
    return entries


def _polygons(axes: Axes, shapes: np.ndarray, pixel: float, **look: Any) -> None:
    """All the polygons as one path, which is many times faster than a patch for each."""
    if shapely.get_num_coordinates(shapes).sum() > 200_000:
        shapes = shapely.simplify(shapes, pixel / 2)
    # Normalising winds holes against their shells, which is what leaves them unfilled.
    rings = shapely.get_rings(shapely.get_parts(shapely.normalize(shapes)))
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    if len(corners):
        codes = np.where(np.diff(ring, prepend=-1), Path.MOVETO, Path.LINETO)
        codes[np.diff(ring, append=-1) != 0] = Path.CLOSEPOLY
        axes.add_artist(PathPatch(Path(corners, codes), joinstyle="round", **look)).set_in_layout(False)


def _lines(axes: Axes, shapes: np.ndarray, colour: str, width: float, arrows: bool, look: dict[str, Any]) -> None:
    corners, line = shapely.get_coordinates(shapely.get_parts(shapes), return_index=True)
    if not len(corners):
        return
    stops = np.flatnonzero(np.diff(line, append=-1)) + 1
    axes.add_collection(
        LineCollection(np.split(corners, stops[:-1]), colors=colour, linewidths=width, **look), autolim=False
    )
    if arrows:
        heading = corners[stops - 1] - corners[stops - 2]
        heading /= np.maximum(np.hypot(*heading.T), 1e-9)[:, None]
        length = (4 + 2.2 * width) / 72
        axes.quiver(
            *corners[stops - 1].T,
            *heading.T,
            color=colour,
            pivot="middle",
            angles="xy",
            units="inches",
            scale_units="inches",
            scale=1 / length,
            width=length / 5,
            headwidth=4.5,
            headlength=5,
            headaxislength=4.5,
            minlength=0,
            **look,
        )


def _surface(axes: Axes, layer: Surface, order: int) -> Entries:
    height, width = layer.values.shape
    grid = axes.get_gridspec()
    every = max(1, max(height, width) * (grid.ncols if grid else 1) // _PIXELS)
    palette = to_rgba_array([*(entry.colour for entry in layer.style.classes), "none"])
    picture = (255 * palette).astype(np.uint8)[layer.style.class_of(layer.values[::every, ::every])]
    extent = (layer.west, layer.west + width * layer.cell_size, layer.north - height * layer.cell_size, layer.north)
    axes.imshow(picture, extent=extent, interpolation="nearest", zorder=order)
    return [
        (Patch(facecolor=entry.colour, edgecolor=_BORDER, linewidth=0.4), entry.label) for entry in layer.style.classes
    ]


def _scale_bar(axes: Axes, west: float, south: float, width: float) -> None:
    power = 10 ** np.floor(np.log10(width / 4))
    metres = max(step * power for step in (1, 2, 5) if step * power <= width / 4)
    axes.plot([west, west + metres], [south, south], color=INK, linewidth=2, solid_capstyle="butt")
    label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    axes.annotate(label, (west + metres, south), (4, 0), textcoords="offset points", va="center", fontsize=SIZE - 1)
