"""The findings of `placeprofile`: a first page and the detail for one place, or a list and a section for each."""

from dataclasses import replace
from typing import Any

import numpy as np

from .....ui.charts import Map, Pins, Shapes
from .....ui.findings import Excerpt, Figure, Finding, Findings, Table
from .....ui.styles import COLD, HOT, INK
from .....ui.words import count, percent
from ....core.errors import listed
from ....core.methods.cases.place_profile import distinct_count
from ....core.methods.cases.profile_parts import Counts
from ....core.methods.patrol.evaluate_operation import Evaluation
from ....hotspots.shared.report import usual_count
from ....patrol.evaluate_operation import report as operation_report
from .. import layers
from ..layers import Shown
from . import exhibits, sentences

_COLOURS = {1: HOT, -1: COLD, 0: INK}
_OPERATION = "The operation"


def findings(shown: Shown, evaluation: Evaluation | None) -> Findings:
    items = [_item(shown, at) for at in range(len(shown.profiles))]
    first = _overview(shown) if len(shown.profiles) > 1 else _first_page(shown)
    if evaluation is not None:
        verdict = _operation(shown, evaluation)
        topics = [*first.topics, *[_OPERATION] * len(verdict.sentences)] if first.topics else []
        first = replace(first, sentences=[*first.sentences, *verdict.sentences], topics=topics)
    excerpt = Excerpt(sentences=[first.sentences[0], sentences.CAVEAT], charts=first.charts, tables=first.tables)
    return replace(first, items=items, excerpt=excerpt)


def parts(shown: Shown, evaluation: Evaluation | None) -> dict[str, Findings]:
    notes = sentences.notes(shown)
    if len(shown.profiles) == 1:
        detail = Findings([], exhibits.over_time(shown, 0), exhibits.lists(shown, 0), notes)
        found = {"In detail": detail}
    else:
        found = {f"{at + 1}. {sentences.capitalised(name)}": _section(shown, at) for at, name in enumerate(shown.names)}
    if evaluation is not None:
        verdict = _operation(shown, evaluation)
        found[_OPERATION] = Findings(verdict.sentences, verdict.charts, verdict.tables, [verdict.evidence])
    return found


def _operation(shown: Shown, evaluation: Evaluation) -> Excerpt:
    told = operation_report.findings(evaluation, shown.incidents.gazetteer)
    return told.excerpt or Excerpt(sentences=told.sentences)


def _item(shown: Shown, at: int) -> Finding:
    profile = shown.profiles[at]
    direction = profile.total_shift.direction[0]
    return Finding(
        kind="rise" if direction > 0 else "fall" if direction < 0 else "place",
        sentence=sentences.lead(shown, at),
        place=shown.names[at],
        shape=None if shown.withheld[at] else shown.outlines[at],
        when=profile.city.spans.recent.span,
        hours=profile.times.words,
        count=profile.here.total,
        usual=profile.here.usual,
        p=profile.total_shift.p[0] if direction else np.nan,
        incidents=shown.incidents.table.ids[shown.incidents.rows[profile.cases]],
    )


def _numbers(shown: Shown, at: int) -> dict[str, Any]:
    profile = shown.profiles[at]
    return {
        "count": profile.here.total,
        "usual": profile.here.usual,
        "p": profile.total_shift.p[0],
        "course_p": profile.course_p,
        "course_chance": profile.course.p,  # before allowing for the other tests
        "dispersion": profile.course.dispersion,
        "density_ratio": profile.density_ratio,
        "rank": profile.rank,
        "radius": profile.radius,
    }


def _first_page(shown: Shown) -> Findings:
    said = sentences.by_topic(shown, 0)
    return Findings(
        sentences=[sentence for _, sentence in said],
        topics=[topic for topic, _ in said],
        charts=exhibits.close_up(shown, 0),
        tables=exhibits.offences(shown, 0),
        numbers=_numbers(shown, 0),
        figures=_figures(shown) if shown.profiles[0].is_recorded else [],
    )


def _figures(shown: Shown) -> list[Figure]:
    profile = shown.profiles[0]

    def tile(label: str, counts: Counts, colour: str = INK) -> Figure:
        change = percent(counts.change, signed=abs(counts.change) >= 0.005) if np.isfinite(counts.change) else ""
        against = [] if np.isnan(counts.usual) else [f"against {usual_count(counts.usual)} before"]
        return Figure(label, f"{counts.total:,}", change, colour, against)

    return [
        tile("This place", profile.here, _COLOURS[profile.total_shift.direction[0]]),
        tile("Its surroundings", profile.around),
        tile("The city", profile.whole_city),
    ]


def _section(shown: Shown, at: int) -> Findings:
    return Findings(
        sentences=[sentence for _, sentence in sentences.by_topic(shown, at)],
        charts=[*exhibits.close_up(shown, at), *exhibits.over_time(shown, at)],
        tables=[*exhibits.offences(shown, at), *exhibits.lists(shown, at)],
        numbers=_numbers(shown, at),
    )


def _overview(shown: Shown) -> Findings:
    profiles, names = shown.profiles, [f"({at}) {name}" for at, name in enumerate(shown.names, 1)]
    totals = np.array([profile.here.total for profile in profiles])
    verdicts = layers.verdicts(profiles)
    said = [
        f"The {len(profiles):,} places had {count(distinct_count(profiles), shown.incidents.noun)} in "
        f"{profiles[0].city.spans.recent.span}."
    ]
    if totals.any():
        said[0] += f" The busiest is {names[totals.argmax()]}, with {totals.max():,}."
    for verdict in ("up", "down"):
        if which := [name for name, its in zip(names, verdicts) if its == verdict]:
            said.append(f"Clearly {verdict} against the city: {listed(which, 5, '; ')}.")
    if len(said) > 1:
        said.append("Each place is tested on its own, so up to one in twenty may be called changed by chance.")
    elif any(verdicts):
        said.append("No place's total has clearly changed against the city.")

    drawn = np.flatnonzero(~shown.withheld)
    pins = Pins(shown.outlines[drawn], [shown.names[at] for at in drawn], ranks=(drawn + 1).tolist())
    grounds = Shapes(shown.outlines[drawn], {"verdict": verdicts[drawn]}, layers.verdict_style(verdicts[drawn]))
    columns = {
        "No.": np.arange(1, len(profiles) + 1),
        "Place": shown.names,
        "Incidents": totals,
        "Rank": [sentences.rank_in_layer(profiles, at) for at in range(len(profiles))],
        "Before": [profile.here.usual for profile in profiles],
        "Change": [profile.here.change for profile in profiles],
        "Against the city": verdicts,
        "Busiest hours and days": [profile.times.words or None for profile in profiles],
    }
    table = Table(
        "The places",
        columns,
        formats={"Before": usual_count},
        places=None if shown.withheld.any() else shown.outlines,
        most_rows=len(profiles),
        changes=["Change"],
    )
    maps = [Map("The places", [grounds], pins=[pins])] if len(drawn) else []
    return Findings(said, maps, [table], sentences.notes(shown))
