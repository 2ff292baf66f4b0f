"""The assessment of Chicago as a whole command, with its report, PDF and project."""

from measure import DATA, WORK, command, row

from support.cities import as_inputs, city


def main():
    if not DATA:
        return
    WORK.mkdir(parents=True, exist_ok=True)
    spent, memory = command(
        "assessment",
        **as_inputs(city("chicago"), "chicago", WORK / "assessment_incidents.gpkg"),
        CATEGORY_FIELD="category",
        AREAS=DATA / "chicago/areas.gpkg",
        POPULATION="population",
        COVARIATES=["poverty", "home_ownership"],
        STREETS=DATA / "chicago/streets_rebuilt.gpkg",
        REPORT=WORK / "assessment.html",
        PDF=WORK / "assessment.pdf",
        PROJECT=WORK / "assessment.qgz",
    )
    job = "`assessment` with its report, PDF and project: Chicago's 1.1 million incidents, six offence groups"
    row(job, spent, megabytes=memory)
