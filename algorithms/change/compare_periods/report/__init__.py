"""The findings of `compareperiods`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from .....ui.charts import Chart, Pins, close_ups
from .....ui.findings import Excerpt, Finding, Findings, Table
from .....ui.words import NO_VALUE, count, number, p_is, p_value
from ....core.methods.change.change import Change
from ....core.methods.change.compare_periods import Comparison, areas_are_partial
from ....core.methods.change.movers import Mover, movers, typical_and_busiest
from ....core.space.naming import at_place
from ....core.stats.significance import LEVEL
from ....layers.areas import Areas
from ...shared.layers import ALL, Names
from ...shared.report import (
    EXPLAINED,
    NO_HISTORY,
    SHARE_TEST,
    about,
    half_recorded,
    is_or_are,
    late_reports,
    lost_locations,
    offence_name,
    rate_change,
    rate_interval,
    redrawn_areas,
    relabelled_offences,
    signed,
    still_to_come,
    unreported_areas,
)
from .. import layers
from .charts import category_charts, context

_NAMED, _LISTED, _MOST_LISTED, _CHARTED = 3, 8, 100, 15
_ALIKE = 0.12  # periods whose exposures differ by less, as months do, have their plain counts compared
_NEARLY_A_YEAR_DAYS = 300
_VERDICTS = {1: "Crime is up", -1: "Crime is down", 0: "No clear change"}
Namer = Callable[[Mover], str]


def headline(found: Comparison) -> dict[str, float]:
    overall = found.overall
    direction = found.by_area.direction if found.ledger.areas else None
    return {
        "BEFORE": overall.before[0],
        "AFTER": overall.after[0],
        "RATIO": overall.ratio[0],
        "P": overall.p[0],
        "RISES": np.nan if direction is None else (direction > 0).sum(),
        "FALLS": np.nan if direction is None else (direction < 0).sum(),
    }


def findings(found: Comparison, names: Names) -> Findings:
    windows, overall, areas = found.windows, found.overall, names.areas
    sections = [Findings([_overall(found, names), *_cautions(found, names)], tables=[_overall_table(found)])]
    sections += [_of_areas(found, areas)] if areas else []
    sections += [_of_categories(found, names.kinds)] if names.kinds else []
    sections += [_of_cells(found, names, areas)] if areas and len(names.kinds) > 1 else []
    sentences = [sentence for section in sections for sentence in section.sentences]
    if windows.days[0] > _NEARLY_A_YEAR_DAYS > windows.days[1]:
        sentences.append(
            "The earlier period spans the seasons and the later does not, so part of a change may be seasonal."
        )
    maps = sections[1].charts if areas else []
    plots = [chart for section in sections[2 if areas else 1 :] for chart in section.charts]
    items = _items(found, names)
    return Findings(
        sentences,
        [*maps, context(found), *plots],
        [table for section in sections for table in section.tables],
        _notes(found),
        {"days_before": windows.days[0], "days_after": windows.days[1], "dispersion": overall.dispersion[0]},
        items=items,
        excerpt=_excerpt(found, items, maps[:1]),
    )


def _counts(found: Comparison) -> str:
    windows, change = found.windows, found.overall
    later = f"{count(change.after[0], 'incident')} in {windows.after.span}"
    return f"{later}, against {change.before[0]:,} in {windows.before.span}"


def _overall(found: Comparison, names: Names) -> str:
    change = found.overall
    if np.isnan(change.ratio[0]):
        return f"There is nothing to compare: {_counts(found)}."
    verdict = half_recorded(found, names.filtered) or _VERDICTS[change.direction[0]]
    told = f"{verdict}: {_counts(found)}. That is {rate_change(found)} ({rate_interval(found)})"
    usual = "chance and the usual swings" if change.dispersion[0] > 1 else "chance"
    if explanation := change.explanation[0]:
        return f"{told}, which is beyond {usual} ({p_is(change.p[0])}), but {EXPLAINED[explanation]}."
    if change.direction[0]:
        return f"{told}, which is beyond {usual} ({p_is(change.p[0])})."
    least = change.least_rise(0)
    would_show = "" if np.isnan(least) else f" A rise to about {number(least)} would have shown."
    return f"{told}, which is within {usual} ({p_is(change.p[0])}).{would_show}"


def _cautions(found: Comparison, names: Names) -> list[str]:
    sentences = unreported_areas(found, names.areas) + lost_locations(found)
    sentences += relabelled_offences(found.relabelled, names.kinds) + redrawn_areas(found.redrawn, names.areas)
    if areas_are_partial(found.ledger):
        before, after = found.in_areas
        sentences.insert(
            0, f"Those are the whole city's. The areas cover part of it, and had {after:,} against {before:,}."
        )
    looks_lower = found.overall.ratio[0] < 1 and found.overall.q[0] <= LEVEL
    if looks_lower and found.windows.after.numbers[-1] == found.ledger.recorded.numbers[-1]:
        sentences += late_reports(found.ledger)
    return sentences + still_to_come(found.to_come, found.windows.after)


def _overall_table(found: Comparison) -> Table:
    return _rates_table("Overall", "", [ALL], found.overall, np.arange(1))


def _of_categories(found: Comparison, kinds: Sequence[str]) -> Findings:
    change = found.by_kind
    by_size = np.argsort(-(change.before + change.after), kind="stable")
    among = count(len(kinds), "category", "categories")
    return Findings(
        [_summary(change, among, lambda mover: kinds[mover.rows[0]])] if len(kinds) > 1 else [],
        category_charts(found, kinds, by_size[:_CHARTED]),
        [_rates_table("By category", "Category", kinds, change, by_size)],
    )


def _of_cells(found: Comparison, names: Names, areas: Areas) -> Findings:
    cells, change = found.ledger.levels["cells"], found.by_cell
    if names.nameable_in:
        nameable = names.nameable_in(found.windows.after)[cells.area, cells.kind]
        change = replace(change, p=np.where(nameable, change.p, np.nan), q=np.where(nameable, change.q, np.nan))

    def name(mover: Mover) -> str:
        cell = mover.rows[0]
        return f"{names.kinds[cells.kind[cell]]} {at_place(areas.names[cells.area[cell]])}"

    sentence = _summary(change, f"the categories within each {areas.noun}", name)
    if not (rises := _listed(change, 1)):
        return Findings([sentence])
    places = areas.shapes[[cells.area[mover.rows[0]] for mover in rises]]
    title = f"The largest rises by {areas.noun} and category"
    return Findings([sentence], tables=[_movers_table(title, rises, name, places)])


def _items(found: Comparison, names: Names) -> list[Finding]:
    """The flagged changes of the city, its categories and its areas."""

    def item(mover: Mover, sign: int, *, offence: str = "", place: str = "", shape: Any = None) -> Finding:
        what = f"{offence_name(offence)} {is_or_are(offence)}" if offence else "Crime is"
        where = f" {at_place(place)}" if place else ""
        return Finding(
            kind="rise" if sign > 0 else "fall",
            sentence=f"{what} {'up' if sign > 0 else 'down'}{where}: {_step(mover)}.",
            offence=offence,
            place=place,
            shape=shape,
            when=found.windows.after.span,
            count=mover.after,
            usual=mover.expected,
            p=mover.q,
        )

    def flagged(change: Change, sign: int, cells: np.ndarray | None = None) -> list[Mover]:
        return [mover for mover in movers(change, sign, _LISTED, cells) if mover.flagged]

    items = []
    for sign in (1, -1):
        items += [item(mover, sign) for mover in flagged(found.overall, sign)]
        if len(names.kinds) > 1:
            items += [item(mover, sign, offence=names.kinds[mover.rows[0]]) for mover in flagged(found.by_kind, sign)]
        if areas := names.areas:
            items += [
                item(mover, sign, place=areas.named(mover.rows), shape=shapely.union_all(areas.shapes[mover.rows]))
                for mover in flagged(found.by_area, sign, areas.cells)
            ]
    return items


def _excerpt(found: Comparison, items: list[Finding], charts: Sequence[Chart]) -> Excerpt:
    periods = f"{found.windows.after.span} against {found.windows.before.span}"
    evidence = f"The city's change is {rate_change(found)} ({rate_interval(found)}). {' '.join(_notes(found)[:2])}"
    if not items:
        return Excerpt(sentences=[f"Nothing changed clearly, comparing {periods}."], evidence=evidence)
    told = " ".join(item.sentence for item in items[:_NAMED])
    caveat = "An area is named only where it moved more than the city did."
    return Excerpt(sentences=[f"This compares {periods}. {told}", caveat], charts=charts, evidence=evidence)


def _sureness(mover: Mover) -> str:
    if mover.explanation:
        return EXPLAINED[mover.explanation]
    return "beyond chance" if mover.flagged else "worth watching" if mover.unusual else "within chance"


def _step(mover: Mover) -> str:
    if abs(mover.at_earlier_rate - mover.before) > _ALIKE * mover.before:
        return f"{number(mover.after)}, against {about(mover.at_earlier_rate)} at the earlier rate"
    return f"{number(mover.before)} to {number(mover.after)}"


def _summary(change: Change, among: str, name: Namer, cells: np.ndarray | None = None) -> str:
    """How many were flagged, the largest rises whether flagged or not, and what would have shown."""

    def told(mover: Mover) -> str:
        in_step = f", {about(mover.expected)} if in step with the city" if change.share else ""
        return f"{name(mover)} ({_step(mover)}{in_step}: {_sureness(mover)})"

    sizes = {verb: int((change.direction == sign).sum()) for sign, verb in ((1, "rose"), (-1, "fell"))}
    flagged = " and ".join(f"{size:,} {verb}" for verb, size in sizes.items() if size)
    parts = [f"Of {among}, {flagged or 'none changed'} beyond chance."]
    if rises := movers(change, 1, _NAMED, cells):
        parts.append(f"The largest {'rises' if rises[1:] else 'rise'}: {'; '.join(map(told, rises))}.")
    if sizes["fell"]:
        parts.append(f"The clearest fall: {told(movers(change, -1, 1, cells)[0])}.")
    return " ".join(parts if flagged else [*parts, *_what_would_have_shown(change)])


def _what_would_have_shown(change: Change) -> list[str]:
    steps = []
    for row in typical_and_busiest(change):
        if np.isfinite(least := change.least_rise(row)):
            steps.append(f"from {about(change.expected[row])} to {number(least)}")
    if len(set(steps)) > 1:
        return [f"A rise would have shown {steps[0]} in one of middling size, or {steps[1]} in the busiest."]
    return [f"A rise would have shown {step}." for step in steps[:1]]


def _listed(change: Change, sign: int, cells: np.ndarray | None = None) -> list[Mover]:
    found = movers(change, sign, _MOST_LISTED, cells)
    return [mover for rank, mover in enumerate(found) if mover.flagged or rank < _LISTED]


def _of_areas(found: Comparison, areas: Areas) -> Findings:
    change, windows, cells = found.by_area, found.windows, areas.cells

    def name(mover: Mover) -> str:
        return areas.named(mover.rows)

    def shapes(listed: list[Mover]) -> np.ndarray:
        return np.array([shapely.union_all(areas.shapes[mover.rows]) for mover in listed], object)

    rises, falls = _listed(change, 1, cells), _listed(change, -1, cells)
    tables = [
        _movers_table(
            f"The {areas.noun}s with the largest {word}", listed, name, shapes(listed), numbered=listed is rises
        )
        for word, listed in (("rises", rises), ("falls", falls))
        if listed
    ]
    pinned = rises[: max(_NAMED, min(sum(mover.flagged for mover in rises), _CHARTED))]
    pins = [Pins(shapes(pinned), list(map(name, pinned)), legend="The largest rises")] if pinned else []
    caption = (
        "Only the colours are findings. The numbers mark the largest rises, whether or not they are beyond chance."
    )
    chart = layers.by_area(found, areas).map(f"{windows.after.span} against {windows.before.span}", caption, pins=pins)
    flagged = min(sum(mover.flagged for mover in rises), _NAMED) if cells is not None else 0
    maps: list[Chart] = [chart, *close_ups(chart, "The rises, close up", flagged)]
    return Findings([_summary(change, count(len(areas), areas.noun), name, cells)], maps, tables)


def _movers_table(title: str, listed: list[Mover], name: Namer, places: np.ndarray, numbered: bool = False) -> Table:
    columns: dict[str, Any] = {"No.": range(1, len(listed) + 1)} if numbered else {}
    columns |= {
        "Where": list(map(name, listed)),
        "Earlier count": [mover.before for mover in listed],
        "Later count": [mover.after for mover in listed],
        "If in step with the city": [mover.expected for mover in listed],
        "p": [mover.p for mover in listed],
        "q": [mover.q for mover in listed],
        "How sure": list(map(_sureness, listed)),
    }
    caption = "Worth watching: unusual by itself (p), but among so many some are by chance (q)." if numbered else ""
    formats: dict[str, Any] = {"If in step with the city": about, "p": p_value, "q": p_value}
    return Table(title, columns, caption, formats, None if shapely.is_empty(places).any() or None in places else places)


def _rates_table(title: str, heading: str, names: Sequence[str], change: Change, rows: np.ndarray) -> Table:
    def if_comparable(values: np.ndarray) -> np.ndarray:
        return np.where(change.comparable, values, np.nan)[rows]

    columns = {
        heading: [names[row] for row in rows],
        "Earlier count": change.before[rows],
        "Later count": change.after[rows],
        "Change in rate": if_comparable(change.ratio - 1),
        "95% from": if_comparable(change.lower - 1),
        "95% to": if_comparable(change.upper - 1),
        "q": if_comparable(change.q),
        "Beyond chance": [{1: "up", -1: "down", 0: "no"}[sign] for sign in change.direction[rows]],
    }
    formats: dict[str, Any] = dict.fromkeys(("95% from", "95% to"), lambda share: signed(share + 1))
    formats["Change in rate"] = lambda share: NO_VALUE if np.isinf(share) else signed(share + 1)
    return Table(title, columns, formats=formats | {"q": p_value})


def _notes(found: Comparison) -> list[str]:
    history, overall = found.history, found.overall
    notes = [
        "The city and its categories have the exact conditional test of two counts, allowing for unequal lengths. q "
        "controls the false discovery rate at 5% within each list. The intervals are not adjusted.",
        f"The usual swings were learnt from {len(history)} pairs of stretches of "
        f"{count(len(history[0].after), found.past.unit)}, as far apart as the two periods. The overall test allows "
        f"{number(overall.dispersion[0])} times the Poisson variance."
        if history
        else NO_HISTORY,
        "Periods at different times of year also differ by season. To allow for that, compare with last year "
        "(COMPARE).",
    ]
    if found.ledger.areas:
        notes.insert(1, f"{SHARE_TEST} Its past is {found.past.span}.")
    return notes
