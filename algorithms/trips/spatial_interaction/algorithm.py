from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import LINES, SHAPES, advanced, choice, layer_output, number_output, table_output
from ..shared import parameters


class SpatialInteraction(Algorithm):
    title = "Explain trips between zones"
    keywords = "spatial interaction, gravity model, distance decay, journey to crime, Poisson, origin destination"
    summary = """How fast do trips fall with distance, and what else goes with more trips between two zones?

    Fits Poisson gravity models to all pairs of zones, those with no trips included: first distance alone, then
    factors of the home and offence zones, then factors of the pair and spillovers. The models are compared side by
    side, also on trips that they never saw.

    The intervals allow for prolific offenders. No output holds an offender's id or home address."""

    def inputs(self) -> Inputs:
        errors = choice(
            "ERRORS",
            "Standard errors",
            "robust: the widest of grouping by home zone, by offence zone and by offender. origin: by home zone. pair: "
            "each pair of zones on its own. poisson: every trip on its own, as in the Tokyo study of residential "
            "burglars' trips; this and pair are too small when offenders repeat. offender: by offender, or by home "
            "zone if they are not known.",
            ("robust", "origin", "pair", "poisson", "offender"),
        )
        return [*parameters.trips(), *parameters.model(), *advanced(errors), *blocks.seed()]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Observed and fitted flows",
                "Lines with origin, destination, trips, fitted and residual. Above 100 zones, only pairs with trips "
                "or with at least half a trip fitted.",
                LINES,
            ),
            layer_output(
                "ZONE_TOTALS", "Observed and fitted trips by zone", "The zones, with departures and arrivals.", SHAPES
            ),
            table_output("TABLE", "Estimates", "A row for each model and term: estimate, se, p, lower, upper, vif."),
            number_output("DISTANCE_DECAY", "Coefficient of distance in the fullest model"),
            number_output("PSEUDO_R2", "Share of the deviance that the fullest model explains"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.trips.spatial_interaction import spatial_interaction
        from ...core.methods.trips.uncertainty import Errors
        from ..shared.read.specification import note_dropped, read_specification
        from ..shared.read.trips import read_trips
        from . import layers, report

        rows = read_trips(run)
        zones, specification, errors = rows.zones, read_specification(run, rows), run.choice("ERRORS", Errors)
        found = spatial_interaction(rows.settle(run), specification, errors, run.integer("SEED"), run.progress)
        note_dropped(run, found.models)
        outputs = {
            "OUTPUT": lambda: layers.flows(zones, found),
            "ZONE_TOTALS": lambda: layers.totals(zones, found),
            "TABLE": lambda: layers.table(found),
        }
        return Result(lambda: report.findings(zones, found), outputs, report.headline(found), found=found)
