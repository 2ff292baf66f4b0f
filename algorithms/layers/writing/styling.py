"""Put a style on a written layer, and store it with the file so that it shows when that is opened later."""

import zlib
from pathlib import Path

from qgis.core import (
    Qgis,
    QgsDateTimeRange,
    QgsMapLayer,
    QgsMapLayerStyle,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate, QDateTime, Qt, QTime

from ....ui.renderers import labelling, raster_renderer, vector_renderer
from ..results import Layer, Raster

# A period shows for its shortest length, so that two never show at once.
_SHORTEST_DAYS = {"day": 1, "week": 7, "month": 28, "quarter": 90, "year": 365}
_OUR_MARK = "crimedynamics/style"
_LONGEST_NAME = 30  # of a style in a GeoPackage


def apply_style(target: QgsMapLayer, output: Layer | Raster) -> None:
    if isinstance(output, Raster):
        _style_raster(target, output)
    elif output.metadata and target.storageType() == "GPKG":
        # Opened only to read, a GeoPackage with metadata logs an error as it closes after a style was saved in it.
        target.dataProvider().enterUpdateMode()
        _style_vector(target, output)
        target.dataProvider().leaveUpdateMode()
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
    in_package, menu = target.storageType() == "GPKG", target.styleManager()
    for style in (*output.other_styles, output.style):
        target.setRenderer(vector_renderer(style.with_fields(stored), target))
        target.setLabeling(labelling(style.with_fields(stored), target))
        target.setLabelsEnabled(bool(style.label))
        if style is not output.style:
            snapshot = QgsMapLayerStyle()
            snapshot.readFromLayer(target)
            menu.removeStyle(style.title)
            menu.addStyle(style.title, snapshot)
        if in_package:
            _save_inside(target, style.title, default=style is output.style)
    menu.renameStyle(menu.currentStyle(), output.style.title)
    if not in_package and target.providerType() == "ogr":
        _save_beside(target)


def _save_inside(target: QgsVectorLayer, title: str, *, default: bool) -> None:
    name = title
    if len(title) > _LONGEST_NAME:  # the checksum keeps apart titles that begin alike
        name = f"{title[: _LONGEST_NAME - 6]}\N{HORIZONTAL ELLIPSIS} {zlib.crc32(title.encode()) % 10_000:04}"
    related, ids, names, *_ = target.listStylesInDatabase()
    # Saving over a style of the same name would prompt, and hang a headless run.
    for style_id, stored in zip(ids[: max(related, 0)], names):
        if stored == name:
            target.deleteStyleFromDatabase(style_id)
    # The second version came with QGIS 3.44, which warns of the first.
    save = getattr(target, "saveStyleToDatabaseV2", None) or target.saveStyleToDatabase
    save(name, title, default, "")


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
    _save_beside(target)


def _save_beside(target: QgsMapLayer) -> None:
    path = QgsProviderRegistry.instance().decodeUri(target.providerType(), target.source())["path"]
    sidecar = Path(path).with_suffix(".qml")
    # One that we did not write is the user's own, perhaps for another file of the same name.
    if not sidecar.exists() or _OUR_MARK.encode() in sidecar.read_bytes():
        target.setCustomProperty(_OUR_MARK, True)
        if not target.saveNamedStyle(str(sidecar))[1] or not sidecar.read_bytes().rstrip().endswith(b"</qgis>"):
            sidecar.unlink(missing_ok=True)  # no style is better than the last result's, or half of one
