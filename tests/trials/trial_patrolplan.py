"""Does the plan catch more than the plain rules, and say so only where it does?"""

import numpy as np
import pandas as pd

from crimedynamics.algorithms.core.methods.patrol.planner import DENSITY, LAST_YEAR, THREE_YEARS
from support.cities import city
from support.patrol import inside, planned

CHICAGO = ("BURGLARY", "ROBBERY", "MOTOR VEHICLE THEFT")
FEET_250, PORTLAND_KM2 = 76.2, 147.7 * 2.589988
NIJ = {"cell_size": FEET_250, "ground": 112 * FEET_250**2 / 1e6}


def gain(plan, rule):
    return plan.record.caught.sum() / plan.methods[rule].caught.sum() - 1


def caught_by_all_counts(table, first, stop, size, cells):
    """By the cells with most incidents ever before `first`; cells tied for the last places share them."""
    cell = table.x // size * 1e6 + table.y // size
    counts = cell[table.date < first].value_counts()
    later = cell[(table.date >= first) & (table.date < stop)].value_counts().reindex(counts.index, fill_value=0)
    least = counts.iloc[cells - 1]
    return later[counts > least].sum() + later[counts == least].mean() * (cells - (counts > least).sum())


def chicago():
    plans = [planned(city("chicago"), name, ground=6, test_periods=52) for name in CHICAGO]
    results = []
    for rule, words in ((LAST_YEAR, "the last year's counts"), (THREE_YEARS, "three years'"), (DENSITY, "the density")):
        gains = [gain(plan, rule) for plan in plans]
        results.append(f"{', '.join(f'{value:+.1%}' for value in gains)} (mean {np.mean(gains):+.1%}) on {words}")
    return "Use", "Chicago's burglary, robbery and vehicle theft, 52 weeks of 2017, 6 km²", "; ".join(results)


def portland():
    table, results = city("portland"), []
    for name in ("burglary", "vehicle_theft"):
        plan, own = planned(table, name, days=91, test_periods=9, **NIJ), table[table.category == name]
        starts = plan.tested_starts
        ever = sum(caught_by_all_counts(own, day, day + np.timedelta64(91, "D"), FEET_250, 112) for day in starts)
        best = max(ever, plan.methods[plan.best_rule].caught.sum())
        results.append(f"{name.replace('_', ' ')} {plan.record.caught.sum():.0f} against {best:.0f}")
    plan = planned(table, "vehicle_theft", "2017-02-28", days=92, test_periods=1, **NIJ)
    spring, scale = own[own.date >= "2017-03-01"], PORTLAND_KM2 / NIJ["ground"]
    plain = caught_by_all_counts(own, "2017-03-01", "2017-06-01", FEET_250, 112) / len(spring) * scale
    results.append(
        f"vehicle theft of March to May 2017, PAI {inside(spring, plan.places.shapes).mean() * scale:.1f} (counts "
        f"since 2012: {plain:.1f} on this grid, 40.2 on the state plane's)"
    )
    return (
        "Use",
        "Portland, 9 quarters from 2015, 112 cells of 250 ft: caught, and by the best rule",
        "; ".join(results),
    )


def smaller_cities():
    results = []
    for name, unit, periods in (
        ("memphis", "day", 39),
        ("vancouver", "day", 39),
        ("london", "month", 24),
        ("nottingham", "month", 9),
    ):
        plan = planned(city(name), unit=unit, test_periods=periods)
        caught = (record.caught.sum() for record in (plan.record, plan.methods[plan.best_rule]))
        results.append("{} {:,.0f} against {:,.0f}".format(name.capitalize(), *caught))
    return "Use", "All offences, after the first quarter or year: caught, and by the best rule", "; ".join(results)


def calibration():
    results = []
    for name, category in (("memphis", None), ("vancouver", "Theft from Vehicle"), ("portland", "vehicle_theft")):
        table, totals = city(name), np.zeros(2)
        own = table[table.category == category] if category else table
        for end in table.date.max().floor("D") - pd.to_timedelta(7 + 21 * np.arange(12), "D"):
            plan = planned(table, category, end, test_periods=1)
            week = own[plan.ahead.locate(own.date.to_numpy()) >= 0]
            totals += plan.places.expected.sum(), inside(week, plan.places.shapes).sum()
        results.append("{} {:.0f} and {:.0f}".format(name.capitalize(), *totals))
    return "Use", "Incidents expected in 12 weekly plans, and those that came", "; ".join(results)


def main():
    rng, claims, found = np.random.default_rng(0), np.zeros(2, int), 0
    for name in ("memphis", "nottingham") * 20:
        table = city(name)
        x, y = rng.uniform(0, 8000, (2, len(table)))
        plan = planned(table.assign(x=x, y=y), unit="month" if name == "nottingham" else "day")
        claims += plan.beats_chance, plan.verdict == "better"
    yield (
        "False alarms",
        "Memphis's and Nottingham's incidents scattered evenly: better than chance; better than the best rule",
        "{} and {} of 40 runs".format(*claims),
    )
    table = city("memphis")
    for _ in range(20):
        spree = table.sample(1, random_state=rng).iloc[[0] * 5]
        x, y = spree[["x", "y"]].to_numpy().T + rng.uniform(-1000, 1000, (2, 1)) + rng.uniform(-100, 100, (2, 5))
        spree = spree.assign(x=x, y=y, date=table.date.max() - pd.to_timedelta(rng.integers(7, size=5), "D"))
        found += inside(spree, planned(pd.concat([table, spree]), test_periods=1).places.shapes).any()
    yield "Power", "Five robberies planted in Memphis's last week, within 200 m: in the plan", f"{found} of 20 runs"
    yield from (chicago(), portland(), smaller_cities(), calibration())
