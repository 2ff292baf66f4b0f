from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import advanced, choice, integer, layer_output, number_output, table_output


class ForecastCounts(Algorithm):
    title = "Forecast counts"
    keywords = "predict, next month, backtest, season, exponential smoothing, time series"
    summary = """How many incidents should each area expect in the coming periods?

    Forecasts each area's count, with a 95% interval, from its own history, its neighbours and the seasons.

    The model is first tried on the latest periods, each forecast from earlier ones alone, and the report shows how it
    did beside simple rules such as "the same as last month"."""

    def inputs(self) -> Inputs:
        return [
            *blocks.panel(),
            integer(
                "HORIZON",
                "Periods ahead",
                "How many periods to forecast. The headline and the map show their total, so 12 months give next year.",
                1,
                1,
                60,
            ),
            *advanced(
                choice(
                    "MODEL",
                    "Model",
                    "best: own history, neighbours and seasons. lags: a regression on the latest counts. census: the "
                    "same with census values. corrected: lags, corrected by its recent errors. smoothing: exponential "
                    "smoothing. seasonal: the same as a year (or for days, a week) before. naive: the same as the last "
                    "period.",
                    ("best", "lags", "census", "corrected", "smoothing", "seasonal", "naive"),
                ),
                integer("HISTORY", "Periods of lags", "For the models lags, census and corrected.", 12, 1, 120),
                integer("TEST_PERIODS", "Periods to test on", "The latest ones; at most half of all.", 12, 1, 365),
                *blocks.attributes(),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Forecast",
                "The areas, with the forecasts for the next period and for the whole horizon, and their 95% intervals.",
            ),
            table_output("TABLE", "Forecasts by period", "A row for each area and coming period."),
            table_output(
                "BACKTEST", "Test forecasts", "Each test period's count, beside its forecast one period ahead."
            ),
            number_output("TOTAL", "Incidents expected over the whole horizon"),
            number_output("TOTAL_LOWER", "Its lower 95% limit"),
            number_output("TOTAL_UPPER", "Its upper 95% limit"),
            number_output("RMSE", "Typical error, one period ahead"),
            number_output("R2", "R-squared, one period ahead"),
            number_output("RMSE_NAIVE", "Typical error of repeating the last period"),
            number_output("COVERAGE", "Share of test counts inside their interval"),
        ]

    def analyse(self, run: Run) -> Result:
        from ....ui.words import count
        from ...core.methods.areas.forecast_counts import FEWEST_PERIODS, MOST_PERIODS, CountModel, forecast_counts
        from ...layers.reading.panels import read_panel
        from . import layers, report

        panel, areas = read_panel(run, FEWEST_PERIODS)
        model, unit, wanted = run.choice("MODEL", CountModel), panel.periods.unit, run.integer("TEST_PERIODS")
        found = forecast_counts(
            panel,
            model,
            history=run.integer("HISTORY"),
            horizon=run.integer("HORIZON"),
            test_periods=wanted,
            progress=run.progress,
        )
        if len(panel.periods) > MOST_PERIODS:
            run.note(f"The forecast uses the latest {MOST_PERIODS} {unit}s: {found.panel.periods.span}.")
        if len(found.folds) < wanted:
            run.note(
                f"The history is short, so the forecast is tested on {count(len(found.folds), unit)}, not {wanted}."
            )
        return Result(
            lambda: report.findings(areas, found),
            {
                "OUTPUT": lambda: layers.forecast(areas, found),
                "TABLE": lambda: layers.table(areas, found),
                "BACKTEST": lambda: layers.backtest(areas, found),
            },
            report.headline(found),
            lambda: report.lag_section(found),
        )
