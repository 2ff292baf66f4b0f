"""The findings and the workbook of `compstat`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .....ui.charts import Chart, Lines, Pins, Series
from .....ui.findings import Excerpt, Findings, Table
from ....core.house_style import house_style
from ....core.methods.change.compstat import CITY, FIRM_Q, TOTAL, Movement
from ....core.methods.change.lasting_shifts import LEAST_SHIFT
from ....core.methods.change.sheet_window import USUAL_YEARS
from ....layers.results import Document
from ...shared.report import SHARE_TEST, rate_change, rate_interval
from .. import layers
from ..layers import NamedSheet
from . import tables, words

_NAMED, _PINNED = 4, 10
_PRIVATE_CELLS = (
    "Cells are not broken down by offence, because a sexual, domestic or child offence could then point to a home. "
    "Give areas (AREAS) for that."
)


def findings(named: NamedSheet) -> Findings:
    sheet, areas = named.sheet.headline, named.areas
    rises, falls = named.sheet.movements(1), named.sheet.movements(-1)
    sentences = [words.total(named, sheet.main), *words.cautions(named)]
    if others := [words.total(named, window) for window in sheet.windows if window is not sheet.main]:
        sentences.append(" ".join(others))
    sentences += _what_moved(named, rises, falls)

    pinned = _rising_areas(rises)[:_PINNED] if areas and areas.has_shapes else []
    charts = [*_map(named, pinned), *_trend(named)]
    shown = [tables.offence_table(named)]
    shown += [tables.changes_table(named, [*rises, *falls], pinned)] if rises or falls else []
    shown.append(tables.city_in_full(named))
    shown += [tables.areas_table(named)] if areas else []
    shown += [tables.matrix(named)] if _has_area_sheets(named) else []
    return Findings(
        sentences,
        charts,
        shown,
        _notes(named),
        items=[words.item(named, movement) for movement in [*rises, *falls]],
        excerpt=_excerpt(named, [*rises, *falls]),
    )


def _what_moved(named: NamedSheet, rises: Sequence[Movement], falls: Sequence[Movement]) -> list[str]:
    def told(movements: list[Movement]) -> str:
        """Priority rises are all named, however many."""
        due = [each for each in movements[_NAMED:] if each.sign > 0 and named.sheet.has_priority(each.column)]
        shown = [*movements[:_NAMED], *due[:_PINNED]]
        more = f" The table has {len(movements) - len(shown):,} more." if len(movements) > len(shown) else ""
        return " ".join(words.sentence(named, each) for each in shown) + more

    sentences = []
    if firm := [each for each in rises if each.firm]:
        sentences.append(told(firm))
    elif named.sheet.main.comparison:
        sentences.append("Nothing is clearly up.")
    if unsure := [each for each in rises if not each.firm]:
        sentences.append(f"Worth watching, though among so many figures it may be chance. {told(unsure)}")
    if firm := [each for each in falls if each.firm]:
        sentences.append(told(firm))
    return sentences


def _rising_areas(rises: Sequence[Movement]) -> list[int]:
    return list(dict.fromkeys(each.row for each in rises if each.row != CITY))


def _has_area_sheets(named: NamedSheet) -> bool:
    return named.areas is not None and len(named.names.kinds) > 1 and not named.names.nameable_in


def _map(named: NamedSheet, pinned: list[int]) -> list[Chart]:
    if named.areas is None:
        return []
    rows = np.array(pinned, int)
    pins = [Pins(named.areas.shapes[rows - 1], named.places[rows], legend="Rises, as in the table")] if pinned else []
    return [layers.by_area(named).map("What changed beyond chance", pins=pins)]


def _trend(named: NamedSheet) -> list[Chart]:
    sheet = named.sheet.headline
    if len(sheet.steps) < 2:
        return []
    starts = np.array([step.starts[0] for step in sheet.steps])
    series = [Series("", sheet.trend[CITY, TOTAL])]
    return [Lines(f"All incidents by {tables.step_name(sheet)}", starts, series, y_label="Incidents")]


def _excerpt(named: NamedSheet, movements: list[Movement]) -> Excerpt:
    sheet = named.sheet.headline
    shown = [tables.changes_table(named, movements)] if movements else []
    shown = [
        replace(table, columns={name: cells for name, cells in table.columns.items() if name != "q"}) for table in shown
    ]
    shown.append(tables.city_in_full(named))
    if named.areas and named.areas.cells is None:
        shown.append(replace(tables.areas_table(named, with_empty=False), caption=""))
    tests = [
        f"{words.period(window).capitalize()}: {rate_change(comparison)} ({rate_interval(comparison)})."
        for window in sheet.windows
        if (comparison := window.comparison) and np.isfinite(comparison.overall.p[0])
    ]
    return Excerpt(
        sentences=[words.total(named, sheet.main)], tables=shown, evidence=" ".join([*tests, *_method(named)])
    )


def area_pages(named: NamedSheet) -> dict[str, Findings]:
    """Each area's own sheet; where there are too many, those in which something rose."""
    if named.areas is None or not _has_area_sheets(named):
        return {}
    noun, rows = named.areas.noun, list(range(1, len(named.areas) + 1))
    told = f"Each {noun} has its own sheet."
    if len(rows) > (most := max(tables.PAGE_ROWS // len(tables.kinds_in(named.sheet, CITY)), 1)):
        rows = _rising_areas(named.sheet.movements(1))[:most]
        told = f"These are the sheets of {noun}s with a rise. The workbook (WORKBOOK) has them all."
    sheets = [tables.area_in_full(named, row) for row in rows]
    return {f"Each {noun} by category": Findings([told], tables=sheets)} if sheets else {}


def workbook(named: NamedSheet) -> Document:
    from .....ui.workbook import to_xlsx

    sheets: dict[str, Table] = {
        "Offences": tables.offence_table(named),
        "City": tables.city_in_full(named, percentages=True),
    }
    if named.areas:
        sheets["Areas"] = tables.areas_table(named, percentages=True)
    if named.areas and named.names.kinds and not named.names.nameable_in:
        sheets["Area by category"] = tables.areas_by_category(named)
    if movements := [*named.sheet.movements(1), *named.sheet.movements(-1)]:
        sheets["Changes"] = tables.changes_table(named, movements)
    notes = words.cautions(named)
    sheets = {name: replace(table, caption=" ".join([table.caption, *notes])) for name, table in sheets.items()}
    return Document(to_xlsx(sheets, house_style().name, house_style().paper))


def _method(named: NamedSheet) -> list[str]:
    notes = [
        "The city and its categories are tested against the period before, and months and the year to date against "
        f"last year, allowing for the usual swings. The false discovery rate is 5% within each list, and {FIRM_Q:.1%} "
        "for a change that is called up or down. A return to the median of the four periods before is no change, and "
        "nor is one event with many victims.",
        f"A lasting change lies {LEAST_SHIFT:.0%} or more from both the usual level and last year, and beyond the "
        "noise from one week to the next.",
    ]
    return [*notes, SHARE_TEST] if named.areas else notes


def _notes(named: NamedSheet) -> list[str]:
    notes = [
        "Usual is the average of the year before the window, whatever the season. For the year to date it is the "
        f"average of the same dates in up to {USUAL_YEARS} earlier years. Days are set against the same weekdays of "
        "last year.",
        *_method(named),
    ]
    if named.sheet.ledger.late_allowance(named.sheet.main.periods) < 1:
        notes.append(
            "The newest counts grow as late reports come in, so a fall that those could explain is not called one. "
            "With a report date (REPORTED_FIELD), like is compared with like."
        )
    return [*notes, _PRIVATE_CELLS] if named.names.nameable_in else notes
