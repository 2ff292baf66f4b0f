"""The exports that hold incidents, each with its date columns and its points."""

from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np

from ....core import limits
from ....core.errors import UserError, listed, quoted
from ....core.methods.prepare.import_incidents import Export, Settings, as_coded
from ....core.records.headers import coordinate_columns, date_columns
from ....core.records.values import numbers, plain_key
from ....core.space.places import are_degrees, are_swapped
from ....layers.reading.projection import WGS84, Crs, check_coordinates, metres_per_unit, transform
from ....layers.reading.times import longitude_at
from ....layers.run import Run
from .files import File, Sheet, files_in, sheets_of


def read_exports(run: Run) -> tuple[list[Export], Settings, Crs]:
    """The points are all in the CRS of the first."""
    files, found, passed_over = _files(run), [], []
    in_folder = Path(run.text("SOURCE")).is_dir()
    for done, file in enumerate(files):
        is_output = Path(file.gdal_path).resolve() in run.output_paths
        for sheet in sheets_of(file, run.text("ENCODING").strip(), skip_imported=in_folder):
            run.reading(done / len(files))
            if in_folder and sheet.is_result:
                if not is_output:
                    run.note(f'Passed over, as it is the result of an earlier import: "{sheet.name}".', warning=True)
                continue
            try:
                found.append(_export(run, sheet))
            except _NoIncidents as why:
                passed_over.append((sheet, str(why)))
                continue
            if is_output:
                raise UserError(
                    f'An output would overwrite "{file.name}", which is among the files to import. Choose a new '
                    "GeoPackage, or a file in another folder."
                )
            if sum(len(export.table) for export, _ in found) > limits.INCIDENTS:
                raise UserError(f"The files have more rows than the limit of {limits.INCIDENTS:,}. Leave some out.")
    if not any(len(export.table) for export, _ in found):
        filled = [pair for pair in passed_over if pair[0].table.size]
        raise UserError(max(filled, key=lambda pair: pair[0].table.size)[1] if filled else "No file holds any rows.")
    if passed_over:
        names = quoted(sheet.name for sheet, _ in passed_over)
        run.note(f"Passed over, as they lack the columns of dates or of places: {names}.", warning=True)
    crs = next((own for export, own in found if np.isfinite(export.xy).any()), found[0][1])
    exports = [replace(export, xy=transform(run, export.xy, own, crs)) for export, own in found]
    settings = Settings(
        run.text("ID_FIELD"),
        run.text("DATE_FORMAT"),
        run.text("TIME_ZONE").strip(),
        crs.isGeographic(),
        metres_per_unit(crs),
        partial(longitude_at, run, crs=crs),
    )
    return exports, settings, crs


class _NoIncidents(UserError):
    """A table of something else, such as the terms of use or the wards."""


def _files(run: Run) -> list[File]:
    source, pattern = Path(run.text("SOURCE")), run.text("FILES").strip().lower()
    if not source.exists():
        raise UserError(f'{run.label("SOURCE")} does not exist: "{source.name}".')
    files = list(files_in(source))
    names = [Path(file.name).name.lower() for file in files]
    # data.police.uk puts outcomes and stops, with much the same columns, beside the crimes.
    if not pattern and all(
        any(fnmatch(name, f"????-??-*-{kind}.csv*") for name in names) for kind in ("street", "*[sh]")
    ):
        pattern = "*-street.csv*"
        run.note("Only the files of street crimes were read. FILES chooses others.")
    chosen = [file for file, name in zip(files, names) if fnmatch(name, pattern or "*")]
    if not chosen:
        held = f"It holds {listed(names)}." if names else "It can read CSV, workbooks, GeoPackages and shapefiles."
        raise UserError(f'"{source.name}" has no file to import{f" named {pattern}" if pattern else ""}. {held}')
    return chosen


def _export(run: Run, sheet: Sheet) -> tuple[Export, Crs]:
    names = list(sheet.table.columns)
    spelled = {plain_key(name): name for name in reversed(names)}

    def columns(*parameters: str) -> list[str]:
        asked = [run.text(name) for name in parameters if run.given(name)]
        asked = asked[0].split(",") if len(asked) == 1 and plain_key(asked[0]) not in spelled else asked
        return [spelled.get(plain_key(name), "") for name in asked]

    if run.given("X_FIELD") != run.given("Y_FIELD"):
        raise UserError(f"Give both {run.label('X_FIELD')} and {run.label('Y_FIELD')}, or neither.")
    dates = columns("DATE_FIELDS") or date_columns(names)
    axes = columns("X_FIELD", "Y_FIELD") or ([] if sheet.xy is not None else coordinate_columns(names))
    has_dates, has_axes = bool(dates) and all(dates), bool(axes) and all(axes)
    if not has_dates or not (has_axes or (sheet.xy is not None and not axes)):
        lacking = run.label("DATE_FIELDS") if not has_dates else f"{run.label('X_FIELD')} and {run.label('Y_FIELD')}"
        message = (
            f'"{sheet.name}" lacks the columns for {lacking}. Its own are {quoted(names, 20) or "none"}. Name the '
            "right ones, delete any lines above the header, or leave the file out with FILES."
        )
        # Half an incident is more likely an export whose columns were renamed, and must not vanish.
        raise (UserError if len(sheet.table) and (has_dates or has_axes) else _NoIncidents)(message)
    xy, crs = sheet.xy, sheet.crs if sheet.crs and sheet.crs.isValid() else run.crs("CRS")
    if axes:
        xy = np.column_stack([numbers(as_coded(sheet.table[axis]), axis, lenient=True) for axis in axes])
        if not run.given("CRS") and are_swapped(xy):
            xy = xy[:, ::-1]
            run.note(f'The columns {quoted(axes)} of "{sheet.name}" were read as latitude and longitude.', warning=True)
        crs = run.crs("CRS") if run.given("CRS") else Crs()
        # Many exports have both pairs, and it is the longitude and latitude that are found unasked.
        if are_degrees(xy) and not (crs.isGeographic() or (crs.isValid() and run.given("X_FIELD"))):
            crs = Crs(WGS84)
    if not crs.isValid():
        raise UserError(f'The coordinates in "{sheet.name}" are not longitude and latitude. Give {run.label("CRS")}.')
    if (sound := np.isfinite(xy).all(axis=1) & xy.any(axis=1)).any():
        try:
            check_coordinates(run, xy[sound], crs, sheet.name)
        except UserError as error:
            raise UserError(str(error).replace("in the layer's properties", f"as {run.label('CRS')}")) from None
    return Export(sheet.name, sheet.table, dates, xy), crs
