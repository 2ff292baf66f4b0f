"""Where a whole run is about a sexual, domestic or child offence, its maps show no place that may be one home."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....ui.charts import Chart, Map, Multiples, Pins, Shapes
from ....ui.findings import Findings

WITHHELD = (
    "These incidents are mostly sexual, domestic or child offences. A small place where they lie at fewer than three "
    "points may be one household, so it is named only by its area and is left off the maps. The layers hold it."
)
Withholds = Callable[[Any], bool]  # of a shape


def without_households(findings: Findings, withholds: Withholds) -> Findings:
    """The same findings, with such places taken off each map and their close-ups left out."""
    return replace(findings, charts=_charts(findings.charts, withholds))


def _charts(charts: Sequence[Chart], withholds: Withholds) -> list[Chart]:
    shown: list[Chart] = []
    for chart in charts:
        if isinstance(chart, Multiples):
            panels = _charts(chart.charts, withholds)
            shown += [replace(chart, charts=panels)] if panels else []
        elif not isinstance(chart, Map) or not chart.in_metres:
            shown.append(chart)
        elif chart.focus is None or not withholds(chart.focus):
            shown.append(_map(chart, withholds))
    return shown


def _map(chart: Map, withholds: Withholds) -> Map:
    """The dots and numbers of single cases stay in a close-up that holds a series."""
    if chart.focus is not None or chart.frame is not None:
        return chart
    layers = [_shapes(layer, withholds) if isinstance(layer, Shapes) else layer for layer in chart.layers]
    return replace(chart, layers=layers, pins=[_pins(pins, withholds) for pins in chart.pins])


def _shapes(layer: Shapes, withholds: Withholds) -> Shapes:
    kept = np.array([shape is None or not withholds(shape) for shape in layer.shapes], bool)
    return Shapes(layer.shapes[kept], {name: values[kept] for name, values in layer.columns.items()}, layer.style)


def _pins(pins: Pins, withholds: Withholds) -> Pins:
    kept = [at for at, shape in enumerate(pins.shapes) if not withholds(shape)]
    ranks = pins.ranks or range(1, len(pins.names) + 1)
    return replace(
        pins,
        shapes=pins.shapes[kept],
        names=[pins.names[at] for at in kept],
        incidents=[pins.incidents[at] for at in kept if at < len(pins.incidents)],
        ranks=[ranks[at] for at in kept],
    )
