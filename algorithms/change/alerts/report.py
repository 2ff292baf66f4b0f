"""The findings of `alerts`."""

import re
from dataclasses import replace

import numpy as np
import shapely

from ....ui.charts import Chart, Map, Pins, Shapes, close_ups
from ....ui.findings import Findings, Table
from ....ui.styles import HOT, INK, Class, Style
from ....ui.words import NO_VALUE, count, p_value
from ...core.errors import listed
from ...core.methods.change.alerts import Alert, Alerts
from ...core.methods.change.scan.sprees import FEWEST
from . import layers
from .layers import NamedAlerts

_TOLD, _LISTED = 5, 10  # alerts in sentences; on the map and in the table
_BLUR_METRES = 50  # a report is handed out, so its dots point at no house
_TREND_STEPS = 26
_DOTS = Style(
    "count",
    "Incidents",
    (Class("1 incident", INK, lower=1, upper=1, size=1.6), Class("2 or more", INK, lower=2, upper=np.inf, size=2.8)),
)


def findings(named: NamedAlerts) -> Findings:
    found = named.found
    told = [
        f"{rank}. {status.capitalize()}: {_line(named, alert, name)}"
        for rank, (alert, name, status) in enumerate(zip(found.alerts[:_TOLD], named.names, named.statuses), 1)
    ]
    numbers = {
        "as_of": str(found.now.stops[0] - np.timedelta64(1, "D")),
        "incidents": found.scanned,
        "recent_incidents": found.recent,
    }
    return Findings(
        [_headline(named), *told[1:], *_set_aside(named)],
        _maps(named) if found.alerts else [],
        [_table(named)] if found.alerts else [],
        _notes(named),
        numbers | {"repeated_rows": found.repeats, "default_geocoded": len(found.default_geocoded)},
    )


def _line(named: NamedAlerts, alert: Alert, name: str) -> str:
    return f"{named.sentence(alert)} \N{EN DASH} {'; '.join(filter(None, [name, alert.when, named.mix(alert)]))}."


def _recent(found: Alerts) -> str:
    longest = int(found.design.windows[-1])
    return f"the last {found.now.unit if longest == 1 else count(longest, found.now.unit)}"


def _headline(named: NamedAlerts) -> str:
    found, size = named.found, len(named.found.alerts)
    as_of = f"as of {layers.in_words(found.now)}"
    if found.recent < FEWEST:
        return (
            f"No alerts {as_of}: with {count(found.recent, 'incident')} in {_recent(found)}, there can be no cluster."
        )
    if not size:
        return f"No alerts {as_of}: no place is having clearly more crime than its own past would suggest."
    line = _line(named, found.alerts[0], named.names[0])
    if size == 1:
        return f"1 {named.statuses[0]} alert {as_of}: {line}"
    new = {0: "none", size: "both" if size == 2 else "all"}.get(len(found.new), str(len(found.new)))
    return f"{size} alerts {as_of}, {new} new. The strongest is {line}"


def _set_aside(named: NamedAlerts) -> list[str]:
    rows = named.found.default_geocoded
    if not len(rows):
        return []
    names = named.incidents.gazetteer.names(shapely.points(np.unique(np.round(named.incidents.xy[rows]), axis=0)))
    return [
        f"{count(len(rows), 'row')} that share an exact point were not scanned, as it is likely a default geocode: "
        f"{listed(names, 3, '; ')}. Check whether they really happened there."
    ]


def _maps(named: NamedAlerts) -> list[Chart]:
    pins = Pins(named.shapes[:_LISTED], named.names[:_LISTED], HOT, incidents=named.case_ids)
    city = layers.circles(named).map(
        f"Alerts as of {layers.in_words(named.found.now)}", "Numbered as in the table.", pins=[pins]
    )
    (panels,) = close_ups(city, "The alerts close up", caption=f"Incidents are drawn to the nearest {_BLUR_METRES} m.")
    return [city, replace(panels, charts=[_own_layers(named, rank, chart) for rank, chart in enumerate(panels.charts)])]


def _own_layers(named: NamedAlerts, rank: int, chart: Chart) -> Map:
    """A close-up shows one alert and its incidents, though others may overlap it."""
    assert isinstance(chart, Map)
    circle = layers.circles(named).drawn()
    circle = replace(circle, style=replace(circle.style, only=("rank", rank + 1), opacity=0.2))
    xy = named.incidents.xy[named.found.alerts[rank].rows]
    spots, sizes = np.unique(np.round(xy / _BLUR_METRES), axis=0, return_counts=True)
    return replace(chart, layers=[circle, Shapes(shapely.points(spots * _BLUR_METRES), {"count": sizes}, _DOTS)])


def _dates(alert: Alert) -> str:
    return re.sub(r" \d{4}", "", alert.periods.span) if alert.periods.unit == "day" else alert.periods.span


def _table(named: NamedAlerts) -> Table:
    found, alerts = named.found, named.found.alerts[:_LISTED]
    step, more = "month" if found.now.unit == "month" else "week", len(found.alerts) - len(alerts)
    trends = np.array([alert.history[-_TREND_STEPS:] for alert in alerts])
    columns = {
        "Alert": np.arange(len(alerts)) + 1,
        "Place": named.names[:_LISTED],
        "Category": [named.category(alert) for alert in alerts],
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
        f"Continuing: the place had an alert a {step} before too."
        + (f" The layer of alerts holds {more:,} weaker ones." if more else ""),
        {"Usual": layers.usual, "p": p_value},
        named.shapes[:_LISTED],
        trends={f"Last {count(trends.shape[1], step)}": trends},
        incidents=named.case_ids,
    )


def _notes(named: NamedAlerts) -> list[str]:
    found, design = named.found, named.found.design
    notes = [
        f"A prospective space-time permutation scan (Kulldorff and others 2005) of {count(found.scanned, 'incident')}, "
        f"in circles of up to {design.radii[-1]:,.0f} m and up to {_recent(found)}. p comes from {found.simulations:,} "
        "shuffles of the dates, and allows for every place, size and category tried: where nothing has changed, 1 run "
        "in 20 gives an alert.",
        '"Usual" is the place\'s share of the past year, applied to all incidents of the kind in those days. A rise '
        "across the whole city raises no alert, and a small rise in a busy place cannot be told from chance.",
    ]
    if found.repeats:
        notes.append(f"Rows taken for another row's crime, as they share its place and time: {found.repeats:,}.")
    if found.now.unit != "day":
        notes.append(f"The dates are known only to the {found.now.unit}, so a spree of a few days may not show.")
    return notes
