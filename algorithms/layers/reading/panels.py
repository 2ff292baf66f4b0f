"""The panel of counts by area and period, with neighbours, population and census values."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from scipy import sparse

from ....ui.words import count, percent
from ...core.choices import checked
from ...core.errors import UserError, listed, quoted
from ...core.house_style import distance
from ...core.progress import part
from ...core.records.geocoding import located_share_shifts, shared_out
from ...core.records.panel import Panel
from ...core.records.values import match_keys
from ...core.space import neighbours
from ...core.space.weights_files import gal_lists, gwt_lists
from ...core.stats.significance import ratio
from ..areas import Areas
from ..incidents import IncidentRows
from ..once import once
from ..run import Run
from .attributes import read_attributes
from .incidents import read_incidents


def read_panel(run: Run, fewest_periods: int = 2, *, unknown_counts: bool = False) -> tuple[Panel, Areas]:
    """Read the `panel` and `attributes` blocks."""
    incidents = read_incidents(run, periods="complete", fewest_periods=fewest_periods, places="areas")
    return panel_of(run, incidents, unknown_counts=unknown_counts)


def panel_of(run: Run, incidents: IncidentRows, *, unknown_counts: bool = False) -> tuple[Panel, Areas]:
    """Unless `unknown_counts` allows them, a blank count stops the run and an area with a lapse is left out."""
    areas, periods = incidents.areas, incidents.periods
    counts, unknown = incidents.by_area_and_period()
    lapsed = incidents.unreported(periods)
    if unknown is not None and not unknown_counts and (blank := unknown & ~lapsed).any():
        area, period = np.argwhere(blank)[0]
        raise UserError(
            f"The count of {areas.names[area]} in {periods.labels[period]} is blank (area-periods like it: "
            f"{blank.sum():,}), and this tool cannot take an unknown count for zero. Fill it in, or leave the area "
            "or period out."
        )
    if run.field("AREA_FIELD") and not run.field("COUNT_FIELD") and counts.size >= 12 and (counts == 1).all():
        raise UserError(
            f'"{incidents.table.title}" has exactly one row for each area and {periods.unit}, so it holds counts. '
            f"Choose {run.label('COUNT_FIELD')}."
        )
    remedy = f"They were shared out among the {areas.noun}s in proportion to each {periods.unit}'s other incidents."
    if (uplift := location_uplift(run, incidents, remedy)) is not None:
        counts = shared_out(counts, uplift)
    panel = Panel(counts, periods, read_neighbours(run, areas), *read_attributes(run, areas), unknown)
    reporting = ~lapsed.any(axis=1)
    if unknown_counts or reporting.all():
        return panel, areas
    if not reporting.any():
        raise UserError("Every area stopped reporting at some time. Set START and END to a span in which some did not.")
    incidents.without(~reporting[incidents.area], "in an area that did not report throughout")
    run.note(f"Left out, as this tool needs every period: {areas.named(~reporting, 10)}.", warning=True)
    return replace(panel.take(reporting), unknown=None), areas.take(reporting)


def location_uplift(run: Run, incidents: IncidentRows, remedy: str) -> np.ndarray | None:
    """Each period's incidents over its located ones, where that share moves enough to pass for a trend.

    `remedy` ends the warning, with what the caller does about it.
    """
    periods, city = incidents.periods, incidents.citywide
    if incidents.unlocated is None or not incidents.unlocated.any():
        return None
    located, total = (
        np.bincount(city.period[rows], city.counts[rows], len(periods))
        for rows in ((city.period >= 0) & ~incidents.unlocated, city.period >= 0)
    )
    if not located_share_shifts(located, total):
        return None
    lost = 1 - ratio(located, total)
    least, most = (f"{percent(lost[at])} in {periods.labels[at]}" for at in (np.nanargmin(lost), np.nanargmax(lost)))
    run.note(
        f"The share of incidents with no location runs from {least} to {most}, which would read as a trend. {remedy}",
        warning=True,
    )
    return np.nan_to_num(ratio(total, located), nan=1)


def read_neighbours(run: Run, areas: Areas) -> sparse.csr_matrix:
    """By the `neighbours` block; queen for an algorithm without it."""
    if not areas.has_shapes and not run.given("WEIGHTS_FILE"):
        run.note("The areas have no shapes, so this analysis draws no map of them, and no area has neighbours.")
        return neighbours.from_lists({}, len(areas))
    rule = "file" if run.given("WEIGHTS_FILE") else run.text("NEIGHBOURS") or "queen"
    matrix = _link(run, areas, rule)
    if run.has("NEIGHBOURS") and len(areas) > 1:
        islands = neighbours.degrees(matrix) == 0
        if islands.any():
            run.note(
                f"Islands, which have no neighbours ({count(islands.sum(), areas.noun)}): {areas.named(islands)}.",
                warning=True,
            )
        block = neighbours.blocks(matrix)
        sizes = np.bincount(block)
        if len(large := np.flatnonzero(sizes > 1)) > 1:
            large = large[np.argsort(-sizes[large], kind="stable")]
            described = listed(f"{sizes[b]:,} with {areas.names[int((block == b).argmax())]}" for b in large)
            run.note(f"The {areas.noun}s form {len(large):,} separate blocks: {described}.")
    return matrix


@once
def _link(run: Run, areas: Areas, rule: str) -> sparse.csr_matrix:
    if rule == "file":
        return _from_file(Path(run.text("WEIGHTS_FILE")), areas)
    if rule in ("queen", "rook"):
        snap = min(neighbours.SNAP_METRES, 1e-2 * (size := float(np.sqrt(np.median(shapely.area(areas.shapes))))))
        return neighbours.contiguity(
            areas.shapes,
            checked(rule, neighbours.Contiguity),
            snap if areas.in_metres else 1e-4 * size,
            part(run.reading, 0.9, 1),
        )
    areas.require_metres()
    if rule == "nearest":
        return neighbours.nearest(areas.shapes, run.integer("NEIGHBOUR_COUNT"))
    metres = run.number("NEIGHBOUR_DISTANCE")
    if not metres:
        metres = neighbours.shortest_linking_distance(areas.shapes)
        run.note(
            f"Neighbours are centres within {distance(metres)}, the least distance that leaves no {areas.noun} alone."
        )
    return neighbours.within(areas.shapes, metres)


def _from_file(path: Path, areas: Areas) -> sparse.csr_matrix:
    read = {".gal": gal_lists, ".gwt": gwt_lists}.get(path.suffix.lower())
    if read is None:
        raise UserError(f'The weights file "{path.name}" must be a GAL or GWT file.')
    try:
        lists = read(path.read_text(encoding="utf-8-sig", errors="replace"))
    except (OSError, ValueError) as error:
        raise UserError(f'The weights file "{path.name}" could not be read: {error}.') from None
    ids = list({key: None for area, others in lists.items() for key in (area, *others)})
    positions, unmatched = match_keys(np.array([key.encode() for key in ids], "S"), areas.keys)
    if unmatched:
        raise UserError(
            f'The weights file "{path.name}" has ids that match no area: {quoted(unmatched)}. '
            "Set the key of the areas (AREA_ID) to the field that the file was made with."
        )
    at = dict(zip(ids, positions.tolist()))
    return neighbours.from_lists(
        {at[area]: [at[other] for other in others] for area, others in lists.items()}, len(areas)
    )
