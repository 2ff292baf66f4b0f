"""Pieces of HTML that a browser and Qt can both set."""

import re
from collections.abc import Callable, Iterable, Sequence
from html import escape

import numpy as np

from .findings import Figure, Findings, Table
from .outline import by_topic

Sparkline = Callable[[np.ndarray], str]
SPARK_WIDTH, SPARK_HEIGHT = 85, 20
_LONGEST_WORD, _TREND_LETTERS = 24, 15  # the widths, in letters, beyond which a word is broken and of a sparkline
_TOTAL_SHADE = "#f0f0f0"
_PIN = re.compile(r"[A-Z]\d+\b")


def finding(findings: Findings) -> str:
    """The sentences, with the topics in bold or else the first."""
    sentences = list(map(escape, findings.sentences))
    if findings.topics:
        return "".join(f"<p><b>{escape(topic)}.</b> {text}</p>" for topic, text in zip(findings.topics, sentences))
    return f'<p class="lead"><b>{sentences[0]}</b></p>' + "".join(f"<p>{text}</p>" for text in sentences[1:])


def bullets(notes: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(note)}</li>" for note in notes) + "</ul>"


def lists(findings: Findings) -> list[str]:
    """A cover's lines under their topics, each with its pin's number in the pin's colour.

    A column may end after any of the pieces.
    """
    colours = {n: pins.colour for chart in findings.charts for pins in getattr(chart, "pins", ()) for n in pins.numbers}

    def line(text: str) -> str:
        if (pin := _PIN.match(text)) and pin[0] in colours:
            return f'<p class="line"><b style="color:{colours[pin[0]]}">{pin[0]}</b>{escape(text[pin.end() :])}</p>'
        return f'<p class="line">{escape(text)}</p>'

    pieces = []
    for topic, (first, *others) in by_topic(findings).items():
        pieces += [f"<h4>{escape(topic)}</h4>{line(first)}", *map(line, others)] if topic else []
    return pieces


def lead(findings: Findings) -> str:
    """A cover's sentences that have no topic."""
    return "".join(f'<p class="lead"><b>{escape(text)}</b></p>' for text in by_topic(findings).get("", ()))


def tile(figure: Figure, sparkline: Sparkline) -> str:
    trend = "" if figure.trend is None else sparkline(figure.trend)
    return (
        f'<p class="label">{escape(figure.label)}</p><p class="value"><b>{escape(figure.value)}</b> {trend}</p>'
        f'<p class="verdict" style="color:{escape(figure.colour)}"><b>{escape(figure.verdict)}</b></p>'
        + "".join(f'<p class="against">{escape(line)}</p>' for line in figure.against)
    )


def is_dense(table: Table) -> bool:
    return len(table.columns) + len(table.trends) > 8


def table_rows(table: Table, sparkline: Sparkline, shares: Sequence[float] = ()) -> tuple[str, list[str], str]:
    """The heading row, the rows that a page shows, and the caption. `shares` sets the columns' widths."""
    kinds = {heading: ' class="number" align="right"' for heading in table.columns if table.is_numeric(heading)}

    def cell(row: int, heading: str, text: str) -> str:
        colour = table.colours[heading][row] if heading in table.colours else ""
        looks = [f"background-color:{escape(colour or _TOTAL_SHADE)}"] if colour or row in table.totals else []
        looks += ["font-weight:bold"] if row in table.totals else []
        style = f' style="{";".join(looks)}"' if looks else ""
        return f"<td{kinds.get(heading, '')}{style}>{escape(text)}</td>"

    def line(row: int, texts: list[str]) -> str:
        cells = [cell(row, heading, text) for heading, text in zip(table.columns, texts)]
        cells += [f"<td>&nbsp;&nbsp;{sparkline(trend[row])}</td>" for trend in table.trends.values()]
        return f"<tr>{''.join(cells)}</tr>"

    rows, caption, left = table.text_rows(), table.caption, ' align="left"'
    shown = range(len(rows))[-table.most_rows :] if table.shows_last else range(len(rows))[: table.most_rows]
    if len(shown) < len(rows):
        caption += f" The {'last' if table.shows_last else 'first'} {len(shown)} of {len(rows):,} rows."
    headings = [*table.columns, *table.trends]
    widths = [f' width="{share:.1%}"' for share in shares] or [""] * len(headings)
    head = "".join(
        f"<th{kinds.get(name, left)}{width}>{escape(table.short_headings.get(name, name))}</th>"
        for name, width in zip(headings, widths)
    )
    return f"<tr>{head}</tr>", [line(row, rows[row]) for row in shown], escape(caption.strip())


def column_shares(table: Table, letters_across: float) -> list[float]:
    """As a browser shares the width: each column gets its longest word, and the rest goes by its longest cell.

    Left to itself, Qt squeezes the column of names.
    """
    columns = list(zip(*table.text_rows()[: table.most_rows])) or [()] * len(table.columns)
    headings = [table.short_headings.get(heading, heading) for heading in table.columns]
    least, most = [], []
    for heading, cells in zip(headings, columns):
        longest_word = max((len(word) for text in (heading, *cells) for word in text.split()), default=0)
        least.append(min(longest_word, _LONGEST_WORD) + 2)
        most.append(max(least[-1], *(len(text) + 2 for text in cells), min(len(heading), 12) + 2))
    narrowest = np.array([*least, *[_TREND_LETTERS] * len(table.trends)])
    wanted = np.array([*most, *[_TREND_LETTERS] * len(table.trends)]) - narrowest
    granted = np.clip((letters_across - narrowest.sum()) / max(wanted.sum(), 1), 0, 1)
    widths = narrowest + granted * wanted
    widths += max(letters_across - widths.sum(), 0) / len(widths)
    return (widths / widths.sum()).tolist()


def spark_points(values: np.ndarray) -> list[tuple[float, float, bool]]:
    """Each known value's x and y, and whether a line leads to it. From zero, so that a small wobble looks small."""
    known = np.isfinite(values)
    x = np.linspace(2, SPARK_WIDTH - 3, len(values))
    y = SPARK_HEIGHT - 2 - (SPARK_HEIGHT - 4) * values / (values[known].max(initial=0) or 1)
    return list(zip(x[known].tolist(), y[known].tolist(), np.append(False, known[:-1])[known].tolist()))
