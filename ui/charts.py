"""Charts as data. `drawing` turns them into figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from .styles import HEAT, INK, Style


@dataclass(frozen=True)
class Series:
    label: str  # empty keeps it out of the legend
    values: np.ndarray
    lower: np.ndarray | None = None  # with `upper`: a band around a line, or whiskers on a bar or point
    upper: np.ndarray | None = None
    colour: str = ""
    look: Literal["line", "dashed", "faint", "points"] = "line"
    x: np.ndarray | None = None  # where it differs from the chart's
    point_labels: Sequence[str] = ()  # written beside the points


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str = field(default="", kw_only=True)  # how to read it


@dataclass(frozen=True, kw_only=True)
class Plot(Chart):
    x_label: str = ""
    y_label: str = ""
    percent: bool = False  # the values are shares


@dataclass(frozen=True)
class Lines(Plot):
    """Lines and points over numbers, dates or names. A line over dates breaks at a gap."""

    x: np.ndarray | Sequence[str]
    series: Sequence[Series]
    reference: float | None = None  # a level line
    marks: Mapping[str, float | np.datetime64] = field(default_factory=dict)  # upright lines
    from_zero: bool = True
    log_x: bool = False
    log_y: bool = False
    percent_x: bool = False
    ranks: bool = False  # 1 at the top
    y_ticks: Mapping[float, str] = field(default_factory=dict)  # in place of numbers; they also set the range
    flat: bool = False  # drawn low, as a timeline under a map is


@dataclass(frozen=True)
class Bars(Plot):
    names: Sequence[str]
    series: Sequence[Series]
    horizontal: bool = False
    stacked: bool = False
    reference: float | None = None
    colours: Sequence[str] = ()  # one for each name, where there is one series


@dataclass(frozen=True)
class Forest(Plot):
    """Estimates with their intervals, a row for each name."""

    names: Sequence[str]
    series: Sequence[Series]
    reference: float | None = 0.0
    log: bool = False


@dataclass(frozen=True)
class Histogram(Plot):
    values: np.ndarray
    marks: Mapping[str, float] = field(default_factory=dict)
    label: str = ""
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class Boxes(Plot):
    names: Sequence[str]
    samples: Sequence[np.ndarray]
    colours: Sequence[str] = ()
    point_names: Sequence[str] = ()  # of each position in a sample; outliers are labelled with them


@dataclass(frozen=True)
class Matrix(Plot):
    rows: Sequence[str]
    columns: Sequence[str]
    values: np.ndarray
    unit: str = ""
    text: Sequence[Sequence[str]] | None = None  # written in the cells
    ramp: Sequence[str] = HEAT
    centre: float | None = None  # makes the colours diverge from this value


@dataclass(frozen=True)
class Shapes:
    """Shapely geometries, with the columns that their style names."""

    shapes: np.ndarray
    columns: Mapping[str, np.ndarray]
    style: Style


@dataclass(frozen=True)
class Surface:
    """A raster whose first row is the northmost, with NaN where there is no value."""

    values: np.ndarray
    west: float
    north: float
    cell_size: float
    style: Style


@dataclass(frozen=True)
class Pins:
    """Findings, numbered on a map as in their table. A pin shows however small its place is."""

    shapes: np.ndarray
    names: Sequence[str]
    colour: str = INK
    prefix: str = ""  # tells two lists on one map apart, as in A1 and P1
    legend: str = ""
    incidents: Sequence[np.ndarray] = ()  # each one's feature ids, where they are not simply all that lie in it
    ranks: Sequence[int] = ()  # where they are not 1, 2, 3 and so on
    close_up: bool = False  # they are drawn in a close-up too, as the numbers of its cases are

    @property
    def numbers(self) -> list[str]:
        return [f"{self.prefix}{rank}" for rank in self.ranks or range(1, len(self.names) + 1)]


@dataclass(frozen=True)
class Map(Chart):
    layers: Sequence[Shapes | Surface]  # the first is drawn lowest
    borders: np.ndarray | None = None  # polygons drawn as thin outlines, to find one's way
    in_metres: bool = True
    pins: Sequence[Pins] = ()
    focus: Any = None  # a shape to show close up, in place of the whole city
    frame: Any = None  # a shape to fill the map with, such as one area
    of_a_series: bool = False  # its marks are the blurred cases of one series, which stay whatever their offence
    shaded: bool = False  # show the incidents' faint density even over streets or a backdrop


@dataclass(frozen=True)
class Multiples(Chart):
    """Charts side by side. Maps that have one style share its legend."""

    charts: Sequence[Chart]
    columns: int = 3
    same_scale: bool = False


def close_ups(chart: Map, title: str, most: int = 6, caption: str = "") -> list[Multiples]:
    """The map's first pinned places, each close up; nothing if it has none."""
    places = [place for pins in chart.pins for place in zip(pins.numbers, pins.names, pins.shapes)][:most]
    maps = [replace(chart, title=f"{number}. {name}", focus=shape, caption="") for number, name, shape in places]
    return [Multiples(title, maps, 2 if len(maps) in (2, 4) else 3, caption=caption)] if maps else []


def is_empty_map(chart: Chart) -> bool:
    if isinstance(chart, Multiples):
        return any(map(is_empty_map, chart.charts))
    return isinstance(chart, Map) and any(
        isinstance(layer, Shapes) and len(layer.shapes) and all(shape is None for shape in layer.shapes)
        for layer in chart.layers
    )
