"""The findings of `spatialmarkov`."""

import numpy as np

from .....ui.charts import Bars, Chart, Forest, Lines, Map, Series, close_ups
from .....ui.findings import Excerpt, Findings, Table
from .....ui.words import chance, count, number, percent, with_interval
from ....core.methods.markov.chains import Chain
from ....core.methods.markov.spatial_markov import ConditionalChains, Scores
from ....core.methods.markov.spread import SPREAD_FADE
from ....core.records.panel import spread
from ....core.stats.significance import share_interval
from ....layers.areas import Areas
from ....layers.results import Layer
from ...shared import report as wording
from .. import layers
from . import verdict

_STATES = ("Quiet", "Active")
_MOVES = {(0, 1): "Turns active", (1, 1): "Stays active", (1, 0): "Turns quiet", (0, 0): "Stays quiet"}


def headline(chains: ConditionalChains) -> dict[str, float]:
    return {
        "HOMOGENEITY_CHI2": chains.homogeneity.statistic,
        "ODDS_RATIO": chains.odds_ratio().value,
        "P_POPULATION": chains.population.p if chains.population else np.nan,
        "P_STABLE_RISK": chains.spread.p,
    }


def findings(chains: ConditionalChains, areas: Areas) -> Findings:
    states, scores, layer = chains.states, chains.scores, layers.chances(chains, areas)
    flagged, tested = spread(chains.spillover.flagged, states.kept) == 1, chains.spillover.tested
    likeliest, pins = wording.leading_places(
        areas, spread(chains.p_next, states.kept), "The likeliest places", "Chance", chance
    )
    tests = {
        "Spread beyond stable risk and seasons (t)": chains.spread.link,
        "The link fades with time (t)": chains.spread.fading,
        "Active after active neighbours, within areas (odds ratio)": chains.odds_within,
        "Neighbours' state matters (chi-square)": chains.homogeneity,
        "The same, beyond population at risk": chains.population,
        "An area's own state matters (chi-square)": chains.independence,
        "The two halves of the span differ (chi-square)": chains.over_time,
    }
    sentences = [
        *verdict.sentences(chains, areas, pins),
        *wording.lingering(chains.spread, states),
        *wording.poor_fit(states, areas),
        *_comparison(chains, areas),
    ]
    notes = [
        wording.definition(states, areas),
        verdict.method_note(chains),
        wording.fading_note(states, SPREAD_FADE),
        wording.null_note(states),
        "The chance on the map is a logistic blend of the area's own history, the season and its neighbours. The "
        "intervals of the chains treat all moves as independent, which neighbouring areas' are not, so they are "
        "somewhat narrow.",
    ]
    numbers: dict[str, object] = {
        "active_share": states.own.mean(),
        "excess_odds": chains.odds_within.excess,
        "occasions": chains.spread.aftermath.occasions,
        "incidents_around_in_100": chains.spread.aftermath.observed_in_100,
        "usual_around_in_100": chains.spread.aftermath.usual_in_100,
        "later_incidents": chains.standing_risk.total,
        "later_incidents_in_busiest_areas": chains.standing_risk.caught,
        "areas_tested": tested,
        "areas_with_spillover": flagged.sum(),
    }
    if tested:
        sentences.append(_local(areas, flagged, tested))
    if scores:
        sentences.append(_skill(scores, states.panel.periods.unit))
        errors = {"blend": scores.model, "chain": scores.chain, "own_share": scores.own_share}
        numbers["brier"] = {name: values.mean() for name, values in errors.items()}
    if not states.panel.population:
        notes.append("No population was given, so the test against the population at risk was not run.")
    chance_map = layer.map(
        layer.title,
        f"The chance of at least one incident in the {states.panel.periods.unit} after the data end.",
        pins=[pins],
    )
    excerpt = Excerpt(
        sentences=verdict.excerpt(chains, areas, pins),
        charts=[chance_map] if chains.spread.passes() or chains.standing_risk.marked else [],
        evidence=verdict.evidence(chains),
    )
    return Findings(
        sentences,
        _charts(chains, layer, chance_map),
        [wording.tests_table(tests), _chain_table(chains), _odds_table(chains), likeliest],
        [*notes, wording.SOURCE],
        numbers,
        items=verdict.items(chains, areas, pins),
        excerpt=excerpt,
    )


