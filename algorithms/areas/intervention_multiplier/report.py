"""The findings of `interventionmultiplier`."""

from dataclasses import replace

import numpy as np

from ....ui.charts import Bars, Forest, Series
from ....ui.findings import Excerpt, Findings, Table
from ....ui.words import count, number, p_is, percent, with_interval
from ...core.methods.areas.intervention_multiplier import Intervention
from ...core.space.naming import at_place
from ...core.stats.ranking import highest
from ...layers.areas import Areas
from ..shared.layers import RateUnit
from ..shared.report import coefficient_table, errors_note, leaders, pinned, series_of, share_with_interval
from . import layers


def headline(result: Intervention) -> dict[str, float]:
    values = result.multipliers.value
    return {"HIGHEST": values.max(), "LOWEST": values.min(), "LINKED": int(result.linked)}


def findings(areas: Areas, result: Intervention) -> Findings:
    model, unit, noun = result.multipliers.model, result.multipliers.history.periods.unit, areas.noun
    (own, nearby), difference = result.effects, result.largest_difference
    link = f"The link from the neighbours' rate in one {unit} to the {noun}'s own rate in the next"
    if result.linked:
        sentences = [f"{link} is clear ({p_is(result.link_p)}), though neighbours may only share the same conditions."]
        opening = "On a grid the multiplier differs only along the edge, so give areas to compare places."
    else:
        fault = "runs the wrong way" if result.link_reversed else "is not shown"
        sentences = [f"{link} {fault} ({p_is(result.link_p)}), so do not allocate resources by the multipliers."]
        opening = (
            f"The data do not show that one {noun} matters more to its neighbours than another, so none is ranked."
        )
    sentences.append(
        f"When {'an' if noun == 'area' else 'a'} {noun}'s rate rose or fell by more than the city's, "
        f"{share_with_interval(own)} of that change was still there the next {unit}. When its neighbours' rate did so, "
        f"{share_with_interval(nearby)} of their change showed in its own rate the next {unit}."
    )
    notes = [
        "This is a projection from a regression, and no intervention was observed: a reduction that police bring "
        "about need not last or spread as other changes did.",
        "The formula and a simulated reduction in each place differ by "
        f"{'less than a millionth' if difference < 1e-6 else f'at most {number(difference)}'}.",
        errors_note(model, unit),
    ]
    if model is not result.relative:
        notes.append(
            f'The model "fixed" takes lasting differences between {noun}s and city-wide changes for effects, so its '
            'multipliers are too high. The link is tested by the model "relative".'
        )
    chart = Forest(
        f"How much of a change carries into the next {unit}",
        [f"From the {noun} itself", "From its neighbours"],
        [series_of("", result.effects)],
        percent=True,
        caption="With 95% intervals. A line that crosses zero is within chance.",
    )
    numbers = {"largest_difference": difference, "link_p": result.link_p, "own": own, "neighbours": nearby}
    rates = RateUnit.of_report(result.multipliers.history.source, areas)
    excerpt = Excerpt(sentences=[opening], evidence=sentences[0])
    found = Findings(
        sentences, [chart], [coefficient_table(model, unit, rates.factor)], notes, numbers, excerpt=excerpt
    )
    if layers.is_ranked(areas, result):
        return _with_ranking(areas, result, found)
    return replace(found, sentences=[opening, *sentences])


def _with_ranking(areas: Areas, result: Intervention, found: Findings) -> Findings:
    periods, noun, top = result.multipliers.history.periods, areas.noun, result.ranking.top
    columns = {name: values for name, (_, values) in layers.columns_of(result).items()}
    order = highest(columns["multiplier"], len(areas))
    first = {name: values[order[0]] for name, values in columns.items()}
    fewer = f"fewer city-wide in {periods.following().span}"
    sentences = [
        f"The multiplier is highest {at_place(areas.names[order[0]])}, where one incident fewer in {periods[-1:].span} "
        f"projects to {with_interval(first['multiplier'], first['lower'], first['upper'], unit=fewer)}.",
        f"Of that, {number(first['own'])} is in the {noun} itself and {number(first['neighbours'])} in its neighbours. "
        f"The lowest multiplier is {number(columns['multiplier'][order[-1]])}, {at_place(areas.names[order[-1]])}.",
        f"The order comes from the {noun}s' sizes and borders, not from their crime, so it is much the same for any "
        "offence with a link.",
        *found.sentences,
    ]
    if not np.isnan(first["p_top"]):
        sentences.append(
            f"The highest stays among the top {count(top, noun)} in {percent(first['p_top'])} of the versions of the "
            "model that fit the data."
        )
    headings = {
        "multiplier": "Multiplier",
        "lower": "Lower",
        "upper": "Upper",
        "rank_lower": "Best rank",
        "rank_upper": "Worst rank",
        "p_top": f"In the top {top:,}",
        "avoided_now": "Fewer here now",
        "avoided_next": "Fewer city-wide next",
    }

    def table(title: str, which: np.ndarray) -> Table:
        shown = {heading: columns[name][which] for name, heading in headings.items()}
        return leaders(areas, title, which, shown, formats={headings["p_top"]: percent})

    tables = [table("The most influential", order[:5]), table("The least influential", order[::-1][:5])]
    ends = order if len(order) <= 14 else np.concatenate([order[:7], order[-7:]])
    names, shown = areas.names_of(ends), {name: values[ends] for name, values in columns.items()}
    estimates = Series("", shown["multiplier"], shown["lower"], shown["upper"])
    parts = [Series("Own part", shown["own"]), Series("Neighbours' part", shown["neighbours"])]
    charts = [
        *pinned(layers.multipliers(areas, result).map("Projected multiplier"), tables[0]),
        Forest("The highest and lowest multipliers", names, [estimates], caption="With 95% intervals."),
        Bars("The two parts", names, parts, horizontal=True, reference=0, x_label="Incidents fewer, for one fewer now"),
    ]
    numbers = {**found.numbers, "top": top}
    excerpt = Excerpt(
        sentences=[
            f"One incident fewer {at_place(areas.names[order[0]])} goes with the largest fall in the whole city the "
            f"next {periods.unit}: about {number(first['multiplier'], 2)}.",
            "This is a projection from past figures. It does not show what an intervention would achieve.",
        ],
        charts=charts[:1] if areas.has_shapes else [],
        tables=tables[:1],
        evidence=found.sentences[0],
    )
    return Findings(
        sentences, [*charts, *found.charts], [*tables, *found.tables], found.notes, numbers, excerpt=excerpt
    )
