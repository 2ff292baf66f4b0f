"""Are planted factors recovered on real incidents, and random places passed over?"""

import numpy as np
import pandas as pd
import shapely

from crimedynamics.algorithms.core.methods.patrol.risk_terrain import risk_terrain
from crimedynamics.algorithms.core.methods.patrol.terrain_ground import Settings, forms_of, lay_ground
from crimedynamics.algorithms.core.methods.patrol.terrain_model import fit_terrain
from crimedynamics.algorithms.core.methods.stica.factors import FactorLayer
from support.cities import CRS, _projected, city, data_folder, shapes
from support.patrol import along, offences, with_factor


def cities():
    chicago = city("chicago").query("date >= '2017'")
    areas, streets = (
        shapes(f"chicago/{name}.gpkg", CRS["chicago"]).geometry.values for name in ("areas", "streets_rebuilt")
    )
    yield chicago[chicago.category == "ROBBERY"], areas, streets
    yield chicago[chicago.category == "BURGLARY"], areas, streets
    streets, areas = (shapes("vancouver/vancouver.gpkg", CRS["vancouver"], layer).geometry.values for layer in (0, 1))
    yield city("vancouver"), areas, streets


def sample_of(ground, table):
    return ground.sample(ground.count(offences(table)), ground.active(offences(table)))


def forms(points, ground):
    return [forms_of(FactorLayer("", "points", points), ground, Settings())]


def main():
    rng, called, planted, runs = np.random.default_rng(1), np.zeros(3, int), [], 0
    for table, areas, streets in (real := list(cities())):
        ground, with_streets = (lay_ground(offences(table), Settings(), areas, given) for given in (None, streets))
        samples, km2 = [sample_of(own, table) for own in (ground, with_streets)], shapely.area(areas).sum() / 1e6
        for run in range(20):
            size = int(km2 * (0.3, 1.5, 6, 15)[run % 4])
            anywhere = ground.centres[rng.integers(len(ground.cells), size=size)] + rng.uniform(-50, 50, (size, 2))
            scattered, lining = forms(anywhere, ground), forms(along(streets, size, rng, run % 8 < 4), ground)
            fits = fit_terrain(samples[0], scattered), *(fit_terrain(sample, lining) for sample in samples)
            called, runs = called + [any(effect.kept for effect in fit) for fit in fits], runs + 1
        for metres, risk in [(150, 2), (200, 3), (300, 2), (400, 3)] * 2:
            points = along(streets, int(km2), rng)
            effect = fit_terrain(
                sample_of(ground, with_factor(table, points, metres, risk, rng)), forms(points, ground)
            )[0]
            found = effect.risk
            planted.append(
                (effect.kept, effect.candidate.distance == metres, found.lower < risk < found.upper, found.value / risk)
            )
    yield (
        "False alarms",
        "0.3 to 15 random places per km² on Chicago's robbery and burglary and Vancouver's theft: anywhere; along the "
        "streets; the same with `STREETS`",
        "{}, {} and {} of {} runs".format(*called, runs),
    )
    kept, distance, covered, ratios = np.array(planted).T
    yield (
        "Power",
        "A relative risk of 2 or 3 planted within 150 to 400 m of a place per km², on the same incidents",
        f"found in {kept.sum():.0f} of {len(kept)} runs, at the right distance in {distance.sum():.0f}; the interval "
        f"holds the risk in {covered.sum():.0f}, and the median estimate is {np.median(ratios):.0%} of it",
    )
    places, results = pd.read_csv(data_folder() / "chicago/places.csv.gz"), []
    factors = [
        FactorLayer(kind, "points", _projected(rows[["lon", "lat"]].to_numpy(), 4326, CRS["chicago"]))
        for kind, rows in places.groupby("kind")
    ]
    for table, areas, streets in real[:2]:
        own, past = risk_terrain(offences(table), factors, Settings(), areas, streets).held_out.methods.values()
        results.append(f"{table.category.iloc[0].lower()} {own.pai.value:.1f} and {past.pai.value:.1f}")
    yield "Use", "Held-out PAI at 5% of six kinds of place in Chicago, and of past counts", "; ".join(results)
