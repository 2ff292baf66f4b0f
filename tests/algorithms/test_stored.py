"""What users stored with an earlier release opens whole, runs, and is replaced by a rerun that keeps their own work."""

import json
import subprocess
import tarfile
from pathlib import Path

import pandas as pd
import processing
import pytest
from qgis.core import (
    QgsApplication,
    QgsFeatureRequest,
    QgsLayoutItemMap,
    QgsProcessingModelAlgorithm,
    QgsProject,
    QgsRasterLayer,
)

from crimedynamics.algorithms.layers.writing.files import tables_of
from support.layers import saved, squares
from support.running import TEMPORARY, command_environment, frame, open_layer, refusal, run
from support.stored import INTERFACES, STORED

TOOLS = [(version, name) for version, interface in INTERFACES.items() for name in interface]
DATED = {"INCIDENTS": "incidents.gpkg", "DATE_FIELD": "date"}
every_version = pytest.mark.parametrize("version", INTERFACES)
since_the_import = pytest.mark.parametrize("version", [version for version in INTERFACES if version != "0.1.0"])


@pytest.fixture
def folder(version, tmp_path, monkeypatch):
    """An analyst's folder as that version left it, made the current one."""
    with tarfile.open(STORED / f"files_{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def job(name):
    return json.loads(Path(f"{name}_job.json").read_text())["inputs"]


def statistics(name):
    return json.loads(Path(f"{name}.json").read_text(encoding="utf-8"))


def exported():
    return pd.concat(pd.read_csv(path, parse_dates=["date"]) for path in sorted(Path("exports").iterdir()))


def opened_whole(path):
    project = QgsProject()
    assert project.read(str(path))
    layers = project.mapLayers().values()
    assert [layer.name() for layer in layers if not layer.isValid()] == []
    return project


def tables_shown(project):
    return {layer.source().rpartition("=")[2] for layer in project.mapLayers().values()}


@pytest.mark.parametrize(("version", "name"), TOOLS)
def test_all_that_a_saved_model_can_name_is_still_there(version, name):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"crimedynamics:{name}")
    stored = INTERFACES[version][name]
    parameters = {parameter.name(): parameter for parameter in algorithm.parameterDefinitions()}
    assert set(stored["parameters"].split()) <= set(parameters)
    assert set(stored["outputs"].split()) <= {output.name() for output in algorithm.outputDefinitions()}
    for key, choices in stored["choices"].items():
        assert parameters[key].options()[: len(choices)] == choices  # they can be given by number
    for key, value in stored.get("defaults", {}).items():
        assert parameters[key].checkValueIsAcceptable(value), key  # a dialog saves its defaults too
    for key in set(parameters) - set(stored["parameters"].split()):
        assert parameters[key].flags() & parameters[key].Flag.FlagOptional or parameters[key].defaultValue() is not None


@every_version
def test_a_project_opens_with_its_styled_layers_and_its_layout(version, folder):
    project = opened_whole(folder / "latest.qgz")
    assert tables_shown(project) == set(tables_of(folder / "latest.gpkg"))
    trends = next(layer for layer in project.mapLayers().values() if layer.source().endswith("=trends"))
    assert "Risk, against the average area" in trends.styleManager().styles()
    assert (trends.featureCount(), len(trends.renderer().legendSymbolItems()) > 1) == (2, True)
    if version != "0.1.0":
        (layout,) = project.layoutManager().printLayouts()
        (page_map,) = (item for item in layout.items() if isinstance(item, QgsLayoutItemMap))
        assert [layer.name() for layer in page_map.layers()] == ["Alerts and places to patrol", "The city"]


@every_version
def test_layers_open_with_their_styles(folder):
    change = open_layer(folder / "change.gpkg")
    assert "Incidents in the later period" in change.listStylesInDatabase()[2]
    assert change.renderer().classAttribute() in change.fields().names()
    density = QgsRasterLayer(str(folder / "density.tif"))
    assert (density.renderer().type(), density.bandCount()) == ("singlebandpseudocolor", 5)
    assert len(density.temporalProperties().fixedRangePerBand()) == 5


