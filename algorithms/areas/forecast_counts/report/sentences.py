"""What `forecastcounts` says, in its own report and to a document."""

import numpy as np

from .....ui.charts import Chart
from .....ui.findings import Finding
from .....ui.words import count, interval, number, percent, with_interval
from ....core.methods.areas.forecast_counts import Forecast
from ....core.space.naming import at_place
from ....core.time.periods import Periods
from ....layers.areas import Areas
from ...shared.report import about, against, rounded_range

_ADVICE = {
    1: "Plan for more incidents than there have been.",
    0: "Plan for that many, and take any count within the range as ordinary.",
    -1: "Plan for fewer incidents than there have been.",
}


def sentences(areas: Areas, found: Forecast) -> list[str]:
    said = [_headline(areas, found)]
    if found.horizon > 1:
        said.append(last_time(areas, found))
    test = found.backtests[0]
    if not test.score.forecasts:
        return [*said, "The history is too short to test this model, so its accuracy is unknown."]
    said.append(accuracy(areas, found))
    if name := found.rival:
        error = found.scores[name].rmse.value
        verb = "did better" if error < test.score.rmse.value else "did no better"
        said.append(
            f'The best of the other models was "{model_labels(found)[name]}" (MODEL={name}). It {verb}, with a typical '
            f"error of {number(error)}."
        )
    return said


def _headline(areas: Areas, found: Forecast) -> str:
    whole, top = found.whole, found.leading[0]
    total = round(whole.city.value)
    expected = f"{'incident' if total == 1 else 'incidents'} {during(whole.periods)}"
    said = f"Expect about {with_interval(total, whole.city.lower, whole.city.upper, unit=expected)}{_after(found)}."
    if len(areas) == 1 or whole.city.value < 0.5:
        return said
    most = f"{about(whole.areas.forecast[top])} ({interval(whole.areas.lower[top], whole.areas.upper[top])})"
    return f"{said} The most are expected {at_place(areas.names[top])}: {most}."


def _after(found: Forecast) -> str:
    latest = found.latest_counts.sum()
    return "" if np.isnan(latest) else f", after {number(latest)} {in_the_latest(found)}"


def in_the_latest(found: Forecast) -> str:
    """`in Dec 2024`, `in 2024` or `in the last 6 months`."""
    latest = found.panel.periods[-found.horizon :]
    phrase = during(latest)
    return phrase if phrase.startswith("in ") else f"in the last {count(found.horizon, latest.unit)}"


def during(periods: Periods) -> str:
    """`in Jan 2025`, `in 2025` or `from Jul 2025 to Jun 2026`."""
    first, stop = periods.starts[0], periods.stops[-1]
    year = first.astype("datetime64[Y]")
    if first == year and stop == year + np.timedelta64(1, "Y"):
        return f"in {year}"
    return f"in {periods.span}" if len(periods) == 1 else f"from {periods.span}"


def last_time(areas: Areas, found: Forecast) -> str:
    """How the forecast of as many periods did, when it was made that long ago."""
    tested, length = found.last_time, count(found.horizon, found.panel.periods.unit)
    if tested is None:
        return f"The records are too short to show how a forecast of {length} would have done."
    city = tested.made.city
    said = (
        f"Made {length} ago, this forecast would have been {about(city.value)} ({between(city.lower, city.upper)}). "
        f"There were {number(tested.total)}, which is {'within' if tested.city_inside else 'outside'} that range."
    )
    inside = tested.areas_inside
    if len(inside) == 1:
        return said
    return f"{said} Of {count(len(inside), areas.noun)}, {inside.sum():,} stayed within their own range."


def accuracy(areas: Areas, found: Forecast) -> str:
    test, unit = found.backtests[0], found.panel.periods.unit
    tested = int((~np.isnan(test.made.forecast)).any(axis=0).sum())
    return (
        f"The model was tested one {unit} ahead, on {count(tested, unit)} that it had not seen. Its typical error for "
        f"one {areas.noun} was {number(test.score.rmse.value)} incidents, "
        f"{against(test.score.against_naive, f'repeating the {unit} before')}. {percent(test.coverage)} of the counts "
        "fell inside their 95% intervals."
    )


def items(areas: Areas, found: Forecast, over_time: Chart) -> list[Finding]:
    """The city's forecast; how the last one did, with the status "tested"; and the leading areas' forecasts."""
    whole, when = found.whole, during(found.whole.periods)
    found_items = [
        Finding(
            kind="forecast",
            sentence=f"Expect about {about(whole.city.value)} incidents {when}{_after(found)}. The count should lie "
            f"{between(whole.city.lower, whole.city.upper)}.",
            advice=_ADVICE[found.direction],
            when=whole.periods.span,
            count=whole.city.value,
            usual=found.latest_counts.sum(),
            lower=whole.city.lower,
            upper=whole.city.upper,
            charts=[over_time],
        )
    ]
    if tested := found.last_time:
        found_items.append(
            Finding(
                kind="forecast",
                status="tested",
                sentence=last_time(areas, found),
                when=tested.made.periods.span,
                count=tested.made.city.value,
                usual=tested.total,
                lower=tested.made.city.lower,
                upper=tested.made.city.upper,
            )
        )
    return found_items + [
        Finding(
            kind="forecast",
            sentence=f"Expect about {about(whole.areas.forecast[area])} incidents {at_place(name)} {when}, and "
            f"probably {between(whole.areas.lower[area], whole.areas.upper[area])}.",
            advice="Allow for that many when resources are shared out.",
            place=name,
            shape=areas.shapes[area],
            when=whole.periods.span,
            count=whole.areas.forecast[area],
            usual=found.latest_counts[area],
            lower=whole.areas.lower[area],
            upper=whole.areas.upper[area],
        )
        for area, name in zip(found.leading, areas.names_of(found.leading))
    ]


def for_a_document(areas: Areas, found: Forecast) -> list[str]:
    (top, *others), when = found.leading, during(found.whole.periods)
    most = found.whole.areas.forecast[top]
    if not others:
        return [f"With only one {areas.noun}, the forecast cannot say where incidents are likeliest {when}."]
    if not round(most):
        return [f"No single {areas.noun} is likely to have an incident {when}."]
    return [
        f"{when[0].upper()}{when[1:]}, expect the most incidents {at_place(areas.names[top])}: about "
        f"{about(round(most))}.",
        f"The next highest {'forecasts are' if len(others) > 1 else 'forecast is'} "
        f"{at_place(areas.named(np.array(others[:2])))}.",
        "A count can be well above or below its forecast, which knows nothing of planned events or operations.",
    ]


def model_labels(found: Forecast) -> dict[str, str]:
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


def between(lower: float, upper: float) -> str:
    return "between {} and {}".format(*map(number, rounded_range(lower, upper)))
