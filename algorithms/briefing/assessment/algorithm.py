from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, choices, table_output
from ..shared import parameters

PARTS = ("trends", "rhythms", "spread", "forecast", "area types", "high rates", "trips")


class Assessment(Algorithm):
    title = "Strategic assessment"
    keywords = "yearly, annual, quarterly, strategy, overview, report, long view, trends, zones, next year"
    summary = """What has changed over the years, where, and what should next year's plan allow for?

    Page one gives the findings that matter most, each with its offence, its place, its size and what it implies. Then,
    for each leading offence: where it has risen and fallen, its zones and hours, whether it spreads, and what next
    year should bring.

    Incidents and their date field are enough. It is most useful with a category, areas, and three years or more."""
    uses_beats = True

    def inputs(self) -> Inputs:
        parts = choices(
            "PARTS", "Parts", "What it holds. The first four are run for each leading offence.", PARTS, PARTS
        )
        return [
            *blocks.incidents(streets="option"),
            *blocks.categories("The kind of each incident, such as the offence."),
            *blocks.weights(),
            *blocks.areas(),
            *blocks.attributes(),
            *advanced(parts, *blocks.period(), *parameters.trips()),
            *blocks.seed(),
        ]

    def outputs(self) -> Outputs:
        about = "A row for each finding: its tool, offence, place and sentence, and its number on page one."
        return [*parameters.bundle_outputs(), table_output("TABLE", "Findings", about)]

    def analyse(self, run: Run) -> Result:
        from . import layers, report
        from .read import run_parts

        gathered = run_parts(run)
        return Result(
            lambda: report.page_one(gathered),
            {"GEOPACKAGE": lambda: layers.bundle(gathered), "TABLE": lambda: layers.table(gathered)},
            parts=lambda: report.chapters(gathered),
        )
