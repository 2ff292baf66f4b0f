"""The plugin, which registers the Processing provider."""

from contextlib import suppress

from qgis.core import QgsApplication, QgsProject

from .algorithms.layers.reading import kept
from .algorithms.provider import Provider
from .ui.desktop import close_panel
from .ui.desktop.dialogs import close_dialogs


class CrimeDynamics:
    def __init__(self) -> None:
        self.provider: Provider | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)
            self.provider.add_models()

    def initGui(self) -> None:
        self.initProcessing()
        QgsProject.instance().layersRemoved.connect(kept.forget)

    def unload(self) -> None:
        close_panel()
        close_dialogs()
        with suppress(TypeError):  # it was never connected, where there is no desktop
            QgsProject.instance().layersRemoved.disconnect(kept.forget)
        kept.forget()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider("crimedynamics")
            self.provider = None
