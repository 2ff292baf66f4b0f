"""The findings of `patrolplan`."""

from dataclasses import replace

import numpy as np

from ....ui.charts import Pins, close_ups
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.words import NO_VALUE, count, number, percent, with_interval
from ...core.errors import listed
from ...core.house_style import distance, ground, ground_unit, long_distance, long_unit
from ...core.methods.patrol.patrol_plan import Plan, Spread
from ...core.methods.patrol.planner import DENSITY, DENSITY_METRES, LAST_YEAR, THREE_YEARS
from ...core.space.naming import at_place
from ...layers.areas import Areas
from ...layers.results import Layer
from ..shared import report as shared
from ..shared.report import share
from .layers import REASONS

_RULES = {LAST_YEAR: "past counts", THREE_YEARS: "three years' counts", DENSITY: "a density map"}
_PINNED, _LISTED = 10, 30
_METHOD = (
    "The forecast is a Poisson regression on past incidents at each site and around it, in which older incidents count "
    "for less. Each test uses only the incidents before it, so it replays the plan that would have been given then."
)


def findings(plan: Plan, layer: Layer, areas: Areas | None) -> Findings:
    names, what = list(layer.columns["name"][1]), _what(plan)
    pins = Pins(plan.places.shapes[:_PINNED], names[:_PINNED])
    chart = layer.map(f"Where to patrol, {plan.ahead.span}", "A forecast of recorded crime.", pins=[pins])
    methods = {name.capitalize(): record for name, record in plan.methods.items()}
    title = f"What the plan would have caught in each {_period(plan)}"
    charts = [
        chart,
        *close_ups(chart, "The first places, close up"),
        *shared.hit_rates(title, plan.tested_starts, methods, plan.record.coverage, what),
        shared.pai_forest(methods, what),
    ]
    places = _places(plan, names)
    tables = [
        places,
        *([] if areas is None or plan.spread is None else [_spread(plan, plan.spread, areas)]),
        shared.accuracy(f"Accuracy in {plan.tested_span}", methods),
        shared.margins("The plan's lead over each rule", {name.capitalize(): v for name, v in plan.leads.items()}),
    ]
    notes = [
        _METHOD,
        f"{shared.MEASURES} Past counts are the last year's. The density map smooths them by a kernel with a "
        f"standard deviation of {distance(DENSITY_METRES)}. Every method gets the same ground.",
        "The tests show where crime was recorded, not what a patrol would have prevented.",
    ]
    if plan.places.harm is not None:
        notes.append("Incidents count by their weight. The number caught is in incidents of average weight.")
    numbers = {
        "places": len(names),
        "new_places": int(plan.places.new.sum()),
        "ground": plan.places.ground.sum(),
        "city_km2": plan.city_ground / 1e6,
        "expected": plan.places.expected.sum(),
        "city_expected": plan.city_expected,
        "verdict": plan.verdict,
        "beats_chance": plan.beats_chance,
    }
    excerpt = Excerpt(
        sentences=_brief(plan, names),
        charts=[chart],
        tables=[replace(places, most_rows=_PINNED)],
        evidence=" ".join([*_record(plan), _METHOD]),
    )
    return Findings(
        _sentences(plan, names),
        charts,
        tables,
        notes,
        numbers,
        items=_items(plan, names),
        excerpt=excerpt,
    )


def patrolled(plan: Plan, extent: float) -> str:
    """So many km2, or km of street, in words."""
    return f"{long_distance(extent)} of street" if plan.on_streets else ground(extent)


def _items(plan: Plan, names: list[str]) -> list[Finding]:
    """One for every place, in order of rank."""
    places = plan.places
    when = plan.ahead.span
    return [
        Finding(
            kind="patrol place",
            sentence=f"For {when}, expect about {expected_in_words(expected)} incidents {at_place(name)}.",
            advice=f"Patrol there: {hours}." if hours else "Patrol there.",
            place=name,
            shape=shape,
            when=when,
            hours=hours,
            count=expected,
            status="new" if new else "continuing",
        )
        for name, shape, hours, expected, new in zip(
            names, places.shapes, plan.hours, places.expected.tolist(), places.new.tolist()
        )
    ]


def _what(plan: Plan) -> str:
    return "incidents" if plan.places.harm is None else "harm"


def _whole(plan: Plan) -> str:
    return "streets" if plan.on_streets else "ground"


def _period(plan: Plan) -> str:
    ahead = plan.ahead
    if (len(ahead), ahead.unit) == (7, "day"):
        return "week"
    return ahead.unit if len(ahead) == 1 else f"{len(ahead)}-{ahead.unit} period"


