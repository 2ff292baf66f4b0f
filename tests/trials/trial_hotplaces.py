"""Do the listed places hold the next month's crime, and is a new one really new?"""

import numpy as np
import shapely

from crimedynamics.algorithms.core.methods.hotspots.hot_places import hot_places
from crimedynamics.algorithms.core.methods.hotspots.patches import SIZE, street_patches
from crimedynamics.algorithms.core.methods.hotspots.spans import choose_spans
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.space.network.network import build_network
from crimedynamics.algorithms.core.space.network.snapping import snap
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers
from support.cities import city, shapes
from trials.bounds import Row, at_least, at_most


def arrays(table):
    return table[["x", "y"]].to_numpy(), table.date.to_numpy().astype("datetime64[s]")


def listed(xy, times, unit="day", days=0, patches=None):
    numbers, ones = period_numbers(times, unit), np.ones(len(xy), int)
    spans = choose_spans(Periods(unit, np.arange(numbers.min(), numbers.max() + 1)), times, ones, days)
    return hot_places(Incidents(xy=xy, times=times), spans, patches=patches)


def by_plain_counts(known, later, sizes, ground):
    """What the busiest sites catch on as much ground. Sites with equal counts share what ground is left."""
    level = np.unique(-known, return_inverse=True)[1]
    return np.interp(ground, *(np.append(0, np.cumsum(np.bincount(level, values))) for values in (sizes, later)))


def months_ahead(times, months):
    """Masks of what is known, and of the month that follows."""
    month = period_numbers(times, "month")
    return [(month < target, month == target) for target in range(month.max() - months + 1, month.max() + 1)]


def caught_on_the_ground(table, unit="day", months=6):
    xy, times = arrays(table)
    cell = np.unique(np.floor(xy / SIZE) @ [1, 1j], return_inverse=True)[1]
    caught = np.zeros(2)
    for known, later in months_ahead(times, months):
        found = listed(xy[known], times[known], unit)
        now, then = (np.bincount(cell, rows) for rows in (found.spans.recent.locate(times) >= 0, later))
        plain = by_plain_counts(now, then, np.full(len(now), SIZE**2), shapely.area(found.shapes).sum())
        caught += shapely.intersects_xy(shapely.union_all(found.shapes), *xy[later].T).sum(), plain
    return caught


def caught_on_streets(table, lines, months=6):
    xy, times = arrays(table)
    network = build_network(lines, SIZE)
    near = ~snap(network, xy).far
    xy, times = xy[near], times[near]
    snapped, caught = snap(network, xy), np.zeros(2)
    for known, later in months_ahead(times, months):
        found = listed(xy[known], times[known], patches=street_patches(snapped).take(known))
        picked = shapely.dwithin(shapely.points(network.middles), shapely.union_all(found.shapes), 0.01)
        now, then = snapped.counts(found.spans.recent.locate(times) >= 0), snapped.counts(later)
        caught += then[picked].sum(), by_plain_counts(now, then, network.lengths, network.lengths[picked].sum())
    return caught


def claims_a_rise(found):
    return "new" in found.status or "chronic, now worse" in found.status


def finds_planted(xy, times, rng, size):
    """That many more incidents in the last four weeks, within 50 m of a past incident picked at random."""
    centre = xy[rng.integers(len(xy))]
    more = centre + rng.uniform(-50, 50, (size, 2)), times.max() - rng.integers(0, 27 * 86_400, size).astype("m8[s]")
    found = listed(np.vstack([xy, more[0]]), np.append(times, more[1]), days=28)
    there = np.flatnonzero(shapely.dwithin(found.shapes, shapely.Point(centre), 20))
    return len(there) > 0, any(found.status[place] in ("new", "chronic, now worse") for place in there)


def next_month_by_status(table, months=6):
    """Rows for the firm places and for those that may be chance: their incidents then, and in as many days after."""
    xy, times = arrays(table)
    held = np.zeros((2, 2))
    for known, _ in months_ahead(times, months):
        found = listed(xy[known], times[known], days=28)
        later = found.spans.recent.following(28).locate(times) >= 0
        for shape, status, count in zip(found.shapes, found.status, found.counts):
            held[int(status == "may be chance")] += count, shapely.intersects_xy(shape, *xy[later].T).sum()
    return held


def against_plain_counts(trial, caught):
    result = "; ".join(f"{name} {ours:,.0f} ({plain:,.0f})" for name, (ours, plain) in caught.items())
    ratios = [ours / plain for ours, plain in caught.values()]
    return Row("Use", trial, result, [at_least(0.95, ratios), at_least(1.05, np.mean(ratios))])


def main():
    rng, chicago = np.random.default_rng(1), city("chicago").query("date >= '2016-06'")
    tables = {f"Chicago {kind.lower()}": chicago[chicago.category == kind] for kind in ("ROBBERY", "BURGLARY")}
    tables |= {name.capitalize(): city(name) for name in ("memphis", "vancouver", "portland")}
    sets = [arrays(table) for table in tables.values()]
    alarms = sum(claims_a_rise(listed(xy, rng.permutation(times))) for xy, times in sets for _ in range(30))
    trial = "A place is new or worse on shuffled dates: 5 real sets, 30 runs each"
    yield Row("False alarms", trial, f"{alarms} of 150", [at_most(12, alarms)])

    shown, risen = np.sum([finds_planted(*one, rng, 8) for one in sets for _ in range(20)], axis=0)
    result = f"listed in {shown} of 100; as new or worse in {risen}"
    yield Row("Power", "8 more incidents at one corner in 28 days", result, [at_least(72, shown), at_least(65, risen)])

    firm, chance = sum(next_month_by_status(table) for table in tables.values())
    kept = firm[1] / firm[0], chance[1] / chance[0]
    trial = "The next 28 days' incidents as a share of the listed count: 5 real sets, 6 months each"
    result = f"{kept[0]:.0%} at the firm places, and {kept[1]:.0%} at those that may be chance"
    yield Row("Use", trial, result, [at_least(0.4, kept[0]), at_most(0.25, kept[1])])

    others = {"Chicago": chicago, "Atlanta": city("atlanta"), "Minneapolis": city("minneapolis")}
    caught = {name: caught_on_the_ground(table) for name, table in (others | tables).items()}
    caught["City of London"] = caught_on_the_ground(city("london"), "month", 12)
    caught["Nottingham"] = caught_on_the_ground(city("nottingham"), "month")
    trial = "Next month's incidents in the 10 places (in as many 150 m cells by plain counts), over 6 to 12 months"
    yield against_plain_counts(trial, caught)

    streets = {
        "Chicago robbery": shapes("chicago/streets_rebuilt.gpkg", 32616),
        "Vancouver": shapes("vancouver/vancouver.gpkg", 26910, "streets"),
    }
    caught = {name: caught_on_streets(tables[name], lines.geometry.to_numpy()) for name, lines in streets.items()}
    yield against_plain_counts("The same on streets (on as much street by plain counts)", caught)
