"""The linked offences whose origin is sought, and the zones that it may lie in where there are no solved trips."""

from dataclasses import dataclass

import numpy as np

from ....ui.words import count
from ...core.errors import UserError, known, listed
from ...core.methods.trips.rough_origins import HomeZones, RoughOrigins
from ...core.records.account import Account
from ...core.records.values import numbers
from ...core.space.naming import Gazetteer, Points
from ...core.space.street_names import Named
from ...layers.areas import Areas
from ...layers.reading.gazetteer import read_streets
from ...layers.reading.locations import has_locations, read_points
from ...layers.reading.projection import WGS84, Crs, transform
from ...layers.reading.rows import read_rows
from ...layers.run import Run
from ..shared.layers import Zones
from ..shared.read.trips import zone_by_key, zone_by_location
from ..shared.read.zones import ZONE_FACTORS

_MOST_OFFENCES = 1000  # without trips, each is measured against every square


@dataclass(frozen=True)
class Series:
    """The linked offences that can be used."""

    zone: np.ndarray
    xy: np.ndarray  # in metres; its zone's centre, for an offence that is placed by key
    by_zone: np.ndarray  # how many lie in each zone


def refuse_rough_inputs(run: Run) -> None:
    """With solved trips, the model says how far offenders travel."""
    given = [name for name in ("MEDIAN_TRIP", "LONG_TRIP") if run.number(name)]
    if given := given + ["HOMES_FIELD"] * run.given("HOMES_FIELD"):
        raise UserError(f"{run.label(given[0])} is for a run with no {run.label('TRIPS')}. Leave one of them empty.")


def refuse_model_inputs(run: Run) -> None:
    """With no solved trips, no factor's effect can be learnt."""
    if given := [name for name in (*ZONE_FACTORS, "PAIRS") if run.given(name)]:
        raise UserError(
            f"{run.label(given[0])} needs {run.label('TRIPS')} to learn from. Give them, or leave it empty. Without "
            "trips, HOMES_FIELD weighs the zones."
        )
    for name in ("HOMES_FIELD", "ZONE_ID"):
        run.field(name)  # stops if there are no zones


def series_in_zones(run: Run, zones: Zones, left_out: np.ndarray | None = None) -> Series:
    """By SERIES_ZONE_FIELD, or else by location. `left_out` are the pairs of zones that a model omits."""
    field, source = run.field("SERIES_ZONE_FIELD"), run.source("SERIES")
    if not field and not has_locations(source):
        field = source.field_called(run.field("DESTINATION_FIELD"), "destination", run.field("ZONE_ID"), "zone")
        if not field:
            raise UserError(
                f'The layer "{source.title}" has no geometry. Choose the field with each offence\'s zone as '
                f"{run.label('SERIES_ZONE_FIELD')}."
            )
        run.note(f'The field "{field}" was read as the zone of each linked offence.')
    points = None
    if field:
        rows = read_rows(run, source, [field])
        account = Account(len(rows))
        zone = zone_by_key(run, rows, field, zones, account, "zone")
    else:
        _require_points(run)
        points = read_points(run, source)
        account = Account(len(points.rows))
        zone = zone_by_location(run, points, zones, account, "offence")
    if left_out is not None:
        account.reject(left_out.all(axis=0)[zone], "in a zone that the model leaves out")
    _settle(run, account)
    used = account.used
    xy = zones.centres[zone] if points is None or run.given("TRIPS") else points.in_metres(run, used)
    return Series(zone[used], xy[used], np.bincount(zone[used], minlength=len(zones)))


def series_points(run: Run) -> np.ndarray:
    """In metres, where there are no zones."""
    if run.field("SERIES_ZONE_FIELD") or not has_locations(run.source("SERIES")):
        raise UserError(f"Linked offences that are placed by key need {run.label('ZONES')}. Give those, or points.")
    _require_points(run)
    points = read_points(run, run.source("SERIES"))
    account = Account(len(points.rows))
    points.reject_unlocated(account)
    points.reject_far(account)
    _settle(run, account)
    return points.in_metres(run, account.used)[account.used]


def home_zones(run: Run, zones: Zones) -> HomeZones:
    """The given zones, with their homes."""
    if (unknown := np.isnan(zones.km2)).any():
        raise UserError(
            f"The distance within a zone needs its area, which is not known for {zones.areas.named(unknown, 3)}. "
            f"Give it in {run.label('ZONE_AREA')}, under Advanced."
        )
    if not (field := run.field("HOMES_FIELD")):
        return HomeZones(zones.centres, zones.km2)
    homes = numbers(zones.areas.columns[field], field)
    if (faulty := ~(homes >= 0)).any():
        raise UserError(f'"{field}" is blank or negative in {zones.areas.named(faulty)}. Give every zone a number.')
    if not homes.any():
        raise UserError(f'"{field}" is zero in every zone. Choose another field, or none.')
    return HomeZones(zones.centres, zones.km2, homes)


def squares(run: Run, origins: RoughOrigins) -> Zones:
    """The squares that were laid, as zones. They are named by STREETS, or else by where they lie."""
    streets = read_streets(run)
    named_streets = None if streets is None else Named(streets[0].shapes, streets[1])
    struck = Points(origins.centres[origins.offences > 0])  # the squares' middles, so that no name points to a home
    gazetteer = Gazetteer(
        lambda: struck, lambda: named_streets, degrees=lambda xy: transform(run, xy, run.shared.crs, Crs(WGS84))
    )
    run.shared.gazetteer = run.shared.gazetteer or gazetteer
    shapes = origins.squares
    areas = Areas(
        title="Squares",
        ids=np.arange(1, len(shapes) + 1),
        given_names=[],
        shapes=shapes,
        own_shapes=shapes,
        crs=known(run.shared.crs, "the working CRS"),
        noun="square",
        gazetteer=gazetteer,
    )
    return Zones(areas, origins.centres, origins.area, polygons=True)


def _require_points(run: Run) -> None:
    if run.source("SERIES").dimension == 1:
        raise UserError(f"{run.label('SERIES')} must be points, not lines, unless SERIES_ZONE_FIELD gives their zones.")


def _settle(run: Run, account: Account) -> None:
    title, used = run.source("SERIES").title, int(account.used.sum())
    reasons = listed(f"{reason} ({size:,})" for reason, size in account.totals().items())
    if not used:
        raise UserError(f'0 of {len(account.used):,} linked offences in "{title}" can be used: {reasons}.')
    if reasons:
        run.note(f"Linked offences left out: {reasons}.", warning=True)
    if not run.given("TRIPS"):
        if used > _MOST_OFFENCES:
            raise UserError(
                f'"{title}" has {used:,} offences, over the limit of {_MOST_OFFENCES:,} for one series. Select the '
                "linked ones, and tick Selected features only."
            )
        run.subject = f"{title}: {count(used, 'linked offence')}"
