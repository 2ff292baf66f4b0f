"""Do the densest streets hold the next four weeks' crime, and is a planted place found?"""

import numpy as np
import pandas as pd
import shapely

from crimedynamics.algorithms.core.methods.hotspots.street_density import street_density
from crimedynamics.algorithms.core.space.network.snapping import snap
from crimedynamics.algorithms.core.stats.ranking import highest_first
from support.cities import CRS, city, shapes
from support.streets import undated
from trials.bounds import Row, at_least

STREETS = {"vancouver": ("vancouver/vancouver.gpkg", "streets"), "chicago": ("chicago/streets_rebuilt.gpkg", 0)}
GROUND = 0.03


def lines_of(name):
    path, layer = STREETS[name]
    return shapes(path, CRS[name], layer).geometry.to_numpy()


def between(table, end, days):
    return table.loc[(table.date < end) & (table.date >= end - pd.Timedelta(days=days)), ["x", "y"]].to_numpy()


def caught(lines, table, end, days):
    """The next four weeks' incidents: on the densest streets, on those with most for their length, and in all."""
    found = street_density(lines, undated(between(table, end, days)))
    pieces = found.pieces
    later = snap(found.snapped.network, between(table, end + pd.Timedelta(days=28), 28)).counts()
    orders = map(highest_first, (pieces.density, pieces.count / pieces.lengths))
    chosen = (order[np.cumsum(pieces.lengths[order]) <= GROUND * pieces.lengths.sum()] for order in orders)
    return [*(later[some].sum() for some in chosen), later.sum()]


def planted_rank(lines, xy, size, rng):
    line = lines[rng.integers(len(lines))]
    middle = shapely.line_interpolate_point(line, 0.5, normalized=True)
    extra = shapely.line_interpolate_point(line, np.maximum(line.length / 2 + rng.uniform(-50, 50, size), 0))
    xy = np.vstack([xy, shapely.get_coordinates(extra) + rng.normal(0, 10, (size, 2))])
    places = street_density(lines, undated(xy)).places
    return next((rank for rank, place in enumerate(places, 1) if place.shape.distance(middle) < 50), np.inf)


def main():
    cases = {"vancouver": ("Theft from Vehicle", "2020-09-01"), "chicago": ("ROBBERY", "2017-09-01")}
    for name, (category, first) in cases.items():
        lines, table = lines_of(name), city(name).query("category == @category")
        for days in (28, 240):
            ends = pd.date_range(first, periods=4, freq="28D")
            density, counts, total = np.sum([caught(lines, table, end, days) for end in ends], axis=0)
            yield Row(
                "Use",
                f"{name.capitalize()}, {category.lower()}: the next 28 days' share on the top {GROUND:.0%} of street, "
                f"from the last {days} days; 4 runs",
                f"{density / total:.1%} by density, {counts / total:.1%} by plain counts",
                [at_least(1 if days == 28 else 0.85, density / counts), at_least(3 * GROUND, density / total)],
            )
    rng, lines, table = np.random.default_rng(0), lines_of("vancouver"), city("vancouver")
    xy = between(table[table.category == "Theft from Vehicle"], pd.Timestamp("2020-10-01"), 28)
    ranks = np.array([planted_rank(lines, xy, 8, rng) for _ in range(30)])
    yield Row(
        "Power",
        f"8 incidents planted on 100 m of a random street, among Vancouver's {len(xy)} thefts from vehicles of 28 "
        "days; 30 runs",
        f"among the ten places in {np.mean(ranks <= 10):.0%}, and the first five in {np.mean(ranks <= 5):.0%}",
        [at_least(0.9, np.mean(ranks <= 10)), at_least(0.8, np.mean(ranks <= 5))],
    )
