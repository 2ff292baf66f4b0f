"""The tables in a file of any format. A file that may hold incidents is read whole, or the run stops."""

import datetime
import json
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from osgeo import gdal, ogr

from ....core.errors import Cancelled, UserError
from ....core.methods.prepare.import_incidents.columns import Table, text_column, unique_names
from ....core.methods.prepare.import_incidents.header import has_dated_lines, header_row
from ....core.progress import Progress, check_cancel
from ....layers import wkb
from ....layers.reading.projection import Crs
from ....layers.writing.files import is_document_mark
from .files import DAMAGE, File
from .stored import is_ours
from .text import is_prose, opened_text, read_text

_TEXT, _MAYBE_TEXT = (".csv", ".tsv", ".tab", ".psv"), (".txt", ".dat", "")
_OLD_WORKBOOKS = {  # as plain grids of text, so that their header is found as any other's
    "OGR_ODS_HEADERS": "DISABLE",
    "OGR_ODS_FIELD_TYPES": "STRING",
    "OGR_XLS_HEADERS": "DISABLE",
    "OGR_XLS_FIELD_TYPES": "STRING",
}
_LAYERS = ["GPKG", "ESRI Shapefile", "GeoJSON", "GeoJSONSeq", "ESRIJSON", "FlatGeobuf", "OpenFileGDB", "SQLite"]
_LAYERS += ["KML", "LIBKML", "Parquet", "ODS", "XLS"]  # none that can point to another file or to a server
_CANCEL_ROWS = 10_000


@dataclass(frozen=True)
class Sheet:
    """A table as its file holds it."""

    table: Table
    crs: Crs | None = None  # of a layer's own points
    titles: Sequence[Sequence[str]] = ()  # the rows above its header
    is_ours: bool = False  # a result of this plugin, which was not read


def sheets_of(file: File, encoding: str, progress: Progress, *, skip_ours: bool) -> list[Sheet]:
    """None if the file is plainly no export."""
    try:
        if file.is_no_export or (file.suffix in _MAYBE_TEXT and is_prose(file)):
            return []
        if file.suffix in (*_TEXT, *_MAYBE_TEXT):
            table, titles = read_text(file, encoding, progress)
            return [Sheet(table, titles=titles)]
        if file.suffix in (".xlsx", ".xlsm"):
            return _workbook(file, progress)
        if file.suffix in (".json", ".jsonl", ".ndjson") and (sheets := _json(file, encoding)) is not None:
            return sheets
        return _layers(file, encoding, progress, skip_ours=skip_ours)
    except PermissionError:
        raise file.unreadable("cannot be opened", "Close it in the program that holds it") from None
    except DAMAGE as error:
        raise file.unreadable(f"is damaged or cut off ({getattr(error, 'strerror', '') or error})") from None


def _grid(file: File, rows: list[list[str]]) -> Sheet:
    """A sheet's cells, from its header down."""
    first = next((at for at, row in enumerate(rows) if any(row)), len(rows))
    rows = rows[first:]
    filled = [[cell for cell in row if cell] for row in rows[:50]]
    if max(map(len, filled), default=0) < 2:
        lines = [cell for row in filled for cell in row]
        if has_dated_lines(lines) and re.search("[,;\t|]", lines[-1]):
            cause = "has each whole row in one cell, as when a CSV is opened with the wrong separator"
            raise file.unreadable(cause, "Import the CSV itself, or split the cells with Text to Columns")
    if (header := header_row(rows)) is None:
        if has_dated_lines([" ".join(row) for row in filled]):
            raise file.unreadable("has a sheet with no header", "Put the columns' names in its first row")
        return Sheet(Table(file.name, {}))
    columns = list(zip_longest(*rows[header:], fillvalue=""))
    names = unique_names(column[0] for column in columns)
    named = {title: text_column(_without_midnights(column[1:])) for title, column in zip(names, columns) if any(column)}
    return Sheet(Table(file.name, named), titles=rows[:header])


