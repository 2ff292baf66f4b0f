"""What the zones are, what marks each, and how they relate, in words."""

import numpy as np

from .....ui.charts import Pins
from .....ui.words import count, number, percent, with_interval
from ....core.errors import listed
from ....core.methods.stica.lineage import Descent
from ....core.methods.stica.outside import Link, Outside, allows_for_seasons
from ....core.methods.stica.peaks import Peak, busiest_season, yearly_change
from ....core.methods.stica.stica import Stica
from ....core.methods.stica.study import Timeline
from ....core.methods.stica.zones import LETTERS, Zoning
from ...shared.layers import Setting, zone_name
from ...shared.report import always, during, when
from ..layers import has_sizes

_BASES = {
    "level": "are bands of density, from busy to quiet",
    "level and timing": "group places by how dense their incidents were, and when",
    "timing": "group places by when their incidents fell, however many they were",
}


def sentences(analysis: Stica, setting: Setting, leading: Pins, places: Pins) -> list[str]:
    zoning, peaks, lead = analysis.zonings[0], analysis.peaks[0], analysis.lead
    ground, share = (shares[lead] for shares in analysis.shares(zoning))
    on = f"on {percent(ground)} of the ground" if has_sizes(setting) else f"in {percent(ground)} of the areas"
    first = [
        f"The {zoning.k} zones {_BASES[analysis.basis]}.",
        f"{zone_name(lead)} has {percent(share)} of the incidents {on}"
        f"{f'; its busiest part is {leading.names[0]}' if leading.names else ''}.",
    ]
    if analysis.firmness(0)[1][lead]:
        first.append("Its outline is uncertain: it moves when the incidents are resampled.")
    own = [peak for peak in peaks if peak.verdict == "own" and peak.high]
    if own and not analysis.rhythms:
        same = [peak for peak in own if peak.zone == own[0].zone]
        first.append(f"{zone_name(own[0].zone)} had {peak_words(analysis.study.timeline, same)}.")
    found = [" ".join([*first, _rhythms(analysis, places)]).strip()]
    found += [f"{zone_name(zone)}: {describe(analysis, zoning, zone, peaks)}." for zone in range(zoning.k)]
    return [*found, firmness(analysis, 0)] if analysis.resamples else found


def brief(analysis: Stica, setting: Setting, leading: Pins, places: Pins) -> list[str]:
    ground, share = (shares[analysis.lead] for shares in analysis.shares(analysis.zonings[0]))
    busiest = (
        f"{zone_name(analysis.lead)} has {percent(share)} of the incidents "
        f"{f'on {percent(ground)} of the ground' if has_sizes(setting) else f'in {percent(ground)} of the areas'}"
        f"{f'; its busiest part is {leading.names[0]}' if leading.names else ''}."
    )
    if not analysis.rhythms or not (analysis.rhythms.zones or places.names):
        return [_rhythms(analysis, places) or busiest]
    return [_rhythms(analysis, places), busiest, "A pattern that has come back need not come back again."]


def _rhythms(analysis: Stica, places: Pins) -> str:
    cycle = "week" if analysis.unit == "day" else "year"
    if analysis.unit == "year":
        return ""
    if analysis.rhythms is None:
        return f"The data are too short to tell whether any pattern comes back each {cycle}."
    named = [(zone_name(rhythm.place), rhythm) for rhythm in analysis.rhythms.zones] + [
        *zip(places.names, analysis.rhythms.places)
    ]
    if not named:
        return f"No zone or smaller place has a pattern of its own that comes back each {cycle}."
    each = listed((f"{name} ({r.season}, {percent(r.rise, signed=True)})" for name, r in named), 3, separator="; ")
    opening = "A rhythm" if analysis.rhythms.zones else "No zone has a pattern of its own, but in places a rhythm"
    return f"{opening} beyond the city's came back in later {cycle}s: {each}."


def firmness(analysis: Stica, index: int) -> str:
    shifting, _, dissolved = analysis.firmness(index)
    if not len(loose := LETTERS[np.flatnonzero(shifting)]):
        return "Every zone comes back in much the same place when the incidents are resampled."
    if dissolved:
        return "The zones change greatly when the incidents are resampled, so they may be largely chance."
    return (
        f"{'Zone' if len(loose) == 1 else 'Zones'} {listed(loose, 20)} {'shifts' if len(loose) == 1 else 'shift'} when "
        "the incidents are resampled, so do not rely on exact outlines there."
    )


