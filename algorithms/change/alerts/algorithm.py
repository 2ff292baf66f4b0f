from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...core import limits
from ...layers import blocks
from ...layers.parameters import POINTS, advanced, integer, layer_output, number, number_output


class Alerts(Algorithm):
    title = "Alerts"
    keywords = "spree, series, spike, new, this week, early warning, cluster, surveillance"
    summary = """Where has crime just risen beyond the place's own past?

    Looks at the last weeks, in each category and in all together, and lists the clusters that are still alive. Each
    has a name, its days, its cases and its hours, and says whether it is a spree or something else. Last week's alerts
    are followed up.

    A place that is always busy raises no alert. Where nothing has changed, 1 run in 20 gives one by chance. Give 14
    months of data if you can; older incidents are not used."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(),
            *blocks.categories("The kind of each incident. Each kind is scanned, and all of them together."),
            *blocks.outlines(),
            *advanced(
                number("MAX_RADIUS", "Largest radius (metres)", "Of an alert's circle.", 1000, 50, 20_000),
                integer("MAX_DAYS", "Most days", "How far back from the last day an alert may begin.", 28, 1, 366),
                integer(
                    "SIMULATIONS",
                    "Simulations",
                    "How many random versions of the data the test compares with. Empty: 999, or 199 with over 60,000 "
                    "incidents in the year.",
                    None,
                    0,
                    limits.SIMULATIONS,
                ),
            ),
            *blocks.seed(),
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
        from ...layers.reading.categories import read_offences
        from ...layers.reading.private_rows import read_private
        from . import layers, read, report

        incidents, recorded = read.recent_incidents(run)
        offences = read_offences(run, incidents)
        checked = incidents.checked(offences.labels if offences else None, private=read_private(run, incidents))
        found = find_alerts(checked, read.settings(run), read.facts(incidents, recorded, offences), run.progress)
        named = layers.NamedAlerts(incidents, offences, found)
        return Result(
            lambda: report.findings(named),
            {
                "OUTPUT": lambda: layers.circles(named),
                "CASES": lambda: layers.cases(named),
                "LISTED_CASES": lambda: layers.listed_cases(named),  # for the briefing's project
            },
            {"ALERTS": len(found.alerts), "NEW": len(found.new)},
            found=found,
        )
