"""The window in which the analyst adds cases to a bulletin, or drops them, and runs it again."""

from dataclasses import dataclass

from qgis.core import (
    QgsCoordinateTransform,
    QgsFeature,
    QgsProject,
    QgsVariantUtils,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate, QDateTime, Qt, QTime
from qgis.PyQt.QtWidgets import (
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from . import Window, follow_up
from .origin import Origin, layer_of
from .widgets import TickList, button, is_ticked, note, set_tick

_MOST_SELECTED = 500  # the most that one series may have
_KEPT = ("HOME_ZONES", "MEDIAN_TRIP", "END_FIELD", "END_TIME_FIELD")


@dataclass(frozen=True)
class _Case:
    number: str
    why: str
    feature: QgsFeature  # with the incidents' own fields


class CasesWindow(Window):
    def __init__(self, parent: QWidget, origin: Origin, incidents: QgsVectorLayer) -> None:
        super().__init__(parent, "The cases of the series")
        self.origin, self.cases = origin, list[_Case]()
        self._like = layer_of(incidents, ())
        self._names: list[str] = self._like.fields().names()
        self.table = QTableWidget(0, 2 + len(self._names))
        self.table.setHorizontalHeaderLabels(["Case", "Why it may belong", *self._names])
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.verticalHeader().hide()
        self.status = note("")
        self.add_button = button("Add those selected on the map", self._add_selected)
        self.run_button = button("Run it again", self._run)
        self.title, self.note = QLineEdit(origin.values.get("TITLE") or ""), QLineEdit(origin.values.get("NOTE") or "")
        self.matched = TickList()
        self.matched.setMaximumHeight(90)
        self.matched.offer([name for name in self._names if name != "fid"], origin.values.get("MATCH_FIELDS") or ())
        self._lay_out()

        cases, similar = origin.written["OUTPUT"], origin.written.get("SIMILAR")
        for feature in sorted(cases.getFeatures(), key=lambda each: each["number"]):
            self._add(_Case(str(feature["number"]), "", self._own(feature, cases)), ticked=True)
        for feature in sorted(similar.getFeatures() if similar else (), key=lambda each: each["rank"]):
            self._add(_Case(f"S{feature['rank']}", feature["why"], self._own(feature, similar)), ticked=False)
        self.table.resizeColumnsToContents()
        if "fid" in self._names:
            self.table.hideColumn(2 + self._names.index("fid"))
        self.table.itemChanged.connect(lambda _: self._count())
        self._count()

    def _lay_out(self) -> None:
        form, buttons, layout = QFormLayout(), QHBoxLayout(), QVBoxLayout(self)
        form.addRow("Title", self.title)
        form.addRow("Note", self.note)
        form.addRow("Fields to match", self.matched)
        buttons.addWidget(self.add_button)
        buttons.addWidget(self.status, 1)
        buttons.addWidget(self.run_button)
        layout.addWidget(note("Tick the cases that belong. S1 is the likeliest of the other incidents."))
        layout.addWidget(self.table, 1)
        layout.addLayout(form)
        layout.addLayout(buttons)
        self.resize(980, 640)

    def _own(self, feature: QgsFeature, layer: QgsVectorLayer) -> QgsFeature:
        """As a row of the incidents. A tool adds `_input` to a field that is named like one of its own."""
        names, own = layer.fields().names(), QgsFeature(self._like.fields())
        for name in self._names:
            if theirs := next((each for each in (f"{name}_input", name) if each in names), ""):
                own[name] = feature[theirs]
        if self._like.isSpatial() and feature.hasGeometry():
            shape = feature.geometry()
            shape.transform(QgsCoordinateTransform(layer.crs(), self._like.crs(), QgsProject.instance()))
            own.setGeometry(shape)
        return own

    def _add(self, case: _Case, *, ticked: bool) -> None:
        row = len(self.cases)
        self.cases.append(case)
        self.table.blockSignals(True)
        self.table.insertRow(row)
        for column, text in enumerate([case.number, case.why, *map(_as_text, case.feature.attributes())]):
            self.table.setItem(row, column, QTableWidgetItem(text))
        set_tick(self.table.item(row, 0), ticked)
        self.table.blockSignals(False)

    def _identity(self, feature: QgsFeature) -> list[str]:
        """Without `fid`, which each GeoPackage numbers for itself."""
        return [feature.geometry().asWkt(6), *(_as_text(feature[name]) for name in self._names if name != "fid")]

    def _add_selected(self) -> None:
        needed, layers = set(self._names) - {"fid"}, QgsProject.instance().mapLayers().values()
        alike = [each for each in layers if isinstance(each, QgsVectorLayer) and needed <= set(each.fields().names())]
        if not 0 < sum(layer.selectedFeatureCount() for layer in alike) <= _MOST_SELECTED:
            self.status.setText(
                f'First select 1 to {_MOST_SELECTED} incidents on the map. "Add my incidents to the map", in the '
                "Crime Dynamics menu, shows the agency's."
            )
            return
        rows = {tuple(self._identity(case.feature)): row for row, case in enumerate(self.cases)}
        for feature in (self._own(each, layer) for layer in alike for each in layer.selectedFeatures()):
            row = rows.setdefault(tuple(self._identity(feature)), len(self.cases))
            if row == len(self.cases):
                self._add(_Case("New", "selected on the map", feature), ticked=True)
            set_tick(self.table.item(row, 0), True)
        self.table.scrollToBottom()
        self._count()

    def _ticked(self) -> list[QgsFeature]:
        return [case.feature for row, case in enumerate(self.cases) if is_ticked(self.table.item(row, 0))]

    def _count(self) -> None:
        size, fewest = len(self._ticked()), follow_up.FEWEST_CASES
        self.status.setText(f"Ticked: {size}." + ("" if size >= fewest else f" A series needs at least {fewest}."))
        self.run_button.setEnabled(size >= fewest)

    def _run(self) -> None:
        values = self.origin.inputs() | {name: self.origin.values[name] for name in _KEPT if name in self.origin.values}
        values |= {"TITLE": self.title.text(), "NOTE": self.note.text(), "MATCH_FIELDS": self.matched.ticked()}
        if follow_up.bulletin(values, layer_of(self._like, self._ticked())):
            self.accept()


def _as_text(value: object) -> str:
    if value is None or QgsVariantUtils.isNull(value):
        return ""
    if isinstance(value, QDateTime):
        return value.toString("yyyy-MM-dd HH:mm:ss")
    return value.toString(Qt.DateFormat.ISODate) if isinstance(value, QDate | QTime) else str(value)
