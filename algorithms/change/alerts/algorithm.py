from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import POINTS, advanced, integer, layer_output, number, number_output


class Alerts(Algorithm):
    title = "Alerts"
    keywords = "spree, series, spike, new, this week, early warning, cluster, surveillance"
    summary = """Where has crime just risen beyond the place's own past?

    Looks at the last weeks, in each category and in all together, and lists the clusters that are still alive. Each
    has a name, its days, its cases and its hours, and is new or continuing since a week before.

    A place that is always busy raises no alert. Where nothing has changed, 1 run in 20 gives one by chance. Give a year
    of data if you can; older incidents are not used."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(),
            *blocks.categories("The kind of each incident. Each kind is scanned, and all of them together."),
            *blocks.outlines(),
            *advanced(
                number("MAX_RADIUS", "Largest radius (metres)", "Of an alert's circle.", 1000, 50, 20_000),
                integer("MAX_DAYS", "Most days", "How far back from the last day an alert may begin.", 28, 1, 366),
            ),
            *blocks.simulations(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Alerts", "A circle for each alert, with its name, days, counts and status."),
            layer_output("CASES", "Incidents of the alerts", "With their own fields, and the alert's rank.", POINTS),
            number_output("ALERTS", "Alerts"),
            number_output("NEW", "New alerts"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.change.alerts import find_alerts
        from . import layers, read, report

        incidents, categories, records = read.records(run)
        found = find_alerts(records, read.settings(run), run.progress)
        named = layers.NamedAlerts(incidents, categories, found)
        return Result(
            lambda: report.findings(named),
            {"OUTPUT": lambda: layers.circles(named), "CASES": lambda: layers.cases(named)},
            {"ALERTS": len(found.alerts), "NEW": len(found.new)},
        )
