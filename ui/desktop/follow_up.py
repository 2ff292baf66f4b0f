"""From a finding, or a click on the map, to a case file."""

from collections.abc import Mapping
from typing import Any

from qgis.core import QgsCoordinateReferenceSystem, QgsFeature, QgsGeometry, QgsPointXY, QgsVectorLayer, QgsWkbTypes

from . import jobs

FEWEST_CASES = 3


def bulletin(inputs: Mapping[str, Any], cases: Any) -> bool:
    layers = {name: jobs.on_the_map() for name in ("OUTPUT", "SIMILAR", "ZONE")}
    return jobs.show("seriesbulletin", {**inputs, "CASES": cases, **layers, "PDF": jobs.TEMPORARY})


def profile_of_place(inputs: Mapping[str, Any], wkb: bytes, crs: QgsCoordinateReferenceSystem) -> None:
    shape, feature = QgsGeometry(), QgsFeature()
    shape.fromWkb(wkb)
    feature.setGeometry(shape)
    layer = QgsVectorLayer(QgsWkbTypes.displayString(shape.wkbType()), "The place", "memory")
    layer.setCrs(crs)
    layer.dataProvider().addFeatures([feature])
    _profile({**inputs, "PLACE": layer})


def profile_of_point(inputs: Mapping[str, Any], point: str) -> None:
    _profile({**inputs, "POINT": point})


def as_parameter(point: QgsPointXY) -> str:
    """A point in longitude and latitude."""
    return f"{point.x():.7f},{point.y():.7f} [EPSG:4326]"


def _profile(values: Mapping[str, Any]) -> None:
    layers = {name: jobs.on_the_map() for name in ("OUTPUT", "CASES")}
    jobs.show("placeprofile", {**values, **layers, "PDF": jobs.TEMPORARY})
