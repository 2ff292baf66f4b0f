from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, choice, layer_output, number_output, table_output


class JoinCounts(Algorithm):
    title = "Test for clustering in each period (join counts)"
    keywords = "autocorrelation, cluster, markov"
    summary = """Do areas with incidents lie next to each other more often than chance would have it?

    In each period, counts the pairs of neighbouring areas that both had an incident, and compares that with
    areas picked at random.

    Works best where many areas have no incident in a period: use a grid, or a single type of offence."""

    def inputs(self) -> Inputs:
        sampling = "nonfree keeps the number of active areas. free lets it vary, as in Rey, Mack and Koschinsky (2012)."
        return [
            *blocks.panel(),
            *blocks.attributes(covariates=False),
            *advanced(choice("SAMPLING", "Sampling", sampling, ("nonfree", "free"))),
            *blocks.simulations(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Active periods by area",
                "The areas, with the number of periods in which each had an incident.",
            ),
            table_output(
                "TABLE", "Join counts by period", "A row for each period: active, joins, expected, sd, p and q."
            ),
            number_output("CLUSTERED_PERIODS", "Periods with p below 0.05"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.markov.join_counts import Sampling, join_counts
        from ...layers.reading.panels import read_panel
        from . import layers, report

        panel, areas = read_panel(run, 1)
        sampling = run.choice("SAMPLING", Sampling)
        joins = join_counts(panel, sampling, run.integer("SIMULATIONS"), run.random(), run.progress, areas.rim)
        if areas.rim is not None and joins.rim_left_out:
            run.note(
                f"The {areas.rim.sum():,} cells at the grid's edge are left out: they lie partly outside the town, so "
                "their few incidents would make the rest look clustered."
            )
        elif areas.rim is not None:
            run.note(
                "Nearly all cells lie at the grid's edge, which alone can look like clustering. Give AREAS.",
                warning=True,
            )
        return Result(
            lambda: report.findings(joins, areas),
            {"OUTPUT": lambda: layers.active_periods(joins, areas), "TABLE": lambda: layers.by_period(joins)},
            {"CLUSTERED_PERIODS": joins.clustered.sum()},
        )
