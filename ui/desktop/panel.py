"""The panel beside the map: each run's findings in a list, and the chosen one below."""

from typing import Any

import numpy as np
from qgis import utils
from qgis.core import Qgis
from qgis.PyQt.QtCore import Qt, QTime, QTimer, QUrl
from qgis.PyQt.QtGui import QDesktopServices
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QDockWidget,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

from ..findings import Finding, Report, Table
from . import PANELS, follow_up, jobs
from .canvas import show_place
from .cases import CasesWindow
from .entries import Entry, entries_of, item_at
from .origin import KINDS_OF_SERIES, Gone, Origin
from .views import ChartView, TableView, TextView
from .widgets import button

_MOST_RUNS = 12  # each keeps its maps' data
_WIDTH = 520


def open_panel(report: Report, origin: Origin) -> None:
    if not PANELS:
        window = utils.iface.mainWindow()
        PANELS.append(Panel(window))
        utils.iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, PANELS[0], [], True)
        window.resizeDocks(PANELS, [_WIDTH], Qt.Orientation.Horizontal)
    (panel,) = PANELS
    panel.add(report, origin)
    panel.show()
    QTimer.singleShot(0, lambda: _bring_forward(panel))


def _bring_forward(panel: QDockWidget) -> None:
    """Processing opens its list of reports after each run, which would take half the panel's height."""
    window = utils.iface.mainWindow()
    for dock in window.findChildren(QDockWidget):
        if type(dock).__name__ == "ResultsDock" and window.dockWidgetArea(dock) == window.dockWidgetArea(panel):
            window.tabifyDockWidget(dock, panel)
    panel.raise_()


