"""A toolbox group. The number sets its place, as QGIS sorts groups by title."""

TITLE = "07 Which areas are rising?"
