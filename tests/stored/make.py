"""Store what users of a release keep, by running that release itself: `make.py CHECKOUT`.

CHECKOUT is a folder with the release's code. This writes two files here:
- interface_VERSION.json: all that a model or a script can name;
- files_VERSION.tar.xz: an analyst's folder, made from the sample city.
"""

# ruff: noqa: E402
import configparser
import json
import os
import re
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

HERE, RELEASE = Path(__file__).resolve().parent, Path(sys.argv[1]).resolve()
sys.path.insert(0, str(RELEASE / "tests"))  # so `support` is the release's own, and loads the release

from support.session import start_qgis

start_qgis()

import shapely
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterFeatureSource,
    QgsVectorLayer,
)

from support.layers import make_layer, saved
from support.running import frame, run, sample_city
from support.usual import ALGORITHMS, usual_inputs

REGISTRY = QgsApplication.processingRegistry()
Source = QgsProcessingModelChildParameterSource


def definition(name):
    return REGISTRY.algorithmById(f"crimedynamics:{name}")


def defaults(name):
    """The values that a dialog starts with, and so saves in a job or in a model's step."""
    inputs = [parameter for parameter in definition(name).parameterDefinitions() if not parameter.isDestination()]
    return {parameter.name(): parameter.defaultValue() for parameter in inputs if parameter.defaultValue() is not None}


def interface(name, city):
    algorithm = definition(name)
    parameters = algorithm.parameterDefinitions()
    found = {
        "parameters": " ".join(parameter.name() for parameter in parameters),
        "choices": {parameter.name(): parameter.options() for parameter in parameters if parameter.type() == "enum"},
        "outputs": " ".join(output.name() for output in algorithm.outputDefinitions()),
        "defaults": defaults(name),
    }
    if name in ALGORITHMS:
        outputs = [parameter.name() for parameter in algorithm.destinationParameterDefinitions()]
        outcome = run(name, *(key for key in outputs if key not in ("PDF", "PACKS")), **usual_inputs(name, city))
        layers = {key: value for key, value in outcome.items() if isinstance(value, QgsVectorLayer)}
        found["fields"] = {key: layers[key].fields().names() for key in sorted(layers)}
        found["numbers"] = list(outcome.statistics["findings"]["numbers"])
    return found


def store_interface(path, city):
    names = sorted(algorithm.name() for algorithm in REGISTRY.providerById("crimedynamics").algorithms())
    lines = [f" {json.dumps(name)}: {json.dumps(interface(name, city))}" for name in names]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_inputs(city):
    """A year's export a file, of every fourth incident; and the city as two beats."""
    incidents, districts = frame(city["INCIDENTS"])[::4], frame(city["AREAS"])
    rows = incidents[["date", "type"]].assign(
        x=shapely.get_x(incidents.geometry).round().astype(int), y=shapely.get_y(incidents.geometry).round().astype(int)
    )
    Path("exports").mkdir()
    for year, export in rows.groupby(rows.date.dt.year):
        export.to_csv(f"exports/{year}.csv", index=False)
    middles = shapely.get_y(shapely.centroid(districts.geometry))
    north = middles > middles.mean()
    shapes = [shapely.union_all(districts.geometry[side]) for side in (north, ~north)]
    saved(make_layer(shapes, "EPSG:32626", name=["North", "South"], population=[40_000, 50_000]), Path("beats.gpkg"))
    return rows


def save_job(name, path, **values):
    """As Advanced > Copy as JSON writes it. Then the release runs it."""
    job = definition(name).asMap(defaults(name) | values, QgsProcessingContext())
    Path(path).write_text(json.dumps(job, indent=1))
    run(name, **defaults(name) | values)


def save_model(path):
    """A user's model: compare two periods in the beats, then take the centres with a tool of QGIS's."""
    model = QgsProcessingModelAlgorithm("weekly")
    step = QgsProcessingModelChildAlgorithm("crimedynamics:compareperiods")
    step.setChildId("compare")
    for key in ("INCIDENTS", "AREAS"):
        model.addModelParameter(QgsProcessingParameterFeatureSource(key, key), QgsProcessingModelParameter(key))
        step.addParameterSources(key, [Source.fromModelParameter(key)])
    for key, value in (defaults("compareperiods") | {"DATE_FIELD": "date", "COMPARE": "last_12_months"}).items():
        step.addParameterSources(key, [Source.fromStaticValue(value)])
    last = QgsProcessingModelChildAlgorithm("native:centroids")
    last.setChildId("centroids")
    last.addParameterSources("INPUT", [Source.fromChildOutput("compare", "OUTPUT")])
    output = QgsProcessingModelOutput("change", "change")
    output.setChildId("centroids")
    output.setChildOutputName("OUTPUT")
    last.setModelOutputs({"change": output})
    model.addChildAlgorithm(step)
    model.addChildAlgorithm(last)
    model.updateDestinationParameters()
    model.toFile(path)


def fill_folder(city):
    rows = write_inputs(city)
    if "importincidents" in ALGORITHMS:
        save_job("importincidents", "import_job.json", SOURCE="exports", CRS="EPSG:32626", OUTPUT="incidents.gpkg")
    else:
        points = make_layer(shapely.points(rows.x, rows.y), "EPSG:32626", date=rows.date.astype(str), type=rows.type)
        saved(points, Path("incidents.gpkg"))
    dated = {"INCIDENTS": "incidents.gpkg", "DATE_FIELD": "date"}
    in_beats = dated | {"AREAS": "beats.gpkg", "AREA_ID": "name", "CATEGORY_FIELD": "type"}
    packs = {"PACKS": "packs"} if definition("briefing").parameterDefinition("PACKS") else {}
    save_job("briefing", "briefing_job.json", **in_beats, **packs, PROJECT="latest.qgz", STATISTICS="briefing.json")
    save_job("compareperiods", "change_job.json", **in_beats, OUTPUT="change.gpkg", STATISTICS="change.json")
    save_job("densityseries", "density_job.json", **dated, PERIOD="year", CELL_SIZE=250, OUTPUT="density.tif")
    save_model("weekly.model3")
    Path("patrolareas.model3").write_bytes((RELEASE / "resources/models/patrolareas.model3").read_bytes())


def make_fit_to_commit():
    """The packs lose their pictures, which are most of the bytes, and the project loses the name of who saved it."""
    for pack in Path().glob("packs/*.html"):
        pack.write_bytes(re.sub(rb'src="data:[^"]*"', b'src=""', pack.read_bytes()))
    with zipfile.ZipFile("latest.qgz") as project:
        members = {name: project.read(name) for name in project.namelist()}
    with zipfile.ZipFile("latest.qgz", "w") as project:
        for name, content in members.items():
            project.writestr(name, re.sub(rb' saveUser(Full)?="[^"]*"|(?<=<author>)[^<]+', b"", content))


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    metadata = configparser.ConfigParser()
    metadata.read(RELEASE / "metadata.txt")
    version = metadata["general"]["version"]
    with tempfile.TemporaryDirectory() as samples, tempfile.TemporaryDirectory() as folder:
        city = sample_city(Path(samples), "small")
        if not (path := HERE / f"interface_{version}.json").exists():
            store_interface(path, city)
        os.chdir(folder)
        fill_folder(city)
        make_fit_to_commit()
        with tarfile.open(HERE / f"files_{version}.tar.xz", "w:xz") as archive:
            for entry in sorted(Path().iterdir()):
                archive.add(entry, filter=without_owner)


if __name__ == "__main__":
    main()
