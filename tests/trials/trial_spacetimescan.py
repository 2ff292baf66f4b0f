"""The default scan, retrospective by month on points, with a radius of 1 km and 99 simulations."""

import numpy as np
import pandas as pd

from crimedynamics.algorithms.core.methods.change.space_time_scan import ScanSettings, space_time_scan
from support.cities import city, with_shuffled_dates
from support.sprees import incidents_of, joined, spree
from trials.bounds import Row, at_least, at_most

PLACEBOS, PLANTED = 60, 30


def layers():
    vancouver, chicago = city("vancouver"), city("chicago")
    yield "Memphis robbery", city("memphis")
    yield "Vancouver vehicle theft", vancouver[vancouver.category == "Theft of Vehicle"]
    yield "Chicago homicide", chicago[(chicago.category == "HOMICIDE") & (chicago.date >= "2017")]


def significant(table, rng):
    """The points of each cluster that is beyond chance."""
    scan = space_time_scan(incidents_of(table), ScanSettings(max_radius=1000, simulations=99, seed=rng.integers(2**31)))
    return [scan.cases.xy[cluster.places] for cluster in scan.significant]


def busiest_cell_month(table):
    """The plain rule: the 500 m square with most incidents in any one month."""
    keys = [table.x // 500, table.y // 500, table.date.dt.month]
    return np.array([table.groupby(keys).size().idxmax()[:2]]) * 500 + 250


def reaches(clusters, centre):
    return any(np.hypot(*(xy - centre).T).min() < 500 for xy in clusters)


def told(counts, runs):
    return "; ".join(f"{name} {count} of {runs}" for name, count in counts.items())


def main():
    rng, false, power, plain = np.random.default_rng(16), {}, {}, {}
    for name, table in layers():
        false[name] = sum(bool(significant(with_shuffled_dates(table, rng), rng)) for _ in range(PLACEBOS))
        power[name] = plain[name] = 0
        for _ in range(PLANTED):
            centre = rng.choice(table[["x", "y"]].to_numpy())
            last = pd.Timestamp(table.date.iloc[-1].year, rng.integers(1, 13), 28)
            both = joined(table, spree(rng, centre, 10, 500, last, 28))
            power[name] += reaches(significant(both, rng), centre)
            plain[name] += reaches([busiest_cell_month(both)], centre)
    yield Row(
        "False alarms",
        "Runs with a cluster beyond chance, on shuffled dates (1 km, 99 simulations)",
        told(false, PLACEBOS),
        [at_most(0.09, sum(false.values()) / (len(false) * PLACEBOS))],
    )
    yield Row(
        "Power",
        "Ten incidents in a month, in the 500 m square round a past one",
        told(power, PLANTED),
        [at_least(0.87 * PLANTED, power.values())],
    )
    yield Row(
        "Use",
        "The same, by the busiest 500 m square of any month, which names one in every run",
        told(plain, PLANTED),
        [at_least(1, sum(power.values()) - sum(plain.values()))],
    )
