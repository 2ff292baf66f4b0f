"""Several rows for one incident, told by their id. A column that only looks like ids must not merge incidents."""

import re

import numpy as np
import pandas as pd

from ..errors import UserError, quoted
from .values import BLANKS, as_text

_ROUNDED = re.compile(r"\d([.,]\d{1,8})?e\+\d+")  # what a spreadsheet leaves of a long number
_MOST_DAYS = 5  # a corrected date gives an id two; one that is on more than this stands for "unknown"
_APART_DAYS, _FEWEST_REUSED = 60, 10


def repeated_rows(ids: np.ndarray, times: np.ndarray, field: str) -> tuple[np.ndarray, str]:
    """Which rows have a later one with the same id, and a warning if some values were taken for no id."""
    table = pd.DataFrame({"id": np.char.strip(ids).astype(object) if ids.dtype.kind == "S" else ids})
    table["day"] = times.astype("datetime64[D]").astype(np.int64)
    table = table[table["id"].duplicated(keep=False)].dropna()
    days = table.groupby("id")["day"].agg(["nunique", "min", "max"])
    texts = np.array(as_text(days.index.to_numpy(ids.dtype)), object)
    void = (days["nunique"] > _MOST_DAYS).to_numpy() | np.array(
        [text.lower() in BLANKS or bool(_ROUNDED.fullmatch(text.lower())) for text in texts], bool
    )
    reused = ~void & (days["max"] - days["min"] > _APART_DAYS).to_numpy()
    if reused.sum() >= max(_FEWEST_REUSED, (~void).sum() / 2):
        raise UserError(
            f'The ids in "{field}" are used again for incidents months apart, such as {quoted(texts[reused], 3)}. '
            "Choose a field that is unique to each incident as ID_FIELD, or leave it empty."
        )
    repeated = np.zeros(len(ids), bool)
    repeated[table.index] = table["id"].duplicated(keep="last") & ~table["id"].isin(days.index[void])
    named = [text for text in texts[void] if text]
    return repeated, f'Values of "{field}" that are no ids, so their rows all count: {quoted(named)}.' if named else ""
