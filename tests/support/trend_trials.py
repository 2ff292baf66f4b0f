"""Real monthly counts by area, and the plain rule that `bayesiantrend` is set against."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import stats

from crimedynamics.algorithms.core.records.panel import Panel, tally
from crimedynamics.algorithms.core.space.grid import make_grid
from crimedynamics.algorithms.core.space.neighbours import contiguity
from crimedynamics.algorithms.core.space.places import containing_polygon
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers

from .bayes_cities import chicago
from .cities import CRS, city, data_folder, shapes

# Each is a city and a pattern of its labels. The test's constants were chosen on the first group alone.
TUNED = [
    ("chicago", "BURGLARY"),
    ("chicago", "ROBBERY"),
    ("minneapolis", "Burglary"),
    ("minneapolis", "Other Theft"),
    ("atlanta", "LARCENY-FROM"),
]
UNTOUCHED = [
    ("chicago", "THEFT"),
    ("chicago", "MOTOR VEHICLE THEFT"),
    ("chicago", "BATTERY"),
    ("minneapolis", "Theft From Motr"),
    ("minneapolis", "Motor Vehicle Theft"),
    ("minneapolis", "Robbery"),
    ("atlanta", "LARCENY-NON"),
    ("atlanta", "AUTO THEFT"),
    ("atlanta", "AGG ASSAULT"),
    ("atlanta", "BURGLARY"),
]
_WHOLE_MONTHS = {
    "chicago": ("2003-01", "2020-01"),
    "minneapolis": ("2010-01", "2016-07"),
    "atlanta": ("2019-01", "2021-11"),
}
_ATLANTA_CELL = 2000  # metres; its beats have no polygons


@cache
def record(name, offence):
    """Chicago's community areas, Minneapolis's neighbourhoods or a grid over Atlanta."""
    months = np.arange(*_WHOLE_MONTHS[name], dtype="datetime64[M]")
    if name == "chicago":
        return replace(chicago(data_folder(), offence, *months.astype(str)), population=None, covariates={})
    table, periods = city(name), Periods("month", months.astype(int))
    x, y = table.x.to_numpy(), table.y.to_numpy()
    if name == "atlanta":
        grid = make_grid(x, y, _ATLANTA_CELL, "square")
        areas, area = grid.cells, grid.cell_of_point
    else:
        areas = shapes("minneapolis/neighbourhoods.gpkg", CRS[name]).geometry.to_numpy()
        area = containing_polygon(x, y, areas)
    month = period_numbers(table.date.to_numpy(), "month") - periods.numbers[0]
    kept = (area >= 0) & (month < len(periods)) & table.category.str.match(offence, na=False).to_numpy()
    return Panel(tally(area[kept], month[kept], None, len(areas), periods), periods, contiguity(areas, "queen", 1))


def months_of(panel, start, stop):
    return replace(panel, counts=panel.counts[:, start:stop], periods=panel.periods[start:stop])


def with_a_year_held_out(name, offence):
    """Panels of five years, or Atlanta's two, each with every area's count in the year that follows."""
    panel = record(name, offence)
    length = 24 if name == "atlanta" else 60
    for start in {"chicago": (0, 66, 132), "minneapolis": (6,), "atlanta": (0,)}[name]:
        stop = start + length
        yield months_of(panel, start, stop), panel.counts[:, stop : stop + 12].sum(axis=1)


def _end_months(counts):
    """Two years, or one where there are under four."""
    return 24 if counts.shape[1] >= 48 else 12


def plain_rule(counts):
    """+1, -1 or 0 for each area: its share of the city in the last two years against the first two.

    The dispersion of its quarters is drawn halfway to the median area's, and false discoveries are held at 5%.
    """
    months = _end_months(counts)
    ends = np.array([counts[:, :months], counts[:, -months:]]).reshape(2, len(counts), -1, 3).sum(axis=3)
    city_by_quarter, totals = ends.sum(axis=1, keepdims=True), ends.sum(axis=2)
    due = totals[..., None] * city_by_quarter / city_by_quarter.sum(axis=2, keepdims=True)
    dispersion = ((ends - due) ** 2 / np.maximum(due, 1e-9)).sum(axis=(0, 2)) / (2 * (months / 3 - 1))
    both = totals.sum(axis=0)
    dispersion = np.maximum((dispersion + np.median(dispersion[both > 0])) / 2, 1)
    later = totals[1].sum() / both.sum()
    z = (totals[1] - both * later) / np.sqrt(dispersion * np.maximum(both, 1) * later * (1 - later))
    flagged = np.zeros(len(counts), bool)
    flagged[both > 0] = stats.false_discovery_control(2 * stats.norm.sf(np.abs(z[both > 0]))) < 0.05
    return (np.sign(z) * flagged).astype(int)


def side_in_the_next_year(counts, held_out):
    """+1 where an area's share of the city in the held-out year is above that of the first two years, or else -1."""
    first = counts[:, : _end_months(counts)].sum(axis=1)
    return np.sign(held_out / held_out.sum() - first / first.sum()).astype(int)


def shuffled(panel, rng):
    area, period = (np.repeat(at.ravel(), panel.counts.ravel()) for at in np.indices(panel.counts.shape))
    return replace(panel, counts=tally(area, rng.permutation(period), None, len(panel.counts), panel.periods))
