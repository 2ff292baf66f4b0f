"""Whatever happens, a path holds the old result or the whole new one."""

import gc
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import QgsFeatureRequest, QgsProcessingFeedback, QgsProject, QgsRasterLayer

from crimedynamics.algorithms.layers.run import Run
from crimedynamics.algorithms.layers.writing.files import tables_of
from support.layers import make_layer, saved, squares, three_incidents
from support.running import frame, open_layer, refusal, run
from support.session import ROOT
from support.usual import usual_inputs


@pytest.fixture
def inputs():
    return three_incidents()


def cancel(algorithm, at=99.5, **parameters):
    """By default, the run is cancelled once all its layers are written."""
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda done: done >= at and feedback.cancel())
    assert "cancelled" in refusal(algorithm, **parameters, feedback=feedback)
    return feedback.textLog()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def raster_package(path):
    with gdal.ExceptionMgr(useExceptions=True):
        dataset = gdal.GetDriverByName("GPKG").Create(str(path), 4, 4, 1)
        dataset.SetGeoTransform((0, 1, 0, 4, 0, -1))
        dataset.GetRasterBand(1).Fill(7)
    return path


@pytest.mark.parametrize("percent", [1, 30, 90, 95])
def test_a_cancelled_run_leaves_no_output(inputs, tmp_path, percent):
    saved(squares(5), tmp_path / "work.gpkg", "mine")
    outputs = {"OUTPUT": tmp_path / "work.gpkg", "TABLE": tmp_path / "table.gpkg", "REPORT": tmp_path / "report.html"}
    cancel("countincidents", percent, **inputs, **outputs)
    assert list(contents(tmp_path)) == ["work.gpkg"]
    assert tables_of(tmp_path / "work.gpkg") == ["mine"]


@pytest.mark.parametrize("suffix", ["shp", "geojson", "csv", "tab", "gml", "xlsx", "fgb"])
def test_files_of_every_format_are_removed_or_put_back(inputs, tmp_path, suffix):
    outputs = {"OUTPUT": tmp_path / f"map.{suffix}", "REPORT": tmp_path / "report.html"}
    outputs["TABLE"] = tmp_path / f"table.{suffix}"
    cancel("countincidents", **inputs, **outputs)
    assert contents(tmp_path) == {}
    run("countincidents", **inputs, **outputs)
    before = contents(tmp_path)
    cancel("countincidents", **inputs | {"AREAS": squares(5)}, **outputs)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("shown", [False, True])
def test_earlier_tables_of_a_geopackage_are_put_back(inputs, tmp_path, shown):
    path = Path(saved(squares(5), tmp_path / "work.gpkg", "mine"))
    first = run("countincidents", **inputs, OUTPUT=path, TABLE=path)
    before = [first.frame(name) for name in ("OUTPUT", "TABLE")]
    on_screen = open_layer(first["OUTPUT"]) if shown else None
    cancel("countincidents", **inputs | {"AREAS": squares(5)}, OUTPUT=path, TABLE=path)
    assert sorted(tables_of(path)) == ["mine", "work", "work_table"]
    assert all(first.frame(name).equals(table) for name, table in zip(("OUTPUT", "TABLE"), before))
    layer = on_screen or open_layer(first["OUTPUT"])
    assert len(list(layer.getFeatures(layer.extent()))) == 3
    assert layer.crs() == inputs["AREAS"].crs()
    assert layer.renderer().type() == "graduatedSymbol"


def test_a_table_that_cannot_join_its_geopackage_leaves_the_earlier_results(inputs, tmp_path):
    run("countincidents", **inputs, OUTPUT=tmp_path / "out.shp")
    outputs = {"OUTPUT": tmp_path / "out.shp", "TABLE": raster_package(tmp_path / "aerial.gpkg")}
    # The table would take the file's name, which the raster has.
    assert "(TABLE) could not be written" in refusal("countincidents", **inputs | {"AREAS": squares(5)}, **outputs)
    assert len(frame(tmp_path / "out.shp")) == 3
    assert QgsRasterLayer(str(outputs["TABLE"])).dataProvider().bandStatistics(1).maximumValue == 7


