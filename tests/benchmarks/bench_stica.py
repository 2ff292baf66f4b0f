"""Densities against QGIS's Heatmap, clustering against scikit-learn's KMeans, and whole runs on Chicago."""

import measure
import numpy as np
import pandas as pd
import processing
from qgis.core import QgsVectorLayer
from sklearn.cluster import KMeans

from crimedynamics.algorithms.core.methods.stica.medians import Cells
from support.cities import city
from support.running import run
from support.shapes import SOUTH, WEST
from support.stica import noise, planted, read_raster, study_of

PAPER = {"BANDWIDTH": 200, "CELL_SIZE": 20}


def main():
    measure.WORK.mkdir(parents=True, exist_ok=True)
    xy, days = planted(seed=77, usual=3)
    series = np.ascontiguousarray(study_of(xy, days, 200, 20).densities()[:, 6000 : 6000 + 10_486])

    def all_k():
        cells = Cells.of(series)
        return [cells.cluster(k, np.random.default_rng(k)) for k in (4, 5, 6)]

    measure.row("Zones, 10,486 cells x 12, k = 4, 5, 6, 11 starts each", measure.seconds(all_k))
    one_start("10,486 x 12", series)
    one_start("250,000 x 12 of noise", study_of(*noise(78, 4000), 100, 6).densities(), seeds=3)
    if measure.DATA:
        chicago()
        by_the_hour()


def by_the_hour():
    thefts = city("chicago").query("category == 'THEFT'")
    path = measure.point_file("thefts", thefts.x.to_numpy() - WEST, thefts.y.to_numpy() - SOUTH, thefts.date.to_numpy())
    settings = {"INCIDENTS": path, "DATE_FIELD": "date", "CYCLE": "week", "CLUSTERS": "4"}
    seconds = measure.seconds(lambda: run("stica", "STATISTICS", **settings))
    measure.row(f"stica, zones by the hour of Chicago's {len(thefts):,} thefts, with the findings", seconds)


def one_start(name, series, seeds=9):
    """The median over seeds, as the number of steps depends on the start."""
    rows = np.ascontiguousarray(series.T)
    ours, theirs = (
        np.median([measure.seconds(lambda job=job, seed=seed: job(seed), 1) for seed in range(seeds)])
        for job in (
            lambda seed: Cells.of(series).cluster(5, np.random.default_rng(seed), 1, spss=False),
            lambda seed: KMeans(5, n_init=1, random_state=seed).fit(rows),
        )
    )
    measure.row(f"One start, k = 5, {name}", ours, peer_name="KMeans", theirs=theirs)


def chicago():
    source, areas = f"/vsigzip/{measure.DATA}/chicago/burglary_2002_2019.csv.gz", measure.DATA / "chicago/areas.gpkg"
    table = pd.read_csv(source.removeprefix("/vsigzip/"), parse_dates=["Date"]).query("Latitude > 41")
    # Heatmap needs metres and a layer for each period. Making those is not timed, and both tools read GeoPackages.
    x, y = (table.Longitude.to_numpy() + 88) * 82_900, (table.Latitude.to_numpy() - 41.6) * 111_070
    times = table.Date.to_numpy()
    in_2010 = table.Date.dt.year.to_numpy() == 2010
    for job, rows, unit, period in (
        ("all Chicago burglaries by year", np.ones(len(x), bool), "Y", "year"),
        ("Chicago's 2010 burglaries by month", in_2010, "M", "month"),
    ):
        periods = times.astype(f"datetime64[{unit}]")
        parts = [
            measure.point_file(f"burglary_{each}", x[periods == each], y[periods == each], times[periods == each])
            for each in np.unique(periods[rows])
        ]
        whole = measure.point_file(f"burglary_by_{period}", x[rows], y[rows], times[rows])
        span = {
            "START": f"{periods[rows].min().astype('datetime64[Y]')}-01-01",
            "END": f"{periods[rows].max().astype('datetime64[Y]')}-12-31",
        }
        settings = (
            {"INCIDENTS": whole, "DATE_FIELD": "date", "PERIOD": period, "OUTPUT": measure.WORK / "density.tif"}
            | span
            | PAPER
        )
        ours = measure.seconds(lambda settings=settings: run("densityseries", **settings))
        theirs = measure.seconds(lambda parts=parts: [heatmap(part) for part in parts])
        measure.row(
            f"Densities of {job}, 20 m and 200 m",
            ours,
            peer_name="Heatmap for each period",
            theirs=theirs,
        )

    incidents = {"INCIDENTS": source, "DATE_FIELD": "Date"}
    year = incidents | PAPER | {"START": "2010-01-01", "END": "2010-12-31", "AREAS": areas}
    bands = read_raster(run("densityseries", "OUTPUT", **year)["OUTPUT"])[0]
    series = np.ascontiguousarray(bands[:, np.isfinite(bands[0])])
    one_start(f"Chicago, {series.shape[1]:,} x 12", series, seeds=3)
    outputs = {
        "OUTPUT": "zones.gpkg",
        "RASTER": "zones.tif",
        "TABLE": "curves.csv",
        "LINEAGE": "lineage.csv",
        "REPORT": "zones.html",
    }
    outputs = {name: measure.WORK / file for name, file in outputs.items()}
    for job, settings in (
        ("Chicago 2010 at 20 m and 200 m, every output", year | outputs),
        ("all Chicago burglaries, defaults and report", incidents | {"REPORT": outputs["REPORT"]}),
        ("the same within its 77 areas", incidents | {"AREAS": areas, "REPORT": outputs["REPORT"]}),
    ):
        seconds, megabytes = measure.command("stica", **settings)
        measure.row(f"stica, {job}", seconds, megabytes=megabytes)


def heatmap(path):
    settings = {
        "INPUT": QgsVectorLayer(path),
        "RADIUS": 200,
        "PIXEL_SIZE": 20,
        "OUTPUT": str(measure.WORK / "heat.tif"),
    }
    return processing.run("qgis:heatmapkerneldensityestimation", settings)
