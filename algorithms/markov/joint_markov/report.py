"""The findings of `jointmarkov`."""

import numpy as np

from ....ui.charts import Bars, Histogram, Matrix, Multiples, Series
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.styles import BLUES
from ....ui.words import p_is, percent
from ...core.errors import listed
from ...core.methods.markov.fading import LEAST_FADE
from ...core.methods.markov.joint_markov import JointChain
from ...core.methods.markov.stable_risk import StableRisk
from ...core.stats.significance import share_interval
from ...layers.areas import Areas
from ..shared import report as wording
from . import layers

_STATES = ("Both quiet", "Only neighbours", "Only the area", "Both active")
_PARTS = ("areas follow their neighbours", "neighbours follow the area", "both change at the same time")


def _why_untested(chain: JointChain) -> str:
    odds = chain.stable_risk.odds
    if not len(odds.simulated):
        return "no simulations were asked for"
    if np.isnan(odds.p):
        return "no area changed state both after quiet neighbours and after active ones"
    return f"the data are too short to see whether a link has faded {wording.later(chain.states)}"


def _null_charts(test: StableRisk) -> list[Histogram]:
    if np.isnan(test.p):
        return []
    return [
        *wording.null_chart(test.odds, "Is there a link?", "Odds ratio within areas", "stable risk and seasons"),
        *wording.null_chart(test.fading, "Does it fade with time?", "How far the link fades", "slow drift"),
    ]


def _plain_verdict(chain: JointChain, areas: Areas) -> str:
    unit = chain.states.panel.periods.unit
    if np.isnan(chain.stable_risk.p):
        return "These data cannot show whether neighbouring places flare up together."
    if not chain.stable_risk.passes():
        return "There is no clear sign that neighbouring places flare up together."
    return f"Neighbouring {areas.noun}s tend to flare up and go quiet together, for a {unit} or two at a time."


def _items(chain: JointChain, areas: Areas) -> list[Finding]:
    if not chain.stable_risk.passes():
        return []
    finding = Finding(
        kind="spread",
        sentence=_plain_verdict(chain, areas),
        advice="When one place flares up, plan for its surroundings too.",
        when=chain.states.panel.periods.span,
        p=chain.stable_risk.p,
    )
    return [finding]


def _excerpt(chain: JointChain, areas: Areas) -> Excerpt:
    test = chain.stable_risk
    caveat = ["The pattern does not show that the same offenders are at work."] if test.passes() else []
    evidence = "" if np.isnan(test.p) else f"A joint Markov chain, set against shuffled dates, gave {p_is(test.p)}."
    return Excerpt(sentences=[_plain_verdict(chain, areas), *caveat], evidence=evidence)


def _verdict(chain: JointChain, areas: Areas) -> list[str]:
    test, nouns = chain.stable_risk, f"{areas.noun}s"
    if np.isnan(test.p):
        return [f"Whether {nouns} move with their neighbours could not be tested: {_why_untested(chain)}."]
    verb = "turn" if test.passes() else "do not clearly turn"
    sentences = [
        f"{nouns.capitalize()} and their neighbours {verb} active and quiet together more than each {areas.noun}'s "
        f"own risk, the seasons and slow drift explain ({p_is(test.p)}).",
        *wording.lingering(test, chain.states),
        f"Within each {areas.noun}, the odds ratio of the link is {wording.beside_null(test.odds)}.",
    ]
    clear = [f"{name} ({p_is(part.p)})" for name, part, shown in zip(_PARTS, chain.parts, chain.clear_parts) if shown]
    return [*sentences, f"Taken apart, the link shows in this way: {listed(clear)}."] if clear else sentences


def findings(chain: JointChain, areas: Areas) -> Findings:
    unit = chain.states.panel.periods.unit
    steady, alike = dict(zip(("Observed chain", "If independent"), chain.steady_states)), chain.same_state
    long_run = (
        f"In the long run an area and its neighbours are in the same state {percent(alike[0])} of the time, against "
        f"{percent(alike[1])} for independent chains. Uneven risk alone makes such a gap."
    )
    matrices = [
        Matrix(
            title,
            _STATES,
            _STATES,
            chances,
            text=[list(map(percent, row)) for row in chances],
            ramp=BLUES,
            percent=True,
            x_label=f"Next {unit}",
            y_label="Now",
        )
        for title, chances in zip(steady, (chain.joint.probabilities, chain.if_independent))
    ]
    tests = {
        "Linked beyond stable risk and seasons (odds ratio)": chain.stable_risk.odds,
        "The link fades with time (standard deviations)": chain.stable_risk.fading,
        **{
            question: test
            for name, part in zip(_PARTS, chain.parts)
            for question, test in ((f"Part: {name}", part.odds), (f"Part fades: {name} (periods)", part.fading))
        },
        "The two chains are not independent (chi-square)": chain.separability,
    }
    layer = layers.joint_states(chain, areas)
    both = np.asarray(layer.columns["share_both"][1])
    places, pins = wording.leading_places(
        areas, both, "Most often active with their neighbours", f"Share of {unit}s", percent
    )
    counts = chain.joint.counts
    lower, upper = share_interval(counts, counts.sum(axis=1, keepdims=True))
    moves = {
        "From": np.repeat(_STATES, 4).tolist(),
        "To": _STATES * 4,
        "Moves": counts.ravel(),
        "Chance": chain.joint.probabilities.ravel(),
    }
    moves |= {"95% lower": lower.ravel(), "95% upper": upper.ravel(), "If independent": chain.if_independent.ravel()}
    marginal = {
        "": ["Quiet to active", "Active to active"],
        "The area": chain.own.probabilities[:, 1],
        "Its neighbours": chain.around.probabilities[:, 1],
    }
    return Findings(
        [
            *_verdict(chain, areas),
            *wording.poor_fit(chain.states, areas),
            *([long_run] if np.isfinite(alike).all() else []),
        ],
        [
            layer.map("The state in which each area spends most time", pins=[pins]),
            *_null_charts(chain.stable_risk),
            Multiples("Chances of each move", matrices, 2, caption="Grey: the state was never visited."),
            Bars(
                "Long-run share of each state",
                _STATES,
                [Series(name, shares) for name, shares in steady.items()],
                percent=True,
            ),
        ],
        [
            wording.tests_table(tests),
            Table("The joint chain", moves),
            Table("Chances in the two chains, each alone", marginal),
            places,
        ],
        [
            wording.definition(chain.states, areas),
            wording.null_note(chain.states),
            wording.fading_note(chain.states, LEAST_FADE),
            "The statistic pools the three parts. A part is named only if it stands alone, at a third of the 5% level. "
            "Rey, Mack and Koschinsky give the chi-square 9 degrees of freedom; counting parameters gives 8. "
            "Neighbourhoods overlap, so either is rough.",
            wording.SOURCE,
        ],
        {"same_state": alike[0], "same_state_if_independent": alike[1], "active_share": chain.states.own.mean()},
        items=_items(chain, areas),
        excerpt=_excerpt(chain, areas),
    )
