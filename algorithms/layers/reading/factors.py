"""Layers of things that may go with crime, as plain data: bars, roads, parks, night light."""

from dataclasses import replace
from functools import partial

import numpy as np
from osgeo import gdal
from qgis.core import Qgis

from ...core.errors import UserError
from ...core.methods.stica.factors import FactorKind, FactorLayer
from ...core.records.dates import read_dates
from ...core.space.density import RasterGrid
from ..run import Run
from ..sources import Picture, Source
from .locations import read_points
from .projection import Crs, require_crs
from .shapes import read_shapes

_KINDS: tuple[FactorKind, ...] = ("points", "lines", "polygons")


def read_factors(run: Run, name: str = "FACTORS", date_field: str = "") -> list[FactorLayer]:
    """Each layer of a parameter that takes several. Read the incidents first, as they decide the working CRS."""
    return [
        _raster(run, source) if isinstance(source, Picture) else read_kinds(run, source, date_field=date_field)[0]
        for source in run.sources(name)
    ]


def read_kinds(
    run: Run, source: Source, kind_field: str = "", *, date_field: str = "", as_points: bool = False
) -> list[FactorLayer]:
    """A factor for each value of `kind_field`, titled by it; or else one. The layer may lack `date_field`."""
    date_field = date_field and source.field_called(date_field)
    if dimension := 0 if as_points else max(source.dimension, 0):
        shaped = read_shapes(run, source, dimension, [kind_field, date_field])
        table, rows, geometry = shaped.table, shaped.rows, shaped.shapes
    else:
        points = read_points(run, source, [kind_field, date_field])
        table, xy = points.rows, points.in_metres(run)
        rows = np.flatnonzero(np.isfinite(xy).all(axis=1))
        geometry = xy[rows]
        if lost := len(table) - len(rows):
            run.note(f'Rows of "{source.title}" that have no location are left out: {lost:,}.', warning=True)
    whole = FactorLayer(source.title, _KINDS[dimension], geometry)
    if date_field:
        dates = read_dates(table.columns[date_field][rows], date_field, run.text("DATE_FORMAT")).times.astype("M8[D]")
        whole = replace(whole, dates=dates, surveys=np.unique(dates[~np.isnat(dates)]))
        _note_blanks(run, source, date_field, np.isnat(dates))
    if not kind_field:
        return [whole]
    kinds = table.labels(kind_field).take(rows)
    if not kinds.names:
        raise UserError(f'The field "{kind_field}" of "{source.title}" is blank in every row. Choose another, or none.')
    _note_blanks(run, source, kind_field, kinds.codes < 0)
    return [whole.part(title, kinds.codes == code) for code, title in enumerate(kinds.names)]


def _note_blanks(run: Run, source: Source, field: str, blank: np.ndarray) -> None:
    if blank.any():
        run.note(f'Rows of "{source.title}" with a blank "{field}" are left out: {blank.sum():,}.', warning=True)


def _raster(run: Run, picture: Picture) -> FactorLayer:
    if not picture.raster_path:
        raise UserError(f'The layer "{picture.title}" in {picture.label} must be a vector layer or a raster file.')
    require_crs(picture.crs, picture.title)
    return FactorLayer(picture.title, "raster", np.zeros(0), partial(_cell_means, run, picture))


def _cell_means(run: Run, picture: Picture, grid: RasterGrid) -> np.ndarray:
    source, target = (Crs(crs).toWkt(Qgis.CrsWktVariant.PreferredGdal) for crs in (picture.crs, run.shared.crs))
    target_grid = {
        "format": "MEM",
        "srcSRS": source,
        "dstSRS": target,
        "outputBounds": grid.bounds,
        "width": grid.columns,
        "height": grid.rows,
        "dstNodata": np.nan,
        "callback": lambda *_: not run.feedback.isCanceled(),
    }
    with gdal.ExceptionMgr(useExceptions=True):
        try:
            band = gdal.Translate(
                "", picture.raster_path, format="VRT", bandList=[1], unscale=True, outputType=gdal.GDT_Float64
            )
            means, middles = (
                gdal.Warp("", band, resampleAlg=way, **target_grid).ReadAsArray().ravel() for way in ("average", "near")
            )
        except RuntimeError as error:
            run.check_cancel()  # a cancelled warp fails too
            raise UserError(f'The raster "{picture.title}" could not be read: {error}') from None
    return np.where(np.isnan(middles), np.nan, means)  # an average also reaches cells that only touch the raster
