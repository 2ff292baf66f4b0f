"""The layers of `alerts`, and the words that they share with its report."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from ....ui.styles import HOT, INK, SERIES, Class, Style
from ....ui.words import count, number
from ...core.methods.change.alerts import Alert, Alerts
from ...core.methods.change.scan.alert_kinds import AlertKind
from ...core.methods.change.scan.day_scan import ALL
from ...core.records.addresses import parse_address
from ...core.records.offences import OffenceGroups
from ...core.space.distinct_names import told_apart
from ...core.space.naming import Points
from ...core.time.periods import Periods, day_label
from ...layers.cases import CaseList
from ...layers.incidents import IncidentRows
from ...layers.results import Columns, Layer

COLOURS = {"new": HOT, "continuing": SERIES[4]}
KINDS: dict[AlertKind, str] = {
    "spree": "Spree",
    "one day": "One day's event",
    "one address": "One address",
    "police activity": "Police activity",
    "seasonal": "Seasonal rise",
}
_ADVICE: dict[AlertKind, str] = {
    "one day": "Find out what happened on that day, as such a burst seldom goes on.",
    "one address": "Most of its cases are at one address or map point. Ask whoever runs the place what has changed.",
    "police activity": "Such offences are mostly recorded where officers look for them. Check whether an operation "
    "explains it.",
    "seasonal": "The same came there at this time last year. Find out what brings it, and plan for it next year.",
}
# Offences that can be counted by name. The rest read "incidents of criminal damage".
_COUNTABLE = re.compile(
    r"((?:(?!and |or |of )[a-z-]+ )*(?:robbery|burglary|theft|assault|homicide))( (?:of|from) [a-z ]+)?"
)
_BUSY_GROUND = 20  # with so many usual cases, the extra ones cannot be picked out for a search for links
_BESIDE_METRES, _WIDE_METRES = 40, 350


@dataclass(frozen=True)
class NamedAlerts:
    """The alerts, with what is needed to put them in words."""

    incidents: IncidentRows
    offences: OffenceGroups | None
    found: Alerts

    @property
    def categories(self) -> list[str]:
        return self.offences.labels.names if self.offences else []

    @cached_property
    def shapes(self) -> np.ndarray:
        return np.array([circle(alert) for alert in self.found.alerts], object)

    @cached_property
    def names(self) -> list[str]:
        return told_apart([self.name(alert) for alert in self.found.alerts], self.shapes)

    def name(self, alert: Alert) -> str:
        """After the ground that the cases cover, which may be a small part of the circle."""
        cases = self.cases(alert)
        ground = shapely.multipoints(cases.incidents.xy).convex_hull.buffer(_BESIDE_METRES)
        return name_by_own_addresses(
            cases, circle(alert) if shapely.minimum_bounding_radius(ground) > _WIDE_METRES else ground
        )

    def cases(self, alert: Alert) -> CaseList:
        return CaseList.of(self.incidents, alert.rows, self.offences)

    @property
    def case_ids(self) -> list[np.ndarray]:
        ids = self.incidents.ids
        return [ids[alert.rows] for alert in self.found.alerts]

    @cached_property
    def statuses(self) -> list[str]:
        return ["continuing" if self.found.is_continuing(alert) else "new" for alert in self.found.alerts]

    def offence(self, alert: Alert) -> str:
        """Empty for an alert in all categories together."""
        return "" if alert.category == ALL or not self.categories else self.categories[alert.category]

    def mix(self, alert: Alert) -> str:
        """`theft 14, battery 7`: the leading categories of an alert in all together."""
        if alert.category != ALL:
            return ""
        leading = [at for at in np.argsort(-alert.mix, kind="stable")[:3] if alert.mix[at] > 1]
        return ", ".join(f"{in_a_sentence(self.categories[at])} {alert.mix[at]:,}" for at in leading)

    def sentence(self, alert: Alert) -> str:
        """`6 robberies in 9 days, where 0.2 are usual`."""
        periods = alert.periods
        span = f"in {count(len(periods), periods.unit)}"
        if len(periods) == 1:
            span = f"on {day_label(periods.starts[0])}" if periods.unit == "day" else f"in {in_words(periods)}"
        if alert.kind == "one day" and len(periods) > 1:
            most = "all" if alert.in_one_day == alert.observed else f"{alert.in_one_day:,} of them"
            span += f" ({most} within 24 hours)"
        return f"{alert.observed:,} {self.plural(alert)} {span}, where {usual(alert.expected)} are usual"

    def plural(self, alert: Alert) -> str:
        if offence := self.offence(alert):
            return plural(offence)
        return "incidents of all kinds" if self.categories else "incidents"


def name_by_own_addresses(listed: CaseList, shape: shapely.Geometry) -> str:
    """The ground's other incidents may be on other streets, so they name it only if the cases cannot."""
    cases = listed.incidents
    gazetteer, addresses = cases.gazetteer, cases.addresses
    if listed.withheld.any():  # their busiest block may be one household's
        return gazetteer.rough_name(shape)
    if addresses is not None:
        parsed = [parse_address(addresses.names[code]) for code in set(addresses.codes.tolist()) - {-1}]
        if any(address.street and address.sure and not address.vague for address in parsed):
            gazetteer = replace(gazetteer, incidents=lambda: Points(cases.xy, addresses))
    return gazetteer.name(shape)


