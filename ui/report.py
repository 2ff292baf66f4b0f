"""The report: one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path

from .charts import Chart
from .drawing import draw
from .findings import CAUTION, Findings, Report, Table

_MOST_ROWS = 60
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def to_html(report: Report, progress: Callable[[float], None] = lambda done: None) -> str:
    charts = [chart for findings in report.sections for chart in findings.charts]
    figures = {}
    for done, chart in enumerate(charts):
        progress(done / len(charts))
        figures[id(chart)] = _figure(chart)

    def section(findings: Findings, heading: str = "") -> str:
        return "\n".join(
            [
                f'<section class="part"><h2>{escape(heading)}</h2>' if heading else "<section>",
                f'<div class="finding">{finding(findings)}</div>',
                *(figures[id(chart)] for chart in findings.charts),
                *map(_table, findings.tables),
                f"<h3>How this was worked out</h3>{bullets(findings.notes)}" if findings.notes else "",
                "</section>",
            ]
        )

    body = [
        f'<h1>{escape(report.title)}</h1><p class="subject">{escape(report.subject)}</p>',
        section(report.findings),
        *(section(findings, heading) for heading, findings in report.parts.items()),
    ]
    if report.account or report.data_notes:
        body += ["<h2>The data, and what was left out</h2>", bullets(report.data_notes)]
        body += [_table(report.account)] if report.account else []
    if report.settings:
        body += ["<h2>Settings</h2>", _table(report.settings)]
    return page(report.title, "\n".join([*body, f"<footer>{CAUTION} Made with Crime Dynamics for QGIS.</footer>"]))


def page(title: str, body: str) -> str:
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>\n{style}</style></head>\n<body>\n{body}\n</body></html>\n"
    )


def finding(findings: Findings) -> str:
    """The sentences, with the topics in bold or else the first."""
    sentences = list(map(escape, findings.sentences))
    if findings.topics:
        return "".join(f"<p><b>{escape(topic)}.</b> {text}</p>" for topic, text in zip(findings.topics, sentences))
    return f'<p class="lead"><b>{sentences[0]}</b></p>' + "".join(f"<p>{text}</p>" for text in sentences[1:])


def bullets(notes: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(note)}</li>" for note in notes) + "</ul>"


def _figure(chart: Chart) -> str:
    picture = io.BytesIO()
    draw(chart).savefig(picture, format="png", dpi=160, metadata={"Software": None}, pil_kwargs={"compress_level": 3})
    source = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    caption = f"<figcaption>{escape(chart.caption)}</figcaption>" if chart.caption else ""
    return f'<figure><img alt="{escape(chart.title)}" src="{source}">{caption}</figure>'


def _table(table: Table) -> str:
    kinds = [' class="number"' if table.is_numeric(heading) else "" for heading in table.columns]

    def row(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}{kind}>{escape(cell)}</{tag}>" for kind, cell in zip(kinds, cells)) + "</tr>"

    rows = table.text_rows()
    caption = table.caption
    if len(rows) > _MOST_ROWS:
        caption += f" The first {_MOST_ROWS} of {len(rows):,} rows; the statistics file has them all."
    return (
        (f"<h3>{escape(table.title)}</h3>" if table.title else "")
        + f'<div class="wide"><table><thead>{row("th", table.columns)}</thead><tbody>\n'
        + "\n".join(row("td", cells) for cells in rows[:_MOST_ROWS])
        + "</tbody></table></div>"
        + (f'<p class="caption">{escape(caption.strip())}</p>' if caption else "")
    )
