"""The default scan, retrospective by month on points, with a radius of 1 km and 99 simulations."""

import numpy as np
import pandas as pd

from crimedynamics.algorithms.core.methods.change.space_time_scan import Cases, ScanSettings, space_time_scan
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers
from support.cities import city, with_shuffled_dates
from support.sprees import joined, spree


def layers():
    vancouver, chicago = city("vancouver"), city("chicago")
    yield "Memphis robbery", city("memphis")
    yield "Vancouver vehicle theft", vancouver[vancouver.category == "Theft of Vehicle"]
    yield "Chicago homicide", chicago[(chicago.category == "HOMICIDE") & (chicago.date >= "2017")]


def significant(table, rng):
    xy, place = np.unique(table[["x", "y"]].to_numpy(), axis=0, return_inverse=True)
    month, ones = period_numbers(table.date.to_numpy(), "month"), np.ones(len(table), int)
    cases = Cases(
        xy,
        Periods("month", np.arange(month.min(), month.max() + 1)),
        place.ravel(),
        month - month.min(),
        ones,
        0 * ones,
    )
    found = space_time_scan(cases, ScanSettings(max_radius=1000, simulations=99), rng).significant
    return [xy[cluster.places] for cluster in found]


def busiest_cell_month(table):
    """The plain rule: the 500 m square with most incidents in any one month."""
    keys = [table.x // 500, table.y // 500, table.date.dt.month]
    return np.array([table.groupby(keys).size().idxmax()[:2]]) * 500 + 250


def main():
    rng, false, power, plain = np.random.default_rng(16), [], [], []
    for name, table in layers():
        false.append(f"{name} {sum(bool(significant(with_shuffled_dates(table, rng), rng)) for _ in range(80))} of 80")
        hits = np.zeros(2, int)
        for _ in range(30):
            centre = rng.choice(table[["x", "y"]].to_numpy())
            last = pd.Timestamp(table.date.iloc[-1].year, rng.integers(1, 13), 28)
            both = joined(table, spree(rng, centre, 10, 500, last, 28))
            for at, found in enumerate((significant(both, rng), [busiest_cell_month(both)])):
                hits[at] += any(np.hypot(*(xy - centre).T).min() < 500 for xy in found)
        power.append(f"{name} {hits[0]} of 30")
        plain.append(f"{name} {hits[1]} of 30")
    yield (
        "False alarms",
        "Runs with a cluster beyond chance, on shuffled dates (1 km, 99 simulations)",
        "; ".join(false),
    )
    yield "Power", "Ten incidents in a month, in the 500 m square round a past one", "; ".join(power)
    yield "Use", "The same, by the busiest 500 m square of any month, which names one in every run", "; ".join(plain)
