"""The jobs that users wait for most, each held to a limit. Commands are timed less QGIS's start."""

import shutil

import numpy as np
import pandas as pd
from bench_prepare import counting
from large_inputs import chicago, million_rows, uneven_million, whole_record
from measure import DATA, WORK, after_start, command, process, row, seconds, within
from qgis.core import (
    QgsFeatureRequest,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
    QgsVectorLayerExporter,
)

from support import postgis
from support.cities import as_inputs, city
from support.running import open_layer, run, sample_city

TWO_GIGABYTES = 2048


def empty_folder(name):
    shutil.rmtree(WORK / name, ignore_errors=True)
    (WORK / name).mkdir()
    return WORK / name


def pages(folder, **more):
    files = {"REPORT": "report.html", "PDF": "report.pdf"} | more
    return {output: folder / file for output, file in files.items()}


def importing(source, described, repeats):
    axes = ["-oo", "X_POSSIBLE_NAMES=Longitude", "-oo", "Y_POSSIBLE_NAMES=Latitude", "-a_srs", "EPSG:4326"]
    theirs = min(process(["ogr2ogr", empty_folder("import") / "a.gpkg", source, *axes])[0] for _ in range(repeats))

    def anew():
        return after_start("importincidents", SOURCE=source, OUTPUT=empty_folder("import") / "a.gpkg")

    def again():
        source.touch()
        return after_start("importincidents", SOURCE=source, OUTPUT=WORK / "import" / "a.gpkg")

    for job, way in ((f"{described} rows of CSV", anew), (f"{described} rows again, over their old table", again)):
        ours, memory = min(way() for _ in range(repeats))
        row(f"`importincidents`, {job}", ours, megabytes=memory, peer_name="`ogr2ogr`", theirs=theirs)
        within(seconds=1.5 * theirs, megabytes=TWO_GIGABYTES)
    empty_folder("import")


def million():
    importing(million_rows(), "a million", 2)


def record():
    importing(whole_record(), "6.4 million", 1)


def count():
    theirs = counting(*uneven_million(), "a million points in 5,041 cells over 60 months, many of them sparse")
    within(seconds=theirs / 3)


def compare():
    source, columns = whole_record(), ["Date", "Primary Type", "Latitude", "Longitude"]
    theirs = seconds(lambda: pd.read_csv(source, usecols=columns), 2)
    ours, memory = after_start(
        "compareperiods",
        2,
        INCIDENTS=source,
        DATE_FIELD="Date",
        CATEGORY_FIELD="Primary Type",
        FILTER="\"Primary Type\" <> 'NARCOTICS'",
        REPORT=WORK / "compared.html",
    )
    job = "`compareperiods` by offence, with a filter and its report, on the 6.4 million rows of CSV"
    row(job, ours, megabytes=memory, peer_name="pandas, reading its four columns", theirs=theirs)
    within(seconds=3 * theirs)


def sources():
    package = sample_city(empty_folder("sources"), "large")["INCIDENTS"]

    def counted(source):
        return seconds(lambda: run("countincidents", "OUTPUT", INCIDENTS=source, DATE_FIELD="date"))

    def beside_the_file(kind, source, limit):
        job = f"`countincidents` in a running QGIS, 307,000 rows from {kind}"
        row(job, counted(source), peer_name="the same from a GeoPackage", theirs=from_file)
        within(seconds=limit)

    from_file = counted(package)
    layer = QgsProject.instance().addMapLayer(open_layer(package))
    layer.selectAll()
    beside_the_file("a selection", QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True), 0.5)
    if postgis.programs():
        with postgis.server() as database:
            # QGIS adds an integer key called id. A GeoPackage's own, fid, becomes a bigint.
            for key, kind in (("id", "an integer"), ("fid", "a bigint")):
                uri = f"{database} key='{key}' table=\"by_{key}\" (geom)"
                QgsVectorLayerExporter.exportLayer(layer, uri, "postgres", layer.crs())
                beside_the_file(f"PostGIS, with {kind} key", QgsVectorLayer(uri, "incidents", "postgres"), 1.2)
    beside_the_file("a memory layer", layer.materialize(QgsFeatureRequest()), 1)
    QgsProject.instance().clear()


