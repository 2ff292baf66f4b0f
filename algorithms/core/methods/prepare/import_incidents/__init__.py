"""Exports joined into one table of incidents: dated, located, and each there once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np

from ....errors import UserError, known, quoted
from ....progress import Progress, silent
from ....records.account import Account
from ....records.dates import days_present
from ....records.roles import ROLE_NAMES, Roles
from ....time.periods import Periods, coarser, period_numbers
from ..ledger import STRAY, UNDATED, Balance, Ledger, leave_out
from .columns import Column, joined, texts
from .ground import check_common_ground, without_far_points, without_faults
from .layouts import Layout
from .overlaps import Stack, reject_repeated, reject_replaced
from .times import DateRules, Moments, read_moments

DATE_FIELDS = {"date": "date", "end": "end_date", "reported": "report_date"}  # by role: our field's name
_RESERVED = ("fid", "geom")  # by a GeoPackage
_ODD_SHARE = 0.1  # of a file's rows with no usable date is worth a warning. Chosen by judgement.


@dataclass(frozen=True, eq=False)
class Export:
    """A table of incidents, with its points in the CRS that all the exports share."""

    layout: Layout
    xy: np.ndarray
    file: str = ""  # on disk


@dataclass(frozen=True, kw_only=True)
class ImportRules:
    """How the exports are read and joined."""

    chosen: Roles = field(default_factory=Roles)  # by the user, whose choices are trusted more than a guess
    dates: DateRules = field(default_factory=DateRules)
    in_degrees: bool = True
    metres_per_unit: float = 111_319.5


@dataclass(frozen=True, kw_only=True)
class Imported:
    """Arrays have an entry for each row of all the exports."""

    ledger: Ledger
    file: np.ndarray  # each row's position among the ledger's balances
    columns: Mapping[str, Column]  # the exports' own
    field_names: Mapping[str, str]  # of those columns that the imported table keeps
    moments: Mapping[str, Moments]  # by role
    xy: np.ndarray  # NaN where there is no usable location
    account: Account
    rows: np.ndarray  # those that are kept, in order of time

    @property
    def by_day(self) -> dict[str, int]:
        """How many rows each day has, by its ISO date."""
        days, rows = days_present(self.moments["date"].dates.times[self.rows])
        return dict(zip(days.astype(str).tolist(), rows.tolist()))


def import_incidents(
    exports: Sequence[Export], rules: ImportRules | None = None, progress: Progress = silent
) -> Imported:
    """Join exports into one table, and account for every row of each.

    A row is left out if its date is unusable, if a newer export has rows with its id, or if a newer export has the
    same row. So for each file, rows in = rows kept + rows left out for a named reason. A row with no usable location
    is kept.

    Parameters
    ----------
    exports : sequence of Export
        The tables that `sort_tables` takes for exports, each with its points.
    rules : ImportRules, optional
        The columns that the user chose, the way to read dates, and the unit of the points.
    progress : callable, optional
        Called with the share done.

    Returns
    -------
    Imported
        The rows to keep in order of time, their clean dates and points, and the ledger.
    """
    rules, layouts = rules or ImportRules(), [export.layout for export in exports]
    sizes = [len(layout.table) for layout in layouts]
    file = np.repeat(np.arange(len(exports), dtype=np.int32), sizes)
    moments = _all_moments(layouts, rules)
    dates = moments["date"].dates
    progress(0.4)

    account = Account(len(file))
    account.reject(np.concatenate([layout.table.empty_rows for layout in layouts]), "")
    account.reject(~dates.read, UNDATED)
    _require_dates(layouts, np.split(dates.read, np.cumsum(sizes)[:-1]))
    account.reject(dates.stray, STRAY)

    names = dict.fromkeys(name for layout in layouts for name in layout.table.columns)
    columns = {name: joined([each.table.columns.get(name, len(each.table)) for each in layouts]) for name in names}
    xy = without_faults(np.concatenate([export.xy for export in exports]), in_degrees=rules.in_degrees)
    stack = Stack(
        exports=layouts,
        columns=columns,
        file=file,
        times=dates.times,
        xy=xy,
        metres_per_unit=rules.metres_per_unit,
        dated=account.used,
    )
    warnings = _reject_overlaps(stack, account, rules)
    xy = without_far_points(xy, rules.metres_per_unit)
    progress(0.8)

    rows = _in_order_of_time(stack, account.used)
    balances = _balances(exports, account, located=~np.isnan(xy[:, 0]))
    field_names = _field_names(layouts, list(columns), moments)
    unit = dates.resolution if coarser(dates.resolution, "day") else "day"
    days, rows_by_day = days_present(dates.times[rows])
    months, month = np.unique(days.astype("datetime64[M]"), return_inverse=True)
    ledger = Ledger(
        balances=balances,
        span=Periods(unit, period_numbers(days[[0, -1]], unit)).span,
        by_month=dict(zip(months.astype(str).tolist(), np.bincount(month, rows_by_day).astype(int).tolist())),
        fields=_fields_by_role(layouts, field_names, moments),
        columns=_columns_by_role(layouts),
        notes=[moment.note for moment in moments.values() if moment.note],
        warnings=[*moments["date"].warnings, *warnings, *_oddities(balances)],
    )
    return Imported(
        ledger=ledger,
        file=file,
        columns=columns,
        field_names=field_names,
        moments=moments,
        xy=xy,
        account=account,
        rows=rows,
    )


def _all_moments(layouts: Sequence[Layout], rules: ImportRules) -> dict[str, Moments]:
    """An end or report date that was only guessed, and cannot be read, does not stop the import."""
    start = known(read_moments(layouts, "date", rules.dates))
    as_the_start = replace(rules.dates, zone=rules.dates.zone or start.dates.zone)
    found = {"date": start}
    for role in ("end", "reported"):
        try:
            if (moments := read_moments(layouts, role, as_the_start)) is not None:
                found[role] = moments
        except UserError as error:
            if rules.chosen.columns(role):
                raise
            start.warnings.append(f"No field {DATE_FIELDS[role]} was made. {error}")
    return found


def _require_dates(layouts: Sequence[Layout], read: Sequence[np.ndarray]) -> None:
    """A file whose dates are written in a way of their own must not vanish among the others."""
    for layout, has_date in zip(layouts, read):
        table, unread = layout.table, np.flatnonzero(~has_date & ~layout.table.empty_rows)
        if len(unread) > has_date.sum():
            examples = dict.fromkeys(texts(table.columns[layout.roles.date[0]], unread[:100]))
            raise UserError(
                f'Most dates in {quoted(layout.roles.date)} of "{table.name}" are blank or cannot be read, such as '
                f"{quoted(list(examples)[:3])}. Give the date format (DATE_FORMAT), mend the file, or "
                f"{leave_out(table.name)}."
            )


def _reject_overlaps(stack: Stack, account: Account, rules: ImportRules) -> list[str]:
    """Returns what is odd in how the files fit together."""
    warnings = []
    if len(stack.exports) > 1:
        warnings += check_common_ground(
            [layout.table.name for layout in stack.exports],
            [stack.metres(rows) for rows in stack.rows_of],
            [stack.times[rows] for rows in stack.rows_of],
        )
    id_field = next((layout.roles.id for layout in stack.exports if layout.roles.id), "")
    if id_field:
        is_guess = not rules.chosen.id
        warnings += reject_replaced(stack, account, id_field, is_guess=is_guess, date_format=rules.dates.date_format)
    return warnings + reject_repeated(stack, account, id_field if rules.chosen.id else "")


def _in_order_of_time(stack: Stack, kept: np.ndarray) -> np.ndarray:
    """At one time, an older export's rows come first, so that a retraction follows the row that it takes back."""
    rows = np.flatnonzero(kept)
    if len(stack.exports) > 1:
        rows = rows[np.argsort(stack.newness[stack.file[rows]], kind="stable")]
    return rows[np.argsort(stack.times[rows].astype(np.int64), kind="stable")]


