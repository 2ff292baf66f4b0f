from qgis.core import QgsFeatureRequest

from ..running import open_layer
from . import dated

ONE_ROW = {"seriesbulletin": {"CASES": "A series needs at least 3 cases", "INCIDENTS": "the chance is 50%"}}


def inputs(city):
    cases = open_layer(city["INCIDENTS"]).materialize(QgsFeatureRequest().setFilterFids([200, 210, 220, 230, 240]))
    settings = {"CATEGORY_FIELD": "type", "MATCH_FIELDS": ["premises"], "HOME_ZONES": True}
    return {"seriesbulletin": dated(city) | {"CASES": cases} | settings}
