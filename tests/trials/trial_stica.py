"""The rhythms and the zones by the hour of `stica`, with its default settings, on real cities."""

from dataclasses import replace

import numpy as np
import shapely

from crimedynamics.algorithms.core.methods.stica.stica import stica
from crimedynamics.algorithms.core.methods.stica.week_places import zone_marks
from crimedynamics.algorithms.core.methods.stica.week_zones import week_zones
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.time.periods import MONTHS, period_numbers
from support.cities import city
from support.stica import with_shuffled_hours

from .bounds import Row, at_least, at_most

OFFENCES = ("THEFT", "BATTERY", "ROBBERY", "BURGLARY", "CRIMINAL DAMAGE", "MOTOR VEHICLE THEFT", "ASSAULT", "NARCOTICS")
START, MOST_INCIDENTS = np.datetime64("2014-01-01"), 60_000
DAY, MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
# The zones are drawn from the incidents before this day, and scored on the rest.
HELD_OUT_FROM = {"chicago": "2016-01-01", "minneapolis": "2014-01-01", "atlanta": "2021-01-01"}
CITIES = "Chicago, Minneapolis and Atlanta"


def main():
    yield from by_the_hour(np.random.default_rng(1))
    yield from by_the_month(np.random.default_rng(1))


def incidents_of(table):
    return Incidents(xy=table[["x", "y"]].to_numpy(), times=table.date.to_numpy("datetime64[s]"), has_hours=True)


def samples(runs, rng):
    """Each city's three commonest offences and all of them together, in turn, with at most 20,000 incidents."""
    tables = []
    for name in HELD_OUT_FROM:
        table = city(name)
        tables += [table, *(table[table.category == kind] for kind in table.category.value_counts().index[:3])]
    for run in range(runs):
        table = tables[run % len(tables)]
        yield incidents_of(table.sample(min(len(table), 20_000), random_state=rng))


