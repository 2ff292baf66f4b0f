"""A chart's figure: its size, title and legend. Uses Figure, never pyplot, which needs the main thread."""

import io
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure

from ..basemap import NO_BASEMAP, Basemap
from ..charts import Bars, Boxes, Chart, Forest, Histogram, Lines, Map, Matrix, Multiples
from ..findings import Report
from . import maps, plots
from .text import SIZE, Entries, add_legend, literal, widen_fonts

WIDTH = 8.4  # inches
_TALLEST_ON_A_PAGE = 5.6  # of a map: a taller one would be shrunk to fit, and its legend with it
_TALLEST_CLOSE_UP = 0.6  # as a share of that
_TITLE_AND_MARGINS, _LEGEND_BELOW = 0.5, 0.25
_PAINTERS: dict[type, Callable[[Axes, Any], Entries]] = {
    Lines: plots.lines,
    Bars: plots.bars,
    Forest: plots.forest,
    Histogram: plots.histogram,
    Boxes: plots.boxes,
    Matrix: plots.matrix,
}


def picture_in(report: Report, chart: Chart, width: float, tallest: float = _TALLEST_ON_A_PAGE) -> bytes:
    if (key := (id(chart), width)) not in report.pictures:
        report.pictures[key] = as_picture(chart, report.basemap, width, tallest=tallest)
    return report.pictures[key]


def as_picture(
    chart: Chart, basemap: Basemap = NO_BASEMAP, width: float = WIDTH, kind: str = "png", *, tallest: float = math.inf
) -> bytes:
    picture = io.BytesIO()
    options: dict[str, Any] = (
        {"metadata": {"Software": None}, "pil_kwargs": {"compress_level": 3}} if kind == "png" else {}
    )
    draw(chart, basemap, width, tallest).savefig(picture, format=kind, dpi=160, **options)
    return picture.getvalue()


def draw(chart: Chart, basemap: Basemap = NO_BASEMAP, width: float = WIDTH, tallest: float = math.inf) -> Figure:
    """`width` is in inches, as is the `tallest` that a map may be.

    A narrow figure has its legend below, and fewer panels in a row.
    """
    panels = list(chart.charts) if isinstance(chart, Multiples) else [chart]
    columns = min(chart.columns, len(panels), int(width / 1.6)) if isinstance(chart, Multiples) else 1
    rows = math.ceil(len(panels) / columns)
    beside = isinstance(chart, Map) and width > 6
    panel_width = (width - 2.4 * beside) / columns
    height = max(_height(panel, panel_width, basemap) for panel in panels)
    if isinstance(chart, Map) and math.isfinite(tallest):
        unclipped = max(height, panel_width * maps.aspect(chart, basemap))
        height = min(unclipped, tallest - _TITLE_AND_MARGINS - (0 if beside else _LEGEND_BELOW))
    elif isinstance(panels[0], Map) and panels[0].focus is not None:
        height = min(height, _TALLEST_CLOSE_UP * tallest)
    named_panels = 0.4 if isinstance(chart, Multiples) and isinstance(panels[0], Map) else 0
    # A bare map has no labels to make room for. Laying it out would draw it twice, in each of a hundred packs.
    bare = isinstance(chart, Map) and not chart.title
    size = (width, rows * (height + named_panels) + _TITLE_AND_MARGINS)
    figure = Figure(figsize=size, layout=None if bare else "constrained")
    letters = int(12 * width)
    if chart.title:
        figure.suptitle(
            literal(chart.title, int(0.85 * letters)), x=0.01, ha="left", fontsize=SIZE + 2, fontweight="bold"
        )
    entries: dict[str, Any] = {}
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.tick_params(labelsize=SIZE - (columns > 1))
        if isinstance(panel, Map):
            painted = maps.paint(axes, panel, basemap, (panel_width, height))
        else:
            painted = _PAINTERS[type(panel)](axes, panel)
        for handle, label in painted:
            entries.setdefault(label, handle)
        if isinstance(chart, Multiples):
            axes.set_anchor("S")
            axes.set_title(literal(panel.title, letters // columns), fontsize=SIZE)
    if isinstance(chart, Multiples) and chart.same_scale:
        limits = np.array([axes.get_ylim() for axes in figure.axes])
        for axes in figure.axes:
            axes.set_ylim(limits[:, 0].min(), limits[:, 1].max())
    titles = {layer.style.title for panel in panels if isinstance(panel, Map) for layer in panel.layers}
    legend = [(handle, label) for label, handle in entries.items() if label]
    room = _add_legend(figure, legend, titles.pop() if len(titles) == 1 else "", beside=beside)
    if bare:
        figure.axes[0].set_position(room)
    else:
        figure.set_layout_engine("constrained", rect=room)
    return figure


def _add_legend(figure: Figure, entries: Entries, title: str, *, beside: bool) -> tuple[float, float, float, float]:
    """Returns the room that it leaves for the panels: matplotlib keeps them clear of it only from 3.7 on."""
    if not entries:
        widen_fonts(figure)
        return 0.0, 0.0, 1.0, 1.0
    if beside:
        legend = add_legend(figure, entries, 30, loc="center right", title=literal(title, 30), alignment="left")
    else:
        longest = min(max(len(label) for _, label in entries), 48)
        across = max(1, min(len(entries), int(13.4 * figure.get_figwidth()) // (longest + 8)))
        legend = add_legend(figure, entries, 48, loc="lower center", ncols=across, title=literal(title) or None)
    widen_fonts(figure)
    width, height = np.array(legend.get_window_extent(RendererAgg(1, 1, figure.dpi)).size) / figure.dpi + 0.1
    if beside:
        figure.set_figheight(max(figure.get_figheight(), height + 0.9))
        room = (0.0, 0.0, 1 - width / figure.get_figwidth(), 1.0)
    else:
        figure.set_figheight(figure.get_figheight() + height - 0.1)
        room = (0.0, height / figure.get_figheight(), 1.0, 1 - height / figure.get_figheight())
    return room


def _height(chart: Chart, width: float, basemap: Basemap) -> float:
    if isinstance(chart, Map):
        return float(np.clip(width * maps.aspect(chart, basemap), 0.6 * width, (1.45 if width < 5 else 1.25) * width))
    if isinstance(chart, Forest) or (isinstance(chart, Bars) and chart.horizontal):
        side_by_side = 1 if isinstance(chart, Bars) and chart.stacked else len(chart.series)
        wrapped = max(map(len, chart.names), default=0) > plots.NAME_WIDTH
        return 0.9 + len(chart.names) * max(0.38 if wrapped else 0.27, 0.15 * side_by_side + 0.1)
    if isinstance(chart, Lines) and chart.flat:
        return 1.2
    if isinstance(chart, Matrix):
        return min(1.4 + 0.38 * len(chart.rows), 8.0)
    return max(2.2, min(3.3, 0.75 * width))
