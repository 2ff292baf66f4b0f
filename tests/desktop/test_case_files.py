"""From a finding to its bulletin or profile, with the incidents in a layer and then in an agency's file."""

import gc

import pytest
from qgis.core import QgsProject
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest

from support.desktop import drive


def newest(name):
    """The features of the uppermost layer of this name."""
    nodes = QgsProject.instance().layerTreeRoot().findLayers()
    return list(next(node.layer() for node in nodes if node.name() == name).getFeatures())


def cases_shown():
    return sorted(feature["fid"] for feature in newest("Cases of the series"))


def press(desktop, button):
    assert (button.isVisible(), button.isEnabled()) == (True, True), button.text()
    button.click()
    desktop.finish()


def follow(desktop, kind, incidents):
    """`incidents` gives their layer in the project."""
    panel, seen = desktop.panel(), {}
    seen["offered at first"] = panel.bulletin_button.isEnabled() and panel.entries[0].item is None
    entry = next(each for each in panel.entries[1:] if each.item and each.item.kind == kind)
    desktop.choose(entry.text)
    press(desktop, panel.bulletin_button)
    seen["found"], seen["bulletin"] = sorted(entry.item.incidents.tolist()), cases_shown()

    press(desktop, panel.cases_button)
    window = desktop.window("The cases of the series")
    size, layer = len(seen["found"]), incidents()
    window.table.item(0, 0).setCheckState(Qt.CheckState.Unchecked)
    seen["dropped"], seen["added"] = window.cases[0].feature["fid"], [7]
    for similar in window.cases[size : size + 1]:
        window.table.item(size, 0).setCheckState(Qt.CheckState.Checked)
        seen["added"].append(similar.feature["fid"])
    layer.selectByIds([7, window.cases[1].feature["fid"]])
    window.add_button.click()
    window.title.setText("The Row")
    desktop.picture(f"cases of {kind}", window)
    press(desktop, window.run_button)
    seen["again"], seen["title"] = cases_shown(), panel.report.title

    panel.runs.setCurrentIndex(2)
    desktop.choose(entry.text)
    press(desktop, panel.profile_button)
    (place,) = panel.report.findings.items
    seen["profile"] = [panel.report.title, place.shape.covers(entry.place.representative_point())]

    canvas = desktop.iface.mapCanvas()
    desktop.menu("Profile the spot")
    pixel = canvas.viewport().rect().center()
    clicked = canvas.getCoordinateTransform().toMapCoordinates(pixel)  # the map is in the city's own CRS
    QTest.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=pixel)
    desktop.finish()
    (spot,) = newest("The place")
    seen["spot"] = clicked.distance(spot.geometry().centroid().asPoint()) / canvas.mapUnitsPerPixel()
    return seen


def session(desktop, incidents):
    from crimedynamics.ui.desktop.dialogs import dialogs_of

    seen, layer = {}, desktop.add(incidents)
    dialog = desktop.open("nearrepeat", INCIDENTS=layer, DATE_FIELD="date", FILTER="\"type\" = 'Burglary'")
    desktop.run(dialog)
    dialog.close()
    seen["layer"] = follow(desktop, "chain", lambda: layer)
    layer.selectByIds([11, 12, 13, 14])
    desktop.iface.setActiveLayer(layer)
    desktop.menu("Series bulletin")
    desktop.finish()
    seen["selection"] = cases_shown()
    layer.removeSelection()
    desktop.menu("Series bulletin")
    desktop.wait()
    gc.collect()
    desktop.wait()
    seen["no selection"] = [each.isVisible() for each in dialogs_of("seriesbulletin")]

    desktop.menu("Set up my agency")
    window = desktop.window("Set up my agency")
    desktop.pick(window.records.layer.list, layer.name())
    desktop.save(window)
    QgsProject.instance().clear()
    dialog = desktop.open("alerts")
    desktop.run(dialog)
    dialog.close()

    def added():
        desktop.menu("Add my incidents")
        return desktop.iface.activeLayer()

    seen["agency"] = follow(desktop, "alert", added)
    return seen


@pytest.fixture(scope="module")
def seen(tmp_path_factory, small_city):
    return drive(session, tmp_path_factory.mktemp("case_files"), incidents=small_city["INCIDENTS"])


@pytest.fixture(params=["layer", "agency"])
def followed(request, seen):
    return seen[request.param]


def test_a_bulletin_has_just_the_cases_of_its_alert_or_chain(followed):
    assert followed["bulletin"] == followed["found"]
    assert not followed["offered at first"]


def test_cases_are_added_and_dropped(followed):
    assert followed["again"] == sorted({*followed["found"], *followed["added"]} - {followed["dropped"]})
    assert followed["title"] == "The Row"


def test_an_incident_that_may_belong_can_be_ticked(seen):
    assert len(seen["layer"]["added"]) == 2


def test_a_place_offers_its_profile(followed):
    assert followed["profile"] == ["Place profile", True]


def test_the_map_tool_profiles_the_spot_that_is_clicked(followed):
    assert followed["spot"] < 1.5  # pixels


def test_the_menu_makes_a_bulletin_of_the_selection(seen):
    assert seen["selection"] == [11, 12, 13, 14]


def test_with_no_selection_the_menu_opens_the_dialog(seen):
    assert seen["no selection"] == [True]
