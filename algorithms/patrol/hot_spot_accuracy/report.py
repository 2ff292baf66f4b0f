"""The findings of `hotspotaccuracy`."""

import numpy as np

from ....ui.charts import Pins, close_ups
from ....ui.findings import Finding, Findings, Table
from ....ui.words import count, interval, number, percent
from ...core.errors import listed
from ...core.methods.patrol.hot_spot_accuracy import Contest
from ...core.space.naming import at_place
from ...core.space.ranked_places import ranked_places
from ...layers.areas import Areas
from ..shared import report as shared
from ..shared.report import share
from . import layers
from .layers import NAMES

_PINNED = 10


def findings(areas: Areas, contest: Contest) -> Findings:
    winner, tested, best, leads = contest.ranking[0], contest.tested, contest.best, contest.leads
    layer, flagged = layers.flagged(areas, contest), len(contest.flagged)
    leading = ranked_places(contest.flagged, areas.cells).first(_PINNED)
    shapes = leading.shapes(areas.shapes)
    names = areas.place_names(leading)
    close = [NAMES[name].lower().replace("markov", "Markov") for name in contest.close_rivals]
    caveat = "" if contest.beats_chance else ", which may be no better than chance"
    sentences = [
        f"{NAMES[winner]} did best: in {tested.span}, the {share(best.coverage)} of the ground that it flagged in "
        f"advance held {share(best.hit_rate.value)} of incidents, {number(best.pai.value, 2)} times its share (95% "
        f"interval {interval(best.pai.lower, best.pai.upper, 2)}){caveat}.",
        f"Its lead over {listed(close)} is within chance."
        if close
        else "It did clearly better than each of the others.",
        f"For {contest.following.span} it flags {flagged:,} of {count(len(areas), areas.noun)}. The first places: "
        f"{listed(names[:3], separator='; ')}.",
        f"It caught {percent(best.pei)} of what perfect hindsight would have caught on as much ground.",
    ]
    ranked = {NAMES[name]: contest.methods[name] for name in contest.ranking}
    caption = "A forecast of recorded crime, not a test of significance."
    chart = layer.map(f"The {areas.noun}s flagged for {contest.following.span}", caption, pins=[Pins(shapes, names)])
    charts = [
        chart,
        *close_ups(chart, "The first places, close up"),
        shared.pai_forest(ranked),
        *shared.hit_rates(f"Hit rate by {tested.unit}", tested.starts, ranked, best.coverage),
    ]
    tables = [
        shared.accuracy(f"Accuracy over {count(len(tested), tested.unit)}", ranked),
        shared.margins("The lead of the best over each other method", {NAMES[name]: v for name, v in leads.items()}),
        Table("The first places flagged", {"No.": np.arange(1, len(names) + 1), "Place": names}, places=shapes),
    ]
    notes = [
        shared.MEASURES,
        f"The ground is that of all the {areas.noun}s, so PAI can compare the methods in this run, but not two "
        "cities or two cell sizes. The winner was picked on the test periods, which flatters its own figure a little.",
    ]
    items = [
        Finding(
            kind="patrol place",
            sentence=f"For {contest.following.span}, crime is forecast to be among the densest {at_place(name)}.",
            place=name,
            shape=shape,
            when=contest.following.span,
        )
        for name, shape in zip(names, shapes)
    ]
    return Findings(sentences, charts, tables, notes, {"flagged": flagged, "areas": len(areas)}, items=items)
