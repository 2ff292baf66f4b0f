"""A wide table, whose columns are measures at different dates, as a row for each date."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ...errors import UserError, quoted
from ...records.dates import read_dates
from ...records.values import as_text, key_values, numbers, unique_ids
from ...time.periods import MONTHS

_YEAR = r"(?:19|20)\d\d"
_MONTH = "|".join(["sept(?![a-z])", *(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)])
_SEPARATOR = "[-_ ./]"
_DATE = re.compile(
    rf"(?<!\d)(?:(?P<year>{_YEAR})(?:{_SEPARATOR}?(?:(?P<quarter>q[1-4])|(?P<name>{_MONTH})(?![a-z])|"
    rf"m?(?P<month>0[1-9]|1[0-2]|(?<=\D)[1-9])(?:{_SEPARATOR}?(?P<day>[0-3]\d))?))?"
    rf"|(?<![a-z])(?P<lead>q[1-4]|{_MONTH}){_SEPARATOR}?(?P<trail>{_YEAR}))(?!\d)",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(
    rf"(?<![^\W_])(?:\d\d?[-/.]\d\d?[-/.](?:{_YEAR}|\d\d)|\d\d?/{_YEAR}|^\d\d[-.]{_YEAR}|"
    rf"\d\d?[- ](?:{_MONTH})[- ](?:{_YEAR}|\d\d)|(?:{_MONTH}) \d\d?, {_YEAR})(?!\d)",
    re.IGNORECASE,
)
_SHORT_YEAR = re.compile(rf"(?<![a-z])({_MONTH})-(\d\d)$", re.IGNORECASE)
_WEEK = re.compile(rf"({_YEAR}){_SEPARATOR}?(?:week|wk|w){_SEPARATOR}?(\d\d?)(?!\d)", re.IGNORECASE)
_SPAN = re.compile(rf"(?P<year>{_YEAR}){_SEPARATOR}(?P<next>\d\d|{_YEAR})(?!\d)")


@dataclass(frozen=True)
class Stacking:
    days: np.ndarray  # datetime64[D], in order
    measures: dict[str, dict[int, str]]  # each measure's column, by position among `days`


@dataclass(frozen=True)
class Stacked:
    plan: Stacking
    ids: np.ndarray  # each row's area
    values: dict[str, np.ndarray]  # by measure: rows x periods
    kept: dict[str, np.ndarray]  # the columns that say what a row is, such as its offence


def stack_periods(columns: Mapping[str, np.ndarray], key: str, feature_ids: np.ndarray) -> Stacked:
    plan = plan_stacking([name for name in columns if name != key])
    if not len(feature_ids):
        raise UserError("Every row of the table is blank.")
    used = {key, *(name for names in plan.measures.values() for name in names.values())}
    others = {name: column for name, column in columns.items() if name not in used and "total" not in name.lower()}
    ids = key_values(columns[key], key) if key else feature_ids
    kept = {} if key else {name: column for name, column in others.items() if column.dtype.kind == "S"}
    if len(set(ids)) < len(ids):
        kept = others
        if len(set(zip(ids, *map(as_text, kept.values())))) < len(ids):
            unique_ids(columns[key], key)
    values = {name: _measure(columns, name, names, len(plan.days)) for name, names in plan.measures.items()}
    return Stacked(plan, ids, values, kept)


def _measure(columns: Mapping[str, np.ndarray], measure: str, names: dict[int, str], periods: int) -> np.ndarray:
    values = np.full((len(next(iter(columns.values()))), periods), np.nan)
    if text := [at for at, name in names.items() if columns[name].dtype.kind == "S"]:
        # Read together, so that any one column can settle what a comma means.
        joined = np.concatenate([columns[names[at]] for at in text])
        values[:, text] = numbers(joined, measure, whole=True).reshape(len(text), -1).T
    for at in names.keys() - set(text):
        values[:, at] = numbers(columns[names[at]], names[at])
    return values


def plan_stacking(columns: Sequence[str]) -> Stacking:
    names = _year_first(columns)
    spans = [_SPAN.search(name) if name == column else None for name, column in zip(names, columns)]
    # `2010_11` is November, unless every such column names two years in a row.
    fiscal = sum(map(bool, spans)) > 1 and all((int(s["year"]) + 1) % 100 == int(s["next"]) % 100 for s in spans if s)
    found: dict[tuple[str, np.datetime64], str] = {}
    spelling: dict[str, str] = {}
    for column, name, span in zip(columns, names, spans):
        if not (match := span if fiscal and span else _DATE.search(name)):
            continue
        measure = (
            "_".join(filter(None, (text.strip("-_ ./") for text in (name[: match.start()], name[match.end() :]))))
            or "value"
        )
        key = spelling.setdefault(measure.casefold(), measure), _day(match, column)
        if found.setdefault(key, column) != column:
            raise UserError(
                f"The columns {quoted([found[key], column])} give one measure for the same date. Rename one."
            )
    if not found:
        raise UserError(
            f"No column has a year in its name, as crime2008 or pop_2017 do. The columns are {quoted(columns, 10)}."
        )
    days = np.unique(np.array([day for _, day in found]))
    measures: dict[str, dict[int, str]] = {}
    for (measure, day), column in found.items():
        measures.setdefault(measure, {})[int(np.searchsorted(days, day))] = column
    return Stacking(days, measures)


def _year_first(columns: Sequence[str]) -> list[str]:
    """The names, with dates such as 31/01/2021, Jan-21 and 2021-W05 written year first."""
    names = [_WEEK.sub(_monday, column) for column in columns]
    matches = {
        at: found
        for at, name in enumerate(names)
        if not re.search(rf"{_YEAR}[-/.]\d", name) and (found := _YEAR_LAST.search(name))
    }
    written = [found[0] for found in matches.values()]
    short = {at: found for at, name in enumerate(names) if (found := _SHORT_YEAR.search(name))}
    # Jan-21 is how a spreadsheet writes a month. Days, as in Jan-21 and Jan-22, would stay in one month.
    months = [found[1].lower() for found in short.values()]
    if not matches and len(months) > 1 and 2 * sum(map(str.__ne__, months, months[1:])) >= len(months) - 1:
        matches, written = short, [f"1-{found[0]}" for found in short.values()]
    if not matches:
        return names
    try:
        days = read_dates(np.array([text.encode() for text in written]), "header").times.astype("datetime64[D]")
    except UserError:
        days = np.full(len(written), np.datetime64("NaT", "D"))
    if np.isnat(days).any():
        raise UserError(
            f"These headers do not settle their dates: {quoted(written, 3)}. Rename them year first, as 2021-01-31."
        )
    for (at, found), day in zip(matches.items(), days):
        names[at] = names[at].replace(found[0], str(day))
    return names


def _monday(week: re.Match[str]) -> str:
    """By ISO 8601."""
    return str(date.fromisocalendar(int(week[1]), 1, 1) + timedelta(weeks=int(week[2]) - 1))


def _day(match: re.Match[str], column: str) -> np.datetime64:
    parts = match.groupdict()
    written = " ".join(filter(None, [parts.get("lead"), parts.get("trail")])) or "-".join(
        filter(None, (parts.get(name) for name in ("year", "quarter", "name", "month", "day")))
    )
    day = read_dates(np.array([written.encode()]), column, optional=True).times[0]
    if np.isnat(day):
        raise UserError(f'The date in the name of the column "{column}" does not exist. Rename it.')
    return day.astype("datetime64[D]")
