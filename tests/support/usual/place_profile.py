from support.running import open_layer

from . import dated

ONE_ROW = {"placeprofile": {"INCIDENTS": "there was 1 incident"}}


def inputs(city):
    incidents = open_layer(city["INCIDENTS"])
    first = next(incidents.getFeatures()).geometry().asPoint()
    point = f"{first.x()},{first.y()} [{incidents.crs().authid()}]"
    return {"placeprofile": dated(city) | {"CATEGORY_FIELD": "type", "POINT": point}}
