"""Every algorithm and model, or those named, through each interface."""

import os
import shutil

import processing
from measure import WORK, command, row, seconds
from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsVectorLayer,
)

from support.layers import saved
from support.running import run, sample_city
from support.usual import ALGORITHMS, MODELS, usual_inputs


def main_output(name, folder):
    """An algorithm's first output, or all those that a model requires."""
    outputs = (
        QgsApplication.processingRegistry().algorithmById(f"crimedynamics:{name}").destinationParameterDefinitions()
    )
    chosen = [output for output in outputs if not output.flags() & output.Flag.FlagOptional] or outputs[:1]
    return {output.name(): folder / f"{name}-{output.name()}.{output.defaultFileExtension()}" for output in chosen}


def as_model(name, inputs, output):
    """The algorithm as a model's only step."""
    model, step = QgsProcessingModelAlgorithm("one step"), QgsProcessingModelChildAlgorithm(f"crimedynamics:{name}")
    for key, value in (inputs | output).items():
        plain = str(value) if isinstance(value, os.PathLike) else value
        step.addParameterSources(key, [QgsProcessingModelChildParameterSource.fromStaticValue(plain)])
    model.addChildAlgorithm(step)
    return model


def default_inputs(name, city, size, folder):
    inputs = usual_inputs(name, city) | ({"SIZE": size} if name == "samplecity" else {})
    return {
        key: saved(value, folder / f"{name}_{key}.gpkg") if isinstance(value, QgsVectorLayer) else value
        for key, value in inputs.items()
        if key not in ("CELL_SIZE", "RESAMPLES", "PARTS")  # the tests' shortcuts; users get the defaults
    }


def time_tool(name, cities, folders):
    for size, city in cities.items():
        inputs, output = default_inputs(name, city, size, folders[size]), main_output(name, folders[size])
        report = {"REPORT": folders[size] / "report.html"} if name in ALGORITHMS else {}
        spent, peak = command(name, **inputs, **output, **report)
        row(name, spent, megabytes=peak if size == "large" else None, column=size.title())

    def afresh(job):
        """An import into the GeoPackage that it has just written would have nothing to do."""
        for file in folders["large"].glob(f"{name}-*"):
            file.unlink()
        return seconds(job, 1)

    row(name, afresh(lambda: run(name, **inputs, **output)), column="`processing.run`")
    row(name, afresh(lambda: processing.run(as_model(name, inputs, output), {})), column="In a model")


def main(*names):
    folders = {size: WORK / f"city-{size}" for size in ("small", "large")}
    for folder in folders.values():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    cities = {size: sample_city(folder, size) for size, folder in folders.items()}
    for name in names or [*ALGORITHMS, *MODELS]:
        time_tool(name, cities, folders)
