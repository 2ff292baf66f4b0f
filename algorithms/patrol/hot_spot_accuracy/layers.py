"""The layers of `hotspotaccuracy`."""

import numpy as np

from ....ui.styles import CLEAR, HOT, categories, graduated
from ...core.methods.patrol.hot_spot_accuracy import Contest
from ...core.stats.ranking import highest_first, ranks_of
from ...core.stats.significance import ratio
from ...layers.areas import Areas
from ...layers.results import Layer
from ..shared.layers import accuracy_table

NAMES = {
    "past counts": "Past counts",
    "kernel density": "Kernel density",
    "markov": "Markov chance",
    "blend": "Recency blend",
    "patrol plan": "Patrol plan's forecast",
}


def flagged(areas: Areas, contest: Contest) -> Layer:
    name, period = contest.ranking[0], contest.following
    scores, flags = contest.scores, np.bincount(contest.flagged, minlength=len(areas))
    relative = ratio(scores, np.average(scores, weights=contest.ground))
    columns = {
        "flagged": (f"Flagged for {period.span}", flags),
        "rank": ("Rank", ranks_of(highest_first(scores))),
        "score": ("Score, as a multiple of the average", relative),
        "method": ("Method", np.full(len(scores), name, object)),
        "period": (f"First day of the {period.unit}", np.repeat(period.starts, len(scores))),
    }
    style = categories("flagged", NAMES[name], {1: (f"Flagged for {period.span}", HOT), 0: ("Not flagged", CLEAR)})
    return areas.layer(
        f"Hot spots for {period.span}", columns, style, graduated("score", relative, "Score", "times the average")
    )


def table(contest: Contest) -> Layer:
    return accuracy_table({name: contest.methods[name] for name in contest.ranking})
