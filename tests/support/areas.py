"""Panels for the tests, trials and benchmarks of the area tools: real cities', and simulated ones."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
from osgeo import gdal
from scipy import stats

from crimedynamics.algorithms.core.methods.areas.classify_incidents import classify_incidents
from crimedynamics.algorithms.core.methods.areas.rates import Exposure
from crimedynamics.algorithms.core.records.incidents import Incidents
from crimedynamics.algorithms.core.records.panel import Attribute, Panel, tally
from crimedynamics.algorithms.core.records.values import labels
from crimedynamics.algorithms.core.space.neighbours import contiguity
from crimedynamics.algorithms.core.time.periods import Periods, period_numbers

from .cities import city
from .shapes import square_shapes

NINE = (
    "ARSON", "ASSAULT", "BATTERY", "BURGLARY", "CRIM SEXUAL ASSAULT", "CRIMINAL SEXUAL ASSAULT", "HOMICIDE",
    "MOTOR VEHICLE THEFT", "ROBBERY", "THEFT",
)  # fmt: skip
SEVEN = ("ASSAULT", "BATTERY", "BURGLARY", "MOTOR VEHICLE THEFT", "NARCOTICS", "ROBBERY", "THEFT")
TRAITS = ("high_school", "bachelor", "home_ownership", "poverty")


@functools.cache
def _chicago(data):
    folder = data / "chicago"
    with gdal.ExceptionMgr(useExceptions=True):
        dataset = gdal.OpenEx(str(folder / "areas.gpkg"))
    shapes = {f["area"]: shapely.from_wkb(bytes(f.GetGeometryRef().ExportToWkb())) for f in dataset.GetLayer()}
    shapes = shapely.make_valid([shapes[area] for area in range(1, 78)])
    census = pd.read_csv(folder / "census.csv").pivot(index="area", columns="year")
    attributes = {
        name: Attribute(census[name].columns.astype(str).to_numpy("datetime64[D]"), census[name].to_numpy(float))
        for name in ("population", *TRAITS)
    }
    return pd.read_csv(folder / "monthly_counts_2003_2019.csv.gz"), contiguity(shapes, "queen", 5e-7), attributes


def chicago(data, offences=NINE, last_year=2019, unit="month"):
    rows, neighbours, attributes = _chicago(data)
    rows = rows[rows.type.isin(offences) & rows.area.between(1, 77)]
    counts = np.zeros((77, 17 * 12), int)
    np.add.at(counts, (rows.area - 1, rows.month.to_numpy("datetime64[M]").astype(int) - 33 * 12), rows["count"])
    counts = counts[:, : 12 * (last_year - 2002)]
    if unit == "year":
        counts = counts.reshape(77, -1, 12).sum(axis=2)
    periods = Periods(unit, (33 if unit == "year" else 33 * 12) + np.arange(counts.shape[1]))
    return Panel(counts, periods, neighbours, attributes["population"], {name: attributes[name] for name in TRAITS})


def chicago_offences(data, fewest=3_000):
    sizes = _chicago(data)[0].groupby("type")["count"].sum()
    return list(sizes.index[sizes > fewest])


@functools.cache
def city_grid(name, size, unit, category=None):
    """The cells that had an incident. Years run from the first month, and a part of a period is left out."""
    table = city(name)
    table = table if category is None else table[table.category == category]
    numbers = period_numbers(table.date.to_numpy(), "month" if unit == "year" else unit)
    first = numbers.min() + (unit == "week")
    period, whole = numbers - first, numbers.max() - first + (unit != "week")
    if unit == "year":
        period, whole, first = period // 12, whole // 12, first // 12
    used, periods = (period >= 0) & (period < whole), Periods(unit, first + np.arange(whole))
    cells, cell = np.unique((table.x // size + 1j * (table.y // size)).to_numpy()[used], return_inverse=True)
    boxes = shapely.box(cells.real, cells.imag, cells.real + 1, cells.imag + 1)
    return Panel(tally(cell, period[used], None, len(cells), periods), periods, contiguity(boxes, "queen", 1e-3))


def during(panel, periods):
    return replace(panel, counts=panel.counts[:, periods], periods=panel.periods[periods])


def shuffled(panel, rng):
    """The counts that shuffling the incidents' dates gives."""
    table = stats.random_table(panel.counts.sum(axis=1), panel.counts.sum(axis=0))
    return replace(panel, counts=table.rvs(method="patefield", random_state=rng))


def evened(panel, rng):
    """Each period's incidents dealt among the areas, so that all have one rate."""
    shares = people(panel)
    counts = rng.multinomial(panel.counts.sum(axis=0), (shares / shares.sum(axis=0)).T).T
    return replace(panel, counts=counts)


@functools.cache
def lattice(across, up):
    return contiguity(square_shapes(across, up), "queen")


def grid_panel(counts, across, unit="month", numbers=None, population=None, **covariates):
    """Counts on a grid of squares, from January 2015 if they are monthly."""
    counts = np.asarray(counts)
    first = 45 if unit == "year" else 540
    return Panel(
        counts,
        Periods(unit, first + (np.arange(counts.shape[1]) if numbers is None else np.asarray(numbers))),
        lattice(across, len(counts) // across),
        None if population is None else Attribute.constant(population),
        {name: v if isinstance(v, Attribute) else Attribute.constant(v) for name, v in covariates.items()},
    )


def people(panel):
    """Areas x periods, in thousands; 1 where the panel has no population."""
    return Exposure(panel).at(panel.periods)


def seasonal_counts(areas, months, mean=20, seed=0, drift=0.02):
    """Poisson counts with uneven areas, a summer peak and slow local drift; and the means behind them."""
    rng = np.random.default_rng(seed)
    wander = rng.normal(0, drift, (areas, months)).cumsum(axis=1)
    season = 1 - 0.25 * np.cos(2 * np.pi * np.arange(months) / 12)
    means = mean * rng.lognormal(-0.32, 0.8, (areas, 1)) * np.exp(wander) * season
    return rng.poisson(means), means


def chicago_classified(data, *fields):
    """The nine offences of 2017, to be told apart."""
    rows = pd.read_csv(data / "chicago" / "incidents_2017.csv.gz")
    rows = rows[rows["Primary Type"].isin(NINE) & (rows.Latitude > 41)]
    xy = rows[["Longitude", "Latitude"]].to_numpy() * [83_000, 111_000]
    times, categories = rows.Date.to_numpy("datetime64[s]"), labels(rows["Primary Type"].to_numpy("S"))
    columns = {name: rows[name].fillna("").to_numpy("S") for name in fields}
    return classify_incidents(Incidents(xy=xy, times=times, categories=categories), fields=columns)
