from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import (
    SHAPES,
    advanced,
    integer,
    layer_output,
    metres,
    number,
    number_output,
    raster_output,
    table_output,
)
from ..shared import parameters


class PatrolPlan(Algorithm):
    title = "Patrol plan for the coming days"
    keywords = "patrol, forecast, hot spots policing, next week, deployment, PAI, backtest"
    summary = """Where and when should we patrol next week?

    Given how much ground the force can cover, ranks and names the small places, or stretches of street, that should
    hold most of the coming days' crime or harm. Each has its expected incidents, its hours, and why it was picked.

    The report shows what such a plan would have caught in each recent week, beside past counts and a density map.
    Choose an offence with the filter, not by filtering the layer: the forecast also learns from the others."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(streets="option"),
            integer("DAYS", "Days ahead", "Whole months, where dates are known only to the month.", 7, 1, 366),
            number(
                "GROUND",
                "Ground to patrol (km²)",
                "With streets, 1 km² is 10 km of street. Empty: 1% of the city, and five cells at least.",
                None,
            ),
            metres("CELL_SIZE", "Cell size", "Or the length of a piece of street. Empty: 150, or 100 in a small town."),
            *blocks.outlines(),
            *blocks.categories(parameters.CATEGORY_HELP),
            *parameters.signals(),
            *blocks.weights(),
            *advanced(
                *parameters.factors(),
                integer(
                    "TEST_PERIODS",
                    "Periods to test on",
                    "The last ones, each as long as the days ahead. Empty: up to 26, within a year and half the data.",
                    None,
                    most=520,
                ),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Places to patrol", "Ranked and named, with expected incidents and hours.", SHAPES),
            raster_output("SURFACE", "Expected incidents", "Per km², in the days ahead.", usual=False),
            table_output("TABLE", "Accuracy by method", "Hit rate, PAI and PEI of the plan and of plain rules."),
            number_output("HIT_RATE", "Share of incidents that the plan caught in the test periods"),
            number_output("PAI", "That share over the share of ground patrolled"),
        ]

    def analyse(self, run: Run) -> Result:
        from functools import cache

        from ...core.methods.patrol.patrol_plan import patrol_plan
        from . import layers, read, report

        inputs = read.read_inputs(run)
        incidents = inputs.rows
        plan = patrol_plan(
            inputs.incidents,
            inputs.settings,
            recorded=inputs.recorded,
            city=inputs.city,
            signals=inputs.signals,
            progress=run.progress,
        )
        read.note_choices(run, incidents, plan)
        places = cache(lambda: layers.places(plan, incidents.gazetteer))
        return Result(
            lambda: report.findings(plan, places(), incidents.known_areas),
            {"OUTPUT": places, "SURFACE": lambda: layers.surface(plan), "TABLE": lambda: layers.table(plan)},
            {"HIT_RATE": plan.record.hit_rate.value, "PAI": plan.record.pai.value},
            found=plan,
        )
