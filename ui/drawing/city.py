"""The city under and over a map's layers: backdrop, streets, areas and their names, and the pins of findings."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from PIL import Image

from ..basemap import Basemap, Bounds, overlapping
from ..charts import Pins
from . import shapes
from .text import SIZE, Entries, literal

BORDER = "#8c8c8c"
_HALO = [withStroke(linewidth=2, foreground="white", alpha=0.8)]
_MOST_OUTLINES, _MOST_AREA_NAMES, _MOST_STREET_NAMES, _MOST_PINS = 3000, 45, 9, 30
_BESIDE = np.array([(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)])  # on the spot, above, below, right and left
_ROOMY_POINTS = 45  # across an area on the page
_DENSITY_PIXELS = 450
_FINEST_DENSITY_METRES = 30  # shows the run of the streets, but no house


class Lettering:
    """Places text where none is yet. Sizes are in points."""

    def __init__(self, axes: Axes, view: Bounds, points_across: float) -> None:
        self.axes, self.view, self.metres = axes, view, (view[2] - view[0]) / points_across
        self._taken = np.zeros((0, 4))

    def claim(self, xy: np.ndarray, width: float, height: float) -> bool:
        half = np.array([width, height]) * self.metres / 2
        box = (*(xy - half), *(xy + half))
        if (
            overlapping(self._taken, box).any()
            or (xy - half < self.view[:2]).any()
            or (xy + half > self.view[2:]).any()
        ):
            return False
        self._taken = np.vstack([self._taken, box])
        return True

    def keep_clear(self, boxes: np.ndarray) -> None:
        """Nothing further is placed on these bounds."""
        self._taken = np.vstack([self._taken, boxes])

    def write(
        self, xy: np.ndarray, name: str, size: float, angle: float = 0, ways_to_stand: int = 1, **look: Any
    ) -> bool:
        """With more `ways_to_stand`, a name whose place is taken may go above or below it, and then beside it."""
        text = literal(name, 14 if not angle and "style" in look else 26, 2)
        rows = text.splitlines() or [""]
        width, height = 0.6 * size * max(map(len, rows)), 1.3 * size * len(rows)
        cos, sin = abs(np.cos(np.radians(angle))), abs(np.sin(np.radians(angle)))
        ways = _BESIDE[:ways_to_stand]
        for spot in xy + ways * np.array([width / 2 + size, height]) * self.metres:
            if self.claim(spot, width * cos + height * sin, width * sin + height * cos):
                look |= {"fontsize": size, "ha": "center", "va": "center", "path_effects": _HALO, "zorder": 90}
                self.axes.text(spot[0], spot[1], text, rotation=angle, **look).set_in_layout(False)
                return True
        return False


def paint_city(
    lettering: Lettering, basemap: Basemap, pixel: float, *, close: bool, named: bool, shaded: bool = False
) -> Entries:
    """Returns the legend of the incidents' faint density, if that is shown."""
    axes, view = lettering.axes, lettering.view
    extent = (view[0], view[2], view[1], view[3])
    streets = np.flatnonzero(overlapping(basemap.street_bounds, view))
    if (picture := basemap.backdrops.get(view)) is not None:
        axes.imshow(picture, extent=extent, zorder=-3)
        _credit(lettering, basemap.credit)
    bare = picture is None and not len(streets)
    is_shaded = (bare or shaded) and len(basemap.incidents) and basemap.shades_incidents
    if is_shaded:
        axes.imshow(_faint_density(basemap.incidents, view), extent=extent, interpolation="nearest", zorder=-3)
    # Close up, streets are what one finds the place by, so they go over its fill.
    look = ("#9a9a9a", 0.7, 45) if close else ("#cfcfcf", 0.25, -2)
    shapes.lines(axes, basemap.streets[streets], look[0], look[1], zorder=look[2])
    areas = np.flatnonzero(overlapping(shapely.bounds(basemap.areas).reshape(-1, 4), view))
    if len(areas) <= _MOST_OUTLINES:
        shapes.polygons(axes, basemap.areas[areas], pixel, facecolor="none", edgecolor=BORDER, linewidth=0.4, zorder=50)
    if close and any(basemap.street_names[street] for street in streets.tolist()):
        _name_streets(lettering, basemap, streets)
    elif close or (named and not len(areas) and not len(streets)):
        write = partial(lettering.write, size=SIZE - 3, ways_to_stand=1 if close else len(_BESIDE), color="#333333")
        written = (name for xy, name in basemap.landmarks(view) if write(xy, name))
        list(islice(written, _MOST_STREET_NAMES))
    if close:
        lettering.claim(np.add(view[:2], view[2:]) / 2, 1, 1)  # an area's name must not cover the place
    if (named or close) and len(areas) <= 4 * _MOST_AREA_NAMES:
        _name_areas(lettering, basemap, areas)
    return [(Patch(facecolor="#dddddd"), "Incidents")] if is_shaded else []


def _credit(lettering: Lettering, credit: str) -> None:
    if credit:
        letters = int((lettering.view[2] - lettering.view[0]) / lettering.metres / 5)
        look: dict[str, Any] = {
            "fontsize": SIZE - 4,
            "ha": "right",
            "va": "bottom",
            "path_effects": _HALO,
            "zorder": 99,
        }
        lettering.axes.text(0.99, 0.01, literal(credit, letters), transform=lettering.axes.transAxes, **look)


