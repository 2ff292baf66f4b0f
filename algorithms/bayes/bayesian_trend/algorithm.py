from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import (
    POLYGONS,
    advanced,
    choice,
    field,
    flag,
    layer_output,
    number_output,
    several_layers,
    source,
    table_output,
    text,
)


class BayesianTrend(Algorithm):
    title = "Find rising and falling areas (Bayesian trend)"
    keywords = "INLA, BYM, CAR, smoothing, relative risk, space-time, small areas"
    summary = """Which areas rose or fell against the city over the years, and how sure is that?

    Fits one trend for the city and one for each area, and says where a change was one step, and when it came. Areas
    with few incidents borrow strength from the rest, so that chance seldom makes a rise or a fall. The model allows
    for population, neighbours, seasons and the explanatory fields and layers that you give, and says how each
    goes with risk.

    It needs more than a year of data to tell an area's trend from its own season. Two years are enough, however far
    apart. With one period, it maps smoothed risk."""

    def inputs(self) -> Inputs:
        return [
            *blocks.panel(),
            *blocks.attributes(),
            *advanced(
                several_layers(
                    "FACTORS",
                    "Explanatory layers",
                    "Each is measured in every area. Lines give km per km², points their number per km², a raster its "
                    "mean, and polygons m² a person, or the share of the area where there is no population.",
                ),
                source("LAND_USE", "Land use", "Polygons, measured as explanatory layers are.", POLYGONS),
                field("KIND_FIELD", "Kind of land use", "Each kind gets an effect of its own.", "LAND_USE"),
                text(
                    "FACTOR_DATE_FIELD",
                    "Survey date in those layers",
                    "For layers that hold the whole city at several dates: the name of the field with each feature's "
                    "date or year. Values are interpolated between the dates.",
                ),
                flag(
                    "DROP_INSIGNIFICANT",
                    "Drop explanatory fields with no clear effect",
                    "Also fits, and maps, a final model without the fields whose 95% interval includes zero.",
                ),
                flag(
                    "SENSITIVITY",
                    "Check how much the priors matter",
                    "Fits the mapped model under all three sets of priors, and compares them in the report.",
                ),
                choice(
                    "PRIORS",
                    "Priors",
                    "How much areas are assumed to differ before the data are seen. pc: most differ little, and a "
                    "few may be steep. inla and vague: the Gamma priors of published studies, which depend on units.",
                    ("pc", "inla", "vague"),
                ),
                choice(
                    "EXPECTED",
                    "Compare counts with",
                    "pooled: the city's rate over all periods. period: each period's own rate, which takes the "
                    "city's trend out of the results.",
                    ("pooled", "period"),
                ),
                choice(
                    "TIME",
                    "Time scale",
                    "centred: years from the middle of the data. index: 1, 2, 3 and so on, whatever the gaps, which "
                    "lets an area's level leak into its trend.",
                    ("centred", "index"),
                ),
                choice(
                    "NOISE",
                    "Allow for noise and seasons",
                    "extra: given three periods or more, counts may scatter more than pure chance would make them, "
                    "and follow the seasons. none: Poisson counts, which can mistake noise or a season for a trend.",
                    ("extra", "none"),
                ),
            ),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Rising and falling areas",
                "The areas, with each firm rise or fall (firm), the date of any step, the trend against the city's "
                "(delta), the chance that it is above zero, and risk in the last period.",
            ),
            table_output("TABLE", "Effects", "The intercept, trend and explanatory fields of each model, in log risk."),
            layer_output(
                "RISKS",
                "Risk over time",
                "A shape for each area and period with its smoothed risk, for the Temporal Controller.",
                usual=False,
            ),
            number_output("TREND", "Overall trend, in log risk a year (a period, if TIME is index)"),
            number_output("DIC", "Deviance information criterion"),
            number_output("WAIC", "Widely applicable information criterion"),
            number_output("HOT_SPOTS", "Areas that rose faster than the city"),
            number_output("FIRM_RISES", "Areas that firmly rose against the city"),
            number_output("FIRM_FALLS", "Areas that firmly fell against the city"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.bayes.bayesian_trend import bayesian_trend
        from ...core.methods.bayes.design import Expected, Noise, TimeScale
        from ...core.methods.bayes.priors import PriorsName
        from . import layers, read, report

        panel, areas = read.panel(run)
        study = bayesian_trend(
            panel,
            priors=run.choice("PRIORS", PriorsName),
            expected=run.choice("EXPECTED", Expected),
            time=run.choice("TIME", TimeScale),
            noise=run.choice("NOISE", Noise),
            drop_insignificant=run.flag("DROP_INSIGNIFICANT"),
            progress=run.progress,
        )
        read.note_left_out(run, study.design)
        view, sensitivity = layers.View(study, areas), run.flag("SENSITIVITY")
        return Result(
            lambda: report.findings(view, sensitivity),
            {"OUTPUT": lambda: view.layer, "TABLE": lambda: layers.effects(study), "RISKS": lambda: layers.risks(view)},
            report.headline(view),
        )
