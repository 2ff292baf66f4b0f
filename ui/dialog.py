"""The chart dialog that opens after a toolbox run."""

import csv
import io
from html import escape

from matplotlib.backends.backend_qt import NavigationToolbar2QT
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from qgis import utils
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import (
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QTabWidget,
    QTextBrowser,
    QVBoxLayout,
    QWidget,
)

from .charts import Chart
from .drawing import draw
from .findings import CAUTION, Report, Table
from .report import bullets, finding

NAME = "CrimeDynamicsCharts"
_MOST_ROWS = 2000
_OPEN: set[QDialog] = set()  # Qt keeps the window, but not the Python object that draws its charts


def open_dialog(report: Report) -> None:
    dialog = ChartDialog(report, utils.iface.mainWindow() if utils.iface else None)
    _OPEN.add(dialog)
    dialog.finished.connect(lambda: _OPEN.discard(dialog))
    dialog.show()
    dialog.raise_()


class ChartDialog(QDialog):
    def __init__(self, report: Report, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setObjectName(NAME)
        self.setWindowTitle(f"{report.title} \N{EN DASH} Crime Dynamics")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(980, 720)
        self.tabs = QTabWidget()
        self.tabs.addTab(_finding_tab(report), "Finding")
        if tables := [table for findings in report.sections for table in findings.tables]:
            self.tabs.addTab(TablesTab(tables), "Tables")
        for chart in (chart for findings in report.sections for chart in findings.charts):
            name = self.fontMetrics().elidedText(chart.title, Qt.TextElideMode.ElideRight, 190)
            index = self.tabs.addTab(ChartTab(chart), name.replace("&", "&&"))
            self.tabs.setTabToolTip(index, f"<p>{escape(chart.title)}</p>")
        QVBoxLayout(self).addWidget(self.tabs)


def _finding_tab(report: Report) -> QTextBrowser:
    page = f"<p>{escape(report.subject)}</p>{finding(report.findings)}"
    for heading, notes in (("The data", report.data_notes), ("How this was worked out", report.findings.notes)):
        page += f"<h4>{heading}</h4>{bullets(notes)}" if notes else ""
    browser = QTextBrowser()
    browser.document().setDocumentMargin(18)
    browser.setHtml(f"{page}<p><i>{CAUTION}</i></p>")
    return browser


def _caption(text: str) -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


class _ZoomBar(NavigationToolbar2QT):
    toolitems = [item for item in NavigationToolbar2QT.toolitems if item[0] in ("Home", "Pan", "Zoom")]  # noqa: RUF012


class ChartTab(QWidget):
    """Drawn when it is first shown, so that the dialog opens at once."""

    def __init__(self, chart: Chart) -> None:
        super().__init__()
        self.chart = chart
        self.canvas: FigureCanvasQTAgg | None = None

    def showEvent(self, event: object) -> None:
        if self.canvas is not None:
            return
        self.canvas = FigureCanvasQTAgg(draw(self.chart))
        save = QPushButton("Save as PNG or SVG\N{HORIZONTAL ELLIPSIS}")
        save.setAutoDefault(False)
        save.clicked.connect(self._ask_and_save)
        tools = QHBoxLayout()
        tools.addWidget(_ZoomBar(self.canvas, self, coordinates=False), 1)
        tools.addWidget(save)
        layout = QVBoxLayout(self)
        layout.addLayout(tools)
        layout.addWidget(self.canvas, 1)
        layout.addWidget(_caption(self.chart.caption))

    def save(self, path: str) -> None:
        (self.canvas.figure if self.canvas else draw(self.chart)).savefig(path, dpi=200)

    def _ask_and_save(self) -> None:
        chooser = QFileDialog(self, "Save the chart", "", "PNG picture (*.png);;SVG drawing (*.svg)")
        chooser.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        chooser.setDefaultSuffix("png")
        chooser.filterSelected.connect(lambda kind: chooser.setDefaultSuffix(kind[:3].lower()))
        if chooser.exec():
            try:
                self.save(chooser.selectedFiles()[0])
            except (OSError, ValueError) as error:
                QMessageBox.warning(self, "The chart was not saved", str(error))


class TablesTab(QWidget):
    def __init__(self, tables: list[Table]) -> None:
        super().__init__()
        self.tables = tables
        self.choice, self.grid, self.caption = QComboBox(), QTableWidget(), _caption("")
        self.choice.addItems([table.title for table in tables])
        self.choice.currentIndexChanged.connect(self._fill)
        self.grid.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.grid.verticalHeader().hide()
        self.copy_button = QPushButton("Copy table")
        self.copy_button.setAutoDefault(False)
        self.copy_button.clicked.connect(self._copy)
        tools = QHBoxLayout()
        tools.addWidget(self.choice, 1)
        tools.addWidget(self.copy_button)
        layout = QVBoxLayout(self)
        layout.addLayout(tools)
        layout.addWidget(self.grid, 1)
        layout.addWidget(self.caption)
        self._fill(0)

    def _fill(self, index: int) -> None:
        table = self.tables[index]
        rows = table.text_rows()
        self.grid.setColumnCount(len(table.columns))
        self.grid.setRowCount(min(len(rows), _MOST_ROWS))
        self.grid.setHorizontalHeaderLabels(list(table.columns))
        for column, heading in enumerate(table.columns):
            side = Qt.AlignmentFlag.AlignRight if table.is_numeric(heading) else Qt.AlignmentFlag.AlignLeft
            for row, cells in enumerate(rows[:_MOST_ROWS]):
                item = QTableWidgetItem(cells[column])
                item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
                self.grid.setItem(row, column, item)
        self.grid.resizeColumnsToContents()
        cut = f" The first {_MOST_ROWS:,} of {len(rows):,} rows; a copy has them all." if len(rows) > _MOST_ROWS else ""
        self.caption.setText(table.caption + cut)

    def _copy(self) -> None:
        table = self.tables[self.choice.currentIndex()]
        numeric = [table.is_numeric(heading) for heading in table.columns]
        text = io.StringIO()
        writer = csv.writer(text, dialect="excel-tab", lineterminator="\n")
        writer.writerow(map(_not_a_formula, table.columns))
        for cells in table.text_rows():
            writer.writerow(cell if is_number else _not_a_formula(cell) for cell, is_number in zip(cells, numeric))
        QApplication.clipboard().setText(text.getvalue())


def _not_a_formula(text: str) -> str:
    """A spreadsheet would run pasted text that begins like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
