"""A toolbox group. The number sets its place, as QGIS sorts groups by title."""

TITLE = "05 Where to patrol, and did it work?"
