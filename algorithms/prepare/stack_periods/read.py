"""The columns of a wide table."""

from dataclasses import dataclass

import numpy as np

from ...core.errors import UserError
from ...core.records.headers import is_unnamed
from ...core.records.values import as_text
from ...layers.reading.rows import read_rows
from ...layers.run import Run


@dataclass(frozen=True)
class WideTable:
    columns: dict[str, np.ndarray]
    key: str
    feature_ids: np.ndarray


def read_table(run: Run) -> WideTable:
    """Without the rows that spreadsheets leave empty."""
    source, key = run.source("INPUT"), run.field("AREA_ID")
    rows = read_rows(run, source, source.names)
    filled = ~np.all([rows.blanks(name) for name in rows.columns], axis=0)
    names = {name: name for name in rows.columns}
    if is_unnamed(source.names):  # QGIS takes a header of bare years for the first row
        filled[0] = False
        header = [as_text(column[:1])[0].strip() or name for name, column in rows.columns.items()]
        if repeated := [name for name in header if header.count(name) > 1]:
            raise UserError(f'Two columns are headed "{repeated[0]}". Rename one.')
        names = dict(zip(rows.columns, header))
    columns = {names[name]: column[filled] for name, column in rows.columns.items()}
    return WideTable(columns, names.get(key, ""), rows.ids[filled])
