"""The findings of `evaluateoperation`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely

from ....ui.charts import Chart, Forest, Histogram, Lines, Pins, Series, close_ups
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.words import count, interval, number, p_is, p_value, percent, with_interval
from ...core.errors import listed
from ...core.methods.patrol.displacement import Effect
from ...core.methods.patrol.evaluate_operation import UNLIKE, ByKind, ControlPlaces, Evaluation
from ...core.methods.patrol.operation import BUFFER, CONTROL, CONTROL_BUFFER, TREATED
from ...core.space.naming import Gazetteer
from ...core.stats.significance import ratio
from . import layers

_VERDICTS = {-1: "Crime fell against the control", 1: "Crime rose against the control", 0: "No clear effect"}
_STATUSES = {-1: "fell", 1: "rose", 0: "no clear effect"}
_MOVED = {
    1: "Crime rose next door, as displacement would make it",
    -1: "Crime fell next door",
    0: "There is no clear sign that crime moved next door",
}
_PLACES_LISTED = 8


def headline(found: Evaluation) -> dict[str, float]:
    total = found.effects.total
    return {
        "EFFECT": total.value,
        "LOWER": total.lower,
        "UPPER": total.upper,
        "Z": total.z,
        "DISPLACEMENT": found.effects.buffer.value,
        "PERCENT": 100 * found.effects.treated.relative.value,
        "P": found.lead.p,
        "VERDICT": found.verdict,
    }


def findings(found: Evaluation, gazetteer: Gazetteer) -> Findings:
    effects, operation, zones = found.effects, found.operation, layers.compared(found)
    treated = operation.zones[[TREATED]]
    (name,) = gazetteer.names(treated)
    pins = [Pins(treated, [name], legend="The treated area")]
    chart = layers.zones(found).map("The zones compared", pins=pins)
    charts: list[Chart] = [chart, *close_ups(chart, "The treated area")]
    series = _series(found, "The treated area and the control", TREATED, CONTROL)
    charts.append(series)
    rows = {"Treated area": effects.treated}
    if operation.has_buffer:
        charts.append(_series(found, "The buffer", BUFFER, CONTROL_BUFFER if CONTROL_BUFFER in zones else CONTROL))
        rows |= {"Buffer": effects.buffer, "Total": effects.total}
    rows |= {f"Total, {name}": check for name, check in found.checks.items()}
    charts.append(_forest("The effect, with 95% intervals", rows))
    counts = {
        "Zone": [name.capitalize() for name in layers.NAMES[zones]],
        f"Before ({count(operation.windows.days[0], 'day')})": found.counts[0, zones],
        f"After ({count(operation.windows.days[1], 'day')})": found.counts[1, zones],
    }
    sentences = _sentences(found)
    count_table = Table("The counts", counts)
    tables = [_effects("The effect", "Part", rows), count_table]
    if (by_kind := found.by_kind) and by_kind.effects:
        rows = dict(zip(by_kind.names, by_kind.effects))
        sentences.append(_by_kind(by_kind, list(rows)))
        charts.append(_forest("The treated area, by category", dict(list(rows.items())[:15])))
        tables.insert(1, _effects("The treated area, by category", "Category", rows, by_kind.q))
    if found.synthetic and found.control_places and np.isfinite(effects.treated.relative.value):
        charts.append(
            Histogram(
                "What happened in similar places with no operation",
                100 * (found.synthetic.placebo_ratios[np.isfinite(found.synthetic.placebo_ratios)] - 1),
                {"The treated area": 100 * effects.treated.relative.value},
                x_label="Change against each place's own control (%)",
                y_label="Places",
                caption="An effect is clear only if it lies beyond nearly all of these.",
            )
        )
        tables.append(_control_table(found.control_places, gazetteer))
    numbers = {"trend_p": found.course.drift.p, "dispersion": found.course.drift.dispersion}
    notes = _notes(found)
    item = _item(found, name)
    excerpt = Excerpt(
        sentences=[item.sentence, *_plain_caveats(found)],
        charts=[series],
        tables=[count_table],
        evidence=f"{sentences[0]} {notes[0]}",
    )
    return Findings(sentences, charts, tables, notes, numbers, items=[item], excerpt=excerpt)


def _verdict(found: Evaluation) -> str:
    if np.isnan(found.verdict):
        return "Inconclusive"
    if found.verdict == 0 and found.displaced:
        return "No clear effect overall, as the buffer moved the other way"
    return _VERDICTS[int(found.verdict)]


def _item(found: Evaluation, name: str) -> Finding:
    lead = found.lead
    when = found.operation.windows.after.span
    where = "the treated area and its buffer" if found.operation.has_buffer and not found.synthetic else "the area"
    sentence = (
        f"{_verdict(found)}: in {when} {where} had {count(round(lead.observed), 'incident')}, where about "
        f"{max(round(lead.expected), 0):,} would be expected with no operation."
    )
    return Finding(
        kind="operation",
        sentence=f"There are no incidents to judge the operation by in {when}." if np.isnan(lead.z) else sentence,
        place=name,
        shape=found.operation.zones[TREATED],
        when=when,
        count=lead.observed,
        usual=lead.expected,
        p=lead.p,
        status="inconclusive" if np.isnan(found.verdict) else _STATUSES[int(found.verdict)],
    )


def _plain_caveats(found: Evaluation) -> list[str]:
    """What follows the verdict in an excerpt, with no p-value and no parameter."""
    if np.isnan(found.lead.z):
        return []
    if found.drifted:
        return ["The area was already moving away from the control before the operation began."]
    if found.too_few:
        return ["The incidents are too few to judge by."]
    if found.no_placebos:
        return ["There are too few other places to compare it with."]
    if found.overturning:
        return [f"The verdict changes {listed(found.overturning)}."]
    moved = [f"{_MOVED[found.effects.buffer.direction]}."] if found.operation.has_buffer else []
    if not found.verdict:
        return [*moved, "The operation may still have had an effect too small to show."]
    return [*moved, "Anything else that changed there at the same time is part of this effect."]


def _share(share: float) -> str:
    return "no limit" if np.isinf(share) else percent(share, signed=True)


def _amount(effect: Effect) -> str:
    size = round(abs(effect.value))
    words = count(size, *(f"{'fewer' if effect.value < 0 else 'more'} {noun}" for noun in ("incident", "incidents")))
    ends = interval(effect.lower, effect.upper, show=lambda end: f"{round(end):+,}")
    return f"{words if size else 'no more incidents'} than the control suggests (95% interval {ends})"


def _percent(effect: Effect) -> str:
    share = effect.relative
    return with_interval(share.value, share.lower, share.upper, _share)


def _doubts(found: Evaluation) -> list[str]:
    """The reasons to call the result inconclusive."""
    doubts = [f"The verdict changes {name}: {_amount(check)}." for name, check in found.overturning.items()]
    if found.drifted:
        doubts.append(
            f"The treated area was already drifting from the control beforehand ({p_is(found.course.drift.p)})."
        )
    if found.too_few:
        doubts.append("The counts are too small for the interval to be trusted.")
    if found.no_placebos:
        doubts.append("There are too few other places to show what chance does. Give a control area (CONTROL).")
    return doubts


def _sentences(found: Evaluation) -> list[str]:
    effects, windows, lead, buffered = found.effects, found.operation.windows, found.lead, found.operation.has_buffer
    if np.isnan(lead.z):
        return [
            f"There is nothing to compare: no incidents in these areas in {windows.before.span} or "
            f"{windows.after.span}."
        ]
    together = buffered and not found.synthetic
    share = f" That is {_percent(lead)}." if np.isfinite(lead.relative.value) else ""
    first = (
        f"{_verdict(found)}: in {windows.after.span} the treated area{' and its buffer' if together else ''} had "
        f"{_amount(lead)}, {p_is(lead.p)}.{share}"
    )
    (before, after), places = found.counts.round(), found.control_places
    control = f"its synthetic control of {count(len(places.weights), 'similar place')}" if places else "the control"
    counts = (
        f"Compared with {windows.before.span}, the treated area went from {number(before[TREATED])} to "
        f"{number(after[TREATED])}, and {control} from {number(before[CONTROL])} to {number(after[CONTROL])}."
    )
    sentences = [" ".join([first, *_doubts(found)]), counts]
    if together:
        sentences[1] += f" The treated area alone had {_amount(effects.treated)}."
    if buffered:
        too = " too" if effects.buffer.direction < 0 and effects.treated.value < 0 else ""
        both = "" if together else f" The two together had {_amount(effects.total)}."
        sentences.append(f"{_MOVED[effects.buffer.direction]}{too}: the buffer had {_amount(effects.buffer)}.{both}")
    return sentences


def _by_kind(by_kind: ByKind, names: list[str]) -> str:
    told = [f"{name} ({_share(effect.relative.value)})" for name, effect in zip(names, by_kind.effects)]
    parts = [
        f"{listed(told[row] for row in rows)} {verb}"
        for sign, verb in ((-1, "fell"), (1, "rose"))
        if len(rows := np.flatnonzero(by_kind.direction == sign))
    ]
    among = count(len(names), "category", "categories")
    return f"Of {among} in the treated area, {', and '.join(parts) or 'none changed'} beyond chance."


def _series(found: Evaluation, title: str, ours: int, theirs: int) -> Lines:
    series = found.course
    counts, unit = series.counts, found.operation.recorded.unit
    scale = np.nan_to_num(ratio(counts[ours, series.before].sum(), counts[theirs, series.before].sum())) or 1.0
    scale = 1.0 if found.synthetic or (found.operation.has_control and 1 / UNLIKE <= scale <= UNLIKE) else scale
    control = "Synthetic control" if found.synthetic else layers.NAMES[theirs].capitalize()
    lines = [
        Series(layers.NAMES[ours].capitalize(), counts[ours], colour=layers.COLOURS[TREATED]),
        Series(
            control if scale == 1 else f"{control}, times {number(scale, 2)}",
            counts[theirs] * scale,
            colour=layers.COLOURS[CONTROL],
        ),
    ]
    return Lines(
        title,
        series.starts,
        lines,
        marks={"Operation begins": found.operation.start},
        y_label=f"Incidents per {unit if series.length == 1 else count(series.length, unit)}",
        caption="The comparison is fair only if the two lines move alike before the operation.",
    )


def _forest(title: str, rows: Mapping[str, Effect]) -> Forest:
    value, lower, upper = np.array([(row.value, row.lower, row.upper) for row in rows.values()], float).T
    return Forest(title, list(rows), [Series("", value, lower, upper)], x_label="Incidents, against the control")


def _effects(title: str, heading: str, rows: Mapping[str, Effect], q: np.ndarray | None = None) -> Table:
    values = [
        (row.observed, row.value, row.lower, row.upper, row.relative.value, row.z, row.p) for row in rows.values()
    ]
    headings = ("Incidents", "Effect", "95% from", "95% to", "As a share", "z", "p")
    columns: dict[str, Any] = {heading: list(rows), **dict(zip(headings, np.array(values, float).T))}
    formats: dict[str, Any] = {"As a share": _share, "p": p_value, "q": p_value}
    return Table(title, columns if q is None else columns | {"q": q}, formats=formats)


def _control_table(places: ControlPlaces, gazetteer: Gazetteer) -> Table:
    top = np.flatnonzero(~shapely.is_empty(places.shapes))[:_PLACES_LISTED]
    columns = {
        "Place": gazetteer.names(places.shapes[top]),
        "Weight": places.weights[top],
        "Before": places.before[top],
        "After": places.after[top],
    }
    caption = "If any of these had an operation too, leave its incidents out with FILTER."
    return Table("The places that weigh most in the control", columns, caption, places=places.shapes[top])


def _notes(found: Evaluation) -> list[str]:
    if found.synthetic:
        method = (
            f"The control blends up to {len(found.synthetic.places)} untreated squares with about as much crime, "
            "weighted to follow the treated area's past. Each was then treated as if it had had the operation, and "
            "their errors give p and the interval. The buffer and each category have controls of their own."
        )
    elif found.operation.has_control:
        method = (
            "The effect is the weighted displacement difference: the treated change less the control's, plus the "
            "buffer's change less the control buffer's. Its variance is the sum of the counts. Where the periods "
            "differ in length, the earlier counts are scaled first."
        )
    else:
        method = (
            "With too few other places for a synthetic control, the treated area and its buffer are expected to change "
            "in the same proportion as everywhere else."
        )
    return [
        method,
        "There are too few earlier periods or incidents to test whether the areas moved alike beforehand."
        if np.isnan(found.course.drift.p)
        else f"The test for an earlier drift from the control gives {p_is(found.course.drift.p)}.",
        "An area that was picked for a recent spike tends to fall back by itself, and more police may record more "
        "crime. Only a control with a similar past guards against falling back.",
    ]
