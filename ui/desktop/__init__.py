"""What the plugin adds to the QGIS window."""

from typing import Any

from qgis import utils
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QDialog, QWidget

# Those that are open. Qt keeps the widgets, but not the Python objects behind them.
PANELS: list[Any] = []  # at most one
WINDOWS: list["Window"] = []


class Window(QDialog):
    """It leaves the map free to use, and closes with the plugin."""

    def __init__(self, parent: QWidget | None, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        WINDOWS.append(self)

    def done(self, result: int) -> None:
        if self in WINDOWS:
            WINDOWS.remove(self)
        super().done(result)


def close_windows() -> None:
    for window in list(WINDOWS):
        window.reject()


def close_panel() -> None:
    while PANELS:
        utils.iface.removeDockWidget(panel := PANELS.pop())
        panel.setParent(None)
