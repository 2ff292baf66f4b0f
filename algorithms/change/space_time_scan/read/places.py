"""Where the cases are: at their own points, or in areas, places or cells."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....core.errors import UserError
from ....core.methods.change.space_time_scan import ScanSettings, seconds_needed
from ....core.records.values import numbers
from ....core.space.grid import round_size_above
from ....core.space.places import are_degrees, centres, default_geocodes, distinct_points
from ....layers.incidents import IncidentRows
from ....layers.reading.areas import Coordinates, read_areas
from ....layers.reading.gazetteer import read_gazetteer
from ....layers.reading.incidents import describe, read_dated
from ....layers.reading.locations import area_by_key, coordinate_fields, has_locations
from ....layers.reading.placing import on_grid, place_incidents
from ....layers.reading.projection import WGS84, Crs, in_metres
from ....layers.reading.rows import read_rows
from ....layers.rows import Rows
from ....layers.run import Run
from ....layers.sources import Source

# Points that would take longer are counted in cells. Who sets the radius has chosen the scan, and will wait longer.
_PATIENCE_SECONDS, _CHOSEN_SECONDS = 20, 300


def placed_incidents(run: Run, settings: ScanSettings, fields: Sequence[str]) -> IncidentRows:
    """At their own points, or in areas, places or cells."""
    source, gridded = run.source("INCIDENTS"), bool(run.number("CELL_SIZE"))
    by_place = run.given("AREAS") and run.source("AREAS").dimension != 2
    # A column of beats with no shapes cannot be scanned, but the incidents' own points can.
    keyed = by_place or bool(run.field("AREA_FIELD") and (run.given("AREAS") or not has_locations(source)))
    plane = None if keyed else _coordinates(run, source)
    plane = None if plane and plane[2] == Crs(WGS84) else plane
    key = _key_field(run) if by_place else ""
    dated = read_dated(
        run,
        periods="complete" if settings.model == "poisson" and settings.time != "none" else "all",
        located=not keyed and not plane,
        fields=[key, *(plane or ())[:2], *fields],
    )
    dated = dated.without(dated.blank, "count is blank")
    if by_place or plane:
        incidents = _on_plane(run, dated, plane) if plane else _at_places(run, dated, key)
        if not len(incidents):
            describe(run, incidents)
        return incidents if by_place else replace(incidents, known_gazetteer=read_gazetteer(run, incidents))
    run.on_grid = gridded and not keyed
    in_areas = gridded or keyed or run.given("AREAS") or settings.model == "poisson"
    incidents = place_incidents(run, dated, "areas" if in_areas else "points")
    if in_areas:
        incidents.areas.require_metres()
        return incidents
    if (heaped := default_geocodes(incidents.xy)).any():
        run.note(
            f"{heaped.sum():,} rows share a point that is likely a default geocode. FILTER can drop them.", warning=True
        )
    return replace(incidents, known_areas=None)


def places_of(incidents: IncidentRows) -> tuple[np.ndarray, np.ndarray]:
    """Where the places are, and each row's."""
    if incidents.has_areas:
        return centres(incidents.areas.shapes), incidents.area
    return distinct_points(incidents.xy)


def in_cells_if_slow(run: Run, incidents: IncidentRows, periods: int, settings: ScanSettings) -> IncidentRows:
    xy, total, size = places_of(incidents)[0], int(incidents.counts.sum()), 0.0
    places, patience = xy, _CHOSEN_SECONDS if run.number("MAX_RADIUS") else _PATIENCE_SECONDS
    while (
        seconds_needed(places, total, periods, settings) > patience
        and size < settings.max_radius / 2
        and len(places) > 100
    ):
        size = round_size_above(max(1.3 * size, 50))
        places = distinct_points(xy // size)[0] * size
    if not size:
        return incidents
    run.note(f"A scan of all {len(xy):,} points would be slow, so they were counted in cells.")
    return on_grid(run, incidents, total, size=size)


def _coordinates(run: Run, source: Source) -> Coordinates | None:
    """The columns that locate a plain table's rows, and their CRS, which may be unknown."""
    axes = coordinate_fields(source) or [source.field_called("easting"), source.field_called("northing")]
    if source.has_geometry or not all(axes):
        return None
    crs = run.crs("CRS") if run.given("CRS") else Crs()
    if not axes[0].casefold().startswith(("x", "easting")):
        crs = Crs(WGS84)
    elif not crs.isValid():
        crs = Crs(WGS84) if are_degrees(_xy(read_rows(run, source, axes), axes)) else crs
    return axes[0], axes[1], crs


def _xy(rows: Rows, axes: Sequence[str]) -> np.ndarray:
    return np.column_stack([numbers(rows.columns.stored[axis], axis, lenient=True) for axis in axes])


def _key_field(run: Run) -> str:
    source = run.source("INCIDENTS")
    if key := run.field("AREA_FIELD") or source.field_called(run.field("AREA_ID") or run.source("AREAS").names[0]):
        return key
    raise UserError(
        f"{run.label('AREAS')} holds no polygons, so incidents join it by key. Choose {run.label('AREA_FIELD')}."
    )


def _at_places(run: Run, dated: IncidentRows, key: str) -> IncidentRows:
    source = run.source("AREAS")
    coordinates, own_key = _coordinates(run, source), run.field("AREA_ID") or source.field_called(key)
    if not source.has_geometry and not coordinates:
        raise UserError(f'"{source.title}" has no geometry, and no columns named longitude and latitude, or x and y.')
    if not own_key:
        raise UserError(f'To join by key, choose the key field of "{source.title}" (AREA_ID).')
    fields = run.fields("POPULATION")
    places = read_areas(
        run, source, own_key, run.field("AREA_NAME"), fields, points=True, noun="place", coordinates=coordinates
    )
    _note_unknown_crs(run, source, places.crs)
    area = area_by_key(run, dated.table, key, places, dated.account)[dated.rows]
    return replace(dated, area=area, known_areas=places).take(area >= 0)


def _on_plane(run: Run, dated: IncidentRows, plane: Coordinates) -> IncidentRows:
    crs = plane[2]
    if run.given("AREAS") or run.number("CELL_SIZE") or run.text("MODEL") == "poisson":
        raise UserError(
            f'To count the rows of "{dated.table.title}" in areas or cells, first make points of them with "Import '
            'incidents" (importincidents). Or join them to AREAS by key (AREA_FIELD).'
        )
    xy = _xy(dated.table, plane[:2])
    xy[(xy == 0).all(axis=1) & crs.isValid()] = np.nan
    _note_unknown_crs(run, dated.table.source, crs)
    xy = in_metres(run, xy, crs, dated.table.title) if crs.isValid() else xy
    return replace(dated, table_xy=lambda measured=True: xy).without(
        ~np.isfinite(xy[dated.rows]).all(axis=1), "no location"
    )


def _note_unknown_crs(run: Run, source: Source, crs: Crs) -> None:
    if not crs.isValid():
        run.note(
            f'"{source.title}" has no CRS, so distances are in its own units, and results have no CRS.', warning=True
        )
