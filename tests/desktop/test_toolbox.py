"""From the toolbox dialog to the styled map and the results panel, on the real desktop."""

from pathlib import Path

import pytest
from qgis.core import Qgis, QgsApplication, QgsProcessingFeatureSourceDefinition, QgsProject
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtWidgets import QApplication

from support.desktop import drive


def session(desktop, incidents, areas):
    import processing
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

    seen["docked"] = [desktop.panel().isVisible(), desktop.panel().isFloating()]
    chart = desktop.choose("Chart:")
    chart.copy_button.click()
    seen["picture"] = QApplication.clipboard().image().width()
    for kind in ("png", "svg"):
        chart.save(desktop.folder / f"chart.{kind}")
    desktop.choose("Table:").copy_button.click()
    seen["copied"] = QApplication.clipboard().text()
    desktop.panel().view.save(desktop.folder / "table.csv")
    QgsProject.instance().removeMapLayer(result)

    dialog = desktop.open("alerts", INCIDENTS=layer, DATE_FIELD="date", CATEGORY_FIELD="type", ADDRESS_FIELD="address")
    desktop.run(dialog)
    dialog.close()
    alerts, canvas = list(desktop.layers()["Alerts"].getFeatures()), desktop.iface.mapCanvas()
    spree = next(alert for alert in alerts if alert["category"] == "Robbery")

    def in_view():
        kinds = sorted({feature["type"] for feature in layer.selectedFeatures()})
        whole = canvas.extent().contains(spree.geometry().boundingBox())
        return [whole, canvas.extent().height() < 2000, layer.selectedFeatureCount() == spree["observed"], kinds]

    desktop.choose(f"{spree['rank']}. {spree['name']}")
    desktop.picture("desktop")
    seen["place"] = in_view()
    layer.removeSelection()
    canvas.zoomToFullExtent()
    grid = desktop.choose("Table:").grid
    desktop.click(grid, grid.visualItemRect(grid.item(spree["rank"] - 1, 0)))
    seen["row"] = in_view()
    layer.removeSelection()
    runs = desktop.panel().runs
    runs.setCurrentIndex(1)
    seen["runs"] = [runs.itemText(0), runs.itemText(1), desktop.panel().findings.item(0).text()]

    dialog = desktop.open("compareperiods", INCIDENTS=layer)
    wrappers = dialog.mainWidget().wrappers
    seen["recalled"] = [wrappers[name].parameterValue() for name in ("DATE_FIELD", "CATEGORY_FIELD", "ADDRESS_FIELD")]
    seen["choice"] = [wrappers["COMPARE"].wrappedWidget().currentText(), wrappers["COMPARE"].parameterValue()]
    desktop.picture("remembered", dialog)
    dialog.close()
    headless = processing.run("crimedynamics:alerts", {"INCIDENTS": layer, "DATE_FIELD": "date", "OUTPUT": "memory:"})
    seen["headless"] = sorted({alert["category"] for alert in headless["OUTPUT"].getFeatures()})

    each = QgsProcessingFeatureSourceDefinition(desktop.add(areas).id(), featureLimit=2)
    each.flags = Qgis.ProcessingFeatureSourceDefinitionFlag.CreateIndividualOutputPerInputFeature
    dialog = desktop.open("countincidents", INCIDENTS=layer, DATE_FIELD="date", AREAS=each)
    desktop.run(dialog)
    dialog.close()
    seen["after iterating"] = desktop.runs_listed()
    layers = len(desktop.layers())

    dialog = desktop.open("spatialmarkov", INCIDENTS=layer, DATE_FIELD="date", SIMULATIONS=99_999)
    dialog.runButton().click()
    desktop.wait()
    dialog.cancelButton().click()
    desktop.wait(dialog.runButton().isEnabled, 5)
    seen["after cancel"] = [len(desktop.layers()) - layers, desktop.runs_listed()]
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
    seen["after batch"] = desktop.runs_listed()

    dialog = desktop.open("briefing", INCIDENTS=layer, DATE_FIELD="date", CATEGORY_FIELD="type", PARTS=["alerts"])
    desktop.run(dialog)
    dialog.close()
    canvas.zoomToFullExtent()
    desktop.choose("A1 New.")
    seen["sentence"] = in_view()

    seen["unloaded"] = qgis.utils.unloadPlugin(
        "crimedynamics"
    ) and not QgsApplication.processingRegistry().providerById("crimedynamics")
    seen["unloaded"] &= desktop.panel() is None
    return seen


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("desktop")


@pytest.fixture(scope="module")
def seen(folder, city):
    return drive(session, folder, incidents=city["INCIDENTS"], areas=city["AREAS"])


def test_a_toolbox_run_loads_a_styled_map_and_logs_its_finding(seen):
    assert seen["map"][:2] == ["p_next", ["Chance of an incident", "Spillover"]]
    assert "signs of spread" in seen["log"]


def test_the_panel_docks_and_copies_and_saves_its_charts_and_tables(seen, folder):
    assert seen["docked"] == [True, False]
    assert seen["picture"] > 1000
    assert seen["copied"].replace("\t", ",")[:12] == (folder / "table.csv").read_text(encoding="utf-8-sig")[:12]
    assert (folder / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in (folder / "chart.svg").read_text()


@pytest.mark.parametrize("clicked", ["place", "row", "sentence"])
def test_a_click_zooms_to_an_alert_and_selects_its_incidents(seen, clicked):
    assert seen[clicked] == [True, True, True, ["Robbery"]]


def test_earlier_runs_stay_under_names_that_tell_them_apart(seen):
    newer, older, finding = seen["runs"]
    assert (newer[:9], older[:2]) == ("2. Alerts", "1.")
    assert "Burglary" in older
    assert "spread" in finding


def test_a_dialog_remembers_the_fields_and_a_script_does_not(seen):
    assert seen["recalled"] == ["date", "type", "address"]
    assert seen["headless"] == ["all"]


def test_a_choice_reads_as_words_and_keeps_its_name(seen):
    assert seen["choice"] == ["Last 28 days", "last_28_days"]


def test_help_opens_the_groups_page_offline(seen):
    assert "jointmarkov" in seen["help"]


def test_cancel_answers_and_loads_nothing(seen):
    assert seen["after cancel"] == [0, 2]


def test_a_batch_and_a_run_for_each_feature_add_nothing_to_the_panel(seen):
    assert (seen["after batch"], seen["after iterating"]) == (2, 2)


def test_the_plugin_unloads(seen):
    assert seen["unloaded"]
