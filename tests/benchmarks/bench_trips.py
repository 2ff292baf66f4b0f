"""The trip models beside PySAL's spint, and whole runs on the most zones that are accepted."""

import measure
import numpy as np
import shapely

from crimedynamics.algorithms.core.methods.trips.design import Term
from crimedynamics.algorithms.core.methods.trips.model import fit_model
from support.layers import make_layer, points, saved
from support.shapes import SOUTH, WEST
from support.trips import from_matrix, make_world

SPINT = """
import warnings
warnings.simplefilter("ignore")
from spint.gravity import Doubly, Gravity
origin, destination = np.divmod(np.arange(flows.size), len(flows))
y, cost = flows.astype(int).reshape(-1, 1), km.reshape(-1, 1)
sizes = np.exp(push)[origin, None], np.exp(pull)[destination, None]
times = []
for _ in range(1 if doubly else 3):
    start = time.perf_counter()
    model = Doubly(y, origin, destination, cost, "pow") if doubly else Gravity(y, *sizes, cost, "pow")
    times.append(time.perf_counter() - start)
print(json.dumps([min(times), float(model.params[-1])]))
"""


def beside_spint(zones, constraint):
    rng = np.random.default_rng(zones + 17)
    world = make_world(zones, rng)
    flows = rng.poisson(300 * zones * world.chance)

    def job():
        """From the same matrices as spint, to estimates with their robust errors and the measures of fit."""
        distance = Term("distance", "Distance", "distance", np.log(world.km), True)
        model = fit_model(from_matrix(flows), [distance, *world.terms[1:]], constraint)
        return model.by_name["distance"], model.estimates("origin"), model.measures

    doubly = constraint == "doubly"
    theirs, decay = measure.peer(SPINT, flows=flows, km=world.km, push=world.push, pull=world.pull, doubly=doubly)
    assert abs(job()[0] - decay) < 1e-4
    name = "Doubly" if doubly else "Gravity"
    measure.row(f"{name} model, {zones:,} zones", measure.seconds(job), peer_name=f"spint {name}", theirs=theirs)


def large_inputs(zones=3000, offenders=30_000):
    """Written once and kept."""
    paths = {name: measure.WORK / f"trips_{name.lower()}.gpkg" for name in ("ZONES", "SERIES", "TRIPS")}
    if not paths["TRIPS"].exists():
        measure.WORK.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(23)
        world = make_world(zones, rng)
        x, y = (np.floor(world.centres / 1000) * 1000 + [WEST, SOUTH]).T
        shapes = shapely.box(x, y, x + 1000, y + 1000)
        saved(make_layer(shapes, key=np.arange(zones), push=world.push, pull=world.pull), paths["ZONES"])
        saved(points([20_300, 21_500, 23_100], [30_200, 30_900, 28_400]), paths["SERIES"])
        trips = world.offenders_trips(np.minimum(rng.zipf(2, offenders), 150), rng)
        columns = {name: getattr(trips, name) for name in ("origin", "destination", "offender", "count")}
        saved(make_layer(**columns), paths["TRIPS"])
    return paths


def main():
    beside_spint(1000, "none")
    beside_spint(500, "doubly")
    inputs = large_inputs()
    series, inputs = inputs.pop("SERIES"), inputs | {"ZONE_ID": "key"}
    outputs = {"OUTPUT": measure.WORK / "trips_out.gpkg", "REPORT": measure.WORK / "trips.html"}
    factors = {"ORIGIN_FACTORS": "push", "DESTINATION_FACTORS": "pull"}
    jobs = {
        "tripflows": ("tripflows", {}),
        "spatialinteraction": ("spatialinteraction", factors),
        "spatialinteraction with spillovers": ("spatialinteraction", factors | {"SPILLOVERS": "true"}),
        "spatialinteraction, doubly constrained": ("spatialinteraction", {"CONSTRAINT": "doubly"}),
        "likelyorigins": ("likelyorigins", factors | {"SERIES": series}),
    }
    for label, (algorithm, more) in jobs.items():
        seconds, megabytes = measure.command(algorithm, **inputs, **outputs, **more)
        measure.row(f"{label}, 3,000 zones, with layer and report", seconds, megabytes=megabytes)
