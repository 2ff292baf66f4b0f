"""Where a whole run is about a sexual, domestic or child offence, its maps show no place that may be one home."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from ....ui.charts import Chart, Map, Multiples, Pins, Shapes, Surface
from ....ui.findings import Findings
from ...core.space.naming import WITHHELD_PLACE, Gazetteer

WITHHELD = (
    "These incidents are mostly sexual, domestic or child offences. A small place where they lie at fewer than three "
    "points may be one household, so it is named only by its area and is left off the maps. The layers hold it."
)


def without_households(findings: Findings, gazetteer: Gazetteer) -> Findings:
    """The same findings, with such places taken off each map and their close-ups left out."""
    return replace(findings, charts=_charts(findings.charts, gazetteer))


def _charts(charts: Sequence[Chart], gazetteer: Gazetteer) -> list[Chart]:
    shown: list[Chart] = []
    for chart in charts:
        if isinstance(chart, Multiples):
            panels = _charts(chart.charts, gazetteer)
            shown += [replace(chart, charts=panels)] if panels else []
        elif not isinstance(chart, Map) or not chart.in_metres:
            shown.append(chart)
        elif chart.focus is None or not _is_withheld(chart.focus, chart.title, gazetteer):
            shown.append(_map(chart, gazetteer))
    return shown


def _is_withheld(shape: shapely.Geometry, name: str, gazetteer: Gazetteer) -> bool:
    """A tool may draw a place a little off its incidents, and then only its name shows what it is."""
    return WITHHELD_PLACE in name or gazetteer.withholds(shape)


def _map(chart: Map, gazetteer: Gazetteer) -> Map:
    """The dots and numbers of single cases stay in a close-up that holds a series. The places around it need not."""
    if chart.of_a_series:
        return chart

    def are_its_cases(shapes: np.ndarray) -> bool:
        return chart.focus is not None and bool((shapely.get_dimensions(shapes) == 0).all())

    def shown(layer: Shapes | Surface) -> Shapes | Surface:
        if isinstance(layer, Surface):
            return _surface(layer, gazetteer)
        return layer if are_its_cases(layer.shapes) else _shapes(layer, gazetteer)

    pins = [each if are_its_cases(each.shapes) else _pins(each, gazetteer) for each in chart.pins]
    return replace(chart, layers=list(map(shown, chart.layers)), pins=pins)


def _shapes(layer: Shapes, gazetteer: Gazetteer) -> Shapes:
    kept = np.array([shape is None or not gazetteer.withholds(shape) for shape in layer.shapes], bool)
    return Shapes(layer.shapes[kept], {name: values[kept] for name, values in layer.columns.items()}, layer.style)


def _surface(layer: Surface, gazetteer: Gazetteer) -> Surface:
    rows, columns = np.nonzero(np.isfinite(layer.values))
    centres = np.column_stack([columns + 0.5, -rows - 0.5]) * layer.cell_size + (layer.west, layer.north)
    lone = gazetteer.is_lone_ground(centres)
    values = layer.values.astype(float)
    values[rows[lone], columns[lone]] = np.nan
    return replace(layer, values=values)


def _pins(pins: Pins, gazetteer: Gazetteer) -> Pins:
    kept = [at for at, shape in enumerate(pins.shapes) if not _is_withheld(shape, pins.names[at], gazetteer)]
    ranks = pins.ranks or range(1, len(pins.names) + 1)
    return replace(
        pins,
        shapes=pins.shapes[kept],
        names=[pins.names[at] for at in kept],
        incidents=[pins.incidents[at] for at in kept if at < len(pins.incidents)],
        ranks=[ranks[at] for at in kept],
    )
