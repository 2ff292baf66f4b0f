"""Alerts on real cities. Each run is of all the city's offences at once, in the groups that the tool guesses."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from crimedynamics.algorithms.core.methods.change.alerts import AlertSettings, RecordFacts, find_alerts
from crimedynamics.algorithms.core.records.offences import OffenceGroups, UsualOffences
from support.cities import city, with_shuffled_dates
from support.session import ROOT
from support.sprees import catches, incidents_of, joined, spree, up_to
from trials.bounds import Row, at_least, at_most, within

USUAL = UsualOffences.from_json(json.loads((ROOT / "resources" / "offences.json").read_text(encoding="utf-8")))
# The days that are "now", the label of a planted robbery, the runs, and the sprees in each.
CITIES = {
    "memphis": (("2019-09-22", "2019-10-20", "2019-11-24", "2019-12-29"), "personal robbery", 40, 1),
    "atlanta": (("2021-03-21", "2021-06-20", "2021-09-19", "2021-10-31"), "ROBBERY", 40, 1),
    "minneapolis": (("2015-03-22", "2015-06-21", "2015-09-20", "2015-12-20"), "Robbery Of Person", 60, 1),
    "chicago": (("2017-03-19", "2017-06-18", "2017-09-17", "2017-12-17"), "ROBBERY", 8, 6),
}


def days(name):
    return [pd.Timestamp(day) for day in CITIES[name][0]]


@cache
def layer(name, now):
    table = city(name)
    return table[(table.date < now + pd.Timedelta(days=1)) & (table.date > now - pd.Timedelta(days=406))]


def alerts(table, now, **settings):
    incidents = incidents_of(table)
    offences = OffenceGroups.by_table(incidents.categories, USUAL.guess(incidents.categories.names))
    facts = RecordFacts(recorded=up_to(table, now), offences=offences.groups)
    return find_alerts(replace(incidents, categories=offences.labels), AlertSettings(**settings), facts)


def false_alarms(name, runs, rng):
    placebos = ((with_shuffled_dates(layer(name, now), rng), now) for now in np.resize(days(name), runs))
    found = (alerts(table, now, simulations=99, seed=seed) for seed, (table, now) in enumerate(placebos))
    return sum(bool(each.alerts or each.withheld) for each in found)


def power(name, rng):
    """The shares found of the sprees in any square with crime, and of those round a past robbery. They take turns."""
    _, label, runs, at_once = CITIES[name]
    hits = [[], []]
    for run, now in enumerate(np.repeat(days(name), runs // 4)):
        table = layer(name, now)
        squares = np.unique(table[["x", "y"]].to_numpy() // 500, axis=0) * 500 + 250
        sites = (squares, table.loc[table.category == label, ["x", "y"]].to_numpy())[run % 2]
        planted = [spree(rng, site, last=now, category=label) for site in rng.choice(sites, at_once)]
        found = alerts(joined(table, *planted), now).alerts
        hits[run % 2] += [catches(found, each) for each in planted]
    return hits


def dense_power(label, rng, runs=32):
    """In Minneapolis, round a past incident of a common offence, where the usual count is highest."""
    hits = 0
    for now in np.resize(days("minneapolis"), runs):
        table = layer("minneapolis", now)
        planted = spree(
            rng, rng.choice(table.loc[table.category == label, ["x", "y"]].to_numpy()), last=now, category=label
        )
        hits += catches(alerts(joined(table, planted), now).alerts, planted)
    return hits / runs


def memphis_sprees(rng, runs=20):
    """A robbery a day for eight days, at spots that had about four all year. The day on which each is first found."""
    now, label = days("memphis")[-1], CITIES["memphis"][1]
    table = layer("memphis", now)
    xy = table[["x", "y"]].to_numpy()
    spots = [spot for spot in xy if (np.hypot(*(xy - spot).T) < 250).sum() == 4]
    for _ in range(runs):
        planted = spree(rng, rng.choice(spots), 8, rng.choice([0, 100, 300]), now, 1, label)
        planted["date"] -= pd.to_timedelta(np.arange(8), "D")
        found = (
            day
            for day in range(3, 9)
            if catches(alerts(joined(table, planted), now - pd.Timedelta(days=8 - day)).alerts, planted)
        )
        yield next(found, np.inf)


def annexation(rng, runs=12):
    """A 3 km square of Minneapolis has rows only for its last 1 to 8 weeks. Returns the runs with a false alert there,
    and those that name it."""
    false = named = 0
    for now in np.resize(days("minneapolis"), runs):
        table = layer("minneapolis", now)
        centre = rng.choice(table[["x", "y"]].to_numpy())
        inside = (table[["x", "y"]] - centre).abs().max(axis=1) < 1500
        table = with_shuffled_dates(table, rng)
        found = alerts(
            table[~inside | (table.date > now - pd.Timedelta(days=rng.integers(7, 50)))], now, simulations=99
        )
        false += any(np.abs(alert.centre - centre).max() < 2000 for alert in found.alerts)
        named += bool(found.new_ground)
    return false, named, runs


def real_weeks(name, weeks):
    return [
        alerts(layer(name, now), now, simulations=99)
        for now in days(name)[-1] - pd.to_timedelta(3 * np.arange(weeks), "W")
    ]


def main():
    rng = np.random.default_rng(16)
    runs = {"memphis": 120, "atlanta": 30, "minneapolis": 30}
    false = {name: false_alarms(name, size, rng) for name, size in runs.items()}
    yield Row(
        "False alarms",
        "Runs with an alert, on shuffled dates (99 simulations)",
        "; ".join(f"{name.title()} {false[name]} of {size}" for name, size in runs.items()),
        [at_most(0.09, sum(false.values()) / sum(runs.values()))],
    )
    false, named, size = annexation(rng)
    yield Row(
        "False alarms",
        "A 3 km square of Minneapolis joins the records 1 to 7 weeks ago",
        f"an alert there in {false} of {size} runs; named as newly covered in {named}",
        [at_most(2, false), at_least(size - 2, named)],
    )
    hits = {name: power(name, rng) for name in CITIES}
    for at, (where, least) in enumerate(
        (("any 500 m square with crime", 0.72), ("the 500 m square round a past one", 0.4))
    ):
        shares = {name: np.mean(found[at]) for name, found in hits.items()}
        yield Row(
            "Power",
            f"Six robberies in a week in {where}, among all offences",
            "; ".join(f"{name.title()} {share:.0%} of {len(hits[name][at])}" for name, share in shares.items()),
            [at_least(least, shares.values())],
        )
    dense = {
        name: dense_power(label, rng)
        for name, label in (("burglaries", "Burglary Of Dwelling"), ("thefts from vehicles", "Theft From Motr Vehc"))
    }
    yield Row(
        "Power",
        "Minneapolis's common offences: six in a week in the 500 m square round a past one; 32 runs",
        "; ".join(f"{name} {share:.0%}" for name, share in dense.items()),
        [at_least(0.3, dense.values())],
    )
    first = np.array(list(memphis_sprees(rng)))
    yield Row(
        "Use",
        "Memphis: a robbery a day for eight days, at a spot that had four all year",
        f"found in {np.isfinite(first).sum()} of {len(first)} runs, at the median on day {np.median(first):g}",
        [at_least(0.9, np.isfinite(first).mean()), at_most(4, np.median(first))],
    )
    weeks = {name: real_weeks(name, 12) for name in ("memphis", "atlanta", "minneapolis")}
    means = {name: np.mean([len(week.alerts) for week in found]) for name, found in weeks.items()}
    yield Row(
        "Use",
        "Alerts in a real week, the mean of 12",
        "; ".join(f"{name.title()} {mean:.1f}" for name, mean in means.items()),
        [within(0, 3, means.values())],
    )
