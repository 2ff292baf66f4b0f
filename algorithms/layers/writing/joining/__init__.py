"""Staged tables join a GeoPackage that exists, with their styles and indexes, in one transaction.

It is all plain SQL, which stops at the first error. When the disk fills, SQLite takes the transaction back by itself.
GDAL's own calls would not notice, and would go on to write the new table's extent, count and metadata over the old.
They are also several times slower.
"""

from contextlib import suppress

from osgeo import gdal

from ...sql import delete, quoted_text, select, update
from ..files import STYLES, tables_of
from ..staging import Stage
from .pair import STAGED, Pair
from .tables import copy_table, drop_table


class Joining:
    """All is written as it is made, and nothing shows until `commit`."""

    def __init__(self, stage: Stage, *, is_alone: bool) -> None:
        self.stage, self._is_alone = stage, is_alone
        self._package = gdal.OpenEx(str(stage.target), gdal.OF_VECTOR | gdal.OF_UPDATE, ["GPKG"])

    def write(self) -> None:
        stage, pair = self.stage, Pair(self._package, self.stage.path)
        if not self._is_alone:
            # Another commit cannot be undone. With little held in memory, a full disk shows now and not after that.
            pair.query("PRAGMA cache_size = 10")
        tables = tables_of(stage.path)
        # A raster that has a table's name is not dropped, and so stops the copy.
        replaced = filter(None, map(self._package.GetLayerByName, [*stage.outdated_tables, *tables]))
        old_names = [layer.GetName() for layer in replaced]
        self._package.StartTransaction()
        for table in old_names:
            drop_table(pair, table)
        for table in tables:
            copy_table(pair, table)
        _replace_styles(pair, gone=stage.outdated_tables)

    def commit(self) -> None:
        self._package.CommitTransaction()
        self._package = None

    def abandon(self) -> None:
        if self._package is not None:
            with suppress(RuntimeError):  # SQLite has taken it back already, if the disk is full
                self._package.RollbackTransaction()
            with gdal.quiet_errors(), suppress(RuntimeError):
                self._package = None


def _replace_styles(pair: Pair, gone: list[str]) -> None:
    """A style that the user saved under another name stays, but is no longer the default."""
    has_new, has_old = pair.has(STYLES, STAGED), pair.has(STYLES)
    if has_old:
        pair.query(delete(STYLES, f"f_table_name IN ({', '.join(map(quoted_text, gone))})"))
    if has_new and not has_old:
        copy_table(pair, STYLES)
    elif has_new:
        new = f"{STAGED}.{STYLES}"
        pair.query(delete(STYLES, f"(f_table_name, styleName) IN ({select('f_table_name, styleName', new)})"))
        pair.query(update(STYLES, "useAsDefault = 0", f"f_table_name IN ({select('f_table_name', new)})"))
        pair.copy_rows(STYLES, instead={"id": "NULL"})