def test_a_locked_geopackage_is_not_replaced(inputs, tmp_path):
    path = Path(saved(squares(5), tmp_path / "work.gpkg", "mine"))
    with closing(sqlite3.connect(path)) as other, gdal.config_option("SQLITE_BUSY_TIMEOUT", "10"):
        other.execute("BEGIN EXCLUSIVE")
        assert "locked by another program" in refusal("countincidents", **inputs, OUTPUT=path)
    assert tables_of(path) == ["mine"]


@contextmanager
def full_disk(room):
    """No file can grow past `room` bytes."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("suffix", ["csv", "shp", "xlsx", "kml", "geojson", "gpkg", "html", "tif"])
def test_a_disk_that_fills_as_the_file_closes_fails_the_run(small_city, tmp_path, suffix):
    tool, output = {"html": ("countincidents", "REPORT"), "tif": ("densityseries", "OUTPUT")}.get(
        suffix, ("countincidents", "OUTPUT")
    )
    inputs = {
        key: open_layer(value).materialize(QgsFeatureRequest()) if key in small_city else value
        for key, value in usual_inputs(tool, small_city).items()
    }
    run(tool, **inputs, **{output: tmp_path / f"first.{suffix}"})
    largest = max(len(content) for name, content in contents(tmp_path).items() if not name.endswith(".qml"))
    before = contents(tmp_path)
    with full_disk(largest // 2 if suffix == "gpkg" else largest - 20):
        for name in ("first", "other"):
            assert "could not be written" in refusal(tool, **inputs, **{output: tmp_path / f"{name}.{suffix}"})
    assert contents(tmp_path) == before


def test_a_disk_that_fills_inside_a_geopackage_keeps_its_old_table(small_city, tmp_path):
    path = Path(run("countincidents", **three_incidents(), TABLE=tmp_path / "work.gpkg")["TABLE"])
    saved(squares(100, 30), path, "mine")
    inputs = {key: open_layer(small_city[key]).materialize(QgsFeatureRequest()) for key in ("INCIDENTS", "AREAS")}
    with full_disk(path.stat().st_size + 4096):  # enough for the staged table alone
        assert "could not be written" in refusal(
            "countincidents", **inputs, DATE_FIELD="date", PERIOD="week", TABLE=path
        )
    assert [len(frame(f"{path}|layername={table}")) for table in ("work", "mine")] == [6, 3000]


KILLED = """
import os, sys
from support.session import start_qgis
start_qgis()
from qgis.core import QgsProcessingFeedback
from crimedynamics.algorithms.layers.writing.joining import Pair
from support.running import run
feedback, copy = QgsProcessingFeedback(), Pair.copy_whole
if sys.argv[2].endswith(".gpkg"):
    def die_after_the_rows(pair, table):
        pair.query("PRAGMA cache_size = 10")  # so that they reach the file
        copy(pair, table)
        os._exit(9)
    Pair.copy_whole = die_after_the_rows
else:
    feedback.progressChanged.connect(lambda done: done > 93 and os._exit(9))
