"""Counting, beside QGIS's own Count points in polygon; and importing, beside ogr2ogr."""

import itertools

import numpy as np
import shapely
from measure import DATA, WORK, command, point_file, process, row
from whole_record import whole_record

from support.layers import make_layer, saved
from support.shapes import SOUTH, WEST


def inputs():
    rng = np.random.default_rng(7)
    x, y = rng.beta(2, 2, (2, 1_000_000)) * 30_000
    times = np.datetime64("2020-01-01", "s") + rng.integers(0, 1827 * 86_400, len(x)).astype("timedelta64[s]")
    incidents, areas = point_file("million", x, y, times), WORK / "areas5000.gpkg"
    if not areas.exists():
        town = shapely.box(WEST, SOUTH, WEST + 30_000, SOUTH + 30_000)
        seeds = shapely.multipoints(rng.uniform(0, 30_000, (5000, 2)) + [WEST, SOUTH])
        cells = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), town)
        saved(make_layer(shapely.segmentize(cells, 60), key=range(5000)), areas)
    return incidents, areas


def uneven_inputs():
    """Most of the crime lies in a few clusters, so that most cells are silent in most months."""
    rng = np.random.default_rng(8)
    middles, pull = rng.uniform(2000, 28_000, (60, 2)), rng.pareto(1.2, 60) + 0.1
    clustered = rng.normal(middles[rng.choice(60, 900_000, p=pull / pull.sum())], 600)
    x, y = np.concatenate([clustered, rng.uniform(0, 30_000, (100_000, 2))]).clip(1, 29_999).T
    times = np.datetime64("2020-01-01", "s") + rng.integers(0, 1827 * 86_400, len(x)).astype("timedelta64[s]")
    incidents, cells = point_file("uneven_million", x, y, times), WORK / "cells5041.gpkg"
    if not cells.exists():
        side = 30_000 / 71
        west, south = (
            values.ravel() for values in np.meshgrid(WEST + side * np.arange(71), SOUTH + side * np.arange(71))
        )
        saved(make_layer(shapely.box(west, south, west + side, south + side), key=range(71 * 71)), cells)
    return incidents, cells


def start_of_qgis():
    """The seconds of a command that does next to nothing."""
    return command("native:raisemessage", 5, MESSAGE="ready")[0]


def counting(incidents, areas, described, start):
    ours, memory = command(
        "countincidents", 5, INCIDENTS=incidents, DATE_FIELD="date", AREAS=areas, OUTPUT=WORK / "counts.gpkg"
    )
    theirs, _ = command("native:countpointsinpolygon", 3, POINTS=incidents, POLYGONS=areas, OUTPUT=WORK / "native.gpkg")
    job = f"`countincidents`, a million points in {described}, less QGIS's start"
    row(job, ours - start, megabytes=memory, peer_name="`native:countpointsinpolygon`", theirs=theirs - start)


def afresh(path, job, repeats):
    """The best seconds and the peak megabytes of a job that makes a new file."""
    runs = []
    for _ in range(repeats):
        path.unlink(missing_ok=True)
        runs.append(job())
    return min(runs)[0], max(memory for _, memory in runs)


def importing(source, described, start, repeats):
    package, plain = WORK / "imported.gpkg", WORK / "ogr2ogr.gpkg"
    axes = ["-oo", "X_POSSIBLE_NAMES=Longitude", "-oo", "Y_POSSIBLE_NAMES=Latitude", "-a_srs", "EPSG:4326"]
    theirs, _ = afresh(plain, lambda: process(["ogr2ogr", plain, source, *axes]), repeats)
    ours, memory = afresh(package, lambda: command("importincidents", SOURCE=source, OUTPUT=package), repeats)
    job = f"`importincidents`, {described} rows of CSV, less QGIS's start"
    row(job, ours - start, megabytes=memory, peer_name="`ogr2ogr`", theirs=theirs)
    return package


def million_rows():
    path = WORK / "million_rows.csv"
    if not path.exists():
        with whole_record().open() as lines:
            path.write_text("".join(itertools.islice(lines, 1_000_001)))
    return path


def main():
    start = start_of_qgis()
    counting(*inputs(), "5,000 areas", start)
    counting(*uneven_inputs(), "5,041 cells, many of them sparse", start)
    if not DATA:
        return
    source = million_rows()
    package = importing(source, "a million", start, 3)
    unchanged, memory = command("importincidents", 3, SOURCE=source, OUTPUT=package)
    row("The same again, with no export changed", unchanged - start, megabytes=memory)
    source.touch()
    changed, memory = command("importincidents", SOURCE=source, OUTPUT=package)
    row("The same into the existing GeoPackage, with the export changed", changed - start, megabytes=memory)
    importing(whole_record(), "6.4 million", start, 1)
