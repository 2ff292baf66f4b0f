"""The briefing as a whole command, with its PDF, project and packs."""

from measure import DATA, WORK, command, row

from support.running import run, sample_city


def main():
    (folder := WORK / "briefing").mkdir(parents=True, exist_ok=True)
    city = sample_city(folder, "small")
    jobs = {
        "the small sample city's 5,000 incidents": {
            **{key: city[key] for key in ("INCIDENTS", "AREAS", "STREETS")},
            "DATE_FIELD": "date",
            "CATEGORY_FIELD": "type",
        }
    }
    if DATA:
        jobs["Chicago's 268,559 incidents of 2017, with its areas and streets"] = {
            "INCIDENTS": DATA / "chicago/incidents_2017.csv.gz",
            "DATE_FIELD": "Date",
            "CATEGORY_FIELD": "Primary Type",
            "AREAS": DATA / "chicago/areas.gpkg",
            "STREETS": DATA / "chicago/streets_rebuilt.gpkg",
        }
    for job, inputs in jobs.items():
        spent, memory = command("briefing", **inputs, PDF=folder / "b.pdf")
        row(f"`briefing` with its PDF: {job}", spent, megabytes=memory)
        spent, memory = command(
            "briefing", **inputs, REPORT=folder / "b.html", PDF=folder / "b.pdf", PROJECT=folder / "b.qgz"
        )
        row("The same, with its report and project too", spent, megabytes=memory)
    if DATA:
        atlanta = {
            "INCIDENTS": run("importincidents", SOURCE=DATA / "atlanta/exports", OUTPUT=folder / "atlanta.gpkg")[
                "OUTPUT"
            ],
            "DATE_FIELD": "date",
            "CATEGORY_FIELD": "UCR Literal",
        }
        for areas, given in {"zone": {"AREAS": DATA / "atlanta/zones.gpkg"}, "beat": {"AREA_FIELD": "Beat"}}.items():
            spent, memory = command("briefing", **atlanta, **given, PDF=folder / "b.pdf", PACKS=folder / areas)
            row(f"`briefing` of Atlanta with its PDF, and a page and a PDF for each {areas}", spent, megabytes=memory)
