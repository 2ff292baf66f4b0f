"""What places are named from, and what a map shows of the city: the `where` block."""

from functools import cache

import numpy as np

from ...core.errors import quoted
from ...core.records.values import as_text
from ...core.space.naming import Gazetteer, Points
from ...core.space.street_names import Named
from ..incidents import IncidentRows
from ..run import Run
from .categories import is_about_sensitive_offence
from .guessing import guessed_roles
from .projection import WGS84, Crs, transform
from .shapes import Shaped, read_shapes


def address_fields(run: Run) -> tuple[str, ...]:
    """ADDRESS_FIELD, or else the columns that are guessed to hold the address: one, or a number and a street."""
    if not run.has("ADDRESS_FIELD") or not run.names_places:
        return ()
    if given := run.field("ADDRESS_FIELD"):
        guessed = guessed_roles(run, run.source("INCIDENTS")).address
        return guessed if guessed[-1:] == (given,) else (given,)
    return guessed_roles(run, run.source("INCIDENTS")).address


def read_streets(run: Run) -> tuple[Shaped, list[str]] | None:
    """STREETS, and each one's name or an empty string."""
    if not run.given("STREETS"):
        return None
    source = run.source("STREETS")
    field = run.field("STREET_NAME") or source.field_called(
        "name", "street", "street_name", "streetname", "fullname", "full_name", "name1"
    )
    streets = read_shapes(run, source, 1, [field])
    return streets, as_text(streets.column(field)) if field else [""] * len(streets.rows)


def read_gazetteer(run: Run, incidents: IncidentRows) -> Gazetteer:
    """Nothing is read until a place is named or a map is drawn. The run's first gazetteer also backs its maps."""
    areas = incidents.known_areas

    @cache
    def points() -> Points | None:
        if incidents.table_xy is None:
            return None
        addresses = incidents.addresses
        if addresses and not run.given("ADDRESS_FIELD") and run.shared.agency is None:
            run.note(f"Places are named from {quoted(incidents.address_fields)}. ADDRESS_FIELD overrules this.")
        return Points(incidents.table_xy(measured=False)[incidents.rows], addresses, incidents.ids)

    @cache
    def streets() -> Named | None:
        read = read_streets(run) if incidents.table_xy or (areas and areas.in_metres) else None
        return read and Named(read[0].shapes, read[1])

    def degrees(xy: np.ndarray) -> np.ndarray:
        return transform(run, xy, run.shared.crs, Crs(WGS84))

    mapped = Named(areas.shapes, areas.given_names) if areas and areas.in_metres else None
    gazetteer = Gazetteer(
        points,
        streets,
        mapped,
        degrees,
        exact_addresses=run.flag("EXACT_ADDRESSES"),
        is_sensitive=cache(lambda: is_about_sensitive_offence(run, incidents)),
    )
    run.shared.gazetteer = run.shared.gazetteer or gazetteer
    return gazetteer
