"""What follows page one: a chapter for each offence, one for the whole city, and the appendix."""

from dataclasses import replace

from .....ui.charts import Map
from .....ui.findings import Findings, Table
from .....ui.words import count
from ....core.errors import known
from ..layers import Gathered, Outcome, at_places

_MOST_SAID = 3  # findings in a section's text. Its table has more.
_MANY = "With so many offences tested, it may be chance."
_MIX = "It may be chance, or only reflect which offences the place has most of."


def chapters(gathered: Gathered) -> dict[str, Findings]:
    sections = {
        outcome.heading: _section(gathered, outcome) for outcome in gathered.outcomes if gathered.speaks(outcome)
    }
    silent = [_nothing_to_say(outcome) for outcome in gathered.outcomes if not gathered.speaks(outcome)]
    if silent:
        sections["Where there was nothing to say"] = Findings([], notes=silent, chapter="Appendix")
    return sections | {"Methods and tests": Findings([], notes=_methods(gathered), chapter="Appendix")}


def _section(gathered: Gathered, outcome: Outcome) -> Findings:
    part = known(outcome.part)
    excerpt, numbers = part.excerpt, {**part.findings.numbers, **part.result.numbers}
    chapter = "All offences together" if outcome.pooled else outcome.subject.name
    standing = [entry.item for entry in gathered.standing_of(outcome)]
    if outcome.name == "forecast":
        of_city = [item for item in standing if not item.place]
        charts = [chart for item in of_city for chart in item.charts]
        by_place = () if outcome.city_only else excerpt.tables
        return Findings([item.sentence for item in of_city], charts, by_place, numbers=numbers, chapter=chapter)
    # A tool's own sentences would claim what the control across offences has dropped.
    doubt = _doubt(gathered, outcome)
    sentences = [*(item.sentence for item in standing[:_MOST_SAID]), doubt] if doubt else list(excerpt.sentences)
    if standing[0].advice and standing[0].advice not in " ".join(sentences):
        sentences.insert(1 if doubt else max(len(sentences) - 1, 1), standing[0].advice)  # before any caveat
    if abrupt := [entry.item.place for entry in gathered.standing_of(outcome) if entry.candidate.records_in_doubt]:
        sentences.append(
            f"Check the records {at_places(abrupt, 5)} first. A change from or to next to no incidents, "
            "or in an area that was not always covered, is usually a change in the records."
        )
    maps = [chart for chart in excerpt.charts if isinstance(chart, Map) and outcome.section.mapped]
    tables = list(excerpt.tables)
    if doubt and outcome.name == "trends":
        tables = [_with_doubts(table, {item.place for item in standing}) for table in tables]
    return Findings(sentences, maps, tables, numbers=numbers, chapter=chapter)


def _with_doubts(table: Table, firm_places: set[str]) -> Table:
    """The tool calls all its rises and falls firm, but it does not know of the other offences."""
    verdicts = ["firm" if place in firm_places else "may be chance" for place in table.columns["Place"]]
    return replace(table, title="The rises and falls", columns={**table.columns, "How sure": verdicts})


def _doubt(gathered: Gathered, outcome: Outcome) -> str:
    """A sentence on what the tool reports by itself, but does not survive the control across offences."""
    standing = gathered.standing_of(outcome)
    dropped = [entry.item for entry in gathered.entries if entry.outcome is outcome and entry not in standing]
    if not dropped:
        return ""
    if dropped[0].kind == "spread":
        return "There are signs that it spreads, but with so many offences tested they may be chance."
    places = at_places([item.place for item in dropped], 10)
    return f"What is shown {places} is less sure. {_MIX if outcome.pooled else _MANY}"


def _nothing_to_say(outcome: Outcome) -> str:
    if outcome.part is None:
        return f"{outcome.heading}. Left out. {outcome.left_out}"
    if outcome.items:
        return f"{outcome.heading}. Nothing that was found is sure. {_MIX if outcome.pooled else _MANY}"
    return f"{outcome.heading}. {outcome.part.excerpt.sentences[0]}"


def _methods(gathered: Gathered) -> list[str]:
    notes = []
    if gathered.subjects[0].group:
        notes.append(
            "The offences are those with most incidents in the last year, weighted by the square root of their harm. "
            "Rare ones are passed over, as are those that are mostly recorded where officers go to look for them."
        )
    verdict = gathered.verdict
    if verdict.searches:
        notes.append(
            f"Rises, falls, zones and spread were sought in {count(verdict.searches, 'search', 'searches')}: one for "
            "each method and offence. False discoveries are held to 5% across them all. So a finding is kept only if "
            f"its p-value, adjusted within its own search, is at most {verdict.level:.2g}."
        )
    said = set(gathered.data_notes)
    for outcome in gathered.outcomes:
        if outcome.part and gathered.speaks(outcome):
            told = [
                f'It comes from the tool "{outcome.part.title}".',
                outcome.part.excerpt.evidence,
                *outcome.part.data_notes,
            ]
            new = [note for note in told if note and note not in said]
            said |= set(new)
            notes += [" ".join([f"{outcome.heading}.", *new])] if new else []
    return [
        *notes,
        "Run a tool alone, with a filter for the offence, to see more or to change the settings that are named here.",
    ]
