"""The scan beside SaTScan, and alerts on a large city and a town."""

import numpy as np
from measure import DATA, WORK, command, point_file, row, seconds

from support.cities import as_inputs, city
from support.sprees import alerts, town

SATSCAN_SECONDS = 51  # version 10.3.2 on both idle cores of this kind of machine, with the same settings


def main():
    table = town(np.random.default_rng(1), 5000)
    row("`alerts`, 5,000 incidents in 3 categories, calculation", seconds(lambda: alerts(table, simulations=999)))
    incidents = point_file("town5000", table.x.to_numpy(), table.y.to_numpy(), table.date.to_numpy())
    ours, memory = command("alerts", 2, INCIDENTS=incidents, DATE_FIELD="date", OUTPUT=WORK / "alerts.gpkg")
    row("`alerts`, 5,000 incidents, whole command", ours, megabytes=memory)
    if DATA is None:
        return
    chicago = city("chicago").query("date >= '2017'")
    inputs = as_inputs(chicago.query("category == 'BURGLARY'"), "chicago", WORK / "burglary_2017.gpkg")
    settings = {"TIME": "prospective", "PERIOD": "day", "MAX_RADIUS": 1000, "MAX_PERIODS": 28}
    ours, memory = command("spacetimescan", 2, **inputs, **settings, OUTPUT=WORK / "clusters.gpkg")
    job = "`spacetimescan`, Chicago's 12,944 burglaries of 2017, prospective, 999 simulations, whole command"
    row(job, ours, megabytes=memory, peer_name="SaTScan", theirs=SATSCAN_SECONDS)
    ours, memory = command(
        "alerts",
        INCIDENTS=f"/vsigzip/{DATA}/chicago/incidents_2017.csv.gz",
        DATE_FIELD="Date",
        CATEGORY_FIELD="Primary Type",
        OUTPUT=WORK / "alerts.gpkg",
        REPORT=WORK / "alerts.html",
    )
    row(
        "`alerts`, Chicago's 268,559 incidents of 2017 in all categories, whole command with its report",
        ours,
        megabytes=memory,
    )
