"""The linked offences whose origin is sought."""

import numpy as np

from ...core.errors import UserError, listed
from ...core.methods.trips.ladder import Specification
from ...core.records.account import Account
from ...layers.reading.locations import has_locations, read_points
from ...layers.reading.rows import read_rows
from ...layers.run import Run
from ..shared.layers import Zones
from ..shared.read.trips import zone_by_key, zone_by_location


def read_series(run: Run, zones: Zones, specification: Specification) -> np.ndarray:
    """The number of linked offences in each zone."""
    field, source = run.field("SERIES_ZONE_FIELD"), run.source("SERIES")
    if not field and not has_locations(source):
        field = source.field_called(run.field("DESTINATION_FIELD"), "destination", run.field("ZONE_ID"), "zone")
        if not field:
            raise UserError(
                f'The layer "{source.title}" has no geometry. Choose the field with each offence\'s zone as '
                f"{run.label('SERIES_ZONE_FIELD')}."
            )
        run.note(f'The field "{field}" was read as the zone of each linked offence.')
    if field:
        rows = read_rows(run, source, [field])
        account = Account(len(rows))
        zone = zone_by_key(run, rows, field, zones, account, "zone")
    elif source.dimension == 1:
        raise UserError(f"{run.label('SERIES')} must be points, not lines, unless SERIES_ZONE_FIELD gives their zones.")
    else:
        points = read_points(run, source)
        rows, account = points.rows, Account(len(points.rows))
        zone = zone_by_location(run, points, zones, account, "offence")
    if specification.left_out is not None:
        account.reject(specification.left_out.all(axis=0)[zone], "in a zone that the model leaves out")
    reasons = listed(f"{reason} ({size:,})" for reason, size in account.totals().items())
    if not account.used.any():
        raise UserError(f'0 of {len(rows):,} linked offences in "{rows.title}" can be used: {reasons}.')
    if reasons:
        run.note(f"Linked offences left out: {reasons}.", warning=True)
    return np.bincount(zone[account.used], minlength=len(zones))
