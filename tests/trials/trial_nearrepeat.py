"""Is a near-repeat pattern claimed only where there is one, and do the zones beat past counts?"""

import numpy as np

from support.cities import city
from support.near_repeats import near_repeats
from support.spread_trials import drifting, shuffled, with_followers
from trials.bounds import Row, at_least, at_most

SERIES = {
    "Chicago burglary": ("chicago", "BURGLARY"),
    "Chicago robbery": ("chicago", "ROBBERY"),
    "Chicago vehicle theft": ("chicago", "MOTOR VEHICLE THEFT"),
    "Atlanta burglary": ("atlanta", "BURGLARY"),
    "Minneapolis burglary": ("minneapolis", "Burglary Of Dwelling"),
    "Portland": ("portland", None),
    "Vancouver": ("vancouver", None),
    "Memphis": ("memphis", None),
}


def places_and_days(name, category):
    table = city(name)
    table = table[table.category == category] if category else table
    return table[["x", "y"]].to_numpy(), table.date.to_numpy().astype("datetime64[D]").astype(np.int64)


def verdicts(series, change, runs, rng):
    """On the last two years. Exact moments stand in for shuffles, which agree with them and take far longer."""
    raised = []
    for xy, days in series.values():
        latest = days > days.max() - 730
        raised += [near_repeats(*change(xy[latest], days[latest], rng), rng, 0).raised for _ in range(runs)]
    return f"{sum(raised)} of {len(raised)} runs", np.mean(raised)


def with_repeated_rows(xy, days, rng):
    xy, days = shuffled(xy, days, rng)
    rows = np.repeat(np.arange(len(days)), rng.geometric(0.7, len(days)))
    return xy[rows], days[rows]


def planted(xy, days, rng):
    return with_followers(*shuffled(xy, days, rng), rng, 0.1, 100, 6)


def main():
    rng = np.random.default_rng(1)
    series = {title: places_and_days(*source) for title, source in SERIES.items()}
    placebos = {
        "Shuffled dates, eight series of six cities, with `SIMULATIONS=0`": shuffled,
        "The same, with several rows for 30% of crimes": with_repeated_rows,
        "Each date moved at random (sd 90 days)": drifting,
    }
    for trial, change in placebos.items():
        words, share = verdicts(series, change, 8, rng)
        yield Row("False alarms", trial, words, [at_most(0.1, share)])
    words, share = verdicts(series, planted, 4, rng)
    yield Row("Power", "Shuffled, then 10% followed by another within 100 m and 6 days", words, [at_least(0.7, share)])

    rates = {title: near_repeats(*own, rng, 0).zones.backtest.hit_rates[:2] for title, own in series.items()}
    ratios = [zones / past for zones, past in rates.values()]
    yield Row(
        "Use",
        "Next week's incidents in the zones (and in as much ground by past counts), 26 weeks",
        "; ".join(f"{title} {zones:.1%} ({past:.1%})" for title, (zones, past) in rates.items()),
        [at_least(0.97, ratios), at_least(1.08, np.mean(ratios))],
    )
