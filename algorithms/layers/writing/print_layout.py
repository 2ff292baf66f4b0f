"""A report's first page as a print layout that the analyst can edit.

It is written as the project's XML, because QGIS's layout classes belong to the main thread and a run does not.
"""

import uuid
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from qgis.core import QgsMapLayer, QgsRectangle
from qgis.PyQt.QtXml import QDomDocument, QDomElement

from ....ui.findings import Report, Table
from ....ui.outline import by_topic

_PAGE, _MAP, _LABEL = 65638, 65639, 65641  # QGIS's numbers for the kinds of item
_LEFT, _RIGHT = "1", "2"  # Qt's numbers for the alignments
# In millimetres.
_PAPERS = {"A4": (210.0, 297.0), "Letter": (215.9, 279.4)}
_MARGIN, _FIRST_COLUMN, _TABLE_ROW, _LISTS_WIDTH = 12, 44, 3.4, 100


class _Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def add_layout(document: QDomDocument, report: Report, layers: Sequence[QgsMapLayer], extent: QgsRectangle) -> None:
    layouts = _element(document.documentElement(), "Layouts")
    layout = _element(layouts, "Layout", {"name": "Page one", "units": "mm", "printResolution": "300"})
    paper_width, paper_height = _PAPERS[report.letterhead.paper or "A4"]
    _item(_element(layout, "PageCollection"), _PAGE, "", _Box(0, 0, paper_width, paper_height))
    page, head, width = report.findings, report.letterhead, paper_width - 2 * _MARGIN
    topics = by_topic(page)

    _label(layout, "Title", report.title, _Box(_MARGIN, 10, width, 10), 18, bold=True)
    subject = ". ".join(filter(None, [head.agency, report.subject, head.mark]))
    _label(layout, "Subject", subject, _Box(_MARGIN, 20, width, 6), 9)
    _label(layout, "Lead", " ".join(topics.pop("", ())), _Box(_MARGIN, 27, width, 15), 11, bold=True)
    top = 42.0
    if figures := page.figures:
        step = width / len(figures)
        for index, figure in enumerate(figures):
            left, words = _MARGIN + index * step, "\n".join([figure.label, figure.verdict, *figure.against])
            _label(layout, figure.label, figure.value, _Box(left, top, step - 2, 8), 16, bold=True)
            _label(layout, f"{figure.label}, in words", words, _Box(left, top + 8, step - 2, 22), 8)
        top += 31
    for table in page.tables:
        top = _table(layout, table, top, width) + 4

    height = paper_height - _MARGIN - top
    lists = "\n\n".join("\n".join([topic.upper(), *lines]) for topic, lines in topics.items())
    _label(
        layout, "What is new, and what to do", lists, _Box(_MARGIN, top, _LISTS_WIDTH if layers else width, height), 7
    )
    if layers:
        _map(layout, layers, extent, _Box(_MARGIN + _LISTS_WIDTH + 3, top, width - _LISTS_WIDTH - 3, height))


def _table(layout: QDomElement, table: Table, top: float, width: float) -> float:
    """A label for each column. Returns where the table ends."""
    rows = table.text_rows()[: table.most_rows]
    height = _TABLE_ROW * (len(rows) + 1)
    step = (width - _FIRST_COLUMN) / max(len(table.columns) - 1, 1)
    for index, heading in enumerate(table.columns):
        # A cell that wrapped would put its column out of line, so a long one is cut.
        cells = [table.short_headings.get(heading, heading), *(" ".join(row[index].split())[:32] for row in rows)]
        box = _Box(_MARGIN + _FIRST_COLUMN + (index - 1) * step, top, step, height)
        if index == 0:
            box = _Box(_MARGIN, top, _FIRST_COLUMN + step, height)
        _label(layout, heading, "\n".join(cells), box, 7, right=table.is_numeric(heading))
    return top + height


def _element(parent: QDomElement, tag: str, attributes: Mapping[str, str] | None = None) -> QDomElement:
    element = parent.ownerDocument().createElement(tag)
    for name, value in (attributes or {}).items():
        element.setAttribute(name, "".join(letter for letter in value if letter == "\n" or letter.isprintable()))
    parent.appendChild(element)
    return element


def _item(parent: QDomElement, kind: int, name: str, box: _Box, **attributes: str) -> QDomElement:
    place = {"position": f"{box.left},{box.top},mm", "size": f"{box.width},{box.height},mm", "visibility": "1"}
    key = {"type": str(kind), "id": name, "uuid": f"{{{uuid.uuid4()}}}", "zValue": str(parent.childNodes().count())}
    return _element(parent, "LayoutItem", key | place | attributes)


def _label(
    layout: QDomElement, name: str, text: str, box: _Box, points: int, *, bold: bool = False, right: bool = False
) -> None:
    # A label runs what stands between [% and %] as an expression.
    text = "".join(letter for letter in text if letter == "\n" or letter.isprintable()).replace("[%", "[ %")
    side = _RIGHT if right else _LEFT
    label = _item(layout, _LABEL, name, box, labelText=text, halign=side, valign="32", background="false")
    font = {"fontFamily": "Arial", "fontSize": str(points), "fontSizeUnit": "Point"}
    look = {"fontWeight": "75" if bold else "50", "textColor": "34,34,34,255", "textOpacity": "1"}
    _element(label, "text-style", font | look)


def _map(layout: QDomElement, layers: Sequence[QgsMapLayer], extent: QgsRectangle, box: _Box) -> None:
    item = _item(layout, _MAP, "Map", box, keepLayerSet="true", drawCanvasItems="false")
    scale = max(extent.width() / box.width, extent.height() / box.height)
    view = QgsRectangle.fromCenterAndSize(extent.center(), scale * box.width, scale * box.height)
    bounds = {"xmin": view.xMinimum(), "ymin": view.yMinimum(), "xmax": view.xMaximum(), "ymax": view.yMaximum()}
    _element(item, "Extent", {side: repr(value) for side, value in bounds.items()})
    shown = _element(item, "LayerSet")
    for layer in layers:
        entry = _element(shown, "Layer", {"name": layer.name(), "provider": "ogr"})
        entry.appendChild(entry.ownerDocument().createTextNode(layer.id()))
