"""Run the PDF, the panel and the windows under PyQt6, as QGIS 4 will. QGIS's own classes are stand-ins.

`python pyqt6.py FOLDER` needs PyQt6 and no QGIS. FOLDER holds a briefing's report and the set-up's outputs, which
tests/desktop/test_pyqt6.py makes with the real tools.
"""

import importlib
import json
import pickle
import sys
import types
from dataclasses import replace
from pathlib import Path
from unittest.mock import MagicMock

from PyQt6 import QtCore, QtGui, QtWidgets, sip

Qt = QtCore.Qt


class Canvas(QtWidgets.QWidget):
    def __getattr__(self, name):
        return MagicMock()


class CrsPicker(QtWidgets.QWidget):
    crsChanged = QtCore.pyqtSignal(object)
    CrsOption = setOptionVisible = setNotSetText = setCrs = MagicMock()

    def crs(self):
        return MagicMock(isValid=lambda: False)


def stand_in_for_qgis(main_window):
    core, gui, utils = MagicMock(), MagicMock(QgsMapCanvas=Canvas, QgsProjectionSelectionWidget=CrsPicker), MagicMock()
    core.QgsVariantUtils.isNull = lambda value: value is None
    utils.iface.mainWindow = lambda: main_window
    utils.iface.addTabifiedDockWidget = lambda area, dock, *_: main_window.addDockWidget(area, dock)
    utils.iface.addToolBar = main_window.addToolBar
    utils.iface.firstRightStandardMenu = lambda: main_window.menuBar().addMenu("Help")
    core.QgsApplication.getThemeIcon = lambda name: QtGui.QIcon()
    modules = {"qgis": MagicMock(utils=utils), "qgis.core": core, "qgis.gui": gui, "qgis.PyQt": MagicMock(sip=sip)}
    sys.modules.update(modules | {f"qgis.PyQt.{each.__name__[6:]}": each for each in (QtCore, QtGui, QtWidgets)})
    sys.modules["crimedynamics"] = package = types.ModuleType("crimedynamics")
    package.__path__ = [str(Path(__file__).resolve().parents[2])]


def ours(name):
    return importlib.import_module(f"crimedynamics.ui.{name}")


def panel(report, folder):
    """Returns how many lines were shown."""
    origin = ours("desktop.origin").Origin(tool="briefing", values={}, results={"PDF": "b.pdf"}, records=MagicMock())
    ours("desktop.panel").open_panel(report, origin)
    (shown,) = ours("desktop").PANELS
    kinds = {(type(entry.shown), entry.place is None): row for row, entry in enumerate(shown.entries)}
    for row in kinds.values():
        shown.findings.setCurrentRow(row)
        QtWidgets.QApplication.processEvents()
        getattr(shown.view, "copy", list)()
    shown.grab().save(str(folder / "panel.png"))
    return len(kinds)


def cases_window(main_window):
    """Returns what it says once a case is unticked."""
    layer, features = MagicMock(), [MagicMock(__getitem__=lambda _, name, at=at: at) for at in range(3)]
    layer.getFeatures = lambda: features
    layer.materialize().fields().names = lambda: ["fid", "date"]
    module = ours("desktop.cases")
    module.QgsFeature().attributes = lambda: [1, QtCore.QDateTime(2024, 1, 2, 3, 4)]
    window = module.CasesWindow(main_window, MagicMock(values={}, written={"OUTPUT": layer}), layer)
    window.show()
    window.table.item(0, 0).setCheckState(Qt.CheckState.Unchecked)
    return window.status.text()


def set_up_window(main_window, folder):
    """Each job ends at once, with what the real tool wrote. Returns the parameters of the last."""
    started = []

    def start(job):
        started.append(job.values)
        ours("desktop.jobs")._UNDER_WAY.append(job)
        preview = "sample.json" if job.values.get("SAMPLE_ONLY") else "preview.json"
        job._end(True, {"PREVIEW": folder / preview, "STATISTICS": folder / "statistics.json"})

    jobs = ours("desktop.jobs")
    jobs.Job.start, jobs._Feedback = start, lambda: MagicMock(warnings=[])
    window = ours("desktop.setup.window").SetUpWindow(main_window, None)
    window.show()
    window.records.name.setText("Sample")
    window.records.use("exports")
    while window.is_busy:
        QtWidgets.QApplication.processEvents()
    table = window.offences.table
    table.editItem(table.item(0, 2))
    table.item(0, 6).setCheckState(Qt.CheckState.Checked)
    window.offences.down.click()
    window.house_style.use_logo(str(folder / "panel.png"))
    for page in range(window.tabs.count()):
        window.tabs.setCurrentIndex(page)
        window.grab().save(str(folder / f"page{page}.png"))
    window.save_button.click()
    return sorted(started[-1])


def main(folder):
    application, errors = QtWidgets.QApplication([]), []
    sys.excepthook = lambda kind, error, trace: (errors.append(repr(error)), sys.__excepthook__(kind, error, trace))
    main_window = QtWidgets.QMainWindow()
    main_window.resize(900, 900)
    main_window.show()
    stand_in_for_qgis(main_window)
    ours("desktop.menu").Menu(QtGui.QIcon())
    report = pickle.loads((folder / "report.pickle").read_bytes())
    report = replace(report, basemap=replace(report.basemap, landmarks=lambda view: ()))
    (folder / "briefing.pdf").write_bytes(ours("pdf").to_pdf(report, lambda done: None))
    seen = {
        "views": panel(report, folder),
        "cases": cases_window(main_window),
        "saved": set_up_window(main_window, folder),
    }
    application.processEvents()
    (folder / "seen.json").write_text(json.dumps(seen | {"errors": errors, "qt": QtCore.QT_VERSION_STR}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
