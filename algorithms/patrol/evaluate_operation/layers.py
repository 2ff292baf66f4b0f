"""The layers of `evaluateoperation`."""

from dataclasses import replace

import numpy as np
import shapely

from ....ui.styles import categories
from ...core.methods.patrol.evaluate_operation import Evaluation
from ...core.methods.patrol.operation import CONTROL, ZONES
from ...layers.results import Layer

NAMES = np.array(["treated", "control", "buffer", "control buffer"], object)
COLOURS = ("#d55e00", "#0072b2", "#f6c5a0", "#b5d8ee")


def compared(found: Evaluation) -> np.ndarray:
    """The zones that have a series."""
    operation = found.operation
    buffers = 2 if operation.has_control or found.synthetic else 1
    return np.array(ZONES[: 2 + buffers if operation.has_buffer else 2])


def zones(found: Evaluation) -> Layer:
    """A synthetic control has a row for each of its places."""
    operation, places = found.operation, found.control_places
    zone = np.flatnonzero(~shapely.is_empty(operation.zones))
    rows = [zone, operation.zones[zone], *found.counts[:, zone].round().astype(int), np.ones(len(zone))]
    if places:
        control = np.full(len(places.weights), CONTROL), places.shapes, places.before, places.after, places.weights
        rows = [np.concatenate(pair) for pair in zip(rows, control)]
    zone, shapes, before, after, weights = rows
    columns = {
        "zone": ("Zone", NAMES[zone]),
        "before": ("Incidents before", before),
        "after": ("Incidents after", after),
        "weight": ("Weight in its zone", weights),
    }
    legend = {NAMES[index]: (NAMES[index].capitalize(), COLOURS[index]) for index in np.unique(zone)}
    if places:
        legend["control"] = ("Places in the synthetic control", COLOURS[-1])
    return Layer("Operation zones", columns, shapes, replace(categories("zone", "Zone", legend), opacity=0.65))


def table(found: Evaluation) -> Layer:
    series, zone = found.course, compared(found)
    columns = {
        "zone": ("Zone", np.repeat(NAMES[zone], len(series.starts))),
        "period": ("First day", np.tile(series.starts, len(zone))),
        "phase": ("Before or after", np.tile(np.where(series.before, "before", "after"), len(zone))),
        "count": ("Incidents", series.counts[zone].ravel()),
    }
    return Layer("Series by zone", columns)


def detail(found: Evaluation) -> Layer:
    names = ["All incidents"]
    effects = [found.effects.treated]
    q = [np.nan]
    if by_kind := found.by_kind:
        names += by_kind.names
        effects += by_kind.effects
        q += by_kind.q.tolist()
    columns = {
        "category": ("Category", np.array(names, object)),
        "observed": ("Incidents in the treated area", np.array([effect.observed for effect in effects], float)),
        "expected": ("Expected from the control", np.array([effect.expected for effect in effects], float)),
        "effect": ("Observed less expected", np.array([effect.value for effect in effects], float)),
        "lower": ("Effect: lower 95% limit", np.array([effect.lower for effect in effects], float)),
        "upper": ("Effect: upper 95% limit", np.array([effect.upper for effect in effects], float)),
        "percent": ("Effect as a percentage", np.array([100 * effect.relative.value for effect in effects])),
        "p": ("p-value", np.array([effect.p for effect in effects])),
        "q": ("p-value adjusted for false discoveries", np.array(q)),
    }
    return Layer("Effect by category", columns)
