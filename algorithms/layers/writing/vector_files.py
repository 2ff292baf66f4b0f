"""A layer written into a stage, in the format of its target."""

from functools import partial

from osgeo import gdal
from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsFeatureSink, QgsFields, QgsVectorFileWriter

from ...core.progress import Progress
from ..results import Layer
from ..run import Run
from ..sql import quoted_name
from .features import without_aliases, write_layer
from .files import create_like, has_content
from .point_tables import write_points
from .staging import Stage


def stage_layer(run: Run, layer: Layer, stage: Stage, table: str, progress: Progress, encoding: str = "") -> None:
    driver = QgsVectorFileWriter.driverForExtension(stage.path.suffix)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName, options.fileEncoding = driver, table or stage.path.stem, encoding or "UTF-8"
    options.datasourceOptions = QgsVectorFileWriter.defaultDatasetOptions(driver)
    options.layerOptions = QgsVectorFileWriter.defaultLayerOptions(driver)
    if driver == "FlatGeobuf":  # its index allows no row without a shape
        options.layerOptions = ["SPATIAL_INDEX=NO"]
    if driver == "SQLite":  # or QGIS would not find the table by its name, or at all if it has no shapes
        shapeless = not layer.has_shapes and not (layer.input_rows and layer.input_rows.table.source.has_geometry)
        options.layerOptions, options.datasourceOptions = ["LAUNDER=NO"], [f"METADATA={'NO' if shapeless else 'YES'}"]
    if driver != "GPKG":
        with stage.through_memory() as path:
            sink = partial(_open, run, path, options)
            write_layer(layer, run.shared.crs, sink, progress, for_spreadsheets=driver in ("CSV", "ODS"))
        return
    options.fileEncoding = "UTF-8"
    if stage.joins_package and not has_content(stage.path):
        create_like(stage.target, stage.path)
    if has_content(stage.path):
        options.actionOnExistingFile = QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
    if layer.points is None:
        rows = write_layer(layer, run.shared.crs, partial(_open, run, str(stage.path), options), progress)
    else:
        rows = write_points(layer, stage.path, table, progress)
    # The writer commits as it closes, and does not say if that failed.
    package = gdal.OpenEx(str(stage.path), gdal.OF_VECTOR | gdal.OF_UPDATE)
    if package.GetLayer(table) is None or package.GetLayer(table).GetFeatureCount() != rows:
        raise OSError("the disk did not take all its rows")
    for field in layer.indexed:
        index = quoted_name(f"{table}_{field}")
        package.ExecuteSQL(f"CREATE INDEX {index} ON {quoted_name(table)} ({quoted_name(field)})")


def _open(
    run: Run,
    path: str,
    options: QgsVectorFileWriter.SaveVectorOptions,
    fields: QgsFields,
    kind: Qgis.WkbType,
    crs: QgsCoordinateReferenceSystem,
) -> QgsFeatureSink:
    fields = fields if options.driverName == "GPKG" else without_aliases(fields)
    writer = QgsVectorFileWriter.create(path, fields, kind, crs, run.context.transformContext(), options)
    if writer.hasError() != QgsVectorFileWriter.WriterError.NoError:
        raise OSError(writer.errorMessage())
    return writer
