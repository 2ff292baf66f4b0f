"""The plugin, which registers the Processing provider and adds the menu."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from qgis import utils
from qgis.core import QgsApplication, QgsProject

from .algorithms.layers.reading import kept
from .algorithms.provider import Provider
from .ui.desktop import close_panel, close_windows
from .ui.desktop.dialogs import close_dialogs
from .ui.desktop.jobs import stop_runs

if TYPE_CHECKING:
    from .ui.desktop.menu import Menu


class CrimeDynamics:
    def __init__(self) -> None:
        self.provider: Provider | None = None
        self.menu: Menu | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)
            self.provider.add_models()

    def initGui(self) -> None:
        self.initProcessing()
        QgsProject.instance().layersRemoved.connect(kept.forget)
        if utils.iface and self.provider:
            from .ui.desktop.menu import Menu

            self.menu = Menu(self.provider.icon())

    def unload(self) -> None:
        close_windows()
        if self.provider is not None:  # a run or a dialog that outlived it would crash QGIS
            stop_runs([algorithm.displayName() for algorithm in self.provider.algorithms()])
        close_dialogs()
        close_panel()
        if self.menu is not None:
            self.menu.remove()
            self.menu = None
        with suppress(TypeError):  # it was never connected, where there is no desktop
            QgsProject.instance().layersRemoved.disconnect(kept.forget)
        kept.forget()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider("crimedynamics")
            self.provider = None
        if utils.iface:
            _forget_modules()


def _forget_modules() -> None:
    """QGIS forgets only those that an import statement named. The rest would run old code beside an upgrade's new."""
    package = __name__.partition(".")[0]
    for name in [name for name in sys.modules if name.startswith(f"{package}.")]:
        del sys.modules[name]
