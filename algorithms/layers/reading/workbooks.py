"""GDAL misreads some workbooks' dates, so those of a workbook layer are held against openpyxl's."""

import re
from datetime import datetime, time
from itertools import islice

import numpy as np

from ...core.errors import UserError
from ...core.records.headers import IMPORTER
from ...core.records.values import as_text
from ..rows import Rows

_CHECKED_ROWS = 2000
_TIMED = re.compile(r"\d:\d|^\d+\.\d+$")  # a clock, or a day's number with its fraction


def require_true_dates(table: Rows, field: str) -> None:
    """Stop if the layer lacks a date or a time of day that its workbook holds."""
    file = table.source.file
    if table.source.storage != "XLSX" or file is None or file.gdal_path != str(file.path):
        return
    from openpyxl import load_workbook
    from openpyxl.utils.datetime import CALENDAR_MAC_1904

    workbook = load_workbook(file.path, read_only=True, data_only=True)
    try:
        sheet = workbook.worksheets[file.table] if isinstance(file.table, int) else workbook[file.table]
        position = table.source.names.index(field) + 1
        cells = sheet.iter_rows(min_col=position, max_col=position, values_only=True)
        moments = [value for (value,) in islice(cells, _CHECKED_ROWS) if isinstance(value, datetime)]
    finally:
        workbook.close()
    timed_share = sum(moment.time() != time() for moment in moments) / max(len(moments), 1)
    # By shares, as the layer may be filtered, and a date that was typed as text keeps its time.
    lost_times = _timed_share(table.columns[field][:_CHECKED_ROWS]) < timed_share / 2
    if moments and (workbook.epoch == CALENDAR_MAC_1904 or lost_times):
        fault = "drops the times of day" if lost_times else "reads the dates four years early"
        raise UserError(f'QGIS {fault} in "{field}" of the workbook "{table.title}". Read it with {IMPORTER} first.')


def _timed_share(column: np.ndarray) -> float:
    """Of the dates, those with a time of day. One cell of text makes GDAL give the whole column as text."""
    if column.dtype.kind == "M":
        known = column[~np.isnat(column)]
        timed = (known != known.astype("datetime64[D]")).tolist()
    else:
        timed = [bool(_TIMED.search(text)) for text in as_text(column) if text]
    return sum(timed) / len(timed) if timed else 1
