"""Where the agency's records are, and which of their columns does which job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from qgis.core import QgsProcessingUtils

from ....core.errors import UserError, quoted, without_secrets
from ....core.methods.prepare.ledger import Ledger
from ....core.progress import part
from ....core.records.agency import Agency, Exports, StoredLayer
from ....core.records.dates import read_dates
from ....core.records.headers import IMPORTER
from ....core.records.repeats import find_repeats
from ....core.records.roles import ROLE_NAMES, Roles
from ....filling import IMPORTED_TABLE, give_layer
from ....layers.reading.guessing import guessed_roles
from ....layers.reading.rows import read_rows
from ....layers.run import Run
from ....layers.sources import Picture, Source
from ....prepare.import_incidents.read import Request, Target, refresh
from ....prepare.import_incidents.read.request import items_of

_SINGLE_ROLES = {"id": "ID_FIELD", "offence": "CATEGORY_FIELD", "beat": "AREA_FIELD", "count": "COUNT_FIELD"}
_OF_THE_IMPORT = ("date", "end", "reported", "x", "y", "point")


@dataclass(frozen=True, kw_only=True)
class AgencyRecords:
    stored: Exports | StoredLayer
    roles: Roles
    columns: Mapping[str, Sequence[str]]  # by role, as the records themselves name them
    ledger: Ledger | None = None


def read_records(run: Run, earlier: Agency | None) -> AgencyRecords:
    """Afterwards, the run's INCIDENTS and its fields are the agency's, for the shared reader."""
    if run.given("SOURCE") and run.given("INCIDENTS"):
        raise UserError(f"Give either {run.label('SOURCE')} or {run.label('INCIDENTS')}, not both.")
    kept = earlier.records if earlier and not run.given("INCIDENTS") else None
    earlier = earlier if earlier and earlier.roles.date else None  # FORGET may have emptied its roles
    if run.given("SOURCE") or isinstance(kept, Exports):
        records = _from_exports(run, kept if isinstance(kept, Exports) else None, earlier)
    elif run.given("INCIDENTS") or kept:
        if isinstance(kept, StoredLayer):
            give_layer(run, "INCIDENTS", kept)
        records = _from_layer(run, earlier)
    else:
        raise UserError(f"Give your records, as {run.label('SOURCE')} or as {run.label('INCIDENTS')}.")
    roles = records.roles
    run.shared.roles[run.source("INCIDENTS")] = roles
    # The check is of rows as they stand, so ids and labels are not applied to them.
    run.parameters |= dict.fromkeys([*_SINGLE_ROLES.values(), "ADDRESS_FIELD"])
    run.parameters |= {
        "DATE_FIELD": roles.date[0],
        "TIME_FIELD": "".join(roles.date[1:]),
        "REPORTED_FIELD": "".join(roles.reported[:1]),
    }
    return records


def _from_exports(run: Run, kept: Exports | None, earlier: Agency | None) -> AgencyRecords:
    given = {name: text for name, text in Request.of(run).texts.items() if text}
    given |= {name: ", ".join(columns) for name, columns in _dates_given(run).items() if name not in given}
    source = Path(run.text("SOURCE") or (kept.source if kept else "")).resolve()
    settings = {**(kept.settings if kept else {}), **given}
    request = Request(source=source, allow_loss=run.flag("ALLOW_LOSS"), **settings)  # type: ignore[arg-type]

    file = run.destinations.get("OUTPUT") or Path(QgsProcessingUtils.generateTempFilename("agency.json"))
    target = Target(file.with_name(f"{file.stem}_{IMPORTED_TABLE}.gpkg"), IMPORTED_TABLE)
    ledger = refresh(run, request, target, part(run.reading, 0, 0.6))
    for sentence in (*ledger.notes, *ledger.warnings):  # where nothing was new, they have not been said yet
        run.note(sentence, warning=sentence in ledger.warnings)
    title = run.text("NAME") or source.name
    give_layer(run, "INCIDENTS", StoredLayer(source=f"{target.path}|layername={target.table}", title=title))
    run.parameters["DATE_FORMAT"] = None

    several = {role: tuple(ledger.fields.get(role, ())) for role in ("date", "end", "reported", "address")}
    single = {role: "".join(ledger.fields.get(role, ())[:1]) for role in _SINGLE_ROLES}
    roles = _with_choices(run, Roles(**several, **single), earlier)  # type: ignore[arg-type]
    columns = {
        role: ledger.columns.get(role, ()) if role in _OF_THE_IMPORT else roles.columns(role) for role in ROLE_NAMES
    }
    columns |= {role: () for role in ("end", "reported") if not roles.columns(role)}
    stored = Exports(source=str(source), imported=str(target.path), settings=request.pinned(ledger).texts)
    return AgencyRecords(stored=stored, roles=roles, columns=columns, ledger=ledger)


def _dates_given(run: Run) -> dict[str, tuple[str, ...]]:
    """By the import's names. Either its parameters or the shared ones may name the columns."""
    single = {"date_fields": ("DATE_FIELD", "TIME_FIELD"), "end_fields": (), "reported_fields": ("REPORTED_FIELD",)}
    found = {
        name: items_of(run.text(name.upper())) or tuple(filter(None, map(run.text, single[name]))) for name in single
    }
    return {name: columns for name, columns in found.items() if columns}


