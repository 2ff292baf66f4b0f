"""A plan from a large city's years, and its risk terrain, as whole commands."""

import measure

from support.cities import as_inputs, city


def main():
    if not measure.DATA:
        return
    measure.WORK.mkdir(parents=True, exist_ok=True)
    path, folder = measure.WORK / "patrol_chicago.gpkg", measure.DATA / "chicago"
    if not path.exists():
        as_inputs(city("chicago"), "chicago", path)
    inputs = {"INCIDENTS": path, "DATE_FIELD": "date", "AREAS": folder / "areas.gpkg"}
    inputs |= {"OUTPUT": measure.WORK / "patrol.gpkg", "REPORT": measure.WORK / "patrol.html"}
    robbery, streets = {"FILTER": "category = 'ROBBERY'"}, {"STREETS": folder / "streets_rebuilt.gpkg"}
    places = {"PLACES": f"/vsigzip/{folder}/places.csv.gz", "KIND_FIELD": "kind"}
    jobs = [
        ("patrolplan", "all of Chicago's 1.1 million incidents, 26 test weeks", {}),
        ("patrolplan", "robbery on 42,833 streets, learning from the rest of the 1.1 million", robbery | streets),
        ("patrolplan", "Chicago's 2017 on its streets, as in the briefing", streets | {"START": "2017-01-01"}),
        ("riskterrain", "Chicago's 43,000 robberies and six kinds of place", robbery | streets | places),
    ]
    for tool, job, more in jobs:
        seconds, megabytes = measure.command(tool, **inputs, **more)
        measure.row(f"{tool} with its report: {job}", seconds, megabytes=megabytes)
