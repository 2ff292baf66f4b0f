"""Panels for the Bayesian model: simulated ones with their truths, and public ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import Delaunay

from crimedynamics.algorithms.core.methods.bayes.design import TrendSettings
from crimedynamics.algorithms.core.records.panel import Attribute, Panel
from crimedynamics.algorithms.core.space import neighbours
from crimedynamics.algorithms.core.time.periods import Periods

from .cities import shapes

PAPER = TrendSettings(priors="vague", expected="period", time="index", noise="none")


def lattice(across, up=None):
    """Queen neighbours on a grid, row by row."""
    bands = [sparse.diags([1.0, 1.0, 1.0], [-1, 0, 1], shape=(size, size)) for size in (up or across, across)]
    links = sparse.kron(*bands, format="csr").tocoo()
    return neighbours.from_pairs(links.row, links.col, links.shape[0])


def irregular(areas, rng):
    """The neighbours of Voronoi cells round random points, in no order."""
    corners = Delaunay(points := rng.random((areas, 2))).simplices
    first, second = corners.ravel(), np.roll(corners, 1, axis=1).ravel()
    short = np.linalg.norm(points[first] - points[second], axis=1) < 3.5 / np.sqrt(areas)
    return neighbours.mutual(neighbours.from_pairs(first[short], second[short], areas))


def years(*which):
    return Periods("year", np.array(which) - 1970)


@dataclass
class City:
    panel: Panel
    trend: float
    effect: float
    delta: np.ndarray
    means: np.ndarray  # areas x periods, before the noise


def simulate(links, periods, rng, *, mean=20, delta_sd=0.05, trend=-0.03, noise=0, season=0, effect=0, spread=0.4):
    """`periods` is a Periods or a number of years. The spatial effect is smoothed noise, so not quite the model's."""
    periods = years(*range(2010, 2010 + periods)) if isinstance(periods, int) else periods
    areas, time = links.shape[0], periods.years - periods.years.mean()
    smooth = rng.normal(size=areas)
    for _ in range(6):
        smooth = (smooth + links @ smooth) / (1 + neighbours.degrees(links))
    level = spread * ((smooth - smooth.mean()) / (smooth.std() + 1e-9) + 0.5 * rng.normal(size=areas))
    population, trait = rng.lognormal(8, 0.4, areas), rng.normal(size=areas)
    delta = delta_sd * rng.normal(size=areas)
    means = (population * np.exp(level + effect * trait))[:, None] * periods.days
    means *= np.exp(np.outer(trend + delta, time) + season * np.cos(2 * np.pi * periods.years))
    means *= mean / means.mean()
    counts = rng.poisson(means * rng.lognormal(-(noise**2) / 2, noise, means.shape))
    covariates = {"trait": Attribute.constant(trait)} if effect else {}
    return City(Panel(counts, periods, links, Attribute.constant(population), covariates), trend, effect, delta, means)


def _polygons(path, key):
    """The keys in order, and their queen neighbours."""
    table = shapes(path, 4326).astype({key: int}).sort_values(key)
    return table[key].tolist(), neighbours.contiguity(table.geometry.to_numpy(), "queen", 1e-7)


def st_louis(data):
    keys, links = _polygons(data / "st_louis/counties.gpkg", "fips")
    table = pd.read_csv(data / "st_louis/homicides.csv").pivot(index="fips", columns="year").loc[keys]
    periods = years(*table["homicides"].columns)
    population, deprivation = (
        Attribute(periods.starts, table[name].values) for name in ("person_years", "deprivation")
    )
    return Panel(table["homicides"].values, periods, links, population, {"deprivation": deprivation})


def chicago(data, offence, *months):
    """One offence in the 77 community areas in some months, with population and poverty in 2010."""
    keys, links = _polygons(data / "chicago/areas.gpkg", "area")
    rows = pd.read_csv(data / "chicago/monthly_counts_2003_2019.csv.gz").query("type == @offence")
    table = rows.assign(month=rows["month"].str[:7]).pivot(index="area", columns="month", values="count")
    counts = table.reindex(index=keys, columns=list(months)).fillna(0).values.astype(int)
    census = pd.read_csv(data / "chicago/census.csv").query("year == 2010").set_index("area").loc[keys]
    periods = Periods("month", np.array(months, "datetime64[M]").astype(int))
    population, poverty = (Attribute.constant(census[name].values) for name in ("population", "poverty"))
    return Panel(counts, periods, links, population, {"poverty": poverty})
