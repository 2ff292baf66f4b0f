"""Towns with and without a spree, for the alerts."""

import numpy as np
import pandas as pd

from crimedynamics.algorithms.core.methods.change.alerts import AlertSettings, RecordFacts, find_alerts
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.records.values import Labels
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers

NOW = pd.Timestamp("2023-12-17")


def town(rng, size=2000, days=400, kinds=("burglary", "robbery", "theft")):
    """Incidents in 6 km by 6 km, denser in the middle, with no link between place and time. The last day is NOW."""
    x, y = rng.beta(2, 2, (2, size)) * 6000
    dates = NOW + pd.to_timedelta(rng.integers(-(days - 1) * 1440, 1440, size), "min")
    return pd.DataFrame({"date": dates, "category": rng.choice(kinds, size), "x": x, "y": y})


def spree(rng, centre, size=6, side=500, last=NOW, days=7, category="robbery"):
    """So many incidents at random in a square, and in the days up to `last`."""
    x, y = (np.asarray(centre) + rng.uniform(-side / 2, side / 2, (size, 2))).T
    dates = last + pd.to_timedelta(rng.integers(-(days - 1) * 1440, 1440, size), "min")
    return pd.DataFrame({"date": dates, "category": category, "x": x, "y": y})


def joined(*tables):
    return pd.concat(tables, ignore_index=True)


def incidents_of(table):
    """The table as the core takes it. Categories are numbered in the order of their names."""
    times = table.date.to_numpy().astype("datetime64[s]")
    codes, names = pd.factorize(table.category, sort=True)
    return Incidents(
        xy=table[["x", "y"]].to_numpy(),
        times=times,
        stated_counts=table["count"].to_numpy(int) if "count" in table else None,
        categories=Labels(codes, list(names)),
        has_hours=bool((times != times.astype("datetime64[D]")).any()),
    )


def up_to(table, now=NOW, unit="day"):
    """The periods from the table's first row to `now`."""
    first, last = period_numbers(np.array([table.date.min(), now], "datetime64[s]"), unit)
    return Periods(unit, np.arange(first, last + 1))


def alerts(table, now=NOW, unit="day", facts=None, **settings):
    facts = RecordFacts(recorded=up_to(table, now, unit), **facts or {})
    return find_alerts(incidents_of(table), AlertSettings(**{"simulations": 199} | settings), facts)


def catches(found, planted):
    """Whether one of these circles holds at least half of the planted incidents."""
    xy = planted[["x", "y"]].to_numpy()
    return any((np.hypot(*(xy - one.centre).T) <= one.radius).mean() >= 0.5 for one in found)
