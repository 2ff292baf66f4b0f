"""The findings of `alerts`."""

from dataclasses import replace

import numpy as np
import shapely

from ....ui.charts import Map, Multiples, Pins
from ....ui.findings import Excerpt, Finding, Findings, Table
from ....ui.styles import HOT
from ....ui.words import NO_VALUE, count, p_value
from ...core.errors import listed
from ...core.house_style import distance
from ...core.methods.change.alerts import Alert, Alerts, FollowUp
from ...core.methods.change.scan.new_ground import NewGround
from ...core.methods.change.scan.sprees import FEWEST
from ...core.space.naming import at_place
from ...core.time.periods import day_label
from . import layers
from .layers import KINDS, NamedAlerts

_TOLD, _CLOSE_UPS, _LISTED = 5, 6, 10  # alerts in sentences; close up; on the map and in the tables
_LISTED_CASES = 40
_TREND_STEPS = 26
_CAVEAT = "An alert rests on places and dates alone, and does not show that one person is behind its cases."


def findings(named: NamedAlerts) -> Findings:
    found = named.found
    live = [_finding(named, rank) for rank in range(len(found.alerts))]
    over = [_finding_of_last_week(named, each) for each in found.follow_ups if each.successor is None]
    cautions = [*_withheld(found), *(_newly_covered(named, ground) for ground in found.new_ground), *_set_aside(named)]
    summary = [_table(named)] if live else []
    follow_ups = [_follow_up_table(named)] if found.follow_ups else []
    numbers = {
        "as_of": str(found.now.stops[0] - np.timedelta64(1, "D")),
        "incidents": found.scanned,
        "recent_incidents": found.recent,
        "repeated_rows": found.repeats,
        "default_geocoded": len(found.default_geocoded),
    }
    headline, notes = _headline(named), _notes(named)
    return Findings(
        [headline, *_details(found, live), *_last_week(found), *cautions],
        [_city_map(named), _close_ups(named, live)] if live else [],
        [*summary, *follow_ups, *(table for item in live[:_LISTED] for table in item.tables)],
        notes,
        numbers,
        items=[*live, *over],
        excerpt=Excerpt(
            sentences=[headline, *cautions, *([_CAVEAT] if live else [])], tables=summary, evidence=" ".join(notes[:2])
        ),
    )


def _details(found: Alerts, live: list[Finding]) -> list[str]:
    """Each alert with its advice. The headline has told the first one's place and counts."""
    if not live:
        return []
    first = f"{KINDS[found.alerts[0].kind]}. {live[0].advice}"
    if len(live) == 1:
        return [first]
    told = [first, *(f"{item.sentence} {item.advice}" for item in live[1:_TOLD])]
    return [f"{rank}. {item.status.capitalize()}. {text}" for rank, (item, text) in enumerate(zip(live, told), 1)]


def _finding(named: NamedAlerts, rank: int) -> Finding:
    alert, name, cases = named.found.alerts[rank], named.names[rank], named.cases(named.found.alerts[rank])
    mix = f" They include {mix}." if (mix := named.mix(alert)) else ""
    own_circle = layers.circles(named).drawn()
    own_circle = replace(own_circle, style=replace(own_circle.style, only=("rank", rank + 1), opacity=0.2))
    # Naming each case's block takes time, so the weakest of a long list go without.
    tables = [cases.table(f"The cases of alert {rank + 1}", most_rows=_LISTED_CASES)] if rank < 5 * _LISTED else []
    tables = [replace(table, shows_last=True) for table in tables]
    return Finding(
        kind="alert",
        pattern=alert.kind,
        sentence=f"{KINDS[alert.kind]} {at_place(name)}: {named.sentence(alert)}.{mix}",
        advice=layers.advice(alert),
        offence=named.offence(alert),
        place=name,
        shape=named.shapes[rank],
        when=alert.periods.span,
        hours=alert.when,
        count=alert.observed,
        usual=alert.expected,
        p=alert.p,
        status=named.statuses[rank],
        incidents=cases.incidents.ids,
        charts=[
            Map(f"{rank + 1}. {name}", [own_circle, cases.dots()], focus=named.shapes[rank], caption=cases.blur_caption)
        ],
        tables=tables,
    )


