"""The rhythms of `stica`, with its default settings but for the coarsest cells, on Chicago and Portland."""

import numpy as np
import shapely

from crimedynamics.algorithms.core.methods.stica.stica import stica
from crimedynamics.algorithms.core.methods.stica.study import Timeline, make_study
from crimedynamics.algorithms.core.methods.stica.zones import Method
from crimedynamics.algorithms.core.space.density import RasterGrid, choose_bandwidth
from crimedynamics.algorithms.core.time.periods import MONTHS, Periods, period_numbers
from support.cities import city

OFFENCES = ("THEFT", "BATTERY", "ROBBERY", "BURGLARY", "CRIMINAL DAMAGE", "MOTOR VEHICLE THEFT", "ASSAULT", "NARCOTICS")
START, MOST_INCIDENTS = np.datetime64("2014-01-01"), 60_000
DAY, MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")


def records(runs, rng, names=(*OFFENCES[:5], "portland")):
    """Points and days from 2014 on. Portland's are moved a year later, so that both cities fill 2014 to 2017."""
    for run in range(runs):
        name = names[run % len(names)]
        table = city(name) if name == "portland" else city("chicago").query("category == @name")
        table = table.sample(min(len(table), MOST_INCIDENTS), random_state=rng)
        days = table.date.to_numpy().astype("datetime64[D]") + (365 if name == "portland" else 0) * DAY
        kept = (days >= START) & (days < np.datetime64("2018-01-01"))
        yield table[["x", "y"]].to_numpy()[kept], days[kept]


def default_study(xy, days, years):
    periods = Periods("month", period_numbers(START[None], "month")[0] + np.arange(12 * years))
    xy, days = xy[periods.locate(days) >= 0], days[periods.locate(days) >= 0]
    bandwidth, ones = choose_bandwidth(xy, None, len(periods)), np.ones(len(xy))
    grid = RasterGrid.covering(xy, bandwidth / 3, bandwidth)
    return make_study(grid, bandwidth, np.arange(grid.size), Timeline(periods), xy, days, ones, ones)


def rhythms(xy, days, years):
    """Each named place's shape and month, and the number of zones that are said to have a rhythm."""
    study = default_study(xy, days, years).within_bandwidth()
    found = stica(study, [4], Method(starts=2)).rhythms
    return [(each.shape, MONTHS.index(each.season)) for each in found.places], len(found.zones)


def month_of(days):
    return period_numbers(days, "month") % 12


def rise(inside, days, month):
    """Of a place's share of the city's incidents in one month, over its share in all."""
    return inside[month_of(days) == month].mean() / max(inside.mean(), 1e-9) - 1


def main():
    rng = np.random.default_rng(1)
    claims = [rhythms(xy, rng.permutation(days), 2 + run % 3) for run, (xy, days) in enumerate(records(42, rng))]
    yield "False alarms", "Two to four years with shuffled dates, 42 runs", f"a rhythm in {sum(map(any, claims))}"

    # A false calendar keeps real sprees and drift, but nothing recurs with it.
    claims = [rhythms(xy, START + (days - START) * rng.uniform(1.3, 1.7), 4) for xy, days in records(42, rng)]
    trial = "Real dates, on a calendar whose years last 7 to 9 months, 42 runs"
    yield "False alarms", trial, f"a rhythm in {sum(map(any, claims))}"

    found = 0
    for xy, days in records(30, rng):
        middle, month = xy[rng.integers(len(xy))], rng.integers(12)
        months = np.repeat(START.astype("datetime64[M]") + (month + 12 * np.arange(4)) * MONTH, 30)
        added = middle + rng.uniform(-250, 250, (len(months), 2))
        places, _ = rhythms(np.vstack([xy, added]), np.append(days, months.astype("datetime64[D]") + 9 * DAY), 4)
        found += any(shape.distance(shapely.Point(middle)) < 250 and named == month for shape, named in places)
    trial = "30 incidents added to a 500 m square in one month of each of four years, 30 runs"
    yield "Power", trial, f"place and month named in {found}"

    found = 0
    for run, (xy, days) in enumerate(records(30, rng)):
        middle, month = xy[rng.integers(len(xy))], rng.integers(12)
        rows = np.flatnonzero((np.abs(xy - middle) < 1000).all(axis=1))
        rows = rng.choice(rows, len(rows) // 6)
        moved = (days[rows].astype("datetime64[Y]").astype("datetime64[M]") + month * MONTH).astype("datetime64[D]")
        places, _ = rhythms(np.vstack([xy, xy[rows]]), np.append(days, moved), 2 + run % 3)
        found += any(shape.distance(shapely.Point(middle)) < 1000 and named == month for shape, named in places)
    trial = "A 2 km square's incidents tripled in one month of each of two to four years, 30 runs"
    yield "Power", trial, f"place and month named in {found}"

    ours, plain = [], []
    for offence in OFFENCES:
        table = city("chicago")[city("chicago").category == offence]
        xy, days = table[["x", "y"]].to_numpy(), table.date.to_numpy().astype("datetime64[D]")
        later = days >= np.datetime64("2017-01-01")
        for shape, month in rhythms(xy, days, 3)[0]:
            ours.append(rise(shapely.contains_xy(shape, *xy[later].T), days[later], month))
        square = np.unique(xy // 1000, axis=0, return_inverse=True)[1].ravel()
        counts = np.bincount(square[~later] * 12 + month_of(days[~later]), minlength=12 * square.max() + 12).reshape(
            -1, 12
        )
        excess = counts - np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        place, month = np.unravel_index(excess.argmax(), excess.shape)
        plain.append(rise(square[later] == place, days[later], month))
    yield (
        "Use",
        "Places named on 2014 to 2016 for 8 offences, against each one's 1 km square and month of largest excess",
        f"that month is a quarter or more above the city's seasons in 2017 for {sum(np.greater(ours, 0.25))} of "
        f"{len(ours)}, against {sum(np.greater(plain, 0.25))} of {len(plain)}",
    )
