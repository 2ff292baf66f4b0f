"""The maps and charts of `stica`."""

from dataclasses import replace

import numpy as np
import shapely

from .....ui.charts import Bars, Boxes, Chart, Lines, Map, Multiples, Pins, Series, Shapes, close_ups
from .....ui.styles import INK, MISSING, Class, Style
from ....core.methods.stica.factors import FactorLayer
from ....core.methods.stica.outside import Outside
from ....core.methods.stica.peaks import profile
from ....core.methods.stica.stica import Stica
from ....core.methods.stica.study import GridStudy
from ....core.methods.stica.timeline import Timeline
from ....core.methods.stica.zones import LETTERS
from ...shared.layers import ZONE_COLOURS, Setting, grid_map, zone_grid, zone_name, zone_raster_style
from ...shared.report import when
from ..layers import has_sizes, zone_style
from .words import curve_unit

_MARKED_PEAKS = 6


def charts(
    analysis: Stica, setting: Setting, pins: list[Pins], series: list[Outside], overlays: list[FactorLayer]
) -> list[Chart]:
    plain = _map(analysis, setting, 0, f"The {analysis.zonings[0].k} zones")
    main = replace(plain, pins=[each for each in pins if len(each.names)])
    found: list[Chart] = [main, _curves(analysis, setting, 0)]
    if isinstance(analysis.study, GridStudy):
        found += close_ups(replace(plain, pins=pins[1:]), "Places with a rhythm of their own, close up", 3)
    found += with_overlays(plain, overlays)
    return [*found, _boxes(analysis, setting), *_profiles(analysis, setting), *(_outside(analysis, s) for s in series)]


def with_overlays(zones: Map, overlays: list[FactorLayer]) -> list[Map]:
    """The map of the zones under the buildings and places, if any are given."""
    titles = " and ".join("buildings" if layer.kind == "polygons" else "places" for layer in overlays)
    layers = [*zones.layers, *map(_overlay, overlays)]
    return [replace(zones, title=f"The zones, with {titles}", layers=layers)] if overlays else []


def side_by_side(analysis: Stica, setting: Setting, index: int) -> Chart:
    curves = _curves(analysis, setting, index)
    if setting.areas and not setting.areas.has_shapes:
        return curves
    panels = [_map(analysis, setting, index, "Where"), replace(curves, title=f"When, by {analysis.unit}", caption="")]
    return Multiples(f"{analysis.zonings[index].k} zones and their curves", panels, 2, caption=curves.caption)


def _map(analysis: Stica, setting: Setting, index: int, title: str) -> Map:
    study, zoning = analysis.study, analysis.zonings[index]
    if isinstance(study, GridStudy):
        return grid_map(title, zone_grid(study, zoning.labels), zone_raster_style(zoning.k), study, setting)
    areas = Shapes(study.tilings[0].shapes[study.cells], {"zone": LETTERS[zoning.labels]}, zone_style(zoning))
    return Map(title, [areas], in_metres=has_sizes(setting))


def _overlay(layer: FactorLayer) -> Shapes:
    points = layer.kind == "points"
    style = Style("shown", "", (Class(layer.title, INK, 1, size=0.9),), opacity=0.6)
    shapes = shapely.points(layer.geometry) if points else layer.geometry
    return Shapes(shapes, {"shown": np.ones(len(shapes), int)}, style)


def _axis(timeline: Timeline) -> np.ndarray | list[str]:
    return (
        [label if " " in label else label[:3] for label in timeline.labels]
        if timeline.pooled
        else timeline.periods.starts
    )


def _curves(analysis: Stica, setting: Setting, index: int) -> Lines:
    zoning, found = analysis.zonings[index], analysis.stabilities[index]
    unit = curve_unit(analysis, setting)
    centres, lower, upper = (unit.per(values) for values in (zoning.centres.clip(0), found.lower, found.upper))
    series = [
        Series(zone_name(zone), centres[zone], lower[zone], upper[zone], ZONE_COLOURS[zone]) for zone in range(zoning.k)
    ]
    caption = (
        f"Each curve is that of its zone's typical place{', with its 95% interval' if analysis.resamples else ''}."
    )
    title, x = f"The zones by {analysis.unit}", _axis(analysis.study.timeline)
    return Lines(title, x, series, y_label=unit.symbol, caption=caption)


def _outside(analysis: Stica, outside: Outside) -> Lines:
    timeline, zones = analysis.study.timeline, dict[int, list[str]]()
    for peak in [peak for peak in analysis.peaks[0] if peak.high and peak.incidents][:_MARKED_PEAKS]:
        zones.setdefault(peak.step, []).append(LETTERS[peak.zone])
    marks = {
        f"{', '.join(sorted(letters))}: {timeline.labels[step]}": step
        if timeline.pooled
        else timeline.periods.starts[step]
        for step, letters in sorted(zones.items())
    }
    values = outside.by_step(timeline)
    series = [Series(outside.name, values.then), Series("Usual", values.usual, colour=MISSING, look="dashed")]
    caption = "Upright lines mark the zones' clearest peaks." if marks else "No zone has a peak to set against it."
    title, label = f"{outside.name}, against the peaks", f"Mean in the {analysis.unit}"
    return Lines(title, _axis(timeline), series, marks=marks, from_zero=False, y_label=label, caption=caption)


def _boxes(analysis: Stica, setting: Setting) -> Boxes:
    zoning, labels, peaks = analysis.zonings[0], analysis.study.timeline.labels, analysis.peaks[0]
    # Names are drawn only while few enough to read.
    names = labels if max(np.bincount([peak.zone for peak in peaks], minlength=1)) <= 5 else []
    circles = (
        "A circle is an abnormal one; a table below gives the incidents behind each." if peaks else "None is abnormal."
    )
    return Boxes(
        f"Each zone's usual and abnormal {analysis.unit}s",
        [zone_name(zone) for zone in range(zoning.k)],
        list(curve_unit(analysis, setting).per(zoning.centres.clip(0)).round(9)),
        ZONE_COLOURS,
        names,
        y_label=curve_unit(analysis, setting).symbol,
        caption=f"A box holds the middle half of the zone's {analysis.unit}s. {circles}",
    )


def _profiles(analysis: Stica, setting: Setting) -> list[Chart]:
    zoning, timeline, panels = analysis.zonings[0], analysis.study.timeline, []
    peaks = [peak for peak in analysis.peaks[0] if peak.high and peak.incidents]
    for peak in peaks[:6]:
        if found := profile(analysis.study, zoning, peak, setting.resolution):
            own = Series(zone_name(peak.zone), found.incidents, colour=ZONE_COLOURS[peak.zone])
            usual = Series(f"The zone's other {analysis.unit}s, on average", found.usual, colour=MISSING)
            title = f"{zone_name(peak.zone)} {when(timeline, [peak.step])}"
            panels.append(Bars(title, found.parts, [own, usual], y_label="Incidents"))
    caption = f"A rise in one part of the {analysis.unit} points to an event; an even rise to something longer."
    return [Multiples("Inside the peaks", panels, 2 if len(panels) in (2, 4) else 3, caption=caption)] if panels else []
