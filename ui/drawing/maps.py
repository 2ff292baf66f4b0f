"""Maps, painted from the same classes as the layers' styles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from ..basemap import NO_BASEMAP, Basemap, Bounds, overlapping, view_of
from ..charts import Map, Shapes, Surface
from ..styles import CLEAR, INK, MISSING, Class
from . import shapes as many
from .city import BORDER, Lettering, paint_city, paint_pins
from .text import SIZE, Entries

_POINTS_PER_MM = 72 / 25.4
_PIXELS = 1200
_MOST_CLEAR_DOTS = 40  # more would leave no room for the names
_MOST_CLEAR_PLACES, _SMALL_SHARE = 500, 0.3  # of one layer, and of the map that they cover
_NAMED_FROM_INCHES = 3.5  # a narrower map has no room for the areas' names


def paint(axes: Axes, chart: Map, basemap: Basemap, inches: tuple[float, float]) -> Entries:
    """`inches` is about the width and height that the map has."""
    west, south, east, north = view = view_of(chart, basemap)
    pixel, close = max(east - west, north - south) / _PIXELS, chart.focus is not None
    width = min(inches[0], inches[1] / aspect(chart, basemap))
    lettering = Lettering(axes, view, 72 * width)
    entries: list[tuple[Any, str]] = []
    for order, layer in enumerate(chart.layers):
        if isinstance(layer, Surface):
            entries += _surface(axes, layer, order, close)
        else:
            entries += _shapes(axes, layer, order, view, close)
            if close:
                _keep_dots_clear(lettering, layer)
    if chart.borders is not None:
        # Over filled layers, but under lines and points.
        many.polygons(axes, chart.borders, pixel, facecolor="none", edgecolor=BORDER, linewidth=0.4, zorder=50)
    if chart.in_metres and (close or axes.figure.axes[0] is axes):
        _scale_bar(lettering, basemap.scale_units)
    entries += paint_pins(lettering, [pins for pins in chart.pins if pins.close_up or not close], pixel)
    if close:
        focus = chart.focus if shapely.get_dimensions(chart.focus) == 2 else chart.focus.buffer(30 * pixel)
        many.polygons(axes, np.array([focus]), pixel, facecolor="none", edgecolor=INK, linewidth=1.4, zorder=70)
    elif chart.frame is not None:
        many.polygons(axes, np.array([chart.frame]), pixel, facecolor="none", edgecolor=INK, linewidth=1, zorder=52)
    city = basemap if chart.in_metres else NO_BASEMAP
    if not close:
        _keep_places_clear(lettering, chart)
    named = inches[0] > _NAMED_FROM_INCHES
    shading = paint_city(lettering, city, pixel, close=close, named=named, shaded=chart.shaded)
    if not chart.title:  # a cover's map, which has no caption to explain it
        entries += shading
    axes.set(xlim=(west, east), ylim=(south, north), aspect="equal", xticks=[], yticks=[])
    if close:
        axes.spines[:].set_color("#cccccc")
    else:
        axes.set_axis_off()
    return entries


def _keep_dots_clear(lettering: Lettering, layer: Shapes) -> None:
    """No name is written over an incident's dot."""
    dots = layer.shapes[shapely.get_dimensions(layer.shapes) == 0]
    for xy in shapely.get_coordinates(dots) if len(dots) <= _MOST_CLEAR_DOTS else ():
        lettering.claim(xy, 6, 6)


def _keep_places_clear(lettering: Lettering, chart: Map) -> None:
    """No name is written over a layer of small places. One that covers much of the map must bear the names."""
    ground = shapely.box(*lettering.view).area
    for layer in chart.layers:
        if isinstance(layer, Shapes) and len(layer.shapes) <= _MOST_CLEAR_PLACES:
            boxes = shapely.bounds(layer.shapes[shapely.get_dimensions(layer.shapes) == 2]).reshape(-1, 4)
            boxes = boxes[overlapping(boxes, lettering.view)]
            if (boxes[:, 2:] - boxes[:, :2]).prod(axis=1).sum() < _SMALL_SHARE * ground:
                lettering.keep_clear(boxes)


def aspect(chart: Map, basemap: Basemap) -> float:
    west, south, east, north = view_of(chart, basemap)
    return (north - south) / (east - west)


