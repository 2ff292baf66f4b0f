from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, choices, folder_output
from ..shared import parameters

THIS_WEEK = ("compstat", "alerts", "patrol plan", "hot places")
THE_LONGER_VIEW = (
    "spread",
    "rhythms",
    "high rates",
    "forecast",
    "trends",
    "trips",
    "emerging hot spots",
    "two periods",
)


class Briefing(Algorithm):
    title = "Crime briefing"
    keywords = "overview, summary, report, start, compstat, Monday, weekly, all"
    summary = """What is new, where, and what should we do about it?

    One page for the commander: the offence table, what is up and down, the week's homicides, the alerts, and where
    and when to patrol. Then this week in detail, and an appendix for whoever checks the work.

    Incidents and their date field are enough. A category, areas, and addresses or streets make it much more useful.
    Next week, run it again from Processing's history."""
    uses_beats = True

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(streets="option"),
            *blocks.categories("The kind of each incident, such as the offence."),
            *blocks.weights(),
            *blocks.areas(),
            *blocks.attributes(covariates=False),
            *advanced(
                choices(
                    "PARTS",
                    "Parts",
                    "What it holds. The first four are about this week, and the others add the longer view.",
                    (*THIS_WEEK, *THE_LONGER_VIEW),
                    THIS_WEEK,
                ),
                *blocks.period(),
                *parameters.trips(),
            ),
            *blocks.seed(),
        ]

    def outputs(self) -> Outputs:
        return [
            *parameters.bundle_outputs(),
            folder_output(
                "PACKS", "A briefing for each area", "A folder of HTML files, and of PDFs if PDF is asked for."
            ),
        ]

    def analyse(self, run: Run) -> Result:
        from . import layers, report
        from .read import run_parts

        gathered = run_parts(run)
        return Result(
            lambda: report.page_one(gathered),
            {"GEOPACKAGE": lambda: layers.bundle(gathered)},
            parts=lambda: report.chapters(gathered),
            packs=lambda: report.packs(gathered),
        )
