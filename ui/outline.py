"""A report as a run of blocks. The HTML page and the PDF set the same run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .charts import Chart
from .findings import Findings, Report, Table


@dataclass(frozen=True)
class Heading:
    text: str
    level: int  # 2 for a chapter
    new_page: bool = False


@dataclass(frozen=True)
class Cover:
    """A first page that stands alone."""

    findings: Findings


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


Block = Heading | Cover | Findings | Chart | Table | Bullets  # of Findings, only the sentences are set


def outline(report: Report) -> Iterator[Block]:
    if report.findings.figures is None:
        yield from _section(report.findings)
    else:
        yield Cover(report.findings)
    # Only a cover has its page to itself. Any other break would leave part of a page blank.
    chapter, after_cover = "", report.findings.figures is not None
    for heading, findings in report.parts.items():
        if findings.chapter != chapter:
            chapter = findings.chapter
            yield Heading(chapter, 2, new_page=after_cover)
        yield Heading(heading, 3) if chapter else Heading(heading, 2, new_page=after_cover)
        after_cover = False
        yield from _section(findings)
    level = 3 if chapter else 2
    if report.account or report.data_notes:
        yield Heading("The data, and what was left out", level, new_page=after_cover)
        yield Bullets(report.data_notes)
        yield from [report.account] if report.account else []
    if report.settings:
        yield from (Heading("Settings", level), report.settings)


def _section(findings: Findings) -> Iterator[Block]:
    yield from [findings] if findings.sentences else []
    yield from (table for table in findings.tables if table.leads)
    yield from findings.charts
    yield from (table for table in findings.tables if not table.leads)
    if findings.notes:
        yield from [Heading("How this was worked out", 4)] if findings.sentences else []
        yield Bullets(findings.notes)


def by_topic(findings: Findings) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for topic, sentence in zip(findings.topics, findings.sentences):
        grouped.setdefault(topic, []).append(sentence)
    return grouped
