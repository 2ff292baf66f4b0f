from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, choice, layer_output, number, number_output


class InterventionMultiplier(Algorithm):
    title = "Intervention multiplier"
    keywords = "where to intervene, influence, spillover, funding, branching"
    summary = """Where would one incident fewer now go with the largest fall across the city next year?

    Tests whether an area's rate follows its neighbours' rate of the year before. If it does, the areas are ranked by
    how far the city's projected total falls for each incident fewer there.

    This is a projection from a regression. It does not show what an intervention would achieve."""

    def inputs(self) -> Inputs:
        reduction = number(
            "REDUCTION",
            "Size of the reduction",
            "As a share of the average area's incidents. It sets the incidents avoided, but not the multiplier.",
            0.025,
            0.001,
            1,
        )
        model = choice(
            "MODEL",
            "Model",
            "relative: each rate against the area's usual share of the city. fixed: the rates themselves, as in Niu "
            "and others (2019), which takes lasting differences and city-wide changes for effects.",
            ("relative", "fixed"),
        )
        return [
            *blocks.incidents(),
            *blocks.period("year"),
            *blocks.areas(),
            *blocks.neighbours(),
            *blocks.attributes(covariates=False),
            *advanced(reduction, model),
            *blocks.simulations(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Multipliers", "The areas, with their multiplier, its interval, parts and rank."),
            number_output("HIGHEST", "Highest multiplier"),
            number_output("LOWEST", "Lowest multiplier"),
            number_output("LINKED", "Whether the link to neighbours is clear (1 = yes)"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.areas.intervention_multiplier import MultiplierModel, intervention_multiplier
        from ..shared.read import read_exposure
        from . import layers, report

        exposure, areas = read_exposure(run, 3)
        model, reduction = run.choice("MODEL", MultiplierModel), run.number("REDUCTION")
        draws = run.integer("SIMULATIONS")
        found = intervention_multiplier(exposure, model, reduction, draws, run.random(), run.progress)
        return Result(
            lambda: report.findings(areas, found),
            {"OUTPUT": lambda: layers.multipliers(areas, found)},
            report.headline(found),
        )
