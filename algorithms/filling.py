"""Fill a run's empty parameters: from the agency's file, or else by the guess. What the caller gave always wins."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from qgis.core import QgsVectorLayer

from .core.errors import UserError, quoted
from .core.house_style import HouseStyle
from .core.progress import cancel_only
from .core.records.agency import Agency, Exports, StoredLayer
from .core.records.roles import ROLE_NAMES, Roles
from .layers.agency import open_layer, read_agency
from .layers.parameters import is_needed
from .layers.reading.guessing import guessed_roles
from .layers.reading.locations import has_locations
from .layers.run import Run
from .layers.sources import Picture, Source

IMPORTED_TABLE = "incidents"
# Their tools are about "now", so they replay what was known; and documents also need the offences.
_GROUPS_ABOUT_NOW, _GROUPS_OF_DOCUMENTS = ("briefing", "change", "cases"), ("briefing", "cases")


def given_agency(run: Run) -> Agency | None:
    return read_agency(Path(run.text("AGENCY"))) if run.given("AGENCY") else None


def house_style_of(agency: Agency | None) -> HouseStyle:
    return HouseStyle() if agency is None else agency.style


def fill_parameters(run: Run, agency: Agency | None) -> None:
    run.shared.agency = agency
    if agency is not None and isinstance(agency.records, Exports):
        _refuse_outputs_among(run, agency.records)
    if agency is not None and run.has("TIME_ZONE"):
        _fill(run, "TIME_ZONE", agency.style.time_zone)
    if run.has("INCIDENTS") and run.has("DATE_FIELD"):
        _fill_incidents(run, agency)
    for parameter in run.algorithm.parameterDefinitions():
        if is_needed(parameter) and not run.given(parameter.name()):
            cure = "" if agency else f", unless {run.label('AGENCY')} gives it"
            raise UserError(f"{run.label(parameter.name())} is needed{cure}.")


def _fill_incidents(run: Run, agency: Agency | None) -> None:
    is_own_layer = run.given("INCIDENTS")
    if agency is not None and not is_own_layer:
        give_layer(run, "INCIDENTS", records_of(run, agency))
    if not run.given("INCIDENTS"):
        return
    source = run.source("INCIDENTS")
    if agency is not None and (not is_own_layer or _has_roles(source, agency.roles)):
        _require_roles(run, source, agency)
        run.shared.roles[source] = agency.roles
        _fill(run, "DATE_FORMAT", agency.date_format)
        _fill_roles(run, agency.roles)
    else:
        _fill_by_guess(run, guessed_roles(run, source))
    if agency is not None:
        _fill_maps(run, agency, guessed_roles(run, source).beat)


def records_of(run: Run, agency: Agency) -> StoredLayer:
    """The agency's layer of incidents. Where it has exports, what is new in them is taken in first."""
    records = agency.records
    if not isinstance(records, Exports):
        return replace(records, title=agency.style.name or records.title)
    from .prepare.import_incidents.read import Request, Target, refresh

    if unknown := [name for name in records.settings if name not in Request.setting_names()]:
        raise UserError(f'The agency\'s file (AGENCY) has {quoted(unknown)} in "exports.settings", which is not known.')
    if not Path(records.source).exists():
        raise UserError(
            f'The agency\'s exports, "{Path(records.source).name}", are no longer where its file (AGENCY) says. Put '
            "them back, or set up the agency again."
        )
    request = Request(source=Path(records.source), **records.settings)  # type: ignore[arg-type]
    try:
        refresh(run, request, Target(Path(records.imported), IMPORTED_TABLE), cancel_only(run.reading))
    except UserError as error:
        raise UserError(f"{error}{_where_to_set(str(error), request.texts, Request.setting_names())}") from None
    return StoredLayer(source=f"{records.imported}|layername={IMPORTED_TABLE}", title=agency.style.name or "Incidents")


def _where_to_set(message: str, settings: Mapping[str, str], names: Sequence[str]) -> str:
    """The import's advice names its own parameters. The exports are read by the agency's file, not by this tool's."""
    named = [name.upper() for name in (*names, "allow_loss") if re.search(rf"\b{name.upper()}\b", message)]
    if not named:
        return ""
    advice = (
        f' Give {" or ".join(named)} to "Set up my agency" (setupagency), with the agency\'s file as both AGENCY and '
        "OUTPUT. Then run this tool again."
    )
    lists = [name for name in ("FILES", "SAME_COLUMNS") if name in named and name.lower() in settings]
    return advice + "".join(f' Keep what {name} holds now: "{settings[name.lower()]}".' for name in lists)


def _refuse_outputs_among(run: Run, exports: Exports) -> None:
    """The next run would take a table there for an export. A document's GeoPackage is marked as ours."""
    from .layers.writing.files import LAYER_DRIVERS
    from .prepare.import_incidents.read.files import would_be_read
    from .prepare.import_incidents.read.request import items_of

    source, patterns = Path(exports.source), items_of(exports.settings.get("files", ""))
    for name, path in run.destinations.items():
        is_table = path.suffix.lower() in LAYER_DRIVERS and name != "GEOPACKAGE"
        if is_table and would_be_read(path, source, patterns):
            raise UserError(
                f'{run.label(name)} would put "{path.name}" among the agency\'s exports, "{source.name}", where later '
                "runs would take it for one. Save it in another folder."
            )


