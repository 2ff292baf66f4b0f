"""The incidents and settings of `nearrepeat`."""

import numpy as np
import shapely

from ....ui.words import count
from ...core.errors import UserError, listed
from ...core.limits import INCIDENTS
from ...core.methods.patrol.near_repeat import NearRepeats, NearRepeatSettings
from ...core.methods.patrol.pairs import Metric
from ...core.space.places import default_geocodes
from ...core.time.periods import period_numbers
from ...layers.incidents import IncidentRows
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.placing import place_incidents
from ...layers.reading.private_rows import privacy_fields
from ...layers.run import Run


def read_rows(run: Run) -> IncidentRows:
    incidents = place_incidents(run, read_dated(run, needs="day", located=True, fields=privacy_fields(run)), "points")
    if incidents.counts.sum() > INCIDENTS:
        raise UserError(f"The counts add up to over {INCIDENTS:,} incidents, which is the limit. Filter them first.")
    incidents = _without_default_geocodes(run, incidents)
    describe(run, incidents)
    return incidents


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


def read_today(run: Run, incidents: IncidentRows) -> np.datetime64:
    """The last day of the data, which for a rare offence may be well after its last case."""
    if (end := run.date("END")) is not None:
        return end
    last_case = period_numbers(incidents.times.max(keepdims=True), "day")[0]
    last_recorded = incidents.recorded().stops.astype(np.int64) - 1
    return np.datetime64(int(last_recorded.max(initial=last_case)), "D")


def read_settings(run: Run) -> NearRepeatSettings:
    return NearRepeatSettings(
        distance_step=run.number("DISTANCE_STEP"),
        distance_bands=run.integer("DISTANCE_BANDS"),
        day_step=run.integer("DAY_STEP"),
        day_bands=run.integer("DAY_BANDS"),
        metric=run.choice("METRIC", Metric),
        simulations=run.integer("SIMULATIONS"),
        near_metres=run.number("NEAR_DISTANCE"),
        near_days=run.integer("NEAR_DAYS"),
    )


def note_choices(run: Run, study: NearRepeats) -> None:
    if study.knox.simulations > study.settings.simulations:
        run.note(f"The dates were shuffled {study.knox.simulations:,} times, as fewer cannot test so many bands.")
    if study.counted < len(study.incidents):
        run.note(
            f"The pairs are too many to count, so the Knox table is of a random sample of {study.counted:,} of the "
            f"{len(study.incidents):,} incidents. Its ratios hold for all. Chains and zones use every incident.",
            warning=True,
        )
