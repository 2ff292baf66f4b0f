"""The findings of `joincounts`."""

import numpy as np

from ....ui.charts import Lines, Pins, Series
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.words import count, number, p_value, percent
from ...core.methods.markov.join_counts import JoinCounts
from ...core.space.naming import at_place
from ...core.stats.significance import LEVEL
from ...layers.areas import Areas
from ..shared import report as wording
from . import layers


def findings(joins: JoinCounts, areas: Areas) -> Findings:
    periods, clustered = joins.states.panel.periods, int(joins.clustered.sum())
    layer = layers.active_periods(joins, areas)
    active = np.asarray(layer.columns["active_periods"][1])
    places, pins = wording.leading_places(areas, active, "The places most often active", layer.title)
    by_period = {periods.unit.capitalize(): periods.labels} | dict(list(layers.by_period(joins).columns.values())[1:])
    if not joins.tested:
        sentences = [
            "Clustering could not be tested: no simulations were asked for, or every arrangement gives the same count."
        ]
    else:
        verdict = "Incidents cluster" if joins.clusters else "There is no clear clustering"
        sentences = [
            f"{verdict}: {areas.noun}s with an incident adjoined each other more than chance allows in {clustered:,} "
            f"of {count(joins.tested, periods.unit)} tested. Chance alone would flag about "
            f"{number(LEVEL * joins.tested, 1)}.",
            f"Over the whole span, there were {number(joins.times_chance)} times as many active pairs as chance gives.",
            "Clustering shows that risk is uneven, not that crime spreads. The spatial Markov tool tests that.",
        ]
    sentences.insert(1, f"Most often active: {pins.names[0]}.")
    expected = Series("Expected by chance, with its 95% band", joins.expected, *joins.band)
    return Findings(
        [*sentences, *wording.poor_fit(joins.states, areas)],
        [
            layer.map(f"{layer.title}, out of {len(periods):,}", pins=[pins]),
            Lines(
                "Pairs of neighbours that were both active",
                periods.starts,
                [expected, Series("Observed", joins.joins)],
                y_label="Pairs",
                caption="Above the band is clustered.",
            ),
        ],
        [
            Table("Join counts", by_period, "q is p adjusted for false discoveries.", {"p": p_value, "q": p_value}),
            places,
        ],
        [
            wording.definition(joins.states, areas),
            f"The {areas.noun}s form {count(joins.links, 'pair')} of neighbours. The band is the mean and 1.96 "
            f"standard deviations. p is one-sided and simulated; a {periods.unit} is clustered at {percent(LEVEL)}.",
            wording.SOURCE,
        ],
        {
            "times_chance": joins.times_chance,
            "tested_periods": joins.tested,
            "pairs": joins.links,
            "p_overall": joins.p_overall,
        },
        items=_items(joins, pins),
        excerpt=_excerpt(joins, pins),
    )


def _plain_verdict(joins: JoinCounts, pins: Pins) -> str:
    if not joins.tested:
        return "These data cannot show whether places with incidents lie together."
    if not joins.clusters:
        return "Places with incidents do not clearly lie closer together than chance would put them."
    return f"Places with incidents lie together, and incidents come most regularly {at_place(pins.names[0])}."


def _items(joins: JoinCounts, pins: Pins) -> list[Finding]:
    if not joins.clusters:
        return []
    finding = Finding(
        kind="standing risk",
        sentence=_plain_verdict(joins, pins),
        advice="Plan for whole districts, and not for single blocks.",
        place=pins.names[0],
        shape=pins.shapes[0],
        when=joins.states.panel.periods.span,
        p=joins.p_overall,
    )
    return [finding]


def _excerpt(joins: JoinCounts, pins: Pins) -> Excerpt:
    caveat = ["That shows that risk is uneven, not that crime spreads."] if joins.clusters else []
    tested = count(joins.tested, joins.states.panel.periods.unit)
    evidence = f"Join counts were beyond chance in {joins.clustered.sum():,} of {tested} tested."
    return Excerpt(sentences=[_plain_verdict(joins, pins), *caveat], evidence=evidence)
