"""Page one, for the city or for one area. It names no test and no method."""

from dataclasses import replace

import numpy as np

from .....ui.charts import Map, Shapes
from .....ui.findings import Figure, Findings
from .....ui.styles import COLD, HOT, Class, Style
from .....ui.words import count, number, percent
from ....change.shared.report import about, late_reports, unreported_areas
from ....core.methods.briefing.briefing import Agenda
from ....core.methods.change.compstat import YEAR_TO_DATE, Sheet, Window
from ....core.time.periods import coarser
from ..layers import PINS, Gathered

_VERDICTS = {1: ("Up", HOT), -1: ("Down", COLD), 0: ("No clear change", "#555555")}


def page_one(gathered: Gathered, area: int | None = None) -> Findings:
    agenda, sheet = gathered.agenda(area), gathered.sheet
    topics = {
        "": [_lead(gathered, agenda)],
        f"What is new since last {cadence(gathered)}": _news(gathered, agenda),
        "What to do": _actions(gathered, agenda),
        "Bear in mind": _cautions(gathered) if sheet else [],
    }
    lines = [(topic, line) for topic, said in topics.items() for line in said]
    return Findings(
        [line for _, line in lines],
        _map(gathered, agenda, area),
        topics=[topic for topic, _ in lines],
        figures=[_figure(sheet, window, agenda.row) for window in sheet.windows] if sheet else [],
    )


def cadence(gathered: Gathered) -> str:
    """How often these data can have news."""
    sheet = gathered.sheet
    return sheet.ledger.recorded.unit if sheet and coarser(sheet.ledger.recorded.unit, "week") else "week"


def _period(window: Window) -> str:
    if window.name == YEAR_TO_DATE:
        return "year to date"
    return window.periods.span if len(window.periods) == 1 and window.periods.unit != "week" else f"last {window.name}"


def _against(window: Window) -> str:
    return "last year" if window.yearly else f"the {window.name.removeprefix('1 ')} before"


def _figure(sheet: Sheet, window: Window, row: int) -> Figure:
    now, label = window.count[row, 0], _period(window)
    earlier = {f"the {window.name.removeprefix('1 ')} before": window.previous, "last year": window.last_year}
    against = [
        f"{_change(now, then)} on {when} ({number(then)})"
        for when, values in sorted(earlier.items(), key=lambda pair: pair[0] != _against(window))
        if np.isfinite(then := values[row, 0]) and (window.name != YEAR_TO_DATE or when == "last year")
    ]
    verdict, colour = _VERDICTS[window.tests.direction[row, 0]]
    if np.isnan(now) or window.comparison is None:
        verdict = "Not reported" if np.isnan(now) else "Nothing earlier to compare"
    elif window.tests.direction[row, 0]:
        # An area is judged on its share of the city.
        verdict = f"{verdict} on {_against(window)}" if not row else f"{verdict}, more than the city"
    trend = sheet.trend[row, 0] if window is sheet.main and len(sheet.steps) > 2 else None
    return Figure(f"Incidents, {label}", number(now), verdict, colour, against, trend)


def _change(now: float, then: float) -> str:
    """A percentage of a small count would make much of little."""
    return percent(now / then - 1, signed=True) if then >= 20 else f"{now - then:+.0f}" if now != then else "Level"


def _alert(gathered: Gathered, row: int) -> str:
    alerts = gathered.parts["alerts"]
    return f"{alerts.column('sentence')[row]}: {alerts.column('name')[row]}."


def _lead(gathered: Gathered, agenda: Agenda) -> str:
    alerts, sheet = gathered.parts.get("alerts"), gathered.sheet
    if alerts and len(agenda.alerts) and alerts.column("status")[agenda.alerts[0]] == "new":
        return f"New alert: {_alert(gathered, agenda.alerts[0])}"
    said = []
    if sheet and sheet.main.comparison and np.isfinite(now := sheet.main.count[agenda.row, 0]):
        main = sheet.main
        verdict = {1: "Crime is up", -1: "Crime is down", 0: "No clear change"}[main.tests.direction[agenda.row, 0]]
        when = _period(main) if len(main.periods) == 1 else f"the {_period(main)}"
        earlier = f"{number(main.against[agenda.row, 0])} {'a year earlier' if main.yearly else 'in ' + _against(main)}"
        said.append(f"{verdict}: {count(now, 'incident')} in {when}, against {earlier}.")
    if alerts:
        alive = len(agenda.alerts) + agenda.more_alerts
        said.append(f"No new alert; {alive} {'continues' if alive == 1 else 'continue'}." if alive else "No alerts.")
    part = next(iter(gathered.parts.values())).findings
    return " ".join(said) or (part.brief or part.sentences)[0]


