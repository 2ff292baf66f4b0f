"""A report as the lines of the panel's list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import numpy as np

from ..charts import Chart, Map, Multiples
from ..findings import CAUTION, Finding, Findings, Report, Table
from ..markup import bullets, finding
from .origin import KINDS_OF_SERIES

_MOST_PLACES = 10  # of a section. Every alert and chain is listed.


@dataclass(frozen=True)
class Entry:
    """A line of the list."""

    text: str
    shown: Chart | Table | str  # the last is HTML
    heading: bool = False
    place: Any = None  # a shape to zoom to
    incidents: np.ndarray | None = None  # their feature ids, where they are not simply those in the place
    item: Finding | None = None  # what the tool found there


def item_at(sections: Sequence[Findings], place: Any, incidents: np.ndarray | None) -> Finding | None:
    """The finding that a pin or a table's row stands for. Two alerts may share their ground, but not their cases."""
    for item in (item for section in sections for item in section.items if item.shape is not None):
        own = np.zeros(0, int) if incidents is None else incidents
        if item.shape.equals_exact(place, 0) and (not len(item.incidents) or set(own) == set(item.incidents)):
            return item
    return None


def entries_of(report: Report) -> Iterator[Entry]:
    listed: set[int] = set()
    for heading, findings in {"": report.findings, **report.parts}.items():
        for entry in _section(report, heading, findings, listed):
            listed.add(id(entry.item))
            yield entry
    notes = {"The data": report.data_notes, "How this was worked out": [n for s in report.sections for n in s.notes]}
    page = "".join(f"<h4>{title}</h4>{bullets(lines)}" for title, lines in notes.items() if lines)
    yield Entry("The data and the method", f"<p>{escape(report.subject)}</p>{page}<p><i>{CAUTION}</i></p>", True)


def _section(report: Report, heading: str, findings: Findings, listed: set[int]) -> Iterator[Entry]:
    """`listed` holds the items that have a line already, and grows as this is read."""
    shown: list[Chart | Table] = [*findings.charts, *findings.tables]
    if not findings.sentences and not shown:
        return
    first = shown[0] if shown else finding(findings)
    pinned = next((chart for chart in findings.charts if isinstance(chart, Map) and chart.pins), None)
    places = dict(_pins([findings, *report.sections], pinned)) if pinned else {}
    # A sentence that opens with a pin's label, such as A1, is that pin's line.
    opening = [word if (word := sentence.partition(" ")[0])[:1].isalpha() else "" for sentence in findings.sentences]
    told = {entry.text: entry for entry in _items(findings, first)}
    if heading:
        yield Entry(heading, first, heading=True)
    for index, sentence in enumerate(findings.sentences):
        if index and findings.topics and findings.topics[index] != findings.topics[index - 1]:
            yield Entry(findings.topics[index], first, heading=True)
        if place := places.get(opening[index]):
            yield replace(place, text=sentence)
        elif sentence in told:
            yield replace(told[sentence], heading=not (heading or index))
        else:
            yield Entry(sentence, first, heading=not (heading or index))
    for figure in findings.figures or ():
        yield Entry(f"{figure.label}: {figure.value}. {figure.verdict}.", first)
    yield from (entry for number, entry in places.items() if number not in opening)
    yield from (entry for entry in _items(findings, first) if id(entry.item) not in listed)
    for chart in findings.charts:
        is_close_ups = pinned and isinstance(chart, Multiples) and getattr(chart.charts[0], "focus", None)
        if (chart.title or chart is not first) and not is_close_ups:
            yield Entry(_titled("Map" if isinstance(chart, Map) else "Chart", chart.title), chart)
    yield from (
        Entry(_titled("Table", table.title), table) for table in findings.tables if table.title or table is not first
    )


def _titled(kind: str, title: str) -> str:
    return f"{kind}: {title}" if title else kind


def _pins(sections: Sequence[Findings], pinned: Map) -> Iterator[tuple[str, Entry]]:
    """Their findings are looked for in the `sections`, in that order."""
    for pins in pinned.pins:
        for index, (number, name, shape) in enumerate(zip(pins.numbers[:_MOST_PLACES], pins.names, pins.shapes)):
            close = replace(pinned, title=f"{number}. {name}", focus=shape, caption="")
            incidents = pins.incidents[index] if index < len(pins.incidents) else None
            item = item_at(sections, shape, incidents)
            shown = item.charts[0] if item and item.kind == "alert" and item.charts else close
            yield number, Entry(close.title, shown, place=shape, incidents=incidents, item=item)


def _items(findings: Findings, first: Chart | Table | str) -> Iterator[Entry]:
    placed = [item for item in findings.items if item.shape is not None]
    for rank, item in enumerate(placed):
        if rank < _MOST_PLACES or item.kind in KINDS_OF_SERIES:
            incidents = item.incidents if len(item.incidents) else None
            shown = item.charts[0] if item.charts else first
            yield Entry(item.sentence, shown, place=item.shape, incidents=incidents, item=item)
