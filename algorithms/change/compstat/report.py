"""The findings and the workbook of `compstat`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....ui.charts import Chart, Lines, Pins, Series
from ....ui.findings import Findings, Table
from ....ui.words import NO_VALUE, count, number, p_value
from ....ui.workbook import to_xlsx
from ...core.methods.change.compstat import USUAL_YEARS, YEAR_TO_DATE, Sheet, Window
from ...layers.results import Document
from ..shared.layers import Names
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

_TINTS = np.array(["", "#f4a582", "#a6cfe5"], object)  # by direction; pale enough for black figures
_NAMED, _PINNED = 4, 10
_PAGE_ROWS = 400  # of areas' own sheets in the report; the workbook has all
_ACROSS = 9  # categories that fit across a page
Finding = tuple[Window, int, int]


def findings(sheet: Sheet, names: Names, filtered: bool) -> Findings:
    main, areas, places = sheet.main, names.areas, layers.row_names(sheet, names)
    rises, falls = _changes(sheet, names, 1), _changes(sheet, names, -1)
    sentences = [_city(main, filtered), *_cautions(sheet, names)]
    if others := [_city(window, filtered) for window in sheet.windows if window is not main]:
        sentences.append(" ".join(others))
    for found, word in ((rises, "Up"), (falls, "Down")):
        if found:
            told = [_told(finding, names, places) for finding in found[:_NAMED]]
            more = f"; and {len(found) - _NAMED:,} more" if found[_NAMED:] else ""
            sentences.append(f"{word} beyond chance: {'; '.join(told)}{more}.")
        elif word == "Up" and main.comparison:
            sentences.append("Nothing is up beyond chance.")
    charts: list[Chart] = []
    tables = [_city_table(sheet, names)]
    if areas:
        pinned = np.array([row - 1 for row in _rising_areas(rises)[:_PINNED]], int)
        pins = [Pins(areas.shapes[pinned], places[pinned + 1], legend="Rises, as in the table")] if len(pinned) else []
        charts.append(layers.by_area(sheet, names).map("What changed beyond chance", pins=pins))
        tables.append(_areas_table(sheet, names, places))
    if areas and len(names.kinds) > 1:
        tables.append(_matrix(sheet, names, places))
    if rises or falls:
        tables.insert(1, _changes_table(rises, falls, names, places))
    if len(sheet.steps) > 1:
        starts, unit = np.array([step.starts[0] for step in sheet.steps]), _step(sheet)
        charts.append(Lines(f"All incidents by {unit}", starts, [Series("", sheet.trend[0, 0])], y_label="Incidents"))
    return Findings(sentences, charts, tables, _notes(sheet))


def area_pages(sheet: Sheet, names: Names) -> dict[str, Findings]:
    """Each area's own sheet; where there are too many, those in which something rose."""
    if names.areas is None or len(names.kinds) < 2:
        return {}
    rows = list(range(1, len(names.areas) + 1))
    told = f"Each {names.areas.noun} has its own sheet."
    if len(rows) > (most := max(_PAGE_ROWS // len(_kinds_in(sheet, 0)), 1)):
        rows = _rising_areas(sheet.findings(1))[:most]
        told = f"These are the sheets of {names.areas.noun}s with a rise. The workbook (WORKBOOK) has them all."
    tables = [area_sheet(sheet, names, row) for row in rows]
    return {f"Each {names.areas.noun} by category": Findings([told], tables=tables)} if tables else {}


def area_sheet(sheet: Sheet, names: Names, row: int) -> Table:
    kinds = _kinds_in(sheet, row)
    return _table(sheet, layers.row_names(sheet, names)[row], {"Category": names.categories[kinds]}, row, kinds)


def workbook(sheet: Sheet, names: Names) -> Document:
    places, rises, falls = layers.row_names(sheet, names), _changes(sheet, names, 1), _changes(sheet, names, -1)
    tables = {"City": _city_table(sheet, names)}
    if names.areas:
        tables["Areas"] = _areas_table(sheet, names, places)
    if names.areas and names.kinds:
        kinds = [_kinds_in(sheet, row) for row in range(1, len(places))]
        rows, kind = np.repeat(np.arange(1, len(places)), list(map(len, kinds))), np.concatenate(kinds)
        keys = {"Area": places[rows], "Category": names.categories[kind]}
        tables["Area by category"] = _table(sheet, "Each area by category", keys, rows, kind, _key(sheet))
    if rises or falls:
        tables["Changes"] = _changes_table(rises, falls, names, places)
    notes = _cautions(sheet, names)
    tables = {name: replace(table, caption=" ".join([table.caption, *notes])) for name, table in tables.items()}
    return Document(to_xlsx(tables))


def _changes(sheet: Sheet, names: Names, sign: int) -> list[Finding]:
    """A lone category is the total, so its change is told once."""
    found = sheet.findings(sign)
    named = {row for _, row, kind in found if kind} if len(names.kinds) == 1 else set()
    return [(window, row, kind) for window, row, kind in found if kind or row not in named]


def _cautions(sheet: Sheet, names: Names) -> list[str]:
    compared = [window.comparison for window in sheet.windows if window.comparison]
    stopped = dict.fromkeys(told for found in compared for told in stopped_reporting(found, names.areas))
    lost = [told for found in compared for told in lost_locations(found)]
    return [*late_reports(sheet.ledger), *stopped, *lost[:1]]


def _city(window: Window, filtered: bool) -> str:
    period = "The year to date" if window.name == YEAR_TO_DATE else f"The last {window.name.removeprefix('1 ')}"
    told = f"{period} ({window.periods.span}): {count(window.count[0, 0], 'incident')}"
    if window.comparison is None or np.isnan(window.q[0, 0]):
        return f"{told}, with nothing earlier to compare."
    verdict = {1: "up beyond chance", -1: "down beyond chance", 0: "no clear change"}[window.direction[0, 0]]
    doubt = half_recorded(window.comparison, filtered)
    doubt = (
        f" {doubt}." if doubt else f" {NO_HISTORY}" if window.direction[0, 0] and not window.comparison.history else ""
    )
    earlier, change = window.against[0, 0], rate_change(window.comparison)
    if earlier and len(set(window.comparison.windows.days)) > 1:
        change = f"{signed(window.count[0, 0] / earlier)} in the count, and {change}"
    return f"{told}, against {number(earlier)} {_earlier(window)}. That is {change}: {verdict}.{doubt}"


def _earlier(window: Window) -> str:
    return "last year" if window.yearly else "before"


def _told(finding: Finding, names: Names, places: np.ndarray) -> str:
    window, row, kind = finding
    what = names.categories[kind] if kind else "all incidents"
    what = placed(what, places[row]) if row else f"{what} overall"
    usual = "" if window.name == YEAR_TO_DATE else f", usually {about(window.usual[row, kind])}"
    return (
        f"{what} ({number(window.count[row, kind])} in {'the ' if window.name == YEAR_TO_DATE else ''}{window.name}, "
        f"{number(window.against[row, kind])} {_earlier(window)}{usual})"
    )


def _rising_areas(rises: list[Finding]) -> list[int]:
    return list(dict.fromkeys(row for _, row, _ in rises if row))


def _kinds_in(sheet: Sheet, row: int) -> np.ndarray:
    """The total, then the categories with any figure in this row, in the city's order of size."""
    order = np.argsort(-np.nan_to_num(sheet.windows[-1].count[0]), kind="stable")
    figures = [values[row] for window in sheet.windows for values in (window.count, window.previous, window.last_year)]
    return order[(np.nansum(figures, axis=0) > 0)[order] | (order == 0)]


def _step(sheet: Sheet) -> str:
    return "week" if sheet.ledger.recorded.unit == "day" else sheet.ledger.recorded.unit


def _usual(value: float) -> str:
    return NO_VALUE if np.isnan(value) else about(value)


def _table(sheet: Sheet, title: str, keys: dict[str, Any], rows: Any, kinds: Any, caption: str = "") -> Table:
    columns, colours, formats = dict(keys), {}, {}
    for window in sheet.windows:
        name, short = window.name.capitalize(), "YTD" if window.name == YEAR_TO_DATE else window.name
        beside = {"before": window.previous, "last year": window.last_year, "usual": window.usual}
        if window.name == YEAR_TO_DATE:
            del beside["before"]
        columns[name], colours[name] = window.count[rows, kinds], _TINTS[window.direction[rows, kinds]].tolist()
        columns |= {
            f"{short} {word}": values[rows, kinds] for word, values in beside.items() if np.isfinite(values).any()
        }
        formats[f"{short} usual"] = _usual
    trends = {f"Last {count(len(sheet.steps), _step(sheet))}": sheet.trend[rows, kinds]} if sheet.steps[1:] else {}
    return Table(title, columns, caption, formats, colours=colours, trends=trends, most_rows=_PAGE_ROWS)


def _key(sheet: Sheet) -> str:
    spans = "; ".join(f"{window.name}: {window.periods.span}" for window in sheet.windows)
    return (
        f"{spans[0].upper()}{spans[1:]}. Red is up beyond chance and blue is down; the rest is within chance. "
        "The newest counts may still grow as late reports come in."
    )


def _city_table(sheet: Sheet, names: Names) -> Table:
    kinds = _kinds_in(sheet, 0)
    return _table(sheet, "The whole city", {"Category": names.categories[kinds]}, 0, kinds, _key(sheet))


def _shapes(names: Names, rows: np.ndarray) -> np.ndarray | None:
    """None for the city, and for the incidents in no area."""
    return (
        np.concatenate([[None], names.areas.shapes, [None]])[rows] if names.areas and names.areas.has_shapes else None
    )


def _areas_table(sheet: Sheet, names: Names, places: np.ndarray) -> Table:
    rows = np.arange(len(places))
    return replace(
        _table(sheet, "All incidents by area", {"Area": places}, rows, 0, _key(sheet)), places=_shapes(names, rows)
    )


def _matrix(sheet: Sheet, names: Names, places: np.ndarray) -> Table:
    main, kinds = sheet.main, _kinds_in(sheet, 0)
    shown, rest = kinds[:_ACROSS], kinds[_ACROSS:]
    # A trailing space keeps a category apart from a heading of the same name.
    columns: dict[str, Any] = {"Area ": places} | {names.categories[kind]: main.count[:, kind] for kind in shown}
    if len(rest):
        columns["All the rest "] = main.count[:, rest].sum(axis=1)
    colours = {names.categories[kind]: _TINTS[main.direction[:, kind]].tolist() for kind in shown}
    shapes = _shapes(names, np.arange(len(places)))
    return Table(f"Area by category, {main.name}", columns, places=shapes, colours=colours, most_rows=_PAGE_ROWS)


def _changes_table(rises: list[Finding], falls: list[Finding], names: Names, places: np.ndarray) -> Table:
    found, pinned = [*rises, *falls], _rising_areas(rises)[:_PINNED]
    rows = np.array([row for _, row, _ in found])
    columns = {
        "On the map": [str(pinned.index(row) + 1) if row in pinned else "" for row in rows],
        "Area": places[rows],
        "Category": [names.categories[kind] for _, _, kind in found],
        "Window": [window.name for window, _, _ in found],
        "Change": ["up"] * len(rises) + ["down"] * len(falls),
    }
    figures = {
        "Count": "count",
        "Earlier": "against",
        "Usual": "usual",
        "If in step with the city": "in_step",
        "q": "q",
    }
    columns |= {
        heading: [getattr(window, name)[row, kind] for window, row, kind in found] for heading, name in figures.items()
    }
    if (shapes := _shapes(names, rows)) is None or not pinned:
        del columns["On the map"]
    return Table(
        "Changes beyond chance",
        columns,
        "Earlier is the period before, or last year for months and the year to date. Each finding comes once.",
        {"Usual": _usual, "If in step with the city": _usual, "q": p_value},
        shapes,
        {"Count": [_TINTS[window.direction[row, kind]] for window, row, kind in found]},
    )


def _notes(sheet: Sheet) -> list[str]:
    notes = [
        "Usual is the average of the year before the window, whatever the season. For the year to date it is the "
        f"average of the same dates in up to {USUAL_YEARS} earlier years. Days are set against the same weekdays of "
        "last year.",
        "The city and its categories are tested against the period before, and months and the year to date against "
        "last year, allowing for the usual swings. The false discovery rate is 5% within each window and list.",
    ]
    return [*notes, SHARE_TEST] if sheet.ledger.areas else notes
