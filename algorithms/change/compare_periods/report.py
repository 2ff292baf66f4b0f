"""The findings of `compareperiods`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import shapely

from ....ui.charts import Bars, Chart, Forest, Lines, Pins, Series, close_ups
from ....ui.findings import Findings, Table
from ....ui.styles import MISSING, SERIES
from ....ui.words import NO_VALUE, count, number, p_is, p_value
from ...core.methods.change.change import Change
from ...core.methods.change.compare_periods import Comparison, Mover, movers, typical_and_busiest
from ...layers.areas import Areas
from ..shared.layers import ALL, Names
from ..shared.report import (
    NO_HISTORY,
    SHARE_TEST,
    about,
    half_recorded,
    late_reports,
    lost_locations,
    placed,
    rate_change,
    signed,
    stopped_reporting,
)
from . import layers

_NAMED, _LISTED, _MOST_LISTED, _CHARTED = 3, 8, 100, 15
_ALIKE = 0.12  # periods whose exposures differ by less, as months do, have their plain counts compared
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


def findings(found: Comparison, names: Names, filtered: bool) -> Findings:
    windows, overall, areas = found.windows, found.overall, names.areas
    sentences, charts = [_overall(found, filtered)], list[Chart]([_context(found)])
    sentences += stopped_reporting(found, areas) + lost_locations(found)
    if windows.after.numbers[-1] == found.ledger.recorded.numbers[-1]:
        sentences += late_reports(found.ledger)
    tables = [_rates_table("Overall", "", [ALL], overall, np.arange(1))]
    if names.kinds:
        change = found.by_kind
        rows = np.argsort(-(change.before + change.after), kind="stable")
        tables.append(_rates_table("By category", "Category", names.kinds, change, rows))
        charts += _category_charts(found, names.kinds, rows[:_CHARTED])
    if areas:
        sentence, maps, listed = _of_areas(found, areas)
        sentences, charts, tables = [*sentences, sentence], [*maps, *charts], [*tables, *listed]
    if len(names.kinds) > 1:
        among = count(len(names.kinds), "category", "categories")
        sentences.append(_summary(found.by_kind, among, lambda mover: names.kinds[mover.rows[0]]))
    if areas and len(names.kinds) > 1:
        cells = found.ledger.levels["cells"]

        def name(mover: Mover) -> str:
            return placed(names.kinds[cells.kind[mover.rows[0]]], areas.names[cells.area[mover.rows[0]]])

        sentences.append(_summary(found.by_cell, f"the categories within each {areas.noun}", name))
        if rises := _listed(found.by_cell, 1):
            places = areas.shapes[[cells.area[mover.rows[0]] for mover in rises]]
            tables.append(_movers_table(f"The largest rises by {areas.noun} and category", rises, name, places))
    if windows.days[0] > 300 > windows.days[1]:
        sentences.append(
            "The earlier period spans the seasons and the later does not, so part of a change may be seasonal."
        )
    numbers = {"days_before": windows.days[0], "days_after": windows.days[1], "dispersion": overall.dispersion[0]}
    return Findings(sentences, charts, tables, _notes(found), numbers)


def _overall(found: Comparison, filtered: bool) -> str:
    windows, change = found.windows, found.overall
    counts = (
        f"{count(change.after[0], 'incident')} in {windows.after.span}, against {change.before[0]:,} in "
        f"{windows.before.span}"
    )
    if np.isnan(change.ratio[0]):
        return f"There is nothing to compare: {counts}."
    verdict = {1: "Crime is up", -1: "Crime is down", 0: "No clear change"}[change.direction[0]]
    usual = "chance and the usual swings" if change.dispersion[0] > 1 else "chance"
    least = change.least_rise(0)
    shows = "" if change.direction[0] or np.isnan(least) else f" A rise to about {number(least)} would have shown."
    return (
        f"{half_recorded(found, filtered) or verdict}: {counts}. That is {rate_change(found)}, which is "
        f"{'beyond' if change.direction[0] else 'within'} {usual} ({p_is(change.p[0])}).{shows}"
    )


def _sureness(mover: Mover) -> str:
    return "beyond chance" if mover.flagged else "worth watching" if mover.unusual else "within chance"


def _summary(change: Change, among: str, name: Namer, cells: np.ndarray | None = None) -> str:
    """How many were flagged, the largest rises whether flagged or not, and what would have shown."""

    def told(mover: Mover) -> str:
        in_step = f", {about(mover.expected)} if in step with the city" if change.share else ""
        step = f"{number(mover.before)} to {number(mover.after)}"
        if abs(mover.at_earlier_rate - mover.before) > _ALIKE * mover.before:
            step = f"{number(mover.after)}, against {about(mover.at_earlier_rate)} at the earlier rate"
        return f"{name(mover)} ({step}{in_step}: {_sureness(mover)})"

    sizes = {verb: int((change.direction == sign).sum()) for sign, verb in ((1, "rose"), (-1, "fell"))}
    flagged = " and ".join(f"{size:,} {verb}" for verb, size in sizes.items() if size)
    parts = [f"Of {among}, {flagged or 'none changed'} beyond chance."]
    if rises := movers(change, 1, _NAMED, cells):
        parts.append(f"The largest {'rises' if rises[1:] else 'rise'}: {'; '.join(map(told, rises))}.")
    if sizes["fell"]:
        parts.append(f"The clearest fall: {told(movers(change, -1, 1, cells)[0])}.")
    least = [(change.expected[row], change.least_rise(row)) for row in ([] if flagged else typical_and_busiest(change))]
    if shown := list({f"from {about(due)} to {number(size)}": None for due, size in least if np.isfinite(size)}):
        where = [" in one of middling size", " in the busiest"] if shown[1:] else [""]
        parts.append(f"A rise would have shown {', or '.join(map(str.__add__, shown, where))}.")
    return " ".join(parts)


def _listed(change: Change, sign: int, cells: np.ndarray | None = None) -> list[Mover]:
    found = movers(change, sign, _MOST_LISTED, cells)
    return [mover for rank, mover in enumerate(found) if mover.flagged or rank < _LISTED]


def _of_areas(found: Comparison, areas: Areas) -> tuple[str, list[Chart], list[Table]]:
    change, windows, cells = found.by_area, found.windows, None if areas.gazetteer is None else areas.shapes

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
    return _summary(change, count(len(areas), areas.noun), name, cells), maps, tables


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
    columns = {
        heading: [names[row] for row in rows],
        "Earlier count": change.before[rows],
        "Later count": change.after[rows],
        "Change in rate": change.ratio[rows] - 1,
        "95% from": change.lower[rows] - 1,
        "95% to": change.upper[rows] - 1,
        "q": change.q[rows],
        "Beyond chance": [{1: "up", -1: "down", 0: "no"}[sign] for sign in change.direction[rows]],
    }
    formats: dict[str, Any] = dict.fromkeys(("95% from", "95% to"), lambda share: signed(share + 1))
    formats["Change in rate"] = lambda share: NO_VALUE if np.isinf(share) else signed(share + 1)
    return Table(title, columns, formats=formats | {"q": p_value})


def _context(found: Comparison) -> Lines:
    """Equal stretches counted back from the end, so that the two periods are seen among the usual swings."""
    windows, ledger = found.windows, found.ledger
    last = int(windows.after.numbers[-1])
    span = last - int(windows.before.numbers[0]) + 1
    step = 1 if ledger.recorded.unit != "day" or len(ledger.recorded) < 56 else 7 if span < 200 else 28
    steps = ledger.steps(step, max(2 * span, 52 * step if step < 28 else 0, 36) // step, last)
    starts = np.array([stretch.starts[0] for stretch in steps], "datetime64[D]")
    series = [Series("", found.totals(steps), colour="#666666")]
    sides = ("Earlier", windows.before, found.overall.before), ("Later", windows.after, found.overall.after)
    for (label, window, total), colour in zip(sides, SERIES):
        level = np.full(2, total[0] * step / len(window))
        series.append(Series(f"{label} period's average", level, colour=colour, x=window.starts[[0, -1]]))
    unit = ledger.recorded.unit if step == 1 else f"{step} days"
    return Lines("The two periods in context", starts, series, y_label=f"Incidents per {unit}")


def _category_charts(found: Comparison, names: Sequence[str], rows: np.ndarray) -> list[Chart]:
    change = found.by_kind
    columns = layers.change_columns(found, change)
    rates = [
        Series("Earlier", columns["rate_before"][1][rows], colour=MISSING),
        Series("Later", columns["rate_after"][1][rows], colour=SERIES[0]),
    ]
    charts: list[Chart] = [
        Bars("The largest categories", [names[row] for row in rows], rates, horizontal=True, x_label="Incidents a week")
    ]
    rows = rows[(change.lower[rows] > 0) & np.isfinite(change.upper[rows])]
    if len(rows):
        ratios = Series("", change.ratio[rows], change.lower[rows], change.upper[rows])
        label = "Later rate over earlier rate, with 95% interval"
        charts.insert(0, Forest("Change by category", [names[row] for row in rows], [ratios], 1.0, True, x_label=label))
    return charts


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
