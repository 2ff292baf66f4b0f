"""Put a style on a written layer, and store it with the file so that it shows when that is opened later."""

import zlib

from qgis.core import (
    Qgis,
    QgsDateTimeRange,
    QgsMapLayer,
    QgsMapLayerStyle,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QDate, QDateTime, Qt, QTime
from qgis.PyQt.QtXml import QDomDocument

from ....ui.renderers import labelling, raster_renderer, vector_renderer
from ..results import Layer, Raster
from .staging import Stage

# A period shows for its shortest length, so that two never show at once.
_SHORTEST_DAYS = {"day": 1, "week": 7, "month": 28, "quarter": 90, "year": 365}
_OUR_MARK = "crimedynamics/style"
_LONGEST_NAME = 30  # of a style in a GeoPackage


def apply_style(target: QgsMapLayer, output: Layer | Raster) -> None:
    if isinstance(output, Raster):
        _style_raster(target, output)
    else:
        _style_vector(target, output)


def _style_vector(target: QgsVectorLayer, output: Layer) -> None:
    first = target.fields().count() - len(output.columns)
    for offset, (alias, _) in enumerate(output.columns.values()):
        target.setFieldAlias(first + offset, alias)
    for field in output.input_rows.table.source.fields if output.input_rows else ():
        if field.alias() and 0 <= (position := target.fields().indexOf(field.name())) < first:
            target.setFieldAlias(position, field.alias())
    if output.style is None or not target.isSpatial():
        return
    # A shapefile shortens field names, so fields are found by position.
    stored = dict(zip(output.columns, target.fields().names()[first:]))
    if output.period_unit:
        timing = target.temporalProperties()
        timing.setMode(Qgis.VectorTemporalMode.FeatureDateTimeInstantFromField)
        timing.setStartField("period")
        timing.setDurationUnits(Qgis.TemporalUnit.Days)
        timing.setFixedDuration(_SHORTEST_DAYS[output.period_unit])
        timing.setIsActive(True)
    menu = target.styleManager()
    for style in (*output.other_styles, output.style):
        target.setRenderer(vector_renderer(style.with_fields(stored), target))
        target.setLabeling(labelling(style.with_fields(stored), target))
        target.setLabelsEnabled(bool(style.label))
        if style is not output.style:
            snapshot = QgsMapLayerStyle()
            snapshot.readFromLayer(target)
            menu.removeStyle(style.title)
            menu.addStyle(style.title, snapshot)
    menu.renameStyle(menu.currentStyle(), output.style.title)


def stage_style(stage: Stage, table: str, output: Layer | Raster) -> None:
    """Store the style with a staged file: in a GeoPackage, or else in a .qml file beside it."""
    if output.style is None or not stage.path.exists():
        return
    if isinstance(output, Raster):
        layer: QgsMapLayer = QgsRasterLayer(str(stage.path))
    else:
        layer = QgsVectorLayer(f"{stage.path}|layername={table}" if table else str(stage.path))
    if not layer.isValid() or not layer.isSpatial():
        return
    made = set(stage.folder.iterdir())
    try:
        apply_style(layer, output)
        if stage.path.suffix.lower() == ".gpkg" and isinstance(output, Layer):
            store_style(layer, output)
        else:
            _save_beside(layer, stage)
    finally:
        sip.delete(layer)  # on Windows, an open file cannot take its place
    for file in set(stage.folder.iterdir()) - made:
        if file.suffix != ".qml":  # such as the statistics that GDAL notes down as it reads
            file.unlink()


def store_style(layer: QgsVectorLayer, output: Layer) -> None:
    """Save a layer's styles, as `apply_style` has set them, in its GeoPackage."""
    if output.style is None or not layer.isSpatial():
        return
    # Opened only to read, a GeoPackage with metadata logs an error as it closes after a style was saved in it.
    layer.dataProvider().enterUpdateMode()
    for style in (*output.other_styles, output.style):
        layer.styleManager().setCurrentStyle(style.title)
        _save_inside(layer, style.title, default=style is output.style)
    layer.dataProvider().leaveUpdateMode()


def _save_inside(target: QgsVectorLayer, title: str, *, default: bool) -> None:
    name = title
    if len(title) > _LONGEST_NAME:  # the checksum keeps apart titles that begin alike
        name = f"{title[: _LONGEST_NAME - 6]}\N{HORIZONTAL ELLIPSIS} {zlib.crc32(title.encode()) % 10_000:04}"
    # The second version came with QGIS 3.44, which warns of the first.
    save = getattr(target, "saveStyleToDatabaseV2", None) or target.saveStyleToDatabase
    save(name, title, default, "")
    if name not in target.listStylesInDatabase()[2]:
        raise OSError("the disk did not take its style")


def _style_raster(target: QgsRasterLayer, output: Raster) -> None:
    target.setRenderer(raster_renderer(output.style, target))
    if output.periods is not None:
        starts, stops = (
            [QDateTime(QDate(day), QTime(0, 0), Qt.TimeSpec.UTC) for day in days.tolist()]
            for days in (output.periods.starts, output.periods.stops)
        )
        timing = target.temporalProperties()
        timing.setMode(Qgis.RasterTemporalMode.FixedRangePerBand)
        # Open at the start too, or QGIS 3.40 shows the next period's band in a frame that ends where it begins.
        timing.setFixedRangePerBand(
            {band: QgsDateTimeRange(*span, False, False) for band, span in enumerate(zip(starts, stops), 1)}
        )
        timing.setIsActive(True)


def _save_beside(layer: QgsMapLayer, stage: Stage) -> None:
    # One that we did not write is the user's own, perhaps for another file of the same name.
    earlier = stage.target.with_suffix(".qml")
    if not earlier.exists() or _OUR_MARK.encode() in earlier.read_bytes():
        layer.setCustomProperty(_OUR_MARK, True)
        document = QDomDocument()
        layer.exportNamedStyle(document)
        stage.write(document.toString(2).encode(), earlier.name)
