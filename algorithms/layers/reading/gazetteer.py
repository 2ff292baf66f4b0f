"""What places are named from, and what a map shows of the city: the `where` block."""

import re
from functools import cache

import numpy as np

from ...core.records.values import as_text
from ...core.space.naming import Gazetteer, Named, Points
from ..incidents import IncidentRows
from ..run import Run
from .projection import WGS84, Crs, transform
from .shapes import Shaped, read_shapes

_ADDRESS = re.compile(
    r"(?i)((incident|street|block|full|offen[cs]e)[_ ]?)?address|(hundred[_ ]?)?block|street|adresse|direcci[oó]n"
)


def address_field(run: Run) -> str:
    """ADDRESS_FIELD, or else a field whose name says that it is one."""
    if not run.has("ADDRESS_FIELD") or run.given("ADDRESS_FIELD"):
        return run.field("ADDRESS_FIELD")
    source = run.source("INCIDENTS")
    named = next((name for name in source.names if _ADDRESS.fullmatch(name.strip())), "")
    # Elsewhere a field called location holds coordinates or the kind of premises.
    british = source.field_called("lsoa code", "lsoa_code")
    return named or (source.field_called("location") if british else "")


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
        field = address_field(run)
        addresses = incidents.labels(field) if field in incidents.table.columns else None
        return Points(incidents.table_xy(measured=False)[incidents.rows], addresses, incidents.ids)

    @cache
    def streets() -> Named | None:
        read = read_streets(run) if incidents.table_xy or (areas and areas.in_metres) else None
        return read and Named(read[0].shapes, read[1])

    def degrees(xy: np.ndarray) -> np.ndarray:
        return transform(run, xy, run.shared.crs, Crs(WGS84))

    mapped = Named(areas.shapes, areas.given_names) if areas and areas.in_metres else None
    gazetteer = Gazetteer(points, streets, mapped, degrees, exact_addresses=run.flag("EXACT_ADDRESSES"))
    run.shared.gazetteer = run.shared.gazetteer or gazetteer
    return gazetteer
