"""What follows page one: this week, any parts of the longer view that were asked for, and the appendix."""

from collections.abc import Sequence
from dataclasses import replace

from .....ui.charts import Chart, Multiples
from .....ui.findings import Findings, Table
from ..layers import SECTIONS, Gathered, Listed
from .first_page import cadence

_CLOSE_UPS, _CASES = 6, 20  # the most alerts that are drawn close up, and cases that each lists
_BESIDE_ALERTS = (
    "Alerts also look at single offences and shorter spells, so they can find a rise that does not show here."
)


def chapters(gathered: Gathered) -> dict[str, Findings]:
    found = {}
    for name, section in SECTIONS.items():
        chapter = f"This {cadence(gathered)}" if section.weekly else "The longer view"
        if name in gathered.left_out:
            found[section.heading] = Findings(["Left out: the appendix says why."], chapter=chapter)
        elif part := gathered.parts.get(name):
            excerpt, numbers = part.excerpt, {**part.findings.numbers, **part.result.numbers}
            charts = () if section.mapped_on_page_one else excerpt.charts
            found[section.heading] = Findings(
                excerpt.sentences, charts, excerpt.tables, numbers=numbers, items=part.findings.items, chapter=chapter
            )
    heading = SECTIONS["alerts"].heading
    if ended := gathered.ended_alerts.items:
        follow_ups = " ".join(item.sentence for item in ended)
        found[heading] = replace(found[heading], sentences=[*found[heading].sentences, follow_ups])
    if alerts := gathered.alerts.within(None):
        charts, cases = close_ups(gathered.alerts, alerts), case_lists(gathered.alerts, alerts)
        found[heading] = replace(found[heading], charts=charts, tables=[*found[heading].tables, *cases])
        if "hot places" in gathered.parts:
            heading = SECTIONS["hot places"].heading
            found[heading] = replace(found[heading], sentences=[*found[heading].sentences, _BESIDE_ALERTS])
    return found | {"Methods and tests": _appendix(gathered)}


def close_ups(alerts: Listed, positions: Sequence[int]) -> list[Chart]:
    """One figure of the first few, under their numbers on page one."""
    shown = [(at, chart) for at in positions[:_CLOSE_UPS] for chart in alerts.items[at].charts]
    panels = [replace(chart, title=f"{alerts.number(at)}. {alerts.items[at].place}", caption="") for at, chart in shown]
    return [Multiples("", panels, 3, caption=shown[0][1].caption)] if panels else []


def case_lists(alerts: Listed, positions: Sequence[int]) -> list[Table]:
    return [
        replace(table, title=f"{alerts.number(at)}. The cases: {alerts.items[at].place}", most_rows=_CASES)
        for at in positions
        for table in alerts.items[at].tables
    ]


def _appendix(gathered: Gathered) -> Findings:
    notes, said = [], set(gathered.data_notes)
    for name, section in SECTIONS.items():
        if left_out := gathered.left_out.get(name):
            notes.append(f"{section.heading} was left out. {left_out.reason}")
        elif part := gathered.parts.get(name):
            own_notes = [note for note in part.data_notes if note not in said]
            said |= set(own_notes)
            source = f'{section.heading}: from the tool "{part.title}".'
            notes.append(" ".join(filter(None, [source, part.excerpt.evidence, *own_notes])))
    notes.append(
        "Run a tool alone to see more, or to change the settings that are named here. Each part controls its own "
        "false discoveries; there is no adjustment across parts."
    )
    return Findings([], notes=notes, chapter="Appendix")
