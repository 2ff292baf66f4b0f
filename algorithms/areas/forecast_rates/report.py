"""The findings of `forecastrates`."""

import numpy as np

from ....ui.charts import Bars, Chart, Lines, Series
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.styles import INK, SERIES
from ....ui.words import count, number, p_value, percent, with_interval
from ...core.errors import listed
from ...core.methods.areas.forecast_rates import RateForecast
from ...core.space.naming import at_place
from ...core.stats.ranking import highest
from ...layers.areas import Areas
from ..shared.layers import RateUnit
from ..shared.report import (
    CHANGE_FORMATS,
    GREY,
    against,
    coefficient_table,
    errors_note,
    leaders,
    pinned,
    pinned_map,
    score_columns,
    term_name,
    term_names,
)
from . import layers


def headline(found: RateForecast) -> dict[str, float]:
    score, last = found.score(found.model), slice(-1, None)
    return {
        "R2": found.score(found.model, last).r2,
        "R2_NAIVE": found.score("naive", last).r2,
        "RMSE": score.rmse.value,
        "RMSE_NAIVE": score.naive_rmse,
    }


def findings(areas: Areas, found: RateForecast) -> Findings:
    rates = RateUnit.of_report(found.exposure, areas)
    unit, coming, per = found.periods.unit, found.periods.following().span, rates.words
    top, score = found.leading, found.score(found.model)
    forecast, lower, upper, latest = (
        rates.factor * values[top]
        for values in (found.future.forecast, found.future.lower, found.future.upper, found.latest)
    )
    sentences = [
        f"The highest rate expected in {coming} is {at_place(areas.names[top[0]])}: "
        f"{with_interval(forecast[0], lower[0], upper[0], unit=f'incidents {per}')}, after "
        f"{number(latest[0])} in {found.periods[-1:].span}.",
        f"Tested on {count(len(found.tested), unit)} that it had not seen, the model's typical error was "
        f"{number(rates.factor * score.rmse.value)} {per}, "
        f"{against(score.against_naive, f'repeating the {unit} before')}. "
        f"{percent(found.coverage)} of the rates fell inside their 95% intervals."
        if score.forecasts
        else f"There are too few {unit}s to test the model, so it may be no better than repeating the last.",
    ]
    if found.model == "best":
        sentences.append(
            f"The forecast stays close to the last {unit}'s rate, and draws on earlier {unit}s where counts are small."
        )
    columns = {"Forecast": forecast, "Lower": lower, "Upper": upper, "Last rate": latest}
    table = leaders(areas, f"The highest forecasts for {coming}", top, columns, f"Incidents {per}.")
    chart = layers.next_period(areas, found, rates).map(f"Rate expected in {coming}")
    charts = pinned(chart, table)
    tables, notes = [table], []
    if score.forecasts:
        errors, *scores = _comparison(found, rates)
        charts += [_against_recorded(areas, found, rates), errors]
        tables += scores
    if fit := found.regression:
        subject = "A stepwise regression was tried beside it. Its" if found.model == "best" else "The model's"
        sentences.append(f"{subject} terms are: {listed(term_names(fit, unit)[1:], 8)}.")
        tables += [coefficient_table(fit, unit, rates.factor), _steps(found)]
        notes = [
            f"The stepwise features are chosen afresh before each test {unit}, with the census values known by "
            "then. p-values after a stepwise choice are too small: judge a model by its test.",
            errors_note(fit, unit) if found.clustered else "Standard errors are ordinary ones, and too small.",
        ]
    excerpt = Excerpt(
        sentences=[
            f"The highest rate expected in {coming} is {at_place(areas.names[top[0]])}: about "
            f"{number(forecast[0], 2)} incidents {per}.",
            f"Any one {unit} can be well above or below its forecast.",
        ],
        charts=[pinned_map(chart, table)] if areas.has_shapes else [],
        tables=[table],
        evidence=sentences[1],
    )
    numbers = {"coverage": found.coverage, "test_periods": len(found.tested)}
    return Findings(sentences, charts, tables, notes, numbers, items=_items(areas, found, rates), excerpt=excerpt)


