from typing import get_args

from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...core.time.windows import Preset
from ...layers import blocks
from ...layers.parameters import advanced, choice, date, layer_output, number_output, table_output


class ComparePeriods(Algorithm):
    title = "Compare two periods"
    keywords = "change, compstat, year to date, 28 days, percent change, Poisson test"
    summary = """Is crime really up?

    Compares two periods overall, by area and by category. Each change comes with its interval, and is flagged only
    if it is larger than chance and the usual swings of the past explain. An area is judged by its share of the
    city against its own past, so that a busy season does not flag them all.

    The presets count back from the last day that the data cover. Where dates are known only to the month, the last
    month stands for the last 28 days."""
    uses_beats = True

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(),
            choice(
                "COMPARE",
                "Periods to compare",
                "last_28_days: against the 28 days before. last_28_days_vs_average: against the year before "
                "them. last_28_days_vs_last_year: against the same days a year "
                "earlier. year_to_date: against the same part of last year. last_12_months: against the 12 before. "
                "Dates under Advanced replace this choice.",
                get_args(Preset),
            ),
            *blocks.categories("Also compares each category, such as the offence."),
            *blocks.areas(),
            *blocks.attributes(covariates=False),
            *advanced(
                date("BEFORE_START", "Earlier period: first day", "Empty: the equal stretch before the later period."),
                date("BEFORE_END", "Earlier period: last day", "This day is included."),
                date("AFTER_START", "Later period: first day", "Replaces the choice of periods."),
                date("AFTER_END", "Later period: last day", "This day is included. Empty: the last day of the data."),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Change by area", "Both counts, the ratio of their rates, its interval and q."),
            table_output("TABLE", "Change by category", "The same for all incidents, and then for each category."),
            table_output("DETAIL", "Change by area and category", "The same for each category in each area."),
            number_output("BEFORE", "Incidents in the earlier period"),
            number_output("AFTER", "Incidents in the later period"),
            number_output("RATIO", "Later rate over earlier rate"),
            number_output("P", "p-value of the overall change"),
            number_output("RISES", "Areas up beyond chance"),
            number_output("FALLS", "Areas down beyond chance"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.change.compare_periods import compare_periods
        from . import layers, report
        from .read import read_comparison

        ledger, names, windows = read_comparison(run)
        found = compare_periods(ledger, windows, run.progress)
        return Result(
            lambda: report.findings(found, names),
            {
                "OUTPUT": lambda: layers.by_area(found, names.areas) if names.areas else layers.table(found, names),
                "TABLE": lambda: layers.table(found, names),
                "DETAIL": lambda: layers.detail(found, names),
            },
            report.headline(found),
            found=found,
        )
