"""Reloading the plugin, as an upgrade does, with its dialogs and windows open and its runs under way."""

import pytest
from qgis.core import QgsApplication
from qgis.PyQt.QtWidgets import QMenu, QToolBar

from support.desktop import drive


def runs():
    return sorted(
        task.description() for task in QgsApplication.taskManager().activeTasks() if "Executing" in task.description()
    )


def reload(desktop):
    import qgis.utils

    qgis.utils.reloadPlugin("crimedynamics")
    under_way = runs()
    desktop.wait()
    return under_way


def with_a_dialog_open(desktop, incidents):
    layer = desktop.add(incidents)
    held_open = desktop.open("countincidents", INCIDENTS=layer, DATE_FIELD="date")  # noqa: F841
    reload(desktop)
    dialog = desktop.open("countincidents", INCIDENTS=layer, DATE_FIELD="date")
    desktop.run(dialog)
    return desktop.log(dialog)


def session(desktop, incidents):
    seen = {"log": with_a_dialog_open(desktop, incidents)}
    window = desktop.set_up("Sample", incidents)
    desktop.save(window)

    dialog = desktop.open("spatialmarkov", SIMULATIONS=99_999)
    desktop.menu("Profile the spot")
    desktop.menu("Set up my agency")
    desktop.menu("Monday's briefing")
    dialog.runButton().click()
    seen["under way"] = [len(runs()), reload(desktop)]
    main = desktop.iface.mainWindow()
    ours = [
        len(main.findChildren(QMenu, "CrimeDynamicsMenu")),
        len(main.findChildren(QToolBar, "CrimeDynamicsToolbar")),
    ]
    seen["left"] = [*ours, desktop.window("Set up my agency") is not None, desktop.runs_listed()]
    dialog = desktop.open("countincidents")
    desktop.run(dialog)
    seen["afterwards"] = desktop.log(dialog)
    dialog = desktop.open("countincidents", FILTER="false")
    desktop.run(dialog)
    seen["refusal"] = desktop.log(dialog)
    return seen


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reload")


@pytest.fixture(scope="module")
def seen(folder, small_city):
    return drive(session, folder, incidents=small_city["INCIDENTS"])


def test_the_next_dialog_opens_and_runs(seen):
    assert "Execution completed" in seen["log"]


def test_runs_under_way_are_ended_first_and_write_nothing(seen, folder):
    assert seen["under way"] == [3, []]
    assert list(folder.rglob("*.pdf")) == []


def test_one_menu_and_toolbar_are_left_and_no_window(seen):
    assert seen["left"] == [1, 1, False, 0]


def test_no_old_code_is_left_to_miss_the_new_codes_errors(seen):
    assert "Execution failed" in seen["refusal"]
    assert "Traceback" not in seen["refusal"]


def test_the_agency_is_still_remembered(seen):
    assert "Execution completed" in seen["afterwards"]
