"""`bayesiantrend` with its defaults, by month, on Chicago's community areas and Portland's districts."""

from dataclasses import replace
from functools import cache

import numpy as np

from crimedynamics.algorithms.core.methods.bayes.bayesian_trend import TrendStudy
from crimedynamics.algorithms.core.methods.bayes.design import TrendSettings
from crimedynamics.algorithms.core.records.panel import Panel, tally
from crimedynamics.algorithms.core.space.neighbours import contiguity
from crimedynamics.algorithms.core.space.places import containing_polygon
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers
from support.bayes_cities import chicago
from support.cities import CRS, city, data_folder, shapes

OFFENCES = ("BURGLARY", "ROBBERY", "THEFT", "MOTOR VEHICLE THEFT", "BATTERY")


@cache
def record(name):
    if name in OFFENCES:
        months = np.arange("2003-01", "2020-01", dtype="datetime64[M]").astype(str)
        return replace(chicago(data_folder(), name, *months), population=None, covariates={})
    table, districts = city(name), shapes("portland/districts.gpkg", CRS[name]).geometry.to_numpy()
    area = containing_polygon(table.x.to_numpy(), table.y.to_numpy(), districts)
    months = period_numbers(table.date.to_numpy(), "month")
    periods = Periods("month", np.arange(months.min(), months.max() + 1))
    counts = tally(area[area >= 0], (months - months.min())[area >= 0], None, len(districts), periods)
    return Panel(counts, periods, contiguity(districts, "queen", 1))


def windows(runs, months, rng, names=(*OFFENCES, "portland")):
    for run in range(runs):
        panel = record(names[run % len(names)])
        span = slice(start := rng.integers(len(panel.periods) - months + 1), start + months)
        yield replace(panel, counts=panel.counts[:, span], periods=panel.periods[span])


def shuffled(panel, rng):
    area, period = (np.repeat(at.ravel(), panel.counts.ravel()) for at in np.indices(panel.counts.shape))
    return replace(panel, counts=tally(area, rng.permutation(period), None, len(panel.counts), panel.periods))


def scaled(panel, factors, rng):
    """With one of the busier half of the areas multiplied by a factor of at least 1 in each month; and that area."""
    totals, counts = panel.counts.sum(axis=1), panel.counts.copy()
    area = rng.choice(np.flatnonzero(totals >= np.median(totals)))
    counts[area] += rng.poisson(counts[area] * (factors - 1))
    return replace(panel, counts=counts), area


def fitted(panel):
    return TrendStudy(panel, TrendSettings()).mapped


def gain(counts, before, after):
    """Each area's change from one run of months to another, in log count, less the median area's."""
    change = np.log((counts[:, after].sum(axis=1) + 0.5) / (counts[:, before].sum(axis=1) + 0.5))
    return change - np.median(change)


def main():
    rng = np.random.default_rng(1)
    alarms = sum(fitted(shuffled(panel, rng)).firm.any() for panel in windows(36, 36, rng))
    yield "False alarms", "Three years with shuffled dates, 36 runs", f"a firm area in {alarms}"

    alarms = 0
    for months in (12, 18, 24):
        for panel in windows(12, months, rng):
            seasonal, area = scaled(shuffled(panel, rng), 1 + (np.arange(months) % 12 >= 6), rng)
            alarms += fitted(seasonal).firm[area]
    trial = "The same for 12, 18 and 24 months, with one area doubled in each year's second half, 36 runs"
    yield "False alarms", trial, f"that area is firm in {alarms}"

    found = np.zeros(2, int)
    for panel in windows(36, 36, rng):
        rising, area = scaled(panel, 1.3**panel.periods.years, rng)
        fit = fitted(rising)
        found += fit.firm[area], fit.hot[area]
    trial = "30% a year added to one of the busier areas, over three real years, 36 runs"
    yield "Power", trial, f"firm in {found[0]}; over 95% sure in {found[1]}"

    first, last, following = slice(0, 12), slice(48, 60), slice(60, 72)
    ours, plain, onward = [], [], []
    for panel in windows(30, 72, rng, OFFENCES):
        firm = np.flatnonzero(fitted(replace(panel, counts=panel.counts[:, :60], periods=panel.periods[:60])).firm)
        top = np.argsort(-gain(panel.counts, first, last))[: len(firm)]
        # Against the second year, on which the plain rule was not picked.
        lasting = gain(panel.counts, slice(12, 24), following) > 0
        ours += lasting[firm].tolist()
        plain += lasting[top].tolist()
        onward += (gain(panel.counts, last, following)[firm] > 0).tolist()
    yield (
        "Use",
        f"The {len(ours)} firm areas of 30 five-year spans, against as many that changed most from first year to last",
        f"in the sixth year, {np.mean(ours):.0%} against {np.mean(plain):.0%} still stand higher than in the second; "
        f"{np.mean(onward):.0%} go on outpacing the median area",
    )
