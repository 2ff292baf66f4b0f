"""How many incidents each row stands for: COUNT_FIELD, with negative rows taking back earlier ones."""

import numpy as np

from ...core.records.account import Account
from ...core.records.retractions import net_counts
from ...core.records.values import distinct, numbers, whole_counts
from ..incidents import constant
from ..rows import Rows
from ..run import Run
from .guessing import guessed_roles
from .rows import read_rows


def read_counts(run: Run, table: Rows, account: Account) -> tuple[np.ndarray, np.ndarray]:
    """Each row's count, and whether that is blank."""
    if not (field := run.field("COUNT_FIELD")):
        return constant(1, len(table)), np.zeros(len(table), bool)
    counts = np.ones(len(table))
    counts[account.used] = numbers(table.columns.stored[field][account.used], field, whole=True)
    if (counts < 0).any():
        counts = _after_retractions(run, table, counts, account)
    used = account.used
    counts[used] = whole_counts(counts[used], field, 1 + np.flatnonzero(used))
    return np.nan_to_num(counts).astype(np.int64), np.isnan(counts)


def _after_retractions(run: Run, table: Rows, counts: np.ndarray, account: Account) -> np.ndarray:
    """Where no negative row matches another, the column is no such ledger, and is left to be refused."""
    net = net_counts(np.where(account.used, counts, 0), _keys(run, table))
    if not ((counts < 0) & (net > counts)).any():
        return counts
    account.reject((counts < 0) & (net < 0), "takes back a row that is not in the data")
    account.reject(counts < 0, "takes back an earlier row")
    account.reject((counts > 0) & (net == 0), "taken back by a later row")
    return np.maximum(net, 0)


def _keys(run: Run, table: Rows) -> list[np.ndarray]:
    """By id and category, by id, and by time, place and category."""
    roles = guessed_roles(run, table.source)
    id_field, category = run.field("ID_FIELD") or roles.id, run.field("CATEGORY_FIELD") or roles.offence
    event = [run.field("DATE_FIELD"), *roles.date, category, run.field("AREA_FIELD"), roles.x, roles.y, *roles.address]
    whole = read_rows(run, table.source, [id_field, *event], "points" if table.source.has_geometry else None)
    by_id = np.argsort(whole.ids, kind="stable")
    rows = by_id[np.searchsorted(whole.ids, table.ids, sorter=by_id)] if table.has_ids else np.arange(len(table))

    def codes(field: str) -> np.ndarray:
        return distinct(whole.columns.stored[field])[1][rows]

    def alike(columns: list[np.ndarray]) -> np.ndarray:
        return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()

    place = list(np.nan_to_num(whole.geometry[rows]).T) if table.source.has_geometry else []
    keys = [alike([np.zeros(len(rows)), *map(codes, filter(None, event)), *place])]
    if id_field:
        blank = whole.blanks(id_field)[rows]
        with_category = alike([codes(field) for field in (id_field, category) if field])
        keys = [np.where(blank, -1, with_category), np.where(blank, -1, codes(id_field)), *keys]
    return keys
