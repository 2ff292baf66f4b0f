"""The measure and the period that a column's name gives, as `crime2008` or `pop Mar 2017` do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

import numpy as np

from ...errors import UserError, quoted
from ...records.dates import read_dates
from ...time.periods import MONTHS

_YEAR = r"(?:19|20)\d\d"
_MONTH = "|".join(["sept(?![a-z])", *(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)])
_SEPARATOR = "[-_ ./]"
# 2017, 2017Q3, 2017_03, 2017_03_15, 2017_mar; or Q3_2017, Mar2017
_DATE = re.compile(
    rf"(?<!\d)(?:(?P<year>{_YEAR})(?:{_SEPARATOR}?(?:(?P<quarter>q[1-4])|(?P<name>{_MONTH})(?![a-z])|"
    rf"m?(?P<month>0[1-9]|1[0-2]|(?<=\D)[1-9])(?:{_SEPARATOR}?(?P<day>[0-3]\d))?))?"
    rf"|(?<![a-z])(?P<lead>q[1-4]|{_MONTH}){_SEPARATOR}?(?P<trail>{_YEAR}))(?!\d)",
    re.IGNORECASE,
)
# 15/03/2017, 3/2017, 03-2017, 15 Mar 2017, Mar 15, 2017
_YEAR_LAST = re.compile(
    rf"(?<![^\W_])(?:\d\d?[-/.]\d\d?[-/.](?:{_YEAR}|\d\d)|\d\d?/{_YEAR}|^\d\d[-.]{_YEAR}|"
    rf"\d\d?[- ](?:{_MONTH})[- ](?:{_YEAR}|\d\d)|(?:{_MONTH}) \d\d?, {_YEAR})(?!\d)",
    re.IGNORECASE,
)
# Mar-17
_SHORT_YEAR = re.compile(rf"(?<![a-z])({_MONTH})-(\d\d)$", re.IGNORECASE)
# 2017-W11
_WEEK = re.compile(rf"({_YEAR}){_SEPARATOR}?(?:week|wk|w){_SEPARATOR}?(\d\d?)(?!\d)", re.IGNORECASE)
# 2016_17, 2016-2017
_SPAN = re.compile(rf"(?P<year>{_YEAR}){_SEPARATOR}(?P<next>\d\d|{_YEAR})(?!\d)")


@dataclass(frozen=True)
class DatedColumn:
    """A column that holds one measure in one period."""

    name: str
    measure: str
    day: np.datetime64  # the period's first


def dated_columns(columns: Sequence[str]) -> list[DatedColumn]:
    """The columns that have a date in their name. What is left of the name is the measure."""
    names = _year_first(columns)
    spans = [_SPAN.search(name) if name == column else None for name, column in zip(names, columns)]
    are_financial_years = _are_financial_years([span for span in spans if span])
    found = []
    for column, name, span in zip(columns, names, spans):
        if match := span if are_financial_years and span else _DATE.search(name):
            around = (text.strip("-_ ./") for text in (name[: match.start()], name[match.end() :]))
            found.append(DatedColumn(column, "_".join(filter(None, around)) or "value", _day(match, column)))
    return found


def _are_financial_years(spans: Sequence[re.Match[str]]) -> bool:
    """`2010_11` is November, unless every such column names two years in a row."""
    return len(spans) > 1 and all((int(span["year"]) + 1) % 100 == int(span["next"]) % 100 for span in spans)


def _year_first(columns: Sequence[str]) -> list[str]:
    """The names, with dates such as 31/01/2021, Jan-21 and 2021-W05 written year first."""
    names = [_WEEK.sub(_monday, column) for column in columns]
    if matches := _with_year_last(names):
        written = [found[0] for found in matches.values()]
    elif matches := _spreadsheet_months(names):
        written = [f"1-{found[0]}" for found in matches.values()]
    else:
        return names
    for (at, found), day in zip(matches.items(), _read_together(written)):
        names[at] = names[at].replace(found[0], str(day))
    return names


def _with_year_last(names: Sequence[str]) -> dict[int, re.Match[str]]:
    """By position, the dates such as 31/01/2021."""
    others = {at: name for at, name in enumerate(names) if not re.search(rf"{_YEAR}[-/.]\d", name)}
    return {at: found for at, name in others.items() if (found := _YEAR_LAST.search(name))}


def _spreadsheet_months(names: Sequence[str]) -> dict[int, re.Match[str]]:
    """By position, the months such as Jan-21. Days, as in Jan-21 and Jan-22, would mostly stay in one month."""
    matches = {at: found for at, name in enumerate(names) if (found := _SHORT_YEAR.search(name))}
    months = [found[1].lower() for found in matches.values()]
    changes = sum(month != following for month, following in pairwise(months))
    return matches if len(months) > 1 and 2 * changes >= len(months) - 1 else {}


def _read_together(written: Sequence[str]) -> np.ndarray:
    """So that any one of them can settle the order of day and month."""
    unsettled = UserError(
        f"These headers do not settle their dates: {quoted(written, 3)}. Rename them year first, as 2021-01-31."
    )
    try:
        days = read_dates(np.array([text.encode() for text in written]), "header").times.astype("datetime64[D]")
    except UserError:
        raise unsettled from None
    if np.isnat(days).any():
        raise unsettled
    return days


def _monday(week: re.Match[str]) -> str:
    """The first day of a numbered week, by ISO 8601."""
    return str(date.fromisocalendar(int(week[1]), 1, 1) + timedelta(weeks=int(week[2]) - 1))


def _day(match: re.Match[str], column: str) -> np.datetime64:
    """The first day of the period that was matched in a column's name."""
    parts = match.groupdict()
    if parts.get("lead"):
        written = f"{parts['lead']} {parts['trail']}"
    else:
        written = "-".join(parts[name] for name in ("year", "quarter", "name", "month", "day") if parts.get(name))
    day = read_dates(np.array([written.encode()]), column, optional=True).times[0]
    if np.isnat(day):
        raise UserError(f'The date in the name of the column "{column}" does not exist. Rename it.')
    return day.astype("datetime64[D]")
