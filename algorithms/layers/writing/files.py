"""What is on disk at a path."""

import time
from collections.abc import Callable
from pathlib import Path

from osgeo import gdal

from ..sql import rows_of

STYLES = "layer_styles"  # the table in which QGIS keeps a GeoPackage's styles
_PAGE_BYTES = 2**15
# The formats that can hold any result's fields and shapes. QGIS offers others, such as DXF and GPX, that cannot.
LAYER_DRIVERS = {
    ".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".csv": "CSV", ".xlsx": "XLSX", ".ods": "ODS", ".geojson": "GeoJSON",
    ".geojsonl": "GeoJSONSeq", ".geojsons": "GeoJSONSeq", ".kml": "KML", ".gml": "GML", ".fgb": "FlatGeobuf",
    ".tab": "MapInfo File", ".gdb": "OpenFileGDB", ".sqlite": "SQLite", ".sql": "PGDump", ".parquet": "Parquet",
    ".arrow": "Arrow",
}  # fmt: skip
# The files that belong to one of each format: {stem} is its name without the ending, and {name} with it.
_JOURNALS = ("{name}-wal", "{name}-shm", "{name}-journal")
_OF_RASTERS = ("{name}.aux.xml", "{name}.ovr", "{stem}.tfw")
_SIDECARS = {
    ".shp": tuple(f"{{stem}}.{ending}" for ending in ("shx", "dbf", "prj", "qpj", "cpg", "qix", "sbn", "sbx")),
    ".tab": ("{stem}.dat", "{stem}.map", "{stem}.id", "{stem}.ind"),
    ".gml": ("{stem}.xsd", "{stem}.gfs"),
    ".csv": ("{stem}.csvt",),
    ".gpkg": _JOURNALS,
    ".sqlite": _JOURNALS,
    ".tif": _OF_RASTERS,
    ".tiff": _OF_RASTERS,
}
_FIRST_VERSIONS = {int.from_bytes(b"GP10", "big"): "1.0", int.from_bytes(b"GP11", "big"): "1.1"}
_TRIES, _PAUSE_SECONDS = 8, 0.2  # a virus scanner or a backup lets go within about a second

# Version 0.2 marked only the first table of a briefing's GeoPackage, and 0.1 none. Their tables are known by name.
_FIRST_TABLE_MARK = "Part of a Crime Dynamics briefing"
_SIGN_OF_VERSION_0_1 = {"change", "hot_spots", "chance_next_period"}
_MAPS_OF_0_1 = _SIGN_OF_VERSION_0_1 | set("highest_rates trends zones forecast trip_flows trips_by_area".split())
_MAPS_OF_0_2 = _MAPS_OF_0_1 | set(
    "page_one compstat alert_incidents alerts patrol_plan hot_places streets city".split()
)
_UNSTYLED_OF_BOTH = {"change_by_category", "zone_curves", "compstat_table"}


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def files_of(path: Path) -> list[Path]:
    """Those that exist of a file and its own format's companions, such as a shapefile's .dbf."""
    names = [pattern.format(stem=path.stem, name=path.name) for pattern in _SIDECARS.get(path.suffix.lower(), ())]
    return [file for file in (path, *map(path.with_name, names)) if file.is_file()]


def patiently(change: Callable[..., object], *arguments: object) -> None:
    """On Windows a file cannot be replaced or removed while any program has it open, if only for a moment."""
    for _ in range(_TRIES - 1):
        try:
            change(*arguments)
            return
        except PermissionError:
            time.sleep(_PAUSE_SECONDS)
    change(*arguments)


def is_held(file: Path) -> bool:
    """Whether another program keeps it from being replaced. Renaming it to itself asks, and changes nothing."""
    try:
        patiently(file.rename, file)
    except PermissionError:
        return True
    return False


def create_package(path: Path, *options: str) -> gdal.Dataset:
    """An empty GeoPackage. Its pages are larger than SQLite's own, so that a large table takes fewer writes."""
    with gdal.config_option("OGR_SQLITE_PRAGMA", f"page_size={_PAGE_BYTES}"):
        return gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown, list(options))


def create_like(package: Path, path: Path) -> None:
    """An empty GeoPackage of the same version as another, whose triggers and catalogue then suit that one."""
    opened = gdal.OpenEx(str(package), gdal.OF_VECTOR | gdal.OF_UPDATE, ["GPKG"])
    ((kind,),), ((number,),) = (rows_of(opened, f"PRAGMA {name}") for name in ("application_id", "user_version"))
    version = _FIRST_VERSIONS.get(kind, f"1.{min(max(number // 100 % 100, 2), 4)}")  # 10300 is 1.3
    create_package(path, f"VERSION={version}").FlushCache()


def tables_of(path: Path) -> list[str]:
    """The data tables of a GeoPackage, or the sheets of a workbook; none if it is neither."""
    return list(_descriptions(path))


def _descriptions(path: Path) -> dict[str, str]:
    with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
        options = ["LIST_ALL_TABLES=YES"] if path.suffix.lower() == ".sqlite" else []
        dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR, open_options=options) if has_content(path) else None
        tables = [dataset.GetLayer(index) for index in range(dataset.GetLayerCount())] if dataset else []
        return {table.GetName(): table.GetMetadataItem("DESCRIPTION") for table in tables if table.GetName() != STYLES}


def document_mark(tool: str) -> str:
    """The description of each table that a document, such as the briefing, puts in a GeoPackage."""
    return f"Made by Crime Dynamics: {tool}"


def is_document_mark(description: str | None) -> bool:
    return description == _FIRST_TABLE_MARK or (description or "").startswith(document_mark(""))


def tables_made_by(tool: str, path: Path) -> list[str]:
    """The tables that an earlier run of this document put in a GeoPackage."""
    descriptions = _descriptions(path)
    marked = [table for table, description in descriptions.items() if description == document_mark(tool)]
    if tool == "briefing" and descriptions and not marked:
        return _of_an_unmarked_briefing(path, descriptions)
    return marked


def _of_an_unmarked_briefing(path: Path, descriptions: dict[str, str]) -> list[str]:
    """Those versions stored a style with each map, which a user's own table called "streets" or "zones" lacks."""
    styled = _styled_tables(path)
    if _FIRST_TABLE_MARK in descriptions.values():
        maps = _MAPS_OF_0_2
    elif styled >= _SIGN_OF_VERSION_0_1:
        maps = _MAPS_OF_0_1
    else:
        return []
    ours = (maps & styled) | _UNSTYLED_OF_BOTH
    return [table for table, text in descriptions.items() if text == _FIRST_TABLE_MARK or (table in ours and not text)]


def _styled_tables(path: Path) -> set[str]:
    with gdal.ExceptionMgr(useExceptions=False), gdal.quiet_errors():
        dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR)
        return {style["f_table_name"] for style in dataset.GetLayerByName(STYLES) or ()}
