"""The findings of `forecastcounts`."""

import numpy as np

from ....ui.charts import Bars, Chart, Forest, Lines, Series
from ....ui.findings import Findings, Table
from ....ui.styles import INK, SERIES
from ....ui.words import count, interval, number, p_value, percent, with_interval
from ...core.methods.areas.forecast_counts import Forecast
from ...core.methods.areas.lags import census_names
from ...layers.areas import Areas
from ..shared.report import CHANGE_FORMATS, GREY, against, leaders, pinned, score_columns, series_of
from . import layers


def headline(found: Forecast) -> dict[str, float]:
    score, coverage = found.backtests[0].score, found.backtests[0].coverage
    return {"RMSE": score.rmse.value, "R2": score.r2, "RMSE_NAIVE": score.naive_rmse, "COVERAGE": coverage}


def findings(areas: Areas, found: Forecast) -> Findings:
    scores, future, test, noun = found.scores, found.future, found.backtests[0], areas.noun
    unit = found.panel.periods.unit
    scored = {name: score for name, score in scores.items() if score.forecasts}
    top = found.leading
    columns = {
        "Forecast": future.forecast[top, 0],
        "Lower": future.lower[top, 0],
        "Upper": future.upper[top, 0],
        f"In {found.panel.periods[-1:].span}": found.panel.counts[top, -1],
    }
    tables = [
        leaders(areas, f"The highest forecasts for {future.periods[:1].span}", top, columns, "With 95% intervals."),
        Table(
            f"All {noun}s together",
            {
                unit.capitalize(): future.periods.labels,
                "Forecast": [total.value for total in future.totals],
                "Lower": [total.lower for total in future.totals],
                "Upper": [total.upper for total in future.totals],
            },
        ),
        Table(
            f"Each model, one {unit} ahead, {test.made.periods.span}",
            {"Model": [_labels(found)[name] for name in scored], **score_columns(list(scored.values()))},
            "Each is set against the naive rule on the same forecasts, with a 95% interval. R² flatters every "
            f"model, because {noun}s differ so much in size.",
            CHANGE_FORMATS,
        ),
    ]
    if len(tests := found.backtests) > 1:
        by_step = {
            f"{unit.capitalize()}s ahead": [each.step for each in tests],
            **score_columns([each.score for each in tests]),
            "Inside the interval": [each.coverage for each in tests],
        }
        tables.append(Table("Further ahead", by_step, formats=CHANGE_FORMATS | {"Inside the interval": percent}))
    notes = [
        f'The model is "{found.model}": {_labels(found)[found.model].lower()}. It was fixed before the test, and '
        f"each test forecast and its interval use earlier {unit}s only. Intervals are negative binomial, "
        "with a spread fitted to the model's earlier errors; for counts near zero they cover more than 95%.",
        "A forecast assumes that things go on as they have. It knows nothing of planned events or operations.",
    ]
    if untested := [f'"{name}"' for name in scores if name not in scored]:
        notes.append(f"The history is too short to test these models: {', '.join(untested)}.")
    if (lacking := np.isnan(future.forecast[:, 0])).any():
        notes.append(f"No forecast, and no part in the total, for want of census values: {areas.named(lacking)}.")
    numbers = {
        "coverage": test.coverage,
        "test_periods": len(test.made.periods),
        "last_total": found.panel.counts[:, -1].sum(),
    }
    chart = layers.next_period(areas, found).map(f"Incidents expected in {future.periods[:1].span}")
    charts = [*pinned(chart, tables[0]), *_charts(areas, found)]
    return Findings(_sentences(areas, found), charts, tables, notes, numbers, brief=_brief(areas, found))


def _brief(areas: Areas, found: Forecast) -> list[str]:
    (top, *others), span = found.leading, found.future.periods[:1].span
    most, unit = round(found.future.forecast[top, 0]), found.panel.periods.unit
    if not others:
        return [f"With only one {areas.noun}, the forecast cannot say where incidents are likeliest in {span}."]
    if not most:
        return [f"No single {areas.noun} is likely to have an incident in {span}."]
    return [
        f"In {span}, expect the most incidents in {areas.names[top]}: about {most:,}.",
        f"Next highest: {areas.named(np.array(others[:2]))}.",
        f"Any one {unit} can be well above or below its forecast, which knows nothing of planned events or operations.",
    ]


