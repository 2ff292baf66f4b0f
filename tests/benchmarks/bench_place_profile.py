"""One profile with its pages, in a QGIS that is already running, on four years of Chicago."""

import measure

from support.cities import city
from support.running import run


def main():
    if measure.DATA is None:
        return
    table = city("chicago")
    path = measure.WORK / "chicago_profile.gpkg"
    if not path.exists():
        measure.WORK.mkdir(parents=True, exist_ok=True)
        exports = measure.WORK / "chicago_profile.csv"
        table.rename(columns={"category": "type"}).to_csv(exports, index=False)
        run("importincidents", SOURCE=exports, X_FIELD="x", Y_FIELD="y", CRS="EPSG:32616", OUTPUT=path)
    inputs = {
        "INCIDENTS": path,
        "DATE_FIELD": "date",
        "CATEGORY_FIELD": "type",
        "STREETS": measure.DATA / "chicago/streets_rebuilt.gpkg",
        "POINT": "-87.6278,41.8820 [EPSG:4326]",  # State Street at Madison, the busiest part of the city
    }
    for output, suffix in (("REPORT", "html"), ("PDF", "pdf")):
        asked = inputs | {output: measure.WORK / f"profile.{suffix}"}
        seconds = measure.seconds(lambda asked=asked: run("placeprofile", "OUTPUT", "CASES", **asked))
        measure.row(f"placeprofile with its {output}, among {len(table):,} Chicago incidents, QGIS running", seconds)
