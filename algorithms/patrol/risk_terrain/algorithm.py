from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, layer_output, metres, number, number_output, table_output
from ..shared import parameters


class RiskTerrain(Algorithm):
    title = "Risk terrain: kinds of place that go with crime"
    keywords = "RTM, risk terrain modeling, bars, stops, vacant buildings, attractors, relative risk"
    summary = """Which kinds of place go with the crime, out to what distance, and how strongly?

    Takes layers of bars, stops, vacant buildings and so on, or one layer with a field of kinds. Gives each kind's
    relative risk against other ground in the same neighbourhood, and a map of their combined risk, which shows risky
    ground that has had little crime so far. The map is scored on later incidents, beside past counts.

    The method is after Caplan and Kennedy's risk terrain modeling. Give the streets if you have them: both places
    and incidents line them, and the model then allows for that."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(streets="option"),
            *parameters.factors(),
            *blocks.outlines(),
            metres("CELL_SIZE", "Cell size", "Also the shortest distance tried. Empty: 100, or 50 in a small town."),
            *advanced(
                number(
                    "MAX_DISTANCE", "Longest distance (metres)", "How far a place's influence may run.", 500, 10, 5000
                ),
                number("COVERAGE", "Share of the ground to flag", "As high risk: 0.05 is 5%.", 0.05, 0.0001, 0.5),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Risk terrain", "Cells with their relative risk, incidents and factors."),
            table_output("TABLE", "Factors", "Each kind of place with its form, distance and relative risk."),
            number_output("PAI", "Predictive accuracy index on held-out time and ground"),
            number_output("PAI_PAST_COUNTS", "The same for past counts"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.patrol.risk_terrain import risk_terrain
        from . import layers, read, report

        inputs = read.read_inputs(run)
        incidents = inputs.rows
        terrain = risk_terrain(
            incidents.checked(),
            inputs.factors,
            inputs.settings,
            outlines=inputs.outlines,
            streets=inputs.streets,
            progress=run.progress,
        )
        read.note_choices(run, terrain)
        return Result(
            lambda: report.findings(terrain, incidents.gazetteer),
            {"OUTPUT": lambda: layers.cells(terrain), "TABLE": lambda: layers.table(terrain)},
            report.headline(terrain),
        )
