from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import LINES, POINTS, advanced, layer_output, number, number_output, table_output


class AreaHotSpots(Algorithm):
    title = "High-rate areas over time"
    keywords = "hot spot, rate, rank, persistence, network, quartile, community"
    summary = """Which areas have the highest crime rates, and how long do they stay at the top?

    Ranks the areas by rate in every period, and calls one a high-rate area when its rate is far above the average.
    Shows how long they stay so, which of them adjoin, and how much of all crime a few areas hold.

    Give a population to get rates per 1,000 people. Without one, rates are per unit of ground."""

    def inputs(self) -> Inputs:
        threshold = number(
            "THRESHOLD",
            "How far above average a high rate is",
            "In standard deviations of the areas' rates in the same period.",
            1.5,
            0,
            100,
        )
        return [*blocks.panel(date_optional=True), *blocks.attributes(covariates=False), *advanced(threshold)]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "High-rate areas", "The areas, with how often and how long each had a high rate."),
            table_output("TABLE", "Rates and ranks by period", "A row for each area and period: rate, rank, hot."),
            layer_output("NETWORK", "Network of areas", "A line between each two neighbours.", LINES, usual=False),
            layer_output(
                "NODES", "Nodes of the network", "A point for each area, sized by its population.", POINTS, usual=False
            ),
            number_output("HOT_SPOTS", "High-rate areas in the last period"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.areas.area_hot_spots import area_hot_spots
        from ..shared.read import read_rated
        from . import layers, report

        read = read_rated(run, 1)
        areas = read.areas
        found = area_hot_spots(read.panel, run.number("THRESHOLD"), square_km=read.square_km, progress=run.progress)
        return Result(
            lambda: report.findings(areas, found),
            {
                "OUTPUT": lambda: layers.summary(areas, found),
                "TABLE": lambda: layers.table(areas, found),
                "NETWORK": lambda: layers.links(areas, found),
                "NODES": lambda: layers.nodes(areas, found),
            },
            {"HOT_SPOTS": found.hot[:, -1].sum()},
        )
