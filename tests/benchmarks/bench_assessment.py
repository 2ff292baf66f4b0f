"""The assessment as a whole command, with its report, PDF and project."""

from measure import DATA, WORK, command, row

from support.cities import as_inputs, city
from support.running import sample_city


def main():
    (folder := WORK / "assessment").mkdir(parents=True, exist_ok=True)
    sample = sample_city(folder, "small")
    jobs = {
        "the small sample city's 5,000 incidents": {
            **{key: sample[key] for key in ("INCIDENTS", "AREAS", "STREETS")},
            "DATE_FIELD": "date",
            "CATEGORY_FIELD": "type",
        }
    }
    if DATA:
        jobs["Chicago's 1.1 million incidents in six offence groups, with its areas and streets"] = {
            **as_inputs(city("chicago"), "chicago", folder / "chicago.gpkg"),
            "CATEGORY_FIELD": "category",
            "AREAS": DATA / "chicago/areas.gpkg",
            "POPULATION": "population",
            "COVARIATES": ["poverty", "home_ownership"],
            "STREETS": DATA / "chicago/streets_rebuilt.gpkg",
        }
    outputs = {"REPORT": folder / "a.html", "PDF": folder / "a.pdf", "PROJECT": folder / "a.qgz"}
    for job, inputs in jobs.items():
        spent, memory = command("assessment", **inputs, **outputs)
        row(f"`assessment` with its report, PDF and project: {job}", spent, megabytes=memory)