@every_version
def test_saved_models_run(folder):
    def results(path, **inputs):
        model = QgsProcessingModelAlgorithm()
        assert model.fromFile(path)
        assert [issue for step in model.childAlgorithms() for issue in model.validateChildAlgorithm(step)[1]] == []
        outputs = [parameter.name() for parameter in model.destinationParameterDefinitions()]
        return processing.run(model, inputs | dict.fromkeys(outputs, TEMPORARY))

    change = frame(results("weekly.model3", INCIDENTS="incidents.gpkg", AREAS="beats.gpkg")["change"])
    by_year = exported().date.dt.year.value_counts()
    assert [change.before.sum(), change.after.sum()] == [by_year[2023], by_year[2024]]
    assert frame(results("patrolareas.model3", **DATED)["chances"]).p_next.between(0, 1).all()


@every_version
def test_jobs_replace_their_layers_and_write_the_same_statistics(folder):
    before, counts = statistics("change"), frame("change.gpkg")[["name", "before", "after"]]
    command = ["qgis_process", "run", "crimedynamics:compareperiods", "-"]
    Path("change.json").unlink()
    with Path("change_job.json").open() as saved_job:
        subprocess.run(command, stdin=saved_job, env=command_environment(), check=True, capture_output=True)
    after = statistics("change")
    assert set(before) <= set(after)
    assert set(before["findings"]) <= set(after["findings"])
    assert set(before["headline_numbers"]) <= set(after["headline_numbers"])
    assert frame("change.gpkg")[list(counts)].equals(counts)
    assert tables_of(folder / "change.gpkg") == ["change"]

    run("densityseries", **job("density") | {"PERIOD": "quarter", "START": "2024-01-01", "END": "2024-12-31"})
    assert len(QgsRasterLayer("density.tif").temporalProperties().fixedRangePerBand()) == 4


@since_the_import
def test_an_import_is_read_and_then_replaced(folder):
    def counted():
        return run("countincidents", **DATED, PERIOD="day", CELL_SIZE=5000)["USED"]

    rows = exported()
    assert counted() == len(rows)
    saved(squares(2), folder / "incidents.gpkg", "my_zones")
    assert "ALLOW_LOSS" in refusal("importincidents", **job("import"), FILES="!2021.csv")
    rows[-5:].assign(date=pd.Timestamp("2025-01-01 10:00")).to_csv("exports/2025.csv", index=False)
    run("importincidents", **job("import"))
    assert sorted(tables_of(folder / "incidents.gpkg")) == ["incidents", "my_zones"]
    assert len(frame("incidents.gpkg|layername=incidents")) == len(rows) + 5
    assert len(frame("incidents.gpkg|layername=my_zones")) == 2


@every_version
def test_a_briefings_job_runs_as_it_was_saved(folder):
    before = statistics("briefing")
    run("briefing", **job("briefing"))
    assert set(before) <= set(statistics("briefing"))
    assert tables_shown(opened_whole(folder / "latest.qgz")) == set(tables_of(folder / "latest.gpkg"))


@every_version
def test_a_rerun_replaces_the_old_briefing_and_keeps_the_users_own_work(folder):
    package, packs = folder / "latest.gpkg", folder / "packs"
    theirs = {"my_notes", "streets"}  # the second has a name that a briefing can use too
    for table in theirs:
        saved(squares(2), package, table)
    packs.mkdir(exist_ok=True)
    (packs / "Minutes.html").write_text("<title>Minutes</title>")
    beats = open_layer("beats.gpkg").materialize(QgsFeatureRequest())
    beats.dataProvider().changeAttributeValues({2: {beats.fields().indexOf("name"): "Harbour"}})

    run("briefing", **job("briefing") | {"AREAS": beats, "PARTS": ["compstat", "hot places"], "PACKS": packs})

    shown = tables_shown(opened_whole(folder / "latest.qgz"))
    assert "trends" not in shown
    assert set(tables_of(package)) == shown | theirs
    assert [len(frame(f"{package}|layername={table}")) for table in theirs] == [2, 2]
    assert sorted(path.stem for path in packs.glob("*.html")) == ["Harbour", "Minutes", "North"]
    assert [path.name for path in folder.glob("latest*.gpkg")] == ["latest.gpkg"]
