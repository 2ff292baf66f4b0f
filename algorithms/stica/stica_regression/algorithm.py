from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...core.progress import part
from ...layers import parameters as declare
from ...layers.parameters import POLYGONS, TABLE, advanced, field, layer_output, number_output, source, table_output
from ..shared import parameters


class SticaRegression(Algorithm):
    title = "Explain the density by buildings and places"
    keywords = "STICA, regression, floor area, points of interest, land use, zones"
    summary = """Do buildings, places or other stable features go with the density of incidents?

    Fits the density in each cell to the cell's own features, and then to their averages over the zones that STICA
    draws. Give at least one of buildings, places and other factors.

    The zones are drawn from the incidents themselves, which flatters the second model. So both are also compared on
    later periods that the zones never saw. Needs the package statsmodels."""

    def inputs(self) -> Inputs:
        return [
            *parameters.surface(),
            source(
                "BUILDINGS",
                "Buildings",
                "Footprints. Each cell gets the floor area in it, and only cells that touch a building are modelled.",
                POLYGONS,
            ),
            field("FLOORS_FIELD", "Number of floors", "Multiplies each footprint. Without it, one floor.", "BUILDINGS"),
            source("PLACES", "Places", "Points such as shops, bars and stops. Each cell gets their density.", TABLE),
            declare.several_layers(
                "FACTORS",
                "Other factors",
                "A raster gives the mean of its first band in each cell; points give their density; lines the distance "
                "to the nearest; polygons the share of the cell that they cover.",
            ),
            *advanced(
                field(
                    "COVARIATES",
                    "Factors among the study area's fields",
                    "Each cell takes its polygon's value.",
                    "AREAS",
                    several=True,
                ),
                declare.text("CLUSTERS", "Number of zones", "It must exceed the number of factors.", "4"),
            ),
            *parameters.search(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT", "Modelled cells", "Each cell's zone, density, factors, fitted values and residuals."
            ),
            table_output("TABLE", "Coefficients", "A row for each model and term."),
            number_output("R2_CELL", "Adjusted R2 of the cell model"),
            number_output("R2_ZONE", "Adjusted R2 of the zone model"),
            number_output("R2_ZONES_ALONE", "Adjusted R2 of the zones with no factor"),
            number_output("R2_CELL_HELD_OUT", "Adjusted R2 of the cell model, on later periods"),
            number_output("R2_ZONE_HELD_OUT", "Adjusted R2 of the zone model, on later periods"),
        ]

    def analyse(self, run: Run) -> Result:
        import statsmodels  # noqa: F401  (so that its absence is reported before any work)

        from ...core.methods.stica.stica_regression import stica_regression
        from ..shared.read import note_unsettled, read_search
        from . import layers, read, report

        k = read.number_of_zones(run)
        study, setting = read.study(run)
        factors, values = read.factors(run, study, setting, part(run.progress, 0, 0.3))
        found = stica_regression(study, values, k, read_search(run), part(run.progress, 0.3, 1))
        note_unsettled(run, [found.zoning])
        return Result(
            lambda: report.findings(found, factors, setting),
            {"OUTPUT": lambda: layers.cells(found, factors), "TABLE": lambda: layers.coefficients(found, factors)},
            report.headline(found),
        )