def _faint_density(xy: np.ndarray, view: Bounds) -> np.ndarray:
    size = max(max(view[2] - view[0], view[3] - view[1]) / 220, _FINEST_DENSITY_METRES)
    columns, rows = (max(round((view[axis + 2] - view[axis]) / size), 1) for axis in (0, 1))
    x, y = xy[:: 1 + len(xy) // 1_000_000].T  # more would not show
    inside = (x > view[0]) & (x < view[2]) & (y > view[1]) & (y < view[3])
    across, down = (x[inside] - view[0]) / (view[2] - view[0]), (view[3] - y[inside]) / (view[3] - view[1])
    cells = (down * rows).astype(int) * columns + (across * columns).astype(int)
    counts = np.bincount(cells, minlength=rows * columns).reshape(rows, columns)
    # Too few to show the town's shape unless each is spread; or so close up that a speck would be a home.
    if (counts > 0).mean() < 0.15 or size < 2 * _FINEST_DENSITY_METRES:
        from scipy.ndimage import gaussian_filter

        counts = gaussian_filter(counts.astype(float), 1.5)
    level = np.sqrt(counts / (np.quantile(counts[counts > 0], 0.9) if counts.any() else 1))
    # Smoothed here, as matplotlib takes a third of a map's time to do it.
    factor = max(_DENSITY_PIXELS // max(rows, columns), 1)
    opacity = Image.fromarray((56 * np.minimum(level, 1)).astype(np.uint8))
    picture = np.full((factor * rows, factor * columns, 4), 102, np.uint8)
    picture[..., 3] = np.asarray(opacity.resize((factor * columns, factor * rows), Image.Resampling.BILINEAR))
    return picture


def _name_areas(lettering: Lettering, basemap: Basemap, areas: np.ndarray) -> None:
    shown = shapely.clip_by_rect(basemap.areas[areas], *lettering.view)
    points = np.sqrt(shapely.area(shown)) / lettering.metres
    for index in np.argsort(-points, kind="stable")[:_MOST_AREA_NAMES]:
        if points[index] > 22:
            middle = shown[index].centroid
            middle = middle if middle.intersects(shown[index]) else shown[index].point_on_surface()
            name = basemap.area_names[areas[index]]
            ways = 3 if points[index] > _ROOMY_POINTS else 1  # in a small area, a moved name would be a neighbour's
            spot = np.array(middle.coords[0])
            lettering.write(spot, name, SIZE - 3, ways_to_stand=ways, color="#555555", style="italic")


def _name_streets(lettering: Lettering, basemap: Basemap, streets: np.ndarray) -> None:
    """Those nearest the middle first, each on whichever of its pieces has room."""
    pieces = shapely.clip_by_rect(basemap.streets[streets], *lettering.view)
    long_enough = shapely.length(pieces) > 8 * lettering.metres
    streets, pieces = streets[long_enough], pieces[long_enough]
    centre, written = shapely.box(*lettering.view).centroid, {""}
    nearest = np.argsort(shapely.distance(pieces, centre), kind="stable")
    for name in dict.fromkeys(basemap.street_names[street] for street in streets[nearest]):
        for index in (index for index in nearest[::-1] if basemap.street_names[streets[index]] == name):
            if name in written or len(written) > _MOST_STREET_NAMES:
                break
            before, after = shapely.get_coordinates(
                shapely.line_interpolate_point(pieces[index], [0.4, 0.6], normalized=True)
            )
            angle = (np.degrees(np.arctan2(*(after - before)[::-1])) + 85) % 180 - 85
            if lettering.write((before + after) / 2, name, SIZE - 3, angle, color="#333333"):
                written.add(name)


def paint_pins(lettering: Lettering, lists: Sequence[Pins], pixel: float) -> Entries:
    """Each number stands beside its place, with a line to it, so that it hides neither the place nor another."""
    axes, entries = lettering.axes, []
    shown = [
        (pins, number, shape, np.array(shape.point_on_surface().coords[0]))
        for pins in lists
        for number, shape in zip(pins.numbers[:_MOST_PINS], pins.shapes)
        if overlapping(np.array([shape.bounds]), lettering.view)[0]
    ]
    for *_, xy in shown:
        lettering.claim(xy, 4, 4)
    for pins, number, shape, xy in shown:
        across = 7 + 3.6 * len(number) + 2
        around = np.exp(1j * np.radians([45, 135, -45, -135, 90, 0, 180, -90]))
        steps = (np.array([way.real, way.imag]) * length for length in (16, 28, 42, 58) for way in around)
        step = next((s for s in steps if lettering.claim(xy + s * lettering.metres, across, across)), np.zeros(2))
        spot = xy + step * lettering.metres
        axes.plot(*np.transpose([xy, spot]), color=pins.colour, linewidth=0.8, zorder=95, scalex=False, scaley=False)
        if shapely.get_dimensions(shape) == 2:
            shapes.polygons(
                axes, np.array([shape]), pixel, facecolor="none", edgecolor=pins.colour, linewidth=1, zorder=56
            )
        badge = {"boxstyle": "circle,pad=0.22", "facecolor": pins.colour, "edgecolor": "white", "linewidth": 0.6}
        look: dict[str, Any] = {
            "fontsize": SIZE - 2.5,
            "fontweight": "bold",
            "ha": "center",
            "va": "center",
            "zorder": 96,
        }
        axes.text(spot[0], spot[1], number, color="white", bbox=badge, **look).set_in_layout(False)
    for pins in lists:
        if len(pins.shapes):
            entries.append((Line2D([], [], color=pins.colour, marker="o", markersize=8, linestyle="none"), pins.legend))
    return entries
