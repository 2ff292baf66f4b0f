"""Does page one keep quiet on shuffled dates and times, and does a real change reach it?"""

import numpy as np
import pandas as pd

from support.cities import as_inputs, city, data_folder
from support.running import run
from support.session import scratch_folder, start_qgis
from trials.bounds import Row, at_least, at_most, within

CLAIMS = ("rise", "fall", "zone", "spread")
SEARCHES = ["trends", "rhythms", "spread"]
SHUFFLES = {"chicago": 6, "minneapolis": 6, "atlanta": 8}


def incidents(name):
    """Chicago's are thinned to a tenth, for speed."""
    table = city(name)[["date", "category", "x", "y"]]
    return table.iloc[::10] if name == "chicago" else table


def page_one(table, name, **settings):
    areas = {"chicago": "chicago/areas.gpkg", "minneapolis": "minneapolis/neighbourhoods.gpkg"}
    inputs = as_inputs(table, name, scratch_folder() / f"assessment_{name}.gpkg")
    inputs |= {"AREAS": data_folder() / areas[name]} if name in areas else {}
    found = run("assessment", "TABLE", **inputs, CATEGORY_FIELD="category", **settings)
    return found.frame("TABLE").dropna(subset="page_one")


def shuffled(table, rng):
    """Each offence keeps its dates, its times and its places, with no link between when and where."""
    return table.assign(date=table.groupby("category").date.transform(lambda dates: rng.permutation(dates.to_numpy())))


def with_a_rise(table, rng):
    """Robbery doubles in the last third of the time, within 1 km of one of its incidents."""
    robberies = table[table.category.str.contains("robbery", case=False)]
    centre = robberies.iloc[rng.integers(len(robberies))]
    near = np.hypot(robberies.x - centre.x, robberies.y - centre.y) < 1000
    late = robberies.date > table.date.max() - (table.date.max() - table.date.min()) / 3
    return pd.concat([table, robberies[near & late].assign(date=lambda rows: rng.permutation(rows.date.to_numpy()))])


def main():
    start_qgis()
    rng, tables = np.random.default_rng(0), {name: incidents(name) for name in SHUFFLES}
    claims = {
        name: [page_one(shuffled(tables[name], rng), name, PARTS=SEARCHES).kind.isin(CLAIMS).any() for _ in range(runs)]
        for name, runs in SHUFFLES.items()
    }
    yield Row(
        "False alarms",
        "Page one claims a rise, fall, zone or spread, with each offence's dates and times shuffled",
        "; ".join(f"{name.capitalize()} {sum(runs)} of {len(runs)}" for name, runs in claims.items()),
        [at_most(0.15, np.mean(np.concatenate(list(claims.values()))))],
    )
    planted = [
        page_one(with_a_rise(shuffled(tables["minneapolis"], rng), rng), "minneapolis", PARTS=["trends"])
        for _ in range(8)
    ]
    found = sum(((page.kind == "rise") & (page.offence == "Robbery")).any() for page in planted)
    yield Row(
        "Power",
        "Robbery doubled within 1 km for the last third of Minneapolis's shuffled records: a rise on page one",
        f"{found} of 8",
        [at_least(4, found)],
    )
    pages = {name: page_one(table, name) for name, table in tables.items()}
    tested = [page.kind.isin(CLAIMS).sum() for page in pages.values()]
    yield Row(
        "Use",
        "Findings on page one of the real records, and how many of them are rises, falls, zones or spread",
        "; ".join(f"{name.capitalize()} {len(page)} and {size}" for (name, page), size in zip(pages.items(), tested)),
        [within(5, 8, map(len, pages.values())), at_least(2, tested)],
    )
