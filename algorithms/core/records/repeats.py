"""Several rows for one incident, told by their id. A column that only looks like ids must not merge incidents."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import UserError, quoted
from .values import BLANKS, as_text

_ROUNDED = re.compile(r"\d([.,]\d{1,8})?e\+\d+")  # what a spreadsheet leaves of a long number
_MOST_DAYS = 5  # a corrected date gives an id two; one that is on more than this stands for "unknown"
_APART_DAYS, _FEWEST_REUSED = 60, 10


@dataclass(frozen=True)
class Repeats:
    """What the ids say of some rows."""

    rows: np.ndarray  # True where a later row has the same id and category
    further_offences: int  # rows that stay although another has their id, as their category differs
    warning: str  # if some values were taken for no id


def find_repeats(ids: np.ndarray, times: np.ndarray, field: str, categories: np.ndarray | None = None) -> Repeats:
    """Which rows repeat a later one. With `categories`, as codes, an id counts once in each."""
    table = pd.DataFrame({"id": np.char.strip(ids).astype(object) if ids.dtype.kind == "S" else ids})
    table["day"] = times.astype("datetime64[D]").astype(np.int64)
    table["category"] = 0 if categories is None else categories
    table = table[table["id"].duplicated(keep=False)].dropna()
    days = table.groupby("id")["day"].agg(["nunique", "min", "max"])
    texts = np.array(as_text(days.index.to_numpy(ids.dtype)), object)
    is_placeholder = np.array(
        [text.lower() in BLANKS or bool(_ROUNDED.fullmatch(text.lower())) for text in texts], bool
    )
    void = is_placeholder | (days["nunique"] > _MOST_DAYS).to_numpy()
    reused = ~void & (days["max"] - days["min"] > _APART_DAYS).to_numpy()
    if reused.sum() >= max(_FEWEST_REUSED, (~void).sum() / 2):
        raise UserError(
            f'The ids in "{field}" are used again for incidents months apart, such as {quoted(texts[reused], 3)}. '
            "Choose a field that is unique to each incident as ID_FIELD, or leave it empty."
        )
    table = table[~table["id"].isin(days.index[void])]
    repeated = np.zeros(len(ids), bool)
    repeated[table.index] = table.duplicated(["id", "category"], keep="last")
    further_offences = int(table.duplicated("id").sum() - repeated.sum())
    named = [text for text in texts[void] if text]
    warning = f'Values of "{field}" that are no ids, so their rows all count: {quoted(named)}.' if named else ""
    return Repeats(repeated, further_offences, warning)