def _from_layer(run: Run, earlier: Agency | None) -> AgencyRecords:
    source = run.source("INCIDENTS")
    roles = guessed_roles(run, source)
    if earlier and all(name in source.names for name in earlier.roles.date):
        roles = replace(roles, date=earlier.roles.date, end=earlier.roles.end, reported=earlier.roles.reported)
        run.parameters["DATE_FORMAT"] = run.text("DATE_FORMAT") or earlier.date_format
    for name, columns in _dates_given(run).items():
        role, chosen = name.removesuffix("_fields"), tuple(_field(source, column) for column in columns)
        # Naming the guessed date as DATE_FIELD keeps its guessed time.
        if run.given(name.upper()) or chosen != roles.columns(role)[:1]:
            roles = replace(roles, **{role: tuple(dict.fromkeys(chosen))})  # type: ignore[arg-type]
    if not 0 < len(roles.date) <= 2:
        cure = f"Name it as DATE_FIELD. A date in several columns needs the file as SOURCE, which {IMPORTER} reads"
        raise UserError(f'No one column of "{source.title}" holds the date. {cure}. It has {quoted(source.names, 20)}.')
    roles = _with_choices(run, roles, earlier)
    columns_by_role = {role: roles.columns(role) for role in ROLE_NAMES}
    return AgencyRecords(stored=stored_layer(run, source), roles=roles, columns=columns_by_role)


def _with_choices(run: Run, guessed: Roles, earlier: Agency | None) -> Roles:
    source = run.source("INCIDENTS")
    chosen: dict[str, object] = {}
    for role in (*_SINGLE_ROLES, "address"):
        if earlier and set(earlier.roles.columns(role)) <= set(source.names):
            chosen[role] = getattr(earlier.roles, role)
    for role in ("end", "reported"):
        if earlier and not earlier.roles.columns(role) and f"{role}_fields" not in _dates_given(run):
            chosen[role] = ()  # it was left empty, and stays so
    chosen |= {role: _field(source, run.text(name)) for role, name in _SINGLE_ROLES.items() if run.given(name)}
    address = [_field(source, run.text(name)) for name in ("HOUSE_NUMBER_FIELD", "ADDRESS_FIELD") if run.given(name)]
    if address:
        chosen["address"] = tuple(address) if run.given("ADDRESS_FIELD") else (*address, *guessed.address[-1:])
    for role in items_of(run.text("UNUSED_ROLES").casefold()):
        if role not in (allowed := ("end", "reported", "address", *_SINGLE_ROLES)):
            raise UserError(f'{run.label("UNUSED_ROLES")} names "{role}". The roles are {", ".join(allowed)}.')
        chosen[role] = getattr(Roles(), role)
    roles = replace(guessed, **chosen)  # type: ignore[arg-type]
    return roles if "id" in chosen or _are_ids(run, source, roles) else replace(roles, id="")


def _are_ids(run: Run, source: Source, roles: Roles) -> bool:
    """Whether the guessed id bears it out. Numbers that restart each year would merge different incidents."""
    if not roles.id:
        return False
    rows = read_rows(run, source, [roles.id, roles.date[0]])
    dates = read_dates(rows.columns.stored[roles.date[0]], roles.date[0], run.text("DATE_FORMAT"))
    try:
        find_repeats(rows.columns[roles.id][dates.read], dates.times[dates.read], roles.id)
    except UserError:
        run.note(f'"{roles.id}" is not taken for an id, as its values come again months apart.')
        return False
    return True


def _field(source: Source, name: str) -> str:
    """The import adds `_input` to a column that is named like one of its own fields."""
    if found := (name if name in source.names else source.field_called(f"{name}_input", name.strip())):
        return found
    raise UserError(f'The records have no column "{name}". They have {quoted(source.names, 30)}.')


def stored_layer(run: Run, layer: Source | Picture) -> StoredLayer:
    if layer.provider == "memory":
        raise UserError(
            f'The layer "{layer.title}" in {layer.label} is a temporary one, which the agency\'s file cannot find '
            "again. Save it to a file first."
        )
    source = without_secrets(layer.uri)
    if source != layer.uri:
        run.note(
            f'The password of "{layer.title}" is not saved. Keep it in QGIS\'s authentication database, and choose '
            "that in the layer's connection.",
            warning=True,
        )
    attribution = layer.attribution if isinstance(layer, Picture) else ""
    return StoredLayer(source=source, provider=layer.provider, title=layer.title, attribution=attribution)
