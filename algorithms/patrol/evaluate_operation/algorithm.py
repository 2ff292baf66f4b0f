from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import POLYGONS, advanced, date, layer_output, metres, number_output, source, table_output


class EvaluateOperation(Algorithm):
    title = "Evaluate an operation"
    keywords = "weighted displacement difference, WDD, synthetic control, placebo, diffusion, before and after"
    summary = """Did crime fall where an operation ran, and did it move next door?

    Compares the treated area, and a buffer around it, with a control. Without one, a synthetic control is built from
    untreated places with a like past, and the interval comes from pretending that each of those was treated.

    With your own control area, it gives the weighted displacement difference of Wheeler and Ratcliffe (2018). A good
    control had about as much crime as the treated area, and was picked in the same way."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(),
            source(
                "TREATED",
                "Treated area",
                "Where the operation ran. Its polygons count as one.",
                POLYGONS,
                optional=False,
            ),
            source(
                "CONTROL", "Control area", "A like area with no operation. Empty: one is built from the data.", POLYGONS
            ),
            date("OPERATION_START", "First day of the operation", "It divides before from after.", optional=False),
            metres("BUFFER", "Width of the buffer", "The ring around each area that crime may move to. 0: none.", 200),
            *blocks.categories("Also gives the effect on each category, such as the offence."),
            *advanced(*blocks.outlines()),
            *advanced(
                date("OPERATION_END", "Last day of the operation", "Empty: the last day of the data."),
                date(
                    "BEFORE_START", "First day of the period before", "Empty: as long before as the operation lasted."
                ),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Operation zones",
                "The areas, their buffers and the control, with incidents before and after.",
            ),
            table_output("TABLE", "Series by zone", "Incidents in each zone, in equal steps before and after."),
            table_output(
                "DETAIL", "Effect by category", "The effect in the treated area: in all, and for each category."
            ),
            number_output("EFFECT", "Incidents against the control, buffer included (below 0 is a fall)"),
            number_output("LOWER", "Effect: lower 95% limit"),
            number_output("UPPER", "Effect: upper 95% limit"),
            number_output("Z", "Effect over its standard error"),
            number_output("DISPLACEMENT", "The buffer's part of the effect"),
            number_output("PERCENT", "Effect in the treated area alone, as a percentage"),
            number_output("P", "p-value of the effect that the verdict rests on"),
            number_output("VERDICT", "-1 a fall, 1 a rise, 0 no clear effect (NULL if inconclusive)"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.patrol.evaluate_operation import evaluate_operation
        from . import layers, report
        from .read import read_operation

        operation, gazetteer = read_operation(run)
        found = evaluate_operation(operation, run.progress)
        return Result(
            lambda: report.findings(found, gazetteer),
            {
                "OUTPUT": lambda: layers.zones(found),
                "TABLE": lambda: layers.table(found),
                "DETAIL": lambda: layers.detail(found),
            },
            report.headline(found),
            found=found,
        )
