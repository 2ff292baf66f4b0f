"""Alerts on real cities. Where many sprees are planted in one week, that week's critical score serves them all."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from crimedynamics.algorithms.core.methods.change.alerts import AlertSettings, DayScan, critical_score
from crimedynamics.algorithms.core.progress import silent
from support.cities import city, with_shuffled_dates
from support.sprees import alerts, catches, joined, records, spree

# The layer, the days that are "now", and the offence of a planted spree.
LAYERS = {
    "Chicago robbery": (("2017-03-19", "2017-06-18", "2017-09-17", "2017-12-17"), "ROBBERY"),
    "Memphis": (("2019-09-22", "2019-10-20", "2019-11-24", "2019-12-29"), "personal robbery"),
    "Vancouver": (("2020-11-15", "2020-12-27"), "Theft of Bicycle"),
    "Chicago's 30 offences": (("2017-09-17",), "ROBBERY"),
}
SMALLER = list(LAYERS)[:3]


@cache
def layer(name, now):
    table = city(re.match("[a-z]+", name.lower())[0])
    table = table[(table.date < now + pd.Timedelta(days=1)) & (table.date > now - pd.Timedelta(days=380))]
    return table[table.category == "ROBBERY"] if name == "Chicago robbery" else table


@cache
def critical(name, now):
    return critical_score(DayScan(records(layer(name, now), now), AlertSettings()).maxima(silent))


def days(name):
    return [pd.Timestamp(day) for day in LAYERS[name][0]]


@cache
def offence(name, now):
    table = layer(name, now)
    return table[table.category == LAYERS[name][1]]


def found(name, now, planted, as_of=None):
    scan = DayScan(records(joined(offence(name, now), planted), as_of or now), AlertSettings())
    stream = replace(scan.stream(0), share=len(offence(name, now)) / len(layer(name, now)))
    return catches(stream.sprees(critical(name, now)), planted)


@cache
def sites(name, now, where):
    """The middles of the 500 m squares with any incident, or the places of the offence itself."""
    if where == "square":
        return np.unique(layer(name, now)[["x", "y"]].to_numpy() // 500, axis=0) * 500 + 250
    return offence(name, now)[["x", "y"]].to_numpy()


def planted(name, now, rng, where, **shape):
    return spree(rng, rng.choice(sites(name, now, where)), last=now, category=LAYERS[name][1], **shape)


def power(name, rng, where, runs=100):
    return np.mean([found(name, now, planted(name, now, rng, where)) for now in np.resize(days(name), runs)])


def memphis_spree(rng, runs=40):
    """Eight robberies in seven days, at spots that had about four all year."""
    now, hits = days("Memphis")[-1], 0
    xy = layer("Memphis", now)[["x", "y"]].to_numpy()
    spots = [spot for spot in xy if (np.hypot(*(xy - spot).T) < 250).sum() == 4]
    for _ in range(runs):
        added = spree(rng, rng.choice(spots), 8, rng.choice([0, 100, 300]), now, category=LAYERS["Memphis"][1])
        hits += catches(alerts(joined(layer("Memphis", now), added), now, simulations=999).alerts, added)
    return f"{hits} of {runs}"


def delay(name, rng, runs=20):
    """The median day on which a spree of one a day is first an alert."""
    now, first = days(name)[-1], []
    for _ in range(runs):
        added = planted(name, now, rng, "square", size=7, days=1)
        added["date"] -= pd.to_timedelta(np.arange(7), "D")
        hits = (day for day in range(3, 8) if found(name, now, added, now - pd.Timedelta(days=7 - day)))
        first.append(next(hits, np.inf))
    return f"{name} day {np.median(first):g}"


def main():
    rng, results = np.random.default_rng(16), []
    for name, runs in zip(SMALLER, (100, 400, 60)):
        placebos = ((with_shuffled_dates(layer(name, now), rng), now) for now in np.resize(days(name), runs))
        hits = sum(bool(alerts(*placebo, simulations=99, seed=at).alerts) for at, placebo in enumerate(placebos))
        results.append(f"{name} {hits} of {runs}")
    yield "False alarms", "Runs with an alert, on shuffled dates", "; ".join(results)
    for where, words in (("square", "any 500 m square with crime"), ("incident", "the 500 m square round a past one")):
        shares = "; ".join(f"{name} {power(name, rng, where):.0%}" for name in LAYERS)
        yield "Power", f"Six robberies (Vancouver: bicycle thefts) in a week in {words}, 100 runs", shares
    yield "Power", "Memphis: eight robberies in a week at a spot that had four all year", memphis_spree(rng)
    yield (
        "Use",
        "Median day on which a spree of one a day is found, 20 runs",
        "; ".join(delay(name, rng) for name in SMALLER),
    )
    results = []
    for name, weeks in zip(LAYERS, (12, 26, 8, 3)):
        mondays = [days(name)[-1] - pd.Timedelta(weeks=back * (1 if name == "Memphis" else 3)) for back in range(weeks)]
        sizes = [len(alerts(layer(name, now), now, simulations=99).alerts) for now in mondays]
        results.append(f"{name} {np.mean(sizes):.1f} (most {max(sizes)}, {weeks} weeks)")
    yield "Use", "Alerts in a real week", "; ".join(results)
