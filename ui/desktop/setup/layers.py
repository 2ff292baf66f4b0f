"""Pick-lists of layers: those of the project, and any that the user opens from a file."""

from collections.abc import Mapping
from pathlib import Path

from qgis.core import Qgis, QgsMapLayer, QgsProject, QgsProviderRegistry, QgsVectorLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QFileDialog, QHBoxLayout, QWidget

from ..agency import open_stored
from ..widgets import PickList, button


def layers_in(path: str) -> list[QgsMapLayer]:
    """Every layer of a file, as a GeoPackage may hold several."""
    found = QgsProviderRegistry.instance().querySublayers(path)
    stored = [
        {"source": each.uri(), "title": each.name() or Path(path).stem, "provider": each.providerKey()}
        for each in found
        if each.providerKey() in ("ogr", "gdal") and each.name() != "layer_styles"
    ]
    return [layer for layer in map(open_stored, stored) if layer is not None]


def ask_for_layers(parent: QWidget) -> str:
    return QFileDialog.getOpenFileName(parent, "Open a map layer")[0]


def lasting_layers() -> list[QgsMapLayer]:
    """The agency's file could not find a temporary layer again."""
    return [layer for layer in QgsProject.instance().mapLayers().values() if layer.providerType() != "memory"]


class LayerPicker(QWidget):
    picked = pyqtSignal()

    def __init__(self, kind: Qgis.GeometryType | None, *, opens_files: bool = True) -> None:
        """With no `kind`, any vector layer will do."""
        super().__init__()
        self._kind, self._layers, self.list = kind, dict[str, QgsVectorLayer](), PickList({"": "(none)"})
        self.list.activated.connect(lambda _: self.picked.emit())
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.list, 1)
        if opens_files:
            layout.addWidget(button("Open\N{HORIZONTAL ELLIPSIS}", lambda: self.open(ask_for_layers(self))))
        self._offer(lasting_layers())

    def _offer(self, layers: list[QgsMapLayer]) -> list[str]:
        vectors = [layer for layer in layers if isinstance(layer, QgsVectorLayer)]
        fitting = [layer for layer in vectors if self._kind in (None, layer.geometryType())]
        for layer in fitting:
            self._layers[layer.id()] = layer
            self.list.addItem(layer.name(), layer.id())
        return [layer.id() for layer in fitting]

    def open(self, path: str) -> None:
        if not path:
            return
        if found := self._offer(layers_in(path)):
            self.list.choose(found[0])
        else:
            self.list.addItem(f"(none: {Path(path).name} has no layer of this kind)", "")
            self.list.setCurrentIndex(self.list.count() - 1)
        self.picked.emit()

    def restore(self, stored: Mapping[str, str]) -> bool:
        """Choose the layer that the agency's file names. Returns whether it is still there."""
        layer = open_stored(stored)
        found = self._offer([] if layer is None else [layer])
        self.list.choose(found[0] if found else "")
        return bool(found)

    def layer(self) -> QgsVectorLayer | None:
        layer = self._layers.get(self.list.value())
        return None if layer is None or sip.isdeleted(layer) else layer
