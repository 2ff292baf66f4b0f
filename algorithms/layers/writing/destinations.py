"""Where outputs go: in the format that the name says, never onto an input, and never over a file's other tables."""

import itertools
import os
import re
from dataclasses import dataclass
from pathlib import Path

from osgeo import gdal
from qgis.core import (
    QgsDataSourceUri,
    QgsProcessing,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFile,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterDestination,
    QgsProperty,
    QgsProviderRegistry,
)

from ...core.errors import UserError, listed, quoted
from ..run import Run
from ..sources import stored_in
from .databases import postgres_table
from .files import LAYER_DRIVERS, files_of, has_content, is_held, tables_made_by, tables_of
from .packs import earlier_packs

_UNNAMED = (None, "", QgsProcessing.TEMPORARY_OUTPUT)
_REWRITTEN_WHOLE = (".xlsx", ".ods", ".sqlite", ".db")  # formats of several tables that cannot be changed in place
_OF_SQLITE = ("sqlite_sequence", "geometry_columns", "spatial_ref_sys")


@dataclass(frozen=True)
class Destination:
    path: Path | None = None  # None for a temporary layer, a database, or a layer to append to
    table: str = ""  # of a layer in a GeoPackage
    database: QgsDataSourceUri | None = None  # a table in PostgreSQL


def plan_destinations(run: Run) -> dict[str, Destination]:
    """The outputs that were asked for. Checked before the analysis, so that a bad path costs no wait."""
    names = [parameter.name() for parameter in run.algorithm.destinationParameterDefinitions()]
    asked = {name: _file_and_table(run, name) for name in names if run.given(name)}
    if (project := asked.get("PROJECT", (None,))[0]) and run.parameters.get("GEOPACKAGE") in _UNNAMED:
        asked["GEOPACKAGE"] = (
            _beside(project, run.algorithm.name()),
            "",
        )  # a project is of no use once its layers are gone
    inputs, planned = _input_files(run), {}
    for name, (path, table) in asked.items():
        if path is None:
            planned[name] = Destination(database=_database_table(run, name))
            continue
        is_package = path.suffix.lower() == ".gpkg"
        earlier: list[str] = [other.table.lower() for other in planned.values() if other.path == path]
        _refuse_inputs(run, name, path, table, inputs)
        if is_package and _is(run, name, QgsProcessingParameterFeatureSink):
            table = table or (f"{path.stem}_{name.lower()}" if earlier else path.stem)
        if earlier and (not table or table.lower() in earlier or "" in earlier):
            raise UserError(f'Two outputs would be written to "{path.name}". Give {run.label(name)} a file of its own.')
        _require_format(run, name, path)
        _require_writable(run, name, path)
        if _is(run, name, QgsProcessingParameterFeatureSink):
            refuse_lost_tables(run, name, path, [table or path.stem])
        is_sqlite = path.suffix.lower() == ".sqlite"
        planned[name] = Destination(path, table if is_package else (table or path.stem) if is_sqlite else "")
    return planned


def _beside(project: Path, tool: str) -> Path:
    """The project's own GeoPackage if it has one; the user did not name this file, so it must be none of theirs."""
    names = (f"{project.stem}_{number}" if number > 1 else project.stem for number in itertools.count(1))
    paths = (project.with_name(f"{name}.gpkg") for name in names)
    return next(path for path in paths if not path.exists() or (project.exists() and tables_made_by(tool, path)))


def _is(run: Run, name: str, kind: type) -> bool:
    return isinstance(run.algorithm.parameterDefinition(name), kind)


def refuse_overwritten_inputs(run: Run, planned: dict[str, Destination]) -> None:
    """Again, once the agency's file has added its layers to the inputs."""
    inputs = _input_files(run)
    for name, destination in planned.items():
        if destination.path is None:
            _database_table(run, name)
        else:
            _refuse_inputs(run, name, destination.path, destination.table, inputs)


def _refuse_inputs(run: Run, name: str, path: Path, table: str, inputs: list[tuple[Path, str]]) -> None:
    for (file, layer), replaced in itertools.product(inputs, files_of(path)):
        if file.exists() and replaced.samefile(file) and (not table or table.lower() == layer.lower()):
            raise UserError(f'{run.label(name)} would overwrite the input "{replaced.name}". Choose another file.')


def _database_table(run: Run, name: str) -> QgsDataSourceUri | None:
    """Never one that an input reads: as a table, in a query, or through OGR."""
    value = run.parameters[name]
    appends = isinstance(value, QgsProcessingOutputLayerDefinition) and value.useRemapping()
    target = postgres_table(_destination_text(run, name))
    if target is None:
        return None
    for source in (source for sources in run.opened.values() for source in sources):
        if (uri := getattr(source, "in_database", None)) is None:
            continue
        same_database = (uri.database() or uri.service()) == (target.database() or target.service())
        same_table = (uri.schema() or "public", uri.table()) == (target.schema() or "public", target.table())
        in_query = uri.table().startswith("(") and re.search(rf"(?i)\b{re.escape(target.table())}\b", uri.table())
        if same_database and (same_table or in_query):
            raise UserError(f'{run.label(name)} would overwrite the input "{target.table()}". Choose another table.')
    return None if appends else target


