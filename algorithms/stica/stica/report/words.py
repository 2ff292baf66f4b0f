"""What the zones are, what marks each, and how they relate, in words."""

import numpy as np

from .....ui.charts import Pins
from .....ui.findings import Finding
from .....ui.words import count, number, percent, with_interval
from ....core.errors import listed
from ....core.house_style import Unit, ground_unit
from ....core.methods.stica.lineage import Descent
from ....core.methods.stica.outside import Link, Outside, allows_for_seasons
from ....core.methods.stica.peaks import Peak, busiest_season, yearly_change
from ....core.methods.stica.rhythm import Rhythm, Rhythms
from ....core.methods.stica.stica import Stica
from ....core.methods.stica.timeline import Timeline
from ....core.methods.stica.zones import LETTERS, Zoning
from ....core.space.naming import at_place
from ...shared.layers import Setting, per_ground, zone_name
from ...shared.report import always, during, when
from ..layers import has_sizes, measure

_BASES = {
    "level": "are bands of density, from busy to quiet",
    "level and timing": "group places by how dense their incidents were, and when",
    "timing": "group places by when their incidents fell, however many they were",
}


def curve_unit(analysis: Stica, setting: Setting) -> Unit:
    """What the report shows a curve in: a density in the house's units, or a value that has none."""
    if analysis.search.by_shape or not has_sizes(setting):
        return Unit(measure(analysis, setting), 1.0)
    return Unit(f"Incidents {per_ground()}", ground_unit().size)


def sentences(analysis: Stica, setting: Setting, leading: Pins, places: Pins) -> list[str]:
    zoning, peaks = analysis.zonings[0], analysis.peaks[0]
    first = [f"The {zoning.k} zones {_BASES[analysis.basis]}.", _lead_zone(analysis, setting, leading)]
    if analysis.stabilities[0].shifting[analysis.lead]:
        first.append("Its outline is uncertain: it moves when the incidents are resampled.")
    own = [peak for peak in peaks if peak.verdict == "own" and peak.high]
    if own and not analysis.rhythms:
        same = [peak for peak in own if peak.zone == own[0].zone]
        first.append(f"{zone_name(own[0].zone)} had {peak_words(analysis.study.timeline, same)}.")
    found = [" ".join([*first, _rhythms(analysis, places)]).strip()]
    found += [f"{zone_name(zone)}: {describe(analysis, zoning, zone, peaks)}." for zone in range(zoning.k)]
    return [*found, firmness(analysis, 0)] if analysis.resamples else found


def in_brief(analysis: Stica, setting: Setting, leading: Pins, places: Pins) -> list[str]:
    """For a document that holds this tool as a part."""
    busiest = _lead_zone(analysis, setting, leading)
    if not analysis.rhythms or not (analysis.rhythms.zones or places.names):
        return [_rhythms(analysis, places) or busiest]
    return [_rhythms(analysis, places), busiest, "A pattern that has come back need not come back again."]


def items(analysis: Stica, places: Pins) -> list[Finding]:
    """The rhythms that came back, the clearest first. Bands of density claim nothing, so they are not among them."""
    if analysis.rhythms is None:
        return []
    found = []
    for name, rhythm in _named_rhythms(analysis.rhythms, places):
        season, later = during(analysis.study.timeline, rhythm.season), analysis.rhythms.later.span
        where = at_place(name)
        finding = Finding(
            kind="zone",
            sentence=(
                f"{where[0].upper()}{where[1:]}, incidents rise {season}, {_cycle(analysis)} after "
                f"{_cycle(analysis)}. From {later} there were {rhythm.incidents:,} at that time, where the city's "
                f"own pattern would give {rhythm.expected:,.0f}."
            ),
            advice=f"Plan for more incidents there {season}.",
            place=name,
            shape=rhythm.shape,
            when=later,
            count=rhythm.incidents,
            usual=rhythm.expected,
            p=rhythm.p,
            status="rhythm",
        )
        found.append(finding)
    return sorted(found, key=lambda finding: finding.p)


def _lead_zone(analysis: Stica, setting: Setting, leading: Pins) -> str:
    zoning, lead = analysis.zonings[0], analysis.lead
    ground = percent(analysis.ground_shares(zoning)[lead])
    where = f"on {ground} of the ground" if has_sizes(setting) else f"in {ground} of the areas"
    busiest = f"; its busiest part is {leading.names[0]}" if leading.names else ""
    return f"{zone_name(lead)} has {percent(analysis.incident_shares(zoning)[lead])} of the incidents {where}{busiest}."


def _cycle(analysis: Stica) -> str:
    return "week" if analysis.unit == "day" else "year"


def _named_rhythms(rhythms: Rhythms, places: Pins) -> list[tuple[str, Rhythm]]:
    return [*((zone_name(rhythm.place), rhythm) for rhythm in rhythms.zones), *zip(places.names, rhythms.places)]


def _rhythms(analysis: Stica, places: Pins) -> str:
    cycle = _cycle(analysis)
    if analysis.unit == "year":
        return ""
    if analysis.rhythms is None:
        return f"The data are too short to tell whether any pattern comes back each {cycle}."
    if not (named := _named_rhythms(analysis.rhythms, places)):
        return f"No zone or smaller place has a pattern of its own that comes back each {cycle}."
    each = listed((f"{name} ({r.season}, {percent(r.rise, signed=True)})" for name, r in named), 3, separator="; ")
    no_zone = "" if analysis.rhythms.zones else "No whole zone has a pattern of its own. "
    return f"{no_zone}These places have a busy time that comes back each {cycle}, beyond the city's own: {each}."


def firmness(analysis: Stica, index: int) -> str:
    stability = analysis.stabilities[index]
    if not len(loose := LETTERS[np.flatnonzero(stability.shifting)]):
        return "Every zone comes back in much the same place when the incidents are resampled."
    if stability.dissolved:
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
    phrases = [] if analysis.search.by_shape else [_level(analysis, zoning, zone)]
    own = [peak for peak in peaks if peak.zone == zone]
    firm = [peak for peak in own if peak.verdict in ("own", "shared")]
    season, seasons = busiest_season(incidents, timeline), timeline.firsts.seasons
    # Where that season is a peak in most years, the peaks say so.
    if (
        season is not None
        and sum(seasons[peak.step] == seasons[season] for peak in firm) <= np.sum(seasons == seasons[season]) / 2
    ):
        phrases.append(f"busiest {during(timeline, timeline.season_names[season])}")
    change = yearly_change(incidents, timeline)
    if change.marked:
        direction = "up" if change.share > 0 else "down"
        phrases.append(f"{direction} {percent(abs(change.share))} from the first year to the last")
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
    level = analysis.level(zoning, zone)
    if level.word == "about average":
        return level.word
    return f"{level.word} {always(analysis.study.timeline) if level.steady else 'on average'}"


def fate(descents: list[Descent], zone: int) -> str:
    """What becomes of a zone of the k before, given the descents of one k."""
    heirs = [descent for descent in descents if descent.parent == zone]
    if not heirs:
        return "is absorbed by others"
    if len(heirs) > 1:
        return f"splits into {listed((LETTERS[heir.zone] for heir in heirs), 20)}"
    return "persists" if heirs[0].change == "persists" else "is redrawn"
