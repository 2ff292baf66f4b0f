"""A toolbox group. The number sets its place, as QGIS sorts groups by title."""

TITLE = "06 What should each area expect?"
