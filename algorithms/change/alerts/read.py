"""The last year's incidents, and the settings of `alerts`."""

from ...core.methods.change.alerts import AlertSettings, RecordFacts, first_day_needed
from ...core.methods.change.scan.new_ground import Unrecorded
from ...core.records.offences import Offence, OffenceGroups
from ...core.time.periods import Periods, period_numbers
from ...layers.incidents import IncidentRows
from ...layers.reading.dating import dated_ahead
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.placing import place_incidents, placeable
from ...layers.reading.private_rows import privacy_fields
from ...layers.reading.times import read_times
from ...layers.run import Run


def settings(run: Run) -> AlertSettings:
    return AlertSettings(
        max_radius=run.number("MAX_RADIUS"),
        max_days=run.integer("MAX_DAYS"),
        simulations=run.integer("SIMULATIONS") if run.given("SIMULATIONS") else None,
        seed=run.integer("SEED"),
    )


def recent_incidents(run: Run) -> tuple[IncidentRows, Periods]:
    """The incidents that can reach an alert, and the periods that the data cover."""
    dated = read_dated(run, exact=True, located=True, fields=privacy_fields(run))
    if not len(dated):
        describe(run, dated)
    recorded = _recorded(run, dated)
    first = first_day_needed(recorded, run.integer("MAX_DAYS"))
    dated = dated.without(dated.times < first, "older than the past that alerts compare with")
    incidents = place_incidents(run, dated, "both" if run.given("AREAS") else "points")
    incidents = incidents.without(incidents.times >= recorded.stops[-1], f"after the last complete {recorded.unit}")
    describe(run, incidents)
    return incidents, recorded


def facts(incidents: IncidentRows, recorded: Periods, offences: OffenceGroups | None) -> RecordFacts:
    """Without categories, the incidents are one offence, which a filter may have made a sensitive one."""
    groups = offences.groups if offences else [Offence(group="", sensitive=incidents.gazetteer.is_sensitive())]
    gaps = Unrecorded.of_areas(incidents.lapses, incidents.area) if incidents.lapses else []
    return RecordFacts(recorded=recorded, offences=groups, reported=incidents.reported, gaps=gaps)


def _recorded(run: Run, dated: IncidentRows) -> Periods:
    """Sparse data may cover days after their last row, but only END can make one of those "now"."""
    recorded = dated.recorded(with_places=True)
    if run.given("END") and not dated.calendar.unlocated_tail:
        return recorded
    dates = read_times(run, dated.table, run.field("DATE_FIELD"))
    sound = dates.read & ~dates.stray & ~dated_ahead(run, dated.table, dates)
    if dated.calendar.unlocated_tail:
        sound &= placeable(run, dated.table, located=True) & (dates.times < recorded.stops[-1])
    return recorded[recorded.numbers <= period_numbers(dates.times[sound].max(keepdims=True), recorded.unit)]
