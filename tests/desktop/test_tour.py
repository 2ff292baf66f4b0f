"""Every algorithm and model from its own dialog, with the fewest inputs."""

import pytest
from qgis.core import QgsApplication, QgsProcessingModelAlgorithm, QgsProject

from support.desktop import drive


def tour(desktop, city, names):
    from processing.modeler.ModelerDialog import ModelerDialog

    from support.usual import MODELS, usual_inputs

    project, seen = QgsProject.instance(), {}
    for name in names:
        project.clear()
        algorithm = QgsApplication.processingRegistry().algorithmById(f"crimedynamics:{name}")
        inputs = usual_inputs(name, city)
        for key, value in inputs.items():
            if algorithm.parameterDefinition(key).type() == "source":
                inputs[key] = desktop.add(value) if isinstance(value, str) else project.addMapLayer(value)
                project.layerTreeRoot().findLayer(inputs[key]).setItemVisibilityChecked(False)
                project.layerTreeRoot().findLayer(inputs[key]).setExpanded(False)
        given = set(project.mapLayers())
        dialog = desktop.open(name, **inputs | {"REPORT": ""})  # the sweep draws every report
        dialog.resize(820, 940)
        desktop.picture(f"{name}-dialog", dialog)
        desktop.longest_freeze = 0
        desktop.run(dialog)
        made = [layer for key, layer in project.mapLayers().items() if key not in given]
        seen[name] = {
            "log": desktop.log(dialog),
            "layers": [layer.renderer().type() if layer.isSpatial() else "table" for layer in made],
            "listed": bool(desktop.panel()) and algorithm.displayName() in desktop.panel().runs.currentText(),
            "freeze": desktop.longest_freeze,
        }
        dialog.close()
        desktop.iface.mapCanvas().zoomToFullExtent()
        desktop.picture(f"{name}-map")
        if name in MODELS:
            model = QgsProcessingModelAlgorithm()
            model.fromFile(str(algorithm.path))
            modeler = ModelerDialog.create(model)
            modeler.setGeometry(0, 0, 1600, 900)
            modeler.show()
            desktop.picture(f"{name}-modeler", modeler)
            seen[name]["valid"] = modeler.model().validate()[0]
            modeler.hide()
    return seen


@pytest.fixture(scope="module")
def seen(small_city, tmp_path_factory):
    from support.usual import ALGORITHMS, MODELS

    return drive(tour, tmp_path_factory.mktemp("tour"), 600, city=dict(small_city), names=[*ALGORITHMS, *MODELS])


def test_each_run_finishes_and_loads_a_styled_layer_or_a_table(seen):
    for name, run in seen.items():
        assert "Execution completed" in run["log"], run["log"]
        assert name == "importincidents" or set(run["layers"]) - {"singleSymbol", "singlebandgray", "multibandcolor"}, (
            name
        )


def test_the_panel_lists_an_algorithms_run_and_never_a_models(seen):
    assert {name: run["listed"] for name, run in seen.items()} == {
        name: "valid" not in run for name, run in seen.items()
    }


def test_the_models_open_in_the_modeler(seen):
    assert [run["valid"] for run in seen.values() if "valid" in run] == [True] * 3
