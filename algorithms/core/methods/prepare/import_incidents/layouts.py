"""Which tables are exports of incidents, and which of their columns hold the dates and the places."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from ....errors import UserError, quoted
from ....records.headers import date_columns
from ....records.roles import Roles, guess_roles
from ..ledger import leave_out
from .columns import UNNAMED, Column, Table, column_key
from .header import FEWEST_DATED_LINES

_DATE = re.compile(r"\b(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\3\d{2,4})(?!\d)")
_PARAMETERS = {
    "date": "DATE_FIELDS",
    "end": "END_FIELDS",
    "reported": "REPORTED_FIELDS",
    "x": "X_FIELD",
    "y": "Y_FIELD",
    "id": "ID_FIELD",
}


@dataclass(frozen=True, kw_only=True)
class ColumnChoices:
    """What the user said of the columns. Whatever is left empty is guessed."""

    roles: Roles = field(default_factory=Roles)
    same: Sequence[Sequence[str]] = ()  # each lists the names that one column has had


@dataclass(frozen=True, eq=False)
class Layout:
    """A table whose columns are spelled as in the other tables, and their roles."""

    table: Table
    roles: Roles

    @property
    def has_places(self) -> bool:
        """Whether it has points, or columns of coordinates."""
        return bool(self.roles.x or self.roles.point) or self.table.points is not None


@dataclass(frozen=True)
class Sorted:
    """The tables, sorted into exports and the rest."""

    exports: list[Layout]
    others: list[str]  # the names of tables that plainly hold no incidents
    notes: list[str]
    warnings: list[str]


def sort_tables(tables: Sequence[Table], choices: ColumnChoices, is_offence: Callable[[str], object]) -> Sorted:
    """Give each table's columns their roles. A table that may hold incidents and cannot be used stops the run."""
    tables = spelled_alike(tables, choices.same)
    guesses: dict[tuple[str, ...], Roles] = {}
    for table in sorted(tables, key=len, reverse=True):  # the largest speaks for all with its header
        if (header := tuple(table.columns)) not in guesses:
            guesses[header] = guess_roles(table.sample, is_offence)
    layouts = [_with_choices(table, guesses[tuple(table.columns)], choices.roles) for table in tables]
    main = max(layouts, key=lambda layout: (bool(layout.roles.date), layout.has_places, len(layout.table)))
    if not main.roles.date:
        raise _lacks(main.table, "the date (DATE_FIELDS)")
    found = [layout if layout is main else _in_line(layout, main, choices.roles) for layout in layouts]
    exports = [layout for layout in found if layout is not None]
    _require_chosen_columns(exports, choices.roles)
    others = [table.name for table, layout in zip(tables, found) if layout is None]
    warnings = [*_unknown_names(tables, choices.same), *_partial_columns(exports), *_mixed_moments(main.roles)]
    return Sorted(exports, others, _roles_in_words(exports, main), warnings)


def spelled_alike(tables: Sequence[Table], same: Sequence[Sequence[str]]) -> list[Table]:
    """Each column under its first spelling, or under the first of the names that were declared the same."""
    declared = {column_key(name): names[0] for names in same for name in names}
    spelling: dict[tuple[str, int], str] = {}
    renamed = []
    for table in tables:
        columns: dict[str, Column] = {}
        keys: list[str] = []
        for name, column in table.columns.items():
            first = declared.get(column_key(name), name)
            key = column_key(first)
            turn = keys.count(key)  # two columns of one table stay two
            keys.append(key)
            if (key, turn) not in spelling:
                taken = set(spelling.values())
                spelling[key, turn] = next(text for text in (first, name, f"{name}.{turn}") if text not in taken)
            columns[spelling[key, turn]] = column
        renamed.append(replace(table, columns=columns))
    return renamed


def _found(table: Table, names: Sequence[str]) -> tuple[str, ...]:
    """The names as the table spells them, or none unless it has them all. A name may itself hold a comma."""
    spelled = {column_key(name): name for name in reversed(list(table.columns))}
    for asked in ([",".join(names)], names):
        if all(name and column_key(name) in spelled for name in asked):
            return tuple(name if name in table.columns else spelled[column_key(name)] for name in asked)
    return ()


def _with_choices(table: Table, guessed: Roles, chosen: Roles) -> Layout:
    """The user's choices go before the guess, and a layer's own points before columns that were only guessed."""
    roles = guessed if table.points is None else replace(guessed, x="", y="", point="")
    for role in ("date", "end", "reported"):
        if names := chosen.columns(role):
            roles = replace(roles, **{role: _found(table, names)})  # type: ignore[arg-type]
    for role in ("end", "reported"):
        if not chosen.columns(role) and roles.columns(role)[:1] == roles.date[:1]:
            roles = replace(roles, **{role: ()})  # type: ignore[arg-type]
    if chosen.id:
        roles = replace(roles, id="".join(_found(table, [chosen.id])))
    if chosen.x and len(axes := _found(table, [chosen.x, chosen.y])) == 2:
        one_column = axes[0] == axes[1]
        roles = replace(roles, x="", y="", point=axes[0]) if one_column else replace(roles, x=axes[0], y=axes[1])
    return Layout(table, roles)


