"""What `spatialmarkov` leads with: the spread in counts and what to do about it, or else the standing risk."""

import numpy as np

from .....ui.charts import Pins
from .....ui.findings import Finding
from .....ui.words import number, p_is, percent
from ....core.house_style import distance
from ....core.methods.markov.finer_grid import TIMES_FINER
from ....core.methods.markov.shuffling import BLOCK_PERIODS
from ....core.methods.markov.spatial_markov import ConditionalChains
from ....core.space.naming import at_place
from ....layers.areas import Areas
from ...shared import report as wording

_STANDING_ADVICE = "Plan from the places that are always busy, more than from the latest incidents."


def sentences(chains: ConditionalChains, areas: Areas, likeliest: Pins) -> list[str]:
    test, periods = chains.spread, chains.states.panel.periods
    standing = [_standing_risk(chains, areas)] if chains.standing_risk.marked else []
    next_place = f"The likeliest place for an incident next {periods.unit}: {likeliest.names[0]}."
    if np.isnan(test.p):
        return [f"Whether crime spreads could not be tested: {_why_untested(chains)}.", *standing, next_place]
    if test.passes():
        beyond = f"That is more than each {areas.noun}'s own risk, the seasons and slow drift explain ({p_is(test.p)})."
        size = "" if test.aftermath.sizeable else ", though it is slight"
        return [
            f"There are signs of spread{size}. {_in_counts(chains, areas)} {beyond}",
            _advice(chains),
            next_place,
            *standing,
        ]
    verdict = f"There is no clear sign of spread ({p_is(test.p)})."
    counts = (
        [f"{_in_counts(chains, areas)} Chance or slow drift can explain any gap."] if test.aftermath.occasions else []
    )
    if standing:
        return [f"{verdict} {standing[0]}", _STANDING_ADVICE, next_place, *counts]
    return [verdict, next_place, *counts]


def items(chains: ConditionalChains, areas: Areas, likeliest: Pins) -> list[Finding]:
    """Any spread, and the standing risk if it is marked. That comes first unless the spread is sizeable."""
    spread = [_spread_item(chains, areas)] if chains.spread.passes() else []
    standing = [_standing_item(chains, areas, likeliest)] if chains.standing_risk.marked else []
    return spread + standing if chains.spread.aftermath.sizeable else standing + spread


def _spread_item(chains: ConditionalChains, areas: Areas) -> Finding:
    aftermath = chains.spread.aftermath
    return Finding(
        kind="spread",
        sentence=f"Incidents are followed by {'' if aftermath.sizeable else 'slightly '}more nearby. "
        f"{_in_counts(chains, areas)}",
        advice=_advice(chains),
        when=chains.states.panel.periods.span,
        count=aftermath.observed_in_100,
        usual=aftermath.usual_in_100,
        p=chains.spread.p,
        status="sizeable" if aftermath.sizeable else "slight",
    )


def _standing_item(chains: ConditionalChains, areas: Areas, likeliest: Pins) -> Finding:
    risk = chains.standing_risk
    return Finding(
        kind="standing risk",
        sentence=f"{_standing_risk(chains, areas)} The risk is highest {at_place(likeliest.names[0])}.",
        advice=_STANDING_ADVICE,
        place=likeliest.names[0],
        shape=likeliest.shapes[0],
        when=risk.later.span,
        count=risk.caught,
        usual=risk.even_share,
    )


def excerpt(chains: ConditionalChains, areas: Areas, likeliest: Pins) -> list[str]:
    test, periods = chains.spread, chains.states.panel.periods
    next_place = f"The likeliest place for an incident in {periods.following(1).span}: {likeliest.names[0]}."
    if test.passes():
        caveat = "That also reflects its usual risk, and the pattern does not show that the same offenders are at work."
        size = "" if test.aftermath.sizeable else " slightly"
        return [f"Crime shows signs of spreading{size}. {_in_counts(chains, areas)}", next_place, caveat]
    if np.isnan(test.p):
        none = "These data cannot show whether crime spreads from one place to the next."
    else:
        none = f"There is no clear sign that crime spreads to neighbouring places from one {periods.unit} to the next."
    return [_standing_risk(chains, areas), next_place, none] if chains.standing_risk.marked else [none]


def evidence(chains: ConditionalChains) -> str:
    test = chains.spread
    if np.isnan(test.p):
        return f"Spread could not be tested: {_why_untested(chains)}."
    return (
        "The test of spread asks whether more incidents than usual in one place are followed by more than usual next "
        f"door, and whether that link then fades. It gave {p_is(test.p)}."
    )


def method_note(chains: ConditionalChains) -> str:
    unit = chains.states.panel.periods.unit
    two_grids = (
        " The cells are large, so it was also run on cells a third as wide, and p allows for both tries. The figures "
        f"for spread are those of the {'smaller' if chains.spread.on_finer_grid else 'larger'} cells."
    )
    return (
        f"An area's usual count is its total over about {BLOCK_PERIODS} {unit}s, shared out among them as the city's "
        "incidents are. With two years of data, the area's own yearly wave is allowed for too. The test of spread asks "
        f"whether counts above the usual are followed, next {unit}, by counts above the usual next door."
    ) + (two_grids if chains.spread.share_of_level < 1 else "")


def _in_counts(chains: ConditionalChains, areas: Areas) -> str:
    aftermath, unit = chains.spread.aftermath, chains.states.panel.periods.unit
    if areas.cells is None:
        around = f"the neighbouring {areas.noun}s"
    else:
        cell = wording.cell_size(areas) / (TIMES_FINER if chains.spread.on_finer_grid else 1)
        reach = 1.5 * cell  # from a cell's middle to its neighbours' far side
        around = f"the blocks around, out to about {distance(float(f'{reach:.2g}'))},"
    occasion = "an incident" if aftermath.after_any else f"a busy {unit} in one place"
    return (
        f"In the {unit} after {occasion}, {around} see {round(aftermath.observed_in_100):,} incidents in 100 such "
        f"{unit}s, where {round(aftermath.usual_in_100):,} are usual."
    )


def _advice(chains: ConditionalChains) -> str:
    if chains.spread.aftermath.sizeable:
        unit = chains.states.panel.periods.unit
        return f"After an incident, warn and patrol the streets around it until the end of the next {unit}."
    return "The extra risk is small, so warn the neighbours but keep patrols on the places that are always busy."


def _standing_risk(chains: ConditionalChains, areas: Areas) -> str:
    risk = chains.standing_risk
    share = percent(risk.share_of_areas)
    busiest = f"{share} of the ground" if areas.cells is not None else f"{share} of the {areas.noun}s"
    return (
        f"Incidents keep to the same places. The {busiest} that had been busiest before had "
        f"{percent(risk.caught / risk.total)} of them in {risk.later.span}: "
        f"{number(risk.caught)} of {number(risk.total)}."
    )


def _why_untested(chains: ConditionalChains) -> str:
    states = chains.states
    if not states.linked.any():
        return "no area has a neighbour"
    if chains.spread.link.dof:
        return "the counts never depart from their usual level"
    return f"the data are too short to see whether a link has faded {wording.later(states)}"
