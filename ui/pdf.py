"""The report as a PDF, set by Qt's own text engine.

Qt would break a page anywhere, so each block is set by itself and placed here: a heading stays with what follows it,
a figure with its caption, and a long table repeats its heading row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from html import escape
from itertools import takewhile

import numpy as np
from qgis.PyQt.QtCore import QBuffer, QIODevice, QLocale, QMarginsF, QPointF, QRectF, Qt, QUrl
from qgis.PyQt.QtGui import QColor, QImage, QPageLayout, QPageSize, QPainter, QPdfWriter, QPen, QTextDocument

from . import markup
from .charts import Chart, Map, Multiples
from .drawing import COVER_WIDTH, WIDTH, picture_in
from .drawing.maps import aspect
from .findings import CAUTION, Findings, Report, Table
from .fonts import page_font
from .outline import Block, Bullets, Cover, Heading, by_topic, outline
from .styles import SERIES

_DOTS_PER_INCH = 96  # so that lengths are a browser's pixels
_MARGIN_MM, _FOOT, _GAP, _TALLEST_FIGURE = 15, 22, 9, 370
_TALL_CITY, _WIDE_MAP_INCHES = 1.15, 5.9  # a taller city's map stands beside the lists, and a wider one's above them
_LOGO_HEIGHT = 56
_FEWEST_ROWS = 3  # of a table, on a page
_STYLE = """
body { font-size: 12px; color: #222 } p { margin: 3px 0 } li { margin-bottom: 2px; font-size: 11px }
.h1 { font-size: 24px } .h2 { font-size: 20px } .h3 { font-size: 16px; margin-top: 10px } h4 { margin: 8px 0 2px }
.lead { font-size: 13px } .caption, .subject, .against, .label { color: #555; font-size: 10px }
.value { font-size: 22px } .label, .value, .verdict, .against { margin: 0 }
th, .row td { padding-left: 6px }
th { border-bottom: 1px solid #888; font-size: 11px } .row td { border-bottom: 1px solid #e2e2e2; font-size: 11px }
.dense th, .dense td { font-size: 8px; padding-left: 2px } .row td.number { white-space: nowrap }
.dense .number { font-size: 9px }
"""


@dataclass(frozen=True)
class _Piece:
    document: QTextDocument
    keep: bool = False  # on the page of the piece that follows
    new_page: bool = False
    split: Callable[[float], "tuple[_Piece, _Piece] | None"] = lambda room: None  # into what fits, and the rest

    @property
    def height(self) -> float:
        return self.document.size().height()


def to_pdf(report: Report, progress: Callable[[float], None] = lambda done: None) -> bytes:
    file = QBuffer()
    file.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(file)
    american = QLocale.system().measurementSystem() == QLocale.MeasurementSystem.ImperialUSSystem
    on_letter = report.letterhead.paper == "Letter" if report.letterhead.paper else american
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.Letter if on_letter else QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(*[_MARGIN_MM] * 4), QPageLayout.Unit.Millimeter)
    writer.setResolution(_DOTS_PER_INCH)
    writer.setTitle(f"{report.title}: {report.subject}")
    setter, blocks = _Setter(report, writer.width(), writer.height() - _FOOT), list(outline(report))
    pieces = [setter.heading()]
    for index, block in enumerate(blocks):
        progress(index / len(blocks))
        pieces += setter.pieces(block, setter.height - pieces[0].height - _GAP)
    pieces[-1] = replace(pieces[-1], keep=pieces[-1].height < setter.height / 2)
    pieces.append(setter.piece(f'<p class="caption">{CAUTION}</p>'))
    pages, painter = list(_paged(pieces, setter.height)), QPainter(writer)
    for number, page in enumerate(pages, 1):
        if number > 1:
            writer.newPage()
        name = escape(f"{report.title}: {report.subject}"[:120])
        mark = f'<b style="color:#a50f15">{escape(report.letterhead.mark)}</b> '
        foot = f'<p class="caption">{mark}{name}. Page {number} of {len(pages)}</p>'
        for top, piece in [*page, (setter.height + 6, setter.piece(foot))]:
            painter.save()
            painter.translate(0, top)
            piece.document.drawContents(painter, QRectF())
            painter.restore()
    painter.end()
    return bytes(file.data())


def _paged(pieces: list[_Piece], height: float) -> Iterator[list[tuple[float, _Piece]]]:
    page: list[tuple[float, _Piece]] = []
    top = 0.0
    waiting = pieces[::-1]
    while waiting:
        together = [*takewhile(lambda piece: piece.keep, reversed(waiting))]
        above, last = sum(piece.height + 2 for piece in together), waiting[-len(together) - 1]
        room = height - top - above
        if page and waiting[-1].new_page:
            room = 0
        if 0 < room < last.height and (halves := last.split(room)):
            waiting[-len(together) - 1 : len(waiting) - len(together)] = halves[::-1]
        elif page and room < last.height:
            yield page
            page, top = [], 0.0
            continue
        for _ in range(len(together) + 1):
            page.append((top, piece := waiting.pop()))
            top += piece.height + (2 if piece.keep else _GAP)
    yield page


class _Setter:
    def __init__(self, report: Report, width: int, height: int) -> None:
        self.report, self.width, self.height = report, width, height
        self._images: dict[str, QImage] = {}
        self._font = page_font()

    def heading(self) -> _Piece:
        report, head = self.report, self.report.letterhead
        lines = [f'<p style="color:#a50f15"><b>{escape(head.mark)}</b></p>'] if head.mark else []
        lines += [f'<p style="color:#555"><b>{escape(head.agency)}</b></p>'] if head.agency else []
        text = f'{"".join(lines)}<p class="h1"><b>{escape(report.title)}</b></p><p>{escape(report.subject)}</p>'
        if not head.logo:
            return self.piece(text)
        image = QImage.fromData(head.logo)
        logo = self._tag(image, min(_LOGO_HEIGHT / image.height(), self.width / 4 / image.width()))
        return self.piece(f'<table width="100%"><tr><td>{text}</td><td align="right">{logo}</td></tr></table>')

    def piece(self, html: str, *, keep: bool = False, new_page: bool = False, style: str = "") -> _Piece:
        document = QTextDocument()
        document.setDefaultFont(self._font)
        document.setDefaultStyleSheet(_STYLE + style)
        document.setDocumentMargin(0)
        for name in (name for name in self._images if f'"{name}"' in html):
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), self._images[name])
        document.setHtml(f"<body>{html}</body>")
        document.setTextWidth(self.width)
        return _Piece(document, keep, new_page)

    def pieces(self, block: Block, first_page: float) -> list[_Piece]:
        if isinstance(block, Heading):
            return [
                self.piece(
                    f'<p class="h{block.level}"><b>{escape(block.text)}</b></p>', keep=True, new_page=block.new_page
                )
            ]
        if isinstance(block, Cover):
            return [self._cover(block.findings, first_page)]
        if isinstance(block, Findings):
            return [self.piece(_boxed(markup.finding(block)), keep=bool(block.charts))]
        if isinstance(block, Bullets):
            return [self.piece(markup.bullets([line])) for line in block.lines]
        if isinstance(block, Table):
            return self._table(block)
        caption = f'<p class="caption">{escape(block.caption)}</p>' if block.caption else ""
        tallest = self.height / 1.7 if isinstance(block, Multiples) else _TALLEST_FIGURE
        return [self.piece(f"<p>{self._figure(block, WIDTH, self.width, tallest)}</p>{caption}")]

    def _cover(self, findings: Findings, room: float) -> _Piece:
        """Its text shrinks until it fits the page."""
        lead = "".join(f'<p class="lead"><b>{escape(text)}</b></p>' for text in by_topic(findings).get("", ()))
        tiles = [f'<td width="33%">{markup.tile(figure, self._sparkline)}</td>' for figure in findings.figures or ()]
        columns = markup.lists(findings)
        html = f'{_boxed(lead)}<table width="100%" cellpadding="8"><tr>{"".join(tiles)}</tr></table>'
        for chart in findings.charts:
            if isinstance(chart, Map) and aspect(chart, self.report.basemap) < _TALL_CITY:
                html += f'<p align="center">{self._figure(chart, _WIDE_MAP_INCHES, self.width, 0.47 * room)}</p>'
            else:
                columns = ["".join(columns), self._figure(chart, COVER_WIDTH, 0.55 * self.width, 0.78 * room)]
        cells = (
            f'<td width="{share}%" style="padding-right:{gap}px">{text}</td>'
            for share, gap, text in zip((44, 56), (20, 0), [*columns[:1], "".join(columns[1:])])
        )
        html += f'<table width="100%"><tr>{"".join(cells)}</tr></table>'
        sizes = (self.piece(html, style=f".line {{ font-size: {size}px; margin: 5px 0 }}") for size in range(14, 5, -1))
        return next((piece for piece in sizes if piece.height <= room), self.piece(html))

    def _table(self, table: Table) -> list[_Piece]:
        head, rows, caption = markup.table_rows(table, self._sparkline)
        kind = "row dense" if markup.is_dense(table) else "row"
        if markup.is_dense(table):  # or Qt would squeeze the rows' names to make room for the headings
            head = head.replace('<tr><th align="left">', '<tr><th align="left" width="110">')

        def part(first: int, stop: int) -> _Piece:
            title = f"<h4>{escape(table.title)}{', continued' if first else ''}</h4>" if table.title else ""
            grid = f'<table class="{kind}" width="100%" cellpadding="2" style="border-collapse:collapse">{head}'
            foot = f'<p class="caption">{caption}</p>' if stop >= len(rows) else ""
            return self.piece(f"{title}{grid}{''.join(rows[first:stop])}</table>{foot}")

        def rest(first: int) -> _Piece:
            piece = part(first, len(rows))

            def split(room: float) -> tuple[_Piece, _Piece] | None:
                stop = min(first + int((len(rows) - first) * room / piece.height), len(rows) - _FEWEST_ROWS)
                while stop - first >= 2 * _FEWEST_ROWS:
                    if (head := part(first, stop)).height <= room:
                        return head, replace(rest(stop), new_page=True)
                    stop -= 1
                return None

            return replace(piece, split=split)

        return [rest(0)]

    def _figure(self, chart: Chart, inches: float, width: float, height: float) -> str:
        image = QImage.fromData(picture_in(self.report, chart, inches)).convertToFormat(QImage.Format.Format_RGB32)
        return self._tag(image, min(width / image.width(), height / image.height()))

    def _sparkline(self, values: np.ndarray) -> str:
        image = QImage(4 * markup.SPARK_WIDTH, 4 * markup.SPARK_HEIGHT, QImage.Format.Format_RGB32)
        image.fill(Qt.GlobalColor.white)
        painter, points = QPainter(image), markup.spark_points(values)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(4, 4)
        painter.setPen(QPen(QColor(SERIES[0]), 1.2))
        for before, (x, y, joined) in zip([*points[:1], *points], points):
            painter.drawLine(QPointF(*before[:2]) if joined else QPointF(x, y), QPointF(x, y))
        painter.end()
        return self._tag(image, 0.18)

    def _tag(self, image: QImage, scale: float) -> str:
        self._images[name := f"image{len(self._images)}"] = image
        return f'<img src="{name}" width="{int(scale * image.width())}" height="{int(scale * image.height())}">'


def _boxed(html: str) -> str:
    return f'<table width="100%" cellpadding="7" bgcolor="#f3f8fb"><tr><td>{html}</td></tr></table>'