def _without_midnights(cells: Sequence[str]) -> Sequence[str]:
    """A workbook gives a plain date as its midnight."""
    are_dates = all(re.fullmatch(r"2\d{3}-\d\d-\d\d 00:00:00", cell) for cell in cells if cell)
    return [cell[:10] for cell in cells] if are_dates else cells


def _workbook(file: File, progress: Progress) -> list[Sheet]:
    import openpyxl

    grids: dict[str, list[list[str]]] = {}
    with file.unpacked() as raw, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of styles and extensions that it does not read
        try:
            for sheet in openpyxl.load_workbook(raw, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state too few rows
                rows = _cancellable(sheet.iter_rows(values_only=True), progress)
                grids[sheet.title] = [list(map(_as_text, row)) for row in rows]
        except (Cancelled, MemoryError):
            raise
        except Exception:  # openpyxl raises whatever its zip and XML readers do
            cause = "is damaged, has a password, or is no workbook"
            raise file.unreadable(cause, "Save it again from your spreadsheet, with no password") from None
    return [_grid(part, grids[title]) for title, part in file.parts(list(grids)).items()]


def _cancellable(rows: Any, progress: Progress) -> Iterator[Any]:
    for done, row in enumerate(rows):
        if done % _CANCEL_ROWS == 0:
            check_cancel(progress)
        yield row


def _as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, datetime.timedelta):
        value = (datetime.datetime.min + value % datetime.timedelta(days=1)).time()
    if isinstance(value, datetime.datetime | datetime.time):
        return value.isoformat(timespec="seconds").replace("T", " ")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _json(file: File, encoding: str) -> list[Sheet] | None:
    """The records of an API's answer, or of a file with one to a line. None if they are features on a map."""
    with opened_text(file, encoding) as stream:
        text = stream.read().strip()
    try:
        by_line = re.match(r"\{.*\}\s*\n\s*\{", text)
        content = (
            [json.loads(line) for line in text.split("\n") if line.strip()] if by_line else json.loads(text or "[]")
        )
    except json.JSONDecodeError as error:
        raise file.unreadable(f"is damaged or cut off ({error})") from None
    if isinstance(content, dict) and {"findings", "data_notes"} <= set(content):
        return [Sheet(Table(file.name, {}), is_ours=True)]
    records = _records(content)
    if records and "geometry" in records[0] and {"properties", "attributes"} & set(records[0]):
        return None
    if not records:
        if len(re.findall(r'"\d{4}-\d\d-\d\d', text)) > 2:
            raise file.unreadable("holds dates, but no list of records with named values", "Export it as CSV")
        return []
    rows = [dict(_flattened(record.get("attributes", record) if len(record) == 1 else record)) for record in records]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    columns = [text_column([row.get(key, "") for row in rows]) for key in keys]
    return [Sheet(Table(file.name, dict(zip(unique_names(keys), columns))))]


def _records(content: object) -> list[dict[str, Any]]:
    """The longest list of objects, however deep an API has wrapped it."""
    if isinstance(content, dict) and "features" in content:  # its list of fields may be longer
        return _records(content["features"])
    if isinstance(content, dict):
        return max(map(_records, content.values()), key=len, default=[])
    return content if isinstance(content, list) and all(isinstance(item, dict) for item in content) else []


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _as_text(value)


