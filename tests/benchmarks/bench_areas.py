"""Forecasts beside statsmodels' Holt-Winters, each tool on a large grid, and the classifiers."""

import tempfile
import warnings

import measure
import numpy as np

from crimedynamics.algorithms.core.methods.areas.forecast_counts import forecast_counts
from support.areas import NINE, chicago, grid_panel, seasonal_counts


def holt_winters(counts):
    """Each area is fitted afresh before each of the last 12 months."""
    from statsmodels.tsa.holtwinters import ExponentialSmoothing

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for series in counts.astype(float):
            for origin in range(-12, 0):
                ExponentialSmoothing(series[:origin], seasonal="add", seasonal_periods=12).fit().forecast(1)


def main():
    panel = (
        chicago(measure.DATA, last_year=2017) if measure.DATA else grid_panel(seasonal_counts(77, 180, 180, 7)[0], 11)
    )
    measure.row(
        "forecastcounts: 77 areas x 180 months, 12-month backtest",
        measure.seconds(lambda: forecast_counts(panel)),
        peer_name="statsmodels Holt-Winters",
        theirs=measure.seconds(lambda: holt_winters(panel.counts), 1),
    )
    counts = seasonal_counts(10_000, 120, 0.5, 8)[0]
    cell, month = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), 120)
    rng = np.random.default_rng(8)
    x, y = 100 * (np.array(np.divmod(cell, 100)) + rng.uniform(0.01, 0.99, (2, len(cell))))
    days = (np.datetime64("2010-01") + month).astype("datetime64[D]") + rng.integers(0, 28, len(cell))
    grid = {"INCIDENTS": measure.point_file("areas_grid", x, y, days), "DATE_FIELD": "date", "CELL_SIZE": 100}
    with tempfile.TemporaryDirectory() as folder:
        outputs = {"OUTPUT": f"{folder}/out.gpkg", "REPORT": f"{folder}/report.html"}
        seconds, megabytes = measure.command("forecastcounts", **grid, START="2010-01-01", END="2019-12-31", **outputs)
        job = "forecastcounts: 10,000 cells x 120 months, whole command with report"
        measure.row(job, seconds, megabytes=megabytes)
        for name in ("areahotspots", "areatypology", "forecastrates", "interventionmultiplier"):
            seconds, megabytes = measure.command(name, **grid, PERIOD="quarter", **outputs)
            measure.row(f"{name}: 10,000 cells x 40 quarters, whole command with report", seconds, megabytes=megabytes)
        if measure.DATA:
            seconds, megabytes = measure.command(
                "classifyincidents",
                INCIDENTS=f"/vsigzip/{measure.DATA}/chicago/incidents_2017.csv.gz",
                DATE_FIELD="Date",
                CATEGORY_FIELD="Primary Type",
                FILTER=f'"Primary Type" IN {NINE}',
                FEATURES="Location Description",
                REPORT=outputs["REPORT"],
            )
            job = "classifyincidents: 170,000 incidents, ten fits, whole command with report"
            measure.row(job, seconds, megabytes=megabytes)
