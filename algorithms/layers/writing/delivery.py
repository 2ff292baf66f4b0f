"""Write the outputs that were asked for. All are staged before any takes its place."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeatureSink,
    QgsFields,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingUtils,
    QgsVectorLayer,
)

from ....ui.findings import Report
from ....ui.statistics import plain
from ...core.errors import UserError
from ...core.progress import Progress, part, stages
from ..results import Bundle, Document, Folder, Layer, Output, Raster, Result
from ..run import Run
from .bundles import add_bundle, make_project, stage_bundle, write_project
from .destinations import plan_destinations, refuse_lost_tables
from .features import without_aliases, write_layer
from .files import tables_of
from .rasters import write_raster
from .reporting import VIEWS, documents, make_report
from .staging import Stage
from .styling import apply_style
from .vector_files import stage_layer

_ON_TOP = {Qgis.GeometryType.Line: 100, Qgis.GeometryType.Point: 200}


class Delivery:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.destinations = plan_destinations(run)
        run.output_paths = [destination.path for destination in self.destinations.values() if destination.path]
        self.results: dict[str, Any] = {}
        self._stages: dict[Path, tuple[str, Stage]] = {}
        self._layers: dict[str, Layer | Raster] = {}
        self._bundle: tuple[Bundle, Path] | None = None

    def deliver(self, result: Result, *, show: bool) -> Report | None:
        """Returns the report, if one was made. `show` asks for it even when no file does."""
        run = self.run
        run.writing(0)
        outputs = {name: build() for name, build in result.layers.items() if name in self.destinations}
        views = [name for name in (*VIEWS, "PROJECT") if name in self.destinations]
        drawn = show or bool({"REPORT", "PDF"} & set(views))
        report = make_report(run, result, drawn=drawn) if views or show else None
        if report:
            outputs |= documents(run, result, report, views)
        try:
            # A database cannot be staged, so it comes when all else is ready.
            for name, progress in stages(sorted(outputs, key=self._is_direct), part(run.writing, 0.5, 1)):
                with self._writing(name):
                    self._stage(name, outputs[name], progress)
            run.writing(1)
            run.check_cancel()
            self._commit(report)
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # lets go of the open file
            raise
        finally:
            for _, stage in self._stages.values():
                stage.discard()
        for sentence in report.findings.sentences if report else ():
            run.feedback.pushInfo(sentence)
        self.results |= plain(result.numbers)
        return report

    def _is_direct(self, name: str) -> bool:
        return self.destinations[name].path is None

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        try:
            with gdal.ExceptionMgr(useExceptions=True):
                yield
        except (OSError, RuntimeError, QgsProcessingException) as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
            advice = (
                "" if self._is_direct(name) else " Check that the disk has room, and that no other program holds it."
            )
            raise UserError(
                f"{self.run.label(name)} could not be written: {cause.strip().rstrip('.')}.{advice}"
            ) from None

    def _stage_for(self, name: str, path: Path) -> Stage:
        if path not in self._stages:
            self._stages[path] = name, Stage(path)
        return self._stages[path][1]

    def _stage(self, name: str, output: Output, progress: Progress) -> None:
        run, path, table = self.run, self.destinations[name].path, self.destinations[name].table
        if isinstance(output, Layer | Raster):
            self._layers[name] = output
        if path is None:
            assert isinstance(output, Layer)
            write_layer(output, run.shared.crs, partial(self._open_sink, name), progress)
            return
        self.results[name] = str(path)
        if isinstance(output, Layer) and output.is_stored:
            return
        if isinstance(output, Folder):
            for file, content in output.files.items():
                self._stage_for(name, path / Path(file).name).write(content)
            return
        stage = self._stage_for(name, path)
        if isinstance(output, Document):
            stage.write(output.content)
            refuse_lost_tables(run, name, path, tables_of(stage.path) if path.suffix.lower() == ".xlsx" else [])
        elif isinstance(output, Raster):
            with stage.through_memory() as draft:
                write_raster(output, run.shared.crs, draft, progress)
        elif isinstance(output, Bundle):
            stage_bundle(run, output, stage, progress)
            self._bundle = output, path
        else:
            encoding = getattr(run.parameters[name], "createOptions", {}).get("fileEncoding", "")
            stage_layer(run, output, stage, table, progress, "" if encoding == "System" else encoding)

    def _open_sink(
        self, name: str, fields: QgsFields, kind: Qgis.WkbType, crs: QgsCoordinateReferenceSystem
    ) -> QgsFeatureSink:
        run = self.run
        sink, self.results[name] = run.algorithm.parameterAsSink(
            run.parameters, name, run.context, without_aliases(fields), kind, crs
        )
        return sink

    def _commit(self, report: Report | None) -> None:
        # Tables go first: a transaction is the one step here that needs room on the disk.
        for name, stage in sorted(self._stages.values(), key=lambda pair: not pair[1].joins_package):
            with self._writing(name):
                stage.commit()
        for name, output in self._layers.items():
            if (path := self.destinations[name].path) is not None:
                self._announce(name, path, output)
        if self._bundle:
            project = make_project(*self._bundle, self.run.algorithm.displayName(), self.run.shared.crs)
            if report and "PROJECT" in self.destinations and (path := self.destinations["PROJECT"].path):
                with self._writing("PROJECT"):
                    write_project(project, path, self._bundle[0], report)
                self.results["PROJECT"] = str(path)
            project.clear()  # closes the GeoPackage

    def _announce(self, name: str, path: Path, output: Layer | Raster) -> None:
        """Give the layer's address as the result, and have QGIS load it if that was asked."""
        value, table = self.run.parameters[name], self.destinations[name].table
        if table and tables_of(path) != [table]:
            self.results[name] = f"{path}|layername={table}"
        elif path.suffix.lower() == ".shp" and not path.exists():
            self.results[name] = str(path.with_suffix(".dbf"))  # all there is of a table with no shapes
        if isinstance(value, QgsProcessingOutputLayerDefinition) and value.destinationProject:
            title = value.destinationName or self.run.algorithm.parameterDefinition(name).description()
            details = QgsProcessingContext.LayerDetails(title, value.destinationProject, name, _hint(output))
            self.run.context.addLayerToLoadOnCompletion(self.results[name], details)

    def finish(self, context: QgsProcessingContext, *, show: bool) -> None:
        """Style and name the layers. This must run on the main thread. `show` adds a bundle to the open project."""
        if self._bundle and show and (project := context.project()):
            add_bundle(*self._bundle, project, project.layerTreeRoot().insertGroup(0, self.run.algorithm.displayName()))
        for name, output in self._layers.items():
            destination = self.results[name]
            loading = context.willLoadLayerOnCompletion(destination)
            if output.style is None and not loading and context.getMapLayer(destination) is None:
                continue
            target = QgsProcessingUtils.mapLayerFromString(destination, context, True, _hint(output))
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
