"""The layers of `alerts`, and the words that they share with its report."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from ....ui.styles import HOT, INK, SERIES, Class, Style
from ....ui.words import count, number
from ...core.methods.change.alerts import ALL, Alert, Alerts
from ...core.time.periods import Periods, day_label
from ...layers.incidents import IncidentRows
from ...layers.results import Columns, Layer

COLOURS = {"new": HOT, "continuing": SERIES[4]}
# Offences that can be counted by name. The rest read "incidents of criminal damage".
_COUNTABLE = re.compile(
    r"((?:(?!and |or |of )[a-z-]+ )*(?:robbery|burglary|theft|assault|homicide))( (?:of|from) [a-z ]+)?"
)
_BESIDE_METRES, _WIDE_METRES = 40, 350


@dataclass(frozen=True)
class NamedAlerts:
    incidents: IncidentRows
    categories: list[str]  # empty without a category field
    found: Alerts

    @cached_property
    def shapes(self) -> np.ndarray:
        return np.array(
            [shapely.Point(alert.centre).buffer(alert.radius + 1, 64) for alert in self.found.alerts], object
        )

    @cached_property
    def names(self) -> list[str]:
        """After the ground that the cases cover, which may be a small part of the circle."""
        spreads = [shapely.multipoints(self.incidents.xy[alert.rows]).convex_hull for alert in self.found.alerts]
        ground = shapely.buffer(np.array(spreads, object), _BESIDE_METRES)
        wide = shapely.minimum_bounding_radius(ground) > _WIDE_METRES
        return self.incidents.gazetteer.names(np.where(wide, self.shapes, ground))

    @property
    def case_ids(self) -> list[np.ndarray]:
        ids = self.incidents.ids
        return [ids[alert.rows] for alert in self.found.alerts]

    @property
    def statuses(self) -> list[str]:
        return ["continuing" if alert.continuing else "new" for alert in self.found.alerts]

    def category(self, alert: Alert) -> str:
        return "all" if alert.category == ALL or not self.categories else self.categories[alert.category]

    def mix(self, alert: Alert) -> str:
        """`theft 14, battery 7`: the leading categories of an alert in all together."""
        leading = [
            at for at in np.argsort(-alert.mix, kind="stable")[:3] if alert.mix[at] > 1 and alert.category == ALL
        ]
        return ", ".join(f"{self._called(at)} {alert.mix[at]:,}" for at in leading)

    def _called(self, category: int) -> str:
        name = self.categories[category]
        return name.lower() if name.isupper() or not re.search(r"\w[A-Z]", name) else name

    def sentence(self, alert: Alert) -> str:
        """`6 robberies in 9 days, where 0.2 are usual`."""
        periods = alert.periods
        span = f"in {count(len(periods), periods.unit)}"
        if len(periods) == 1:
            span = f"on {day_label(periods.starts[0])}" if periods.unit == "day" else f"in {in_words(periods)}"
        return f"{alert.observed:,} {self._plural(alert)} {span}, where {usual(alert.expected)} are usual"

    def _plural(self, alert: Alert) -> str:
        if alert.category == ALL or not self.categories:
            return "incidents of all kinds" if self.categories else "incidents"
        name = self._called(alert.category)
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

    columns: Columns = {
        "rank": ("Rank", np.arange(len(alerts)) + 1),
        "name": ("Place", texts(named.names)),
        "category": ("Category", texts([named.category(alert) for alert in alerts])),
        "first_day": ("First case", np.array([alert.periods.starts[0] for alert in alerts], "datetime64[D]")),
        "last_day": (
            "Last case",
            np.array([alert.periods.stops[-1] for alert in alerts], "datetime64[D]") - np.timedelta64(1, "D"),
        ),
        "observed": ("Incidents", np.array([alert.observed for alert in alerts], int)),
        "expected": ("Usual for those days", np.array([alert.expected for alert in alerts], float)),
        "p": ("p, over all places and categories", np.array([alert.p for alert in alerts], float)),
        "status": ("New or continuing", texts(named.statuses)),
        "hours": ("Hours and days", texts([alert.when for alert in alerts])),
        "offences": ("Leading categories, where it is of all", texts([named.mix(alert) for alert in alerts])),
        "radius": ("Radius (m)", np.array([alert.radius for alert in alerts], float)),
        "sentence": ("In words", texts([named.sentence(alert) for alert in alerts])),
    }
    classes = tuple(Class(f"{status.capitalize()} alert", colour, status) for status, colour in COLOURS.items())
    return Layer("Alerts", columns, named.shapes, Style("status", "Alerts", classes, opacity=0.45, label="name"))


def cases(named: NamedAlerts) -> Layer:
    alerts = named.found.alerts
    rows = np.concatenate([np.zeros(0, int), *(alert.rows for alert in alerts)])
    ranks = np.repeat(np.arange(len(alerts)) + 1, [len(alert.rows) for alert in alerts])
    style = Style(
        "alert", "Incidents", (Class("Incident of an alert", INK, lower=1, upper=max(len(alerts), 1), size=2),)
    )
    layer = named.incidents.take(rows).layer("Incidents of the alerts", {"alert": ("Rank of its alert", ranks)}, style)
    return replace(layer, dimension=0)
