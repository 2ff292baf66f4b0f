from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, integer, number_output, raster_output
from ..shared import parameters


class DensitySeries(Algorithm):
    title = "Map the density in each period"
    keywords = "kernel density, KDE, heatmap, hot spot, animation, temporal, raster"
    summary = """Where were incidents densest in each period, and how does that move?

    Makes a kernel density surface for each period, in incidents per square kilometre. All are on one grid and one
    colour scale, so that periods can be compared.

    The result is one raster with a band for each period. Open the Temporal Controller to play it. A run of days
    that fills no period gets one band."""

    def inputs(self) -> Inputs:
        days = integer(
            "DAYS",
            "Only the last days",
            "One density, of so many days up to the last. Empty: one for each period.",
            None,
        )
        return [*parameters.surface(), days, *blocks.weights(), *advanced(parameters.pooling())]

    def outputs(self) -> Outputs:
        return [
            raster_output("OUTPUT", "Density by period", "A GeoTIFF with a named, dated band for each period."),
            number_output("BANDWIDTH_USED", "Bandwidth in metres"),
            number_output("CELL_SIZE_USED", "Cell size in metres"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.stica.density_series import density_series
        from . import layers, read, report

        study, setting = read.study(run)
        series = density_series(study, run.progress)
        noun = f'"{run.field("WEIGHT_FIELD")}"' if run.field("WEIGHT_FIELD") else "incidents"
        return Result(
            lambda: report.findings(series, setting, noun),
            {"OUTPUT": lambda: layers.raster(series, noun)},
            {"BANDWIDTH_USED": study.bandwidth, "CELL_SIZE_USED": study.grid.cell_size},
        )
