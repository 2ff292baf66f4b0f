"""Are the types' words true of their crime, on sparse data too?"""

from dataclasses import replace

import numpy as np

from crimedynamics.algorithms.core.methods.areas.area_typology import area_typology
from crimedynamics.algorithms.core.methods.areas.rates import Exposure
from support.areas import SEVEN, chicago, city_grid, during, evened
from support.cities import data_folder
from trials.bounds import Row, at_least, at_most


def explained(groups, rates):
    means = np.bincount(groups, rates) / np.maximum(np.bincount(groups), 1)
    return 1 - (rates - means[groups]).var() / rates.var()


def main():
    rng, panels = np.random.default_rng(0), [chicago(data_folder(), (name,), unit="year") for name in SEVEN]
    sparse = [city_grid(name, size, "month") for name in ("memphis", "nottingham", "vancouver") for size in (150, 400)]
    found = list(map(area_typology, sparse))
    wrong = sum(((each.levels[:, 0] >= 2) & (each.means[:, 0] < 0.5 * each.values.mean())).sum() for each in found)
    yield Row(
        "False alarms",
        "A type with under half the mean rate called average or high: 6 sparse grids of 3 cities",
        f"{wrong} of 18 types",
        [at_most(0, wrong)],
    )
    plain = [replace(during(panel, slice(-1, None)), covariates={}) for panel in panels]
    claims = [
        not area_typology(evened(panel, rng)).mostly_chance for panel in [*plain, *sparse[1::2]] for _ in range(10)
    ]
    yield Row(
        "False alarms",
        "Incidents dealt at one rate, and no word of chance: Chicago and 3 grids, 100 runs",
        f"{np.mean(claims):.0%}",
        [at_most(0.05, np.mean(claims))],
    )
    hits = []
    for panel in plain * 10:
        even, raised = evened(panel, rng), rng.permutation(77) < 15
        even.counts[raised] *= 2
        types = area_typology(even)
        hits.append(((types.levels[types.types[:, -1], 0] > 2) == raised).mean())
    yield Row(
        "Power",
        "15 of Chicago's 77 areas given twice the rate: areas rightly called high or not, 70 runs",
        f"{np.mean(hits):.0%}",
        [at_least(0.95, np.mean(hits))],
    )
    shares = []
    for panel in panels:
        before, later = replace(during(panel, slice(-6, -1)), covariates={}), Exposure(panel).rates[:, -1]
        thirds = np.argsort(np.argsort(Exposure(before).rates[:, -1], kind="stable")) * 3 // 77
        shares.append([explained(groups, later) for groups in (area_typology(before).types[:, -1], thirds)])
    yield Row(
        "Use",
        "Variance of 2019's rates explained by 2018's types, 7 offences",
        "{:.0%}; by thirds of the ranking, {:.0%}".format(*np.mean(shares, axis=0)),
        [at_least(0.75, np.mean(shares, axis=0)[0]), at_least(0.1, np.mean(shares, axis=0) @ [1, -1])],
    )