class Panel(QDockWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__("Crime Dynamics", parent)
        self.setObjectName("CrimeDynamicsPanel")
        self.reports: list[Report] = []  # the newest first
        self.origins: list[Origin] = []  # one for each
        self.entries: list[Entry] = []
        self._place: Any = None  # the shape that was last chosen
        self._item: Finding | None = None  # and the finding there
        self.bulletin_button = button("Series bulletin", self._bulletin)
        self.profile_button = button("Place profile", self._profile)
        self.cases_button = button("Add or drop cases\N{HORIZONTAL ELLIPSIS}", self._edit_cases)
        self.open_button = button("", self._open_document)
        self.runs, self.findings, self.view, self._started = QComboBox(), QListWidget(), QWidget(), 0
        self.runs.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.findings.setWordWrap(True)
        self.findings.setSpacing(2)
        self.findings.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.findings.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.findings.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.runs.currentIndexChanged.connect(self._list_findings)
        self.findings.currentRowChanged.connect(self._show)
        self.findings.itemClicked.connect(self._zoom)
        self.findings.itemActivated.connect(self._zoom)
        self._halves = QSplitter(Qt.Orientation.Vertical)
        self._halves.addWidget(self.findings)
        self._halves.addWidget(self.view)
        self._halves.setSizes([200, 300])
        self.setWidget(QWidget())
        layout = QVBoxLayout(self.widget())
        layout.setContentsMargins(2, 2, 2, 2)
        layout.addWidget(self.runs)
        offers = QHBoxLayout()
        for offer in (self.bulletin_button, self.profile_button, self.cases_button):
            offers.addWidget(offer)
        offers.addStretch()
        offers.addWidget(self.open_button)
        layout.addLayout(offers)
        layout.addWidget(self._halves, 1)

    @property
    def report(self) -> Report:
        return self.reports[self.runs.currentIndex()]

    @property
    def origin(self) -> Origin:
        return self.origins[self.runs.currentIndex()]

    def add(self, report: Report, origin: Origin) -> None:
        self._started += 1
        self.reports = [report, *self.reports[: _MOST_RUNS - 1]]
        self.origins = [origin, *self.origins[: _MOST_RUNS - 1]]
        clock = QTime.currentTime().toString("HH:mm")
        self.runs.blockSignals(True)
        self.runs.insertItem(0, f"{self._started}. {report.title} at {clock}: {report.subject}")
        self.runs.removeItem(_MOST_RUNS)
        self.runs.setCurrentIndex(0)
        self.runs.blockSignals(False)
        self._list_findings()

    def _list_findings(self) -> None:
        self.findings.clear()
        self.entries = list(entries_of(self.report))
        self.cases_button.setVisible(self.origin.tool == "seriesbulletin")
        self.open_button.setText("Open the PDF" if "PDF" in self.origin.results else "Open the report")
        self.open_button.setVisible(bool(self._document()))
        self._offer(None)
        for entry in self.entries:
            item = QListWidgetItem(entry.text, self.findings)
            font = item.font()
            font.setBold(entry.heading)
            item.setFont(font)
            if entry.place is not None:
                item.setForeground(self.palette().link())
                item.setToolTip("Click to zoom to it and select its incidents")
        self.findings.setCurrentRow(0)

    def _show(self, row: int) -> None:
        if row < 0:
            return
        shown, basemap, sizes = self.entries[row].shown, self.report.basemap, self._halves.sizes()
        if isinstance(shown, Table):
            view: QWidget = TableView(shown, self._go_to)
        else:
            view = TextView(shown) if isinstance(shown, str) else ChartView(shown, basemap)
        self._halves.replaceWidget(1, view).deleteLater()
        self._halves.setSizes(sizes)
        self.view = view
        self._offer(self.entries[row].place, self.entries[row].item)

    def _zoom(self, item: QListWidgetItem) -> None:
        entry = self.entries[self.findings.row(item)]
        if entry.place is not None:
            self._go_to(entry.place, entry.incidents, entry.item)

    def _go_to(self, place: Any, incidents: np.ndarray | None, item: Finding | None = None) -> None:
        show_place(self.report.basemap, self.origin.records, place, incidents)
        self._offer(place, item or item_at(self.report.sections, place, incidents))

    def _offer(self, place: Any, item: Finding | None = None) -> None:
        """The buttons for the place or the finding that is chosen."""
        self._place, self._item, tool = place, item, self.origin.tool
        has_records = self.origin.records is not None and self.report.basemap.crs is not None
        has_series = any(each.kind in KINDS_OF_SERIES for part in self.report.sections for each in part.items)
        cases = len(item.incidents) if item and item.kind in KINDS_OF_SERIES else 0
        self.bulletin_button.setVisible(has_records and has_series and tool != "seriesbulletin")
        self.bulletin_button.setEnabled(cases >= follow_up.FEWEST_CASES)
        self.bulletin_button.setToolTip(
            f"Of the chosen alert or chain, if it has {follow_up.FEWEST_CASES} cases or more"
        )
        self.profile_button.setVisible(has_records and tool != "setupagency")
        self.profile_button.setEnabled(place is not None)
        self.profile_button.setToolTip("Of the place that is chosen in the list, or in a table")

    def _bulletin(self) -> None:
        try:
            if self._item is not None:
                follow_up.bulletin(self.origin.inputs(), self.origin.cases_of(self._item))
        except Gone as gone:
            jobs.tell(str(gone), Qgis.MessageLevel.Warning)

    def _profile(self) -> None:
        follow_up.profile_of_place(self.origin.inputs(), self._place.wkb, self.report.basemap.crs)

    def _edit_cases(self) -> None:
        if "OUTPUT" not in self.origin.written:
            jobs.tell('To change its cases here, run the bulletin with its output "Cases of the series".')
            return
        try:
            CasesWindow(utils.iface.mainWindow(), self.origin, self.origin.incidents(as_read=False)).show()
        except Gone as gone:
            jobs.tell(str(gone), Qgis.MessageLevel.Warning)

    def _document(self) -> str:
        return self.origin.results.get("PDF") or self.origin.results.get("REPORT") or ""

    def _open_document(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._document()))
