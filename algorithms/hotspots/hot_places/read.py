"""The incidents of the days asked for and of their past, and the patches that they lie in."""

from typing import NamedTuple

import numpy as np

from ...core.errors import UserError
from ...core.methods.hotspots.hot_places import Cases, Spans, choose_spans, days_needed
from ...core.methods.hotspots.patches import Patches, square_patches, street_patches
from ...core.progress import part
from ...core.records.values import Labels
from ...core.space.network.network import build_network
from ...core.space.network.snapping import MAX_DISTANCE, snap
from ...layers.incidents import IncidentRows
from ...layers.reading.categories import read_categories, read_weights
from ...layers.reading.gazetteer import address_field, read_streets
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.placing import place_incidents
from ...layers.run import Run


class Read(NamedTuple):
    incidents: IncidentRows
    cases: Cases
    spans: Spans
    patches: Patches
    addresses: Labels | None


def read_cases(run: Run) -> Read:
    dated = read_dated(run, exact=True, located=True, recent_days=days_needed(run.integer("DAYS")))
    if not len(dated):
        describe(run, dated)  # stops, with the reasons
    recorded, days = dated.recorded(), run.integer("DAYS")
    if not days and run.given("START"):
        days = int((recorded.stops[-1:] - recorded.starts[:1]).astype(int).sum())
    spans = choose_spans(recorded, dated.times, dated.counts, days)
    if not days:
        run.note(f"The places are those of {spans.recent.span}, a span chosen from the data (DAYS changes it).")
    dated = dated.without(spans.both.locate(dated.times) < 0, f"outside {spans.both.span}")
    incidents, patches = _in_patches(run, place_incidents(run, dated, "points"))
    describe(run, incidents)
    if incidents.calendar.zone_doubt:
        run.note(f"No hours are given. {incidents.calendar.zone_doubt}", warning=True)
    harm, categories = read_weights(run, incidents), read_categories(run, incidents)
    cases = Cases(incidents.xy, incidents.times, incidents.counts, harm, categories, incidents.has_hours)
    field = address_field(run)
    return Read(incidents, cases, spans, patches, incidents.labels(field) if field else None)


def _in_patches(run: Run, incidents: IncidentRows) -> tuple[IncidentRows, Patches]:
    xy, size = incidents.xy, run.number("PLACE_SIZE")
    if (streets := read_streets(run)) is None:
        return incidents, square_patches(xy, size)
    snapped = snap(build_network(streets[0].shapes, size), xy, progress=part(run.reading, 0.7, 1))
    if snapped.far.all():
        raise UserError(
            f"0 of {len(xy):,} incidents lie within {MAX_DISTANCE:g} m of a street in {run.label('STREETS')}. Check "
            "both CRSs, or leave the streets out."
        )
    if far := np.count_nonzero(snapped.far):
        run.note(
            f"Rows over {MAX_DISTANCE:g} m from every street are left out: {far:,}. To look off the streets too, leave "
            f"out {run.label('STREETS')}.",
            warning=True,
        )
    return incidents.without(snapped.far, f"over {MAX_DISTANCE:g} m from every street"), street_patches(snapped, size)