def _require_format(run: Run, name: str, path: Path) -> None:
    if _is(run, name, QgsProcessingParameterFolderDestination):
        return
    if _is(run, name, QgsProcessingParameterFeatureSink):
        endings = [ending for ending, driver in LAYER_DRIVERS.items() if gdal.GetDriverByName(driver)]
    elif _is(run, name, QgsProcessingParameterRasterDestination):
        endings = [".tif", ".tiff"]
    else:
        endings = re.findall(r"\*(\.\w+)", run.algorithm.parameterDefinition(name).fileFilter())
    if path.suffix.lower() not in endings:
        raise UserError(
            f'{run.label(name)} cannot be written as "{path.name}". End its name with '
            f"{listed(endings, len(endings)).replace(' and ', ' or ')}."
        )


def _require_writable(run: Run, name: str, path: Path) -> None:
    is_folder = _is(run, name, QgsProcessingParameterFolderDestination)
    try:
        (path if is_folder else path.parent).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"The folder for {run.label(name)} cannot be made: {error}") from None
    if path.is_dir() != is_folder or not all(os.access(at, os.W_OK) for at in (path, path.parent) if at.exists()):
        raise UserError(f'{run.label(name)} cannot be written: "{path.name}" is a folder, or is read-only.')
    if is_folder:
        require_free(run, name, earlier_packs(path))
    elif path.suffix.lower() != ".gpkg" or not has_content(path):
        require_free(run, name, files_of(path))
    else:
        with gdal.ExceptionMgr(useExceptions=True):
            try:
                gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE, ["GPKG"])
            except RuntimeError:
                raise UserError(
                    f'{run.label(name)} cannot be written: "{path.name}" is locked by another program, or is not a '
                    "GeoPackage. Close it there, or choose another file."
                ) from None


def require_free(run: Run, name: str, files: list[Path]) -> None:
    """Stop if a program has any of these files open, where that keeps it from being replaced."""
    if (held := next(filter(is_held, files), None)) is None:
        return
    project = run.context.project()
    layers = project.mapLayers().values() if project else ()
    shown = [layer for layer in layers if (file := stored_in(layer)) and held in files_of(file.path.resolve())]
    if shown:
        cure = f'QGIS has it open, as the layer "{shown[0].name()}". Remove that layer, or choose another name'
    else:
        cure = "another program has it open. Close it there, or choose another name"
    raise UserError(f'{run.label(name)} cannot replace "{held.name}": {cure}. No output was changed.')


def refuse_lost_tables(run: Run, name: str, path: Path, written: list[str]) -> None:
    """A workbook's other sheets could be copied only without their formulas and formats."""
    if path.suffix.lower() in _REWRITTEN_WHOLE:
        ours = {re.sub(r"\W", "_", table.lower())[:31] for table in (*written, *_OF_SQLITE)}
        if lost := [table for table in tables_of(path) if re.sub(r"\W", "_", table.lower())[:31] not in ours]:
            raise UserError(
                f'{run.label(name)} would replace "{path.name}", and lose its {quoted(lost)}. Choose another file.'
            )


def _destination_text(run: Run, name: str) -> str:
    value = run.parameters[name]
    value = value.sink if isinstance(value, QgsProcessingOutputLayerDefinition) else value
    return value.valueAsString(run.context.expressionContext())[0] if isinstance(value, QgsProperty) else str(value)


def _file_and_table(run: Run, name: str) -> tuple[Path | None, str]:
    value, is_sink = run.parameters[name], _is(run, name, QgsProcessingParameterFeatureSink)
    if isinstance(value, QgsProcessingOutputLayerDefinition) and value.useRemapping():
        return None, ""
    text = _destination_text(run, name)
    if text.startswith("ogr:dbname"):
        uri = QgsDataSourceUri(text.removeprefix("ogr:"))
        return Path(uri.database()).resolve(), uri.table()
    provider, colon, _ = text.partition(":")
    if text == QgsProcessing.TEMPORARY_OUTPUT and not is_sink:
        text = run.algorithm.parameterDefinition(name).generateTemporaryDestination(run.context)
    elif text == QgsProcessing.TEMPORARY_OUTPUT or (
        colon and provider in (*QgsProviderRegistry.instance().providerList(), "postgis")
    ):
        return None, ""
    text, _, table = text.partition("|layername=")
    path = Path(text).resolve()
    # The ".2024" of "crime.2024" is no extension.
    whole = re.fullmatch(r"\.[A-Za-z]{2,4}" if is_sink else r"\.[^\W\d]\w*", path.suffix)
    if whole or path.suffix.lower() in LAYER_DRIVERS or _is(run, name, QgsProcessingParameterFolderDestination):
        return path, table
    return path.with_name(f"{path.name}.{run.algorithm.parameterDefinition(name).defaultFileExtension()}"), table


def _input_files(run: Run) -> list[tuple[Path, str]]:
    """Each input's file, and its table there."""
    files = [
        (Path(run.text(parameter.name())), "")
        for parameter in run.algorithm.parameterDefinitions()
        if isinstance(parameter, QgsProcessingParameterFile) and run.given(parameter.name())
        # The set-up reads an agency's file in order to write it again.
        if parameter.name() != "AGENCY" or run.algorithm.fills_empty_parameters
    ]
    for source in (source for sources in run.opened.values() for source in sources if source):
        for file in filter(None, [source.file, *getattr(source, "joined_files", ())]):
            table = file.table
            if isinstance(table, int):
                names = tables_of(file.path) if file.path.suffix.lower() == ".gpkg" else []
                table = names[table] if table < len(names) else ""
            files.append((file.path, table))
    return files
