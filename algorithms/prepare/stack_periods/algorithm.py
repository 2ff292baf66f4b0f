from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers.parameters import TABLE, field, number_output, source, table_output


class StackPeriods(Algorithm):
    title = "Stack period columns into rows"
    keywords = "wide, long, melt, unpivot, reshape, census"
    summary = """Does your table have a column for each year or month?

    Turns columns such as crime2008, crime2017 and pop_2017 into rows of area_id, period, crime and pop. The other
    tools take that table as their incidents, with a count field, or as their census.

    A column's name may hold a year, a quarter (2017Q3), a month (2017_03, Mar2017) or a day."""

    def inputs(self) -> Inputs:
        return [
            source(
                "INPUT",
                "Table with a column for each period",
                "A layer or table with a row for each area.",
                TABLE,
                optional=False,
            ),
            field(
                "AREA_ID",
                "Key of the areas",
                "Where it repeats, other columns such as the offence are kept. Without it, the feature id is used.",
                "INPUT",
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            table_output(
                "TABLE", "Stacked table", "A row for each area and period, and a column for each measure.", usual=True
            ),
            number_output("PERIODS", "Periods found"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.prepare.stack_periods import stack_periods
        from . import layers, report
        from .read import read_table

        wide = read_table(run)
        stacked = stack_periods(wide.columns, wide.key, wide.feature_ids)
        return Result(
            lambda: report.findings(stacked),
            {"TABLE": lambda: layers.table(stacked)},
            {"PERIODS": len(stacked.plan.days)},
        )
