"""The report of `stica`: the fewest zones in full, and then how they divide."""

from .....ui.findings import Excerpt, Findings, Table
from .....ui.words import count, percent
from ....core.house_style import distance
from ....core.methods.stica.factors import FactorLayer
from ....core.methods.stica.lineage import ALIKE
from ....core.methods.stica.outside import Outside
from ....core.methods.stica.stica import Stica
from ....core.methods.stica.study import GridStudy
from ....core.methods.stica.zones import LETTERS
from ...shared.layers import Setting
from ...shared.report import difference
from . import charts, tables, words
from .places import lead_parts, rhythmic_places


def findings(analysis: Stica, setting: Setting, series: list[Outside], overlays: list[FactorLayer]) -> Findings:
    study, links = analysis.study, analysis.links(series) if series else []
    leading, places = lead_parts(analysis, setting), rhythmic_places(analysis, setting)
    numbers = {
        "cells": len(study.cells),
        "mean_distance": {str(each.k): each.mean_distance for each in analysis.zonings},
        "zones_with_a_rhythm": len(analysis.rhythms.zones) if analysis.rhythms else None,
        "places_with_a_rhythm": len(places.names) if analysis.rhythms else None,
    }
    if isinstance(study, GridStudy):
        numbers |= {"bandwidth": study.bandwidth, "cell_size": study.grid.cell_size}
    drawn = charts.charts(analysis, setting, [leading, places], series, overlays)
    rhythm_tables = tables.rhythms(analysis, setting, places)
    excerpt = Excerpt(
        sentences=words.in_brief(analysis, setting, leading, places),
        charts=drawn[:2],  # the map and the curves
        tables=rhythm_tables,
        evidence=" ".join([_method(analysis), *_rhythm_test(analysis)]),
    )
    return Findings(
        [*words.sentences(analysis, setting, leading, places), *words.outside(analysis, series, links)],
        drawn,
        [
            *tables.zones(analysis, setting, 0),
            *rhythm_tables,
            *tables.lead(analysis, setting, leading),
            *tables.peaks(analysis, setting, 0, series),
            *tables.outside(analysis, links),
            *tables.contents(study, analysis.zonings[0], overlays),
        ],
        _notes(analysis, setting),
        numbers,
        items=words.items(analysis, places),
        excerpt=excerpt,
    )


def parts(analysis: Stica, setting: Setting) -> dict[str, Findings]:
    descents, siblings = analysis.lineage.descents, analysis.lineage.siblings
    timeline, sections = analysis.study.timeline, {}
    for index, (before, zoning) in enumerate(zip(analysis.zonings, analysis.zonings[1:]), 1):
        own = [descent for descent in descents if descent.k == zoning.k]
        pairs = [pair for pair in siblings if pair.k == zoning.k]
        fates = "; ".join(f"{LETTERS[zone]} {words.fate(own, zone)}" for zone in range(before.k))
        sentences = [f"From {before.k} zones to {zoning.k}: {fates}."]
        for pair in [pair for pair in pairs if pair.difference != "mixed"][:6]:
            doubtful = analysis.stabilities[index].doubtful[[pair.higher, pair.lower]].any()
            meaning = "which may be chance" if doubtful else f"which points to something {pair.difference}"
            sentences.append(f"{difference(timeline, pair)}, {meaning}.")
        if analysis.resamples:
            sentences.append(words.firmness(analysis, index))
        origins = Table(
            "Where the zones come from",
            {
                "Zone": [LETTERS[descent.zone] for descent in own],
                f"From, of {before.k}": [LETTERS[descent.parent] for descent in own],
                "Share from it": [descent.share for descent in own],
                "Overlap with it": [descent.overlap for descent in own],
                "Change": [descent.change for descent in own],
            },
            f"Overlap is the ground in both as a share of that in either. A zone persists from {percent(ALIKE)}.",
            {"Share from it": percent, "Overlap with it": percent},
        )
        differences = Table(
            "How siblings differ",
            {
                "Difference": [difference(timeline, pair) for pair in pairs],
                "Kind": [pair.difference for pair in pairs],
                "First is above in": [pair.share_above for pair in pairs],
            },
            f"Siblings descend from the same one of the first {analysis.zonings[0].k} zones.",
            {"First is above in": percent},
        )
        shown = [*tables.zones(analysis, setting, index), origins, *([differences] if pairs else [])]
        shown += tables.peaks(analysis, setting, index)
        sections[f"With {zoning.k} zones"] = Findings(sentences, [charts.side_by_side(analysis, setting, index)], shown)
    return sections


def _method(analysis: Stica) -> str:
    study, search = analysis.study, analysis.search
    begun = "from the SPSS start"
    if search.starts:
        begun = f"the best of {count(search.starts, 'random start')} and the SPSS start"
    cells = f"{len(study.cells):,} areas, by their incidents"
    if isinstance(study, GridStudy):
        cells = (
            f"{len(study.cells):,} cells of {distance(study.grid.cell_size)}, by their quartic kernel density within "
            f"{distance(study.bandwidth)}"
        )
    return (
        f"The zones are k-median-centres clusters ({begun}) of {cells} in each {analysis.unit}"
        f"{', over its own mean' if search.by_shape else ''}. A curve is the geometric median of its zone's members."
    )


def _rhythm_test(analysis: Stica) -> list[str]:
    if not analysis.rhythms:
        return []
    return [
        f"To test for rhythms, zones and small places were picked from {analysis.rhythms.earlier.span} alone. One has "
        f"a rhythm if its departures from the city's seasons came back in {analysis.rhythms.later.span}, at 5% over "
        "all of them. Its busiest season must also again be over a tenth above what the city's seasons give."
    ]


def _notes(analysis: Stica, setting: Setting) -> list[str]:
    study = analysis.study
    notes = [
        _method(analysis),
        "Clustering always finds zones, and gathers chance bursts into them. So p comes from shuffling the dates among "
        "the incidents and drawing the zones anew: it is the share of shuffles with as large a departure in any zone "
        "and period. A run of linked incidents counts as a real peak.",
        "Densities are not adjusted for a month's length, and on a grid they are too low near the edge of the data.",
        *_rhythm_test(analysis),
    ]
    if setting.areas is None:
        notes.append("With no study area, the ground is all that lies within a bandwidth of an incident.")
    if study.timeline.pooled:
        notes.append(f"A pooled density is the mean over its {analysis.unit}s; counts of incidents are their total.")
    return notes
