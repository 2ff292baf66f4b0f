"""Do the listed places hold the next month's crime, and is a new one really new?"""

import numpy as np
import shapely

from crimedynamics.algorithms.core.methods.hotspots.hot_places import Cases, choose_spans, hot_places
from crimedynamics.algorithms.core.methods.hotspots.patches import square_patches, street_patches
from crimedynamics.algorithms.core.space.network.network import build_network
from crimedynamics.algorithms.core.space.network.snapping import snap
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers
from support.cities import city, shapes

SIZE = 150


def arrays(table):
    return table[["x", "y"]].to_numpy(), table.date.to_numpy().astype("datetime64[s]")


def listed(xy, times, unit="day", days=0, patches=lambda xy, kept: square_patches(xy, SIZE)):
    numbers, ones = period_numbers(times, unit), np.ones(len(xy), int)
    spans = choose_spans(Periods(unit, np.arange(numbers.min(), numbers.max() + 1)), times, ones, days)
    kept = spans.both.locate(times) >= 0
    return hot_places(Cases(xy[kept], times[kept], ones[kept]), spans, patches(xy[kept], kept))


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
        found = listed(xy[known], times[known], patches=lambda xy, kept: street_patches(snap(network, xy), SIZE))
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


def main():
    rng, chicago = np.random.default_rng(1), city("chicago").query("date >= '2016-06'")
    tables = {f"Chicago {kind.lower()}": chicago[chicago.category == kind] for kind in ("ROBBERY", "BURGLARY")}
    tables |= {name.capitalize(): city(name) for name in ("memphis", "vancouver", "portland")}
    sets = [arrays(table) for table in tables.values()]
    alarms = sum(claims_a_rise(listed(xy, rng.permutation(times))) for xy, times in sets for _ in range(30))
    yield "False alarms", "A place is new or worse on shuffled dates: 5 real sets, 30 runs each", f"{alarms} of 150"
    shown, risen = np.sum([finds_planted(*one, rng, 8) for one in sets for _ in range(20)], axis=0)
    yield "Power", "8 more incidents at one corner in 28 days", f"listed in {shown} of 100; as new or worse in {risen}"
    caught = {name: caught_on_the_ground(table) for name, table in ({"Chicago": chicago} | tables).items()}
    caught["City of London"] = caught_on_the_ground(city("london"), "month", 12)
    caught["Nottingham"] = caught_on_the_ground(city("nottingham"), "month")
    trial = "Next month's incidents in the 10 places (in as many 150 m cells by plain counts), over 6 to 12 months"
    yield "Use", trial, "; ".join(f"{name} {ours:,.0f} ({plain:,.0f})" for name, (ours, plain) in caught.items())
    streets = {
        "Chicago robbery": shapes("chicago/streets_rebuilt.gpkg", 32616),
        "Vancouver": shapes("vancouver/vancouver.gpkg", 26910, "streets"),
    }
    caught = {name: caught_on_streets(tables[name], lines.geometry.to_numpy()) for name, lines in streets.items()}
    trial = "The same on streets (on as much street by plain counts)"
    yield "Use", trial, "; ".join(f"{name} {ours:,.0f} ({plain:,.0f})" for name, (ours, plain) in caught.items())
