"""The large inputs that several benchmarks share. Each is written once and kept."""

import itertools

import numpy as np
import pandas as pd
import shapely
from measure import DATA, WORK, point_file

from support.cities import as_inputs, city
from support.layers import make_layer, saved
from support.shapes import SOUTH, WEST

COPIES = 6


def even_million():
    """A million incidents that thin out smoothly towards the edge, and 5,000 irregular areas."""
    rng = np.random.default_rng(7)
    x, y = rng.beta(2, 2, (2, 1_000_000)) * 30_000
    times = np.datetime64("2020-01-01", "s") + rng.integers(0, 1827 * 86_400, len(x)).astype("timedelta64[s]")
    incidents, areas = point_file("million", x, y, times), WORK / "areas5000.gpkg"
    if not areas.exists():
        town = shapely.box(WEST, SOUTH, WEST + 30_000, SOUTH + 30_000)
        seeds = shapely.multipoints(rng.uniform(0, 30_000, (5000, 2)) + [WEST, SOUTH])
        cells = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), town)
        saved(make_layer(shapely.segmentize(cells, 60), key=range(5000)), areas)
    return incidents, areas


def uneven_million():
    """Most of the crime lies in a few clusters, so that most cells are silent in most months."""
    rng = np.random.default_rng(8)
    middles, pull = rng.uniform(2000, 28_000, (60, 2)), rng.pareto(1.2, 60) + 0.1
    clustered = rng.normal(middles[rng.choice(60, 900_000, p=pull / pull.sum())], 600)
    x, y = np.concatenate([clustered, rng.uniform(0, 30_000, (100_000, 2))]).clip(1, 29_999).T
    times = np.datetime64("2020-01-01", "s") + rng.integers(0, 1827 * 86_400, len(x)).astype("timedelta64[s]")
    incidents, cells = point_file("uneven_million", x, y, times), WORK / "cells5041.gpkg"
    if not cells.exists():
        side = 30_000 / 71
        west, south = (
            values.ravel() for values in np.meshgrid(WEST + side * np.arange(71), SOUTH + side * np.arange(71))
        )
        saved(make_layer(shapely.box(west, south, west + side, south + side), key=range(71 * 71)), cells)
    return incidents, cells


def whole_record():
    """A file the size of Chicago's whole record: its four years of all offences, six times over."""
    path = WORK / "whole_record.csv"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(0)
        years = pd.concat(map(pd.read_csv, sorted(DATA.glob("chicago/incidents_*.csv.gz"))), ignore_index=True)
        for column in ("Description", "Location Description", "Arrest"):  # only 2017 has them
            years[column] = years[column].where(years[column].notna(), rng.choice(years[column].dropna(), len(years)))
        partial = path.with_suffix(".part")
        for copy in range(COPIES):
            dates = pd.to_datetime(years.Date) - pd.Timedelta(days=1461 * (COPIES - 1 - copy))
            moved = {
                axis: (years[axis] + rng.normal(0, 1e-5, len(years))).round(9) for axis in ("Latitude", "Longitude")
            }
            table = years.assign(Year=dates.dt.year, Month=dates.dt.month, Date=dates, **moved)
            table.to_csv(partial, mode="a" if copy else "w", header=not copy, index=False)
        partial.rename(path)
    return path


def million_rows():
    path = WORK / "million_rows.csv"
    if not path.exists():
        with whole_record().open() as lines:
            path.write_text("".join(itertools.islice(lines, 1_000_001)))
    return path


def chicago():
    """The parameters that give a tool Chicago's 1.1 million incidents of 2014 to 2017."""
    path = WORK / "chicago.gpkg"
    if not path.exists():
        as_inputs(city("chicago"), "chicago", WORK / "partial.gpkg")
        (WORK / "partial.gpkg").rename(path)
    return {"INCIDENTS": path, "DATE_FIELD": "date", "CATEGORY_FIELD": "category"}
