"""Staged tables join a GeoPackage that exists, with their styles and indexes, in one transaction."""

from contextlib import suppress

from osgeo import gdal, ogr

from .files import STYLES, tables_of
from .staging import Stage


class Joining:
    """All is written as it is made, and nothing shows until `commit`."""

    def __init__(self, stage: Stage, *, is_alone: bool) -> None:
        self.stage, self._is_alone = stage, is_alone
        self._package = gdal.OpenEx(str(stage.target), gdal.OF_VECTOR | gdal.OF_UPDATE, ["GPKG"])

    def write(self) -> None:
        package, stage = self._package, self.stage
        if not self._is_alone:
            # Another commit cannot be undone. With little held in memory, a full disk shows now and not after that.
            package.ExecuteSQL("PRAGMA cache_size = 10")
        package.StartTransaction()
        staged = gdal.OpenEx(str(stage.path), gdal.OF_VECTOR)
        for table in stage.outdated_tables:
            package.DeleteLayer(table)
        tables = tables_of(stage.path)
        _copy(staged, package, tables)
        _replace_styles(staged, package, gone=stage.outdated_tables)
        for statement in stage.indexes:
            package.ExecuteSQL(statement)
        for table in tables:
            package.GetLayer(table).SyncToDisk()

    def commit(self) -> None:
        self._package.CommitTransaction()
        self._package = None

    def abandon(self) -> None:
        if self._package is not None:
            with suppress(RuntimeError):  # SQLite has taken it back already, if the disk is full
                self._package.RollbackTransaction()
            with gdal.quiet_errors(), suppress(RuntimeError):
                self._package = None


def _copy(staged: gdal.Dataset, package: gdal.Dataset, tables: list[str]) -> None:
    # "-gt 0" opens no transaction of its own.
    if not gdal.VectorTranslate(package, staged, options=["-overwrite", "-gt", "0", *tables]):
        raise RuntimeError(gdal.GetLastErrorMsg())


def _replace_styles(staged: gdal.Dataset, package: gdal.Dataset, gone: list[str]) -> None:
    """A style that the user saved under another name stays, but is no longer the default."""
    new, old = staged.GetLayerByName(STYLES), package.GetLayerByName(STYLES)
    if old is None:
        if new is not None:
            _copy(staged, package, [STYLES])
        return
    styles = list(new or ())
    names = {(style["f_table_name"], style["styleName"]) for style in styles}
    restyled = {table for table, _ in names}
    for style in list(old):
        if style["f_table_name"] in gone or (style["f_table_name"], style["styleName"]) in names:
            old.DeleteFeature(style.GetFID())
        elif style["f_table_name"] in restyled:
            style["useAsDefault"] = False
            old.SetFeature(style)
    for style in styles:
        copy = ogr.Feature(old.GetLayerDefn())
        copy.SetFrom(style)
        old.CreateFeature(copy)
