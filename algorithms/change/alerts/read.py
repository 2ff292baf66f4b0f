"""The last year's incidents, and the settings of `alerts`."""

import numpy as np

from ...core.methods.change.alerts import AlertSettings, Records, first_day_needed
from ...core.time.periods import Periods, period_numbers
from ...layers.incidents import IncidentRows
from ...layers.reading.categories import read_categories
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.placing import place_incidents
from ...layers.reading.times import read_times
from ...layers.run import Run


def settings(run: Run) -> AlertSettings:
    return AlertSettings(
        run.number("MAX_RADIUS"), run.integer("MAX_DAYS"), run.integer("SIMULATIONS"), run.integer("SEED")
    )


def records(run: Run) -> tuple[IncidentRows, list[str], Records]:
    """The incidents, the names of their categories if they have any, and what the core takes."""
    dated = read_dated(run, exact=True, located=True)
    if not len(dated):
        describe(run, dated)
    recorded = _recorded(run, dated)
    first = first_day_needed(recorded, run.integer("MAX_DAYS"))
    dated = dated.without(dated.times < first, "older than the past that alerts compare with")
    dated = dated.without(dated.times >= recorded.stops[-1], f"after the last complete {recorded.unit}")
    incidents = place_incidents(run, dated, "points")
    describe(run, incidents)
    categories = read_categories(run, incidents)
    codes = np.zeros(len(incidents), int) if categories is None else categories.codes
    counts = incidents.counts if run.field("COUNT_FIELD") else None
    found = Records(incidents.xy, incidents.times, codes, recorded, incidents.has_hours, counts)
    return incidents, [] if categories is None else categories.names, found


def _recorded(run: Run, dated: IncidentRows) -> Periods:
    """Sparse data may cover days after their last row, but only END can make one of those "now"."""
    recorded = dated.recorded()
    if run.given("END"):
        return recorded
    last = np.nanmax(read_times(run, dated.table, run.field("DATE_FIELD")).times, keepdims=True)
    return recorded[recorded.numbers <= period_numbers(last, recorded.unit)]
