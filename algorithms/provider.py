"""Registers each group's algorithms with Processing."""

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from . import areas, bayes, briefing, markov, prepare, stica, tactical, trips
from .base import ICON
from .models import FOLDER, Model

GROUPS = (briefing, prepare, markov, stica, trips, areas, bayes, tactical)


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
        if QgsApplication.processingRegistry().providerById(self.id()):
            self.add_models()

    def add_models(self) -> None:
        """A model looks its steps up in the registry, so the provider must be there already."""
        for path in sorted(FOLDER.glob("*.model3")):
            self.addAlgorithm(Model(path))
        self.algorithmsLoaded.emit()
