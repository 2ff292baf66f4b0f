"""Gi* against esda, and the tools that say where and when as whole commands."""

import measure
import numpy as np

from crimedynamics.algorithms.core.methods.hotspots.emerging_hot_spots import emerging_hot_spots
from crimedynamics.algorithms.core.records.panel import Panel
from crimedynamics.algorithms.core.space.neighbours import contiguity
from crimedynamics.algorithms.core.time.periods import Periods
from support.shapes import square_shapes

ESDA = """
from esda import G_Local
from libpysal.weights import lat2W
weights = lat2W(100, 100, rook=False)
def z(values):
    return G_Local(values.astype(float), weights, transform="B", star=True, permutations=0).Zs
first = z(counts[:, 0])
start = time.perf_counter()
for values in counts.T:
    z(values)
print(json.dumps([time.perf_counter() - start, first.tolist()]))
"""


def emerging(rng):
    counts = rng.poisson(rng.gamma(0.8, 1.0, (10_000, 1)), (10_000, 60))
    panel = Panel(counts, Periods("month", 600 + np.arange(60)), contiguity(square_shapes(100, 100), "queen"))
    theirs, z = measure.peer(ESDA, counts=counts)
    assert np.allclose(emerging_hot_spots(panel).z[:, 0], z, rtol=0, atol=1e-9)
    measure.row(
        "Emerging hot spots, 10,000 cells x 60 months",
        measure.seconds(lambda: emerging_hot_spots(panel)),
        peer_name="esda G_Local by period, analytic p",
        theirs=theirs,
    )


def chicago():
    folder = measure.DATA / "chicago"
    year = {"INCIDENTS": f"/vsigzip/{folder}/incidents_2017.csv.gz", "DATE_FIELD": "Date"}
    streets = {"STREETS": folder / "streets_rebuilt.gpkg", "CATEGORY_FIELD": "Primary Type"}
    for job, name, inputs in (
        ("hotplaces, the last 28 days", "hotplaces", {}),
        ("hotplaces, the whole year on 42,833 streets", "hotplaces", streets | {"DAYS": 365}),
        ("emerginghotspots", "emerginghotspots", {}),
        ("concentration", "concentration", {}),
    ):
        seconds, megabytes = measure.command(name, **year, **inputs, REPORT=measure.WORK / "hotspots.html")
        measure.row(f"{job}, with its report: 268,000 Chicago incidents", seconds, megabytes=megabytes)


def main():
    measure.WORK.mkdir(parents=True, exist_ok=True)
    emerging(np.random.default_rng(2026))
    if measure.DATA:
        chicago()
