from qgis.core import QgsFeatureRequest

from ..running import open_layer
from . import dated, in_districts


def districts_where(city, expression):
    return open_layer(city["AREAS"]).materialize(QgsFeatureRequest().setFilterExpression(expression))


def inputs(city):
    treated = districts_where(city, "planted = 'operation'")
    return {
        "compareperiods": in_districts(city) | {"CATEGORY_FIELD": "type"},
        "emerginghotspots": dated(city),
        "nearrepeat": dated(city),
        "aoristic": in_districts(city) | {"END_FIELD": "date_end", "CATEGORY_FIELD": "type"},
        "concentration": {"INCIDENTS": city["INCIDENTS"]},
        "hotspotaccuracy": dated(city),
        "evaluateoperation": dated(city) | {"TREATED": treated, "OPERATION_START": "2024-01-01"},
    }
