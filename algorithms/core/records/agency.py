"""What is known of an agency: its records, their columns, its offences, its maps and its house style.

It is stored as one JSON document. Paths in it are relative to that file, and `layers/agency.py` resolves them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, get_args

from ..errors import UserError
from ..house_style import Clock, DateOrder, HouseStyle, Paper, Units
from ..time.periods import WEEKDAYS
from .offences import FLAGS, OTHER_SECTION, Offence, OffenceTable
from .roles import Roles

FORMAT, VERSION = "Crime Dynamics agency", 1
_KINDS = {
    str: "text in quotes",
    list: "a list in [ ]",
    dict: "entries in { }",
    bool: "true or false",
    float: "a number",
}


@dataclass(frozen=True, kw_only=True)
class StoredLayer:
    """A layer as QGIS names it, with no password, and the fields of it that matter."""

    source: str
    provider: str = "ogr"
    title: str = ""
    attribution: str = ""  # of a backdrop
    key: str = ""  # of areas
    name: str = ""  # of areas or streets
    population: str = ""  # of areas


@dataclass(frozen=True, kw_only=True)
class Exports:
    """A file, zip or folder of exports, and the GeoPackage that they are taken into."""

    source: str
    imported: str
    settings: Mapping[str, str] = field(default_factory=dict)  # the import's parameters, in lower case


@dataclass(frozen=True, kw_only=True)
class Agency:
    """All that the set-up has settled."""

    records: Exports | StoredLayer
    roles: Roles  # fields of the layer, or of the imported table
    known_columns: Sequence[str] = ()  # all that the records had at the set-up
    date_format: str = ""  # of a layer
    offences: OffenceTable = field(default_factory=lambda: OffenceTable({}))
    weighs_by_harm: bool = False
    areas: StoredLayer | None = None
    streets: StoredLayer | None = None
    backdrop: Sequence[StoredLayer] = ()
    style: HouseStyle = field(default_factory=HouseStyle)


def to_document(agency: Agency) -> dict[str, Any]:
    """The agency as plain values for JSON. What is empty is left out, so that the file is short to read."""
    week_ends = None if agency.style.week_ends is None else WEEKDAYS[agency.style.week_ends]
    is_exports = isinstance(agency.records, Exports)
    return _filled(
        {
            "format": FORMAT,
            "version": VERSION,
            "style": asdict(agency.style) | {"week_ends": week_ends},
            "exports" if is_exports else "layer": asdict(agency.records),
            "columns": asdict(agency.roles),
            "date_format": agency.date_format,
            "known_columns": agency.known_columns,
            "areas": agency.areas and asdict(agency.areas),
            "streets": agency.streets and asdict(agency.streets),
            "backdrop": [asdict(layer) for layer in agency.backdrop],
            "weigh_by_harm": agency.weighs_by_harm,
            "offences": _offence_entries(agency.offences),
        }
    )


def _offence_entries(table: OffenceTable) -> list[dict[str, Any]]:
    """An entry for each run of labels that share a group and all its traits."""
    entries: list[dict[str, Any]] = []
    for label, offence in table.rows.items():
        traits = {"group": offence.group, "section": offence.section}
        traits |= {"harm": None if math.isnan(offence.harm) else offence.harm}  # type: ignore[dict-item]
        traits |= {flag: getattr(offence, flag) for flag in FLAGS}
        if not entries or not traits.items() <= entries[-1].items():
            entries.append(traits | {"labels": []})
        entries[-1]["labels"].append(label)
    return entries


def _filled(value: Any) -> Any:
    if isinstance(value, Mapping):
        kept = {key: _filled(item) for key, item in value.items()}
        return {key: item for key, item in kept.items() if item not in (None, "", [], {})}
    return [_filled(item) for item in value] if isinstance(value, list | tuple) else value


class _Entries:
    """A part of the document. Whatever is wrong with it is named by its place, as in `style.units`."""

    def __init__(self, values: object, place: str, allowed: Sequence[str]) -> None:
        if not isinstance(values, dict):
            raise UserError(f'"{place or "the file"}" must be {_KINDS[dict]}')
        self.values, self.prefix = values, f"{place}." if place else ""
        if unknown := [key for key in values if key not in allowed]:
            raise UserError(f'"{self.prefix}{unknown[0]}" is not known. The entries there are {", ".join(allowed)}')

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        """With no default, the entry is needed."""
        value = self.values.get(key, default)
        if value is None:
            raise UserError(f'"{self.prefix}{key}" is missing')
        if not isinstance(value, int | float if kind is float else kind):
            raise UserError(f'"{self.prefix}{key}" must be {_KINDS[kind]}')
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        values = self.get(key, list, [])
        if not all(isinstance(value, str) for value in values):
            raise UserError(f'each entry of "{self.prefix}{key}" must be {_KINDS[str]}')
        return tuple(values)

    def choice(self, key: str, options: Sequence[str], default: str | None) -> Any:
        value = self.values.get(key)
        chosen = {option.casefold(): option for option in options}.get(str(value).casefold())
        if value is not None and chosen is None:
            raise UserError(f'"{self.prefix}{key}" must be one of {", ".join(options)}')
        return chosen or default


def _names(kind: Any) -> list[str]:
    return [each.name for each in fields(kind)]


def from_document(document: object) -> Agency:
    """The agency in a JSON document. A `UserError` says, as the end of a sentence, what is wrong with it."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UserError('it was not made by "Set up my agency" (setupagency)')
    version = document.get("version")
    if not isinstance(version, int) or version < 1:
        raise UserError('"version" must be a whole number')
    if version > VERSION:
        raise UserError("it was made by a newer version of Crime Dynamics. Upgrade the plugin")
    known = "format version style exports layer columns date_format known_columns areas streets backdrop"
    whole = _Entries(document, "", [*known.split(), "weigh_by_harm", "offences"])
    return Agency(
        records=_layer(document["layer"], "layer") if "layer" in document else _exports(whole.get("exports", dict)),
        roles=_roles(whole.get("columns", dict)),
        known_columns=whole.texts("known_columns"),
        date_format=whole.get("date_format", str, ""),
        offences=_offences(whole.get("offences", list, [])),
        weighs_by_harm=whole.get("weigh_by_harm", bool, False),
        areas=_layer(document["areas"], "areas") if "areas" in document else None,
        streets=_layer(document["streets"], "streets") if "streets" in document else None,
        backdrop=[_layer(layer, "backdrop") for layer in whole.get("backdrop", list, [])],
        style=_style(whole.get("style", dict, {})),
    )


