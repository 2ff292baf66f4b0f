"""The page of offences: each label's group, section, harm and flags, in the order of the sheet."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any

from qgis.core import QgsFeature, QgsVectorLayer
from qgis.PyQt.QtCore import QItemSelectionModel, QModelIndex, Qt
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QStyledItemDelegate,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ..widgets import button, is_ticked, note, set_tick
from .offence_rows import FLAGS, Row, edited, moved, rows_of

# Each column's trait, heading and tip.
_COLUMNS = (
    ("category", "Label in the records", ""),
    ("rows", "Rows", ""),
    ("group", "Group", "Labels of one group are counted together."),
    ("section", "Section", "The sheet has a total for each section."),
    ("harm", "Harm", "What one incident weighs against the others."),
    ("priority", "Priority", "It always shows on page one."),
    ("police_led", "Police-led", "It is mostly recorded where officers go to look for it."),
    ("sensitive", "Sensitive", "It is never named beside what may be one home."),
)
_ROOM_TO_EDIT = 60  # pixels
TRAITS = [trait for trait, _, _ in _COLUMNS]
_FIELDS = (
    "category:string group:string section:string harm:double priority:integer police_led:integer sensitive:integer"
)


class _NamesInUse(QStyledItemDelegate):
    """Offers the column's names, and takes a new one too."""

    def createEditor(self, parent: QWidget, option: object, index: QModelIndex) -> QWidget:
        box, model = QComboBox(parent), index.model()
        box.setEditable(True)
        box.addItems(list(dict.fromkeys(index.siblingAtRow(row).data() for row in range(model.rowCount()))))
        return box


class OffencesPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self._sizes: Mapping[str, int] = {}
        self._unrecognised: Sequence[str] = ()
        self._column, self._is_edited = "", False
        self.table = QTableWidget(0, len(_COLUMNS))
        for at, (trait, heading, tip) in enumerate(_COLUMNS):
            self.table.setHorizontalHeaderItem(at, item := QTableWidgetItem(heading))
            item.setToolTip(tip)
            if trait in ("group", "section"):
                self.table.setItemDelegateForColumn(at, _NamesInUse(self.table))
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.table.itemChanged.connect(self._edit)
        self.up, self.down = button("Move up", lambda: self._move(-1)), button("Move down", lambda: self._move(1))
        self.hint = note("")
        foot, layout = QHBoxLayout(), QVBoxLayout(self)
        foot.addWidget(self.hint, 1)
        foot.addWidget(self.up)
        foot.addWidget(self.down)
        layout.addWidget(note("The sheet lists the groups in this order. Double-click a group, a section or a harm."))
        layout.addWidget(self.table, 1)
        layout.addLayout(foot)

    def show_guess(self, preview: Mapping[str, Any]) -> None:
        """The user's edits stay, unless the offences now come from another column."""
        column = preview["agency"]["columns"].get("offence", "")
        self._is_edited &= column == self._column
        kept = {row.category: row for row in self.rows} if self._is_edited else {}
        self.rows = [*kept.values(), *(row for row in rows_of(preview["agency"]) if row.category not in kept)]
        self._column, self._sizes, self._unrecognised = column, preview["label_rows"], preview["unrecognised"]
        bold = "Labels in bold were not recognised, so each is a group of its own. " if self._unrecognised else ""
        several = f"{bold}Select several rows to change them at once."
        self.hint.setText(several if column else "No column of offences is picked on the page Columns.")
        self._fill(())
        self.table.resizeColumnsToContents()
        for at in (TRAITS.index("group"), TRAITS.index("section")):
            self.table.setColumnWidth(at, self.table.columnWidth(at) + _ROOM_TO_EDIT)

    def _fill(self, selected: Sequence[str]) -> None:
        self.table.blockSignals(True)
        self.table.clearSelection()
        self.table.setRowCount(len(self.rows))
        whole_row = QItemSelectionModel.SelectionFlag.Select | QItemSelectionModel.SelectionFlag.Rows
        for at, row in enumerate(self.rows):
            for column, trait in enumerate(TRAITS):
                if self.table.item(at, column) is None:
                    self.table.setItem(at, column, QTableWidgetItem())
                self._set(self.table.item(at, column), row, trait)
            if row.category in selected:
                self.table.selectionModel().select(self.table.model().index(at, 0), whole_row)
        self.table.blockSignals(False)

    def _set(self, item: QTableWidgetItem, row: Row, trait: str) -> None:
        if trait in FLAGS:
            set_tick(item, getattr(row, trait))
        elif trait == "rows":
            item.setText(f"{self._sizes.get(row.category, 0):,}")
        elif trait == "harm":
            item.setText("" if row.harm is None else f"{row.harm:.10g}")
        else:
            item.setText(getattr(row, trait))
        if trait in ("rows", "harm"):
            item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        if trait not in ("group", "section", "harm"):
            item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
        font = item.font()
        font.setBold(trait == "category" and row.category in self._unrecognised)
        item.setFont(font)

    def _selected(self) -> list[str]:
        return [self.rows[at].category for at in sorted({index.row() for index in self.table.selectedIndexes()})]

    def _edit(self, item: QTableWidgetItem) -> None:
        """A blank name, or a harm that is no number, is put back as it was."""
        trait, label, text = TRAITS[item.column()], self.rows[item.row()].category, item.text().strip()
        labels = self._selected() if label in self._selected() else [label]
        value = is_ticked(item) if trait in FLAGS else _harm(text) if trait == "harm" else text
        if value != "":
            self.rows, self._is_edited = edited(self.rows, labels, trait, value), True
        self._fill(labels)

    def _move(self, step: int) -> None:
        if labels := self._selected()[:1]:
            self.rows, self._is_edited = moved(self.rows, labels[0], step), True
            self._fill(labels)
            self.table.scrollTo(self.table.selectedIndexes()[0])

    def values(self, column: str) -> dict[str, Any]:
        """The table, if it was edited and its labels are those of this column."""
        if not self._is_edited or column != self._column.removesuffix("_input"):
            return {}
        layer = QgsVectorLayer("None?" + "&".join(f"field={field}" for field in _FIELDS.split()), "Offences", "memory")
        features = [QgsFeature(layer.fields()) for _ in self.rows]
        for feature, row in zip(features, self.rows):
            feature.setAttributes([int(value) if isinstance(value, bool) else value for value in astuple(row)])
        layer.dataProvider().addFeatures(features)
        return {"OFFENCES": layer}


def _harm(text: str) -> float | str | None:
    """None for no harm, and an empty text for what cannot be one."""
    try:
        harm = float(text) if text else None
    except ValueError:
        return ""
    return harm if harm is None or 0 <= harm < math.inf else ""
