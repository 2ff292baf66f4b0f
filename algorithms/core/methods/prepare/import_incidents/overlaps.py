"""The rows that a newer export repeats or replaces. Rows within one file are never taken for each other."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ....errors import UserError, listed, quoted
from ....records.account import Account
from ....records.dates import read_dates
from ....records.repeats import find_repeats
from ....records.values import BLANKS, Coded, as_text, distinct, numbers, plain_key, taken
from ..ledger import REPEATED, REPLACED
from .columns import Column, as_coded, as_numbers, column_key
from .layouts import Layout

_MINUTE, _DAY = 60, 86_400
_UPDATED = re.compile(r"(date)?(last)?(updated?|modified|edited)(on|at|date|time)?")
_EXPORTED = re.compile(r"(date)?(export|extract|load|refresh|download)(ed)?(on|at|date|time)?")
_ROW_NUMBER = re.compile(r"(ogc)?fid|oid|objectid\d?|row(id|no|num|number)?|index|#|unnamed:\d+|field1|:id")
_CLOCK = re.compile(r"0?(\d\d?:\d\d)(:\d\d(\.\d+)?)?")
_SAME_PLACE_METRES = 10  # coordinates rounded to four places move a point by up to 8 m
_OTHER_PLACE_METRES = 200  # further than a better geocode of one address moves it; by eye
_MOSTLY = 0.5  # of the rows in their common dates must match, before two files are taken to overlap
_LATEST_DAYS = 30  # a date further than this beyond nearly all of its file's is mistyped
_MOST_WARNINGS = 5


@dataclass(frozen=True, kw_only=True, eq=False)
class Stack:
    """The rows of all the exports, one export below another."""

    exports: Sequence[Layout]
    columns: Mapping[str, Column]
    file: np.ndarray  # each row's export
    times: np.ndarray
    xy: np.ndarray  # NaN for no location
    metres_per_unit: float
    dated: np.ndarray  # which rows have a usable date

    def metres(self, rows: np.ndarray) -> np.ndarray:
        """Their x and y, near enough in metres to tell a few from many."""
        return self.xy[rows] * self.metres_per_unit

    @cached_property
    def rows_of(self) -> list[np.ndarray]:
        """Each export's dated rows."""
        rows = np.flatnonzero(self.dated)
        return np.split(rows, np.searchsorted(self.file[rows], np.arange(1, len(self.exports))))

    @cached_property
    def newness(self) -> np.ndarray:
        """Each export's rank: by the latest date that it reaches, then by how much it tells, then by its name."""
        latest = [_latest(self.times[rows]) // _MINUTE for rows in self.rows_of]
        widths = [len(export.table.columns) for export in self.exports]
        return np.argsort(np.lexsort(np.array([np.negative(self.grains), widths, latest])))

    @cached_property
    def grains(self) -> list[int]:
        """How exact each export's times are, in seconds."""
        seconds = [self.times[rows].astype(np.int64) for rows in self.rows_of]
        return [next(grain for grain in (_DAY, _MINUTE, 1) if not (times % grain).any()) for times in seconds]


def _latest(times: np.ndarray) -> int:
    seconds = times.astype(np.int64)
    return int(seconds[seconds <= np.quantile(seconds, 0.99) + _LATEST_DAYS * _DAY].max()) if len(seconds) else 0


def reject_replaced(stack: Stack, account: Account, field: str, *, is_guess: bool, date_format: str) -> list[str]:
    """Of the rows with one id, keep all those of the newest export. Returns any warning about the ids.

    A guessed id is used only if it proves to be one: most of the ids that files share have the same day and offence
    in them.
    """
    if is_guess and len(stack.exports) == 1:
        return []
    rows = np.flatnonzero(account.used)
    ids = as_coded(stack.columns[field])[rows]
    table = pd.DataFrame({"id": distinct(ids)[1], "newness": stack.newness[stack.file[rows]]}, index=rows)
    if is_guess:
        shared = (table.groupby("id")["newness"].transform("nunique") > 1).to_numpy() & (ids != b"")
        table, ids = table[shared], ids[shared]
        if not _is_an_id(stack, table, field):
            return []
    try:
        repeats = find_repeats(ids, stack.times[table.index], field)
    except UserError:
        if is_guess:
            return []
        raise
    table = table[table["id"].isin(table["id"][repeats.rows])]  # without the values that only stand for "unknown"
    # A retraction needs the row that it takes back.
    table = table[~table["id"].isin(table["id"][_retractions(stack)[table.index]])]
    if updated := next((name for name in stack.columns if _UPDATED.fullmatch(column_key(name))), ""):
        column = taken(as_coded(stack.columns[updated]), table.index.to_numpy())
        seconds = read_dates(column, updated, date_format, optional=True).times.astype(np.int64) if len(table) else 0
        # The file with the latest update goes first, where every file of that id gives one.
        table = table.assign(updated=np.maximum(seconds, 0))
        stated = table.groupby("id")["updated"].transform("min") > 0
        latest = table.groupby(["id", "newness"])["updated"].transform("max").where(stated, 0)
        table = table.assign(newness=latest * len(stack.exports) + table["newness"])
    replaced = np.zeros(len(stack.file), bool)
    replaced[table.index] = table["newness"] < table.groupby("id")["newness"].transform("max")
    if is_guess:
        replaced[_other_incidents(stack, table["id"], replaced)] = False
    account.reject(replaced, REPLACED)
    return [repeats.warning] if repeats.warning else []


def _other_incidents(stack: Stack, ids: pd.Series, replaced: np.ndarray) -> np.ndarray:
    """The replaced rows whose successors all have another day and another place: a new system reuses numbers."""
    rows = ids.rename_axis("row").reset_index()
    is_replaced = replaced[ids.index]
    pairs = rows[is_replaced].merge(rows[~is_replaced], on="id", suffixes=("_old", "_new"))
    old, new = pairs["row_old"].to_numpy(), pairs["row_new"].to_numpy()
    on_another_day = stack.times[old].astype("datetime64[D]") != stack.times[new].astype("datetime64[D]")
    elsewhere = np.hypot(*(stack.metres(old) - stack.metres(new)).T) > _OTHER_PLACE_METRES
    return np.setdiff1d(old, old[~(on_another_day & elsewhere)])


def _is_an_id(stack: Stack, shared: pd.DataFrame, field: str) -> bool:
    if shared.empty or any(field in _row_numbers(export) for export in stack.exports):
        return False
    rows = shared.index.to_numpy()
    offence = next((export.roles.offence for export in stack.exports if export.roles.offence), "")
    described = shared.assign(
        day=stack.times[rows].astype("datetime64[D]"),
        offence=_meanings(taken(stack.columns[offence], rows), offence) if offence else 0,
    )
    in_several_files = described.groupby(["id", "day", "offence"])["newness"].transform("nunique") > 1
    return bool(in_several_files.mean() > _MOSTLY)


def _retractions(stack: Stack) -> np.ndarray:
    """The rows with a negative count."""
    field = next((export.roles.count for export in stack.exports if export.roles.count), "")
    if not field:
        return np.zeros(len(stack.file), bool)
    return numbers(as_coded(stack.columns[field]), field, lenient=True) < 0


def _row_numbers(export: Layout) -> set[str]:
    """The columns that number the rows of this file alone: by their name, or as they count up from the start."""
    found = {name for name in export.table.columns if _ROW_NUMBER.fullmatch(column_key(name))}
    for name, column in export.table.columns.items():
        if export.table.sample[name][0] in ("0", "1", "2") and (values := as_numbers(as_coded(column))) is not None:
            steps = np.diff(np.ma.compressed(values[as_coded(column).codes]))
            if len(steps) > 1 and (steps == 1).all():
                found.add(name)
    return found


def reject_repeated(stack: Stack, account: Account, id_field: str) -> list[str]:
    """Leave out each row that a newer export has too. Returns warnings of rows that may be repeats and were kept.

    Two rows are the same if they agree in time, in place and in every column that both files have. Each row of the
    newer file takes away one of the older's, so two like incidents in one file stay two.
    """
    if len(stack.exports) == 1:
        return []
    comparison, used, warnings = _Comparison(stack, account.used, id_field), account.used, []
    for newer, older in comparison.pairs():
        new, old = (rows[used[rows]] for rows in (comparison.rows_of[newer], comparison.rows_of[older]))
        new = new[np.isin(comparison.day[new], comparison.day[old])]
        old = old[np.isin(comparison.day[old], comparison.day[new])]
        if len(old):
            repeats = comparison.repeats(new, old)
            used[repeats.rows] = False
            warnings += [repeats.warning] if repeats.warning else []
    account.reject(~used, REPEATED)
    return warnings[:_MOST_WARNINGS]


@dataclass(frozen=True)
class _Pairs:
    """The positions of a newer file's rows, and of the older file's that go with them."""

    new: np.ndarray
    old: np.ndarray


@dataclass(frozen=True)
class _Repeats:
    rows: np.ndarray
    warning: str = ""  # of rows that look like repeats too, and were kept


class _Comparison:
    """The rows on days that several files have, in a form in which the way of writing does not count."""

    def __init__(self, stack: Stack, used: np.ndarray, id_field: str) -> None:
        self.stack, self.id_field = stack, id_field
        self.day = stack.times.astype("datetime64[D]").astype(np.int64)
        days = pd.DataFrame({"day": self.day[used], "file": stack.file[used]}).drop_duplicates()
        self.shared_days = days[days["day"].duplicated(keep=False)]
        self.rows = np.flatnonzero(used & np.isin(self.day, self.shared_days["day"].unique()))
        self.rows_of = np.split(self.rows, np.searchsorted(stack.file[self.rows], np.arange(1, len(stack.exports))))
        self._values: dict[str, np.ndarray] = {}
        self._compared: dict[int, list[str]] = {}

    def pairs(self) -> Iterator[tuple[int, int]]:
        """Each export with each older one that shares a day with it, from the newest down."""
        newness = self.stack.newness
        for newer in np.argsort(-newness).tolist():
            its_days = self.shared_days["day"][self.shared_days["file"] == newer]
            others = self.shared_days["file"][self.shared_days["day"].isin(its_days)].unique().tolist()
            yield from ((newer, older) for older in others if newness[older] < newness[newer])

    def repeats(self, new: np.ndarray, old: np.ndarray) -> _Repeats:
        """Which of an older file's rows are among a newer one's. Both are given on their common days only."""
        stack, files = self.stack, [int(self.stack.file[rows[0]]) for rows in (new, old)]
        newer, older = map(self.compared_columns, files)
        rows = np.concatenate([new, old])
        grain = max(stack.grains[file] for file in files)
        time, xy = stack.times[rows].astype(np.int64) // grain, stack.metres(rows)
        place, located = np.nan_to_num(xy).round(2).T, ~np.isnan(xy[:, 0])
        values = {name: self.values(name, rows) for name in newer if name in older}
        is_new, is_free = np.arange(len(rows)) < len(new), np.ones(len(rows), bool)

        exact = _match([time, *place, *values.values()], is_new, is_free)
        is_free[exact.new] = is_free[exact.old] = False

        # One copy may have rounded coordinates, or none yet.
        alike = _match([time, *values.values()], is_new, is_free)
        apart = np.hypot(*(xy[alike.new] - xy[alike.old]).T)
        is_near = (apart <= _SAME_PLACE_METRES) | (np.isnan(apart) & (grain < _DAY) & bool(values))
        is_free[alike.new[is_near]] = is_free[alike.old[is_near]] = False

        # One offence at one minute and point is one incident, though its status or its row's number has changed.
        roles = [stack.exports[file].roles for file in files]
        can_tell = grain < _DAY and all(each.offence in values for each in roles)
        identity = [values[name] for each in roles for name in (each.offence, each.id, each.count) if name in values]
        updated = _match([time, *place, *identity], is_new, is_free & located & can_tell)
        is_free[updated.new] = is_free[updated.old] = False

        enough = _MOSTLY * min(len(new), len(old))
        matched = np.concatenate([exact.old, alike.old[is_near], updated.old])
        if len(matched) >= enough:  # the files plainly overlap
            same = matched
        elif set(newer) == set(older):
            same = exact.old
        else:  # a column that one lacks may tell the rows apart, unless their time and place leave no doubt
            same = exact.old[located[exact.old] & (grain < _DAY)]

        doubtful = _match([time, *place], is_new, is_free & located)
        evidence = len(doubtful.old) + (len(same) if grain < _DAY else 0)
        if not len(doubtful.old) or evidence < enough:
            return _Repeats(rows[same])
        differing = [name for name, column in values.items() if (column[doubtful.new] != column[doubtful.old]).any()]
        warning = (
            f"Rows of {quoted(stack.exports[file].table.name for file in files)} have the same time and place, but "
            f"differ in {listed(differing)}, so both count: {len(doubtful.old):,} of each. If they are the same "
            "incidents, give their id (ID_FIELD), or leave one file out with FILES."
        )
        return _Repeats(rows[same], warning)

    def compared_columns(self, file: int) -> list[str]:
        """Not the times and places, which are compared as read, nor what each export makes anew."""
        if file not in self._compared:
            export = self.stack.exports[file]
            apart = {name for role in ("date", "x", "y", "point") for name in export.roles.columns(role)}
            apart |= _row_numbers(export) - {self.id_field}
            self._compared[file] = [
                name
                for name in export.table.columns
                if name not in apart and not any(stamp.fullmatch(column_key(name)) for stamp in (_UPDATED, _EXPORTED))
            ]
        return self._compared[file]

    def values(self, name: str, rows: np.ndarray) -> np.ndarray:
        """A number for each row, which is equal where the values mean the same."""
        if name not in self._values:
            self._values[name] = _meanings(taken(self.stack.columns[name], self.rows), name)
        return self._values[name][np.searchsorted(self.rows, rows)]


def _meanings(column: Column, name: str) -> np.ndarray:
    """`07` and `7.0`, `Theft` and `THEFT`, or `1/13/2023 19:24` and `2023-01-13 19:24:05` get the same code."""
    if not isinstance(column, Coded):
        return pd.factorize(column.round(5))[0]
    values, codes = distinct(as_coded(column))
    meanings = np.array([_meaning(text) for text in as_text(values)], object)
    is_date = np.array([isinstance(text, str) and bool(re.match(r"\d+[-/.]\w+[-/.]\d", text)) for text in meanings])
    if is_date.any():
        with suppress(UserError):  # dates that read two ways are compared as text
            times = read_dates(values[is_date], name, optional=True).times.astype("datetime64[m]")
            meanings[is_date] = np.where(np.isnat(times), meanings[is_date], times.astype(str))
    return pd.factorize(meanings)[0][codes]


def _meaning(text: str) -> str | float:
    text = plain_key(text)
    if text in BLANKS:
        return ""
    if re.fullmatch(r"-?\d{1,15}([.,]\d+)?", text):
        return round(float(text.replace(",", ".")), 5)
    return clock[1] if (clock := _CLOCK.fullmatch(text)) else text


def _match(keys: Sequence[np.ndarray], is_new: np.ndarray, is_free: np.ndarray) -> _Pairs:
    """Pair the free rows of two files that agree in all the keys, one to one."""
    content = np.zeros(len(is_new), np.uint64)
    for key in keys:
        content = pd.util.hash_array(content) ^ pd.util.hash_array(key + 0)  # adding 0 makes -0.0 equal 0.0
    ours, theirs = np.flatnonzero(is_free & is_new), np.flatnonzero(is_free & ~is_new)
    ours, theirs = (rows[np.argsort(content[rows], kind="stable")] for rows in (ours, theirs))
    # The nth of the older file's like rows goes with the nth of the newer's, if it has so many.
    nth = np.arange(len(theirs)) - np.searchsorted(content[theirs], content[theirs])
    partner = np.searchsorted(content[ours], content[theirs]) + nth
    has_partner = partner < np.searchsorted(content[ours], content[theirs], side="right")
    return _Pairs(ours[partner[has_partner]], theirs[has_partner])
