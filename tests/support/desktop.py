"""Drive the real QGIS desktop on a virtual screen.

`drive` starts QGIS, which runs this file and calls a scenario: a function of a Desktop, in tests/desktop.
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
import traceback
from pathlib import Path

from qgis.core import QgsApplication, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QDialog, QDockWidget, QMenu, QTextEdit

SETTINGS = """
[PythonPlugins]
crimedynamics=true
[fonts]
downloadMissingFonts=false
[qgis]
checkVersion=false
[app]
plugin-manager\\automatically-check-for-updates=false
news-feed\\items\\httpsfeedqgisorg\\disabled=true
[core]
NewsFeed\\httpsfeedqgisorg\\disabled=true
"""


def drive(scenario, folder, seconds=240, **values):
    """Run `scenario(desktop, **values)` inside QGIS, and return what it returns.

    With CRIMEDYNAMICS_PICTURES set, pictures of the screen go into `folder`, which pytest's `--basetemp` keeps.
    """
    import pytest

    from .running import command_environment

    if not shutil.which("xvfb-run"):
        pytest.skip("xvfb-run is not installed")
    settings = folder / "profiles/default/QGIS/QGIS3.ini"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(SETTINGS)
    (folder / "user-dirs.dirs").write_text(f'XDG_DOCUMENTS_DIR="{folder}"\n')  # where an agency's file is offered
    job = {"file": scenario.__code__.co_filename, "name": scenario.__name__, "folder": str(folder), "values": values}
    environment = command_environment() | {
        "QT_QPA_PLATFORM": "xcb",
        "QGIS_CUSTOM_CONFIG_PATH": str(folder),
        "XDG_CONFIG_HOME": str(folder),
        "CRIMEDYNAMICS_SCENARIO": json.dumps(job),
    }
    qgis = ["qgis", "--nologo", "--noversioncheck", "--profiles-path", folder, "--code", __file__]
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1600x1000x24"]
    done = subprocess.run([*screen, "timeout", str(seconds), *qgis], env=environment, capture_output=True, text=True)
    assert (folder / "answer.json").exists(), f"QGIS ended with {done.returncode}. {done.stdout}{done.stderr}"
    answer = json.loads((folder / "answer.json").read_text())
    assert not answer["errors"], "\n".join(answer["errors"])
    return answer["result"]


class Desktop:
    def __init__(self, folder):
        from qgis.utils import iface

        self.folder, self.iface, self.application = Path(folder), iface, QApplication.instance()
        self.longest_freeze = 0.0
        self.takes_pictures = bool(os.environ.get("CRIMEDYNAMICS_PICTURES"))
        iface.mapCanvas().setRenderFlag(self.takes_pictures)
        iface.mainWindow().setGeometry(0, 0, 1600, 1000)

    def wait(self, until=None, seconds=60):
        start = time.monotonic()
        while time.monotonic() < start + 0.1 or (until and not until()):
            assert time.monotonic() < start + seconds, "the desktop did not get there in time"
            tick = time.monotonic()
            self.application.processEvents()
            time.sleep(0.01)
            self.longest_freeze = max(self.longest_freeze, time.monotonic() - tick)

    def picture(self, name, widget=None):
        if not self.takes_pictures:
            return
        self.wait(lambda: not self.iface.mapCanvas().isDrawing())
        picture = (widget or self.iface.mainWindow()).grab()
        picture.save(str(self.folder / f"{name}.png"))

    def open(self, algorithm, **parameters):
        """The algorithm's own dialog, as a double click in the toolbox gives it."""
        import processing

        dialog = processing.createAlgorithmDialog(f"crimedynamics:{algorithm}", parameters)
        dialog.show()
        self.wait()
        return dialog

    def run(self, dialog):
        dialog.runButton().click()
        self.wait(dialog.runButton().isEnabled, 120)

    def menu(self, words):
        """Choose the entry of the plugin's menu that begins so."""
        menu = self.iface.mainWindow().findChild(QMenu, "CrimeDynamicsMenu")
        next(action for action in menu.actions() if action.text().startswith(words)).trigger()

    def window(self, title):
        windows = self.iface.mainWindow().findChildren(QDialog)
        return next((each for each in windows if each.windowTitle() == title and each.isVisible()), None)

    def finish(self):
        """Wait until nothing runs in the background."""
        self.wait(lambda: not QgsApplication.taskManager().count(), 180)

    def pick(self, box, words):
        """As the user would, take the entry of a pick-list that begins so."""
        index = box.findText(words, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0, f"{words} is not among {[box.itemText(at) for at in range(box.count())]}"
        box.setCurrentIndex(index)
        box.activated.emit(index)

    def set_up(self, name, source):
        """Open the set-up window, type these two things, and wait for the guess."""
        self.menu("Set up my agency")
        window = self.window("Set up my agency")
        self.settle(window)
        for box, text in ((window.records.name, name), (window.records.source, str(source))):
            box.clear()
            QTest.keyClicks(box, text)
        QTest.keyClick(window.records.source, Qt.Key.Key_Return)
        self.settle(window)
        return window

    def settle(self, window):
        """Wait for the set-up window, and return what it says."""
        self.wait(lambda: not window.is_busy, 180)
        return window.status.text()

    def save(self, window):
        self.settle(window)
        assert window.save_button.isEnabled(), window.status.text()
        window.save_button.click()
        self.finish()
        assert self.window("Set up my agency") is None, window.status.text()

    def messages(self):
        return [item.text() for item in self.iface.messageBar().items()]

    def log(self, dialog):
        return dialog.findChild(QTextEdit, "txtLog").toPlainText()

    def panel(self):
        return self.iface.mainWindow().findChild(QDockWidget, "CrimeDynamicsPanel")

    def runs_listed(self):
        return self.panel().runs.count() if self.panel() else 0

    def click(self, view, rectangle):
        """With the mouse, on an item of a list or a table."""
        QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=rectangle.center())
        self.wait()

    def choose(self, words):
        """Click the first line of the panel's list that begins so."""
        findings = self.panel().findings
        item = findings.findItems(words, Qt.MatchFlag.MatchStartsWith)[0]
        findings.scrollToItem(item)
        self.click(findings, findings.visualItemRect(item))
        return self.panel().view

    def add(self, path):
        return QgsProject.instance().addMapLayer(QgsVectorLayer(path, Path(path).stem))

    def layers(self):
        return {layer.name(): layer for layer in QgsProject.instance().mapLayers().values()}


def _inside_qgis(job):
    answer = {"errors": [], "result": None}

    def leave():
        Path(job["folder"], "answer.json").write_text(json.dumps(answer))
        os._exit(0)  # QGIS would ask whether to save the project

    def watch_for_questions():
        if window := QApplication.activeModalWidget():
            answer["errors"].append(f"QGIS stopped to ask: {window.windowTitle()} {getattr(window, 'text', str)()}")
            leave()

    watchdog = QTimer(timeout=watch_for_questions)
    watchdog.start(1000)
    sys.excepthook = lambda *error: answer["errors"].append("".join(traceback.format_exception(*error)))
    try:
        sys.path.insert(0, str(Path(job["file"]).parents[1]))
        spec = importlib.util.spec_from_file_location("scenario", job["file"])
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        answer["result"] = getattr(module, job["name"])(Desktop(job["folder"]), **job["values"])
    except BaseException:
        answer["errors"].append(traceback.format_exc())
    leave()


if "CRIMEDYNAMICS_SCENARIO" in os.environ:
    QTimer.singleShot(500, lambda job=json.loads(os.environ.pop("CRIMEDYNAMICS_SCENARIO")): _inside_qgis(job))  # noqa: B008
