"""The Knox table against pointpats, and `nearrepeat` as a whole command."""

import measure
import numpy as np

from crimedynamics.algorithms.core.methods.patrol.knox import knox_table
from crimedynamics.algorithms.core.methods.patrol.pairs import PairIndex

POINTPATS = """
from pointpats import Knox
def timed(permutations):
    start = time.perf_counter()
    found = Knox(xy, days[:, None].astype(float), 499.9995, 27, permutations=permutations)
    return time.perf_counter() - start, int(found.observed[0, 0])
(setup, pairs), (few, _) = timed(0), timed(49)
print(json.dumps([setup + (few - setup) * 999 / 49, pairs]))
"""


def main():
    rng, size = np.random.default_rng(2026), 10_000
    # Incidents round 60 centres in a city 15 km across, over three years.
    xy = rng.uniform(0, 15_000, (60, 2))[rng.integers(60, size=size)] + rng.normal(0, 600, (size, 2))
    days = np.sort(rng.integers(19_000, 19_000 + 1096, size))

    def table():
        return knox_table(PairIndex(xy, days), 100.0 * np.arange(1, 6), 7 * np.arange(1, 5), 999, rng)

    theirs, pairs = measure.peer(POINTPATS, xy=xy, days=days)
    assert (table().simulations, table().observed.sum()) == (999, pairs)
    job = "Knox table, 30 bands, 999 permutations, 10,000 incidents"
    peer = "pointpats, one band (scaled up from 49 permutations)"
    measure.row(job, measure.seconds(table), peer_name=peer, theirs=theirs)
    if measure.DATA:
        burglaries, report = f"/vsigzip/{measure.DATA}/chicago/burglary_2002_2019.csv.gz", measure.WORK / "near.html"
        measure.WORK.mkdir(parents=True, exist_ok=True)
        seconds, megabytes = measure.command("nearrepeat", INCIDENTS=burglaries, DATE_FIELD="Date", REPORT=report)
        measure.row("`nearrepeat` with its report, 365,000 Chicago burglaries", seconds, megabytes=megabytes)
