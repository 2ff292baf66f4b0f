"""Where to act: the chains that are still active, and the zones to watch with their backtest."""

from dataclasses import replace

import numpy as np
import shapely

from .....ui.charts import Bars, Chart, Map, Pins, Series, Shapes, close_ups
from .....ui.findings import Finding, Findings, Table
from .....ui.styles import SERIES
from .....ui.words import NO_VALUE, count, interval, number, percent
from ....core.house_style import distance, ground, ground_unit
from ....core.methods.patrol.chains import BLOCK_METRES, NEAR_REPEAT, REPEAT, ROLES, Chain
from ....core.methods.patrol.near_repeat import NearRepeats
from ....core.methods.patrol.watch_zones import LEAST_GROUND, METHODS, MOST_GROUND, Backtest, Zones
from ....core.space.naming import Gazetteer, at_place
from ....core.time.periods import day_label
from ...shared.report import failed_fits
from .. import layers
from .pattern import within

_MAPPED_DAYS, _ROWS_SHOWN, _CHAINS_PINNED = 28, 10, 5
_METHOD_NAMES = ("These zones", "All past counts", "The last year's counts", "Around recent incidents alone")


def findings(study: NearRepeats, gazetteer: Gazetteer, ids: np.ndarray) -> Findings:
    zones, chains, today = study.zones, study.listed_chains(_ROWS_SHOWN), day_label(np.datetime64(study.today, "D"))
    chain_shapes = np.array([chain.shape for chain in chains], object)
    chain_names, zone_names = gazetteer.names(chain_shapes), gazetteer.names(zones.shapes[:_ROWS_SHOWN])
    sentences, notes, numbers = [], [], {}
    members = [np.unique(ids[chain.members]) for chain in chains]
    tables = [_chain_table(chains, chain_names, chain_shapes, members, study.watched)] if chains else []
    charts: list[Chart] = [_recent_incidents(study, gazetteer)]
    if study.has_private:
        notes.append("A chain or a zone that could point to one household is not listed.")
    if len(zones):
        active = min(sum(chain.active for chain in chains), _CHAINS_PINNED)
        chain_pins = Pins(
            chain_shapes[:active],
            chain_names[:active],
            SERIES[0],
            prefix="C",
            legend="Active chain",
            incidents=members[:active],
        )
        zone_pins = Pins(zones.shapes[:_ROWS_SHOWN], zone_names, prefix="Z", legend="Leading zone")
        chart = layers.zones(zones, [""] * len(zones)).map(
            f"Zones to watch in the week after {today}", pins=[chain_pins, zone_pins] if active else [zone_pins]
        )
        charts = [chart, *close_ups(replace(chart, pins=[chain_pins]), "The active chains, close up", 3)]
        charts += close_ups(replace(chart, pins=[zone_pins]), "The leading zones, close up")
        sentences += [_active(study, chains, chain_names, today), _zone_sentence(zones, zone_names)]
        tables.append(_zone_table(zones, zone_names))
        notes.append(
            f"Zones cover as much ground as lies near recent incidents, from {percent(LEAST_GROUND, 1)} to "
            f"{percent(MOST_GROUND)} of the town. They are the cells where the patrol plan's forecast expects most, "
            "from both the long run and the recent incidents. In the test on past weeks, each week's zones come from "
            "earlier weeks alone. The distance and days come from all the data."
        )
        if zones.failed_fits:
            notes.append(failed_fits(zones.failed_fits))
    elif study.watched and study.has_private and study.chains.recent.any():
        sentences.append("There are no zones to watch that may be listed.")
    elif study.watched:
        sentences.append(f"No incident was recent on {today}, so no chain is active and there are no zones to watch.")
    if backtest := zones.backtest:
        sentences.append(_backtest_sentence(backtest))
        charts.append(_backtest_chart(backtest))
        numbers = {
            "hit_rates": dict(zip(METHODS, backtest.hit_rates)),
            "lead_over_past_counts": backtest.lead_over("past counts"),
        }
    elif len(zones):
        sentences.append("The data are too few to test such zones on past weeks.")
    shares = study.chains.role_sizes / len(study.incidents)
    sentences.append(
        f"Where incidents {within(*study.near)} are linked, {percent(shares[REPEAT], 1)} are repeats and "
        f"{percent(shares[NEAR_REPEAT], 1)} are near repeats. They form {count(study.chains.chain.max(), 'chain')}. "
        "Chance alone would link some of them."
    )
    items = [_chain_item(chain, name, own) for chain, name, own in zip(chains, chain_names, members)]
    return Findings(sentences, charts, tables, notes, numbers, items=items)


