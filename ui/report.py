"""The report: one HTML file that needs nothing else."""

import base64
from collections.abc import Callable
from html import escape
from pathlib import Path

import numpy as np

from . import markup
from .charts import Chart
from .cover import chart_box
from .drawing import WIDTH, picture_in
from .findings import CAUTION, Findings, Report, Table
from .outline import Block, Bullets, Cover, Heading, outline

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_LEAST_LETTERS = 5  # the width of a short heading, in its smaller type


def to_html(report: Report, progress: Callable[[float], None] = lambda done: None) -> str:
    blocks = list(outline(report))
    body = [_heading(report)]
    for index, block in enumerate(blocks):
        progress(index / len(blocks))
        body.append(_set(block, report, f"part{index}"))
        if isinstance(block, Cover) and len(report.parts) > 2:
            body.append(_contents(blocks))
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    if paper := report.letterhead.paper:
        style += f"@page {{ size: {paper}; }}\n"
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(report.title)}</title><style>\n{style}</style></head>\n<body>\n"
        + "\n".join(body)
        + f"\n<footer>{CAUTION} Made with Crime Dynamics for QGIS.</footer>\n</body></html>\n"
    )


def _heading(report: Report) -> str:
    head = report.letterhead
    logo = f'<img class="logo" alt="" src="{_as_address(head.logo)}">' if head.logo else ""
    agency = f'<p class="agency">{escape(head.agency)}</p>' if head.agency else ""
    mark = f'<p class="mark">{escape(head.mark)}</p>' if head.mark else ""
    return f'{mark}{logo}{agency}<h1>{escape(report.title)}</h1><p class="subject">{escape(report.subject)}</p>'


def _as_address(picture: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(picture).decode()


def _set(block: Block, report: Report, anchor: str) -> str:
    if isinstance(block, Heading):
        return f'<h{block.level} id="{anchor}">{escape(block.text)}</h{block.level}>'
    if isinstance(block, Cover):
        return _cover(block.findings, report)
    if isinstance(block, Findings):
        return f'<div class="finding">{markup.finding(block)}</div>'
    if isinstance(block, Bullets):
        return markup.bullets(block.lines)
    return _table(block) if isinstance(block, Table) else _figure(block, picture_in(report, block, WIDTH))


def _contents(blocks: list[Block]) -> str:
    links = (
        f'<li class="level{block.level}"><a href="#part{index}">{escape(block.text)}</a></li>'
        for index, block in enumerate(blocks)
        if isinstance(block, Heading) and block.level < 4
    )
    return f"<nav><h4>Contents</h4><ul>{''.join(links)}</ul></nav>"


def _cover(findings: Findings, report: Report) -> str:
    box = chart_box(findings, report.basemap)
    tiles = "".join(f'<div class="tile">{markup.tile(figure, _sparkline)}</div>' for figure in findings.figures or ())
    pictures = (picture_in(report, chart, box.drawn_width, box.drawn_height) for chart in findings.charts)
    charts = "".join(map(_figure, findings.charts, pictures))
    lists = f'<div class="lists">{"".join(markup.lists(findings))}</div>'
    below = f'<div class="above" style="width:{box.share:.0%}">{charts}</div>{lists}'
    if charts and not box.above:
        below = f'<div class="columns">{lists}<div style="flex:0 0 {box.share:.0%}">{charts}</div></div>'
    return (
        f'<section class="cover"><div class="finding">{markup.lead(findings)}</div><div class="tiles">{tiles}</div>'
        f"{''.join(map(_table, findings.tables))}{below}</section>"
    )


def _figure(chart: Chart, picture: bytes) -> str:
    caption = f"<figcaption>{escape(chart.caption)}</figcaption>" if chart.caption else ""
    return f'<figure><img alt="{escape(chart.title)}" src="{_as_address(picture)}">{caption}</figure>'


def _table(table: Table) -> str:
    head, rows, caption = markup.table_rows(table, _sparkline)
    kinds = ["dense"] * markup.is_dense(table) + ["changes"] * bool(table.changes)
    widths = f' style="--columns:{_widths_on_a_phone(table)}"' if table.changes and table.leads else ""
    return (
        (f"<h4>{escape(table.title)}</h4>" if table.title else "")
        + f'<div class="wide"><table class="{" ".join(kinds)}"{widths}><thead>{head}</thead><tbody>\n'
        + "\n".join(rows)
        + "</tbody></table></div>"
        + (f'<p class="caption">{caption}</p>' if caption else "")
    )


def _widths_on_a_phone(table: Table) -> str:
    """Each column after the names gets room by its longest figure."""
    figures = list(zip(*table.text_rows()))[1:]
    return " ".join(f"{max(_LEAST_LETTERS, *map(len, cells))}fr" for cells in figures)


def _sparkline(values: np.ndarray) -> str:
    points = markup.spark_points(values)
    path = "".join(f"{'L' if joined else 'M'}{x:.0f} {y:.1f}" for x, y, joined in points)
    last = "".join(f'<circle cx="{x:.0f}" cy="{y:.1f}" r="1.8"/>' for x, y, _ in points[-1:])
    size = f'width="{markup.SPARK_WIDTH}" height="{markup.SPARK_HEIGHT}"'
    return f'<svg class="trend" {size}><path d="{path}"/>{last}</svg>'
