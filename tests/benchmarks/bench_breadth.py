"""Every algorithm and model, through each interface, from each kind of source, at three sizes of the sample city."""

import os
import shutil

import processing
from measure import WORK, command, seconds
from qgis.core import QgsApplication, QgsFeatureRequest, QgsVectorLayer

from support.layers import saved
from support.running import open_layer, run, sample_city
from support.usual import ALGORITHMS, MODELS, usual_inputs

SIZES = os.environ.get("SIZES", "small medium large").split()
ONLY = os.environ.get("ONLY", "").split()


def as_csv(source, path):
    """With longitude and latitude columns for points, and no geometry otherwise."""
    layer = processing.run("native:reprojectlayer", {"INPUT": source, "TARGET_CRS": "EPSG:4326", "OUTPUT": "memory:"})[
        "OUTPUT"
    ]
    points = "Point" in str(layer.wkbType().name)
    processing.run(
        "native:savefeatures", {"INPUT": layer, "OUTPUT": str(path), "LAYER_OPTIONS": "GEOMETRY=AS_XY" * points}
    )
    path.write_text(path.read_text().replace("X,Y,", "longitude,latitude,", 1))
    return str(path)


def main_output(name, folder):
    """An algorithm's first output, or all those that a model requires."""
    outputs = (
        QgsApplication.processingRegistry().algorithmById(f"crimedynamics:{name}").destinationParameterDefinitions()
    )
    chosen = [output for output in outputs if not output.flags() & output.Flag.FlagOptional] or outputs[:1]
    return {
        o.name(): folder / f"{name}-{o.name()}.{'tif' if o.type() == 'rasterDestination' else 'gpkg'}" for o in chosen
    }


def main():
    print(
        "\n| Algorithm | Size | Command: GeoPackage, with report | Peak memory | Command: CSV | Peak memory "
        "| processing.run: GeoPackage | CSV | Memory layer |\n|---|---|---|---|---|---|---|---|---|"
    )
    for size in SIZES:
        folder = WORK / f"city-{size}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        city = sample_city(folder, size)
        csv = {key: as_csv(city[key], folder / f"{key}.csv") for key in ("INCIDENTS", "TRIPS")}
        memory = {key: open_layer(city[key]).materialize(QgsFeatureRequest()) for key in csv}
        for name in ONLY or [*ALGORITHMS, *MODELS]:
            inputs = usual_inputs(name, city) | ({"SIZE": size} if name == "samplecity" else {})
            inputs = {
                key: saved(value, folder / f"{name}_{key}.gpkg") if isinstance(value, QgsVectorLayer) else value
                for key, value in inputs.items()
                if key not in ("CELL_SIZE", "RESAMPLES")  # the tests' shortcuts; users get the defaults
            }
            sources = [inputs]
            if name in ALGORITHMS and (varied := [key for key in csv if inputs.get(key) == city[key]]):
                sources += [inputs | {key: kind[key] for key in varied} for kind in (csv, memory)]
            output, report = main_output(name, folder), {"REPORT": folder / "report.html"} if name in ALGORITHMS else {}
            commands = [command(name, **source, **output, **extra) for source, extra in zip(sources, [report, {}])]
            calls = [seconds(lambda: run(name, **source, **output), 1) for source in sources]  # noqa: B023
            cells = [f"{time:.1f} s | {peak:,.0f} MB" for time, peak in commands] + [" | "] * (2 - len(commands))
            cells += [f"{time:.2f} s" for time in calls] + [""] * (3 - len(calls))
            print(f"| `{name}` | {size} | {' | '.join(cells)} |", flush=True)
