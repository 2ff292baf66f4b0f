"""A toolbox group. The number sets its place, as QGIS sorts groups by title."""

TITLE = "03 What about this series, or this place?"
