from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import layer_output, number_output, table_output


class SpatialMarkov(Algorithm):
    title = "Test whether crime spreads (spatial Markov chain)"
    keywords = "contagion, spillover, diffusion, transition, probability, prediction"
    summary = """Does crime spread from an area to its neighbours, and where is it likely next?

    Counts the incidents around an area in the period after it had one, against the number that is usual there. It
    then tests whether the difference is more than each area's own risk, the seasons and slow drift explain. Where
    nothing spreads, it says how far incidents keep to the same places.

    The map gives each area's chance of an incident next period. Works best where many areas have no incident in a
    period: use a grid, or a single type of offence."""

    def inputs(self) -> Inputs:
        return [*blocks.panel(), *blocks.attributes(covariates=False), *blocks.simulations()]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT", "Chance of an incident", "The areas, with p_next, p_chain, spillover and spillover_q."
            ),
            table_output(
                "TABLE", "Transitions", "Counts and chances of each move, by the neighbours' state. 1 is active."
            ),
            number_output("HOMOGENEITY_CHI2", "Chi-square of quiet against active neighbours"),
            number_output("ODDS_RATIO", "Odds ratio of turning active, with active neighbours"),
            number_output("P_POPULATION", "p-value against the population at risk"),
            number_output("P_STABLE_RISK", "p-value against stable risk, seasons and drift"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.markov.spatial_markov import spatial_markov
        from . import layers, read, report

        panel, areas, finer = read.panels(run)
        chains = spatial_markov(panel, run.integer("SIMULATIONS"), run.random(), run.progress, finer=finer)
        return Result(
            lambda: report.findings(chains, areas),
            {"OUTPUT": lambda: layers.chances(chains, areas), "TABLE": lambda: layers.transitions(chains)},
            report.headline(chains),
        )
