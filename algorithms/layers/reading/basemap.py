"""The city that a run's maps are drawn on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....ui.basemap import Basemap, view_of
from ....ui.charts import Chart, Map, Multiples
from ...core.house_style import long_unit, short_unit
from ...core.records.addresses import map_label
from ...core.space.naming import Gazetteer, Points
from ...core.space.street_names import Named
from ..once import once
from ..run import Run
from .backdrop import Backdrop


def read_basemap(run: Run, charts: Sequence[Chart]) -> Basemap:
    panels = [panel for chart in charts for panel in (chart.charts if isinstance(chart, Multiples) else [chart])]
    maps, gazetteer = [panel for panel in panels if isinstance(panel, Map) and panel.in_metres], run.shared.gazetteer
    units = ((short_unit().symbol, short_unit().size), (long_unit().symbol, 1000 * long_unit().size))
    if not maps or gazetteer is None:
        return Basemap(crs=run.shared.crs, scale_units=units)
    city = replace(_city(run, gazetteer), scale_units=units)
    backdrop = _backdrop(run)
    credit = backdrop.credit
    views = dict.fromkeys(view_of(chart, city) for chart in maps) if backdrop.pictures else {}
    return replace(city, backdrops=backdrop.drawn(views), credit=credit)


@once
def _backdrop(run: Run) -> Backdrop:
    return Backdrop(run)


@once
def _city(run: Run, gazetteer: Gazetteer) -> Basemap:
    nothing = Named(np.zeros(0, object), [])
    areas, streets = gazetteer.areas or nothing, gazetteer.streets() or nothing
    points = gazetteer.incidents() or Points(np.zeros((0, 2)))
    labels = {name: map_label(name) for name in set(streets.names)}
    sensitive = gazetteer.is_sensitive()
    # One of its own, which does not keep the whole run in memory.
    light = Gazetteer(lambda: points, is_sensitive=lambda: sensitive)
    return Basemap(
        areas=areas.shapes,
        area_names=areas.names,
        streets=streets.shapes,
        street_names=[labels[name] for name in streets.names],
        incidents=points.xy,
        landmarks=light.landmarks,
        shades_incidents=not sensitive,
        crs=run.shared.crs,
        incident_ids=np.zeros(0, int) if points.ids is None else points.ids,
    )
