"""The menu and the toolbar. They load with the plugin, so each job imports what it needs when it is asked for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis import utils
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsPointXY,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)
from qgis.gui import QgsMapToolEmitPoint
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt, QUrl
from qgis.PyQt.QtGui import QDesktopServices, QIcon
from qgis.PyQt.QtWidgets import QFileDialog, QMenu

from . import PANELS, WINDOWS, agency, follow_up, jobs

_MORE = "\N{HORIZONTAL ELLIPSIS}"
_DIALOGS: list[Any] = []  # Python would collect one that nothing held, and it would vanish


class Menu:
    def __init__(self, icon: QIcon) -> None:
        window, theme = utils.iface.mainWindow(), QgsApplication.getThemeIcon
        self.menu = QMenu("Cri&me Dynamics", window)
        self.menu.setObjectName("CrimeDynamicsMenu")
        window.menuBar().insertMenu(utils.iface.firstRightStandardMenu().menuAction(), self.menu)
        self.toolbar = utils.iface.addToolBar("Crime Dynamics")
        self.toolbar.setObjectName("CrimeDynamicsToolbar")
        self.picker = QgsMapToolEmitPoint(utils.iface.mapCanvas())
        self.picker.canvasClicked.connect(_profile_the_spot)

        self._add(f"Set up my agency{_MORE}", set_up, theme("/mActionOptions.svg"))
        briefing = self._add("Monday's briefing", lambda: _document("briefing"), icon)
        self.toolbar.widgetForAction(briefing).setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._add("Strategic assessment", lambda: _document("assessment"), theme("/mActionNewReport.svg"))
        self._add("Series bulletin", _bulletin, theme("/algorithms/mAlgorithmBuffer.svg"))
        spot = self._add("Profile the spot that I click", self._pick, theme("/mActionIdentifyByRadius.svg"))
        spot.setCheckable(True)
        self.picker.setAction(spot)
        self._add(f"Place profile{_MORE}", lambda: open_dialog("placeprofile"))
        self.menu.addSeparator()
        self._add("Add my incidents to the map", add_incidents)
        self._add(f"Use another agency's file{_MORE}", _choose_agency)
        self._add("Stop using the agency's file", _forget_agency)
        self._add("Help", _help)

    def _add(self, text: str, job: Callable[[], None], icon: QIcon | None = None) -> Any:
        """One with an icon is on the toolbar too."""
        action = self.menu.addAction(icon or QIcon(), text)
        action.triggered.connect(lambda: job())
        if icon is not None:
            self.toolbar.addAction(action)
        return action

    def _pick(self) -> None:
        utils.iface.mapCanvas().setMapTool(self.picker)
        self.picker.action().setChecked(True)

    def remove(self) -> None:
        utils.iface.mapCanvas().unsetMapTool(self.picker)
        utils.iface.mainWindow().removeToolBar(self.toolbar)
        for made in (self.picker, self.toolbar, self.menu):
            sip.delete(made)


def open_dialog(tool: str, **values: Any) -> None:
    from qgis import processing

    dialog = processing.createAlgorithmDialog(f"crimedynamics:{tool}", values)
    _DIALOGS[:] = [*(each for each in _DIALOGS if not sip.isdeleted(each)), dialog]
    dialog.show()


def set_up() -> None:
    from .setup.window import SetUpWindow

    window = next((each for each in WINDOWS if isinstance(each, SetUpWindow)), None)
    window = window or SetUpWindow(utils.iface.mainWindow(), agency.remembered())
    window.show()
    window.raise_()


def _agency_or_set_up() -> Path | None:
    if (file := agency.remembered()) is None:
        jobs.tell("Set up your agency first. After that, this is one click.")
        set_up()
    return file


def _document(tool: str) -> None:
    if (file := _agency_or_set_up()) is None:
        return
    if not file.is_file():  # or the run would make its folder again, for the PDF
        moved = f'The agency\'s file is no longer at "{file}". Find it with "Use another agency\'s file".'
        jobs.tell(moved, Qgis.MessageLevel.Warning)
        return
    pdf = agency.dated_pdf(file, tool)
    jobs.show(
        tool,
        {"AGENCY": str(file), "PDF": str(pdf), "GEOPACKAGE": jobs.TEMPORARY},
        f"Saved beside the agency's file, as {pdf.name}",
    )


def _records() -> dict[str, Any]:
    """Those of the run that the panel shows, or else the agency's. Empty if there are neither."""
    origin = PANELS[0].origin if PANELS and PANELS[0].isVisible() else None
    if origin and origin.records and origin.tool != "setupagency":
        return origin.inputs(whole=True)
    return {"AGENCY": str(file)} if (file := agency.remembered()) else {}


def _bulletin() -> None:
    """Of the selected incidents. Without those, the tool's dialog asks for the cases."""
    layer, inputs = utils.iface.activeLayer(), _records()
    if inputs and isinstance(layer, QgsVectorLayer) and layer.selectedFeatureCount() >= follow_up.FEWEST_CASES:
        follow_up.bulletin(inputs, QgsProcessingFeatureSourceDefinition(layer.id(), True))
    else:
        open_dialog("seriesbulletin")


def _profile_the_spot(point: QgsPointXY, button: Qt.MouseButton) -> None:
    if button != Qt.MouseButton.LeftButton:
        return
    crs, degrees = utils.iface.mapCanvas().mapSettings().destinationCrs(), QgsCoordinateReferenceSystem("EPSG:4326")
    try:
        spot = follow_up.as_parameter(QgsCoordinateTransform(crs, degrees, QgsProject.instance()).transform(point))
    except QgsCsException:
        spot = ""
    if not spot or not crs.isValid():
        jobs.tell("That spot is not on the Earth. Add a layer with a CRS to the map, and click in your city.")
    elif inputs := _records():
        follow_up.profile_of_point(inputs, spot)
    else:
        open_dialog("placeprofile", POINT=spot)


def add_incidents() -> None:
    if (file := _agency_or_set_up()) is None:
        return
    if (layer := agency.records_layer(file)) is None:
        jobs.tell(f'The incidents of "{file}" could not be opened. Set up the agency again.', Qgis.MessageLevel.Warning)
        return
    project = QgsProject.instance()
    same = (each for each in project.mapLayers().values() if each.source() == layer.source())
    utils.iface.setActiveLayer(next(same, None) or project.addMapLayer(layer))


def _choose_agency() -> None:
    start = str(agency.remembered() or "")
    file, _ = QFileDialog.getOpenFileName(utils.iface.mainWindow(), "The agency's file", start, "JSON files (*.json)")
    if file:
        agency.remember(Path(file))
        jobs.tell(f"The menu and the tools' dialogs now use {file}")


def _forget_agency() -> None:
    agency.remember(None)
    jobs.tell("The menu and the tools' dialogs now use no agency's file. The file itself is untouched.")


def _help() -> None:
    from ..manual import page_url

    QDesktopServices.openUrl(QUrl(page_url("desktop")))
