"""Several rows for one incident, as exports give for each offence, victim or update."""

import numpy as np

from ...core.records.account import Account
from ..rows import Rows
from ..run import Run


def reject_repeats(run: Run, table: Rows, account: Account, times: np.ndarray) -> None:
    """Of the rows still in use, reject all but the last for each ID_FIELD."""
    if not (field := run.field("ID_FIELD")):
        return
    from ...core.records.repeats import repeated_rows

    used, repeated = account.used, np.zeros(len(table), bool)
    repeated[used], warning = repeated_rows(table.columns.stored[field][used], times[used], field)
    account.reject(repeated, "another row has the same id")
    if warning:
        run.note(warning, warning=True)
