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
        from ..shared.read import read_rated
        from . import layers, report

        read = read_rated(run, 3)
        areas = read.areas
        found = intervention_multiplier(
            read.panel,
            run.choice("MODEL", MultiplierModel),
            reduction=run.number("REDUCTION"),
            draws=run.integer("SIMULATIONS"),
            square_km=read.square_km,
            seed=run.integer("SEED"),
            progress=run.progress,
        )
        return Result(
            lambda: report.findings(areas, found),
            {"OUTPUT": lambda: layers.multipliers(areas, found)},
            report.headline(found),
        )
