"""The layers of `nearrepeat`."""

from dataclasses import replace

import numpy as np

from ....ui.styles import DARK_HEAT, PURPLES, SERIES, Style, categories
from ...core.methods.patrol.chains import ROLES, Chains
from ...core.methods.patrol.knox import Knox
from ...core.methods.patrol.watch_zones import Zones
from ...layers.incidents import IncidentRows
from ...layers.results import Layer

ROLE_COLOURS = ("#8c8c8c", SERIES[0], SERIES[4], DARK_HEAT[2])
_RECENT, _USUAL = "recent incidents", "usual risk"
_LABELLED_ZONES = 20


def roles(chains: Chains, incidents: IncidentRows, row_of_incident: np.ndarray) -> Layer:
    size = len(incidents)
    # A row that stands for several incidents takes the role of the first, and one that stands for none has none.
    rows, first = np.unique(row_of_incident, return_index=True)
    role, chain = np.full(size, None), np.zeros(size, int)
    role[rows], chain[rows] = np.array(ROLES, object)[chains.role[first]], chains.chain[first]
    columns = {
        "role": ("Role", role),
        "chain": ("Chain", np.ma.masked_equal(chain, 0)),
        "chain_size": ("Incidents in the chain", np.ma.masked_equal(chains.sizes[chain], 0)),
        "chain_active": (
            "The chain is still active (1) or not (0)",
            np.ma.masked_where(chain == 0, chains.active[chain].astype(int)),
        ),
    }
    return incidents.layer("Incidents by role", columns, role_style("No incident" if len(rows) < size else ""))


def role_style(missing: str = "") -> Style:
    legend = {name: (name.capitalize(), colour) for name, colour in zip(ROLES, ROLE_COLOURS)}
    return categories("role", "Role", legend, missing=missing).sized(1.2, 2.2)


def table(knox: Knox) -> Layer:
    row, column = np.indices(knox.observed.shape).reshape(2, -1)
    columns = {
        "distance_from": ("Metres from", np.append(0, knox.metres)[row]),
        "distance_to": ("Metres under (0 is the same place)", knox.metres[row]),
        "days_from": ("Days from", np.append(0, knox.days)[column]),
        "days_to": ("Days under", knox.days[column]),
        "observed": ("Pairs observed", knox.observed.ravel()),
        "expected": ("Pairs expected", knox.expected.ravel()),
        "ratio": ("Observed over expected", knox.ratio.ravel()),
        "lower": ("Ratio: lower 95% limit", knox.interval.lower.ravel()),
        "upper": ("Ratio: upper 95% limit", knox.interval.upper.ravel()),
        "later_ratio": (f"The ratio {knox.later.start} to {knox.later.stop - 1} days apart", knox.later_ratio.ravel()),
        "p_shuffled": ("p-value against shuffled dates", knox.p_shuffled.ravel()),
        "p": ("p-value of an excess that fades", knox.p.ravel()),
        "q": ("p-value adjusted for false discoveries", knox.q.ravel()),
        "raised": ("Raised (1) or not (0)", knox.raised.ravel().astype(int)),
    }
    return Layer("Knox table", columns)


def zones(zones: Zones, names: list[str]) -> Layer:
    number = np.arange(1, len(zones) + 1)
    columns = {
        "zone": ("Zone", number),
        "incidents": ("Recent incidents in or near it", zones.incidents),
        "until": ("Last day on which they raise the risk", zones.last_day),
        "km2": ("Area (km²)", zones.km2),
        "expected": ("Incidents expected in the next 7 days", zones.expected),
        "reason": ("Why it is a zone", np.where(zones.incidents > 0, _RECENT, _USUAL).astype(object)),
        "name": ("Place", np.array(names, object)),
        "label": ("Label on the map", np.where(number <= _LABELLED_ZONES, np.array(names, object), "")),
    }
    legend = {_RECENT: ("Zone with a recent incident", DARK_HEAT[2]), _USUAL: ("Zone of high usual risk", PURPLES[2])}
    style = replace(categories("reason", "Zones to watch", legend), opacity=0.7, label="label")
    return Layer("Zones to watch", columns, zones.shapes, style)