def _comparison(chains: ConditionalChains, areas: Areas) -> list[str]:
    odds, unit = chains.odds_ratio(), chains.states.panel.periods.unit
    after_quiet, after_active = (chains.given(state).probabilities[0, 1] for state in (0, 1))
    if np.isnan(odds.value):
        return []
    within = (
        f" That compares safe places with risky ones. Within each {areas.noun}, the odds ratio is "
        f"{wording.beside_null(chains.odds_within)}."
    )
    return [
        f"In the Markov chain, a quiet {areas.noun} had an incident the next {unit} {percent(after_active)} of the "
        f"time if a neighbour was active, and {percent(after_quiet)} if none was: an odds ratio of "
        f"{with_interval(odds.value, odds.lower, odds.upper)}." + ("" if np.isnan(chains.odds_within.p) else within)
    ]


def _local(areas: Areas, flagged: np.ndarray, tested: int) -> str:
    if not flagged.any():
        return f"No single {areas.noun} shows spillover beyond chance, of {tested:,} tested."
    return f"Spillover is beyond chance in {flagged.sum():,} of {count(tested, areas.noun)}: {areas.named(flagged)}."


def _skill(scores: Scores, unit: str) -> str:
    return (
        f"On the last {count(len(scores.positions), unit)}, which it was not fitted to, the map's chance had an error "
        f"(Brier score) of {number(scores.model.mean())}, against {number(scores.own_share.mean())} for each area's "
        f"own past share and {number(scores.chain.mean())} for the chain alone. Lower is better."
    )


def _charts(chains: ConditionalChains, layer: Layer, chances: Map) -> list[Chart]:
    periods, scores = chains.states.panel.periods, chains.scores
    unit = periods.unit
    bars = [Series(f"{name} neighbours", *_to_active(chains.given(state))) for state, name in enumerate(_STATES)]
    charts: list[Chart] = [
        chances,
        *close_ups(chances, "The likeliest places, close up", 3),
        *wording.null_chart(
            chains.odds_within, "The odds ratio within areas", "Odds ratio within areas", "stable risk and seasons"
        ),
        Bars(
            f"Chance of an incident next {unit}",
            [f"{name} this {unit}" for name in _STATES],
            bars,
            percent=True,
            caption="All areas pooled, with 95% intervals. Uneven risk alone makes such a gap.",
        ),
    ]
    if chains.spillover.tested:
        caption = (
            f"How many more {unit}s each area was active after its neighbours were than stable risk and seasons "
            "explain. Only outlined areas are beyond chance; read the rest as noise."
        )
        charts.append(layer.map("Spillover from neighbours", caption, layer.other_styles[0]))
    odds = np.array([list(vars(chains.odds_ratio(*move)).values()) for move in _MOVES])
    if np.isfinite(odds).any():
        label = "Odds with active neighbours over odds with quiet ones"
        moves, ratios = list(_MOVES.values()), [Series("", *odds.T)]
        charts.append(Forest("Odds ratios of the four moves", moves, ratios, 1, True, x_label=label))
    if scores and len(scores.positions) > 1:
        lines = [
            Series("The map's chance", scores.model),
            Series("Markov chain alone", scores.chain),
            Series("Own past share", scores.own_share),
        ]
        starts = periods.starts[scores.positions]
        charts.append(
            Lines(
                f"Forecast error, one {unit} ahead",
                starts,
                lines,
                from_zero=False,
                y_label="Brier score",
                caption="Lower is better.",
            )
        )
    return charts


def _to_active(chain: Chain) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return chain.probabilities[:, 1], *share_interval(chain.counts[:, 1], chain.counts.sum(axis=1))


def _chain_table(chains: ConditionalChains) -> Table:
    unit, columns = chains.states.panel.periods.unit, {}
    by_heading = {"All areas": chains.plain, "Quiet neighbours": chains.given(0), "Active neighbours": chains.given(1)}
    for heading, chain in by_heading.items():
        chances = np.column_stack([chain.counts.sum(axis=1), *_to_active(chain)])
        columns[heading] = [*chances.ravel(), *chain.steady_state, *chain.passage_times.ravel()]
    moves = "Moves from {}", "Chance of {} to active", "\N{EM SPACE}95% lower", "\N{EM SPACE}95% upper"
    rows = [
        *(text.format(name) for name in ("quiet", "active") for text in moves),
        *(f"Long-run share {name}" for name in ("quiet", "active")),
        *(f"Mean {unit}s from {start} to {end}" for start in ("quiet", "active") for end in ("quiet", "active")),
    ]
    caption = "Times are mean first passage times. A dash: the state was never visited or never left."
    return Table("The chains", {"": rows} | columns, caption)


def _odds_table(chains: ConditionalChains) -> Table:
    odds = [vars(chains.odds_ratio(*move)).values() for move in _MOVES]
    columns = {"Move": list(_MOVES.values())} | dict(zip(("Odds ratio", "95% lower", "95% upper"), zip(*odds)))
    return Table("Active neighbours against quiet ones", columns, "A dash: one of the moves compared never happened.")
