"""Small widgets that the windows share. Text from the records is never taken for HTML."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QComboBox, QLabel, QListWidget, QListWidgetItem, QPushButton


def note(text: str) -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def button(text: str, pressed: Callable[[], object]) -> QPushButton:
    """One that the Enter key does not press."""
    made = QPushButton(text)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: pressed())
    return made


def is_ticked(item: Any, *column: int) -> bool:
    """An item of a tree needs its column."""
    return item.checkState(*column) == Qt.CheckState.Checked


def set_tick(item: Any, ticked: bool, *column: int) -> None:
    item.setCheckState(*column, Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)


class PickList(QComboBox):
    """Values under their words. Its signal `activated` tells of the user's picks alone."""

    def __init__(self, words: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(12)
        self.setStyleSheet("QComboBox { combobox-popup: 0 }")  # a long list scrolls, and does not fill the screen
        self.setMaxVisibleItems(20)
        self.offer(words or {})

    def offer(self, words: Mapping[str, str]) -> None:
        self.clear()
        for value, text in words.items():
            self.addItem(text, value)

    def value(self) -> str:
        return self.currentData() or ""

    def choose(self, value: str) -> None:
        """A value that the list lacks is added, so that none is lost."""
        if self.findData(value) < 0:
            self.addItem(value, value)
        self.setCurrentIndex(self.findData(value))


class TickList(QListWidget):
    def offer(self, names: Iterable[str], ticked: Collection[str]) -> None:
        self.clear()
        for name in names:
            item = QListWidgetItem(name)
            set_tick(item, name in ticked)
            self.addItem(item)

    def ticked(self) -> list[str]:
        return [item.text() for item in map(self.item, range(self.count())) if is_ticked(item)]
