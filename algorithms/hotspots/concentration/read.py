"""The places that `concentration` ranks: a layer of them, areas, or the incidents' own locations."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import shapely

from ....ui.styles import Style
from ...core.errors import UserError, known
from ...core.house_style import distance
from ...core.methods.hotspots.addresses import may_be_a_house, nearest_place, separate_incidents
from ...core.progress import part
from ...core.records.addresses import blocks_of, parse_address
from ...core.records.values import as_text
from ...core.space.naming import REPEAT
from ...core.space.places import default_geocodes, distinct_points
from ...layers.incidents import IncidentRows
from ...layers.reading.gazetteer import address_fields
from ...layers.reading.incidents import read_incidents
from ...layers.reading.locations import has_locations
from ...layers.reading.shapes import Shaped, read_shapes
from ...layers.results import Columns, Layer
from ...layers.run import Run
from ..shared.layers import place_names
from .layers import Places


def read_places(run: Run) -> Places:
    if run.given("PLACES"):
        return _from_layer(run, read_incidents(run))
    if run.given("AREAS") or run.number("CELL_SIZE"):
        return _areas(run, read_incidents(run, places="areas"))
    if (fields := address_fields(run)) and not has_locations(run.source("INCIDENTS")):
        return _written_addresses(run, replace(read_incidents(run, places=None, fields=fields), address_fields=fields))
    return _locations(run, read_incidents(run))


def _totals(incidents: IncidentRows, place: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(place[place >= 0], incidents.counts[place >= 0], size).astype(np.int64)


def _separate(incidents: IncidentRows, place: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of these rows, one for each separate incident."""
    counts = np.minimum(incidents.counts[rows], REPEAT)
    return rows[separate_incidents(place[rows], incidents.times[rows], counts, incidents.resolution)]


def _disclosed(run: Run, incidents: IncidentRows, place: np.ndarray, size: int) -> np.ndarray:
    """Which places are repeat addresses that the user has asked to see."""
    if not run.flag("EXACT_ADDRESSES"):
        return np.zeros(size, bool)
    return np.bincount(place[_separate(incidents, place, np.flatnonzero(place >= 0))], minlength=size) >= REPEAT


def _namer(
    incidents: IncidentRows,
    shapes: np.ndarray,
    own_name: Callable[[int], str],
    private: np.ndarray,
    doubtful: np.ndarray,
) -> Callable[[np.ndarray], list[str]]:
    """A place goes by its own name where it has one that may be shown, and otherwise by its block or street."""

    def names(rows: np.ndarray) -> list[str]:
        found = np.array(["" if private[row] else own_name(row) for row in rows], object)
        if (unnamed := found == "").any():
            found[unnamed] = place_names(incidents.gazetteer, shapes[rows[unnamed]], doubtful[rows[unnamed]])
        return found.tolist()

    return names


def _areas(run: Run, incidents: IncidentRows) -> Places:
    areas = incidents.areas
    is_grid = areas.cells is not None
    return Places(
        noun=areas.noun,
        counts=_totals(incidents, incidents.area, len(areas)),
        names=areas.names_of,
        layer=areas.layer,
        dimension=2,
        premises=may_be_a_house(areas.shapes) & is_grid,
        disclosed=_disclosed(run, incidents, incidents.area, len(areas)),
        # A grid omits most empty ground, so chance must not be free to leave its cells empty.
        complete=not is_grid,
    )


def _locations(run: Run, incidents: IncidentRows) -> Places:
    real = incidents.counts > 0
    place = np.full(len(incidents), -1)
    xy, place[real] = distinct_points(np.round(incidents.xy[real], 1))
    points = shapely.points(xy)
    doubtful = np.zeros(len(xy), bool)
    doubtful[place[real][default_geocodes(incidents.xy[real])]] = True
    disclosed = _disclosed(run, incidents, place, len(xy))

    def written_address(location: int) -> str:
        here = incidents.take(_separate(incidents, place, np.flatnonzero(place == location)))
        repeats = incidents.gazetteer.repeat_addresses(here.addresses, np.arange(len(here)))
        return repeats[0][0] if repeats else ""

    return Places(
        noun="location",
        counts=_totals(incidents, place, len(xy)),
        names=_namer(incidents, points, written_address, ~disclosed, doubtful),
        layer=lambda title, columns, style: Layer(title, columns, points, style),
        dimension=0,
        premises=np.ones(len(xy), bool),
        disclosed=disclosed,
        complete=False,
        doubtful=doubtful,
    )


