"""A toolbox group. The number sets its place, as QGIS sorts groups by title."""

TITLE = "04 Where and when is the crime?"
