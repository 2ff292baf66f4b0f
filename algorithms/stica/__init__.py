"""A toolbox group. The number sets its place, as QGIS sorts groups by title."""

TITLE = "09 Which places share a rhythm?"
