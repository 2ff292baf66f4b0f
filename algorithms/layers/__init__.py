"""Between QGIS and arrays: parameters, reading and writing."""
