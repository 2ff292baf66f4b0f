"""Registers each group's algorithms with Processing."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from . import areas, bayes, markov, prepare, stica, tactical, trips
from .base import ICON

GROUPS = (prepare, markov, stica, trips, areas, bayes, tactical)


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "crimedynamics"

    def name(self) -> str:
        return "Crime Dynamics"

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif"]

    def loadAlgorithms(self) -> None:
        for group in GROUPS:
            for algorithm in group.ALGORITHMS:
                self.addAlgorithm(algorithm())