def _in_line(layout: Layout, main: Layout, chosen: Roles) -> Layout | None:
    """A further table, dated as the main export is; or None if it is plainly of something else."""
    table, roles = layout.table, layout.roles
    shared = set(table.columns) & set(main.table.columns)
    is_akin = 2 * len(shared) >= len(table.columns)
    if not roles.date and _found(table, main.roles.date):
        roles = replace(roles, date=main.roles.date)
    if not roles.date:
        rows = list(zip(*table.sample.values()))
        has_dates = sum(any(map(_DATE.search, row)) for row in rows) >= FEWEST_DATED_LINES
        is_boundaries = table.points is not None and not is_akin
        if roles.x or roles.point or (is_akin and len(shared) > 1) or (has_dates and not is_boundaries):
            raise _lacks(table, "the date (DATE_FIELDS)", main.roles.date)
        return None
    if roles.date[0] != main.roles.date[0]:
        if _found(table, main.roles.date):
            roles = replace(roles, date=main.roles.date)
        elif not _is_renamed_date(layout, main, is_akin):
            raise _lacks(table, "the date (DATE_FIELDS)", main.roles.date)
    if main.has_places and not layout.has_places and not is_akin:
        raise _lacks(table, "the place (X_FIELD and Y_FIELD)", main.roles.columns("x"))
    if not chosen.id and main.roles.id in table.columns:
        roles = replace(roles, id=main.roles.id)
    return Layout(table, roles)


def _is_renamed_date(layout: Layout, main: Layout, is_akin: bool) -> bool:
    """Whether a date under another name can only be the same one. A report's date must not pass for the offence's."""
    if all(list(each.roles.date) == date_columns(list(each.table.columns)) for each in (layout, main)):
        return True
    is_another_moment = layout.roles.date[0] in (*main.roles.reported, *main.roles.end)
    return is_akin and not is_another_moment and bool(layout.roles.reported) == bool(main.roles.reported)


def _lacks(table: Table, what: str, theirs: Sequence[str] = ()) -> UserError:
    cure = "Name the right ones"
    if theirs:
        cure = f"If one was renamed, declare it in SAME_COLUMNS, as {theirs[0]}=its new name"
    return UserError(
        f'"{table.name}" lacks the columns for {what}. Its own are {quoted(table.columns, 20) or "none"}. {cure}. '
        f"If the file holds no incidents, {leave_out(table.name)}."
    )


def _require_chosen_columns(exports: Sequence[Layout], chosen: Roles) -> None:
    for role, parameter in _PARAMETERS.items():
        names = chosen.columns(role)
        if names and not any(_found(export.table, names) for export in exports):
            have = dict.fromkeys(name for export in exports for name in export.table.columns)
            raise UserError(f"No file has the column {quoted(names)} ({parameter}). They have {quoted(have, 20)}.")


def _unknown_names(tables: Sequence[Table], same: Sequence[Sequence[str]]) -> list[str]:
    unknown = ["=".join(names) for names in same if not any(_found(table, names[:1]) for table in tables)]
    return [f"No file has any of the columns {quoted(unknown)} (SAME_COLUMNS)."] if unknown else []


def _partial_columns(exports: Sequence[Layout]) -> list[str]:
    """A column that only some files have is blank for the others, which would pass for a change in crime."""
    holders: dict[str, list[Layout]] = {}
    for export in exports:
        made_into_ours = {name for role in ("date", "x", "y", "point") for name in export.roles.columns(role)}
        for name in export.table.columns:
            is_named = not name.startswith(UNNAMED)
            if is_named and name not in made_into_ours and any(export.table.sample[name]):
                holders.setdefault(name, []).append(export)
    lacking: dict[tuple[str, ...], list[str]] = {}
    for name in holders:
        if files := tuple(export.table.name for export in exports if name not in export.table.columns):
            lacking.setdefault(files, []).append(name)
    warnings = [
        f"Some files lack a column, so it is blank in their rows: {quoted(names, 10)}, in {quoted(files, 3)}."
        for files, names in lacking.items()
    ]
    partial = {name: holders[name] for names in lacking.values() for name in names}
    return warnings + _renaming_advice(partial)


def _renaming_advice(holders: dict[str, list[Layout]]) -> list[str]:
    """Two columns that no file has both of may be one. They look so if they hold mostly the same values."""
    values = {name: _values(name, exports) for name, exports in holders.items()}
    pairs = [(old, new) for old, new in combinations(holders, 2) if not set(holders[old]) & set(holders[new])]
    alike = [
        f"{old}={new}"
        for old, new in pairs
        if 2 * len(values[old] & values[new]) > min(len(values[old]), len(values[new]))
    ]
    if alike:
        return [f'Some columns look renamed. If so, join them with SAME_COLUMNS, as "{", ".join(alike)}".']
    return ['If a column was renamed, join its names with SAME_COLUMNS, as "old name=new name".'] if pairs else []


def _values(name: str, exports: Iterable[Layout]) -> set[str]:
    return {text.casefold() for export in exports for text in export.table.sample[name] if text}


def _mixed_moments(roles: Roles) -> list[str]:
    if not roles.has_day_of_report:
        return []
    return [
        f'The day is the report\'s ("{roles.date[0]}") and the time is the offence\'s ("{roles.date[1]}"), so an '
        "offence that was reported on a later day may be dated too late. To use the reports' own times, give only "
        "their column as DATE_FIELDS."
    ]


def _roles_in_words(exports: Sequence[Layout], main: Layout) -> list[str]:
    """The main export's roles, and the dates of any that differ."""
    renamed: dict[tuple[str, ...], list[str]] = {}
    for export in exports:
        if export.roles.date != main.roles.date:
            renamed.setdefault(export.roles.date, []).append(export.table.name)
    return [
        f"The columns were read as follows: {main.roles.described}.",
        *(f"The date of {quoted(files, 3)} was read from {quoted(names)}." for names, files in renamed.items()),
    ]
