"""GDAL misreads some workbooks' dates, so those of a workbook layer are held against openpyxl's."""

from datetime import datetime, time, timedelta
from itertools import islice

import numpy as np

from ...core.errors import UserError
from ...core.records.headers import IMPORTER
from ..rows import Rows

_CHECKED_ROWS = 2000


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
    column = table.columns[field]
    has_times = len({moment.time() for moment in moments} - {time()}) > 0
    lost_times = has_times and column.dtype.kind == "M" and not _times_of_day(column).any()
    if moments and (workbook.epoch == CALENDAR_MAC_1904 or lost_times):
        fault = "drops the times of day" if lost_times else "reads the dates four years early"
        raise UserError(f'QGIS {fault} in "{field}" of the workbook "{table.title}". Read it with {IMPORTER} first.')


def _times_of_day(column: np.ndarray) -> np.ndarray:
    known = column[~np.isnat(column)]
    return (known - known.astype("datetime64[D]")) / np.timedelta64(timedelta(seconds=1))