def outside(analysis: Stica, series: list[Outside], links: list[Link]) -> list[str]:
    found, seasonal = [], allows_for_seasons(analysis.study.timeline.periods)
    for name in (each.name for each in series):
        own = [link for link in links if link.name == name and np.isfinite(link.q)]
        if not (clear := [link for link in own if link.clear]):
            found.append(f'"{name}" has no clear link with any zone.' if own else f'"{name}" cannot be tested.')
            continue
        best = min(clear, key=lambda link: (link.q, -abs(link.correlation)))
        like = [
            LETTERS[link.zone] for link in clear if link.lag == best.lag and link.correlation * best.correlation > 0
        ]
        found.append(
            f'In {"the " + analysis.unit + " after" if best.lag else analysis.unit + "s with"} a higher "{name}", '
            f"{'Zone' if len(like) == 1 else 'Zones'} {listed(like, 20)} had "
            f"{'more' if best.correlation > 0 else 'fewer'} incidents"
            f"{' than usual for the time of year' if seasonal else ', though that may be the time of year'}. In "
            f"{zone_name(best.zone)} the correlation is "
            f"{with_interval(best.correlation, best.lower, best.upper, lambda value: number(value, 2))}."
        )
    return found


def describe(analysis: Stica, zoning: Zoning, zone: int, peaks: list[Peak]) -> str:
    """Such as `high all year, with a peak in October`."""
    timeline, incidents = analysis.study.timeline, zoning.incidents[zone] * analysis.study.step_uplift
    if not incidents.any():
        return "no incidents"
    phrases = [] if analysis.method.by_shape else [_level(analysis, zoning, zone)]
    own = [peak for peak in peaks if peak.zone == zone]
    firm = [peak for peak in own if peak.verdict in ("own", "shared")]
    season, seasons = busiest_season(incidents, timeline), timeline.firsts.seasons
    # Where that season is a peak in most years, the peaks say so.
    if (
        season is not None
        and sum(seasons[peak.step] == seasons[season] for peak in firm) <= np.sum(seasons == seasons[season]) / 2
    ):
        phrases.append(f"busiest {during(timeline, timeline.season_names[season])}")
    change, marked = yearly_change(incidents, timeline)
    if marked:
        phrases.append(f"{'up' if change > 0 else 'down'} {percent(abs(change))} from the first year to the last")
    abnormal = [
        peak_words(timeline, same) for high in (True, False) if (same := [peak for peak in firm if peak.high == high])
    ]
    if not abnormal and (doubtful := [peak for peak in own if peak.high and peak.incidents > peak.usual]):
        behind = count(doubtful[0].incidents, "incident")
        abnormal.append(f"{peak_words(timeline, doubtful[:1])} ({behind}) that could be chance")
    if abnormal:
        phrases.append(("with " if phrases else "") + " and ".join(abnormal))
    return ", ".join(phrases) or f"no abnormal {analysis.unit}"


def peak_words(timeline: Timeline, peaks: list[Peak]) -> str:
    """For peaks, or for dips: `a peak in October`."""
    noun = "peak" if peaks[0].high else "dip"
    shared = " (like the whole area)" if all(peak.verdict == "shared" for peak in peaks) else ""
    return f"{f'a {noun}' if len(peaks) == 1 else f'{noun}s'} {when(timeline, [peak.step for peak in peaks])}{shared}"


def _level(analysis: Stica, zoning: Zoning, zone: int) -> str:
    word, steady = analysis.level(zoning, zone)
    return word if word == "about average" else f"{word} {always(analysis.study.timeline) if steady else 'on average'}"


def fate(descents: list[Descent], zone: int) -> str:
    """What becomes of a zone of the k before, given the descents of one k."""
    heirs = [descent for descent in descents if descent.parent == zone]
    if not heirs:
        return "is absorbed by others"
    if len(heirs) > 1:
        return f"splits into {listed((LETTERS[heir.zone] for heir in heirs), 20)}"
    return "persists" if heirs[0].change == "persists" else "is redrawn"
