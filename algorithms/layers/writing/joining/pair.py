"""A user's GeoPackage with a staged one attached, so that SQL can copy from that into this."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from osgeo import gdal

from ...sql import insert_selected, quoted_name, quoted_text, rows_of, select

TARGET, STAGED = "main", "staged"


class Pair:
    def __init__(self, target: gdal.Dataset, staged: Path) -> None:
        self._target = target
        self.query(f"ATTACH {quoted_text(str(staged))} AS {STAGED}")

    def query(self, statement: str) -> list[list[Any]]:
        return rows_of(self._target, statement)

    def values(self, value: str, source: str, condition: str = "") -> list[Any]:
        return [found for (found,) in self.query(select(value, source, condition))]

    def columns(self, table: str, file: str = TARGET) -> list[str]:
        return self.values("name", f"pragma_table_info({quoted_text(table)}, {quoted_text(file)})")

    def has(self, table: str, file: str = TARGET) -> bool:
        return bool(self.columns(table, file))

    def create(self, table: str, *kinds: str) -> None:
        """In the target, the staged table itself ("table"), its indexes ("index") or its triggers ("trigger")."""
        for kind in kinds:
            own = f"tbl_name = {quoted_text(table)} AND type = {quoted_text(kind)} AND sql IS NOT NULL"
            for statement in self.values("sql", f"{STAGED}.sqlite_master", own):
                self.query(statement)

    def copy_whole(self, table: str) -> None:
        """Into an empty table made by `create`. SQLite then copies the stored rows without decoding them."""
        self.query(insert_selected(table, [], select("*", f"{STAGED}.{quoted_name(table)}")))

    def copy_rows(
        self, table: str, condition: str = "", *, instead: Mapping[str, str] | None = None, if_free: bool = False
    ) -> None:
        """In the columns that both tables have. `instead` gives some columns another value, as SQL."""
        staged = {name.lower(): quoted_name(name) for name in self.columns(table, STAGED)} | dict(instead or {})
        names = [name for name in map(str.lower, self.columns(table)) if name in staged]
        rows = select(", ".join(staged[name] for name in names), f"{STAGED}.{quoted_name(table)}", condition)
        self.query(insert_selected(table, names, rows, if_free=if_free))
