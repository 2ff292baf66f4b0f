"""The findings of `importincidents`."""

import numpy as np

from ....ui.charts import Lines, Series
from ....ui.findings import Findings, Table
from ....ui.words import count
from ...core.methods.prepare.import_incidents import Imported
from ...core.time.periods import Periods, coarser, period_numbers


def findings(imported: Imported) -> Findings:
    files, rows, months = imported.files, imported.rows, imported.by_month
    unit = imported.dates.resolution if coarser(imported.dates.resolution, "day") else "day"
    span = Periods(unit, period_numbers(imported.dates.times[rows[[0, -1]]], unit)).span
    sentences = [f"{count(len(rows), 'incident')} from {count(len(files), 'file')}, dated {span}."]
    if imported.unlocated:
        sentences.append(f"With no usable location: {imported.unlocated:,}. They have no point, but count in totals.")
    used, dropped = (np.bincount(imported.file[at], minlength=len(files)) for at in (rows, imported.account.dropped))
    chart = Lines(
        "Incidents by month",
        months.index.to_numpy("datetime64[D]"),
        [Series("", months.to_numpy())],
        y_label="Incidents",
        caption="A break or a sudden dip may be a file that is missing.",
    )
    table = Table("The files", {"File": files, "Rows used": used, "Rows left out": dropped})
    return Findings(sentences, [chart] if len(months) > 1 else [], [table], numbers={"unlocated": imported.unlocated})
