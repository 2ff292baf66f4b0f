"""From the toolbox dialog to the styled map and the chart dialog, on the real desktop."""

from pathlib import Path

import pytest
from qgis.core import QgsApplication, QgsProject
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtWidgets import QApplication

from support.desktop import drive


def session(desktop, incidents):
    import qgis.utils
    from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog

    seen = {}
    layer = desktop.add(incidents)
    dialog = desktop.open("spatialmarkov", INCIDENTS=layer, DATE_FIELD="date", FILTER="\"type\" = 'Burglary'")
    desktop.picture("dialog", dialog)
    desktop.run(dialog)
    result = desktop.layers()["Chance of an incident, Jan 2025"]
    seen["map"] = [result.renderer().classAttribute(), sorted(result.styleManager().styles()), result.featureCount()]
    seen["log"], seen["help"] = desktop.log(dialog), Path(QUrl(dialog.algorithm().helpUrl()).toLocalFile()).read_text()
    dialog.close()

    (charts,) = desktop.chart_dialogs()
    seen["tabs"] = [charts.tabs.tabText(index) for index in range(charts.tabs.count())]
    for index in range(charts.tabs.count()):
        charts.tabs.setCurrentIndex(index)
        desktop.picture(f"tab{index}", charts)
    charts.tabs.widget(1).copy_button.click()
    seen["copied"] = QApplication.clipboard().text()
    chart = charts.tabs.widget(2)
    seen["tools"] = [action.text() for action in chart.canvas.toolbar.actions() if action.text()]
    for kind in ("png", "svg"):
        chart.save(str(desktop.folder / f"chart.{kind}"))
    charts.tabs.setCurrentIndex(3)
    charts.setGeometry(980, 420, 600, 440)
    QgsProject.instance().layerTreeRoot().findLayer(layer).setItemVisibilityChecked(False)
    desktop.picture("desktop")
    charts.close()

    dialog = desktop.open("spatialmarkov", INCIDENTS=layer, DATE_FIELD="date", SIMULATIONS=99_999)
    dialog.runButton().click()
    desktop.wait()
    dialog.cancelButton().click()
    desktop.wait(dialog.runButton().isEnabled, 5)
    seen["after cancel"] = [len(desktop.layers()), len(desktop.chart_dialogs())]
    dialog.close()

    batch = BatchAlgorithmDialog(
        QgsApplication.processingRegistry().createAlgorithmById("crimedynamics:countincidents")
    )
    batch.show()
    rows = [
        {"INCIDENTS": layer, "DATE_FIELD": "date", "GRID": grid, "OUTPUT": str(desktop.folder / f"{grid}.gpkg")}
        for grid in ("square", "hexagon")
    ]
    batch.execute(rows)
    desktop.wait(lambda: (desktop.folder / "hexagon.gpkg").exists() and batch.runButton().isEnabled())
    desktop.picture("batch", batch)
    seen["after batch"] = len(desktop.chart_dialogs())

    seen["unloaded"] = qgis.utils.unloadPlugin(
        "crimedynamics"
    ) and not QgsApplication.processingRegistry().providerById("crimedynamics")
    return seen


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("desktop")


@pytest.fixture(scope="module")
def seen(folder, city):
    return drive(session, folder, incidents=city["INCIDENTS"])


def test_a_toolbox_run_loads_a_styled_map_and_logs_its_finding(seen):
    assert seen["map"][:2] == ["p_next", ["Chance of an incident", "Spillover"]]
    assert "signs of spread" in seen["log"]


def test_the_chart_dialog_has_a_tab_for_each_chart_and_zooms_saves_and_copies(seen, folder):
    assert len(seen["tabs"]) == 8
    assert "Zoom" in seen["tools"]
    assert seen["copied"].startswith("Test\tStatistic\t")
    assert (folder / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in (folder / "chart.svg").read_text()


def test_help_opens_the_groups_page_offline(seen):
    assert "stable-risk" in seen["help"]


def test_cancel_answers_and_loads_nothing(seen):
    assert seen["after cancel"] == [2, 0]


def test_a_batch_opens_no_chart_dialog(seen):
    assert seen["after batch"] == 0


def test_the_plugin_unloads(seen):
    assert seen["unloaded"]
