"""Tables as a formatted XLSX workbook. Text is stored as text, so nothing in it can be a formula."""

import io
import re
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from .findings import Table

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_MOST_CHARACTERS = 32_767  # in a cell
_BARS = "".join(map(chr, range(0x2581, 0x2589)))
_TEXT, _WHOLE, _ONE_DECIMAL, _THREE_DECIMALS, _CHANGE = "@", "#,##0", "#,##0.0", "0.000", "+0%;-0%;0%"
_HEADER_ROW, _HEADER_FILL = 3, "#e6e6e6"
_PAPER_CODES = {"Letter": 1, "A4": 9}


@dataclass(frozen=True, kw_only=True)
class _Look:
    number_format: str = _TEXT
    bold: bool = False
    points: int = 10
    ink: str = "#000000"
    fill: str = ""
    wrapped: str = ""  # the side that wrapped text keeps to


class _Cells:
    """Makes one sheet's cells. Each look is set up once, as that is the slow part."""

    def __init__(self, sheet: Any) -> None:
        self.sheet = sheet
        self._styled: dict[_Look, Any] = {}

    def number(self, value: float, look: _Look) -> Any:
        return self._cell(value if np.isfinite(value) else None, look)

    def text(self, value: object, look: _Look) -> Any:
        cell = self._cell(_NOT_XML.sub("", "" if value is None else str(value))[:_MOST_CHARACTERS], look)
        cell.data_type = "s"  # or openpyxl takes "=..." for a formula, and "#N/A" for an error
        return cell

    def _cell(self, value: object, look: _Look) -> Any:
        if look not in self._styled:
            model = self._styled[look] = WriteOnlyCell(self.sheet)
            model.number_format = look.number_format
            model.font = Font(name="Arial", size=look.points, bold=look.bold, color=_argb(look.ink))
            if look.fill:
                model.fill = PatternFill("solid", fgColor=_argb(look.fill))
            if look.wrapped:
                model.alignment = Alignment(horizontal=look.wrapped, vertical="top", wrap_text=True)
        cell = copy(self._styled[look])
        cell.value = value
        return cell


def _argb(colour: str) -> str:
    return f"FF{colour[1:7].upper()}"


def to_xlsx(tables: Mapping[str, Table], agency: str = "", paper: str | None = None) -> bytes:
    """A sheet for each table, under a name that a spreadsheet allows: short, and with no punctuation."""
    book = Workbook(write_only=True)
    book.properties.creator = "Crime Dynamics"
    for name, table in tables.items():
        sheet = book.create_sheet(name)
        _lay_out(sheet, table, paper)
        _fill(sheet, table, ": ".join(filter(None, [agency, table.title])))
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _lay_out(sheet: Any, table: Table, paper: str | None) -> None:
    widths = [_width(table, heading) for heading in table.columns]
    widths += [max(1.2 * trend.shape[1], 16) for trend in table.trends.values()]
    for column, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(column)].width = width
    caption_lines = 2 + int(len(table.caption) / sum(widths))
    for row, points in {1: 22, 2: 14 * caption_lines, _HEADER_ROW: 42}.items():
        sheet.row_dimensions[row].height = points

    last_column = get_column_letter(len(widths))
    last_row = _HEADER_ROW + len(next(iter(table.columns.values())))
    sheet.merged_cells.add(f"A2:{last_column}2")
    sheet.freeze_panes = f"A{_HEADER_ROW + 1}"
    if not table.totals:  # sorting would part the totals from their rows
        sheet.auto_filter.ref = f"A{_HEADER_ROW}:{last_column}{last_row}"

    sheet.print_title_rows = f"{_HEADER_ROW}:{_HEADER_ROW}"
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.page_setup.orientation = "landscape"
    sheet.page_setup.fitToHeight = 0
    sheet.page_setup.paperSize = _PAPER_CODES.get(paper or "")


def _width(table: Table, heading: str) -> float:
    """In characters."""
    if table.is_numeric(heading):
        return 10
    return min(max(len(str(value)) for value in (heading, *table.columns[heading])) * 1.15 + 3, 60)


def _fill(sheet: Any, table: Table, title: str) -> None:
    cells = _Cells(sheet)
    sheet.append([cells.text(title, _Look(bold=True, points=14))])
    sheet.append([cells.text(table.caption, _Look(number_format="General", wrapped="left"))])
    sides = {heading: "right" if table.is_numeric(heading) else "left" for heading in table.columns}
    sides |= dict.fromkeys(table.trends, "left")
    sheet.append([cells.text(name, _Look(bold=True, fill=_HEADER_FILL, wrapped=side)) for name, side in sides.items()])

    columns = [_column(cells, table, heading) for heading in table.columns]
    bars = _Look(points=8, ink="#0072b2")
    columns += [(cells.text(_bars(values), bars) for values in trend) for trend in table.trends.values()]
    for row in zip(*columns):
        sheet.append(row)


def _column(cells: _Cells, table: Table, heading: str) -> Iterator[Any]:
    values = table.columns[heading]
    fills = table.colours.get(heading, [""] * len(values))
    is_numeric = table.is_numeric(heading)
    number_format = _number_format(table, heading) if is_numeric else _TEXT
    for row, (value, fill) in enumerate(zip(values, fills)):
        bold = row in table.totals if table.totals else heading in table.colours
        look = _Look(number_format=number_format, bold=bold, fill=fill)
        yield cells.number(np.nan if value is None else float(value), look) if is_numeric else cells.text(value, look)


def _number_format(table: Table, heading: str) -> str:
    if heading in table.changes:
        return _CHANGE
    numbers = np.array(table.columns[heading], float)
    known = numbers[np.isfinite(numbers)]
    if (known == known.round()).all():
        return _WHOLE
    return _ONE_DECIMAL if known.max() > 1 else _THREE_DECIMALS


def _bars(values: np.ndarray) -> str:
    """A small chart in block characters, which every spreadsheet shows. It starts from zero."""
    heights = values * (len(_BARS) - 1) / (np.fmax.reduce(values, initial=0) or 1)
    return "".join(_BARS[round(height)] if height >= 0 else "\N{EM SPACE}" for height in heights.tolist())
