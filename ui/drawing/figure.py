"""A chart's figure: its size, title and legend. Uses Figure, never pyplot, which needs the main thread."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..charts import Bars, Boxes, Chart, Forest, Histogram, Lines, Map, Matrix, Multiples
from . import maps, plots
from .text import SIZE, Entries, add_legend, literal, widen_fonts

WIDTH = 8.4  # inches
_PAINTERS: dict[type, Callable[[Axes, Any], Entries]] = {
    Lines: plots.lines,
    Bars: plots.bars,
    Forest: plots.forest,
    Histogram: plots.histogram,
    Boxes: plots.boxes,
    Matrix: plots.matrix,
    Map: maps.paint,
}


def draw(chart: Chart) -> Figure:
    panels = list(chart.charts) if isinstance(chart, Multiples) else [chart]
    columns = min(chart.columns, len(panels)) if isinstance(chart, Multiples) else 1
    rows = math.ceil(len(panels) / columns)
    # A lone map has room for its legend beside it; all others have theirs below.
    beside = isinstance(chart, Map)
    height = max(_height(panel, (WIDTH - 2.4 * beside) / columns) for panel in panels)
    figure = Figure(figsize=(WIDTH, rows * height + 0.5), layout="constrained")
    figure.suptitle(literal(chart.title, 85), x=0.01, ha="left", fontsize=SIZE + 2, fontweight="bold")
    entries: dict[str, Any] = {}
    for index, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.tick_params(labelsize=SIZE - (columns > 1))
        for handle, label in _PAINTERS[type(panel)](axes, panel):
            entries.setdefault(label, handle)
        if isinstance(chart, Multiples):
            axes.set_title(literal(panel.title, 100 // columns), fontsize=SIZE)
    if isinstance(chart, Multiples) and chart.same_scale:
        limits = np.array([axes.get_ylim() for axes in figure.axes])
        for axes in figure.axes:
            axes.set_ylim(limits[:, 0].min(), limits[:, 1].max())
    legend = [(handle, label) for label, handle in entries.items() if label]
    titles = {layer.style.title for panel in panels if isinstance(panel, Map) for layer in panel.layers}
    title = titles.pop() if len(titles) == 1 else ""
    if beside:
        add_legend(figure, legend, 30, loc="outside right center", title=literal(title, 30), alignment="left")
    elif legend:
        across = max(1, min(len(legend), 112 // (min(max(len(label) for _, label in legend), 48) + 8)))
        add_legend(figure, legend, 48, loc="outside lower center", ncols=across, title=literal(title) or None)
        figure.set_figheight(figure.get_figheight() + 0.22 * math.ceil(len(legend) / across))
    widen_fonts(figure)
    return figure


def _height(chart: Chart, width: float) -> float:
    if isinstance(chart, Map):
        return float(np.clip(width * maps.aspect(chart), 0.6 * width, 1.15 * width))
    if isinstance(chart, Forest) or (isinstance(chart, Bars) and chart.horizontal):
        side_by_side = 1 if isinstance(chart, Bars) and chart.stacked else len(chart.series)
        wrapped = max(map(len, chart.names), default=0) > plots.NAME_WIDTH
        return 0.9 + len(chart.names) * max(0.38 if wrapped else 0.27, 0.15 * side_by_side + 0.1)
    if isinstance(chart, Matrix):
        return min(1.4 + 0.38 * len(chart.rows), 8.0)
    return max(2.2, min(3.3, 0.75 * width))
