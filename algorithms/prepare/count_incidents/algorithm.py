from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import SHAPES, layer_output, number_output, table_output


class CountIncidents(Algorithm):
    title = "Count incidents by area and period"
    keywords = "aggregate, grid, hexagon, points in polygon, total"
    summary = """How many incidents were there in each area, and in each period?

    Counts incidents in your areas, or in a grid laid over them. The totals use every row that has a date and a
    place. The table by period includes zeros, and leaves out periods that the data cover only in part.

    Run it first on new data: each row that cannot be used is listed with the reason."""
    uses_beats = True
    layers_name_places = False

    def inputs(self) -> Inputs:
        return [*blocks.incidents(), *blocks.period(), *blocks.areas()]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Incidents by area", "The areas, with their number of incidents in total."),
            table_output(
                "TABLE", "Counts by area and period", "A row for each area and period: area_id, period, count."
            ),
            layer_output(
                "REJECTED",
                "Rows left out",
                "The input rows that were not used, each with its reason.",
                SHAPES,
                usual=False,
            ),
            number_output("USED", "Rows used"),
            number_output("DROPPED", "Rows left out"),
            number_output("PERIODS", "Periods in the table"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.prepare.count_incidents import count_incidents
        from ...layers.reading.incidents import read_incidents
        from . import layers, report

        incidents = read_incidents(run, periods="all", places="areas")
        areas, periods = incidents.areas, incidents.periods
        counts = count_incidents(
            incidents.area,
            incidents.period,
            counts=incidents.counts,
            blank=incidents.blank,
            areas=len(areas),
            periods=len(periods),
        )
        return Result(
            lambda: report.findings(incidents, counts),
            {
                "OUTPUT": lambda: layers.totals(areas, counts),
                "TABLE": lambda: layers.table(incidents),
                "REJECTED": lambda: layers.rejected(incidents),
            },
            report.headline(incidents),
        )