def _written_addresses(run: Run, incidents: IncidentRows) -> Places:
    written = known(incidents.addresses, "the addresses")
    incidents.without(written.codes < 0, "address is blank")
    counts = _totals(incidents, written.codes, len(written.names))
    addresses = np.array(written.names, object)[counts > 0]
    disclosed = _disclosed(run, incidents, written.codes, len(written.names))[counts > 0]

    def name(row: int) -> str:
        if disclosed[row]:
            return addresses[row]
        address = parse_address(addresses[row])
        street = address.street if address.street and address.sure else "an unnamed street"
        return f"an address on {street if address.block is None else blocks_of(street, address.block, address.block)}"

    return Places(
        noun="location",
        counts=counts[counts > 0],
        names=lambda rows: [*map(name, rows)],
        layer=lambda title, columns, style: Layer(title, {"address": ("Address", addresses), **columns}),
        dimension=0,
        premises=np.ones(len(addresses), bool),
        disclosed=disclosed,
        complete=False,
    )


def _from_layer(run: Run, incidents: IncidentRows) -> Places:
    source = run.source("PLACES")
    field = run.field("PLACE_NAME") or source.field_called("name")
    read = read_shapes(run, source, fields=[field])
    kept = _usable(run, incidents, read)
    shapes, rows = read.shapes[kept], read.rows[kept]
    place = _nearest(run, incidents, shapes, read.table.title)
    dimension = int(shapely.get_dimensions(read.shapes).max())
    premises = may_be_a_house(shapes)
    disclosed = _disclosed(run, incidents, place, len(shapes))

    def given_name(row: int) -> str:
        return as_text(read.table.columns.stored[field][rows[[row]]])[0].strip() if field else ""

    def layer(title: str, columns: Columns, style: Style) -> Layer:
        return Layer(title, columns, shapes, style, input_rows=read.table.carried(rows))

    return Places(
        noun="segment" if dimension == 1 else "place",
        counts=_totals(incidents, place, len(shapes)),
        names=_namer(incidents, shapes, given_name, premises & ~disclosed, np.zeros(len(shapes), bool)),
        layer=layer,
        dimension=dimension,
        premises=premises,
        disclosed=disclosed,
    )


def _usable(run: Run, incidents: IncidentRows, read: Shaped) -> np.ndarray:
    """The places that count, in order of position, so that ties do not depend on the order of the rows."""
    kept = np.arange(len(read.shapes))
    if incidents.has_areas:
        # Incidents outside the areas are left out, so places there would pass for places with none.
        kept = np.unique(shapely.STRtree(read.shapes).query(incidents.areas.shapes, "intersects")[1])
        if not len(kept):
            raise UserError(f'No place of "{read.table.title}" lies in {run.label("AREAS")}. Check both CRSs.')
        if outside := len(read.shapes) - len(kept):
            run.note(f'Places of "{read.table.title}" left out, as they lie outside the areas: {outside:,}.')
    shapes = read.shapes[kept]
    return kept[np.lexsort((shapely.length(shapes), *np.round(shapely.bounds(shapes), 3).T))]


def _nearest(run: Run, incidents: IncidentRows, shapes: np.ndarray, title: str) -> np.ndarray:
    radius = run.number("SNAP_DISTANCE")
    place = nearest_place(incidents.xy, shapes, radius, part(run.reading, 0.9, 1))
    if (far := place < 0).all():
        raise UserError(
            f'0 of {len(place):,} incidents lie within {radius:g} m of a place in "{title}". Check both CRSs, or '
            f"raise {run.label('SNAP_DISTANCE')}."
        )
    if far.any():
        reason = f"over {distance(radius)} from every place"
        incidents.without(far, reason)
        run.note(f"Rows left out, as they are {reason}: {far.sum():,}.", warning=True)
    return place
