"""A run's outputs change together, under Windows' rule for open files too, and the user's own files stay."""

import os
import resource
import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from qgis.core import QgsProcessingContext, QgsProcessingException, QgsProcessingFeedback, QgsProject, QgsVectorLayer

from crimedynamics.algorithms.layers.writing import files, joining, packs
from crimedynamics.algorithms.layers.writing.files import tables_of
from crimedynamics.algorithms.layers.writing.staging import Stage
from support.layers import saved, squares, three_incidents
from support.running import frame, open_layer, refusal, run
from support.session import ROOT
from support.usual import in_districts, usual_inputs
from support.windows import windows_locks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they look into /proc")


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(files, "_PAUSE_SECONDS", 0.03)


def contents(folder):
    """A GeoPackage by its rows, as SQLite may move its pages about."""

    def content(path):
        if path.suffix != ".gpkg":
            return path.read_bytes()
        with closing(sqlite3.connect(path)) as package:
            return [package.execute(f'SELECT * FROM "{t}"').fetchall() for t in ("gpkg_contents", "layer_styles")]

    return {str(path.relative_to(folder)): content(path) for path in folder.rglob("*") if path.is_file()}


def counts(folder, areas=3):
    names = {"OUTPUT": "map.shp", "TABLE": "table.csv", "REPORT": "report.html", "STATISTICS": "numbers.json"}
    return three_incidents() | {"AREAS": squares(areas)} | {name: folder / file for name, file in names.items()}


def briefing(city, folder, **changes):
    outputs = {"PROJECT": folder / "b.qgz", "STATISTICS": folder / "b.json"}
    return in_districts(city) | {"PARTS": "compstat,hot places"} | outputs | changes


@pytest.mark.parametrize("held", ["map.dbf", "table.csv", "numbers.json"])
def test_a_file_that_is_open_stops_the_run_before_the_work(tmp_path, held):
    with windows_locks(tmp_path):
        run("countincidents", **counts(tmp_path))
        before, feedback = contents(tmp_path), QgsProcessingFeedback()
        with (tmp_path / held).open():
            message = refusal("countincidents", **counts(tmp_path, 5), feedback=feedback)
        assert f'"{held}": another program has it open' in message
        assert "Rows used" not in feedback.textLog()
        assert contents(tmp_path) == before
        assert len(run("countincidents", **counts(tmp_path, 5)).frame()) == 5


def test_qgis_is_named_where_it_holds_the_file(tmp_path):
    import processing

    run("countincidents", **counts(tmp_path))
    project, context = QgsProject(), QgsProcessingContext()
    project.addMapLayer(QgsVectorLayer(str(tmp_path / "map.shp"), "Last week"))
    context.setProject(project)
    values = {name: str(value) if isinstance(value, Path) else value for name, value in counts(tmp_path).items()}
    with windows_locks(tmp_path), pytest.raises(QgsProcessingException, match=r'QGIS has it open.*"Last week"'):
        processing.run("crimedynamics:countincidents", values, context=context)


def test_a_file_opened_between_two_swaps_undoes_them_unless_it_is_soon_closed(tmp_path, monkeypatch):
    run("countincidents", **counts(tmp_path))
    before, swap, readers = contents(tmp_path), Stage.swap, []

    def swap_as_a_reader_opens(stage):
        if stage.target.suffix == ".json":
            readers.append(stage.target.open())
            if len(readers) > 1:
                threading.Timer(0.05, readers[-1].close).start()
        swap(stage)

    monkeypatch.setattr(Stage, "swap", swap_as_a_reader_opens)
    with windows_locks(tmp_path):
        assert "(STATISTICS) could not be written" in refusal("countincidents", **counts(tmp_path, 5))
        readers[0].close()
        assert contents(tmp_path) == before
        assert len(run("countincidents", **counts(tmp_path, 5)).frame()) == 5


def test_a_briefing_is_all_old_or_all_new_however_full_the_disk(small_city, tmp_path, monkeypatch):
    with windows_locks(tmp_path):
        run("briefing", **briefing(small_city, tmp_path, PARTS="compstat", END="2024-06-30"))
    saved(squares(100, 60), tmp_path / "b.gpkg", "mine")
    before, write, limits = contents(tmp_path), joining.Joining.write, resource.getrlimit(resource.RLIMIT_FSIZE)

    def write_with_little_room(self):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        write(self)

    monkeypatch.setattr(joining.Joining, "write", write_with_little_room)
    for room in (8192, 100_000, 10**8):  # noqa: B007
        try:
            run("briefing", **briefing(small_city, tmp_path))
        except QgsProcessingException:
            assert contents(tmp_path) == before
        else:
            break
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert room > 8192
    assert open_layer(f"{tmp_path / 'b.gpkg'}|layername=hot_places").renderer().type() != "singleSymbol"
    assert all(contents(tmp_path)[name] != content for name, content in before.items())


