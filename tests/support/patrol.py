"""Plans and terrains from tables of date, category, x and y, without QGIS."""

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import cKDTree

from crimedynamics.algorithms.core.methods.patrol.patrol_plan import PlanSettings, patrol_plan
from crimedynamics.algorithms.core.methods.patrol.planner import POLICE_LED
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.records.values import Labels
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers

from .shapes import SOUTH, WEST


def offences(table, categories=None):
    weights = table.weight.to_numpy(float) if "weight" in table else None
    return Incidents(
        xy=table[["x", "y"]].to_numpy(), times=table.date.to_numpy(), categories=categories, weights=weights
    )


def offence_and_signals(table, category):
    """As the tool does it: the other categories are signals, unless they follow the police."""
    allowed = [name for name in table.category.unique() if name != category and not POLICE_LED.search(name)]
    others = table[table.category.isin(allowed)]
    codes, names = pd.factorize(others.category)
    signals = offences(others, Labels(codes, list(names))) if allowed else None
    return offences(table[table.category == category]), signals


def planned(table, category=None, end=None, unit="day", city=None, **settings):
    first, last = period_numbers(np.array([table.date.min(), end or table.date.max()], "datetime64[s]"), unit)
    incidents, signals = offence_and_signals(table, category) if category else (offences(table), None)
    recorded = Periods(unit, np.arange(first, last + 1))
    return patrol_plan(incidents, PlanSettings(**settings), recorded=recorded, city=city, signals=signals)


def street_grid(side, spacing):
    """Straight streets, `spacing` apart both ways, over a square from the test corner."""
    steps = np.arange(0, side + 1, spacing)
    ends = [[(at, 0), (at, steps[-1])] for at in steps] + [[(0, at), (steps[-1], at)] for at in steps]
    return shapely.linestrings(np.array(ends) + (WEST, SOUTH))


def dated(xy, rng, days=364, category="target"):
    """Points in metres from the test corner, on random days from 1 January 2023."""
    dates = np.datetime64("2023-01-01", "s") + rng.integers(days, size=len(xy)) * np.timedelta64(1, "D")
    return pd.DataFrame({"date": dates, "category": category, "x": WEST + xy[:, 0], "y": SOUTH + xy[:, 1]})


def inside(table, shapes):
    return shapely.intersects_xy(shapely.union_all(shapes), table.x, table.y)


def along(streets, size, rng, by_length=True):
    lengths = shapely.length(streets)
    chosen = rng.choice(len(streets), size, p=lengths / lengths.sum() if by_length else None)
    return shapely.get_coordinates(shapely.line_interpolate_point(streets[chosen], rng.random(size), normalized=True))


def with_factor(table, points, metres, risk, rng):
    """Thinned, so that the risk within `metres` of the points is `risk` times what it is elsewhere."""
    near = cKDTree(points).query(table[["x", "y"]].to_numpy())[0] <= metres
    return table[rng.random(len(table)) < np.where(near, risk, 1) / max(risk, 1)]