def _news(gathered: Gathered, agenda: Agenda) -> list[str]:
    if not {"alerts", "compstat"} & set(gathered.parts):
        return []
    lines = [
        f"A{row + 1} {gathered.parts['alerts'].column('status')[row].capitalize()}. {_alert(gathered, row)}"
        for row in agenda.alerts
    ]
    lines += [f"And {count(agenda.more_alerts, 'more alert')}."] if agenda.more_alerts else []
    for window, row, column in agenda.rises:
        names = gathered.parts["compstat"].result.found.names
        what = names.categories[column].capitalize() if column else "Crime"
        where = "" if row == agenda.row else f" in {names.areas.names[row - 1]}"
        when = _period(window) if len(window.periods) == 1 else f"the {_period(window)}"
        earlier = f"{number(window.against[row, column])} {'last year' if window.yearly else 'before'}"
        usual = f", and usually {about(usual)}" if np.isfinite(usual := window.usual[row, column]) else ""
        lines.append(f"{what} is up{where}: {number(window.count[row, column])} in {when}, against {earlier}{usual}.")
    lines += [f"And {count(agenda.more_rises, 'more rise')}."] if agenda.more_rises else []
    if lines:
        return lines
    return [
        "Nothing: no alert, and nothing clearly above its usual level."
        if "alerts" in gathered.parts
        else "Nothing is clearly above its usual level. Alerts were not checked."
    ]


def _actions(gathered: Gathered, agenda: Agenda) -> list[str]:
    lines = []
    for row in agenda.alerts[:2]:
        alerts = gathered.parts["alerts"]
        cover = f". Be there: {hours}" if (hours := alerts.column("hours")[row]) else ", and patrol there"
        lines.append(f"A{row + 1} Look for links among its {alerts.column('observed')[row]:,} cases{cover}.")
    if (plan := gathered.parts.get("patrol plan")) is None:
        return lines
    if not len(agenda.places):
        return [*lines, "No place of the city's patrol plan lies here."]
    new = (
        f", of which {agenda.new_places:,} {'is' if agenda.new_places == 1 else 'are'} new" if agenda.new_places else ""
    )
    span = plan.result.found.ahead.span
    lines.append(f"Patrol these first, {span}. The plan has {count(agenda.all_places, 'place')}{new}.")
    for row in agenda.places:
        name, hours, status = (plan.column(column)[row] for column in ("name", "hours", "status"))
        told = f"{name[0].upper()}{name[1:]}{' (new)' if status == 'new' else ''}{f': {hours}' if hours else ''}."
        lines.append(f"P{row + 1} {told}")
    return lines


def _cautions(gathered: Gathered) -> list[str]:
    sheet, lines = gathered.sheet, []
    assert sheet
    if late_reports(sheet.ledger):
        lines.append("The last days are unusually low. Late reports may yet raise them.")
    if comparison := sheet.main.comparison:
        lines += unreported_areas(comparison, gathered.areas)
        lines += ["A change this large often means missing records. Check the data."] if comparison.drastic else []
    plan = gathered.parts.get("patrol plan")
    if plan and not plan.result.found.beats_chance:
        lines.append("With so few incidents, the patrol plan may do no better than chance.")
    return lines


def _map(gathered: Gathered, agenda: Agenda, area: int | None) -> list[Map]:
    areas, layers = gathered.areas, []
    if gathered.placed is None or gathered.placed.table_xy is None:
        return []
    for name, (_, colour, legend) in reversed(PINS.items()):
        if len(shapes := gathered.shapes(name)):
            look = Class(legend, colour, lower=0, upper=0, size=0.6)
            style = Style("all", "", (look,), opacity=0.4 if name == "alerts" else 0.7)
            layers.append(Shapes(shapes, {"all": np.zeros(len(shapes))}, style))
    pins = gathered.pins(agenda)
    chart = Map("", layers, pins=[replace(each, legend="") for each in pins])
    return [chart if area is None or areas is None else replace(chart, frame=areas.shapes[area])]
