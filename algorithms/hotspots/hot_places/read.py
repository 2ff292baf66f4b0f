"""The incidents of the days asked for and of their past, and the patches that they lie in."""

from dataclasses import dataclass

import numpy as np

from ...core.errors import UserError
from ...core.house_style import distance
from ...core.methods.hotspots.patches import Patches, square_patches, street_patches
from ...core.methods.hotspots.spans import Spans, choose_spans, days_needed
from ...core.progress import part
from ...core.records.incidents import Incidents
from ...core.records.values import Labels
from ...core.space.network.snapping import MAX_DISTANCE, snap
from ...layers.incidents import IncidentRows
from ...layers.reading.categories import read_categories, read_weights, sensitive_names
from ...layers.reading.incidents import describe, read_dated
from ...layers.reading.placing import place_incidents
from ...layers.reading.private_rows import privacy_fields, read_unlisted
from ...layers.reading.streets import read_network
from ...layers.run import Run


@dataclass(frozen=True, kw_only=True)
class Search:
    rows: IncidentRows
    incidents: Incidents
    spans: Spans
    patches: Patches
    sensitive: np.ndarray | None  # for each category
    addresses: Labels | None  # where they may be named


def read_search(run: Run) -> Search:
    dated = read_dated(
        run, exact=True, located=True, fields=privacy_fields(run), recent_days=days_needed(run.integer("DAYS"))
    )
    if not len(dated):
        describe(run, dated)  # stops, with the reasons
    spans = _spans(run, dated)
    dated = dated.without(spans.both.locate(dated.times) < 0, f"outside {spans.both.span}")
    rows, patches = _in_patches(run, place_incidents(run, dated, "points"))
    describe(run, rows)
    if rows.calendar.zone_doubt:
        run.note("No hours are given, as the times of day are in doubt.", warning=True)
    categories = read_categories(run, rows)
    return Search(
        rows=rows,
        incidents=rows.checked(categories, read_weights(run, rows), read_unlisted(run, rows)),
        spans=spans,
        patches=patches,
        sensitive=None if categories is None else sensitive_names(run, categories.names),
        addresses=rows.addresses if rows.gazetteer.exact_addresses else None,
    )


def _spans(run: Run, dated: IncidentRows) -> Spans:
    recorded, days = dated.recorded(with_places=True), run.integer("DAYS")
    if not days and run.given("START"):
        days = int((recorded.stops[-1:] - recorded.starts[:1]).astype(int).sum())
    spans = choose_spans(recorded, dated.times, dated.counts, days)
    if not days:
        run.note(f"The places are those of {spans.recent.span}, a span chosen from the data (DAYS changes it).")
    return spans


def _in_patches(run: Run, incidents: IncidentRows) -> tuple[IncidentRows, Patches]:
    xy, size = incidents.xy, run.number("PLACE_SIZE")
    if (streets := read_network(run)) is None:
        return incidents, square_patches(xy, size)
    snapped = snap(streets.cut(size), xy, progress=part(run.reading, 0.7, 1))
    limit = distance(MAX_DISTANCE)
    if snapped.far.all():
        raise UserError(
            f"0 of {len(xy):,} incidents lie within {limit} of a street in {run.label('STREETS')}. Check both CRSs, or "
            "leave the streets out."
        )
    if far := np.count_nonzero(snapped.far):
        run.note(
            f"Rows over {limit} from every street are left out: {far:,}. To look off the streets too, leave out "
            f"{run.label('STREETS')}.",
            warning=True,
        )
    return incidents.without(snapped.far, f"over {limit} from every street"), street_patches(snapped, size)
