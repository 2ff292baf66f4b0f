"""Take the map canvas to a finding."""

from contextlib import suppress

import numpy as np
import shapely
from qgis import utils
from qgis.core import QgsCoordinateTransform, QgsProject, QgsRectangle

from ..basemap import Basemap, close_view
from .origin import Gone, Records

_BESIDE_METRES = 25  # how far from a line or a point its incidents may lie


def show_place(
    basemap: Basemap, records: Records | None, place: shapely.Geometry, incidents: np.ndarray | None
) -> None:
    """Zoom to it, and select these incidents or else those that lie in it."""
    project, canvas = QgsProject.instance(), utils.iface.mapCanvas()
    if basemap.crs is None:
        return
    way = QgsCoordinateTransform(basemap.crs, canvas.mapSettings().destinationCrs(), project)
    canvas.setExtent(way.transformBoundingBox(QgsRectangle(*close_view(place))))
    canvas.refresh()
    if records is None or records.in_project() is None:
        return
    if incidents is None:
        ground = place if shapely.get_dimensions(place) == 2 else place.buffer(_BESIDE_METRES)
        incidents = basemap.incident_ids[shapely.intersects_xy(ground, *basemap.incidents.T)]
    with suppress(Gone):  # better no selection than a wrong one
        records.open().selectByIds(incidents.tolist())