def by_the_hour(rng):
    claims = sum(
        bool(week_zones(replace(each, times=with_shuffled_hours(each.times, rng))).confirmed)
        for each in samples(120, rng)
    )
    trial = f"`CYCLE=week` on shuffled hours: {CITIES}, 120 runs"
    yield Row("False alarms", trial, f"a zone with hours of its own in {claims}", [at_most(1, claims)])

    found = 0
    for each in samples(36, rng):
        times, middle = with_shuffled_hours(each.times, rng), each.xy[rng.integers(len(each))]
        metres = np.hypot(*(each.xy - middle).T)
        moved = np.argsort(metres, kind="stable")[: len(each) // 25 : 3]
        times[moved] = times[moved].astype("datetime64[D]") + rng.integers(22 * 60, 28 * 60, len(moved)).astype("m8[m]")
        zones = week_zones(replace(each, times=times))
        night = [zone for zone in zones.confirmed if zones.hours[0][zone].character in ("late night", "nightlife")]
        leading = [place for zone in night for place in zone_marks(zones, zone).shapes[:1]]
        found += any(place.distance(shapely.Point(middle)) <= metres[moved].max() for place in leading)
    trial = "Shuffled hours, but a third of the 4% of incidents nearest to one spot moved into the night, 36 runs"
    yield Row("Power", trial, f"a night zone is led by a place there in {found}", [at_least(19, found)])

    nights, gains = [], []
    for name, day in HELD_OUT_FROM.items():
        table = city(name)
        zones = week_zones(incidents_of(table[table.date < day]))
        later = table[(table.date >= day) & ((table.date.dt.hour % 12 > 0) | (table.date.dt.minute > 1))]
        outlines = zones.zonings[0].outlines(zones.study)
        shapely.prepare(outlines)
        hours = [later.date.dt.hour.to_numpy()[shapely.contains_xy(shape, later.x, later.y)] for shape in outlines]
        night = [np.mean((each >= 22) | (each < 4)) for each in hours]
        nights.append((night[0], night[-1]))
        own = [(each, zone.shift) for each, zone in zip(hours, zones.hours[0]) if zone.shift != zones.city_shift]
        in_own_shift = np.concatenate([(each - first) % 24 < 8 for each, first in own])
        in_city_shift = np.concatenate([(each - zones.city_shift) % 24 < 8 for each, _ in own])
        gains.append((in_own_shift.mean(), in_city_shift.mean()))
    yield Row(
        "Use",
        f"Zones by the hour of all offences in {CITIES}: the share from 22:00 to 04:00 in later years, in the top zone "
        "and the bottom one",
        "; ".join(f"{top:.0%} and {bottom:.0%}" for top, bottom in nights),
        [at_least(2, [top / bottom for top, bottom in nights])],
    )
    yield Row(
        "Use",
        "In those later years, the incidents that a zone's own shift covers, against the city's busiest eight hours",
        "; ".join(f"{own:.0%} against {plain:.0%}" for own, plain in gains),
        [at_least(0.03, [own - plain for own, plain in gains])],
    )


def records(runs, rng, names=(*OFFENCES[:5], "portland")):
    """Points and days from 2014 on. Portland's are moved a year later, so that both cities fill 2014 to 2017."""
    for run in range(runs):
        name = names[run % len(names)]
        table = city(name) if name == "portland" else city("chicago").query("category == @name")
        table = table.sample(min(len(table), MOST_INCIDENTS), random_state=rng)
        days = table.date.to_numpy().astype("datetime64[D]") + (365 if name == "portland" else 0) * DAY
        kept = (days >= START) & (days < np.datetime64("2018-01-01"))
        yield table[["x", "y"]].to_numpy()[kept], days[kept]


def first_years(xy, days, years):
    kept = days < np.datetime64(f"{2014 + years}-01-01")
    return Incidents(xy=xy[kept], times=days[kept].astype("datetime64[s]"))


def rhythms(xy, days, years):
    """Each named place's shape and month, and the number of zones that are said to have a rhythm."""
    found = stica(first_years(xy, days, years), 4).rhythms
    return [(each.shape, MONTHS.index(each.season)) for each in found.places], len(found.zones)


def month_of(days):
    return period_numbers(days, "month") % 12


def rise(inside, days, month):
    """Of a place's share of the city's incidents in one month, over its share in all."""
    return inside[month_of(days) == month].mean() / max(inside.mean(), 1e-9) - 1


def by_the_month(rng):
    shuffled = [rhythms(xy, rng.permutation(days), 2 + run % 3) for run, (xy, days) in enumerate(records(30, rng))]
    claims = sum(map(any, shuffled))
    trial = "Two to four years of Chicago and Portland with shuffled dates, 30 runs"
    yield Row("False alarms", trial, f"a rhythm in {claims}", [at_most(3, claims)])

    # A false calendar keeps real sprees and drift, but nothing recurs with it.
    stretched = [rhythms(xy, START + (days - START) * rng.uniform(1.3, 1.7), 4) for xy, days in records(30, rng)]
    claims = sum(map(any, stretched))
    trial = "Real dates, on a calendar whose years last 7 to 9 months, 30 runs"
    yield Row("False alarms", trial, f"a rhythm in {claims}", [at_most(3, claims)])

    found = 0
    for xy, days in records(24, rng):
        middle, month = xy[rng.integers(len(xy))], rng.integers(12)
        months = np.repeat(START.astype("datetime64[M]") + (month + 12 * np.arange(4)) * MONTH, 30)
        added = middle + rng.uniform(-250, 250, (len(months), 2))
        places, _ = rhythms(np.vstack([xy, added]), np.append(days, months.astype("datetime64[D]") + 9 * DAY), 4)
        found += any(shape.distance(shapely.Point(middle)) < 250 and named == month for shape, named in places)
    trial = "30 incidents added to a 500 m square in one month of each of four years, 24 runs"
    yield Row("Power", trial, f"place and month named in {found}", [at_least(19, found)])

    found = 0
    for run, (xy, days) in enumerate(records(24, rng)):
        middle, month = xy[rng.integers(len(xy))], rng.integers(12)
        rows = np.flatnonzero((np.abs(xy - middle) < 1000).all(axis=1))
        rows = rng.choice(rows, len(rows) // 6)
        moved = (days[rows].astype("datetime64[Y]").astype("datetime64[M]") + month * MONTH).astype("datetime64[D]")
        places, _ = rhythms(np.vstack([xy, xy[rows]]), np.append(days, moved), 2 + run % 3)
        found += any(shape.distance(shapely.Point(middle)) < 1000 and named == month for shape, named in places)
    trial = "A 2 km square's incidents tripled in one month of each of two to four years, 24 runs"
    yield Row("Power", trial, f"place and month named in {found}", [at_least(2, found)])

    ours, plain = [], []
    for offence in OFFENCES:
        table = city("chicago")[city("chicago").category == offence]
        xy, days = table[["x", "y"]].to_numpy(), table.date.to_numpy().astype("datetime64[D]")
        later = days >= np.datetime64("2017-01-01")
        for shape, month in rhythms(xy, days, 3)[0]:
            ours.append(rise(shapely.contains_xy(shape, *xy[later].T), days[later], month))
        square = np.unique(xy // 1000, axis=0, return_inverse=True)[1].ravel()
        square_and_month = square[~later] * 12 + month_of(days[~later])
        counts = np.bincount(square_and_month, minlength=12 * square.max() + 12).reshape(-1, 12)
        excess = counts - np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        place, month = np.unravel_index(excess.argmax(), excess.shape)
        plain.append(rise(square[later] == place, days[later], month))
    held, plain_held = np.greater(ours, 0.25), np.greater(plain, 0.25)
    yield Row(
        "Use",
        "Places named on 2014 to 2016 for 8 offences, against each one's 1 km square and month of largest excess",
        f"that month is a quarter or more above the city's seasons in 2017 for {held.sum()} of {len(held)}, against "
        f"{plain_held.sum()} of {len(plain)}",
        [at_least(2, held.sum()), at_least(0.6, held.mean())],
    )
