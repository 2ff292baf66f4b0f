"""Counting, beside QGIS's own Count points in polygon; and importing again."""

from large_inputs import even_million, million_rows
from measure import DATA, WORK, after_start, command, point_file, row

from support.cities import city
from support.shapes import SOUTH, WEST


def counting(incidents, areas, described):
    """Returns the seconds of QGIS's own count."""
    ours, memory = after_start(
        "countincidents", 3, INCIDENTS=incidents, DATE_FIELD="date", AREAS=areas, OUTPUT=WORK / "counts.gpkg"
    )
    theirs, _ = after_start(
        "native:countpointsinpolygon", 3, POINTS=incidents, POLYGONS=areas, OUTPUT=WORK / "native.gpkg"
    )
    job = f"`countincidents`, {described}"
    row(job, ours, megabytes=memory, peer_name="`native:countpointsinpolygon`", theirs=theirs)
    return theirs


def importing_again():
    source, package = million_rows(), WORK / "imported_again.gpkg"
    command("importincidents", SOURCE=source, OUTPUT=package)
    spent, memory = command("importincidents", 3, SOURCE=source, OUTPUT=package)
    row("`importincidents` again, a million rows with no export changed, whole command", spent, megabytes=memory)


def main():
    counting(*even_million(), "a million points in 5,000 even areas, less QGIS's start")
    if DATA:
        real, cells = city("chicago"), DATA / "chicago/grid_400m.gpkg"
        # With a spatial index, as QGIS's own count takes many minutes without one.
        incidents = point_file("chicago_points", real.x - WEST, real.y - SOUTH, real.date.to_numpy())
        counting(incidents, cells, "Chicago's 1.1 million incidents in 3,353 cells, less QGIS's start")
        importing_again()
