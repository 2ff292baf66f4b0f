"""What an imported table says of itself: that it is ours, which files it came from, and its ledger."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from osgeo import gdal

from ....core.methods.prepare.ledger import Balance, Ledger
from ....layers.sql import quoted_name, rows_of, select
from ....layers.writing.files import has_content

MARK = "CRIME_DYNAMICS_IMPORT"  # the item of the table's metadata that holds its manifest
_VERSION = 2  # of the import's rules. Raise it when they change, so that stored tables are made again.


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """All that an import was made from, and what came of it."""

    settings: str
    pinned_settings: str  # the same with the guessed columns named, which gives the same table
    stamps: Mapping[str, str]  # by file on disk: its size and the time of its last change
    ledger: Ledger

    def as_metadata(self) -> dict[str, str]:
        return {MARK: json.dumps({"version": _VERSION} | asdict(self))}


@dataclass(frozen=True, kw_only=True)
class Earlier:
    """An import that a GeoPackage holds."""

    manifest: Manifest | None  # None if another version made it
    rows: int


@contextmanager
def _package(path: Path) -> Iterator[gdal.Dataset | None]:
    with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
        yield gdal.OpenEx(str(path), gdal.OF_VECTOR, ["GPKG"]) if has_content(path) else None


def is_ours(package: gdal.Dataset, table: str) -> bool:
    """By its mark. Version 0.2 left none, and is known by its first field, its index and its style together."""
    layer = package.GetLayerByName(table)
    if layer is None or layer.GetMetadataItem(MARK):
        return layer is not None
    table = layer.GetName()
    first = [(field.GetName(), field.GetAlternativeName()) for field in layer.schema[:1]]
    indexes = [name for (name,) in rows_of(package, "SELECT name FROM sqlite_master WHERE type = 'index'")]
    if [name for name, _ in first] != ["date"] or f"{table}_date" not in indexes:
        return False
    has_styles = package.GetLayerByName("layer_styles") is not None
    styles = rows_of(package, "SELECT f_table_name, styleName, description FROM layer_styles") if has_styles else []
    return [table, "Incidents", "Incidents"] in styles


def earlier_import(path: Path, table: str) -> Earlier | None:
    """None unless this tool made the table."""
    with _package(path) as package:
        if package is None or not is_ours(package, table):
            return None
        layer = package.GetLayerByName(table)
        return Earlier(manifest=_manifest(layer.GetMetadataItem(MARK)), rows=layer.GetFeatureCount())


def _manifest(text: str | None) -> Manifest | None:
    try:
        stored = json.loads(text or "{}")
        if stored.get("version") != _VERSION:
            return None
        balances = [Balance(**balance) for balance in stored["ledger"]["balances"]]
        ledger = Ledger(**stored["ledger"] | {"balances": balances})
        return Manifest(
            settings=stored["settings"],
            pinned_settings=stored["pinned_settings"],
            stamps=stored["stamps"],
            ledger=ledger,
        )
    except (ValueError, KeyError, TypeError, AttributeError):  # it was edited by hand
        return None


def rows_by_day(path: Path, table: str) -> dict[str, int]:
    """Of an imported table, by days such as "2024-03-01"."""
    with _package(path) as package:
        statement = select("substr(date, 1, 10) AS day, count(*)", quoted_name(table)) + " GROUP BY day"
        return {day: rows for day, rows in rows_of(package, statement) if day}
