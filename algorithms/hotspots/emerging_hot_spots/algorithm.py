from functools import cache

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, integer, layer_output, number_output, table_output


class EmergingHotSpots(Algorithm):
    title = "Emerging hot spots"
    keywords = "Getis-Ord, Gi*, space-time cube, Mann-Kendall, hotspot, cold spot, trend"
    summary = """Where are the hot spots, and which are new, lasting or fading?

    Finds the hot and cold spots of each period with the Getis-Ord Gi* statistic, and gives each area one of 17
    patterns from its history, such as new, persistent or diminishing hot spot.

    A hot spot is an area that, alone or with its neighbours, has many incidents for that time. It is new only if it
    has also risen against its own past. It works best on a grid or on many small areas of like size, and with ten
    periods or more."""

    def inputs(self) -> Inputs:
        window = "How many periods are added up for each test. Empty: two, or more where incidents are sparse."
        return [*blocks.panel(), *advanced(integer("WINDOW", "Periods in a window", window, None, 1, 1000))]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Hot spot patterns", "Each area's pattern, latest z and q, trend and history."),
            table_output("TABLE", "Gi* by area and period", "A row for each area and period: count, z, q and state."),
            layer_output(
                "HISTORY", "Hot spots over time", "The same with shapes, for the Temporal Controller.", usual=False
            ),
            number_output("HOT_SPOTS", "Areas that are hot in the last period"),
            number_output("NEW_HOT_SPOTS", "Areas that have risen to be hot for the first time"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.hotspots.emerging_hot_spots import emerging_hot_spots
        from . import layers, report
        from .read import read_counts

        panel, areas = read_counts(run)
        found = emerging_hot_spots(panel, run.progress, run.integer("WINDOW"))
        leading = cache(lambda: layers.leading(areas, found))
        return Result(
            lambda: report.findings(panel, areas, found, leading()),
            {
                "OUTPUT": lambda: layers.patterns(panel, areas, found, leading()),
                "TABLE": lambda: layers.by_period(panel, areas, found, shapes=False),
                "HISTORY": lambda: layers.by_period(panel, areas, found, shapes=True),
            },
            {"HOT_SPOTS": found.hot.sum(), "NEW_HOT_SPOTS": found.new.sum()},
        )
