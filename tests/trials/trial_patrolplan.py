"""Does the plan catch more than the plain rules, and say so only where it does?"""

import numpy as np
import pandas as pd
import shapely

from crimedynamics.algorithms.core.methods.patrol.patrol_plan import City
from crimedynamics.algorithms.core.methods.patrol.planner import DENSITY, LAST_YEAR, THREE_YEARS
from crimedynamics.algorithms.core.space.network.network import build_network
from support.cities import city, data_folder
from support.patrol import inside, planned, street_grid
from support.shapes import SOUTH, WEST
from trials.bounds import Row, at_least, at_most, within

CHICAGO = ("BURGLARY", "ROBBERY", "MOTOR VEHICLE THEFT")
RULES = {LAST_YEAR: "the last year's counts", THREE_YEARS: "three years' counts", DENSITY: "a density map"}
# The terms of the National Institute of Justice's forecasting challenge.
FOOT, PORTLAND_KM2 = 0.3048, 147.7 * 2.589988
CELL, CELLS = 250 * FOOT, 112
NIJ = {"cell_size": CELL, "ground": CELLS * CELL**2 / 1e6}


def gain(plan, rule):
    return plan.record.caught.sum() / plan.methods[rule].caught.sum() - 1


def gains(plans):
    """By rule, and in words."""
    by_rule = {rule: np.array([gain(plan, rule) for plan in plans]) for rule in RULES}
    words = [
        f"{', '.join(f'{value:+.1%}' for value in values)} (mean {values.mean():+.1%}) against {RULES[rule]}"
        for rule, values in by_rule.items()
    ]
    return by_rule, "; ".join(words)


def caught_by_all_counts(table, first, stop):
    """By the cells with most incidents ever before `first`; cells tied for the last places share them."""
    cell = np.floor(table.x.round(3) / CELL) * 1e6 + np.floor(table.y.round(3) / CELL)
    counts = cell[table.date < first].value_counts()
    later = cell[(table.date >= first) & (table.date < stop)].value_counts().reindex(counts.index, fill_value=0)
    least = counts.iloc[CELLS - 1]
    return later[counts > least].sum() + later[counts == least].mean() * (CELLS - (counts > least).sum())


def false_alarms(rng):
    beats_chance = beats_rules = 0
    for name in ("memphis", "nottingham") * 20:
        table = city(name)
        x, y = rng.uniform(0, 8000, (2, len(table)))
        plan = planned(table.assign(x=x, y=y), unit="month" if name == "nottingham" else "day")
        beats_chance += plan.beats_chance
        beats_rules += plan.verdict == "better"
    return Row(
        "False alarms",
        "Memphis's and Nottingham's incidents scattered evenly: better than chance; better than the best rule",
        f"{beats_chance} and {beats_rules} of 40 runs",
        [at_most(4, [beats_chance, beats_rules])],
    )


def power(rng):
    table, found = city("memphis"), 0
    for _ in range(20):
        spree = table.sample(1, random_state=rng).iloc[[0] * 5]
        x, y = spree[["x", "y"]].to_numpy().T + rng.uniform(-1000, 1000, (2, 1)) + rng.uniform(-100, 100, (2, 5))
        spree = spree.assign(x=x, y=y, date=table.date.max() - pd.to_timedelta(rng.integers(7, size=5), "D"))
        found += inside(spree, planned(pd.concat([table, spree]), test_periods=1).places.shapes).any()
    trial = "Five robberies planted in Memphis's last week, within 200 m: in the plan"
    return Row("Power", trial, f"{found} of 20 runs", [at_least(17, found)])


def single_offences():
    by_rule, words = gains([planned(city("chicago"), name, ground=6, test_periods=52) for name in CHICAGO])
    least = {LAST_YEAR: 0.17, THREE_YEARS: 0.09, DENSITY: 0.5}
    trial = "More incidents caught: Chicago's burglary, robbery and vehicle theft, 52 weeks of 2017, 6 km²"
    yield Row("Use", trial, words, [at_least(least[rule], by_rule[rule].mean()) for rule in RULES])

    series = [("atlanta", "BURGLARY"), ("atlanta", "AUTO THEFT")]
    series += [("minneapolis", "Burglary Of Dwelling"), ("minneapolis", "Motor Vehicle Theft")]
    by_rule, words = gains([planned(city(name), offence, test_periods=52) for name, offence in series])
    trial = "The same for burglary and vehicle theft in Atlanta and then Minneapolis, 52 weeks, 1% of the city"
    yield Row("Use", trial, words, [at_least(0.03, values.mean()) for values in by_rule.values()])


def all_crime():
    by_rule, words = gains([planned(city(name), test_periods=52) for name in ("chicago", "atlanta", "minneapolis")])
    trial = "The same for all crime together in Chicago, Atlanta and Minneapolis"
    return Row("Use", trial, words, [at_least(0, values) for values in by_rule.values()])


