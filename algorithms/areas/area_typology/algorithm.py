from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import flag, integer, layer_output, number_output, table_output


class AreaTypology(Algorithm):
    title = "Types of area"
    keywords = "k-means, cluster, typology, census, profile, silhouette"
    summary = """What kinds of area are there, and do areas change kind over the years?

    Groups areas that are alike in their crime rate and in the explanatory fields that you choose, such as poverty or
    home ownership. Describes each type in words, and follows each area from year to year."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(),
            *blocks.period("year"),
            *blocks.areas(),
            *blocks.attributes(),
            integer("CLUSTERS", "Number of types", "The report shows how well other numbers would fit.", 3, 2, 10),
            flag(
                "BY_CRIME",
                "Group by the crime rate too",
                "Off: the types come from the explanatory fields alone, and the crime rate only describes them.",
                True,
            ),
            *blocks.seed(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Types of area", "The areas, with their type in the last period."),
            table_output("TABLE", "Types by period", "A row for each area and period: cluster and rate."),
            number_output("STAYING", "Share of areas that keep their type from one period to the next"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.areas.area_typology import area_typology
        from ..shared.read import read_rated
        from . import layers, report

        read = read_rated(run, 1)
        areas = read.areas
        if not read.panel.covariates and run.flag("BY_CRIME"):
            run.note("No explanatory fields were given, so the types differ in their crime rate alone.")
        found = area_typology(
            read.panel,
            run.integer("CLUSTERS"),
            by_crime=run.flag("BY_CRIME"),
            square_km=read.square_km,
            seed=run.integer("SEED"),
            progress=run.progress,
        )
        return Result(
            lambda: report.findings(areas, found),
            {"OUTPUT": lambda: layers.latest(areas, found), "TABLE": lambda: layers.table(areas, found)},
            {"STAYING": found.staying.value},
        )
