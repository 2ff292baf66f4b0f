"""The layers of `importincidents`."""

import numpy as np
import pandas as pd
import shapely

from ....ui.styles import HOT, Class, Style
from ...core.methods.prepare.import_incidents import Imported
from ...layers.results import Columns, Layer
from ...layers.rows import CrsHandle

_WHOLE = r"-?(?:0|[1-9]\d{0,14})"  # a code such as 0820 stays text


def incidents(imported: Imported, crs: CrsHandle) -> Layer:
    rows, times = imported.rows, imported.dates.times[imported.rows]
    if imported.local.doubt and not imported.local.zone:
        date = np.char.add(times.astype(str), "Z")  # still marked, so that the tools that give hours ask
    else:
        date = times if imported.dates.resolution == "hour" else times.astype("datetime64[D]")
    replaced = [
        name for name in imported.date_columns[:1] if name.lower() == "date" and len(imported.date_columns) == 1
    ]
    table = imported.table.drop(columns=replaced)
    shapes = shapely.points(np.nan_to_num(imported.xy[rows]))
    shapes[np.isnan(imported.xy[rows, 0])] = None
    style = Style("date", "Incidents", (Class("Incident", HOT, size=1.2),), single=True)
    columns = _with_own({"date": ("Date", date)}, table, rows)
    return Layer("Incidents", columns, shapes, style, crs=crs, dimension=0, indexed=["date"])


def rejected(imported: Imported) -> Layer:
    account, rows = imported.account, np.flatnonzero(imported.account.dropped)
    columns = {
        "reason": ("Why it was left out", np.array(account.reasons, object)[account.reason_of_row[rows]]),
        "file": ("File", np.array(imported.files, object)[imported.file[rows]]),
    }
    return Layer("Rows left out", _with_own(columns, imported.table, rows))


def _with_own(ours: Columns, table: pd.DataFrame, rows: np.ndarray) -> Columns:
    columns = dict(ours)
    for label in table:
        name = label.strip()
        while name.lower() in (*map(str.lower, columns), "fid", "geom"):
            name += "_input"
        columns[name] = (
            "",
            _typed(table[label].cat.categories.to_series().astype(object))[table[label].cat.codes.to_numpy()[rows]],
        )
    return columns


def _typed(texts: pd.Series) -> np.ndarray:
    """Numbers where all are plain ones, and otherwise text. Blanks are NULL."""
    texts = texts.str.strip()
    blank = (texts == "").to_numpy()
    if not blank.all():
        for pattern, kind in ((_WHOLE, np.int64), (rf"{_WHOLE}(?:\.(?:\d\d?|\d{{4,}}))?", float)):  # 1.234 may be 1234
            if texts[~blank][:100].str.fullmatch(pattern).all() and texts[~blank].str.fullmatch(pattern).all():
                return np.ma.masked_array(texts.where(~blank, "0").to_numpy().astype(kind), blank)
    return np.where(blank, np.array(None), texts.to_numpy())