def _chain_item(chain: Chain, name: str, ids: np.ndarray) -> Finding:
    when = " to ".join(dict.fromkeys([day_label(chain.first), day_label(chain.last)]))
    return Finding(
        kind="chain",
        sentence=f"A chain of {len(chain.members):,} incidents ({when}) last struck {at_place(name)}.",
        advice="Look for links among its cases, and warn the neighbours." if chain.active else "",
        place=name,
        shape=chain.shape,
        when=when,
        count=len(chain.members),
        status="active" if chain.active else "ended",
        incidents=ids,
    )


def _active(study: NearRepeats, chains: list[Chain], names: list[str], today: str) -> str:
    if not (active := int(study.chains.active.sum())):
        return f"No chain was still active on {today}."
    how_many = f"On {today}, {count(active, 'chain')} {'was' if active == 1 else 'were'} still active."
    if not chains or not chains[0].active:
        return f"{how_many} A chain that could point to one household is not listed."
    first = chains[0]
    longest = "The longest" if study.chains.leading(1)[0].number == first.number else "The longest that may be listed"
    return (
        f"{how_many} {longest}: "
        f"{names[0]}, with {len(first.members):,} incidents from {day_label(first.first)} to {day_label(first.last)}."
    )


def _zone_sentence(zones: Zones, names: list[str]) -> str:
    return (
        f"For the next week, watch {count(len(zones), 'zone')} on {ground(zones.km2.sum())}, "
        f"{(zones.incidents > 0).sum():,} of them with a recent incident. The first: {names[0]}."
    )


def _backtest_sentence(backtest: Backtest) -> str:
    ours, past, _, recent = (percent(rate, 1) for rate in backtest.hit_rates)
    lead = backtest.lead_over("past counts")
    points = interval(lead.lower, lead.upper, show=lambda share: f"{100 * share:+.1f}")
    return (
        f"In {count(len(backtest.starts), 'past week')}, such zones caught {ours} of the next week's incidents. As "
        f"much ground chosen by past counts caught {past}, and ground chosen by recent incidents alone {recent}. The "
        f"zones' lead over past counts is {points} points (95% interval)."
    )


def _backtest_chart(backtest: Backtest) -> Bars:
    return Bars(
        "Share of the next week's incidents caught",
        _METHOD_NAMES,
        [Series("", backtest.hit_rates)],
        True,
        percent=True,
        caption=f"Each on the same ground, {ground(backtest.km2.mean())} on average, in "
        f"{count(len(backtest.starts), 'week')} from {day_label(backtest.starts[0])}.",
    )


def _recent_incidents(study: NearRepeats, gazetteer: Gazetteer) -> Map:
    """To the block, as an exact point would show which home was struck again."""
    chains = study.chains
    days = max(_MAPPED_DAYS, study.near.days)
    last = study.incidents.days[-1]
    recent = np.flatnonzero(study.incidents.days > last - days)
    recent = recent[np.argsort(chains.role[recent], kind="stable")]  # repeats are drawn on top
    blocks = chains.blocks_of(recent)
    shown = np.array([not gazetteer.withholds(block) for block in blocks], bool)
    roles = {"role": np.array(ROLES)[chains.role[recent[shown]]]}
    points = Shapes(shapely.centroid(blocks[shown]), roles, layers.role_style())
    return Map(
        f"Incidents of the {days} days to {day_label(last.astype('datetime64[D]'))}",
        [points],
        caption=f"Each is drawn at the middle of its square of {distance(BLOCK_METRES)}.",
    )


def _chain_table(
    chains: list[Chain], names: list[str], shapes: np.ndarray, ids: list[np.ndarray], watched: bool
) -> Table:
    columns = {
        "No.": [f"C{rank}" for rank in range(1, len(chains) + 1)],
        "Place of its latest incidents": names,
        "Active": [chain.active for chain in chains],
        "Incidents": [len(chain.members) for chain in chains],
        "Days struck": [chain.days for chain in chains],
        "First": [day_label(chain.first) for chain in chains],
        "Last": [day_label(chain.last) for chain in chains],
        "Chain in the layer": [chain.number for chain in chains],
    }
    caption = (
        "A busy address forms a long chain by chance alone."
        if watched
        else "With no clear pattern, these may all be chance."
    )
    title = "Chains: the active ones first, then the longest"
    return Table(title, columns, caption, {"Chain in the layer": str}, shapes, incidents=ids)


def _zone_table(zones: Zones, names: list[str]) -> Table:
    shown = slice(len(names))
    columns = {
        "No.": [f"Z{rank}" for rank in range(1, len(names) + 1)],
        "Place": names,
        "Recent incidents": zones.incidents[shown],
        "Raised until": [NO_VALUE if np.isnat(day) else day_label(day) for day in zones.last_day[shown]],
        "Expected next week": zones.expected[shown],
        ground_unit().symbol: ground_unit().of(zones.km2[shown]),
    }
    formats = {
        "Expected next week": lambda value: number(value, 2),
        ground_unit().symbol: lambda value: number(value, 2),
    }
    return Table("The leading zones", columns, "Zones with a recent incident come first.", formats, zones.shapes[shown])
