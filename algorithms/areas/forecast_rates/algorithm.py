from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, choice, integer, layer_output, number_output, table_output


class ForecastRates(Algorithm):
    title = "Forecast yearly rates"
    keywords = "predict, next year, per capita, stepwise, regression, census"
    summary = """What crime rate should each area expect next year, and which features help to tell?

    Forecasts each area's rate from its latest ones, and tries this on years that it has not seen, beside the rule "the
    same as last year". A regression is tried too, which chooses among each area's earlier rates, its neighbours'
    rates and its census values.

    Give a population to get rates per 1,000 people. Without one, rates are per unit of ground."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(),
            *blocks.period("year"),
            *blocks.areas(),
            *blocks.neighbours(),
            *blocks.attributes(),
            *advanced(
                choice(
                    "MODEL",
                    "Model",
                    "best: the last rate, steadied by earlier ones where counts are small. stepwise: a regression on "
                    "features chosen from the data. fixed: one on the area's last rate and its neighbours' last two.",
                    ("stepwise", "fixed", "best"),
                    "best",
                ),
                choice(
                    "ERRORS",
                    "Standard errors",
                    "Of the regressions. clustered: allow for what an area's years, and a year's areas, have in "
                    "common. ordinary: take every area and year as independent, which keeps more features.",
                    ("clustered", "ordinary"),
                ),
                integer("TEST_PERIODS", "Periods to test on", "The latest ones, as far as the data allow.", 5, 1, 60),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output("OUTPUT", "Forecast rates", "The areas, with the next period's rate and its 95% interval."),
            table_output("TABLE", "Steps of the choice", "A row for each term of each step's model."),
            table_output("BACKTEST", "Test forecasts", "Each test period's rate, beside its forecast."),
            number_output("R2", "R-squared in the latest period, forecast from earlier ones"),
            number_output("R2_NAIVE", "R-squared of repeating the period before"),
            number_output("RMSE", "Typical error over all the test periods"),
            number_output("RMSE_NAIVE", "Typical error of repeating the period before"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.areas.forecast_rates import Errors, RateModel, forecast_rates
        from ..shared.read import read_rated
        from . import layers, report

        read = read_rated(run, 2)
        areas = read.areas
        found = forecast_rates(
            read.panel,
            run.choice("MODEL", RateModel),
            run.integer("TEST_PERIODS"),
            errors=run.choice("ERRORS", Errors),
            square_km=read.square_km,
            progress=run.progress,
        )
        return Result(
            lambda: report.findings(areas, found),
            {
                "OUTPUT": lambda: layers.next_period(areas, found),
                "TABLE": lambda: layers.steps(found),
                "BACKTEST": lambda: layers.backtest(areas, found),
            },
            report.headline(found),
        )