def _sentences(areas: Areas, found: Forecast) -> list[str]:
    future, test, periods = found.future, found.backtests[0], found.panel.periods
    unit = periods.unit
    total, top = future.totals[0], found.leading[0]
    expected = f"{'incident' if round(total.value) == 1 else 'incidents'} in {future.periods[:1].span}"
    most = (
        f"; the most in {areas.names[top]}, {_about(future.forecast[top, 0])} "
        f"({interval(future.lower[top, 0], future.upper[top, 0])})"
    )
    sentences = [
        f"Expect about {with_interval(round(total.value), total.lower, total.upper, unit=expected)}, "
        f"after {found.panel.counts[:, -1].sum():,} in {periods[-1:].span}"
        f"{most if len(areas) > 1 and total.value >= 0.5 else ''}."
    ]
    if not test.score.forecasts:
        return [*sentences, "The history is too short to test this model, so its accuracy is unknown."]
    sentences.append(
        f"Tested on {count(int((~np.isnan(test.made.forecast)).any(axis=0).sum()), unit)} that it had not "
        f"seen, its typical error for one {areas.noun} was {number(test.score.rmse.value)} incidents, "
        f"{against(test.score.against_naive, f'repeating the {unit} before')}. {percent(test.coverage)} of "
        "the counts fell inside their 95% intervals."
    )
    if name := found.rival:
        error = found.scores[name].rmse.value
        verb = "did better" if error < test.score.rmse.value else "came closest"
        sentences.append(
            f"Of the other models, {_labels(found)[name].lower()} (MODEL={name}) {verb}, with an error of "
            f"{number(error)}."
        )
    return sentences


def _charts(areas: Areas, found: Forecast) -> list[Chart]:
    future, test = found.future, found.backtests[0]
    unit = found.panel.periods.unit
    shown = slice(-max(36, 2 * len(test.made.periods)), None)
    over_time = Lines(
        f"All {areas.noun}s together",
        found.panel.periods.starts[shown],
        [
            Series("Recorded", found.panel.counts[:, shown].sum(axis=0), colour=INK),
            series_of(f"Test forecasts, one {unit} ahead", test.made.totals, SERIES[0], test.made.periods.starts),
            series_of("Forecast", future.totals, SERIES[1], future.periods.starts),
        ],
        y_label=f"Incidents a {unit}",
        caption="Bands are 95% intervals.",
    )
    alike = {name: score for name, score in found.scores.items() if score.forecasts == found.scores["naive"].forecasts}
    errors = Bars(
        f"Typical error on {unit}s not seen",
        [_labels(found)[name] for name in alike],
        [series_of("", [score.rmse for score in alike.values()])],
        horizontal=True,
        colours=[SERIES[0] if name == found.model else "#c4c4c4" for name in alike],
        x_label=f"Incidents per {areas.noun} and {unit} (RMSE)",
        caption="Shorter is better; blue is the model used. Lines are 95% intervals.",
    )
    return [over_time, errors]


def lag_section(found: Forecast) -> dict[str, Findings]:
    study, unit, lengths = found.lag_study, found.panel.periods.unit, found.lag_study.lengths
    kinds = {"lags": "Lags alone", "census": "With census values", "corrected": "Error-corrected"}
    errors = {kinds[name]: values for name, values in study.errors.items()}
    charts: list[Chart] = []
    tables, sentences = [], []
    if kinds["lags"] in errors:
        best = int(np.nanargmin(errors[kinds["lags"]]))
        sentences.append(
            f"A regression on the latest counts did best with {count(lengths[best], unit)} of lags: an error of "
            f"{number(errors[kinds['lags']][best])}."
        )
        series = [Series(label, values) for label, values in errors.items()]
        charts.append(
            Lines(
                "Error against the length of history",
                np.array(lengths),
                series,
                from_zero=False,
                x_label=f"{unit.capitalize()}s of lags",
                y_label="Typical error (RMSE)",
            )
        )
        columns = {"Lags": lengths, **errors, "R², lags alone": study.r2}
        tables.append(Table("Typical error by length of history", columns))
    if (fit := study.coefficients) is not None and not np.isnan(fit.values).all():
        names = [f"{count(lag, unit)} before" for lag in range(1, found.history + 1)] + census_names(found.panel)
        sentences.append(f"Its strongest term is: {names[int(np.nanargmax(np.abs(fit.values)))]}.")
        caption = "Standard deviations of the count for one of the term, with 95% intervals clustered by period."
        series = [Series("", fit.values, fit.lower, fit.upper)]
        charts.append(Forest("Standardised coefficients", names, series, caption=caption))
        columns = {"Term": names, "Coefficient": fit.values, "Lower": fit.lower, "Upper": fit.upper, "p": fit.p}
        tables.append(Table("Standardised coefficients", columns, formats={"p": p_value}))
    if sentences and (carried := study.carried) is not None:
        charts.append(
            Bars(
                "How earlier errors carry over",
                [str(lag + 1) for lag in range(len(carried))],
                [Series("", carried, colour=GREY)],
                reference=0,
                x_label=f"{unit.capitalize()}s before",
                y_label="Weight in the correction",
            )
        )
    return {"The regression on lags": Findings(sentences, charts, tables)} if sentences else {}


def _labels(found: Forecast) -> dict[str, str]:
    lags, unit = count(found.history, "lag"), found.panel.periods.unit
    return {
        "best": "Own history, neighbours and seasons",
        "lags": f"Regression on {lags}",
        "census": f"{lags} and census values",
        "corrected": f"{lags}, error-corrected",
        "smoothing": "Exponential smoothing",
        "seasonal": f"Same as a {'week' if unit == 'day' else 'year'} before",
        "naive": f"Same as the {unit} before (naive)",
    }


def _about(forecast: float) -> str:
    return number(round(forecast) if forecast >= 10 else forecast, 2)