def smaller_cities():
    results, ratios = [], []
    for name, unit, periods in (
        ("memphis", "day", 39),
        ("vancouver", "day", 39),
        ("london", "month", 24),
        ("nottingham", "month", 9),
    ):
        plan = planned(city(name), unit=unit, test_periods=periods)
        ours, theirs = (record.caught.sum() for record in (plan.record, plan.methods[plan.best_rule]))
        results.append(f"{name.capitalize()} {ours:,.0f} against {theirs:,.0f} ({ours / theirs - 1:+.0%})")
        ratios.append(ours / theirs)
    trial = "All of a file's offences, after its first quarter or year: caught, and by the best rule"
    return Row("Use", trial, "; ".join(results), [at_least(0.98, ratios)])


def portland():
    """On the state plane, in metres, so that the cells are the challenge's own."""
    table = pd.read_csv(next(data_folder().glob("portland/calls*")), parse_dates=["date"])
    table = table.assign(x=table.x * FOOT, y=table.y * FOOT)
    results, ratios = [], []
    for name in ("burglary", "vehicle_theft"):
        plan, own = planned(table, name, days=91, test_periods=9, **NIJ), table[table.category == name]
        ever = sum(caught_by_all_counts(own, day, day + np.timedelta64(91, "D")) for day in plan.tested_starts)
        ours, best = plan.record.caught.sum(), max(ever, plan.methods[plan.best_rule].caught.sum())
        results.append(f"{name.replace('_', ' ')} {ours:.0f} against {best:.0f}")
        ratios.append(ours / best)
    trial = "Portland, 9 quarters from 2015, 112 cells of 250 ft: caught, and by the best rule"
    yield Row("Use", trial, "; ".join(results), [at_least(0.85, ratios)])

    plan = planned(table, "vehicle_theft", "2017-02-28", days=92, test_periods=1, **NIJ)
    thefts = table[table.category == "vehicle_theft"]
    spring, scale = thefts[thefts.date >= "2017-03-01"], PORTLAND_KM2 / NIJ["ground"]
    ours = inside(spring, plan.places.shapes).mean() * scale
    plain = caught_by_all_counts(thefts, "2017-03-01", "2017-06-01") / len(spring) * scale
    trial = "PAI for Portland's vehicle theft of March to May 2017, on those cells: the plan, and counts since 2012"
    yield Row("Use", trial, f"{ours:.1f} and {plain:.1f}", [at_least(0.85, ours / plain)])


def fine_streets():
    """The middle of Minneapolis, with a made-up grid of streets."""
    table, side = city("minneapolis").query("date >= '2014'"), 5500
    table = table.assign(x=table.x - table.x.median() + side / 2, y=table.y - table.y.median() + side / 2)
    table = table[table.x.between(0, side) & table.y.between(0, side)]
    table = table.assign(x=table.x + WEST, y=table.y + SOUTH)
    shares, ratios, results = [], [], []
    for spacing in (110, 55, 27.5):
        streets = street_grid(side, spacing)
        plan = planned(table, city=City(streets=build_network(streets)), test_periods=13)
        # Smaller sites catch more, so the cells are as many as the pieces of street.
        cells = planned(table, cell_size=spacing / np.sqrt(2), test_periods=13)
        shares.append(shapely.length(plan.places.shapes).sum() / shapely.length(streets).sum())
        ratios.append(plan.record.pai.value / cells.record.pai.value)
        results.append(f"{shares[-1]:.2%}, {plan.record.pai.value:.1f} ({cells.record.pai.value:.1f})")
    return Row(
        "Use",
        "Central Minneapolis on streets 110, 55 and 28 m apart: the true share of the streets in a 1% plan, and its "
        "PAI (and that of as many cells)",
        "; ".join(results),
        [within(0.0094, 0.0106, shares), within(0.75, 1.33, ratios)],
    )


def calibration():
    results, ratios = [], []
    for name, category in (("memphis", None), ("vancouver", "Theft from Vehicle"), ("portland", "vehicle_theft")):
        table, expected, came = city(name), 0, 0
        own = table[table.category == category] if category else table
        for end in table.date.max().floor("D") - pd.to_timedelta(7 + 21 * np.arange(12), "D"):
            plan = planned(table, category, end, test_periods=1)
            expected += plan.places.expected.sum()
            came += inside(own[plan.ahead.locate(own.date.to_numpy()) >= 0], plan.places.shapes).sum()
        results.append(f"{name.capitalize()} {expected:.0f} and {came:.0f}")
        ratios.append(expected / came)
    trial = "Incidents expected in 12 weekly plans, and those that came"
    return Row("Use", trial, "; ".join(results), [within(0.8, 1.25, ratios)])


def main():
    rng = np.random.default_rng(0)
    yield false_alarms(rng)
    yield power(rng)
    yield from single_offences()
    yield all_crime()
    yield smaller_cities()
    yield from portland()
    yield fine_streets()
    yield calibration()
