from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import file_output, layer_output, number_output, table_output


class Compstat(Algorithm):
    title = "CompStat sheet"
    keywords = "weekly report, 7 days, 28 days, year to date, last year, spreadsheet, Excel"
    summary = """What do this week's figures say, by area and offence?

    Counts each category in each area for the last 7 days, the last 28 days and the year to date, beside the period
    before, last year and what is usual. Only changes beyond chance are coloured, by the test of Compare two periods.

    Where dates are known only to the month, it counts the last month and the last three."""

    def inputs(self) -> Inputs:
        return [*blocks.incidents(), *blocks.categories("The rows of the sheet, such as the offence."), *blocks.areas()]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "CompStat by area", "Each area's counts, and what rose or fell in it."),
            table_output("TABLE", "CompStat table", "A row for each area, category and window, with the totals."),
            file_output(
                "WORKBOOK",
                "Workbook",
                "The whole sheet, formatted for a spreadsheet.",
                "Workbooks (*.xlsx)",
                usual=False,
            ),
            number_output("RISES", "Rows of the table that are up beyond chance"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.change.compstat import compstat, widest_windows
        from ..shared.read import YEAR_HISTORY_DAYS, read_city, read_ledger
        from . import layers, report

        city = read_city(run, YEAR_HISTORY_DAYS)
        recorded = city.recorded()
        ledger, names = read_ledger(run, city, recorded, widest_windows(recorded))
        sheet, filtered = compstat(ledger, run.progress), run.given("FILTER")
        return Result(
            lambda: report.findings(sheet, names, filtered),
            {
                "OUTPUT": lambda: layers.by_area(sheet, names) if names.areas else layers.table(sheet, names),
                "TABLE": lambda: layers.table(sheet, names),
                "WORKBOOK": lambda: report.workbook(sheet, names),
            },
            {"RISES": sheet.rises},
            lambda: report.area_pages(sheet, names),
            found=(sheet, names),
        )
