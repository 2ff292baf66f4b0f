"""Several rows for one incident, as exports give for each offence, victim or update."""

import numpy as np

from ...core.records.account import Account
from ..rows import Rows
from ..run import Run
from .categories import category_codes


def reject_repeats(run: Run, table: Rows, account: Account, times: np.ndarray) -> str:
    """Of the rows still in use, reject all but the last for each ID_FIELD and category. Returns what the rest are."""
    if not (field := run.field("ID_FIELD")):
        return "incident"
    from ...core.records.repeats import find_repeats

    used = account.used
    categories = category_codes(run, table)
    ids = table.columns.stored[field][used]
    repeats = find_repeats(ids, times[used], field, None if categories is None else categories[used])
    repeated = np.zeros(len(table), bool)
    repeated[used] = repeats.rows
    account.reject(repeated, "another row has the same id")
    if repeats.warning:
        run.note(repeats.warning, warning=True)
    if not repeats.further_offences:
        return "incident"
    run.note(
        "Totals are of offences, not incidents: an id counts once in each of its categories. That adds "
        f"{repeats.further_offences:,} to the number of incidents."
    )
    return "offence"
