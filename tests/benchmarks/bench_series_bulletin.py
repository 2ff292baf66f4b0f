"""A series bulletin in a running QGIS, on a large city's whole record."""

import numpy as np
import pandas as pd
from measure import DATA, WORK, row, seconds

from support.cities import as_inputs, city
from support.session import start_qgis


def main():
    if DATA is None:
        return
    start_qgis()
    from support.running import run

    WORK.mkdir(parents=True, exist_ok=True)
    chicago = city("chicago")
    robberies = chicago[(chicago.category == "ROBBERY") & chicago.date.between("2017-10-01", "2017-11-10")]
    first = robberies.iloc[0]
    cases = robberies.loc[pd.Series(np.hypot(robberies.x - first.x, robberies.y - first.y)).nsmallest(6).index]
    inputs = as_inputs(chicago, "chicago", WORK / "chicago_all.gpkg") | {
        "CASES": as_inputs(cases, "chicago", WORK / "series.gpkg")["INCIDENTS"],
        "CATEGORY_FIELD": "category",
        "PDF": WORK / "bulletin.pdf",
    }
    taken = seconds(lambda: run("seriesbulletin", "OUTPUT", "SIMILAR", "ZONE", "REPORT", **inputs))
    row(f"`seriesbulletin`, 6 cases among Chicago's {len(chicago):,} incidents, with its PDF, in a running QGIS", taken)
