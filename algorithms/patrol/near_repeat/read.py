"""The incidents and settings of `nearrepeat`."""

import numpy as np
import shapely

from ....ui.words import count
from ...core.errors import UserError, listed
from ...core.limits import INCIDENTS
from ...core.methods.patrol.near_repeat import Settings
from ...core.methods.patrol.pairs import Events, Metric
from ...core.space.places import default_geocodes
from ...core.time.periods import period_numbers
from ...layers.incidents import IncidentRows
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.placing import place_incidents
from ...layers.run import Run


def read_events(run: Run) -> tuple[IncidentRows, np.ndarray, Events]:
    """The incidents, each event's position among them, and the events: a row gives as many as its count."""
    incidents = place_incidents(run, read_dated(run, needs="day", located=True), "points")
    if incidents.counts.sum() > INCIDENTS:
        raise UserError(f"The counts add up to over {INCIDENTS:,} incidents, which is the limit. Filter them first.")
    incidents = _without_default_geocodes(run, incidents)
    describe(run, incidents)
    order = incidents.order()
    rows = np.repeat(order, incidents.counts[order])
    norm = 1 if run.choice("METRIC", Metric) == "manhattan" else 2
    events = Events(incidents.xy[rows], period_numbers(incidents.times[rows], "day"), norm)
    return incidents, rows, events


def _without_default_geocodes(run: Run, incidents: IncidentRows) -> IncidentRows:
    """The pairs on such a spot are so many that they would drown all others."""
    heaped = np.zeros(len(incidents), bool)
    heaped[np.repeat(np.arange(len(incidents)), incidents.counts)] = default_geocodes(
        np.repeat(incidents.xy, incidents.counts, axis=0)
    )
    if not heaped.any():
        return incidents
    names = incidents.gazetteer.names(shapely.points(np.unique(np.round(incidents.xy[heaped]), axis=0)))
    run.note(
        f"Left out as a likely default geocode, where addresses that could not be found are put: "
        f"{count(incidents.counts[heaped].sum(), 'incident')} at {listed(names, separator='; ')}. No other address "
        "has over a quarter as many.",
        warning=True,
    )
    return incidents.without(heaped, "at a likely default geocode")


def read_today(run: Run, incidents: IncidentRows) -> int:
    """The last day of the data, which for a rare offence may be well after its last case."""
    if (end := run.date("END")) is not None:
        return int(end.astype(np.int64))
    last = period_numbers(incidents.times.max(keepdims=True), "day")[0]
    return int((incidents.recorded().stops.astype(np.int64) - 1).max(initial=last))


def read_settings(run: Run) -> Settings:
    return Settings(
        run.number("DISTANCE_STEP") * np.arange(1, run.integer("DISTANCE_BANDS") + 1),
        run.integer("DAY_STEP") * np.arange(1, run.integer("DAY_BANDS") + 1),
        run.integer("SIMULATIONS"),
        run.number("NEAR_DISTANCE"),
        run.integer("NEAR_DAYS"),
    )