def briefing():
    spent, memory = after_start(
        "briefing",
        2,
        INCIDENTS=DATA / "chicago/incidents_2017.csv.gz",
        DATE_FIELD="Date",
        CATEGORY_FIELD="Primary Type",
        AREAS=DATA / "chicago/areas.gpkg",
        STREETS=DATA / "chicago/streets_rebuilt.gpkg",
        **pages(empty_folder("briefing")),
    )
    row("`briefing` with its PDF: Chicago's 268,559 incidents of 2017, areas and streets", spent, megabytes=memory)
    within(seconds=8)


def monday_with(areas, described):
    """Atlanta is set up on three of its exports. Then the fourth arrives, and the briefing takes it in."""
    folder = empty_folder("monday")
    (exports := folder / "exports").mkdir()
    *earlier, newest = sorted(DATA.glob("atlanta/exports/*"))
    for export in earlier:
        shutil.copyfile(export, exports / export.name)
    command("setupagency", SOURCE=exports, NAME="Atlanta Police", OUTPUT=folder / "atlanta.json", **areas)
    shutil.copyfile(newest, exports / newest.name)
    spent, memory = after_start("briefing", AGENCY=folder / "atlanta.json", **pages(folder, PACKS="packs"))
    assert "2021" in (folder / "report.html").read_text(encoding="utf-8").partition("</style>")[2][:3000]
    packs = len(list(folder.glob("packs/*.pdf")))
    print(f"  ({packs} packs)")
    job = f"`briefing` from Atlanta's file, with one new export, its PDF, and a pack and PDF for each {described}"
    row(job, spent, megabytes=memory)
    within(seconds=15)


def monday():
    monday_with({"AREAS": DATA / "atlanta/zones.gpkg"}, "zone")
    monday_with({}, "beat")


def assessment():
    spent, memory = after_start(
        "assessment",
        **chicago(),
        AREAS=DATA / "chicago/areas.gpkg",
        POPULATION="population",
        COVARIATES=["poverty", "home_ownership"],
        STREETS=DATA / "chicago/streets_rebuilt.gpkg",
        **pages(empty_folder("assessment"), PROJECT="assessment.qgz"),
    )
    job = "`assessment` with its PDF and project: Chicago's 1.1 million incidents, six offence groups"
    row(job, spent, megabytes=memory)
    within(seconds=60, megabytes=TWO_GIGABYTES)


def cases():
    folder = empty_folder("cases")
    robberies = city("chicago").query("category == 'ROBBERY' and '2017-10-01' <= date <= '2017-11-10'")
    distances = np.hypot(robberies.x - robberies.x.iloc[0], robberies.y - robberies.y.iloc[0])
    series = as_inputs(robberies.loc[distances.nsmallest(6).index], "chicago", folder / "series.gpkg")["INCIDENTS"]
    downtown = {"POINT": "-87.6278,41.8820 [EPSG:4326]", "STREETS": DATA / "chicago/streets_rebuilt.gpkg"}
    for name, subject, own in (
        ("seriesbulletin", "six robberies", {"CASES": series}),
        ("placeprofile", "the busiest corner", downtown),
    ):
        inputs = chicago() | own | pages(folder)
        spent = seconds(lambda name=name, inputs=inputs: run(name, "OUTPUT", **inputs), 2)
        row(f"`{name}` with its PDF in a running QGIS: {subject}, among Chicago's 1.1 million incidents", spent)
        within(seconds=3)


JOBS = (million, record, count, compare, sources, briefing, monday, assessment, cases)
WITHOUT_DATA = (count, sources)


def main(*names):
    for job in JOBS if DATA else WITHOUT_DATA:
        if not names or job.__name__ in names:
            job()
