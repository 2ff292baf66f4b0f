"""The sheet's tables. The report, the workbook and the briefing show the same ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .....ui.findings import Table
from .....ui.words import NO_VALUE, count, p_value
from ....core.methods.change.compstat import CITY, TOTAL, Movement, Sheet
from ....core.methods.change.offence_lines import Line
from ....core.methods.change.sheet_window import YEAR_TO_DATE, Window
from ....core.stats.significance import ratio
from ...shared.report import about, offence_name
from ..layers import NamedSheet

PAGE_ROWS = 400  # of areas' own sheets in the report; the workbook has all
_ACROSS = 9  # categories that fit across a page
# By sign, and by whether it is firm. All are pale enough for black figures.
_TINTS = {(1, True): "#f4a582", (1, False): "#fde5d6", (-1, True): "#a6cfe5", (-1, False): "#e0eef6"}
Tints = dict[tuple[str, int, int], str]  # by window, row and column


def tint(movement: Movement) -> str:
    return _TINTS[movement.sign, movement.firm]


def _tints(movements: Sequence[Movement]) -> Tints:
    return {(each.window.name, each.row, each.column): tint(each) for each in movements}


def step_name(sheet: Sheet) -> str:
    return "week" if sheet.ledger.recorded.unit == "day" else sheet.ledger.recorded.unit


def _short(window: Window) -> str:
    return "YTD" if window.name == YEAR_TO_DATE else window.name


def _usual(value: float) -> str:
    return NO_VALUE if np.isnan(value) else about(value)


def key(sheet: Sheet, colours: dict[str, list[str]]) -> str:
    """The windows' dates, and what the colours mean if any cell has one."""
    spans = "; ".join(f"{window.name}: {window.periods.span}" for window in sheet.windows)
    told = f"{spans[0].upper()}{spans[1:]}."
    if any(map(any, colours.values())):
        told += " Red is clearly up and blue clearly down, on the earlier count or on the usual level."
        told += " A pale colour may be chance."
    return f"{told} Earlier counts are as they stood at the same age." if sheet.ledger.delays else told


def offence_table(named: NamedSheet, row: int = CITY) -> Table:
    """Each offence and section, with its counts, earlier counts and plain percentages."""
    sheet, lines = named.sheet.headline if row == CITY else named.sheet, named.sheet.lines(row)
    tints = _tints([each for each in sheet.verdicts(row) if _shows_in_the_plain_change(each)])
    columns: dict[str, Any] = {"Offence": [_line_name(line, named.incidents.noun) for line in lines]}
    colours, changes = {}, []
    short_headings: dict[str, str] = {}
    for window in sheet.windows:
        now = np.array([line.of(window.count[row]) for line in lines])
        earlier = np.array([line.of(window.against[row]) for line in lines])
        name = window.name.capitalize()
        columns[name] = now
        colours[name] = [tints.get((window.name, row, line.column), "") for line in lines]
        if window.comparison:
            word = "last year" if window.yearly else "before"
            against, change = f"{_short(window)} {word}", f"{_short(window)} change"
            comparable = [line.can_be_compared(window.comparable, sheet.offences) for line in lines]
            columns |= {against: earlier, change: np.where(comparable, ratio(now, earlier) - 1, np.nan)}
            short_headings |= {against: word.capitalize(), change: "Change"}
            changes.append(change)
    whole = "The areas together" if named.sheet.inside_areas else "The whole city"
    title = whole if row == CITY else named.places[row]
    return Table(
        f"{title}, by offence",
        columns,
        key(sheet, colours),
        colours=colours,
        totals=[at for at, line in enumerate(lines) if line.role in ("section", "all")],
        changes=changes,
        short_headings=short_headings,
        leads=True,
    )


def _shows_in_the_plain_change(movement: Movement) -> bool:
    """A lasting fall can stand beside a small rise on the period before, where its colour would read as an error."""
    return bool(np.sign(movement.count - movement.window.against[movement.row, movement.column]) == movement.sign)


def _line_name(line: Line, noun: str) -> str:
    if line.role == "offence":
        return offence_name(line.name)
    return {"rest of section": f"Rest of {line.name.lower()}", "section": f"{line.name}, total", "all": f"All {noun}s"}[
        line.role
    ]


def kinds_in(sheet: Sheet, row: int) -> np.ndarray:
    """The total, then the categories that have priority or any figure in this row, in the agency's order."""
    columns = range(sheet.sizes.shape[1])
    return np.array([at for at in columns if at == TOTAL or sheet.has_priority(at) or sheet.sizes[row, at]])


