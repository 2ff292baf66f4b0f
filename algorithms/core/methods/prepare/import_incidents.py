"""Exports joined into one table of incidents: dated, located, and each there once."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import UserError, quoted
from ...records.account import Account
from ...records.clock_times import clock_seconds
from ...records.dates import Dates, read_dates
from ...records.repeats import find_repeats
from ...records.time_zones import Local, as_local
from ...records.values import TEXT_BYTES, Coded, plain_key
from ...space.places import far_points, faulty_points

_UPDATED = re.compile(r"(date[_ ]?)?(last[_ ]?)?(updated?|modified|edited)([_ ]?(on|at|date|time))?")


@dataclass(frozen=True)
class Export:
    name: str
    table: pd.DataFrame  # of categorical text
    date_columns: list[str]
    xy: np.ndarray


@dataclass(frozen=True)
class Settings:
    id_field: str
    date_format: str
    zone: str
    in_degrees: bool
    metres_per_unit: float
    longitude: Callable[[np.ndarray], float | None]


@dataclass(frozen=True)
class Imported:
    """Arrays have an entry for each row of all the exports."""

    files: list[str]
    file: np.ndarray
    table: pd.DataFrame  # the exports' own columns
    date_columns: list[str]  # of the first
    local: Local
    dates: Dates
    xy: np.ndarray  # NaN where there is no usable location
    account: Account
    rows: np.ndarray  # those that are used, in order of time
    id_warning: str

    @property
    def unlocated(self) -> int:
        return int(np.isnan(self.xy[self.rows, 0]).sum())

    @property
    def by_month(self) -> pd.Series:
        months = pd.Series(self.dates.times[self.rows].astype("datetime64[M]").astype("datetime64[s]"))
        return months.value_counts().sort_index()


def as_coded(column: pd.Series) -> Coded:
    values = [text.encode(errors="replace")[:TEXT_BYTES] for text in column.cat.categories.tolist()]
    return Coded(np.array([*values, b""], "S"), column.cat.codes.to_numpy(np.int32))


def import_incidents(exports: list[Export], settings: Settings) -> Imported:
    table, file = _joined(exports), np.repeat(np.arange(len(exports)), [len(export.table) for export in exports])
    xy = _located(np.concatenate([export.xy for export in exports]), settings)
    account = Account(len(table))
    account.reject(np.isnan(xy[:, 0]) & np.all([_blank(table[name]) for name in table], axis=0), "")
    field = ", ".join(exports[0].date_columns)
    days, clocks = zip(*map(_day_and_clock, exports))
    written, seconds = Coded.joined([as_coded(day) for day in days]), np.concatenate(clocks)
    dates = read_dates(written, field, settings.date_format, padding=int((~account.used).sum()))
    local = Local(dates.times)
    if dates.offsets is not None:
        local = as_local(dates.times, dates.offsets, field, settings.zone, settings.longitude(xy))
    if (timed := ~np.isnan(seconds)).any():  # a column of times is local, whatever zone the dates carry
        at_clock = local.times.astype("datetime64[D]") + np.nan_to_num(seconds).astype("timedelta64[s]")
        local = Local(np.where(timed, at_clock, local.times), local.zone, "" if local.doubt else local.note)
    dates = dates.at(local)
    account.reject(~dates.read, "date is blank or unreadable")
    account.reject(dates.stray, "stray date, years from the rest")
    warning = _reject_repeats(table.assign(**{"\0x": xy[:, 0], "\0y": xy[:, 1]}), file, dates, settings, account)
    rows = np.flatnonzero(account.used)
    rows = rows[np.argsort(dates.times[rows], kind="stable")]
    names = [export.name for export in exports]
    return Imported(names, file, table, exports[0].date_columns, local, dates, xy, account, rows, warning)


def _joined(exports: list[Export]) -> pd.DataFrame:
    """Columns match whatever their case and spacing, under the first spelling."""
    parts: dict[tuple[str, int], dict[int, pd.Series]] = {}
    for index, export in enumerate(exports):
        keys = [plain_key(name) for name in export.table]
        for position, key in enumerate(keys):
            parts.setdefault((key, keys[:position].count(key)), {})[index] = export.table.iloc[:, position]

    def whole(found: dict[int, pd.Series]) -> pd.Categorical:
        pieces = [found.get(index, pd.Series([""] * len(e.table), dtype="category")) for index, e in enumerate(exports)]
        as_text = [piece.cat.rename_categories(piece.cat.categories.astype(object)) for piece in pieces]
        return pd.api.types.union_categoricals(as_text)

    return pd.DataFrame({next(iter(found.values())).name: whole(found) for found in parts.values()})


def _blank(column: pd.Series) -> np.ndarray:
    return np.array([not text.strip() for text in column.cat.categories.tolist()] + [True])[column.cat.codes]


def _day_and_clock(export: Export) -> tuple[pd.Series, np.ndarray]:
    """Of a date or its year, month and day; and then a time or its hour, minute and second. No time is NaN."""
    parts, no_clock = [export.table[name] for name in export.date_columns], np.full(len(export.table), np.nan)
    if len(parts) == 1:
        return parts[0], no_clock
    texts = [part.map(lambda text: text.strip().removesuffix(".0")).astype(object) for part in parts]
    in_parts = texts[0].str.len().median() <= 4 or (len(texts) > 2 and texts[2].str.fullmatch(r"\d{4}").mean() > 0.5)
    day, clock = (texts[0].str.cat(texts[1:3], sep="-"), texts[3:]) if in_parts else (texts[0], texts[1:])
    if not clock:
        return day.astype("category"), no_clock
    time = clock[0]
    if len(clock) > 1:
        time = time.where(time == "", time.str.cat([part.str.zfill(2) for part in clock[1:]], sep=":"))
    return day.astype("category"), clock_seconds(as_coded(time.astype("category")), export.date_columns[-1])


def _located(xy: np.ndarray, settings: Settings) -> np.ndarray:
    xy[np.any(list(faulty_points(xy, degrees=settings.in_degrees).values()), axis=0)] = np.nan
    xy[far_points(xy[:, 0], xy[:, 1], settings.metres_per_unit)] = np.nan
    return xy


def _reject_repeats(table: pd.DataFrame, file: np.ndarray, dates: Dates, settings: Settings, account: Account) -> str:
    """The newest row is the last to be updated, or else the later one in the file that reaches the latest date.

    Returns any warning about the ids.
    """
    used, spelled = account.used, {plain_key(name): name for name in table}
    age = pd.DataFrame({"file": file, "time": dates.times})[used]
    age = age.assign(time=age.groupby("file")["time"].transform("max"))[["time", "file"]]
    if file[-1:].any():
        # Rows that are alike within one file may be different incidents, so only as many copies go as another has.
        content = pd.util.hash_pandas_object(table[used], index=False)
        copies = pd.DataFrame({"content": content, "nth": content.groupby([content, age["file"]]).cumcount()})
        repeated = copies.loc[age.sort_values(list(age), kind="stable").index].duplicated(keep="last")
        account.reject(repeated.reindex(table.index, fill_value=False).to_numpy(), "another file has the same row")
    if not settings.id_field:
        return ""
    if (field := spelled.get(plain_key(settings.id_field))) is None:
        raise UserError(
            f'No file has the column "{settings.id_field}" (ID_FIELD). They have {quoted(list(table)[:-2], 20)}.'
        )
    if updated := next((name for key, name in spelled.items() if _UPDATED.fullmatch(key)), None):
        age.insert(
            0, "updated", read_dates(as_coded(table[updated]), updated, settings.date_format, optional=True).times[used]
        )
    order = age[account.used[used]].sort_values(list(age), kind="stable", na_position="first").index
    repeated = np.zeros(len(table), bool)
    repeats = find_repeats(as_coded(table[field])[order.to_numpy()], dates.times[order], field)
    repeated[order], warning = repeats.rows, repeats.warning
    account.reject(repeated, "a newer row has the same id")
    return warning
