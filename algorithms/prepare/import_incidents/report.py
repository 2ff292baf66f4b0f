"""The findings of `importincidents`."""

import numpy as np

from ....ui.charts import Lines, Series
from ....ui.findings import Findings, Table
from ....ui.words import count
from ...core.methods.prepare.ledger import Ledger


def findings(ledger: Ledger) -> Findings:
    sentences = [f"{count(ledger.kept, 'incident')} from {count(len(ledger.balances), 'file')}, dated {ledger.span}."]
    if ledger.unlocated:
        sentences.append(f"With no usable location: {ledger.unlocated:,}. They have no point, but count in totals.")
    charts = [_by_month(ledger)] if len(ledger.by_month) > 1 else []
    return Findings(sentences, charts, [balance_table(ledger)], numbers={"unlocated": ledger.unlocated})


def _by_month(ledger: Ledger) -> Lines:
    """A month with no rows is drawn as zero, so that a missing file shows."""
    first, *_, last = np.array(list(ledger.by_month), "datetime64[M]")
    months = np.arange(first, last + np.timedelta64(1, "M"))
    return Lines(
        "Incidents by month",
        months.astype("datetime64[D]"),
        [Series("", np.array([ledger.by_month.get(str(month), 0) for month in months]))],
        y_label="Incidents",
        caption="A sudden dip may be a file that is missing.",
    )


def balance_table(ledger: Ledger) -> Table:
    balances = ledger.balances
    columns = {
        "File": [balance.name for balance in balances],
        "Rows in": [balance.rows_in for balance in balances],
        "Rows used": [balance.kept for balance in balances],
        "Rows left out": [balance.rows_in - balance.kept for balance in balances],
    }
    for reason in ledger.left_out:
        columns[reason.capitalize()] = [balance.left_out.get(reason, 0) for balance in balances]
    columns["Used with no location"] = [balance.unlocated for balance in balances]
    caption = "Each file's rows are the rows used plus the rows left out, and each row left out has one reason."
    return Table("The files", columns, caption, most_rows=len(balances))
