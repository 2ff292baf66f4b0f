"""Density along streets: the calculation in Vancouver, and a whole run on a year of Chicago."""

import measure

from crimedynamics.algorithms.core.methods.hotspots.street_density import StreetSettings, street_density
from support.cities import city, shapes
from support.streets import undated

SPNETWORK_SECONDS = 127  # version 0.4.3.8 on the same input, on one core of a busy machine


def main():
    if measure.DATA is None:
        return
    lines = shapes("vancouver/vancouver.gpkg", 26910, "streets").geometry.to_numpy()
    xy = city("vancouver").query("category == 'Theft of Bicycle'")[["x", "y"]].to_numpy()
    seconds = measure.seconds(lambda: street_density(lines, undated(xy), StreetSettings(bandwidth=300, length=0)))
    job = "Street density, 1,987 thefts on Vancouver's 17,032 segments"
    measure.row(job, seconds, peer_name="spNetwork", theirs=SPNETWORK_SECONDS)

    measure.WORK.mkdir(parents=True, exist_ok=True)
    inputs = {
        "INCIDENTS": f"/vsigzip/{measure.DATA / 'chicago/incidents_2017.csv.gz'}",
        "DATE_FIELD": "Date",
        "STREETS": measure.DATA / "chicago/streets_rebuilt.gpkg",
        "OUTPUT": measure.WORK / "streets_out.gpkg",
        "REPORT": measure.WORK / "streets.html",
    }
    for method in ("discontinuous", "continuous"):
        seconds, megabytes = measure.command("streetdensity", **inputs, METHOD=method)
        job = f"streetdensity, {method}, 268,559 incidents on Chicago's 42,833 segments, with layer and report"
        measure.row(job, seconds, megabytes=megabytes)
