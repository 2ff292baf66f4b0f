"""Take the map canvas to a finding."""

from contextlib import suppress

import numpy as np
import shapely
from qgis import utils
from qgis.core import QgsCoordinateTransform, QgsProject, QgsRectangle

from ..basemap import Basemap, close_view
from .origin import Gone, Records

_BESIDE_METRES = 25  # how far from a line or a point its incidents may lie


def show_town(basemap: Basemap) -> None:
    """QGIS would zoom to the whole of a first layer, where a few stray points shrink the city to a speck."""
    for bounds in basemap.town:
        _zoom(basemap, QgsRectangle(*bounds).scaled(1.1))


def _zoom(basemap: Basemap, view: QgsRectangle) -> None:
    canvas = utils.iface.mapCanvas()
    way = QgsCoordinateTransform(basemap.crs, canvas.mapSettings().destinationCrs(), QgsProject.instance())
    canvas.setExtent(way.transformBoundingBox(view))
    canvas.refresh()


def show_place(
    basemap: Basemap, records: Records | None, place: shapely.Geometry, incidents: np.ndarray | None
) -> None:
    """Zoom to it, and select these incidents or else those that lie in it."""
    if basemap.crs is None:
        return
    _zoom(basemap, QgsRectangle(*close_view(place)))
    if records is None or records.in_project() is None:
        return
    if incidents is None:
        ground = place if shapely.get_dimensions(place) == 2 else place.buffer(_BESIDE_METRES)
        incidents = basemap.incident_ids[shapely.intersects_xy(ground, *basemap.incidents.T)]
    with suppress(Gone):  # better no selection than a wrong one
        records.open().selectByIds(incidents.tolist())