run("countincidents", INCIDENTS=sys.argv[1], DATE_FIELD="date", PERIOD="day", TABLE=sys.argv[2], feedback=feedback)
"""


@pytest.mark.parametrize("suffix", ["csv", "gpkg"])
def test_a_run_that_is_killed_while_it_writes_leaves_the_old_result(inputs, small_city, tmp_path, suffix):
    path = run("countincidents", **inputs, TABLE=tmp_path / f"counts.{suffix}")["TABLE"]
    script = [sys.executable, "-c", KILLED, small_city["INCIDENTS"], path]
    assert subprocess.run(script, cwd=ROOT / "tests", capture_output=True).returncode == 9
    assert len(frame(path)) == 6


@pytest.mark.parametrize(
    ("tool", "output", "ending"),
    [
        ("densityseries", "OUTPUT", ".tif"),
        ("stica", "RASTER", ".tif"),
        ("countincidents", "REPORT", ".html"),
        ("countincidents", "STATISTICS", ".json"),
    ],
)
def test_an_output_is_never_written_under_another_formats_name(small_city, tmp_path, tool, output, ending):
    path = Path(saved(squares(5), tmp_path / "work.gpkg", "mine"))
    before, inputs = contents(tmp_path), usual_inputs(tool, small_city)
    assert ending.lstrip(".") in refusal(tool, **inputs, **{output: path})
    assert contents(tmp_path) == before
    assert run(tool, **inputs, **{output: path.with_suffix(ending)})[output] == str(path.with_suffix(ending))


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_a_workbooks_other_sheets_are_never_lost(inputs, tmp_path, suffix):
    path = Path(saved(make_layer(cost=[5]), tmp_path / f"book.{suffix}", "Budget"))
    before = contents(tmp_path)
    assert 'lose its "Budget"' in refusal("countincidents", **inputs, TABLE=path)
    assert contents(tmp_path) == before
    for _ in range(2):
        assert len(run("countincidents", **inputs, TABLE=tmp_path / f"our counts.{suffix}").frame("TABLE")) == 6


def test_an_earlier_raster_is_put_back(small_city, tmp_path):
    inputs = usual_inputs("densityseries", small_city) | {"OUTPUT": tmp_path / "density.tif"}
    run("densityseries", **inputs)
    before = contents(tmp_path)
    cancel("densityseries", 90, **inputs)
    assert contents(tmp_path) == before


def test_a_cancelled_briefing_puts_a_table_back(small_city, tmp_path):
    inputs = usual_inputs("briefing", small_city) | {"PARTS": "compstat", "GEOPACKAGE": tmp_path / "work.gpkg"}
    run("briefing", **inputs, END="2024-06-30")
    before = frame(f"{tmp_path / 'work.gpkg'}|layername=compstat_table")
    cancel("briefing", 97, **inputs)
    assert frame(f"{tmp_path / 'work.gpkg'}|layername=compstat_table").equals(before)


def test_a_project_that_cannot_be_written_fails_the_run(small_city, tmp_path, monkeypatch):
    (tmp_path / "work.qgz").write_text("last week's")
    monkeypatch.setattr(QgsProject, "write", lambda *_: False)
    inputs = usual_inputs("briefing", small_city) | {"PARTS": "hot places"}
    assert "(PROJECT) could not be written" in refusal("briefing", **inputs, PROJECT=tmp_path / "work.qgz")
    assert (tmp_path / "work.qgz").read_text() == "last week's"


def test_a_geopackage_of_rasters_alone_survives(inputs, small_city, tmp_path):
    path = raster_package(tmp_path / "aerial.gpkg")
    table = f"ogr:dbname='{path}' table=\"counts\" (geom)"
    cancel("countincidents", **inputs, OUTPUT=table)
    assert tables_of(path) == []
    run("briefing", **usual_inputs("briefing", small_city), PARTS="compstat", GEOPACKAGE=path)
    assert "compstat" in tables_of(path)
    assert QgsRasterLayer(str(path)).dataProvider().bandStatistics(1).maximumValue == 7


def test_a_shapefile_cannot_overwrite_an_input_with_its_table(inputs, tmp_path):
    table = run("countincidents", **inputs, TABLE=tmp_path / "counts.shp")["TABLE"]
    counts = {"INCIDENTS": table, "DATE_FIELD": "period", "COUNT_FIELD": "count", "AREA_FIELD": "area_id"}
    assert "overwrite the input" in refusal("countincidents", **inputs | counts, OUTPUT=tmp_path / "counts.shp")


def test_a_failed_run_lets_go_of_its_inputs(inputs):
    gc.collect()
    gc.disable()
    try:
        of_other_tests = {id(held): held for held in gc.get_objects() if type(held) is Run}
        cancel("countincidents", 30, **inputs)
        runs = [held for held in gc.get_objects() if type(held) is Run and id(held) not in of_other_tests]
        assert not [held for held in runs if held.context or held.shared.results]
    finally:
        gc.enable()