def circle(alert: Alert) -> shapely.Polygon:
    return shapely.Point(alert.centre).buffer(alert.radius + 1, 64)


def advice(alert: Alert) -> str:
    """Only a spree is worth a patrol."""
    if alert.kind != "spree":
        return _ADVICE[alert.kind]
    inquiry = f"Look for links among its {alert.observed:,} cases"
    if alert.expected >= _BUSY_GROUND:
        inquiry = "Find out what draws the extra cases"
    return f"{inquiry}, and patrol there{': ' * bool(alert.when)}{alert.when}."


def in_a_sentence(offence: str) -> str:
    """In small letters, unless it holds an abbreviation."""
    return offence.lower() if offence.isupper() or not re.search(r"\w[A-Z]", offence) else offence


def plural(offence: str) -> str:
    """`robberies`, or `incidents of criminal damage`."""
    name = in_a_sentence(offence)
    parts = _COUNTABLE.fullmatch(name)
    return f"{re.sub('y$', 'ie', parts[1])}s{parts[2] or ''}" if parts else f"incidents of {name}"


def in_words(period: Periods) -> str:
    return f"the {period.span}" if period.unit == "week" else period.span


def usual(expected: float) -> str:
    return number(round(expected)) if expected >= 10 else f"{expected:.1f}" if expected >= 0.05 else "under 0.1"


def circles(named: NamedAlerts) -> Layer:
    alerts = named.found.alerts

    def texts(values: list[str]) -> np.ndarray:
        return np.array(values, object)

    days_after = np.array([alert.periods.stops[-1] for alert in alerts], "datetime64[D]")
    columns: Columns = {
        "rank": ("Rank", np.arange(len(alerts)) + 1),
        "name": ("Place", texts(named.names)),
        "category": ("Category", texts([named.offence(alert) or "all" for alert in alerts])),
        "first_day": ("First case", np.array([alert.periods.starts[0] for alert in alerts], "datetime64[D]")),
        "last_day": ("Last case", days_after - np.timedelta64(1, "D")),
        "observed": ("Incidents", np.array([alert.observed for alert in alerts], int)),
        "expected": ("Usual for those days", np.array([alert.expected for alert in alerts], float)),
        "p": ("p, over all places and categories", np.array([alert.p for alert in alerts], float)),
        "status": ("New or continuing", texts(named.statuses)),
        "hours": ("Hours and days", texts([alert.when for alert in alerts])),
        "offences": ("Leading categories, where it is of all", texts([named.mix(alert) for alert in alerts])),
        "radius": ("Radius (m)", np.array([alert.radius for alert in alerts], float)),
        "sentence": ("In words", texts([named.sentence(alert) for alert in alerts])),
        "kind": ("Kind of alert", texts([alert.kind for alert in alerts])),
        "advice": ("What to do", texts([advice(alert) for alert in alerts])),
    }
    classes = tuple(Class(f"{status.capitalize()} alert", colour, status) for status, colour in COLOURS.items())
    return Layer("Alerts", columns, named.shapes, Style("status", "Alerts", classes, opacity=0.45, label="name"))


def _all_cases(found: Alerts) -> tuple[np.ndarray, Columns, Style]:
    """The rows of every alert in turn, with its rank and their style."""
    rows = np.concatenate([np.zeros(0, int), *(alert.rows for alert in found.alerts)])
    ranks = np.repeat(np.arange(len(found.alerts)) + 1, [len(alert.rows) for alert in found.alerts])
    look = Class("Incident of an alert", INK, lower=1, upper=max(len(found.alerts), 1), size=2)
    return rows, {"alert": ("Rank of its alert", ranks)}, Style("alert", "Incidents", (look,))


def cases(named: NamedAlerts) -> Layer:
    """With all their own fields."""
    rows, columns, style = _all_cases(named.found)
    return replace(named.incidents.take(rows).layer("Incidents of the alerts", columns, style), dimension=0)


def listed_cases(named: NamedAlerts) -> Layer:
    """With id, date, category and block only, for a project that is handed round."""
    rows, columns, style = _all_cases(named.found)
    layer = CaseList.of(named.incidents, rows, named.offences).layer("Incidents of the alerts", style)
    return replace(layer, columns={**columns, **layer.columns})