def expected_in_words(value: float) -> str:
    return number(float(round(value))) if value >= 10 else f"{value:.1f}" if value >= 0.95 else f"{value:.2f}"


def _sentences(plan: Plan, names: list[str]) -> list[str]:
    places = plan.places
    first = [f"{name} ({hours})" if hours else name for name, hours in zip(names[:3], plan.hours)]
    before = "a week before" if plan.ahead.unit == "day" else f"a {_period(plan)} before"
    new = [f"no. {at + 1}, {names[at]}" for at in np.flatnonzero(places.new)]
    sentences = [
        f"For {plan.ahead.span}, patrol {count(len(names), 'place')} on {patrolled(plan, places.ground.sum())}, "
        f"where about {expected_in_words(places.expected.sum())} of the city's "
        f"{expected_in_words(plan.city_expected)} incidents are "
        f"expected{'' if plan.beats_chance else ', though such plans have not clearly beaten chance here'}.",
        f"Go first to these: {listed(first, separator='; ')}.",
        f"New since {before}: {listed(new, 3, '; ')}." if new else f"No place is new since {before}.",
        *_record(plan),
    ]
    if len(plan.suspect):
        sentences.append(
            f"Check {listed((names[at] for at in plan.suspect), separator='; ')}: one point there holds far more "
            "incidents than any other, and may be where the geocoder puts what it cannot find."
        )
    return sentences


def _brief(plan: Plan, names: list[str]) -> list[str]:
    record = plan.record
    caveat = "It forecasts recorded crime, not what a patrol would prevent."
    return [
        f"For {plan.ahead.span}, the plan has {count(len(names), 'place')}. The first is {names[0]}.",
        f"In the last {count(len(plan.tested), _period(plan))}, such plans would have covered "
        f"{percent(record.hit_rate.value)} of the {_what(plan)} on {share(record.coverage)} of the {_whole(plan)}.",
        caveat if plan.beats_chance else "That may be no better than chance.",
    ]


def _record(plan: Plan) -> list[str]:
    rate, rule = plan.record.hit_rate, plan.best_rule
    verdict = {"better": "The plan did clearly better", "worse": "That is clearly better than the plan"}
    return [
        f"In the last {count(len(plan.tested), _period(plan))}, such plans would have held "
        f"{with_interval(rate.value, rate.lower, rate.upper, share)} of the {_what(plan)} on "
        f"{share(plan.record.coverage)} of the {_whole(plan)}.",
        f"The best plain rule, {_RULES[rule]}, would have held {share(plan.methods[rule].hit_rate.value)}. "
        f"{verdict.get(plan.verdict, 'The difference is within chance')}.",
    ]


def _places(plan: Plan, names: list[str]) -> Table:
    places = plan.places
    columns = {
        "No.": np.arange(1, len(names) + 1),
        "Place": names,
        "Expected": places.expected,
        **({} if places.harm is None else {"Expected harm": places.harm}),
        **({"When": [hours or NO_VALUE for hours in plan.hours]} if any(plan.hours) else {}),
        "Why": [REASONS[reason][0] for reason in places.reason],
        "New": places.new,
        f"Last {count(len(plan.recent), plan.recent.unit).removeprefix('1 ')}": places.recent.round(),
        "Last year": places.last_year.round(),
    }
    caption = (
        "A chronic place would be picked for its long record alone. The others are picked for recent incidents in them "
        "or nearby."
    )
    if any(hours.startswith("likely") for hours in plan.hours):
        caption += " Hours are called likely where the place has too few incidents, so the whole city's hours fill in."
    return Table(
        "The places to patrol", columns, caption, {"Expected": expected_in_words}, places.shapes, most_rows=_LISTED
    )


def _spread(plan: Plan, spread: Spread, areas: Areas) -> Table:
    unit = long_unit() if plan.on_streets else ground_unit()
    order = np.lexsort((-spread.share_of_incidents, -spread.patrolled))
    order = order[(spread.patrolled + spread.share_of_incidents)[order] > 0]
    columns = {
        "Area": areas.names_of(order),
        f"Patrolled ({unit.symbol})": unit.of(spread.patrolled[order]),
        "Share of the plan": spread.share_of_plan[order],
        "Share of the last year's incidents": spread.share_of_incidents[order],
    }
    caption = (
        f"The plan reaches {(spread.patrolled > 0).sum():,} of {count(len(order), 'area')} with incidents. Where an "
        "area's share of the plan is above its share of the incidents, its crime lies in few places, and its residents "
        "will see more of the police."
    )
    formats = dict.fromkeys(list(columns)[2:], percent)
    return Table(
        "How the plan is spread over the areas", columns, caption, formats, areas.shapes[order], most_rows=_LISTED
    )