def _balances(exports: Sequence[Export], account: Account, located: np.ndarray) -> list[Balance]:
    balances, start = [], 0
    for export in exports:
        table = export.layout.table
        rows = slice(start, start + len(table))
        kept, *left_out = np.bincount(account.reason_of_row[rows] + 1, minlength=len(account.reasons) + 1).tolist()
        balances.append(
            Balance(
                name=table.name,
                file=export.file,
                rows_in=len(table) - int(table.empty_rows.sum()),
                kept=kept,
                left_out={reason: size for reason, size in zip(account.reasons, left_out) if reason and size},
                unlocated=int(((account.reason_of_row[rows] < 0) & ~located[rows]).sum()),
            )
        )
        start = rows.stop
    return balances


def _oddities(balances: Sequence[Balance]) -> list[str]:
    undated = [
        each.name
        for each in balances
        if each.left_out.get(UNDATED, 0) + each.left_out.get(STRAY, 0) > _ODD_SHARE * each.rows_in
    ]
    unlocated = [each.name for each in balances if each.unlocated > each.kept / 2]
    oddities = []
    if undated:
        oddities.append(
            f"Over {_ODD_SHARE:.0%} of the rows have no usable date, and were left out, in {quoted(undated)}. "
            "REJECTED lists them."
        )
    if unlocated:
        oddities.append(
            f"Most rows have no usable location in {quoted(unlocated)}. They count in totals, but have no point. If "
            "they do hold coordinates, name those columns (X_FIELD and Y_FIELD)."
        )
    return oddities


def _columns_by_role(layouts: Sequence[Layout]) -> dict[str, list[str]]:
    found = {role: {layout.roles.columns(role) for layout in layouts} - {()} for role in ROLE_NAMES}
    return {role: list(spellings.pop()) for role, spellings in found.items() if len(spellings) == 1}


def free_names(names: Sequence[str], taken: Sequence[str]) -> dict[str, str]:
    """The name of each column's field, beside fields with the `taken` names."""
    used, free = {name.lower() for name in (*taken, *_RESERVED)}, {}
    for name in names:
        free[name] = name
        while free[name].lower() in used:
            free[name] += "_input"
        used.add(free[name].lower())
    return free


def _field_names(layouts: Sequence[Layout], names: Sequence[str], moments: Mapping[str, Moments]) -> dict[str, str]:
    """A column that is the only source of our field of the same name gives way to it."""

    def gives_way(name: str) -> bool:
        holders = [layout.roles for layout in layouts if name in layout.table.columns]
        role = next((role for role in moments if DATE_FIELDS[role] == name.lower()), "")
        return bool(role) and all(roles.columns(role) == (name,) for roles in holders)

    return free_names([name for name in names if not gives_way(name)], [DATE_FIELDS[role] for role in moments])


def _fields_by_role(
    layouts: Sequence[Layout], field_names: Mapping[str, str], moments: Mapping[str, Moments]
) -> dict[str, list[str]]:
    roles = max(layouts, key=lambda layout: len(layout.table)).roles
    own = [role.name for role in fields(Roles) if role.name not in DATE_FIELDS and roles.columns(role.name)]
    return {role: [DATE_FIELDS[role]] for role in moments} | {
        role: [field_names[name] for name in roles.columns(role)] for role in own
    }
