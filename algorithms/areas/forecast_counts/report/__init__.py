"""The findings of `forecastcounts`."""

import numpy as np

from .....ui.charts import Bars, Chart, Lines, Series
from .....ui.findings import Excerpt, Findings, Table
from .....ui.styles import INK, SERIES
from .....ui.words import count, percent
from ....core.methods.areas.forecast_counts import Forecast
from ....layers.areas import Areas
from ...shared.report import CHANGE_FORMATS, about, leaders, pinned, pinned_map, score_columns, series_of
from .. import layers
from . import sentences
from .lags import lag_section

__all__ = ["findings", "headline", "lag_section"]


def headline(found: Forecast) -> dict[str, float]:
    test, city = found.backtests[0], found.whole.city
    return {
        "TOTAL": city.value,
        "TOTAL_LOWER": city.lower,
        "TOTAL_UPPER": city.upper,
        "RMSE": test.score.rmse.value,
        "R2": test.score.r2,
        "RMSE_NAIVE": test.score.naive_rmse,
        "COVERAGE": test.coverage,
    }


def findings(areas: Areas, found: Forecast) -> Findings:
    test, notes = found.backtests[0], _notes(areas, found)
    leading = _leading_table(areas, found)
    chart = layers.forecast(areas, found).map(f"Incidents expected {sentences.during(found.whole.periods)}")
    numbers = {
        "coverage": test.coverage,
        "test_periods": len(test.made.periods),
        "last_total": found.panel.counts[:, -1].sum(),
        "latest_total": found.latest_counts.sum(),
    }
    if tested := found.last_time:
        numbers["last_time"] = {
            "forecast": tested.made.city,
            "recorded": tested.total,
            "areas_inside": tested.areas_inside.sum(),
            "areas": len(tested.areas_inside),
        }
    said = sentences.for_a_document(areas, found)
    names_places = len(said) > 1
    short_table = _short_table(areas, found)
    excerpt = Excerpt(
        sentences=said,
        charts=[pinned_map(chart, short_table)] if names_places and areas.has_shapes else [],
        tables=[short_table] if names_places else [],
        evidence=f"{sentences.accuracy(areas, found)} {notes[0]}" if test.score.forecasts else notes[0],
    )
    return Findings(
        sentences.sentences(areas, found),
        [*pinned(chart, leading), _over_time(areas, found, with_tests=True), _errors_chart(areas, found)],
        [leading, *_other_tables(areas, found)],
        notes,
        numbers,
        items=sentences.items(areas, found, _over_time(areas, found, with_tests=False)),
        excerpt=excerpt,
    )


def _notes(areas: Areas, found: Forecast) -> list[str]:
    unit = found.panel.periods.unit
    notes = [
        f'The model is "{found.model}": {sentences.model_labels(found)[found.model].lower()}. It was fixed before the '
        f"test, and each test forecast and its interval use earlier {unit}s only. Intervals are negative binomial, "
        "with a spread fitted to the model's earlier errors; for counts near zero they cover more than 95%.",
        "A forecast assumes that things go on as they have. It knows nothing of planned events or operations.",
    ]
    if found.horizon > 1:
        notes.append(
            f"The interval for all {count(found.horizon, unit)} together comes from the errors of earlier sums. Those "
            "are few, so the city's error is drawn towards what is usual for a city."
        )
    if untested := [f'"{name}"' for name, score in found.scores.items() if not score.forecasts]:
        notes.append(f"The history is too short to test these models: {', '.join(untested)}.")
    if (lacking := np.isnan(found.future.forecast[:, 0])).any():
        notes.append(
            f"For want of census values, these have no forecast and no part in the total: {areas.named(lacking)}."
        )
    return notes


def _latest_column(found: Forecast, which: np.ndarray) -> dict[str, np.ndarray]:
    if np.isnan(found.latest_counts).all():
        return {}
    return {f"In {sentences.in_the_latest(found).removeprefix('in ')}": found.latest_counts[which]}


def _leading_table(areas: Areas, found: Forecast) -> Table:
    top, made = found.leading, found.whole.areas
    columns = {"Forecast": made.forecast[top], "Lower": made.lower[top], "Upper": made.upper[top]}
    title = f"The highest forecasts for {found.whole.periods.span}"
    return leaders(areas, title, top, columns | _latest_column(found, top), "With 95% intervals.")


def _short_table(areas: Areas, found: Forecast) -> Table:
    top, made = found.leading[:6], found.whole.areas
    columns = {
        **_latest_column(found, top),
        "Expected": made.forecast[top],
        "Low end": made.lower[top],
        "High end": made.upper[top],
    }
    title = f"The most incidents expected {sentences.during(found.whole.periods)}"
    caption = "About 19 counts in 20 fall between their low and high end."
    return leaders(areas, title, top, columns, caption, {"Expected": about})


def _other_tables(areas: Areas, found: Forecast) -> list[Table]:
    future, tests, noun, unit = found.future, found.backtests, areas.noun, found.panel.periods.unit
    scored = {name: score for name, score in found.scores.items() if score.forecasts}
    labels = sentences.model_labels(found)
    tables = [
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
            f"Each model, one {unit} ahead, {tests[0].made.periods.span}",
            {"Model": [labels[name] for name in scored], **score_columns(list(scored.values()))},
            "Each is set against the naive rule on the same forecasts, with a 95% interval. R² flatters every "
            f"model, because {noun}s differ so much in size.",
            CHANGE_FORMATS,
        ),
    ]
    if len(tests) > 1:
        by_step = {
            f"{unit.capitalize()}s ahead": [each.step for each in tests],
            **score_columns([each.score for each in tests]),
            "Inside the interval": [each.coverage for each in tests],
        }
        tables.append(Table("Further ahead", by_step, formats=CHANGE_FORMATS | {"Inside the interval": percent}))
    return tables


def _over_time(areas: Areas, found: Forecast, *, with_tests: bool) -> Chart:
    future, test, unit = found.future, found.backtests[0], found.panel.periods.unit
    shown = slice(-max(36, 2 * len(test.made.periods)), None)
    tests = series_of(f"Test forecasts, one {unit} ahead", test.made.totals, SERIES[0], test.made.periods.starts)
    return Lines(
        f"All {areas.noun}s together" if with_tests else f"Incidents each {unit}, and the forecast",
        found.panel.periods.starts[shown],
        [
            Series("Recorded", found.panel.counts[:, shown].sum(axis=0), colour=INK),
            *([tests] if with_tests else []),
            series_of("Forecast", future.totals, SERIES[1], future.periods.starts),
        ],
        y_label=f"Incidents a {unit}",
        caption="Bands are 95% intervals." if with_tests else f"The band is the range for each single {unit}.",
    )


def _errors_chart(areas: Areas, found: Forecast) -> Chart:
    unit, labels = found.panel.periods.unit, sentences.model_labels(found)
    alike = {name: score for name, score in found.scores.items() if score.forecasts == found.scores["naive"].forecasts}
    return Bars(
        f"Typical error on {unit}s not seen",
        [labels[name] for name in alike],
        [series_of("", [score.rmse for score in alike.values()])],
        horizontal=True,
        colours=[SERIES[0] if name == found.model else "#c4c4c4" for name in alike],
        x_label=f"Incidents per {areas.noun} and {unit} (RMSE)",
        caption="Shorter is better; blue is the model used. Lines are 95% intervals.",
    )