def _layer(values: object, place: str) -> StoredLayer:
    entries = _Entries(values, place, _names(StoredLayer))
    texts = {name: entries.get(name, str) for name in (*entries.values, "source")}
    return StoredLayer(**texts)


def _exports(values: object) -> Exports:
    entries = _Entries(values, "exports", _names(Exports))
    given = entries.get("settings", dict, {})
    settings = _Entries(given, "exports.settings", list(given))
    return Exports(
        source=entries.get("source", str),
        imported=entries.get("imported", str),
        settings={name: settings.get(name, str) for name in given},
    )


def _roles(values: object) -> Roles:
    entries = _Entries(values, "columns", _names(Roles))
    several = [each.name for each in fields(Roles) if each.default == ()]
    given: dict[str, Any] = {
        name: entries.texts(name) if name in several else entries.get(name, str) for name in entries.values
    }
    roles = Roles(**given)
    if not roles.date:
        raise UserError('"columns.date" is missing')
    return roles


def _offences(groups: Sequence[object]) -> OffenceTable:
    rows: dict[str, Offence] = {}
    for values in groups:
        entries = _Entries(values, "offences", ["group", "section", "harm", *FLAGS, "labels"])
        offence = Offence(
            group=entries.get("group", str),
            section=entries.get("section", str, OTHER_SECTION),
            harm=float(entries.get("harm", float, math.nan)),
            **{flag: entries.get(flag, bool, False) for flag in FLAGS},
        )
        for label in entries.texts("labels"):
            if label in rows:
                raise UserError(f'the offence label "{label}" is listed twice')
            rows[label] = offence
    return OffenceTable(rows)


def _style(values: object) -> HouseStyle:
    entries, usual = _Entries(values, "style", _names(HouseStyle)), HouseStyle()
    week_ends = entries.choice("week_ends", WEEKDAYS, None)
    return HouseStyle(
        name=entries.get("name", str, ""),
        logo=entries.get("logo", str, ""),
        units=entries.choice("units", get_args(Units), usual.units),
        clock=entries.choice("clock", get_args(Clock), usual.clock),
        dates=entries.choice("dates", get_args(DateOrder), usual.dates),
        week_ends=None if week_ends is None else WEEKDAYS.index(week_ends),
        time_zone=entries.get("time_zone", str, ""),
        paper=entries.choice("paper", get_args(Paper), None),
    )
