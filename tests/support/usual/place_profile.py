from support.running import open_layer

from . import dated

ONE_ROW = {"placeprofile": {"INCIDENTS": "there was 1 incident"}}


def inputs(city):
    incidents = open_layer(city["INCIDENTS"])
    first = next(incidents.getFeatures()).geometry().asPoint()
    return dated(city) | {"CATEGORY_FIELD": "type", "POINT": f"{first.x()},{first.y()} [{incidents.crs().authid()}]"}
