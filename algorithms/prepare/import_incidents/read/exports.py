"""From the files of a source to the imported rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ....core import limits
from ....core.errors import UserError, listed, quoted
from ....core.methods.prepare.import_incidents import Export, Imported, ImportRules, import_incidents
from ....core.methods.prepare.import_incidents.columns import column_key
from ....core.methods.prepare.import_incidents.ground import written_points
from ....core.methods.prepare.import_incidents.layouts import ColumnChoices, Layout, sort_tables
from ....core.methods.prepare.import_incidents.own_results import own_results
from ....core.methods.prepare.import_incidents.times import DateRules
from ....core.progress import Progress, part, stages
from ....core.records.roles import Roles
from ....core.space.places import are_degrees, are_swapped
from ....layers.reading.offence_table import usual_offences
from ....layers.reading.projection import WGS84, Crs, check_coordinates, metres_per_unit, transform
from ....layers.reading.times import longitude_at
from ....layers.run import Run
from .files import File, files_in, matches
from .request import Request, items_of
from .tables import Sheet, sheets_of


@dataclass(frozen=True)
class _Found:
    file: File
    sheet: Sheet


def _chosen_roles(request: Request) -> Roles:
    if bool(request.x_field) != bool(request.y_field):
        raise UserError("Give both the X column (X_FIELD) and the Y column (Y_FIELD), or neither.")
    return Roles(
        date=items_of(request.date_fields),
        end=items_of(request.end_fields),
        reported=items_of(request.reported_fields),
        id=request.id_field,
        x=request.x_field,
        y=request.y_field,
    )


class Reading:
    """One import. It gathers what there is to say, which the ledger then keeps."""

    def __init__(self, run: Run, request: Request, outputs: Sequence[Path]) -> None:
        self.run, self.request, self.outputs = run, request, outputs
        self.chosen = _chosen_roles(request)
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def imported(self, progress: Progress) -> tuple[Imported, Crs]:
        """The rows, and the CRS of their points: that of the first export with any."""
        request = self.request
        layouts, found = self._exports(self._tables(part(progress, 0, 0.6)))
        points = [self._points(layout, each.sheet.crs) for layout, each in zip(layouts, found)]
        crs = next((own for xy, own in points if np.isfinite(xy).any()), Crs(WGS84))
        exports = [
            Export(layout, transform(self.run, xy, own, crs), self._name_on_disk(each.file))
            for layout, each, (xy, own) in zip(layouts, found, points)
        ]
        some = np.concatenate([export.xy[:: 1 + len(export.xy) // 1000] for export in exports])
        dates = DateRules(
            date_format=request.date_format, zone=request.time_zone, longitude=longitude_at(self.run, some, crs)
        )
        rules = ImportRules(
            chosen=self.chosen, dates=dates, in_degrees=crs.isGeographic(), metres_per_unit=metres_per_unit(crs)
        )
        imported = import_incidents(exports, rules, part(progress, 0.6, 1))
        ledger = imported.ledger
        ledger = replace(ledger, notes=[*self.notes, *ledger.notes], warnings=[*self.warnings, *ledger.warnings])
        return replace(imported, ledger=ledger), crs

    def _name_on_disk(self, file: File) -> str:
        source = self.request.source
        return source.name if file.on_disk == source else file.on_disk.relative_to(source).as_posix()

    def files(self) -> list[File]:
        """Those that will be opened."""
        source, patterns = self.request.source, self.request.patterns
        files = files_in(source, patterns)
        # data.police.uk puts outcomes and stops, with much the same columns, beside the crimes.
        beside = ["????-??-*-outcomes.csv*", "????-??-*-stop-and-search.csv*"]
        others = [file for file in files if matches(file.name, beside)]
        is_chosen = any(not pattern.startswith("!") for pattern in patterns)
        if others and not is_chosen and any(matches(file.name, ["????-??-*-street.csv*"]) for file in files):
            self.notes.append("Only the files of street crimes were read, not outcomes or stops. FILES chooses others.")
            return [file for file in files if not matches(file.name, beside)]
        if all(file.is_no_export for file in files):
            names = [file.name for file in files_in(source, [])]
            named = f" named {self.request.files}" if patterns else ""
            held = f" It holds {listed(names)}." if names else ""
            raise UserError(
                f'"{source.name}" has no file to import{named}.{held} CSV, workbooks, JSON and map layers can be read.'
            )
        return files

    def _tables(self, progress: Progress) -> list[_Found]:
        """Every table with rows, but for this plugin's own results."""
        found: list[_Found] = []
        in_folder, no_exports, results, empty = self.request.source.is_dir(), [], [], []
        for file, step in stages(self.files(), progress):
            sheets = sheets_of(file, self.request.encoding, step, skip_ours=in_folder)
            is_output = file.on_disk.resolve() in self.outputs
            no_exports += [] if sheets or is_output else [file.name]
            for sheet in sheets:
                if sheet.is_ours or (in_folder and list(sheet.table.columns)[:2] == ["reason", "file"]):
                    results += [] if is_output else [sheet.table.name]
                elif sheet.table.empty_rows.all():
                    empty += [] if is_output else [sheet.table.name]
                else:
                    found.append(_Found(file, sheet))
            if sum(len(each.sheet.table) for each in found) > limits.INCIDENTS:
                raise UserError(f"The files have more rows than the limit of {limits.INCIDENTS:,}. Leave some out.")
        of_tools = own_results([each.sheet.table for each in found])
        found = [each for each in found if each.sheet.table.name not in of_tools]
        if not found:
            raise UserError("No file holds any rows.")
        if no_exports:
            self.notes.append(f"Passed over, as they are no exports: {quoted(no_exports, 20)}.")
        if results:
            self.warnings.append(f"Passed over, as each is the result of an earlier import: {quoted(results, 20)}.")
        if of_tools:
            self.warnings.append(
                f"Passed over, as each has the fields of a result of this plugin: {quoted(of_tools, 20)}. If one is an "
                "export, rename those columns."
            )
        if empty:
            self.warnings.append(f"Passed over, as they hold no rows: {quoted(empty, 20)}.")
        return found

    def _exports(self, found: list[_Found]) -> tuple[list[Layout], list[_Found]]:
        """The tables that hold incidents, each with its columns' roles and with where it was found."""
        request = self.request
        tables = [each.sheet.table for each in found]
        tables_sorted = sort_tables(
            tables, ColumnChoices(roles=self.chosen, same=request.same), usual_offences().recognise
        )
        self.notes += tables_sorted.notes
        self.warnings += tables_sorted.warnings
        if tables_sorted.others:
            names = quoted(tables_sorted.others, 20)
            self.warnings.append(f"Passed over, as they lack the columns of dates and of places: {names}.")
        found = [each for each in found if each.sheet.table.name not in tables_sorted.others]
        if overwritten := [each.file.name for each in found if each.file.on_disk.resolve() in self.outputs]:
            raise UserError(
                f'An output would overwrite "{overwritten[0]}", which is among the files to import and was not made '
                "by this tool. Choose a new GeoPackage, or a file in another folder."
            )
        if titled := [each.sheet.table.name for each in found if any(map(any, each.sheet.titles))]:
            self.notes.append(f"The lines above the header were passed over in {quoted(titled)}.")
        return tables_sorted.exports, found

    def _points(self, layout: Layout, own: Crs | None) -> tuple[np.ndarray, Crs]:
        """An export's points, and their CRS."""
        name, roles, xy = layout.table.name, layout.roles, written_points(layout)
        given = Crs(self.request.crs)
        sound = np.isfinite(xy).all(axis=1) & ((xy[:, 0] != 0) | (xy[:, 1] != 0))
        if not sound.any():
            return np.full(xy.shape, np.nan), Crs(WGS84)
        if roles.x or roles.point:
            if not given.isValid() and are_swapped(xy):
                xy, columns = xy[:, ::-1], quoted(filter(None, [roles.x, roles.y, roles.point]))
                self.warnings.append(f'The coordinates in {columns} of "{name}" were read the other way round.')
            # Many exports have both pairs, and it is the longitude and latitude that are found unasked.
            is_meant = given.isGeographic() or (
                given.isValid() and column_key(roles.x or roles.point) == column_key(self.request.x_field)
            )
            crs = Crs(WGS84) if are_degrees(xy) and not is_meant else given
        else:
            crs = own if own is not None and own.isValid() else given
        if not crs.isValid():
            raise UserError(f'The coordinates in "{name}" are not longitude and latitude. Give their CRS (CRS).')
        try:
            check_coordinates(self.run, xy[sound], crs, name)
        except UserError as error:
            raise UserError(str(error).replace("in the layer's properties", "as the CRS of X and Y (CRS)")) from None
        return xy, crs
