"""The layers of `interventionmultiplier`."""

import numpy as np

from ....ui.styles import CLEAR, PURPLES, Class, Style, graduated
from ...core.methods.areas.intervention_multiplier import Intervention
from ...core.methods.areas.rates import ranks
from ...core.records.panel import spread
from ...core.stats.ranking import highest
from ...layers.areas import Areas
from ...layers.results import Layer, whole
from ..shared.layers import labelled


def columns_of(result: Intervention) -> dict[str, tuple[str, np.ndarray]]:
    found, ranking, periods = result.multipliers, result.ranking, result.multipliers.history.periods
    simulation = result.simulation
    columns = {
        "multiplier": ("Multiplier", found.value.round(12)),
        "lower": ("Lower 95% limit", found.lower),
        "upper": ("Upper 95% limit", found.upper),
        "rank": ("Rank (1 = highest)", ranks(found.value)),
        "rank_lower": ("Best rank (95% interval)", ranking.best),
        "rank_upper": ("Worst rank (95% interval)", ranking.worst),
        "p_top": (f"Chance of being in the top {ranking.top:,}", ranking.in_top),
        "own": ("Part in the area itself", found.own),
        "neighbours": ("Part in its neighbours", found.neighbours),
        "simulated": ("Multiplier by simulation", simulation.multiplier),
        "avoided_now": (f"Incidents fewer here, {periods[-1:].span}", simulation.taken),
        "avoided_next": (
            f"Incidents fewer city-wide, {periods.following().span}",
            simulation.taken * simulation.multiplier,
        ),
    }
    return {name: (alias, spread(values, found.history.kept)) for name, (alias, values) in columns.items()}


def is_ranked(areas: Areas, result: Intervention) -> bool:
    """Cells of a grid all have the same size and neighbours, so only its edge would be ranked."""
    return result.linked and (areas.noun != "cell" or not result.alike)


def multipliers(areas: Areas, result: Intervention) -> Layer:
    columns = columns_of(result)
    values, unit = columns["multiplier"][1], result.multipliers.history.periods.unit
    title = f"Fewer city-wide next {unit}, for one fewer here"
    style = graduated("multiplier", values, title, "incidents", ramp=PURPLES, missing="No population")
    columns |= {name: (alias, whole(ranked)) for name, (alias, ranked) in columns.items() if name.startswith("rank")}
    if is_ranked(areas, result):
        return labelled(areas.layer("Intervention multipliers", columns, style), areas, highest(values, 5))
    same = Class("None is shown to matter more", CLEAR, lower=np.nanmin(values), upper=np.nanmax(values))
    return areas.layer(
        "Intervention multipliers", columns, Style("multiplier", "No ranking", (same,), style.missing), style
    )
