"""Each kind of plot, painted on given axes. A painter returns its legend's entries."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colors, dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Patch

from ..charts import Bars, Boxes, Forest, Histogram, Lines, Matrix, Plot, Series
from ..styles import COLD_TO_HOT, INK, MISSING, NEUTRAL, SERIES
from .text import SIZE, Entries, literal

_COLOUR_BAR_WIDTH = 6  # letters, beyond the usual margin
NAME_WIDTH = 38
_FEWEST_DAYS_OF_AXIS = 5  # on a shorter one, matplotlib would mark hours
_DATE_OFFSETS = ["", "%Y", "%b %Y", "%b %Y", "%b %Y", "%b %Y"]  # beside ticks of years, months, days and finer
_RULE: dict[str, Any] = {"color": "#666666", "linewidth": 0.9, "zorder": 1.5}
_LOOKS: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.7},
    "dashed": {"linewidth": 1.3, "linestyle": "--"},
    "faint": {"linewidth": 0.7, "alpha": 0.45},
    "points": {"linestyle": "none", "marker": "o", "markeredgewidth": 0},
}


def lines(axes: Axes, chart: Lines) -> Entries:
    named = len(chart.x) > 0 and isinstance(chart.x[0], str)
    shared_x = np.arange(len(chart.x)) if named else np.asarray(chart.x)
    entries: list[tuple[Any, str]] = []
    look: dict[str, Any]
    for index, series in enumerate(chart.series):
        colour, x = _colour(series, index), shared_x if series.x is None else series.x
        if series.look == "points":
            crowded = len(x) > 300
            look = _LOOKS["points"] | {"markersize": 2.5 if crowded else 5, "alpha": 0.5 if crowded else 0.9}
            handle: Any = axes.plot(x, series.values, color=colour, rasterized=len(x) > 5000, zorder=3, **look)[0]
            if series.lower is not None and series.upper is not None:
                axes.vlines(x, series.lower, series.upper, color=colour, linewidth=1)
            for label, *point in zip(series.point_labels, x, series.values):
                axes.annotate(literal(label), tuple(point), (3, 3), textcoords="offset points", fontsize=SIZE - 1)
        else:
            gaps = _gaps(x)
            x = np.insert(x, gaps, x[gaps])
            values, *band = (
                np.insert(np.asarray(part, float), gaps, np.nan)
                for part in (series.values, series.lower, series.upper)
                if part is not None
            )
            known = np.pad(np.isfinite(values), 1)
            lone = np.flatnonzero(known[1:-1] & ~known[:-2] & ~known[2:]).tolist()
            look = _LOOKS[series.look] | ({"marker": "o", "markersize": 4, "markevery": lone} if lone else {})
            handle = axes.plot(x, values, color=colour, **look)[0]
            if len(band) == 2:
                handle = (axes.fill_between(x, band[0], band[1], color=colour, alpha=0.2, linewidth=0), handle)
                axes.vlines(x[lone], band[0][lone], band[1][lone], color=colour, alpha=0.5)
        entries.append((handle, series.label))
    if chart.reference is not None:
        axes.axhline(chart.reference, **_RULE)
    for index, (label, position) in enumerate(chart.marks.items()):
        entries.append((axes.axvline(position, color=INK, linewidth=1, linestyle=(":", "--", "-.")[index % 3]), label))  # type: ignore[arg-type]
    _frame(axes, chart, "y")
    _number_axis(axes.yaxis, chart.percent, chart.log_y)
    if named:
        _name_ticks(axes, list(chart.x))
    elif shared_x.dtype.kind == "M":
        _date_axis(axes)
    else:
        _number_axis(axes.xaxis, chart.percent_x, chart.log_x, whole=shared_x.dtype.kind == "i")
    if chart.y_ticks:
        axes.set_yticks(list(chart.y_ticks), [literal(label) for label in chart.y_ticks.values()])
        margin = (max(chart.y_ticks) - min(chart.y_ticks)) / 25
        axes.set_ylim(min(chart.y_ticks) - margin, max(chart.y_ticks) + margin)
    elif chart.ranks:
        last = max(np.nan_to_num(axes.dataLim.y1, neginf=1), 1)
        axes.set_yticks(np.unique(np.maximum(ticker.MaxNLocator(integer=True).tick_values(1, last + 1), 1)))
        axes.set_ylim(last + 0.5, 0.5)
    elif chart.from_zero and not chart.log_y and axes.dataLim.y0 >= 0:
        axes.set_ylim(0, 1.06 * axes.dataLim.y1 if 0 < axes.dataLim.y1 < np.inf else 1)
    return entries


def _date_axis(axes: Axes) -> None:
    """Ticks on whole days at the finest, written in words that read alike in every house style."""
    first, last = axes.get_xlim()
    locator: ticker.Locator = dates.AutoDateLocator(minticks=2, maxticks=max(4, int(12 * _share_of_width(axes))))
    if last - first < _FEWEST_DAYS_OF_AXIS:
        locator = dates.DayLocator()
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, offset_formats=_DATE_OFFSETS))


def bars(axes: Axes, chart: Bars) -> Entries:
    entries = []
    thickness = 0.8 if chart.stacked else 0.8 / len(chart.series)
    base = np.zeros(len(chart.names))
    paint, whiskers = (axes.barh, axes.hlines) if chart.horizontal else (axes.bar, axes.vlines)
    for index, series in enumerate(chart.series):
        places = np.arange(len(chart.names)) + (0 if chart.stacked else (index + 0.5) * thickness - 0.4)
        values = np.nan_to_num(np.asarray(series.values, float), posinf=0, neginf=0)
        paint(places, values, thickness, base, color=list(chart.colours) or _colour(series, index))
        _intervals(whiskers, places, series, color=INK, linewidth=1.2)
        base = base + values * chart.stacked
        entries.append((Patch(color=_colour(series, index)), series.label))
    if chart.reference is not None:
        (axes.axvline if chart.horizontal else axes.axhline)(chart.reference, **_RULE)
    _frame(axes, chart, "x" if chart.horizontal else "y")
    whole = all(np.asarray(series.values).dtype.kind == "i" for series in chart.series)
    _number_axis(axes.xaxis if chart.horizontal else axes.yaxis, chart.percent, whole=whole)
    (_name_rows if chart.horizontal else _name_ticks)(axes, chart.names)
    return entries


def forest(axes: Axes, chart: Forest) -> Entries:
    entries = []
    for index, series in enumerate(chart.series):
        places = np.arange(len(chart.names)) + 0.7 * ((index + 0.5) / len(chart.series) - 0.5)
        colour = _colour(series, index)
        _intervals(axes.hlines, places, series, color=colour, linewidth=1.6)
        entries.append((axes.plot(series.values, places, "o", color=colour, markersize=5)[0], series.label))
    if chart.reference is not None:
        axes.axvline(chart.reference, **_RULE)
    _frame(axes, chart, "x")
    _number_axis(axes.xaxis, chart.percent, chart.log)
    _name_rows(axes, chart.names)
    return entries


def histogram(axes: Axes, chart: Histogram) -> Entries:
    known = np.isfinite(chart.values)
    weights = None if chart.weights is None else chart.weights[known]
    values = chart.values[known]
    bins: Any = int(np.clip(np.sqrt(len(values)), 8, 40))
    if len(values) and np.ptp(values) <= 1e-9 * np.abs(values).max():
        bins = values[0] + np.array([-0.01, 0.01]) * (abs(values[0]) or 1)
    axes.hist(values, bins, weights=weights, color="#9ecae1", edgecolor="white", linewidth=0.4)
    entries: list[tuple[Any, str]] = [(Patch(color="#9ecae1"), chart.label)]
    for index, (label, position) in enumerate(chart.marks.items()):
        if np.isfinite(position):
            entries.append((axes.axvline(position, color=SERIES[(index + 1) % len(SERIES)], linewidth=2), label))
    _frame(axes, chart, "y")
    _number_axis(axes.xaxis, chart.percent)
    _number_axis(axes.yaxis, False, whole=True)
    return entries


def boxes(axes: Axes, chart: Boxes) -> Entries:
    drawn = axes.boxplot(
        list(chart.samples),
        positions=range(len(chart.names)),
        patch_artist=True,
        widths=0.5,
        medianprops={"color": INK},
    )
    for index, (box, outliers, sample) in enumerate(zip(drawn["boxes"], drawn["fliers"], chart.samples)):
        box.set_facecolor(chart.colours[index] if chart.colours else "#9ecae1")
        for position in np.flatnonzero(np.isin(sample, outliers.get_ydata())).tolist() if chart.point_names else ():
            label = literal(chart.point_names[position])
            axes.annotate(
                label, (index, sample[position]), (6, 0), textcoords="offset points", va="center", fontsize=SIZE - 1
            )
    _frame(axes, chart, "y")
    _number_axis(axes.yaxis, chart.percent)
    _name_ticks(axes, chart.names)
    return []


def matrix(axes: Axes, chart: Matrix) -> Entries:
    values = np.ma.masked_invalid(np.asarray(chart.values, float))
    known = values.compressed() if values.count() else np.zeros(1)
    norm = colors.Normalize(min(known.min(), 0), known.max() or 1)
    if chart.centre is not None:
        half_range = np.abs(known - chart.centre).max() or 1
        floor = max(chart.centre - half_range, 0) if chart.centre > 0 else chart.centre - half_range
        norm = colors.TwoSlopeNorm(chart.centre, floor, chart.centre + half_range)
    ramp = chart.ramp if chart.centre is None else COLD_TO_HOT
    colour_map = colors.LinearSegmentedColormap.from_list("ramp", list(ramp)).with_extremes(bad=MISSING)
    image = axes.imshow(values, cmap=colour_map, norm=norm, aspect="auto", interpolation="nearest")
    for (row, column), colour in (
        np.ndenumerate(colour_map(norm(values))[..., :3] @ [0.3, 0.59, 0.11]) if chart.text else ()
    ):
        text = literal((chart.text or [])[row][column], 14)
        size = SIZE - 2 * (len(chart.columns) > 10 * _share_of_width(axes))
        axes.text(column, row, text, ha="center", va="center", fontsize=size, color=INK if colour > 0.5 else NEUTRAL)
    bar = axes.figure.colorbar(image, ax=axes, fraction=0.04, pad=0.02)
    bar.set_label(literal(chart.unit, 36), fontsize=SIZE)
    bar.ax.tick_params(labelsize=SIZE - 1)
    _number_axis(bar.ax.yaxis, chart.percent)
    _frame(axes, chart, None)
    _name_rows(axes, chart.rows)
    rows = [line for label in axes.get_yticklabels() for line in label.get_text().splitlines()]
    _name_ticks(axes, chart.columns, max(map(_width, rows), default=0) + _COLOUR_BAR_WIDTH)
    return []


def _colour(series: Series, index: int) -> str:
    return series.colour or SERIES[index % len(SERIES)]


def _gaps(x: np.ndarray) -> np.ndarray:
    """Where dates that are otherwise evenly spaced skip a period."""
    if x.dtype.kind != "M" or len(x) < 3:
        return np.zeros(0, int)
    steps = np.diff(x).astype(np.int64)
    skips = steps > 1.5 * steps.min()
    return np.flatnonzero(skips) + 1 if skips.mean() < 0.5 else np.zeros(0, int)


def _frame(axes: Axes, chart: Plot, grid: Any) -> None:
    axes.set_xlabel(literal(chart.x_label, int(100 * _share_of_width(axes))), fontsize=SIZE)
    axes.set_ylabel(literal(chart.y_label, 34), fontsize=SIZE)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    if grid:
        axes.grid(axis=grid, color="#e6e6e6", linewidth=0.7)


def _number_axis(axis: Axis, percent: bool, log: bool = False, *, whole: bool = False) -> None:
    if log and 0 < axis.get_minpos() < np.inf:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        low, high = axis.get_view_interval()
        if high < 3 * low:
            axis.set_major_locator(ticker.MaxNLocator(6))
        elif high < 300 * low:
            axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axis.set_minor_locator(ticker.NullLocator())
    elif whole:
        axis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    scale, sign = (100, "%") if percent else (1, "")
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{round(scale * value, 12) + 0:,.10g}{sign}"))


def _width(text: str) -> float:
    """In lower-case letters. Exports often write their categories in capitals."""
    return len(text) + 0.2 * sum(map(str.isupper, text[1:]))


def _name_ticks(axes: Axes, names: Sequence[str], taken: float = 0) -> None:
    """Names along the bottom: wrapped while that fits, then slanted, then thinned. `taken` is room beside the axes."""
    room = max(95 * _share_of_width(axes) - taken, 10)
    stretch = max((_width(name) / len(name) for name in names if name), default=1)
    each = int(room / max(len(names), 1) / stretch)
    if all(
        (len(word) < each and len(name) < 3 * each - 4) or len(name) < each for name in names for word in name.split()
    ):
        axes.set_xticks(range(len(names)), [literal(name, max(each, 2)) for name in names])
        return
    every = int(np.ceil(len(names) / (room / 3.5)))
    shown = [literal(name, 26, 1) for name in names[::every]]
    axes.set_xticks(range(0, len(names), every), shown, rotation=45, ha="right", rotation_mode="anchor")


def _intervals(rule: Callable[..., object], places: np.ndarray, series: Series, **look: object) -> None:
    # Old matplotlib warns where no limit is known.
    if series.lower is not None and series.upper is not None and np.isfinite([series.lower, series.upper]).all(0).any():
        rule(places, series.lower, series.upper, **look)


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    every = int(np.ceil(max(len(names), 1) / 40))
    width = max(16, int(NAME_WIDTH * _share_of_width(axes)))
    axes.set_yticks(range(0, len(names), every), [literal(name, width, 2) for name in names[::every]])
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)


def _share_of_width(axes: Axes) -> float:
    grid = axes.get_gridspec()
    return 1 / grid.ncols if grid else 1.0
