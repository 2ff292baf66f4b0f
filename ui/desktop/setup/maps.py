"""The page of maps: the points, and the areas, streets and backdrop that go with them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsFeature,
    QgsFillSymbol,
    QgsGeometry,
    QgsLineSymbol,
    QgsMapLayer,
    QgsMarkerSymbol,
    QgsPointXY,
    QgsProject,
    QgsRectangle,
    QgsSingleSymbolRenderer,
    QgsVectorLayer,
)
from qgis.gui import QgsMapCanvas, QgsMapToolPan
from qgis.PyQt import sip
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QFormLayout, QHBoxLayout, QListWidgetItem, QVBoxLayout, QWidget

from ..agency import open_stored
from ..widgets import PickList, TickList, button, is_ticked, note, set_tick
from .layers import LayerPicker, ask_for_layers, lasting_layers, layers_in

# By layer, each parameter for one of its fields: the entry in the agency's file, and the label.
_FIELDS = {
    "AREAS": {"AREA_ID": ("key", "Key"), "AREA_NAME": ("name", "Name"), "POPULATION": ("population", "Population")},
    "STREETS": {"STREET_NAME": ("name", "Name")},
}
_SCREEN = "EPSG:3857"
_LEAST_DEGREES = 0.005  # of margin round the points


class MapsPage(QWidget):
    changed = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.pickers = {"AREAS": LayerPicker(Qgis.GeometryType.Polygon), "STREETS": LayerPicker(Qgis.GeometryType.Line)}
        self.fields = {name: PickList() for fields in _FIELDS.values() for name in fields}
        self.backdrop, self._backdrops = TickList(), list[QgsMapLayer]()
        self.canvas, self.caption = QgsMapCanvas(self), note("")
        self.canvas.setDestinationCrs(QgsCoordinateReferenceSystem(_SCREEN))
        self.canvas.enableAntiAliasing(True)
        self._pan = QgsMapToolPan(self.canvas)
        self.canvas.setMapTool(self._pan)
        self.points: QgsVectorLayer | None = None
        self._drawn: list[QgsMapLayer] = []  # the canvas does not keep them alive
        self._offer_backdrops(lasting_layers(), ticked=False)
        self.backdrop.itemChanged.connect(lambda _: self._draw())

        form, right, layout = QFormLayout(), QVBoxLayout(), QHBoxLayout(self)
        form.addRow(note("Each is optional. Without areas, the column of beats is used, or a grid."))
        for name, picker in self.pickers.items():
            picker.picked.connect(lambda name=name: self._pick(name))
            form.addRow(name.capitalize(), picker)
            self._offer_fields(name)
            for parameter, (_, label) in _FIELDS[name].items():
                self.fields[parameter].activated.connect(lambda _: self.changed.emit())
                form.addRow(f"    {label}", self.fields[parameter])
        form.addRow("Backdrop", self.backdrop)
        form.addRow("", button("Open\N{HORIZONTAL ELLIPSIS}", lambda: self.open_backdrop(ask_for_layers(self))))
        form.addRow(note("If the backdrop is a web map, its server learns which places you map."))
        right.addWidget(self.canvas, 1)
        right.addWidget(self.caption)
        layout.addLayout(form, 2)
        layout.addLayout(right, 3)

    def _pick(self, name: str) -> None:
        self._offer_fields(name)
        self._draw()
        self.changed.emit()

    def _offer_fields(self, name: str) -> None:
        layer = self.pickers[name].layer()
        names = [] if layer is None else layer.fields().names()
        for parameter in _FIELDS[name]:
            blank = "(none)" if parameter == "POPULATION" else "(automatic)"
            self.fields[parameter].offer({"": blank, **{field: field for field in names}})
            self.fields[parameter].setEnabled(layer is not None)

    def _offer_backdrops(self, layers: Sequence[QgsMapLayer], *, ticked: bool) -> None:
        for layer in (layer for layer in layers if layer.isSpatial()):
            set_tick(item := QListWidgetItem(layer.name()), ticked)
            self._backdrops.append(layer)
            self.backdrop.addItem(item)

    def open_backdrop(self, path: str) -> None:
        self._offer_backdrops(layers_in(path) if path else [], ticked=True)
        self._draw()

    def _ticked_backdrops(self) -> list[QgsMapLayer]:
        ticked = (layer for at, layer in enumerate(self._backdrops) if is_ticked(self.backdrop.item(at)))
        return [layer for layer in ticked if not sip.isdeleted(layer)]

    def restore(self, agency: Mapping[str, Any]) -> list[str]:
        """Returns the titles of the layers that are no longer there."""
        lost = []
        for name, picker in self.pickers.items():
            if (stored := agency.get(name.lower())) and not picker.restore(stored):
                lost.append(stored.get("title", name.lower()))
            elif stored:
                self._offer_fields(name)
                for parameter, (entry, _) in _FIELDS[name].items():
                    self.fields[parameter].choose(stored.get(entry, ""))
        for stored in agency.get("backdrop", ()):
            if (layer := open_stored(stored)) is None:
                lost.append(stored.get("title", "backdrop"))
            else:
                self._offer_backdrops([layer], ticked=True)
        return lost

    def show_points(self, degrees: Sequence[Sequence[float]], located: int) -> None:
        self.points = QgsVectorLayer("MultiPoint?crs=EPSG:4326", "Incidents", "memory")
        if degrees:
            feature = QgsFeature()
            feature.setGeometry(QgsGeometry.fromMultiPointXY([QgsPointXY(x, y) for x, y in degrees]))
            self.points.dataProvider().addFeatures([feature])
            look = {"color": "227,26,28,130", "outline_style": "no", "size": "1.1"}
            self.points.setRenderer(QgsSingleSymbolRenderer(QgsMarkerSymbol.createSimple(look)))
            self._zoom(np.array(degrees))
        self.caption.setText(_caption(degrees, located))
        self._draw()

    def _zoom(self, degrees: np.ndarray) -> None:
        """A few stray points must not shrink the city to a speck."""
        low, high = np.quantile(degrees, [0.005, 0.995], axis=0)
        margin = max((high - low).max() / 10, _LEAST_DEGREES)
        view = QgsRectangle(*np.maximum(low - margin, [-180, -85]), *np.minimum(high + margin, [180, 85]))
        crs = QgsCoordinateReferenceSystem
        way = QgsCoordinateTransform(crs("EPSG:4326"), crs(_SCREEN), QgsProject.instance())
        self.canvas.setExtent(way.transformBoundingBox(view))

    def _draw(self) -> None:
        looks = {
            "AREAS": QgsFillSymbol.createSimple({"style": "no", "outline_color": "#08306b", "outline_width": "0.35"}),
            "STREETS": QgsLineSymbol.createSimple({"color": "#b0b0b0", "width": "0.15"}),
        }
        drawn = [] if self.points is None else [self.points]
        for name, picker in self.pickers.items():
            if (layer := picker.layer()) is not None:
                drawn.append(copy := layer.clone())  # the project's own keeps its style
                copy.setRenderer(QgsSingleSymbolRenderer(looks[name]))
        self.canvas.stopRendering()
        self.canvas.setLayers([*drawn, *self._ticked_backdrops()])
        self._drawn = drawn
        self.canvas.refresh()

    def values(self) -> dict[str, Any]:
        layers = {name: picker.layer() for name, picker in self.pickers.items()}
        return {
            **layers,
            **{name: picks.value() for name, picks in self.fields.items()},
            "BACKDROP": self._ticked_backdrops(),
        }


def _caption(degrees: Sequence[Sequence[float]], located: int) -> str:
    if not degrees:
        return "No incident has a point. If the records have coordinates, pick X and Y on the page Columns."
    x, y = np.median(degrees, axis=0)
    middle = f"{abs(y):.2f}\N{DEGREE SIGN} {'NS'[int(y < 0)]}, {abs(x):.2f}\N{DEGREE SIGN} {'EW'[int(x < 0)]}"
    return f"{len(degrees):,} of the {located:,} incidents with a point, round {middle}. Is that your city?"
