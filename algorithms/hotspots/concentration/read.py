"""The places that `concentration` ranks: a layer of them, areas, or the incidents' own locations."""

import numpy as np
import shapely

from ....ui.styles import Style
from ...core.errors import UserError
from ...core.methods.hotspots.addresses import nearest_place
from ...core.progress import part
from ...core.records.addresses import blocks_of, parse_address
from ...core.records.values import as_text
from ...core.space.naming import REPEAT
from ...core.space.places import default_geocodes, distinct_points
from ...layers.incidents import IncidentRows
from ...layers.reading.gazetteer import address_field
from ...layers.reading.incidents import read_incidents
from ...layers.reading.locations import has_locations
from ...layers.reading.shapes import read_shapes
from ...layers.results import Columns, Layer
from ...layers.run import Run
from .layers import Places

_LARGEST_PLOT = 10_000  # m2; polygons that are mostly smaller may be houses


def read_places(run: Run) -> Places:
    if run.given("PLACES"):
        places = _from_layer(run, read_incidents(run))
    elif run.given("AREAS") or run.number("CELL_SIZE"):
        incidents = read_incidents(run, places="areas")
        areas = incidents.areas
        counts = _totals(incidents, incidents.area, len(areas))
        # A grid omits most empty ground, so chance must not be free to leave its cells empty.
        places = Places(areas.noun, counts, areas.names.__getitem__, areas.layer, 2, complete=run.given("AREAS"))
    elif (field := address_field(run)) and not has_locations(run.source("INCIDENTS")):
        places = _written_addresses(read_incidents(run, places=None, fields=[field]), field)
    else:
        places = _addresses(read_incidents(run), field)
    if not places.counts.any():
        raise UserError("Every count is zero, so there are no incidents to rank places by.")
    return places


def _totals(incidents: IncidentRows, place: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(place[place >= 0], incidents.counts[place >= 0], size).astype(np.int64)


def _addresses(incidents: IncidentRows, field: str) -> Places:
    real = incidents.counts > 0
    place = np.full(len(incidents), -1)
    xy, place[real] = distinct_points(np.round(incidents.xy[real], 1))

    counts, doubtful = _totals(incidents, place, len(xy)), np.zeros(len(xy), bool)
    doubtful[place[real][default_geocodes(incidents.xy[real])]] = True

    def name(address: int) -> str:
        rows = np.flatnonzero(place == address)
        written = incidents.take(rows).labels(field) if field else None
        rows = np.repeat(np.arange(len(rows)), np.minimum(incidents.counts[rows], REPEAT))
        repeats = incidents.gazetteer.repeat_addresses(written, rows)
        return repeats[0][0] if repeats else incidents.gazetteer.name(shapely.Point(xy[address]))

    def layer(title: str, columns: Columns, style: Style) -> Layer:
        return Layer(title, columns, shapely.points(xy), style)

    return Places("location", counts, name, layer, 0, complete=False, premises=True, doubtful=doubtful)


def _written_addresses(incidents: IncidentRows, field: str) -> Places:
    written = incidents.labels(field)
    incidents.without(written.codes < 0, "address is blank")
    counts = _totals(incidents, written.codes, len(written.names))
    names = np.array(written.names, object)[counts > 0]
    counts = counts[counts > 0]

    def name(row: int) -> str:
        if counts[row] >= REPEAT:
            return names[row]
        address = parse_address(names[row])
        street = address.street or "an unnamed street"
        return f"an address on {street if address.block is None else blocks_of(street, address.block, address.block)}"

    def layer(title: str, columns: Columns, style: Style) -> Layer:
        return Layer(title, {"address": ("Address", names), **columns})

    return Places("location", counts, name, layer, 0, complete=False, premises=True)


def _from_layer(run: Run, incidents: IncidentRows) -> Places:
    source = run.source("PLACES")
    field = run.field("PLACE_NAME") or source.field_called("name")
    read = read_shapes(run, source, fields=[field])
    xy, rows, shaped, shapes = incidents.xy, read.table, read.rows, read.shapes
    dimension = int(shapely.get_dimensions(shapes).max())
    if incidents.has_areas:
        # Incidents outside the areas are left out, so places there would pass for places with none.
        inside = np.unique(shapely.STRtree(shapes).query(incidents.areas.shapes, "intersects")[1])
        if not len(inside):
            raise UserError(f'No place of "{rows.title}" lies in {run.label("AREAS")}. Check both CRSs.')
        if outside := len(shapes) - len(inside):
            run.note(f'Places of "{rows.title}" left out, as they lie outside the areas: {outside:,}.')
        shapes, shaped = shapes[inside], shaped[inside]
    # In order of position, so that ties do not depend on the order of the rows.
    order = np.lexsort((shapely.length(shapes), *np.round(shapely.bounds(shapes), 3).T))
    shapes, shaped, radius = shapes[order], shaped[order], run.number("SNAP_DISTANCE")
    place = nearest_place(xy, shapes, radius, part(run.reading, 0.9, 1))
    if (place < 0).all():
        raise UserError(
            f'0 of {len(place):,} incidents lie within {radius:g} m of a place in "{rows.title}". Check both CRSs, or '
            f"raise {run.label('SNAP_DISTANCE')}."
        )
    if (place < 0).any():
        incidents.without(place < 0, f"over {radius:g} m from every place")
        run.note(f"Rows left out, as they are over {radius:g} m from every place: {(place < 0).sum():,}.", warning=True)

    counts = _totals(incidents, place, len(shapes))
    premises = dimension != 1 and np.median(shapely.area(shapes)) < _LARGEST_PLOT

    def name(row: int) -> str:
        given = as_text(rows.columns.stored[field][shaped[[row]]])[0].strip() if field else ""
        return given if given and (counts[row] >= REPEAT or not premises) else incidents.gazetteer.name(shapes[row])

    def layer(title: str, columns: Columns, style: Style) -> Layer:
        return Layer(title, columns, shapes, style, input_rows=rows.carried(shaped))

    noun = ("place", "segment", "place")[dimension]
    return Places(noun, counts, name, layer, dimension, premises=bool(premises))
