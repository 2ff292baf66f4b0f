"""The layers of `importincidents`."""

from collections.abc import Mapping

import numpy as np

from ....ui.styles import HOT, Class, Style
from ...core.methods.prepare.import_incidents import DATE_FIELDS, Imported, free_names
from ...core.methods.prepare.import_incidents.columns import Column, as_numbers
from ...core.methods.prepare.import_incidents.times import Moments
from ...layers.results import Layer, LazyColumn
from ...layers.rows import CrsHandle

_DATE_ALIASES = {"date": "Date", "end": "End date", "reported": "Report date"}
_FEW_VALUES = 200_000  # so many distinct texts are made once, rather than for each row that holds one


def incidents(imported: Imported, crs: CrsHandle, metadata: Mapping[str, str]) -> Layer:
    rows = imported.rows
    dates = {DATE_FIELDS[role]: (_DATE_ALIASES[role], _dates(each, rows)) for role, each in imported.moments.items()}
    own = {field: ("", _typed(imported.columns[name], rows)) for name, field in imported.field_names.items()}
    return Layer(
        "Incidents",
        {**dates, **own},
        points=imported.xy[rows],
        style=Style("date", "Incidents", (Class("Incident", HOT, size=1.2),), single=True),
        crs=crs,
        dimension=0,
        indexed=["date"],
        metadata=metadata,
    )


def rejected(imported: Imported) -> Layer:
    account, rows = imported.account, np.flatnonzero(imported.account.dropped)
    files = np.array([balance.name for balance in imported.ledger.balances], object)
    ours = {
        "reason": ("Why it was left out", np.array(account.reasons, object)[account.reason_of_row[rows]]),
        "file": ("File", files[imported.file[rows]]),
    }
    names = free_names(list(imported.columns), list(ours))
    own = {names[name]: ("", _typed(column, rows)[:]) for name, column in imported.columns.items()}
    return Layer("Rows left out", ours | own)


def _dates(moments: Moments, rows: np.ndarray) -> LazyColumn:
    dates = moments.dates
    unit = "s" if dates.resolution == "hour" else "D"

    def make(part: slice) -> np.ndarray:
        times = np.where(dates.stray[rows[part]], np.datetime64("NaT", "s"), dates.times[rows[part]])
        if moments.in_utc:  # still marked, so that the tools that give hours ask
            return np.where(np.isnat(times), np.array(None), np.char.add(times.astype(str), "Z"))
        return times.astype(f"datetime64[{unit}]")

    return LazyColumn(len(rows), make)


def _typed(column: Column, rows: np.ndarray) -> LazyColumn:
    """Numbers where all are plain ones, and otherwise text. Blanks are NULL."""
    if isinstance(column, np.ndarray):
        return LazyColumn(len(rows), lambda part: column[rows[part]])
    if (numbers := as_numbers(column)) is not None:
        return LazyColumn(len(rows), lambda part: numbers[column.codes[rows[part]]])
    if len(column.values) > _FEW_VALUES:
        return LazyColumn(len(rows), lambda part: _texts(column[rows[part]]))
    texts = _texts(column.values)
    return LazyColumn(len(rows), lambda part: texts[column.codes[rows[part]]])


def _texts(values: np.ndarray) -> np.ndarray:
    return np.array([value.decode() or None for value in values.tolist()], object)
