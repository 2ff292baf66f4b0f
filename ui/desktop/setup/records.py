"""The first page: the agency's name, where its records are, and which files to read."""

from collections.abc import Mapping, Sequence
from typing import Any

from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import (
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from ..widgets import PickList, button, is_ticked, note, set_tick
from .layers import LayerPicker

_ENCODINGS = {
    "": "UTF-8 (the usual one)",
    "windows-1252": "Western European (Windows-1252)",
    "utf-16": "UTF-16 (Excel's Unicode Text)",
    "windows-1250": "Central European (Windows-1250)",
    "windows-1251": "Cyrillic (Windows-1251)",
    "windows-1253": "Greek (Windows-1253)",
    "windows-1254": "Turkish (Windows-1254)",
    "windows-1255": "Hebrew (Windows-1255)",
    "windows-1256": "Arabic (Windows-1256)",
    "windows-1257": "Baltic (Windows-1257)",
    "windows-1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "shift_jis": "Japanese (Shift JIS)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "big5": "Traditional Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
    "mac_roman": "Older Macs (Mac Roman)",
}


class RecordsPage(QWidget):
    moved = pyqtSignal()  # they are other records now
    changed = pyqtSignal()  # the same records are to be read in another way

    def __init__(self) -> None:
        super().__init__()
        self.name, self.source, self.encoding = QLineEdit(), QLineEdit(), PickList(_ENCODINGS)
        self.layer, self.files = LayerPicker(None, opens_files=False), QTreeWidget()
        self._read = ""  # the source that the other pages show
        self._patterns: list[str] = []  # of FILES
        self.name.setPlaceholderText("It heads every report")
        self.source.setPlaceholderText("A folder of exports, a zip, or one file")
        self.files.setHeaderLabels(["File", "Rows"])
        self.files.setRootIsDecorated(False)
        self.source.editingFinished.connect(lambda: self.use(self.source.text().strip()))
        self.layer.picked.connect(self._use_layer)
        self.encoding.activated.connect(lambda _: self.changed.emit())
        self.files.itemChanged.connect(self._tick)

        where, form = QHBoxLayout(), QFormLayout(self)
        where.addWidget(self.source, 1)
        where.addWidget(button("Folder\N{HORIZONTAL ELLIPSIS}", self._ask_for_folder))
        where.addWidget(button("File\N{HORIZONTAL ELLIPSIS}", self._ask_for_file))
        form.addRow(note("Name the agency, and say where its records are. The rest is guessed, for you to check."))
        form.addRow("Name of the agency", self.name)
        form.addRow("Its exports", where)
        form.addRow("Or a layer of this project", self.layer)
        form.addRow("Encoding of text files", self.encoding)
        form.addRow(note("Untick a file that holds no incidents. Files that come later are read without asking."))
        form.addRow(self.files)

    def _ask_for_folder(self) -> None:
        self.use(QFileDialog.getExistingDirectory(self, "The folder of exports", self._read))

    def _ask_for_file(self) -> None:
        self.use(QFileDialog.getOpenFileName(self, "The export", self._read)[0])

    def use(self, source: str) -> None:
        if source and source != self._read:
            self.layer.list.choose("")
            self._move_to(source)

    def _use_layer(self) -> None:
        if self.layer.layer() is not None or not self._read:
            self._move_to("")

    def _move_to(self, source: str) -> None:
        self._read, self._patterns = source, []
        self.source.setText(source)
        self.files.clear()
        self.moved.emit()

    def _tick(self, item: QTreeWidgetItem) -> None:
        leave_out = "!" + item.text(0).replace(",", "?")  # a comma would end the pattern
        self._patterns = [pattern for pattern in self._patterns if pattern != leave_out]
        self._patterns += [] if is_ticked(item, 0) else [leave_out]
        self.changed.emit()

    def restore(self, agency: Mapping[str, Any]) -> None:
        self.name.setText(agency.get("style", {}).get("name", ""))
        if "layer" in agency:
            self.layer.restore(agency["layer"])
            return
        settings, self._read = agency["exports"].get("settings", {}), agency["exports"]["source"]
        self.source.setText(self._read)
        self.encoding.choose(settings.get("encoding", ""))
        self._patterns = [pattern.strip() for pattern in settings.get("files", "").split(",") if pattern.strip()]

    def list_files(self, files: Sequence[Mapping[str, Any]]) -> None:
        """Those that are left out were not opened, and are known by their patterns."""
        lines = [(file["name"], "cannot be read" if file["fault"] else f"{file['rows']:,}", True) for file in files]
        lines += [(pattern[1:], "left out", False) for pattern in self._patterns if pattern.startswith("!")]
        self.files.clear()
        for name, rows, ticked in sorted(lines):
            item = QTreeWidgetItem([name, rows])
            set_tick(item, ticked, 0)
            self.files.addTopLevelItem(item)
        self.files.resizeColumnToContents(0)

    @property
    def is_exports(self) -> bool:
        return bool(self._read)

    def values(self) -> dict[str, Any]:
        where = {"SOURCE": self._read} if self._read else {"INCIDENTS": self.layer.layer()}
        reading = {"ENCODING": self.encoding.value(), "FILES": ", ".join(self._patterns)}
        return {"NAME": self.name.text().strip(), **where, **reading}