def _shapes(axes: Axes, layer: Shapes, order: int, view: Bounds, close: bool) -> Entries:
    style, pixel = layer.style, max(view[2] - view[0], view[3] - view[1]) / _PIXELS
    drawn = overlapping(shapely.bounds(layer.shapes).reshape(-1, 4), view)
    if style.only:
        drawn &= layer.columns[style.only[0]] == style.only[1]
    dimension = int(shapely.get_dimensions(layer.shapes).max(initial=0))
    class_of = style.class_of(layer.columns[style.field])
    classes = list(enumerate(style.classes)) + ([(-1, Class(style.missing, MISSING))] if style.missing else [])
    painted = int((drawn & np.isin(class_of, [at for at, entry in classes if entry.colour != CLEAR])).sum())
    entries: list[tuple[Any, str]] = []
    for index, entry in classes:
        shapes = layer.shapes[drawn & (class_of == index)]
        look: dict[str, Any] = {"alpha": style.opacity, "zorder": order + 60 * (dimension < 2) + index / 100}
        if entry.colour == CLEAR:
            handle: Any = Patch(facecolor="none", edgecolor=BORDER, linewidth=0.4)
        elif dimension == 2:
            look["alpha"] = min(style.opacity, 0.55) if close else style.opacity
            many.polygons(axes, shapes, pixel, facecolor=entry.colour, **_edge(shapes, painted, entry, pixel), **look)
            handle = Patch(facecolor=entry.colour, edgecolor=BORDER, linewidth=0.4, alpha=style.opacity)
        elif dimension == 1:
            width = (entry.size or 0.4) * _POINTS_PER_MM
            many.lines(axes, shapes, entry.colour, width, **look)
            if style.arrows:
                many.arrowheads(axes, shapes, entry.colour, width, **look)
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
        many.polygons(axes, marked, pixel, facecolor="none", edgecolor=INK, zorder=55, **line)
        entries.append((Patch(facecolor="none", edgecolor=INK, **line), outline.label))
    return entries


def _edge(shapes: np.ndarray, painted: int, entry: Class, pixel: float) -> dict[str, Any]:
    """A few small shapes get a rim of their own colour, or they would be lost on a map of the whole city."""
    if painted < 400 and len(shapes) and np.median(shapely.area(shapes)) < (10 * pixel) ** 2:
        return {"edgecolor": entry.colour, "linewidth": 1.5}
    return {"edgecolor": BORDER, "linewidth": 0.4 if painted < 400 else 0.12 if painted < 6000 else 0}


def _surface(axes: Axes, layer: Surface, order: int, close: bool) -> Entries:
    height, width = layer.values.shape
    grid = axes.get_gridspec()
    every = 1 if close else max(1, max(height, width) * (grid.ncols if grid else 1) // _PIXELS)
    palette = to_rgba_array([*(entry.colour for entry in layer.style.classes), "none"])
    picture = (255 * palette).astype(np.uint8)[layer.style.class_of(layer.values[::every, ::every])]
    extent = (layer.west, layer.west + width * layer.cell_size, layer.north - height * layer.cell_size, layer.north)
    axes.imshow(picture, extent=extent, interpolation="nearest", alpha=0.6 if close else None, zorder=order)
    return [
        (Patch(facecolor=entry.colour, edgecolor=BORDER, linewidth=0.4), entry.label) for entry in layer.style.classes
    ]


def _scale_bar(lettering: Lettering, units: Sequence[tuple[str, float]]) -> None:
    """Its length is 1, 2 or 5 times a power of ten, in the longest unit that fits in a quarter of the map."""
    west, south, east, _ = lettering.view
    longest, point = (east - west) / 4, lettering.metres
    symbol, unit = next((unit for unit in reversed(units) if unit[1] <= longest), units[0])
    power = 10 ** np.floor(np.log10(longest / unit))
    length = max(step * power for step in (1, 2, 5) if step * power * unit <= longest)
    metres = length * unit
    x, y, halo = west + 5 * point, south + 7 * point, [withStroke(linewidth=3, foreground="white")]
    lettering.axes.plot([x, x + metres], [y, y], color=INK, linewidth=2, solid_capstyle="butt", zorder=99)
    label = f"{length:,g} {symbol}"
    lettering.axes.text(x + metres + 4 * point, y, label, va="center", fontsize=SIZE - 2, path_effects=halo, zorder=99)
    lettering.claim(np.array([x + metres / 2 + 16 * point, y]), metres / point + 34, 10)
