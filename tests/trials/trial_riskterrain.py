"""Are planted factors recovered on real incidents, and random places passed over?"""

import numpy as np
import pandas as pd
import shapely

from crimedynamics.algorithms.core.methods.patrol.risk_terrain import risk_terrain
from crimedynamics.algorithms.core.methods.stica.factors import FactorLayer
from support.cities import CRS, _projected, city, data_folder, shapes
from support.patrol import along, inside, offences, with_factor
from trials.bounds import Row, at_least, at_most, within


def cities():
    chicago = city("chicago").query("date >= '2017'")
    areas, streets = (
        shapes(f"chicago/{name}.gpkg", CRS["chicago"]).geometry.values for name in ("areas", "streets_rebuilt")
    )
    yield chicago[chicago.category == "ROBBERY"], areas, streets
    yield chicago[chicago.category == "BURGLARY"], areas, streets
    streets, areas = (shapes("vancouver/vancouver.gpkg", CRS["vancouver"], layer).geometry.values for layer in (0, 1))
    yield city("vancouver"), areas, streets


def effects(table, points, areas, streets=None):
    factors = [FactorLayer("", "points", points)]
    return risk_terrain(offences(table), factors, outlines=areas, streets=streets).effects


def scattered(areas, size, rng):
    """Points at random within the areas."""
    whole = shapely.union_all(areas)
    xy = rng.uniform(whole.bounds[:2], whole.bounds[2:], (10 * size, 2))
    return xy[shapely.intersects_xy(whole, *xy.T)][:size]


def north_side(table, areas, streets):
    """The northern third of Chicago's areas, which is quicker to fit."""
    northing = shapely.get_y(shapely.centroid(areas))
    areas = areas[northing > np.quantile(northing, 2 / 3)]
    return table[inside(table, areas)], areas, streets[shapely.intersects(shapely.union_all(areas), streets)]


def main():
    rng, called, planted, runs = np.random.default_rng(1), np.zeros(3, int), [], 0
    real = list(cities())
    for table, areas, streets in (north_side(*real[0]), north_side(*real[1]), real[2]):
        km2 = shapely.area(areas).sum() / 1e6
        for run in range(12):
            size = int(km2 * (0.3, 1.5, 6, 15)[run % 4])
            anywhere, lining = scattered(areas, size, rng), along(streets, size, rng, run % 8 < 4)
            fits = (
                effects(table, anywhere, areas),
                effects(table, lining, areas),
                effects(table, lining, areas, streets),
            )
            called += [any(effect.kept for effect in fit) for fit in fits]
            runs += 1
        for metres, risk in [(150, 2), (200, 3), (300, 2), (400, 3)] * 2:
            points = along(streets, int(km2), rng)
            (effect,) = effects(with_factor(table, points, metres, risk, rng), points, areas)
            found = effect.risk
            planted.append(
                (effect.kept, effect.candidate.distance == metres, found.lower < risk < found.upper, found.value / risk)
            )
    yield Row(
        "False alarms",
        "0.3 to 15 random places per km² on north Chicago's robbery and burglary and Vancouver's theft: anywhere; "
        "along the streets; the same with `STREETS`",
        "{}, {} and {} of {} runs".format(*called, runs),
        [at_most(4, called)],
    )
    kept, distance, covered, ratios = np.array(planted).T
    yield Row(
        "Power",
        "A relative risk of 2 or 3 planted within 150 to 400 m of a place per km², on the same incidents",
        f"found in {kept.sum():.0f} of {len(kept)} runs, at the right distance in {distance.sum():.0f}; the interval "
        f"holds the risk in {covered.sum():.0f}, and the median estimate is {np.median(ratios):.0%} of it",
        [at_least(16, [kept.sum(), distance.sum()]), at_least(21, covered.sum()), within(0.8, 1.15, np.median(ratios))],
    )
    places, results = pd.read_csv(data_folder() / "chicago/places.csv.gz"), []
    factors = [
        FactorLayer(kind, "points", _projected(rows[["lon", "lat"]].to_numpy(), 4326, CRS["chicago"]))
        for kind, rows in places.groupby("kind")
    ]
    bounds = []
    for (table, areas, streets), least in zip(real, (4.2, 2.0)):
        own, past = risk_terrain(offences(table), factors, outlines=areas, streets=streets).held_out.methods.values()
        results.append(f"{table.category.iloc[0].lower()} {own.pai.value:.1f} and {past.pai.value:.1f}")
        bounds.append(at_least(least, own.pai.value))
    trial = "Held-out PAI at 5% of six kinds of place in Chicago, and of past counts"
    yield Row("Use", trial, "; ".join(results), bounds)
