from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, field, integer, layer_output, metres, number, number_output, table_output
from ..shared import parameters


class HotSpotAccuracy(Algorithm):
    title = "Hot spot accuracy, and next period's map"
    keywords = "PAI, PEI, hit rate, predictive accuracy index, patrol, forecast, backtest"
    summary = """Which way of picking hot spots catches most of next period's crime, and where does it point now?

    Flags a share of the ground in five ways: by past counts, by kernel density, by the Markov chance of an incident,
    by a blend that weighs recent incidents more, and by the patrol plan's forecast. Each is scored on periods that it
    had not seen, and the best one maps the next period."""

    def inputs(self) -> Inputs:
        return [
            *blocks.panel(),
            number("COVERAGE", "Share of the ground to flag", "What can be patrolled: 0.02 is 2%.", 0.02, 0.0001, 1),
            *advanced(
                integer(
                    "TEST_PERIODS",
                    "Periods to test on",
                    "The last ones, each forecast from those before it. Empty: a third of all, and 12 at most.",
                    None,
                ),
                integer(
                    "HISTORY",
                    "Periods behind past counts and density",
                    "Empty: a year's, or 3 where the period is a year.",
                    None,
                ),
                metres("BANDWIDTH", "Kernel bandwidth", "Empty: chosen from the incidents before the test periods."),
                field("CATEGORY_FIELD", "Category field", parameters.CATEGORY_HELP, "INCIDENTS"),
            ),
            *parameters.signals(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT", "Next period's hot spots", "Each area's rank by the best method, and whether it is flagged."
            ),
            table_output("TABLE", "Accuracy by method", "Hit rate, PAI and PEI over the test periods."),
            number_output("PAI", "Predictive accuracy index of the best method"),
            number_output("HIT_RATE", "Share of incidents that the best method caught"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.patrol.hot_spot_accuracy import hot_spot_accuracy
        from . import layers, read, report

        inputs = read.read_counts(run)
        areas = inputs.areas
        contest = hot_spot_accuracy(
            inputs.panel,
            areas.shapes,
            read.read_settings(run),
            incidents=inputs.incidents,
            signals=inputs.signals,
            progress=run.progress,
        )
        read.note_choices(run, contest)
        return Result(
            lambda: report.findings(areas, contest),
            {"OUTPUT": lambda: layers.flagged(areas, contest), "TABLE": lambda: layers.table(contest)},
            {"PAI": contest.best.pai.value, "HIT_RATE": contest.best.hit_rate.value},
        )
