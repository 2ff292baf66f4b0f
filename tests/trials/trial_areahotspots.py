"""Are high-rate areas stated without doubt only where rates really differ?"""

import numpy as np

from crimedynamics.algorithms.core.methods.areas.area_hot_spots import area_hot_spots
from support.areas import SEVEN, chicago, city_grid, during, evened, people
from support.cities import data_folder
from trials.bounds import Row, at_least, at_most


def claimed(panel):
    found = area_hot_spots(panel)
    return found.hot[:, -1].any() and not found.doubtful


def next_rates(panel):
    """Over the city's, in the high-rate areas and in as many with the most incidents."""
    found, residents = area_hot_spots(panel), people(panel)[:, 1:]
    hot, later = found.hot[:, :-1], panel.counts[:, 1:]
    busiest = np.argsort(np.argsort(-panel.counts[:, :-1], axis=0, kind="stable"), axis=0) < hot.sum(axis=0)
    return [
        later[chosen].sum() / residents[chosen].sum() / (later.sum() / residents.sum()) for chosen in (hot, busiest)
    ]


def main():
    rng, panels = np.random.default_rng(0), [chicago(data_folder(), (name,)) for name in SEVEN]
    latest = [during(panel, slice(-1, None)) for panel in panels]
    grids = [during(city_grid(name, 500, "month"), slice(-1, None)) for name in ("memphis", "vancouver", "nottingham")]
    for title, group in (("Chicago, 7 offences", latest), ("grids of 3 other cities", grids)):
        claims = [claimed(evened(panel, rng)) for panel in group for _ in range(100)]
        yield Row(
            "False alarms",
            f"A month's incidents dealt at one rate, and no word of chance: {title}, 100 runs each",
            f"{np.mean(claims):.1%}",
            [at_most(0.05, np.mean(claims))],
        )
    hits = []
    for panel in latest * 100:
        even, area = evened(panel, rng), rng.integers(77)
        even.counts[area] = rng.poisson(
            3 * panel.counts.sum() * panel.population.values[area, -1] / panel.population.values[:, -1].sum()
        )
        hits.append(area_hot_spots(even).hot[area, -1])
    yield Row(
        "Power",
        "One of those Chicago areas given three times the rate, 700 runs",
        f"{np.mean(hits):.0%}",
        [at_least(0.95, np.mean(hits))],
    )
    ours, plain = np.mean(list(map(next_rates, panels)), axis=0)
    yield Row(
        "Use",
        "Next month's rate over the city's: Chicago, 7 offences, 203 months",
        f"{ours:.1f} times; {plain:.1f} in as many areas with most incidents",
        [at_least(2.7, ours), at_least(0.5, ours - plain)],
    )