def _layers(file: File, encoding: str, progress: Progress, *, skip_ours: bool) -> list[Sheet]:
    options = {".shp": [f"ENCODING={encoding}"] if encoding else [], ".geojson": ["DATE_AS_STRING=YES"]}
    path = f"/vsigzip/{file.gdal_path}" if file.name.lower().endswith(".gz") else file.gdal_path
    try:
        with gdal.ExceptionMgr(useExceptions=True), gdal.config_options(_OLD_WORKBOOKS), gdal.quiet_errors():
            dataset = gdal.OpenEx(
                path, gdal.OF_VECTOR, _LAYERS, options.get(file.suffix.replace(".json", ".geojson"), [])
            )
            layers = [dataset.GetLayer(at) for at in range(dataset.GetLayerCount())]
            layers = [layer for layer in layers if layer.GetName() != "layer_styles"]
            is_briefing = any(is_document_mark(layer.GetMetadataItem("DESCRIPTION")) for layer in layers)
            sheets = []
            for title, part in file.parts([layer.GetName() for layer in layers]).items():
                if skip_ours and file.suffix == ".gpkg" and (is_briefing or is_ours(dataset, title)):
                    sheets.append(Sheet(Table(part.name, {}), is_ours=True))
                else:
                    sheets.append(_layer(part, file.suffix, dataset.GetLayerByName(title), progress))
            return sheets
    except RuntimeError:
        if file.suffix == ".shp":
            raise file.unreadable("is damaged, or lacks its .shx or its .dbf") from None
        cause = "is damaged, or is in a format that cannot be imported"
        raise file.unreadable(cause, "Get it again as CSV, a workbook or a GeoPackage") from None


def _layer(file: File, suffix: str, layer: ogr.Layer, progress: Progress) -> Sheet:
    readers = list(enumerate(map(_text_reader, layer.schema)))
    rows, shapes = [], []
    for feature in _cancellable(layer, progress):  # GDAL's quicker stream fails on a FlatGeobuf row with no shape
        rows.append([read(feature, at) for at, read in readers])
        shape = feature.GetGeometryRef()
        shapes.append(None if shape is None else bytes(shape.ExportToIsoWkb(ogr.wkbNDR)))
    if len(rows) < layer.GetFeatureCount() and suffix != ".shp":  # a shapefile counts its deleted rows too
        raise file.unreadable(f"is damaged: only {len(rows):,} of its {layer.GetFeatureCount():,} rows can be read")
    if suffix in (".ods", ".xls"):
        return _grid(file, rows)
    if suffix == ".shp" and not readers:
        raise file.unreadable("lacks its .dbf, which holds the dates")
    if any(not text.isascii() and re.search("[\udc80-\udcff]", text) for text in map("".join, rows)):
        raise UserError(f'"{file.name}" is not in the encoding UTF-8. Give its own as ENCODING, such as windows-1252.')
    names = unique_names(field.GetName() for field in layer.schema)
    columns = {title: text_column(cells) for title, cells in zip(names, zip(*rows))}
    if not any(shapes):
        return Sheet(Table(file.name, columns))
    return Sheet(Table(file.name, columns, wkb.points(shapes)), _crs(layer.GetSpatialRef()))


def _crs(reference: Any) -> Crs:
    if reference is None or reference.GetName().startswith("Undefined"):
        return Crs()
    code = reference.GetAuthorityCode(None)
    return Crs(f"{reference.GetAuthorityName(None)}:{code}") if code else Crs.fromWkt(reference.ExportToWkt())


def _text_reader(field: ogr.FieldDefn) -> Callable[[ogr.Feature, int], str]:
    """For a feature and the field's position in it. NULL gives an empty string."""
    kind, is_plain = field.GetType(), field.GetSubType() == ogr.OFSTNone
    if kind == ogr.OFTString or (kind in (ogr.OFTInteger, ogr.OFTInteger64) and is_plain):
        return ogr.Feature.GetFieldAsString
    if kind == ogr.OFTDateTime:
        return ogr.Feature.GetFieldAsISO8601DateTime
    if kind == ogr.OFTDate:
        return lambda feature, at: feature.GetFieldAsString(at).replace("/", "-")
    if kind == ogr.OFTBinary:
        return lambda feature, at: ""
    value_of = ogr.Feature.GetFieldAsDouble if kind == ogr.OFTReal else ogr.Feature.GetField  # which is far slower
    return lambda feature, at: _as_text(value_of(feature, at)) if feature.IsFieldSetAndNotNull(at) else ""
