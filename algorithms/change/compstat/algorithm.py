from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import file_output, layer_output, number_output, table_output


class Compstat(Algorithm):
    title = "CompStat sheet"
    keywords = "weekly report, 7 days, 28 days, year to date, last year, spreadsheet, Excel"
    summary = """What do this week's figures say, by area and offence?

    Counts each category in each area for the last 7 days, the last 28 days and the year to date, beside the period
    before, last year and what is usual. It opens with the offence table and its plain percentages. Colours mark the
    changes beyond chance, and counts that have settled far from both their usual level and last year's.

    Where dates are known only to the month, it counts the last month and the last three."""
    uses_beats = True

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
        from ...core.methods.change.compstat import compstat
        from . import layers, report
        from .read import read_sheet

        read = read_sheet(run)
        sheet = compstat(read.ledger, read.offences, run.progress)
        if read.names.nameable_in:
            sheet = sheet.withholding(read.names.nameable_in)
        named = layers.NamedSheet(sheet, read.names, read.incidents)
        return Result(
            lambda: report.findings(named),
            {
                "OUTPUT": lambda: layers.by_area(named) if named.areas else layers.table(named),
                "TABLE": lambda: layers.table(named),
                "WORKBOOK": lambda: report.workbook(named),
            },
            {"RISES": named.sheet.rises},
            lambda: report.area_pages(named),
            found=named,
        )
