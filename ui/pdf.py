"""The report as a PDF, set by Qt's own text engine.

Qt would break a page anywhere, so each block is set by itself and placed here: a heading stays with what follows it,
a figure with its caption, and a long table repeats its heading row.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from itertools import accumulate, takewhile

import numpy as np
from qgis.PyQt.QtCore import QBuffer, QIODevice, QLocale, QMarginsF, QPointF, QRectF, Qt, QUrl
from qgis.PyQt.QtGui import QColor, QImage, QPageLayout, QPageSize, QPainter, QPdfWriter, QPen, QTextDocument

from . import markup
from .charts import Chart
from .cover import chart_box
from .drawing import WIDTH, picture_in
from .findings import CAUTION, Findings, Report, Table
from .fonts import page_font
from .outline import Bullets, Cover, Heading, outline
from .styles import SERIES

_DOTS_PER_INCH = 96  # so that lengths are a browser's pixels
_MARGIN_MM, _FOOT, _GAP = 15, 22, 9
_TALLEST_FIGURE = 0.7  # of a page
_LEAST_FILL = 0.4  # of any page. To reach it, the pages are set at the first of these scales that does.
_SCALES = (1.0, 0.97, 0.94, 0.91, 0.88, 0.85)
# The size of a cover's type and the space around its lines, from the loosest setting to the tightest.
_COVER_SETTINGS = (
    (15, 8),
    (14, 7),
    (14, 4),
    (13, 6),
    (13, 4),
    (12, 6),
    (12, 4),
    (12, 2),
    (11, 4),
    (11, 2),
    (10, 4),
    (10, 2),
    (9, 2),
    (9, 1),
)
_READABLE = _COVER_SETTINGS.index((12, 4))
_LOGO_HEIGHT, _CAPTION_HEIGHT, _LEAST_CHART_SCALE = 56, 24, 0.85
_FEWEST_ROWS = 3  # of a table, on a page
_STYLE = """
body { font-size: 12px; color: #222 } p { margin: 3px 0 } li { font-size: 10px }
.h1 { font-size: 24px } .h2 { font-size: 20px } .h3 { font-size: 16px; margin-top: 10px }
.h4 { font-size: 13px; font-weight: bold; margin: 8px 0 2px }
.lead { font-size: 14px } .caption, .subject, .against, .label { color: #555; font-size: 10px }
.value { font-size: 22px } .label, .value, .verdict, .against { margin: 0 }
th, .row td { padding-left: 4px; padding-right: 3px }
th { border-bottom: 1px solid #888; font-size: 11px } .row td { border-bottom: 1px solid #e2e2e2; font-size: 11px }
.dense th, .dense td { font-size: 9px; padding-left: 2px; padding-right: 1px } .dense th.number { padding-left: 8px }
.row td.number { white-space: nowrap }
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

    @property
    def advance(self) -> float:
        """Its height and the space below it."""
        return self.height + (2 if self.keep else _GAP)


@dataclass(frozen=True)
class _Page:
    pieces: list[_Piece]
    tops: list[float]
    scale: float

    @classmethod
    def of(cls, pieces: list[_Piece], scale: float = 1.0) -> "_Page":
        return cls(pieces, [0.0, *accumulate(piece.advance for piece in pieces[:-1])], scale)

    @property
    def height(self) -> float:
        return self.tops[-1] + self.pieces[-1].height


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
    caution = setter.piece(f'<p class="caption">{CAUTION}</p>')
    pages, pieces = [], [setter.heading()]
    for index, block in enumerate(blocks):
        progress(index / len(blocks))
        if isinstance(block, Cover):
            room = setter.height - pieces[0].height - caution.height - 2 * _GAP
            pages, pieces = [_Page.of([*pieces, setter.cover(block.findings, room), caution])], []
        else:
            pieces += setter.pieces(block)
    if pieces and not pages:
        pieces[-1] = replace(pieces[-1], keep=pieces[-1].height < setter.height / 2)
        pieces.append(caution)
    if pieces:
        pages += _well_filled([*pieces[:-1], replace(pieces[-1], keep=False)], setter.height)
    _paint(writer, setter, pages)
    return bytes(file.data())


def _paint(writer: QPdfWriter, setter: "_Setter", pages: list[_Page]) -> None:
    report, painter = setter.report, QPainter(writer)
    name = escape(f"{report.title}: {report.subject}"[:120])
    mark = f'<b style="color:#a50f15">{escape(report.letterhead.mark)}</b> '

    def draw(piece: _Piece, top: float, scale: float) -> None:
        painter.save()
        painter.translate(setter.width * (1 - scale) / 2, top * scale)
        painter.scale(scale, scale)
        piece.document.drawContents(painter, QRectF())
        painter.restore()

    for number, page in enumerate(pages, 1):
        if number > 1:
            writer.newPage()
        for top, piece in zip(page.tops, page.pieces):
            draw(piece, top, min(page.scale, setter.height / page.height))
        draw(setter.piece(f'<p class="caption">{mark}{name}. Page {number} of {len(pages)}</p>'), setter.height + 6, 1)
    painter.end()


def _well_filled(pieces: list[_Piece], height: float) -> list[_Page]:
    """A little smaller, where that saves a page from being nearly blank."""
    settings = []
    for scale in _SCALES:
        pages = [_Page.of(page, scale) for page in _paged(pieces, height / scale)]
        least_fill = min(page.height * scale for page in pages) / height
        if least_fill >= _LEAST_FILL or len(pages) == 1:
            return pages
        settings.append((least_fill, pages))
    return max(settings, key=lambda setting: setting[0])[1]


def _paged(pieces: list[_Piece], height: float) -> Iterator[list[_Piece]]:
    page: list[_Piece] = []
    top = 0.0
    waiting = pieces[::-1]
    while waiting:
        together = [*takewhile(lambda piece: piece.keep, reversed(waiting))]
        above, last = sum(piece.advance for piece in together), waiting[-len(together) - 1]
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
            page.append(waiting.pop())
            top += page[-1].advance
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
        html = html.replace("<h4>", '<p class="h4">').replace("</h4>", "</p>")  # Qt sizes a heading by its own rule
        document.setHtml(f"<body>{html}</body>")
        document.setTextWidth(self.width)
        return _Piece(document, keep, new_page)

    def pieces(self, block: Heading | Findings | Bullets | Table | Chart) -> list[_Piece]:
        if isinstance(block, Heading):
            return [
                self.piece(
                    f'<p class="h{block.level}"><b>{escape(block.text)}</b></p>', keep=True, new_page=block.new_page
                )
            ]
        if isinstance(block, Findings):
            return [self.piece(_boxed(markup.finding(block)), keep=bool(block.charts))]
        if isinstance(block, Bullets):
            return [self.piece(markup.bullets([line])) for line in block.lines]
        if isinstance(block, Table):
            return self._table(block)
        caption = f'<p class="caption">{escape(block.caption)}</p>' if block.caption else ""
        figure = self._figure(picture_in(self.report, block, WIDTH), self.width, _TALLEST_FIGURE * self.height)
        return [self.piece(f"<p>{figure}</p>{caption}")]

    def cover(self, findings: Findings, room: float) -> _Piece:
        """In the largest type that fits the page."""
        html = _boxed(markup.lead(findings))
        if figures := findings.figures:
            share = 100 // len(figures)
            tiles = "".join(f'<td width="{share}%">{markup.tile(figure, self._sparkline)}</td>' for figure in figures)
            html += f'<table width="100%" cellpadding="5"><tr>{tiles}</tr></table>'
        for table in findings.tables:
            head, rows, caption = markup.table_rows(table, self._sparkline, markup.column_shares(table, self.width / 7))
            html += f"<h4>{escape(table.title)}</h4>" if table.title else ""
            html += f'{_grid("row", head, rows, padding=0)}<p class="caption">{caption}</p>'
        html += self._lists_and_charts(findings, room - self.piece(html).height - _GAP)

        is_dense = any(map(markup.is_dense, findings.tables))

        @cache
        def set_in(of_lists: int, of_table: int) -> _Piece:
            """Each is a position among the settings."""
            (size, space), (table_size, table_space) = _COVER_SETTINGS[of_lists], _COVER_SETTINGS[of_table]
            style = f".line {{ font-size: {size}px; margin: {space}px 0 }} .h4 {{ font-size: {size + 1}px }}"
            padding = f"padding-top: {table_space // 3}px; padding-bottom: {table_space // 3}px"
            style += f"th, .row td {{ font-size: {min(table_size, 11 if is_dense else 12)}px; {padding} }}"
            return self.piece(html, style=style)

        def fits(of_lists: int, of_table: int) -> bool:
            return set_in(of_lists, of_table).height <= room

        of_table = bisect_left(range(len(_COVER_SETTINGS) - 1), True, key=lambda at: fits(at, at))
        # Where the table and the map fill the page, short lists need not be as small as the table.
        has_room = of_table > _READABLE and fits(_READABLE, of_table)
        return set_in(_READABLE if has_room else of_table, of_table)

    def _lists_and_charts(self, findings: Findings, room: float) -> str:
        box, lists, charts = chart_box(findings, self.report.basemap), markup.lists(findings), ""
        # A chart that is a little too tall for this paper gives way, or all the type would shrink in vain.
        tallest = max(room - _CAPTION_HEIGHT, _LEAST_CHART_SCALE * box.height * _DOTS_PER_INCH)
        for chart in findings.charts:
            picture = picture_in(self.report, chart, box.drawn_width, box.drawn_height)
            charts += f'<p align="center">{self._figure(picture, box.share * self.width - 6, tallest)}</p>'
            charts += f'<p class="caption">{escape(chart.caption)}</p>' if chart.caption else ""
        if not charts:
            return "".join(lists)
        if not box.above:
            return _side_by_side("".join(lists), charts, box.share)
        lengths = list(accumulate(map(len, lists), initial=0))
        half = min(range(len(lengths)), key=lambda at: abs(2 * lengths[at] - lengths[-1] - 1))
        return charts + _side_by_side("".join(lists[:half]), "".join(lists[half:]), 0.5)

    def _table(self, table: Table) -> list[_Piece]:
        letters = self.width / (5.2 if markup.is_dense(table) else 6.2)
        head, rows, caption = markup.table_rows(table, self._sparkline, markup.column_shares(table, letters))
        kind = "row dense" if markup.is_dense(table) else "row"

        def part(first: int, stop: int) -> _Piece:
            title = f"<h4>{escape(table.title)}{', continued' if first else ''}</h4>" if table.title else ""
            foot = f'<p class="caption">{caption}</p>' if stop >= len(rows) else ""
            return self.piece(
                f"{title}{_grid(kind, head, rows[first:stop], padding=1 if 'dense' in kind else 2)}{foot}"
            )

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

    def _figure(self, picture: bytes, width: float, height: float) -> str:
        image = QImage.fromData(picture).convertToFormat(QImage.Format.Format_RGB32)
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


def _grid(kind: str, head: str, rows: list[str], *, padding: int) -> str:
    opening = f'<table class="{kind}" width="100%" cellpadding="{padding}" style="border-collapse:collapse">'
    return f"{opening}{head}{''.join(rows)}</table>"


def _side_by_side(left: str, right: str, right_share: float) -> str:
    cells = f'<td width="{1 - right_share:.0%}" style="padding-right:12px">{left}</td>'
    cells += f'<td width="{right_share:.0%}">{right}</td>'
    return f'<table width="100%" cellspacing="0" style="margin-top:6px"><tr>{cells}</tr></table>'
