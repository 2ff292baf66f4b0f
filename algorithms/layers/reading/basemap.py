"""The city that a run's maps are drawn on."""

from collections.abc import Sequence

import numpy as np
from qgis.core import QgsMapRendererCustomPainterJob, QgsMapSettings, QgsRectangle
from qgis.PyQt.QtCore import QSize, QThread
from qgis.PyQt.QtGui import QColor, QImage, QPainter

from ....ui.basemap import Basemap, Bounds, view_of
from ....ui.charts import Chart, Map, Multiples
from ...core.records.addresses import map_label
from ...core.space.naming import Gazetteer, Named, Points
from ..run import Run
from ..sources import Picture

_BACKDROP_PIXELS = 1100
_BACKDROP_DPI = 150


def read_basemap(run: Run, charts: Sequence[Chart]) -> Basemap:
    panels = [panel for chart in charts for panel in (chart.charts if isinstance(chart, Multiples) else [chart])]
    maps, gazetteer = [panel for panel in panels if isinstance(panel, Map) and panel.in_metres], run.shared.gazetteer
    if not maps or gazetteer is None:
        return Basemap(crs=run.shared.crs)
    nothing = Named(np.zeros(0, object), [])
    areas, streets = gazetteer.areas or nothing, gazetteer.streets() or nothing
    points, labels = (
        gazetteer.incidents() or Points(np.zeros((0, 2))),
        {name: map_label(name) for name in set(streets.names)},
    )
    basemap = Basemap(
        areas.shapes,
        areas.names,
        streets.shapes,
        [labels[name] for name in streets.names],
        points.xy,
        Gazetteer(lambda: points).landmarks,  # one of its own, which does not keep the whole run in memory
        crs=run.shared.crs,
        incident_layer=run.source("INCIDENTS").layer_id if run.given("INCIDENTS") else "",
        incident_ids=np.zeros(0, int) if points.ids is None else points.ids,
    )
    if backdrop := [source for source in run.sources("BACKDROP") if isinstance(source, Picture)]:
        for view in dict.fromkeys(view_of(chart, basemap) for chart in maps):
            run.check_cancel()
            basemap.backdrops[view] = _rendered(run, backdrop, view)
    return basemap


def _rendered(run: Run, backdrop: list[Picture], view: Bounds) -> np.ndarray:
    sides = np.subtract(view[2:], view[:2])
    width, height = np.maximum(np.round(_BACKDROP_PIXELS * sides / sides.max()), 1).astype(int).tolist()
    for picture in backdrop:
        picture.layer.moveToThread(QThread.currentThread())
    settings = QgsMapSettings()
    settings.setLayers([picture.layer for picture in backdrop])
    settings.setDestinationCrs(run.shared.crs)
    settings.setTransformContext(run.context.transformContext())
    settings.setOutputSize(QSize(width, height))
    settings.setOutputDpi(_BACKDROP_DPI)
    settings.setExtent(QgsRectangle(*view))
    image = QImage(width, height, QImage.Format.Format_RGBA8888)
    image.fill(QColor("white"))
    painter = QPainter(image)
    QgsMapRendererCustomPainterJob(settings, painter).renderSynchronously()
    painter.end()
    pixels = np.frombuffer(image.constBits().asstring(image.sizeInBytes()), np.uint8).reshape(height, width, 4).copy()
    pixels[..., 3] = 130  # paler, so that the findings stand out
    return pixels