def test_a_rerun_takes_away_what_it_made_before_and_nothing_else(small_city, tmp_path):
    (tmp_path / "layers").mkdir()
    package = tmp_path / "layers" / "work.gpkg"
    run("briefing", **briefing(small_city, tmp_path, GEOPACKAGE=package))
    saved(squares(5), package, "alerts")
    run("briefing", **briefing(small_city, tmp_path, GEOPACKAGE=package, PARTS="compstat"))
    assert "hot_places" not in tables_of(package)
    with closing(sqlite3.connect(package)) as stored:
        assert ("hot_places",) not in stored.execute("SELECT f_table_name FROM layer_styles").fetchall()
    assert 'would replace "alerts"' in refusal(
        "briefing", **briefing(small_city, tmp_path, GEOPACKAGE=package, PARTS="alerts")
    )
    assert len(frame(f"{package}|layername=alerts")) == 5
    with zipfile.ZipFile(tmp_path / "b.qgz") as archive:
        project = archive.read(next(name for name in archive.namelist() if name.endswith(".qgs"))).decode()
    assert "./layers/work.gpkg|layername=compstat" in project
    assert ".partial" not in project


def test_packs_get_safe_names_of_their_own_and_the_users_files_stay(tmp_path):
    def write(*areas):
        made = packs.pack_files(
            tmp_path, {area: {".html": area.encode()} for area in areas}, [tmp_path / "Report.html"]
        )
        for file in packs.earlier_packs(tmp_path):
            file.unlink()
        for file, content in made.items():
            file.write_bytes(content)
        return {file.read_text(encoding="utf-8"): file.stem for file in tmp_path.glob("*.html")}

    (tmp_path / "north.html").write_text("mine")
    names = write("Beat 1/2", "Beat 12", "Aux", "दिल्ली", "दुल्ला", "North", "report", "ह" * 300, "..")
    assert len(set(names.values())) == 10
    assert [names[area] for area in ("Beat 1/2", "Aux", "दिल्ली", "North", "report")] == [
        "Beat 1-2", "Aux area", "दिल्ली", "North (2)", "report (2)",
    ]  # fmt: skip
    (tmp_path / "Beat 12.html").write_text("with my notes")
    assert write("North") == {"mine": "north", "with my notes": "Beat 12", "North": "North (2)"}


def test_last_weeks_pack_of_an_area_that_is_gone_goes_too(tmp_path):
    import numpy as np

    from support.layers import points

    days = np.arange("2023-01-01", "2023-07-01", dtype="datetime64[D]").repeat(3).astype(str)
    x, y = np.random.default_rng(0).uniform(0, 100, (2, len(days))) * [[3], [1]]
    inputs = {"INCIDENTS": points(x, y, date=days), "DATE_FIELD": "date", "PARTS": "compstat", "PACKS": tmp_path}
    for names in (["East", "Mid", "West"], ["East", "Mid"]):
        run("briefing", **inputs, AREAS=squares(len(names), name=names))
        assert sorted(file.stem for file in tmp_path.glob("*.html")) == names


def test_only_the_sidecars_of_the_format_written_go(tmp_path):
    others = [tmp_path / name for name in ("report.wld", "report.aux.xml", "table.prj", "table.qml", "map.wld")]
    for file in (*others, tmp_path / "map.qix"):
        file.write_text("mine")
    for _ in range(2):
        run("countincidents", **counts(tmp_path))
    assert all(file.read_text() == "mine" for file in others)
    assert not (tmp_path / "map.qix").exists()


def test_the_journal_of_a_deleted_geopackage_does_not_spoil_the_new_one(tmp_path):
    path = Path(saved(squares(40, 40), tmp_path / "work.gpkg", "old"))
    with closing(sqlite3.connect(path)) as package:
        package.executescript("PRAGMA journal_mode = WAL; DROP TABLE old; CREATE TABLE other (a); VACUUM")
        journal = Path(f"{path}-wal").read_bytes()
    path.unlink()
    Path(f"{path}-wal").write_bytes(journal)
    assert len(run("countincidents", **three_incidents(), OUTPUT=path).frame()) == 3
    with closing(sqlite3.connect(path)) as package:
        assert package.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_target_keeps_its_mode_and_owner(small_city, tmp_path):
    targets, owner = [tmp_path / "b.qgz", tmp_path / "b.json"], 1234 if os.geteuid() == 0 else os.geteuid()
    for target in targets:
        target.touch(0o600)
        os.chown(target, owner, -1)
    run("briefing", **briefing(small_city, tmp_path, PARTS="compstat"))
    assert [(target.stat().st_mode & 0o777, target.stat().st_uid) for target in targets] == [(0o600, owner)] * 2
    assert all(target.stat().st_size for target in targets)


KILLED = """
import os, sys
from pathlib import Path
from support.session import import_plugin
import_plugin()
from crimedynamics.algorithms.layers.writing.staging import Stage, Workroom
room = Workroom(Path(sys.argv[1]))
Stage(Path(sys.argv[1], "2024-01-01.html"), room).write(b"half")
os._exit(9)
"""


def test_the_next_run_clears_what_a_killed_one_left_but_not_a_live_ones(tmp_path):
    from crimedynamics.algorithms.layers.writing.staging import Workroom

    live = Workroom(tmp_path)
    subprocess.run([sys.executable, "-c", KILLED, tmp_path], cwd=ROOT / "tests")
    assert len(list(tmp_path.iterdir())) == 2
    run("countincidents", **three_incidents(), REPORT=tmp_path / "2024-01-08.html")
    assert sorted(tmp_path.iterdir()) == [live.folder, tmp_path / "2024-01-08.html"]


def test_a_raster_and_its_style_are_swapped_under_the_rule(small_city, tmp_path):
    with windows_locks(tmp_path):
        for _ in range(2):
            run("densityseries", **usual_inputs("densityseries", small_city), OUTPUT=tmp_path / "density.tif")
    assert sorted(contents(tmp_path)) == ["density.qml", "density.tif"]