def in_full(
    sheet: Sheet, title: str, keys: dict[str, Any], cells: tuple[Any, Any], *, percentages: bool = False
) -> Table:
    """Everything that the sheet holds of some cells, which are given by their rows and columns."""
    rows, kinds = np.broadcast_arrays(*cells)
    tints = _tints(sheet.coloured)
    columns, colours, formats, changes = dict(keys), {}, {}, []
    for window in sheet.windows:
        name, short = window.name.capitalize(), _short(window)
        columns[name] = window.count[rows, kinds]
        colours[name] = [tints.get((window.name, *cell), "") for cell in zip(rows.tolist(), kinds.tolist())]
        beside = {"before": window.previous, "last year": window.last_year, "usual": window.usual}
        if window.name == YEAR_TO_DATE:
            del beside["before"]
        if percentages:
            beside["change"] = np.where(window.comparable, ratio(window.count, window.against) - 1, np.nan)
            changes.append(f"{short} change")
        columns |= {
            f"{short} {word}": values[rows, kinds] for word, values in beside.items() if np.isfinite(values).any()
        }
        formats[f"{short} usual"] = _usual
    trends = {}
    if len(sheet.steps) > 1:
        trends[f"Last {count(len(sheet.steps), step_name(sheet))}"] = sheet.trend[rows, kinds]
    return Table(
        title,
        columns,
        key(sheet, colours),
        formats,
        colours=colours,
        trends=trends,
        most_rows=PAGE_ROWS,
        changes=changes,
    )


def city_in_full(named: NamedSheet, *, percentages: bool = False) -> Table:
    sheet = named.sheet.headline
    kinds = kinds_in(sheet, CITY)
    keys = {"Category": named.names.categories[kinds]}
    return in_full(
        sheet, "Every category, with last year and what is usual", keys, (CITY, kinds), percentages=percentages
    )


def area_in_full(named: NamedSheet, row: int) -> Table:
    kinds = kinds_in(named.sheet, row)
    table = in_full(named.sheet, named.places[row], {"Category": named.names.categories[kinds]}, (row, kinds))
    return replace(table, caption="")


def areas_table(named: NamedSheet, *, percentages: bool = False, with_empty: bool = True) -> Table:
    rows = np.flatnonzero(with_empty | (named.sheet.sizes[:, TOTAL] > 0) | (np.arange(len(named.places)) == CITY))
    table = in_full(
        named.sheet, "All incidents by area", {"Area": named.places[rows]}, (rows, TOTAL), percentages=percentages
    )
    return replace(table, places=named.shapes(rows))


def areas_by_category(named: NamedSheet) -> Table:
    kinds_of_rows = [kinds_in(named.sheet, row) for row in range(1, len(named.places))]
    rows = np.repeat(np.arange(1, len(named.places)), [len(kinds) for kinds in kinds_of_rows])
    kinds = np.concatenate(kinds_of_rows)
    keys = {"Area": named.places[rows], "Category": named.names.categories[kinds]}
    return in_full(named.sheet, "Each area by category", keys, (rows, kinds), percentages=True)


def matrix(named: NamedSheet) -> Table:
    """The main window's counts, with the priority offences and then the largest across the page."""
    sheet, main, categories = named.sheet, named.sheet.main, named.names.categories
    by_claim = sorted(
        kinds_in(sheet, CITY), key=lambda at: (at != TOTAL and not sheet.has_priority(at), -sheet.sizes[CITY, at])
    )
    shown, rest = sorted(by_claim[:_ACROSS]), by_claim[_ACROSS:]
    # A trailing space keeps a category apart from a heading of the same name.
    columns: dict[str, Any] = {"Area ": named.places} | {categories[kind]: main.count[:, kind] for kind in shown}
    if rest:
        columns["All the rest "] = main.count[:, rest].sum(axis=1)
    rows, tints = np.arange(len(named.places)), _tints(sheet.coloured)
    colours = {categories[kind]: [tints.get((main.name, row, kind), "") for row in rows.tolist()] for kind in shown}
    return Table(
        f"Area by category, {main.name}", columns, places=named.shapes(rows), colours=colours, most_rows=PAGE_ROWS
    )


def changes_table(named: NamedSheet, movements: Sequence[Movement], pinned: Sequence[int] = ()) -> Table:
    """`pinned` holds the rows of the sheet that are numbered on the map."""
    rows = np.array([each.row for each in movements])
    on_map = {"On the map": [str(pinned.index(row) + 1) if row in pinned else "" for row in rows]} if pinned else {}
    places = np.where((rows == CITY) & bool(named.sheet.inside_areas), "The areas together", named.places[rows])
    columns = on_map | {
        "Area": places,
        "Category": [named.names.categories[each.column] for each in movements],
        "Window": [each.window.name for each in movements],
        "Change": [_change(each) for each in movements],
        "Count": [each.count for each in movements],
        "Earlier": [each.earlier for each in movements],
        "Usual": [each.usual for each in movements],
        "If in step with the city": [each.window.tests.in_step[each.row, each.column] for each in movements],
        "q": [each.q for each in movements],
    }
    if (rows == CITY).all():
        del columns["If in step with the city"]
    return Table(
        "Changes beyond chance",
        columns,
        "Earlier is the period before. For months, the year to date and lasting changes it is last year.",
        {"Usual": _usual, "If in step with the city": _usual, "q": p_value},
        named.shapes(rows),
        {"Count": [tint(each) for each in movements]},
    )


def _change(movement: Movement) -> str:
    way = "up" if movement.sign > 0 else "down"
    return f"{way}, lasting" if movement.lasting else way if movement.firm else f"perhaps {way}"