def _finding_of_last_week(named: NamedAlerts, follow_up: FollowUp) -> Finding:
    alert, name = follow_up.alert, named.name(follow_up.alert)
    then = f"Last {_step(named.found)}'s alert of {alert.observed:,} {named.plural(alert)} {at_place(name)}"
    now = f"has ended, with {follow_up.since:,} more since" if follow_up.since else "has been quiet since"
    return Finding(
        kind="alert",
        pattern=alert.kind,
        sentence=f"{then} {now}.",
        offence=named.offence(alert),
        place=name,
        shape=layers.circle(alert),
        when=alert.periods.span,
        status="quiet",
    )


def _step(found: Alerts) -> str:
    return "month" if found.now.unit == "month" else "week"


def _recent(found: Alerts) -> str:
    longest = int(found.design.windows[-1])
    return f"the last {found.now.unit if longest == 1 else count(longest, found.now.unit)}"


def _headline(named: NamedAlerts) -> str:
    found, size = named.found, len(named.found.alerts)
    now = layers.in_words(found.now)
    if not size:
        return _no_alerts(named, now)
    first = found.alerts[0]
    line = f"{named.sentence(first)} \N{EN DASH} {'; '.join(filter(None, [named.names[0], named.mix(first)]))}."
    if size == 1:
        return f"1 {named.statuses[0]} alert as of {now}: {line}"
    new = {0: "none", size: "both" if size == 2 else "all"}.get(len(found.new), str(len(found.new)))
    return f"{size} alerts as of {now}, {new} new. The strongest is {line}"


def _no_alerts(named: NamedAlerts, now: str) -> str:
    found = named.found
    if named.incidents.calendar.unlocated_tail:
        return f"The days after {now} cannot be checked for alerts. Up to then, there was none to show."
    if found.withheld:
        return f"There is no alert that can be shown as of {now}."
    if found.recent < FEWEST:
        reason = f"with {count(found.recent, 'incident')} in {_recent(found)}, there can be no cluster"
        return f"No alerts as of {now}: {reason}."
    return f"No alerts as of {now}: no place is having clearly more crime than its own past would suggest."


def _last_week(found: Alerts) -> list[str]:
    if not found.follow_ups:
        return []
    going = sum(each.successor is not None for each in found.follow_ups)
    quiet = sum(each.successor is None and not each.since for each in found.follow_ups)
    outcomes = {"still going": going, "ended": len(found.follow_ups) - going - quiet, "quiet since": quiet}
    told = listed(f"{size} {outcome}" for outcome, size in outcomes.items() if size)
    return [f"Last {_step(found)} had {count(len(found.follow_ups), 'alert')}: {told}."]


def _withheld(found: Alerts) -> list[str]:
    if not found.withheld:
        return []
    verb = "is" if found.withheld == 1 else "are"
    return [f"{count(found.withheld, 'cluster')} that could point to one household {verb} not shown."]


def _newly_covered(named: NamedAlerts, ground: NewGround) -> str:
    own = named.incidents.take(ground.rows)
    name = own.gazetteer.name(shapely.multipoints(own.xy).convex_hull.buffer(100))
    return (
        f"Newly covered: there have been {count(int(own.counts.sum()), 'incident')} {at_place(name)} since "
        f"{day_label(ground.since)}, and next to none before. That ground seems to have just joined the records, so "
        "its empty past raises no alert. If it was always covered, look into those incidents."
    )


def _set_aside(named: NamedAlerts) -> list[str]:
    rows = named.found.default_geocoded
    if not len(rows):
        return []
    names = named.incidents.gazetteer.names(shapely.points(np.unique(np.round(named.incidents.xy[rows]), axis=0)))
    return [
        f"{count(len(rows), 'row')} that share an exact point were not scanned, as it is likely a default geocode: "
        f"{listed(names, 3, '; ')}. Check whether they really happened there."
    ]


