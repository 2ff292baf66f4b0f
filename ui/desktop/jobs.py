"""Run a tool in the background, by its id, with no dialog."""

import time
from collections.abc import Callable, Collection, Mapping
from functools import partial
from html import escape
from typing import Any

from qgis import utils
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingAlgorithm,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsTask,
)
from qgis.PyQt.QtCore import QEventLoop, QTimer
from qgis.PyQt.QtWidgets import QApplication

from . import PANELS

TEMPORARY = "TEMPORARY_OUTPUT"
_OUR_GROUP = "crimedynamics/job"
_STOPPING_SECONDS = 60
_UNDER_WAY: list["Job"] = []  # a task holds neither its context nor its feedback


def algorithm(tool: str) -> QgsProcessingAlgorithm:
    return QgsApplication.processingRegistry().algorithmById(f"crimedynamics:{tool}")


def on_the_map() -> QgsProcessingOutputLayerDefinition:
    """An output's value for a temporary layer that is added to the project."""
    return QgsProcessingOutputLayerDefinition(TEMPORARY, QgsProject.instance())


class _Feedback(QgsProcessingFeedback):
    def __init__(self) -> None:
        super().__init__()
        self.errors: list[str] = []
        self.warnings: list[str] = []

    def reportError(self, error: str, fatalError: bool = False) -> None:
        self.errors.append(error)

    def pushWarning(self, warning: str) -> None:
        self.warnings.append(warning)


class Job:
    """`then` is called when it has ended, in any way. A job that is `shown` opens in the results panel."""

    def __init__(
        self, tool: str, values: Mapping[str, Any], then: Callable[["Job"], None], *, shown: bool = False
    ) -> None:
        self.tool, self.title, self.shown, self._then = tool, algorithm(tool).displayName(), shown, then
        self.values = dict(values)  # which keeps the layers among them alive
        self.results: dict[str, Any] | None = None  # until it has succeeded
        self.context, self.feedback = QgsProcessingContext(), _Feedback()
        self.context.setProject(QgsProject.instance())

    def start(self) -> None:
        _UNDER_WAY.append(self)
        flags = QgsTask.Flag.CanCancel | QgsTask.Flag.Silent  # `then` tells of the outcome
        task = QgsProcessingAlgRunnerTask(algorithm(self.tool), self.values, self.context, self.feedback, flags)
        if task.isCanceled():  # its inputs could not be opened
            self._end(False, {})
            return
        task.executed.connect(self._end)
        QgsApplication.taskManager().addTask(task)

    def cancel(self) -> None:
        self.feedback.cancel()

    @property
    def fault(self) -> str:
        return "It was cancelled." if self.feedback.isCanceled() else " ".join(self.feedback.errors)

    def _end(self, succeeded: bool, results: dict[str, Any]) -> None:
        _UNDER_WAY.remove(self)
        self.results = results if succeeded else None
        then, self._then = self._then, lambda job: None
        then(self)


def is_shown(context: QgsProcessingContext) -> bool:
    return any(job.shown and job.context is context for job in _UNDER_WAY)


def tell(text: str, level: Qgis.MessageLevel = Qgis.MessageLevel.Info) -> None:
    """A warning stays until it is closed."""
    seconds = 0 if level == Qgis.MessageLevel.Warning else 8
    utils.iface.messageBar().pushMessage("Crime Dynamics", escape(text, quote=False), level, seconds)


def show(tool: str, values: Mapping[str, Any], when_done: str = "") -> bool:
    """Run a tool for the panel and the map, with its progress in the message bar. Returns whether it was started."""
    from .canvas import show_town
    from .progress import Progress

    if any(job.shown for job in _UNDER_WAY):
        # Two runs could both start to take in the agency's new exports.
        tell("Another run is under way. Wait for it, or cancel it.")
        return False

    def ended(job: Job) -> None:
        bar.dismiss()
        if job.results is not None:
            _add_layers(job)
            if was_empty and PANELS:  # after QGIS's own zoom to a first layer
                QTimer.singleShot(100, partial(show_town, PANELS[0].report.basemap))
            if when_done:
                tell(when_done, Qgis.MessageLevel.Success)
        elif not job.feedback.isCanceled():
            tell(f"{job.title}: {job.fault}", Qgis.MessageLevel.Warning)

    job, was_empty = Job(tool, values, ended, shown=True), not QgsProject.instance().mapLayers()
    bar = Progress(job.title, job.feedback)
    job.start()
    return True


def _add_layers(job: Job) -> None:
    """In a group of their own, at the top. A document's layers are in such a group already."""
    project, is_document = QgsProject.instance(), "GEOPACKAGE" in job.values
    root, loading = project.layerTreeRoot(), job.context.layersToLoadOnCompletion()
    group = root.children()[0] if is_document else root.insertGroup(0, job.title)
    # Earlier jobs' maps would show through. A case file leaves a document on, for its streets and areas.
    for earlier in root.findGroups():
        if earlier.customProperty(_OUR_GROUP) in ("case file", *["document"] * is_document):
            earlier.setItemVisibilityChecked(False)
            earlier.setExpanded(False)
    group.setCustomProperty(_OUR_GROUP, "document" if is_document else "case file")
    for key, details in sorted(loading.items(), key=lambda each: -each[1].layerSortKey):
        layer = job.context.takeResultLayer(key)
        layer.setName(details.name)
        group.addLayer(project.addMapLayer(layer, False))


def stop_runs(titles: Collection[str]) -> None:
    """Cancel the runs of the tools with these titles, whoever started them, and wait until they have ended."""

    def running() -> list[QgsTask]:
        tasks = QgsApplication.taskManager().activeTasks()
        runs = [task for task in tasks if task.inherits("QgsProcessingAlgRunnerTask")]
        return [task for task in runs if any(title in task.description() for title in titles)]

    limit = time.monotonic() + _STOPPING_SECONDS
    while (tasks := running()) and time.monotonic() < limit:
        for task in tasks:
            task.cancel()
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        time.sleep(0.02)
