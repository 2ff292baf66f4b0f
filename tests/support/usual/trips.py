from qgis.core import QgsFeatureRequest

from ..running import open_layer


def inputs(city):
    trips = {"TRIPS": city["TRIPS"], "ZONES": city["AREAS"], "ZONE_ID": "district"}
    series = open_layer(city["INCIDENTS"]).materialize(
        QgsFeatureRequest().setFilterExpression("district = 3").setLimit(4)
    )
    return {"tripflows": trips, "spatialinteraction": trips, "likelyorigins": trips | {"SERIES": series}}