def _city_map(named: NamedAlerts) -> Map:
    pins = Pins(named.shapes[:_LISTED], named.names[:_LISTED], HOT, incidents=named.case_ids)
    title = f"Alerts as of {layers.in_words(named.found.now)}"
    return layers.circles(named).map(title, "Numbered as in the table.", pins=[pins])


def _close_ups(named: NamedAlerts, live: list[Finding]) -> Multiples:
    maps = [item.charts[0] for item in live[:_CLOSE_UPS]]
    return Multiples("The alerts close up", maps, 2 if len(maps) in (2, 4) else 3, caption=maps[0].caption)


def _dates(alert: Alert) -> str:
    if alert.periods.unit != "day":
        return alert.periods.span
    return " to ".join(dict.fromkeys(day_label(day, year=False) for day in alert.periods.starts[[0, -1]]))


def _table(named: NamedAlerts) -> Table:
    found, alerts = named.found, named.found.alerts[:_LISTED]
    more = len(found.alerts) - len(alerts)
    trends = np.array([alert.history[-_TREND_STEPS:] for alert in alerts])
    columns = {
        "Alert": np.arange(len(alerts)) + 1,
        "Place": named.names[:_LISTED],
        "Category": [named.offence(alert) or "all" for alert in alerts],
        "Kind": [KINDS[alert.kind].lower() for alert in alerts],
        "Dates": [_dates(alert) for alert in alerts],
        "Incidents": [alert.observed for alert in alerts],
        "Usual": [alert.expected for alert in alerts],
        "Hours and days": [alert.when or NO_VALUE for alert in alerts],
        "Status": named.statuses[:_LISTED],
        "p": [alert.p for alert in alerts],
    }
    if not named.categories:
        del columns["Category"]
    if not any(alert.when for alert in alerts):
        del columns["Hours and days"]
    return Table(
        "The alerts",
        columns,
        f"Continuing: the place had an alert a {_step(found)} before too."
        + (f" The layer of alerts holds {more:,} weaker ones." if more else ""),
        formats={"Usual": layers.usual, "p": p_value},
        places=named.shapes[:_LISTED],
        trends={f"Last {count(trends.shape[1], _step(found))}": trends},
        incidents=named.case_ids,
    )


def _follow_up_table(named: NamedAlerts) -> Table:
    def outcome(follow_up: FollowUp) -> str:
        if follow_up.successor is not None:
            return f"still going, as alert {follow_up.successor + 1}"
        return "ended" if follow_up.since else "quiet since"

    follow_ups, step = named.found.follow_ups[:_LISTED], _step(named.found)
    columns = {
        "Place": [named.name(each.alert) for each in follow_ups],
        "Then": [named.sentence(each.alert) for each in follow_ups],
        "Incidents since": [each.since for each in follow_ups],
        "Now": [outcome(each) for each in follow_ups],
    }
    return Table(
        f"Last {step}'s alerts",
        columns,
        f"The scan was run again as of a {step} before. Ended: it has had incidents since, but too few to stand out.",
        places=np.array([layers.circle(each.alert) for each in follow_ups], object),
    )


def _notes(named: NamedAlerts) -> list[str]:
    found = named.found
    notes = [
        f"A prospective space-time permutation scan (Kulldorff and others 2005) of {count(found.scanned, 'incident')}, "
        f"in circles of up to {distance(found.design.radii[-1])} and up to {_recent(found)}. p comes from "
        f"{found.simulations:,} shuffles of the dates, and allows for every place, size and category tried. Where "
        "nothing has changed, 1 run in 20 gives an alert.",
        '"Usual" is what the place would have had if it had kept its share of the past year. So a rise across the '
        "whole city raises no alert. A small rise in a busy place cannot be told from chance.",
        "Sexual, domestic and child offences are part of an alert only where they lie at three or more points.",
    ]
    if found.repeats:
        notes.append(
            f"{count(found.repeats, 'row')} had the same place, time and category as another, and counted as that "
            "same incident."
        )
    if found.now.unit != "day":
        notes.append(f"The dates are known only to the {found.now.unit}, so a spree of a few days may not show.")
    return notes
