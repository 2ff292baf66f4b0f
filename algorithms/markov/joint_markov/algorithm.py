from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import layer_output, number_output, table_output


class JointMarkov(Algorithm):
    title = "Test whether neighbours move together (joint Markov chain)"
    keywords = "contagion, transition, steady state, kronecker"
    summary = """Do areas and their neighbours turn active and quiet together?

    Follows each area and its neighbours as one pair through four states, and compares that with two chains that
    ignore each other. It then tests whether the link is more than each area's own risk, the seasons and slow
    drift explain.

    Works best where many areas have no incident in a period: use a grid, or a single type of offence."""

    def inputs(self) -> Inputs:
        return [*blocks.panel(), *blocks.attributes(covariates=False), *blocks.simulations()]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Joint states", "The areas, with their usual and their latest joint state."),
            table_output(
                "TABLE", "Joint transitions", "Counts and chances of each move. A state is 2 x own + neighbours."
            ),
            number_output("JOINT_CHI2", "Chi-square against independent chains"),
            number_output("P_STABLE_RISK", "p-value against stable risk, seasons and drift"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.markov.joint_markov import joint_markov
        from ...layers.reading.panels import read_panel
        from . import layers, report

        panel, areas = read_panel(run)
        chain = joint_markov(panel, run.integer("SIMULATIONS"), run.random(), run.progress)
        return Result(
            lambda: report.findings(chain, areas),
            {"OUTPUT": lambda: layers.joint_states(chain, areas), "TABLE": lambda: layers.transitions(chain)},
            {"JOINT_CHI2": chain.separability.statistic, "P_STABLE_RISK": chain.stable_risk.p},
        )
