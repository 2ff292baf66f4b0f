"""A wide table, whose columns are measures at different dates, as a row for each date."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import UserError, quoted
from ...records.values import as_text, key_values, numbers, unique_ids
from .dated_columns import dated_columns


@dataclass(frozen=True)
class Stacking:
    """Which column holds which measure in which period."""

    days: np.ndarray  # the periods' first, in order
    measures: dict[str, dict[int, str]]  # each measure's column, by position among `days`


@dataclass(frozen=True, kw_only=True)
class Stacked:
    """A wide table's values by row and period."""

    plan: Stacking
    ids: np.ndarray  # each row's area
    values: dict[str, np.ndarray]  # by measure: rows x periods
    kept: dict[str, np.ndarray]  # the columns that say what a row is, such as its offence


def stack_periods(columns: Mapping[str, np.ndarray], key: str = "", row_ids: np.ndarray | None = None) -> Stacked:
    """Sort the columns of a wide table, such as `crime2008` and `pop_2017`, into measures by period.

    Parameters
    ----------
    columns : mapping
        Each column's values, as numbers or as UTF-8 bytes.
    key : str, optional
        The column that holds each row's area. Where it repeats, other columns must tell its rows apart.
    row_ids : ndarray, optional
        Each row's area, where there is no key. By default the rows are numbered from 1.

    Returns
    -------
    Stacked
        Each measure by row and period, with NaN where it has no column for a period.
    """
    plan = plan_stacking([name for name in columns if name != key])
    rows = len(next(iter(columns.values())))
    if not rows:
        raise UserError("Every row of the table is blank.")
    row_ids = np.arange(1, rows + 1) if row_ids is None else row_ids
    ids = key_values(columns[key], key) if key else row_ids
    values = {name: _measure(columns, name, names, len(plan.days)) for name, names in plan.measures.items()}
    return Stacked(plan=plan, ids=ids, values=values, kept=_describing_columns(columns, key, ids, plan))


def plan_stacking(columns: Sequence[str]) -> Stacking:
    """From the columns' names alone. A measure is spelled as its first column spells it."""
    dated = dated_columns(columns)
    if not dated:
        raise UserError(
            f"No column has a year in its name, as crime2008 or pop_2017 do. The columns are {quoted(columns, 10)}."
        )
    days = np.unique(np.array([column.day for column in dated]))
    spelling: dict[str, str] = {}
    measures: dict[str, dict[int, str]] = {}
    for column in dated:
        measure = spelling.setdefault(column.measure.casefold(), column.measure)
        period = int(np.searchsorted(days, column.day))
        first = measures.setdefault(measure, {}).setdefault(period, column.name)
        if first != column.name:
            raise UserError(
                f"The columns {quoted([first, column.name])} give one measure for the same date. Rename one."
            )
    return Stacking(days, measures)


def _describing_columns(
    columns: Mapping[str, np.ndarray], key: str, ids: np.ndarray, plan: Stacking
) -> dict[str, np.ndarray]:
    """The undated columns that say what a row is. A key that is unique says it all."""
    used = {key, *(name for names in plan.measures.values() for name in names.values())}
    others = {name: column for name, column in columns.items() if name not in used and "total" not in name.lower()}
    if len(set(ids)) == len(ids):
        return {} if key else {name: column for name, column in others.items() if column.dtype.kind == "S"}
    descriptions = set(zip(ids, *map(as_text, others.values())))
    if len(descriptions) < len(ids):
        unique_ids(columns[key], key)  # stops, and names the keys that repeat
    return others


def _measure(columns: Mapping[str, np.ndarray], measure: str, names: dict[int, str], periods: int) -> np.ndarray:
    """Rows x periods."""
    rows = len(next(iter(columns.values())))
    values = np.full((rows, periods), np.nan)
    in_text = [period for period, name in names.items() if columns[name].dtype.kind == "S"]
    if in_text:
        # Read together, so that any one column can settle what a comma means.
        joined = np.concatenate([columns[names[period]] for period in in_text])
        values[:, in_text] = numbers(joined, measure, whole=True).reshape(len(in_text), rows).T
    for period in names.keys() - set(in_text):
        values[:, period] = numbers(columns[names[period]], names[period])
    return values