def give_layer(run: Run, name: str, *stored: StoredLayer) -> None:
    """Open layers of the agency's as the value of a parameter."""
    opened: list[Source | Picture | None] = []
    for each in stored:
        if (layer := open_layer(each)) is None:
            why = f'The agency\'s layer "{each.title}" for {run.label(name)} could not be opened'
            if name == "BACKDROP":
                run.note(f"{why}, so the maps lack it.", warning=True)
                continue
            raise UserError(f"{why}. If it has moved, or needs a password, set up the agency again.")
        if isinstance(layer, QgsVectorLayer) and name != "BACKDROP":
            scope = run.algorithm.createExpressionContext({}, run.context)
            opened.append(Source(layer, run.label(name), scope))
        else:
            opened.append(Picture(layer, run.label(name)))
        run.hold(layer)
    if opened:
        run.parameters[name], run.opened[name] = [each.title or name for each in stored], opened


def _fill(run: Run, name: str, *values: str) -> bool:
    """With the first of the values. Returns whether the parameter took it."""
    takes_it = bool(values and values[0]) and run.has(name) and not run.given(name)
    if takes_it:
        run.parameters[name] = values[0]
    return takes_it


def _fill_roles(run: Run, roles: Roles) -> dict[str, str]:
    """Returns the parameters that were filled."""
    values = {"DATE_FIELD": roles.date[:1], "END_FIELD": roles.end[:1]}
    filled = {name: columns[0] for name, columns in values.items() if _fill(run, name, *columns)}
    values = {
        # A column of times belongs to its own date, and not to another that the caller chose.
        "TIME_FIELD": roles.date[1:] if len(roles.date) == 2 and run.field("DATE_FIELD") == roles.date[0] else (),
        "END_TIME_FIELD": roles.end[1:] if "END_FIELD" in filled else (),
        "REPORTED_FIELD": roles.reported if (run.field("DATE_FIELD"),) != roles.reported[:1] else (),
        "ID_FIELD": roles.columns("id"),
        "CATEGORY_FIELD": roles.columns("offence"),
        "COUNT_FIELD": roles.columns("count"),
    }
    return filled | {name: columns[0] for name, columns in values.items() if _fill(run, name, *columns)}


def _fill_by_guess(run: Run, roles: Roles) -> None:
    """Where the caller chose the date field, the guess adds only what leaves each tool's rows as they were.

    An id is never guessed here: a wrong one would merge incidents, and only the set-up can show that first.
    """
    group, guessed = run.algorithm.groupId(), replace(roles, id="", date=roles.date if len(roles.date) <= 2 else ())
    if run.given("DATE_FIELD") or not is_needed(run.algorithm.parameterDefinition("DATE_FIELD")):
        guessed = Roles(
            date=guessed.date if run.given("DATE_FIELD") else (),
            reported=roles.reported if group in _GROUPS_ABOUT_NOW else (),
            offence=roles.offence if group in _GROUPS_OF_DOCUMENTS else "",
        )
    if filled := _fill_roles(run, guessed):
        chosen = "; ".join(f'{name} is "{column}"' for name, column in filled.items())
        run.note(f"Guessed from the columns: {chosen}. A value that you give overrules this.")


def _has_roles(source: Source, roles: Roles) -> bool:
    return all(name in source.names for role in ROLE_NAMES for name in roles.columns(role))


def _require_roles(run: Run, source: Source, agency: Agency) -> None:
    for role, called in ROLE_NAMES.items():
        if lost := [name for name in agency.roles.columns(role) if name not in source.names]:
            raise UserError(
                f"The records no longer have the column {quoted(lost)}, which the agency's file (AGENCY) gives as the "
                f"{called}. They have {quoted(source.names, 20)}. Set up the agency again."
            )
    if new := [name for name in source.names if name not in agency.known_columns]:
        run.note(
            f"Columns that have appeared since the agency was set up: {quoted(new, 10)}. Their rows are counted. If "
            "one is an old column under a new name, say so in the set-up.",
            warning=True,
        )


def _fill_maps(run: Run, agency: Agency, beat: str) -> None:
    wants_grid = run.has("GRID") and run.given("CELL_SIZE")
    if run.has("AREAS") and not (run.given("AREAS") or run.given("AREA_FIELD") or wants_grid):
        if agency.areas is not None:
            give_layer(run, "AREAS", agency.areas)
            _fill(run, "AREA_ID", agency.areas.key)
            _fill(run, "AREA_NAME", agency.areas.name)
            _fill(run, "POPULATION", agency.areas.population)
        located = has_locations(run.source("INCIDENTS"))
        if not located or (agency.areas is None and run.algorithm.uses_beats):
            _fill(run, "AREA_FIELD", beat)
    if agency.streets is not None and run.has("STREETS") and not run.given("STREETS"):
        give_layer(run, "STREETS", agency.streets)
        _fill(run, "STREET_NAME", agency.streets.name)
    if agency.backdrop and run.has("BACKDROP") and not run.given("BACKDROP"):
        give_layer(run, "BACKDROP", *agency.backdrop)
