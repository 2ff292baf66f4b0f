"""Write the outputs that were asked for. All are staged, with their styles, before any takes its place."""

import traceback
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeatureSink,
    QgsFields,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsVectorLayer,
)

from ....ui.findings import Report
from ....ui.statistics import plain
from ...core.errors import known
from ...core.progress import Progress, part, stages
from ..results import Bundle, Document, Folder, Layer, Output, Raster, Result
from ..run import Run
from .bundles import add_bundle, stage_bundle, stage_project, staged_project
from .destinations import plan_destinations, refuse_lost_tables
from .features import without_aliases, write_layer
from .files import tables_of
from .packs import earlier_packs, pack_files
from .rasters import write_raster
from .reporting import VIEWS, documents, make_report
from .styling import apply_style, stage_style
from .transaction import Transaction
from .vector_files import stage_layer

_ON_TOP = {Qgis.GeometryType.Line: 100, Qgis.GeometryType.Point: 200}


class Delivery:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.destinations = plan_destinations(run)
        run.destinations = {name: each.path for name, each in self.destinations.items() if each.path}
        self.results: dict[str, Any] = {}
        self._transaction = Transaction(run)
        self._layers: dict[str, Layer | Raster] = {}
        self._bundle: tuple[Bundle, Path] | None = None

    @property
    def views(self) -> list[str]:
        """The outputs that were asked for and are made from the report."""
        return [name for name in (*VIEWS, "PROJECT") if name in self.destinations]

    def deliver(self, result: Result, *, show: bool) -> Report | None:
        """Returns the report, if one was made. `show` asks for it even when no file does."""
        run = self.run
        run.writing(0)
        outputs = {name: build() for name, build in result.layers.items() if name in self.destinations}
        views = self.views
        drawn = show or bool({"REPORT", "PDF"} & set(views))
        report = make_report(run, result, drawn=drawn) if views or show else None
        if report:
            outputs |= documents(run, result, report, views)
        try:
            # Rows that are appended to a layer cannot be taken back, so they come when all else is ready.
            for name, progress in stages(sorted(outputs, key=self._is_direct), part(run.writing, 0.5, 1)):
                with self._transaction.writing(name):
                    self._stage(name, outputs[name], report, progress)
            run.writing(1)
            run.check_cancel()
            self._transaction.commit()
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # lets go of the open file
            raise
        finally:
            self._transaction.discard()
        for name, output in self._layers.items():
            if not self._is_direct(name):
                self._announce(name, output)
        for sentence in report.findings.sentences if report else ():
            run.feedback.pushInfo(sentence)
        self.results |= plain(result.numbers)
        return report

    def _is_direct(self, name: str) -> bool:
        return self.destinations[name].path is None and self.destinations[name].database is None

    def _stage(self, name: str, output: Output, report: Report | None, progress: Progress) -> None:
        path = self.destinations[name].path
        if isinstance(output, Layer | Raster):
            self._layers[name] = output
        if path is not None:
            self.results[name] = str(path)
        if isinstance(output, Layer):
            self._stage_layer(name, output, progress)
        elif isinstance(output, Raster):
            stage = self._transaction.stage(name, known(path))
            with stage.through_memory() as draft:
                write_raster(output, self.run.shared.crs, draft, progress)
            stage_style(stage, "", output)
        elif isinstance(output, Document):
            stage = self._transaction.stage(name, known(path))
            stage.write(output.content)
            sheets = tables_of(stage.path) if stage.path.suffix.lower() == ".xlsx" else []
            refuse_lost_tables(self.run, name, stage.target, sheets)
        elif isinstance(output, Folder):
            self._stage_packs(name, known(path), output)
        else:
            self._stage_bundle(name, known(path), output, report, progress)

    def _stage_layer(self, name: str, layer: Layer, progress: Progress) -> None:
        run, destination = self.run, self.destinations[name]
        if destination.database is not None:
            draft = self._transaction.draft(name, destination.database)
            write_layer(layer, run.shared.crs, draft.open, progress)
            self.results[name] = draft.address
        elif destination.path is None:
            write_layer(layer, run.shared.crs, partial(self._open_sink, name), progress)
        elif not layer.is_stored:
            stage = self._transaction.stage(name, destination.path)
            encoding = getattr(run.parameters[name], "createOptions", {}).get("fileEncoding", "")
            stage_layer(run, layer, stage, destination.table, progress, "" if encoding == "System" else encoding)
            stage_style(stage, destination.table, layer)

    def _stage_packs(self, name: str, folder: Path, packs: Folder) -> None:
        for file in earlier_packs(folder):
            self._transaction.stage(name, file)  # if nothing is written to it, it goes
        for file, content in pack_files(folder, packs.files, self.run.output_paths).items():
            self._transaction.stage(name, file).write(content)

    def _stage_bundle(self, name: str, path: Path, bundle: Bundle, report: Report | None, progress: Progress) -> None:
        package = self._transaction.stage(name, path)
        stage_bundle(self.run, bundle, package, progress)
        self._bundle = bundle, path
        project = staged_project(self.run, bundle, package)
        try:
            if report and "PROJECT" in self.destinations:
                target = known(self.destinations["PROJECT"].path)
                with self._transaction.writing("PROJECT"):
                    stage_project(project, self._transaction.stage("PROJECT", target), package, bundle, report)
                self.results["PROJECT"] = str(target)
        finally:
            project.clear()  # closes the GeoPackage

    def _open_sink(
        self, name: str, fields: QgsFields, kind: Qgis.WkbType, crs: QgsCoordinateReferenceSystem
    ) -> QgsFeatureSink:
        run = self.run
        sink, self.results[name] = run.algorithm.parameterAsSink(
            run.parameters, name, run.context, without_aliases(fields), kind, crs
        )
        return sink

    def _announce(self, name: str, output: Layer | Raster) -> None:
        """Give the layer's address as the result, and have QGIS load it if that was asked."""
        value, path, table = self.run.parameters[name], self.destinations[name].path, self.destinations[name].table
        if path and table and tables_of(path) != [table]:
            self.results[name] = f"{path}|layername={table}"
        elif path and path.suffix.lower() == ".shp" and not path.exists():
            self.results[name] = str(path.with_suffix(".dbf"))  # all there is of a table with no shapes
        if isinstance(value, QgsProcessingOutputLayerDefinition) and value.destinationProject:
            title = value.destinationName or self.run.algorithm.parameterDefinition(name).description()
            details = QgsProcessingContext.LayerDetails(title, value.destinationProject, name, _hint(output))
            self.run.context.addLayerToLoadOnCompletion(self.results[name], details)

    def finish(self, context: QgsProcessingContext, *, show: bool) -> None:
        """Style and name the layers that QGIS holds. This must run on the main thread.

        `show` adds a bundle to the open project.
        """
        if self._bundle and show and (project := context.project()):
            add_bundle(*self._bundle, project, project.layerTreeRoot().insertGroup(0, self.run.algorithm.displayName()))
        for name, output in self._layers.items():
            destination = self.results[name]
            loading = context.willLoadLayerOnCompletion(destination)
            target = QgsProcessingUtils.mapLayerFromString(destination, context, loading, _hint(output))
            if target is not None:
                apply_style(target, output)
            if loading:
                details = context.layerToLoadOnCompletionDetails(destination)
                if isinstance(target, QgsVectorLayer):  # or filled areas would hide lines and points
                    details.layerSortKey += _ON_TOP.get(target.geometryType(), 0)
                # A name that a model's author gave is kept.
                if details.name in [p.description() for p in self.run.algorithm.destinationParameterDefinitions()]:
                    details.name, details.forceName = output.title, True


def _hint(output: Layer | Raster) -> QgsProcessingUtils.LayerHint:
    return QgsProcessingUtils.LayerHint.Raster if isinstance(output, Raster) else QgsProcessingUtils.LayerHint.Vector
