"""A layer is written in the format that its name says, whole, or the name is refused."""

import json
import sqlite3
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
from osgeo import gdal

from crimedynamics.algorithms.core.errors import UserError
from crimedynamics.algorithms.layers.reading import rows
from crimedynamics.algorithms.layers.writing.files import LAYER_DRIVERS
from support.layers import points, saved, three_incidents
from support.running import command_environment, command_line, refusal, run


@pytest.mark.parametrize("ending", sorted(set(LAYER_DRIVERS) - {".sql"}))
def test_every_format_takes_shapes_and_plain_tables(tmp_path, ending):
    if not gdal.GetDriverByName(LAYER_DRIVERS[ending]):
        pytest.skip("not in this build of GDAL")
    paths = {"OUTPUT": tmp_path / f"Areas{ending}", "TABLE": tmp_path / f"Counts{ending}"}
    expected = run("countincidents", "OUTPUT", "TABLE", **three_incidents())
    for _ in range(1 if ending == ".gdb" else 2):
        outcome = run("countincidents", **three_incidents(), **paths)
        for name, field in (("OUTPUT", "total"), ("TABLE", "count")):
            assert list(map(int, outcome.frame(name)[field])) == expected.frame(name)[field].tolist()


@pytest.mark.parametrize("name", ["out.dxf", "out.gpx", "out.json", "out.mif", "out.tif", "out.csv.gz"])
def test_a_format_that_cannot_hold_the_result_is_refused(tmp_path, name):
    assert "End its name with .gpkg" in refusal("countincidents", **three_incidents(), OUTPUT=tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_the_plain_tables_of_a_sqlite_file_are_never_lost(tmp_path):
    path = tmp_path / "work.sqlite"
    run("countincidents", **three_incidents(), OUTPUT=path)
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE notes (note TEXT)")
    assert 'lose its "notes"' in refusal("countincidents", **three_incidents(), OUTPUT=path)


@pytest.mark.parametrize("ending", [".gpkg", ".csv", ".xlsx"])
def test_nested_values_are_carried_over_as_text(tmp_path, ending):
    point = {"type": "Point", "coordinates": [-79.4, 43.7]}
    features = [
        {"type": "Feature", "geometry": point, "properties": {"date": day, "more": {"a": 1}, "tags": ["x", "é"]}}
        for day in ("2022-01-05", "2022-02-05")
    ]
    (tmp_path / "in.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    inputs = {"INCIDENTS": tmp_path / "in.geojson", "DATE_FIELD": "date", "END": "2022-01-31"}
    row = run("countincidents", **inputs, REJECTED=tmp_path / f"out{ending}").frame("REJECTED").iloc[0]
    assert (json.loads(row["more"]), json.loads(row["tags"])) == ({"a": 1}, ["x", "é"])


def test_a_time_that_summer_time_skips_is_written_unchanged(tmp_path):
    (tmp_path / "in.csv").write_text("date,lon,lat\n2022-03-13 02:30,-79.4,43.7\n2022-11-06 01:30,-79.4,43.7\n")
    command = command_line("importincidents", SOURCE=tmp_path / "in.csv", OUTPUT=tmp_path / "out.gpkg")
    subprocess.run(command, env=command_environment() | {"TZ": "America/Toronto"}, check=True, capture_output=True)
    with closing(sqlite3.connect(tmp_path / "out.gpkg")) as package:
        written = [text[:16] for (text,) in package.execute("SELECT date FROM out")]
    assert written == ["2022-03-13T02:30", "2022-11-06T01:30"]


def test_a_view_that_fails_however_it_is_counted_stops_the_run():
    view = SimpleNamespace(title="view", stated_rows=-1, chosen_ids=None, database_fault=lambda: "invalid input")
    with pytest.raises(UserError, match=r"Only 14,000 rows .*invalid input"):
        rows._require_all(view, 14_000)


@pytest.mark.parametrize("ending", [".gpkg", ".shp", ".csv", ".geojson"])
def test_a_few_rows_of_many_are_carried_over_whole(tmp_path, ending):
    layer = points(
        range(100),
        range(100),
        date=["2022-01-10"] * 100,
        case=[f"c{n}" for n in range(100)],
        lon=[4.0] * 100,
        lat=[50 + n / 1000 for n in range(100)],
    )
    inputs = {"INCIDENTS": saved(layer, tmp_path / f"in{ending}"), "DATE_FIELD": "date"}
    outcome = run("countincidents", "REJECTED", **inputs, FILTER="\"case\" NOT IN ('c0', 'c57', 'c99')")
    assert sorted(outcome.frame("REJECTED")["case"]) == ["c0", "c57", "c99"]
