"""What both documents declare."""

from ...base import Inputs
from ...layers.parameters import TABLE, file_output, source


def trips() -> Inputs:
    about = (
        "For the part called trips: lines from home to offence, or a table of origin and destination keys. Needs areas."
    )
    return [source("TRIPS", "Offenders' trips", about, TABLE)]


def bundle_outputs() -> Inputs:
    return [
        file_output("GEOPACKAGE", "Layers", "Every part's styled layers, in one file.", "GeoPackage (*.gpkg)"),
        file_output(
            "PROJECT",
            "QGIS project",
            "The layers in a group for each part, and page one as a print layout. Unless the layers are given a "
            "file, they are saved beside it.",
            "QGIS project (*.qgz *.qgs)",
            usual=False,
        ),
    ]