def _items(areas: Areas, found: RateForecast, rates: RateUnit) -> list[Finding]:
    coming = found.periods.following().span
    return [
        Finding(
            kind="forecast",
            sentence=f"Expect about {number(rates.factor * found.future.forecast[area], 2)} incidents {rates.words} "
            f"{at_place(name)} in {coming}.",
            place=name,
            shape=areas.shapes[area],
            when=coming,
            count=found.future_counts[area],
            usual=found.exposure.panel.counts[area, -1],
        )
        for area, name in zip(found.leading, areas.names_of(found.leading))
    ]


def _against_recorded(areas: Areas, found: RateForecast, rates: RateUnit) -> Chart:
    made = found.tests.made
    order = highest(found.tests.observed[:, -1], len(areas))[::-1]
    places = np.unique(np.linspace(0, len(order) - 1, 200).astype(int))
    forecast, lower, upper, observed = (
        rates.factor * values[order[places], -1]
        for values in (made.forecast, made.lower, made.upper, found.tests.observed)
    )
    return Lines(
        f"Forecast and recorded rates, {found.tested[-1:].span}",
        places + 1,
        [
            Series("Forecast, with its 95% interval", forecast, lower, upper, look="points"),
            Series("Recorded", observed, colour=INK),
        ],
        x_label=f"{areas.noun.capitalize()}s, from the lowest rate to the highest",
        y_label=f"Incidents {rates.words}",
    )


def _comparison(found: RateForecast, rates: RateUnit) -> tuple[Chart, Table, Table]:
    unit, tested = found.periods.unit, found.tested
    looks = {
        "best": ("Last rate, steadied", SERIES[0]),
        "stepwise": ("Stepwise", SERIES[4]),
        "fixed": ("Own and neighbours' rates", SERIES[2]),
        "naive": (f"Same as last {unit} (naive)", GREY),
    }
    overall = {name: score for name in looks if (score := found.score(name)).forecasts}
    each = {looks[name]: [found.score(name, slice(at, at + 1)) for at in range(len(tested))] for name in overall}
    errors = [
        Series(label, np.array([rates.factor * score.rmse.value for score in scores]), colour=colour)
        for (label, colour), scores in each.items()
    ]
    return (
        Bars(
            f"Typical error in each {unit} not seen",
            tested.labels,
            errors,
            y_label=f"RMSE, {rates.words}",
            caption="Shorter is better.",
        ),
        Table(
            f"Each model, {tested.span}",
            {"Model": [label for label, _ in each], **score_columns(list(overall.values()), rates.factor)},
            "Each is set against the naive rule on the same forecasts, with a 95% interval.",
            CHANGE_FORMATS,
        ),
        Table(
            f"R² in each {unit} not seen",
            {unit.capitalize(): tested.labels}
            | {label: [score.r2 for score in scores] for (label, _), scores in each.items()},
            "R² flatters every model, because the rates differ so much from place to place.",
        ),
    )


def _steps(found: RateForecast) -> Table:
    steps, unit = found.stepwise.steps, found.periods.unit
    columns = {
        "Step": list(range(1, len(steps) + 1)),
        "Change": [
            f"Drop {term_name(step.dropped, unit)}"
            if step.dropped
            else f"Add features {count(step.depth, unit)} before"
            for step in steps
        ],
        "Its p": [step.dropped_p for step in steps],
        "Terms left": [len(step.model.terms) for step in steps],
        "R² of the fit": [step.model.r2 for step in steps],
    }
    caption = f"Looking a {unit} further back is kept only if it improves the fit enough to lower BIC."
    return Table("Steps of the choice", columns, caption, {"Its p": p_value, "R² of the fit": lambda r2: number(r2, 4)})
